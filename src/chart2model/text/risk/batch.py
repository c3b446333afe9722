"""What a worker does with a batch of notes. It needs no data frames, which keeps a worker small."""

from collections.abc import Callable
from typing import Any, TypeVar

from chart2model.tables.settings import DateOrder
from chart2model.text.lexicon import Lexicon
from chart2model.text.note import Note
from chart2model.text.risk.tags import Reading, Tag, subject

Result = TypeVar("Result")
Tagging = Callable[[Reading], list[Tag]]


def applying_rules(
    lexicon: Lexicon, order: DateOrder | None, finish: Callable[[list[Reading]], Result]
) -> Callable[[list[Note]], Result]:
    from chart2model.text.risk.rules import RiskReader

    reader = RiskReader(lexicon)
    return lambda notes: finish(reader.read(notes, order))


def as_rows(tagging: Tagging, readings: list[Reading]) -> list[tuple[Any, ...]]:
    rows: list[tuple[Any, ...]] = []
    for reading in readings:
        note_id, text = reading.note[:2]
        sources = {(each.start, *subject(each)): each for each in reversed(reading.candidates)}
        for tag in tagging(reading):
            factor, indicator, time, start, end, score = tag
            if source := start is not None and sources.get((start, *subject(tag))):
                evidence = (text[start:end], " ".join(text[slice(*source.sentence)].split()), source.rule)
                rows.append((note_id, factor, indicator, time, start, end, *evidence, score))
            else:
                rows.append((note_id, factor, indicator, time, None, None, None, None, None, score))
    return rows


def as_xml(tagging: Tagging, readings: list[Reading]) -> list[tuple[str, bytes]]:
    from chart2model.text.i2b2 import file_name, to_xml

    return [(file_name(reading.note), to_xml(reading.note, tagging(reading))) for reading in readings]
