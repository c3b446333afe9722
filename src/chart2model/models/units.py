"""Tells a column in other units from a different mix of patients."""

import numpy as np

from chart2model.fitting.arrays import Bools, Floats
from chart2model.models.predictors import Number

SEVERAL = 5


def outside_range(predictor: Number, values: Floats) -> Bools:
    return (values < predictor.range[0]) | (values > predictor.range[1])


def sign_of_other_units(predictor: Number, values: Floats) -> str | None:
    """Why the values seem to be on another scale than the model's, if they do."""
    values = values[~np.isnan(values)]
    if not len(values):
        return None
    low, high = predictor.range
    fifth, lower, typical, upper, ninety_fifth = predictor.percentiles
    outside = int(outside_range(predictor, values).sum())
    far = int(((values > high + (high - low)) | (values < (low / 3 if low > 0 else low - (high - low)))).sum())
    beyond = f"{outside:,} of {len(values):,} values lie outside the range that the model has seen, {low:g} to {high:g}"
    if far == len(values) or (far >= SEVERAL and far > 0.1 * len(values)):
        return beyond
    if outside == len(values) > 2 or (outside >= SEVERAL and outside > len(values) / 2):
        return beyond
    # A wide range can swallow a change of units, as from kilograms to pounds, but the median still moves.
    beyond_the_usual = max(np.count_nonzero(values < fifth), np.count_nonzero(values > ninety_fifth))
    if len(values) < SEVERAL or 2 * beyond_the_usual <= len(values):
        return None
    new_lower, median, new_upper = np.quantile(values, [0.25, 0.5, 0.75])
    if min(median, typical, upper - lower) <= 0:
        return None
    factor = median / typical
    size = max(factor, 1 / factor)
    spread_follows = 0.5 < (new_upper - new_lower) / (upper - lower) / factor < 2
    spills = outside > 0.02 * len(values)
    if (size > 1.5 and spills and outside >= SEVERAL) or (size > 1.9 and spread_follows and len(values) >= 20):
        return f"the median is {factor:.2g} times the one that the model has seen, which is {typical:g}"
    return None
