"""Some notes as one array of words and marks, in which phrases are looked up."""

from collections.abc import Collection, Iterable, Sequence
from typing import TypeAlias

import numpy as np
import polars as pl

from chart2model.fitting.arrays import Ints
from chart2model.text.markup import without_markup
from chart2model.text.note import Note

Phrase: TypeAlias = tuple[str, ...]  # in lower case

TOKEN = r"[\p{L}\p{N}]+|[^\s\p{L}\p{N}\p{Pd}]|\n\s*\n"  # a hyphen counts as a space
GAP = 8  # stops before and after each note, so that no phrase or context reaches into the next
FUNCTION_WORDS = frozenset(
    """a an the and or but nor of in on at to for from by with without as is are was were be been being has have had he
    she it they his her their this that these those no not any some which who when if also there we i you will would
    may can did does do than then so very""".split()  # noqa: SIM905
)


def words_of(terms: Sequence[str]) -> list[Phrase]:
    return list(map(tuple, pl.Series(terms, dtype=pl.String).str.to_lowercase().str.extract_all(TOKEN).to_list()))


class Corpus:
    def __init__(self, batches: Iterable[list[Note]]) -> None:
        spellings: dict[str, int] = {}
        written, lengths = [], []
        self.note_ids: list[str] = []
        for notes in batches:
            plain = without_markup([note.text for note in notes])
            texts = pl.Series([f"{'. ' * GAP}{text}{' .' * GAP}" for text in plain])
            by_note = texts.str.extract_all(TOKEN)
            tokens = by_note.explode().str.replace(r"^\s+$", ".")
            distinct = tokens.unique(maintain_order=True)
            numbers = [spellings.setdefault(spelling, len(spellings)) for spelling in distinct]
            written.append(tokens.replace_strict(distinct, numbers, return_dtype=pl.Int32).to_numpy())
            lengths.append(by_note.list.len().to_numpy())
            self.note_ids += [note.note_id for note in notes]
        self._spellings, self._written = list(spellings), np.concatenate(written)
        self._note_ends = np.cumsum(np.concatenate(lengths))
        self.number: dict[str, int] = {}
        lower = [self.number.setdefault(spelling.lower(), len(self.number)) for spelling in spellings]
        self.vocabulary = list(self.number)
        self.words = np.array(lower, np.int32)[self._written]
        self.counts = np.bincount(self.words)
        in_capitals = np.array([spelling.isupper() for spelling in spellings])[self._written]
        self.is_capitals = 2 * np.bincount(self.words[in_capitals], minlength=len(self.counts)) > self.counts
        self._by_word, self._ends = np.argsort(self.words, kind="stable"), np.cumsum(self.counts)

    def count(self, word: str) -> int:
        return int(self.counts[self.number[word]]) if word in self.number else 0

    def find(self, phrase: Sequence[str]) -> Ints:
        """Where it starts."""
        return self.find_any([[word] for word in phrase])

    def find_any(self, choices: Sequence[Collection[str]]) -> Ints:
        """Where a phrase starts that takes each of its words from the choices for that place."""
        numbers = [list({self.number[word] for word in words if word in self.number}) for words in choices]
        rarest = min(range(len(numbers)), key=lambda place: self.counts[numbers[place]].sum())
        runs = (self._by_word[self._ends[word] - self.counts[word] : self._ends[word]] for word in numbers[rarest])
        starts = np.sort(np.concatenate([np.empty(0, np.intp), *runs])) - rarest
        for place, allowed in enumerate(numbers):
            if place != rarest:
                starts = starts[np.isin(self.words.take(starts + place, mode="clip"), allowed)]
        return starts[(starts >= GAP) & (starts + len(numbers) + GAP <= len(self.words))]

    def phrase(self, start: int, length: int) -> Phrase:
        return tuple(self.vocabulary[word] for word in self.words[start : start + length])

    def phrases(self, starts: Ints, length: int) -> list[Phrase]:
        """The distinct ones."""
        windows = np.unique(self.words.take(starts[:, None] + np.arange(length), mode="clip"), axis=0)
        return [tuple(self.vocabulary[word] for word in window) for window in windows]

    def notes_at(self, starts: Ints) -> Ints:
        return self._note_ends.searchsorted(starts, side="right")

    def example(self, start: int, length: int) -> str:
        """The phrase among its neighbours, up to a full stop on either side."""
        stop, first, last = self.number["."], start, start + length
        while first > start - GAP and self.words[first - 1] != stop:
            first -= 1
        while last < start + length + GAP and self.words[last] != stop:
            last += 1
        tokens = (self._spellings[number] for number in self._written[first:last])
        return "".join(token if token in ",;:)%" else f" {token}" for token in tokens).replace("( ", "(").strip()
