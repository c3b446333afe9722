"""Fills gaps in predictors: with a typical value, by regression on the others, or many times over at random."""

from collections.abc import Mapping, Sequence

import numpy as np

from chart2model.fitting.arrays import Floats
from chart2model.fitting.chained import draw_donors
from chart2model.fitting.newton import weighted_gram
from chart2model.fitting.quantiles import quantiles_of_sorted
from chart2model.metrics.disclosure import FEWEST
from chart2model.models.column import Column, Columns, is_sparse
from chart2model.models.document import Document
from chart2model.models.predictors import Category, Number
from chart2model.models.rows import Rows
from chart2model.models.terms import Expansion, plain_matrix


def fill_value(rows: Rows, name: str) -> float:
    """The median, or the most frequent level. A code that is not recorded is absent."""
    if is_sparse(rows.columns, name):
        return 0.0
    column, sampling = rows.columns[name], rows.sampling
    is_number = isinstance(rows.predictors[name], Number)
    if is_number and not column.may_have_gaps and sampling.weight is None and sampling.copies is None:
        return float(quantiles_of_sorted(np.sort(column.values), [0.5])[0])  # far quicker than a tally
    values, mass = column.tally(sampling.mass)
    if not len(values):
        return 0.0  # the column is then constant, and drops out of the fit
    return float(quantiles_of_sorted(values, [0.5], mass)[0] if is_number else values[mass.argmax()])


def may_have_gaps(rows: Rows, name: str) -> bool:
    return not is_sparse(rows.columns, name) and rows.columns[name].may_have_gaps


def fill_values(rows: Rows, names: Sequence[str], resampled: bool) -> dict[str, float]:
    """A resample's model only meets rows of this study, so it needs no fill where the study has no gaps."""
    return {name: 0.0 if resampled and not may_have_gaps(rows, name) else fill_value(rows, name) for name in names}


def filled(columns: Columns, fills: Mapping[str, float]) -> Columns:
    return {name: columns[name].filled(value) for name, value in fills.items()}


class Equation(Document):
    intercept: float
    coefficients: dict[str, list[float]]  # for each other predictor, with its own gaps at their typical value

    def at(self, expansion: Expansion, columns: Columns, size: int) -> Floats:
        parts = (expansion.contribution((name,), each, columns) for name, each in self.coefficients.items())
        return sum(parts, np.full(size, self.intercept))


Imputer = dict[str, list[Equation]]  # one equation for a number; for a category one per level, and the highest wins


def imputed(
    columns: Columns, fills: Mapping[str, float], imputer: Imputer, predictors: Mapping[str, Number | Category]
) -> Columns:
    typical, expansion = filled(columns, fills), Expansion(predictors, {})
    result = dict(typical)
    for name, equations in imputer.items():
        if columns[name].may_have_gaps:
            values, predictor = columns[name].values, predictors[name]
            guesses = np.array([each.at(expansion, typical, len(values)) for each in equations])
            guess = guesses[0].clip(*predictor.range) if isinstance(predictor, Number) else guesses.argmax(axis=0)
            result[name] = Column.of(np.where(np.isnan(values), guess, values))
    return result


def fit_imputer(rows: Rows, fills: Mapping[str, float], resampled: bool) -> Imputer:
    """Regresses each predictor on the others, where it was observed. The outcome plays no part."""
    expansion, mass = Expansion(rows.predictors, {}), rows.sampling.mass
    x = plain_matrix(rows.predictors, fills, filled(rows.columns, fills), len(rows))
    owner = np.repeat(list(fills), [len(expansion.names((name,))) for name in fills])
    imputer = {}
    for name in fills:
        if is_sparse(rows.columns, name) or (resampled and not may_have_gaps(rows, name)):
            continue
        values, predictor = rows.columns[name].values, rows.predictors[name]
        seen = ~np.isnan(values)
        if rows.sampling.patients_among(seen) < 2 * FEWEST:
            continue
        targets = values[seen] == np.arange(len(predictor.levels))[:, None] if isinstance(predictor, Category) else None
        y, weights = values[seen][None] if targets is None else targets * 1.0, mass[seen] / mass[seen].sum()
        # The coefficient of a level that few patients have would tell of them.
        usable = (owner != name) & np.array([_is_common(rows, row, seen) for row in x])
        means = x[usable][:, seen] @ weights
        centred = x[usable][:, seen] - means[:, None]
        gram = weighted_gram(centred, weights)
        ridge = np.diag(gram.diagonal() * len(gram) / seen.sum())
        slopes = np.zeros((len(y), len(x)))
        slopes[:, usable] = np.linalg.solve(gram + ridge, centred @ (y * weights).T).T
        imputer[name] = [
            Equation(
                intercept=target @ weights - slope[usable] @ means,
                coefficients={other: slope[owner == other].tolist() for other in fills if slope[owner == other].any()},
            )
            for target, slope in zip(y, slopes, strict=True)
        ]
    return imputer


def _is_common(rows: Rows, values: Floats, seen: np.ndarray) -> bool:
    ends = values[seen].min(), values[seen].max()
    return all(rows.sampling.patients_among(seen & (values != end)) >= FEWEST for end in ends)


def multiply_imputed(rows: Rows, fills: Mapping[str, float], count: int, seed: int) -> list[Columns]:
    """Completed copies of some columns. The outcome helps to impute them, so they serve for development only."""
    typical, expansion = filled(rows.columns, fills), Expansion(rows.predictors, {})
    blocks = {name: expansion.basis(name, typical[name].values) for name in fills}
    gaps = {name: np.isnan(rows.columns[name].values) for name in fills}
    gappy = [name for name in fills if gaps[name].any() and not gaps[name].all() and len(blocks[name])]
    if not gappy:
        return [typical]
    complete = np.vstack([*(blocks[name] for name in fills if name not in gappy), _outcome_block(rows)])
    draws = draw_donors([blocks[n] for n in gappy], [gaps[n] for n in gappy], complete, rows.sampling.mass, count, seed)
    completed: list[Columns] = []
    for donors in draws:
        columns = dict(typical)
        for name, given in zip(gappy, donors, strict=True):
            codes = typical[name].codes.copy()
            codes[gaps[name]] = codes[given]
            columns[name] = Column.of_codes(typical[name].distinct, codes)
        completed.append(columns)
    return completed


def _outcome_block(rows: Rows) -> Floats:
    if follow_up := rows.follow_up:  # White and Royston, 2009
        return np.array([follow_up.event, follow_up.competing, follow_up.cumulative_hazard(rows.sampling.mass)])
    if rows.target.levels:
        return (rows.response == np.arange(1, len(rows.target.levels))[:, None]) * 1.0
    return rows.response[None]
