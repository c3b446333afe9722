"""Choosing among several recipes, as a recipe, so that validation repeats the choice."""

import math
from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import SerializeAsAny

from chart2model.errors import FitError
from chart2model.fitting.resamples import assign_folds
from chart2model.metrics.accuracy import log_loss
from chart2model.metrics.predictions import Predictions
from chart2model.models.recipe import Fitted, Recipe
from chart2model.models.rows import Rows

FOLDS = 5


class Choice(Recipe):
    method: Literal["choice"] = "choice"
    recipes: list[SerializeAsAny[Recipe]]
    seed: int

    def fit(self, rows: Rows, like: Fitted | None = None) -> Fitted:
        starts = like.warm_start if like else [recipe.fit(rows) for recipe in self.recipes]
        losses = [self._held_out_loss(recipe, rows, start) for recipe, start in zip(self.recipes, starts, strict=True)]
        best = int(np.argmin(losses))
        return replace(self.recipes[best].fit(rows, starts[best]) if like else starts[best], warm_start=starts)

    def parameters_considered(self, rows: Rows) -> int:
        return max(recipe.parameters_considered(rows) for recipe in self.recipes)

    def describe(self) -> str:
        return f"The model with the lowest log loss in {FOLDS}-fold cross-validation was chosen."

    def _held_out_loss(self, recipe: Recipe, rows: Rows, like: Fitted) -> float:
        # A bootstrap's copies of a patient are one row with a count, so they never fall in different folds.
        folds = assign_folds(rows.outcome, rows.sampling, FOLDS, self.seed)
        if np.ptp(folds) == 0:
            return math.inf
        risk = np.empty(len(rows))
        for fold in np.unique(folds):
            training, held_out = rows.take(np.flatnonzero(folds != fold)), np.flatnonzero(folds == fold)
            try:
                risk[held_out] = recipe.fit(training, like).risk(rows.take(held_out))
            except FitError:
                return math.inf
        return log_loss(Predictions.of(rows.outcome, risk, rows.sampling)).value
