"""Reads a study's table into rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from chart2model.errors import StudyError, suggestion
from chart2model.fitting.arrays import Floats, Ints
from chart2model.models.admission import Admitted, admit
from chart2model.models.column import Column
from chart2model.models.predictors import Category, Kind, Number, read_predictor
from chart2model.models.recipe import Recipe
from chart2model.models.rows import Rows
from chart2model.study.file import DataSection, Study
from chart2model.tables.dates import read_dates
from chart2model.tables.labels import read_groups
from chart2model.tables.read import Data, read_table
from chart2model.tables.table import Table, fold


@dataclass(frozen=True)
class Cohort:
    rows: Rows
    recipes: list[Recipe]  # with their predictors spelled out
    whole_table: Table
    admitted: Admitted


def read_cohort(study: Study, source: Data) -> Cohort:
    data, outcome = study.data, study.outcome
    patterns = data.predictors or [pattern for recipe in study.model for pattern in recipe.predictors or []]
    table = read_table(source, data.read_settings, [outcome.column, *data.design_names, *patterns])
    candidates = _expand(patterns, table, study)
    recipes = [_spell_out(recipe, candidates, table, study) for recipe in study.model]
    names = [name for name in candidates if any(name in (recipe.predictors or ()) for recipe in recipes)]
    for key in ("categorical", "numeric", "levels", "labels", "units"):
        for pattern in getattr(data, key):
            if not _matching(pattern, table.names):
                raise StudyError(
                    f'data.{key} names "{pattern}", which is not a column.{suggestion(pattern, table.names)}'
                )
    admitted = admit(table, outcome.column, outcome.event, data)
    read = {name: _read(admitted.table, name, data) for name in names}
    if data.incomplete == "drop":
        incomplete = np.zeros(len(table), dtype=bool)
        incomplete[admitted.kept] = np.any([np.isnan(values) for _, values in read.values()], axis=0)
        admitted = admit(table, outcome.column, outcome.event, data, {"a missing predictor": incomplete})
        read = {name: _read(admitted.table, name, data) for name in names}
    rows = Rows(
        {name: predictor for name, (predictor, _) in read.items()},
        {name: Column.of(values) for name, (_, values) in read.items()},
        admitted.target.model_copy(update={"label": outcome.label}),
        admitted.outcome,
        admitted.sampling,
        read_groups(admitted.table, data.site, "site") if data.site else None,
    )
    return Cohort(
        replace(rows, year=_years(admitted.table, data.date)) if data.date else rows, recipes, table, admitted
    )


def _matching(pattern: str, names: Sequence[str]) -> list[str]:
    if pattern in names:
        return [pattern]
    expression = re.compile(".*".join(map(re.escape, fold(pattern).split("*"))))
    return [name for name in names if name and expression.fullmatch(fold(name))]


def _expand(patterns: Sequence[str], table: Table, study: Study) -> list[str]:
    """A pattern never takes in the outcome, nor a column that has a role in the design."""
    data = study.data
    never = {fold(name) for name in (study.outcome.column, data.id) if name}
    roles = never | {fold(name) for name in (*data.design_names, data.site, data.date) if name}
    names = []
    for pattern in patterns:
        if fold(pattern) in never:
            raise StudyError(
                f'"{pattern}" is the outcome or the id, so it cannot be a predictor. Take it out of predictors.'
            )
        if "*" not in pattern or pattern in table.names:
            table.column(pattern)
            names.append(pattern)
        elif matches := [name for name in _matching(pattern, table.names) if fold(name) not in roles]:
            names += matches
        else:
            raise StudyError(f'predictors lists "{pattern}", which matches no column of {table.source}.')
    return list(dict.fromkeys(names))


def _spell_out(recipe: Recipe, candidates: list[str], table: Table, study: Study) -> Recipe:
    names = candidates if recipe.predictors is None else _expand(recipe.predictors, table, study)
    for name in names:
        if name not in candidates:
            raise StudyError(
                f'Model "{recipe.title}" lists "{name}", which is not in data.predictors.'
                f"{suggestion(name, candidates)} Add it there, or take it out of the model."
            )
    return recipe.model_copy(update={"predictors": names})


def _read(table: Table, name: str, data: DataSection) -> tuple[Number | Category, Floats]:
    def names_it(pattern: str) -> bool:
        return bool(_matching(pattern, [name]))

    categorical, numeric = any(map(names_it, data.categorical)), any(map(names_it, data.numeric))
    levels = next((levels for pattern, levels in data.levels.items() if names_it(pattern)), [])
    if numeric and (categorical or levels):
        raise StudyError(f'"{name}" is listed in numeric, and also in categorical or levels. Keep one.')
    kind: Kind | None = "category" if categorical else "number" if numeric else None
    predictor, values = read_predictor(table, name, kind, levels)
    wording = {"label": data.labels, "unit": data.units} if isinstance(predictor, Number) else {"label": data.labels}
    update = {field: text for field, texts in wording.items() for pattern, text in texts.items() if names_it(pattern)}
    return predictor.model_copy(update=update), values


def _years(table: Table, name: str) -> Ints:
    dates = read_dates(table, name)
    table.refuse(name, dates.is_null(), "no date", "Give every row its index date.")
    return dates.dt.year().cast(pl.Int64).to_numpy()
