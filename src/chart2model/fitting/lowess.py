"""R's `lowess(x, y, iter = 0)` for a yes-or-no y, with weights, in time proportional to the number of rows.

The tricube kernel is a polynomial on either side of its centre, so each local line follows from running sums of
powers of x. Every window holds two thirds of the rows, and so the median: sums that run outwards from the median
never mix scales, and lose no precision.
"""

from dataclasses import dataclass, replace
from math import comb
from typing import Self

import numpy as np

from chart2model.fitting.arrays import Bools, Floats, Ints

SPAN = 2 / 3
POWERS = np.arange(12)
BINOMIALS = np.array([[comb(power, part) for part in POWERS] for power in POWERS], dtype=np.float64)
SHIFT_POWERS = np.maximum(POWERS[:, None] - POWERS, 0)
KERNEL_REACH = 0.999
NARROWEST = 1e-20  # below this, eleventh powers underflow


@dataclass(frozen=True)
class Lowess:
    at: Floats
    fitted: Floats
    half_width: Floats
    level: Floats  # a row at distance u, in half widths, counts for tricube(u) * (level + tilt * u)
    tilt: Floats

    def __call__(self, x: Floats) -> Floats:
        return np.interp(x, self.at, self.fitted)

    def shifted(self, change: Floats) -> Self:
        return replace(self, fitted=self.fitted + change)

    def influence_of(self, x: Floats) -> Floats:
        """How much one unit of y at each x moves each fitted point."""
        distance = np.clip((x - self.at[:, None]) / self.half_width[:, None], -1, 1)
        return (1 - np.abs(distance) ** 3) ** 3 * (self.level[:, None] + self.tilt[:, None] * distance)


def lowess(x: Floats, y: Bools, mass: Floats, at: Floats | None = None) -> Lowess:
    """`x` must be sorted. By default the line is fitted where R fits it: about every 1% of the range."""
    at = _anchors(x) if at is None else np.clip(at, x[0], x[-1])
    cumulative = np.cumsum(mass)
    half_width = np.maximum(_half_widths(x, mass, cumulative, at), NARROWEST)
    median = x[cumulative.searchsorted(cumulative[-1] / 2)]
    moments = _kernel_moments(x, np.stack([mass, mass * y]), median, at, half_width)
    (total, first, second), (event_total, event_first, _) = moments
    total = np.maximum(total, 1e-300)
    centre = first / total
    spread = np.maximum(second / total - centre**2, 0)
    # As in R, a window whose x hardly varies gets a flat line.
    sloped = (np.sqrt(spread) * half_width > 0.001 * (x[-1] - x[0])) & (spread > 0)
    slope = np.divide(-centre, spread, out=np.zeros(len(at)), where=sloped)
    level, tilt = (1 - slope * centre) / total, slope / total
    return Lowess(at, level * event_total + tilt * event_first, half_width, level, tilt)


def _anchors(x: Floats) -> Floats:
    gap = 0.01 * (x[-1] - x[0])
    anchors = [x[0]]
    while anchors[-1] < x[-1]:
        next_distinct, beyond_gap = x.searchsorted((anchors[-1], anchors[-1] + gap), "right")
        anchors.append(x[max(next_distinct, beyond_gap - 1)])
    return np.array(anchors)


def _half_widths(x: Floats, mass: Floats, cumulative: Floats, at: Floats) -> Floats:
    """The distance from each point that takes in `SPAN` of the mass."""
    total = cumulative[-1]
    wanted = min(max(np.floor(SPAN * total + 1e-7), total // 2 + 1, 2), total) - 1e-7  # over half, even of four rows
    starts = min(int(cumulative.searchsorted(total - wanted, "right")) + 1, len(x))
    ends = np.minimum(cumulative.searchsorted(cumulative[:starts] - mass[:starts] + wanted), len(x) - 1)
    left, right = x[:starts], x[ends]
    balanced = (left + right).searchsorted(2 * at)
    either = np.clip([balanced - 1, balanced], 0, starts - 1)
    return np.maximum(at - left[either], right[either] - at).min(axis=0)


def _kernel_moments(x: Floats, masses: Floats, median: float, at: Floats, half_width: Floats) -> Floats:
    """For each row of `masses`, the sums of mass * tricube(u) * u**k over each window, for k of 0, 1 and 2."""
    reach = KERNEL_REACH * half_width
    cuts = np.stack([x.searchsorted(at - reach), x.searchsorted(at), x.searchsorted(at + reach, "right")])
    low, middle, high = _power_sums(x - median, masses, cuts) * _powers(1 / half_width)[:, :, None]
    to_distance = BINOMIALS * _powers((median - at) / half_width)[:, SHIFT_POWERS]
    both, signed = to_distance @ (high - low), to_distance @ (high + low - 2 * middle)
    return (both[:, 0:3] - 3 * signed[:, 3:6] + 3 * both[:, 6:9] - signed[:, 9:12]).T


def _powers(values: Floats) -> Floats:
    return np.vander(values, len(POWERS), increasing=True)


def _power_sums(centred: Floats, masses: Floats, cuts: Ints) -> Floats:
    """For each cut, the signed sums of mass * centred**k between it and the place where `centred` is 0."""
    origin = int(centred.searchsorted(0))
    edges = np.array(sorted({0, origin, len(centred), *cuts.ravel().tolist()}))
    pieces = np.empty((len(edges) - 1, len(POWERS), len(masses)))
    for power in range(len(POWERS)):
        pieces[:, power] = np.add.reduceat(masses, edges[:-1], axis=1).T
        masses *= centred
    split = edges.searchsorted(origin)
    below, above = -pieces[:split][::-1].cumsum(axis=0)[::-1], pieces[split:].cumsum(axis=0)
    return np.concatenate([below, np.zeros_like(pieces[:1]), above])[edges.searchsorted(cuts)]
