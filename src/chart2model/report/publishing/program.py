"""Arithmetic in named steps. A model is translated into it once, for both the calculator and SQL."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

# A number, the name of an input or an earlier step, or an operation followed by its arguments.
Expression: TypeAlias = float | str | list[Any]
LARGEST_EXPONENT = 300.0  # PostgreSQL treats overflow and underflow as errors


class NotPossible(Exception):
    """This model has no such form. The message says why."""


@dataclass
class Program:
    """Inputs are called x0, x1 and so on. A category is its position among the levels."""

    steps: list[tuple[str, Expression]] = field(default_factory=list)

    def let(self, expression: Expression) -> Expression:
        """Names a result, so that it can be used twice."""
        if not isinstance(expression, list):
            return expression
        self.steps.append((f"s{len(self.steps)}", expression))
        return self.steps[-1][0]

    def at_least(self, value: Expression, floor: Expression) -> Expression:
        value = self.let(value)
        return self.let(["if", ["<", value, floor], floor, value])

    def clip(self, value: Expression, low: float, high: float) -> Expression:
        value = self.let(value)
        return self.let(["if", ["<", value, low], low, ["if", [">", value, high], high, value]])

    def exp(self, value: Expression) -> Expression:
        return self.let(["exp", self.clip(value, -LARGEST_EXPONENT, LARGEST_EXPONENT)])

    def expit(self, value: Expression) -> Expression:
        return self.let(["/", 1.0, ["+", 1.0, self.exp(["-", 0.0, value])]])

    def logit(self, risk: Expression, margin: float) -> Expression:
        risk = self.clip(risk, margin, 1 - margin)
        return self.let(["ln", ["/", risk, ["-", 1.0, risk]]])

    def softmax(self, scores: Sequence[Expression]) -> list[Expression]:
        odds = list(map(self.exp, scores))
        total = self.let(["+", *odds])
        return [self.let(["/", each, total]) for each in odds]

    def position_of_largest(self, values: Sequence[Expression]) -> Expression:
        best, place = self.let(values[0]), self.let(0.0)
        for position, value in enumerate(map(self.let, values[1:]), 1):
            place, best = self.let(["if", [">", value, best], float(position), place]), self.at_least(best, value)
        return place


def weighted_sum(weights: Sequence[float], values: Sequence[Expression], start: float = 0.0) -> Expression:
    return ["+", start, *(["*", weight, value] for weight, value in zip(weights, values, strict=True) if weight)]


def indicator(sign: str, value: Expression, other: Expression) -> Expression:
    return ["if", [sign, value, other], 1.0, 0.0]


def stepwise(value: Expression, starts: Sequence[float], results: Sequence[Expression]) -> Expression:
    """The result of the last start that the value reaches. The first result has no start."""
    if not starts:
        return results[0]
    middle = len(starts) // 2
    below, above = (starts[:middle], results[: middle + 1]), (starts[middle + 1 :], results[middle + 1 :])
    return ["if", ["<", value, float(starts[middle])], stepwise(value, *below), stepwise(value, *above)]
