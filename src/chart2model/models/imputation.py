"""Fills gaps in predictors with the median or the most frequent level of the training rows."""

from collections.abc import Iterable

import numpy as np

from chart2model.fitting.arrays import Floats
from chart2model.fitting.quantiles import quantiles
from chart2model.models.predictors import Category
from chart2model.models.rows import Columns, Rows


def fill_value(rows: Rows, name: str) -> float:
    values, mass = rows.columns[name], rows.sampling.mass
    present = ~np.isnan(values)
    if not present.any():
        return 0.0  # the column is then constant, and drops out of the fit
    if isinstance(rows.predictors[name], Category):
        return float(np.bincount(values[present].astype(np.intp), mass[present]).argmax())
    return float(quantiles(values, [0.5], mass)[0])


def fill_values(rows: Rows, names: Iterable[str]) -> dict[str, float]:
    """A resample is only ever asked about rows of its own study, so it skips the predictors that have no gaps."""
    return {name: 0.0 if name in rows.complete else fill_value(rows, name) for name in names}


def filled(columns: Columns, fills: dict[str, float]) -> dict[str, Floats]:
    return {name: _filled(columns[name], value) for name, value in fills.items()}


def _filled(values: Floats, value: float) -> Floats:
    gaps = np.isnan(values)
    return np.where(gaps, value, values) if gaps.any() else values
