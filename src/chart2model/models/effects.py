"""How any model's prediction moves with each predictor."""

from collections.abc import Mapping

import numpy as np

from chart2model.fitting.arrays import Floats
from chart2model.fitting.quantiles import quantiles_of_sorted
from chart2model.metrics.disclosure import FEWEST, rounded_within
from chart2model.metrics.metric import Curve
from chart2model.models.column import Column
from chart2model.models.explanation import Effect
from chart2model.models.model import Model
from chart2model.models.predictors import Category, Number
from chart2model.models.rows import Rows

MOST_EFFECTS = 12


def shares(amounts: Mapping[str, float]) -> dict[str, float]:
    """Of their total, largest first."""
    total = sum(amounts.values()) or 1
    return {name: float(amounts[name] / total) for name in sorted(amounts, key=lambda name: -amounts[name])}


def grid(rows: Rows, predictor: Number | Category) -> Floats:
    if isinstance(predictor, Category):
        return np.arange(len(predictor.levels), dtype=np.float64)
    values, counts = rows.columns[predictor.name].tally(None)
    tail = min(max(0.01, FEWEST / max(counts.sum(), 1)), 0.25)
    low, high = quantiles_of_sorted(values, [tail, 1 - tail], counts) if len(values) else (0, 0)
    ends = (rounded_within(low, high - low), rounded_within(high, high - low))
    return np.linspace(*(ends if ends[0] < ends[1] else predictor.range), 60)


def effects_of(model: Model, rows: Rows, importance: Mapping[str, float]) -> list[Effect]:
    """For the most important predictors, the others being typical. They have no intervals."""
    effects = []
    for name in list(importance)[:MOST_EFFECTS]:
        at = grid(rows, rows.predictors[name])
        columns = {
            each.name: Column.of_codes(np.array([each.typical]), np.zeros(len(at), np.intp))
            for each in model.predictors
        }
        predicted = model.risk(columns | {name: Column.of(at)}, len(at)).reshape(len(at), -1).T
        curves = zip(rows.target.levels or [""], predicted, strict=True)
        effects.append(Effect(rows.predictors[name], {label: Curve(at, each, each, each) for label, each in curves}))
    return effects
