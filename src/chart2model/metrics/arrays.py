"""Single metrics straight from arrays, for those who have no table."""

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from chart2model.errors import DataError
from chart2model.fitting.sampling import Sampling
from chart2model.metrics import discrimination
from chart2model.metrics.metric import Metric
from chart2model.metrics.predictions import Predictions


def c_statistic(
    outcome: ArrayLike,
    risk: ArrayLike,
    *,
    weight: ArrayLike | None = None,
    stratum: ArrayLike | None = None,
    id: ArrayLike | None = None,
) -> Metric:
    """The area under the ROC curve, with DeLong's interval. `risk` may be any score that is higher for the event.

    >>> f"{c_statistic([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8]):.2f}"
    '0.75 (0.06 to 1.00)'
    """
    predictions = Predictions.of(outcome, risk, Sampling.of(np.size(risk), weight, stratum, id), linked=False)
    if not predictions.has_both_outcomes:
        raise DataError("A c-statistic needs rows both with and without the event.")
    with threadpool_limits(1):  # threads would cost more than these few dot products
        return discrimination.c_statistic(predictions).metric()
