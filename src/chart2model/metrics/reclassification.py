"""Who moves between categories of risk when one set of risks replaces another."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from chart2model.fitting.arrays import Floats
from chart2model.fitting.follow_up import Censoring
from chart2model.fitting.totals import totals_by
from chart2model.metrics.discrimination import class_difference
from chart2model.metrics.metric import Metric, Statistic, metrics_json
from chart2model.metrics.observed import Observed
from chart2model.metrics.predictions import Predictions


@dataclass(frozen=True)
class Reclassification:
    cuts: Floats
    tables: Floats  # weighted counts by outcome (non-cases first), old category and new category
    rows: Floats  # the same, unweighted
    statistics: dict[str, Statistic]
    is_simple: bool

    @property
    def metrics(self) -> dict[str, Metric]:
        return {name: statistic.metric() for name, statistic in self.statistics.items()}

    @property
    def standard_error(self) -> float:
        """Pencina's, for a simple sample. The interval uses the design's, which divides by one less."""
        return self._classical(1)

    @property
    def standard_error_under_null(self) -> float:
        return self._classical(0)

    def _classical(self, centred: int) -> float:
        sizes = self.tables.sum(axis=(1, 2))
        up, down = (side(self.tables, step).sum(axis=(1, 2)) / sizes for side, step in ((np.triu, 1), (np.tril, -1)))
        return math.sqrt(np.sum((up + down - centred * (up - down) ** 2) / sizes))

    def to_dict(self) -> dict[str, Any]:
        tables: dict[str, Any] = {
            "cuts": self.cuts.tolist(),
            "cases": self.tables[1].tolist(),
            "non_cases": self.tables[0].tolist(),
        }
        if self.is_simple:
            tables |= {
                "standard_error": self.standard_error,
                "standard_error_under_null": self.standard_error_under_null,
            }
        return tables | metrics_json(self.metrics)


def reclassification(predictions: Predictions, against: Floats, cuts: Sequence[float]) -> Reclassification:
    """The categorical NRI of Pencina and others (2008). A risk equal to a cut is in the higher category.

    `against` holds the old risks, in the input's order.
    """
    edges, outcome, sampling = np.unique(cuts), predictions.outcome, predictions.sampling
    old, new = (edges.searchsorted(risk, "right") for risk in (against[predictions.order], predictions.risk))
    shape = (2, len(edges) + 1, len(edges) + 1)
    cell = np.ravel_multi_index((outcome, old, new), shape)
    move = np.sign(new - old).astype(float)

    def net_share(members: Floats, right_way: int) -> Statistic:
        total = float(predictions.mass @ members)
        value = float(predictions.mass @ (members * move)) / total
        return Statistic(
            right_way * value, lambda: sampling.standard_error(members * (move - value) / total), bounds=(-1, 1)
        )

    statistics = {
        "nri_categorical": class_difference(predictions, move),
        "nri_cases": net_share(outcome.astype(float), 1),
        "nri_non_cases": net_share((~outcome).astype(float), -1),
    }
    tables, rows = (
        totals_by(cell, mass, math.prod(shape)).reshape(shape) for mass in (predictions.mass, np.ones(len(cell)))
    )
    return Reclassification(edges, tables, rows, statistics, sampling.is_simple)


def weighted_as_nricens(observed: Observed, known: Predictions) -> Predictions:
    """R's nricens weights a case for the censorings tied with it too. Only ties tell that from our usual weights."""
    follow_up, rows = observed.follow_up, known.order
    staying = Censoring(follow_up, observed.sampling.mass, events_first=False).before
    theirs = 1 / staying[np.where(known.outcome, follow_up.place[rows] + 1, 0)].clip(1e-12)
    weight = known.mass * np.where(known.outcome, theirs / observed.weight[rows], 1)
    return replace(known, sampling=replace(known.sampling, weight=weight))


def nri_by_kaplan_meier(observed: Observed, new: Floats, old: Floats, cuts: Sequence[float]) -> dict[str, float]:
    """Pencina and others (2011): those who move up, and those who move down, each have a curve of their own."""
    edges, overall, sampling = np.unique(cuts), observed.risk.value, observed.sampling
    move = np.sign(edges.searchsorted(new, "right") - edges.searchsorted(old, "right"))
    cases, others = 0.0, 0.0
    for way in (1, -1):
        if share := sampling.mean(move == way):
            risk = observed.take(np.flatnonzero(move == way)).risk.value
            cases, others = cases + way * share * risk / overall, others - way * share * (1 - risk) / (1 - overall)
    return {"nri_categorical": cases + others, "nri_cases": cases, "nri_non_cases": others}
