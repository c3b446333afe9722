"""Intervals for a proportion."""

import numpy as np
from scipy.special import betaincinv

from chart2model.fitting.arrays import Floats
from chart2model.metrics.metric import Metric, Z, logit_interval


def wilson_interval(share: Floats, size: Floats) -> tuple[Floats, Floats]:
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        centre = (share + Z**2 / (2 * size)) / (1 + Z**2 / size)
        margin = Z * np.sqrt(share * (1 - share) / size + Z**2 / (4 * size**2)) / (1 + Z**2 / size)
    return np.clip(centre - margin, 0, share), np.clip(centre + margin, share, 1)


def design_interval(share: Floats, standard_error: Floats, effective_size: Floats) -> tuple[Floats, Floats]:
    """On the logit scale. At 0 or 1 the standard error vanishes, and Wilson's interval takes over."""
    inside = (share > 0) & (share < 1)
    lower, upper = logit_interval(np.where(inside, share, 0.5), Z * standard_error)
    edge_lower, edge_upper = wilson_interval(share, effective_size)
    return np.where(inside, lower, edge_lower), np.where(inside, upper, edge_upper)


def exact_proportion(successes: int, trials: int) -> Metric:
    """With Clopper and Pearson's interval."""
    failures = trials - successes
    lower = betaincinv(successes, failures + 1, 0.025) if successes else 0.0
    upper = betaincinv(successes + 1, failures, 0.975) if failures else 1.0
    return Metric(successes / trials, float(lower), float(upper))
