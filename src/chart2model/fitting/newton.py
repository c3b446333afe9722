"""Maximum likelihood by Newton's method, for any regression.

A design matrix `x` has one row per coefficient and one column per observation.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np

from chart2model.cores import cached_property
from chart2model.fitting.arrays import Bools, Floats
from chart2model.fitting.collinearity import has_full_rank, independent_columns
from chart2model.fitting.sampling import Sampling

MOST_STEPS = 100
# Tolerances on Newton's decrement: the squared distance left to go, in standard errors.
EXACT = 1e-14
RESAMPLED_PER_ROW = 5e-8  # with the last step, which is taken unchecked, log odds are right to about 1e-4
FLAT = 1e-8
BLOCK = 2048  # observations whose scaled columns stay in the processor's cache
PRIOR_DEVIATION = 2.5  # of a log ratio across a column's range, where the data alone would make it infinite


def weighted_gram(x: Floats, weights: Floats) -> Floats:
    if 0 < len(x) <= 2:
        return np.array([[row @ other for other in x] for row in x * weights])
    roots = np.sqrt(weights)
    gram = np.zeros((len(x), len(x)))
    for start in range(0, len(weights), BLOCK):
        scaled = x[:, start : start + BLOCK] * roots[start : start + BLOCK]
        gram += scaled @ scaled.T
    return gram


class Position(Protocol):
    """A likelihood at one set of coefficients."""

    @property
    def coefficients(self) -> Floats: ...
    @property
    def loglik(self) -> float: ...
    @property
    def score(self) -> Floats: ...
    @property
    def information(self) -> Floats: ...
    @property
    def scores(self) -> Floats:
        """A row for each observation: the derivative of the score with respect to its mass."""


@dataclass(frozen=True)
class Objective(ABC):
    """A likelihood. Its coefficients are one for each row of `x`, then any others that it needs."""

    x: Floats

    @abstractmethod
    def at(self, coefficients: Floats) -> Position: ...

    @abstractmethod
    def estimable(self) -> Bools:
        """Marks the rows of `x` that are not a combination of earlier ones."""

    def origin(self) -> Floats:
        return np.zeros(len(self.x))

    def without(self, keep: Bools) -> Self:
        return replace(self, x=self.x[keep])

    def reach(self, step: Floats) -> float:
        """The furthest that a step moves any observation's linear predictor."""
        return float(np.abs(np.dot(step[: len(self.x)], self.x)).max())

    def spans(self) -> Floats:
        """For each coefficient, the range of its column; 0 for an intercept."""
        return np.append(np.ptp(self.x, axis=1), np.zeros(len(self.origin()) - len(self.x)))


def estimable_with(x: Floats, mass: Floats) -> Bools:
    return independent_columns(weighted_gram(x, mass))


@dataclass(frozen=True)
class Fit:
    """`likelihood` and `estimates` cover the estimable columns only."""

    likelihood: Objective
    estimates: Floats
    loglik: float
    estimable: Bools
    converged: bool
    escape: Floats | None = None  # under separation, the direction in which the likelihood rises without end
    prior: Floats | None = None  # each estimate's precision

    @property
    def coefficients(self) -> Floats:
        return self.estimates[: len(self.likelihood.x)]

    @cached_property
    def point(self) -> Position:
        return self.likelihood.at(self.estimates)

    @cached_property
    def model_covariance(self) -> Floats:
        return np.linalg.inv(self.point.information + (0 if self.prior is None else np.diag(self.prior)))

    def covariance(self, sampling: Sampling) -> Floats:
        """From the information in a simple sample, and the sandwich otherwise."""
        return self.model_covariance if sampling.is_simple else self.sandwich(sampling.covariance(self.point.scores))

    def sandwich(self, filling: Floats) -> Floats:
        return self.model_covariance @ filling @ self.model_covariance

    @property
    def escaping(self) -> Bools:
        """Marks the estimates that separation would make infinite."""
        assert self.escape is not None
        reach = np.abs(self.escape * self.likelihood.spans())
        return reach > 0.01 * reach.max()

    def restrained(self) -> "Fit":
        """Under separation: refitted with a weak normal prior on the estimates that would be infinite."""
        fit, held = self, np.zeros(len(self.estimates), dtype=bool)
        while fit.escape is not None and (fit.escaping & ~held).any():
            held |= fit.escaping
            prior = held * (self.likelihood.spans() / PRIOR_DEVIATION) ** 2
            objective = _WithPrior(self.likelihood.x, self.likelihood, prior)
            fit = _climb(objective, objective.at(self.likelihood.origin()), self.estimable, EXACT)
            fit = replace(fit, likelihood=self.likelihood, prior=prior)
        return fit


