"""A parsed note as plain Python, for rules that look at a few places in it."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from chart2model.cores import cached_property
from chart2model.tables.settings import DateOrder
from chart2model.text.dates import Calendar, DateWords, Time
from chart2model.text.engine.compiling import Array
from chart2model.text.engine.phrases import dictionary
from chart2model.text.lexicon import Lexicon
from chart2model.text.note import Note
from chart2model.text.reader import Parsed, Reader

LONGEST_LINE = 2000  # characters. Rules look no further, which keeps an endless line cheap
LOOKALIKES = {
    "i": "İ",  # whose lower case is two characters
    "\n": "\x85\u2028\u2029",
    " ": "\xa0\u2002\u2003\u2007\u2008\u2009\u200a\u200b\u202f\u3000\ufeff",
    "-": "\u2010\u2011\u2012\u2013\u2212",
    "'": "\u2018\u2019",
    '"': "\u201c\u201d",
}
USUAL = {each: usual for usual, group in LOOKALIKES.items() for each in group}
UNUSUAL = re.compile(f"[{''.join(USUAL)}]")


def for_patterns(text: str) -> str:
    r"""In lower case, with one kind of line end, space, hyphen and quotation mark, at the same offsets.

    >>> for_patterns("İ\r7\u202f%\r\n")
    'i\n7 % \n'
    """
    if not text.isascii():
        text = UNUSUAL.sub(lambda match: USUAL[match[0]], text)
    return text.lower().replace("\r\n", " \n").replace("\r", "\n").replace("\v", "\n").replace("\f", "\n")


class Hit(NamedTuple):
    """A phrase of a vocabulary. Each flag is the name of the group of cues that set it, "section", or empty."""

    start: int
    end: int
    first: int  # token
    last: int
    sentence: int
    kinds: frozenset[str]
    negated: str
    uncertain: str
    historical: str
    hypothetical: str
    other_person: str


class Vocabulary:
    """Named groups of phrases. A phrase may be in several."""

    def __init__(self, groups: Mapping[str, Iterable[str]], plurals: bool = False) -> None:
        kinds: dict[str, set[str]] = {}
        for name, phrases in groups.items():
            for phrase in phrases:
                kinds.setdefault(phrase.replace("-", " ") if phrase[-1].isalnum() else phrase, set()).add(name)
        numbers: dict[frozenset[str], int] = {}
        values = [numbers.setdefault(frozenset(names), len(numbers)) for names in kinds.values()]
        self.phrases = dictionary(list(kinds), values, plurals)
        self.kinds = np.fromiter(numbers, object, len(numbers))


@dataclass
class Passage:
    note: Note
    original: str  # without markup
    starts: list[int]  # by sentence
    ends: list[int]
    sections: list[str | None]
    lead_ins: list[int]  # negative where there is none
    date_words: DateWords
    date_order: DateOrder | None
    _times: dict[int, list[Time]] = field(default_factory=dict)

    @cached_property
    def text(self) -> str:
        return for_patterns(self.original)

    @cached_property
    def calendar(self) -> Calendar:
        return Calendar(self.date_words, self.text, self.note.date, self.date_order)

    def sentence_at(self, offset: int) -> int:
        return bisect_right(self.starts, offset) - 1

    def times(self, sentence: int) -> list[Time]:
        if sentence not in self._times:
            self._times[sentence] = self.calendar.times(self.starts[sentence], self.ends[sentence])
        return self._times[sentence]

    def every_time(self) -> list[Time]:
        """A date may run over a line's end only where the sentence does."""
        breaks = [start for end, start in zip(self.ends, self.starts[1:], strict=False) if "\n" in self.text[end:start]]
        return [time for span in pairwise([0, *breaks, len(self.text)]) for time in self.calendar.times(*span)]

    def line(self, offset: int) -> tuple[int, int]:
        start = self.text.rfind("\n", lowest := max(offset - LONGEST_LINE, 0), offset)
        end = self.text.find("\n", offset, highest := min(offset + LONGEST_LINE, len(self.text)))
        return lowest if start < 0 else start + 1, highest if end < 0 else end


class PassageReader:
    def __init__(self, lexicon: Lexicon) -> None:
        self.reader, self.date_words = Reader(lexicon), DateWords(lexicon)

    def read(self, notes: Sequence[Note], order: DateOrder | None) -> "Passages":
        return Passages(self.reader.read([note.text for note in notes]), notes, self.date_words, order)


class Passages:
    """A batch of notes."""

    def __init__(self, parsed: Parsed, notes: Sequence[Note], words: DateWords, order: DateOrder | None) -> None:
        self.parsed = parsed
        sentences = parsed.sentences
        note, starts, ends = parsed.locate(sentences.first[:-1], sentences.first[1:] - 1)
        self.first_sentence = note.searchsorted(np.arange(len(notes) + 1))
        sections = np.array(parsed.reader.sections, object)[sentences.section]
        columns = [each.tolist() for each in (starts, ends, sections, sentences.lead_in - self.first_sentence[note])]
        self.each = [
            Passage(own, text, columns[0][a:b], columns[1][a:b], columns[2][a:b], columns[3][a:b], words, order)
            for own, text, (a, b) in zip(notes, parsed.batch.texts, pairwise(self.first_sentence.tolist()), strict=True)
        ]

    def hits(self, vocabulary: Vocabulary, within: Array | None = None) -> list[list[Hit]]:
        """By note. `within` marks the sentences of the batch that are wanted."""
        parsed = self.parsed
        first, last, value = parsed.find(vocabulary.phrases)
        kinds, wanted = vocabulary.kinds[value], np.diff(first, prepend=-1) > 0
        for repeat in np.flatnonzero(~wanted)[::-1]:  # the same words, listed in two spellings such as "CRP" and "crp"
            kinds[repeat - 1] |= kinds[repeat]
        if within is not None:
            wanted &= within[parsed.sentences.first.searchsorted(first, "right") - 1]
        first, last, kinds = first[wanted], last[wanted], kinds[wanted]
        sentence, reasons = parsed.flag(first, last)
        note, start, end = parsed.locate(first, last)
        groups = parsed.reader.reason_groups[reasons.T]
        columns = (start, end, first, last, sentence - self.first_sentence[note], kinds, *groups)
        hits = list(map(partial(tuple.__new__, Hit), zip(*(column.tolist() for column in columns), strict=True)))
        return [hits[a:b] for a, b in pairwise(note.searchsorted(np.arange(len(self.each) + 1)).tolist())]

    def counts(self, vocabulary: Vocabulary) -> list[Counter[str]]:
        """By note, how often each kind of phrase occurs."""
        first, last, value = self.parsed.find(vocabulary.phrases)
        counts = np.zeros((len(self.each), len(vocabulary.kinds)), int)
        np.add.at(counts, (self.parsed.locate(first, last)[0], value), 1)
        names = sorted(set[str]().union(*vocabulary.kinds))
        members = np.array([name in kinds for kinds in vocabulary.kinds for name in names], int)
        by_name = counts @ members.reshape(len(vocabulary.kinds), len(names))
        return [Counter(dict(zip(names, row, strict=True))) for row in by_name.tolist()]

    def marked(self, sentences: Sequence[Sequence[int]], before: int = 0, after: int = 0) -> Array:
        """Marks each note's given sentences, and some on either side, among those of the batch."""
        firsts = self.first_sentence.tolist()
        own = np.array([first + each for first, listed in zip(firsts, sentences, strict=False) for each in listed], int)
        marked = np.zeros(firsts[-1] + 1, bool)
        for step in range(-before, after + 1):
            marked[np.clip(own + step, 0, firsts[-1])] = True
        return marked
