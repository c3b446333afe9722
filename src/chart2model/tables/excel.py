"""Workbooks, read as text."""

from collections.abc import Sequence

import fastexcel
import polars as pl

from chart2model.errors import DataError, suggestion
from chart2model.tables.header import ROWS_SEARCHED, expected_names_in, find_header, table_below_header
from chart2model.tables.settings import ReadSettings, setting
from chart2model.tables.table import Table


def read_workbook(source: str, data: bytes, settings: ReadSettings, expect: Sequence[str]) -> Table:
    try:
        workbook = fastexcel.read_excel(data)
        grid = _grid(workbook, _choose_sheet(source, workbook, settings.sheet, expect))
    except fastexcel.FastExcelError as error:
        raise DataError(f"{source} is damaged, locked by a password, or not a workbook. Save it again.") from error
    position = find_header(grid.head(ROWS_SEARCHED).rows(), expect)
    return table_below_header(source, grid.row(position), position + 1, grid.slice(position + 1), settings, None)


def _choose_sheet(source: str, workbook: fastexcel.ExcelReader, chosen: str | None, expect: Sequence[str]) -> str:
    if chosen is not None and chosen not in workbook.sheet_names:
        raise DataError(f'{source} has no sheet "{chosen}".{suggestion(chosen, workbook.sheet_names)}')
    matches = {}
    for name in [chosen] if chosen else workbook.sheet_names:
        sheet = workbook.load_sheet(name, header_row=None, n_rows=ROWS_SEARCHED, dtypes="string")
        if sheet.height:
            matches[name] = max(expected_names_in(row, expect) for row in sheet.to_polars().rows())
    if not matches:
        raise DataError(f"{source} is empty.")
    best = [name for name, count in matches.items() if count == max(matches.values())]
    if len(best) > 1:
        raise DataError(f"{source} has {len(best)} sheets that could be the table. {setting('sheet', *best)}")
    return best[0]


def _grid(workbook: fastexcel.ExcelReader, sheet: str) -> pl.DataFrame:
    text = workbook.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string").to_polars()
    numbers = workbook.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="float").to_polars()
    # As text, fastexcel rounds numbers to nine decimals. Those cells take their digits from the numeric reading.
    return text.select(
        pl.when(column.cast(pl.Float64, strict=False) != exact)
        .then(exact.cast(pl.String))
        .otherwise(column)
        .alias(name)
        for name, column, exact in zip(text.columns, text, numbers, strict=True)
    )
