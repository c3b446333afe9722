"""Sums by group."""

import numpy as np
from numpy.typing import ArrayLike

from chart2model.fitting.arrays import Floats, Ints


def totals_by(group: Ints, values: ArrayLike | None, groups: int = 0) -> Floats:
    return np.bincount(group, values, groups).astype(np.float64, copy=False)
