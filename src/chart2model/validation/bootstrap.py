"""The optimism bootstrap (Efron, 1983; Harrell, Lee and Mark, 1996). One pass corrects every metric and curve."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from chart2model.fitting.arrays import Floats
from chart2model.metrics.assessment import Assessment
from chart2model.models.recipe import Fitted, Notice, Recipe
from chart2model.models.rows import Rows
from chart2model.validation.optimism import Measured, yardstick_for
from chart2model.validation.result import Drift, Refit, Validation, check_enough_were_fitted, refit
from chart2model.validation.workers import Workers

# With no signal, a resample's slope is a ratio of two numbers near 0. Such ratios have no mean, and spread beyond this.
WILDEST_SLOPES = 10


def bootstrap(
    recipe: Recipe,
    rows: Rows,
    fitted: Fitted,
    apparent: Assessment,
    draw: Callable[[int], Floats],
    resamples: int,
    workers: Workers,
) -> Validation:
    """`draw` gives the copies of each row in a numbered resample."""
    yardstick, drift = yardstick_for(rows, apparent), Drift(fitted.predicted(rows))
    original, refits, usable = yardstick.original(), list[Refit](), list[list[Measured]]()

    def run(number: int) -> tuple[Refit, Floats | None, list[Measured]]:
        copies = draw(number)
        drawn = rows.resampled(copies)
        model, record = refit(recipe, drawn, fitted)
        if model is None:
            return record, None, []
        predicted = model.risk(rows)
        both = yardstick.measure(predicted, drawn, copies)
        if math.isnan(both[1].indexes["calibration_slope"]):
            record = replace(record, notices=record.notices | {Notice.NO_SLOPE})
        return record, predicted, both

    for record, predicted, both in workers.each(run, resamples):
        refits.append(record)
        if predicted is not None:
            drift.add(predicted)
            usable.append(both)
    check_enough_were_fitted(refits)
    optimism, metrics = {}, {}
    for name, value in original.items():
        training, test = np.array([[each.indexes[name] for each in both] for both in usable]).T
        optimism[name], extra_variance = _correct(name, value, training, test)
        if name in apparent.statistics:
            metrics[name] = apparent.statistics[name].around(optimism[name]["corrected"], extra_variance)
    gaps = np.array([training.curves - test.curves for training, test in usable])
    performance = yardstick.corrected(metrics, np.nansum(gaps, axis=0) / np.maximum(np.isfinite(gaps).sum(axis=0), 1))
    description = (
        f"Performance was corrected for optimism with {resamples} bootstrap resamples of patients. The whole "
        "procedure was repeated in each, and its model measured on the resample and on the original rows."
    )
    return Validation("bootstrap", description, "resample", performance, refits, optimism=optimism, drift=drift.mean)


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
    if name == "calibration_slope" and optimism.std(ddof=1) > WILDEST_SLOPES:
        return {"apparent": apparent, "corrected": math.nan}, 0.0
    row = {
        "apparent": apparent,
        "training": float(training.mean()),
        "test": float(test.mean()),
        "optimism": float(optimism.mean()),
        "corrected": apparent - float(optimism.mean()),
        "resamples": len(test),
    }
    return row, float(test.var(ddof=1) + optimism.var(ddof=1) / len(test))
