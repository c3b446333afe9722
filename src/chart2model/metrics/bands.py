"""Cases and non-cases counted in bands of risk: the base of every threshold measure and grouped table."""

from dataclasses import dataclass

import numpy as np

from chart2model.fitting.arrays import Floats, Ints
from chart2model.metrics.metric import Curve
from chart2model.metrics.predictions import Predictions
from chart2model.metrics.proportions import design_interval, wilson_interval


@dataclass(frozen=True)
class Cells:
    """A small table of weighted counts at each of some places, with what its intervals need."""

    at: Floats
    counts: Floats  # place, cell
    covariance: Floats  # place, cell, cell
    squared_mass: Floats  # place, cell: for Kish's effective size
    is_simple: bool

    @classmethod
    def from_bands(cls, predictions: Predictions, cuts: Ints, at: Floats, membership: Floats) -> "Cells":
        """`cuts` are the rows that start each band after the first.

        `membership[place, cell, band, outcome]` is 1 where those rows belong to that cell.
        """
        sampling, bands = predictions.sampling, len(cuts) + 1
        sizes = np.diff(cuts, prepend=0, append=sampling.size)
        group = np.repeat(np.arange(0, 2 * bands, 2), sizes) + predictions.outcome
        membership = membership.reshape(*membership.shape[:2], 2 * bands)
        covariance = sampling.covariance_by_group(np.ones(sampling.size), group, 2 * bands)
        squares = np.bincount(group, sampling.squared_mass, 2 * bands) * sampling.size / sampling.patients
        return cls(
            at,
            membership @ np.bincount(group, predictions.mass, 2 * bands),
            (membership.reshape(-1, 2 * bands) @ covariance).reshape(membership.shape) @ membership.swapaxes(1, 2),
            membership @ squares,
            sampling.is_simple,
        )

    def standard_error(self, gradient: Floats) -> Floats:
        return np.sqrt(np.maximum(np.einsum("pi,pij,pj->p", gradient, self.covariance, gradient), 0))

    def ratio(self, numerator: Floats, denominator: Floats) -> tuple[Floats, Floats]:
        """A ratio of two weighted sums of the cells, and its standard error. NaN where the divisor is 0."""
        total = (self.counts * denominator).sum(axis=1)
        total = np.where(total > 0, total, np.nan)
        value = (self.counts * numerator).sum(axis=1) / total
        return value, self.standard_error((numerator - value[:, None] * denominator) / total[:, None])

    def share(self, numerator: Floats, denominator: Floats) -> Curve:
        """Wilson's interval for a binomial count in a simple sample, and a design-based interval otherwise."""
        value, standard_error = self.ratio(numerator, denominator)
        total = self.counts @ denominator
        if self.is_simple and np.isin(denominator, (0, 1)).all():
            return Curve(self.at, value, *wilson_interval(value, total))
        effective_size = total**2 / np.maximum(self.squared_mass @ denominator**2, 1e-300)
        return Curve(self.at, value, *design_interval(value, standard_error, effective_size))
