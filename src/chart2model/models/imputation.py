"""Fills gaps in predictors with the median or the most frequent level of the training rows."""

from chart2model.fitting.quantiles import quantiles_of_sorted
from chart2model.models.column import Columns
from chart2model.models.predictors import Category
from chart2model.models.rows import Rows


def fill_value(rows: Rows, name: str) -> float:
    values, mass = rows.columns[name].tally(rows.sampling.mass)
    if not len(values):
        return 0.0  # the column is then constant, and drops out of the fit
    if isinstance(rows.predictors[name], Category):
        return float(values[mass.argmax()])
    return float(quantiles_of_sorted(values, [0.5], mass)[0])


def filled(columns: Columns, fills: dict[str, float]) -> Columns:
    return {name: columns[name].filled(value) for name, value in fills.items()}
