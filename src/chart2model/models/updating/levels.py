"""Recalibrates a model of an ordinal or multinomial outcome."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, log_softmax

from chart2model.errors import FitError
from chart2model.fitting.arrays import Bools, Floats, Ints
from chart2model.fitting.newton import Fit, Objective, Values, maximise, weighted_gram
from chart2model.models.model import Model
from chart2model.models.recalibrated import SUREST, RecalibratedLevels
from chart2model.models.rows import Rows
from chart2model.models.updating.fits import simplest_not_rejected


@dataclass(frozen=True)
class Tilt(Objective):
    """The log chances, plus a coefficient times each of `x`, which holds a value for every row and level in turn."""

    logs: Floats
    level: Ints
    mass: Floats

    def at(self, coefficients: Floats) -> Values:
        x, row = self.x.reshape(len(self.x), *self.logs.shape), np.arange(len(self.level))
        logs = log_softmax(self.logs + np.tensordot(coefficients, x, 1), axis=1)
        chances = np.exp(logs)
        centred = x - (x * chances).sum(axis=2, keepdims=True)
        scores = centred[:, row, self.level].T
        return Values(
            coefficients,
            float(self.mass @ logs[row, self.level]),
            self.mass @ scores,
            lambda: weighted_gram(centred.reshape(len(x), -1), (chances * self.mass[:, None]).ravel()),
            lambda: scores,
        )

    def estimable(self) -> Bools:
        return np.ones(len(self.x), bool)


def recalibrated_levels(model: Model, rows: Rows, method: str) -> tuple[str, Model, dict[str, float]]:
    """The method used, the model, and for "auto" the p-values of Wald tests against intercepts and slope."""
    logs = np.log(np.maximum(model.risk(rows.columns, len(rows)), SUREST))
    count = logs.shape[1] - 1
    x = np.vstack([np.tile(np.eye(count + 1)[1:], len(rows)), logs.ravel()])

    def fit(columns: int) -> Fit:
        found = maximise(Tilt(x[:columns], logs, rows.groups, rows.sampling.mass))
        if not found.converged or found.escape is not None:
            raise FitError("The update has no finite fit. Each level needs some patients.")
        return found

    tests = {}
    if method == "auto":
        full = fit(count + 1)
        steps, covariance = full.coefficients, full.covariance(rows.sampling)
        tests["original"] = float(chdtrc(count + 1, steps @ np.linalg.solve(covariance, steps)))
        tests["intercept"] = float(chdtrc(1, steps[-1] ** 2 / covariance[-1, -1]))
        method = simplest_not_rejected(tests, "slope")
    if method == "original":
        return method, model, tests
    steps = np.append(fit(count + (method == "slope")).coefficients, 0)
    parameters = RecalibratedLevels(inner=model.part, intercepts=[0, *steps[:count]], slope=1 + steps[count])
    return method, model.model_copy(update={"parameters": parameters}), tests
