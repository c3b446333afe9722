"""Notes from a table, or from a folder of text files or i2b2 XML, a batch at a time."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import repeat
from pathlib import Path
from typing import Any, Literal, TypeVar

import polars as pl

from chart2model.errors import DataError, counted
from chart2model.tables.batches import batched_by_size
from chart2model.tables.dates import read_dates
from chart2model.tables.files import refuse_to_overwrite
from chart2model.tables.labels import read_patients
from chart2model.tables.read import Data, format_of, read_in_parts, read_text
from chart2model.tables.settings import ReadSettings
from chart2model.tables.table import Table
from chart2model.text.note import Note

Result = TypeVar("Result")
Engine = Literal["local", "spark"]

BATCH_SIZE = 400_000  # characters
NOTE_OVERHEAD = 100
LONGEST_NOTE, LARGEST_NOTE_FILE = 50_000_000, 100_000_000  # characters; bytes
TELLING_LENGTHS = {0: "no text", 32_767: "text that ends where Excel cuts a cell short"}
DATE_COLUMNS = ("date", "note_date")
NOTE_FILES = (".txt", ".text", ".xml")


def read_notes(
    source: Data, settings: ReadSettings | None = None, dated: bool = True, size: int = BATCH_SIZE
) -> Iterator[list[Note]]:
    """Batches of notes in the source's order. Unless `dated`, a table's dates are not read, and so not questioned."""
    name = source_name(source)
    if isinstance(source, str | Path) and _is_records(source):
        notes = _from_records(source)
    elif isinstance(source, str | Path) and (Path(source).is_dir() or format_of(Path(source)) == ".xml"):
        notes = _from_files(Path(source))
    else:
        notes = _from_table(source, settings or ReadSettings(), dated)
    ids, lengths = pl.Series(dtype=pl.String), Counter[int]()
    for batch in batched_by_size(notes, lambda note: len(note.text) + NOTE_OVERHEAD, size):
        if len(batch[-1].text) > LONGEST_NOTE:
            raise DataError(f'{name}: note "{batch[-1].note_id[:80]}" has over {LONGEST_NOTE:,} characters. Split it.')
        own = pl.Series([note.note_id for note in batch], dtype=pl.String)
        _refuse_repeats(name, own)
        ids.append(own)
        lengths.update(length for note in batch if (length := len(note.text)) in TELLING_LENGTHS)
        yield batch
    _refuse_repeats(name, ids)
    for length, count in lengths.items():
        logging.getLogger(__name__).warning(
            "%s: %s in %s of %s.", name, TELLING_LENGTHS[length], f"{count:,}", counted(len(ids), "note")
        )
    if ids.is_empty():
        raise DataError(
            f"{name} holds no notes. Give a table with note_id and text, or a folder of .txt or .xml files."
        )


def source_name(source: Data) -> str:
    is_path = isinstance(source, str | Path) and "://" not in str(source)  # an address may hold a password
    return Path(str(source)).name if is_path else "The data"


def on_spark(prepare: Callable[[], Callable[[list[Note]], Result]], records: Data) -> Iterator[Result]:
    """As `map(prepare(), read_notes(records))`, with `prepare` called once for each shard."""
    from chart2model.records.spark_notes import notes_on_spark

    def prepare_for_rows() -> Callable[[Any], Result]:
        work = prepare()
        return lambda rows: work([Note(*row) for row in rows])

    return notes_on_spark(prepare_for_rows, records)


def protect_inputs(out: Path, *inputs: object) -> None:
    """As `refuse_to_overwrite`, also for the files that are read from a folder."""
    refuse_to_overwrite(out, *inputs)
    for source in inputs:
        if isinstance(source, str | Path) and out.is_file() and out.resolve().is_relative_to(Path(source).resolve()):
            if _is_records(source):
                from chart2model.records.opening import open_records

                refuse_to_overwrite(out, *open_records(source).files)
            elif format_of(out) in NOTE_FILES:
                refuse_to_overwrite(out, out)


def _refuse_repeats(name: str, ids: pl.Series) -> None:
    if ids.n_unique() < len(ids):
        first = ids.filter(ids.is_duplicated())[0]
        raise DataError(f'{name}: the note id "{first[:80]}" is a duplicate. Give each note an id of its own.')


def _is_records(source: str | Path) -> bool:
    if Path(source).is_file() and format_of(Path(source)) != ".zip":
        return False
    from chart2model.records.opening import is_records

    return is_records(source)


def _from_records(source: str | Path) -> Iterator[Note]:
    from chart2model.records.opening import open_records

    for frame in open_records(source).notes():
        yield from map(Note._make, frame.select(Note._fields).iter_rows())


def _from_files(source: Path) -> Iterator[Note]:
    """A note's id is its path within the folder, without the extension."""
    from chart2model.text.i2b2 import read_note

    passed_over, previous = Counter[str](), None
    for path in sorted(source.rglob("*")) if source.is_dir() else [source]:
        relative = path.relative_to(source) if source.is_dir() else Path(path.name)
        if any(part.startswith((".", "~$")) for part in relative.parts) or path.is_dir():
            continue
        if format_of(path) not in NOTE_FILES:
            passed_over[format_of(path) or "no extension"] += 1
        elif re.search("[\ud800-\udfff]", str(relative)):
            raise DataError(f"{source.name} holds a file whose name is not UTF-8. Rename it.")
        elif format_of(path) == ".xml":
            if (note := read_note(path)) != previous:  # each labeller of a note has a file of their own
                yield (previous := note)
        else:
            yield Note(
                Path(relative.as_posix().removesuffix(".gz")).with_suffix("").as_posix(),
                read_text(path, LARGEST_NOTE_FILE),
            )
    if passed_over:
        kinds = ", ".join(f"{kind[:12]}: {count:,}" for kind, count in passed_over.most_common(5))
        logging.getLogger(__name__).warning("%s: only .txt and .xml files are read. Left out: %s.", source.name, kinds)


