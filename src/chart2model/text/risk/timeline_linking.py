"""Links one patient's notes, keeping what each adds to those before it."""

import datetime
from bisect import bisect_right, insort
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from chart2model.text.risk.tags import MEDICATION
from chart2model.text.risk.timeline_events import Course, DateFrom, Event, Kind, PatientTimeline
from chart2model.text.risk.timeline_visits import DrugMention, Visit

Drug: TypeAlias = tuple[str, str | None]  # its category, and its name if the note gives one
Value: TypeAlias = tuple[float, float | None, str | None]

PLANS = ("started now", "stopped now", "continued")
# What each rule shows of a drug that is not yet on the timeline, the most telling first.
NEWS: dict[str, tuple[Kind, DateFrom]] = {
    "started earlier": ("drug_started", "before_note"),
    "started now": ("drug_started", "note"),
    "listed": ("drug_listed", "before_note"),
    "continued": ("drug_listed", "before_note"),
    "given now": ("drug_given", "note"),
    "given earlier": ("drug_given", "before_note"),
    "mentioned": ("drug_listed", "before_note"),
}
# These are not repeated within a month, so an equal value that close is the same result, loosely dated.
SLOW_TESTS, SAME_RESULT_DAYS = ("a1c", "ldl", "cholesterol", "hdl", "triglycerides"), 31


def link(visits: Iterable[Visit]) -> PatientTimeline:
    ordered = sorted(visits, key=lambda visit: (visit.date, visit.note_id))
    events = [*_first_evidence(ordered), *_smoking(ordered), *_drugs(ordered), *_measurements(ordered)]
    cad_date = next((visit.date for visit in ordered if any(map(shows_cad, visit.evidence))), None)
    course: Course = "never" if cad_date is None else "from_start" if cad_date == ordered[0].date else "developed"
    events.sort(key=lambda event: event.date)
    return PatientTimeline(ordered[0].patient_id, [visit.date for visit in ordered], events, course, cad_date)


def shows_cad(event: Event) -> bool:
    """Chest pain alone is not the disease."""
    return event.factor == "CAD" and event.indicator != "symptom"


def _first_evidence(visits: list[Visit]) -> Iterator[Event]:
    # A value dated in a later note must not displace what was already known, so the notes' order decides.
    first: dict[tuple[str | None, str], Event] = {}
    for visit in visits:
        for event in sorted(visit.evidence, key=lambda event: (event.date, event.indicator != "mention")):
            first.setdefault((event.factor, event.indicator), event)
    seen = set()
    for event in sorted(first.values(), key=lambda event: event.date):
        yield event._replace(kind="further_evidence") if event.factor in seen else event
        seen.add(event.factor)


def _smoking(visits: list[Visit]) -> Iterator[Event]:
    status = None
    for event in filter(None, (visit.smoking for visit in visits)):
        said = event.indicator
        if said == "never" and status in ("current", "past", "ever"):
            said = "past"  # "nonsmoker", of someone known to have smoked
        if said == status or (said == "ever" and status in ("current", "past")):
            continue
        yield event._replace(indicator=said, kind="smoking_changed" if status else "smoking_status")
        status = said


def _drugs(visits: list[Visit]) -> list[Event]:
    """A note's silence about a drug changes nothing, since few notes list them all."""
    events: list[Event] = []
    taking: dict[Drug, bool] = {}
    began: dict[Drug, int] = {}  # a place in the events
    for visit in visits:
        for drug, mentions in _by_drug(visit.drugs, taking).items():
            for kind, date_from, mention in _changes(mentions, taking.get(drug)):
                if kind != "drug_given":
                    taking[drug], began[drug] = kind in ("drug_started", "drug_listed"), len(events)
                    if drug[1]:
                        taking.pop((drug[0], None), None)  # "a statin" now has a name
                events.append(Event(visit.date, date_from, kind, MEDICATION, drug[0], mention.quote, drug[1]))
            if taking.get(drug):
                events[began[drug]] = events[began[drug]]._replace(last_seen=visit.date)
    return events


