"""Random-effects pooling of one metric over sites."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy.optimize import brentq
from scipy.special import stdtrit

from chart2model.errors import DataError
from chart2model.fitting.arrays import Floats
from chart2model.fitting.logistic import expit, logit
from chart2model.metrics.metric import Metric, Z, finite

Method = Literal["reml-hartung-knapp", "reml", "dersimonian-laird"]
Scale = Literal["plain", "log", "logit"]
# To the scale, back from it, and the derivative of the way there.
SCALES: dict[Scale, tuple[Callable[[Any], Any], ...]] = {
    "plain": (np.asarray, np.asarray, np.ones_like),
    "log": (np.log, np.exp, np.reciprocal),
    "logit": (logit, expit, lambda share: 1 / (share * (1 - share))),
}


@dataclass(frozen=True)
class Pooled:
    """`standard_error` and `tau2` are on the scale of pooling."""

    mean: Metric
    new_site: tuple[float, float]  # the 95% prediction interval, which needs three sites
    standard_error: float
    tau2: float
    i2: float  # per cent
    q: float
    sites: int
    scale: Scale

    def to_dict(self) -> dict[str, Any]:
        spread = {"tau2": self.tau2, "i2": self.i2, "q": self.q, "sites": self.sites, "scale": self.scale}
        return self.mean.to_dict() | {"prediction_interval": list(map(finite, self.new_site))} | spread


def pool(
    estimates: Sequence[float] | Floats,
    standard_errors: Sequence[float] | Floats,
    scale: Scale = "plain",
    method: Method = "reml-hartung-knapp",
) -> Pooled:
    """As R's metafor. Both inputs are on the metric's own scale. Sites with no finite value there are left out.

    >>> round(pool([0.8, 1.0, 1.2], [0.1, 0.1, 0.1]).tau2, 3)
    0.03
    """
    forward, back, derivative = SCALES[scale]
    with np.errstate(divide="ignore", invalid="ignore"):
        raw = np.asarray(estimates, float)
        values, variances = forward(raw), (np.asarray(standard_errors) * derivative(raw)) ** 2
    usable = np.isfinite(values) & np.isfinite(variances) & (variances > 0)
    values, variances, sites = values[usable], variances[usable], int(usable.sum())
    if sites < 2:
        raise DataError("Pooling needs at least two sites that each have an estimate and an interval.")
    fixed = 1 / variances
    q = float(fixed @ (values - np.average(values, weights=fixed)) ** 2)
    spread = fixed.sum() - fixed @ fixed / fixed.sum()
    tau2 = max((q - sites + 1) / spread, 0) if method == "dersimonian-laird" else _reml(values, variances)
    weights = 1 / (variances + tau2)
    mean, error, critical = float(np.average(values, weights=weights)), weights.sum() ** -0.5, Z
    if method == "reml-hartung-knapp":
        error *= math.sqrt(weights @ (values - mean) ** 2 / (sites - 1))
        critical = stdtrit(sites - 1, 0.975)
    reach = stdtrit(sites - 2, 0.975) * math.sqrt(tau2 + error**2)
    limits = [float(back(np.array(mean + step))) for step in (0, -critical * error, critical * error, -reach, reach)]
    i2 = 100 * tau2 / (tau2 + (sites - 1) / spread)
    return Pooled(Metric(*limits[:3]), (limits[3], limits[4]), float(error), float(tau2), float(i2), q, sites, scale)


def standard_error_of(metric: Metric, scale: Scale) -> float:
    """The one that a 95% interval implies, if it is symmetric on that scale."""
    forward, _, derivative = SCALES[scale]
    with np.errstate(divide="ignore", invalid="ignore"):
        lower, upper = forward(np.array([metric.lower, metric.upper]))
        return float((upper - lower) / (2 * Z) / derivative(np.array(metric.estimate)))


def _reml(values: Floats, variances: Floats) -> float:
    def score(tau2: float) -> float:
        weights = 1 / (variances + tau2)
        residuals = values - np.average(values, weights=weights)
        return float(weights**2 @ residuals**2 - weights.sum() + weights @ weights / weights.sum())

    return 0.0 if score(0) <= 0 else brentq(score, 0, 10 * (np.ptp(values) ** 2 + variances.max()), xtol=1e-14)
