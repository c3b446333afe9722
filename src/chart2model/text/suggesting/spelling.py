"""Phrases that are written nearly as a term is: misspellings, other forms of its words, and abbreviations."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache

from rapidfuzz.distance import OSA, Prefix
from rapidfuzz.process import extract

from chart2model.text.suggesting.corpus import FUNCTION_WORDS, Corpus, Phrase

ONE_SLIP_FROM, TWO_SLIPS_FROM = 5, 9  # letters
SHORTEST_STEM, LONGEST_ACRONYM = 4, 6
# Words that differ only in these look like slips, and mean something else.
CONTRASTS = re.compile(r"hyp(?:er|o)|m[ai]cro|int(?:er|ra)|^a[bd](?=duct)|^(?:an?|un|non|dis|dys)|pha[gs]i")
ENDING = re.compile(r"|e|ed|es|ing|y|ies|ia|um|us|s|is|[sx]is|c?t?ic|al|ial|t?ous|ive|on|ion|ve|c|ity|ness|er|ers")


class Spellings:
    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self.slips, self.forms = cache(self._slips), cache(self._forms)
        self.acronyms = {
            word
            for word, capitals in zip(corpus.vocabulary, corpus.is_capitals, strict=True)
            if capitals and 1 < len(word) <= LONGEST_ACRONYM and word.isalnum()
        }

    def misspelt(self, term: Phrase) -> list[Phrase]:
        """With slips in its words, or with a space added or left out."""
        joined = "".join(term)
        found = self.corpus.phrases(self.corpus.find_any([[word, *self.slips(word)] for word in term]), len(term))
        if len(term) > 1:
            return [*found, (joined,), *((word,) for word in self.slips(joined))]
        return [*found, *((joined[:cut], joined[cut:]) for cut in range(2, len(joined) - 2))]

    def inflected(self, term: Phrase) -> list[Phrase]:
        return self.corpus.phrases(self.corpus.find_any([[word, *self.forms(word)] for word in term]), len(term))

    def defined(self, term: Phrase) -> Iterator[Phrase]:
        """Abbreviations that the notes spell out, as in "heart failure (HF)", whichever side the term is."""
        corpus, size = self.corpus, len(term)
        after, before = corpus.find((*term, "(")) + size + 1, corpus.find(("(", *term, ")"))
        for length in range(1, LONGEST_ACRONYM + 1):
            bracketed = [words[:-1] for words in corpus.phrases(after, length + 1) if words[-1] == ")"]
            for phrase in (*bracketed, *corpus.phrases(before - length, length)):
                if abbreviates(phrase, term) or abbreviates(term, phrase):
                    yield phrase

    def shortened(self, term: Phrase) -> list[Phrase]:
        """Words in capitals whose letters could stand for the term. Most do not, so their use must be checked."""
        return [(word,) for word in sorted(self.acronyms) if word[0] == term[0][0] and abbreviates((word,), term)]

    def by_initials(self, term: Phrase) -> list[Phrase]:
        """The acronym of a term, or the repeated phrases that a term of three letters or more is the acronym of."""
        if len(term) > 1:
            initials = "".join(word[0] for word in term)
            return [(initials,)] if initials in self.acronyms else []
        if len(term[0]) < 3 or term[0] not in self.acronyms:
            return []
        corpus = self.corpus
        words = [word for word in corpus.vocabulary if len(word) > 3]
        starts = corpus.find_any([[word for word in words if word[0] == letter] for letter in term[0]])
        repeated = Counter(corpus.phrase(start, len(term[0])) for start in starts).most_common(3)
        return [phrase for phrase, uses in repeated if uses > 1]

    def _slips(self, word: str) -> list[str]:
        corpus, most = self.corpus, (len(word) >= ONE_SLIP_FROM) + (len(word) >= TWO_SLIPS_FROM)
        slips = []
        for other, distance in self._near(word, most):
            if not distance or not other.isalpha() or CONTRASTS.sub("", other) == CONTRASTS.sub("", word):
                continue
            # Two slips, or one in the first letter of a short word, more often make another word.
            is_common = corpus.count(other) > 2 + corpus.count(word) / 100
            if (distance > 1 and is_common) or (other[0] != word[0] and len(word) < TWO_SLIPS_FROM):
                continue
            rivals = (rival for rival, gap in self._near(other, distance - 1) if gap)
            if all(corpus.count(rival) <= corpus.count(other) for rival in rivals):
                slips.append(other)
        return slips

    def _near(self, word: str, most: int) -> list[tuple[str, int]]:
        found = (
            extract(word, self.corpus.vocabulary, scorer=OSA.distance, score_cutoff=most, limit=None) if most else []
        )
        return [(other, int(distance)) for other, distance, _ in found]

    def _forms(self, word: str) -> list[str]:
        def is_form(other: str) -> bool:
            shared = Prefix.similarity(word, other)
            cuts = range(max(SHORTEST_STEM, shared - 1), shared + 1)
            return any(ENDING.fullmatch(word[cut:]) and ENDING.fullmatch(other[cut:]) for cut in cuts)

        return [other for other in self.corpus.vocabulary if other.startswith(word[:SHORTEST_STEM]) and is_form(other)]


def abbreviates(short: Phrase, long: Phrase) -> bool:
    """Whether the letters of one word run through a phrase, taking in the first of each word that matters.

    >>> abbreviates(("htn",), ("hypertension",)), abbreviates(("cd",), ("coronary", "artery", "disease"))
    (True, False)
    """
    if len(short) > 1 or not 1 < len(short[0]) <= min(LONGEST_ACRONYM, len("".join(long)) / 2):
        return False
    letters, used = short[0], {0}
    for place, word in enumerate(long):
        if not word.isalnum():
            return False
        reached = {count + 1 for count in used if letters[count : count + 1] == word[0]}
        for letter in word[1:]:
            reached |= {count + 1 for count in reached if letters[count : count + 1] == letter}
        used = reached | used if word in FUNCTION_WORDS and 0 < place < len(long) - 1 else reached
    return len(letters) in used
