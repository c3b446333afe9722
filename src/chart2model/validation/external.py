"""Performance on a table that had no part in the fit: of a column of risks, or of a saved model."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from chart2model.errors import StudyError
from chart2model.fitting.arrays import Floats
from chart2model.metrics.comparison import compare_risks
from chart2model.metrics.evaluation import DEFAULT_THRESHOLDS, Evaluation
from chart2model.metrics.predictions import Predictions
from chart2model.models.admission import DesignColumns, admit
from chart2model.models.model import Model, Reading
from chart2model.models.model_file import load_model
from chart2model.models.scoring import read_for, score
from chart2model.tables.labels import quoted, read_labels
from chart2model.tables.numbers import read_numbers
from chart2model.tables.read import Data, read_table
from chart2model.tables.settings import ReadSettings
from chart2model.tables.table import Table, fold


def evaluate(
    data: Data,
    outcome: str,
    risk: str,
    *,
    against: str | None = None,
    event: str | None = None,
    weight: str | None = None,
    stratum: str | None = None,
    id: str | None = None,
    finite_population: bool = False,
    thresholds: Sequence[float] | None = None,
    beta: float = 1,
    fitted_here: bool = False,
    settings: ReadSettings | None = None,
) -> Evaluation:
    """Measures a column of predicted risks against a yes-or-no outcome. The arguments name columns.

    >>> table = pl.DataFrame({"died": ["no", "no", "yes", "yes"], "risk": [0.1, 0.4, 0.35, 0.8]})
    >>> evaluate(table, outcome="died", risk="risk").metrics["c_statistic"].estimate
    0.75
    """
    design = DesignColumns(id=id, weight=weight, stratum=stratum, finite_population=finite_population)
    names = [risk] if against is None else [risk, against]
    if fold(outcome) in map(fold, names):
        raise StudyError(f'"{outcome}" is named as both the outcome and a risk. Name two different columns.')
    table = read_table(data, settings, [outcome, *names, *design.design_names])
    risks = np.array([_read_risks(table, name) for name in names])
    rows = admit(
        table,
        outcome,
        event,
        design,
        dict(zip(("no risk", f"no {against} to compare with"), np.isnan(risks), strict=False)),
    )
    predictions = Predictions.of(rows.outcome, risks[0, rows.kept], rows.sampling)
    comparison = {} if against is None else compare_risks(predictions, risks[1, rows.kept])
    return Evaluation(
        predictions,
        thresholds or DEFAULT_THRESHOLDS,
        beta,
        fitted_here,
        rows.left_out,
        comparison,
        rows.remarks,
        source=table.origin,
        outcome=rows.target.title,
    )


def validate(
    model: Model | str | Path,
    data: Data,
    *,
    outcome: str | None = None,
    event: str | None = None,
    weight: str | None = None,
    stratum: str | None = None,
    id: str | None = None,
    finite_population: bool = False,
    thresholds: Sequence[float] | None = None,
    beta: float = 1,
    same_units: Collection[str] = (),
    settings: ReadSettings | None = None,
) -> Evaluation:
    """Measures a saved model on new patients.

    The outcome, id, weight and stratum columns default to the study's own, where the table has them.
    """
    model = model if isinstance(model, Model) else load_model(model)
    outcome = outcome or model.outcome.column
    table = read_for(model, data, settings, [outcome])
    study = model.reading or Reading()
    columns, remarks = {"id": id, "weight": weight, "stratum": stratum}, []
    for role, given in columns.items():
        if given is None and (name := getattr(study, role)):
            columns[role] = name if table.has(name) else None
            if role != "id":
                remarks.append(f'The study\'s {role} column "{name}" {"was used" if columns[role] else "is not here"}.')
    design = DesignColumns(**columns, finite_population=finite_population)
    rows = admit(table, outcome, event or _event_label(model, table, outcome), design)
    scores = score(model, rows.table, same_units)
    predictions = Predictions.of(rows.outcome, scores.risk, rows.sampling)
    remarks += rows.remarks + scores.remarks
    return Evaluation(
        predictions,
        thresholds or DEFAULT_THRESHOLDS,
        beta,
        left_out=rows.left_out,
        remarks=remarks,
        source=table.origin,
        outcome=rows.target.title,
    )


def _event_label(model: Model, table: Table, column: str) -> str | None:
    """The study's own, but only if the new outcome is coded as the study's was: 1 may mean something else here."""
    known = [model.outcome.event, model.outcome.non_event or model.outcome.event]
    unknown = read_labels(table, column).positions_in(known)
    if (unknown >= 0).any():
        problem = f"the study's outcome was {' or '.join(map(quoted, known))}, and another label is"
        table.refuse(column, pl.Series(unknown < 0), problem, "Say which label is the event here, with --event.")
    return None if (unknown < 0).any() else model.outcome.event


def _read_risks(table: Table, name: str) -> Floats:
    risks = read_numbers(table, name)
    fix = "A risk is a probability: divide percentages by 100, and convert log odds or scores first."
    table.refuse(name, pl.Series((risks < 0) | (risks > 1)), "a risk outside 0 to 1", fix)
    return risks
