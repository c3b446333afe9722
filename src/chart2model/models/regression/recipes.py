"""The recipe for a regression: impute, shape, select, fit, shrink."""

from collections import Counter
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from chart2model.errors import FitError
from chart2model.fitting.arrays import Floats
from chart2model.fitting.cox import Ties
from chart2model.models.explanation import Step
from chart2model.models.imputation import fill_values, filled, multiply_imputed
from chart2model.models.predictors import Category
from chart2model.models.recipe import Fitted, Notice
from chart2model.models.regression.design import Regression
from chart2model.models.regression.estimation import Estimation, bootstrap_shrinkage
from chart2model.models.regression.explaining import explain_regression
from chart2model.models.regression.families import family_of
from chart2model.models.regression.polynomials import choose_polynomials
from chart2model.models.regression.selection import Criterion, Direction, Rule, select
from chart2model.models.rows import Rows
from chart2model.models.shaped import Shaped
from chart2model.models.terms import Expansion

SELECTION_NAMES = {
    "backward": "backward elimination",
    "forward": "forward selection",
    "both": "two-way stepwise selection, starting from the empty model,",
    "fast-backward": "fast backward elimination",
}
SHRINKAGE_RESAMPLES = 50


class RegressionRecipe(Shaped):
    opening: ClassVar[str]

    polynomials: list[str] = Field(default_factory=list)
    select: Direction | None = None
    criterion: Criterion = "aic"
    p_value: float = Field(default=0.05, gt=0, lt=1)
    odds_ratio: tuple[Annotated[float, Field(gt=0, lt=1)], Annotated[float, Field(gt=1)]] = (0.9, 1.1)
    shrink: Literal["heuristic", "bootstrap"] | None = None
    imputations: int | None = Field(default=None, ge=2, le=200)

    @model_validator(mode="after")
    def _check_selection(self) -> Self:
        given = self.model_fields_set
        if "criterion" in given and self.select is None:
            raise ValueError('criterion has no effect without select. Add select = "backward", or remove it')
        for key, criterion in (("p_value", "p-value"), ("odds_ratio", "effect-size")):
            if key in given and criterion not in self.criterion and not (key == "p_value" and self.polynomials):
                raise ValueError(f'{key} has no effect without criterion = "{criterion}". Add that, or remove it')
        if self.select == "fast-backward" and "effect-size" in self.criterion:
            raise ValueError('effect sizes need a refit at each step. Use select = "backward"')
        if self.method == "linear" and "effect-size" in self.criterion:
            raise ValueError("a measurement has no odds ratios to select by. Use another criterion")
        if self.method == "multinomial" and self.shrink:
            raise ValueError("a multinomial model has no single slope to shrink. Remove shrink")
        if both := set(self.polynomials) & {*self.splines, *(name for each in self.interactions for name in each)}:
            raise ValueError(f'"{min(both)}" is in polynomials, and also in splines or interactions. Keep one')
        return self

    def curved(self) -> dict[str, list[str]]:
        return super().curved() | {"polynomials": self.polynomials}

    def parameters_of(self, rows: Rows, names: list[str]) -> int:
        each = super().parameters_of(rows, names) + 3 * len(self.polynomials)
        return each * family_of(rows).equations

    def fit_to(self, rows: Rows, names: list[str], like: Fitted | None) -> Fitted:
        fill, start = fill_values(rows, names, like is not None), like.warm_start if like else None
        estimation = self._estimate(rows, fill, like is not None, start)
        full, shrinkage = estimation.full, 1.0
        estimates = dict(zip(full.regression.names, full.spread(full.plain.estimates).T, strict=True))
        if self.shrink == "heuristic":
            shrinkage = estimation.heuristic_shrinkage()
        elif self.shrink:
            once = self.model_copy(update={"imputations": None})
            shrinkage = bootstrap_shrinkage(
                estimation, lambda drawn: once._estimate(drawn, fill, True, estimates), SHRINKAGE_RESAMPLES, self.seed
            )
        shrinkage = min(max(shrinkage, 0), 1)
        model = estimation.model(fill, shrinkage, bool(self.imputations))
        notices = {Notice.SEPARATION} if estimation.separated else set()
        if len(full.plain.estimable) > len(full.columns) and any(_lacks_a_level(rows, name) for name in names):
            notices.add(Notice.ABSENT_LEVEL)
        return Fitted(
            self.title,
            model,
            lambda: explain_regression(model, estimation, shrinkage, self.splines),
            frozenset(notices),
            None if full.separated else estimates,
        )

    def _estimate(
        self, rows: Rows, fill: dict[str, float], resampled: bool, like: dict[str, Floats] | None
    ) -> Estimation:
        names, family = list(fill), family_of(rows, resampled, getattr(self, "ties", None))
        expansion, terms = Expansion(rows.predictors, self.knots(rows, names)), self.terms(names)
        if (width := 1 + sum(len(expansion.names(term)) for term in terms)) >= rows.sampling.rows:
            raise FitError(
                f'Model "{self.title}" has {width} parameters and only {len(rows)} rows. '
                'Use fewer predictors, a screen, or method = "lasso".'
            )
        completed = [filled(rows.columns, fill)]
        if self.imputations:
            completed = multiply_imputed(rows, fill, self.imputations, self.seed)
        regression = Regression(family, completed[0], expansion, terms)
        zeros = np.zeros(family.equations)
        full = regression.fit(terms, np.array([like.get(name, zeros) for name in regression.names]).T if like else None)
        first, direction = full, self.select
        if bent := [name for name in self.polynomials if name in fill]:
            together = (self.select, self.criterion) == ("backward", "p-value")
            first, direction = choose_polynomials(full, bent, self.p_value, together), None if together else direction
        start = None if first.separated else first.spread(first.plain.estimates)
        others = (Regression(family, each, first.regression.expansion, terms) for each in completed[1:])
        fits, steps = [first, *(other.fit(first.terms, start) for other in others)], list[Step]()
        if direction:
            selected = [select(fit, direction, Rule(self.criterion, self.p_value, self.odds_ratio)) for fit in fits]
            votes = Counter(term for fit, _ in selected for term in fit.terms)
            kept = [term for term in terms if 2 * votes[term] >= len(fits)]
            fits = [fit if set(fit.terms) == set(kept) else fit.refit(kept) for fit, _ in selected]
            steps = selected[0][1] if len(fits) == 1 else []
        return Estimation(fits, full, steps, getattr(self, "firth", False))

    def describe_fit(self) -> str:
        text = self.opening + (" with Firth's penalty" if getattr(self, "firth", False) else "") + self.describe_terms()
        if self.polynomials:
            text += f", with fractional polynomials of up to second degree for {', '.join(self.polynomials)}"
        if self.select:
            significant = f"p < {self.p_value:g}"
            large = "a ratio under {:g} or over {:g}".format(*self.odds_ratio)
            rule = {
                "p-value": significant,
                "effect-size": large,
                "p-value-and-effect-size": f"{significant} and {large}",
            }
            text += f". Terms were chosen by {SELECTION_NAMES[self.select]} on "
            text += rule.get(self.criterion, self.criterion.upper())
            text += ", and kept if chosen in half of the imputations." if self.imputations else "."
        else:
            text += "." if self.screen else ". All candidate predictors were kept."
        return text + (f" The coefficients were shrunk by one factor ({self.shrink})." if self.shrink else "")


class LogisticRecipe(RegressionRecipe):
    opening, outcomes = "Logistic regression", ("binary",)
    method: Literal["logistic"] = "logistic"
    firth: bool = False  # under separation it is used anyway


class LinearRecipe(RegressionRecipe):
    opening, outcomes = "Linear regression", ("continuous",)
    method: Literal["linear"] = "linear"


class CoxRecipe(RegressionRecipe):
    opening, outcomes = "Proportional-hazards regression", ("time-to-event",)
    method: Literal["cox"] = "cox"
    ties: Ties | None = None  # Efron's, or with competing events Breslow's


class OrdinalRecipe(RegressionRecipe):
    opening, outcomes = "Proportional-odds regression", ("ordinal",)
    method: Literal["ordinal"] = "ordinal"


class MultinomialRecipe(RegressionRecipe):
    opening, outcomes = "Multinomial logistic regression", ("multinomial",)
    method: Literal["multinomial"] = "multinomial"


def _lacks_a_level(rows: Rows, name: str) -> bool:
    predictor = rows.predictors[name]
    return isinstance(predictor, Category) and len(rows.columns[name].tally(None)[0]) < len(predictor.levels)
