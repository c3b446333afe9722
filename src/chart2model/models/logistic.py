"""The recipe for logistic regression: impute, place knots, select, fit."""

import re
from itertools import combinations, pairwise
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from chart2model.errors import FitError, StudyError, suggestion
from chart2model.fitting.arrays import Floats
from chart2model.fitting.firth import with_refitted_intercept
from chart2model.fitting.logistic import EXACT, RESAMPLED_PER_ROW
from chart2model.fitting.splines import default_knots
from chart2model.models.explanation import Explanation, Step
from chart2model.models.imputation import fill_value, filled
from chart2model.models.logistic_explanation import explain_logistic
from chart2model.models.logistic_parameters import FittedTerm, LogisticParameters
from chart2model.models.model import Model
from chart2model.models.predictors import Category
from chart2model.models.recipe import Fitted, Notice, Recipe
from chart2model.models.regression import Regression, TermFit
from chart2model.models.rows import Rows
from chart2model.models.selection import Criterion, Direction, Rule, select
from chart2model.models.terms import Expansion, Term, term_name

SELECTION_NAMES = {
    "backward": "backward elimination",
    "forward": "forward selection",
    "both": "two-way stepwise selection, starting from the empty model,",
    "fast-backward": "fast backward elimination",
}


class LogisticRecipe(Recipe):
    method: Literal["logistic"] = "logistic"
    splines: dict[str, int | list[float]] = Field(default_factory=dict)
    interactions: list[Annotated[list[str], Field(min_length=2)]] = Field(default_factory=list)
    select: Direction | None = None
    criterion: Criterion = "aic"
    p_value: float = Field(0.05, gt=0, lt=1)
    odds_ratio: tuple[Annotated[float, Field(gt=0, lt=1)], Annotated[float, Field(gt=1)]] = (0.9, 1.1)
    firth: bool = False  # under separation it is used anyway

    @field_validator("interactions", mode="before")
    @classmethod
    def _split_products(cls, interactions: Any) -> Any:
        if not isinstance(interactions, list):
            return interactions
        return [re.split(r"\s*[:*]\s*", each.strip()) if isinstance(each, str) else each for each in interactions]

    @field_validator("splines")
    @classmethod
    def _check_knots(cls, splines: dict[str, int | list[float]]) -> dict[str, int | list[float]]:
        for name, knots in splines.items():
            if not (
                3 <= knots <= 7
                if isinstance(knots, int)
                else len(knots) >= 3 and all(a < b for a, b in pairwise(knots))
            ):
                raise ValueError(f'give "{name}" from 3 to 7 knots, or list at least three in rising order')
        return splines

    @model_validator(mode="after")
    def _check_selection(self) -> Self:
        given = self.model_fields_set
        if "criterion" in given and self.select is None:
            raise ValueError('criterion has no effect without select. Add select = "backward", or remove it')
        for key, criterion in (("p_value", "p-value"), ("odds_ratio", "effect-size")):
            if key in given and criterion not in self.criterion:
                raise ValueError(f'{key} has no effect without criterion = "{criterion}". Add that, or remove it')
        if self.select == "fast-backward" and "effect-size" in self.criterion:
            raise ValueError('effect sizes need a refit at each step. Use select = "backward"')
        return self

    def fit(self, rows: Rows, like: Fitted | None = None) -> Fitted:
        names = self.candidates(rows)
        # A resample's model only meets rows of this study, so it needs no fill where the study has no gaps.
        fill = {
            name: 0.0 if like and not rows.columns[name].may_have_gaps else fill_value(rows, name) for name in names
        }
        expansion = Expansion(rows.predictors, self._knots(rows))
        regression = Regression(
            rows,
            filled(rows.columns, fill),
            expansion,
            self._terms(rows),
            RESAMPLED_PER_ROW * rows.sampling.rows if like else EXACT,
        )
        if len(regression.x) >= rows.sampling.rows:
            raise FitError(
                f'Model "{self.title}" has {len(regression.x)} parameters and only {len(rows)} rows. '
                "Use fewer predictors."
            )
        start = (
            np.array([like.warm_start.get(name, 0) for name in regression.names]) if like and like.warm_start else None
        )
        full = regression.fit(regression.terms, start)
        chosen, steps = full, list[Step]()
        if self.select:
            chosen, steps = select(full, self.select, Rule(self.criterion, self.p_value, self.odds_ratio))
        penalised = self.firth or chosen.separated
        model = _as_model(
            chosen, with_refitted_intercept(chosen.firth) if penalised else chosen.plain.coefficients, fill
        )

        def explain() -> Explanation:
            return explain_logistic(model, chosen, full, penalised, steps, self.splines)

        notices = {Notice.SEPARATION} if chosen.separated else set()
        if len(full.columns) < len(regression.x) and any(_lacks_a_level(rows, name) for name in names):
            notices.add(Notice.ABSENT_LEVEL)
        estimates = dict(zip(regression.names, full.spread(full.plain.coefficients), strict=True))
        return Fitted(self.title, model, explain, frozenset(notices), None if full.separated else estimates)

    def parameters_considered(self, rows: Rows) -> int:
        names = self.candidates(rows)
        for key, used in (("splines", self.splines), ("interactions", [n for each in self.interactions for n in each])):
            for name in used:
                if name not in names:
                    raise StudyError(
                        f'Model "{self.title}": {key} names "{name}", which is not one of its predictors.'
                        + suggestion(name, names)
                    )
        for name in self.splines:
            if isinstance(rows.predictors[name], Category):
                raise StudyError(f'Model "{self.title}": "{name}" holds categories, so it cannot be in splines.')
        expansion = Expansion(rows.predictors, self._knots(rows))
        return sum(len(expansion.names(term)) for term in self._terms(rows))

    def describe(self) -> str:
        text = "Logistic regression" + (" with Firth's penalty" if self.firth else "")
        if self.splines:
            text += f", with restricted cubic splines for {', '.join(self.splines)}"
        if self.interactions:
            text += f", and the interactions {', '.join(term_name(tuple(each)) for each in self.interactions)}"
        if not self.select:
            return f"{text}. All candidate predictors were kept."
        significant = f"p < {self.p_value:g}"
        large = "an odds ratio under {:g} or over {:g}".format(*self.odds_ratio)
        rule = {"p-value": significant, "effect-size": large, "p-value-and-effect-size": f"{significant} and {large}"}
        criterion = rule.get(self.criterion, self.criterion.upper())
        return f"{text}. Terms were chosen by {SELECTION_NAMES[self.select]} on {criterion}."

    def _terms(self, rows: Rows) -> list[Term]:
        names = self.candidates(rows)
        products = [sorted(set(each), key=names.index) for each in self.interactions]
        joint = [term for each in products for size in range(2, len(each) + 1) for term in combinations(each, size)]
        return [(name,) for name in names] + sorted(dict.fromkeys(joint), key=len)

    def _knots(self, rows: Rows) -> dict[str, list[float]]:
        knots = {
            name: default_knots(*rows.columns[name].tally(rows.sampling.copies), asked)
            if isinstance(asked, int)
            else asked
            for name, asked in self.splines.items()
        }
        return {name: places for name, places in knots.items() if places}


def _lacks_a_level(rows: Rows, name: str) -> bool:
    predictor = rows.predictors[name]
    return isinstance(predictor, Category) and len(rows.columns[name].tally(None)[0]) < len(predictor.levels)


def _as_model(fit: TermFit, centred: Floats, fill: dict[str, float]) -> Model:
    regression = fit.regression
    coefficients = fit.spread(centred)
    terms = [
        FittedTerm(
            predictors=term,
            columns=regression.expansion.names(term),
            coefficients=coefficients[regression.blocks[term]].tolist(),
        )
        for term in fit.terms
        if len(fit.positions(term))
    ]
    used = [name for name in fill if any(name in term.predictors for term in terms)]
    return Model(
        outcome=regression.rows.target,
        predictors=[regression.rows.predictors[name] for name in used],
        fill={name: fill[name] for name in used},
        parameters=LogisticParameters(
            intercept=coefficients[0] - coefficients @ regression.centres,
            terms=terms,
            knots={name: list(knots) for name, knots in regression.expansion.knots.items() if name in used},
        ),
    )
