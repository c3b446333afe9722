"""Finds the header in a grid of cells, below any title, and the rows of data beneath it."""

import re
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from chart2model.errors import DataError
from chart2model.tables.table import Table, fold

ROWS_SEARCHED = 50
TOTALS = ("total", "totals", "grand total", "sum", "mean", "average")
BETWEEN_CELLS = "\u241e"
BETWEEN_WORDS = re.compile(r"[ _.-](?<=[a-z].)(?=[a-z])")  # beside a digit, it may be a sign or a decimal point
LONGEST_FOOTNOTE = 20  # rows

Row = Sequence[str | None]


def names_found(rows: Sequence[Row], expect: Sequence[str]) -> list[int]:
    """How many of the expected names each row holds."""
    wanted = _folded(expect)
    return [len(wanted & _folded(row)) if wanted else 0 for row in rows]


def _folded(row: Row) -> set[str]:
    """Joined, since folding a wide row cell by cell takes ten times as long."""
    return set(map(str.strip, _run_together(BETWEEN_CELLS.join(set(filter(None, row)))).split(BETWEEN_CELLS))) - {""}


def _run_together(name: str) -> str:
    return BETWEEN_WORDS.sub("", fold(name))


def with_expected_names(table: Table, expect: Sequence[str]) -> Table:
    """People write "Birth Date" or BirthDate for birth_date, and R writes birth.date."""
    absent = {_run_together(name): name for name in expect if not table.has(name)}
    if not absent:
        return table
    taken = set(map(fold, expect))
    names = [name if fold(name) in taken else absent.get(_run_together(name), name) for name in table.names]
    return replace(table, names=names)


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
    """The body under the header's names, without empty rows, copies of the header, or a rule of dashes at its top."""
    table = replace(body, names=[(cell or "").strip() for cell in header])
    filled = ~_blank_rows(table.cells)
    if len(header) == 1:
        # With a single column an empty row is a patient's missing value, unless nothing follows it.
        filled = filled.cum_max(reverse=True)
    elif len(table) and not "".join(filter(None, table.cells.row(0))).strip("-–— "):
        filled = filled.scatter(0, False)
    filled = filled.scatter(_copies(header, table.cells), False)
    return table if filled.all() else table.filter(filled)


def _copies(header: Row, body: pl.DataFrame) -> pl.Series:
    """Exports that were joined end to end repeat the header. A single word could be data."""
    named = [(place, name) for place, name in enumerate(header) if name]
    places = pl.Series(dtype=pl.UInt32)
    if len(named) > 1:
        place, name = named.pop()  # not the first, which may follow a byte order mark
        places = (body.to_series(place) == name).arg_true()
    for place, name in named if len(places) else ():
        places = places.filter(body.to_series(place).gather(places).str.strip_prefix("\ufeff") == name)
    return places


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


def refuse_footnote(table: Table) -> None:
    """Words alone in the first column, below the table, would pass for a patient of whom nothing is known."""
    if table.cells.width < 3 or table.cells.dtypes[0] != pl.String:
        return
    end, alone = table.cells.tail(LONGEST_FOOTNOTE), 0
    while alone < end.height and all(cell in (None, "") for cell in end.row(-1 - alone)[1:]):
        alone += 1
    if not 0 < alone < len(table):
        return
    worded, rows = table.cells.to_series().str.contains(r"\S +\S"), table.row_numbers
    stands_apart = rows[-alone] > rows[-alone - 1] + 1 or not worded.head(-alone).any()
    if stands_apart and worded.tail(alone).any():
        raise DataError(f"{table.source}, row {rows[-alone]} seems to start a footnote. Delete it.")
