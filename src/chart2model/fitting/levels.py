"""Likelihoods for an outcome with several levels, numbered from 0: ordered, and not."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from chart2model.cores import cached_property
from chart2model.fitting.arrays import Bools, Floats, Ints
from chart2model.fitting.logistic import expit, logit
from chart2model.fitting.newton import Objective, Values, estimable_with, weighted_gram


def ordinal_probabilities(linear: Floats, steps: Floats) -> Floats:
    """A row for each observation. The log odds of level j or above are `linear + steps[j - 1]`."""
    at_least = expit(linear[:, None] + steps)
    return np.maximum(-np.diff(at_least, prepend=1, append=0), 1e-300)


def multinomial_probabilities(linear: Floats) -> Floats:
    """`linear` has a row of log odds against the first level for each of the others."""
    odds = np.vstack([np.zeros(linear.shape[1]), linear])
    odds = np.maximum(np.exp(odds - odds.max(axis=0)), 1e-300)
    return (odds / sum(odds)).T


@dataclass(frozen=True)
class ProportionalOdds(Objective):
    """The intercept is that of the first cut. After the coefficients come the steps from it to the later cuts."""

    level: Ints
    levels: int
    mass: Floats
    offset: Floats | float = 0

    def origin(self) -> Floats:
        totals = np.bincount(self.level, self.mass, self.levels)
        cuts = logit(1 - totals.cumsum()[:-1] / totals.sum())
        return np.concatenate([cuts[:1], np.zeros(len(self.x) - 1), cuts[1:] - cuts[0]])

    def estimable(self) -> Bools:
        return estimable_with(self.x, self.mass)

    @cached_property
    def _cuts(self) -> tuple[Floats, Floats]:
        """For each step, marks the rows whose level begins there, and those whose level ends there."""
        later = np.arange(2, self.levels)[:, None]
        return (self.level == later) * 1.0, (self.level + 1 == later) * 1.0

    def at(self, coefficients: Floats) -> Values:
        x, mass, (begins, ends) = self.x, self.mass, self._cuts
        linear, steps = coefficients[: len(x)] @ x + self.offset, np.append(0, coefficients[len(x) :])
        above = np.where(self.level > 0, expit(linear + steps[self.level - 1]), 1)
        below = np.where(self.level < self.levels - 1, expit(linear + steps.take(self.level, mode="clip")), 0)
        chance, pull = np.maximum(above - below, 1e-100), 1 - above - below
        steep_above, steep_below = above * (1 - above), below * (1 - below)
        rise, fall = steep_above / chance, steep_below / chance

        def information() -> Floats:
            across = x @ (mass * (begins * steep_above + ends * steep_below)).T
            among = np.diag(begins @ (mass * steep_above) + ends @ (mass * steep_below))
            among += weighted_gram(begins - ends, mass * rise * fall)
            return np.block([[weighted_gram(x, mass * (steep_above + steep_below)), across], [across.T, among]])

        return Values(
            coefficients,
            float(mass @ np.log(chance)) if (np.diff(steps) < 0).all() else -np.inf,
            np.append(x @ (mass * pull), begins @ (mass * rise) - ends @ (mass * fall)),
            information,
            lambda: np.vstack([x * pull, begins * rise - ends * fall]).T,
        )


@dataclass(frozen=True)
class Multinomial(Objective):
    """The coefficients are a block for each level after the first."""

    level: Ints
    levels: int
    mass: Floats

    def origin(self) -> Floats:
        return np.zeros((self.levels - 1) * len(self.x))

    def estimable(self) -> Bools:
        return estimable_with(self.x, self.mass)

    def reach(self, step: Floats) -> float:
        return float(np.abs(step.reshape(self.levels - 1, -1) @ self.x).max())

    def spans(self) -> Floats:
        return np.tile(np.ptp(self.x, axis=1), self.levels - 1)

    def at(self, coefficients: Floats) -> Values:
        chances = multinomial_probabilities(coefficients.reshape(self.levels - 1, -1) @ self.x).T
        residuals = (self.level == np.arange(1, self.levels)[:, None]) - chances[1:]

        def block(first: int, second: int) -> Floats:
            share = 1 - chances[first] if first == second else chances[second]
            return (1 if first == second else -1) * weighted_gram(self.x, self.mass * chances[first] * share)

        def information() -> Floats:
            once, others = cache(block), range(1, self.levels)
            return np.block([[once(min(a, b), max(a, b)) for b in others] for a in others])

        return Values(
            coefficients,
            float(self.mass @ np.log(chances[self.level, np.arange(len(self.level))])),
            ((residuals * self.mass) @ self.x.T).ravel(),
            information,
            lambda: np.vstack([self.x * each for each in residuals]).T,
        )
