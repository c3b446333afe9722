"""What a feature, a rule of the cohort or an outcome looks for in the records, and when."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PositiveFloat, model_validator

from chart2model.records.code_lists import MOST_CODES, split_code
from chart2model.records.section import OneOrMore, Section

FOREVER = 4_000_000  # days; stands for TOML's inf, which JSON lacks


def _finite(days: Any) -> Any:
    return int(math.copysign(FOREVER, days)) if isinstance(days, int | float) and abs(days) > FOREVER else days


def rising(ends: tuple[Any, Any]) -> tuple[Any, Any]:
    if ends[0] > ends[1]:
        raise ValueError("its first number is above its second. Write the lower one first, as in [-365, 0]")
    return ends


def _checked_code(code: str) -> str:
    split_code(code)
    return code


Days = Annotated[int, BeforeValidator(_finite)]
Span = Annotated[tuple[Days, Days], AfterValidator(rising)]
Duration = Annotated[Days, Field(ge=0)]
Codes = Annotated[OneOrMore[Annotated[str, AfterValidator(_checked_code)]], Field(max_length=MOST_CODES)]
Setting = Literal["inpatient", "emergency", "outpatient", "other"]
Purpose = Literal["phenotype", "prognosis"]


class Selection(Section):
    """Which events, and which findings in notes."""

    codes: Codes = Field(default_factory=list)
    codes_file: str | None = None
    system: str | None = None  # of the file's codes
    except_codes: Codes = Field(default_factory=list)
    descendants: bool = True
    results: OneOrMore[str] = Field(default_factory=list)
    settings: OneOrMore[Setting] = Field(default_factory=list)

    terms: OneOrMore[str] = Field(default_factory=list)
    terms_file: str | None = None
    mentions: Literal["asserted", "current", "negated", "uncertain", "other_person", "all"] = "asserted"
    sections: OneOrMore[str] = Field(default_factory=list)
    measurement: str | None = None
    risk_factor: str | None = None
    indicators: OneOrMore[str] = Field(default_factory=list)
    note_types: OneOrMore[str] = Field(default_factory=list)

    unit: str | None = None
    conversions: dict[str, PositiveFloat] = Field(default_factory=dict)
    per: Literal["upper_limit", "year", "note", "1000_words"] | None = None
    upper_limit: float | None = Field(default=None, gt=0)
    at_least: float | None = None
    above: float | None = None
    at_most: float | None = None
    below: float | None = None

    gap: Duration = 0
    carry_over: bool = False

    @property
    def has_threshold(self) -> bool:
        return any(each is not None for each in (self.at_least, self.above, self.at_most, self.below))

    @property
    def uses_values(self) -> bool:
        return self.has_threshold

    @property
    def uses_notes(self) -> bool:
        return bool(self.terms or self.terms_file or self.measurement or self.risk_factor)

    @property
    def finds_something(self) -> bool:
        return bool(self.codes or self.codes_file or self.uses_notes)

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        coded, worded = bool(self.codes or self.codes_file), bool(self.terms or self.terms_file)
        problems = {
            "a measurement from notes cannot be combined with codes, terms or a risk factor": self.measurement
            and (coded or worded or self.risk_factor),
            "terms and risk factors have no values. Count them, or name a measurement": self.uses_values
            and (worded or self.risk_factor),
            "unit and conversions are for codes": (self.unit or self.conversions) and not coded,
            "conversions needs the unit that they convert to": self.conversions and not self.unit,
            'upper_limit is used only with per = "upper_limit"': self.upper_limit and self.per != "upper_limit",
            'per = "upper_limit" needs a summary of values, or a threshold such as at_least': self.per == "upper_limit"
            and not self.uses_values,
            "results and except_codes need codes": (self.results or self.except_codes) and not coded,
            "sections and mentions need terms": (self.sections or self.mentions != "asserted") and not worded,
            "indicators needs a risk_factor": self.indicators and not self.risk_factor,
        }
        for problem, present in problems.items():
            if present:
                raise ValueError(problem)
        return self


class Windowed(Selection):
    window: Span | None = None  # by default, all that the study's purpose allows
    anchor: Literal["index", "admission", "discharge", "stay"] = "index"

    def days(self, purpose: Purpose) -> tuple[int, int]:
        if self.window or self.anchor == "stay":
            return self.window or (0, 0)
        return -FOREVER, 0 if purpose == "prognosis" and self.anchor != "admission" else FOREVER
