"""Whether risks match how often the event happens: in total, and along a straight line on the logit scale."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaincinv, ndtr

from chart2model.fitting.arrays import Floats
from chart2model.fitting.logistic import Likelihood
from chart2model.fitting.newton import EXACT, Fit, maximise
from chart2model.fitting.sampling import Sampling
from chart2model.metrics.metric import UNDEFINED, Metric, Statistic
from chart2model.metrics.predictions import Predictions

NOTHING_EXPECTED = 1e-100  # under this, the variance of O/E overflows


def observed_to_expected(predictions: Predictions) -> Statistic:
    """Observed events divided by predicted events. Above 1, the model predicts too few.

    >>> observed_to_expected(Predictions.of([1, 0], [0.25, 0.25])).value
    2.0
    """
    sampling = predictions.sampling
    expected = sampling.mean(predictions.risk)
    if expected < NOTHING_EXPECTED:
        return UNDEFINED
    ratio = predictions.prevalence / expected

    def standard_error() -> float:
        if sampling.is_equal_probability:
            # The classical interval: the observed count is binomial, and the expected count is known.
            binomial = math.sqrt((sampling.patients - 1) / sampling.patients)
            return binomial * sampling.standard_error_of_mean(predictions.outcome) / expected
        return sampling.standard_error_of_mean(predictions.outcome - ratio * predictions.risk) / expected

    return Statistic(ratio, standard_error, "log", (0, math.inf))


def poisson_ratio(observed: float, expected: float) -> Metric:
    """Observed over expected with the exact Poisson interval, as for a standardised mortality ratio."""
    lower = gammaincinv(observed, 0.025) if observed else 0.0
    return Metric(observed / expected, float(lower / expected), float(gammaincinv(observed + 1, 0.975) / expected))


def spiegelhalter_z(predictions: Predictions) -> Statistic:
    """How far the Brier score lies from what calibrated risks would give, in standard errors."""
    sampling, risk = predictions.sampling, predictions.risk
    excess = (predictions.outcome - risk) * (1 - 2 * risk)
    if sampling.is_simple:
        spread = math.sqrt(sampling.mean((1 - 2 * risk) ** 2 * risk * (1 - risk)) / sampling.rows)
    else:
        spread = sampling.standard_error_of_mean(excess)
    return Statistic(sampling.mean(excess) / spread, lambda: 1.0) if spread > 0 else UNDEFINED


def two_sided_p(z: float) -> float:
    return float(2 * ndtr(-abs(z)))


@dataclass(frozen=True)
class CalibrationLine:
    in_the_large: Statistic  # the intercept with the slope fixed at 1
    intercept: Statistic  # fitted together with the slope
    slope: Statistic
    recalibrated_loss: float  # the log loss once risks are moved onto the line


def calibration_line(predictions: Predictions, tolerance: float = EXACT) -> CalibrationLine:
    """Logistic fits of the outcome on the logit of the risk. Risks of exactly 0 or 1 have none, and are left out."""
    log_odds, outcome, sampling = predictions.log_odds, predictions.outcome, predictions.sampling
    if not np.isfinite(log_odds[0]) or not np.isfinite(log_odds[-1]):
        usable = np.flatnonzero(np.isfinite(log_odds))
        log_odds, outcome, sampling = log_odds[usable], outcome[usable], sampling.take(usable)
    if outcome.all() or not outcome.any():
        return CalibrationLine(UNDEFINED, UNDEFINED, UNDEFINED, math.nan)
    x = np.ones((2, len(outcome)))
    centre = sampling.mean(log_odds)
    np.subtract(log_odds, centre, out=x[1])
    shifted = maximise(Likelihood(x[:1], outcome, sampling.mass, log_odds), np.zeros(1), tolerance)
    line = maximise(Likelihood(x, outcome, sampling.mass), np.array([centre + shifted.coefficients[0], 1]), tolerance)
    return CalibrationLine(
        contrast_of(shifted, np.ones(1), sampling),
        contrast_of(line, np.array([1, -centre]), sampling),
        contrast_of(line, np.array([0.0, 1.0]), sampling),
        -line.loglik / predictions.sampling.rows,
    )


def contrast_of(fit: Fit, contrast: Floats, sampling: Sampling) -> Statistic:
    if not fit.converged or fit.escape is not None or not fit.estimable.all():
        return UNDEFINED
    return Statistic(
        float(contrast @ fit.coefficients),
        lambda: math.sqrt(max(float(contrast @ fit.covariance(sampling) @ contrast), 0)),
    )
