"""Observed against expected events in groups of risk."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy.special import chdtrc

from chart2model.fitting.arrays import Floats, Ints
from chart2model.fitting.quantiles import quantiles_of_sorted
from chart2model.metrics.bands import Cells
from chart2model.metrics.metric import Curve, finite
from chart2model.metrics.predictions import Predictions

Banding = Literal["c", "h"]


def chi_square_terms(size: Floats, observed: Floats, expected: Floats) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(observed == expected, 0, (observed - expected) ** 2 / (expected * (1 - expected / size)))


def chi_square_p(statistic: float, df: int) -> float:
    return float(chdtrc(df, statistic)) if df > 0 else math.nan


@dataclass(frozen=True)
class RiskGroups:
    """Groups of rows by risk, each closed on the right. Empty groups are left out."""

    lower: Floats
    upper: Floats
    rows: Ints  # unweighted, like `cases`
    cases: Ints
    size: Floats
    observed: Floats
    expected: Floats
    observed_risk: Curve  # at each group's mean predicted risk

    @classmethod
    def of(cls, predictions: Predictions, edges: Floats) -> "RiskGroups":
        ends = predictions.risk.searchsorted(edges[1:], "right")
        rows = np.diff(ends, prepend=0)
        occupied = rows > 0
        starts, groups = (ends - rows)[occupied], int(occupied.sum())
        expected = np.add.reduceat(predictions.mass * predictions.risk, starts)
        mean_risk = expected / np.add.reduceat(predictions.mass, starts)
        membership = np.einsum("pb,co->pcbo", np.eye(groups), np.eye(2))
        cells = Cells.from_bands(predictions, starts[1:], mean_risk, membership)
        return cls(
            edges[:-1][occupied],
            edges[1:][occupied],
            rows[occupied],
            np.add.reduceat(predictions.outcome.astype(np.intp), starts),
            cells.counts.sum(axis=1),
            cells.counts[:, 1],
            expected,
            cells.share(np.array([0.0, 1.0]), np.ones(2)),
        )

    def to_list(self) -> list[dict[str, Any]]:
        columns = {
            "from": self.lower,
            "to": self.upper,
            "n": self.size,
            "observed": self.observed,
            "expected": self.expected,
        }
        return [
            {name: float(values[group]) for name, values in columns.items()}
            | {"observed_risk": self.observed_risk[group].to_dict()}
            for group in range(len(self.rows))
        ]


@dataclass(frozen=True)
class HosmerLemeshow:
    groups: RiskGroups
    statistic: float  # NaN under weights, strata or repeated patients, where the test is invalid
    df: int

    @property
    def p(self) -> float:
        return chi_square_p(self.statistic, self.df)

    def to_dict(self) -> dict[str, Any]:
        return {
            "statistic": finite(self.statistic),
            "df": self.df,
            "p": finite(self.p),
            "groups": self.groups.to_list(),
        }


def hosmer_lemeshow(predictions: Predictions, grouping: Banding, fitted_here: bool = False) -> HosmerLemeshow:
    """C groups rows at the deciles of risk, and H at 0.1, 0.2 and so on.

    The test has as many degrees of freedom as groups, or two fewer if the model was fitted to these rows.
    """
    if grouping == "h":
        edges = np.arange(11) / 10
    else:
        deciles = quantiles_of_sorted(predictions.risk, np.arange(1, 10) * 0.1, predictions.mass)
        edges = np.unique([predictions.risk[0], *deciles, predictions.risk[-1]])
    groups = RiskGroups.of(predictions, edges if len(edges) > 1 else np.repeat(edges, 2))
    terms = chi_square_terms(groups.size, groups.observed, groups.expected)
    statistic = float(terms.sum()) if predictions.sampling.is_simple else math.nan
    return HosmerLemeshow(groups, statistic, max(len(terms) - 2 * fitted_here, 0))
