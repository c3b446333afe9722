"""Any model, with its predictions passed through a recalibration."""

from typing import ClassVar, Literal, Self

import numpy as np
from scipy.special import softmax

from chart2model.fitting.arrays import Floats
from chart2model.fitting.logistic import logit
from chart2model.metrics.survival import log_hazard
from chart2model.models.column import Columns
from chart2model.models.imputation import filled
from chart2model.models.model import Parameters, Part, Predictors
from chart2model.models.regression.parameters import CoxParameters, LinearParameters, LogisticParameters

Scale = Literal["logit", "log-hazard", "plain"]
SUREST = 1e-9


def on_scale(predicted: Floats, scale: Scale) -> Floats:
    if scale == "plain":
        return predicted
    risk = np.clip(predicted, SUREST, 1 - SUREST)
    return logit(risk) if scale == "logit" else log_hazard(risk)


class RecalibratedParameters(Parameters):
    """L is `slope` times the inner prediction on its `scale`, plus the intercept and any terms of `outer`."""

    takes_gaps: ClassVar[bool] = True

    method: Literal["recalibrated"] = "recalibrated"
    inner: Part
    scale: Scale
    slope: float
    outer: LogisticParameters | CoxParameters | LinearParameters
    fill: dict[str, float]  # for the predictors of `outer`

    def risk(self, predictors: Predictors, columns: Columns, size: int) -> Floats:
        inner = on_scale(self.inner.apply(predictors, columns, size), self.scale)
        return self.outer.respond(self.outer.linear(predictors, filled(columns, self.fill), size) + self.slope * inner)

    @property
    def beneath(self) -> Parameters:
        return self if self.outer.terms else self.inner.parameters.beneath

    def at_horizon(self, horizon: float) -> Self:
        return self.model_copy(update={"outer": self.outer.at_horizon(horizon)})


class RecalibratedLevels(Parameters):
    """A level's chance is proportional to exp(its intercept) times its inner chance to the power `slope`."""

    takes_gaps: ClassVar[bool] = True

    method: Literal["recalibrated-levels"] = "recalibrated-levels"
    inner: Part
    intercepts: list[float]
    slope: float

    def risk(self, predictors: Predictors, columns: Columns, size: int) -> Floats:
        logs = np.log(np.maximum(self.inner.apply(predictors, columns, size), SUREST))
        return softmax(np.array(self.intercepts) + self.slope * logs, axis=1)
