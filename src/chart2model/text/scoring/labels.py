"""Reads note-level tags from a table, or from i2b2 XML."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import polars as pl

from chart2model.errors import DataError, counted
from chart2model.tables.read import Data, read_table
from chart2model.tables.table import Table, fold
from chart2model.text import i2b2
from chart2model.text.note import Note
from chart2model.text.risk.tags import TIMES, Tag
from chart2model.text.scoring.keys import CONTINUING, INDICATORS, Key, canonical, is_listed

COLUMNS = ("note_id", "factor", "indicator", "time")
LABELLER_COLUMNS = ("labeller", "labeler", "annotator", "system")
FORMULA_GUARD = r"^'([=+\-@])"  # as our own CSV files have it


class Evidence(NamedTuple):
    start: int | None
    end: int | None
    text: str | None


@dataclass
class Labelling:
    """What one system or labeller says of each note."""

    name: str
    notes: dict[str, dict[Key, Evidence | None]] = field(default_factory=dict)
    patients: dict[str, str] = field(default_factory=dict)  # by note, where the source says
    notices: list[str] = field(default_factory=list)

    def add(self, note: Note, tags: Iterable[Tag]) -> None:
        """A note as the rules or a model tag it."""
        self.notes[note.note_id] = {
            canonical(tag.factor, tag.indicator, tag.time): _marked(tag, note.text[tag.start : tag.end]) for tag in tags
        }
        if note.patient_id:
            self.patients[note.note_id] = note.patient_id


class _Row(NamedTuple):
    labeller: str | None
    note_id: str
    patient_id: str | None
    key: Key | None  # None names a note that need have no tags
    evidence: Evidence | None
    place: str


def read_labellings(source: Data) -> list[Labelling]:
    """One for each labeller or system in the source: by a table's column, or by the endings of the files' names."""
    if not isinstance(source, str | Path):
        return _gathered("table", _table_rows(source))
    path = Path(source)
    files = i2b2.xml_files(path)
    if path.is_dir() and not files:
        raise DataError(f"{path} holds no .xml files. Give a folder of i2b2 files, or a table of labels.")
    name = path.resolve().name if path.is_dir() else Path(path.name.removesuffix(".gz")).stem
    return _gathered(name, _xml_rows(files) if files else _table_rows(path))


def _gathered(name: str, rows: Iterable[_Row]) -> list[Labelling]:
    labellings: dict[str | None, Labelling] = {}
    unlisted = defaultdict(list)
    for labeller, note_id, patient_id, key, evidence, place in rows:
        if labeller not in labellings:
            labellings[labeller] = Labelling(labeller or name)
        tags = labellings[labeller].notes.setdefault(note_id, {})
        if patient_id:
            labellings[labeller].patients[note_id] = patient_id
        if key:
            tags[key] = tags.get(key) or evidence
            if not is_listed(key):
                unlisted[labeller].append(place)
    for labeller, places in unlisted.items():
        labellings[labeller].notices.append(
            f"{labellings[labeller].name}: an indicator or time outside the task's lists in "
            f"{counted(len(places), 'tag')} (first: {places[0]}). Such a tag matches only the same spelling."
        )
    return list(labellings.values())


def _xml_rows(files: list[Path]) -> Iterable[_Row]:
    seen = set()
    for file in files:
        note, system, tags, texts = i2b2.read_document(file)
        if (system, note.note_id) in seen:
            raise DataError(f"{file} repeats note {note.note_id}. Keep one file for each note.")
        seen.add((system, note.note_id))
        yield _Row(system, note.note_id, note.patient_id, None, None, file.name)
        for tag, text in zip(tags, texts, strict=True):
            key = canonical(tag.factor, tag.indicator, tag.time)
            yield _Row(system, note.note_id, None, key, _marked(tag, text), file.name)


def _marked(tag: Tag, text: str | None) -> Evidence | None:
    return None if tag.start is None else Evidence(tag.start, tag.end, text)


def _table_rows(source: Data) -> Iterable[_Row]:
    table = read_table(source, expect=(*COLUMNS, "patient_id"))
    note_ids, factors, indicators, times = (table.text(column) for column in COLUMNS)
    note_ids = note_ids.str.replace(FORMULA_GUARD, "$1")
    factors, indicators = _as_listed(factors, INDICATORS), _as_listed(indicators, chain(*INDICATORS.values()))
    times = _as_listed(times, (*TIMES, CONTINUING))
    tagged = factors.is_not_null() | indicators.is_not_null()
    unknown = tagged & ~factors.is_in(list(INDICATORS)).fill_null(False)
    table.refuse("note_id", tagged & note_ids.is_null(), "no id", "Give each tag its note's id.")
    table.refuse("factor", unknown, "an unknown factor", f"Use {', '.join(INDICATORS)}.")
    table.refuse("indicator", tagged & indicators.is_null(), "no indicator", "Fill it in, or remove the row.")
    if note_ids.is_null().all():
        raise DataError(f"{table.source} names no notes. Fill in its note_id column.")
    labellers = _optional(table, *LABELLER_COLUMNS)
    if not labellers.is_null().all():
        table.refuse(labellers.name, tagged & labellers.is_null(), "no name", "Say whose tag each row is.")
    starts, ends = (_optional(table, column).cast(pl.Int64, strict=False) for column in ("start", "end"))
    texts = _optional(table, "evidence").str.replace(FORMULA_GUARD, "$1")
    columns = (table.row_numbers, labellers, note_ids, _optional(table, "patient_id"), factors, indicators, times)
    for row, labeller, note_id, patient, factor, indicator, time, start, end, text in zip(
        *(column.to_list() for column in (*columns, starts, ends, texts)), strict=True
    ):
        if note_id is not None:
            key = canonical(factor, indicator, time) if factor else None
            evidence = Evidence(start, end, text) if text or start is not None else None
            yield _Row(labeller, note_id, patient, key, evidence, f"row {row}")


def _as_listed(cells: pl.Series, names: Iterable[str]) -> pl.Series:
    """In the task's own spelling, where only case, spacing, underscores or a full stop differ from it."""
    listed = {_bare(name): name for name in names}
    typed = cells.drop_nulls().unique().to_list()
    spelled = ["+".join(listed.get(_bare(part), fold(part)) for part in each.split("+")) for each in typed]
    return cells.replace(typed, spelled)


def _bare(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", fold(name)))


def _optional(table: Table, *names: str) -> pl.Series:
    name = next(filter(table.has, names), None)
    return table.text(name) if name else pl.repeat(None, len(table), dtype=pl.String, eager=True)
