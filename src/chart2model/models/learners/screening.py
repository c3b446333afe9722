"""Narrows the predictors before a model is fitted. Validation repeats it in every resample."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from chart2model.fitting.arrays import Floats
from chart2model.models.learners.inputs import Inputs
from chart2model.models.learners.safe import select_by_rank_correlation, select_by_surrogates
from chart2model.models.regression.families import family_of
from chart2model.models.rows import Rows

Screen = Literal["univariate", "lasso", "importance", "safe", "afep"]
WITHOUT_LABELS = ("safe", "afep")
SCREEN_NAMES = {
    "univariate": "by their association with the outcome, one at a time",
    "lasso": "by a cross-validated lasso",
    "importance": "by their importance in a random forest",
    "safe": "against silver labels, by surrogate-assisted feature extraction (SAFE)",
    "afep": "by their rank correlation with the count of mentions (AFEP)",
}
FEWEST_KEPT, EVENTS_PER_KEPT = 2, 10


def screened(
    rows: Rows, names: list[str], screen: Screen, keep: int | None, silver: Sequence[str], seed: int, resampled: bool
) -> list[str]:
    """In their first order. By default the lasso keeps what it selects, and the others one for every ten events."""
    if screen == "safe":
        return select_by_surrogates(rows.everyone or rows, names, silver, seed)
    if screen == "afep":
        return select_by_rank_correlation(rows.everyone or rows, names, silver)
    if not names:
        return names
    inputs = Inputs.of(rows, names, resampled)

    def merits(kind: Screen) -> dict[str, float]:
        measure = {"univariate": _association, "lasso": _lasso, "importance": _importance}[kind]
        return rows.once(
            (kind, tuple(names), seed), lambda: inputs.by_predictor(measure(rows, inputs, seed), np.maximum)
        )

    merit, tie_break = merits(screen), merits("univariate")
    count = keep or max(rows.information // EVENTS_PER_KEPT, 5)
    if screen == "lasso":
        count = min(max(sum(each > 0 for each in merit.values()), FEWEST_KEPT), keep or len(names))
    kept = set(sorted(names, key=lambda name: (-merit[name], -tie_break[name]))[:count])
    return [name for name in names if name in kept]


def _residuals(rows: Rows) -> Floats:
    """From no model at all, times each row's mass. For a time to event they are martingale residuals."""
    loss = family_of(rows).loss
    return loss.at(np.full(len(rows), loss.level)).residual


def _association(rows: Rows, inputs: Inputs, seed: int) -> Floats:
    """Proportional to each column's score statistic."""
    from chart2model.fitting.elastic_net import Matrix

    matrix = Matrix(inputs.x)
    deviations = matrix.deviations(rows.sampling.mass)
    return np.abs(matrix.x @ _residuals(rows)) / np.where(deviations > 0, deviations, np.inf)


def _lasso(rows: Rows, inputs: Inputs, seed: int) -> Floats:
    from chart2model.fitting.elastic_net import Matrix
    from chart2model.fitting.tuning import fit_tuned

    path, _ = fit_tuned(Matrix(inputs.x), family_of(rows).loss, 1, "min", rows.folds(5, seed), exact=False)
    return np.abs(path.beta) * path.deviations


def _importance(rows: Rows, inputs: Inputs, seed: int) -> Floats:
    from chart2model.fitting.trees import Grower

    return Grower(inputs.dense, rows.sampling).forest(_residuals(rows) / rows.sampling.mass, 200, seed).gains
