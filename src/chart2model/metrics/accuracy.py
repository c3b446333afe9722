"""Overall accuracy: proper scores, and the R² family that is built on them."""

import math

import numpy as np

from chart2model.fitting.arrays import Floats
from chart2model.metrics.metric import UNDEFINED, Statistic
from chart2model.metrics.predictions import Predictions

AT_MOST_ONE = (-math.inf, 1)
POSITIVE = (0, math.inf)


def squared_error_scores(predictions: Predictions) -> dict[str, Statistic]:
    """The Brier score, and the share of a constant risk's Brier score that the risks remove.

    >>> scores = squared_error_scores(Predictions.of([0, 1], [0.25, 0.75]))
    >>> scores["brier"].value, scores["scaled_brier"].value
    (0.0625, 0.75)
    """
    sampling, prevalence = predictions.sampling, predictions.prevalence
    errors = np.square(predictions.outcome - predictions.risk)
    brier = sampling.mean(errors)
    scores = {"brier": Statistic(brier, lambda: sampling.standard_error_of_mean(errors), "logit", (0, 1))}
    if not predictions.has_both_outcomes:
        return scores | {"scaled_brier": UNDEFINED}
    null = prevalence * (1 - prevalence)

    def scaled_error() -> float:
        return sampling.standard_error_of_mean(errors - brier / null * (predictions.outcome - prevalence) ** 2) / null

    return scores | {"scaled_brier": Statistic(1 - brier / null, scaled_error, bounds=AT_MOST_ONE)}


def log_loss(predictions: Predictions) -> Statistic:
    """Infinite if something happened that was given a risk of exactly 0, or did not happen at exactly 1."""
    sampling, losses = predictions.sampling, predictions.losses
    return Statistic(sampling.mean(losses), lambda: sampling.standard_error_of_mean(losses), "log", POSITIVE)


def null_loss(predictions: Predictions) -> float:
    """The log loss of giving everyone the prevalence."""
    prevalence = predictions.prevalence
    return -prevalence * math.log(prevalence) - (1 - prevalence) * math.log1p(-prevalence)


def r_squared(predictions: Predictions, loss: float | None = None) -> dict[str, Statistic]:
    """Cox and Snell's, Nagelkerke's and McFadden's R², for the risks as given or at another log loss."""
    sampling = predictions.sampling
    loss = sampling.mean(predictions.losses) if loss is None else loss
    if not predictions.has_both_outcomes or not loss < 150:
        return dict.fromkeys(("r2_nagelkerke", "r2_cox_snell", "r2_mcfadden"), UNDEFINED)
    null = null_loss(predictions)
    unexplained, most = math.exp(2 * (loss - null)), 1 - math.exp(-2 * null)

    def statistic(value: float, by_loss: float, by_null: float) -> Statistic:
        def standard_error() -> float:
            null_losses = -np.log(np.where(predictions.outcome, predictions.prevalence, 1 - predictions.prevalence))
            return sampling.standard_error_of_mean(by_loss * predictions.losses + by_null * null_losses)

        return Statistic(value, standard_error, bounds=AT_MOST_ONE)

    nagelkerke = (1 - unexplained) / most
    return {
        "r2_nagelkerke": statistic(
            nagelkerke, -2 * unexplained / most, 2 * (unexplained - nagelkerke * (1 - most)) / most
        ),
        "r2_cox_snell": statistic(1 - unexplained, -2 * unexplained, 2 * unexplained),
        "r2_mcfadden": statistic(1 - loss / null, -1 / null, loss / null**2),
    }


def residual_sums(predictions: Predictions) -> dict[str, Statistic]:
    """The deviance and Pearson's statistic. With one outcome a row, neither follows a chi-square distribution."""
    sampling = predictions.sampling

    def total(values: Floats) -> Statistic:
        rows = sampling.rows
        return Statistic(
            rows * sampling.mean(values), lambda: rows * sampling.standard_error_of_mean(values), "log", POSITIVE
        )

    # The squared Pearson residual is the odds against what happened.
    odds_against = np.where(predictions.losses < 300, np.expm1(np.minimum(predictions.losses, 300)), np.inf)
    return {"deviance": total(2 * predictions.losses), "pearson": total(odds_against)}
