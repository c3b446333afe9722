"""From files to scores: reads the gold and the systems, and runs the rules where they are the system."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from chart2model.errors import DataError, StudyError
from chart2model.tables.read import Data
from chart2model.tables.settings import ReadSettings
from chart2model.text import i2b2
from chart2model.text.note import Note
from chart2model.text.risk.pipeline import by_the_rules
from chart2model.text.risk.tagger import load_tagger
from chart2model.text.risk.tags import tags_by_rule
from chart2model.text.scoring.gold import Gold, read_gold
from chart2model.text.scoring.labels import Labelling, read_labellings
from chart2model.text.scoring.mistakes import error_table
from chart2model.text.scoring.scores import Scores, scores_of
from chart2model.text.sources import read_notes


def score(
    gold: "Data | Sequence[Data]",
    *systems: Data,
    notes: "Data | None" = None,
    model: str | Path | None = None,
    errors: bool = False,
    expand_continuing: bool = False,
    seed: int = 0,
    lexicon: str | Path | None = None,
    workers: int | None = None,
    settings: ReadSettings | None = None,
) -> Scores:
    """Scores tags as the official scorer of the 2014 i2b2 task does, except that a missing note counts against.

    Each source is a table of labels or i2b2 XML. Several golds are labellers, who vote. With no system, or with a
    `model`, the rules are run on the `notes` and scored too. XML holds its own notes. `errors` asks for their list.
    """
    sources = as_list(gold)
    standard = read_gold(*sources)
    labellings = [labelling for source in systems for labelling in read_labellings(source)]
    texts = [notes] if notes is not None else list(filter(is_xml, [*sources, *systems]))
    taggers = {"rules": tags_by_rule} if model or not systems else {}
    if model:
        taggers["model"] = load_tagger(model).tags
    if taggers and not texts:
        raise StudyError("Name a system's tags to score, or give --notes for the rules to read.")
    tagged, kept = {name: Labelling(name) for name in taggers}, []
    if taggers or errors:
        for reading in by_the_rules(labelled_notes(texts, standard, settings), list, lexicon, workers, settings):
            for name, tags_of in taggers.items():
                tagged[name].add(reading.note, tags_of(reading))
            kept += [reading] if errors else []
    elif notes is not None:
        deque(labelled_notes(texts, standard, settings, dated=False), 0)  # only to learn their patients
    scores = scores_of(standard, [*labellings, *tagged.values()], expand_continuing=expand_continuing, seed=seed)
    return replace(scores, errors=error_table(scores, kept)) if errors else scores


def labelled_notes(
    sources: Sequence[Data], gold: Gold, settings: ReadSettings | None, dated: bool = True
) -> Iterator[list[Note]]:
    """Batches of the notes that have labels, each from the first source that has it. The gold learns its patient."""
    waiting = set(gold.notes)
    for source in sources:
        for batch in read_notes(source, settings, dated) if waiting else ():
            if notes := [note for note in batch if note.note_id in waiting]:
                waiting.difference_update(note.note_id for note in notes)
                gold.patients |= {note.note_id: note.patient_id for note in notes if note.patient_id}
                yield notes
    if sources and len(waiting) == len(gold.notes):
        raise DataError("None of the notes has labels. Check that note_id is written alike in both.")


def as_list(sources: "Data | Sequence[Data]") -> list[Data]:
    return list(sources) if isinstance(sources, list | tuple) else [sources]


def is_xml(source: Data) -> bool:
    return isinstance(source, str | Path) and bool(i2b2.xml_files(Path(source)))
