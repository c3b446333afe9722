"""What a worker does with a batch of notes: their measurements, or their dates, as rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from chart2model.tables.settings import DateOrder
from chart2model.text.dates import DateWords
from chart2model.text.lexicon import Lexicon
from chart2model.text.measurement import Measurement
from chart2model.text.measuring.finder import MeasurementFinder
from chart2model.text.note import Note
from chart2model.text.passage import Passages
from chart2model.text.reader import Reader, by_note_type

Row = tuple[Any, ...]


@dataclass(frozen=True)
class Job:
    lexicon: Lexicon
    date_order: DateOrder | None
    wanted: tuple[str, ...] | None  # None asks for dates

    def __call__(self) -> Callable[[list[Note]], list[Row]]:
        lexicons = {kind: self.lexicon.for_note_type(kind) for kind in (None, *self.lexicon.note_types)}
        tools = {
            kind: (Reader(each), DateWords(each), MeasurementFinder(each, self.wanted or None))
            for kind, each in lexicons.items()
        }

        def work(notes: list[Note]) -> list[Row]:
            found: dict[int, list[Row]] = {}
            for kind, rows in by_note_type(notes, tools).items():
                reader, date_words, finder = tools[kind]
                own = [notes[row] for row in rows]
                passages = Passages(reader.read([note.text for note in own]), own, date_words, self.date_order)
                found |= zip(rows, _dates(passages) if self.wanted is None else _values(passages, finder), strict=True)
            return [row for position in sorted(found) for row in found[position]]

        return work


def _values(passages: Passages, finder: MeasurementFinder) -> Iterator[list[Row]]:
    standard = {name: each.units[0].name if each.units else None for name, each in finder.grammar.definitions.items()}

    def row(note: Note, each: Measurement) -> Row:
        written = (each.comparator, each.value, each.second_value, each.unit)
        converted = (each.standard_value, None if each.standard_value is None else standard[each.name])
        place = (each.from_table, each.start, each.end, note.text[each.start : each.end])
        return (note.note_id, each.name, *written, *converted, each.date, each.date_precision, each.when, *place)

    for passage, measurements in zip(passages.each, finder.find(passages), strict=True):
        yield [row(passage.note, each) for each in measurements]


def _dates(passages: Passages) -> Iterator[list[Row]]:
    for passage in passages.each:
        note, times = passage.note, passage.calendar.times(0, len(passage.text))
        yield (
            [
                (
                    note.note_id,
                    time.date,
                    time.precision,
                    time.when,
                    time.days_ago,
                    time.start,
                    time.end,
                    note.text[time.start : time.end],
                )
                for time in times
                if time.date or time.days_ago is not None or note.text[time.start].isdigit()
            ]
        )
