"""Writes a table in the format that its extension names."""

import errno
import gzip
import io
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, cast

import polars as pl
from polars.io.plugins import register_io_source

from chart2model.errors import UserError
from chart2model.tables.files import write_files
from chart2model.tables.read import format_of

FORMATS = (".csv", ".tsv", ".parquet", ".jsonl", ".ndjson", ".xlsx")
FORMULA = r"^[=+\-@\t\r\n\uff1d\uff0b\uff0d\uff20]"  # the last four are the full-width forms
NEGATIVE_NUMBER = r"^-\d+(?:\.\d+)?$"
TEXT = (pl.String, pl.Categorical, pl.Enum)
EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CHARACTERS, EXCEL_DIGITS = 1_048_575, 16_384, 32_767, 15
ROWS_FITTED = 10_000  # a longer sheet is not for reading, and fitting its columns takes time


def write_table(frame: pl.DataFrame, path: Path) -> None:
    """Writes rows about patients, so the file is readable by its owner only."""
    write_in_parts([frame], path)


def write_in_parts(frames: Iterable[pl.DataFrame], path: Path) -> int:
    """As `write_table`, for one or more frames that need not fit in memory together. Gives the number of rows."""
    check_format(path)
    heights: list[int] = []

    def counting() -> Iterator[pl.DataFrame]:
        for frame in frames:
            heights.append(frame.height)
            yield frame

    write_files({path: lambda file: _write(counting(), path, file)}, private=[path])
    return sum(heights)


def check_format(path: Path) -> None:
    if format_of(path) not in FORMATS:
        raise UserError(f"Cannot tell which format to write from the name {path.name}. End it in {', '.join(FORMATS)}.")


def table_bytes(frame: pl.DataFrame, path: Path) -> bytes:
    check_format(path)
    buffer = io.BytesIO()
    _write(iter([frame]), path, buffer)
    return buffer.getvalue()


def _write(frames: Iterator[pl.DataFrame], path: Path, file: IO[bytes]) -> None:
    if path.suffix.lower() == ".gz":
        with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
            return _write(frames, path.with_suffix(""), cast(IO[bytes], packed))
    suffix = format_of(path)
    if suffix == ".parquet":
        return _write_parquet(frames, file)
    if suffix == ".xlsx":
        return _write_workbook(frames, file)
    for number, frame in enumerate(frames):
        # Through a buffer, so that a full disk is reported as Python reports it.
        buffer = io.BytesIO()
        if suffix in (".csv", ".tsv"):
            _without_formulas(frame).write_csv(
                buffer, separator="\t" if suffix == ".tsv" else ",", include_header=not number
            )
        else:
            frame.write_ndjson(buffer)
        file.write(buffer.getbuffer())
    return None


def _write_parquet(frames: Iterator[pl.DataFrame], file: IO[bytes]) -> None:
    first, failures = next(frames), []

    def source(*_: object) -> Iterator[pl.DataFrame]:
        try:
            yield from chain([first], frames)
        except BaseException as failure:  # polars would report it as its own
            failures.append(failure)

    try:
        register_io_source(source, schema=first.schema).sink_parquet(file)
    except pl.exceptions.PolarsError as error:
        raise OSError(errno.EIO, "the file could not be finished") from error
    if failures:
        raise failures[0]


def _without_formulas(frame: pl.DataFrame) -> pl.DataFrame:
    """A leading apostrophe keeps a spreadsheet from running a cell as a formula."""
    names = _as_text(pl.Series(frame.columns, dtype=pl.String)).to_list()
    if len(set(names)) < len(names):
        raise UserError("Two columns have names that differ only by a leading apostrophe. Rename one.")
    columns = (_as_text(each.cast(pl.String).alias("")) if each.dtype in TEXT else each for each in frame)
    return pl.DataFrame([column.alias(name) for name, column in zip(names, columns, strict=True)])


def _as_text(cells: pl.Series) -> pl.Series:
    if not (risky := cells.str.contains(FORMULA)).any():
        return cells
    return cells.zip_with((~risky | cells.str.contains(NEGATIVE_NUMBER)).fill_null(True), "'" + cells)


def _write_workbook(frames: Iterator[pl.DataFrame], file: IO[bytes]) -> None:
    from xlsxwriter import Workbook

    buffer, done = io.BytesIO(), 0
    with Workbook(buffer, {"in_memory": True}) as workbook:
        sheet = workbook.add_worksheet()
        formats = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss"}
        styles = {kind: workbook.add_format({"num_format": form}) for kind, form in formats.items()}
        for frame in frames:
            if done + frame.height > EXCEL_ROWS or frame.width > EXCEL_COLUMNS:
                raise _too_large(f"A table of more than {EXCEL_ROWS:,} rows or {EXCEL_COLUMNS:,} columns")
            for place, given in enumerate(frame):
                column = _for_excel(given.alias(""), given.name)
                # Left to choose, xlsxwriter turns some text into formulas and links.
                sheet.write_string(0, place, given.name)
                write = sheet.write_string if column.dtype == pl.String else sheet.write
                write = sheet.write_number if column.dtype.is_numeric() else write
                style = styles.get(column.dtype.base_type())
                for number, cell in enumerate(column.to_list(), done + 1):
                    if cell is not None:
                        write(number, place, cell, style)
            if not done and frame.height <= ROWS_FITTED:
                sheet.autofit(400)
            done += frame.height
        sheet.freeze_panes(1, 0)
    file.write(buffer.getbuffer())


def _for_excel(column: pl.Series, name: str) -> pl.Series:
    """What Excel would round, shift or refuse is written as text."""
    kind = column.dtype
    if kind.is_float():
        column = column.fill_nan(None)
        return column.cast(pl.String) if column.is_infinite().any() else column
    if kind.is_integer() and (column.cast(pl.Float64).abs() >= 10**EXCEL_DIGITS).any():
        return column.cast(pl.String)
    if kind in (pl.Date, pl.Datetime):
        column = column.dt.replace_time_zone(None) if kind == pl.Datetime else column
        return column if column.dt.year().is_between(1901, 9999).all() else column.cast(pl.String)
    if kind.is_numeric() or kind == pl.Boolean:
        return column
    if ((column := column.cast(pl.String)).str.len_chars() > EXCEL_CHARACTERS).any():
        raise _too_large(f'A cell of more than {EXCEL_CHARACTERS:,} characters, in the column "{name}",')
    return column


def _too_large(what: str) -> UserError:
    return UserError(f"{what} does not fit on an Excel sheet. Write .csv or .parquet instead.")
