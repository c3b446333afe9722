"""An estimate with its 95% interval."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, Literal

import numpy as np
import polars as pl

from chart2model.fitting.arrays import Floats
from chart2model.fitting.logistic import expit, logit

Z = 1.959963984540054  # the normal distribution's 97.5th percentile


def finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


@dataclass(frozen=True)
class Metric:
    """A part that the data cannot give is NaN here, and null in JSON."""

    estimate: float
    lower: float = math.nan
    upper: float = math.nan

    def to_dict(self) -> dict[str, float | None]:
        return {"estimate": finite(self.estimate), "lower": finite(self.lower), "upper": finite(self.upper)}

    def __format__(self, spec: str) -> str:
        """
        >>> f"{Metric(0.8124, 0.79, 0.8351):.2f}"
        '0.81 (0.79 to 0.84)'
        """
        if not math.isfinite(self.estimate):
            return "not estimable" if math.isnan(self.estimate) else "infinite"
        estimate, lower, upper = (
            format(part, "z" + (spec or ".3f")) for part in (self.estimate, self.lower, self.upper)
        )
        return f"{estimate} ({lower} to {upper})" if math.isfinite(self.lower + self.upper) else estimate


@dataclass(frozen=True)
class Curve:
    """A metric at each value of something, such as a threshold."""

    at: Floats
    estimate: Floats
    lower: Floats
    upper: Floats

    def __getitem__(self, index: int) -> Metric:
        return Metric(float(self.estimate[index]), float(self.lower[index]), float(self.upper[index]))

    def to_dict(self, along: str) -> dict[str, list[float | None]]:
        parts = {along: self.at, "estimate": self.estimate, "lower": self.lower, "upper": self.upper}
        return {name: [finite(value) for value in values] for name, values in parts.items()}


@dataclass(frozen=True)
class Statistic:
    """A value whose standard error is worked out only on request, since resampling needs just the value."""

    value: float
    standard_error: Callable[[], float]
    scale: Literal["plain", "log", "logit"] = "plain"  # on which the interval is symmetric
    bounds: tuple[float, float] = (-math.inf, math.inf)
    # The same statistic in samples that differ a little, whose intervals this one's must cover.
    neighbours: Callable[[], list["Statistic"]] = list

    def metric(self) -> Metric:
        return self.around(self.value)

    def around(self, value: float, extra_variance: float = 0) -> Metric:
        """This statistic's interval, moved to another value and perhaps widened."""
        neighbours = self.neighbours() if math.isfinite(value) else []
        if not neighbours:
            return self._wald(value, extra_variance)
        scale = "logit" if self.bounds == (0, 1) else self.scale
        own = replace(self, scale=scale)._wald(value, extra_variance)
        shift = value - self.value if math.isfinite(self.value) else 0
        others = [replace(each, scale=scale)._wald(each.value + shift, extra_variance) for each in neighbours]
        lower, upper = zip(*((each.lower, each.upper) for each in (own, *others)), strict=True)
        return Metric(own.estimate, float(np.fmin.reduce(lower)), float(np.fmax.reduce(upper)))

    def _wald(self, value: float, extra_variance: float) -> Metric:
        if not math.isfinite(value):
            return Metric(value)
        low, high = self.bounds
        value = min(max(value, low), high)
        margin = Z * math.sqrt(self.standard_error() ** 2 + extra_variance)
        if self.scale == "logit" and 0 < value < 1:
            lower, upper = logit_interval(np.array(value), np.array(margin))
        elif self.scale == "log" and value > 0:
            lower, upper = value * np.exp(np.clip([-margin / value, margin / value], -700, 700))
        else:
            lower, upper = np.clip([value - margin, value + margin], low, high)
        return Metric(value, float(lower), float(upper))


UNDEFINED = Statistic(math.nan, lambda: math.nan)


def with_neighbours(
    own: dict[str, Statistic], others: Callable[[], list[dict[str, Statistic]]]
) -> dict[str, Statistic]:
    """`others` is called at most once, when an interval is first wanted."""
    once = cache(others)

    def named(name: str) -> list[Statistic]:
        return [each[name] for each in once()]

    return {name: replace(statistic, neighbours=partial(named, name)) for name, statistic in own.items()}


def logit_interval(share: Floats, margin: Floats) -> tuple[Floats, Floats]:
    spread = margin / (share * (1 - share))
    return expit(logit(share) - spread), expit(logit(share) + spread)


def metrics_json(metrics: Mapping[str, Metric]) -> dict[str, Any]:
    return {name: metric.to_dict() for name, metric in metrics.items()}


def metrics_frame(metrics: Mapping[str, Metric], **labels: str) -> pl.DataFrame:
    """A row for each metric, after a column for each label."""
    rows = [{**labels, "metric": name, **metric.to_dict()} for name, metric in metrics.items()]
    numbers = dict.fromkeys(("estimate", "lower", "upper"), pl.Float64)
    return pl.DataFrame(rows, {**dict.fromkeys((*labels, "metric"), pl.String), **numbers})
