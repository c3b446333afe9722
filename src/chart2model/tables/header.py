"""Finds the header in a grid of cells, below any title, and the rows of data beneath it."""

from collections.abc import Sequence

import polars as pl

from chart2model.tables.settings import ReadSettings
from chart2model.tables.table import Table, fold

ROWS_SEARCHED = 50

Row = Sequence[str | None]


def expected_names_in(row: Row, expect: Sequence[str]) -> int:
    return len({fold(cell) for cell in row if cell} & set(map(fold, expect)))


def filled_cells(row: Row) -> int:
    return sum(bool(cell and cell.strip()) for cell in row)


def find_header(rows: Sequence[Row], expect: Sequence[str]) -> int:
    """The row that names the most expected columns or, failing that, the first that is nearly as full as any."""
    named = [(expected_names_in(row, expect), filled_cells(row)) for row in rows]
    if max(named)[0]:
        return named.index(max(named))
    fullest = max(filled for _, filled in named)
    return next(index for index, (_, filled) in enumerate(named) if filled > 0.7 * fullest or fullest == 0)


def table_below_header(
    source: str, header: Row, header_number: int, body: pl.DataFrame, settings: ReadSettings, separator: str | None
) -> Table:
    names = [(cell or "").strip() for cell in header]
    row_numbers = pl.int_range(header_number + 1, header_number + 1 + body.height, eager=True)
    table = Table(source, names, body, row_numbers, settings, separator)
    filled = ~blank_rows(body)
    if body.width == 1:
        # With a single column an empty row is a patient's missing value, unless nothing follows it.
        filled = filled.cum_max(reverse=True)
    return table if filled.all() else table.filter(filled)


def blank_rows(body: pl.DataFrame) -> pl.Series:
    blank = pl.repeat(True, body.height, eager=True)
    for column in body:
        if not blank.any():
            break
        blank &= column.str.strip_chars().fill_null("") == ""
    return blank