def maximise(likelihood: Objective, start: Floats | None = None, tolerance: float = EXACT) -> Fit:
    """Newton's method with step halving. Columns that repeat earlier ones are left out."""
    if start is not None:
        point = likelihood.at(np.append(start, likelihood.origin()[len(start) :]))
        if np.isfinite(point.loglik) and has_full_rank(point.information):
            fit = _climb(likelihood, point, np.ones(len(likelihood.x), dtype=bool), tolerance)
            if fit.converged and fit.escape is None:
                return fit
    # From zero, nothing about a poor start can be mistaken for aliasing or separation.
    estimable = likelihood.estimable()
    reduced = likelihood if estimable.all() else likelihood.without(estimable)
    return _climb(reduced, reduced.at(reduced.origin()), estimable, tolerance)


def _climb(likelihood: Objective, point: Position, estimable: Bools, tolerance: float) -> Fit:
    information, fresh = point.information, True
    step: Floats = np.zeros(len(information))
    previous = np.inf
    for _ in range(MOST_STEPS):
        if fresh and not has_full_rank(information):
            return Fit(likelihood, point.coefficients, point.loglik, estimable, bool(step.any()), step)
        step = np.linalg.solve(information, point.score)
        decrement = float(step @ point.score)
        if not fresh and decrement > previous / 20:
            information, fresh = point.information, True
            continue
        if decrement < max(tolerance, FLAT):
            # Under separation the likelihood flattens while each step still moves some log odds by about 1.
            moving = likelihood.reach(step) > 0.1
            if decrement < (FLAT if moving else tolerance):
                loglik = point.loglik + decrement / 2
                return Fit(likelihood, point.coefficients + step, loglik, estimable, True, step if moving else None)
        better = _halve_until_better(likelihood, point, step)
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
    return Fit(likelihood, point.coefficients, point.loglik, estimable, False)


def _halve_until_better(likelihood: Objective, point: Position, step: Floats) -> Position | None:
    for halvings in range(60):
        candidate = likelihood.at(point.coefficients + step / 2**halvings)
        if candidate.loglik >= point.loglik - 1e-12 * (1 + abs(point.loglik)):
            return candidate
    return None


@dataclass(frozen=True)
class Values:
    """A position whose costly parts are worked out on request."""

    coefficients: Floats
    loglik: float
    score: Floats
    find_information: Callable[[], Floats]
    find_scores: Callable[[], Floats]

    @cached_property
    def information(self) -> Floats:
        return self.find_information()

    @property
    def scores(self) -> Floats:
        return self.find_scores()


@dataclass(frozen=True)
class _WithPrior(Objective):
    plain: Objective
    precision: Floats

    def at(self, coefficients: Floats) -> Values:
        point, pull = self.plain.at(coefficients), self.precision * coefficients
        loglik, prior = float(point.loglik - pull @ coefficients / 2), np.diag(self.precision)
        return Values(coefficients, loglik, point.score - pull, lambda: point.information + prior, lambda: point.scores)

    def estimable(self) -> Bools:
        return self.plain.estimable()

    def origin(self) -> Floats:
        return self.plain.origin()

    def reach(self, step: Floats) -> float:
        return self.plain.reach(step)

    def spans(self) -> Floats:
        return self.plain.spans()
