"""Approximate randomisation (Noreen 1989) between two systems."""

import numpy as np

from chart2model.fitting.arrays import Floats
from chart2model.text.scoring.agreement import micro

SHUFFLES = 9999
ROUNDING = 1e-12


def p_values(first: Floats, second: Floats, seed: int) -> dict[str, float]:
    """Two-sided, for micro precision, recall and F1. Each row holds a patient's right, given and gold tags.

    A shuffle swaps the two systems' outputs for each patient with probability one half.
    """
    generator = np.random.default_rng(seed)
    moved = np.zeros((SHUFFLES + 1, 3))  # the first row is the data as they are
    # Among patients on whom the systems differ alike, only the number swapped matters.
    for difference, patients in zip(*np.unique(second - first, axis=0, return_counts=True), strict=True):
        moved[1:] += generator.binomial(patients, 0.5, (SHUFFLES, 1)) * difference
    one, other = (np.nan_to_num(micro(*sums.T)) for sums in (first.sum(axis=0) + moved, second.sum(axis=0) - moved))
    gaps = np.abs(one - other)
    shares = (gaps >= gaps[:, :1] - ROUNDING).mean(axis=1)
    return dict(zip(("precision", "recall", "f1"), map(float, shares), strict=True))
