"""Precision, recall and F1 as the i2b2 task defines them, in the data and in resamples of its patients."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy.sparse import csr_array, hstack

from chart2model.fitting.arrays import Floats, Ints
from chart2model.metrics.metric import Metric
from chart2model.text.risk.tags import TIMES, WHEN_SILENT
from chart2model.text.scoring.keys import INDICATORS, Key

Group: TypeAlias = tuple[str, ...]  # a kind of breakdown, then its value

EVERY_TAG, INFORMATIVE = ("all",), ("informative",)
RESAMPLES = 2000
CELLS_AT_ONCE = 4_000_000


class Measures(NamedTuple):
    precision: Metric
    recall: Metric
    f1: Metric

    def to_dict(self) -> dict[str, Any]:
        return {name: metric.to_dict() for name, metric in self._asdict().items()}


@dataclass(frozen=True)
class Agreement:
    """Of one system with the gold, on some group of tags."""

    true_positives: int
    false_positives: int
    false_negatives: int
    micro: Measures
    macro: Measures  # means over all the notes, where 0/0 is 0

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"micro": self.micro.to_dict(), "macro": self.macro.to_dict()}


class Tally:
    """One system's sums for each group of tags. With one seed, every system meets the same resamples."""

    def __init__(
        self,
        gold: Sequence[Collection[Key]],
        system: Sequence[Collection[Key]],
        patient: Ints,
        groups: Sequence[Group],
        seed: int,
    ) -> None:
        self.place = {group: place for place, group in enumerate(groups)}
        keys = {key: place for place, key in enumerate(dict.fromkeys(chain(*gold, *system)))}
        membership = incidence([groups_of(key) for key in keys], self.place)
        wanted, given = incidence(gold, keys), incidence(system, keys)
        right, given, wanted = (tags @ membership for tags in (wanted * given, given, wanted))
        by_note = hstack([right, given, wanted, right * _reciprocal(given), right * _reciprocal(wanted)])
        self._by_patient = summed_by(patient, by_note.tocsr())
        notes, sums = _resampled(np.bincount(patient), self._by_patient, seed)
        self._sums = sums.reshape(len(sums), 5, len(groups)).T  # group, sum, resample
        self._notes = notes

    def by_patient(self) -> Floats:
        """Each patient's right, given and gold tags."""
        return self._by_patient[:, np.arange(3) * len(self.place) + self.place[EVERY_TAG]].toarray()

    def micro(self, group: Group) -> Floats:
        return micro(*self._sums[self.place[group], :3])

    def agreement(self, group: Group) -> Agreement:
        right, given, wanted, precisions, recalls = self._sums[self.place[group]]
        precision, recall = precisions / self._notes, recalls / self._notes
        macro = np.array([precision, recall, _ratio(2 * precision * recall, precision + recall)])
        found, spurious, missed = (round(count[0]) for count in (right, given - right, wanted - right))
        return Agreement(found, spurious, missed, measures(self.micro(group)), measures(macro, undefined=np.nan))


def groups_of(key: Key) -> list[Group]:
    """As with the official scorer's filter, a combination product counts under both of its categories."""
    factor, indicator, time = key
    groups: list[Group] = [EVERY_TAG, ("factor", factor)]
    groups += [("indicator", factor, part) for part in set(indicator.split("+"))]
    groups += [("time", time)] if time else []
    return groups if WHEN_SILENT.get(factor) == indicator else [*groups, INFORMATIVE]


def ordered_groups(keys: Collection[Key]) -> list[Group]:
    """The groups that these tags fall in, in the order of the task's lists."""
    names = [*TIMES, *INDICATORS, *(indicator for each in INDICATORS.values() for indicator in each)]

    def rank(group: Group) -> list[tuple[int, str]]:
        return [(names.index(name) if name in names else len(names), name) for name in group]

    return sorted({EVERY_TAG, INFORMATIVE, *(group for key in keys for group in groups_of(key))}, key=rank)


def micro(right: Floats, given: Floats, wanted: Floats) -> Floats:
    """Precision, recall and F1. Where there is nothing to divide by, NaN."""
    return np.array([_ratio(right, given), _ratio(right, wanted), _ratio(2 * right, given + wanted)])


def measures(rows: Floats, undefined: float = 0) -> Measures:
    """Each row holds the value in the data, then in each resample. Those in which it is undefined are left out."""

    def metric(estimate: float, resampled: Floats) -> Metric:
        defined = resampled[~np.isnan(resampled)]
        if not len(defined):
            return Metric(undefined if np.isnan(estimate) else float(estimate))
        return Metric(float(estimate), *map(float, np.quantile(defined, [0.025, 0.975])))

    return Measures(*(metric(row[0], row[1:]) for row in rows))


def _resampled(notes: Ints, by_patient: Any, seed: int) -> tuple[Floats, Floats]:
    """The number of notes and the sums, first in the data and then in each resample. One patient gives none."""
    generator, patients = np.random.default_rng(seed), len(notes)
    totals, sums = [notes.sum(keepdims=True)], [by_patient.sum(axis=0)[None]]
    step = max(CELLS_AT_ONCE // patients, 1)
    for done in range(0, RESAMPLES if patients > 1 else 0, step):
        draws = (generator.integers(patients, size=patients) for _ in range(min(step, RESAMPLES - done)))
        copies = np.array([np.bincount(drawn, minlength=patients) for drawn in draws], dtype=float)
        totals.append(copies @ notes)
        sums.append(copies @ by_patient)
    return np.concatenate(totals), np.concatenate(sums)


def incidence(rows: Sequence[Collection[Any]], place: dict[Any, int]) -> Any:
    """A sparse matrix with 1 at the place of each member of each row."""
    columns = np.array([place[member] for row in rows for member in row], dtype=np.int64)
    starts = np.cumsum([0, *map(len, rows)])
    return csr_array((np.ones(len(columns)), columns, starts), shape=(len(rows), len(place)))


def summed_by(patient: Ints, rows: Any) -> Any:
    return csr_array((np.ones(len(patient)), (patient, np.arange(len(patient))))) @ rows


def _reciprocal(counts: Any) -> Any:
    return csr_array((1 / counts.data, counts.indices, counts.indptr), shape=counts.shape)


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return np.divide(top, bottom, out=np.full(np.shape(top), np.nan), where=bottom > 0)
