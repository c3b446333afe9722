"""The saved forms of the regressions, penalised or not."""

from abc import abstractmethod
from itertools import pairwise
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.special import stdtrit

from chart2model.fitting.arrays import Floats
from chart2model.fitting.levels import multinomial_probabilities, ordinal_probabilities
from chart2model.fitting.logistic import expit
from chart2model.models.baseline_hazard import Baseline
from chart2model.models.column import Columns
from chart2model.models.document import Document
from chart2model.models.model import Parameters, Predictors
from chart2model.models.terms import Expansion, Polynomial


class FittedTerm(Document):
    predictors: tuple[str, ...]
    columns: list[str]
    coefficients: list[float]


class LinearPredictor(Parameters):
    """L is the intercept plus each term's columns times their coefficients."""

    intercept: float
    terms: list[FittedTerm]
    knots: dict[str, list[float]]
    polynomials: dict[str, Polynomial] = Field(default_factory=dict)
    covariance: list[list[float]] | None = None  # of the intercept, then each coefficient in order

    @model_validator(mode="after")
    def _has_rising_knots(self) -> Self:
        if any(len(knots) < 3 or any(a >= b for a, b in pairwise(knots)) for knots in self.knots.values()):
            raise ValueError("a spline needs at least three knots, in rising order")
        return self

    @abstractmethod
    def respond(self, linear: Floats) -> Floats: ...

    @abstractmethod
    def formula(self) -> list[str]:
        """How the prediction follows from L."""

    @property
    def estimates(self) -> Floats:
        return np.array([self.intercept, *(each for term in self.terms for each in term.coefficients)])

    def expansion(self, predictors: Predictors) -> Expansion:
        return Expansion(predictors, self.knots, self.polynomials)

    def linear(self, predictors: Predictors, columns: Columns, size: int) -> Floats:
        expansion, linear = self.expansion(predictors), np.full(size, self.intercept)
        for term in self.terms:
            if term.columns != expansion.names(term.predictors):
                raise ValueError("a term's columns do not match its predictors")
            linear += expansion.contribution(term.predictors, term.coefficients, columns)
        return linear

    def risk(self, predictors: Predictors, columns: Columns, size: int) -> Floats:
        return self.respond(self.linear(predictors, columns, size))


class LogisticParameters(LinearPredictor):
    method: Literal["logistic"] = "logistic"

    def respond(self, linear: Floats) -> Floats:
        return expit(linear)

    def formula(self) -> list[str]:
        return ["risk = 1 / (1 + exp(−L))"]


class LinearParameters(LinearPredictor):
    method: Literal["linear"] = "linear"
    sigma: float | None = None  # of the residuals, on `df` degrees of freedom
    df: float = 1

    def margin(self, predictors: Predictors, columns: Columns, size: int) -> Floats | None:
        if self.sigma is None:
            return None
        # Where the covariance is withheld, its mean contribution stands in.
        variance = np.full(size, self.sigma**2 * len(self.estimates) / (self.df + len(self.estimates)))
        if self.covariance:
            x = self.expansion(predictors).matrix([term.predictors for term in self.terms], columns, size)
            pulls = (sum(entry * other for entry, other in zip(row, x, strict=True)) for row in self.covariance)
            variance = sum((own * pull for own, pull in zip(x, pulls, strict=True)), np.zeros(size))
        return stdtrit(self.df, 0.975) * np.sqrt(self.sigma**2 + variance)

    def respond(self, linear: Floats) -> Floats:
        return linear

    def formula(self) -> list[str]:
        return ["prediction = L"]


class CoxParameters(LinearPredictor):
    """The intercept centres L. In the covariance, the log of the baseline at the horizon is counted with it."""

    method: Literal["cox"] = "cox"
    baseline: Baseline

    def respond(self, linear: Floats) -> Floats:
        return self.baseline.risk(linear)

    def formula(self) -> list[str]:
        return [f"risk by time {self.baseline.horizon:g} = 1 − exp(−{self.baseline.hazard:.8g} × exp(L))"]

    def at_horizon(self, horizon: float) -> Self:
        return self.model_copy(update={"baseline": self.baseline.at(horizon)})


class OrdinalParameters(LinearPredictor):
    method: Literal["ordinal"] = "ordinal"
    steps: dict[str, float]  # for each level but the lowest: L plus this is the log odds of it or a higher one

    def respond(self, linear: Floats) -> Floats:
        return ordinal_probabilities(linear, np.array(list(self.steps.values())))

    def formula(self) -> list[str]:
        return [
            f"chance of {level} or above = 1 / (1 + exp({f'{-step:.8g} − ' if step else '−'}L))"
            for level, step in self.steps.items()
        ]


class MultinomialParameters(Parameters):
    method: Literal["multinomial"] = "multinomial"
    equations: dict[str, LogisticParameters] = Field(min_length=1)  # for each level against the first

    def risk(self, predictors: Predictors, columns: Columns, size: int) -> Floats:
        linear = [equation.linear(predictors, columns, size) for equation in self.equations.values()]
        return multinomial_probabilities(np.array(linear))
