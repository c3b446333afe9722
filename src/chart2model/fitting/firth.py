"""Firth's penalised logistic regression, whose estimates are finite under separation (Heinze and Schemper, 2002)."""

from dataclasses import dataclass

import numpy as np

from chart2model.cores import cached_property
from chart2model.fitting.arrays import Bools, Floats
from chart2model.fitting.logistic import Likelihood, Point
from chart2model.fitting.newton import EXACT, maximise, weighted_gram

MOST_STEPS = 500
LONGEST_STEP = 5.0  # in log odds; a row that is already far out may move as far again
STALLED = 1e-4  # the decrement to settle for when rounding, in nearly collinear columns, stops the climb


@dataclass(frozen=True)
class FirthPoint:
    """The likelihood under Jeffreys' prior, at one set of coefficients."""

    plain: Point

    @property
    def coefficients(self) -> Floats:
        return self.plain.coefficients

    @cached_property
    def loglik(self) -> float:
        sign, log_determinant = np.linalg.slogdet(self.plain.information)
        return self.plain.loglik + log_determinant / 2 if sign > 0 else -np.inf

    @cached_property
    def leverage(self) -> Floats:
        x = self.plain.likelihood.x
        spread = np.einsum("ij,ij->j", np.linalg.inv(self.plain.information) @ x, x)
        return (self.plain.curvature * spread).clip(0, 1)

    @cached_property
    def score(self) -> Floats:
        likelihood = self.plain.likelihood
        return self.plain.score - likelihood.x @ (self.leverage * likelihood.against * (self.plain.miss - 0.5))

    @cached_property
    def information(self) -> Floats:
        """Of the data with half a leverage of each outcome added to every row, as `logistf` reports."""
        likelihood = self.plain.likelihood
        return weighted_gram(likelihood.x, self.plain.curvature * (1 + self.leverage / likelihood.mass))


def fit_firth(
    likelihood: Likelihood, start: Floats | None = None, free: Bools | None = None, tolerance: float = EXACT
) -> tuple[FirthPoint, bool]:
    """The maximum, and whether it was reached. Coefficients that are not `free` stay at their start."""
    size = len(likelihood.x)
    free = np.ones(size, dtype=bool) if free is None else free
    point = FirthPoint(likelihood.at(np.zeros(size) if start is None else start))
    for _ in range(MOST_STEPS):
        step = np.zeros(size)
        step[free] = np.linalg.solve(point.information[np.ix_(free, free)], point.score[free])
        decrement = float(step @ point.score)
        if decrement < tolerance:
            return point, True
        allowed = LONGEST_STEP + np.abs(point.coefficients @ likelihood.x)
        step /= max(1, (np.abs(step @ likelihood.x) / allowed).max())
        candidates = (FirthPoint(likelihood.at(point.coefficients + step / 2**halvings)) for halvings in range(30))
        floor = point.loglik - 1e-12 * (1 + abs(point.loglik))
        better = next((candidate for candidate in candidates if candidate.loglik >= floor), None)
        if better is None:
            break
        point = better
    return point, decrement < STALLED


def with_refitted_intercept(point: FirthPoint) -> Floats:
    """The penalty draws risks towards one half. Refitting the intercept, the first coefficient, undoes that.

    This is FLIC (Puhr and others, 2017).
    """
    likelihood = point.plain.likelihood
    alone = Likelihood(likelihood.x[:1], likelihood.outcome, likelihood.mass, point.coefficients @ likelihood.x)
    coefficients = point.coefficients.copy()
    coefficients[0] += maximise(alone).coefficients[0]
    return coefficients


def profile_limits(best: FirthPoint, column: int, z: float) -> tuple[float, float]:
    """Where the signed root of the penalised likelihood ratio for one coefficient reaches -z and z."""
    return _profile_limit(best, column, -z), _profile_limit(best, column, z)


def _profile_limit(best: FirthPoint, column: int, target: float) -> float:
    free = np.arange(len(best.coefficients)) != column
    estimate, point = best.coefficients[column], best
    inside, outside = 0.0, np.inf  # distances from the estimate that bracket the limit
    distance = abs(target) * np.sqrt(np.linalg.inv(best.information)[column, column])
    for _ in range(60):
        along = np.linalg.inv(point.information)[column]
        move = estimate + np.sign(target) * distance - point.coefficients[column]
        point, _ = fit_firth(best.plain.likelihood, point.coefficients + along / along[column] * move, free, 1e-10)
        root = np.sqrt(max(2 * (best.loglik - point.loglik), 1e-30))
        inside, outside = (distance, outside) if root < abs(target) else (inside, distance)
        change = (abs(target) - root) * root / max(abs(point.score[column]), 1e-30)
        if abs(change) < 1e-4 * distance:
            return float(estimate + np.sign(target) * (distance + change))
        ceiling = min(outside, 3 * distance)
        distance = distance + change if inside < distance + change < ceiling else (inside + ceiling) / 2
    return float("nan")