def _from_table(source: Data, settings: ReadSettings, dated: bool) -> Iterator[Note]:
    for table in read_in_parts(source, settings, expect=("note_id", "text", "patient_id", "note_type", *DATE_COLUMNS)):
        ids = table.text("note_id", keep=("na", "n/a", "nan", "null"))
        table.refuse("note_id", ids.is_null(), "no id", "Give each note an id.")
        texts = table.column("text").cast(pl.String).fill_null("")
        dates = None
        if dated and (name := next(filter(table.has, DATE_COLUMNS), None)):
            dates, settings = _dates(replace(table, settings=settings), name)
        patients = _optional(table, "patient_id")
        if patients is not None and patients.str.contains("+", literal=True).any():
            read_patients(table.filter(patients.is_not_null()), "patient_id")  # refuses ids rounded to 1.2E+11
        optional = (patients, dates, _optional(table, "note_type"))
        columns = (repeat(None) if column is None else column.to_list() for column in (ids, texts, *optional))
        yield from map(Note, *columns)


def _optional(table: Table, name: str) -> pl.Series | None:
    return table.text(name) if table.has(name) else None


def _dates(table: Table, name: str) -> tuple[pl.Series, ReadSettings]:
    """Also the settings for the parts that follow: the order of day and month that this part shows holds for them."""
    dates, settings = read_dates(table, name), table.settings
    leading = table.text(name).str.extract(r"^(\d{1,2})[-/. ]\d").cast(pl.Int8)
    telling = leading.is_not_null() & (dates.dt.day() != dates.dt.month())
    if settings.date_order is None and telling.any():
        day_first = (leading == dates.dt.day()).filter(telling).all()
        settings = replace(settings, date_order="day-first" if day_first else "month-first")
    return dates, settings
