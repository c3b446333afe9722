"""A predictor's values, stored once each."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from chart2model.fitting.arrays import Floats, Ints


@dataclass(frozen=True)
class Column:
    """Resamples share `distinct`, so knots need no sorting, and a spline is worked out once for each value."""

    distinct: Floats  # rising, with NaN last if any value is missing
    codes: Ints

    @classmethod
    def of(cls, values: ArrayLike) -> "Column":
        return cls(*np.unique(np.asarray(values, dtype=np.float64), return_inverse=True))

    @property
    def values(self) -> Floats:
        return self.distinct[self.codes]

    @property
    def may_have_gaps(self) -> bool:
        return bool(np.isnan(self.distinct[-1]))

    def take(self, index: Ints) -> "Column":
        return Column(self.distinct, self.codes[index])

    def tally(self, mass: Floats | None) -> tuple[Floats, Floats]:
        """The values that occur, and the mass of the rows that have each."""
        totals = np.bincount(self.codes, mass, len(self.distinct))
        present = np.flatnonzero(totals[: len(totals) - self.may_have_gaps] > 0)
        return self.distinct[present], totals[present].astype(np.float64, copy=False)

    def filled(self, value: float) -> "Column":
        return Column(np.append(self.distinct[:-1], value), self.codes) if self.may_have_gaps else self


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
        return Column(distinct, every)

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
