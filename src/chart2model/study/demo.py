"""The main job, on a synthetic table."""

from importlib.resources import files
from pathlib import Path

from chart2model.errors import UserError
from chart2model.simulate.heart_attacks import heart_attack_table
from chart2model.study.results import Results
from chart2model.study.run import run
from chart2model.tables.files import write_files
from chart2model.tables.write import table_bytes
from chart2model.validation.workers import Progress


def demo(out: str | Path = "demo", progress: Progress | None = None) -> Results:
    """Leaves an ordinary study folder to copy from: the study file, its table and its results."""
    folder = Path(out)
    study, text = folder / "study.toml", files(__package__).joinpath("demo.toml").read_bytes()
    if study.exists() and study.read_bytes() != text:
        raise UserError(f"{study} is not the demo's own, and would be overwritten. Choose another folder with --out.")
    tables = {
        folder / "synthetic-patients.csv": heart_attack_table(4000, seed=1),
        folder / "synthetic-new-patients.csv": heart_attack_table(1500, seed=2, first_id=4001),
    }
    write_files({study: text} | {path: table_bytes(table, path) for path, table in tables.items()})
    return run(study, folder, progress=progress)
