"""The report's opening: how good the model is, and what to worry about, in plain sentences."""

import math

import numpy as np

from chart2model.errors import counted
from chart2model.metrics.assessment import Assessment, Summary
from chart2model.metrics.evaluation import Evaluation, Performance
from chart2model.metrics.metric import Metric
from chart2model.metrics.survival_evaluation import SurvivalEvaluation
from chart2model.report.wording import decimals_for, percent

FEW_EVENTS = 100  # under this, estimates of performance are too imprecise to rely on
SLOPE_TOLERANCE = 0.1


def who(given: Assessment, outcome: str) -> str:
    sampling = given.sampling
    people = counted(sampling.patients, "patient")
    if sampling.patients < sampling.size:
        people = f"{sampling.size:,} rows from {people}"
    if isinstance(given, SurvivalEvaluation):
        observed = given.timed.observed
        rivals = f", and {observed.follow_up.competing.sum():,} a competing event" * observed.follow_up.has_competing
        return (
            f"Of {people}, {observed.follow_up.event.sum():,} had the event, {outcome}{rivals}. The risk by time "
            f"{observed.horizon:g}, the horizon, was {percent(observed.risk.value)}."
        )
    if not isinstance(given, Evaluation):
        return f"The outcome, {outcome}, was known for {people}."
    events = len(given.predictions.cases)
    sentence = f"Of {people}, {events:,} ({percent(events / sampling.size)}) had the outcome, {outcome}."
    if sampling.weight is not None:
        sentence += f" With the sampling weights, that is {percent(given.predictions.prevalence)}."
    return sentence


def how_good(performance: Summary, basis: str) -> list[str]:
    """`basis` opens the first sentence, and says how the estimates were made."""
    metrics, c, slope = performance.metrics, _c(performance), performance.metrics["calibration_slope"]
    if not isinstance(performance, Performance):
        line = [f"The calibration slope is {slope:.2f}, where 1 is ideal."] * math.isfinite(slope.estimate)
        if "r2" in metrics:
            error = f"{metrics['rmse'].estimate:.{decimals_for(metrics['rmse'].estimate)}f}"
            return [f"{basis}, R² is {metrics['r2']:.3f}, and the root mean squared error is {error}.", *line]
        right = f"the likeliest level is the right one {metrics['accuracy'].estimate:.0%} of the time"
        return [f"{basis}, the c-statistic is {c:.3f}, and {right}.", *line]
    ici = metrics["ici"]
    name, pair = "the c-statistic", "one with the outcome and one without, the first"
    if "c_harrell" in metrics:
        name, pair = "Harrell’s C", "the one who has the event first"
    sentences = [
        f"{basis}, {name} is {c:.3f}: of two patients, {pair} is given the higher risk {c.estimate:.0%} of the time.",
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


def _c(performance: Summary) -> Metric:
    return performance.metrics["c_harrell" if "c_harrell" in performance.metrics else "c_statistic"]


def worries(performance: Summary) -> list[str]:
    found = _of_discrimination_and_slope(_c(performance), performance.metrics["calibration_slope"])
    if not isinstance(performance, Performance):
        return [each.replace("risks", "predictions") for each in found]
    ratio, predictions = performance.metrics["observed_to_expected"], performance.calibration.predictions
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


def _of_discrimination_and_slope(c: Metric, slope: Metric) -> list[str]:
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
    return found


def _useful_thresholds(performance: Performance) -> tuple[float, float] | None:
    """The widest run of thresholds at which the model beats both defaults, by the lower limits of its intervals."""
    if not _c(performance).lower > 0.5:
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
