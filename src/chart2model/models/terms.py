"""Turns predictors into the columns of a regression: indicators, splines, powers and their products."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import product

import numpy as np
from pydantic import Field

from chart2model.fitting.arrays import Floats
from chart2model.fitting.splines import spline_basis
from chart2model.models.column import Columns
from chart2model.models.document import Document
from chart2model.models.predictors import Category, Number

Term = tuple[str, ...]  # one predictor, or several that interact


def term_name(term: Term) -> str:
    return " × ".join(term)


class Polynomial(Document):
    """Powers of (x + shift) / scale. Power 0 is the logarithm, and a repeated power is multiplied by it."""

    powers: list[float] = Field(min_length=1, max_length=2)
    shift: float
    scale: float = Field(gt=0)
    floor: float = Field(gt=0)  # for x + shift, since powers run wild near 0

    def basis(self, values: Floats) -> Floats:
        x = np.maximum(values + self.shift, self.floor) / self.scale
        basis = np.array([x**power if power else np.log(x) for power in self.powers])
        if self.repeats:
            basis[1] *= np.log(x)
        return basis

    @property
    def repeats(self) -> bool:
        return len(set(self.powers)) < len(self.powers)

    def names(self, name: str) -> list[str]:
        names = [f"{name}*^{power:g}" if power else f"log({name}*)" for power in self.powers]
        return [names[0], f"{names[0]} log({name}*)"] if self.repeats else names


def plain_matrix(
    predictors: Mapping[str, Number | Category], names: Iterable[str], columns: Columns, size: int
) -> Floats:
    """A row for each number, and for each level of a category but its first."""
    return Expansion(predictors, {}).matrix([(name,) for name in names], columns, size)[1:]


@dataclass(frozen=True)
class Expansion:
    predictors: Mapping[str, Number | Category]
    knots: Mapping[str, Sequence[float]]
    polynomials: Mapping[str, Polynomial] = field(default_factory=dict)

    def names(self, term: Term) -> list[str]:
        """As `rms` writes them: age, age', sex=female."""
        if len(term) == 1:
            return self._names(term[0])
        return [term_name(parts) for parts in product(*map(self._names, term))]

    def basis(self, name: str, values: Floats) -> Floats:
        """A row for each of a predictor's columns."""
        predictor = self.predictors[name]
        if isinstance(predictor, Category):
            return (values == np.arange(1, len(predictor.levels))[:, None]).astype(np.float64)
        if name in self.polynomials:
            return self.polynomials[name].basis(values)
        return spline_basis(values, self.knots.get(name, ()))

    def matrix(self, terms: Sequence[Term], columns: Columns, size: int) -> Floats:
        """A row of ones, then a row for each column of each term."""
        widths = [len(self.names(term)) for term in terms]
        x = np.empty((1 + sum(widths), size))
        x[0] = 1
        for term, block in zip(terms, np.split(x[1:], np.cumsum(widths)[:-1]) if terms else (), strict=True):
            if self._is_plain(term):
                block[0] = columns[term[0]].values
            elif len(term) == 1:
                column = columns[term[0]]
                self.basis(term[0], column.distinct).take(column.codes, axis=1, out=block, mode="clip")
            elif len(block):
                block[:] = self._products(term, columns)
        return x

    def contribution(self, term: Term, coefficients: Sequence[float], columns: Columns) -> Floats:
        """A term's part in each row's linear predictor.

        It is summed column by column, because a matrix product rounds a row differently according to its neighbours.
        """
        column = columns[term[0]]
        if self._is_plain(term):
            [coefficient] = coefficients
            return coefficient * column.values
        parts = self.basis(term[0], column.distinct) if len(term) == 1 else self._products(term, columns)
        total = reduce(np.add, (coefficient * part for coefficient, part in zip(coefficients, parts, strict=True)))
        return total[column.codes] if len(term) == 1 else total

    def _is_plain(self, term: Term) -> bool:
        name = term[0]
        is_bent = name in self.knots or name in self.polynomials
        return len(term) == 1 and isinstance(self.predictors[name], Number) and not is_bent

    def _products(self, term: Term, columns: Columns) -> list[Floats]:
        bases = (self.basis(name, columns[name].distinct).take(columns[name].codes, axis=1) for name in term)
        return [reduce(np.multiply, parts) for parts in product(*bases)]

    def _names(self, name: str) -> list[str]:
        predictor = self.predictors[name]
        if isinstance(predictor, Category):
            return [f"{name}={level}" for level in predictor.levels[1:]]
        if name in self.polynomials:
            return self.polynomials[name].names(name)
        return [name + "'" * bend for bend in range(max(len(self.knots.get(name, ())) - 1, 1))]
