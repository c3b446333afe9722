"""A page for each patient's timeline, and their index. They need no network and run no script."""

import datetime
from collections.abc import Callable
from functools import cache
from typing import Any

import jinja2

from chart2model.errors import counted
from chart2model.report.templating import templates_of
from chart2model.report.timeline_chart import chart_of, subject, value_text
from chart2model.text.risk.timeline_events import COURSES, Event, Kind, PatientTimeline

HAPPENINGS: dict[Kind, str] = {
    "first_evidence": "first evidence",
    "further_evidence": "further evidence",
    "drug_started": "started",
    "drug_listed": "already being taken",
    "drug_stopped": "stopped",
    "drug_past": "taken in the past",
    "drug_given": "given",
    "smoking_status": "status",
    "smoking_changed": "changed to",
}


def drawing_pages() -> Callable[[list[PatientTimeline]], list[bytes]]:
    return lambda patients: [page("timeline.html", patient=each, chart=chart_of(each)) for each in patients]


def page(template: str, **values: Any) -> bytes:
    html = _environment().get_template(template).render(values)
    return html.encode(errors="replace")  # JSON can carry half of a surrogate pair


def _day(date: datetime.date) -> str:
    return f"{date.day} {date:%b %Y}"


def _when(event: Event) -> str:
    precision = event.measurement and event.measurement.date_precision
    if precision in ("month", "year"):
        return f"{event.date:%b %Y}" if precision == "month" else str(event.date.year)
    return "By " * (event.date_from == "before_note") + _day(event.date)


def _happening(event: Event) -> str:
    if event.measurement:
        return f"{value_text(event)} {event.measurement.unit or ''}".strip() + (", high" if event.high else "")
    if event.kind in ("smoking_status", "smoking_changed"):
        return f"{HAPPENINGS[event.kind]} {event.indicator}"
    has_detail = event.drug or event.kind in ("first_evidence", "further_evidence")
    return HAPPENINGS[event.kind] + (f" ({event.indicator})" if has_detail else "")


@cache
def _environment() -> jinja2.Environment:
    environment = templates_of("chart2model.report")
    environment.globals |= {"courses": COURSES}
    environment.filters |= {
        "subject": subject,
        "happening": _happening,
        "counted": counted,
        "day": _day,
        "when": _when,
    }
    return environment
