"""What the rules know about one note."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

from chart2model.text.dates import Time
from chart2model.text.passage import Hit, Passage
from chart2model.text.risk.tags import Candidate

CLINIC, INPATIENT, DISCHARGE, PROCEDURE = "clinic", "inpatient", "discharge", "procedure"
DECIDING_SECTIONS = ("assessment", "plan")
PAST_SECTIONS = ("past_history", "problem_list")
NARRATIVE_SECTIONS = ("present_illness", "past_history", "course")
NEAR = 300  # characters


class Words:
    """A vocabulary's hits in a note, by sentence."""

    __slots__ = ("by_sentence",)

    def __init__(self, hits: Sequence[Hit]) -> None:
        self.by_sentence = {sentence: list(own) for sentence, own in groupby(hits, attrgetter("sentence"))}

    def of(self, sentence: int, kind: str | None = None) -> list[Hit]:
        hits = self.by_sentence.get(sentence, [])
        return hits if kind is None else [hit for hit in hits if kind in hit.kinds]

    def before(self, hit: Hit, kind: str, tokens: int = 1000) -> Hit | None:
        """The nearest, with at most so many tokens between."""
        for word in reversed(self.of(hit.sentence)):
            if kind in word.kinds and 0 < hit.first - word.last <= tokens + 1:
                return word
        return None

    def after(self, hit: Hit, kind: str, tokens: int = 1000) -> Hit | None:
        for word in self.of(hit.sentence):
            if kind in word.kinds and 0 < word.first - hit.last <= tokens + 1:
                return word
        return None

    def near(self, hit: Hit, kind: str, tokens: int = 1000) -> Hit | None:
        return self.before(hit, kind, tokens) or self.after(hit, kind, tokens)


@dataclass(slots=True)
class Scene:
    passage: Passage
    setting: str
    findings: list[Hit]
    kinds: frozenset[str]  # of the findings that are not someone else's, nor negated
    sections: frozenset[str | None]

    def of_kind(self, *kinds: str) -> Iterable[Hit]:
        return [hit for hit in self.findings if not hit.kinds.isdisjoint(kinds)]

    def section(self, hit: Hit) -> str:
        return self.passage.sections[hit.sentence] or ""

    def sentence(self, hit: Hit) -> str:
        """Its text, as far as the rules look."""
        passage = self.passage
        start, end = passage.starts[hit.sentence], passage.ends[hit.sentence]
        return passage.text[max(start, hit.start - NEAR) : min(end, hit.end + NEAR)]

    def before(self, hit: Hit, characters: int) -> str:
        return self.passage.text[max(self.passage.starts[hit.sentence], hit.start - characters) : hit.start]

    def after(self, hit: Hit, characters: int) -> str:
        return self.passage.text[hit.end : min(self.passage.ends[hit.sentence], hit.end + characters)]

    def written(self, hit: Hit) -> str:
        return self.passage.text[hit.start : hit.end]

    def between(self, left: Hit, right: Hit) -> str:
        return self.passage.text[left.end : right.start]

    def time_near(self, hit: Hit, characters: int = 60) -> Time | None:
        """The nearest time in the same clause."""
        text, best, nearest = self.passage.text, None, characters
        for time in self.passage.times(hit.sentence):
            start, end = (hit.end, time.start) if time.start >= hit.start else (time.end, hit.start)
            if end - start <= nearest and ";" not in text[start:end]:
                best, nearest = time, end - start
        return best

    def candidate(
        self, hit: Hit, factor: str, indicator: str, times: int, rule: str, drug: str | None = None
    ) -> Candidate:
        return self.spanning(hit.start, hit.end, hit.sentence, factor, indicator, times, rule, drug)

    def spanning(
        self,
        start: int,
        end: int,
        sentence: int,
        factor: str,
        indicator: str,
        times: int,
        rule: str,
        drug: str | None = None,
    ) -> Candidate:
        passage = self.passage
        bounds = (max(passage.starts[sentence], start - NEAR), min(max(passage.ends[sentence], end), end + NEAR))
        return Candidate(factor, indicator, start, end, bounds, passage.sections[sentence], times, rule, drug)


def objection(hit: Hit, likely: tuple[str, ...] = ("probable",)) -> str:
    """Why a finding is not asserted of the patient, or nothing. What is probable, or has resolved, is asserted."""
    if hit.other_person:
        return "other person"
    if hit.negated and hit.negated != "resolved":
        return "negated"
    if hit.uncertain and hit.uncertain not in likely:
        return "uncertain"
    return "hypothetical" if hit.hypothetical else ""
