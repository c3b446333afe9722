"""Estimates that use the reviewed charts and every other patient's score (Angelopoulos and others, 2023)."""

import numpy as np

from chart2model.errors import DataError
from chart2model.fitting.arrays import Bools, Floats
from chart2model.fitting.logistic import Likelihood, expit, logit
from chart2model.fitting.newton import maximise
from chart2model.fitting.sampling import Sampling
from chart2model.metrics.metric import Metric
from chart2model.metrics.proportions import wilson_interval

EDGE = 1e-6


def prediction_powered(
    outcome: Bools, risk: Floats, sampling: Sampling, every_risk: Floats, threshold: float | None = None
) -> dict[str, Metric]:
    """The prevalence and, at a threshold, its four rates. `every_risk` holds the reviewed rows' too.

    The scores are recalibrated on the charts, which does the work of PPI++'s tuning: a useless score gets no weight.
    Everyone's mean is then corrected by the charts' weighted errors. The scores must not be fitted to the charts.
    """
    if outcome.all() or not outcome.any():
        raise DataError("A prediction-powered estimate needs reviewed charts both with and without the event.")
    own, everyone = _recalibrated(outcome, risk, sampling, every_risk)

    def ratio(top: tuple[Floats, Floats], bottom: tuple[Floats, Floats]) -> Metric:
        """Each of the two is (a, b) by side of the threshold, and stands for the mean of a + b × outcome."""
        sides = [(scores >= (threshold or 0)).astype(int) for scores in (risk, every_risk)]

        def mean(a: Floats, b: Floats) -> float:
            return float(np.mean(a[sides[1]] + b[sides[1]] * everyone)) + sampling.mean(b[sides[0]] * (outcome - own))

        total = mean(*bottom)
        if total <= 0:
            return Metric(np.nan)
        value = float(np.clip(mean(*top) / total, 0, 1))
        a, b = ((above - value * below) / total for above, below in zip(top, bottom, strict=True))
        # With few errors in the charts, their scatter understates the variance that the recalibrated risks imply.
        seen = sampling.standard_error_of_mean(b[sides[0]] * (outcome - own)) ** 2
        implied = float(np.sum((sampling.mass * b[sides[0]]) ** 2 * own * (1 - own))) / sampling.rows**2
        variance = max(seen, implied) + np.var(a[sides[1]] + b[sides[1]] * everyone) / len(everyone)
        size = value * (1 - value) / variance if 0 < value < 1 and variance > 0 else total * sampling.patients
        return Metric(value, *map(float, wilson_interval(np.array(value), np.array(size))))

    none, both, below, above = np.zeros(2), np.ones(2), np.array([1.0, 0]), np.array([0.0, 1])
    metrics = {"prevalence": ratio((none, both), (both, none))}
    if threshold is not None:
        metrics["sensitivity"] = ratio((none, above), (none, both))
        metrics["specificity"] = ratio((below, -below), (both, -both))
        metrics["ppv"] = ratio((none, above), (above, none))
        metrics["npv"] = ratio((below, -below), (below, none))
    return metrics


def _recalibrated(outcome: Bools, risk: Floats, sampling: Sampling, every_risk: Floats) -> tuple[Floats, Floats]:
    own, everyone = (
        np.stack([np.ones(len(each)), logit(np.clip(each, EDGE, 1 - EDGE))]) for each in (risk, every_risk)
    )
    fit = maximise(Likelihood(own, outcome, sampling.mass), np.zeros(2))
    is_sound = fit.converged and fit.escape is None and fit.estimable.all()
    coefficients = fit.coefficients if is_sound else np.array([0.0, 1.0])
    return expit(coefficients @ own), expit(coefficients @ everyone)
