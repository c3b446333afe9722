"""Updates a model to new patients, and judges it before and after on rows that the update did not see."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, get_args

import numpy as np
import polars as pl

from chart2model.cores import sharing_cores
from chart2model.errors import StudyError, suggestion
from chart2model.exports import ShownAsReport
from chart2model.fitting.arrays import Bools, Floats
from chart2model.metrics.assessment import Summary, rows_left_out
from chart2model.metrics.evaluation import Evaluation
from chart2model.metrics.metric import metrics_frame, metrics_json
from chart2model.metrics.predictions import Predictions
from chart2model.metrics.threshold_choice import Goal, best_cut, threshold_at_quantile
from chart2model.models.column import Column
from chart2model.models.measuring import assess, were_predicted
from chart2model.models.model import Model
from chart2model.models.model_file import save_model
from chart2model.models.predictors import read_predictor
from chart2model.models.rows import Rows
from chart2model.models.scoring import opened
from chart2model.models.target import Target
from chart2model.models.updating.recipe import Method, Update, UpdateRecipe
from chart2model.tables.files import refuse_to_overwrite
from chart2model.tables.table import Origin, Table, fold
from chart2model.validation.held_out import cross_validate, split_sample
from chart2model.validation.new_patients import new_patients
from chart2model.validation.result import Validation
from chart2model.validation.topics.answers import Subject, answered, unsampled_remark
from chart2model.validation.topics.case_mix import case_mix_of
from chart2model.validation.topics.decisions import Decision
from chart2model.validation.topics.monitoring import index_dates
from chart2model.validation.topics.questions import Questions
from chart2model.validation.workers import Workers
from chart2model.version import __version__

FOLDS, LATEST_SHARE, FEWEST_TO_JUDGE = 10, 0.3, 10
DATE_NAMES = ("index_date", "date")  # used without being named
ALIASES = {"covariate": "refit", "revision": "refit", "recalibration": "slope"}


@dataclass(frozen=True)
class Updated(ShownAsReport):
    model: Model  # fitted to all the rows
    update: Update
    asked: str
    before: Summary
    after: Summary
    basis: str  # the rows on which both were judged
    rows: Rows
    source: Origin
    decision: Decision | None
    notes: list[str]

    def to_frame(self) -> pl.DataFrame:
        return pl.concat(
            [metrics_frame(self.before.metrics, when="before"), metrics_frame(self.after.metrics, when="after")]
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "n": len(self.rows),
            "method": self.update.method,
            "asked": self.asked,
            "closed_test_p": self.update.tests,
            "estimates": metrics_json(self.update.estimates),
            "judged": self.basis,
            "before": self.before.metrics_dict(),
            "after": self.after.metrics_dict(),
            "threshold": self.decision.to_json(shareable=True) if self.decision else None,
            "notes": self.notes,
        }


def update(
    model: Model | str | Path,
    data: Any,
    method: str = "auto",
    out: str | Path | None = None,
    *,
    add: Sequence[str] = (),
    date: str | None = None,
    goal: str | None = None,
    threshold: float | None = None,
    horizon: float | None = None,
    seed: int = 1,
    **reading: Any,
) -> Updated:
    """`method` is "intercept", "slope", "refit", "auto", "lecture-intercept" or "lecture-slope".

    `add` names new predictors. A threshold is moved so that it flags the same share of these patients, unless a `goal`
    or a `threshold` is given. `reading` holds the options of `validate` that say how to read the data.
    """
    methods = [each for each in get_args(Method) if each != "original"]
    if (method := ALIASES.get(method, method)) not in methods:
        raise StudyError(
            f'The method "{method}" is not known.{suggestion(method, methods)} They are: {", ".join(methods)}.'
        )
    if (goal and threshold) or not 0 < (0.5 if threshold is None else threshold) < 1:
        raise StudyError("Give either a goal, or a threshold between 0 and 1.")
    if out is not None:
        refuse_to_overwrite(
            Path(out), model, Path(model, "model.json") if isinstance(model, str | Path) else None, data
        )
    parent, aim = opened(model, horizon), goal and Goal.parse(goal)
    if (aim or threshold) and not parent.outcome.is_risk:
        raise StudyError(f"This model's outcome is {parent.outcome.type}, so it has no threshold to choose or set.")
    new = new_patients(parent, data, also=[*add, *([date] if date else []), *DATE_NAMES], **reading)
    table, rows = new.admitted.table, _with_predictors(new.admitted.rows, new.admitted.table, add, parent)
    rows, unsampled = replace(rows, target=_local_outcome(rows, parent)), new.unsampled
    recipe = UpdateRecipe.model_validate(
        {"method": "slope" if add and method == "auto" else method, "parent": parent, "added": list(add)}
    )
    with sharing_cores():
        made = recipe.update(rows)
        later, basis = _latest(table, rows, date)
        before, after = (
            _judged(each, rows, later, seed) for each in (UpdateRecipe(method="original", parent=parent), recipe)
        )
    risk, decision = made.model.risk(rows.columns, len(rows)), None
    if not aim and threshold is None and parent.threshold is not None:
        threshold = _remapped(parent.threshold, new.scores.risk, risk, rows, made.method == "original")
    if aim or threshold is not None:
        assert after.held_out_risk is not None
        seen = np.flatnonzero(were_predicted(after.held_out_risk))
        tested, held_out = rows.take(seen), after.held_out_risk[seen]
        subject = Subject(table, tested, held_out, np.zeros(0), unsampled, threshold, seed)
        [topic] = answered(assess(tested, held_out), subject, Questions(goal=goal)).topics
        assert isinstance(topic, Decision)
        if topic.choice and later is not None:
            # The latest rows measure the choice. The saved one, like the saved update, uses them all.
            everyone = assess(rows, risk)
            assert isinstance(everyone, Evaluation) and aim
            topic = replace(topic, threshold=best_cut(everyone.predictions, aim).threshold)
        decision, threshold = topic, topic.threshold
    source = new.table.origin
    origin = {
        "parent": {"title": parent.title, "sha256": fingerprint(parent), "origin": parent.origin},
        "update": made.method,
        "n": len(rows),
        "performance": after.performance.metrics_dict(),
        "case_mix": case_mix_of(rows, risk, made.model.names),
        "data": {"name": table.source, "sha256": source.sha256},
        "versions": {"chart2model": __version__},
    }
    updated = made.model.model_copy(update={"outcome": rows.target, "threshold": threshold, "origin": origin})
    if out is not None:
        save_model(updated, Path(out))
    left_out = rows_left_out(new.admitted.left_out)
    notes = [*left_out, *new.remarks, *made.remarks, *after.remarks, *(decision.worries if decision else ())]
    notes += [unsampled_remark(unsampled)] if unsampled else []
    return Updated(updated, made, method, before.performance, after.performance, basis, rows, source, decision, notes)


def fingerprint(model: Model) -> str:
    """The SHA-256 of the model's JSON, with sorted keys and no spaces."""
    return hashlib.sha256(
        json.dumps(model.model_dump(mode="json"), sort_keys=True, separators=(",", ":")).encode()
    ).hexdigest()


