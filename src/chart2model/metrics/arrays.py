"""Single metrics straight from arrays, for those who have no table."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from chart2model.cores import sharing_cores
from chart2model.errors import DataError
from chart2model.fitting.follow_up import FollowUp
from chart2model.fitting.sampling import Sampling
from chart2model.metrics import discrimination
from chart2model.metrics.concordance import Concordance, dense_ranks
from chart2model.metrics.metric import Metric
from chart2model.metrics.observed import Observed
from chart2model.metrics.predictions import Predictions


def c_statistic(
    outcome: ArrayLike,
    risk: ArrayLike,
    *,
    weight: ArrayLike | None = None,
    stratum: ArrayLike | None = None,
    id: ArrayLike | None = None,
    wald: bool = False,
) -> Metric:
    """The area under the ROC curve, with DeLong's interval. `risk` may be any score that is higher for the event.

    With few events the interval is widened to keep its coverage, unless `wald`.

    >>> f"{c_statistic([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8], wald=True):.2f}"
    '0.75 (0.06 to 1.00)'
    """
    predictions = Predictions.of(outcome, risk, Sampling.of(np.size(risk), weight, stratum, id), linked=False)
    if not predictions.has_both_outcomes:
        raise DataError("A c-statistic needs rows both with and without the event.")
    with sharing_cores():
        statistic = discrimination.c_statistic(predictions)
        padded = [] if wald else _as_risks(predictions).padded
        return replace(statistic, neighbours=lambda: list(map(discrimination.c_statistic, padded))).metric()


def _as_risks(predictions: Predictions) -> Predictions:
    """Scores that are not risks are replaced by their ranks, out of 1."""
    score = predictions.risk
    return (
        predictions
        if score[0] >= 0 and score[-1] <= 1
        else replace(predictions, risk=score.searchsorted(score) / len(score))
    )


def c_harrell(
    time: ArrayLike,
    event: ArrayLike,
    risk: ArrayLike,
    *,
    weight: ArrayLike | None = None,
    stratum: ArrayLike | None = None,
    id: ArrayLike | None = None,
) -> Metric:
    """Harrell's C over all follow-up. `risk` may be any score that is higher for an earlier event.

    >>> c_harrell([2, 4, 6, 8], [1, 1, 0, 1], [0.9, 0.3, 0.5, 0.1]).estimate
    0.8
    """
    times, events, scores = (np.asarray(each, dtype=np.float64) for each in (time, event, risk))
    if times.ndim != 1 or not len(times) or not times.shape == events.shape == scores.shape:
        raise DataError("Give one time, one event and one risk for each row.")
    if np.isnan(times).any() or np.isnan(scores).any() or not ((events == 0) | (events == 1)).all():
        raise DataError("Every row needs a time, a risk, and an event of 0 or 1.")
    sampling = Sampling.of(len(times), weight, stratum, id)
    with sharing_cores():
        pairs = Observed(FollowUp.of(times, events), np.inf, sampling).all_pairs
        return Concordance(pairs, dense_ranks(scores), sampling).statistic.metric()
