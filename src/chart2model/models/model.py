"""A fitted model: one JSON document, with no code and no patient's row."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, SerializeAsAny, field_validator, model_validator

from chart2model.errors import ModelError
from chart2model.fitting.arrays import Floats
from chart2model.models.admission import DesignColumns
from chart2model.models.column import Columns
from chart2model.models.document import Document
from chart2model.models.imputation import Imputer, filled, imputed
from chart2model.models.predictors import Category, Number, Predictor
from chart2model.models.rows import Rows
from chart2model.models.target import Target
from chart2model.tables.settings import Limits

FORMAT_VERSION = 1

Predictors = Mapping[str, Number | Category]


class Parameters(Document):
    """What a method has learned."""

    takes_gaps: ClassVar[bool] = False

    method: str

    @abstractmethod
    def risk(self, predictors: Predictors, columns: Columns, size: int) -> Floats:
        """For columns without gaps. A row's risk must not depend on the other rows, even in its last digit.

        For a measurement it is the predicted value. For levels it has a column for each.
        """

    @property
    def beneath(self) -> "Parameters":
        """Without any recalibration, which changes neither a rule's verdicts nor a score's points."""
        return self

    def classes(self, predictors: Predictors, columns: Columns, size: int) -> Floats | None:
        """1, 0 or NaN for each row, if the method itself calls rows positive or negative."""
        return None

    def margin(self, predictors: Predictors, columns: Columns, size: int) -> Floats | None:
        """Half the width of each row's 95% prediction interval, if the method gives one."""
        return None

    def at_horizon(self, horizon: float) -> Self:
        raise ModelError("This model is not of a time to event, so it has no horizon. Leave out --horizon.")


class Part(Document):
    """A way from predictors with gaps to a prediction. A model is one, and may hold others."""

    fill: dict[str, float]  # stands in for a missing value; for a category, a position in its levels
    imputer: Imputer = Field(default_factory=dict)  # does better than `fill`, for the predictors that it names
    parameters: SerializeAsAny[Parameters]

    @field_validator("parameters", mode="before")
    @classmethod
    def _read_by_method(cls, parameters: Any) -> Any:
        from chart2model.models.methods import read_parameters  # which imports every method, and they this

        return read_parameters(parameters) if isinstance(parameters, dict) else parameters

    def apply(self, predictors: Predictors, columns: Columns, size: int) -> Floats:
        if not self.parameters.takes_gaps:
            columns = imputed(columns, self.fill, self.imputer, predictors)
        return self.parameters.risk(predictors, columns, size)

    def at_horizon(self, horizon: float) -> Self:
        return self.model_copy(update={"parameters": self.parameters.at_horizon(horizon)})


class Reading(DesignColumns):
    """How the study read its table, so that new data are read the same way."""

    missing: list[str] = []  # noqa: RUF012
    limits: Limits | None = None


class _Heading(Document):
    """What a model file opens with."""

    format: Literal["chart2model-model"] = "chart2model-model"
    format_version: int = FORMAT_VERSION
    title: str = ""
    outcome: Target
    predictors: list[Predictor]


class Model(Part, _Heading):
    threshold: float | None = Field(default=None, ge=0, le=1)  # a risk at or above it is called positive
    reading: Reading | None = None
    records: dict[str, Any] | None = None  # how to build the predictors from records
    origin: dict[str, Any] = {}  # noqa: RUF012

    @model_validator(mode="after")
    def _has_a_fill_for_each_predictor(self) -> Self:
        for predictor in self.predictors:
            levels = range(len(predictor.levels)) if isinstance(predictor, Category) else None
            if predictor.name not in self.fill or (levels and self.fill[predictor.name] not in levels):
                raise ValueError(f'no usable fill value for "{predictor.name}"')
        return self

    @property
    def names(self) -> list[str]:
        return [predictor.name for predictor in self.predictors]

    @property
    def part(self) -> Part:
        return Part(fill=self.fill, imputer=self.imputer, parameters=self.parameters)

    def risk(self, columns: Columns, size: int) -> Floats:
        return self.apply({predictor.name: predictor for predictor in self.predictors}, columns, size)

    def classes(self, columns: Columns, risk: Floats) -> Floats | None:
        if self.threshold is not None:
            return (risk >= self.threshold).astype(np.float64)
        predictors = {predictor.name: predictor for predictor in self.predictors}
        return self.parameters.beneath.classes(predictors, filled(columns, self.fill), len(risk))

    def margin(self, columns: Columns, size: int) -> Floats | None:
        predictors = {predictor.name: predictor for predictor in self.predictors}
        return self.parameters.margin(predictors, imputed(columns, self.fill, self.imputer, predictors), size)

    def at_horizon(self, horizon: float) -> Self:
        """The same model, giving the risk by another time. A threshold holds only at its own horizon."""
        if horizon == self.outcome.horizon:
            return self
        outcome = self.outcome.model_copy(update={"horizon": horizon})
        return super().at_horizon(horizon).model_copy(update={"outcome": outcome, "threshold": None})


def as_model(rows: Rows, fill: Mapping[str, float], parameters: Parameters) -> Model:
    predictors = [rows.predictors[name] for name in fill]
    return Model(outcome=rows.target, predictors=predictors, fill=dict(fill), parameters=parameters)