def _local_outcome(rows: Rows, parent: Model) -> Target:
    """Coded as in these rows, whose risks the updated model gives."""
    last = rows.follow_up.last_horizon if rows.follow_up else 0
    horizons = [each for each in parent.outcome.other_horizons if each <= last]
    return rows.target.model_copy(update={"label": parent.outcome.label, "other_horizons": horizons})


def _with_predictors(rows: Rows, table: Table, names: Sequence[str], parent: Model) -> Rows:
    taken = {fold(name) for name in (*parent.names, rows.target.column, rows.target.time or "")}
    if names and parent.records:
        raise StudyError(
            "This model builds its predictors from records. Add the feature to its study, and run that again."
        )
    for name in names:
        if fold(name) in taken:
            raise StudyError(f'"{name}" is already in the model, or is its outcome, so it cannot be added.')
        taken.add(fold(name))
    read = {name: read_predictor(table, name) for name in names}
    columns = {**rows.columns, **{name: Column.of(values) for name, (_, values) in read.items()}}
    return replace(
        rows, predictors={**rows.predictors, **{name: own for name, (own, _) in read.items()}}, columns=columns
    )


def _latest(table: Table, rows: Rows, date: str | None) -> tuple[Bools | None, str]:
    """The rows to judge on, if there are dates. A patient with any late row is judged whole."""
    in_folds = "by cross-validation, with the whole update repeated in each fold"
    name = date or next(filter(table.has, DATE_NAMES), None)
    if name is None:
        return None, in_folds
    dates = index_dates(table, name)
    month = dates.sort()[int(len(dates) * (1 - LATEST_SHARE))].replace(day=1)
    later = rows.sampling.per_patient((dates >= month).to_numpy())[rows.sampling.patient_of_row]
    sides = [rows.take(np.flatnonzero(side)) for side in (later, ~later) if side.any()]
    has_events = len(sides) == 2 and all(
        side.has_every_outcome and side.information >= FEWEST_TO_JUDGE for side in sides
    )
    if has_events and (not rows.follow_up or sides[0].observed.reaches_horizon):
        return later, f"on the {later.sum():,} rows from {month:%B %Y} on, after updating on the earlier ones"
    return None, f"{in_folds}, since the latest rows have too few events or too little follow-up to judge on"


def _judged(recipe: UpdateRecipe, rows: Rows, later: Bools | None, seed: int) -> Validation:
    fitted = recipe.fit(rows)
    common = (recipe, rows, fitted, assess(rows, fitted.risk(rows)))
    if later is None:
        return cross_validate(*common, rows.folds(FOLDS, seed), Workers(len(rows)))
    return split_sample(*common, later, Workers())


def _remapped(threshold: float, old: Floats, new: Floats, rows: Rows, unchanged: bool) -> float:
    """Where the update keeps the order of the risks, this flags the very same patients."""
    if unchanged:
        return threshold
    below = rows.sampling.mean(old < threshold)
    if below == 1:
        return float(np.nextafter(new.max(), 1))
    return threshold_at_quantile(Predictions.of(rows.outcome, new, rows.sampling), below)
