"""Lays out a patient's events in lanes along one axis of time."""

import datetime
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from chart2model.text.risk.tags import MEDICATION, SMOKER
from chart2model.text.risk.timeline_events import FACTORS, Event, PatientTimeline
from chart2model.text.risk.timeline_linking import shows_cad

LEFT, RIGHT, WIDTH, TOP = 190, 770, 824, 30
HEADING, LANE, LABEL, GRAPH, APART = 30, 24, 12, 46, 14
MOST_TICKS, MOST_NUDGES = 8, 3
CROWD = 80  # more notes than this get no lines, and more marks in a lane get no labels and are not moved apart
MEASURES = {
    "a1c": "A1c",
    "glucose": "Glucose",
    "fasting_glucose": "Fasting glucose",
    "blood_pressure": "Blood pressure",
    "cholesterol": "Cholesterol",
    "ldl": "LDL",
    "hdl": "HDL",
    "bmi": "BMI",
    "egfr": "eGFR",
    "tsh": "TSH",
}
SHAPES = {"drug_started": "start", "drug_listed": "start", "drug_stopped": "stop"}
HOLLOW = ("further_evidence", "drug_listed", "drug_past", "drug_given")


class Mark(NamedTuple):
    number: int  # of its event, from 1
    event: Event
    x: float
    y: float
    shape: str
    style: str
    label: str  # empty where it would run into another


class Lane(NamedTuple):
    title: str
    top: float
    height: float
    marks: list[Mark]
    bars: list[tuple[float, float]]  # while a condition held, or a drug was taken
    line: list[tuple[float, float]]


@dataclass(frozen=True)
class Chart:
    sections: list[tuple[str, list[Lane]]]
    ticks: list[tuple[float, str]]
    notes: list[float]
    height: float
    lines_for_notes: bool
    left: float = LEFT
    width: float = WIDTH


def subject(event: Event) -> str:
    """What an event is about, which is also its lane."""
    if event.measurement:
        return MEASURES.get(event.indicator, _sentence_case(event.indicator.replace("_", " ")))
    if event.factor == MEDICATION:
        name = event.drug or event.indicator
        return f"Insulin {name}" if event.indicator == "insulin" and "insulin" not in name else _sentence_case(name)
    return "Smoking" if event.factor == SMOKER else FACTORS[event.factor or ""]


def value_text(event: Event) -> str:
    if not (measurement := event.measurement):
        return event.indicator if event.factor == SMOKER else ""
    joint = "/" if event.indicator == "blood_pressure" else "–"
    second = "" if measurement.second_value is None else f"{joint}{measurement.second_value:g}"
    return f"{measurement.comparator or ''}{measurement.value:g}{second}"


def chart_of(patient: PatientTimeline) -> Chart:
    dates = [*patient.note_dates, *(event.date for event in patient.events)]
    first, last = min(dates), max(dates)

    def x_of(date: datetime.date) -> float:
        share = (date - first) / (last - first) if last > first else 0.5
        return round(LEFT + 30 + share * (RIGHT - LEFT - 30), 1)

    grouped: dict[str, dict[str, list[tuple[int, Event]]]] = {
        title: defaultdict(list) for title in ("Risk factors", "Measurements", "Drugs")
    }
    for number, event in enumerate(patient.events, 1):
        section = "Measurements" if event.measurement else "Drugs" if event.factor == MEDICATION else "Risk factors"
        grouped[section][subject(event)].append((number, event))
    order = {title: place for place, title in enumerate([*FACTORS.values(), *MEASURES.values()])}
    sections, top = [], float(TOP)
    for section, by_title in grouped.items():
        lanes: list[Lane] = []
        for title in sorted(by_title, key=lambda title: order.get(title, len(order))):
            top += 0 if lanes else HEADING
            lanes.append(_lane(title, by_title[title], top, x_of, x_of(patient.note_dates[-1])))
            top += lanes[-1].height
        sections += [(section, lanes)] if lanes else []
    ticks = [(x_of(date), label) for date, label in _ticks(first, last)]
    notes = sorted(set(map(x_of, patient.note_dates)))
    return Chart(sections, ticks, notes, top + 6, len(notes) <= CROWD)


