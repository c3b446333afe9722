"""A predictor's values, dense or sparse."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from chart2model.cores import cached_property
from chart2model.fitting.arrays import Floats, Ints
from chart2model.fitting.totals import totals_by


@dataclass(frozen=True)
class Column:
    """The values, and on request the same as `distinct[codes]`.

    Resamples share `distinct`, so knots need no sorting, and a spline is worked out once for each value.
    """

    _get_values: Callable[[], Floats]
    _get_pooled: Callable[[], tuple[Floats, Ints]]
    may_have_gaps: bool

    @classmethod
    def of(cls, values: ArrayLike) -> "Column":
        numbers = np.asarray(values, dtype=np.float64)
        return cls(lambda: numbers, lambda: np.unique(numbers, return_inverse=True), bool(np.isnan(numbers).any()))

    @classmethod
    def of_codes(cls, distinct: Floats, codes: Ints) -> "Column":
        return cls(lambda: distinct[codes], lambda: (distinct, codes), bool(np.isnan(distinct[-1])))

    @property
    def values(self) -> Floats:
        return self._get_values()

    @property
    def distinct(self) -> Floats:
        """Rising, with NaN last if any value is missing."""
        return self._pooled[0]

    @property
    def codes(self) -> Ints:
        return self._pooled[1]

    @cached_property
    def _pooled(self) -> tuple[Floats, Ints]:
        return self._get_pooled()

    def take(self, index: Ints) -> "Column":
        return Column(lambda: self.values[index], lambda: (self.distinct, self.codes[index]), self.may_have_gaps)

    def tally(self, mass: Floats | None) -> tuple[Floats, Floats]:
        """The values that occur, and the mass of the rows that have each."""
        totals = totals_by(self.codes, mass, len(self.distinct))
        present = np.flatnonzero(totals[: len(totals) - self.may_have_gaps] > 0)
        return self.distinct[present], totals[present]

    def filled(self, value: float) -> "Column":
        def values() -> Floats:
            gappy = self.values
            return np.where(np.isnan(gappy), value, gappy)

        return (
            Column(values, lambda: (np.append(self.distinct[:-1], value), self.codes), False)
            if self.may_have_gaps
            else self
        )


Columns = Mapping[str, Column]


@dataclass(frozen=True)
class SparseBlock:
    """Many numeric predictors that are mostly 0, and never missing."""

    names: Sequence[str]
    matrix: Any  # a scipy sparse array, with a column for each name


class WideColumns(Mapping[str, Column]):
    """Ordinary columns and a sparse block. A column of the block is written out only when it is asked for."""

    def __init__(self, dense: Columns, places: Mapping[str, int], matrix: Any) -> None:
        self.dense, self.places, self.matrix = dense, places, matrix  # compressed rows, one for each predictor

    @classmethod
    def of(cls, dense: Columns, block: SparseBlock) -> "WideColumns":
        from scipy.sparse import csr_array

        matrix = csr_array(block.matrix.T, dtype=np.float64, copy=block.matrix.format == "csc")
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return cls(dense, {name: place for place, name in enumerate(block.names)}, matrix)

    def stored(self, name: str) -> tuple[Ints, Floats]:
        """The rows that are not 0, and their values."""
        span = slice(*self.matrix.indptr[self.places[name] : self.places[name] + 2])
        return self.matrix.indices[span], self.matrix.data[span]

    def __getitem__(self, name: str) -> Column:
        if name in self.dense:
            return self.dense[name]
        rows, values = self.stored(name)
        distinct, codes = np.unique(np.append(values, 0), return_inverse=True)
        every = np.full(self.matrix.shape[1], codes[-1], np.min_scalar_type(len(distinct)))
        every[rows] = codes[:-1]
        return Column.of_codes(distinct, every)

    def __iter__(self) -> Iterator[str]:
        return chain(self.dense, self.places)

    def __len__(self) -> int:
        return len(self.dense) + len(self.places)


def take_columns(columns: Columns, index: Ints) -> Columns:
    if isinstance(columns, WideColumns):
        return WideColumns(take_columns(columns.dense, index), columns.places, columns.matrix[:, index])
    return {name: column.take(index) for name, column in columns.items()}


def is_sparse(columns: Columns, name: str) -> bool:
    return isinstance(columns, WideColumns) and name in columns.places
