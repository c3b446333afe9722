"""Opens a file or a data frame as a `Table`."""

import gzip
import hashlib
import io
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, TYPE_CHECKING, TypeAlias, cast

import charset_normalizer
import polars as pl

from chart2model.errors import DataError
from chart2model.tables import statistical
from chart2model.tables.delimited import read_delimited, stream_delimited
from chart2model.tables.frames import from_frame, parquet_parts, read_parquet
from chart2model.tables.header import refuse_footnote, refuse_totals, with_expected_names
from chart2model.tables.settings import ReadSettings
from chart2model.tables.shape import LONGEST_ROW, check_row_length
from chart2model.tables.table import Table

if TYPE_CHECKING:
    import pandas

Data: TypeAlias = "str | Path | Table | pl.DataFrame | pandas.DataFrame"

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET, JSON_LINES = (".parquet", ".pq"), (".jsonl", ".ndjson", ".json")
PART_SIZE = 2**22
PARQUET_PART_SIZE = 2**25  # larger, since each part decodes its row group afresh
MEGABYTE = 1_000_000
LARGEST_FILE = 8000 * MEGABYTE  # of those that are read whole
MOST_PACKING, ANY_PACKING = 500, 100 * MEGABYTE  # gzip may shrink a file so many times, or a file of this size at will


def read_table(data: Data, settings: ReadSettings | None = None, expect: Sequence[str] = ()) -> Table:
    """Reads a table without typing it. The columns in `expect` help to find the header and the sheet."""
    if isinstance(data, Table):
        return data
    settings = settings or ReadSettings()
    table = _read_file(Path(data), settings, expect) if isinstance(data, str | Path) else from_frame(data, settings)
    if not len(table):
        raise DataError(f"{table.source} has no rows of data.")
    refuse_totals(table)
    refuse_footnote(table)
    return with_expected_names(table, expect)


def read_in_parts(data: Data, settings: ReadSettings | None = None, expect: Sequence[str] = ()) -> Iterator[Table]:
    """As `read_table`, for tables that need not fit in memory. The parts have no fingerprint."""
    settings = settings or ReadSettings()
    path = Path(data) if isinstance(data, str | Path) else None
    if path is None or not path.is_file() or not _comes_in_parts(path):
        yield read_table(data, settings, expect)
    else:
        yield from (with_expected_names(part, expect) for part in _parts(path, settings, expect))


def _parts(path: Path, settings: ReadSettings, expect: Sequence[str]) -> Iterator[Table]:
    if format_of(path) == ".sas7bdat":
        yield from _numbered(path.name, statistical.sas_parts(path), settings)
    elif format_of(path) in PARQUET:
        yield from _numbered(path.name, parquet_parts(path, PARQUET_PART_SIZE), settings)
    elif format_of(path) in JSON_LINES:
        from chart2model.tables.json_lines import json_lines_in_parts

        for table in _numbered(path.name, json_lines_in_parts(path.name, text_in_parts(path)), settings):
            yield replace(table, spells_numbers=True)
    else:
        yield from stream_delimited(path.name, text_in_parts(path), settings, expect)


def _comes_in_parts(path: Path) -> bool:
    suffix = format_of(path)
    if suffix in (*WORKBOOKS, *statistical.READERS) or (suffix in PARQUET and _is_packed(path)):
        return suffix == ".sas7bdat" and not _is_packed(path)
    with _opened(path) as file:
        top = file.read(PART_SIZE)
    return len(top) == PART_SIZE and not (suffix in JSON_LINES and top[:100].lstrip().startswith(b"["))


def _numbered(source: str, frames: Iterable[pl.DataFrame], settings: ReadSettings) -> Iterator[Table]:
    done = 0
    for frame in frames:
        yield Table.of(source, frame, settings, done + 1)
        done += frame.height


