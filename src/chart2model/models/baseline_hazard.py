"""The baseline of a model of a time to event, on a grid that shows no single patient."""

import math
from itertools import pairwise
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from chart2model.errors import ModelError
from chart2model.fitting.arrays import Floats
from chart2model.fitting.cox import Hazards, RiskSets
from chart2model.metrics.disclosure import is_small
from chart2model.metrics.survival import risk_of
from chart2model.models.document import Document
from chart2model.models.rows import Rows

ROUND_STEPS = 50


class Baseline(Document):
    """Risk by time t is 1 − exp(−H(t) exp(L)). Between the times listed, H is interpolated."""

    horizon: float
    times: list[float] = Field(min_length=1)
    cumulative_hazard: list[float]

    @model_validator(mode="after")
    def _rises(self) -> Self:
        rising = all(a <= b for each in (self.times, self.cumulative_hazard) for a, b in pairwise([0, *each]))
        if not rising or len(self.times) != len(self.cumulative_hazard) or not 0 < self.horizon <= self.times[-1]:
            raise ValueError("the baseline needs a rising hazard at each of some rising times, up to the horizon")
        return self

    @classmethod
    def of(cls, rows: Rows, sets: RiskSets, linears: list[Floats], resampled: bool) -> "Baseline":
        """Averaged over the linear predictors of each imputation."""
        times = np.array([rows.observed.horizon] if resampled else _grid(rows))
        hazard = np.mean([Hazards(sets, linear[sets.order]).baseline(times) for linear in linears], axis=0)
        return cls(horizon=rows.observed.horizon, times=times.tolist(), cumulative_hazard=hazard.tolist())

    @property
    def hazard(self) -> float:
        return float(np.interp(self.horizon, [0, *self.times], [0, *self.cumulative_hazard]))

    def risk(self, linear: Floats) -> Floats:
        return risk_of(linear + math.log(max(self.hazard, 1e-300)))

    def at(self, horizon: float) -> Self:
        if not 0 < horizon <= self.times[-1]:
            raise ModelError(
                f"The horizon {horizon:g} is outside what the model has seen. Its last usable horizon is "
                f"{self.times[-1]:g}, in the units of the study's time column."
            )
        return self.model_copy(update={"horizon": horizon})


def _grid(rows: Rows) -> list[float]:
    """The study's horizons, then usual ones and round times, wherever a step would not hold 1 to 4 events."""
    follow_up, target = rows.observed.follow_up, rows.target
    last, events = follow_up.last_horizon, np.sort(follow_up.time[follow_up.event])
    power = 10.0 ** math.floor(math.log10(max(last, 1e-9) / ROUND_STEPS))
    step = next(power * factor for factor in (1, 2, 5, 10) if last / (power * factor) <= ROUND_STEPS)
    # The unit of time is not known, so these are the years in days, in months and in years, and the shorter terms.
    years = np.arange(1, 31)
    usual = [*np.round(365.25 * years), *365.0 * years, 30, 90, 180] if last > 300 else []
    usual += [*12.0 * years, 30, 90] if 24 < last <= 600 else []
    grid = sorted({rows.observed.horizon, *target.other_horizons})
    for time in [*usual, *(float(f"{step * count:.10g}") for count in range(1, ROUND_STEPS + 1))]:
        if time <= last and time not in grid:
            place = int(np.searchsorted(grid, time))
            bounds = [grid[place - 1] if place else -np.inf, time, *grid[place : place + 1]]
            if not is_small(np.diff(events.searchsorted(bounds, "right"))).any():
                grid.insert(place, float(time))
    return grid
