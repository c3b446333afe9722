"""What differs among the regressions: the likelihood, and how a linear predictor becomes a prediction."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from chart2model.cores import cached_property
from chart2model.fitting.arrays import Floats
from chart2model.fitting.cox import PartialLikelihood, RiskSets, Ties
from chart2model.fitting.levels import Multinomial, ProportionalOdds
from chart2model.fitting.linear import fit_linear
from chart2model.fitting.logistic import Likelihood
from chart2model.fitting.losses import CoxLoss, LogLoss, Loss, SquaredLoss
from chart2model.fitting.newton import EXACT, RESAMPLED_PER_ROW, Fit, Objective, maximise
from chart2model.models.baseline_hazard import Baseline
from chart2model.models.model import Parameters
from chart2model.models.regression import parameters as saved
from chart2model.models.rows import Rows


@dataclass(frozen=True)
class Family(ABC):
    ratio: ClassVar[str] = "odds ratio"  # what a contrast is
    has_intercept: ClassVar[bool] = True

    rows: Rows
    resampled: bool = False
    ties: Ties | None = None

    @abstractmethod
    def likelihood(self, x: Floats, offset: Floats | None = None) -> Objective: ...

    @abstractmethod
    def parameters(self, equations: list[dict[str, Any]], linears: list[Floats], others: Floats) -> Parameters:
        """Given the fields of each linear predictor, its values in each imputation, and the other estimates."""

    @property
    def equations(self) -> int:
        return 1

    @property
    def size(self) -> float:
        """The n of the BIC."""
        return float(self.rows.sampling.copies_of_patient.sum())

    @property
    def tolerance(self) -> float:
        """Looser only in the bootstrap, which fits so many times."""
        sampling = self.rows.sampling
        return RESAMPLED_PER_ROW * sampling.rows if self.resampled and sampling.copies is not None else EXACT

    @property
    def loss(self) -> Loss:
        return SquaredLoss(self.rows.sampling.mass, self.rows.response)

    def fit(self, x: Floats, start: Floats | None = None) -> Fit:
        return maximise(self.likelihood(x), start, self.tolerance)

    def level(self, linear: Floats) -> Floats:
        """The intercept to add to a linear predictor whose slopes are fixed, and then the other estimates."""
        return maximise(self.likelihood(np.ones((1, len(linear))), linear)).estimates


class Binary(Family):
    def likelihood(self, x: Floats, offset: Floats | None = None) -> Objective:
        return Likelihood(x, self.rows.outcome, self.rows.sampling.mass, offset)

    @property
    def loss(self) -> Loss:
        return LogLoss(self.rows.sampling.mass, self.rows.outcome)

    def parameters(self, equations: list[dict[str, Any]], linears: list[Floats], others: Floats) -> Parameters:
        return saved.LogisticParameters(**equations[0])


class Continuous(Family):
    ratio = "difference"

    def likelihood(self, x: Floats, offset: Floats | None = None) -> Objective:
        return self.fit(x).likelihood

    def fit(self, x: Floats, start: Floats | None = None) -> Fit:
        return fit_linear(x, self.rows.response, self.rows.sampling.mass)

    def level(self, linear: Floats) -> Floats:
        return np.array([self.rows.sampling.mean(self.rows.response - linear)])

    def parameters(self, equations: list[dict[str, Any]], linears: list[Floats], others: Floats) -> Parameters:
        return saved.LinearParameters(**equations[0])


class TimeToEvent(Family):
    ratio = "hazard ratio"
    has_intercept = False

    @cached_property
    def loss(self) -> CoxLoss:
        rows = self.rows
        return CoxLoss(rows.sampling.mass, rows.observed.follow_up, rows.sampling.copies, self.ties)

    @property
    def sets(self) -> RiskSets:
        return self.loss.sets

    @property
    def size(self) -> float:
        sampling = self.rows.sampling
        return float(sampling.copies_of_patient @ sampling.per_patient(self.rows.outcome))

    def likelihood(self, x: Floats, offset: Floats | None = None) -> Objective:
        return PartialLikelihood.of(x, self.sets)

    def fit(self, x: Floats, start: Floats | None = None) -> Fit:
        # With no intercept to repeat, a constant column shows only in a start from zero.
        return super().fit(x, start if (x[:, :1] != x).any(axis=1).all() else None)

    def level(self, linear: Floats) -> Floats:
        return np.array([-self.rows.sampling.mean(linear)])

    def baseline(self, linears: list[Floats]) -> Baseline:
        return Baseline.of(self.rows, self.sets, linears, self.resampled)

    def parameters(self, equations: list[dict[str, Any]], linears: list[Floats], others: Floats) -> Parameters:
        return saved.CoxParameters(**equations[0], baseline=self.baseline(linears))


class Ordered(Family):
    def likelihood(self, x: Floats, offset: Floats | None = None) -> Objective:
        rows = self.rows
        return ProportionalOdds(
            x, rows.groups, len(rows.target.levels), rows.sampling.mass, 0 if offset is None else offset
        )

    def parameters(self, equations: list[dict[str, Any]], linears: list[Floats], others: Floats) -> Parameters:
        steps = dict(zip(self.rows.target.levels[1:], [0, *others], strict=True))
        return saved.OrdinalParameters(**equations[0], steps=steps)


class Unordered(Family):
    @property
    def equations(self) -> int:
        return len(self.rows.target.levels) - 1

    def likelihood(self, x: Floats, offset: Floats | None = None) -> Objective:
        return Multinomial(x, self.rows.groups, len(self.rows.target.levels), self.rows.sampling.mass)

    def parameters(self, equations: list[dict[str, Any]], linears: list[Floats], others: Floats) -> Parameters:
        each = (saved.LogisticParameters(**equation) for equation in equations)
        return saved.MultinomialParameters(equations=dict(zip(self.rows.target.levels[1:], each, strict=True)))


FAMILIES: dict[str, type[Family]] = {
    "binary": Binary,
    "time-to-event": TimeToEvent,
    "continuous": Continuous,
    "ordinal": Ordered,
    "multinomial": Unordered,
}


def family_of(rows: Rows, resampled: bool = False, ties: Ties | None = None) -> Family:
    return FAMILIES[rows.target.type](rows, resampled, ties)
