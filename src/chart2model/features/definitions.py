"""What a study says about its cohort, features and outcome. A saved model carries the same documents."""

import datetime
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from chart2model.features.selections import FOREVER, Codes, Duration, Purpose, Selection, Span, Windowed, rising
from chart2model.records.section import OneOrMore, Section
from chart2model.records.source import RecordSettings
from chart2model.tables.settings import Limits

MOST_FEATURES, MOST_WINDOWS = 200_000, 100  # the second for one set of frequent codes

Count = Literal["count", "any", "days", "days_since_first", "days_since_last"]
Value = Literal["first", "last", "min", "max", "mean", "median", "sum", "sd", "change"]
Summary = Literal[Count, Value, "notes", "episodes", "days_covered"]
Utilisation = Literal["visits", "inpatient_stays", "emergency_visits", "contact_days", "notes", "note_words"]
Standard = Literal[
    "age",
    "sex",
    "race",
    "ethnicity",
    "setting",
    "era",
    "year",
    "entry",
    "observed_days",
    "length_of_stay",
    "died",
    Utilisation,
]
VALUE_SUMMARIES: tuple[str, ...] = get_args(Value)
TALLIES = ("count", "days", "notes", "episodes", "days_covered")
OF_EPISODES = ("episodes", "days_covered")
CATEGORIES = ("sex", "race", "ethnicity", "setting", "era", "entry")


class Feature(Windowed):
    standard: Standard | None = None
    eras: dict[str, datetime.date] = Field(default_factory=dict)
    concepts: str | None = None  # a term list, which makes a feature of each concept
    summary: Summary = "count"
    log: bool = False
    otherwise: float | None = None
    label: str | None = None

    @property
    def uses_values(self) -> bool:
        return self.has_threshold or self.summary in VALUE_SUMMARIES

    @property
    def is_yes_or_no(self) -> bool:
        return self.summary == "any" or (self.has_threshold and self.summary in VALUE_SUMMARIES)

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if sum(map(bool, (self.standard, self.concepts, self.finds_something))) != 1:
            raise ValueError("give it codes, terms, a measurement or a risk_factor; or concepts; or standard")
        if self.has_threshold and self.summary in ("sd", "change"):
            raise ValueError(f"a threshold cannot be put on {self.summary}")
        if self.per not in (None, "upper_limit") and self.summary not in (*TALLIES, "sum"):
            raise ValueError(f'per = "{self.per}" is for counts')
        if self.summary == "notes" and (self.codes or self.codes_file):
            raise ValueError('summary = "notes" is for what is found in notes')
        if self.standard in CATEGORIES and (self.log or self.per):
            raise ValueError(f"{self.standard} is a category, and has no logarithm or rate")
        if self.standard and self.summary != "count":
            raise ValueError("a standard feature takes no summary")
        return self


class FrequentCodes(Section):
    """A column for every frequent code, window and summary."""

    every_code: Literal[True]
    systems: OneOrMore[str] = Field(default_factory=list)
    except_codes: Codes = Field(default_factory=list)
    characters: int | None = Field(default=None, ge=1, le=20)  # to which ICD and ATC codes are cut
    windows: list[Span] = Field(min_length=1, max_length=MOST_WINDOWS)
    summaries: OneOrMore[Literal["count", "any", "days", Value]] = ["count"]  # noqa: RUF012
    min_patients: int = Field(default=5, ge=1, lt=2**32)
    most: int | None = Field(default=None, ge=1)


class Entry(Selection):
    name: str = ""


class Criterion(Windowed):
    name: str = ""
    days_with: int = Field(default=1, ge=1)


