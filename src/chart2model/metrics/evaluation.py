"""Everything that is measured about a set of binary predictions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from chart2model.cores import cached_property, together
from chart2model.errors import StudyError
from chart2model.fitting.arrays import Floats
from chart2model.fitting.sampling import Sampling
from chart2model.metrics import accuracy, calibration, discrimination
from chart2model.metrics.assessment import Assessment, Summary, as_metrics
from chart2model.metrics.disclosure import FEWEST, curve_thresholds, rounded
from chart2model.metrics.hosmer_lemeshow import Banding, HosmerLemeshow, hosmer_lemeshow
from chart2model.metrics.metric import Metric, Statistic, finite, with_neighbours
from chart2model.metrics.predictions import Predictions
from chart2model.metrics.smooth_calibration import SmoothCalibration
from chart2model.metrics.thresholds import EVERYONE, FN, TP, Thresholds
from chart2model.metrics.usefulness import relative_utility

GROUPINGS: tuple[Banding, ...] = ("c", "h")
DEFAULT_THRESHOLDS = (0.05, 0.1, 0.2, 0.5)
DECISION_THRESHOLDS = np.arange(1, 100) / 100


def core_statistics(predictions: Predictions, line: calibration.CalibrationLine) -> dict[str, Statistic]:
    """The statistics that keep their meaning from one sample to the next, and so can be validated."""
    return {
        "c_statistic": discrimination.c_statistic(predictions),
        "average_precision": discrimination.average_precision(predictions),
        **accuracy.squared_error_scores(predictions),
        "log_loss": accuracy.log_loss(predictions),
        **accuracy.r_squared(predictions),
        "r2_tjur": discrimination.discrimination_slope(predictions),
        "observed_to_expected": calibration.observed_to_expected(predictions),
        "calibration_intercept": line.in_the_large,
        "calibration_slope": line.slope,
        "recalibration_intercept": line.intercept,
    }


@dataclass(frozen=True)
class Performance(Summary):
    """Metrics and curves, however they were estimated."""

    calibration: SmoothCalibration
    curves: Thresholds  # at thresholds coarse enough to show no single patient
    thresholds: Thresholds  # at those that the user asked for

    @property
    def prevalence(self) -> float:
        counts = self.thresholds.cells.counts[0]
        return float(counts @ (TP + FN) / (counts @ EVERYONE))


@dataclass(frozen=True)
class Evaluation(Assessment):
    """The performance of risks of a yes-or-no outcome."""

    headline = ("c_statistic", "calibration_slope", "observed_to_expected", "scaled_brier")
    ranking: ClassVar[tuple[str, ...]] = ("c_statistic", "average_precision")

    predictions: Predictions
    at: Sequence[float] = DEFAULT_THRESHOLDS
    beta: float = 1
    fitted_here: bool = False
    comparison: dict[str, Statistic] = field(default_factory=dict)
    only_flagged_known: bool = False

    def __post_init__(self) -> None:
        if not self.at or not all(0 < threshold < 1 for threshold in self.at):
            raise StudyError("A threshold is a risk between 0 and 1, such as 0.1 for 10%.")
        if not 0 < self.beta < 1e6:
            raise StudyError("beta must be a positive number, such as 0.5, 1 or 2.")

    @property
    def sampling(self) -> Sampling:
        return self.predictions.sampling

    @cached_property
    def line(self) -> calibration.CalibrationLine:
        return calibration.calibration_line(self.predictions)

    @cached_property
    def statistics(self) -> dict[str, Statistic]:
        def of_padded() -> list[dict[str, Statistic]]:
            return [core_statistics(each, calibration.calibration_line(each)) for each in self.predictions.padded]

        return with_neighbours(core_statistics(self.predictions, self.line), of_padded)

    @cached_property
    def performance(self) -> Performance:
        predictions = self.predictions
        fit = {"spiegelhalter_z": calibration.spiegelhalter_z(predictions), **accuracy.residual_sums(predictions)}
        return self._performance_with(lambda: SmoothCalibration.of(predictions), lambda: fit)

    def _performance_with(
        self, curve: Callable[[], SmoothCalibration], others: Callable[[], dict[str, Statistic]]
    ) -> Performance:
        def calibrated() -> tuple[SmoothCalibration, dict[str, Metric]]:
            smooth = curve()
            return smooth, smooth.metrics

        core, (smooth, gaps), rest, curves, asked = together(
            lambda: as_metrics(self.statistics),
            calibrated,
            lambda: as_metrics(others() | self.comparison),
            lambda: self.at_thresholds(curve_thresholds(self.predictions)),
            lambda: replace(self.at_thresholds(np.unique(self.at)), only_flagged_known=self.only_flagged_known),
            rows=self.n // 5,  # each part is only a few passes over the rows
        )
        return Performance(core | gaps | rest, smooth, curves, asked)

    def with_wald(self, wald: bool) -> Self:
        return replace(self, predictions=replace(self.predictions, wald=True)) if wald else self

    def at_thresholds(self, thresholds: Floats) -> Thresholds:
        return Thresholds.of(self.predictions, thresholds)

    @cached_property
    def hosmer_lemeshow(self) -> dict[Banding, HosmerLemeshow]:
        return {grouping: hosmer_lemeshow(self.predictions, grouping, self.fitted_here) for grouping in GROUPINGS}

    @property
    def spiegelhalter_p(self) -> float:
        return calibration.two_sided_p(self.metrics["spiegelhalter_z"].estimate)

    def cautions(self) -> list[str]:
        predictions, notes = self.predictions, []
        if not np.isfinite(predictions.log_odds[[0, -1]]).all():
            notes.append(
                "Risks of exactly 0 or 1 have no logit, so the calibration intercept and slope leave them out."
            )
        if not np.isfinite(self.metrics["log_loss"].estimate):
            notes.append("A risk of exactly 0 or 1 proved wrong, so the log loss is infinite and R² has no value.")
        if np.isnan(self.metrics["calibration_slope"].estimate):
            notes.append(
                "The calibration slope has no finite value: the risks are all equal, or separate the outcomes."
            )
        if not predictions.sampling.is_simple:
            notes.append(
                "The Hosmer-Lemeshow tests are left out: they are invalid with weights, strata or repeated patients."
            )
        return notes

    def details(self) -> dict[str, Any]:
        return {
            "events": len(self.predictions.cases),
            "spiegelhalter_p": finite(self.spiegelhalter_p),
            "hosmer_lemeshow": {grouping: test.to_dict() for grouping, test in self.hosmer_lemeshow.items()},
        }

    def to_dict(self) -> dict[str, Any]:
        decisions, smooth = self.at_thresholds(DECISION_THRESHOLDS), self.performance.calibration
        return super().to_dict() | {
            **self.details(),
            "thresholds": self.performance.thresholds.to_list(self.beta),
            "calibration_curve": smooth.curve(calibration_grid(smooth.predictions)).to_dict("risk"),
            "relative_utility": relative_utility(decisions).to_dict("threshold"),
            "net_benefit": decisions.net_benefit().to_dict("threshold")
            | {"treat_all": decisions.net_benefit_of_treating_all().estimate.tolist()},
        }


def calibration_grid(predictions: Predictions) -> Floats:
    """Even steps over the range of risks, less the few patients at either end."""
    trim = min(max(FEWEST, len(predictions.risk) // 500), (len(predictions.risk) - 1) // 2)
    return np.linspace(rounded(predictions.risk[trim]), rounded(predictions.risk[-1 - trim]), 51)
