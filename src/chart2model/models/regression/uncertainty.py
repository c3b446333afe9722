"""The covariance of a regression's saved coefficients, pooled by Rubin's rules where there are imputations."""

import math

import numpy as np

from chart2model.fitting.arrays import Bools, Floats, Ints
from chart2model.fitting.chained import Pooled, rubin
from chart2model.fitting.cox import CoxPoint
from chart2model.fitting.firth import profile_limits
from chart2model.metrics.metric import Z
from chart2model.models.regression.design import TermFit
from chart2model.models.regression.estimation import Estimation
from chart2model.models.regression.families import Continuous
from chart2model.models.regression.inference import Uncertainty


def uncertainty_of(estimation: Estimation) -> tuple[Uncertainty, Pooled | None]:
    """Over the intercept and saved columns of each equation in turn, and then any other estimates."""
    first, family = estimation.first, estimation.family
    columns = np.concatenate([[0], *(first.regression.blocks[term] for term in estimation.terms)]).astype(np.intp)
    each = [
        _uncentred(f, b, columns, estimation.by_firth)
        for f, b in zip(estimation.fits, estimation.estimates, strict=True)
    ]
    estimates, covariances, estimable = (np.array(part) for part in zip(*each, strict=True))
    df = max(family.size - len(first.plain.estimates), 1)
    if len(each) > 1:
        pooled = rubin(estimates, covariances, df)
        return Uncertainty(pooled.covariance, estimable.max(axis=0), pooled.df), pooled
    profiles = {}
    if estimation.by_firth:
        reach = Z * math.sqrt(_firth_design_effect(first))
        own = np.flatnonzero(estimable[0])[1:]
        profiles = {int(place): profile_limits(first.firth, position, reach) for position, place in enumerate(own, 1)}
    student = np.full(len(estimable[0]), df) if isinstance(family, Continuous) else None
    return Uncertainty(covariances[0], estimable[0], student, profiles), None


def _firth_design_effect(fit: TermFit) -> float:
    return max(fit.design_effect(np.arange(len(fit.columns))), 1)


def _uncentred(fit: TermFit, estimates: Floats, columns: Ints, by_firth: bool) -> tuple[Floats, Floats, Bools]:
    regression, sampling = fit.regression, fit.regression.rows.sampling
    one = (columns[:, None] == fit.columns).astype(np.float64)
    one[0] -= regression.centres[fit.columns]
    baseline_variance = 0.0
    if by_firth:
        centred = np.linalg.inv(fit.firth.information) * _firth_design_effect(fit)
    elif isinstance(point := fit.finite.point, CoxPoint):
        # Fine and Gray's likelihood is weighted, so its information is not its variance.
        robust = point.sets.censoring and sampling.is_simple and not fit.separated
        centred = fit.finite.sandwich(point.scores.T @ point.scores) if robust else fit.covariance
        _, slope, influence = point.log_baseline(regression.rows.observed.horizon)
        one[0] += slope
        baseline_variance = sampling.standard_error(influence) ** 2
    else:
        centred = fit.covariance
    equations = regression.family.equations
    others = len(estimates) - equations * len(fit.columns)
    change = np.zeros((equations * len(one) + others, len(estimates)))
    change[: equations * len(one), : len(estimates) - others] = np.kron(np.eye(equations), one)
    change[equations * len(one) :, len(estimates) - others :] = np.eye(others)
    covariance = change @ centred @ change.T
    covariance[0, 0] += baseline_variance
    estimable = np.append(np.tile(np.isin(columns, fit.columns), equations), np.ones(others, dtype=bool))
    return change @ estimates, covariance, estimable
