"""Predictors that give the outcome away, as a consequence or a copy of it would."""

from collections.abc import Iterable

import numpy as np

from chart2model.fitting.arrays import Bools, Floats
from chart2model.models.column import Column
from chart2model.models.predictors import Category, Number
from chart2model.models.rows import Rows

GIVES_AWAY = 0.97  # the c-statistic, or the rank correlation, of one column alone
ENOUGH = 10  # rows with and without the outcome, for that to be no accident


def leaks(rows: Rows, names: Iterable[str]) -> list[str]:
    sides = [rows.groups == level for level in range(len(rows.target.levels))] or [rows.outcome]
    if rows.follow_up:
        sides.append(rows.observed.cases)
    numbers = rows.follow_up.time if rows.follow_up else None if rows.target.type == "multinomial" else rows.value
    measured = None if numbers is None else Column.of(numbers)
    ranks = None if measured is None else _ranks(measured)
    found = []
    for name in names:
        predictor, column = rows.predictors[name], rows.columns[name]
        by_side = rows.target.type != "continuous" and any(gives_away(predictor, column, side) for side in sides)
        if measured and len(column.distinct) == 2:  # it may be the outcome, cut in two
            by_side |= _separates(np.array([np.bincount(measured.codes, column.codes == side) for side in (0, 1)]))
        if by_side or (ranks is not None and _follows(column, ranks)):
            found.append(name)
    return found


def gives_away(predictor: Number | Category, column: Column, outcome: Bools) -> bool:
    """By its values or by its gaps: it all but separates the outcomes, or marks most cases and hardly anyone else."""
    cases, others = (np.bincount(column.codes, side, len(column.distinct)) for side in (outcome, ~outcome))
    counts, known = np.array([cases, others]), len(cases) - column.may_have_gaps
    tables = [counts[:, :known], np.column_stack([counts[:, :known].sum(axis=1), counts[:, known:].sum(axis=1)])]
    if isinstance(predictor, Category):
        tables[0] = counts[:, np.argsort(cases / np.maximum(cases + others, 1))]
    for cases, others in tables:
        if min(cases.sum(), others.sum()) >= ENOUGH:
            marks = (cases >= max(cases.sum() / 2, 2 * ENOUGH)) & (others <= min(cases.sum(), others.sum()) / 100)
            if _separates(np.array([cases, others])) or (marks.any() and others.sum() >= 2 * ENOUGH):
                return True
    return False


def _separates(counts: Floats) -> bool:
    """Given the rows of two groups at each of some rising values."""
    first, second = counts
    pairs = first.sum() * second.sum()
    agreeing = first @ (second.cumsum() - second / 2)
    return bool(counts.sum(axis=1).min() >= ENOUGH and abs(agreeing - pairs / 2) > (GIVES_AWAY - 0.5) * pairs)


def _ranks(column: Column) -> Floats:
    counts = np.bincount(column.codes, minlength=len(column.distinct))
    return np.where(np.isnan(column.distinct), np.nan, counts.cumsum() - counts / 2)[column.codes]


def _follows(column: Column, ranks: Floats) -> bool:
    own = _ranks(column)
    both = np.array([own, ranks])[:, ~np.isnan(own)]
    return both.shape[1] >= 2 * ENOUGH and bool(
        np.ptp(both, axis=1).all() and abs(np.corrcoef(both)[0, 1]) > GIVES_AWAY
    )
