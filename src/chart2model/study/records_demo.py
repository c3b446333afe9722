"""The whole path on a synthetic hospital: from raw records and notes to a model, and on to a second hospital."""

from pathlib import Path

from chart2model.features.engines import Progress
from chart2model.report.pages import write_report
from chart2model.simulate.hospital import simulate_hospital
from chart2model.study.results import Results
from chart2model.study.run import run
from chart2model.validation.external import validate

PATIENTS = 4000


def records_demo(out: str | Path = "demo", progress: Progress | None = None) -> Results:
    """Leaves a study folder to copy from, with `external.html` for the model at a hospital that exports FHIR."""
    folder = Path(out)
    simulate_hospital(folder, PATIENTS)
    other = simulate_hospital(folder / "second-hospital", PATIENTS, format="fhir", site="b")
    results = run(folder / "anaphylaxis.toml", folder, progress=progress)
    there = validate(results.model, other, cohort=other.parent / "truth" / "anaphylaxis.csv")
    write_report(there, folder / "external.html", "External validation at a second synthetic hospital")
    return results
