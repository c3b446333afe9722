"""Categories of risk: who falls in each, and who moves when other risks are used."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from chart2model.fitting.arrays import Bools, Floats, Ints
from chart2model.metrics.assessment import Topic
from chart2model.metrics.bands import Cells
from chart2model.metrics.disclosure import curve_thresholds, hidden_rows
from chart2model.metrics.evaluation import Evaluation
from chart2model.metrics.metric import Curve, finite
from chart2model.metrics.predictions import Predictions
from chart2model.metrics.reclassification import (
    Reclassification,
    nri_by_kaplan_meier,
    reclassification,
    weighted_as_nricens,
)
from chart2model.metrics.survival_evaluation import SurvivalEvaluation
from chart2model.metrics.thresholds import Thresholds
from chart2model.metrics.usefulness import relative_utility

OWN_CASES, OWN_OTHERS, REST_CASES, REST_OTHERS = np.eye(4)


@dataclass(frozen=True)
class RiskBands(Topic):
    key = "risk_groups"

    edges: Floats
    counts: Ints  # band, outcome: rows
    predicted: Floats
    curves: dict[str, Curve]

    @classmethod
    def of(cls, predictions: Predictions, cuts: Sequence[float]) -> "RiskBands":
        edges = np.array([0, *np.unique(cuts), 1])
        own, membership = np.eye(len(edges) - 1), np.zeros((len(edges) - 1, 4, len(edges) - 1, 2))
        membership[:, 0, :, 1] = membership[:, 1, :, 0] = own
        membership[:, 2, :, 1] = membership[:, 3, :, 0] = 1 - own
        cells = Cells.from_bands(predictions, predictions.risk.searchsorted(edges[1:-1]), edges[:-1], membership)
        band, mass = edges[1:-1].searchsorted(predictions.risk, "right"), cells.counts @ (OWN_CASES + OWN_OTHERS)
        curves = {
            "share_of_patients": cells.share(OWN_CASES + OWN_OTHERS, np.ones(4)),
            "observed": cells.share(OWN_CASES, OWN_CASES + OWN_OTHERS),
            "share_of_events": cells.share(OWN_CASES, OWN_CASES + REST_CASES),
        }
        counts = np.bincount(2 * band + predictions.outcome, minlength=2 * len(own)).reshape(-1, 2)
        predicted = np.bincount(band, predictions.mass * predictions.risk, len(own)) / np.where(mass > 0, mass, np.nan)
        return cls(edges, counts, predicted, curves)

    @property
    def hidden(self) -> Bools:
        return hidden_rows(self.counts)

    def to_json(self, shareable: bool) -> list[dict[str, Any]]:
        def figures(row: int) -> dict[str, Any]:
            counted = {
                "n": int(self.counts[row].sum()),
                "events": int(self.counts[row, 1]),
                "predicted": finite(self.predicted[row]),
            }
            return counted | {name: curve[row].to_dict() for name, curve in self.curves.items()}

        return [
            {"from": self.edges[row], "to": self.edges[row + 1]} | ({} if shareable and hidden else figures(row))
            for row, hidden in enumerate(self.hidden)
        ]


@dataclass(frozen=True)
class Rivalry(Topic):
    """These risks beside others for the same rows."""

    key = "against"

    name: str
    own: Thresholds
    other: Thresholds  # at the same thresholds, coarse enough to show no single patient
    moves: Reclassification | None  # for a time to event, weighted for censoring
    by_kaplan_meier: dict[str, float]

    @classmethod
    def of(cls, own: Evaluation, other: Evaluation, name: str, cuts: Sequence[float]) -> "Rivalry":
        at = curve_thresholds(own.predictions, other.predictions)
        risks = np.zeros(own.sampling.size)
        risks[other.predictions.order] = other.predictions.risk
        known, by_curves = own.predictions, {}
        if cuts and isinstance(own, SurvivalEvaluation) and isinstance(other, SurvivalEvaluation):
            known = weighted_as_nricens(own.timed.observed, known)
            by_curves = nri_by_kaplan_meier(own.timed.observed, own.timed.risk, other.timed.risk, cuts)
        moves = reclassification(known, risks, cuts) if cuts else None
        return cls(name, own.at_thresholds(at), other.at_thresholds(at), moves, by_curves)

    def to_json(self, shareable: bool) -> dict[str, Any]:
        def curves(thresholds: Thresholds) -> dict[str, Any]:
            both = {"net_benefit": thresholds.net_benefit(), "relative_utility": relative_utility(thresholds)}
            return {name: curve.to_dict("threshold") for name, curve in both.items()}

        found = {"name": self.name, "these": curves(self.own), "other": curves(self.other)}
        if self.by_kaplan_meier:
            found["nri_by_kaplan_meier"] = {name: finite(value) for name, value in self.by_kaplan_meier.items()}
        return found | ({"reclassification": self.moves.to_dict()} if self.moves else {})
