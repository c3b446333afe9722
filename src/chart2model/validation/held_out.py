"""Cross-validation and the split sample: performance on rows that had no part in the fit."""

import math
from dataclasses import replace

import numpy as np

from chart2model.errors import FitError
from chart2model.fitting.arrays import Bools, Floats, Ints
from chart2model.metrics.discrimination import average_precision, c_statistic
from chart2model.metrics.evaluation import Evaluation, Performance
from chart2model.metrics.predictions import Predictions
from chart2model.metrics.smooth_calibration import SUMMARIES
from chart2model.models.recipe import Fitted, Notice, Recipe
from chart2model.models.rows import Rows
from chart2model.validation.result import Refit, Validation, check_enough_were_fitted, refit
from chart2model.validation.workers import Workers

# Pooling folds would rank one model's risks against another's, which biases these downwards.
AVERAGED_WITHIN_FOLDS = {"c_statistic": c_statistic, "average_precision": average_precision}


def cross_validate(
    recipe: Recipe, rows: Rows, fitted: Fitted, apparent: Evaluation, folds: Ints, workers: Workers
) -> Validation:
    parts = [folds == fold for fold in range(folds.max() + 1)]
    description = (
        f"Performance was estimated by {len(parts)}-fold cross-validation, stratified on the outcome. The whole "
        "procedure was repeated in each fold. Discrimination was averaged over the folds."
    )
    return Validation(
        "cross-validation", description, "fold", *_held_out(recipe, rows, fitted, apparent, parts, workers)
    )


def split_sample(
    recipe: Recipe, rows: Rows, fitted: Fitted, apparent: Evaluation, held_out: Bools, workers: Workers
) -> Validation:
    description = (
        f"Performance was estimated on {held_out.sum():,} rows held out at random, stratified on the outcome, with "
        "the whole procedure run on the others. The final model uses all rows."
    )
    return Validation(
        "split-sample", description, "split", *_held_out(recipe, rows, fitted, apparent, [held_out], workers)
    )


def _held_out(
    recipe: Recipe, rows: Rows, fitted: Fitted, apparent: Evaluation, parts: list[Bools], workers: Workers
) -> tuple[Performance, list[Refit], Floats]:
    risk = np.full(len(rows), np.nan)

    def predictions_for(index: Ints) -> Predictions:
        return Predictions.of(rows.outcome[index], risk[index], rows.sampling.take(index))

    def run(number: int) -> tuple[Refit, list[float] | None]:
        index = np.flatnonzero(parts[number])
        model, record = refit(recipe, rows.take(np.flatnonzero(~parts[number])), fitted)
        if model is None or not len(index):
            return record, None
        risk[index] = model.risk(rows.take(index))
        predictions = predictions_for(index)
        if not predictions.has_both_outcomes:
            return replace(record, notices=record.notices | {Notice.ONE_OUTCOME_HELD_OUT}), None
        return record, [statistic(predictions).value for statistic in AVERAGED_WITHIN_FOLDS.values()]

    outcomes = workers.map(run, len(parts))
    refits, within = [record for record, _ in outcomes], [values for _, values in outcomes if values]
    check_enough_were_fitted(refits)
    if not within:
        raise FitError(
            "The held-out rows never had both outcomes. Use fewer folds, a larger holdout, or the bootstrap."
        )
    pooled = Evaluation(predictions_for(np.flatnonzero(~np.isnan(risk))), apparent.at, apparent.beta)
    metrics = {name: pooled.metrics[name] for name in (*pooled.statistics, *SUMMARIES)}
    for name, values in zip(AVERAGED_WITHIN_FOLDS, zip(*within, strict=True), strict=True):
        metrics[name] = pooled.statistics[name].around(math.fsum(values) / len(values))
    return replace(pooled.performance, metrics=metrics), refits, risk
