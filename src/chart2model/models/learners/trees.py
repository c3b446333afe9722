"""Random forests and gradient boosting, saved as plain arrays."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from chart2model.fitting.arrays import Floats
from chart2model.fitting.leaves import leaf_totals
from chart2model.fitting.logistic import expit
from chart2model.models.baseline_hazard import Baseline
from chart2model.models.column import Columns
from chart2model.models.effects import effects_of, shares
from chart2model.models.explanation import Explanation
from chart2model.models.learners.inputs import Inputs
from chart2model.models.model import Parameters, Predictors, as_model
from chart2model.models.procedure import Procedure
from chart2model.models.recipe import Fitted
from chart2model.models.regression.families import TimeToEvent, family_of
from chart2model.models.rows import Rows
from chart2model.models.terms import plain_matrix

if TYPE_CHECKING:
    from chart2model.fitting.trees import Grower, Trees

MANY_ROWS = 3000


class TreeParameters(Parameters):
    """The lists have an entry for each node. A row goes to `left` if its column is at most `number`, else to the next.

    A node whose `left` is 0 is a leaf, and adds its `number` to the intercept. Columns are as in a regression.
    """

    method: Literal["trees"] = "trees"
    predictors: list[str]
    link: Literal["none", "logit"] | Baseline
    intercept: float
    roots: list[int] = Field(min_length=1)
    column: list[int]
    left: list[int]
    number: list[float]

    @model_validator(mode="after")
    def _leads_to_leaves(self) -> Self:
        left, size = np.array(self.left), len(self.number)
        if not len(left) == len(self.column) == size or not 0 <= min(self.roots) <= max(self.roots) < size:
            raise ValueError("the trees' lists differ in length")
        if ((left != 0) & ((left <= np.arange(size)) | (left >= size - 1))).any() or min(self.column) < 0:
            raise ValueError("a node does not lead to later ones")
        if np.bincount(np.concatenate([self.roots, left[left > 0], left[left > 0] + 1])).max() > 1:
            raise ValueError("a node belongs to two branches")
        return self

    def risk(self, predictors: Predictors, columns: Columns, size: int) -> Floats:
        x = plain_matrix(predictors, self.predictors, columns, size)
        if max(self.column) >= max(len(x), 1):
            raise ValueError("a tree splits on a column that is not there")
        total = self.intercept + leaf_totals(x, *map(np.array, (self.roots, self.column, self.left, self.number)))
        if isinstance(self.link, Baseline):
            return self.link.risk(total)
        return expit(total) if self.link == "logit" else total

    def at_horizon(self, horizon: float) -> Self:
        if not isinstance(self.link, Baseline):
            return super().at_horizon(horizon)
        return self.model_copy(update={"link": self.link.at(horizon)})


class TreeRecipe(Procedure):
    is_learner, flexible, opacity = True, True, 2

    @abstractmethod
    def grow(
        self, grower: "Grower", rows: Rows, resampled: bool
    ) -> tuple["Trees", Literal["none", "logit"] | Baseline]: ...

    def fit_to(self, rows: Rows, names: list[str], like: Fitted | None) -> Fitted:
        from chart2model.fitting.trees import Grower

        inputs = Inputs.of(rows, names, like is not None)
        grower = rows.once(("bins", tuple(names)), lambda: Grower(inputs.dense, rows.sampling))
        trees, link = self.grow(grower, rows, like is not None)
        roots, column, left, number = trees.flattened(grower.cuts)
        owners = np.unique(inputs.owner[column[left > 0]])
        used, places = [inputs.terms[place][0] for place in owners], np.isin(inputs.owner, owners).cumsum() - 1
        column[left > 0] = places[column[left > 0]]
        parameters = TreeParameters(
            predictors=used,
            link=link,
            intercept=trees.level,
            roots=roots.tolist(),
            column=column.tolist(),
            left=left.tolist(),
            number=number.tolist(),
        )
        model = as_model(rows, {name: inputs.fill[name] for name in used}, parameters)

        def explain() -> Explanation:
            gains = inputs.by_predictor(trees.gains)
            importance = shares({name: gains[name] for name in used})
            effects = effects_of(model, rows, importance)
            return Explanation(model, effects=effects, importance=importance, tuned=dict(trees.tuned))

        return Fitted(self.title, model, explain)


class ForestRecipe(TreeRecipe):
    outcomes = ("binary", "continuous")

    method: Literal["forest"] = "forest"
    trees: int = Field(default=300, ge=10, le=5000)

    def grow(self, grower: "Grower", rows: Rows, resampled: bool) -> tuple["Trees", Literal["none"]]:
        return grower.forest(rows.response, self.trees, self.seed), "none"

    def describe_fit(self) -> str:
        return (
            f"A random forest of {self.trees} trees, with at least five patients in each leaf. The size of the "
            "smallest node to split was tuned on the patients that each tree had not seen."
        )


class BoostingRecipe(TreeRecipe):
    outcomes = ("binary", "time-to-event", "continuous")

    method: Literal["boosting"] = "boosting"
    depth: int | None = Field(default=None, ge=1, le=10)
    learning_rate: float = Field(default=0.1, gt=0, le=1)

    def grow(
        self, grower: "Grower", rows: Rows, resampled: bool
    ) -> tuple["Trees", Literal["none", "logit"] | Baseline]:
        family, folds = family_of(rows, resampled), rows.folds(4, self.seed)
        # With many events, one part tunes as well as all of them would.
        many = len(rows) > MANY_ROWS and rows.information > MANY_ROWS / 10
        parts = [np.flatnonzero(folds == fold) for fold in np.unique(folds)[: 1 if many else None]]
        trees, linear = grower.boost(
            family.loss, parts, [self.depth] if self.depth else [1, 3], self.learning_rate, self.seed
        )
        if isinstance(family, TimeToEvent):
            return trees, family.baseline([linear])
        return trees, "logit" if rows.target.is_risk else "none"

    def describe_fit(self) -> str:
        return (
            f"Gradient boosting at a learning rate of {self.learning_rate:g}, with at least five patients in each "
            f"leaf. The number {'' if self.depth else 'and depth '}of the trees was tuned on held-out patients."
        )
