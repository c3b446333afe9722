"""Coordinate descent on a quadratic with lasso and ridge penalties. Each function updates `beta` in place."""

import numpy as np

from chart2model.fitting.arrays import Floats, Ints
from chart2model.fitting.compiling import compiled

MOST_PASSES = 20_000


@compiled
def _shrunk(pull: float, curvature: float, lasso: float, ridge: float) -> float:
    if abs(pull) <= lasso * (1 + 1e-12) or curvature <= 0:
        return 0.0
    return (pull - lasso if pull > 0 else pull + lasso) / (curvature + ridge)


@compiled
def penalty_of(beta: Floats, lasso: Floats, ridge: Floats) -> float:
    total = 0.0
    for j in range(len(beta)):
        total += (lasso[j] + ridge[j] * abs(beta[j]) / 2) * abs(beta[j])
    return total


@compiled
def on_gram(gram: Floats, gradient: Floats, beta: Floats, lasso: Floats, ridge: Floats, tolerance: float) -> float:
    """For few columns. Returns the squared length of the step, measured by the curvature."""
    start, left = beta.copy(), gradient.copy()
    for _ in range(MOST_PASSES):
        largest = 0.0
        for j in range(len(beta)):
            change = _shrunk(left[j] + gram[j, j] * beta[j], gram[j, j], lasso[j], ridge[j]) - beta[j]
            if change != 0:
                beta[j] += change
                largest = max(largest, (gram[j, j] + ridge[j]) * change * change)
                for k in range(len(beta)):
                    left[k] -= change * gram[j, k]
        if largest < tolerance:
            break
    step = beta - start
    return float(np.sum(step * (gradient - left + ridge * step)))


@compiled
def on_columns(
    values: Floats,
    rows: Ints,
    starts: Ints,
    active: Ints,
    residual: Floats,
    curvature: Floats,
    beta: Floats,
    lasso: Floats,
    ridge: Floats,
    tolerance: float,
) -> Floats:
    """For many columns, stored one after another; `rows` is empty if they are dense.

    Columns are centred without being changed, so sparse ones stay sparse. Returns the change in the linear predictor.
    """
    total, dense = curvature.sum(), len(rows) == 0
    means, squares, start = np.zeros(len(active)), np.zeros(len(active)), beta[active]
    for a, j in enumerate(active):
        column, places = values[starts[j] : starts[j + 1]], rows[starts[j] : starts[j + 1]]
        first, second = 0.0, 0.0
        for i in range(len(column)):
            weighted = column[i] * (curvature[i] if dense else curvature[places[i]])
            first += weighted
            second += weighted * column[i]
        means[a], squares[a] = first / total, second - first * first / total
    left, left_sum = residual.copy(), residual.sum()
    for _ in range(MOST_PASSES):
        largest = 0.0
        for a, j in enumerate(active):
            column, places = values[starts[j] : starts[j + 1]], rows[starts[j] : starts[j + 1]]
            pull = 0.0
            if dense:
                for i in range(len(column)):
                    pull += column[i] * left[i]
            else:
                for i in range(len(column)):
                    pull += column[i] * left[places[i]]
            pull += squares[a] * beta[j] - means[a] * left_sum
            change = _shrunk(pull, squares[a], lasso[j], ridge[j]) - beta[j]
            if change != 0:
                beta[j] += change
                largest = max(largest, (squares[a] + ridge[j]) * change * change)
                left_sum -= change * means[a] * total
                if dense:
                    for i in range(len(column)):
                        left[i] -= change * curvature[i] * column[i]
                else:
                    for i in range(len(column)):
                        left[places[i]] -= change * curvature[places[i]] * column[i]
        if largest < tolerance:
            break
    moved = np.zeros(len(residual))
    for a, j in enumerate(active):
        column, places = values[starts[j] : starts[j + 1]], rows[starts[j] : starts[j + 1]]
        change = beta[j] - start[a]
        if dense:
            for i in range(len(column)):
                moved[i] += change * column[i]
        else:
            for i in range(len(column)):
                moved[places[i]] += change * column[i]
    return moved + left_sum / total
