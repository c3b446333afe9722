"""A model's predictors within a program: filled, expanded and combined as in a regression."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise, product

from chart2model.models.baseline_hazard import Baseline
from chart2model.models.model import Model, Part, Predictors
from chart2model.models.predictors import Category, Number
from chart2model.models.regression.parameters import (
    CoxParameters,
    LinearPredictor,
    LogisticParameters,
    OrdinalParameters,
)
from chart2model.models.terms import Polynomial
from chart2model.report.publishing.program import Expression, Program, indicator, weighted_sum

Outputs = list[Expression]  # one, or one for each level of the outcome


@dataclass(frozen=True)
class Scope:
    """The predictors' values at some point of a program."""

    program: Program
    predictors: Predictors
    values: Mapping[str, Expression]

    @classmethod
    def of(cls, model: Model) -> "Scope":
        inputs = {name: f"x{place}" for place, name in enumerate(model.names)}
        return cls(Program(), {each.name: each for each in model.predictors}, inputs)

    def filled(self, fills: Mapping[str, Expression]) -> "Scope":
        given = self.values
        values = {name: self.program.let(["if", ["missing", given[name]], fills[name], given[name]]) for name in fills}
        return replace(self, values=values)

    def imputed(self, part: Part) -> "Scope":
        typical, guesses = self.filled(part.fill), dict[str, Expression]()
        for name, equations in part.imputer.items():
            each = [
                weighted_sum(
                    list(chain(*own.coefficients.values())), typical.columns(list(own.coefficients)), own.intercept
                )
                for own in equations
            ]
            predictor, program = self.predictors[name], self.program
            guesses[name] = (
                program.clip(each[0], *predictor.range)
                if isinstance(predictor, Number)
                else program.position_of_largest(each)
            )
        return replace(self, values={**typical.values, **self.filled(guesses).values})

    def columns(self, names: Sequence[str]) -> list[Expression]:
        return [column for name in names for column in self._plain(name)]

    def design(self, equation: LinearPredictor) -> list[Expression]:
        """The columns of a regression, in the order of its coefficients."""
        names = dict.fromkeys(name for term in equation.terms for name in term.predictors)
        bases = {name: self._basis(name, equation) for name in names}
        products = (parts for term in equation.terms for parts in product(*(bases[name] for name in term.predictors)))
        return [["*", *parts] if len(parts) > 1 else parts[0] for parts in products]

    def linear(self, equation: LinearPredictor) -> Expression:
        return self.program.let(
            weighted_sum(equation.estimates[1:].tolist(), self.design(equation), equation.intercept)
        )

    def respond(self, link: LinearPredictor, linear: Expression) -> Outputs:
        if isinstance(link, OrdinalParameters):
            at_least = [self.program.expit(["+", linear, step]) for step in link.steps.values()]
            return [["-", low, high] for low, high in pairwise([1.0, *at_least, 0.0])]
        if isinstance(link, CoxParameters):
            return [self.by_horizon(link.baseline, linear)]
        return [self.program.expit(linear) if isinstance(link, LogisticParameters) else linear]

    def by_horizon(self, baseline: Baseline, linear: Expression) -> Expression:
        return ["-", 1.0, self.program.exp(["*", -baseline.hazard, self.program.exp(linear)])]

    def _plain(self, name: str) -> list[Expression]:
        predictor, value = self.predictors[name], self.values[name]
        if isinstance(predictor, Category):
            return [indicator("=", value, float(level)) for level in range(1, len(predictor.levels))]
        return [value]

    def _basis(self, name: str, equation: LinearPredictor) -> list[Expression]:
        if name in equation.polynomials:
            return self._powers(self.values[name], equation.polynomials[name])
        return self._spline(self.values[name], equation.knots[name]) if name in equation.knots else self._plain(name)

    def _powers(self, value: Expression, shape: Polynomial) -> list[Expression]:
        x = self.program.let(["/", self.program.at_least(["+", value, shape.shift], shape.floor), shape.scale])
        basis: list[Expression] = [["power", x, power] if power else ["ln", x] for power in shape.powers]
        return [basis[0], ["*", basis[0], ["ln", x]]] if shape.repeats else basis

    def _spline(self, value: Expression, knots: Sequence[float]) -> list[Expression]:
        cubes = [
            self.program.let(["if", [">", value, knot], ["power", ["-", value, knot], 3.0], 0.0]) for knot in knots
        ]
        *bends, near, far = knots
        basis = [value]
        for knot, cube in zip(bends, cubes, strict=False):
            pull = ["*", (knot - far) / (far - near), ["-", cubes[-2], cubes[-1]]]
            basis.append(self.program.let(["/", ["-", ["+", pull, cube], cubes[-1]], (far - knots[0]) ** 2]))
        return basis
