"""Quantiles of rows that carry weights."""

import numpy as np
from numpy.typing import ArrayLike

from chart2model.fitting.arrays import Floats


def quantiles_of_sorted(values: Floats, probabilities: ArrayLike, mass: Floats | None = None) -> Floats:
    """R's default (type 7) quantiles, as if each value were repeated `mass` times."""
    cumulative = None if mass is None else np.cumsum(mass)
    total = len(values) if cumulative is None else cumulative[-1]
    # Counted from 1 as R does, so that rounding puts a position on the same side of a whole number.
    position = 1 + (total - 1) * np.asarray(probabilities, dtype=np.float64)
    ranks = np.stack([np.floor(position) - 1, np.floor(position)])
    index = ranks.astype(np.intp) if cumulative is None else cumulative.searchsorted(ranks + 1e-7, "right")
    below, above = values[np.minimum(index, len(values) - 1)]
    return below + (position - np.floor(position)) * (above - below)


def quantiles(values: Floats, probabilities: ArrayLike, mass: Floats) -> Floats:
    """The same for values in any order. Missing values are left out."""
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    return quantiles_of_sorted(values[order], probabilities, mass[order])
