"""Suggests synonyms and misspellings of a user's terms, from their own notes."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from chart2model.cores import sharing_cores, side_by_side
from chart2model.errors import DataError, StudyError
from chart2model.tables.read import Data
from chart2model.tables.settings import ReadSettings
from chart2model.text.lexicon import Lexicon, load_lexicon
from chart2model.text.note import Note
from chart2model.text.sources import read_notes
from chart2model.text.suggesting.contexts import Contexts, Spans
from chart2model.text.suggesting.corpus import Corpus, Phrase, words_of
from chart2model.text.suggesting.spelling import Spellings, abbreviates
from chart2model.text.terms import Terms, read_terms

SCHEMA = {
    **dict.fromkeys(("concept", "term", "kind"), pl.String),
    "notes": pl.Int64,
    "similarity": pl.Float64,
    **dict.fromkeys(("note_id", "example"), pl.String),
}
KINDS = ("form", "spelling", "drug name", "abbreviation", "similar use")
MOST_TERMS = 2000
SHORTLIST = 200  # phrases in similar slots, whose topics are then compared
# The least similarity of a phrase that has nothing else to speak for it, and of a guessed abbreviation.
ALIKE = 0.05
GUESSED_ALIKE = 0.15


def suggest(
    notes: Data,
    terms: Terms,
    *,
    similar: int = 10,
    megabytes: float = 20,
    lexicon: str | Path | None = None,
    settings: ReadSettings | None = None,
) -> pl.DataFrame:
    """Phrases of the notes that may mean a concept and that its terms would miss, the surest kinds first.

    It reads the first `megabytes` of text. Each concept gets up to `similar` phrases that are only alike in use.

    >>> notes = pl.DataFrame({"note_id": ["1", "2"], "text": ["Has urticaria.", "Urticara again."]})
    >>> suggest(notes, ["urticaria"]).select("term", "kind").rows()
    [('urticara', 'spelling')]
    """
    listed = read_terms(terms)
    if listed.height > MOST_TERMS:
        raise DataError(f"{listed.height:,} terms are too many to review. Ask about up to {MOST_TERMS:,} at a time.")
    if similar < 0 or not megabytes > 0:
        raise StudyError("similar cannot be negative, and megabytes must be above 0.")
    by_concept: dict[str, list[Phrase]] = defaultdict(list)
    for concept, words in zip(listed["concept"], words_of(listed["term"].to_list()), strict=True):
        by_concept[concept] += [words] if words else []
    drugs = _drug_names(load_lexicon(lexicon))
    by_concept = {concept: own for concept, own in by_concept.items() if own}
    with sharing_cores():
        corpus = Corpus(_first(read_notes(notes, settings, dated=False), megabytes * 1e6))
        suggester = _Suggester(corpus, drugs)
        found = side_by_side(
            lambda own: list(suggester.rows(own, similar)), by_concept.values(), len(corpus.words) // 100
        )
        rows = [(concept, *row) for concept, own in zip(by_concept, found, strict=True) for row in own]
    return pl.DataFrame(rows, SCHEMA, orient="row")


def _first(batches: Iterator[list[Note]], characters: float) -> Iterator[list[Note]]:
    for notes in batches:
        ends = np.cumsum([len(note.text) for note in notes])
        yield notes[: ends.searchsorted(characters) + 1]
        if (characters := characters - ends[-1:].sum()) <= 0:
            return


def _drug_names(lexicon: Lexicon) -> dict[Phrase, list[Phrase]]:
    """For each way of writing a drug, all the others."""
    names: dict[Phrase, list[Phrase]] = {}
    for category, drugs in lexicon.tables["drugs"].items():
        for entry in drugs.values() if category != "none" else ():  # that one lists other drugs all together
            same = words_of(lexicon.phrases(entry))
            names |= dict.fromkeys(same, same)
    return names


class _Suggester:
    def __init__(self, corpus: Corpus, drugs: dict[Phrase, list[Phrase]]) -> None:
        self.corpus, self.drugs = corpus, drugs
        self.spellings, self.contexts = Spellings(corpus), Contexts(corpus)

    def rows(self, terms: list[Phrase], similar: int) -> Iterator[tuple[object, ...]]:
        corpus = self.corpus
        found = [corpus.find_any([*([word] for word in term[:-1]), _plurals(term[-1])]) for term in terms]
        ends = [starts + len(term) for starts, term in zip(found, terms, strict=True)]
        own = Spans(np.concatenate(found), np.concatenate(ends))
        proposals = list(self._proposals(terms, self.contexts.nearest(own, SHORTLIST + similar)))
        places = {phrase: starts for _, phrase, _ in proposals if len(starts := corpus.find(phrase))}
        spans = [Spans(starts, starts + len(phrase)) for phrase, starts in places.items()]
        similarity = dict(zip(places, self.contexts.similarity(own, spans).round(3).tolist(), strict=True))
        accepted = [(kind, phrase) for kind, phrase, least in proposals if similarity.get(phrase, -1) >= least]
        known = list(terms)
        for kind, phrase in sorted(accepted, key=lambda each: (KINDS.index(each[0]), -similarity[each[1]], each[1])):
            if (kind == "similar use" and not similar) or any(_covers(term, phrase) for term in known):
                continue
            similar -= kind == "similar use"
            known.append(phrase)
            notes, example = corpus.notes_at(places[phrase]), corpus.example(places[phrase][0], len(phrase))
            yield self._written(phrase), kind, len(set(notes)), similarity[phrase], corpus.note_ids[notes[0]], example

    def _proposals(self, terms: list[Phrase], nearest: list[Phrase]) -> Iterator[tuple[str, Phrase, float]]:
        """Each with its kind, and the similarity that it needs."""
        spellings = self.spellings
        for term in terms:
            yield from (("form", phrase, 0) for phrase in spellings.inflected(term))
            yield from (("spelling", phrase, 0) for phrase in spellings.misspelt(term))
            yield from (("drug name", phrase, 0) for phrase in self.drugs.get(term, ()))
            yield from (("abbreviation", phrase, 0) for phrase in spellings.defined(term))
            yield from (("abbreviation", phrase, GUESSED_ALIKE) for phrase in spellings.shortened(term))
            yield from (("abbreviation", phrase, GUESSED_ALIKE) for phrase in nearest if abbreviates(term, phrase))
            yield from (("abbreviation", phrase, 0) for phrase in spellings.by_initials(term))
        fragments = {(word,) for term in terms for word in term}
        yield from (("similar use", phrase, ALIKE) for phrase in nearest if phrase not in fragments)

    def _written(self, phrase: Phrase) -> str:
        """An acronym keeps its capitals, so that as a term it matches only in capitals."""
        return " ".join(word.upper() if word in self.spellings.acronyms else word for word in phrase)


def _plurals(word: str) -> list[str]:
    return [word, f"{word}s", f"{word}es", f"{word.removesuffix('y')}ies"]


def _covers(term: Phrase, phrase: Phrase) -> bool:
    """Whether the term already matches within the phrase."""
    windows = (phrase[start : start + len(term)] for start in range(len(phrase) - len(term) + 1))
    return any(window[:-1] == term[:-1] and window[-1] in _plurals(term[-1]) for window in windows)
