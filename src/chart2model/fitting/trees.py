"""Random forests and gradient boosting. No leaf holds fewer than five patients, and every cut is a round number."""

from dataclasses import dataclass

import numpy as np

from chart2model.cores import side_by_side
from chart2model.fitting import growing
from chart2model.fitting.arrays import Bools, Floats, Ints
from chart2model.fitting.losses import Loss
from chart2model.fitting.sampling import Sampling

SMALLEST_LEAF = 5
MOST_LEAVES, TREES_AT_ONCE = 400, 25
DRAWN = 0.632  # the share of patients that each tree sees
MOST_ROUNDS, PATIENCE = 500, 15


@dataclass(frozen=True)
class Trees:
    """A prediction is `level` plus the sum of the trees' values times `rate`."""

    level: float
    rate: float
    trees: list[Floats]
    tuned: dict[str, float]
    columns: int

    @property
    def gains(self) -> Floats:
        """What the splits on each column took off the loss."""
        nodes = np.concatenate(self.trees)
        gains = np.bincount(nodes[:, growing.COLUMN].astype(np.intp), nodes[:, growing.GAIN], self.columns)
        return gains[: self.columns].astype(np.float64)

    def flattened(self, cuts: Floats) -> tuple[Ints, Ints, Ints, Floats]:
        """The roots; and each node's column, left child, and cut or, for a leaf, value."""
        sizes, nodes = [len(tree) for tree in self.trees], np.concatenate(self.trees)
        roots = np.cumsum(sizes) - sizes
        column, place, left = nodes[:, [growing.COLUMN, growing.BIN, growing.LEFT]].T.astype(np.intp)
        inner, number = left > 0, nodes[:, growing.VALUE] * self.rate
        number = number.round(8 - int(np.log10(np.abs(number).max() or 1)))  # halves the file
        number[inner] = cuts[column[inner], place[inner]]
        return roots, column, inner * (left + np.repeat(roots, sizes)), number


