"""Observed against expected events in groups of rows: providers, or periods of calendar time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy.special import pdtr, xlogy

from chart2model.errors import DataError
from chart2model.fitting.arrays import Bools, Floats, Ints
from chart2model.fitting.totals import totals_by
from chart2model.metrics.calibration import poisson_ratio
from chart2model.metrics.metric import Metric
from chart2model.metrics.predictions import Predictions

FALSE_ALARMS, RUNS = 0.05, 4000
MOST_PERIODS = 240


@dataclass(frozen=True)
class Ratios:
    names: list[str]
    observed: Floats  # weighted
    expected: Floats
    variance: Floats  # of the observed number, if the risks are right
    counts: Ints | None = None  # by group: patients with the event, and without. None where only totals were given

    @classmethod
    def of_totals(cls, names: Sequence[str], observed: Floats, expected: Floats) -> "Ratios":
        if not ((observed >= 0) & (expected > 0)).all():
            raise DataError("Every observed number must be 0 or more, and every expected number above 0.")
        return cls(list(names), observed, expected, expected)

    @classmethod
    def of(cls, predictions: Predictions, group: Ints, names: Sequence[str]) -> "Ratios":
        """`group` is in the input's order."""
        group, sampling, risk, size = group[predictions.order], predictions.sampling, predictions.risk, len(names)
        observed, expected = (totals_by(group, sampling.mass * each, size) for each in (predictions.outcome, risk))
        variance = totals_by(group, sampling.mass**2 * risk * (1 - risk), size)
        pairs = sampling.patient_of_row * size + group
        if sampling.patient is not None:
            # A patient's rows may err together.
            residuals = sampling.mass * (predictions.outcome - risk)
            together = totals_by(np.unique(pairs, return_inverse=True)[1], residuals)
            variance *= max(float(together @ together) / max(float(residuals @ residuals), 1e-300), 1)
        sides = (pairs[predictions.outcome == side] for side in (True, False))
        counts = [np.bincount(pl.Series(side).unique().to_numpy() % size, minlength=size) for side in sides]
        return cls(list(names), observed, expected, variance, np.column_stack(counts))

    @property
    def events_per_count(self) -> Floats:
        """How much a count is overdispersed by weights and repeated patients. Dividing by it gives effective counts."""
        return np.maximum(
            np.divide(self.variance, self.expected, out=np.ones(len(self.names)), where=self.expected > 0), 1
        )

    @property
    def ratios(self) -> list[Metric]:
        """With exact Poisson intervals, on the effective counts."""
        totals = zip(self.observed / self.events_per_count, self.expected / self.events_per_count, strict=True)
        return [poisson_ratio(observed, expected) if expected else Metric(np.nan) for observed, expected in totals]

    def outside(self, coverage: float) -> Ints:
        """1 above the funnel's limit, -1 below it, and otherwise 0."""
        observed, expected = self.observed / self.events_per_count, self.expected / self.events_per_count
        lower, upper = (funnel_limit(expected, share) for share in ((1 - coverage) / 2, (1 + coverage) / 2))
        return (observed > upper * expected).astype(int) - (observed < lower * expected)

    @property
    def overdispersion(self) -> float:
        """Above 1, groups differ by more than chance. The outer tenths are pulled in (Spiegelhalter, 2005)."""
        z = _signed_root(self.observed, self.expected, self.expected * self.events_per_count)
        return float(np.mean(np.clip(z, *np.quantile(z, [0.1, 0.9])) ** 2))

    def to_list(self, hidden: Bools | None = None) -> list[dict[str, Any]]:
        rows = zip(self.names, self.observed.tolist(), self.expected.tolist(), self.ratios, strict=True)
        return [
            {"name": name}
            if hidden is not None and hidden[row]
            else {"name": name, "observed": observed, "expected": expected, "ratio": ratio.to_dict()}
            for row, (name, observed, expected, ratio) in enumerate(rows)
        ]


def funnel_limit(expected: Floats, share: float) -> Floats:
    """The ratio that a Poisson count stays under with this chance, made smooth as in Spiegelhalter (2005)."""
    from scipy.stats import poisson

    expected = np.maximum(expected, 1e-9)
    count = poisson.ppf(share, expected)
    return np.maximum(count - (pdtr(count, expected) - share) / poisson.pmf(count, expected) + 0.5, 0) / expected


@dataclass(frozen=True)
class Alarm:
    """A run of periods in which the events strayed too far from the risks."""

    first: int
    last: int  # the period at whose end it sounded
    ratio: float


def drift_alarm(periods: Ratios, seed: int = 0) -> Alarm | None:
    """Looks at every run of periods. For risks that are right throughout, it sounds in 1 of 20 data sets."""
    variance = periods.variance

    def runs(values: Floats, last: int) -> Floats:
        return np.cumsum(values[..., last::-1], axis=-1)

    noise = np.random.default_rng(seed).normal(size=(RUNS, len(variance))) * np.sqrt(variance)
    worst = np.zeros(RUNS)
    for last in range(len(variance)):
        worst = np.maximum(
            worst, (np.abs(runs(noise, last)) / np.sqrt(np.maximum(runs(variance, last), 1e-300))).max(axis=1)
        )
    limit = np.quantile(worst, 1 - FALSE_ALARMS)
    for last in range(len(variance)):
        observed, expected = runs(periods.observed, last), runs(periods.expected, last)
        z = np.abs(_signed_root(observed, expected, runs(variance, last))) * (expected > 0)
        if z.max() > limit:
            return Alarm(last - int(z.argmax()), last, float(observed[z.argmax()] / expected[z.argmax()]))
    return None


def _signed_root(observed: Floats, expected: Floats, variance: Floats) -> Floats:
    """Of the Poisson deviance, scaled to the variance. It is nearer normal than O − E when events are few."""
    expected = np.maximum(expected, 1e-300)
    deviance = 2 * (xlogy(observed, observed / expected) - observed + expected)
    return np.sign(observed - expected) * np.sqrt(np.maximum(deviance, 0) * expected / np.maximum(variance, 1e-300))
