"""Recognises the format of a set of records, and reads it unless the cache has it already."""

import atexit
import json
import logging
import re
import tempfile
from collections.abc import Collection, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, TypeAlias

from chart2model.errors import DataError
from chart2model.records.cache import cache_root, digest, discard, fingerprint, kept, software
from chart2model.records.data_frames import written_out
from chart2model.records.folder import (
    OTHER_FORMATS,
    TABLE_FORMATS,
    Folder,
    Tables,
    table_files,
    unpacked,
    visible_files,
)
from chart2model.records.ingest import ingest
from chart2model.records.source import Format, RecordSettings, Source
from chart2model.records.store import MANIFEST, Records
from chart2model.tables.read import format_of

Where: TypeAlias = str | Path | Records | Mapping[str, Any]

log = logging.getLogger(__name__)
_accounted_for: set[Path] = set()  # a command may open the same records twice

KEY_TABLES: dict[str, Format] = {"patients": "plain", "person": "omop", "demographic": "sentinel"}


def is_url(where: object) -> bool:
    """Anything that may hold a password, also after `Path` has dropped one of its slashes."""
    return isinstance(where, str | Path) and re.search(r"(?i)[a-z][a-z0-9]:/|password=", str(where)) is not None


def is_records(where: object) -> bool:
    """Whether this names records, rather than a table or a folder of notes."""
    if isinstance(where, Records | Mapping) or is_url(where):
        return True
    if not isinstance(where, str | Path):
        return False
    path = Path(where)
    return path.suffix.lower() == ".zip" or (path.is_dir() and _recognise(path) is not None)


def open_records(where: Where, settings: RecordSettings | None = None, *, cache: str | Path | None = None) -> Records:
    """Opens a folder, a zip file, a database's URL, or polars, pandas or Spark data frames by their tables' names.

    Files and databases are read again only when they have changed.
    """
    if isinstance(where, Records):
        return where
    settings = settings or RecordSettings()
    if isinstance(where, Mapping):
        with written_out(where, cache_root(cache)) as folder:
            size = sum(file.stat().st_size for file in visible_files(folder))
            records = _read(folder, "The data frames", f"{folder.name}-read", "", size, settings, cache)
        atexit.register(discard, records.folder.parent)  # no later run can use this copy
        return records
    if is_url(where):
        from chart2model.records.database import open_database

        with open_database(str(where), settings) as database:
            return _read(database, database.name, database.identity, database.state(), 0, settings, cache)
    path = Path(where).expanduser().resolve()
    if not path.exists():
        raise DataError(f"Cannot find the records at {where}. Check the path.")
    # Only tables count, so that a study file or a report that is saved among them changes nothing.
    files = [
        file
        for file in visible_files(path)
        if file == path or format_of(file) in (*TABLE_FORMATS, *OTHER_FORMATS, ".json")
    ]
    size = sum(file.stat().st_size for file in files)
    records = _read(path, path.name, digest(path), fingerprint(files), size, settings, cache)
    unused = [file for name, own in table_files(path).items() if name in records.account.unused for file in own]
    return replace(records, files=tuple(set(files) - set(unused)))


def _read(
    place: Path | Tables,
    name: str,
    identity: str,
    state: str,
    size: int,
    settings: RecordSettings,
    cache: str | Path | None,
) -> Records:
    def fill(folder: Path) -> None:
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            source = _source(place, name, settings, Path(scratch))
            manifest = ingest(source, folder, size)
        (folder / MANIFEST).write_text(json.dumps(manifest | {"account": asdict(source.account)}), encoding="utf-8")

    reading = digest(settings.model_dump())
    folder, from_cache = kept(cache_root(cache), identity, digest(state, software()), reading, fill)
    records = Records(folder, name, from_cache, settings.date_order)
    if folder not in _accounted_for:
        log.info("%s", "\n  ".join([records.headline, *records.account.lines()]))
    _accounted_for.add(folder)
    return records


def _by_tables(names: Collection[str]) -> Format | None:
    from chart2model.records.sentinel import role_of

    roles = {*names, *map(role_of, names)}
    return next((format for table, format in KEY_TABLES.items() if table in roles), None)


def _recognise(path: Path) -> Format | None:
    from chart2model.records.fhir_files import holds_resources

    tables = table_files(path)
    if format := _by_tables(tables):
        return format
    if any(format_of(file) == ".parquet" for file in tables.get("data", ())):
        return "meds"
    return "fhir" if any(map(holds_resources, visible_files(path))) else None


def _source(place: Path | Tables, name: str, settings: RecordSettings, scratch: Path) -> Source:
    from chart2model.records import fhir, meds, omop, plain, sentinel

    place = unpacked(place, scratch) if isinstance(place, Path) else place
    format = (
        settings.format
        or _by_tables(settings.names)
        or (_recognise(place) if isinstance(place, Path) else _by_tables(place.names))
    )
    if format is None:
        raise DataError(
            f"{name} is not records in a known format. Expected a folder with the table patients (plain tables), "
            "person (OMOP) or demographic (Sentinel), with data/*.parquet (MEDS), or with FHIR .ndjson files."
        )
    if format in ("fhir", "meds"):
        if not isinstance(place, Path):
            raise DataError(f"{format.upper()} records are read from files, not from a database.")
        return (fhir.Fhir if format == "fhir" else meds.Meds)(place, settings, scratch)
    tables = Folder(place, name, settings) if isinstance(place, Path) else place
    if format == "plain":
        return plain.Plain(tables, settings, scratch)
    return (omop.Omop if format == "omop" else sentinel.Sentinel)(tables, settings, scratch)
