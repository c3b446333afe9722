"""Fits a tagger: ridge-penalised logistic models, each with the rules' verdict as its offset."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array

from chart2model.fitting.arrays import Floats
from chart2model.fitting.logistic import expit
from chart2model.metrics.disclosure import FEWEST
from chart2model.text.risk.questions import MODELS, VALID, Question, near_words, questions
from chart2model.text.risk.tagger import Tagger
from chart2model.text.risk.tags import TIMES, Reading, Tag, tags_by_rule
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
            set(filter(str.islower, words)),
            tags_by_rule(reading),
            set(gold.notes[note.note_id]),
        )


class _Row(NamedTuple):
    features: list[str]
    verdict: bool
    answer: bool


def fit_tagger(examples: Sequence[Example]) -> Tagger:
    factors = {label[0] for example in examples for label in example.gold}
    allowed = _shareable_features(examples)
    rows: dict[str, list[_Row]] = {model: [] for model in MODELS}
    for example in examples:
        for question in example.questions:
            if question.factor in factors:
                features = [feature for feature in question.features if feature in allowed]
                for model, answer in _answers(question, example.gold):
                    rows[model].append(_Row(features, question.verdicts[model], answer))
    return Tagger(TRUST, tuple(sorted(factors)), {model: _fit(rows[model]) for model in MODELS})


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


def _shareable_features(examples: Sequence[Example]) -> set[str]:
    """A saved model may travel, so whatever could come from a note's wording must be common to several patients."""
    with_word: dict[str, set[str]] = defaultdict(set)
    with_feature: dict[str, set[str]] = defaultdict(set)
    for example in examples:
        for word in example.plain_words:
            with_word[word].add(example.patient)
        for question in example.questions:
            for feature in question.features:
                with_feature[feature].add(example.patient)

    def is_shareable(feature: str) -> bool:
        kind, *_, last = feature.split("|")
        if kind in WORD_KINDS and len(with_word[last]) < FEWEST:
            return False
        return kind not in (*WORD_KINDS, "section", "drug") or len(with_feature[feature]) >= FEWEST

    return set(filter(is_shareable, with_feature))


def _fit(rows: list[_Row]) -> dict[str, float]:
    names = sorted({feature for row in rows for feature in row.features})
    if not names:
        return {}
    place = {name: index for index, name in enumerate(names)}
    spread = np.array([SPREAD.get(name.partition("|")[0], OTHER_SPREAD) for name in names])
    columns = np.array([place[feature] for row in rows for feature in row.features])
    # Scaling each column by its prior spread leaves one plain ridge penalty.
    x = csr_array((spread[columns], columns, np.cumsum([0, *(len(row.features) for row in rows)])))
    offset = np.array([TRUST if row.verdict else -TRUST for row in rows])
    answer = np.array([row.answer for row in rows], dtype=float)

    def loss(weights: Floats) -> tuple[float, Floats]:
        log_odds = offset + x @ weights
        value = np.logaddexp(0, log_odds).sum() - answer @ log_odds + weights @ weights / 2
        return value, (expit(log_odds) - answer) @ x + weights

    weights = minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B").x * spread
    return {name: round(float(w), 3) for name, w in zip(names, weights, strict=True) if abs(w) >= SMALLEST_WEIGHT}
