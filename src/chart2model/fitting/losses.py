"""What penalised regression and boosting minimise, as a function of each row's linear predictor.

Cross-validation gives held-out rows no mass, so that every fold shares one matrix.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from chart2model.cores import cached_property
from chart2model.fitting.arrays import Bools, Floats, Ints
from chart2model.fitting.cox import Hazards, RiskSets, Ties
from chart2model.fitting.follow_up import FollowUp
from chart2model.fitting.logistic import logit

SUREST = np.log(1e5 - 1)  # in log odds


class Slopes(NamedTuple):
    loss: float  # minus the log likelihood, or half the sum of squares
    residual: Floats  # minus its first derivative in each row's linear predictor
    curvature: Floats  # its second, or a bound on it


@dataclass(frozen=True)
class Loss(ABC):
    mass: Floats

    @abstractmethod
    def at(self, linear: Floats) -> Slopes: ...

    @abstractmethod
    def deviance(self, linear: Floats, held_out: Ints, training: Self) -> float:
        """The total for some rows, as `cv.glmnet` measures it."""

    @property
    def level(self) -> float:
        """The best constant."""
        return 0.0

    @property
    def scale(self) -> float:
        """Of the linear predictor, so that the units of the outcome change nothing."""
        return 1.0

    def without(self, held_out: Ints) -> Self:
        mass = self.mass.copy()
        mass[held_out] = 0
        return replace(self, mass=mass)


@dataclass(frozen=True)
class LogLoss(Loss):
    outcome: Bools

    @cached_property
    def level(self) -> float:
        return float(logit(np.clip(self.mass @ self.outcome / self.mass.sum(), 1e-5, 1 - 1e-5)))

    @cached_property
    def _signs(self) -> tuple[Floats, Floats]:
        against = 1 - 2.0 * self.outcome
        return against, -against * self.mass

    def at(self, linear: Floats) -> Slopes:
        against, signed_mass = self._signs
        miss = linear * against
        np.exp(np.minimum(miss, 300, out=miss), out=miss)
        total = miss + 1
        miss /= total
        return Slopes(float(self.mass @ np.log(total)), signed_mass * miss, self.mass * miss / total)

    def deviance(self, linear: Floats, held_out: Ints, training: Self) -> float:
        against = np.minimum(linear[held_out] * self._signs[0][held_out], SUREST)
        return 2 * float(self.mass[held_out] @ np.log1p(np.exp(np.maximum(against, -SUREST))))


@dataclass(frozen=True)
class SquaredLoss(Loss):
    value: Floats

    @cached_property
    def level(self) -> float:
        return float(self.mass @ self.value / self.mass.sum())

    @cached_property
    def scale(self) -> float:
        return float(np.sqrt(self.mass @ (self.value - self.level) ** 2 / self.mass.sum())) or 1.0

    def at(self, linear: Floats) -> Slopes:
        errors = self.value - linear
        return Slopes(float(self.mass @ errors**2) / 2, self.mass * errors, self.mass)

    def deviance(self, linear: Floats, held_out: Ints, training: Self) -> float:
        return float(self.mass[held_out] @ (self.value[held_out] - linear[held_out]) ** 2)


@dataclass(frozen=True)
class CoxLoss(Loss):
    follow_up: FollowUp
    copies: Floats | None = None
    ties: Ties | None = None

    @cached_property
    def sets(self) -> RiskSets:
        return RiskSets(self.follow_up, self.mass, self.copies, self.ties)

    def at(self, linear: Floats) -> Slopes:
        sets = self.sets
        hazards = Hazards(sets, linear[sets.order])
        expected = sets.in_input_order(sets.mass * hazards.expected)
        return Slopes(-hazards.loglik, self.mass * self.follow_up.event - expected, expected)

    def deviance(self, linear: Floats, held_out: Ints, training: Self) -> float:
        """Verweij and van Houwelingen's: that of all rows, less that of the training rows."""
        return self._breslow_deviance(linear) - training._breslow_deviance(linear)

    @cached_property
    def _breslow(self) -> RiskSets:
        return RiskSets(self.follow_up, self.mass, ties="breslow")

    def _breslow_deviance(self, linear: Floats) -> float:
        sets = self._breslow
        return -2 * (Hazards(sets, linear[sets.order]).loglik + float(sets.deaths @ np.log(sets.deaths)))
