"""The table of patients' characteristics, and the count of missing values."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from chart2model.fitting.arrays import Bools, Floats
from chart2model.metrics.disclosure import FEWEST, hidden_rows, is_small, rounded_within
from chart2model.models.imputation import fill_value
from chart2model.models.predictors import Category, Number
from chart2model.models.rows import Rows

HIDDEN = "*"
MOST_GROUPS = 5


@dataclass(frozen=True)
class Line:
    level: str
    exact: list[str]
    shown: list[str]


@dataclass(frozen=True)
class Characteristic:
    predictor: Number | Category
    lines: list[Line]
    missing: int
    missing_shown: int | str
    fill: str
    has_rare_level: bool


def outcome_groups(rows: Rows) -> dict[str, Bools]:
    """The columns of the table."""
    groups = {"all": np.ones(len(rows), dtype=bool)}
    if rows.target.is_risk:
        parts = {"with the event": rows.outcome, "without the event": ~rows.outcome}
        return groups | {name: part for name, part in parts.items() if part.any()}
    levels = {f"{rows.target.column} = {name}": rows.groups == level for level, name in enumerate(rows.target.levels)}
    shown = len(levels) <= MOST_GROUPS and all(rows.sampling.patients_among(part) >= FEWEST for part in levels.values())
    return groups | (levels if shown else {})


def characteristics(rows: Rows, names: Iterable[str]) -> list[Characteristic]:
    """Of the rows themselves: unweighted, and before imputation."""
    groups = tuple(outcome_groups(rows).values())
    found = []
    for name in names:
        predictor, values = rows.predictors[name], rows.columns[name].values
        gaps = np.isnan(values)
        missing = int(gaps.sum())
        shown: int | str = f"<{FEWEST}" if is_small(rows.sampling.patients_among(gaps)) else missing
        if isinstance(predictor, Category):
            lines = _level_lines(rows, predictor, values, groups)
            if shown and shown == missing and lines[-1].shown[0] == HIDDEN:
                shown = HIDDEN
        else:
            exact = [_quartiles(values[group & ~gaps]) for group in groups]
            few = any(rows.sampling.patients_among(group & ~gaps) < FEWEST for group in groups)
            too_few = rows.sampling.patients_among(~gaps) < FEWEST
            lines = [
                Line("", exact, [HIDDEN if too_few else exact[0], *[HIDDEN] * (len(groups) - 1)] if few else exact)
            ]
        levels = range(len(predictor.levels)) if isinstance(predictor, Category) else ()
        rare = any(is_small(rows.sampling.patients_among(values == level)) for level in levels)
        found.append(
            Characteristic(
                predictor, lines, missing, shown, predictor.show(fill_value(rows, name)) if missing else "", rare
            )
        )
    return found


def exact_table(rows: Rows, found: list[Characteristic]) -> pl.DataFrame:
    cells = [(each.predictor.name, line.level, *line.exact, each.missing) for each in found for line in each.lines]
    return pl.DataFrame(cells, ["predictor", "level", *outcome_groups(rows), "missing"], orient="row")


def _level_lines(rows: Rows, predictor: Category, values: Floats, groups: tuple[Bools, ...]) -> list[Line]:
    members = [(label, values == level) for level, label in enumerate(predictor.levels)]
    members += [("missing", np.isnan(values))] if np.isnan(values).any() else []
    patients = np.array([[rows.sampling.patients_among(member & group) for group in groups] for _, member in members])
    totals_hidden = hidden_rows(patients[:, :1])
    parts_hidden = hidden_rows(patients[:, 1:], totals_hidden)
    lines = []
    for (label, member), total_hidden, part_hidden in zip(members, totals_hidden, parts_hidden, strict=True):
        exact = [f"{(member & group).sum():,} ({(member & group).sum() / group.sum():.1%})" for group in groups]
        hide = (total_hidden, *[part_hidden] * (len(groups) - 1))
        lines.append(Line(label, exact, [HIDDEN if hidden else cell for cell, hidden in zip(exact, hide, strict=True)]))
    return lines


def _quartiles(values: Floats) -> str:
    if not len(values):
        return ""
    lower, median, upper = np.quantile(values, [0.25, 0.5, 0.75])
    return "{:.10g} ({:.10g} to {:.10g})".format(
        *(rounded_within(value, 10 * (upper - lower), digits=3) for value in (median, lower, upper))
    )
