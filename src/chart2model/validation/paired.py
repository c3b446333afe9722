"""One model's predictions, on a bootstrap resample and on the original rows."""

import numpy as np

from chart2model.fitting.arrays import Bools, Floats
from chart2model.fitting.logistic import expit, logit
from chart2model.fitting.sampling import Sampling
from chart2model.metrics.predictions import Predictions

ROWS_WORTH_POOLING = 5000
BINS_PER_DEVIATION = 100
WIDEST_BIN = 0.02  # in log odds
MOST_BINS = 50_000


def training_and_test(
    outcome: Bools, risk: Floats, sampling: Sampling, copies: Floats
) -> tuple[Predictions, Predictions]:
    """For estimates only, not for intervals.

    In a large study, rows whose log odds all but coincide are pooled. That spares a sort and most of the arithmetic,
    and moves the optimism by far less than another seed would.
    """
    if len(risk) > ROWS_WORTH_POOLING:
        log_odds = logit(risk)
        lowest = log_odds.min()
        log_odds -= lowest
        width = min(log_odds.std() / BINS_PER_DEVIATION, WIDEST_BIN)
        if log_odds.max() < width * MOST_BINS:
            bins = (log_odds * (1 / width)).astype(np.intp)
            cells, size = 2 * bins + outcome, 2 * (int(bins.max()) + 1)
            weights = sampling.mass
            mass, drawn = (np.bincount(cells, each, size).astype(np.float64) for each in (weights, weights * copies))
            means = np.bincount(bins, weights * log_odds) / np.maximum(mass[::2] + mass[1::2], 1e-300)
            bin_risk = expit(lowest + means)
            return _pooled(drawn * (copies.sum() / drawn.sum()), bin_risk), _pooled(mass, bin_risk)
    test = Predictions.of(outcome, risk, sampling)
    index, drawn_design = test.sampling.resampled(copies[test.order])
    return Predictions(test.outcome[index], test.risk[index], drawn_design, test.order[index]), test


def _pooled(mass: Floats, bin_risk: Floats) -> Predictions:
    """`mass` alternates between each bin's non-cases and its cases."""
    cells = np.flatnonzero(mass)
    return Predictions(cells % 2 == 1, bin_risk[cells // 2], Sampling(len(cells), copies=mass[cells]), cells)
