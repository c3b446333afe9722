"""Reads note-level tags from a table, or from i2b2 XML."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from chart2model.errors import DataError
from chart2model.tables.read import Data, read_table
from chart2model.text import i2b2
from chart2model.text.scoring.keys import INDICATORS, Key, canonical, expanded, is_listed

COLUMNS = ("note_id", "factor", "indicator", "time")


@dataclass
class Labelling:
    """What one system or labeller says of each note. "continuing" is not yet expanded."""

    name: str
    notes: dict[str, dict[Key, str | None]] = field(default_factory=dict)  # each tag, with its evidence
    patients: dict[str, str] = field(default_factory=dict)  # by note, where the source says
    unlisted: list[str] = field(default_factory=list)  # the row or file of each tag with a value outside the lists

    def add(self, note_id: str, key: Key, evidence: str | None, place: str) -> None:
        tags = self.notes[note_id]
        tags[key] = tags.get(key) or evidence
        if not is_listed(key):
            self.unlisted.append(place)


def read_labels(source: Data) -> dict[str, set[Key]]:
    """Each note's (factor, indicator, time) tags, with "continuing" as its three times.

    `source` is a table of note_id, factor, indicator and time, a folder of i2b2 XML, or one XML file.
    """
    notes = read_labelling(source).notes
    return {note_id: {each for key in tags for each in expanded(key)} for note_id, tags in notes.items()}


def read_labelling(source: Data) -> Labelling:
    first, *others = read_systems(source)
    for other in others:
        if twice := first.notes.keys() & other.notes.keys():
            raise DataError(f"{source} has several files for note {min(twice)}. Give each labeller a folder.")
        first.notes |= other.notes
        first.patients |= other.patients
        first.unlisted += other.unlisted
    return first


def read_systems(source: Data) -> list[Labelling]:
    """As with the official scorer, a folder holds one system for each ending of its files' names."""
    if not isinstance(source, str | Path):
        return [_from_table("table", source)]
    path = Path(source)
    name = path.absolute().name if path.is_dir() else Path(path.name.removesuffix(".gz")).stem
    if not path.is_dir():
        return _from_xml(name, [path]) if path.suffix.lower() == ".xml" else [_from_table(name, path)]
    # Copies from macOS come with hidden "._" twins.
    files = sorted(file for file in path.glob("[!.]*") if file.suffix.lower() == ".xml")
    if not files:
        raise DataError(f"{path} holds no .xml files. Give a folder of i2b2 files, or a table of labels.")
    return _from_xml(name, files)


def _from_xml(name: str, files: list[Path]) -> list[Labelling]:
    systems: dict[str, Labelling] = defaultdict(lambda: Labelling(name))
    for file in files:
        note, suffix, tags, evidence = i2b2.read_document(file)
        system = systems[suffix]
        if note.note_id in system.notes:
            raise DataError(f"{file} repeats note {note.note_id}. Keep one file for each note.")
        system.notes[note.note_id] = {}
        if note.patient_id:
            system.patients[note.note_id] = note.patient_id
        for tag, text in zip(tags, evidence, strict=True):
            system.add(note.note_id, canonical(tag.factor, tag.indicator, tag.time), text, file.name)
    if len(systems) > 1:
        for suffix, system in systems.items():
            system.name = suffix or name
    return list(systems.values())


def _from_table(name: str, source: Data) -> Labelling:
    table = read_table(source, expect=COLUMNS)
    note_ids, factors, indicators, times = (table.text(column) for column in COLUMNS)
    factors = factors.str.to_uppercase().str.replace_all(r"\s+", "_")
    indicators, times = (
        cells.str.replace_all(r"\s+", " ").str.replace_all(r" ?\+ ?", "+") for cells in (indicators, times)
    )
    # A row with only an id is a note with no tags.
    tagged = factors.is_not_null() | indicators.is_not_null()
    unknown = tagged & ~factors.is_in(list(INDICATORS)).fill_null(False)
    table.refuse("note_id", tagged & note_ids.is_null(), "no id", "Give each tag its note's id.")
    table.refuse("factor", unknown, "an unknown factor", f"Use {', '.join(INDICATORS)}.")
    table.refuse("indicator", tagged & indicators.is_null(), "no indicator", "Fill it in, or remove the row.")
    patients, evidence = (
        table.text(column) if table.has(column) else pl.repeat(None, len(table), eager=True)
        for column in ("patient_id", "evidence")
    )
    labelling = Labelling(name)
    rows = zip(table.row_numbers, note_ids, factors, indicators, times, patients, evidence, strict=True)
    for row, note_id, factor, indicator, time, patient, text in rows:
        if note_id is None:
            continue
        labelling.notes.setdefault(note_id, {})
        if patient:
            labelling.patients[note_id] = patient
        if factor:
            labelling.add(note_id, canonical(factor, indicator, time), text, f"row {row}")
    if not labelling.notes:
        raise DataError(f"{table.source} names no notes. Fill in its note_id column.")
    return labelling
