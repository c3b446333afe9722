"""What a fitted model can say about itself, in a form that any method can fill and the report can show."""

from dataclasses import dataclass, field
from typing import Any

from chart2model.metrics.metric import Curve, Metric, finite
from chart2model.models.model import Model
from chart2model.models.predictors import Category, Number


@dataclass(frozen=True)
class Coefficient:
    column: str
    value: Metric
    standard_error: float


@dataclass(frozen=True)
class Contrast:
    predictor: str
    comparison: str
    value: Metric  # a ratio or, for a measurement, a difference


@dataclass(frozen=True)
class TermTest:
    term: str
    chi_square: float
    df: int
    p: float


@dataclass(frozen=True)
class Step:
    """A term entering or leaving. Under fast backward selection, the test is of all terms dropped so far."""

    added: bool
    test: TermTest


@dataclass(frozen=True)
class Effect:
    """Risk along one predictor, the others being typical. There is a curve for each value of an interacting one."""

    predictor: Number | Category
    curves: dict[str, Curve]


@dataclass(frozen=True)
class Member:
    """A learner in a Super Learner."""

    name: str
    loss: float
    weight: float


@dataclass(frozen=True)
class Explanation:
    model: Model  # with what is too slow to work out in resamples, such as a covariance
    equation: list[str] = field(default_factory=list)
    coefficients: list[Coefficient] = field(default_factory=list)
    contrasts: list[Contrast] = field(default_factory=list)
    tests: list[TermTest] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    effects: list[Effect] = field(default_factory=list)
    variance_inflation: dict[str, float] = field(default_factory=dict)
    summary: dict[str, float] = field(default_factory=dict)
    concerns: list[str] = field(default_factory=list)
    ratio: str = "odds ratio"  # what the contrasts are
    proportional_hazards: list[TermTest] = field(default_factory=list)
    importance: dict[str, float] = field(default_factory=dict)  # shares, largest first
    tuned: dict[str, float | str] = field(default_factory=dict)
    dropped: dict[str, str] = field(default_factory=dict)  # predictors that pre-processing removed, and why
    members: list[Member] = field(default_factory=list)
    rule: Any = None  # a rule's own results
    strata: dict[str, "Explanation"] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        def test_dict(test: TermTest) -> dict[str, Any]:
            return {"term": test.term, "chi_square": finite(test.chi_square), "df": test.df, "p": finite(test.p)}

        optional = {
            "proportional_hazards": [test_dict(test) for test in self.proportional_hazards],
            "rule": self.rule and self.rule.to_dict(),
            "tuned": self.tuned,
            "dropped": self.dropped,
            "learners": {each.name: {"loss": finite(each.loss), "weight": each.weight} for each in self.members},
            "strata": {name: each.to_dict() for name, each in self.strata.items()},
        }
        return {
            "predictors": self.model.names,
            "coefficients": {
                each.column: each.value.to_dict() | {"standard_error": finite(each.standard_error)}
                for each in self.coefficients
            },
            self.ratio.replace(" ", "_") + "s": [
                {"predictor": each.predictor, "comparison": each.comparison, **each.value.to_dict()}
                for each in self.contrasts
            ],
            "wald_tests": [test_dict(test) for test in self.tests],
            "selection": [
                {"step": "added" if step.added else "dropped", **test_dict(step.test)} for step in self.steps
            ],
            "variance_inflation": {name: finite(value) for name, value in self.variance_inflation.items()},
            "fit": {name: finite(value) for name, value in self.summary.items()},
            "importance": self.importance,
            "warnings": self.concerns,
        } | {key: value for key, value in optional.items() if value}
