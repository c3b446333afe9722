"""Writes a fitted change back into a model. An equation stays an equation; anything else is wrapped."""

from typing import Any

import numpy as np

from chart2model.cores import cached_property
from chart2model.fitting.arrays import Floats
from chart2model.models.baseline_hazard import Baseline
from chart2model.models.equation import EquationParameters
from chart2model.models.imputation import filled, imputed
from chart2model.models.model import Model, Parameters
from chart2model.models.recalibrated import RecalibratedParameters, Scale, on_scale
from chart2model.models.regression.parameters import CoxParameters, FittedTerm, LinearParameters, LogisticParameters
from chart2model.models.rows import Rows
from chart2model.models.terms import Expansion, plain_matrix

Regression = LogisticParameters | CoxParameters | LinearParameters
FORMS: dict[str, tuple[type[Regression], Scale]] = {
    "binary": (LogisticParameters, "logit"),
    "time-to-event": (CoxParameters, "log-hazard"),
    "continuous": (LinearParameters, "plain"),
}


class Form:
    """A model as these rows see it. `added` are predictors of the rows that the model lacks."""

    def __init__(self, model: Model, rows: Rows, added: dict[str, float], scale: Scale | None = None) -> None:
        self.model, self.rows, self.added = model, rows, added
        self.kind, usual = FORMS[rows.target.type]
        self.scale = scale or usual
        parameters, size = model.parameters, len(rows)
        expansion = Expansion(rows.predictors, {})
        self.new_terms = [(name, expansion.names((name,))) for name in added]
        self.extra = plain_matrix(rows.predictors, added, filled(rows.columns, added), size)
        self.is_regression = isinstance(parameters, self.kind) and scale is None
        is_unscored = isinstance(parameters, EquationParameters) and parameters.per_point is None
        self.is_equation = (
            is_unscored and isinstance(getattr(parameters, "link", None), self.kind) and not (added or scale)
        )
        if self.has_coefficients:
            # Exact, where the way back from a risk near 0 or 1 is not.
            link: Any = parameters.link if isinstance(parameters, EquationParameters) else parameters
            self.offset = link.intercept + (np.log(link.baseline.hazard) if rows.follow_up else 0)
            self.linear = self.offset + self.coefficients @ self.design
        else:
            self.linear = on_scale(model.risk(rows.columns, size), self.scale)

    @property
    def has_coefficients(self) -> bool:
        return self.is_regression or self.is_equation

    @property
    def coefficients(self) -> Floats:
        parameters: Any = self.model.parameters
        return (
            parameters.estimates[1:]
            if self.is_regression
            else np.array([term.coefficient for term in parameters.terms])
        )

    @property
    def column_names(self) -> list[str]:
        parameters: Any = self.model.parameters
        if self.is_regression:
            return [column for term in parameters.terms for column in term.columns]
        return [" × ".join(each.written(self.rows.predictors) for each in term.factors) for term in parameters.terms]

    @cached_property
    def design(self) -> Floats:
        model, rows = self.model, self.rows
        parameters: Any = model.parameters
        columns = imputed(rows.columns, model.fill, model.imputer, rows.predictors)
        if self.is_equation:
            return np.array([term.values(columns) for term in parameters.terms])
        terms = [term.predictors for term in parameters.terms]
        return parameters.expansion(rows.predictors).matrix(terms, columns, len(rows))[1:]

    def recalibrated(self, intercept: float, slope: float, extra: Floats) -> Model:
        """With the linear predictor intercept + slope × `linear` + `extra` × the added columns."""
        if self.has_coefficients:
            return self.revised(intercept + (slope - 1) * self.offset, slope * self.coefficients, extra)
        linear = slope * self.linear + extra @ self.extra
        outer = self.kind.model_validate({"terms": self._terms(extra), "knots": {}} | self._level(intercept, linear))
        wrapped = RecalibratedParameters(
            inner=self.model.part, scale=self.scale, slope=slope, outer=outer, fill=self.added
        )
        return self._with(wrapped)

    def revised(self, shift: float, coefficients: Floats, extra: Floats) -> Model:
        """With new coefficients, and its intercept moved by `shift`."""
        parameters: Any = self.model.parameters
        level = self._level(self.offset + shift, coefficients @ self.design + extra @ self.extra)
        values = iter(coefficients.tolist())
        if self.is_equation:
            terms = [term.model_copy(update={"coefficient": next(values)}) for term in parameters.terms]
            return self._with(
                parameters.model_copy(update={"terms": terms, "link": parameters.link.model_copy(update=level)})
            )
        terms = [
            term.model_copy(update={"coefficients": [next(values) for _ in term.columns]}) for term in parameters.terms
        ]
        # The old covariance describes coefficients that are gone.
        return self._with(
            parameters.model_copy(update=level | {"terms": terms + self._terms(extra), "covariance": None})
        )

    def _level(self, intercept: float, rest: Floats) -> dict[str, Any]:
        """What sets the overall level, given the rest of the linear predictor."""
        rows = self.rows
        if rows.follow_up:
            centre = rows.sampling.mean(rest)
            return {"intercept": -centre, "baseline": Baseline.of(rows, rows.observed.sets, [rest - centre], False)}
        if rows.target.type != "continuous":
            return {"intercept": intercept}
        df = max(len(rows) - 2 - len(self.extra), 1)
        squares = rows.sampling.mean((rows.response - intercept - rest) ** 2) * len(rows)
        return {"intercept": intercept, "sigma": float(np.sqrt(squares / df)), "df": df}

    def _terms(self, extra: Floats) -> list[FittedTerm]:
        values = iter(extra.tolist())
        return [
            FittedTerm(predictors=(name,), columns=columns, coefficients=[next(values) for _ in columns])
            for name, columns in self.new_terms
        ]

    def _with(self, parameters: Parameters) -> Model:
        predictors = [*self.model.predictors, *(self.rows.predictors[name] for name in self.added)]
        return self.model.model_copy(
            update={"parameters": parameters, "predictors": predictors, "fill": self.model.fill | self.added}
        )
