"""Some notes as one array of words and marks, in which phrases are looked up."""

from collections.abc import Collection, Iterable, Sequence
from typing import TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from chart2model.cores import ROWS_WORTH_THREADS, side_by_side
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


def _tokenised(notes: list[Note]) -> tuple[list[str], list[str], Ints, Ints]:
    """The notes' ids, their distinct tokens, each token as a place among those, and each note's number of tokens."""
    plain = without_markup([note.text for note in notes])
    by_note = pl.Series([f"{'. ' * GAP}{text}{' .' * GAP}" for text in plain]).str.extract_all(TOKEN)
    tokens = by_note.explode()
    distinct = tokens.unique(maintain_order=True)
    places = tokens.cast(pl.Enum(distinct)).to_physical().to_numpy()
    spellings = distinct.str.replace(r"^\s+$", ".").to_list()
    return [note.note_id for note in notes], spellings, places, by_note.list.len().to_numpy()


def sorted_with_places(numbers: NDArray[np.integer]) -> tuple[Ints, Ints]:
    """As a stable argsort, several times faster: each number is sorted with its place in its low bits."""
    bits = len(numbers).bit_length()
    if int(numbers.max(initial=0)).bit_length() + bits > 63:
        return np.sort(numbers).astype(np.int64), np.argsort(numbers, kind="stable")
    packed = np.sort(numbers.astype(np.int64) << bits | np.arange(len(numbers)))
    return packed >> bits, packed & (1 << bits) - 1


class Corpus:
    def __init__(self, batches: Iterable[list[Note]]) -> None:
        spellings: dict[str, int] = {}
        written, lengths = [], []
        self.note_ids: list[str] = []
        for note_ids, distinct, tokens, own_lengths in side_by_side(_tokenised, batches, ROWS_WORTH_THREADS):
            numbers = [spellings.setdefault(spelling, len(spellings)) for spelling in distinct]
            written.append(np.array(numbers, np.int32)[tokens])
            lengths.append(own_lengths)
            self.note_ids += note_ids
        self._spellings, self._written = list(spellings), np.concatenate(written)
        self._note_ends = np.cumsum(np.concatenate(lengths))
        self.number: dict[str, int] = {}
        lower = [self.number.setdefault(spelling.lower(), len(self.number)) for spelling in spellings]
        self.vocabulary = list(self.number)
        self.words = np.array(lower, np.int32)[self._written]
        self.counts = np.bincount(self.words)
        in_capitals = np.array([spelling.isupper() for spelling in spellings])[self._written]
        self.is_capitals = 2 * np.bincount(self.words[in_capitals], minlength=len(self.counts)) > self.counts
        self._by_word, self._ends = sorted_with_places(self.words)[1], np.cumsum(self.counts)

    def count(self, word: str) -> int:
        return int(self.counts[self.number[word]]) if word in self.number else 0

    def find(self, phrase: Sequence[str]) -> Ints:
        """Where it starts."""
        if not all(word in self.number for word in phrase):
            return np.empty(0, np.intp)
        return self.find_any([[word] for word in phrase])

    def find_any(self, choices: Sequence[Collection[str]]) -> Ints:
        """Where a phrase starts that takes each of its words from the choices for that place."""
        numbers = [list({self.number[word] for word in words if word in self.number}) for words in choices]
        rarest = min(range(len(numbers)), key=lambda place: sum(map(self.counts.item, numbers[place])))
        runs = (self._by_word[self._ends[word] - self.counts[word] : self._ends[word]] for word in numbers[rarest])
        starts = np.concatenate([np.empty(0, np.intp), *runs]) - rarest
        for place, allowed in enumerate(numbers):
            if place != rarest:
                there = self.words.take(starts + place, mode="clip")
                starts = starts[there == allowed[0] if len(allowed) == 1 else np.isin(there, allowed)]
        return np.sort(starts[(starts >= GAP) & (starts + len(numbers) + GAP <= len(self.words))])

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