class CohortRule(Section):
    entry: Annotated[list[Entry], BeforeValidator(lambda one: [one] if isinstance(one, dict) else one)] = []  # noqa: RUF012
    episodes: Literal["first", "every"] = "first"
    washout: Duration = 0
    dates: Annotated[tuple[datetime.date, datetime.date], AfterValidator(rising)] | None = None
    age: Span | None = None
    sex: Literal["female", "male"] | None = None
    observed_before: Duration | None = None
    observed_after: Duration | None = None
    include: list[Criterion] = Field(default_factory=list)
    exclude: list[Criterion] = Field(default_factory=list)

    @model_validator(mode="after")
    def _rules_find_something(self) -> Self:
        rules = (*self.entry, *self.include, *self.exclude)
        if not all(rule.finds_something for rule in rules):
            raise ValueError("each entry, include and exclude needs codes, terms, a measurement or a risk_factor")
        if any(rule.per not in (None, "upper_limit") for rule in rules):
            raise ValueError('in the cohort, per can only be "upper_limit"')
        return self


class Outcome(Selection):
    """An outcome that is read from the records: an event within a window, or the time to it."""

    window: Span | None = None
    horizon: float | None = Field(default=None, gt=0, le=FOREVER)
    death: Literal["competes", "censors", "counts"] = "competes"
    until: datetime.date | None = None
    incomplete: Literal["drop", "no event"] | None = None

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if (self.window is None) == (self.horizon is None):
            raise ValueError("give a window, for an event within it, or a horizon, for the time to the event")
        if not self.finds_something and self.death != "counts":
            raise ValueError('give it codes or terms, or death = "counts"')
        return self


class Definitions(Section):
    purpose: Purpose = "phenotype"
    cohort: CohortRule = Field(default_factory=CohortRule)
    features: dict[str, Feature] = Field(default_factory=dict, max_length=MOST_FEATURES)
    frequent: dict[str, FrequentCodes] = Field(default_factory=dict)
    outcome: Outcome | None = None
    limits: Limits = "limit"
    # Only in a saved model:
    reading: RecordSettings | None = None
    usual: dict[str, float] = Field(default_factory=dict)  # roughly, the share of rows in which each found something

    def selections(self) -> dict[str, Selection]:
        """By where each stands in the study file."""
        cohort = self.cohort
        found: dict[str, Selection] = {f"features.{name}": each for name, each in self.features.items()}
        for key, rules in (("entry", cohort.entry), ("include", cohort.include), ("exclude", cohort.exclude)):
            found |= {f"cohort.{key}[{number}]": rule for number, rule in enumerate(rules, 1)}
        return found | ({"outcome": self.outcome} if self.outcome else {})

    def with_selections(self, changed: dict[str, Any]) -> Self:
        def rules(key: str) -> list[Any]:
            return [changed.get(f"cohort.{key}[{n}]", rule) for n, rule in enumerate(getattr(self.cohort, key), 1)]

        return self.changed(
            features={name: changed.get(f"features.{name}", each) for name, each in self.features.items()},
            cohort=self.cohort.changed(**{key: rules(key) for key in ("entry", "include", "exclude")}),
            outcome=changed.get("outcome", self.outcome),
        )

    @model_validator(mode="after")
    def _a_prognosis_cannot_see_ahead(self) -> Self:
        if self.purpose != "prognosis":
            return self
        ahead = [
            where
            for where, each in self.selections().items()
            if isinstance(each, Windowed) and each.anchor != "admission" and each.days(self.purpose)[1] > 0
        ]
        ahead += [f"features.{name}" for name, each in self.frequent.items() if max(e for _, e in each.windows) > 0]
        if ahead:
            raise ValueError(
                f"the window of {ahead[0]} reaches past the index date, and a prognosis may use nothing recorded "
                'after it. End the window at 0, or set purpose = "phenotype"'
            )
        if self.cohort.observed_after:
            raise ValueError(
                "cohort.observed_after picks patients by their future, which a prognosis may not. Remove it"
            )
        if self.outcome and self.outcome.window and self.outcome.window[0] < 1:
            raise ValueError("a prognosis's outcome starts the day after the index date. Start outcome.window at 1")
        return self