def _lane(
    title: str, events: list[tuple[int, Event]], top: float, x_of: Callable[[datetime.date], float], end: float
) -> Lane:
    values = [event.measurement.standard_value if event.measurement else None for _, event in events]
    xs = [x_of(event.date) for _, event in events]
    is_graph = len(set(values) - {None}) > 1
    places = _by_value(xs, values) if is_graph else _in_rows(xs)
    above = LANE / 2 + LABEL * bool(value_text(events[0][1]))
    marks = [
        Mark(number, event, x, top + above + y, SHAPES.get(event.kind, "dot"), _style(event), value_text(event))
        for (number, event), (x, y) in zip(events, places, strict=True)
    ]
    line = [(mark.x, mark.y) for mark, value in zip(marks, values, strict=True) if is_graph and value is not None]
    height = above + max(y for _, y in places) + LANE / 2
    unit, *others = {event.measurement and event.measurement.unit for _, event in events}
    title += f", {unit}" if unit and not others else ""
    return Lane(title, top, height, _legible(marks), list(_bars(marks, x_of, end)), line)


def _in_rows(xs: list[float]) -> list[tuple[float, float]]:
    """Marks of about one date stand side by side, and then in further rows, so that each can be clicked."""
    free_from: list[float] = []
    places: list[tuple[float, float]] = []
    for x in xs:
        row = next((row for row, free in enumerate(free_from) if free <= x + MOST_NUDGES * APART), len(free_from))
        free_from += [x] * (row == len(free_from))
        places.append((max(x, free_from[row]), row * APART))
        free_from[row] = places[-1][0] + APART
    return places


def _by_value(xs: list[float], values: list[float | None]) -> list[tuple[float, float]]:
    """The highest value is at the top. A mark that would cover another moves a little to the right."""
    known = [value for value in values if value is not None]
    low, high = min(known), max(known)
    places: list[tuple[float, float]] = []
    for x, value in zip(xs, values, strict=True):
        y = round(GRAPH * (high - (low if value is None else value)) / (high - low), 1)
        for _ in range(MOST_NUDGES if len(xs) <= CROWD else 0):
            x += APART * any(math.dist((x, y), other) < APART - 3 for other in places[-12:])
        places.append((x, y))
    return places


def _legible(marks: list[Mark]) -> list[Mark]:
    """Drops each label that would cover a neighbouring mark, or the label of a later one."""
    if len(marks) > CROWD:
        return [mark._replace(label="") for mark in marks]
    kept: list[Mark] = []
    for index in reversed(range(len(marks))):
        mark = marks[index]
        reach = 3.2 * len(mark.label)
        on_mark = any(
            abs(mark.x - other.x) < reach + 5 and 3 < mark.y - other.y < 23
            for other in marks[max(index - 8, 0) : index + 8]
        )
        on_label = any(
            other.label and abs(mark.x - other.x) < reach + 3.2 * len(other.label) and abs(mark.y - other.y) < 12
            for other in kept[-16:]
        )
        kept.append(mark._replace(label="") if on_mark or on_label else mark)
    return kept[::-1]


def _style(event: Event) -> str:
    alarming = event.high or shows_cad(event) or (event.factor, event.indicator) == (SMOKER, "current")
    hollow = event.kind in HOLLOW or (event.measurement is not None and event.date_from == "before_note")
    return " ".join(["high"] * bool(alarming) + ["hollow"] * hollow)


def _bars(marks: list[Mark], x_of: Callable[[datetime.date], float], end: float) -> Iterator[tuple[float, float]]:
    """A condition lasts to the last note. A drug lasts until it is stopped, or else as far as the notes show it."""
    since = None
    for mark in marks:
        event = mark.event
        diagnosed = event.indicator == "mention" or shows_cad(event)
        if mark.shape == "start" or diagnosed or (event.factor, event.indicator) == (SMOKER, "current"):
            since = since or mark.x
            end = x_of(event.last_seen) if event.last_seen else end
        elif since and (mark.shape == "stop" or event.factor == SMOKER):
            yield since, mark.x
            since = None
    if since and since < end:
        yield since, end


def _ticks(first: datetime.date, last: datetime.date) -> list[tuple[datetime.date, str]]:
    if (last - first).days < 62:
        return [(date, f"{date.day} {date:%b %Y}") for date in sorted({first, last})]
    months = range(first.year * 12 + first.month - (first.day == 1), last.year * 12 + last.month)
    step = next((step for step in (1, 2, 3, 6, 12, 24, 60, 120, 240) if len(months) <= step * MOST_TICKS), 1200)
    dates = [datetime.date(month // 12, month % 12 + 1, 1) for month in months if month % step == 0]
    return [(date, f"{date:%Y}" if step >= 12 else f"{date:%b %Y}") for date in dates]


def _sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]
