"""Fitness for purpose: the work that a study needs, how complex it is, and whether to go on."""

import math
from dataclasses import asdict, dataclass, field
from functools import cached_property
from importlib import import_module
from typing import Any

from chart2model.errors import counted
from chart2model.exports import ShownAsReport
from chart2model.planning.evidence import Evidence, graded
from chart2model.planning.objections import WAYS_OUT, Reason, objections_to
from chart2model.planning.precision import charts_for_width
from chart2model.planning.sample_size import binary_sample_size
from chart2model.planning.settings import CLINICAL, DATA, SOURCES, Level, PlanSection
from chart2model.planning.sizing import within_reason

POINTS = {"low": 0.0, "medium": 0.5, "high": 1.0}
USUAL_PERFORMANCE, USUAL_PREVALENCE, USUAL_MINUTES, USUAL_DISPUTES = 0.8, 0.3, 20, 0.1
PRACTICE_REVIEWS = 30


@dataclass(frozen=True)
class Source:
    title: str
    team: Level | None
    note: str
    records: Level | None
    evidence: str

    @property
    def points(self) -> float | None:
        """The worse of the two."""
        return max((POINTS[level] for level in (self.team, self.records) if level), default=None)


@dataclass(frozen=True)
class Plan(ShownAsReport):
    title: str
    settings: PlanSection
    evidence: Evidence | None = field(repr=False)  # it has a row for each candidate
    candidates: int | None
    parameters: int  # 0 if no model is fitted
    extra_reviews: float  # the share of charts that are read again
    remarks: list[str]

    @property
    def prevalence(self) -> float:
        return self.settings.expected_prevalence or USUAL_PREVALENCE

    @cached_property
    @within_reason()
    def charts(self) -> dict[str, int]:
        """Cross-validation lets the same charts serve both ends, so the larger number is enough."""
        plan = self.settings
        ppv, sensitivity = plan.ppv or USUAL_PERFORMANCE, plan.sensitivity or USUAL_PERFORMANCE
        found = {
            "evaluation": charts_for_width(plan.width, ppv=ppv, sensitivity=sensitivity, prevalence=self.prevalence).n
        }
        if self.parameters:
            found["development"] = binary_sample_size(self.parameters, self.prevalence, c_statistic=plan.c_statistic).n
        return found | {"needed": max(found.values())}

    @property
    def hours(self) -> int:
        seen = self.settings.exploratory
        disputes = max(seen.unclear / seen.charts if seen else 0, USUAL_DISPUTES)
        reviews = self.charts["needed"] * (1 + self.extra_reviews + disputes) + PRACTICE_REVIEWS
        return math.ceil(reviews * (self.settings.minutes_per_chart or USUAL_MINUTES) / 60)

    @property
    def assumptions(self) -> list[str]:
        plan = self.settings
        basis = (
            "as given"
            if plan.prevalence
            else "from the exploratory review"
            if plan.exploratory
            else "a guess: set plan.prevalence"
        )
        minutes = (
            f"{plan.minutes_per_chart:g} minutes"
            if plan.minutes_per_chart
            else f"{USUAL_MINUTES} minutes (a guess: set plan.minutes_per_chart)"
        )
        found = [
            f"{self.prevalence:.0%} of candidates are cases ({basis}).",
            f"Intervals for PPV and sensitivity that are {plan.width:g} wide take {self.charts['evaluation']:,} charts "
            "in a simple random sample. Sampling by a good score takes fewer.",
            f"A chart takes {minutes}. The hours include second reviews, checks, adjudication and practice.",
        ]
        if self.parameters:
            found.insert(
                2,
                f"A model of {counted(self.parameters, 'parameter')} with a c-statistic of {plan.c_statistic:g} "
                f"takes {self.charts['development']:,} charts, by Riley’s criteria.",
            )
        return found + self.remarks

    @property
    def features_per_case(self) -> float | None:
        """Per chart of the rarer class, among those that would be reviewed."""
        features = max(self.parameters, self.evidence.features if self.evidence else 0)
        charts = min(self.charts["needed"], self.candidates or self.charts["needed"])
        return features / (charts * min(self.prevalence, 1 - self.prevalence)) if features else None

    @cached_property
    def sources(self) -> dict[str, Source]:
        shown = self.evidence.ratings() if self.evidence else {}
        if (ratio := self.features_per_case) and self.evidence:
            shown["dimensionality"] = graded(ratio, 0.2, 1), f"Features for each chart of the rarer class: {ratio:.2g}."
        if seen := self.settings.exploratory:
            text = f"{seen.unclear} of {seen.charts} exploratory charts were unclear."
            shown["competing_diagnoses"] = graded(seen.unclear / seen.charts, 0.1, 0.2), text
        found = {}
        for name, title in SOURCES.items():
            team = self.settings.complexity.get(name)
            found[name] = Source(
                title, team.rating if team else None, team.note if team else "", *shown.get(name, (None, ""))
            )
        return found

    @cached_property
    def complexity(self) -> dict[str, float | None]:
        """From 0 to 1: halfway between the mean source and the worst, since one bad source can sink a study."""
        found: dict[str, float | None] = {}
        for axis, names in (("clinical", CLINICAL), ("data", DATA)):
            points = [each for name in names if (each := self.sources[name].points) is not None]
            found[axis] = round((sum(points) / len(points) + max(points)) / 2, 3) if points else None
        return found

    @cached_property
    def objections(self) -> list[Reason]:
        return objections_to(self)

    @property
    def decision(self) -> str:
        return self.objections[0].verdict if self.objections else "go"

    @property
    def reasons(self) -> list[str]:
        supply = (
            "How many candidates there are is not yet known."
            if self.candidates is None
            else f"There are {self.candidates:,} candidates for {self.charts['needed']:,} charts."
        )
        return [reason.text for reason in self.objections] or [
            "Clinical and data complexity are not both high, and no serious risk lacks a mitigation.",
            supply,
        ]

    @property
    def ways_out(self) -> list[str]:
        return [
            WAYS_OUT[name] for name in dict.fromkeys(name for reason in self.objections for name in reason.ways_out)
        ]

    def _report_html(self) -> str:
        return str(import_module("chart2model.report.planning").plan_page(self))

    def to_dict(self) -> dict[str, Any]:
        return {
            "decision": self.decision,
            "reasons": self.reasons,
            "ways_out": self.ways_out,
            "candidates": self.candidates,
            "charts": self.charts,
            "hours": self.hours,
            "assumptions": self.assumptions,
            "features_per_case": self.features_per_case,
            "complexity": self.complexity | {"sources": {name: asdict(each) for name, each in self.sources.items()}},
            "records": self.evidence and self.evidence.to_dict(),
            "plan": self.settings.model_dump(mode="json", exclude={"complexity"}),
        }
