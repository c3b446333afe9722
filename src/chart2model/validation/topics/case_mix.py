"""How new patients differ from those that a model was developed on."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from chart2model.fitting.arrays import Floats
from chart2model.metrics.assessment import Topic
from chart2model.metrics.disclosure import FEWEST, is_small, rounded, rounded_within
from chart2model.metrics.predictions import running_sum
from chart2model.models.model import Model
from chart2model.models.predictors import Category
from chart2model.models.recalibrated import on_scale
from chart2model.models.rows import Rows

NOTABLE = 0.25  # standardised difference
MOST_PREDICTORS = 200


class Shift(NamedTuple):
    name: str
    developed: float
    here: float
    difference: float  # standardised


def case_mix_of(rows: Rows, predicted: Floats, names: list[str]) -> dict[str, Any]:
    """What a model file keeps of its patients: rounded means and spreads, and no share that rests on a handful."""
    kept: dict[str, Any] = {}
    for name, values in _variables(rows, names[:MOST_PREDICTORS]).items():
        known = ~np.isnan(values)
        values, mass = (values, rows.sampling.mass) if known.all() else (values[known], rows.sampling.mass[known])
        if len(values) >= 4 * FEWEST:
            # If all but a handful share one value, it is the median of the first few.
            exceptions = [np.count_nonzero(values != usual) for usual in (0, np.median(values[: 2 * FEWEST - 1]))]
            kept |= {} if is_small(np.array(exceptions)).any() else {name: _mean_and_spread(values, mass)}
    if not rows.target.is_risk:
        return {"predictors": kept}
    mass = rows.sampling.mass
    spread = _mean_and_spread(on_scale(predicted, "logit"), mass)[1]
    return {
        "predictors": kept,
        "mean_risk": rounded(rows.sampling.mean(predicted), 3),
        "spread": spread,
        "expected_c": round(expected_c(predicted, mass), 3),
    }


def _variables(rows: Rows, names: list[str]) -> dict[str, Floats]:
    """Each number, and an indicator for each category but the first."""
    found: dict[str, Floats] = {}
    for name in names:
        predictor, values = rows.predictors[name], rows.columns[name].values
        if isinstance(predictor, Category):
            indicators = enumerate(predictor.levels[1:], 1)
            found |= {
                f"{name} = {level}": np.where(np.isnan(values), np.nan, values == place) for place, level in indicators
            }
        else:
            found[name] = values
    return found


def _mean_and_spread(values: Floats, mass: Floats) -> tuple[float, float]:
    mean = float(mass @ values / mass.sum())
    spread = float(np.sqrt(mass @ (values - mean) ** 2 / mass.sum()))
    return rounded_within(mean, spread, 3), rounded(spread, 3)


def expected_c(risk: Floats, mass: Floats) -> float:
    """The c-statistic that these risks would have if they were right (van Klaveren and others, 2016)."""
    distinct, place = np.unique(risk, return_inverse=True)
    totals = np.bincount(place, mass)
    cases, others = totals * distinct, totals * (1 - distinct)
    return float(cases @ (running_sum(others)[:-1] + others / 2) / max(cases.sum() * others.sum(), 1e-300))


@dataclass(frozen=True)
class CaseMix(Topic):
    key = "case_mix"

    shifts: list[Shift]  # largest first
    developed: dict[str, float]
    here: dict[str, float]

    @classmethod
    def of(cls, model: Model, rows: Rows, predicted: Floats) -> "CaseMix":
        developed, here = dict(model.origin.get("case_mix") or {}), case_mix_of(rows, predicted, model.names)
        before, now, shifts = developed.pop("predictors", {}), here.pop("predictors"), []
        for name in before.keys() & now.keys():
            (old, old_spread), (new, new_spread) = before[name], now[name]
            if spread := np.sqrt((old_spread**2 + new_spread**2) / 2):
                shifts.append(Shift(name, old, new, round(float((new - old) / spread), 2)))
        return cls(sorted(shifts, key=lambda shift: (-abs(shift.difference), shift.name)), developed, here)

    @property
    def worries(self) -> list[str]:
        notable = [shift.name for shift in self.shifts if abs(shift.difference) > NOTABLE]
        return (
            [f"These patients differ from those of the model's study in {', '.join(notable[:8])}."] if notable else []
        )

    def to_json(self, shareable: bool) -> dict[str, Any]:
        return {
            "developed": self.developed,
            "here": self.here,
            "predictors": [shift._asdict() for shift in self.shifts],
        }
