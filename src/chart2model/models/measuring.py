"""Measures predictions for some rows, whatever their kind of outcome."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from chart2model.errors import FitError
from chart2model.fitting.arrays import Bools, Floats, Ints
from chart2model.metrics.assessment import Assessment
from chart2model.metrics.evaluation import DEFAULT_THRESHOLDS, Evaluation
from chart2model.metrics.other_outcomes import ContinuousEvaluation, LevelsEvaluation
from chart2model.metrics.predictions import Predictions
from chart2model.metrics.survival import TimedPredictions
from chart2model.metrics.survival_evaluation import SurvivalEvaluation
from chart2model.models.recipe import Fitted, Recipe
from chart2model.models.rows import Rows

SUREST = 1e-5  # so that one sure mistake does not decide a comparison


def assess(
    rows: Rows,
    predicted: Floats,
    thresholds: Sequence[float] = DEFAULT_THRESHOLDS,
    beta: float = 1,
    fitted_here: bool = False,
    **context: Any,
) -> Assessment:
    target = rows.target
    if rows.follow_up:
        return SurvivalEvaluation.of(TimedPredictions(rows.observed, predicted), thresholds, beta, **context)
    if target.levels:
        ordered = target.type == "ordinal"
        return LevelsEvaluation(rows.groups, predicted, rows.sampling, target.levels, ordered, **context)
    if target.type == "continuous":
        return ContinuousEvaluation(rows.response, predicted, rows.sampling, **context)
    return Evaluation(Predictions.of(rows.outcome, predicted, rows.sampling), thresholds, beta, fitted_here, **context)


def known_state(rows: Rows) -> tuple[Floats, Floats]:
    """The outcome as a number and, for a time to event, each row's weight for censoring before the horizon."""
    return (rows.observed.cases * 1.0, rows.observed.weight) if rows.follow_up else (rows.response, np.ones(len(rows)))


def row_losses(rows: Rows, predicted: Floats) -> Floats:
    """The log loss or, for a measurement, the squared error."""
    if rows.target.levels:
        return -np.log(np.maximum(predicted[np.arange(len(rows)), rows.groups], SUREST))
    state, weight = known_state(rows)
    if rows.target.type == "continuous":
        return (state - predicted) ** 2
    return -weight * np.log(np.maximum(np.where(state == 1, predicted, 1 - predicted), SUREST))


def loss_name(rows: Rows) -> str:
    return "mean squared error" if rows.target.type == "continuous" else "log loss"


def empty_predictions(rows: Rows) -> Floats:
    return np.full((len(rows), len(rows.target.levels)) if rows.target.levels else len(rows), np.nan)


def were_predicted(predicted: Floats) -> Bools:
    return ~np.isnan(predicted.reshape(len(predicted), -1)[:, 0])


def held_out_predictions(
    recipes: Sequence[Recipe], likes: Sequence[Fitted], rows: Rows, folds: Ints
) -> tuple[list[Floats], list[list[list[str]]]]:
    """Each recipe's predictions for rows that it has not seen, NaN where it failed, and its predictors in each fold."""
    predictions, used = [empty_predictions(rows) for _ in recipes], [list[list[str]]() for _ in recipes]
    for fold in np.unique(folds) if np.ptp(folds) else ():
        index = np.flatnonzero(folds == fold)
        training, held_out = rows.take(np.flatnonzero(folds != fold)), rows.take(index)
        for recipe, like, predicted, names in zip(recipes, likes, predictions, used, strict=True):
            try:
                if training.has_every_outcome:
                    fitted = recipe.fit(training, like)
                    predicted[index] = fitted.risk(held_out)
                    names.append(fitted.model.names)
            except FitError:
                continue
    return predictions, used
