"""A cohort that is given as a table, and labels that are given as another."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from chart2model.errors import DataError, counted
from chart2model.records import cells
from chart2model.records.folder import renamed
from chart2model.records.spelling_of_ids import loosely, refuse_respelled
from chart2model.records.store import Records
from chart2model.records.systems import ROUNDED
from chart2model.tables.read import Data, read_table
from chart2model.tables.settings import ReadSettings
from chart2model.tables.table import Table

KEYS = ("patient_id", "index_date")
MEDS_LABELS = {"patient_id": "subject_id", "index_date": "prediction_time"}


@dataclass(frozen=True)
class Listed:
    """A table's distinct rows, in its order."""

    keys: pl.DataFrame
    table: Table  # with every row
    first: pl.Series  # whether a row is the first with its keys
    all_keys: pl.DataFrame

    @property
    def repeats(self) -> int:
        return len(self.table) - self.keys.height

    def column(self, name: str) -> pl.Series:
        """Copies of a row may leave a cell empty, but must not disagree."""
        column = self.table.column(name)
        if not self.repeats:
            return column
        cell, keys = pl.col("cell").drop_nulls(), self.keys.columns
        text = self.all_keys.with_columns(cell=self.table.text(name))
        disputed = text.select(cell.n_unique().over(keys) > 1).to_series()
        self.table.refuse(name, disputed, "copies of a patient's row disagree", "Keep one of them.")
        return text.select(cell.first().over(keys).alias(name)).to_series().filter(self.first)


def read_listed(data: Data, settings: ReadSettings, columns: Mapping[str, str], dated: bool = True) -> Listed:
    table = read_table(data, settings, [*KEYS, *columns.values()])
    if not columns and not table.has("patient_id") and all(map(table.has, MEDS_LABELS.values())):
        columns = MEDS_LABELS
    table = renamed(table, columns)
    keys = pl.DataFrame({"patient_id": cells.ids(table, "patient_id")})
    if dated or table.has("index_date"):
        keys = keys.with_columns(index_date=cells.dates(table, "index_date"))
    for column in keys:
        table.refuse(column.name, column.is_null(), "an empty cell", "Fill it in, or remove the row.")
    rounded = keys["patient_id"].str.contains(ROUNDED)
    table.refuse("patient_id", rounded, "an id that a spreadsheet has rounded", "Export the ids again, as text.")
    first = keys.select(pl.struct(pl.all()).is_first_distinct()).to_series()
    return Listed(keys.filter(first), table, first, keys)


def locate(listed: Listed, records: Records) -> tuple[pl.DataFrame, list[str]]:
    """`order`, `patient` and `index_date` for the rows whose patients are in the records, and remarks."""
    ids, rows, source = records.ids(), listed.keys.with_row_index("order"), listed.table.source
    found = rows.join(ids.select("patient", "patient_id"), on="patient_id")
    others = ids.select("patient", patient_id="other_ids").explode("patient_id").drop_nulls().unique()
    by_others = rows.join(others.filter(pl.col("patient_id").is_unique()), on="patient_id")
    remarks = []
    if by_others.height > found.height:
        if found.height:
            raise DataError(
                f"{source}: some ids match the records' own, and more match their source ids. Use the former."
            )
        found = by_others
        remarks.append(f"The ids in {source} were matched to the patients' source identifiers.")
    if not remarks and found.height < rows.height:
        unmatched = rows.join(found, on="order", how="anti")["patient_id"]
        refuse_respelled(source, unmatched, found["patient"], loosely(ids["patient_id"]))
    if found.is_empty():
        raise DataError(
            f"None of the patients in {source} is in {records.name}. Check that both use the same kind of id."
        )
    if listed.repeats:
        remarks.append(
            f"{source} repeats a patient and index date in {counted(listed.repeats, 'row')}. Each is used once."
        )
    if unknown := rows.height - found.height:
        remarks.append(
            f"{source} has {counted(unknown, 'row')} whose patient is not in the records, and has no features."
        )
    return found.select("order", "patient", "index_date").sort("patient", "index_date"), remarks
