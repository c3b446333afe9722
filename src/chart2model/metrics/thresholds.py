"""What happens when everyone at or above a threshold of risk is called positive."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from chart2model.cores import cached_property
from chart2model.fitting.arrays import Bools, Floats
from chart2model.fitting.sampling import Sampling
from chart2model.metrics.bands import Cells
from chart2model.metrics.metric import Curve, Z
from chart2model.metrics.predictions import Predictions

TP, FP, FN, TN = np.eye(4)
EVERYONE = TP + FP + FN + TN
SHARES = {
    "sensitivity": (TP, TP + FN),
    "specificity": (TN, TN + FP),
    "ppv": (TP, TP + FP),
    "npv": (TN, TN + FN),
    "accuracy": (TP + TN, EVERYONE),
    "flagged": (TP + FP, EVERYONE),
}
# Each is a product of sums of cells, raised to 1 or -1.
RATIOS = {
    "likelihood_ratio_positive": ([TP, FP + TN], [TP + FN, FP]),
    "likelihood_ratio_negative": ([FN, FP + TN], [TP + FN, TN]),
    "diagnostic_odds_ratio": ([TP, TN], [FP, FN]),
}


def flagged_rates(predictions: Predictions, thresholds: Floats) -> Floats:
    """The true and the false positive rate at each threshold."""
    cases, others = predictions.before(predictions.risk.searchsorted(thresholds))
    return np.stack([1 - cases / predictions.events, 1 - others / predictions.non_events])


@dataclass(frozen=True)
class Thresholds:
    cells: Cells  # true positives, false positives, false negatives, true negatives
    adjustment: Floats | float = 0  # to the net benefit, where censoring calls for another estimate
    source: Predictions | None = None
    only_flagged_known: bool = False  # some patients had no chance of review, so what was missed is unknown

    @classmethod
    def of(cls, predictions: Predictions, thresholds: Floats) -> "Thresholds":
        """`thresholds` must be sorted."""
        flagged = np.arange(len(thresholds) + 1) > np.arange(len(thresholds))[:, None]
        membership = np.zeros((len(thresholds), 4, len(thresholds) + 1, 2))
        membership[:, 0, :, 1] = membership[:, 1, :, 0] = flagged
        membership[:, 2, :, 1] = membership[:, 3, :, 0] = ~flagged
        cells = Cells.from_bands(predictions, predictions.risk.searchsorted(thresholds), thresholds, membership)
        return cls(cells, source=predictions)

    @classmethod
    def of_classes(cls, truth: Bools, flagged: Bools, sampling: Sampling) -> "Thresholds":
        """One two-by-two table."""
        return cls.of(Predictions.of(truth, np.where(flagged, 0.9, 0.1), sampling), np.array([0.5]))

    @property
    def at(self) -> Floats:
        return self.cells.at

    def with_rates(self, rates: Floats) -> "Thresholds":
        """The same patients at other true and false positive rates, such as those corrected for optimism."""
        true, false = np.minimum.accumulate(np.clip(rates, 0, 1), axis=1)
        cases, others = self.cells.counts @ (TP + FN), self.cells.counts @ (FP + TN)
        counts = np.column_stack([true * cases, false * others, (1 - true) * cases, (1 - false) * others])
        return replace(self, cells=replace(self.cells, counts=counts))

    def share(self, name: str) -> Curve:
        if self.cells.is_simple:  # Wilson's interval needs no help
            return self.cells.share(*SHARES[name])
        return self._widened(lambda cells: cells.share(*SHARES[name]), 0, 1)

    def f_beta(self, beta: float) -> Curve:
        """The harmonic mean of PPV and sensitivity, in which sensitivity counts `beta` times as much."""
        found = (1 + beta**2) * TP
        return self._widened(lambda cells: cells.share(found, found + beta**2 * FN + FP), 0, 1)

    def net_benefit(self) -> Curve:
        """True positives per patient, less false positives at the threshold's odds (Vickers and Elkin, 2006)."""
        return self._per_patient(TP - self._odds * FP, self.adjustment)

    def net_benefit_of_treating_all(self) -> Curve:
        return self._per_patient(TP + FN - self._odds * (FP + TN))

    def interventions_avoided(self) -> Curve:
        """Per patient, against treating everyone, with no more cases missed."""
        return self._per_patient(TN - FN / self._odds, self.adjustment / self._odds[:, 0])

    def ratio(self, name: str) -> Curve:
        above, below = RATIOS[name]
        sums, powers = np.array([*above, *below]), np.array([1, 1, -1, -1])
        totals = self.cells.counts @ sums.T
        with np.errstate(divide="ignore", invalid="ignore"):
            value = totals[:, 0] * totals[:, 1] / (totals[:, 2] * totals[:, 3])
            margin = Z * self.cells.standard_error(powers / np.where(totals > 0, totals, np.nan) @ sums)
        if self.cells.is_simple:
            margin *= np.sqrt(1 - 1 / (self.cells.counts @ EVERYONE))  # the classical variance divides by n
        return Curve(self.at, value, value * np.exp(-margin), value * np.exp(margin))

    def measures(self, beta: float = 1) -> dict[str, Curve]:
        known = {
            **{name: self.share(name) for name in SHARES},
            "f1": self.f_beta(1),
            "f_beta": self.f_beta(beta),
            **{name: self.ratio(name) for name in RATIOS},
            "net_benefit": self.net_benefit(),
            "interventions_avoided": self.interventions_avoided(),
        }
        if not self.only_flagged_known:
            return known
        unknown = Curve(self.at, *np.full((3, len(self.at)), np.nan))
        return {name: curve if name == "ppv" else unknown for name, curve in known.items()}

    def to_list(self, beta: float) -> list[dict[str, Any]]:
        measures = self.measures(beta)
        return [
            {"threshold": float(threshold), "beta": beta}
            | {name: curve[row].to_dict() for name, curve in measures.items()}
            for row, threshold in enumerate(self.at)
        ]

    @property
    def _odds(self) -> Floats:
        return (self.at / (1 - self.at))[:, None]

    def _per_patient(self, worth: Floats, adjustment: Floats | float = 0) -> Curve:
        def measure(cells: Cells) -> Curve:
            value, standard_error = cells.ratio(worth, EVERYONE)
            value = value + adjustment
            return Curve(self.at, value, value - Z * standard_error, value + Z * standard_error)

        return self._widened(measure)

    def _widened(self, measure: Callable[[Cells], Curve], low: float = -np.inf, high: float = np.inf) -> Curve:
        """By as much as the padded samples widen the interval of the rows as given."""
        own = measure(self.cells)
        if not self._neighbours:
            return own
        given, *others = map(measure, self._neighbours)
        below = np.fmax.reduce([np.zeros(len(self.at)), *(given.lower - other.lower for other in others)])
        above = np.fmax.reduce([np.zeros(len(self.at)), *(other.upper - given.upper for other in others)])
        return Curve(self.at, own.estimate, np.maximum(own.lower - below, low), np.minimum(own.upper + above, high))

    @cached_property
    def _neighbours(self) -> list[Cells]:
        samples = [self.source, *self.source.padded] if self.source and self.source.padded else []
        return [Thresholds.of(each, self.at).cells for each in samples]
