"""How a rule's verdicts compare with the outcome. Nothing was fitted, so these need no correction for optimism."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from chart2model.fitting.arrays import Bools, Floats, Ints
from chart2model.fitting.sampling import Sampling
from chart2model.metrics.disclosure import FEWEST, hidden_rows, is_small
from chart2model.metrics.metric import Metric
from chart2model.metrics.predictions import Predictions
from chart2model.metrics.thresholds import Thresholds

NOT_MET, UNDETERMINED, MET = 0.0, 0.5, 1.0
VERDICTS = {"met": MET, "not_met": NOT_MET, "undetermined": UNDETERMINED}
MEASURES = ("sensitivity", "specificity", "ppv", "npv", "accuracy", "f1")
Ranges = dict[str, tuple[float, float]]


@dataclass(frozen=True)
class Cells:
    """A row for each of `VERDICTS`, and a column for those with the outcome and for those without."""

    counts: Ints
    mass: Floats

    @classmethod
    def of(cls, verdicts: Floats, outcome: Bools, sampling: Sampling) -> "Cells":
        cell = 2 * np.select([verdicts == each for each in VERDICTS.values()], range(len(VERDICTS))) + (outcome != 1)
        counts, mass = (np.bincount(cell, each, 2 * len(VERDICTS)) for each in (sampling.copies, sampling.mass))
        return cls(counts.reshape(-1, 2).astype(np.intp), mass.reshape(-1, 2).astype(np.float64))

    def supposing(self, small_counts: Floats | float) -> Floats:
        """The masses if each count of 1 to 4 were another, and the hidden row that has most made up the difference.

        They are the same whatever the small counts really are, so what is worked out from them may be shared.
        """
        small, hidden = is_small(self.counts), hidden_rows(self.counts)
        mass = np.where(small, self.mass / np.maximum(self.counts, 1) * small_counts, self.mass)
        for side in np.flatnonzero(small.any(axis=0)):
            own = np.where(small[:, side], 1, self.counts[:, side]) * hidden
            mass[own.argmax(), side] += self.mass[:, side].sum() - mass[:, side].sum()
        return mass.clip(min=0)

    def ranges(self, undetermined_as_not_met: bool) -> Ranges:
        """The least and the most that each measure can be, in whole hundredths, while small counts are unknown."""
        ends = product(*((1, FEWEST - 1) if small else (1,) for small in is_small(self.counts).flat))
        masses = np.array([self.supposing(np.reshape(each, self.counts.shape)) for each in ends])
        tp, fp = masses[:, 0].T
        fn, tn = (masses[:, 1] + undetermined_as_not_met * masses[:, 2]).T
        shares = ((tp, fn), (tn, fp), (tp, fp), (tn, fn), (tp + tn, fp + fn), (2 * tp, fp + fn))
        found = {}
        for name, (right, wrong) in zip(MEASURES, shares, strict=True):
            if (right + wrong).all():
                hundredths = (100 * right / (right + wrong)).round(9)
                found[name] = (float(np.floor(hundredths.min()) / 100), float(np.ceil(hundredths.max()) / 100))
        return found


@dataclass(frozen=True)
class RuleResults:
    cells: Cells
    metrics: dict[str, Metric]  # among those whose verdict is determined
    if_not_met: dict[str, Metric]  # were the undetermined taken as not meeting the rule

    @classmethod
    def of(cls, verdicts: Floats, outcome: Bools, sampling: Sampling) -> "RuleResults":
        return cls(
            Cells.of(verdicts, outcome, sampling),
            _measures(verdicts, outcome, sampling, np.flatnonzero(verdicts != UNDETERMINED)),
            _measures(verdicts, outcome, sampling, np.arange(len(outcome))),
        )

    @property
    def hides_counts(self) -> bool:
        """If so, an exact PPV or sensitivity would give them away, and shareable files hold ranges."""
        return bool(is_small(self.cells.counts).any())

    @property
    def counts(self) -> dict[str, list[int] | None]:
        """Rows with the outcome and without, or None if they are hidden."""
        rows = zip(VERDICTS, self.cells.counts.tolist(), hidden_rows(self.cells.counts), strict=True)
        return {name: None if hidden else row for name, row, hidden in rows}

    def shown(self, undetermined_as_not_met: bool = False) -> dict[str, str]:
        """Each measure as a shareable page words it."""
        if self.hides_counts:
            ranges = self.cells.ranges(undetermined_as_not_met).items()
            return {name: f"{a:.0%}" if a == b else f"between {a:.0%} and {b:.0%}" for name, (a, b) in ranges}
        metrics = self.if_not_met if undetermined_as_not_met else self.metrics
        return {name: f"{metric:.1%}" for name, metric in metrics.items()}

    @property
    def summary(self) -> str:
        """For the top of a report."""
        shown, undetermined = self.shown(), self.counts["undetermined"]
        if not {"ppv", "sensitivity"} <= set(shown):
            return "Too few patients fall on one side of the rule to give its sensitivity and PPV."
        aside = "those" if undetermined is None else f"the {sum(undetermined):,}"
        return (
            f"The rule's PPV is {shown['ppv']} and its sensitivity {shown['sensitivity']}"
            + (f", leaving aside {aside} for whom it is undetermined." if undetermined != [0, 0] else ".")
            + " Exact figures, with intervals, are in patients/rule.csv." * self.hides_counts
        )

    def to_dict(self) -> dict[str, Any]:
        """For `results.json`."""
        found: dict[str, Any] = {
            "counts": {name: row and {"with_outcome": row[0], "without": row[1]} for name, row in self.counts.items()},
            "totals": {name: row and sum(row) for name, row in self.counts.items()},
        }
        for key, as_not_met in (("metrics", False), ("undetermined_as_not_met", True)):
            found[key] = {name: m.to_dict() for name, m in (self.if_not_met if as_not_met else self.metrics).items()}
            if self.hides_counts:
                ranges = self.cells.ranges(as_not_met)
                found[key] = {name: Metric(np.nan).to_dict() | {"between": list(ends)} for name, ends in ranges.items()}
        return found

    def to_frame(self) -> pl.DataFrame:
        """The exact counts and measures, which are not for sharing."""
        rows: list[tuple[Any, ...]] = [
            (verdict, name, count, None, None)
            for verdict, counts in zip(VERDICTS, self.cells.counts.tolist(), strict=True)
            for name, count in zip(("with_outcome", "without"), counts, strict=True)
        ]
        for among, metrics in (("determined", self.metrics), ("undetermined_as_not_met", self.if_not_met)):
            rows += [(among, name, *metric.to_dict().values()) for name, metric in metrics.items()]
        numbers = dict.fromkeys(("estimate", "lower", "upper"), pl.Float64)
        return pl.DataFrame(rows, {"among": pl.String, "measure": pl.String, **numbers}, orient="row")


def _measures(verdicts: Floats, outcome: Bools, sampling: Sampling, rows: Ints) -> dict[str, Metric]:
    if not len(rows):
        return {}
    predictions = Predictions.of(outcome[rows], verdicts[rows] == MET, sampling.take(rows))
    if not predictions.has_both_outcomes:
        return {}
    measures = Thresholds.of(predictions, np.array([0.5])).measures()
    return {name: measures[name][0] for name in MEASURES}
