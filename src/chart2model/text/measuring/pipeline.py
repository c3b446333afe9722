"""From a source of notes to a table of their measurements, or of their dates."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from chart2model.errors import StudyError
from chart2model.tables.read import Data
from chart2model.tables.settings import DateOrder, ReadSettings
from chart2model.text.frames import frame_of
from chart2model.text.lexicon import Lexicon, load_lexicon
from chart2model.text.lexicon.patterns import LONGEST_PHRASE
from chart2model.text.measuring.batch import Work, dating, measuring
from chart2model.text.measuring.definitions import read_definitions
from chart2model.text.processes import in_processes
from chart2model.text.sources import read_notes

DATED = {"date": pl.Date, "date_precision": pl.String, "when": pl.String}
EVIDENCE = {"start": pl.Int64, "end": pl.Int64, "evidence": pl.String}
MEASUREMENT_COLUMNS = {
    **dict.fromkeys(("note_id", "measurement", "comparator"), pl.String),
    **{"value": pl.Float64, "second_value": pl.Float64, "unit": pl.String},
    **{"standard_value": pl.Float64, "standard_unit": pl.String, **DATED, "from_table": pl.Boolean, **EVIDENCE},
}
DATE_COLUMNS = {"note_id": pl.String, **DATED, "days_ago": pl.Int64, **EVIDENCE}


def find_measurements(
    notes: Data,
    names: Sequence[str] = (),
    *,
    lexicon: str | Path | None = None,
    workers: int | None = None,
    settings: ReadSettings | None = None,
) -> pl.DataFrame:
    """The values in prose and in lab tables. `names` picks measurements, and may name new ones.

    >>> notes = pl.DataFrame({"note_id": ["1"], "text": ["Lipase >1,200 U/L (ref 13-60)."]})
    >>> find_measurements(notes, ["lipase"]).select("comparator", "value", "unit").rows()
    [('>', 1200.0, 'U/L')]
    """
    return pl.concat(measurement_parts(notes, names, lexicon, workers, settings))


def find_dates(
    notes: Data, *, lexicon: str | Path | None = None, workers: int | None = None, settings: ReadSettings | None = None
) -> pl.DataFrame:
    """Absolute dates, and those relative to the note's own.

    >>> notes = pl.DataFrame({"note_id": ["1"], "date": ["2024-03-10"], "text": ["Fell 3 days ago."]})
    >>> find_dates(notes)["date"].to_list()
    [datetime.date(2024, 3, 7)]
    """
    return pl.concat(date_parts(notes, lexicon, workers, settings))


def measurement_parts(
    notes: Data, names: Sequence[str], lexicon: str | Path | None, workers: int | None, settings: ReadSettings | None
) -> Iterator[pl.DataFrame]:
    own, wanted = _defining(load_lexicon(lexicon), [names] if isinstance(names, str) else names)
    return _parts(notes, partial(measuring, own, wanted=wanted), MEASUREMENT_COLUMNS, workers, settings)


def date_parts(
    notes: Data, lexicon: str | Path | None, workers: int | None, settings: ReadSettings | None
) -> Iterator[pl.DataFrame]:
    return _parts(notes, partial(dating, load_lexicon(lexicon)), DATE_COLUMNS, workers, settings)


def _defining(lexicon: Lexicon, names: Sequence[str]) -> tuple[Lexicon, tuple[str, ...]]:
    if not all(0 < len(name.strip()) <= LONGEST_PHRASE for name in names):
        raise StudyError(f"A measurement's name must have from 1 to {LONGEST_PHRASE} characters.")
    definitions = read_definitions(lexicon)
    known = {each.lower(): name for name, definition in definitions.items() for each in (*definition.names, name)}
    new = {name: {"names": [name]} for name in names if name.lower() not in known}
    tables = {**lexicon.tables, "measurements": {**lexicon.tables["measurements"], **new}}
    return Lexicon(tables, lexicon.source) if new else lexicon, tuple(known.get(name.lower(), name) for name in names)


def _parts(
    notes: Data,
    prepare: Callable[[DateOrder | None], Work],
    columns: dict[str, Any],
    workers: int | None,
    settings: ReadSettings | None,
) -> Iterator[pl.DataFrame]:
    job = partial(prepare, settings.date_order if settings else None)
    return (frame_of(rows, columns) for rows in in_processes(job, read_notes(notes, settings), workers))
