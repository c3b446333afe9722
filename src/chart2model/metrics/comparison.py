"""Two sets of risks for the same rows. Each difference is the first minus the second."""

import numpy as np

from chart2model.fitting.arrays import Floats
from chart2model.metrics.discrimination import c_influence, c_statistic, class_difference
from chart2model.metrics.metric import Statistic
from chart2model.metrics.predictions import Predictions


def compare_risks(predictions: Predictions, against: Floats) -> dict[str, Statistic]:
    """DeLong's paired difference in c, the continuous NRI and the IDI. `against` is in the input's order."""
    other_risk = against[predictions.order]
    other = Predictions.of(predictions.outcome, other_risk, predictions.sampling)

    def paired_error() -> float:
        influence = c_influence(predictions)
        influence[other.order] -= c_influence(other)
        return predictions.sampling.standard_error(influence)

    change = predictions.risk - other_risk
    return {
        "c_difference": Statistic(c_statistic(predictions).value - c_statistic(other).value, paired_error),
        "nri_continuous": class_difference(predictions, np.sign(change)),
        "idi": class_difference(predictions, change),
    }
