"""Finds the measurements in a batch of notes."""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise

import numpy as np

from chart2model.text.lexicon import Lexicon
from chart2model.text.measurement import Measurement
from chart2model.text.measuring.lab_tables import LabTables
from chart2model.text.measuring.prose import read_prose
from chart2model.text.measuring.quantities import Grammar, Quantity
from chart2model.text.measuring.value_times import inherited_time
from chart2model.text.passage import Hit, Passage, Passages, Vocabulary

BLOOD_PRESSURE, OTHER = "blood_pressure", "~other"
PAIR = re.compile(r"(?:(?<![\w./])|(?<=bp))(\d{2,3}) ?/ ?(\d{2,3})(?![\d/]|\.\d| ?(?:mg|mcg|insulin))( ?mm ?hg)?")
LEAST_PULSE_PRESSURE = 15


class MeasurementFinder:
    def __init__(self, lexicon: Lexicon, wanted: Collection[str] | None = None) -> None:
        self.grammar = Grammar(lexicon)
        self.wanted = frozenset(self.grammar.definitions if wanted is None else wanted)
        names = {name: definition.names for name, definition in self.grammar.definitions.items()}
        self.names = Vocabulary({**names, OTHER: self.grammar.other_names})
        # A name must be read if its values may turn out to be wanted.
        renamed = {name for name, each in self.grammar.definitions.items() if self.wanted & each.becomes.keys()}
        self.sought = self.wanted | renamed

    def find(self, passages: Passages) -> list[list[Measurement]]:
        """By note, in order."""
        found = []
        for passage, names, strokes in zip(passages.each, passages.hits(self.names), _strokes(passages), strict=True):
            names = self._without_qualifiers(passage, names)
            own = {(each.start, each.value): each for each in self._named(passage, names)}
            if strokes and BLOOD_PRESSURE in self.wanted:
                own = {
                    (each.start, each.value): each
                    for each in self._bare_pressures(passage, names, strokes, own.values())
                } | own
            found.append([each for _, each in sorted(own.items()) if each.name in self.wanted])
        return found

    def _without_qualifiers(self, passage: Passage, names: list[Hit]) -> list[Hit]:
        """In "glucose 140 fasting and 210 later", "fasting" is not the name of what follows."""
        kept = names[:1]
        for name in names[1:]:
            previous = self.grammar.definitions.get(min(kept[-1].kinds)) if kept[-1].sentence == name.sentence else None
            patterns = previous.becomes.values() if previous else ()
            if not any(pattern.fullmatch(passage.text, name.start, name.end) for pattern in patterns):
                kept.append(name)
        return kept

    def _named(self, passage: Passage, names: list[Hit]) -> Iterator[Measurement]:
        tables = None
        for index, name in enumerate(names):
            if self.sought.isdisjoint(name.kinds) or name.other_person:
                continue
            definition = self.grammar.definitions[min(name.kinds & self.sought)]
            tables = tables or LabTables(self.grammar, passage, names)
            if (tabled := tables.read(name, definition)) is not None:
                yield from tabled
                continue
            since = names[index - 1].end if index else 0
            limit = names[index + 1].start if index + 1 < len(names) else len(passage.text)
            yield from read_prose(self.grammar, passage, name, definition, since, limit)

    def _bare_pressures(
        self, passage: Passage, names: list[Hit], strokes: list[int], known: Collection[Measurement]
    ) -> Iterator[Measurement]:
        """Pairs such as 150/92 that have no name beside them, among vital signs."""
        text, grammar = passage.text, self.grammar
        taken = {position for each in known for position in range(each.start, each.end)}
        excluded = {name.sentence for name in names if name.other_person or name.hypothetical == "condition"}
        for stroke in strokes:
            if stroke in taken or not (pair := PAIR.search(text, max(stroke - 4, 0), stroke + 14)):
                continue
            sentence = passage.sentence_at(stroke)
            start, section = max(passage.starts[sentence], stroke - 150), passage.sections[sentence] or ""
            quantity = Quantity(*pair.span(), float(pair[1]), None, float(pair[2]), None, None, None)
            definition = grammar.definitions[BLOOD_PRESSURE]
            if (
                not grammar.fits(definition, quantity)
                or int(pair[1]) - int(pair[2]) < LEAST_PULSE_PRESSURE
                or int(pair[1]) < 80
            ):
                continue
            lead = re.split(r"[,;()]", text[max(start, pair.start() - 50) : pair.start()])[-1]
            if (
                sentence in excluded
                or "medications" in section
                or re.search(r"[<>≤≥]|below|under|than|\bif\b", lead)
                or grammar.names_goal(lead)
            ):
                continue
            if (
                pair[3]
                or section == "examination"
                or grammar.vital_signs.search(text, start, min(passage.ends[sentence], stroke + 40))
            ):
                time = inherited_time(passage, sentence, pair.start())
                yield from grammar.measurements(definition, quantity, None, time, False)


def _strokes(passages: Passages) -> list[list[int]]:
    """By note, where a stroke has two digits on either side."""
    tokens = passages.parsed.batch.tokens
    strokes = np.flatnonzero(tokens.mark[1:-1] == ord("/")) + 1
    for position in (
        tokens.end[strokes - 1] - 1,
        tokens.end[strokes - 1] - 2,
        tokens.start[strokes + 1],
        tokens.start[strokes + 1] + 1,
    ):
        strokes = np.where(tokens.codes.take(position, mode="clip") - ord("0") < 10, strokes, -1)
    strokes = strokes[strokes >= 0]
    note, start, _ = passages.parsed.locate(strokes, strokes)
    starts = start.tolist()
    return [starts[a:b] for a, b in pairwise(note.searchsorted(np.arange(len(passages.each) + 1)).tolist())]
