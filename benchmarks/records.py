"""Times windowed features beside a pandas script, and each reader.

    python benchmarks/records.py features [--patients 100000] [--csv]
    python benchmarks/records.py scale
    python benchmarks/records.py readers [--patients 30000]

Every run starts with an empty cache, so it includes reading the records and dealing them into shards.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from timing import Timing, median, timed

HERE = Path(__file__).parent
COMMAND = (sys.executable, "-m", "chart2model")
STUDY = """
[data]
records = "records"
[cohort]
table = "cohort.csv"
[features.history]
every_code = true
windows = [[-30, 0], [-365, 0], [-1825, 0]]
summaries = ["count", "last", "max"]
"""


def cold(folder: Path, *arguments: object) -> Timing:
    with tempfile.TemporaryDirectory(dir=folder) as cache:
        return timed(*COMMAND, *arguments, environment={"CHART2MODEL_CACHE": cache})


def ours(folder: Path) -> Timing:
    return cold(folder, "features", folder / "study.toml", "--out", folder / "ours.npz")


def generate(folder: Path, patients: int, suffix: str = "parquet") -> None:
    timed(sys.executable, HERE / "records_input.py", folder, patients, suffix)
    (folder / "study.toml").write_text(STUDY)


def show(name: str, timing: Timing) -> None:
    print(f"{name:42} {timing.cpu:7.1f} s CPU {timing.wall:7.1f} s wall {timing.megabytes:7.0f} MB", flush=True)


def features(folder: Path, patients: int, suffix: str, repeats: int) -> None:
    generate(folder, patients, suffix)
    runs = [(ours(folder), timed(sys.executable, HERE / "records_pandas.py", folder)) for _ in range(repeats)]
    own, peer = (median(list(each)) for each in zip(*runs, strict=True))
    show("chart2model", own)
    show("pandas", peer)
    print(f"We use {own.cpu / peer.cpu:.2f} of its CPU time and {own.megabytes / peer.megabytes:.2f} of its memory.")
    print(timed(sys.executable, HERE / "records_pandas.py", folder, "--compare").output, end="")


def scale(folder: Path, patients: int, repeats: int) -> None:
    timings = []
    for size in (patients, 10 * patients):
        generate(folder / str(size), size)
        timings.append(median([ours(folder / str(size)) for _ in range(repeats if size == patients else 1)]))
        show(f"{size:,} patients", timings[-1])
    print(f"CPU time grew {timings[1].cpu / timings[0].cpu:.1f}-fold.")


def readers(folder: Path, patients: int, repeats: int) -> None:
    for format in ("plain", "omop", "meds", "sentinel", "fhir"):
        timed(*COMMAND, "records", "simulate", "--out", folder / format, "--patients", patients, "--format", format)
        timing = median(
            [cold(folder, "records", "describe", folder / format / "records", "--json") for _ in range(repeats)]
        )
        held = json.loads(timing.output)
        show(f"{format}: {held['events']:,} events, {held['notes']:,} notes", timing)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["features", "scale", "readers"])
    parser.add_argument("--patients", type=int)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--csv", action="store_true", help="in place of Parquet")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.what == "features":
            features(Path(folder), options.patients or 100_000, "csv" if options.csv else "parquet", options.repeats)
        elif options.what == "scale":
            scale(Path(folder), options.patients or 100_000, options.repeats)
        else:
            readers(Path(folder), options.patients or 30_000, options.repeats)


if __name__ == "__main__":
    main()
