"""A separate model for each stratum, such as adults and children."""

from collections import Counter
from itertools import pairwise
from typing import Literal, Self

import numpy as np

from chart2model.errors import FitError
from chart2model.fitting.arrays import Floats, Ints
from chart2model.metrics.disclosure import FEWEST
from chart2model.models.column import Column, Columns
from chart2model.models.effects import shares
from chart2model.models.explanation import Explanation
from chart2model.models.imputation import fill_value, fill_values
from chart2model.models.model import Model, Parameters, Part, Predictors, as_model
from chart2model.models.predictors import Category, Number
from chart2model.models.recipe import Fitted, Recipe
from chart2model.models.rows import Rows


class StrataParameters(Parameters):
    takes_gaps = True

    method: Literal["strata"] = "strata"
    by: str
    cuts: list[float]  # each begins a stratum; a category has none
    typical: float  # stands in for a missing value of `by`
    parts: list[Part]

    def risk(self, predictors: Predictors, columns: Columns, size: int) -> Floats:
        if len(self.parts) != len(stratum_names(predictors[self.by], self.cuts)):
            raise ValueError("there is not one model for each stratum")
        each = np.array([part.apply(predictors, columns, size) for part in self.parts])
        return each[_strata(columns[self.by], self.cuts, self.typical), np.arange(size)]

    def at_horizon(self, horizon: float) -> Self:
        return self.model_copy(update={"parts": [part.at_horizon(horizon) for part in self.parts]})


def stratum_names(predictor: Number | Category, cuts: list[float]) -> list[str]:
    if isinstance(predictor, Category):
        return [f"{predictor.name} = {level}" for level in predictor.levels]
    middle = [f"from {low:g} to under {high:g}" for low, high in pairwise(cuts)]
    return [f"{predictor.name} {each}" for each in (f"under {cuts[0]:g}", *middle, f"from {cuts[-1]:g}")]


def fit_by_stratum(within: Recipe, by: str, cuts: list[float], rows: Rows, like: Fitted | None) -> Fitted:
    typical, names = fill_value(rows, by), stratum_names(rows.predictors[by], cuts)
    strata, fits = _strata(rows.columns[by], cuts, typical), list[Fitted]()
    for number, name in enumerate(names):
        index = np.flatnonzero(strata == number)
        own = rows.take(index) if len(index) else None
        if own is None or not own.has_every_outcome or own.information < (2 if like else FEWEST):
            raise FitError(
                f'Model "{within.title}": the stratum {name} has too few patients with each outcome for a model of '
                "its own. Merge it with another, or remove by."
            )
        if own.follow_up and not like and own.follow_up.last_horizon < own.observed.horizon:
            raise FitError(f'Model "{within.title}": no one in the stratum {name} is followed to the horizon.')
        fits.append(within.fit(own, like.warm_start[number] if like else None))

    def joined(models: list[Model]) -> Model:
        used = list(dict.fromkeys([by, *(name for model in models for name in model.names)]))
        parameters = StrataParameters(by=by, cuts=cuts, typical=typical, parts=[model.part for model in models])
        return as_model(rows, fill_values(rows, used, like is not None), parameters)

    def explain() -> Explanation:
        each, importance = {name: fit.explain() for name, fit in zip(names, fits, strict=True)}, Counter[str]()
        for explanation, size in zip(each.values(), np.bincount(strata), strict=True):
            importance.update({name: size * share for name, share in explanation.importance.items()})
        return Explanation(
            joined([explanation.model for explanation in each.values()]),
            concerns=[f"For {name}: {concern}" for name, own in each.items() for concern in own.concerns],
            importance=shares(importance),
            strata=each,
        )

    notices = frozenset(notice for fit in fits for notice in fit.notices)
    return Fitted(within.title, joined([fit.model for fit in fits]), explain, notices, fits)


def _strata(column: Column, cuts: list[float], typical: float) -> Ints:
    values = column.filled(typical).values
    return np.searchsorted(cuts, values, "right") if cuts else values.astype(np.intp)
