"""Keeps what a timeline needs of each note, so that the text can be let go."""

import datetime
import re
from typing import NamedTuple

from chart2model.errors import DataError
from chart2model.text.measurement import Measurement
from chart2model.text.risk.tags import AFTER, BEFORE, DURING, MEDICATION, SMOKER, SMOKING_PRECEDENCE, Candidate, Reading
from chart2model.text.risk.timeline_events import FACTORS, MOST_CONTEXT, DateFrom, Event, Quote

FACTOR_OF = {
    "a1c": "DIABETES",
    "glucose": "DIABETES",
    "fasting_glucose": "DIABETES",
    **dict.fromkeys(("blood_pressure", "systolic", "diastolic"), "HYPERTENSION"),
    "cholesterol": "HYPERLIPIDEMIA",
    "ldl": "HYPERLIPIDEMIA",
    "bmi": "OBESE",
    "waist": "OBESE",
}
VALUE_INDICATORS = ("A1C", "glucose", "high bp", "high chol.", "high LDL", "BMI", "waist circum.")
TAKEN_AT_THE_VISIT = ("blood_pressure", "systolic", "diastolic", "heart_rate", "bmi", "waist", "weight", "height")
OLDEST_RESULT_DAYS = 40 * 365  # beyond this a date is likelier a birth date, or a time of day
SENTENCE_END = re.compile(r"[.!?]\s|\n")


class DrugMention(NamedTuple):
    category: str
    drug: str | None
    rule: str
    quote: Quote


class Visit(NamedTuple):
    patient_id: str
    date: datetime.date
    note_id: str
    evidence: list[Event]
    measurements: list[Event]
    drugs: list[DrugMention]
    smoking: Event | None


def visits_of(source: str, readings: list[Reading]) -> list[Visit]:
    return [_visit(reading, source) for reading in readings]


def _visit(reading: Reading, source: str) -> Visit:
    note = reading.note
    if not note.patient_id or note.date is None:
        lacking = "date" if note.patient_id else "patient_id"
        raise DataError(
            f'{source}: note "{note.note_id[:80]}" has no {lacking}. A timeline links notes by patient and orders them '
            "by date, so give every note a patient_id and a date, in columns of those names."
        )
    date = note.date
    accepted = sorted((each for each in reading.candidates if each.times), key=lambda each: each.start)
    sentences = {(each.start, each.end): each.sentence for each in reading.candidates}
    # A value and the candidate that it gave need not have the same span, so they are matched by overlap.
    values = {at: each for each in accepted if each.indicator in VALUE_INDICATORS for at in range(each.start, each.end)}

    def quote(candidate: Candidate) -> Quote:
        return Quote.of(note, date, candidate.start, candidate.end, candidate.sentence)

    measurements, placed = [], {}
    for each in reading.measurements:
        candidate = values.get(each.end - 1) or values.get(each.start)
        sentence = sentences.get((each.start, each.end)) or _sentence_around(note.text, each.start, each.end)
        place = _place(each, candidate, reading.setting, date)
        factor, quoted = FACTOR_OF.get(each.name), Quote.of(note, date, each.start, each.end, sentence)
        high = candidate is not None if factor else None
        if place[1] != "text":
            each = each._replace(date=None, date_precision=None)
        measurements.append(Event(*place, "measurement", factor, each.name, quoted, measurement=each, high=high))
        if candidate:
            placed[id(candidate)] = place
    evidence = [
        Event(*placed.get(id(each), (date, "note")), "first_evidence", each.factor, each.indicator, quote(each))
        for each in accepted
        if each.factor in FACTORS
    ]
    drugs = [DrugMention(c.indicator, c.drug, _drug_rule(c), quote(c)) for c in accepted if c.factor == MEDICATION]
    statuses = (each for each in accepted if each.factor == SMOKER and each.indicator in SMOKING_PRECEDENCE)
    status = min(statuses, key=lambda each: SMOKING_PRECEDENCE.index(each.indicator), default=None)
    smoking = Event(date, "note", "smoking_status", SMOKER, status.indicator, quote(status)) if status else None
    return Visit(note.patient_id, date, note.note_id, evidence, measurements, drugs, smoking)


def _drug_rule(candidate: Candidate) -> str:
    """The rest of a note can narrow the times of a drug that is only listed or mentioned."""
    if candidate.rule in ("listed", "mentioned", "continued"):
        return {BEFORE: "given earlier", AFTER: "started now"}.get(candidate.times, candidate.rule)
    return candidate.rule


def _place(
    measurement: Measurement, candidate: Candidate | None, setting: str, note_date: datetime.date
) -> tuple[datetime.date, DateFrom]:
    if measurement.date and 0 <= (note_date - measurement.date).days <= OLDEST_RESULT_DAYS:
        return measurement.date, "text"
    if measurement.when:
        today = measurement.when == "today"
    elif candidate:
        today = bool(candidate.times & DURING)
    else:
        today = setting == "inpatient" or measurement.name in TAKEN_AT_THE_VISIT
    return note_date, "note" if today else "before_note"


def _sentence_around(text: str, start: int, end: int) -> tuple[int, int]:
    # One character past the limit, so that the quote shows that it was cut.
    first, last = max(start - MOST_CONTEXT - 1, 0), min(end + MOST_CONTEXT + 1, len(text))
    following = SENTENCE_END.search(text, end, last)
    first = max((stop.end() for stop in SENTENCE_END.finditer(text, first, start)), default=first)
    return first, following.end() if following else last
