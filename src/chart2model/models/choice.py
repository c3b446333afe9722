"""Choosing among several recipes, as a recipe, so that validation repeats the choice."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
from pydantic import SerializeAsAny

from chart2model.errors import FitError, counted
from chart2model.fitting.arrays import Floats
from chart2model.metrics.metric import UNDEFINED, Metric, Statistic
from chart2model.models.measuring import held_out_predictions, loss_name, row_losses
from chart2model.models.recipe import Fitted, Recipe
from chart2model.models.rows import Rows

MANY_ROWS = 5000


@dataclass(frozen=True)
class Contender:
    name: str
    needs: list[str]  # notes, labs and so on
    opacity: int
    predictors: float
    loss: float
    excess: Metric  # of its loss over the lowest

    @property
    def clearly_worse(self) -> bool:
        return not self.excess.lower <= 0

    @property
    def burden(self) -> tuple[Any, ...]:
        return "notes" in self.needs, len(self.needs), self.opacity, round(self.predictors), self.loss


@dataclass(frozen=True)
class Comparison:
    contenders: list[Contender]
    loss: str

    @classmethod
    def of(
        cls, rows: Rows, recipes: Sequence[Recipe], held_out: Sequence[Floats], used: Sequence[Sequence[Sequence[str]]]
    ) -> "Comparison":
        """`used` has the predictors of one or more fits of each recipe. Only rows that all could predict count."""
        losses, sampling = np.array([row_losses(rows, each) for each in held_out]), rows.sampling
        working = np.isfinite(losses).mean(axis=1) >= 0.5
        shared = np.isfinite(losses[working]).all(axis=0)
        working &= shared.any()
        if working.any() and not shared.all():
            losses, sampling = losses[:, shared], sampling.take(np.flatnonzero(shared))
        means = [sampling.mean(each) if works else math.inf for each, works in zip(losses, working, strict=True)]
        contenders = []
        for recipe, fits, mean, gaps in zip(recipes, used, means, losses - losses[np.argmin(means)], strict=True):
            error = partial(sampling.standard_error_of_mean, gaps)
            excess = Statistic(mean - min(means), error) if mean < math.inf else UNDEFINED
            needs = rows.provenance.needs([name for names in fits for name in names])
            size = sum(map(len, fits)) / max(len(fits), 1)
            contenders.append(Contender(recipe.title, needs, recipe.opacity, size, mean, excess.metric()))
        return cls(contenders, loss_name(rows))

    @property
    def best(self) -> Contender:
        return min(self.contenders, key=lambda each: each.loss)

    @property
    def recommended(self) -> Contender:
        return min(
            (each for each in self.contenders if not each.clearly_worse),
            key=lambda each: each.burden,
            default=self.best,
        )

    @property
    def reason(self) -> str:
        kept, best = self.recommended, self.best
        if kept is best:
            simpler = [each.name for each in self.contenders if each.burden < kept.burden]
            rest = f"every simpler model ({', '.join(simpler)}) is clearly worse" if simpler else "none is simpler"
            return f'"{kept.name}" is recommended: it has the lowest held-out {self.loss}, and {rest}.'
        spared = [need for need in best.needs if need not in kept.needs]
        if spared:
            gain = f"does not need {' or '.join(spared)}"
        elif kept.opacity < best.opacity:
            gain = "is easier to read and to apply"
        else:
            gain = f"uses {counted(round(kept.predictors), 'predictor')} in place of {round(best.predictors):,}"
        return (
            f'"{kept.name}" is recommended: it {gain}, and is not clearly worse than "{best.name}", which has the '
            f"lowest held-out {self.loss}. The difference is {kept.excess:.3g}."
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "recommended": self.recommended.name,
            "reason": self.reason,
            "loss": self.loss,
            "models": {
                each.name: {
                    "loss": each.loss if each.loss < math.inf else None,
                    "loss_difference": each.excess.to_dict(),
                    "clearly_worse": each.clearly_worse,
                    "predictors": round(each.predictors),
                    "needs": each.needs,
                }
                for each in self.contenders
            },
        }


class Choice(Recipe):
    method: Literal["choice"] = "choice"
    recipes: list[SerializeAsAny[Recipe]]

    @property
    def effort(self) -> float:
        each = [recipe.effort for recipe in self.recipes]
        return 5 * sum(each) if all(each) else 0

    def held_out(self, rows: Rows, fits: Sequence[Fitted]) -> tuple[list[Floats], list[list[list[str]]]]:
        folds = rows.folds(3 if len(rows) > MANY_ROWS else 5, self.seed)
        return held_out_predictions(self.recipes, fits, rows, folds)

    def fit(self, rows: Rows, like: Fitted | None = None) -> Fitted:
        starts = like.warm_start if like else [recipe.fit(rows) for recipe in self.recipes]
        comparison = Comparison.of(rows, self.recipes, *self.held_out(rows, starts))
        if like and comparison.best.loss == math.inf:
            raise FitError("No model could be cross-validated.")
        place = comparison.contenders.index(comparison.recommended)
        return replace(self.recipes[place].fit(rows, starts[place]) if like else starts[place], warm_start=starts)

    def parameters_considered(self, rows: Rows) -> int:
        return max(recipe.parameters_considered(rows) for recipe in self.recipes)

    def describe(self) -> str:
        return "The simplest model whose cross-validated loss was not clearly above the lowest was chosen."
