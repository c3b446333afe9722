"""The optimism bootstrap (Efron, 1983; Harrell, Lee and Mark, 1996). One pass corrects every metric and curve."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from chart2model.fitting.arrays import Floats
from chart2model.fitting.logistic import RESAMPLED_PER_ROW, expit, logit
from chart2model.fitting.lowess import lowess
from chart2model.metrics.accuracy import null_loss, r_squared
from chart2model.metrics.calibration import CalibrationLine, calibration_line
from chart2model.metrics.discrimination import gini_mean_difference
from chart2model.metrics.evaluation import Evaluation, Performance, core_statistics
from chart2model.metrics.predictions import Predictions
from chart2model.metrics.thresholds import flagged_rates
from chart2model.models.recipe import Fitted, Notice, Recipe
from chart2model.models.rows import Rows
from chart2model.validation.paired import training_and_test
from chart2model.validation.result import Refit, Validation, check_enough_were_fitted, refit
from chart2model.validation.workers import Workers

CURVE_POINTS = 30
RISKS = np.arange(1, 500) / 500
LOG_ODDS = logit(RISKS)


@dataclass(frozen=True)
class Resample:
    """A resample's model, measured on the resample ("training") and on the original rows ("test")."""

    training: Floats
    test: Floats
    curve_optimism: Floats
    rate_optimism: Floats


def bootstrap(
    recipe: Recipe,
    rows: Rows,
    fitted: Fitted,
    apparent: Evaluation,
    draw: Callable[[int], Floats],
    resamples: int,
    workers: Workers,
) -> Validation:
    """`draw` gives the copies of each row in a numbered resample."""
    given = apparent.performance
    thresholds = np.concatenate([given.curves.at, given.thresholds.at])
    fitted_at = given.calibration.smooth.at
    # Optimism changes slowly along the curve: close at low risks, where the rows crowd, and wider apart above.
    anchors = fitted_at[np.unique(((len(fitted_at) - 1) * np.linspace(0, 1, CURVE_POINTS) ** 1.5).round().astype(int))]
    original = _indexes(apparent.predictions, apparent.line)

    def run(number: int) -> tuple[Refit, Resample | None]:
        copies = draw(number)
        model, record = refit(recipe, rows.resampled(copies), fitted)
        if model is None:
            return record, None
        both = training_and_test(rows.outcome, model.risk(rows), rows.sampling, copies)
        indexes = [_indexes(each, calibration_line(each, RESAMPLED_PER_ROW * len(rows))) for each in both]
        curves = [lowess(each.risk, each.outcome, each.mass, anchors).fitted for each in both]
        rates = [flagged_rates(each, thresholds) for each in both]
        if math.isnan(indexes[1]["calibration_slope"]):
            record = replace(record, notices=record.notices | {Notice.NO_SLOPE})
        training, tested = (np.array(list(each.values())) for each in indexes)
        return record, Resample(training, tested, curves[0] - curves[1], rates[0] - rates[1])

    outcomes = workers.map(run, resamples)
    refits = [record for record, _ in outcomes]
    check_enough_were_fitted(refits)
    usable = [resample for _, resample in outcomes if resample is not None]
    training, test = np.array([each.training for each in usable]).T, np.array([each.test for each in usable]).T
    optimism, metrics = {}, {}
    for (name, value), trained, tested in zip(original.items(), training, test, strict=True):
        optimism[name], extra_variance = _correct(name, value, trained, tested)
        if name in apparent.statistics:
            metrics[name] = apparent.statistics[name].around(optimism[name]["corrected"], extra_variance)
    curve_optimism = np.mean([each.curve_optimism for each in usable], axis=0)
    calibration = given.calibration.shifted(-np.interp(fitted_at, anchors, curve_optimism))
    rates = flagged_rates(apparent.predictions, thresholds) - np.mean([each.rate_optimism for each in usable], axis=0)
    curve_rates, asked_rates = np.split(rates, [len(given.curves.at)], axis=1)
    performance = Performance(
        metrics | calibration.metrics,
        calibration,
        given.curves.with_rates(curve_rates),
        given.thresholds.with_rates(asked_rates),
    )
    description = (
        f"Performance was corrected for optimism with {resamples} bootstrap resamples of patients. The whole "
        "procedure was repeated in each, and its model measured on the resample and on the original rows."
    )
    return Validation("bootstrap", description, "resample", performance, refits, optimism=optimism)


def _indexes(predictions: Predictions, line: CalibrationLine) -> dict[str, float]:
    """The core statistics, and the other indexes of `rms::validate`. As there, R² is taken after recalibration."""
    loss, rows = line.recalibrated_loss, predictions.sampling.rows
    statistics = core_statistics(predictions, line) | r_squared(predictions, loss)
    values = {name: statistic.value for name, statistic in statistics.items()}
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


def _correct(name: str, apparent: float, training: Floats, test: Floats) -> tuple[dict[str, float], float]:
    """A row of the optimism table, and the variance that refitting and the finite number of resamples add."""
    if name in ("calibration_slope", "recalibration_intercept"):
        # A resample that its own model separates has no line. Its ideal one stands in, as for any unpenalised fit.
        training = np.nan_to_num(training, nan=float(name == "calibration_slope"))
    defined = np.isfinite(training) & np.isfinite(test)
    if defined.sum() < 2:
        return {"apparent": apparent, "corrected": math.nan}, 0.0
    training, test = training[defined], test[defined]
    optimism = training - test
    row = {
        "apparent": apparent,
        "training": float(training.mean()),
        "test": float(test.mean()),
        "optimism": float(optimism.mean()),
        "corrected": apparent - float(optimism.mean()),
        "resamples": len(test),
    }
    return row, float(test.var(ddof=1) + optimism.var(ddof=1) / len(test))
