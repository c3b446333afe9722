"""What internal validation finds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from chart2model.errors import FitError
from chart2model.fitting.arrays import Floats
from chart2model.metrics.assessment import Summary
from chart2model.metrics.metric import finite
from chart2model.models.recipe import Fitted, Notice, Recipe
from chart2model.models.rows import Rows


@dataclass(frozen=True)
class Refit:
    """What is kept of a recipe's fit to one resample."""

    notices: frozenset[Notice]
    name: str | None = None  # None if there was no fit
    predictors: Sequence[str] = ()


def refit(recipe: Recipe, rows: Rows, like: Fitted) -> tuple[Fitted | None, Refit]:
    if not rows.has_every_outcome:
        return None, Refit(frozenset([Notice.ABSENT_OUTCOME if rows.target.levels else Notice.ONE_OUTCOME]))
    try:
        fitted = recipe.fit(rows, like)
    except FitError:
        return None, Refit(frozenset([Notice.NOT_CONVERGED]))
    return fitted, Refit(fitted.notices, fitted.name, fitted.model.names)


def check_enough_were_fitted(refits: Sequence[Refit]) -> None:
    failed = sum(each.name is None for each in refits)
    if failed > len(refits) / 2:
        raise FitError(
            f"No model could be fitted in {failed} of {len(refits)} resamples, so it cannot be validated. "
            "There are too few patients, or too few with the event, for so many predictors."
        )


class Drift:
    """Each row's instability (Riley and Collins, 2023). With levels, it is that of the level that moves most."""

    def __init__(self, predicted: Floats) -> None:
        self.predicted, self.total, self.count = predicted, np.zeros(len(predicted)), 0

    def add(self, refitted: Floats) -> None:
        gaps = np.abs(refitted - self.predicted)
        self.total += gaps if gaps.ndim == 1 else gaps.max(axis=1)
        self.count += 1

    @property
    def mean(self) -> Floats:
        return self.total / max(self.count, 1)


@dataclass(frozen=True)
class Validation:
    method: str
    description: str
    unit: str  # what one refit is called
    performance: Summary
    refits: Sequence[Refit]
    held_out_risk: Floats | None = None  # NaN for rows that were never held out
    optimism: dict[str, dict[str, float]] = field(default_factory=dict)
    drift: Floats | None = None  # how far each row's prediction moved, on average, when the model was refitted

    @property
    def notices(self) -> dict[Notice, int]:
        counts = Counter(notice for each in self.refits for notice in each.notices)
        return {notice: counts[notice] for notice in Notice if counts[notice]}

    @property
    def remarks(self) -> list[str]:
        return [f"{count} of {len(self.refits)} {self.unit}s {notice}." for notice, count in self.notices.items()]

    @property
    def times_selected(self) -> Counter[str]:
        return Counter(name for each in self.refits for name in each.predictors)

    @property
    def times_chosen(self) -> Counter[str]:
        return Counter(each.name for each in self.refits if each.name)

    def to_dict(self) -> dict[str, Any]:
        return {
            "method": self.method,
            "resamples": len(self.refits),
            "failed": sum(each.name is None for each in self.refits),
            "affected": {notice.name.lower(): count for notice, count in self.notices.items()},
            "intervals": "approximate",
            "times_selected": dict(self.times_selected),
            "times_chosen": dict(self.times_chosen),
            "optimism": {
                name: {part: finite(value) for part, value in parts.items()} for name, parts in self.optimism.items()
            },
        }
