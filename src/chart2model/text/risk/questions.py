"""Turns a note's candidates into the questions that a learned model answers.

Labels belong to the whole note, so all the candidates for one tag are pooled into one question.
A saved model names these features: changing one means a new `tagger.FORMAT_VERSION`.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from chart2model.text.risk.tags import (
    ALWAYS,
    BEFORE,
    FAMILY_HISTORY,
    MEDICATION,
    SMOKER,
    SMOKING_PRECEDENCE,
    TIMES,
    WHEN_SILENT,
    Candidate,
    Reading,
    tags_by_rule,
)

VALID = "valid"
CHOICES = {SMOKER: (*SMOKING_PRECEDENCE, WHEN_SILENT[SMOKER]), FAMILY_HISTORY: ("present", WHEN_SILENT[FAMILY_HISTORY])}
MODELS = (VALID, *TIMES, *(value for values in CHOICES.values() for value in values))
WORD = re.compile(r"[^\W\d_]+")
NEAR_WORDS, NEAR_CHARACTERS = 4, 60


class Question(NamedTuple):
    factor: str
    indicator: str | None  # None for smoking and family history, where the indicator is the answer
    candidates: list[Candidate]
    features: list[str]  # each is its kind, then its parts, joined by "|"
    verdicts: dict[str, bool]  # for each model that is asked, the rules' own answer


def questions(reading: Reading) -> list[Question]:
    groups: dict[tuple[str, str | None], list[Candidate]] = defaultdict(list, {(f, None): [] for f in CHOICES})
    for candidate in reading.candidates:
        groups[candidate.factor, None if candidate.factor in CHOICES else candidate.indicator].append(candidate)
    chosen = {tag.factor: tag.indicator for tag in tags_by_rule(reading) if tag.factor in CHOICES}
    return [
        _timed(reading, factor, indicator, group) if indicator else _choice(reading, factor, chosen[factor], group)
        for (factor, indicator), group in groups.items()
    ]


def near_words(text: str, candidate: Candidate) -> tuple[list[str], list[str], list[str]]:
    """The words before, in and after a candidate, within its sentence and as they are written."""
    first, last = candidate.sentence
    before = WORD.findall(text[max(first, candidate.start - NEAR_CHARACTERS) : candidate.start])
    after = WORD.findall(text[candidate.end : min(last, candidate.end + NEAR_CHARACTERS)])
    return before[-NEAR_WORDS:], WORD.findall(text[candidate.start : candidate.end])[:NEAR_WORDS], after[:NEAR_WORDS]


def _timed(reading: Reading, factor: str, indicator: str, group: list[Candidate]) -> Question:
    times = 0
    for candidate in group:
        times |= candidate.times
    family = factor if factor == MEDICATION else f"{factor} {indicator}"
    features = [f"verdict|{times}", f"setting|{family}|{reading.setting}|{times}"]
    if times:
        # A convention about a drug holds for its combinations too.
        features += [f"tag|{factor}|{part}" for part in indicator.split("+")]
        features += [f"verdict|{family}|{times}", f"support|{min(sum(each.times > 0 for each in group), 3)}"]
    # Beside an accepted candidate, the rejected ones say little about the tag.
    features += _of_candidates(reading, family, [each for each in group if each.times] or group)
    usual = ALWAYS if factor == MEDICATION or indicator == "mention" else BEFORE
    verdicts = {VALID: times > 0} | {time: bool((times or usual) & bit) for time, bit in TIMES.items()}
    return Question(factor, indicator, group, list(dict.fromkeys(features)), verdicts)


def _choice(reading: Reading, factor: str, chosen: str, group: list[Candidate]) -> Question:
    accepted = "+".join(sorted({candidate.indicator for candidate in group if candidate.times}))
    features = [f"tag|{factor}|{accepted or ('rejected' if group else 'silent')}"]
    features += _of_candidates(reading, f"{factor} {chosen}", group)
    verdicts = {value: value == chosen for value in CHOICES[factor]}
    return Question(factor, None, group, list(dict.fromkeys(features)), verdicts)


def _of_candidates(reading: Reading, family: str, group: list[Candidate]) -> Iterator[str]:
    for candidate in group:
        verdict = "accepted" if candidate.times else "rejected"
        yield f"rule|{family}|{verdict}|{candidate.rule}"
        if candidate.section:
            yield f"section|{family}|{verdict}|{candidate.section}"
        if candidate.drug:
            yield f"drug|{verdict}|{candidate.drug}"
        before, inside, after = near_words(reading.note.text, candidate)
        yield from (f"name|{family}|{verdict}|{word.lower()}" for word in inside)
        for side, words in (("before", before), ("after", after)):
            yield from (f"word|{verdict}|{side}|{word.lower()}" for word in words)
