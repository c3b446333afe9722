"""Lasso, ridge and the elastic net, with glmnet's objective.

It is loss / n + penalty × (alpha |b| + (1 − alpha) b² / 2), with b in standard deviations of the training rows.
The intercept is free.
"""

from typing import Any

import numpy as np

from chart2model.fitting import descent
from chart2model.fitting.arrays import Floats
from chart2model.fitting.losses import Loss, Slopes
from chart2model.fitting.newton import weighted_gram

MOST_COLUMNS_FOR_GRAM = 100
MOST_STEPS = 200
LOOSE, TIGHT = 1e-7, 1e-13  # on a step's squared length, as a share of the loss without predictors


class Matrix:
    """A row for each coefficient, dense or sparse. Dense rows are centred, which keeps sums of squares exact."""

    def __init__(self, x: Any, factors: Floats | None = None) -> None:
        self.factors = 1.0 if factors is None else factors  # each column's multiple of the penalty
        self.dense = isinstance(x, np.ndarray)
        self.width, self.size = x.shape
        if self.dense:
            self.centres = x.mean(axis=1)
            self.x = np.subtract(x, self.centres[:, None], order="C")
            self.stored: tuple[Any, Any, Any] = (
                self.x.ravel(),
                np.empty(0, np.int32),
                np.arange(self.width + 1) * self.size,
            )
            self.squares = self.x * self.x
        else:
            self.centres, self.x = np.zeros(self.width), x.tocsr().astype(np.float64, copy=False)
            self.stored = (self.x.data, self.x.indices.astype(np.int32, copy=False), self.x.indptr.astype(np.intp))
            self.squares = type(self.x)((self.x.data**2, self.x.indices, self.x.indptr), shape=x.shape)
        self.cells = len(self.stored[0])
        self.is_tall = self.dense and self.width <= min(MOST_COLUMNS_FOR_GRAM, self.size / 2)

    def deviations(self, mass: Floats) -> Floats:
        """0 for a column that is constant among the rows with mass."""
        mean, second = self.x @ mass / mass.sum(), self.squares @ mass / mass.sum()
        variance = second - mean**2
        return np.sqrt(np.where(variance > 1e-11 * second, variance, 0))


class Path:
    """The fit at one penalty after another, each starting from the last, by proximal Newton steps."""

    def __init__(self, matrix: Matrix, loss: Loss, alpha: float) -> None:
        self.matrix, self.objective, self.alpha = matrix, loss, alpha
        self.rows, self.deviations = float(loss.mass.sum()), matrix.deviations(loss.mass) * matrix.factors
        level = np.full(matrix.size, loss.level)
        self._arrive(np.zeros(matrix.width), level, loss.at(level))
        self.null_loss = max(self.slopes.loss, 1e-12)
        self._lasso = np.where(self.deviations > 0, self.deviations * self.rows * alpha, 1e200)
        self._ridge = self.deviations**2 * self.rows * (1 - alpha) / loss.scale
        self._gram: tuple[Floats, Floats, float] | None = None

    @property
    def largest_penalty(self) -> float:
        """The smallest that keeps every coefficient at 0. No ridge does, so there it is 1,000 times the lasso's."""
        pulls = np.abs(self.gradient) / np.where(self.deviations > 0, self.deviations, np.inf)
        return max(float(pulls.max(initial=0)) / self.rows, 1e-12) / max(self.alpha, 1e-3)

    @property
    def intercept(self) -> float:
        return float(np.mean(self.linear - self.beta @ self.matrix.x) - self.beta @ self.matrix.centres)

    def move_to(self, penalty: float, tolerance: float = LOOSE) -> None:
        lasso, ridge, small = penalty * self._lasso, penalty * self._ridge, tolerance * self.null_loss

        def penalised(loss: float, beta: Floats) -> float:
            return loss + descent.penalty_of(beta, lasso, ridge)

        previous = np.inf
        for number in range(MOST_STEPS):
            beta, moved, length = self._step(lasso, ridge, small)
            if length < small and (number or not length):
                return
            moved = self._movement(beta) if moved is None else moved
            before = penalised(self.slopes.loss, self.beta)
            for _ in range(30):
                slopes = self.objective.at(linear := self.linear + moved)
                if penalised(slopes.loss, beta) <= before + 1e-13 * abs(before):
                    break
                beta, moved = (beta + self.beta) / 2, moved / 2
            self._arrive(beta, linear, slopes)
            if length < small:
                return
            if length > previous / 30:
                self._gram = None  # it costs most, so it is kept for as long as the steps shrink quickly
            previous = length

    def _arrive(self, beta: Floats, linear: Floats, slopes: Slopes) -> None:
        self.beta, self.linear, self.slopes = beta, linear, slopes
        self.gradient, self._pull = self.matrix.x @ slopes.residual, float(slopes.residual.sum())

    def _step(self, lasso: Floats, ridge: Floats, small: float) -> tuple[Floats, Floats | None, float]:
        """The minimum of the quadratic approximation, how it moves the linear predictor, and its squared distance."""
        beta, (_, residual, curvature) = self.beta.copy(), self.slopes
        if self.matrix.is_tall:
            if self._gram is None:
                total = float(curvature.sum()) or 1.0
                means = self.matrix.x @ curvature / total
                self._gram = weighted_gram(self.matrix.x, curvature) - total * np.outer(means, means), means, total
            gram, means, total = self._gram
            length = descent.on_gram(gram, self.gradient - means * self._pull, beta, lasso, ridge, small * 1e-4)
            return beta, None, length + self._pull**2 / total
        active = np.flatnonzero((beta != 0) | (np.abs(self.gradient) > lasso))
        moved = descent.on_columns(*self.matrix.stored, active, residual, curvature, beta, lasso, ridge, small)
        # As in glmnet, what counts is the longest step of any one coefficient, so that many do not make it stricter.
        return beta, moved, float(curvature @ moved**2 + ridge @ (beta - self.beta) ** 2) / max(len(active), 1)

    def _movement(self, beta: Floats) -> Floats:
        assert self._gram
        _, means, total = self._gram
        change = beta - self.beta
        return change @ self.matrix.x + (self._pull / total - change @ means)
