"""A rule algorithm: conditions that a person wrote. Only the risk that goes with each verdict is learned."""

import operator
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from chart2model.errors import StudyError, suggestion
from chart2model.features.conditions import Condition, parse_condition
from chart2model.fitting.arrays import Floats
from chart2model.metrics.disclosure import FEWEST
from chart2model.models.column import Columns
from chart2model.models.document import Document
from chart2model.models.explanation import Explanation
from chart2model.models.imputation import filled
from chart2model.models.model import Model, Parameters
from chart2model.models.predictors import Category, Number
from chart2model.models.recipe import Fitted, Recipe
from chart2model.models.rows import Rows
from chart2model.models.rule_results import MET, NOT_MET, UNDETERMINED, RuleResults
from chart2model.tables.labels import TRUTH, label_key

# A gap must reach the rule as a gap, so it is filled with what no patient has.
NO_NUMBER, NO_LEVEL = -1e300, "(not recorded)"
SIGNS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt, "=": operator.eq, "!=": operator.ne}
Risk = Annotated[float, Field(ge=0, le=1)]
Predictors = Mapping[str, Number | Category]


def _checked(text: str) -> str:
    parse_condition(text)
    return text


Conditions = list[Annotated[str, AfterValidator(_checked)]]


class Logic(Document):
    all: Conditions = Field(default_factory=list)
    any: Conditions = Field(default_factory=list)
    at_least: int = Field(default=1, ge=1)  # of `any`
    none: Conditions = Field(default_factory=list)

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if not self.names:
            raise ValueError('a rule needs conditions, as in all = ["coded", "lipase >= 3"]')
        if self.at_least > max(len(self.any), 1):
            raise ValueError("at_least is more than the number of conditions in any")
        return self

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(parse_condition(text).name for text in (*self.all, *self.any, *self.none)))

    @property
    def wording(self) -> str:
        parts = {"all of": self.all, f"at least {self.at_least} of": self.any, "none of": self.none}
        return "; and ".join(f"{lead}: {', '.join(own)}" for lead, own in parts.items() if own)

    def verdicts(self, predictors: Predictors, columns: Columns, size: int) -> Floats:
        """A condition on a missing value is undetermined. So is the rule, but only if that condition could turn it."""

        def of(texts: list[str]) -> list[Floats]:
            return [_verdicts(each, predictors[each.name], columns) for each in map(parse_condition, texts)]

        needed = [np.full(size, MET), *of(self.all), *(MET - each for each in of(self.none))]
        if self.any:
            needed.append(np.sort(of(self.any), axis=0)[-self.at_least])
        return np.min(needed, axis=0)


def _verdicts(condition: Condition, predictor: Number | Category, columns: Columns) -> Floats:
    column = columns[condition.name]
    if isinstance(predictor, Category):
        by_level = np.array([_of_level(condition, level) for level in predictor.levels])
        return by_level[column.values.astype(int)]
    holds = SIGNS[condition.sign or ">"](column.values, _number(condition, condition.operand or "0"))
    return np.where(column.values == NO_NUMBER, UNDETERMINED, np.where(holds, MET, NOT_MET))


def _plain(label: str) -> str:
    return TRUTH.get(label_key(label), label_key(label))


def _of_level(condition: Condition, level: str) -> float:
    if level == NO_LEVEL:
        return UNDETERMINED
    sides: Any = (_plain(level), _plain(condition.operand))
    if condition.sign not in ("=", "!="):
        sides = (_number(condition, _plain(level)), float(condition.operand or 0))
    return MET if SIGNS[condition.sign or ">"](*sides) else NOT_MET


def _number(condition: Condition, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise StudyError(
            f'The rule\'s condition on "{condition.name}" compares a label with a number. '
            f'For a category write "{condition.name} = LABEL", and for a number "{condition.name} >= NUMBER".'
        ) from None


class RuleParameters(Parameters, Logic):
    method: Literal["rule"] = "rule"
    risks: tuple[Risk, Risk, Risk]  # where the rule is not met, undetermined and met

    def risk(self, predictors: Predictors, columns: Columns, size: int) -> Floats:
        return np.array(self.risks)[(2 * self.verdicts(predictors, columns, size)).astype(int)]

    def classes(self, predictors: Predictors, columns: Columns, size: int) -> Floats:
        verdicts = self.verdicts(predictors, columns, size)
        return np.where(verdicts == UNDETERMINED, np.nan, verdicts)


class RuleRecipe(Recipe, Logic):
    method: Literal["rule"] = "rule"

    @model_validator(mode="after")
    def _names_its_predictors(self) -> Self:
        object.__setattr__(self, "predictors", self.names)  # frozen, but not yet shared
        return self

    def fit(self, rows: Rows, like: Fitted | None = None) -> Fitted:
        predictors = {name: _with_room_for_gaps(rows.predictors[name]) for name in self.names}
        fill = {
            name: len(own.levels) - 1 if isinstance(own, Category) else NO_NUMBER for name, own in predictors.items()
        }
        verdicts = self.verdicts(predictors, filled(rows.columns, fill), len(rows))
        risks = tuple(_risk(rows, verdicts == verdict) for verdict in (NOT_MET, UNDETERMINED, MET))
        parameters = RuleParameters(risks=risks, **{key: getattr(self, key) for key in Logic.model_fields})  # type: ignore[arg-type]
        model = Model(outcome=rows.target, predictors=list(predictors.values()), fill=fill, parameters=parameters)
        return Fitted(
            self.title, model, lambda: Explanation(model, rule=RuleResults.of(verdicts, rows.outcome, rows.sampling))
        )

    def parameters_considered(self, rows: Rows) -> int:
        for name, sign, operand in map(parse_condition, (*self.all, *self.any, *self.none)):
            own = rows.predictors[name]
            if isinstance(own, Category) and sign in ("=", "!=") and _plain(operand) not in map(_plain, own.levels):
                raise StudyError(
                    f'The rule names "{operand}", and no row has that "{name}".{suggestion(operand, own.levels)}'
                )
        return 2

    def describe(self) -> str:
        return (
            f"The rule is met with {self.wording}. "
            "A patient's risk is the share with the outcome among those with the same verdict."
        )


def _with_room_for_gaps(predictor: Number | Category) -> Number | Category:
    return (
        predictor.model_copy(update={"levels": [*predictor.levels, NO_LEVEL]})
        if isinstance(predictor, Category)
        else predictor
    )


def _risk(rows: Rows, chosen: Any) -> float:
    """With half a patient added to each outcome. Too few patients to be shown get the risk of all."""
    if rows.sampling.patients_among(chosen) < FEWEST:
        chosen = np.ones(len(rows), bool)
    mass = rows.sampling.mass[chosen]
    return float((mass[rows.outcome[chosen] == 1].sum() + 0.5) / (mass.sum() + 1))
