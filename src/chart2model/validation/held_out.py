"""Cross-validation and the split sample: performance on rows that had no part in the fit."""

import math
from dataclasses import replace

import numpy as np

from chart2model.errors import FitError
from chart2model.fitting.arrays import Bools, Floats, Ints
from chart2model.metrics.assessment import Assessment
from chart2model.metrics.evaluation import Evaluation
from chart2model.metrics.smooth_calibration import SUMMARIES
from chart2model.models.measuring import assess, empty_predictions, were_predicted
from chart2model.models.recipe import Fitted, Notice, Recipe
from chart2model.models.rows import Rows
from chart2model.validation.result import Drift, Refit, Validation, check_enough_were_fitted, refit
from chart2model.validation.workers import Workers


def cross_validate(
    recipe: Recipe, rows: Rows, fitted: Fitted, apparent: Assessment, folds: Ints, workers: Workers
) -> Validation:
    parts = [folds == fold for fold in range(folds.max() + 1)]
    description = (
        f"Performance was estimated by {len(parts)}-fold cross-validation, stratified on the outcome. The whole "
        "procedure was repeated in each fold. Discrimination was averaged over the folds."
    )
    return _held_out(("cross-validation", description, "fold"), recipe, rows, fitted, apparent, parts, workers)


def split_sample(
    recipe: Recipe, rows: Rows, fitted: Fitted, apparent: Assessment, held_out: Bools, workers: Workers
) -> Validation:
    description = (
        f"Performance was estimated on {held_out.sum():,} rows held out at random, stratified on the outcome, with "
        "the whole procedure run on the others. The final model uses all rows."
    )
    return _held_out(("split-sample", description, "split"), recipe, rows, fitted, apparent, [held_out], workers)


def labels_unused(rows: Rows, fitted: Fitted, apparent: Assessment) -> Validation:
    description = "The model was fitted without the outcome, so its performance needs no correction for optimism."
    return Validation("labels-unused", description, "fit", apparent.performance, [], fitted.predicted(rows))


def _held_out(
    wording: tuple[str, str, str],
    recipe: Recipe,
    rows: Rows,
    fitted: Fitted,
    apparent: Assessment,
    parts: list[Bools],
    workers: Workers,
) -> Validation:
    held_out, drift, refits, within = empty_predictions(rows), Drift(fitted.predicted(rows)), list[Refit](), []

    def run(number: int) -> tuple[Refit, Floats | None]:
        model, record = refit(recipe, rows.take(np.flatnonzero(~parts[number])), fitted)
        return record, None if model is None else model.risk(rows)

    for part, (record, predicted) in zip(parts, workers.each(run, len(parts)), strict=True):
        if predicted is not None and part.any():
            drift.add(predicted)
            held_out[part] = predicted[part]
            statistics = assess(rows.take(np.flatnonzero(part)), predicted[part]).statistics
            within.append([statistics[name].value for name in apparent.ranking])
            if math.isnan(within[-1][0]):
                record = replace(record, notices=record.notices | {Notice.ONE_OUTCOME_HELD_OUT})
        refits.append(record)
    check_enough_were_fitted(refits)
    seen = np.flatnonzero(were_predicted(held_out))
    tested = rows if len(seen) == len(rows) else rows.take(seen)
    if all(math.isnan(values[0]) for values in within) or (rows.follow_up and not _is_measurable(tested)):
        raise FitError(
            "The held-out rows never had both outcomes. Use fewer folds, a larger holdout, or the bootstrap."
        )
    pooled = assess(tested, held_out[seen], *((apparent.at, apparent.beta) if isinstance(apparent, Evaluation) else ()))
    metrics = {name: metric for name, metric in pooled.metrics.items() if name in (*pooled.statistics, *SUMMARIES)}
    for name, values in zip(apparent.ranking, np.array(within).T, strict=True):
        values = values[~np.isnan(values)]
        metrics[name] = pooled.statistics[name].around(math.fsum(values) / len(values) if len(values) else math.nan)
    return Validation(*wording, replace(pooled.performance, metrics=metrics), refits, held_out, drift=drift.mean)


def _is_measurable(rows: Rows) -> bool:
    return 0 < rows.observed.risk.value < 1
