"""Reads a batch of notes with one lexicon: its layout, the phrases of a dictionary, and their flags."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from chart2model.cores import cached_property
from chart2model.text.engine import layout
from chart2model.text.engine.compiling import Array
from chart2model.text.engine.cues import POSITIONS, Cues, Occurrences, occurrences
from chart2model.text.engine.phrases import Dictionary, Matches, dictionary, find
from chart2model.text.engine.scope import FLAGS, flagged
from chart2model.text.engine.tokens import LINE_START, SENTENCE_START, Batch, tokenise
from chart2model.text.lexicon import Lexicon

ROLES = {"abbreviations": layout.ABBREVIATION, "joiners": layout.JOINER, "answers": layout.ANSWER}
LOOKS = ("forward", "backward", "both", "answer")
DEFAULT_REACH = 12
MOST_SECTIONS = 127


class Reader:
    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon = lexicon
        sections = lexicon.tables["sections"]
        if len(sections) > MOST_SECTIONS:
            raise lexicon.refuse("sections", f"has more than {MOST_SECTIONS} kinds. Merge some.")
        self.sections: list[str | None] = [None, *sections]
        self.section_flags = np.array(
            [0, *(self._bits(f"sections.{n}", s.get("sets", [])) for n, s in sections.items())], np.uint8
        )
        self.is_brief = np.array([False, *(bool(section.get("brief")) for section in sections.values())])
        roles = {
            phrase: role for name, role in ROLES.items() for phrase in lexicon.phrases(lexicon.tables["layout"][name])
        }
        roles |= {
            phrase: number for number, each in enumerate(sections.values(), 1) for phrase in lexicon.phrases(each)
        }
        self.layout = dictionary(list(roles), list(roles.values()))
        phrases, self.cues, groups = self._compile_cues()
        self.cue_phrases = dictionary(phrases, range(len(phrases)))
        self.cue_phrases.leads[:] = self.cues.leads & ~(self.cues.forward | self.cues.backward).astype(bool)
        self.reasons = [*phrases, *(f"section: {name}" for name in self.sections)]
        self.reason_groups = np.array([*groups, *["section"] * len(self.sections), ""], object)

    def read(self, texts: Sequence[str]) -> "Parsed":
        batch = tokenise(texts)
        headings = find(batch.tokens, self.layout, LINE_START)
        return Parsed(self, batch, layout.split_sentences(batch.tokens, headings, self.is_brief))

    def _compile_cues(self) -> tuple[list[str], Cues, list[str]]:
        """A phrase in several groups does all that they say. It is named after the first that sets a flag."""
        numbers: dict[str, int] = {}
        members = {
            name: (group, [numbers.setdefault(phrase, len(numbers)) for phrase in self.lexicon.phrases(group)])
            for name, group in self.lexicon.tables["cues"].items()
        }
        cues = Cues(*(np.zeros(len(numbers), np.uint8) for _ in Cues._fields))
        names = np.full(len(numbers), "", dtype=object)
        for name, (group, listed) in reversed(members.items()):
            key, rows = f"cues.{name}", np.array(listed, dtype=np.intp)
            looks, position, reach = (
                group.get("looks", "forward"),
                group.get("position", "anywhere"),
                group.get("reach", DEFAULT_REACH),
            )
            if looks not in LOOKS or position not in POSITIONS or not (isinstance(reach, int) and 0 < reach < 256):
                raise self.lexicon.refuse(
                    key, f"needs looks from {LOOKS}, position from {POSITIONS} and a reach of 1 to 255."
                )
            sets, stops = self._bits(key, group.get("sets", [])), self._bits(key, group.get("stops", []))
            if looks in ("forward", "both"):
                cues.forward[rows] |= sets
                cues.stops_forward[rows] |= stops
            if looks in ("backward", "both") or position == "box":
                cues.backward[rows] |= 0 if position == "box" else sets
                cues.stops_backward[rows] |= stops
            cues.as_answer[rows] |= sets if looks == "answer" else 0
            cues.leads[rows] |= bool(group.get("leads"))
            cues.separates[rows] |= bool(group.get("separates"))
            cues.overrides_section[rows] |= bool(group.get("overrides_section"))
            if sets:
                names[rows], cues.reach[rows], cues.spans_lists[rows] = name, reach, group.get("lists", True)
            if sets or "position" in group:
                cues.position[rows] = POSITIONS.index(position)
        return list(numbers), cues, names.tolist()

    def _bits(self, key: str, flags: Any) -> int:
        if not isinstance(flags, list) or not all(flag in FLAGS for flag in flags):
            raise self.lexicon.refuse(key, f"must list flags from: {', '.join(FLAGS)}.")
        return sum(1 << FLAGS.index(flag) for flag in set(flags))


@dataclass(frozen=True)
class Parsed:
    reader: Reader
    batch: Batch
    sentences: layout.Sentences

    def find(self, phrases: Dictionary) -> Matches:
        return find(self.batch.tokens, phrases, SENTENCE_START)

    def flag(self, first: Array, last: Array) -> tuple[Array, Array]:
        """For spans of tokens, in order: the sentence, and for each flag a position in `Reader.reasons`, or -1."""
        reader, tokens = self.reader, self.batch.tokens
        mentions = flagged(tokens, self.sentences, self._cues, reader.cues, reader.section_flags, first, last)
        return mentions.sentence, mentions.reasons

    def locate(self, first: Array, last: Array) -> tuple[Array, Array, Array]:
        """The note of each span of tokens, and its start and end within that note."""
        tokens, offsets = self.batch.tokens, self.batch.offsets
        start = tokens.start[first]
        note = np.repeat(np.arange(len(offsets) - 1), np.diff(start.searchsorted(offsets.astype(np.int32))))
        return note, start - offsets[note], tokens.end[last] - offsets[note]

    @cached_property
    def _cues(self) -> Occurrences:
        found = self.find(self.reader.cue_phrases)
        # Two spellings of one cue, such as "N" and "n", would otherwise be met twice.
        once = np.diff(found.first, prepend=-1) > 0
        distinct = found if once.all() else Matches(*(part[once] for part in found))
        return occurrences(self.batch.tokens, distinct, self.reader.cues)
