"""What kind of visit a note reports."""

import re
from collections import Counter

from chart2model.text.passage import Hit, Passage
from chart2model.text.risk.scene import CLINIC, DISCHARGE, INPATIENT, PROCEDURE

TITLE_LENGTH, LONGEST_TITLE = 150, 70  # characters: how far into a note, and how long
NOTE_TYPES = {
    DISCHARGE: re.compile("discharge"),
    PROCEDURE: re.compile("operative|procedure|cath"),
    INPATIENT: re.compile(r"emergency|inpatient|admission|\be[dr]\b"),
}
CLINIC_TYPE = re.compile(r"\b(?:clinic|office)\b")
ANOTHER_VISIT = re.compile(r"\b(?:pre|post) ?(?:operative|procedure|discharge|admission)|\be[dr] follow")


def setting_of(passage: Passage, title: list[Hit], signs: Counter[str]) -> str:
    """By its type, its title or its wording. Procedures are done in clinics too, so that type gives way to a title."""
    note_type = ANOTHER_VISIT.sub("", re.sub(r"[\W_]+", " ", (passage.note.note_type or "").casefold()))
    for setting, pattern in NOTE_TYPES.items():
        if pattern.search(note_type):
            return setting
    named = next((hit for hit in title if _is_title(passage, hit)), None)
    if named and (not signs["sure_discharge"] or CLINIC in named.kinds):
        return min(named.kinds)
    if CLINIC_TYPE.search(note_type):
        return CLINIC
    return next((each for each in NOTE_TYPES if 2 * signs[f"sure_{each}"] + signs[each] >= 2), CLINIC)


def _is_title(passage: Passage, hit: Hit) -> bool:
    """Within a long sentence, "emergency department" tells of the past."""
    start, end = passage.starts[hit.sentence], passage.ends[hit.sentence]
    return hit.start < TITLE_LENGTH and (end - start < LONGEST_TITLE or hit.start == start)
