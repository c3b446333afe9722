"""Writes a table in the format that its extension names."""

import gzip
import io
from pathlib import Path

import polars as pl

from chart2model.errors import UserError
from chart2model.tables.files import write_files
from chart2model.tables.read import format_of

FORMATS = (".csv", ".tsv", ".parquet", ".jsonl", ".ndjson", ".xlsx")
FORMULA = r"^[=+\-@\t\r]"
NEGATIVE_NUMBER = r"^-\d+(?:\.\d+)?$"
EXCEL_ROWS = 1_048_575


def write_table(frame: pl.DataFrame, path: Path) -> None:
    """Writes rows about patients, so the file is readable by its owner only."""
    write_files({path: table_bytes(frame, path)}, private=[path])


def check_format(path: Path) -> None:
    if format_of(path) not in FORMATS:
        raise UserError(f"Cannot tell which format to write from the name {path.name}. End it in {', '.join(FORMATS)}.")


def table_bytes(frame: pl.DataFrame, path: Path) -> bytes:
    check_format(path)
    buffer = io.BytesIO()
    match format_of(path):
        case ".parquet":
            frame.write_parquet(buffer)
        case ".jsonl" | ".ndjson":
            frame.write_ndjson(buffer)
        case ".xlsx":
            _write_workbook(frame, buffer)
        case suffix:
            _without_formulas(frame).write_csv(buffer, separator="\t" if suffix == ".tsv" else ",")
    return gzip.compress(buffer.getvalue(), 6, mtime=0) if path.suffix.lower() == ".gz" else buffer.getvalue()


def _without_formulas(frame: pl.DataFrame) -> pl.DataFrame:
    """A leading apostrophe keeps a spreadsheet from running a cell as a formula."""

    def as_text(cells: pl.Series) -> pl.Series:
        formula = cells.str.contains(FORMULA) & ~cells.str.contains(NEGATIVE_NUMBER)
        return ("'" + cells).zip_with(formula.fill_null(False), cells).alias(cells.name)

    safe = frame.with_columns(as_text(column) for column in frame if column.dtype == pl.String)
    return safe.rename(dict(zip(frame.columns, as_text(pl.Series(frame.columns)), strict=True)))


def _write_workbook(frame: pl.DataFrame, buffer: io.BytesIO) -> None:
    from xlsxwriter import Workbook

    if frame.height > EXCEL_ROWS:
        raise UserError(f"{frame.height:,} rows do not fit on an Excel sheet. Write .csv or .parquet instead.")
    with Workbook(buffer, {"in_memory": True, "default_date_format": "yyyy-mm-dd"}) as workbook:
        sheet = workbook.add_worksheet()
        # Left to itself, xlsxwriter turns some text into formulas and links.
        sheet.add_write_handler(str, type(sheet).write_string)
        sheet.write_row(0, 0, frame.columns)
        for number, row in enumerate(frame.iter_rows(), 1):
            sheet.write_row(number, 0, row)
