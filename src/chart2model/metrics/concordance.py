"""The share of comparable pairs that a score puts in the right order."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from chart2model.cores import cached_property
from chart2model.fitting.arrays import Floats, Ints
from chart2model.fitting.sampling import Sampling
from chart2model.metrics.metric import UNDEFINED, Statistic


class Pairs(NamedTuple):
    """A row is compared, as the case, with each row of a higher key, as the control. All but `order` are by key."""

    order: Ints
    key: Ints
    case_weight: Floats
    control_weight: Floats

    @classmethod
    def of(cls, key: Ints, case_weight: Floats, control_weight: Floats) -> "Pairs":
        order = np.argsort(key.astype(np.uint16), kind="stable") if key.max() < 2**16 else np.argsort(key)
        # From the highest key down, so that a case's controls come before it.
        order = order[::-1].copy()
        return cls(order, key[order], case_weight[order], control_weight[order])


def dense_ranks(score: Floats) -> Ints:
    return np.unique(score, return_inverse=True)[1]


@dataclass(frozen=True)
class Concordance:
    """The case should rank higher, and ties count half. The variance is the infinitesimal jackknife's."""

    pairs: Sequence[Pairs]
    rank: Ints
    sampling: Sampling

    @cached_property
    def _as_cases(self) -> list[tuple[Ints, Floats, Floats]]:
        from chart2model.fitting.pairs import earlier_and_lower

        ranks = [self.rank[pairs.order] for pairs in self.pairs]
        return [
            (rank, *earlier_and_lower(pairs.key, rank, pairs.control_weight, pairs.case_weight))
            for pairs, rank in zip(self.pairs, ranks, strict=True)
        ]

    @cached_property
    def _totals(self) -> tuple[float, float]:
        each = [[p.case_weight @ part for part in c[1:]] for p, c in zip(self.pairs, self._as_cases, strict=True)]
        agreeing, comparable = np.sum(each, axis=0)
        return float(agreeing), float(comparable)

    @property
    def influence(self) -> Floats:
        from chart2model.fitting.pairs import earlier_and_lower

        (agreeing, comparable), influence = self._totals, np.zeros(len(self.rank))
        value = agreeing / comparable
        for pairs, (rank, lower, controls) in zip(self.pairs, self._as_cases, strict=True):
            flipped: list[Any] = [
                each[::-1].copy() for each in (pairs.key, rank, pairs.case_weight, pairs.control_weight)
            ]
            below, cases = (part[::-1] for part in earlier_and_lower(*flipped))
            own = pairs.case_weight * (lower - value * controls) + pairs.control_weight * ((1 - value) * cases - below)
            influence[pairs.order] += own
        return influence / (comparable * self.sampling.mass)

    @property
    def statistic(self) -> Statistic:
        agreeing, comparable = self._totals
        if not comparable:
            return UNDEFINED
        return Statistic(agreeing / comparable, lambda: jackknife_error(self.sampling, self.influence), bounds=(0, 1))

    def minus(self, other: "Concordance") -> Statistic:
        difference = self.statistic.value - other.statistic.value
        return Statistic(difference, lambda: jackknife_error(self.sampling, self.influence - other.influence))


def jackknife_error(sampling: Sampling, influence: Floats) -> float:
    """Without weights or strata, it divides by n, as Greenwood's formula and R's survival package do."""
    classical = math.sqrt(1 - 1 / sampling.patients) if sampling.is_equal_probability else 1
    return classical * sampling.standard_error(influence)


def rising_together(value: Floats, score: Floats, sampling: Sampling) -> Statistic:
    """Of two rows with different values, how often the higher has the higher score."""
    pairs = Pairs.of(dense_ranks(-value), sampling.mass, sampling.mass)
    return Concordance([pairs], dense_ranks(score), sampling).statistic
