"""Reads a study's table into rows."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from chart2model.errors import DataError
from chart2model.fitting.sampling import Sampling
from chart2model.models.admission import Admitted, admit
from chart2model.models.column import SparseBlock, take_columns
from chart2model.models.library import default_library
from chart2model.models.recipe import Recipe
from chart2model.models.rows import Rows
from chart2model.study.file import Study, parse_recipe
from chart2model.study.reader import Reader
from chart2model.tables.labels import read_groups
from chart2model.tables.read import Data
from chart2model.tables.table import Table
from chart2model.validation.topics.monitoring import index_dates


@dataclass(frozen=True)
class Cohort:
    rows: Rows
    recipes: list[Recipe]  # with their predictors spelled out
    whole_table: Table
    admitted: Admitted


def read_cohort(study: Study, source: "Data | Table", block: SparseBlock | None = None) -> Cohort:
    data, reader = study.data, Reader(study, source, block)
    table, admitted = reader.table, admit(reader.table, study.outcome, data)
    # A model that needs no labels is fitted to every row, so its predictors are described from every row.
    read = reader.read(table if reader.counts else admitted.table)
    if data.incomplete == "drop":
        incomplete = np.zeros(len(table), dtype=bool)
        incomplete[slice(None) if reader.counts else admitted.kept] = np.any([np.isnan(v) for _, v in read.values()], 0)
        admitted = admit(table, study.outcome, data, {"a missing predictor": incomplete})
        read = read if reader.counts else reader.read(admitted.table)
    predictors, columns = reader.columns(read, None if reader.counts else admitted.kept)
    rows = replace(
        admitted.rows,
        predictors=predictors,
        columns=take_columns(columns, np.flatnonzero(admitted.kept)) if reader.counts else columns,
        site=read_groups(admitted.table, data.site, "site") if data.site else None,
        year=index_dates(admitted.table, data.date).dt.year().cast(pl.Int64).to_numpy() if data.date else None,
        provenance=reader.provenance,
    )
    if absent := [level for place, level in enumerate(rows.target.levels) if place not in rows.groups]:
        raise DataError(
            f'{table.source}, column "{rows.target.column}": no usable row is "{absent[0]}". '
            "A model needs rows of every level. List the others, with levels = [...] under [outcome]."
        )
    if reader.counts:
        # The weights describe how the labelled rows were sampled. With the others present, they have no part.
        sampling = Sampling(len(table)) if admitted.left_out else rows.sampling
        rows = replace(rows, everyone=reader.unlabelled(predictors, columns, rows.target, sampling))
    recipes = [_suited(recipe, rows) for recipe in reader.recipes]
    recipes = recipes or list(default_library(rows, reader.candidates, study.validation.seed))
    if not reader.recipes and study.validation.bootstrap:
        recipes = [recipe for recipe in recipes if recipe.opacity < 2]  # the bootstrap would flatter them
    for recipe in recipes:
        recipe.check_outcome(rows.target.type)
    return Cohort(rows, recipes, table, admitted)


def _suited(recipe: Recipe, rows: Rows) -> Recipe:
    """A `[[model]]` that names no method is read as logistic, since only the data show that the outcome is a number."""
    given = recipe.model_fields_set
    if "method" in given or recipe.method != "logistic" or rows.target.type != "continuous":
        return recipe
    return parse_recipe(recipe.model_dump(include=given), "linear", "The study")
