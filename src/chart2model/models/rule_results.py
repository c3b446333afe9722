"""How a rule's verdicts compare with the outcome. Nothing was fitted, so these need no correction for optimism."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from chart2model.fitting.arrays import Bools, Floats, Ints
from chart2model.fitting.sampling import Sampling
from chart2model.metrics.disclosure import hidden_rows, singles_out
from chart2model.metrics.metric import Metric
from chart2model.metrics.predictions import Predictions
from chart2model.metrics.thresholds import Thresholds

NOT_MET, UNDETERMINED, MET = 0.0, 0.5, 1.0
VERDICTS = {"met": MET, "not_met": NOT_MET, "undetermined": UNDETERMINED}
MEASURES = ("sensitivity", "specificity", "ppv", "npv", "accuracy", "f1")


@dataclass(frozen=True)
class RuleResults:
    counts: dict[str, tuple[int, int] | None]  # rows with the outcome and without; None if too few to show
    totals: dict[str, int | None]
    metrics: dict[str, Metric]  # among those whose verdict is determined
    if_not_met: dict[str, Metric]  # were the undetermined taken as not meeting the rule

    @classmethod
    def of(cls, verdicts: Floats, outcome: Bools, sampling: Sampling) -> "RuleResults":
        counts = np.array([[((verdicts == v) & (outcome == side)).sum() for side in (1, 0)] for v in VERDICTS.values()])
        shown = zip(VERDICTS, counts.tolist(), hidden_rows(counts), strict=True)
        totals = counts.sum(axis=1, keepdims=True)
        all_shown = zip(VERDICTS, totals[:, 0].tolist(), hidden_rows(totals), strict=True)
        return cls(
            {name: None if hidden else tuple(row) for name, row, hidden in shown},
            {name: None if hidden else total for name, total, hidden in all_shown},
            _measures(verdicts, outcome, sampling, np.flatnonzero(verdicts != UNDETERMINED)),
            _measures(verdicts, outcome, sampling, np.arange(len(outcome))),
        )

    def with_only_ppv(self) -> "RuleResults":
        """Where some patients had no chance of review, what the rule missed is unknown."""
        metrics, if_not_met = (
            {name: metric if name == "ppv" else Metric(math.nan) for name, metric in each.items()}
            for each in (self.metrics, self.if_not_met)
        )
        return replace(self, metrics=metrics, if_not_met=if_not_met)

    @property
    def summary(self) -> str:
        """For the top of a report."""
        if not self.metrics:
            return "Too few patients fall on one side of the rule to give its sensitivity and PPV."
        shares = {
            name: "unknown" if math.isnan(m.estimate) else f"{m.estimate:.0%} ({m.lower:.0%} to {m.upper:.0%})"
            for name, m in self.metrics.items()
        }
        undetermined = self.totals["undetermined"]
        return (
            f"The rule's PPV is {shares['ppv']} and its sensitivity {shares['sensitivity']}, leaving aside "
            f"{'the few' if undetermined is None else f'the {undetermined:,}'} for whom it is undetermined."
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "counts": {name: row and {"with_outcome": row[0], "without": row[1]} for name, row in self.counts.items()},
            "totals": self.totals,
            "metrics": {name: metric.to_dict() for name, metric in self.metrics.items()},
            "undetermined_as_not_met": {name: metric.to_dict() for name, metric in self.if_not_met.items()},
        }


def _measures(verdicts: Floats, outcome: Bools, sampling: Sampling, rows: Ints) -> dict[str, Metric]:
    if not len(rows):
        return {}
    predictions = Predictions.of(outcome[rows], verdicts[rows] == MET, sampling.take(rows))
    if not predictions.has_both_outcomes or singles_out(predictions, 0.5):
        return {}
    measures = Thresholds.of(predictions, np.array([0.5])).measures()
    return {name: measures[name][0] for name in MEASURES}