class Grower:
    def __init__(self, x: Floats, sampling: Sampling) -> None:
        self.sampling, self.columns = sampling, len(x)
        self.cuts = _round_cuts(x, 16 if sampling.size < 400 else 32 if sampling.size < 4000 else 64)
        self.bins = growing.binned(np.ascontiguousarray(x), self.cuts)
        # A patient's rows add up to one, so a leaf of five has at least five patients.
        self.patient_share = 1 / np.bincount(sampling.patient_of_row)[sampling.patient_of_row]
        self.fewest = float(max(SMALLEST_LEAF, sampling.patients * DRAWN // MOST_LEAVES))

    def forest(self, value: Floats, count: int, seed: int) -> Trees:
        """The size below which nodes stay whole is tuned on each tree's unseen rows."""
        mass, level = self.sampling.mass, self.sampling.mean(value)
        spread = np.sqrt(self.sampling.mean((value - level) ** 2)) or 1.0
        residual, tried = mass * (value - level) / spread, int(np.ceil(np.sqrt(self.columns)))
        sizes = self.fewest * np.array([32.0, 16, 8, 4, 2])
        trees, totals, unseen = [], np.zeros((len(sizes), len(value))), np.zeros(len(value))

        def some_trees(randoms: list[np.random.Generator]) -> tuple[list[Floats], Floats, Floats]:
            own, own_totals, own_unseen = [], np.zeros_like(totals), np.zeros_like(unseen)
            for random in randoms:
                drawn = self.draw(random)
                # The ridge draws each leaf a little towards the mean, so that no risk is 0 or 1.
                own.append(self.grow(drawn, residual, mass, tried, 40, 0.5, random))
                growing.add_values(own[-1], self.bins, np.flatnonzero(~drawn), sizes, own_totals)
                own_unseen += ~drawn
            return own, own_totals, own_unseen

        starts = range(0, count, TREES_AT_ONCE)
        batches = [[np.random.default_rng([seed, start])] * min(TREES_AT_ONCE, count - start) for start in starts]
        for own, own_totals, own_unseen in side_by_side(some_trees, batches, len(value) * tried):
            trees += own
            totals += own_totals
            unseen += own_unseen
        errors = ((value - level) / spread - totals / np.maximum(unseen, 1)) ** 2 @ mass
        errors[:-1][sizes[:-1] > DRAWN * self.sampling.patients / 2] = np.inf
        smallest = float(sizes[np.argmin(errors)])
        trees = [growing.pruned(tree, smallest) for tree in trees]
        return Trees(level, spread / count, trees, {"trees": count, "smallest node split": smallest}, self.columns)

    def boost(
        self, loss: Loss, held_out: list[Ints], depths: list[int], rate: float, seed: int
    ) -> tuple[Trees, Floats]:
        """The trees, whose depth and number are tuned on the held-out parts, and each row's linear predictor."""
        tried = side_by_side(lambda depth: self._tune(loss, held_out, depth, rate, seed), depths, len(loss.mass))
        _, depth, rounds = min(tried)
        booster = _Booster(self, loss, depth, rate, seed)
        trees = [booster.add_tree() for _ in range(rounds)]
        return Trees(
            loss.level, rate * loss.scale, trees, {"trees": rounds, "depth": depth}, self.columns
        ), booster.linear

    def _tune(self, loss: Loss, held_out: list[Ints], depth: int, rate: float, seed: int) -> tuple[float, int, int]:
        boosters = [_Booster(self, loss.without(part), depth, rate, seed) for part in held_out]
        lowest, best = np.inf, 0
        for rounds in range(1, MOST_ROUNDS + 1):
            deviance = 0.0
            for booster, part in zip(boosters, held_out, strict=True):
                booster.add_tree()
                deviance += loss.deviance(booster.linear, part, booster.loss)
            if deviance < lowest * (1 - 1e-4) or not best:
                lowest, best = deviance, rounds
            elif rounds - best >= PATIENCE:
                break
        return lowest, depth, best

    def draw(self, random: np.random.Generator) -> Bools:
        sampling = self.sampling
        drawn = random.random(sampling.patients, np.float32) < DRAWN
        return drawn if sampling.patient is None else drawn[sampling.patient_of_row]

    def grow(
        self,
        drawn: Bools,
        residual: Floats,
        curvature: Floats,
        tried: int,
        depth: int,
        ridge: float,
        random: np.random.Generator,
    ) -> Floats:
        return growing.grow(
            self.bins,
            self.cuts.shape[1] + 1,
            np.flatnonzero(drawn),
            residual,
            curvature,
            self.patient_share,
            tried,
            self.fewest,
            depth,
            ridge,
            int(random.random() * 2**31),
        )


class _Booster:
    def __init__(self, grower: Grower, loss: Loss, depth: int, rate: float, seed: int) -> None:
        self.grower, self.loss, self.depth, self.rate = grower, loss, depth, rate
        self.random, self.linear = np.random.default_rng(seed), np.full(len(loss.mass), loss.level)

    def add_tree(self) -> Floats:
        grower, (_, residual, curvature) = self.grower, self.loss.at(self.linear)
        drawn, tried = grower.draw(self.random) & (self.loss.mass > 0), max(min(grower.columns, 8), grower.columns // 4)
        tree = grower.grow(drawn, residual / self.loss.scale, curvature, tried, self.depth, 3.0, self.random)
        growing.add_to_everyone(tree, grower.bins, self.rate * self.loss.scale, self.linear)
        return tree


def _round_cuts(x: Floats, bins: int) -> Floats:
    """Quantiles of each column, to two significant digits, or finer where the values lie close together."""
    ordered, size = np.sort(x, axis=1), x.shape[1]
    ends = min(SMALLEST_LEAF, size // 2)
    cuts = ordered[:, np.linspace(ends, size - 1 - ends, bins - 1).round().astype(np.intp)]
    width = np.where(cuts[:, -2] > cuts[:, 1], cuts[:, -2] - cuts[:, 1], ordered[:, -1] - ordered[:, 0])[:, None]
    sizes = np.minimum(np.abs(cuts), width)
    scale = 10 ** (1 - np.floor(np.log10(np.where(sizes > 0, sizes, 1))))
    return np.sort(np.ceil(cuts * scale - 1e-9) / scale, axis=1)
