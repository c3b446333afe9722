"""A study with no chart labels yet: PheNorm is fitted and saved, and nothing is claimed about how good it is."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

import polars as pl

from chart2model.cores import sharing_cores
from chart2model.errors import StudyError
from chart2model.fitting.sampling import Sampling
from chart2model.models.column import SparseBlock
from chart2model.models.explanation import Explanation
from chart2model.models.model import Model
from chart2model.models.model_file import as_json
from chart2model.models.recipe import Fitted
from chart2model.models.rows import Rows
from chart2model.models.scoring import with_ids
from chart2model.models.target import Target
from chart2model.report.findings import RESULTS_VERSION
from chart2model.report.provenance import versions
from chart2model.study.file import Study
from chart2model.study.opening import open_study
from chart2model.study.reader import Reader
from chart2model.study.results import save_folder
from chart2model.tables.files import check_writable

OUTCOME = "label"  # the column that `validate` will look for
UNVALIDATED = (
    "No chart label was used, so nothing is known yet about how well the model does. Review a sample of charts, and "
    "measure it on them with chart2model validate."
)


@dataclass(frozen=True)
class UnlabelledResults:
    model: Model
    explanation: Explanation
    predictions: pl.DataFrame

    def to_dict(self) -> dict[str, Any]:
        origin = dict(self.model.origin)
        name = origin.pop("model")
        return {
            "format": "chart2model-results",
            "format_version": RESULTS_VERSION,
            "title": self.model.title,
            "chosen": name,
            "performance": {},
            "models": {name: self.explanation.to_dict()},
            "warnings": [UNVALIDATED, *self.explanation.concerns],
            **origin,
        }


def fit_to_everyone(reader: Reader) -> tuple[Rows, Fitted]:
    if len(reader.recipes) != 1 or reader.recipes[0].uses_labels:
        raise StudyError('Without an outcome, a study can have one model only, with method = "phenorm".')
    predictors, columns = reader.columns(reader.read(reader.table), None)
    rows = reader.unlabelled(
        predictors, columns, Target(column=OUTCOME, event="1", non_event="0"), Sampling(len(reader.table))
    )
    reader.recipes[0].parameters_considered(rows)
    with sharing_cores():
        return rows, reader.recipes[0].fit(rows)


def run_without_labels(
    study: str | Path | dict[str, Any],
    out: str | Path | None = None,
    *,
    data: Any = None,
    block: SparseBlock | None = None,
    tailoring: str | Path | None = None,
    engine: Literal["local", "spark"] = "local",
    seed: int | None = None,
) -> UnlabelledResults:
    """As `run`, for a study that has no `[outcome]`."""
    if out is not None:
        check_writable(Path(out))
    opened = open_study(study, data, block, tailoring=tailoring, engine=engine, seed=seed, outcome={"column": OUTCOME})
    settings: Study = opened.study
    reader = Reader(settings, opened.data, opened.block)
    (rows, fitted), table = fit_to_everyone(reader), reader.table
    explanation = fitted.explain()
    origin = {"model": fitted.name, "procedure": reader.recipes[0].describe(), "n": len(rows)}
    origin |= {"data": asdict(table.origin), "seed": settings.validation.seed, "versions": versions()}
    update = {
        "title": settings.title or "A phenotype without labels",
        "reading": settings.data.reading,
        "origin": origin,
        "threshold": settings.evaluation.threshold,
        "records": opened.prepared.saved(explanation.model.names) if opened.prepared else None,
    }
    risks = with_ids(pl.DataFrame({"row": table.row_numbers, "risk": fitted.risk(rows)}), table, settings.data.id)
    results = UnlabelledResults(explanation.model.model_copy(update=update), explanation, risks)
    if out is not None:
        from chart2model.report.pages import unlabelled_report

        report = unlabelled_report(results.model, explanation, results.to_dict()["warnings"])
        files = {
            "model.json": as_json(results.model.model_dump(mode="json")),
            "results.json": as_json(results.to_dict()),
        }
        save_folder(Path(out), report, files, {"predictions.csv": risks}, opened.inputs)
    return results
