"""A prevalence or an effect, corrected for an algorithm's errors, with the uncertainty of its validation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from chart2model.errors import DataError
from chart2model.exports import ShownAsReport
from chart2model.fitting.arrays import Floats
from chart2model.metrics.metric import Metric, finite, metrics_frame, metrics_json

DRAWS = 100_000


class Share(NamedTuple):
    """So many of so many. For a weighted estimate, give its effective numbers."""

    part: float
    total: float

    @classmethod
    def parse(cls, text: str) -> "Share":
        try:
            return cls(*(float(part.replace(",", "")) for part in text.split("/"))).checked()
        except (TypeError, ValueError):
            raise DataError(f'"{text}" is not a count out of a total. Write it as 80/100.') from None

    def checked(self) -> "Share":
        if not (0 <= self.part <= self.total < math.inf and self.total > 0):
            raise DataError(f"{self.part:g}/{self.total:g} is not a count out of a total. Write it as 80/100.")
        return self

    @property
    def value(self) -> float:
        return self.part / self.total

    @property
    def variance(self) -> float:
        return self.value * (1 - self.value) / self.total

    def draws(self, random: np.random.Generator) -> Floats:
        return random.beta(self.part + 0.5, self.total - self.part + 0.5, DRAWS)


@dataclass(frozen=True)
class Corrected(ShownAsReport):
    flagged: list[float]  # by group
    prevalences: list[Metric]
    standard_errors: list[float]  # by the delta method
    effects: dict[str, Metric]  # of the second group against the first
    uncorrected: dict[str, float]
    notes: list[str]

    def to_frame(self) -> pl.DataFrame:
        return metrics_frame(self.effects or {"prevalence": self.prevalences[0]})

    def to_dict(self) -> dict[str, Any]:
        groups = [
            each.to_dict() | {"standard_error": error}
            for each, error in zip(self.prevalences, self.standard_errors, strict=True)
        ]
        metrics = metrics_json(self.effects or {"prevalence": self.prevalences[0]})
        uncorrected = {name: finite(value) for name, value in self.uncorrected.items()}
        return {"metrics": metrics, "groups": groups, "uncorrected": uncorrected, "notes": self.notes}


def correct(
    flagged: Sequence[tuple[float, float]],
    *,
    sensitivity: Sequence[tuple[float, float]] = (),
    specificity: Sequence[tuple[float, float]] = (),
    ppv: Sequence[tuple[float, float]] = (),
    npv: Sequence[tuple[float, float]] = (),
    seed: int = 0,
) -> Corrected:
    """Each argument lists (count, total) for one group, or for the unexposed and then the exposed.

    Give sensitivity and specificity (Rogan and Gladen, 1978), once if both groups share them. If charts were sampled by
    the algorithm's result, give each group's PPV and NPV instead.
    Intervals are by simulation from Jeffreys's posteriors.

    >>> result = correct([(125, 1000)], sensitivity=[(80, 100)], specificity=[(190, 200)])
    >>> round(result.prevalences[0].estimate, 3), round(result.standard_errors[0], 6)
    (0.1, 0.023767)
    """
    by_rates = bool(sensitivity or specificity)
    seen, first, second = (
        [Share(*each).checked() for each in part] for part in (flagged, sensitivity or ppv, specificity or npv)
    )
    sizes = (1, len(seen)) if by_rates else (len(seen),)
    if len(seen) not in (1, 2) or len(first) not in sizes or len(second) not in sizes or (by_rates and (ppv or npv)):
        raise DataError(
            "Give the flagged share of one or two groups, and either sensitivity and specificity, or each group's PPV "
            "and NPV. Predictive values depend on prevalence, so two groups cannot share them."
        )
    random = np.random.default_rng(seed)
    drawn = [[share.draws(random) for share in part] for part in (seen, first, second)]
    values, draws, errors = [], [], []
    for group, share in enumerate(seen):
        hit, rejection = first[group % len(first)], second[group % len(second)]
        if by_rates and hit.value + rejection.value <= 1:
            raise DataError(
                "Sensitivity and specificity add up to 1 or less, so the algorithm is no better than chance."
            )
        formula = _rogan_gladen if by_rates else _by_predictive_values
        value, gradient = formula(share.value, hit.value, rejection.value)
        values.append(value)
        errors.append(
            math.sqrt(
                sum(slope**2 * each.variance for slope, each in zip(gradient, (share, hit, rejection), strict=True))
            )
        )
        draws.append(np.clip(formula(*(part[group % len(part)] for part in drawn))[0], 0, 1))
    notes = [
        f"The corrected prevalence came to {value:.3f}, and is clipped. The validation may not suit these patients."
        for value in values
        if not 0 <= value <= 1
    ]
    estimates = np.clip(values, 0, 1)
    effects = {name: _metric(value, _effects(np.array(draws))[name]) for name, value in _effects(estimates).items()}
    observed = np.array([share.value for share in seen])
    uncorrected = {name: float(value) for name, value in _effects(observed).items()} or {
        "prevalence": float(observed[0])
    }
    return Corrected(observed.tolist(), list(map(_metric, estimates, draws)), errors, effects, uncorrected, notes)


def _rogan_gladen(flagged: Any, sensitivity: Any, specificity: Any) -> tuple[Any, tuple[Any, ...]]:
    youden = sensitivity + specificity - 1
    prevalence = (flagged + specificity - 1) / youden
    return prevalence, (1 / youden, -prevalence / youden, (1 - prevalence) / youden)


def _by_predictive_values(flagged: Any, ppv: Any, npv: Any) -> tuple[Any, tuple[Any, ...]]:
    return flagged * ppv + (1 - flagged) * (1 - npv), (ppv + npv - 1, flagged, flagged - 1)


def _effects(risks: Floats) -> dict[str, Any]:
    if len(risks) == 1:
        return {}
    with np.errstate(divide="ignore", invalid="ignore"):
        odds = risks / (1 - risks)
        return {
            "risk_ratio": risks[1] / risks[0],
            "odds_ratio": odds[1] / odds[0],
            "risk_difference": risks[1] - risks[0],
        }


def _metric(value: float, draws: Floats) -> Metric:
    """A draw of 0 over 0 could be anything, so it counts against both limits."""
    lower, upper = (
        np.quantile(np.where(np.isnan(draws), stand_in, draws), share, method="inverted_cdf")
        for stand_in, share in ((0, 0.025), (np.inf, 0.975))
    )
    return Metric(float(value), float(min(lower, value)), float(max(upper, value)))
