"""A finished study, and the folder that it is saved as."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from chart2model.cores import cached_property
from chart2model.exports import ShownAsReport
from chart2model.metrics.metric import Metric, metrics_frame
from chart2model.models.model import Model
from chart2model.models.model_file import as_json
from chart2model.models.scoring import predicted_columns, with_ids
from chart2model.report.baseline import exact_table
from chart2model.report.findings import Findings
from chart2model.study.cohort import Cohort
from chart2model.study.file import Study
from chart2model.tables.files import refuse_to_overwrite, write_files
from chart2model.tables.write import table_bytes
from chart2model.validation.topics.case_mix import case_mix_of

if TYPE_CHECKING:
    from chart2model.report.pages import Report
    from chart2model.study.records import Prepared

FIGURES = (
    "effects",
    "importance",
    "stability",
    "roc",
    "precision-recall",
    "calibration",
    "calibration-groups",
    "decision-curve",
    "thresholds",
    "sites",
    "over-time",
    "funnel",
)
SOMETIMES_WRITTEN = (
    *(f"figures/{name}.{kind}" for name in FIGURES for kind in ("svg", "pdf")),
    "patients/left-out.csv",
    "patients/baseline.csv",
    "model.json",
)


@dataclass(frozen=True)
class Results(ShownAsReport):
    study: Study
    cohort: Cohort
    findings: Findings
    prepared: "Prepared | None" = None

    @property
    def chosen(self) -> str:
        return self.findings.chosen

    @property
    def performance(self) -> dict[str, Metric]:
        return self.findings.performance

    @cached_property
    def model(self) -> Model:
        findings, data, rows = self.findings, self.study.data, self.findings.rows
        origin = {
            "model": findings.chosen,
            "procedure": findings.models[findings.chosen].recipe.describe(),
            "n": len(findings.rows),
            "events": findings.events,
            "performance": findings.procedure.validation.performance.metrics_dict(),
            "case_mix": case_mix_of(rows, findings.procedure.fitted.predicted(rows), findings.explanation.model.names),
            **findings.provenance(),
        }
        model = findings.explanation.model
        records = self.prepared.saved(model.names) if self.prepared else None
        threshold = findings.decision.threshold if findings.decision else None
        described = {"title": findings.title, "reading": data.reading, "records": records, "origin": origin}
        return model.model_copy(update=described | {"threshold": threshold})

    def predictions(self) -> pl.DataFrame:
        """A row for each row analysed. `held_out_risk` comes from cross-validation or the split sample.

        `instability` is how far the prediction moved, on average, when the model was refitted.
        """
        procedure, rows, table = self.findings.procedure, self.findings.rows, self.cohort.admitted.table
        target, validation = rows.target, procedure.validation
        columns = [table.row_numbers.alias("row"), pl.Series("outcome", rows.outcome.astype(int))]
        if rows.follow_up:
            columns[1] += 2 * pl.Series(rows.follow_up.competing.astype(int))
            columns.append(pl.Series("time", rows.follow_up.time))
        elif not target.is_risk:
            columns[1] = (
                pl.Series("outcome", target.levels).gather(rows.groups)
                if target.levels
                else pl.Series("outcome", rows.response)
            )
        columns += predicted_columns(target, procedure.fitted.predicted(rows))
        if validation.held_out_risk is not None:
            columns += predicted_columns(target, validation.held_out_risk, "held_out_")
        if validation.drift is not None:
            columns.append(pl.Series("instability", validation.drift))
        frame, data = pl.DataFrame(columns), self.study.data
        for key in dict.fromkeys([data.date, data.id, *(("index_date", "patient_id") if self.prepared else ())]):
            frame = with_ids(frame, table, key)
        return frame

    def to_frame(self) -> pl.DataFrame:
        return metrics_frame(self.performance)

    def to_dict(self) -> dict[str, Any]:
        return self.findings.to_dict()

    def save(self, out: str | Path, inputs: Sequence[object] = ()) -> None:
        """Writes every file or none. What has a row per patient goes under `patients/`, for its owner only."""
        from chart2model.report.pages import study_report  # matplotlib is slow to load

        tables = {
            "predictions.csv": self.predictions(),
            "baseline.csv": exact_table(self.findings.rows, self.findings.baseline),
        }
        if self.findings.left_out:
            numbers = self.cohort.whole_table.row_numbers.filter(~self.cohort.admitted.kept)
            tables["left-out.csv"] = pl.DataFrame({"row": numbers})
        files = {"results.json": as_json(self.to_dict())}
        if self.findings.models[self.chosen].recipe.can_be_saved:
            files["model.json"] = as_json(self.model.model_dump(mode="json"))
        save_folder(Path(out), study_report(self.findings), files, tables, inputs)


def save_folder(
    folder: Path, report: "Report", files: dict[str, bytes], tables: dict[str, pl.DataFrame], inputs: Sequence[object]
) -> None:
    private = {folder / "patients" / name: table_bytes(table, Path(name)) for name, table in tables.items()}
    contents = private | {
        folder / "figures" / f"{name}.{kind}": content
        for name, picture in report.pictures.items()
        for kind, content in (("svg", picture.svg), ("pdf", picture.pdf))
        if content
    }
    contents |= {folder / name: content for name, content in (files | {"report.html": report.html.encode()}).items()}
    outdated = [folder / name for name in SOMETIMES_WRITTEN if folder / name not in contents]
    for path in (*contents, *outdated):
        refuse_to_overwrite(path, *inputs)
    write_files(contents, private=[folder / "patients", *private], remove=outdated)
