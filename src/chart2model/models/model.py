"""A fitted model: one JSON document, with no code and no patient's row."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
from pydantic import SerializeAsAny, model_validator

from chart2model.fitting.arrays import Floats
from chart2model.models.admission import DesignColumns
from chart2model.models.column import Column, Columns
from chart2model.models.document import Document
from chart2model.models.imputation import filled
from chart2model.models.predictors import Category, Number, Predictor
from chart2model.models.rows import Target
from chart2model.tables.settings import Limits

FORMAT_VERSION = 1


class Parameters(Document):
    """What a method has learned."""

    method: str

    @abstractmethod
    def risk(self, predictors: Mapping[str, Number | Category], columns: Columns, size: int) -> Floats:
        """For columns without gaps. A row's risk must not depend on the other rows, even in its last digit."""


class Reading(DesignColumns):
    """How the study read its table, so that new data are read the same way."""

    missing: list[str] = []  # noqa: RUF012
    limits: Limits | None = None


class Model(Document):
    format: Literal["chart2model-model"] = "chart2model-model"
    format_version: int = FORMAT_VERSION
    title: str = ""
    outcome: Target
    predictors: list[Predictor]
    fill: dict[str, float]  # stands in for a missing value; for a category, a position in its levels
    parameters: SerializeAsAny[Parameters]
    reading: Reading | None = None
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

    def risk(self, columns: Columns, size: int) -> Floats:
        predictors = {predictor.name: predictor for predictor in self.predictors}
        return self.parameters.risk(predictors, filled(columns, self.fill), size)

    def typical_risk(self) -> float:
        return float(self.risk({name: Column.of([np.nan]) for name in self.names}, 1)[0])
