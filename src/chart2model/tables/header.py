"""Finds the header in a grid of cells, below any title, and the rows of data beneath it."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from chart2model.errors import DataError
from chart2model.tables.table import Table, fold

ROWS_SEARCHED = 50
TOTALS = ("total", "totals", "grand total", "sum", "mean", "average")
BETWEEN_CELLS = "\u241e"

Row = Sequence[str | None]


def names_found(rows: Sequence[Row], expect: Sequence[str]) -> list[int]:
    """How many of the expected names each row holds."""
    wanted = _folded(expect)
    return [len(wanted & _folded(row)) if wanted else 0 for row in rows]


def _folded(row: Row) -> set[str]:
    """Joined, since folding a wide row cell by cell takes ten times as long."""
    return set(map(str.strip, fold(BETWEEN_CELLS.join(set(filter(None, row)))).split(BETWEEN_CELLS))) - {""}


def filled_cells(row: Row) -> int:
    return sum(map(bool, map(str.strip, filter(None, row))))


def find_header(rows: Sequence[Row], named: Sequence[int]) -> int:
    """The row that names the most expected columns or, failing that, the first that is nearly as full as any."""
    if most := max(named):
        return max((index for index in range(len(rows)) if named[index] == most), key=lambda i: filled_cells(rows[i]))
    # R and pandas write row names under a header cell that is empty.
    filled = [(own := filled_cells(row)) + (0 < own == len(row) - 1 and not row[0]) for row in rows]
    return next((index for index, own in enumerate(filled) if own > 0.7 * max(filled)), 0)


def below_header(header: Row, body: Table) -> Table:
    """The body under the header's names, without its empty rows, nor a rule of dashes at its top."""
    table = replace(body, names=[(cell or "").strip() for cell in header])
    filled = ~_blank_rows(table.cells)
    if len(header) == 1:
        # With a single column an empty row is a patient's missing value, unless nothing follows it.
        filled = filled.cum_max(reverse=True)
    elif len(table) and not "".join(filter(None, table.cells.row(0))).strip("-–— "):
        filled = filled.scatter(0, False)
    return table if filled.all() else table.filter(filled)


def _blank_rows(body: pl.DataFrame) -> pl.Series:
    places = (~body.to_series().is_between(pl.lit("!"), pl.lit("~")).fill_null(False)).arg_true()  # a quick first sift
    for column in body:
        if places.is_empty():
            break
        places = places.filter(~column.gather(places).str.contains(r"\S").fill_null(False))
    return pl.repeat(False, body.height, eager=True).scatter(places, True)


def refuse_totals(table: Table) -> None:
    """A last row that sums up the others would pass for one more patient."""
    if len(table) < 3 or table.cells.width < 2:
        return
    for column in table.cells:
        if column[-1] not in (None, ""):
            break
    if column.dtype != pl.String or fold(column[-1] or "").rstrip(":") not in TOTALS:
        return
    has_gaps = any(cell in (None, "") for cell in table.cells.row(-1))
    if (column == column[-1]).sum() == 1 and (has_gaps or column.n_unique() == len(column)):
        raise DataError(f"{table.source}, row {table.row_numbers[-1]} seems to hold totals. Delete that row.")
