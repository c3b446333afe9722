"""Performance on a table that had no part in the fit: of a column of risks, or of a saved model."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl

from chart2model.errors import StudyError
from chart2model.fitting.arrays import Floats
from chart2model.metrics.assessment import Assessment
from chart2model.metrics.comparison import compare_risks
from chart2model.metrics.evaluation import DEFAULT_THRESHOLDS, Evaluation
from chart2model.metrics.survival import TimedPredictions
from chart2model.metrics.survival_evaluation import SurvivalEvaluation
from chart2model.models.admission import DesignColumns, admit
from chart2model.models.measuring import assess
from chart2model.models.model import Model, Reading
from chart2model.models.outcomes import OutcomeSection
from chart2model.models.scoring import horizon_remarks, open_for, opened, score
from chart2model.models.target import Target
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
) -> Evaluation:
    """Measures a column of predicted risks against a yes-or-no outcome. The arguments name columns.

    With `time` and `horizon`, the outcome is a time to event, and the risks are of the event by the horizon.

    >>> table = pl.DataFrame({"died": ["no", "no", "yes", "yes"], "risk": [0.1, 0.4, 0.35, 0.8]})
    >>> evaluate(table, outcome="died", risk="risk").metrics["c_statistic"].estimate
    0.75
    """
    design = DesignColumns(id=id, weight=weight, stratum=stratum, finite_population=finite_population)
    asked = _asked(outcome, event, time, horizon, competing, censored)
    names = [risk] if against is None else [risk, against]
    if twice := [name for name in asked.columns if fold(name) in map(fold, names)]:
        raise StudyError(f'"{twice[0]}" is named as both the outcome and a risk. Name two different columns.')
    table = read_table(data, settings, [*asked.columns, *names, *design.design_names])
    risks = np.array([_read_risks(table, name) for name in names])
    unusable = dict(zip(("no risk", f"no {against} to compare with"), np.isnan(risks), strict=False))
    admitted = admit(table, asked, design, unusable)
    rows, risks = admitted.rows, risks[:, admitted.kept]
    context = {"left_out": admitted.left_out, "remarks": admitted.remarks, "source": table.origin}
    found = assess(
        rows, risks[0], thresholds or DEFAULT_THRESHOLDS, beta, fitted_here, outcome=rows.target.title, **context
    )
    assert isinstance(found, Evaluation)
    if against is None:
        return found
    if isinstance(found, SurvivalEvaluation):
        return replace(found, comparison=found.timed.against(TimedPredictions(rows.observed, risks[1])))
    return replace(found, comparison=compare_risks(found.predictions, risks[1]))


def validate(
    model: Model | str | Path,
    data: Any,
    *,
    outcome: str | None = None,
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
    same_units: Collection[str] = (),
    settings: ReadSettings | None = None,
    cohort: "Data | None" = None,
    tailoring: str | Path | None = None,
    engine: Literal["local", "spark"] = "local",
) -> Assessment:
    """Measures a saved model on new patients, in a table or in records.

    The outcome, time, id, weight and stratum columns default to the study's own, where the table has them.
    """
    model = opened(model, horizon)
    target, study = model.outcome, model.reading or Reading()
    if (time or competing or censored) and not target.time:
        raise StudyError("This model is not of a time to event. Leave out --time, --competing and --censored.")
    outcome, time = outcome or target.column, time or target.time
    columns, also = {"id": id, "weight": weight, "stratum": stratum}, [id, weight, stratum, *study.design_names]
    table, rebuilt = open_for(
        model, data, settings, cohort, tailoring, engine, [outcome, *([time] if time else [])], also
    )
    remarks = [*(rebuilt.remarks if rebuilt else ()), *horizon_remarks(model)]
    for role, given in columns.items():
        if given is None and (name := getattr(study, role)):
            columns[role] = name if table.has(name) else None
            if role != "id":
                remarks.append(f'The study\'s {role} column "{name}" {"was used" if columns[role] else "is not here"}.')
    if not target.is_risk:
        if event:
            raise StudyError(f"This model's outcome is {target.type}, so it has no event. Leave out --event.")
        asked = OutcomeSection(column=outcome, type=target.type, levels=target.levels)
    elif event or competing or censored or not _coded_alike(target, table, outcome):
        event = event or (target.event if competing or censored else None)
        asked = _asked(outcome, event, time, target.horizon, competing, censored)
    else:
        asked = _asked(outcome, target.event, time, target.horizon, target.competing, target.censored)
    admitted = admit(table, asked, DesignColumns(**columns, finite_population=finite_population))
    scores = score(model, admitted.table, {*same_units, *(rebuilt.same_units if rebuilt else ())})
    if target.competing and not asked.competing:
        remarks.append(
            "The model allows for competing events, and none was named here. If there are any, use --competing."
        )
    return assess(
        admitted.rows,
        scores.risk,
        thresholds or DEFAULT_THRESHOLDS,
        beta,
        left_out=admitted.left_out,
        remarks=remarks + admitted.remarks + scores.remarks,
        source=table.origin,
        outcome=admitted.rows.target.title,
    )


def _asked(
    column: str,
    event: str | None,
    time: str | None,
    horizon: float | None,
    competing: Sequence[str],
    censored: Sequence[str],
) -> OutcomeSection:
    if time is None and horizon is None and not competing and not censored:
        return OutcomeSection(column=column, event=event, type="binary")
    if time is None or horizon is None or not 0 < horizon < np.inf:
        raise StudyError("A time to event needs both --time, a column, and --horizon, a positive number in its units.")
    keys = {"competing": competing, "censored": censored}
    return OutcomeSection.model_validate({"column": column, "event": event, "time": time, "horizon": horizon} | keys)


def _coded_alike(target: Target, table: Table, column: str) -> bool:
    """The study's labels hold only if the new outcome is coded as the study's was: 1 may mean something else here."""
    known = [target.event, *target.competing, *(target.censored or ([target.non_event] if target.non_event else []))]
    if not target.event:
        return False
    unknown = read_labels(table, column).positions_in(known)
    if (unknown >= 0).any():
        problem = f"the study's outcome was {' or '.join(map(quoted, known))}, and another label is"
        fix = "Say which label is the event here, with --event" + (
            ", and any competing one, with --competing." if target.time else "."
        )
        table.refuse(column, pl.Series(unknown < 0), problem, fix)
    return not (unknown < 0).any()


def _read_risks(table: Table, name: str) -> Floats:
    risks = read_numbers(table, name)
    fix = "A risk is a probability: divide percentages by 100, and convert log odds or scores first."
    table.refuse(name, pl.Series((risks < 0) | (risks > 1)), "a risk outside 0 to 1", fix)
    return risks
