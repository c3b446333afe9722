"""How alike two phrases are in use: the cosine of the pointwise mutual information of the words around them."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack, vstack

from chart2model.cores import side_by_side
from chart2model.fitting.arrays import Floats, Ints
from chart2model.text.suggesting.corpus import FUNCTION_WORDS, GAP, Corpus, Phrase, sorted_with_places

LONGEST, FEWEST_USES, LEAST_SHARE = 3, 3, 0.05
MOST_USES = 500  # more add little
SMOOTHING = 0.75  # keeps rare neighbours from deciding


class Spans(NamedTuple):
    starts: Ints
    ends: Ints


class Contexts:
    """A phrase's slot is the two words on each side, by position. Its topic is the eight on each side, in any order."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        weights = corpus.counts**SMOOTHING
        self._expected = weights / weights.sum()
        slots, firsts = zip(*side_by_side(self._described, _common_phrases(corpus), len(corpus.words)), strict=True)
        self._common_slots, self._firsts = vstack(slots, format="csc"), np.concatenate(firsts)

    def nearest(self, spans: Spans, most: int) -> list[Phrase]:
        """The common phrases that fill the most similar slots."""
        own = self._slots(np.zeros(len(spans.starts), np.intp), spans, 1)
        cosine = self._common_slots[:, own.indices] @ own.data
        rows = np.argsort(-cosine, kind="stable")[:most]
        return [self.corpus.phrase(start, end - start) for start, end in self._firsts[rows[cosine[rows] > 0]]]

    def similarity(self, spans: Spans, others: Sequence[Spans]) -> Floats:
        """From 0 to 1: the geometric mean of the cosines of slot and of topic."""
        thinned = [np.array(each)[:, :: len(each.starts) // MOST_USES + 1] for each in (spans, *others)]
        rows = np.repeat(np.arange(len(thinned)), [each.shape[1] for each in thinned])
        joined = Spans(*np.concatenate(thinned, axis=1))
        vectors = (vectors_of(rows, joined, len(thinned)) for vectors_of in (self._slots, self._topics))
        slot, topic = ((each @ each[[0]].T).toarray()[1:, 0] for each in vectors)
        return np.sqrt(slot * topic)

    def _described(self, uses: tuple[Ints, Spans]) -> tuple[Any, Ints]:
        """The slots of some phrases, and the first use of each."""
        rows, spans = uses
        first = np.flatnonzero(np.diff(rows, prepend=-1))
        return self._slots(rows, spans, len(first)), np.column_stack([ends[first] for ends in spans])

    def _slots(self, rows: Ints, spans: Spans, height: int) -> Any:
        places = (spans.starts - 2, spans.starts - 1, spans.ends, spans.ends + 1)
        return _unit_length(hstack([self._information(rows, at, height) for at in places], format="csr"))

    def _topics(self, rows: Ints, spans: Spans, height: int) -> Any:
        reach = np.arange(GAP)
        places = np.hstack([spans.starts[:, None] - 1 - reach, spans.ends[:, None] + reach])
        return _unit_length(self._information(np.repeat(rows, 2 * GAP), places.ravel(), height))

    def _information(self, rows: Ints, places: Ints, height: int) -> Any:
        words = self.corpus.words[places]
        counts = csr_array((np.ones(len(rows), np.float32), (rows, words)), shape=(height, len(self._expected)))
        totals = np.repeat(np.bincount(rows, minlength=height), np.diff(counts.indptr))
        counts.data = np.log(counts.data / totals / self._expected[counts.indices]).clip(0) * np.log1p(counts.data)
        return counts


def _unit_length(vectors: Any) -> Any:
    lengths = np.sqrt((vectors * vectors).sum(axis=1)).clip(1e-9)
    vectors.data /= np.repeat(lengths, np.diff(vectors.indptr))
    return vectors


def _numbered(ordered: Ints) -> Ints:
    return np.cumsum(np.diff(ordered, prepend=-1) > 0) - 1


def _common_phrases(corpus: Corpus) -> Iterator[tuple[Ints, Spans]]:
    """For each length, the uses of the phrases that could be a term, in the order of a number for each phrase."""
    words = corpus.words
    is_word = np.array([word.isalnum() and not word.isdigit() for word in corpus.vocabulary])
    is_content = is_word & np.array([word not in FUNCTION_WORDS for word in corpus.vocabulary])
    starts, phrase = np.flatnonzero(is_content[words]), np.zeros(1, np.int64)
    for length in range(1, LONGEST + 1):
        keys, order = sorted_with_places(phrase * len(is_word) + words[starts + length - 1])
        starts, phrase, last = starts[order], _numbered(keys), keys % len(is_word)
        uses = np.bincount(phrase)
        common = (uses[phrase] >= FEWEST_USES) & is_word[last]
        # A phrase must account for a fair share of its rarer end's uses, or it is just words that met.
        rarer = np.minimum(corpus.counts[words[starts]], corpus.counts[last])
        kept = common & is_content[last] & (uses[phrase] >= rarer * LEAST_SHARE)
        yield _numbered(phrase[kept]), Spans(starts[kept], starts[kept] + length)
        starts, phrase = starts[common], phrase[common]
