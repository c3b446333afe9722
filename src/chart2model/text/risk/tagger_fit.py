"""Fits a tagger: ridge-penalised logistic models, each with the rules' verdict as its offset."""

import re
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import diags_array

from chart2model.fitting.arrays import Bools, Floats, Ints
from chart2model.fitting.logistic import expit
from chart2model.metrics.disclosure import FEWEST
from chart2model.text.risk.questions import MODELS, VALID, Question, near_words, questions
from chart2model.text.risk.tagger import Tagger
from chart2model.text.risk.tags import TIMES, Reading, Tag, tags_by_rule
from chart2model.text.scoring.agreement import incidence, summed_by
from chart2model.text.scoring.gold import Gold
from chart2model.text.scoring.keys import Key, canonical
from chart2model.text.scoring.scores import patient_key

TRUST = 3.0  # the rules start as right 95 times in 100
# The prior standard deviation of a weight, by its feature's kind. It takes about four notes that agree with each
# other to overturn a rule, and many more for a word, since most words that go with an error do so by chance.
SPREAD = {"tag": 1, "rule": 0.8, "verdict": 0.5, "setting": 0.5, "section": 0.5, "drug": 0.5, "name": 0.5}
OTHER_SPREAD = 0.25
WORD_KINDS = ("word", "name")
SMALLEST_WEIGHT = 0.005


class Example(NamedTuple):
    """What learning needs of a labelled note. The text is let go."""

    note_id: str
    patient: str
    questions: list[Question]
    plain_words: set[str]  # written in lower case, as people's names are not
    by_rule: list[Tag]
    gold: set[Key]

    @classmethod
    def of(cls, reading: Reading, gold: Gold) -> "Example":
        note = reading.note
        words = (word for each in reading.candidates for side in near_words(note.text, each) for word in side)
        return cls(
            note.note_id,
            patient_key(note.note_id, gold.patients.get(note.note_id)),
            questions(reading),
            set() if _is_uncased(note.text) else set(filter(str.islower, words)),
            tags_by_rule(reading),
            set(gold.notes[note.note_id]),
        )


def _is_uncased(text: str) -> bool:
    """Whether names may be in lower case: no word has a capital and then small letters."""
    return not re.search(r"\b[A-Z][a-z]", text)


class Lessons:
    """The examples as sparse matrices, made once, from which a tagger is fitted to any share of the patients."""

    def __init__(self, examples: Sequence[Example], patient: Ints) -> None:
        self.examples, self.patient = examples, patient
        asked = [(row, question) for row, example in enumerate(examples) for question in example.questions]
        self.names = np.array(sorted({name for _, question in asked for name in question.features}), object)
        self.x = incidence(
            [question.features for _, question in asked], {name: at for at, name in enumerate(self.names)}
        )
        self.example_of = np.array([row for row, _ in asked])
        self.factor_of = np.array([question.factor for _, question in asked])
        rows: dict[str, list[tuple[int, bool, bool]]] = {model: [] for model in MODELS}
        for number, (row, question) in enumerate(asked):
            for model, answer in _answers(question, examples[row].gold):
                rows[model].append((number, question.verdicts[model], answer))
        self.answers = {model: np.array(own, np.intp).reshape(-1, 3) for model, own in rows.items()}
        kinds = [name.partition("|")[0] for name in self.names]
        self.spread = np.array([SPREAD.get(kind, OTHER_SPREAD) for kind in kinds])
        self.is_word, self.is_wording = np.isin(kinds, WORD_KINDS), np.isin(kinds, (*WORD_KINDS, "section", "drug"))
        words = {word: at for at, word in enumerate({word for example in examples for word in example.plain_words})}
        self.word_of = np.array([words.get(name.rpartition("|")[2], -1) for name in self.names])
        self.has_word = summed_by(patient, incidence([example.plain_words for example in examples], words)).sign()
        self.has_feature = summed_by(patient[self.example_of], self.x).sign()

    def fit(self, used: Bools) -> Tagger:
        """To the patients that `used` marks."""
        taken = used[self.patient]
        factors = sorted({label[0] for example in compress(self.examples, taken) for label in example.gold})
        wanted, columns = taken[self.example_of] & np.isin(self.factor_of, factors), self._shareable(used)
        # Scaling each column by its prior spread leaves one plain ridge penalty.
        x, weights = self.x[:, columns] @ diags_array(self.spread[columns]), {}
        for model, rows in self.answers.items():
            question, verdict, answer = rows[wanted[rows[:, 0]]].T
            fitted = _ridge(x[question], np.where(verdict, TRUST, -TRUST), answer) * self.spread[columns]
            kept = np.abs(fitted) >= SMALLEST_WEIGHT
            weights[model] = dict(zip(self.names[columns][kept], fitted[kept].round(3).tolist(), strict=True))
        return Tagger(TRUST, tuple(factors), weights)

    def _shareable(self, used: Bools) -> Ints:
        """A saved model may travel, so whatever could come from a note's wording must be common to several patients."""
        with_feature, with_word = used @ self.has_feature, np.append(used @ self.has_word, 0)[self.word_of]
        is_rare = (self.is_wording & (with_feature < FEWEST)) | (self.is_word & (with_word < FEWEST))
        return np.flatnonzero((with_feature > 0) & ~is_rare)


def _answers(question: Question, gold: set[Key]) -> Iterator[tuple[str, bool]]:
    if question.indicator is None:
        if values := {indicator for factor, indicator, _ in gold if factor == question.factor}:
            yield from ((value, value in values) for value in question.verdicts)
        return
    fact = canonical(question.factor, question.indicator, None)[:2]
    times = {key[2] for key in gold if key[:2] == fact}
    yield VALID, bool(times)
    if times & TIMES.keys():
        yield from ((time, time in times) for time in TIMES)


def _ridge(x: Any, offset: Floats, answer: Ints) -> Floats:
    if not x.nnz:
        return np.zeros(x.shape[1])
    transposed = x.T

    def loss(weights: Floats) -> tuple[float, Floats]:
        log_odds = offset + x @ weights
        value = np.logaddexp(0, log_odds).sum() - answer @ log_odds + weights @ weights / 2
        return value, transposed @ (expit(log_odds) - answer) + weights

    fitted: Floats = minimize(loss, np.zeros(x.shape[1]), jac=True, method="L-BFGS-B").x
    return fitted
