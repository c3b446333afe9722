"""Chooses the penalty of a lasso or an elastic net."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from chart2model.cores import side_by_side
from chart2model.fitting.arrays import Floats, Ints
from chart2model.fitting.elastic_net import LOOSE, TIGHT, Matrix, Path
from chart2model.fitting.losses import Loss

PENALTIES = 100
PATIENCE = 10  # penalties past the best before the search may stop
STRIDE = 5
UNTRIED = 1e300  # in place of a deviance. Not infinite, as one that has overflowed is

Rule = Literal["min", "1se"]


@dataclass(frozen=True)
class Tuning:
    penalties: Floats  # falling
    deviance: Floats  # per held-out row
    standard_error: Floats

    def choice(self, rule: Rule) -> int:
        best = int(np.argmin(self.deviance))
        return best if rule == "min" else int(np.argmax(self.deviance <= (self.deviance + self.standard_error)[best]))

    def untried_beside(self, rule: Rule) -> int | None:
        chosen = self.choice(rule)
        beside = (each for each in (chosen + 1, chosen - 1) if 0 <= each < len(self.penalties))
        return next((each for each in beside if self.deviance[each] == UNTRIED), None)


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
    rule: Rule = "min",
    tolerance: float = LOOSE,
    patience: int = PATIENCE,
    stride: int = STRIDE,
) -> Tuning:
    """The folds stride on together until the deviance levels off or is clearly past its lowest, then close in on it.

    The small penalties that this never reaches are the ones that overfit, and they take most of a whole path's time.
    """
    parts = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
    paths = [Path(matrix, loss.without(part), alpha) for part in parts]
    sizes = np.array([loss.mass[part].sum() for part in parts])
    means, errors = np.full((2, len(penalties)), UNTRIED)

    def try_penalty(number: int) -> None:
        def deviance_in(fold: int) -> float:
            paths[fold].move_to(penalties[number], tolerance)
            return loss.deviance(paths[fold].linear, parts[fold], paths[fold].objective)

        each = np.array(list(side_by_side(deviance_in, range(len(parts)), max(matrix.size, matrix.cells // 50))))
        means[number] = each.sum() / sizes.sum()
        errors[number] = np.sqrt(sizes @ (each / sizes - means[number]) ** 2 / sizes.sum() / (len(parts) - 1))

    explained = 0.0
    for last in [*range(0, len(penalties) - 1, stride), len(penalties) - 1]:
        try_penalty(last)
        best, before = int(np.argmin(means)), explained
        explained = float(np.mean([1 - path.slopes.loss / path.null_loss for path in paths]))
        past_the_best = last - best >= patience and means[last] > means[best] + errors[best] / 2
        levelled_off = explained - before < stride * 1e-5 * explained or explained > 0.999
        if past_the_best or (last >= patience and levelled_off):
            break
    tuning = Tuning(penalties[: last + 1], means[: last + 1], errors[: last + 1])
    for aim in list[Rule](["min", rule]):
        while (untried := tuning.untried_beside(aim)) is not None:
            try_penalty(untried)
    return tuning


def fit_tuned(
    matrix: Matrix, loss: Loss, alpha: float, penalty: Rule | float, folds: Ints, exact: bool
) -> tuple[Path, float]:
    """The fit to all rows, and its penalty: the one given, or the one that a rule picks by cross-validation."""
    path = Path(matrix, loss, alpha)
    penalties = penalty_grid(path)
    if isinstance(penalty, str):
        tuning = cross_validate_penalties(matrix, loss, alpha, penalties, folds, penalty)
        penalty = float(penalties[tuning.choice(penalty)])
    for each in penalties[penalties > penalty][:: 2 * STRIDE]:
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
