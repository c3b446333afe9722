"""The likelihood of logistic regression. The first row of its design matrix is the intercept's."""

from dataclasses import dataclass

import numpy as np

from chart2model.cores import cached_property
from chart2model.fitting.arrays import Bools, Floats
from chart2model.fitting.newton import Objective, estimable_with, weighted_gram


def expit(log_odds: Floats) -> Floats:
    """Never exactly 0 or 1, so that a model's risks always have a finite logit."""
    return 1 / (1 + np.exp(-np.clip(log_odds, -700, 36)))


def logit(risk: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(risk / (1 - risk))


@dataclass(frozen=True)
class Likelihood(Objective):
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

    def estimable(self) -> Bools:
        return estimable_with(self.x, self.mass)


@dataclass(frozen=True)
class Point:
    """The likelihood at one set of coefficients."""

    likelihood: Likelihood
    coefficients: Floats
    loglik: float
    miss: Floats  # the probability given to the outcome that did not happen
    inverse_hit: Floats  # 1 over the probability given to the one that did

    @property
    def scores(self) -> Floats:
        return (self.likelihood.x * (-self.likelihood.against * self.miss)).T

    @cached_property
    def curvature(self) -> Floats:
        return self.likelihood.mass * self.miss / self.inverse_hit

    @cached_property
    def score(self) -> Floats:
        return self.likelihood.x @ (self.likelihood.signed_mass * self.miss)

    @cached_property
    def information(self) -> Floats:
        return weighted_gram(self.likelihood.x, self.curvature)
