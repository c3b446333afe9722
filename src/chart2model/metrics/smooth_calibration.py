"""The smooth calibration curve, and its distance from the diagonal (Austin and Steyerberg, 2019)."""

from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np

from chart2model.cores import cached_property
from chart2model.fitting.arrays import Floats
from chart2model.fitting.lowess import lowess
from chart2model.fitting.quantiles import quantiles, quantiles_of_sorted
from chart2model.metrics.metric import Curve, Metric, Z
from chart2model.metrics.predictions import Predictions

SUMMARIES = ("ici", "e50", "e90", "emax")
PERCENTILES = (np.arange(100) + 0.5) / 100
DRAWS = 1000


class Smooth(Protocol):
    @property
    def at(self) -> Floats: ...
    def __call__(self, x: Floats) -> Floats: ...
    def shifted(self, change: Floats) -> Self: ...


@dataclass(frozen=True)
class SmoothCalibration:
    predictions: Predictions
    smooth: Smooth
    covariance: Floats  # of the smooth's fitted points

    @classmethod
    def of(cls, predictions: Predictions) -> "SmoothCalibration":
        risk, mass = predictions.risk, predictions.mass
        smooth = lowess(risk, predictions.outcome, mass)
        # The smooth is linear in the outcomes, so its covariance follows from the residuals in narrow bins of risk.
        edges = np.unique(np.concatenate([smooth.at, quantiles_of_sorted(risk, PERCENTILES, mass)]))
        starts = np.unique([risk.searchsorted(edges), risk.searchsorted(edges, "right")])[:-1]
        sizes = np.diff(starts, append=len(risk))
        centres = np.add.reduceat(mass * risk, starts) / np.add.reduceat(mass, starts)
        bins = np.repeat(np.arange(len(starts)), sizes)
        residuals = predictions.sampling.covariance_by_group(predictions.outcome - smooth(risk), bins, len(starts))
        influence = smooth.influence_of(np.clip(centres, risk[starts], risk[starts + sizes - 1]))
        return cls(predictions, smooth, influence @ residuals @ influence.T)

    def shifted(self, change: Floats) -> "SmoothCalibration":
        return replace(self, smooth=self.smooth.shifted(change))

    def curve(self, at: Floats) -> Curve:
        """Observed risk at some predicted risks, with pointwise intervals."""
        margin = Z * np.interp(at, self.smooth.at, np.sqrt(np.maximum(self.covariance.diagonal(), 0)))
        observed = self.smooth(at)
        return Curve(at, *np.clip([observed, observed - margin, observed + margin], 0, 1))

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        """The mean (ICI), median, 90th percentile and largest gap between a row's risk and the curve.

        Noise only ever adds to a distance, so a symmetric interval would never reach 0. The lower limit is the
        smallest multiple of the observed gaps that, with the curve's noise, could have given the estimate.
        """
        risk, mass = self.predictions.risk, self.predictions.mass
        gaps = np.abs(self.smooth(risk) - risk)
        estimates = np.array([self.predictions.sampling.mean(gaps), *quantiles(gaps, [0.5, 0.9], mass), gaps.max()])
        points = np.concatenate([quantiles_of_sorted(risk, PERCENTILES, mass), self.smooth.at])
        signed, noise = self.smooth(points) - points, self._noise(points)
        observed, multiples, drawn = _summaries(signed[None].copy())[:, 0], np.linspace(0, 1, 11), np.empty_like(noise)
        reached = [_summaries(np.add(noise, multiple * signed, out=drawn)) for multiple in multiples]
        highest = np.quantile(reached, 0.975, axis=2).T
        return {
            name: Metric(
                float(estimate),
                float(estimate * np.interp(seen, np.maximum.accumulate(reach), multiples)),
                float(min(estimate + max(reach[-1] - seen, 0), 1)),
            )
            for name, estimate, seen, reach in zip(SUMMARIES, estimates, observed, highest, strict=True)
        }

    def _noise(self, points: Floats) -> Floats:
        """Draws of the curve's sampling error at some risks. The seed is fixed, so the intervals repeat."""
        variances, directions = np.linalg.eigh(self.covariance)
        # Unlike the eigenvectors themselves, the symmetric root does not flip sign with rounding.
        root = directions * np.sqrt(np.maximum(variances, 0)) @ directions.T
        at_points = np.array([np.interp(points, self.smooth.at, row) for row in root])
        return np.random.default_rng(0).standard_normal((DRAWS, len(root))) @ at_points


def _summaries(signed: Floats) -> Floats:
    """`SUMMARIES` for each draw of the gaps, given at the percentiles of risk and then at the fitted points.

    It overwrites them.
    """
    gaps = np.abs(signed, out=signed)
    typical = gaps[:, : len(PERCENTILES)]
    typical.sort(axis=1)
    return np.stack(
        [typical.mean(axis=1), typical[:, 49:51].mean(axis=1), typical[:, 89:91].mean(axis=1), gaps.max(axis=1)]
    )
