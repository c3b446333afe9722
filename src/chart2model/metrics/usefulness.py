"""Further views of a threshold: at another prevalence, against perfect prediction, and over part of the ROC curve."""

import numpy as np

from chart2model.fitting.arrays import Floats
from chart2model.fitting.logistic import expit, logit
from chart2model.metrics.metric import UNDEFINED, Curve, Statistic, Z
from chart2model.metrics.predictions import Predictions, running_sum
from chart2model.metrics.thresholds import EVERYONE, FN, FP, TN, TP, Thresholds


def predictive_values(thresholds: Thresholds, prevalence: float) -> dict[str, Curve]:
    """The PPV and NPV where the outcome has another prevalence, if sensitivity and specificity hold there.

    The limits combine those of the two rates (Donner and Zou's MOVER), so they exist when either is 0 or 1.
    """
    sensitivity, specificity = thresholds.share("sensitivity"), thresholds.share("specificity")

    def other_side(rate: Curve) -> Curve:
        return Curve(rate.at, 1 - rate.estimate, 1 - rate.upper, 1 - rate.lower)

    def after(prior: float, right: Curve, wrong: Curve) -> Curve:
        with np.errstate(divide="ignore", invalid="ignore"):
            return Curve(right.at, *(expit(logit(np.array(prior)) + np.log(each)) for each in _ratio(right, wrong)))

    return {
        "ppv": after(prevalence, sensitivity, other_side(specificity)),
        "npv": after(1 - prevalence, specificity, other_side(sensitivity)),
    }


def _ratio(top: Curve, bottom: Curve) -> tuple[Floats, Floats, Floats]:
    product = top.estimate * bottom.estimate

    def root(above: Floats, below: Floats) -> tuple[Floats, Floats, Floats]:
        first, second = above * (2 * top.estimate - above), below * (2 * bottom.estimate - below)
        return first, second, np.sqrt(np.maximum(product**2 - first * second, 0))

    first, _, gap = root(top.lower, bottom.upper)
    lower = np.where(first > 0, first / (product + gap), 0)
    _, second, gap = root(top.upper, bottom.lower)
    return top.estimate / bottom.estimate, lower, np.where(second > 0, (product + gap) / second, np.inf)


def relative_utility(thresholds: Thresholds) -> Curve:
    """The share of perfect prediction's gain that is achieved, over treating none or all (Baker and others, 2009)."""
    cells, odds = thresholds.cells, (thresholds.at / (1 - thresholds.at))[:, None]
    treating_none_is_better = (thresholds.at >= cells.ratio(TP + FN, EVERYONE)[0])[:, None]
    gain = np.where(treating_none_is_better, TP - odds * FP, TN - FN / odds)
    value, error = cells.ratio(gain, np.where(treating_none_is_better, TP + FN, FP + TN))
    return Curve(thresholds.at, value, value - Z * error, np.minimum(value + Z * error, 1))


def partial_auc(predictions: Predictions, least_specificity: float) -> Statistic:
    """The mean sensitivity where specificity is at least this: the partial area, over its width."""
    if not predictions.has_both_outcomes:
        return UNDEFINED
    first, after = (predictions.risk.searchsorted(predictions.risk, side) for side in ("left", "right"))
    others_below, others_up_to = predictions.before(first)[1], predictions.before(after)[1]
    low, high, width = (
        others_below / predictions.non_events,
        others_up_to / predictions.non_events,
        1 - least_specificity,
    )

    def beyond(specificity: Floats) -> Floats:
        return np.maximum(specificity - least_specificity, 0)

    # Within a tie the curve is a straight line, so a case is spread evenly over its tie's specificities.
    tied = high - low > 1e-12
    placement = np.where(
        tied, (beyond(high) ** 2 - beyond(low) ** 2) / np.where(tied, 2 * (high - low), 1), beyond(low)
    )
    area = float(predictions.case_mass @ placement[predictions.cases]) / predictions.events

    def standard_error() -> float:
        counted = np.where(tied, (beyond(high) - beyond(low)) / np.where(tied, high - low, 1), low > least_specificity)
        running = running_sum(predictions.mass * predictions.outcome * counted) / predictions.events
        above = running[-1] - (running[first] + running[after]) / 2
        others = ~predictions.outcome
        above -= np.average(above[others], weights=predictions.mass[others])
        influence = np.where(others, above / predictions.non_events, (placement - area) / predictions.events)
        return predictions.sampling.standard_error(influence) / width

    return Statistic(area / width, standard_error, "logit", (0, 1))
