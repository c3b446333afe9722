"""What the rules find in a note, and the note-level tags that follow."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from chart2model.text.measurement import Measurement
from chart2model.text.note import Note

BEFORE, DURING, AFTER = 1, 2, 4
ALWAYS = BEFORE | DURING | AFTER
TIMES = {"before": BEFORE, "during": DURING, "after": AFTER}
SMOKER, FAMILY_HISTORY, MEDICATION = "SMOKER", "FAMILY_HIST", "MEDICATION"
# These two have exactly one tag in each note, and no time.
WHEN_SILENT = {SMOKER: "unknown", FAMILY_HISTORY: "not present"}
SMOKING_PRECEDENCE = ("current", "past", "ever", "never")


@dataclass(slots=True)
class Candidate:
    """A place in a note that may support a tag."""

    factor: str
    indicator: str  # for a drug, its category or two joined by "+"; for smoking, the status
    start: int
    end: int
    sentence: tuple[int, int]
    section: str | None
    times: int = 0  # 0 if the rules reject it. Accepted smoking and family history have ALWAYS
    rule: str = ""  # a short name for why, such as "negated", "listed" or "started now"
    drug: str | None = None  # the generic name


@dataclass(slots=True)
class Reading:
    note: Note
    setting: str  # "clinic", "inpatient", "discharge" or "procedure"
    candidates: list[Candidate]
    measurements: list[Measurement]


class Tag(NamedTuple):
    factor: str
    indicator: str
    time: str | None
    start: int | None = None  # of the first evidence
    end: int | None = None
    score: float | None = None


def subject(each: Candidate | Tag) -> tuple[str, str]:
    """Its factor, and its indicator unless a note has only one of them."""
    return each.factor, "" if each.factor in WHEN_SILENT else each.indicator


def tags_by_rule(reading: Reading) -> list[Tag]:
    """A score ranks tags by how many of their candidates agree. It is not a probability."""
    groups: dict[tuple[str, str], list[Candidate]] = defaultdict(list)
    for candidate in reading.candidates:
        groups[subject(candidate)].append(candidate)
    tags = []
    for (_, indicator), group in groups.items():
        for time, bit in TIMES.items() if indicator else ():
            if support := [candidate for candidate in group if candidate.times & bit]:
                tags.append(_tag(support, len(group), time))
    for factor, silent in WHEN_SILENT.items():
        accepted = [candidate for candidate in groups.get((factor, ""), ()) if candidate.times]
        if accepted and factor == SMOKER:
            status = min((candidate.indicator for candidate in accepted), key=SMOKING_PRECEDENCE.index)
            accepted = [candidate for candidate in accepted if candidate.indicator == status]
        tags.append(_tag(accepted, len(groups[factor, ""]), None) if accepted else Tag(factor, silent, None))
    return tags


def _tag(support: list[Candidate], candidates: int, time: str | None) -> Tag:
    first = support[0]
    return Tag(first.factor, first.indicator, time, first.start, first.end, round(len(support) / (candidates + 1), 3))
