"""Restricted cubic splines, with Harrell's knots and scaling (Regression Modeling Strategies, section 2.4)."""

from collections.abc import Sequence

import numpy as np

from chart2model.fitting.arrays import Floats
from chart2model.fitting.quantiles import quantiles_of_sorted

HEAP = 0.05  # the share of rows on one value that counts as a heap
SMALL_SAMPLE = 100


def default_knots(distinct: Floats, counts: Floats, wanted: int) -> list[float]:
    """The knots of `Hmisc::rcspline.eval`, for rising values and how often each occurs.

    Ties can leave fewer than were wanted. With under three, there are none.
    """
    if counts.sum() < 6:
        return []
    knots = distinct[1:-1] if len(distinct) - 2 <= wanted else _spread_knots(distinct, counts, wanted)
    places = sorted(set(knots.tolist()))
    return places if len(places) >= 3 else []


def _spread_knots(distinct: Floats, counts: Floats, wanted: int) -> Floats:
    margin = 0.1 if wanted == 3 else 0.05 if wanted <= 6 else 0.025
    # A heap at either end, such as many zeros, gets a knot just inside it. The rest spread over the other rows.
    heap = counts / counts.sum() >= HEAP
    only_at_ends = not heap[1:-1].any()
    first = [distinct[1]] if only_at_ends and heap[0] else []
    last = [distinct[-2]] if only_at_ends and heap[-1] else []
    others = slice(2 * len(first), len(distinct) - 2 * len(last))
    distinct, counts = distinct[others], counts[others]
    free = wanted - len(first) - len(last)
    inner = quantiles_of_sorted(distinct, np.linspace(margin if free > 2 else 0.5, 1 - margin, free), counts)
    if len(set(inner.tolist())) < min(free, 3):
        inner = quantiles_of_sorted(distinct, np.linspace(margin, 1 - margin, 2 * free), counts)
    if free > 1 and 5 <= counts.sum() < SMALL_SAMPLE:
        ordered = np.repeat(distinct, counts.astype(np.intp))
        if not first:
            inner[0] = ordered[4]
        if not last:
            inner[free - 1] = ordered[-5]
    return np.concatenate([first, inner, last])


def spline_basis(values: Floats, knots: Sequence[float]) -> Floats:
    """A row of the values themselves, then a bent row for each knot but the last two.

    >>> spline_basis(np.array([0.0, 1.0, 2.0]), [0, 1, 2]).tolist()
    [[0.0, 1.0, 2.0], [0.0, 0.25, 1.5]]
    """
    if not knots:
        return values[None]
    places = np.array(knots, dtype=np.float64)[:, None]
    excess = (values - places).clip(0, np.inf)
    cubes = excess * excess
    cubes *= excess
    near, far = knots[-2:]
    basis = np.empty((len(knots) - 1, len(values)))
    basis[0] = values
    np.multiply((places[:-2] - far) / (far - near), cubes[-2] - cubes[-1], out=basis[1:])
    basis[1:] += cubes[:-2]
    basis[1:] -= cubes[-1]
    basis[1:] *= 1 / (far - knots[0]) ** 2
    return basis
