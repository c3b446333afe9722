"""The tables of a set of records, wherever they are kept."""

import re
import shutil
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import polars as pl

from chart2model.errors import DataError, suggestion
from chart2model.records.source import RecordSettings
from chart2model.tables import statistical
from chart2model.tables.read import WORKBOOKS, format_of, read_in_parts
from chart2model.tables.table import Table, fold

TABLE_FORMATS = (".csv", ".tsv", ".txt", ".parquet", ".pq", ".jsonl", ".ndjson", *WORKBOOKS, *statistical.READERS)
# A table in one of these must not pass for one that is absent.
OTHER_FORMATS = (".zip", ".bz2", ".xz", ".zst", ".7z", ".rds", ".feather", ".arrow", ".orc", ".avro", ".dat")
PART_NUMBER = re.compile(r"(?:[-_.](?:part)?[-_]?\d+)+$")
MOST_FILES_IN_A_ZIP, MOST_SWELLING, ANY_ZIP_MAY_HOLD = 100_000, 200, 256_000_000  # the last in bytes

Place = TypeVar("Place")


class Tables(ABC):
    name: str
    names: list[str]
    settings: RecordSettings

    @abstractmethod
    def _parts(self, name: str, columns: Sequence[str]) -> Iterator[Table]: ...

    def own_names(self, name: str) -> Mapping[str, str]:
        """The site's name for each of our columns, where it differs."""
        return next((mapping for table, mapping in self.settings.columns.items() if fold(table) == name), {})

    def parts(self, name: str, columns: Sequence[str]) -> Iterator[Table]:
        """A table, some rows at a time, with the site's column names replaced by ours. An absent one has no parts."""
        own = self.own_names(name)
        if unknown := [column for column in own if fold(column) not in map(fold, columns)]:
            raise DataError(
                f'columns.{name} maps "{unknown[0]}", which is not a column that is read.'
                f"{suggestion(unknown[0], columns)} Write our name, then the site's: {', '.join(columns)}."
            )
        for table in self._parts(name, [*columns, *own.values()]) if name in self.names else ():
            yield renamed(table, own)


def renamed(table: Table, own: Mapping[str, str]) -> Table:
    if not own:
        return table
    kept = [index for index, name in enumerate(table.names) if fold(name) not in map(fold, own)]
    mapped = [table.column(theirs).alias(f"\0{ours}") for ours, theirs in own.items()]
    cells = pl.DataFrame([*mapped, *map(table.cells.to_series, kept)])
    return replace(table, names=[*own, *(table.names[index] for index in kept)], cells=cells)


def under_our_names(tables: dict[str, Place], settings: RecordSettings, source: str) -> dict[str, Place]:
    for ours, theirs in settings.names.items():
        if (own := table_name(theirs)) not in tables:
            raise DataError(f'{source} has no table "{theirs}".{suggestion(own, tables)}')
        tables[fold(ours)] = tables.pop(own)
    return tables


def table_name(file: str) -> str:
    """Without its format, or its number as a part."""
    name, suffix = fold(file).removesuffix(".gz"), format_of(Path(file))
    return PART_NUMBER.sub("", name.removesuffix(suffix) if suffix in TABLE_FORMATS else name)


def visible_files(path: Path) -> list[Path]:
    """Without what operating systems, editors and Spark leave beside the data."""
    if not path.is_dir():
        return [path]
    found = (file for file in sorted(path.rglob("*")) if file.is_file())
    return [f for f in found if not any(part.startswith((".", "_", "~$")) for part in f.relative_to(path).parts)]


def unpacked(path: Path, scratch: Path) -> Path:
    """A zip file's folder."""
    if path.suffix.lower() != ".zip" or path.is_dir():
        return path
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            size = sum(member.file_size for member in members)
            if len(members) > MOST_FILES_IN_A_ZIP or size > max(MOST_SWELLING * path.stat().st_size, ANY_ZIP_MAY_HOLD):
                raise DataError(
                    f"{path.name} holds over {MOST_FILES_IN_A_ZIP:,} files, or unpacks to over {MOST_SWELLING} times "
                    "its size. If you trust it, unpack it, and name the folder."
                )
            if size > shutil.disk_usage(scratch).free:
                raise DataError(f"{path.name} unpacks to more than the disk has room for.")
            (scratch / "unpacked").mkdir()
            archive.extractall(scratch / "unpacked")
    except (zipfile.BadZipFile, RuntimeError, EOFError, ValueError, zlib.error) as error:
        raise DataError(f"{path.name} is damaged or locked. Unpack it, and name the folder.") from error
    inside = [each for each in (scratch / "unpacked").iterdir() if not each.name.startswith((".", "_"))]
    return inside[0] if len(inside) == 1 and inside[0].is_dir() else scratch / "unpacked"


def table_files(folder: Path) -> dict[str, list[Path]]:
    """A table is one file, numbered files, or a folder of files. Its name is in lower case."""
    files: dict[str, list[Path]] = {}
    unreadable = {}
    for path in visible_files(folder) if folder.is_dir() else ():
        if format_of(path) in TABLE_FORMATS:
            files.setdefault(table_name(path.relative_to(folder).parts[0]), []).append(path)
        elif format_of(path) in OTHER_FORMATS and path.parent == folder:
            unreadable[table_name(path.name.partition(".")[0])] = [path]
    return unreadable | files


class Folder(Tables):
    def __init__(self, folder: Path, name: str, settings: RecordSettings) -> None:
        self.name, self.settings, self.files = name, settings, under_our_names(table_files(folder), settings, name)
        self.names = list(self.files)

    def _parts(self, name: str, columns: Sequence[str]) -> Iterator[Table]:
        paths = self.files[name]
        stems = [(path.parent, fold(path.name).removesuffix(".gz").removesuffix(format_of(path))) for path in paths]
        whole = len(paths) > 1 and any(stem == name for _, stem in stems)
        if whole or len(set(stems)) < len(stems):
            raise DataError(
                f"{self.name} holds {paths[0].name} and {paths[1].name}, which may be copies of one table. "
                "Remove one or, if they are parts, number them all."
            )
        for path in paths:
            if format_of(path) in OTHER_FORMATS:
                raise DataError(f"{path.name} is in a format that is not read. Save it as CSV or Parquet.")
            try:
                yield from read_in_parts(path, self.settings.read_settings, columns)
            except DataError as error:
                # A header alone is a table with no rows. A file with nothing in it is an export that failed.
                if not str(error).endswith("has no rows of data."):
                    raise
