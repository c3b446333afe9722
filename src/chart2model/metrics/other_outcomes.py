"""The performance of predictions of a measurement, or of one of several levels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from chart2model.cores import cached_property
from chart2model.fitting.arrays import Floats, Ints
from chart2model.fitting.linear import fit_linear
from chart2model.fitting.sampling import Sampling
from chart2model.metrics.assessment import Assessment, Summary, as_metrics
from chart2model.metrics.calibration import calibration_line, contrast_of
from chart2model.metrics.concordance import rising_together
from chart2model.metrics.disclosure import is_small
from chart2model.metrics.discrimination import c_statistic
from chart2model.metrics.metric import UNDEFINED, Curve, Statistic, Z
from chart2model.metrics.predictions import Predictions

PATIENTS_PER_GROUP, MOST_GROUPS = 20, 10


@dataclass(frozen=True)
class GroupedPerformance(Summary):
    groups: dict[str, Curve]  # the mean observed at each group's mean prediction


@dataclass(frozen=True)
class ContinuousEvaluation(Assessment):
    headline = ("r2", "rmse", "calibration_slope", "calibration_intercept")
    ranking = ("c_statistic",)

    value: Floats
    predicted: Floats
    design: Sampling

    @property
    def sampling(self) -> Sampling:
        return self.design

    @cached_property
    def statistics(self) -> dict[str, Statistic]:
        sampling, errors = self.design, self.value - self.predicted
        squares, spread = _mean(errors**2, sampling), (self.value - sampling.mean(self.value)) ** 2
        root, variance = math.sqrt(squares.value), sampling.mean(spread)
        centred = self.predicted - sampling.mean(self.predicted)
        line = fit_linear(np.stack([np.ones(len(errors)), centred]), self.value, sampling.mass)

        def r2_error() -> float:
            return sampling.standard_error_of_mean(errors**2 - squares.value / variance * spread) / variance

        return {
            "r2": Statistic(1 - squares.value / variance, r2_error, bounds=(-math.inf, 1)) if variance else UNDEFINED,
            "rmse": Statistic(root, lambda: squares.standard_error() / (2 * root or 1), "log", (0, math.inf)),
            "mae": _mean(np.abs(errors), sampling),
            "c_statistic": rising_together(self.value, self.predicted, sampling),
            "calibration_intercept": _mean(errors, sampling),
            "calibration_slope": contrast_of(line, np.array([0.0, 1.0]), sampling),
        }

    @cached_property
    def performance(self) -> GroupedPerformance:
        return GroupedPerformance(as_metrics(self.statistics), {"": _grouped(self.value, self.predicted, self.design)})


@dataclass(frozen=True)
class LevelsEvaluation(Assessment):
    """The slope is the mean over each level and above, if they are ordered, or else over each against the rest.

    Each counts by the variance of its risks, since the slope of a risk that hardly varies says little.
    """

    headline = ("c_statistic", "calibration_slope", "accuracy", "r2_nagelkerke")
    ranking = ("c_statistic",)

    level: Ints
    chances: Floats  # a column for each level
    design: Sampling
    levels: Sequence[str]
    ordered: bool

    @property
    def sampling(self) -> Sampling:
        return self.design

    @cached_property
    def happened(self) -> Floats:
        return np.eye(len(self.levels))[self.level]

    @cached_property
    def statistics(self) -> dict[str, Statistic]:
        sampling, chances, happened = self.design, self.chances, self.happened
        sides = zip(happened.T, chances.T, strict=True)
        if self.ordered:
            sides = zip(*(1 - each.cumsum(axis=1).T[:-1] for each in (happened, chances)), strict=True)
        splits = [Predictions.of(outcome, risk.clip(1e-15, 1 - 1e-15), sampling) for outcome, risk in sides]
        splits = [split for split in splits if split.has_both_outcomes]
        losses = -np.log((chances * happened).sum(axis=1))
        null_losses = -np.log((sampling.mass @ happened / sampling.rows)[self.level])
        most, unexplained = 1 - math.exp(-2 * sampling.mean(null_losses)), _mean(losses - null_losses, sampling)
        ratio = math.exp(min(2 * unexplained.value, 300))
        return {
            "c_statistic": rising_together(self.level * 1.0, chances @ np.arange(len(self.levels)), sampling)
            if self.ordered
            else _average([c_statistic(split) for split in splits]),
            "accuracy": _mean((chances.argmax(axis=1) == self.level) * 1.0, sampling),
            "brier": _mean(((chances - happened) ** 2).sum(axis=1), sampling),
            "log_loss": _mean(losses, sampling),
            "r2_nagelkerke": Statistic((1 - ratio) / most, lambda: 2 * ratio * unexplained.standard_error() / most)
            if most > 1e-12
            else UNDEFINED,
            "calibration_slope": _average(
                [calibration_line(split).slope for split in splits], [float(split.risk.var()) for split in splits]
            ),
        }

    @cached_property
    def performance(self) -> GroupedPerformance:
        each = zip(self.levels, self.happened.T, self.chances.T, strict=True)
        groups = {name: _grouped(happened, chance, self.design, counts=True) for name, happened, chance in each}
        return GroupedPerformance(as_metrics(self.statistics), groups)


def _mean(values: Floats, sampling: Sampling) -> Statistic:
    return Statistic(sampling.mean(values), lambda: sampling.standard_error_of_mean(values))


def _average(parts: Sequence[Statistic], weights: Sequence[float] | None = None) -> Statistic:
    """The standard error is that of perfectly correlated parts, which errs on the wide side."""
    if not parts or (weights and not any(weights)):
        return UNDEFINED

    def standard_error() -> float:
        return float(np.average([part.standard_error() for part in parts], weights=weights))

    value = float(np.average([part.value for part in parts], weights=weights))
    return Statistic(value, standard_error, bounds=parts[0].bounds)


def _grouped(observed: Floats, predicted: Floats, sampling: Sampling, counts: bool = False) -> Curve:
    count = int(np.clip(sampling.patients // PATIENTS_PER_GROUP, 1, MOST_GROUPS))
    # Ties are broken at random, since the input may be in order of the outcome.
    order = np.lexsort((np.random.default_rng(0).random(len(predicted)), predicted))
    cuts = [0]

    def is_safe(rows: Ints) -> bool:
        sides = (rows[observed[rows] == side] for side in (0, 1))
        return not counts or not any(is_small(len(np.unique(sampling.patient_of_row[side]))) for side in sides)

    for cut in np.arange(1, count) * len(order) // count:
        cuts += [int(cut)] if is_safe(order[cuts[-1] : cut]) and is_safe(order[cut:]) else []
    groups = [(rows, sampling.take(rows)) for rows in np.split(order, cuts[1:])]
    at, means, errors = np.array(
        [
            (own.mean(predicted[rows]), own.mean(observed[rows]), own.standard_error_of_mean(observed[rows]))
            for rows, own in groups
        ]
    ).T
    return Curve(at, means, means - Z * errors, means + Z * errors)
