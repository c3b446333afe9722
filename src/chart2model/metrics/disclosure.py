"""What a shareable file may show, so that it shows no single patient."""

import math
from decimal import Decimal

import numpy as np

from chart2model.fitting.arrays import Bools, Floats, Ints
from chart2model.fitting.quantiles import quantiles_of_sorted
from chart2model.metrics.hosmer_lemeshow import RiskGroups
from chart2model.metrics.predictions import Predictions

FEWEST = 5  # counts from 1 to one below this are hidden


def is_small(counts: Ints | int) -> Bools:
    return np.logical_and(np.greater(counts, 0), np.less(counts, FEWEST))


def hidden_rows(counts: Ints, already: Bools | bool = False) -> Bools:
    """Which rows of a table of counts to hide, when its column totals are public.

    A row with a small cell is hidden whole. More rows follow, smallest first, until the totals give nothing away.
    """
    hidden = np.logical_or(is_small(counts).any(axis=1), already)
    for row in np.argsort(counts.sum(axis=1), kind="stable"):
        if not hidden.any() or (hidden.sum() > 1 and not is_small(counts[hidden].sum(axis=0)).any()):
            break
        hidden[row] |= counts[row].any()
    return hidden


def rounded(value: float, digits: int = 2) -> float:
    return float(f"{value:.{digits}g}")


def rounded_within(value: float, width: float, digits: int = 2) -> float:
    """To significant digits, or finer where values lie close together, as years and temperatures do."""
    sizes = [size for size in (abs(value), 3 * width) if size > 0]
    return round(float(value), digits - 1 - math.floor(math.log10(min(sizes, default=1))))


def rounded_range(low: float, high: float) -> tuple[float, float]:
    """A range widened to round numbers that are not its own ends. An end at 0 stays, and none crosses 0.

    >>> rounded_range(19.027, 101.3), rounded_range(80, 250), rounded_range(0.3, 28)
    ((18.0, 102.0), (75.0, 255.0), (0.2, 29.0))
    """

    def beyond(end: float, direction: int) -> float:
        if end == 0:
            return 0.0
        room = (high - low or abs(end)) / 20
        room = min(room, abs(end) / 2) if end * direction < 0 else room
        power = Decimal(1).scaleb(math.floor(math.log10(room)))
        step = max(power * factor for factor in (1, 2, 5) if factor == 1 or power * factor <= room)
        return float(direction * (math.floor(direction * Decimal(repr(float(end))) / step) + 1) * step)

    return beyond(low, -1), beyond(high, 1)


def curve_thresholds(predictions: Predictions, *others: Predictions) -> Floats:
    """Round thresholds that cover the risks, with either no patient or at least five between one and the next."""
    spread = quantiles_of_sorted(predictions.risk, np.arange(1, 50) / 50, predictions.mass)
    candidates = np.unique([*map(rounded, spread), *(np.arange(1, 100) / 100)])
    candidates = candidates[(candidates > 0) & (candidates < 1)]
    for each in (predictions, *others):
        candidates = candidates[_safe_cuts(each, each.risk.searchsorted(candidates))]
    return candidates


def singles_out(predictions: Predictions, threshold: float) -> bool:
    """Whether a threshold leaves 1 to 4 patients on one side."""
    return not _safe_cuts(predictions, predictions.risk.searchsorted([threshold]))[0]


def shareable_groups(predictions: Predictions, groups: RiskGroups) -> RiskGroups:
    """Merges each group that has 1 to 4 patients with, or without, the event into its neighbour."""
    ends, kept, start = np.cumsum(groups.rows), [], 0
    for edge, end in zip(groups.upper[:-1], ends[:-1], strict=True):
        if _is_safe_group(predictions, start, end) and _is_safe_group(predictions, end, ends[-1]):
            kept.append(edge)
            start = end
    return RiskGroups.of(predictions, np.array([0, *kept, 1]))


def _is_safe_group(predictions: Predictions, start: int, end: int) -> bool:
    outcomes = predictions.outcome[start:end]
    return not any(is_small(_patients(predictions, start + np.flatnonzero(rows))) for rows in (outcomes, ~outcomes))


def _safe_cuts(predictions: Predictions, cuts: Ints) -> Bools:
    safe, start, size = np.zeros(len(cuts), dtype=bool), 0, len(predictions.risk)
    for index, cut in enumerate(cuts):
        if not any(is_small(_patients(predictions, range(*band))) for band in ((start, cut), (cut, size))):
            safe[index], start = True, cut
    return safe


def _patients(predictions: Predictions, rows: Ints | range) -> int:
    """The number of patients in some rows, counted only as far as matters."""
    patient = predictions.sampling.patient
    if patient is None:
        return len(rows)
    seen = set()
    for row in rows:
        seen.add(patient[row])
        if len(seen) == FEWEST:
            break
    return len(seen)
