"""Turns predictors into the columns of a regression: indicators, splines and their products."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product
from typing import Any

import numpy as np

from chart2model.fitting.arrays import Floats
from chart2model.fitting.splines import spline_basis
from chart2model.models.predictors import Category, Number
from chart2model.models.rows import Columns

Term = tuple[str, ...]  # one predictor, or several that interact


def term_name(term: Term) -> str:
    return " × ".join(term)


@dataclass(frozen=True)
class Expansion:
    predictors: Mapping[str, Number | Category]
    knots: Mapping[str, Sequence[float]]

    def names(self, term: Term) -> list[str]:
        """As `rms` writes them: age, age', sex=female."""
        return [term_name(parts) for parts in product(*map(self._names, term))]

    def columns(self, term: Term, values: Columns) -> list[np.ndarray[Any, Any]]:
        return [reduce(np.multiply, parts) for parts in product(*(self.basis(name, values[name]) for name in term))]

    def basis(self, name: str, values: Floats) -> Sequence[np.ndarray[Any, Any]]:
        predictor = self.predictors[name]
        if isinstance(predictor, Category):
            return [values == level for level in range(1, len(predictor.levels))]
        return spline_basis(values, self.knots.get(name, ()))

    def matrix(self, terms: Sequence[Term], values: Columns, size: int) -> Floats:
        """A row of ones, then a row for each column of each term."""
        x = np.empty((1 + sum(len(self.names(term)) for term in terms), size))
        x[0] = 1
        for row, column in enumerate((column for term in terms for column in self.columns(term, values)), 1):
            x[row] = column
        return x

    def _names(self, name: str) -> list[str]:
        predictor = self.predictors[name]
        if isinstance(predictor, Category):
            return [f"{name}={level}" for level in predictor.levels[1:]]
        return [name + "'" * bend for bend in range(max(len(self.knots.get(name, ())) - 1, 1))]
