"""Agreement between raters, beyond what chance would give."""

import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from chart2model.fitting.arrays import Floats, Ints
from chart2model.fitting.sampling import Sampling
from chart2model.metrics.metric import UNDEFINED, Metric, Statistic
from chart2model.metrics.proportions import wilson_interval

Weighting = Literal["none", "linear", "quadratic"]


class Agreement:
    """Two raters' classes for the same rows, with none missing. Weighted kappa takes the classes in sorted order.

    >>> both = Agreement([1, 1, 1, 1, 0, 0, 0, 0, 1, 0], [1, 1, 1, 1, 0, 0, 0, 0, 0, 1])
    >>> round(both.observed, 2), round(both.kappa().value, 2)
    (0.8, 0.6)
    """

    def __init__(
        self, first: ArrayLike, second: ArrayLike, sampling: Sampling | None = None, weighting: Weighting = "none"
    ) -> None:
        classes, codes = np.unique(np.stack([np.asarray(first), np.asarray(second)]), return_inverse=True)
        self.first: Ints = codes.reshape(2, -1)[0]
        self.second: Ints = codes.reshape(2, -1)[1]
        self.sampling, size = sampling or Sampling(len(self.first)), len(classes)
        apart = np.abs(np.arange(size)[:, None] - np.arange(size)) / max(size - 1, 1)
        self.credit: Floats = 1.0 - {"none": apart > 0, "linear": apart, "quadratic": apart**2}[weighting]
        mass = self.sampling.mass / self.sampling.rows
        self.margins = np.bincount(self.first, mass, size), np.bincount(self.second, mass, size)
        self.observed = min(float(mass @ self.credit[self.first, self.second]), 1.0)
        self.by_chance = float(self.margins[0] @ self.credit @ self.margins[1])

    def kappa(self) -> Statistic:
        """Cohen's kappa. In a simple sample its standard error is that of Fleiss, Cohen and Everitt (1969)."""
        if len(self.credit) < 2:
            return UNDEFINED
        value, sampling = (self.observed - self.by_chance) / (1 - self.by_chance), self.sampling

        def standard_error() -> float:
            scores = (self.credit - (1 - value) * self._chance_credit)[self.first, self.second] / (1 - self.by_chance)
            divisor = math.sqrt(1 - 1 / sampling.rows) if sampling.is_simple else 1  # theirs divides by n
            return sampling.standard_error_of_mean(scores) * divisor

        return Statistic(value, standard_error, bounds=(-1, 1))

    def interval(self) -> Metric:
        """Kappa with a score interval. Unlike `kappa().metric()`, Wald's, it keeps a width when raters always agree.

        It is Wilson's interval for the disagreement, at the sample size that gives kappa its standard error.
        """
        kappa, room, apart = self.kappa(), 1 - self.by_chance, 1 - self.observed
        if math.isnan(kappa.value):
            return Metric(math.nan)
        variance = (kappa.standard_error() * room) ** 2
        size = self.sampling.effective_size(np.ones(self.sampling.size, bool))
        if variance > 1e-20 and 1e-12 < apart < 1:
            size = apart * (1 - apart) / variance
        fewest, most = wilson_interval(np.array(apart), np.array(size))
        return Metric(kappa.value, max(1 - float(most) / room, -1), 1 - float(fewest) / room)

    def z_under_null(self) -> float:
        """For the test that the raters of a simple sample agree only by chance."""
        squares = self.margins[0] @ (self.credit - self._chance_credit) ** 2 @ self.margins[1]
        variance = (squares - self.by_chance**2) / self.sampling.rows
        return (self.observed - self.by_chance) / math.sqrt(variance) if variance > 0 else math.nan

    @property
    def _chance_credit(self) -> Floats:
        return (self.credit @ self.margins[1])[:, None] + self.margins[0] @ self.credit


def fleiss_kappa(ratings: ArrayLike) -> tuple[float, float]:
    """Fleiss's kappa for a row per subject and a column per rater, and its z under agreement by chance."""
    classes, codes = np.unique(ratings, return_inverse=True)
    if len(classes) < 2:
        return math.nan, math.nan
    subjects, raters = np.shape(ratings)
    votes = (codes.reshape(subjects, raters, 1) == np.arange(len(classes))).sum(axis=1)
    pairs, shares = subjects * raters * (raters - 1), votes.mean(axis=0) / raters
    spread = shares * (1 - shares)
    kappa = 1 - (1 - (votes * (votes - 1)).sum() / pairs) / spread.sum()
    variance = 2 / pairs * (1 - spread @ (1 - 2 * shares) / spread.sum() ** 2)
    return float(kappa), float(kappa / math.sqrt(variance))
