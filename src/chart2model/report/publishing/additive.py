"""A logistic or Cox model as a sum of parts, which is what a nomogram and a point score show."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from chart2model.fitting.arrays import Floats
from chart2model.models.column import Column
from chart2model.models.model import Model
from chart2model.models.predictors import UNBOUNDED, Category, Number
from chart2model.models.regression.parameters import CoxParameters, LogisticParameters
from chart2model.report.publishing.program import NotPossible

Group = list[Number | Category]  # one predictor, or several that interact


@dataclass(frozen=True)
class Additive:
    model: Model
    equation: LogisticParameters | CoxParameters
    groups: list[Group]

    @classmethod
    def of(cls, model: Model) -> "Additive":
        equation = model.parameters
        if not isinstance(equation, LogisticParameters | CoxParameters) or not equation.terms:
            raise NotPossible("only a logistic or Cox regression with predictors has one")
        joined = list[set[str]]()
        for names in (set(term.predictors) for term in equation.terms):
            joined = [each for each in joined if not each & names] + [names.union(*(e for e in joined if e & names))]
        groups = [[each for each in model.predictors if each.name in names] for names in joined]
        for each in (each for group in groups for each in group):
            if isinstance(each, Number) and (each.range == UNBOUNDED or each.range[0] == each.range[1]):
                raise NotPossible(f'the range of "{each.name}" is not known. Give it under [ranges]')
        return cls(model, equation, sorted(groups, key=lambda group: model.names.index(group[0].name)))

    def linear(self, given: Mapping[str, ArrayLike]) -> Floats:
        """With every other predictor at its typical value."""
        every = {**self.model.fill, **given}
        values = np.broadcast_arrays(*(np.atleast_1d(np.asarray(each, float)) for each in every.values()))
        columns = {name: Column.of(each) for name, each in zip(every, values, strict=True)}
        return self.equation.linear({each.name: each for each in self.model.predictors}, columns, len(values[0]))

    def effect(self, given: Mapping[str, ArrayLike]) -> Floats:
        return self.linear(given) - self.linear({})


def round_numbers(low: float, high: float, most: int, whole: bool = False) -> list[float]:
    """Evenly spaced, and within the limits."""
    ticks = MaxNLocator(most, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=1).tick_values(low, high)
    return [each for each in (float(f"{tick:z.10g}") for tick in ticks) if low <= each <= high]


def is_whole(number: Number) -> bool:
    return all(float(each).is_integer() for each in (*number.range, *number.percentiles))
