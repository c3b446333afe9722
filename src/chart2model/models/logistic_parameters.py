"""The saved form of a logistic regression."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from chart2model.fitting.arrays import Floats
from chart2model.fitting.logistic import expit
from chart2model.models.column import Columns
from chart2model.models.document import Document
from chart2model.models.model import Parameters
from chart2model.models.predictors import Category, Number
from chart2model.models.terms import Expansion


class FittedTerm(Document):
    predictors: tuple[str, ...]
    columns: list[str]
    coefficients: list[float]


class LogisticParameters(Parameters):
    method: Literal["logistic"] = "logistic"
    intercept: float
    terms: list[FittedTerm]
    knots: dict[str, list[float]]
    covariance: list[list[float]] | None = None  # of the intercept, then each coefficient in order

    @model_validator(mode="after")
    def _has_rising_knots(self) -> Self:
        if any(len(knots) < 3 or any(a >= b for a, b in pairwise(knots)) for knots in self.knots.values()):
            raise ValueError("a spline needs at least three knots, in rising order")
        return self

    def risk(self, predictors: Mapping[str, Number | Category], columns: Columns, size: int) -> Floats:
        expansion = Expansion(predictors, self.knots)
        log_odds = np.full(size, self.intercept)
        for term in self.terms:
            if term.columns != expansion.names(term.predictors):
                raise ValueError("a term's columns do not match its predictors")
            log_odds += expansion.contribution(term.predictors, term.coefficients, columns)
        return expit(log_odds)
