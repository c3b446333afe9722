"""Writes a table in the format that its extension names."""

import errno
import gzip
import io
import re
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
FORMULA = r"^[=+\-@\t\r]"
NEGATIVE_NUMBER = r"^-\d+(?:\.\d+)?$"
EXCEL_ROWS = 1_048_575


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
        return _write_workbook(pl.concat(frames), file)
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
    risky = frame.select(pl.col(pl.String).str.contains(FORMULA).any())
    for name in (column.name for column in risky if column[0]):
        cells = pl.nth(frame.columns.index(name))
        formula = cells.str.contains(FORMULA) & ~cells.str.contains(NEGATIVE_NUMBER)
        frame = frame.with_columns(pl.when(formula).then("'" + cells).otherwise(cells).alias(name))
    headed = [name for name in frame.columns if re.match(FORMULA, name) and not re.match(NEGATIVE_NUMBER, name)]
    return frame.rename({name: f"'{name}" for name in headed}) if headed else frame


def _write_workbook(frame: pl.DataFrame, file: IO[bytes]) -> None:
    from xlsxwriter import Workbook

    if frame.height > EXCEL_ROWS:
        raise UserError(f"{frame.height:,} rows do not fit on an Excel sheet. Write .csv or .parquet instead.")
    buffer = io.BytesIO()
    with Workbook(buffer, {"in_memory": True, "default_date_format": "yyyy-mm-dd"}) as workbook:
        sheet = workbook.add_worksheet()
        # Left to itself, xlsxwriter turns some text into formulas and links.
        sheet.add_write_handler(str, type(sheet).write_string)
        sheet.write_row(0, 0, frame.columns)
        for number, row in enumerate(frame.iter_rows(), 1):
            sheet.write_row(number, 0, row)
    file.write(buffer.getbuffer())