def _read_file(path: Path, settings: ReadSettings, expect: Sequence[str]) -> Table:
    suffix, data = format_of(path), read_bytes(path)
    with _opened(path, unpack=False) if _is_packed(path) else io.BytesIO(data) as file:
        digest = hashlib.sha256(file.read()).hexdigest()
    if suffix in WORKBOOKS:
        from chart2model.tables.excel import read_workbook

        table = read_workbook(path.name, data, settings, expect)
    elif suffix in statistical.READERS:
        table = Table.of(path.name, statistical.read_statistical(path.name, suffix, io.BytesIO(data)), settings)
    elif suffix in PARQUET:
        table = Table.of(path.name, read_parquet(path.name, data), settings)
    else:
        text = str(_decoded(path, data))
        del data
        if not text or text.isspace():
            raise DataError(f"{path.name} is empty.")
        if suffix in JSON_LINES:
            from chart2model.tables.json_lines import read_json_lines

            table = replace(Table.of(path.name, read_json_lines(path.name, text), settings), spells_numbers=True)
        else:
            table = read_delimited(path.name, text, settings, expect)
    return replace(table, sha256=digest)


def format_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_bytes(path: Path, most: int = LARGEST_FILE) -> bytes:
    """A file's contents, unpacked. More than `most` bytes are refused, without being held."""
    with _opened(path) as file:
        if _is_packed(path):
            most = min(most, max(ANY_PACKING, MOST_PACKING * path.stat().st_size))
        if not _is_packed(path) and path.is_file():
            data = file.read() if path.stat().st_size <= most else None
        elif len(data := file.read(min(most, ANY_PACKING) + 1)) > min(most, ANY_PACKING):
            data = _rest(file, data, most)
    if data is None:
        verb = "unpacks to" if _is_packed(path) else "has"
        raise DataError(f"{path.name} {verb} more than {most / MEGABYTE:,.0f} MB, the limit for it. Check the file.")
    return data


def _rest(file: IO[bytes], start: bytes, most: int) -> bytes | None:
    if not file.seekable():
        return data if len(data := start + file.read(most + 1 - len(start))) <= most else None
    file.seek(most)
    if file.read(1):
        return None
    file.seek(0)
    return file.read()


def read_text(path: Path, most: int = LARGEST_FILE) -> str:
    return str(_decoded(path, read_bytes(path, most)))


def text_in_parts(path: Path) -> Iterator[str]:
    """A file's text, some whole lines at a time."""
    with _opened(path) as file:
        top = file.read(PART_SIZE)
        file.seek(0)
        # Its start tells the encoding: whole lines of it, and in UTF-16 whole characters.
        whole = top if b"\0" in top[:4] else top[: top.rfind(b"\n") + 1]
        text = io.TextIOWrapper(file, _decoded(path, whole).encoding.replace("utf_8", "utf_8_sig"), newline="")
        while part := text.read(PART_SIZE):
            check_row_length(path.name, len(rest := text.readline(LONGEST_ROW + 1)))
            yield part + rest


def _decoded(path: Path, data: bytes) -> charset_normalizer.CharsetMatch:
    # With a larger sample, control characters make it read sound UTF-8 as Windows-1252.
    match = charset_normalizer.from_bytes(
        data, cp_isolation=["utf_8", "utf_16", "cp1252"], steps=1, chunk_size=1
    ).best()
    if match is None:
        raise DataError(f"{path.name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return match


def _is_packed(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


@contextmanager
def _opened(path: Path, unpack: bool = True) -> Iterator[IO[bytes]]:
    try:
        with (gzip.open if unpack and _is_packed(path) else open)(path, "rb") as file:
            yield cast(IO[bytes], file)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise DataError(f"{path.name} is cut short, or is not a gzip file. Copy it again.") from error
    except OSError as error:
        # TOML reads the \t of C:\temp as a tab.
        fix = "Check the path" if str(path).isprintable() else "Write the path with forward slashes"
        raise DataError(f"Cannot open {path}: {error.strerror}. {fix}.") from error
    except UnicodeError:
        raise DataError(f"{path.name} does not keep to the encoding that it starts in. Save it as UTF-8.") from None
