"""Calling patients positive: at which threshold, whether that is good enough, and what it does to a later study."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, astuple, dataclass, replace
from typing import Any, Literal

import numpy as np

from chart2model.metrics.assessment import Topic
from chart2model.metrics.disclosure import singles_out
from chart2model.metrics.evaluation import Evaluation
from chart2model.metrics.metric import Curve, Metric, metrics_json
from chart2model.metrics.misclassification import Consequences, LaterStudy, Proxy, consequences
from chart2model.metrics.threshold_choice import ThresholdChoice
from chart2model.metrics.usefulness import partial_auc, predictive_values

Verdict = Literal["met", "met, but not surely", "missed, but not surely", "missed", "unknown"]


@dataclass(frozen=True)
class Decision(Topic):
    key = "threshold"

    threshold: float | None
    measures: dict[str, Metric]
    needs: Mapping[str, float]
    choice: ThresholdChoice | None = None
    among_candidates: bool = False  # patients outside the entry rule were not sampled

    @property
    def verdicts(self) -> dict[str, Verdict]:
        """A need is surely met, or missed, only where the whole interval says so."""

        def verdict(metric: Metric, need: float) -> Verdict:
            if np.isnan(metric.estimate):
                return "unknown"
            if round(metric.estimate, 3) >= need:
                return "met" if metric.lower >= need else "met, but not surely"
            return "missed" if metric.upper < need else "missed, but not surely"

        return {name: verdict(self.measures.get(name, Metric(np.nan)), need) for name, need in self.needs.items()}

    @property
    def worries(self) -> list[str]:
        if not self.choice or self.choice.cut.reached:
            return []
        return [f"No threshold reaches the goal, {self.choice.goal}. The figures are for the one that comes nearest."]

    def to_json(self, shareable: bool) -> dict[str, Any]:
        needs = {name: {"needed": self.needs[name], "verdict": verdict} for name, verdict in self.verdicts.items()}
        return (self.choice.to_dict() if self.choice else {}) | {
            "threshold": self.threshold,
            "metrics": metrics_json(self.measures),
            "needs": needs,
            "among_candidates": self.among_candidates,
        }


def shown_thresholds(evaluation: Evaluation) -> list[int]:
    """The positions of the thresholds asked for that leave no handful of patients on one side."""
    return [row for row, at in enumerate(np.unique(evaluation.at)) if not singles_out(evaluation.predictions, at)]


@dataclass(frozen=True)
class Elsewhere(Topic):
    """Predictive values at other prevalences."""

    key = "at_prevalence"

    values: dict[float, dict[str, Curve]]
    shown: list[int]

    @classmethod
    def of(cls, evaluation: Evaluation, prevalences: Sequence[float]) -> "Elsewhere":
        thresholds = evaluation.performance.thresholds
        return cls({each: predictive_values(thresholds, each) for each in prevalences}, shown_thresholds(evaluation))

    def to_json(self, shareable: bool) -> list[dict[str, Any]]:
        return [
            {"prevalence": prevalence, "threshold": float(curves["ppv"].at[row])}
            | {name: curve[row].to_dict() for name, curve in curves.items()}
            for prevalence, curves in self.values.items()
            for row in (self.shown if shareable else range(len(curves["ppv"].at)))
        ]


@dataclass(frozen=True)
class PartialArea(Topic):
    key = "partial_auc"

    least_specificity: float
    mean_sensitivity: Metric

    @classmethod
    def of(cls, evaluation: Evaluation, least_specificity: float) -> "PartialArea":
        predictions = evaluation.predictions
        statistic = partial_auc(predictions, least_specificity)
        padded = replace(
            statistic, neighbours=lambda: [partial_auc(each, least_specificity) for each in predictions.padded]
        )
        return cls(least_specificity, padded.metric())

    @property
    def area(self) -> Metric:
        return Metric(*(part * (1 - self.least_specificity) for part in astuple(self.mean_sensitivity)))

    def to_json(self, shareable: bool) -> dict[str, Any]:
        parts = {"area": self.area.to_dict(), "mean_sensitivity": self.mean_sensitivity.to_dict()}
        return {"least_specificity": self.least_specificity} | parts


@dataclass(frozen=True)
class Later(Topic):
    key = "later_study"

    study: LaterStudy
    perfect: Consequences
    by_threshold: dict[float, Consequences]  # those that single out no patient
    by_risk: Consequences

    @classmethod
    def of(cls, evaluation: Evaluation, study: LaterStudy, seed: int) -> "Later":
        random, predictions = np.random.default_rng(seed), evaluation.predictions
        thresholds = np.unique(evaluation.at)[shown_thresholds(evaluation)].tolist()
        each = {at: consequences(Proxy.of(predictions, at, random), study, random) for at in (*thresholds, None)}
        by_risk = each.pop(None)
        return cls(
            study,
            consequences(Proxy.exact(1, 1), study, random),
            dict(zip(thresholds, each.values(), strict=True)),
            by_risk,
        )

    def to_json(self, shareable: bool) -> dict[str, Any]:
        return asdict(self.study) | {
            "true_outcome": self.perfect.to_dict(),
            "thresholds": [{"threshold": at} | each.to_dict() for at, each in self.by_threshold.items()],
            "probability_as_outcome": self.by_risk.to_dict(),
        }


@dataclass(frozen=True)
class Unreviewed(Topic):
    key = "prediction_powered"

    patients: int
    prevalence: Metric
    charts_alone: Metric
    by_threshold: dict[float, dict[str, Metric]]

    def to_json(self, shareable: bool) -> dict[str, Any]:
        rows = [{"threshold": at} | metrics_json(own) for at, own in self.by_threshold.items()]
        prevalences = {
            "prevalence": self.prevalence.to_dict(),
            "prevalence_from_charts_alone": self.charts_alone.to_dict(),
        }
        return {"unreviewed": self.patients, **prevalences, "thresholds": rows}
