"""A finished study, and the folder that it is saved as."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from chart2model.metrics.metric import Metric
from chart2model.models.model import Model, Reading
from chart2model.models.scoring import with_ids
from chart2model.report.baseline import exact_table
from chart2model.report.findings import Findings
from chart2model.study.cohort import Cohort
from chart2model.study.file import Study
from chart2model.tables.files import refuse_to_overwrite, write_files
from chart2model.tables.write import table_bytes

SOMETIMES_WRITTEN = ("figures/effects.svg", "figures/effects.pdf", "patients/left-out.csv")


@dataclass(frozen=True)
class Results:
    study: Study
    cohort: Cohort
    findings: Findings

    @property
    def chosen(self) -> str:
        return self.findings.chosen

    @property
    def performance(self) -> dict[str, Metric]:
        return self.findings.performance

    @cached_property
    def model(self) -> Model:
        findings, data = self.findings, self.study.data
        origin = {
            "model": findings.chosen,
            "procedure": findings.models[findings.chosen].recipe.describe(),
            "n": len(findings.rows),
            "events": int(findings.rows.outcome.sum()),
            "performance": findings.procedure.validation.performance.metrics_dict(),
            **findings.provenance(),
        }
        reading = Reading(**{key: getattr(data, key) for key in Reading.model_fields})
        return findings.explanation.model.model_copy(
            update={"title": findings.title, "reading": reading, "origin": origin}
        )

    def predictions(self) -> pl.DataFrame:
        """A row for each row analysed. `held_out_risk` comes from cross-validation or the split sample."""
        procedure, rows, table = self.findings.procedure, self.findings.rows, self.cohort.admitted.table
        frame = pl.DataFrame(
            {"row": table.row_numbers, "outcome": rows.outcome.astype(int), "risk": procedure.fitted.risk(rows)}
        )
        if procedure.validation.held_out_risk is not None:
            frame = frame.with_columns(held_out_risk=pl.Series(procedure.validation.held_out_risk, nan_to_null=True))
        return with_ids(frame, table, self.study.data.id)

    def to_dict(self) -> dict[str, Any]:
        return self.findings.to_dict()

    def save(self, out: str | Path, inputs: Sequence[object] = ()) -> None:
        """Writes every file or none. What has a row per patient goes under `patients/`, for its owner only."""
        from chart2model.report.pages import study_report  # matplotlib is slow to load

        folder, report = Path(out), study_report(self.findings)
        tables = {"predictions.csv": self.predictions(), "baseline.csv": exact_table(self.findings.baseline)}
        if self.findings.left_out:
            numbers = self.cohort.whole_table.row_numbers.filter(~self.cohort.admitted.kept)
            tables["left-out.csv"] = pl.DataFrame({"row": numbers})
        private = {folder / "patients" / name: table_bytes(table, Path(name)) for name, table in tables.items()}
        contents = private | {
            folder / "figures" / f"{name}.{kind}": content
            for name, picture in report.pictures.items()
            for kind, content in (("svg", picture.svg), ("pdf", picture.pdf))
            if content
        }
        contents[folder / "model.json"] = _json(self.model.model_dump(mode="json"))
        contents[folder / "results.json"] = _json(self.to_dict())
        contents[folder / "report.html"] = report.html.encode()
        for path in contents:
            refuse_to_overwrite(path, *inputs)
        outdated = [folder / name for name in SOMETIMES_WRITTEN if folder / name not in contents]
        write_files(contents, private=[folder / "patients", *private], remove=outdated)


def _json(document: dict[str, Any]) -> bytes:
    return (json.dumps(document, indent=1, allow_nan=False) + "\n").encode()
