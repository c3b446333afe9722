"""Chooses a threshold for a goal, and measures the choice on rows that had no part in it."""

from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from chart2model.errors import StudyError
from chart2model.fitting.arrays import Bools, Floats, Ints
from chart2model.metrics.metric import Metric, metrics_json
from chart2model.metrics.predictions import Predictions
from chart2model.metrics.thresholds import Thresholds

Aim = Literal["ppv", "sensitivity", "f0.5", "f1", "f2", "net-benefit"]
LEVELLED = ("ppv", "sensitivity", "net-benefit")
FEWEST_FLAGGED = 5  # rows. A threshold that flags fewer is no algorithm, and would single them out
QUOTED = ("sensitivity", "specificity", "ppv", "npv", "f1", "flagged")


@dataclass(frozen=True)
class Goal:
    aim: Aim
    level: float = 0.0  # the floor, or for net benefit the risk at which acting and not acting are worth the same

    @classmethod
    def parse(cls, text: str) -> "Goal":
        """
        >>> Goal.parse("PPV >= 80%"), Goal.parse("f2")
        (Goal(aim='ppv', level=0.8), Goal(aim='f2', level=0.0))
        """
        aim, _, level = "".join(text.lower().replace(">=", "=").replace("≥", "=").replace("_", "-").split()).partition(
            "="
        )
        try:
            share = float(level.removesuffix("%") or 0) / (100 if level.endswith("%") else 1)
        except ValueError:
            share = -1
        if aim not in get_args(Aim) or not (
            0 < share <= 1 - (aim == "net-benefit") * 1e-9 if aim in LEVELLED else not level
        ):
            forms = '"ppv=0.8", "sensitivity=0.9", "f0.5", "f1", "f2" or "net-benefit=0.1"'
            raise StudyError(f'The goal "{text}" is not one of the forms {forms}.')
        return cls(aim, share)  # type: ignore[arg-type]

    def __str__(self) -> str:
        return {
            "ppv": f"the best sensitivity with a PPV of at least {self.level:.2f}",
            "sensitivity": f"the best PPV with a sensitivity of at least {self.level:.2f}",
            "net-benefit": f"the best net benefit when a risk of {self.level:.2f} is worth acting on",
        }.get(self.aim, f"the best {self.aim.upper()}")


@dataclass(frozen=True)
class Cut:
    threshold: float
    below: float  # the share of patients under it: the quantile that is carried to another model
    reached: bool  # if not, this is the threshold that comes nearest to the goal


def best_cut(predictions: Predictions, goal: Goal) -> Cut:
    risk = predictions.risk
    starts = np.flatnonzero(np.diff(risk, prepend=-np.inf) > 0)
    starts = starts[starts <= max(len(risk) - FEWEST_FLAGGED, 0)]
    missed, spared = predictions.before(starts)
    true, false = predictions.events - missed, predictions.non_events - spared
    sensitivity, ppv = true / max(predictions.events, 1e-300), true / (true + false)
    if goal.aim in ("ppv", "sensitivity"):
        floor, wanted = (ppv, sensitivity + 1e-9 * ppv) if goal.aim == "ppv" else (sensitivity, ppv)
        meets = floor >= goal.level - 1e-12
        worth = np.where(meets, wanted, -1) if meets.any() else floor
    else:
        beta2 = {"f0.5": 0.25, "f1": 1, "f2": 4}.get(goal.aim)
        worth = (
            true / (true + false + beta2 * predictions.events)
            if beta2
            else true - false * goal.level / (1 - goal.level)
        )
        meets = worth > 0
    best = starts[np.argmax(worth)]
    return Cut(
        threshold_before(risk, best),
        float(predictions.running_mass[best] / predictions.sampling.rows),
        bool(meets.any()),
    )


def threshold_before(risk: Floats, row: int) -> float:
    """A round number in the gap between a row's risk and the next lower, so that it is no patient's."""
    low, high = (risk[row - 1] if row else min(0.0, risk[0] - 1e-9)), risk[row]
    rounded = (float(f"{(low + high) / 2:.{digits}g}") for digits in range(2, 18))
    return next((each for each in rounded if low < each < high), float(high))


def threshold_at_quantile(predictions: Predictions, below: float) -> float:
    """The threshold that leaves as nearly as possible that share of patients under it."""
    starts = np.flatnonzero(np.diff(predictions.risk, prepend=-np.inf) > 0)
    gaps = np.abs(predictions.running_mass[starts] / predictions.sampling.rows - below)
    return threshold_before(predictions.risk, starts[np.argmin(gaps)])


@dataclass(frozen=True)
class ThresholdChoice:
    goal: Goal
    cut: Cut
    measures: dict[str, Metric]  # from rows that had no part in the choice that classified them
    apparent: dict[str, Metric]

    def to_dict(self) -> dict[str, object]:
        parts = {"metrics": self.measures, "apparent": self.apparent}
        chosen = {
            "goal": str(self.goal),
            "threshold": self.cut.threshold,
            "quantile": self.cut.below,
            "reached": self.cut.reached,
        }
        return chosen | {key: metrics_json(part) for key, part in parts.items()}


def choose_threshold(
    predictions: Predictions, goal: Goal, fold: Ints, only_flagged_known: bool = False
) -> ThresholdChoice:
    """`fold` is in the input's order. Each fold is classified at the threshold that the others choose."""
    fold, flagged = fold[predictions.order], np.zeros(len(predictions.risk), bool)
    evened = predictions.mass.copy()
    for number in np.unique(fold):
        others = np.flatnonzero(fold != number)
        rest = Predictions(
            predictions.outcome[others], predictions.risk[others], predictions.sampling.take(others), others
        )
        own, theirs = fold == number, best_cut(rest, goal)
        flagged[own] = predictions.risk[own] >= theirs.threshold
        evened[own] /= 1 - theirs.below
    cut = best_cut(predictions, goal)
    honest, apparent = (
        _measures(predictions, each, only_flagged_known) for each in (flagged, predictions.risk >= cut.threshold)
    )
    if flagged.any():
        # Folds whose thresholds are lenient flag more rows, and would drag a plain pooled PPV down.
        ppv = float(np.average(predictions.outcome[flagged], weights=evened[flagged]))
        limits = np.array([honest["ppv"].lower, honest["ppv"].upper]) + ppv - honest["ppv"].estimate
        honest["ppv"] = Metric(ppv, *limits.clip(0, 1).tolist())
    return ThresholdChoice(goal, cut, honest, apparent)


def _measures(predictions: Predictions, flagged: Bools, only_flagged_known: bool) -> dict[str, Metric]:
    table = Thresholds.of_classes(predictions.outcome, flagged, predictions.sampling)
    measures = replace(table, only_flagged_known=only_flagged_known).measures()
    return {name: measures[name][0] for name in QUOTED}
