"""Performance on a table that had no part in the fit: of a column of risks, or of a saved model."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import polars as pl

from chart2model.cores import sharing_cores
from chart2model.errors import StudyError
from chart2model.fitting.arrays import Floats
from chart2model.metrics.assessment import Assessment
from chart2model.metrics.comparison import compare_risks
from chart2model.metrics.evaluation import DEFAULT_THRESHOLDS, Evaluation
from chart2model.metrics.survival import TimedPredictions
from chart2model.metrics.survival_evaluation import SurvivalEvaluation
from chart2model.models.admission import DesignColumns, admit
from chart2model.models.measuring import assess
from chart2model.models.model import Model
from chart2model.models.scoring import opened
from chart2model.tables.numbers import read_numbers
from chart2model.tables.read import Data, read_table
from chart2model.tables.settings import ReadSettings
from chart2model.tables.table import Table, fold
from chart2model.validation.new_patients import asked_outcome, new_patients
from chart2model.validation.topics.answers import Subject, answered, unsampled_rows
from chart2model.validation.topics.case_mix import CaseMix
from chart2model.validation.topics.categories import Rivalry
from chart2model.validation.topics.questions import Questions


@sharing_cores()
def evaluate(
    data: Data,
    outcome: str,
    risk: str,
    *,
    against: str | None = None,
    event: str | None = None,
    time: str | None = None,
    horizon: float | None = None,
    competing: Sequence[str] = (),
    censored: Sequence[str] = (),
    weight: str | None = None,
    stratum: str | None = None,
    id: str | None = None,
    finite_population: bool = False,
    thresholds: Sequence[float] | None = None,
    beta: float = 1,
    fitted_here: bool = False,
    settings: ReadSettings | None = None,
    **questions: Any,
) -> Evaluation:
    """Measures a column of predicted risks against a yes-or-no outcome. The arguments name columns.

    With `time` and `horizon`, the outcome is a time to event, and the risks are of the event by the horizon.
    `questions` are further ones, such as `goal="ppv=0.8"` or `by=["sex"]`.

    >>> table = pl.DataFrame({"died": ["no", "no", "yes", "yes"], "risk": [0.1, 0.4, 0.35, 0.8]})
    >>> evaluate(table, outcome="died", risk="risk").metrics["c_statistic"].estimate
    0.75
    """
    design = DesignColumns(id=id, weight=weight, stratum=stratum, finite_population=finite_population)
    asked = asked_outcome(outcome, event, time, horizon, competing, censored)
    names = [risk] if against is None else [risk, against]
    if twice := [name for name in asked.columns if fold(name) in map(fold, names)]:
        raise StudyError(f'"{twice[0]}" is named as both the outcome and a risk. Name two different columns.')
    further = Questions.parse(questions, "The options")
    table = read_table(data, settings, [*asked.columns, *names, *design.design_names, *further.columns])
    every = np.array([_read_risks(table, name) for name in names])
    unusable = dict(zip(("no risk", f"no {against} to compare with"), np.isnan(every), strict=False))
    admitted = admit(table, asked, design, unusable)
    rows, risks = admitted.rows, every[:, admitted.kept]
    context = {"left_out": admitted.left_out, "remarks": admitted.remarks, "source": table.origin}
    at = thresholds or DEFAULT_THRESHOLDS
    found = assess(rows, risks[0], at, beta, fitted_here, outcome=rows.target.title, **context)
    assert isinstance(found, Evaluation)
    if against is not None:
        other = assess(rows, risks[1])
        assert isinstance(other, Evaluation)
        if isinstance(found, SurvivalEvaluation):
            comparison = found.timed.against(TimedPredictions(rows.observed, risks[1]))
        else:
            comparison = compare_risks(found.predictions, risks[1])
        rivalry = Rivalry.of(found, other, against, further.cuts)
        comparison |= {"nri_categorical": rivalry.moves.statistics["nri_categorical"]} if rivalry.moves else {}
        found = replace(found, comparison=comparison, topics=[rivalry])
    unreviewed = every[0][~admitted.kept & ~np.isnan(every[0])]
    unsampled = int(unsampled_rows(table, admitted, stratum, every[0]).sum())
    subject = Subject(admitted.table, rows, risks[0], unreviewed, unsampled, at[0] if len(at) == 1 else None)
    return cast(Evaluation, _worked_out(answered(found, subject, further)))


@sharing_cores()
def validate(
    model: Model | str | Path,
    data: Any,
    *,
    horizon: float | None = None,
    thresholds: Sequence[float] | None = None,
    beta: float = 1,
    **options: Any,
) -> Assessment:
    """Measures a saved or published model on new patients, in a table or in records.

    `options` are those of `new_patients`, which say how to read them, and the further questions of `evaluate`.
    """
    further = Questions.parse(
        {key: options.pop(key) for key in Questions.model_fields if key in options}, "The options"
    )
    model = opened(model, horizon)
    new = new_patients(model, data, also=further.columns, every_row=further.unreviewed, **options)
    admitted, rows, risk = new.admitted, new.admitted.rows, new.scores.risk
    context: dict[str, Any] = {"left_out": admitted.left_out, "remarks": new.remarks, "source": new.table.origin}
    at = thresholds or DEFAULT_THRESHOLDS
    found = assess(rows, risk, at, beta, outcome=rows.target.title, topics=[CaseMix.of(model, rows, risk)], **context)
    threshold = at[0] if len(at) == 1 else model.threshold
    unreviewed = np.zeros(0) if new.every_risk is None else new.every_risk[~admitted.kept]
    subject = Subject(admitted.table, rows, risk, unreviewed, new.unsampled, threshold, verdicts=new.scores.classes)
    return _worked_out(answered(found, subject, further))


def _worked_out(found: Assessment) -> Assessment:
    """Now, while the cores are shared, and not when a metric is first read."""
    _ = found.performance
    return found


def _read_risks(table: Table, name: str) -> Floats:
    risks = read_numbers(table, name)
    fix = "A risk is a probability: divide percentages by 100, and convert log odds or scores first."
    table.refuse(name, pl.Series((risks < 0) | (risks > 1)), "a risk outside 0 to 1", fix)
    return risks
