"""The report's opening: how good the model is, and what to worry about, in plain sentences."""

import math

import numpy as np

from chart2model.errors import counted
from chart2model.metrics.evaluation import Performance
from chart2model.metrics.predictions import Predictions
from chart2model.report.wording import percent

FEW_EVENTS = 100  # under this, estimates of performance are too imprecise to rely on
SLOPE_TOLERANCE = 0.1


def who(predictions: Predictions, outcome: str) -> str:
    sampling, events = predictions.sampling, len(predictions.cases)
    people = counted(sampling.patients, "patient")
    if sampling.patients < sampling.size:
        people = f"{sampling.size:,} rows from {people}"
    sentence = f"Of {people}, {events:,} ({percent(events / sampling.size)}) had the outcome, {outcome}."
    if sampling.weight is not None:
        sentence += f" With the sampling weights, that is {percent(predictions.prevalence)}."
    return sentence


def how_good(performance: Performance, basis: str) -> list[str]:
    """`basis` opens the first sentence, and says how the estimates were made."""
    c, slope, ici = (performance.metrics[name] for name in ("c_statistic", "calibration_slope", "ici"))
    sentences = [
        f"{basis}, the c-statistic is {c:.3f}: of two patients, one with the outcome and one without, the first is "
        f"given the higher risk {c.estimate:.0%} of the time.",
        f"Predicted risks are on average {100 * ici.estimate:.{1 if ici.estimate >= 0.01 else 2}f} "
        "percentage points from the observed risk"
        + (f", and the calibration slope is {slope:.2f}, where 1 is ideal." if math.isfinite(slope.estimate) else "."),
    ]
    if useful := _useful_thresholds(performance):
        low, high = map(percent, useful)
        sentences.append(
            f"Acting on it does better than treating everyone or no one at thresholds from {low} to {high}."
        )
    else:
        sentences.append("At no range of thresholds is acting on it clearly better than treating everyone or no one.")
    return sentences


def worries(performance: Performance) -> list[str]:
    metrics, predictions = performance.metrics, performance.calibration.predictions
    c, slope, ratio = metrics["c_statistic"], metrics["calibration_slope"], metrics["observed_to_expected"]
    found = []
    if c.upper < 0.5:
        found.append(
            "The risks run the wrong way: they are lower in those with the outcome. Check which label is the event."
        )
    elif not c.lower > 0.5:
        found.append("The c-statistic’s interval includes 0.5: the risks may be no better than chance.")
    elif c.estimate > 0.98:
        found.append("Discrimination is almost perfect, which is rare. Check that no predictor gives the outcome away.")
    if 0 < slope.estimate < 1 - SLOPE_TOLERANCE:
        found.append(
            f"The risks {'are' if slope.upper < 1 else 'may be'} too extreme, with high risks too high and low ones "
            f"too low: the calibration slope is {slope:.2f}."
        )
    elif slope.estimate > 1 + SLOPE_TOLERANCE and slope.lower > 1:
        found.append(f"The risks are too close to the average: the calibration slope is {slope:.2f}.")
    if ratio.lower > 1 or ratio.upper < 1:
        found.append(
            f"Risks are too {'low' if ratio.estimate > 1 else 'high'} overall: observed / expected is {ratio:.2f}."
        )
    sampling = predictions.sampling
    rarer = min(sampling.patients_among(predictions.outcome), sampling.patients_among(~predictions.outcome))
    if rarer < FEW_EVENTS:
        found.append(
            f"Performance was measured on fewer than {FEW_EVENTS} patients with the rarer outcome, so it is imprecise."
        )
    return found


def _useful_thresholds(performance: Performance) -> tuple[float, float] | None:
    """The widest run of thresholds at which the model beats both defaults, by the lower limits of its intervals."""
    if not performance.metrics["c_statistic"].lower > 0.5:
        return None
    # Those above a threshold must have more than that risk, and those below it less. Unlike the intervals of net
    # benefit, these ones do not collapse where few patients lie on one side.
    curves = performance.curves
    better = (
        (curves.share("ppv").lower > curves.at) & (1 - curves.share("npv").lower < curves.at) & (curves.at >= 0.001)
    )
    starts, ends = np.flatnonzero(np.diff(better, prepend=False, append=False)).reshape(-1, 2).T
    runs = [(float(curves.at[start]), float(curves.at[end - 1])) for start, end in zip(starts, ends, strict=True)]
    return max((run for run in runs if run[0] < run[1]), key=lambda run: run[1] - run[0], default=None)
