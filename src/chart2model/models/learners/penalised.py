"""Lasso, ridge, the elastic net and additive splines. Each is saved as the regression that it is."""

from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from chart2model.fitting.arrays import Floats
from chart2model.fitting.cox import Ties
from chart2model.fitting.newton import weighted_gram
from chart2model.fitting.splines import default_knots
from chart2model.metrics.disclosure import rounded_within
from chart2model.models.column import is_sparse
from chart2model.models.explanation import Explanation
from chart2model.models.learners.inputs import Inputs
from chart2model.models.model import as_model
from chart2model.models.predictors import Number
from chart2model.models.recipe import Fitted
from chart2model.models.regression.estimation import equation
from chart2model.models.regression.explaining import explain_equation
from chart2model.models.regression.families import family_of
from chart2model.models.rows import Rows
from chart2model.models.shaped import Shaped
from chart2model.models.terms import Expansion

FEWEST_VALUES_FOR_A_CURVE = 10


class PenalisedRecipe(Shaped):
    outcomes, flexible = ("binary", "time-to-event", "continuous"), True

    penalty: Literal["min", "1se"] | Annotated[float, Field(gt=0)] = "min"
    folds: int = Field(default=10, ge=2)
    ties: Ties | None = None

    @property
    def mix(self) -> float:
        """The lasso's share of the penalty."""
        return 1.0

    def basis(self, inputs: Inputs, mass: Floats) -> tuple[Floats | None, dict[int, Floats]]:
        """Each column's share of the penalty, and the terms whose columns are fitted in another basis."""
        return None, {}

    def fit_to(self, rows: Rows, names: list[str], like: Fitted | None) -> Fitted:
        from chart2model.fitting.elastic_net import Matrix
        from chart2model.fitting.tuning import fit_tuned

        family, knots = family_of(rows, like is not None, self.ties), self.knots(rows, names)
        if knots or self.interactions:
            inputs = Inputs.shaped(rows, self.terms(names), Expansion(rows.predictors, knots), like is not None)
        else:
            inputs = Inputs.of(rows, names, like is not None)
        edges = inputs.owner.searchsorted(np.arange(len(inputs.terms) + 1))
        factors, bases = self.basis(inputs, rows.sampling.mass)
        x = inputs.dense.copy() if bases else inputs.x
        for place, basis in bases.items():
            x[edges[place] : edges[place + 1]] = basis @ x[edges[place] : edges[place + 1]]
        folds = rows.folds(self.folds, self.seed)
        path, penalty = fit_tuned(Matrix(x, factors), family.loss, self.mix, self.penalty, folds, exact=not like)
        beta = path.beta.copy()
        for place, basis in bases.items():
            beta[edges[place] : edges[place + 1]] = beta[edges[place] : edges[place + 1]] @ basis
        kept = {
            inputs.terms[place]: beta[edges[place] : edges[place + 1]] for place in np.unique(inputs.owner[beta != 0])
        }
        shift = 0.0 if family.has_intercept else family.level(path.linear)[0]
        fields = equation(inputs.expansion, path.intercept + shift, kept)
        used = {name for term in kept for name in term}
        fill = {name: inputs.fill[name] for name in names if name in used}
        model = as_model(rows, fill, family.parameters([fields], [path.linear + shift], np.empty(0)))

        def explain() -> Explanation:
            tuned: dict[str, float | str] = {"penalty": penalty, "alpha": self.mix}
            return replace(explain_equation(model, family, None), tuned=tuned)

        return Fitted(self.title, model, explain)

    def describe_fit(self) -> str:
        kind = {1.0: "The lasso", 0.0: "Ridge regression"}.get(self.mix, f"The elastic net with alpha {self.mix:g}")
        return f"{kind}, on standardised predictors{self.describe_terms()}. {self.describe_penalty()}"

    def describe_penalty(self) -> str:
        if not isinstance(self.penalty, str):
            return f"The penalty was {self.penalty:g}."
        rule = "gave the lowest" if self.penalty == "min" else "was the largest within one standard error of the lowest"
        return f"The penalty {rule} deviance in {self.folds}-fold cross-validation."


class LassoRecipe(PenalisedRecipe):
    method: Literal["lasso"] = "lasso"


class RidgeRecipe(PenalisedRecipe):
    method: Literal["ridge"] = "ridge"

    @property
    def mix(self) -> float:
        return 0.0


class ElasticNetRecipe(PenalisedRecipe):
    method: Literal["elastic-net"] = "elastic-net"
    alpha: float = Field(default=0.5, ge=0, le=1)

    @property
    def mix(self) -> float:
        return self.alpha


class AdditiveRecipe(PenalisedRecipe):
    """A spline for every number. Its bends are penalised more than its slope, so it straightens where it can."""

    is_learner, opacity = True, 1

    method: Literal["additive"] = "additive"
    folds: int = Field(default=5, ge=2)

    @property
    def mix(self) -> float:
        return 0.9

    def knots(self, rows: Rows, names: list[str]) -> dict[str, list[float]]:
        knots, wanted = dict[str, list[float]](), 4 if rows.information < 200 else 5
        for name in names:
            if isinstance(rows.predictors[name], Number) and not is_sparse(rows.columns, name):
                values, counts = rows.columns[name].tally(rows.sampling.copies)
                places = default_knots(values, counts, wanted) if len(values) >= FEWEST_VALUES_FOR_A_CURVE else []
                places = sorted({rounded_within(place, places[-1] - places[0]) for place in places})
                knots |= {name: places} if len(places) >= 3 else {}
        return knots | super().knots(rows, names)

    def basis(self, inputs: Inputs, mass: Floats) -> tuple[Floats | None, dict[int, Floats]]:
        """Each bend is made uncorrelated with the line and the bends before it, so that it can be judged alone."""
        factors, bases = np.ones(len(inputs.owner)), dict[int, Floats]()
        for place, term in enumerate(inputs.terms):
            if len(term) == 1 and term[0] in inputs.expansion.knots:
                own = np.flatnonzero(inputs.owner == place)
                x = inputs.dense[own]
                gram = weighted_gram(x - (x @ mass / mass.sum())[:, None], mass)
                bases[place] = np.linalg.inv(np.linalg.cholesky(gram + np.diag(1e-9 * gram.diagonal() + 1e-100)))
                factors[own] = 1 + np.arange(len(own)) / 2
        return factors, bases

    def describe_fit(self) -> str:
        return (
            "An additive model: a restricted cubic spline for each number, under an elastic-net penalty that is "
            f"heavier on each further bend. {self.describe_penalty()}"
        )
