"""Opens a file or a data frame as a `Table`."""

import gzip
import hashlib
import io
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import IO, TYPE_CHECKING, TextIO, TypeAlias, cast

import charset_normalizer
import polars as pl

from chart2model.errors import DataError
from chart2model.tables import statistical
from chart2model.tables.delimited import read_delimited, stream_delimited
from chart2model.tables.settings import ReadSettings
from chart2model.tables.table import Table

if TYPE_CHECKING:
    import pandas

Data: TypeAlias = "str | Path | Table | pl.DataFrame | pandas.DataFrame"

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET, JSON_LINES = (".parquet", ".pq"), (".jsonl", ".ndjson", ".json")
PART_SIZE = 2**22
SAS_PART_ROWS = 1_000_000
PARQUET_PART_SIZE = 2**25  # larger, since each part decodes its row group afresh


def read_table(data: Data, settings: ReadSettings | None = None, expect: Sequence[str] = ()) -> Table:
    """Reads a table without typing it. `expect` names columns that help to find the header and the sheet."""
    if isinstance(data, Table):
        return data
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


def read_in_parts(data: Data, settings: ReadSettings | None = None, expect: Sequence[str] = ()) -> Iterator[Table]:
    """As `read_table`, for tables that need not fit in memory. The parts have no fingerprint."""
    settings = settings or ReadSettings()
    path = Path(data) if isinstance(data, str | Path) else None
    if path and format_of(path) == ".sas7bdat":
        yield from _numbered(path.name, _sas_parts(path), settings)
        return
    if path is None or not path.is_file() or format_of(path) in (*WORKBOOKS, *statistical.READERS):
        yield read_table(data, settings, expect)
        return
    with _opened(path) as file:
        top = file.read(PART_SIZE)
        file.seek(0)
        if len(top) < PART_SIZE or path.name.lower().endswith(".parquet.gz"):
            yield read_table(data, settings, expect)
        elif format_of(path) in PARQUET:
            yield from _numbered(path.name, _parquet_parts(path), settings)
        else:
            text = _as_text(path, file)
            if format_of(path) in JSON_LINES:
                frames = (_read_json_lines(path.name, part) for part in _parts(text) if not part.isspace())
                yield from _numbered(path.name, frames, settings)
            else:
                yield from stream_delimited(path.name, text, PART_SIZE, settings, expect)


def text_in_parts(path: Path) -> Iterator[str]:
    """A file's text, some whole lines at a time."""
    with _opened(path) as file:
        yield from _parts(_as_text(path, file))


def _parts(text: TextIO) -> Iterator[str]:
    return iter(lambda: text.read(PART_SIZE) + text.readline(), "")


def _as_text(path: Path, file: IO[bytes]) -> TextIO:
    """Its start tells the encoding: whole lines of it, and in UTF-16 whole characters."""
    top = file.read(PART_SIZE)
    file.seek(0)
    whole = top if b"\0" in top[:4] else top[: top.rfind(b"\n") + 1]
    return io.TextIOWrapper(file, _decoded(path, whole).encoding.replace("utf_8", "utf_8_sig"), newline="")


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            yield cast(IO[bytes], file)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise DataError(f"{path.name} is cut short, or is not a gzip file. Copy it again.") from error
    except OSError as error:
        raise DataError(f"Cannot open {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError:
        raise DataError(f"{path.name} does not keep to the encoding that it starts in. Save it as UTF-8.") from None


def read_bytes(path: Path) -> bytes:
    with _opened(path) as file:
        return file.read()


def read_text(path: Path) -> str:
    return str(_decoded(path, read_bytes(path)))


def _decoded(path: Path, data: bytes) -> charset_normalizer.CharsetMatch:
    # With a larger sample, control characters make it read sound UTF-8 as Windows-1252.
    match = charset_normalizer.from_bytes(
        data, cp_isolation=["utf_8", "utf_16", "cp1252"], steps=1, chunk_size=1
    ).best()
    if match is None:
        raise DataError(f"{path.name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return match


def format_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _read_file(path: Path, settings: ReadSettings, expect: Sequence[str]) -> Table:
    suffix = format_of(path)
    if suffix in WORKBOOKS:
        from chart2model.tables.excel import read_workbook

        return read_workbook(path.name, read_bytes(path), settings, expect)
    if suffix in statistical.READERS:
        return _from_frame(path.name, statistical.read_statistical(path), settings)
    if suffix in PARQUET:
        with _as_parquet(path):
            return _from_frame(path.name, pl.read_parquet(io.BytesIO(read_bytes(path))), settings)
    text = read_text(path)
    if not text or text.isspace():
        raise DataError(f"{path.name} is empty.")
    if suffix in JSON_LINES:
        return _from_frame(path.name, _read_json_lines(path.name, text), settings)
    return read_delimited(path.name, text, settings, expect)


@contextmanager
def _as_parquet(path: Path) -> Iterator[None]:
    try:
        yield
    except pl.exceptions.PolarsError as error:
        raise DataError(f"{path.name} is damaged, or is not a Parquet file. Export it again.") from error


def _parquet_parts(path: Path) -> Iterator[pl.DataFrame]:
    with _as_parquet(path):
        whole, done, rows = pl.scan_parquet(path, glob=False), 0, 100
        while (part := whole.slice(done, rows).collect()).height:
            yield part
            done += part.height
            rows = max(int(PARQUET_PART_SIZE * part.height / max(part.estimated_size(), 1)), 1)


def _sas_parts(path: Path) -> Iterator[pl.DataFrame]:
    for done in count(0, SAS_PART_ROWS):
        part = statistical.read_statistical(path, row_offset=done, row_limit=SAS_PART_ROWS)
        if part.height or not done:
            yield part
        if part.height < SAS_PART_ROWS:
            return


def _numbered(source: str, frames: Iterable[pl.DataFrame], settings: ReadSettings) -> Iterator[Table]:
    done = 0
    for frame in frames:
        table = _from_frame(source, frame, settings)
        yield replace(table, row_numbers=table.row_numbers + done)
        done += frame.height


def _read_json_lines(source: str, text: str) -> pl.DataFrame:
    try:
        read = pl.read_json if text[:100].lstrip().startswith("[") else pl.read_ndjson
        return read(io.BytesIO(text.encode()), infer_schema_length=None)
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
