"""The further questions: the `[evaluation]` table of a study file, and the options of `evaluate`."""

import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from chart2model.metrics.misclassification import LaterStudy
from chart2model.metrics.pooling import Method
from chart2model.metrics.threshold_choice import Goal
from chart2model.records.section import OneOrMore, Section

Share = Annotated[float, Field(gt=0, lt=1)]
Need = Literal["ppv", "sensitivity", "specificity", "npv", "f1", "c_statistic"]


class Planned(Section):
    patients: int = Field(gt=1, le=10**10)
    risk: Share
    risk_ratio: float = Field(2, gt=0)
    exposed: Share = 0.5

    @property
    def study(self) -> LaterStudy:
        return LaterStudy(self.patients, self.risk, self.risk_ratio, self.exposed)


class Questions(Section):
    goal: str | None = None
    needs: dict[Need, Share] = Field(default_factory=dict)
    prevalence: OneOrMore[Share] = Field(default_factory=list)
    cuts: list[Share] = Field(default_factory=list, max_length=9)
    partial_auc: Share | None = None
    later_study: Planned | None = None
    by: OneOrMore[str] = Field(default_factory=list)
    site: str | None = None
    pooling: Method = "reml-hartung-knapp"
    date: str | None = None
    provider: str | None = None
    unreviewed: bool = False
    intervals: Literal["default", "wald"] = "default"

    @model_validator(mode="before")
    @classmethod
    def _one_prevalence(cls, given: Any) -> Any:
        single = isinstance(given, dict) and isinstance(given.get("prevalence"), float)
        return given | {"prevalence": [given["prevalence"]]} if single else given

    @model_validator(mode="after")
    def _can_be_answered(self) -> Self:
        """Both raise `StudyError`, before any long work."""
        _ = self.aim, self.later_study and self.later_study.study
        return self

    @property
    def aim(self) -> Goal | None:
        return None if self.goal is None else Goal.parse(self.goal)

    @property
    def columns(self) -> list[str]:
        return [name for name in (*self.by, self.site, self.date, self.provider) if name]

    @property
    def needs_risks(self) -> bool:
        asked = (self.goal, self.needs, self.prevalence, self.cuts, self.partial_auc, self.later_study)
        return any((*asked, self.date, self.provider, self.unreviewed))


class StudyQuestions(Questions):
    threshold: Share | None = None
    across_sites: bool = True
    test_sites: OneOrMore[str | int] = Field(default_factory=list)
    test_from: datetime.date | None = None

    @model_validator(mode="after")
    def _has_one_threshold(self) -> Self:
        if self.goal and self.threshold:
            raise ValueError("give either a goal or a threshold")
        return self
