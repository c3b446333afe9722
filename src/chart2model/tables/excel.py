"""Workbooks, read as text."""

import io
import re
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import IO

import fastexcel
import polars as pl

from chart2model.errors import DataError, suggestion
from chart2model.tables.header import ROWS_SEARCHED, below_header, find_header, names_found
from chart2model.tables.settings import ReadSettings, setting
from chart2model.tables.shape import check_shape
from chart2model.tables.table import Table

LARGEST_UNPACKED = 2_000_000_000
MOST_PACKING, ANY_PACKING = 100, 100_000_000  # its parts may unpack to so many times its size, or to this
FILLED_CELL = re.compile(rb' r="([A-Z]{2,3})\d+"[^>/]*>')  # beyond column Z
ROW_NUMBER = re.compile(rb' r="[A-Z]{1,3}(\d+)"[^>/]*>')


def read_workbook(source: str, data: bytes, settings: ReadSettings, expect: Sequence[str]) -> Table:
    try:
        if data.startswith(b"PK"):
            _check_archive(source, data)
        workbook = fastexcel.read_excel(data)
        sheet = _choose_sheet(source, workbook, settings.sheet, expect)
        grid = _grid(workbook, sheet)
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, RuntimeError, ValueError, EOFError) as error:
        raise DataError(f"{source} is damaged, locked by a password, or not a workbook. Save it again.") from error
    start, top = _top(grid)
    position = find_header(top, names_found(top, expect))
    body = Table.of(source, grid.slice(start + position + 1), settings, start + position + 2)
    find_numbers = partial(_stored_as_numbers, data, sheet.name, grid)
    return below_header(top[position], replace(body, spells_numbers=True, find_numbers=find_numbers))


def _stored_as_numbers(data: bytes, sheet: str, grid: pl.DataFrame, column: pl.Series, rows: pl.Series) -> pl.Series:
    """The column is found by its text, since it may have been renamed."""
    places = [place for place, each in enumerate(grid[rows - 1]) if each.equals(column)]
    # Read as true or false, text is null.
    truths = fastexcel.read_excel(data).load_sheet(sheet, header_row=None, skip_rows=0, dtypes="boolean").to_polars()
    return truths[rows - 1].select(pl.all_horizontal(pl.nth(places).is_not_null())).to_series()


def _check_archive(source: str, data: bytes) -> None:
    """A sheet is read as one rectangle, so a stray cell in its far corner would take all of the memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        most = min(LARGEST_UNPACKED, max(ANY_PACKING, MOST_PACKING * len(data)))
        if sum(part.file_size for part in archive.infolist()) > most:
            raise DataError(f"{source} unpacks to more than {most / 1e6:,.0f} MB. Save the table as CSV.")
        for part in archive.infolist():
            with archive.open(part) as file:
                check_shape(source, *_extent(file), part.file_size)


def _extent(file: IO[bytes]) -> tuple[int, int]:
    """The last row that has a filled cell, and the last such column from Z on."""
    rows, letters, carried = 0, {b"Z"}, b""
    while block := file.read(2**20):
        text, carried = carried + block, block[-200:]
        letters.update(FILLED_CELL.findall(text))
        last_rows = ROW_NUMBER.findall(text[-2000:]) or ROW_NUMBER.findall(text)  # rows are stored in order
        rows = max(rows, *map(int, last_rows), 0)
    last = max(letters, key=lambda name: (len(name), name))
    return rows, sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(last)))


def _choose_sheet(
    source: str, workbook: fastexcel.ExcelReader, chosen: str | None, expect: Sequence[str]
) -> fastexcel.ExcelSheet:
    if chosen is not None and chosen not in workbook.sheet_names:
        raise DataError(f'{source} has no sheet "{chosen}".{suggestion(chosen, workbook.sheet_names)}')
    best: list[str] = []
    best_match = (-1, False)
    for name in [chosen] if chosen else workbook.sheet_names:
        sheet = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        if sheet.height:
            alone = chosen or len(workbook.sheet_names) == 1
            match = (0 if alone else max(names_found(_top(sheet.to_polars())[1], expect)), sheet.visible == "visible")
            if match > best_match:
                best, best_match, best_sheet = [], match, sheet
            best += [name] if match == best_match else []
    if not best:
        raise DataError(f"{source} is empty.")
    if len(best) > 1:
        raise DataError(f"{source} has {len(best)} sheets that could be the table. {setting('sheet', *best)}")
    return best_sheet


def _top(grid: pl.DataFrame) -> tuple[int, list[tuple[str | None, ...]]]:
    """The first rows that may be the header, and the number of empty rows above them."""
    start = grid.select(pl.any_horizontal(pl.all().is_not_null()).arg_max()).item() or 0
    return start, grid.slice(start, ROWS_SEARCHED).rows()


def _grid(workbook: fastexcel.ExcelReader, sheet: fastexcel.ExcelSheet) -> pl.DataFrame:
    text = sheet.to_polars()
    numbers = workbook.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    # As text, fastexcel rounds numbers to nine decimals. Those cells take their digits from the numeric reading.
    return pl.DataFrame([_in_full(column, exact) for column, exact in zip(text, numbers, strict=True)])


def _in_full(text: pl.Series, exact: pl.Series) -> pl.Series:
    rounded = (text.cast(pl.Float64, strict=False) != exact).fill_null(False)
    return text.zip_with(~rounded, exact.cast(pl.String)) if rounded.any() else text
