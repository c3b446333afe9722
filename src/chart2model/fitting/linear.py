"""Least squares, as a likelihood."""

import math
from dataclasses import dataclass, replace

import numpy as np

from chart2model.fitting.arrays import Bools, Floats
from chart2model.fitting.collinearity import independent_columns
from chart2model.fitting.newton import Fit, Objective, Values, estimable_with, weighted_gram


@dataclass(frozen=True)
class Normal(Objective):
    value: Floats
    mass: Floats
    variance: float = 1

    def at(self, coefficients: Floats) -> Values:
        """The log likelihood is at the variance that maximises it. Its derivatives are at `variance`."""
        residuals, rows = self.value - coefficients @ self.x, float(self.mass.sum())
        loglik = -rows / 2 * (math.log(2 * math.pi * max(float(self.mass @ residuals**2) / rows, 1e-300)) + 1)
        return Values(
            coefficients,
            loglik,
            self.x @ (self.mass * residuals) / self.variance,
            lambda: weighted_gram(self.x, self.mass) / self.variance,
            lambda: (self.x * residuals).T / self.variance,
        )

    def estimable(self) -> Bools:
        return estimable_with(self.x, self.mass)


def fit_linear(x: Floats, value: Floats, mass: Floats) -> Fit:
    gram = weighted_gram(x, mass)
    if not (estimable := independent_columns(gram)).all():
        x, gram = x[estimable], gram[np.ix_(estimable, estimable)]
    coefficients = np.linalg.solve(gram, x @ (mass * value))
    # A second pass recovers the digits that the normal equations lose.
    coefficients += np.linalg.solve(gram, x @ (mass * (value - coefficients @ x)))
    likelihood = Normal(x, value, mass)
    squares = float(mass @ (value - coefficients @ x) ** 2)
    variance = max(squares / max(float(mass.sum()) - len(x), 1), 1e-24 * float(value.var()), 1e-200)
    return Fit(
        replace(likelihood, variance=variance), coefficients, likelihood.at(coefficients).loglik, estimable, True
    )
