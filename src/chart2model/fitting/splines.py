"""Restricted cubic splines, with Harrell's knots and scaling (Regression Modeling Strategies, section 2.4)."""

from collections.abc import Sequence

import numpy as np

from chart2model.fitting.arrays import Floats
from chart2model.fitting.quantiles import quantiles_of_sorted

HEAP = 0.05  # the share of rows on one value that counts as a heap
SMALL_SAMPLE = 100


def default_knots(values: Floats, count: int) -> list[float]:
    """The knots of `Hmisc::rcspline.eval`. Ties can leave fewer than asked for; under three, there are none."""
    ordered = np.sort(values)
    starts = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1]]))
    if len(ordered) < 6:
        return []
    distinct = ordered[starts]
    if len(distinct) - 2 <= count:
        knots = distinct[1:-1]
    else:
        knots = _spread_knots(ordered, distinct, np.diff(starts, append=len(ordered)) / len(ordered), count)
    knots = np.unique(knots)
    return knots.tolist() if len(knots) >= 3 else []


def _spread_knots(ordered: Floats, distinct: Floats, shares: Floats, count: int) -> Floats:
    margin = 0.1 if count == 3 else 0.05 if count <= 6 else 0.025
    # A heap at either end, such as many zeros, gets a knot just inside it. The rest spread over the other rows.
    heaps_only_at_ends = shares[1:-1].max() < HEAP
    first = [distinct[1]] if heaps_only_at_ends and shares[0] >= HEAP else []
    last = [distinct[-2]] if heaps_only_at_ends and shares[-1] >= HEAP else []
    if first:
        ordered = ordered[ordered > first[0]]
    if last:
        ordered = ordered[ordered < last[0]]
    free = count - len(first) - len(last)
    inner = quantiles_of_sorted(ordered, np.linspace(margin if free > 2 else 0.5, 1 - margin, free))
    if len(np.unique(inner)) < min(free, 3):
        inner = quantiles_of_sorted(ordered, np.linspace(margin, 1 - margin, 2 * free))
    if free > 1 and 5 <= len(ordered) < SMALL_SAMPLE:
        if not first:
            inner[0] = ordered[4]
        if not last:
            inner[free - 1] = ordered[-5]
    return np.concatenate([first, inner, last])


def spline_basis(values: Floats, knots: Sequence[float]) -> list[Floats]:
    """The values themselves, then a bent column for each knot but the last two.

    >>> [column.tolist() for column in spline_basis(np.array([0.0, 1.0, 2.0]), [0, 1, 2])]
    [[0.0, 1.0, 2.0], [0.0, 0.25, 1.5]]
    """
    if not knots:
        return [values]
    *bends, near, far = knots
    scale = (far - knots[0]) ** 2
    near_cube, far_cube = _cube_above(values, near, scale), _cube_above(values, far, scale)
    near_cube -= far_cube
    columns = [values]
    for knot in bends:
        column = _cube_above(values, knot, scale)
        column -= far_cube
        column -= near_cube * ((far - knot) / (far - near))
        columns.append(column)
    return columns


def _cube_above(values: Floats, knot: float, scale: float) -> Floats:
    excess = np.maximum(values, knot)
    excess -= knot
    cube = excess * excess
    cube *= excess
    cube *= 1 / scale
    return cube