def _by_drug(mentions: list[DrugMention], taking: dict[Drug, bool]) -> dict[Drug, list[DrugMention]]:
    """A class, as in "stop the statin", stands for its drugs that the note names or that are being taken."""
    named: dict[Drug, None] = dict.fromkeys((mention.category, mention.drug) for mention in mentions if mention.drug)
    groups: dict[Drug, list[DrugMention]] = defaultdict(list)
    for mention in mentions:
        meant = [(mention.category, mention.drug)]
        if mention.drug is None:
            here = [drug for drug in named if drug[0] == mention.category]
            if len(here) > 1:
                continue  # one is replacing another, and the class could be either
            meant = here or [drug for drug in taking if taking[drug] and drug[0] == mention.category] or meant
        for drug in meant:
            groups[drug].append(mention)
    return groups


def _changes(mentions: list[DrugMention], taking: bool | None) -> Iterator[tuple[Kind, DateFrom, DrugMention]]:
    """What one note changes. `taking` is None for a drug that no earlier note shows as taken or stopped."""
    first = {mention.rule: mention for mention in reversed(mentions)}
    plans = [mention for mention in mentions if mention.rule in PLANS]
    if plans and plans[-1].rule == "stopped now":  # the plan follows the list that it changes
        if not taking and "listed" in first:
            yield "drug_listed", "before_note", first["listed"]
        if taking is not False or "listed" in first:
            yield "drug_stopped", "note", plans[-1]
        return
    if "stopped earlier" in first and not plans and "listed" not in first:
        if taking is not False:
            yield "drug_stopped" if taking else "drug_past", "before_note", first["stopped earlier"]
        return
    if {"listed", "started now"} <= first.keys() and first["listed"].quote.start < first["started now"].quote.start:
        del first["started now"]  # a refill, or a new dose
    rule = next((rule for rule in NEWS if rule in first), None)
    # A passing mention does not bring back a drug that was stopped.
    if rule and not taking and not (taking is False and rule == "mentioned"):
        yield *NEWS[rule], first[rule]


def _measurements(visits: list[Visit]) -> Iterator[Event]:
    by_name: dict[str, list[Event]] = defaultdict(list)
    for visit in visits:
        for event in visit.measurements:
            by_name[event.indicator].append(event)
    for name, events in by_name.items():
        yield from _merged(events, SAME_RESULT_DAYS if name in SLOW_TESTS else 0)


def _merged(events: list[Event], slack: int) -> list[Event]:
    """Merges the mentions of one result. The best dated come first, so that the others can join them."""
    kept: dict[tuple[Value, datetime.date], Event] = {}
    dates_of: dict[Value, list[datetime.date]] = defaultdict(list)
    all_dates: list[datetime.date] = []
    in_note = Counter(note for note, _ in {(event.quote.note_id, _value(event)) for event in events})
    for event in sorted(events, key=lambda event: (event.date_from == "before_note", _vagueness(event))):
        value, same = _value(event), None
        dates = dates_of[value]
        at = bisect_right(dates, event.date)
        gaps = {date: (date - event.date).days for date in dates[max(at - 1, 0) : at + 1]}
        if near := [date for date, gap in gaps.items() if -slack <= gap <= max(slack, _vagueness(event))]:
            same = near[0]
        elif event.date_from == "before_note" and at:
            # Undated: the latest result again, or one of a series that the note recounts. Otherwise a new one.
            is_latest = dates[at - 1] == all_dates[bisect_right(all_dates, event.date) - 1]
            same = dates[at - 1] if is_latest or in_note[event.quote.note_id] > 1 else None
        if same:
            first = kept[value, same]
            kept[value, same] = first._replace(mentions=first.mentions + 1, high=first.high or event.high)
        else:
            kept[value, event.date] = event
            insort(dates, event.date)
            insort(all_dates, event.date)
    # On one date, what came before the note precedes what was measured at it.
    return sorted(kept.values(), key=lambda event: event.date_from != "before_note")


def _vagueness(event: Event) -> int:
    """A month or a year is dated by its first day. This many more belong to it."""
    assert event.measurement is not None
    return {"month": 30, "year": 365}.get(event.measurement.date_precision or "", 0)


def _value(event: Event) -> Value:
    measurement = event.measurement
    assert measurement is not None
    return measurement.value, measurement.second_value, measurement.comparator
