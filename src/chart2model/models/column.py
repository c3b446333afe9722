"""A predictor's values, stored once each."""

from collections.abc import Mapping
from dataclasses import dataclass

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
