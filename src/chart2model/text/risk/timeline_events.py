"""What a timeline is made of."""

import datetime
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from chart2model.text.measurement import Measurement
from chart2model.text.note import Note

Kind: TypeAlias = Literal[
    "first_evidence",
    "further_evidence",
    "measurement",
    "drug_started",
    "drug_listed",
    "drug_stopped",
    "drug_past",
    "drug_given",
    "smoking_status",
    "smoking_changed",
]
DateFrom: TypeAlias = Literal["text", "note", "before_note"]
Course: TypeAlias = Literal["from_start", "developed", "never"]

COURSES: dict[Course, str] = {"from_start": "CAD from the start", "developed": "Developed CAD", "never": "No CAD"}
FACTORS = {
    "CAD": "CAD",
    "DIABETES": "Diabetes",
    "HYPERTENSION": "Hypertension",
    "HYPERLIPIDEMIA": "Hyperlipidaemia",
    "OBESE": "Obesity",
    "FAMILY_HIST": "Family history",
}
MOST_CONTEXT = 240  # characters on each side, since a note may be one endless sentence


class Quote(NamedTuple):
    """A sentence, cut at its evidence. `start` and `end` are code points in the note."""

    note_id: str
    note_date: datetime.date
    start: int
    end: int
    before: str
    words: str
    after: str

    @classmethod
    def of(cls, note: Note, date: datetime.date, start: int, end: int, sentence: tuple[int, int]) -> "Quote":
        first, last = max(sentence[0], start - MOST_CONTEXT), min(sentence[1], end + MOST_CONTEXT)
        before = "…" * (first > sentence[0]) + note.text[first:start].lstrip()
        after = note.text[end:last].rstrip() + "…" * (last < sentence[1])
        return cls(note.note_id, date, start, end, before, note.text[start:end], after)


class Event(NamedTuple):
    date: datetime.date
    date_from: DateFrom
    kind: Kind
    factor: str | None  # None for a measurement that indicates no risk factor
    indicator: str  # or a drug's category, a smoking status or a measurement's name
    quote: Quote
    drug: str | None = None
    measurement: Measurement | None = None
    high: bool | None = None  # whether a measurement counts towards its risk factor
    mentions: int = 1  # of a measurement
    last_seen: datetime.date | None = None  # the last note to show that a drug was still being taken


@dataclass(frozen=True)
class PatientTimeline:
    patient_id: str
    note_dates: list[datetime.date]  # one for each note, in order
    events: list[Event]  # in order of date
    cad_course: Course
    cad_date: datetime.date | None  # of the first note that shows CAD
