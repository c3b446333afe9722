"""Synthetic hospitals, whose truth is known. A score on them says nothing of accuracy on real records."""

import math
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from random import Random

import polars as pl

from chart2model.errors import UserError
from chart2model.simulate import illnesses
from chart2model.simulate.chart import FIRST_DAY, LAST_DAY, LOCAL_LIPASE, SCHEMAS, SITES, Chart, Frames, later
from chart2model.simulate.formats import LOCAL_SYSTEMS, WRITERS
from chart2model.tables.files import appearing_whole, check_writable
from chart2model.tables.staging import PREFIX, locked, staging_in

PATIENTS_AT_A_TIME = 10_000
TRUTHS = {"anaphylaxis": "anaphylaxis", "pancreatitis": "pancreatitis", "diabetes": "yearly_hazard"}
STUDIES = ("anaphylaxis.toml", "pancreatitis.toml", "heart-disease.toml")
TAILORING = """# What this site calls things. Pass it with --tailoring, or move it into records/.
[codes]
"LOINC:3040-3" = ["{}{}"]

[terms]
hives = ["wheals", "welts"]
"""


def _patient(number: int, site: str, seed: int) -> tuple[Chart, tuple[object, ...], tuple[object, ...]]:
    """The chart, and the patient's row and period. Each has a seed of their own, so size changes nobody."""
    random = Random(f"{seed} {site} {number}")
    start = later(FIRST_DAY, random.random() ** 2 * 3000)
    age = min(max(random.gauss(SITES[site].mean_age, 17), 2), 92)
    leaves = later(start, 200 + random.expovariate(1 / 6000))
    dies = later(start, 200 + random.expovariate(0.004 * math.exp(0.07 * (age - 50)) / 365))
    end = min(leaves, dies, LAST_DAY)
    chart = Chart(number, SITES[site], random, later(start, -age * 365.25), random.random() < 0.52, start, end)
    illnesses.everyday_care(chart)
    stories = (
        (illnesses.allergic_reaction, 0.14),
        (illnesses.abdominal_pain, 0.12),
        (illnesses.diabetes, 0.3 * (age > 30)),
    )
    for story, chance in stories:
        if chart.chance(chance):
            story(chart)
    person = (number, chart.born, "F" if chart.female else "M", dies if dies == end else None)
    return chart, person, (number, start, end)


def hospital_frames(patients: int, site: str = "a", seed: int = 1) -> Iterator[Frames]:
    """Plain tables and the truth about each illness, some patients at a time."""
    for first in range(1, patients + 1, PATIENTS_AT_A_TIME):
        numbers = range(first, min(first + PATIENTS_AT_A_TIME, patients + 1))
        charts, people, periods = zip(*(_patient(number, site, seed) for number in numbers), strict=True)
        rows = {
            "patients": people,
            "periods": periods,
            "events": [event for chart in charts for event in chart.events],
            "notes": [note for chart in charts for note in chart.notes],
        }
        frames = {name: pl.DataFrame(list(own), SCHEMAS[name], orient="row") for name, own in rows.items()}
        for name, column in TRUTHS.items():
            schema = {"patient_id": pl.Int64, "index_date": pl.Date, column: pl.Int8 if column == name else pl.Float64}
            frames[name] = pl.DataFrame(
                [(c.number, *c.truth[name]) for c in charts if name in c.truth], schema, orient="row"
            )
        yield frames


def simulate_hospital(
    out: str | Path, patients: int = 5000, *, format: str = "plain", site: str = "a", seed: int = 1
) -> Path:
    """Writes `records/`, `truth/` and three study files into a new or empty folder. Gives the records' folder."""
    folder = Path(out)
    if format not in WRITERS or site not in SITES or patients < 1:
        raise UserError(
            f"Give at least one patient, a format among {', '.join(WRITERS)}, and a site among {', '.join(SITES)}."
        )
    check_writable(folder)
    try:
        with appearing_whole(folder) as place, staging_in(place) as staging:
            _refuse_to_overwrite(place)
            _write(staging, patients, format, site, seed)
            with locked(place):
                _refuse_to_overwrite(place)  # another run may have finished first
                for part in sorted(staging.iterdir(), key=lambda part: part.name == "records"):
                    part.rename(place / part.name)
    except OSError as error:
        raise UserError(f"Cannot write {folder}: {error.strerror or 'the disk may be full'}.") from error
    return folder / "records"


def _refuse_to_overwrite(folder: Path) -> None:
    if any(not each.name.startswith(PREFIX) for each in folder.iterdir()):
        raise UserError(f"{folder} is not empty. Choose a new folder, so that nothing in it is overwritten.")


def _write(folder: Path, patients: int, format: str, site: str, seed: int) -> None:
    for part in ("records", "truth"):
        (folder / part).mkdir()
    for number, frames in enumerate(hospital_frames(patients, site, seed)):
        WRITERS[format](frames, folder / "records", f"-{number:04}" if patients > PATIENTS_AT_A_TIME else "")
        for name in TRUTHS:
            with (folder / "truth" / f"{name}.csv").open("ab") as file:
                frames[name].write_csv(file, include_header=not number)
    for name in STUDIES:
        (folder / name).write_bytes(files(__package__).joinpath("studies", name).read_bytes())
    if SITES[site].local_lipase_code:
        text = TAILORING.format(LOCAL_SYSTEMS.get(format, "LOCAL:"), LOCAL_LIPASE)
        (folder / "tailoring.toml").write_text(text, encoding="utf-8")
