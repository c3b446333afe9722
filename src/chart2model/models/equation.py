"""A published equation or point score whose terms are more than plain predictors: logs, powers, cut-offs, products."""

import operator
import re
from collections.abc import Callable
from functools import reduce
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field

from chart2model.errors import ModelError
from chart2model.fitting.arrays import Floats
from chart2model.models.column import Columns
from chart2model.models.document import Document
from chart2model.models.imputation import filled
from chart2model.models.model import Model, Parameters, Predictors
from chart2model.models.predictors import Category
from chart2model.models.regression.parameters import CoxParameters, LogisticParameters

Operation = Literal["", "log", "^", "=", ">", ">=", "<", "<="]
COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "=": operator.eq,
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
}
FACTOR = re.compile(
    r"(?:log|ln)\((?P<logged>[^()]+)\)|(?P<name>[^^<>=()]+?)\s*(?:(?P<sign>\^|[<>]=?)\s*(?P<number>-?\d*\.?\d+))?"
)


class Factor(Document):
    name: str
    operation: Operation = ""
    operand: float = 0  # for "=", a position among the levels

    @classmethod
    def parse(cls, text: str) -> "Factor | None":
        match = FACTOR.fullmatch(text.strip().replace("≥", ">=").replace("≤", "<="))
        if match is None:
            return None
        if match["logged"]:
            return cls(name=match["logged"].strip(), operation="log")
        return cls.model_validate(
            {"name": match["name"], "operation": match["sign"] or "", "operand": match["number"] or 0}
        )

    def values(self, columns: Columns) -> Floats:
        x = columns[self.name].values
        is_root = self.operation == "^" and not (self.operand >= 0 and self.operand.is_integer())
        if (self.operation == "log" or is_root) and (x <= 0).any():
            raise ModelError(f'The model takes a logarithm or root of "{self.name}", which has a value of 0 or less.')
        if self.operation in ("log", "^"):
            return np.log(x) if self.operation == "log" else x**self.operand
        return COMPARISONS[self.operation](x, self.operand).astype(np.float64) if self.operation else x

    def written(self, predictors: Predictors) -> str:
        predictor = predictors[self.name]
        if isinstance(predictor, Category):
            return f"[{self.name}={predictor.show(self.operand)}]"
        forms = {"": self.name, "log": f"log({self.name})", "^": f"{self.name}^{self.operand:g}"}
        return forms.get(self.operation, f"[{self.name} {self.operation} {self.operand:g}]")


class EquationTerm(Document):
    factors: list[Factor] = Field(min_length=1)
    coefficient: float

    def values(self, columns: Columns) -> Floats:
        return reduce(np.multiply, (factor.values(columns) for factor in self.factors))


class EquationParameters(Parameters):
    """`link` turns the terms' total into a risk, unless `risks` lists the risk from each total upwards."""

    method: Literal["equation"] = "equation"
    terms: list[EquationTerm]
    link: LogisticParameters | CoxParameters  # with no terms of its own
    per_point: float | None = None  # set for a point score
    risks: list[tuple[float, float]] = Field(default_factory=list)

    def total(self, columns: Columns, size: int) -> Floats:
        return sum((term.coefficient * term.values(columns) for term in self.terms), np.zeros(size))

    def risk(self, predictors: Predictors, columns: Columns, size: int) -> Floats:
        total = self.total(columns, size)
        if not self.risks:
            return self.link.respond(self.link.intercept + (1 if self.per_point is None else self.per_point) * total)
        starts, risks = np.array(sorted(self.risks)).T
        return risks[np.maximum(starts.searchsorted(total + 1e-9, "right") - 1, 0)]

    def written_out(self, predictors: Predictors) -> list[str]:
        terms = [
            f"    {term.coefficient:+.8g} × {' × '.join(factor.written(predictors) for factor in term.factors)}"
            for term in self.terms
        ]
        if self.risks:
            ending = [f"from a total of {start:g}, risk = {risk:g}" for start, risk in sorted(self.risks)]
        else:
            slope = 1 if self.per_point is None else self.per_point
            ending = [f"L = {self.link.intercept:.8g} {slope:+.8g} × total", *self.link.formula()]
        return ["total =", *terms, "", *ending]

    def at_horizon(self, horizon: float) -> Self:
        return self.model_copy(update={"link": self.link.at_horizon(horizon)})


def points_of(model: Model, columns: Columns, size: int) -> Floats | None:
    """Each row's total, if the model is a point score."""
    parameters = model.parameters.beneath
    if not isinstance(parameters, EquationParameters) or parameters.per_point is None:
        return None
    return parameters.total(filled(columns, model.fill), size)
