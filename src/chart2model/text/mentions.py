"""Finds a dictionary's terms in notes, each with its section and flags."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from chart2model.cores import in_order, usable_cores
from chart2model.tables.read import Data
from chart2model.tables.settings import ReadSettings
from chart2model.tables.write import check_format, write_in_parts
from chart2model.text.engine.compiling import Array
from chart2model.text.engine.phrases import Dictionary, dictionary
from chart2model.text.engine.scope import FLAGS
from chart2model.text.lexicon import Lexicon, load_lexicon
from chart2model.text.note import Note
from chart2model.text.note_types import ByNoteType
from chart2model.text.reader import Parsed, Reader
from chart2model.text.sources import Engine, on_spark, protect_inputs, read_notes
from chart2model.text.terms import Terms, read_terms

IN_HAND, SMALLEST_BATCH = 1_200_000, 100_000  # characters, over all threads and for one


class MentionFinder:
    """Matches do not overlap, unless their terms differ in the optional column `group`."""

    def __init__(self, terms: pl.DataFrame, lexicon: Lexicon) -> None:
        self.concepts = terms["concept"].unique().sort()
        numbered = terms.with_columns(number=pl.col("concept").rank("dense") - 1)
        groups = numbered.partition_by("group") if "group" in terms.columns else [numbered]
        self.groups = [dictionary(each["term"].to_list(), each["number"].to_numpy(), plurals=True) for each in groups]
        self.readers = ByNoteType(Reader, lexicon)
        self.cue_names = {
            reader: pl.Series([None, *reader.reasons], dtype=pl.String) for reader in self.readers.tools.values()
        }

    def find(self, notes: Sequence[Note]) -> pl.DataFrame:
        """A row for each mention, in order. `row` is the position of its note."""
        parts = []
        for reader, rows in self.readers.groups(notes):
            parsed = reader.read([notes[row].text for row in rows])
            parts += [self._find(parsed, terms, np.array(rows, np.int64)) for terms in self.groups]
        return parts[0] if len(parts) == 1 else pl.concat(parts).sort("row", "start", maintain_order=True)

    def _find(self, parsed: Parsed, terms: Dictionary, rows: Array) -> pl.DataFrame:
        reader = parsed.reader
        first, last, concept = parsed.find(terms)
        sentence, reasons = parsed.flag(first, last)
        note, start, end = parsed.locate(first, last)
        names = self.cue_names[reader]
        return pl.DataFrame(
            {
                "row": rows[note],
                "concept": self.concepts.gather(concept),
                "start": start,
                "end": end,
                "section": pl.Series(reader.sections, dtype=pl.String).gather(parsed.sentences.section[sentence]),
                **{flag: reasons[:, index] >= 0 for index, flag in enumerate(FLAGS)},
                **{f"{flag}_cue": names.gather(reasons[:, index] + 1) for index, flag in enumerate(FLAGS)},
            }
        )


def find_mentions(
    notes: Data,
    terms: Terms,
    *,
    lexicon: str | Path | None = None,
    workers: int | None = None,
    settings: ReadSettings | None = None,
    engine: Engine = "local",
) -> pl.DataFrame:
    """Every mention of the terms. `start` and `end` count code points in the note's original text.

    >>> notes = pl.DataFrame({"note_id": ["1"], "text": ["Wheezes but no hives."]})
    >>> find_mentions(notes, ["hives", "wheeze"]).select("concept", "start", "negated").rows()
    [('wheeze', 0, False), ('hives', 15, True)]
    """
    return pl.concat(_mentions(notes, terms, lexicon, workers, settings, engine))


def write_mentions(
    notes: Data,
    terms: Terms,
    out: str | Path,
    *,
    lexicon: str | Path | None = None,
    workers: int | None = None,
    settings: ReadSettings | None = None,
    engine: Engine = "local",
) -> int:
    """As `find_mentions`, in constant memory. Gives the number of rows."""
    check_format(Path(out))
    protect_inputs(Path(out), notes, terms, lexicon)
    return write_in_parts(_mentions(notes, terms, lexicon, workers, settings, engine), Path(out))


def _mentions(
    source: Data,
    terms: Terms,
    lexicon: str | Path | None,
    workers: int | None,
    settings: ReadSettings | None,
    engine: Engine,
) -> Iterator[pl.DataFrame]:
    prepare = partial(_finding, read_terms(terms), load_lexicon(lexicon))
    if engine == "spark":
        yield from on_spark(prepare, source)
        return
    threads = workers or usable_cores()
    batches = read_notes(source, settings, dated=False, size=max(IN_HAND // threads, SMALLEST_BATCH))
    with ThreadPoolExecutor(threads) as pool:
        yield from in_order(pool, prepare(), batches, threads)


def _finding(terms: pl.DataFrame, lexicon: Lexicon) -> Callable[[list[Note]], pl.DataFrame]:
    finder = MentionFinder(terms, lexicon)

    def find(notes: list[Note]) -> pl.DataFrame:
        found = finder.find(notes)
        ids = pl.Series("note_id", [note.note_id for note in notes], pl.String)
        return found.select(ids.gather(found["row"]), pl.exclude("row"))

    return find
