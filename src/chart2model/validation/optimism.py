"""What the bootstrap measures in each resample, for each kind of outcome."""

from typing import NamedTuple

import numpy as np

from chart2model.fitting.arrays import Floats
from chart2model.fitting.cox import Hazards
from chart2model.fitting.logistic import expit, logit
from chart2model.fitting.lowess import lowess
from chart2model.fitting.newton import RESAMPLED_PER_ROW
from chart2model.metrics.accuracy import null_loss, r_squared
from chart2model.metrics.assessment import Assessment, Summary
from chart2model.metrics.calibration import CalibrationLine, calibration_line
from chart2model.metrics.discrimination import gini_mean_difference
from chart2model.metrics.evaluation import Evaluation, Performance, core_statistics
from chart2model.metrics.metric import Metric, Statistic
from chart2model.metrics.predictions import Predictions
from chart2model.metrics.survival import HazardCurve, TimedPredictions
from chart2model.metrics.survival_evaluation import SurvivalEvaluation
from chart2model.metrics.thresholds import flagged_rates
from chart2model.models.measuring import assess
from chart2model.models.rows import Rows
from chart2model.validation.paired import training_and_test

CURVE_POINTS = 30
RISKS = np.arange(1, 500) / 500
LOG_ODDS = logit(RISKS)


class Measured(NamedTuple):
    indexes: dict[str, float]
    curves: Floats  # end to end


class Yardstick:
    """For a measurement or levels, which have metrics and no curves."""

    def __init__(self, rows: Rows, apparent: Assessment) -> None:
        self.rows, self.apparent = rows, apparent

    def original(self) -> dict[str, float]:
        return _values(self.apparent.statistics)

    def measure(self, predicted: Floats, drawn: Rows, copies: Floats) -> list[Measured]:
        """A resample's model, on the resample and then on the original rows."""
        both = assess(drawn, predicted[copies > 0]), assess(self.rows, predicted)
        return [Measured(_values(each.statistics), np.empty(0)) for each in both]

    def corrected(self, metrics: dict[str, Metric], optimism: Floats) -> Summary:
        return Summary(metrics)


class RiskYardstick(Yardstick):
    apparent: Evaluation

    def __init__(self, rows: Rows, apparent: Evaluation) -> None:
        super().__init__(rows, apparent)
        given = apparent.performance
        self.thresholds, at = np.concatenate([given.curves.at, given.thresholds.at]), given.calibration.smooth.at
        # Optimism changes slowly along the curve: close at low risks, where the rows crowd, and wider apart above.
        self.anchors = at[np.unique(((len(at) - 1) * np.linspace(0, 1, CURVE_POINTS) ** 1.5).round().astype(int))]

    def original(self) -> dict[str, float]:
        return _indexes(self.apparent.predictions, self.apparent.line)

    def measure(self, predicted: Floats, drawn: Rows, copies: Floats) -> list[Measured]:
        return [
            Measured(
                _indexes(each, calibration_line(each, RESAMPLED_PER_ROW * len(self.rows))),
                np.append(lowess(each.risk, each.outcome, each.mass, self.anchors).fitted, self._rates(each)),
            )
            for each in training_and_test(self.rows.outcome, predicted, self.rows.sampling, copies)
        ]

    def corrected(self, metrics: dict[str, Metric], optimism: Floats) -> Summary:
        given, (of_curve, of_rates) = self.apparent.performance, np.split(optimism, [len(self.anchors)])
        calibration = given.calibration.shifted(-np.interp(given.calibration.smooth.at, self.anchors, of_curve))
        rates = self._rates(self.apparent.predictions) - of_rates.reshape(2, -1)
        curve_rates, asked_rates = np.split(rates, [len(given.curves.at)], axis=1)
        curves, asked = given.curves.with_rates(curve_rates), given.thresholds.with_rates(asked_rates)
        return Performance(metrics | calibration.metrics, calibration, curves, asked)

    def _rates(self, predictions: Predictions) -> Floats:
        if not predictions.has_both_outcomes:
            return np.full((2, len(self.thresholds)), np.nan)
        return flagged_rates(predictions, self.thresholds)


class SurvivalYardstick(RiskYardstick):
    apparent: SurvivalEvaluation

    def original(self) -> dict[str, float]:
        return _timed_indexes(self.apparent.timed, True)

    def measure(self, predicted: Floats, drawn: Rows, copies: Floats) -> list[Measured]:
        found = []
        for rows, risk in ((drawn, predicted[copies > 0]), (self.rows, predicted)):
            timed = TimedPredictions(rows.observed, risk, RESAMPLED_PER_ROW * len(self.rows))
            curve = HazardCurve(timed)(self.anchors)
            found.append(
                Measured(_timed_indexes(timed, rows is drawn), np.append(curve, self._rates(timed.at_horizon)))
            )
        return found


def yardstick_for(rows: Rows, apparent: Assessment) -> Yardstick:
    if isinstance(apparent, Evaluation):
        return (SurvivalYardstick if rows.follow_up else RiskYardstick)(rows, apparent)
    return Yardstick(rows, apparent)


def _values(statistics: dict[str, Statistic]) -> dict[str, float]:
    return {name: statistic.value for name, statistic in statistics.items()}


def _timed_indexes(timed: TimedPredictions, fitted_here: bool) -> dict[str, float]:
    """The statistics, and the other indexes of `rms::validate` for a Cox model."""
    values, observed = _values(timed.statistics), timed.observed
    null, recalibrated = -2 * observed.null_loglik or np.nan, timed.line.loglik if timed.line else np.nan
    discrimination = (2 * (recalibrated - observed.null_loglik) - 1) / null
    unreliability = (
        2 * (recalibrated - Hazards(observed.sets, timed.log_hazard[observed.sets.order]).loglik) - 2 * fitted_here
    ) / null
    ranked = Predictions.of(observed.cases, timed.log_hazard, observed.sampling)
    return values | {
        "somers_d": 2 * values["c_harrell"] - 1,
        "discrimination_index": discrimination,
        "unreliability_index": unreliability,
        "quality_index": discrimination - unreliability,
        "gini_log_hazard": abs(values["calibration_slope"] * gini_mean_difference(ranked, ranked.risk)),
    }


def _indexes(predictions: Predictions, line: CalibrationLine) -> dict[str, float]:
    """The core statistics, and the other indexes of `rms::validate`. As there, R² is taken after recalibration."""
    loss, rows = line.recalibrated_loss, predictions.sampling.rows
    values = _values(core_statistics(predictions, line) | r_squared(predictions, loss))
    discrimination = 2 * (null_loss(predictions) - loss) - 1 / rows
    unreliability = 2 * (values["log_loss"] - loss) - 2 / rows
    recalibrated = line.intercept.value + line.slope.value * predictions.log_odds
    return values | {
        "somers_d": 2 * values["c_statistic"] - 1,
        "emax_of_line": float(np.abs(RISKS - expit(line.intercept.value + line.slope.value * LOG_ODDS)).max()),
        "discrimination_index": discrimination,
        "unreliability_index": unreliability,
        "quality_index": discrimination - unreliability,
        "gini_log_odds": abs(gini_mean_difference(predictions, recalibrated)),
        "gini_risk": abs(gini_mean_difference(predictions, expit(recalibrated))),
    }
