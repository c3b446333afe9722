"""Chooses the penalty of a lasso or an elastic net."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from chart2model.cores import together
from chart2model.fitting.arrays import Floats, Ints
from chart2model.fitting.elastic_net import LOOSE, TIGHT, Matrix, Path
from chart2model.fitting.losses import Loss

PENALTIES = 100
PATIENCE = 10  # penalties past the best before the search may stop


@dataclass(frozen=True)
class Tuning:
    penalties: Floats  # falling
    deviance: Floats  # per held-out row
    standard_error: Floats

    def choice(self, rule: Literal["min", "1se"]) -> int:
        best = int(np.argmin(self.deviance))
        return best if rule == "min" else int(np.argmax(self.deviance <= (self.deviance + self.standard_error)[best]))


def penalty_grid(path: Path, count: int = PENALTIES) -> Floats:
    """glmnet's, except that a ridge's goes lower."""
    smallest = 1e-2 if path.matrix.width > path.matrix.size else 1e-4
    return path.largest_penalty * np.geomspace(1, smallest * min(max(path.alpha, 1e-3) * 10, 1), count)


def cross_validate_penalties(
    matrix: Matrix,
    loss: Loss,
    alpha: float,
    penalties: Floats,
    folds: Ints,
    tolerance: float = LOOSE,
    patience: int = PATIENCE,
) -> Tuning:
    """The folds advance together, and stop once the deviance has levelled off or is clearly past its lowest.

    The small penalties that this skips are the ones that overfit, and they take most of a whole path's time.
    """
    parts = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
    paths = [Path(matrix, loss.without(part), alpha) for part in parts]
    sizes = np.array([loss.mass[part].sum() for part in parts])

    def deviance_at(penalty: float, path: Path, part: Ints) -> float:
        path.move_to(penalty, tolerance)
        return loss.deviance(path.linear, part, path.objective)

    means, errors = list[float](), list[float]()
    explained, rows = 0.0, max(matrix.size, len(matrix.stored[0]) // 50)
    for number, penalty in enumerate(penalties):
        each = np.array(
            together(*(partial(deviance_at, penalty, *fold) for fold in zip(paths, parts, strict=True)), rows=rows)
        )
        means.append(each.sum() / sizes.sum())
        errors.append(np.sqrt(sizes @ (each / sizes - means[-1]) ** 2 / sizes.sum() / (len(parts) - 1)))
        best, before = int(np.argmin(means)), explained
        explained = float(np.mean([1 - path.slopes.loss / path.null_loss for path in paths]))
        past_the_best = number - best >= patience and means[-1] > means[best] + errors[best] / 2
        if past_the_best or (number >= patience and (explained - before < 1e-5 * explained or explained > 0.999)):
            break
    return Tuning(penalties[: len(means)], np.array(means), np.array(errors))


def fit_tuned(
    matrix: Matrix, loss: Loss, alpha: float, penalty: Literal["min", "1se"] | float, folds: Ints, exact: bool
) -> tuple[Path, float]:
    """The fit to all rows, and its penalty: the one given, or the one that a rule picks by cross-validation."""
    path = Path(matrix, loss, alpha)
    penalties = penalty_grid(path)
    if isinstance(penalty, str):
        penalty = float(penalties[cross_validate_penalties(matrix, loss, alpha, penalties, folds).choice(penalty)])
    for each in penalties[penalties > penalty][::4]:
        path.move_to(each, 100 * LOOSE)
    path.move_to(penalty, TIGHT if exact else LOOSE)
    return path, penalty


def by_bic(matrix: Matrix, loss: Loss) -> Floats:
    """The coefficients of the logistic lasso with the lowest deviance + log n for each."""
    path = Path(matrix, loss, 1)
    lowest, best, price = np.inf, path.beta, np.log(path.rows)
    for penalty in penalty_grid(path):
        path.move_to(penalty)
        criterion = 2 * path.slopes.loss + price * np.count_nonzero(path.beta)
        if criterion < lowest:
            lowest, best = criterion, path.beta
        elif criterion > lowest + PATIENCE * price:
            break
    return best
