"""How well risks rank cases above non-cases."""

import numpy as np

from chart2model.fitting.arrays import Floats, Ints
from chart2model.metrics.metric import UNDEFINED, Statistic
from chart2model.metrics.predictions import Predictions


def c_statistic(predictions: Predictions) -> Statistic:
    """The chance that a case has a higher risk than a non-case, ties counting half, with DeLong's variance.

    >>> c_statistic(Predictions.of([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])).value
    0.75
    """
    if not predictions.has_both_outcomes:
        return UNDEFINED
    placements = _case_placements(predictions)
    value = float(predictions.case_mass @ placements) / predictions.events

    def standard_error() -> float:
        return predictions.sampling.standard_error(_influence(predictions, placements, value))

    return Statistic(value, standard_error, bounds=(0, 1))


def c_influence(predictions: Predictions) -> Floats:
    """Each row's part in the c-statistic's variance, for comparing two sets of risks on the same rows."""
    return _influence(predictions, _case_placements(predictions), c_statistic(predictions).value)


def _case_placements(predictions: Predictions) -> Floats:
    below, up_to = (predictions.before(position)[1] for position in predictions.case_ties)
    return (below + up_to) / (2 * predictions.non_events)


def _influence(predictions: Predictions, case_placements: Floats, value: float) -> Floats:
    size, cases, patients = len(predictions.risk), len(predictions.cases), predictions.sampling.patients

    def delong_scale(rows: int, mass: float) -> float:
        # DeLong divides by one less than the size of each class; a linearised variance, of the whole sample.
        members = rows * patients / size
        return np.sqrt(members / (members - 1) * (patients - 1) / patients) / mass if members > 1 else np.nan

    halves = np.tile(predictions.case_mass / (2 * predictions.events), 2)
    influence = 1 - value - _sum_from(np.concatenate(predictions.case_ties), halves, size)
    influence *= delong_scale(size - cases, predictions.non_events)
    influence[predictions.cases] = (case_placements - value) * delong_scale(cases, predictions.events)
    return influence


def _sum_from(positions: Ints, amounts: Floats, size: int) -> Floats:
    """For each row, the sum of the amounts placed at or before it."""
    return np.cumsum(np.bincount(positions, amounts, size + 1)[:size])


def average_precision(predictions: Predictions) -> Statistic:
    """The mean, over cases, of the PPV at that case's risk. There is no interpolation.

    >>> round(average_precision(Predictions.of([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])).value, 4)
    0.8333
    """
    if not predictions.has_both_outcomes:
        return UNDEFINED
    first_tied, size = predictions.case_ties[0], len(predictions.risk)
    cases_below, others_below = predictions.before(first_tied)
    flagged = predictions.sampling.rows - cases_below - others_below
    precision = (predictions.events - cases_below) / flagged
    value = float(predictions.case_mass @ precision) / predictions.events

    def standard_error() -> float:
        share = predictions.case_mass / flagged
        influence = predictions.outcome * _sum_from(first_tied, share, size)
        influence -= _sum_from(first_tied, share * precision, size)
        influence[predictions.cases] += precision - value
        return predictions.sampling.standard_error(influence / predictions.events)

    return Statistic(value, standard_error, "logit", (0, 1))


def discrimination_slope(predictions: Predictions) -> Statistic:
    """The mean risk of cases minus that of non-cases: Tjur's R²."""
    return class_difference(predictions, predictions.risk)


def class_difference(predictions: Predictions, values: Floats) -> Statistic:
    """The mean of some value among cases, minus its mean among non-cases."""
    if not predictions.has_both_outcomes:
        return UNDEFINED
    case_total = float(predictions.case_mass @ values[predictions.cases])
    case_mean = case_total / predictions.events
    other_mean = (float(predictions.mass @ values) - case_total) / predictions.non_events

    def standard_error() -> float:
        of_cases, of_others = (values - case_mean) / predictions.events, (other_mean - values) / predictions.non_events
        return predictions.sampling.standard_error(np.where(predictions.outcome, of_cases, of_others))

    return Statistic(case_mean - other_mean, standard_error)


def gini_mean_difference(predictions: Predictions, rising: Floats) -> float:
    """The mean gap between two rows in a value that rises with risk."""
    rows, running = predictions.sampling.rows, predictions.running_mass
    return 2 * float((predictions.mass * rising) @ (running[1:] + running[:-1] - rows)) / (rows * (rows - 1))
