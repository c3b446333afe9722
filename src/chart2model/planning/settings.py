"""The `[plan]` section of a study file."""

import datetime
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from chart2model.errors import suggestion
from chart2model.records.section import Section

Level = Literal["low", "medium", "high"]
Share = Annotated[float, Field(gt=0, lt=1)]

# The eleven sources of Carrell and others (2024), table 1.
CLINICAL = {
    "no_definitive_test": "No definitive diagnostic test",
    "no_consensus": "No consensus on the criteria",
    "competing_diagnoses": "Competing diagnoses",
    "limited_resources": "Limited knowledge, time or technology",
}
DATA = {
    "heterogeneity": "Data heterogeneity",
    "obscurity": "Data obscurity",
    "imprecision": "Data imprecision",
    "irregularity": "Data irregularity",
    "instability": "Data instability",
    "dimensionality": "High dimensionality",
    "lack_of_structure": "Lack of structure",
}
SOURCES = CLINICAL | DATA


class Rating(Section):
    rating: Level
    note: str = ""


class Milestone(Section):
    step: str
    by: datetime.date


class Risk(Section):
    risk: str
    mitigation: str = ""
    stage: str = ""
    severity: Literal["minor", "major", "fatal"] = "major"


class Exploratory(Section):
    charts: int = Field(ge=1)
    cases: int = Field(ge=0)
    unclear: int = Field(default=0, ge=0)
    findings: str = ""

    @model_validator(mode="after")
    def _adds_up(self) -> Self:
        if self.cases + self.unclear > self.charts:
            raise ValueError("cases and unclear add up to more than charts")
        return self


class PlanSection(Section):
    objective: str = ""
    case_definition: str = ""
    ppv: Share | None = None
    sensitivity: Share | None = None
    width: Share = 0.2
    prevalence: Share | None = None
    candidates: int | None = Field(default=None, ge=0)
    parameters: int | None = Field(default=None, ge=1)
    c_statistic: float = Field(default=0.85, gt=0.5, lt=1)
    minutes_per_chart: float | None = Field(default=None, gt=0, le=10_000)
    hours_available: float | None = Field(default=None, gt=0)
    timeline: list[Milestone] = Field(default_factory=list)
    risks: list[Risk] = Field(default_factory=list)
    exploratory: Exploratory | None = None
    complexity: dict[
        str, Annotated[Rating, BeforeValidator(lambda given: {"rating": given} if isinstance(given, str) else given)]
    ] = Field(default_factory=dict)

    @property
    def expected_prevalence(self) -> float | None:
        seen = self.exploratory
        return self.prevalence or ((seen.cases + 0.5) / (seen.charts - seen.unclear + 1) if seen else None)

    @field_validator("complexity")
    @classmethod
    def _names_sources(cls, given: dict[str, Rating]) -> dict[str, Rating]:
        if unknown := next((name for name in given if name not in SOURCES), None):
            raise ValueError(f'"{unknown}" is not known.{suggestion(unknown, SOURCES)} They are: {", ".join(SOURCES)}')
        return given
