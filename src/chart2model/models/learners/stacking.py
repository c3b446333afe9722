"""How much each learner counts, given its held-out predictions."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from chart2model.fitting.arrays import Floats, Ints
from chart2model.fitting.logistic import expit, logit
from chart2model.fitting.sampling import Sampling
from chart2model.metrics.discrimination import average_precision, c_statistic
from chart2model.metrics.predictions import Predictions

Goal = Literal["log-loss", "auc", "average-precision", "squared-error"]
TRIMMED = 0.001
GREEDY_STEPS = 20


def trimmed_logit(risk: Floats) -> Floats:
    return logit(risk.clip(TRIMMED, 1 - TRIMMED))


def loss_of(goal: Goal, state: Floats, mass: Floats, folds: Ints) -> Callable[[Floats], float]:
    """The losses that rank are averaged within folds."""
    weights = mass / mass.sum()
    if goal == "squared-error":
        return lambda predicted: float(weights @ (state - predicted) ** 2)
    if goal == "log-loss":
        return lambda risk: float(weights @ np.logaddexp(0, (1 - 2 * state) * trimmed_logit(risk)))
    parts = [np.flatnonzero((folds == fold) & (mass > 0)) for fold in np.unique(folds)]
    parts = [part for part in parts if len(set(state[part])) == 2] or [np.flatnonzero(mass > 0)]
    measure = c_statistic if goal == "auc" else average_precision

    def ranking_loss(risk: Floats) -> float:
        each = (Predictions.of(state[part], risk[part], Sampling(len(part), mass[part])) for part in parts)
        return 1 - float(np.mean([measure(predictions).value for predictions in each]))

    return ranking_loss


def stack(goal: Goal, held_out: Floats, state: Floats, mass: Floats, loss: Callable[[Floats], float]) -> Floats:
    """Weights that are not negative and sum to 1, or all 0 if no learner is of use. `held_out` has a row for each."""
    from scipy.optimize import nnls

    if goal == "squared-error":
        weights = nnls((held_out * np.sqrt(mass)).T, state * np.sqrt(mass), maxiter=1000 * len(held_out))[0]
    elif goal == "log-loss":
        weights = _on_logits(trimmed_logit(held_out), state, mass / mass.sum())
    else:
        weights = _greedily(held_out, loss)
    weights[weights < 1e-6 * weights.sum()] = 0
    return weights / (weights.sum() or 1)


def _on_logits(logits: Floats, state: Floats, weights: Floats) -> Floats:
    from scipy.optimize import minimize

    def loss_and_slope(beta: Floats) -> tuple[float, Floats]:
        linear = beta @ logits
        return float(weights @ np.logaddexp(0, (1 - 2 * state) * linear)), logits @ (weights * (expit(linear) - state))

    bounds, options = [(0, None)] * len(logits), {"ftol": 1e-14, "gtol": 1e-9}
    return minimize(
        loss_and_slope, np.zeros(len(logits)), jac=True, method="L-BFGS-B", bounds=bounds, options=options
    ).x


def _greedily(held_out: Floats, loss: Callable[[Floats], float]) -> Floats:
    """Ranks have no slope to follow, so the best learner to add is added, over and over (Caruana and others, 2004)."""
    counts, history = np.zeros(len(held_out)), []
    for _ in range(GREEDY_STEPS):
        losses = [loss((counts @ held_out + each) / (counts.sum() + 1)) for each in held_out]
        counts[np.argmin(losses)] += 1
        history.append((min(losses), counts.copy()))
    return min(history, key=lambda step: step[0])[1]
