"""What a worker does with a batch of notes: their measurements, or their dates, as rows."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

from chart2model.tables.settings import DateOrder
from chart2model.text.lexicon import Lexicon
from chart2model.text.measurement import Measurement
from chart2model.text.measuring.finder import MeasurementFinder
from chart2model.text.note import Note
from chart2model.text.note_types import ByNoteType
from chart2model.text.passage import PassageReader, Passages

Row = tuple[Any, ...]
Work = Callable[[list[Note]], list[Row]]


def measuring(lexicon: Lexicon, order: DateOrder | None, wanted: tuple[str, ...]) -> Work:
    tools = ByNoteType(_tools, lexicon, wanted)
    return lambda notes: list(chain(*tools.each(notes, lambda tool, own: _values(tool[0].read(own, order), tool[1]))))


def dating(lexicon: Lexicon, order: DateOrder | None) -> Work:
    readers = ByNoteType(PassageReader, lexicon)
    return lambda notes: list(chain(*readers.each(notes, lambda reader, own: _dates(reader.read(own, order)))))


def _tools(lexicon: Lexicon, wanted: tuple[str, ...]) -> tuple[PassageReader, MeasurementFinder]:
    return PassageReader(lexicon), MeasurementFinder(lexicon, wanted or None)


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
        note_id, text = passage.note[:2]
        yield [
            (note_id, date, precision, when, days_ago, start, end, text[start:end])
            for start, end, when, date, precision, days_ago in passage.every_time()
            if date or days_ago is not None or text[start].isdigit()
        ]
