"""The `[review]` section of a study file."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from chart2model.features.definitions import Entry
from chart2model.features.selections import FOREVER, Span
from chart2model.records.section import OneOrMore, Section
from chart2model.review.form import MOST_ITEMS, NAME, RESERVED, Form, Item

Aim = Literal["ppv", "sensitivity", "prevalence"]
Design = Literal["score", "stratified", "random"]


class Criterion(Section):
    question: str = Field(min_length=1)
    guidance: str = ""
    terms: OneOrMore[str] = Field(default_factory=list)
    suggest: str | None = None  # a condition on a feature


class ReviewSection(Section):
    question: str = "Is this a case?"
    guidance: str = ""
    criteria: dict[str, Criterion] = Field(default_factory=dict, max_length=MOST_ITEMS)
    at_least: int | None = Field(default=None, ge=1)
    rule: str | None = None
    window: Span = (-FOREVER, FOREVER)
    terms: OneOrMore[str] = Field(default_factory=list)

    design: Design | None = None
    score: OneOrMore[str] = Field(default_factory=list)
    flagged: OneOrMore[str] = Field(default_factory=list)
    strata: OneOrMore[str] = Field(default_factory=list)
    aim: OneOrMore[Aim] = Field(default=["ppv", "sensitivity"], min_length=1)
    prevalence: float = Field(default=0.3, gt=0, lt=1)
    balance: float = Field(default=0, ge=0, le=0.5)
    charts: int | None = Field(default=None, ge=1)
    outside: Annotated[list[Entry], BeforeValidator(lambda one: [one] if isinstance(one, dict) else one)] = []  # noqa: RUF012

    double: float = Field(default=0.1, ge=0, le=1)
    check: float = Field(default=0.05, ge=0, le=1)
    store: str | None = None

    @property
    def form(self) -> Form:
        items = [Item(name, each.question, each.guidance) for name, each in self.criteria.items()]
        rule = self.rule or f"at_least({self.at_least or len(items)}, {', '.join(self.criteria)})"
        if not items:
            return Form(self.question, self.guidance, (Item("is_case", self.question, ""),), "is_case")
        return Form(self.question, self.guidance, tuple(items), rule)

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        for name in self.criteria:
            if not NAME.fullmatch(name) or name in RESERVED:
                raise ValueError(
                    f'a criterion cannot be called "{name}". Use up to 26 lower-case letters, digits and _, '
                    "starting with a letter, and no word that the form or its rule needs"
                )
        if self.rule and self.at_least:
            raise ValueError("give at_least or rule, and not both")
        if (self.rule or self.at_least) and not self.criteria:
            raise ValueError("at_least and rule need criteria, each headed [review.criteria.NAME]")
        if len(self.criteria) > 1 and not (self.rule or self.at_least):
            raise ValueError(
                f"say how many criteria make a case, as in at_least = {len(self.criteria)}, or give a rule"
            )
        if not all(rule.finds_something for rule in self.outside):
            raise ValueError("outside needs codes, terms, a measurement or a risk_factor")
        self.form.verdict({})
        return self
