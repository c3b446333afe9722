"""Develops the model again without some sites, or without the latest patients, and tests it on them."""

from dataclasses import replace

import numpy as np

from chart2model.errors import StudyError
from chart2model.fitting.arrays import Bools, Floats
from chart2model.metrics.pooling import Method
from chart2model.models.measuring import empty_predictions
from chart2model.models.rows import Rows
from chart2model.validation.internal import Validated
from chart2model.validation.result import refit
from chart2model.validation.topics.groups import Group, Grouping, Sites
from chart2model.validation.workers import Workers


def predicted_without(procedure: Validated, rows: Rows, tested: Bools) -> Floats:
    """For the tested rows, by the whole procedure run on the patients who have none of them. NaN if it fails."""
    sampling = rows.sampling
    others = np.flatnonzero(~sampling.per_patient(tested)[sampling.patient_of_row])
    fitted = refit(procedure.recipe, rows.take(others), procedure.fitted)[0] if len(others) > 1 else None
    own = rows.take(np.flatnonzero(tested))
    return empty_predictions(own) if fitted is None else fitted.risk(own)


def internal_external(
    procedure: Validated, rows: Rows, sites: Grouping, method: Method, workers: Workers, wald: bool
) -> Sites:
    """Each site in turn is predicted by a model developed on the others (Royston and others, 2004)."""

    def one(code: int) -> Group:
        tested = sites.codes == code
        return Group.of(
            sites.names[code], rows.take(np.flatnonzero(tested)), predicted_without(procedure, rows, tested), wald=wald
        )

    return Sites(
        list(replace(workers, effort=procedure.recipe.effort).each(one, len(sites.names))),
        method,
        left_out_in_turn=True,
    )


def held_back(procedure: Validated, rows: Rows, tested: Bools, name: str, wald: bool) -> Group:
    predicted = predicted_without(procedure, rows, tested) if tested.any() else np.full(1, np.nan)
    if np.isnan(predicted).any():
        raise StudyError(
            f'The model cannot be developed without "{name}" and tested there: one side has too few patients or events.'
        )
    return Group.of(name, rows.take(np.flatnonzero(tested)), predicted, wald=wald)
