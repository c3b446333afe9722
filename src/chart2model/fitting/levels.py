"""Likelihoods for an outcome with several levels, numbered from 0: ordered, and not."""

from dataclasses import dataclass

import numpy as np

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
    return (odds / odds.cumsum(axis=0)[-1]).T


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

    def at(self, coefficients: Floats) -> Values:
        size = len(self.x)
        linear, steps = coefficients[:size] @ self.x + self.offset, np.append(0, coefficients[size:])
        above = np.where(self.level > 0, expit(linear + steps[self.level - 1]), 1)
        below = np.where(self.level < self.levels - 1, expit(linear + steps.take(self.level, mode="clip")), 0)
        chance = np.maximum(above - below, 1e-100)
        later = np.arange(2, self.levels)[:, None]
        upper, lower = np.vstack([self.x, self.level == later]), np.vstack([self.x, self.level + 1 == later])
        rise, fall = above * (1 - above) / chance, below * (1 - below) / chance
        scores = upper * rise - lower * fall
        information = (
            weighted_gram(scores, self.mass)
            - (upper * (self.mass * rise * (1 - 2 * above))) @ upper.T
            + (lower * (self.mass * fall * (1 - 2 * below))) @ lower.T
        )
        loglik = float(self.mass @ np.log(chance)) if (np.diff(steps) < 0).all() else -np.inf
        return Values(coefficients, loglik, scores @ self.mass, information, scores.T)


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
        others = range(1, self.levels)
        scores = np.vstack([self.x * ((self.level == level) - chances[level]) for level in others])
        information = np.block(
            [[(self.x * (self.mass * chances[a] * ((a == b) - chances[b]))) @ self.x.T for b in others] for a in others]
        )
        loglik = float(self.mass @ np.log(chances[self.level, np.arange(len(self.level))]))
        return Values(coefficients, loglik, scores @ self.mass, information, scores.T)
