"""Maximum likelihood for logistic regression.

A design matrix `x` has one row per coefficient, the intercept's included, and one column per observation.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from chart2model.fitting.arrays import Bools, Floats
from chart2model.fitting.collinearity import has_full_rank, independent_columns
from chart2model.fitting.sampling import Sampling

MOST_STEPS = 100
# Tolerances on Newton's decrement: the squared distance left to go, in standard errors.
EXACT = 1e-14
RESAMPLED_PER_ROW = 5e-8  # with the last step, which is taken unchecked, log odds are right to about 1e-4
FLAT = 1e-8
BLOCK = 2048  # observations whose scaled columns stay in the processor's cache


def expit(log_odds: Floats) -> Floats:
    """Never exactly 0 or 1, so that a model's risks always have a finite logit."""
    return 1 / (1 + np.exp(-np.clip(log_odds, -700, 36)))


def logit(risk: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(risk / (1 - risk))


def weighted_gram(x: Floats, weights: Floats) -> Floats:
    if len(x) <= 2:
        return np.array([[row @ other for other in x] for row in x * weights])
    roots = np.sqrt(weights)
    gram = np.zeros((len(x), len(x)))
    for start in range(0, len(weights), BLOCK):
        scaled = x[:, start : start + BLOCK] * roots[start : start + BLOCK]
        gram += scaled @ scaled.T
    return gram


@dataclass(frozen=True)
class Likelihood:
    x: Floats
    outcome: Bools
    mass: Floats
    offset: Floats | None = None

    @cached_property
    def against(self) -> Floats:
        """The sign that turns log odds of the event into log odds against what happened."""
        return 1 - 2.0 * self.outcome

    @cached_property
    def signed_mass(self) -> Floats:
        return -self.against * self.mass

    def at(self, coefficients: Floats) -> "Point":
        odds = np.dot(coefficients, self.x)
        if self.offset is not None:
            odds += self.offset
        odds *= self.against
        np.exp(odds.clip(-np.inf, 700, out=odds), out=odds)
        total = odds + 1
        odds /= total
        return Point(self, coefficients, -float(self.mass @ np.log(total)), odds, total)

    def without(self, keep: Bools) -> "Likelihood":
        return Likelihood(self.x[keep], self.outcome, self.mass, self.offset)


@dataclass(frozen=True)
class Point:
    """The likelihood at one set of coefficients."""

    likelihood: Likelihood
    coefficients: Floats
    loglik: float
    miss: Floats  # the probability given to the outcome that did not happen
    inverse_hit: Floats  # 1 over the probability given to the one that did

    @property
    def residuals(self) -> Floats:
        return -self.likelihood.against * self.miss

    @cached_property
    def curvature(self) -> Floats:
        return self.likelihood.mass * self.miss / self.inverse_hit

    @cached_property
    def score(self) -> Floats:
        return self.likelihood.x @ (self.likelihood.signed_mass * self.miss)

    @cached_property
    def information(self) -> Floats:
        return weighted_gram(self.likelihood.x, self.curvature)


@dataclass(frozen=True)
class LogisticFit:
    """`likelihood` and `coefficients` cover the estimable columns only."""

    likelihood: Likelihood
    coefficients: Floats
    loglik: float
    estimable: Bools
    converged: bool
    escape: Floats | None = None  # under separation, the direction in which the likelihood rises without end

    @property
    def all_coefficients(self) -> Floats:
        """With zero for a column that repeats earlier ones."""
        coefficients = np.zeros(len(self.estimable))
        coefficients[self.estimable] = self.coefficients
        return coefficients

    @cached_property
    def point(self) -> Point:
        return self.likelihood.at(self.coefficients)

    @cached_property
    def model_covariance(self) -> Floats:
        return np.linalg.inv(self.point.information)

    def covariance(self, sampling: Sampling) -> Floats:
        """From the information in a simple sample, and the sandwich otherwise."""
        if sampling.is_simple:
            return self.model_covariance
        scores = sampling.covariance((self.likelihood.x * self.point.residuals).T)
        return self.model_covariance @ scores @ self.model_covariance


def fit_logistic(likelihood: Likelihood, start: Floats | None = None, tolerance: float = EXACT) -> LogisticFit:
    """Newton's method with step halving. Columns that repeat earlier ones are left out."""
    everything = np.ones(len(likelihood.x), dtype=bool)
    if start is not None:
        point = likelihood.at(start)
        if has_full_rank(point.information):
            fit = _climb(point, everything, tolerance)
            if fit.converged and fit.escape is None:
                return fit
    # From zero, nothing about a poor start can be mistaken for aliasing or separation.
    estimable = independent_columns(weighted_gram(likelihood.x, likelihood.mass))
    reduced = likelihood if estimable.all() else likelihood.without(estimable)
    return _climb(reduced.at(np.zeros(len(reduced.x))), estimable, tolerance)


def _climb(point: Point, estimable: Bools, tolerance: float) -> LogisticFit:
    likelihood = point.likelihood
    information, fresh = point.information, True
    step: Floats = np.zeros(len(likelihood.x))
    previous = np.inf
    for _ in range(MOST_STEPS):
        if fresh and not has_full_rank(information):
            return LogisticFit(likelihood, point.coefficients, point.loglik, estimable, bool(step.any()), step)
        step = np.linalg.solve(information, point.score)
        decrement = float(step @ point.score)
        if not fresh and decrement > previous / 20:
            information, fresh = point.information, True
            continue
        if decrement < max(tolerance, FLAT):
            # Under separation the likelihood flattens while each step still moves some log odds by about 1.
            moving = np.abs(np.dot(step, likelihood.x)).max() > 0.1
            if decrement < (FLAT if moving else tolerance):
                loglik = point.loglik + decrement / 2
                return LogisticFit(
                    likelihood, point.coefficients + step, loglik, estimable, True, step if moving else None
                )
        better = _halve_until_better(point, step)
        if better is None:
            break
        # The information costs most, so it is only nudged (BFGS) for as long as that converges quickly.
        moved, change = better.coefficients - point.coefficients, point.score - better.score
        if moved @ change > 0:
            pushed = information @ moved
            information = (
                information + np.outer(change, change) / (moved @ change) - np.outer(pushed, pushed) / (moved @ pushed)
            )
        point, previous, fresh = better, decrement, False
    return LogisticFit(likelihood, point.coefficients, point.loglik, estimable, False)


def _halve_until_better(point: Point, step: Floats) -> Point | None:
    for halvings in range(60):
        candidate = point.likelihood.at(point.coefficients + step / 2**halvings)
        if candidate.loglik >= point.loglik - 1e-12 * (1 + abs(point.loglik)):
            return candidate
    return None
