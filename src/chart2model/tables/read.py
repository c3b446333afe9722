"""Opens a file or a data frame as a `Table`."""

import gzip
import hashlib
import io
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import charset_normalizer
import polars as pl

from chart2model.errors import DataError
from chart2model.tables import statistical
from chart2model.tables.delimited import read_delimited
from chart2model.tables.settings import ReadSettings
from chart2model.tables.table import Table

if TYPE_CHECKING:
    import pandas

Data: TypeAlias = "str | Path | pl.DataFrame | pandas.DataFrame"

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_table(data: Data, settings: ReadSettings | None = None, expect: Sequence[str] = ()) -> Table:
    """Reads a table without typing it. `expect` names columns that help to find the header and the sheet."""
    settings = settings or ReadSettings()
    if isinstance(data, str | Path):
        table = _read_file(Path(data), settings, expect)
        with Path(data).open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
    else:
        table = _from_frame("The data", data if isinstance(data, pl.DataFrame) else _from_pandas(data), settings)
        digest = hashlib.sha256(table.cells.hash_rows().to_numpy().tobytes())
    if not len(table):
        raise DataError(f"{table.source} has no rows of data.")
    return replace(table, sha256=digest.hexdigest())


def read_bytes(path: Path) -> bytes:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise DataError(f"Cannot open {path}: {error.strerror}. Check the path.") from error
    try:
        return gzip.decompress(data) if path.suffix.lower() == ".gz" else data
    except (OSError, EOFError, zlib.error) as error:
        raise DataError(f"{path.name} is cut short, or is not a gzip file. Copy it again.") from error


def read_text(path: Path) -> str:
    match = charset_normalizer.from_bytes(read_bytes(path), cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if match is None:
        raise DataError(f"{path.name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return str(match)


def format_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _read_file(path: Path, settings: ReadSettings, expect: Sequence[str]) -> Table:
    suffix = format_of(path)
    if suffix in WORKBOOKS:
        from chart2model.tables.excel import read_workbook

        return read_workbook(path.name, read_bytes(path), settings, expect)
    if suffix in statistical.READERS:
        return _from_frame(path.name, statistical.read_statistical(path), settings)
    if suffix in (".parquet", ".pq"):
        try:
            return _from_frame(path.name, pl.read_parquet(io.BytesIO(read_bytes(path))), settings)
        except pl.exceptions.PolarsError as error:
            raise DataError(f"{path.name} is damaged, or is not a Parquet file. Export it again.") from error
    text = read_text(path)
    if not text or text.isspace():
        raise DataError(f"{path.name} is empty.")
    if suffix in (".jsonl", ".ndjson", ".json"):
        return _from_frame(path.name, _read_json_lines(path.name, text), settings)
    return read_delimited(path.name, text, settings, expect)


def _read_json_lines(source: str, text: str) -> pl.DataFrame:
    try:
        return pl.read_ndjson(io.BytesIO(text.encode()), infer_schema_length=None)
    except pl.exceptions.PolarsError:
        # polars' own message quotes the line.
        raise DataError(f"{source} is not JSON Lines. Each line must hold one whole JSON object.") from None


def _from_frame(source: str, frame: pl.DataFrame, settings: ReadSettings) -> Table:
    names = [name.strip() for name in frame.columns]
    return Table(source, names, frame, pl.int_range(1, frame.height + 1, eager=True), settings)


def _from_pandas(frame: "pandas.DataFrame") -> pl.DataFrame:
    """Column by column, which needs no pyarrow and accepts columns of mixed types."""
    if not hasattr(frame, "isna"):
        raise DataError(f"Expected a path, or a polars or pandas data frame, and got a {type(frame).__name__}.")
    columns = []
    for name, column in frame.items():
        if column.dtype.kind in "fiub" and column.to_numpy().dtype.kind != "O" and not column.hasnans:
            columns.append(pl.Series(str(name), column.to_numpy()))
        else:
            cells = zip(column.tolist(), column.isna().tolist(), strict=True)
            text = [
                str(cell).removesuffix(".0" if isinstance(cell, float) else "") if not absent else None
                for cell, absent in cells
            ]
            columns.append(pl.Series(str(name), text, pl.String))
    return pl.DataFrame(columns)
