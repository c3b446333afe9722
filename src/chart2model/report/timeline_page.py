"""A page for each patient's timeline. It needs no network and runs no script."""

import datetime
import hashlib
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import jinja2

from chart2model.errors import counted
from chart2model.report.templating import templates_of
from chart2model.report.timeline_chart import chart_of, subject, value_text
from chart2model.tables.files import write_files
from chart2model.tables.read import format_of
from chart2model.tables.write import check_format, table_bytes
from chart2model.text.risk.timeline import Timelines
from chart2model.text.risk.timeline_events import COURSES, Event, Kind, PatientTimeline

PAGE_NAME = re.compile(r"patient-[\w-]*-[0-9a-f]{12}\.html")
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


class TimelineFiles(NamedTuple):
    events: Path
    groups: Path  # the only one that can be shared
    patients: Path
    exact_groups: Path
    home_page: Path

    @classmethod
    def beside(cls, out: Path) -> "TimelineFiles":
        check_format(out)
        cut = out.name.lower().rindex(format_of(out))
        stem, suffix = out.name[:cut], out.name[cut:]
        folder = out.with_name(f"{stem}-patients")
        tables = (out.with_name(f"{stem}-groups{suffix}"), folder / f"patients{suffix}", folder / f"groups{suffix}")
        return cls(out, *tables, folder / "index.html")


def page_name(patient_id: str) -> str:
    """Safe on any file system. The digest keeps apart ids that differ only in case or punctuation.

    >>> page_name("../A 7")[:12]
    'patient-A-7-'
    """
    readable = "-".join(re.findall(r"[A-Za-z0-9]+", patient_id))[:40]
    return f"patient-{readable}-{hashlib.sha256(patient_id.encode(errors='replace')).hexdigest()[:12]}.html"


def patient_page(patient: PatientTimeline) -> str:
    return _environment().get_template("timeline.html").render(patient=patient, chart=chart_of(patient))


def write_timelines(timelines: Timelines, out: str | Path, pages: bool = True) -> TimelineFiles:
    """Writes the events to `out`, and the rest beside it, all or nothing. An earlier run's pages are removed."""
    files = TimelineFiles.beside(Path(out))
    named = {files.home_page.parent / page_name(patient.patient_id): patient for patient in timelines.patients}
    exact = timelines.group_table(exact=True)
    tables = {
        files.events: timelines.event_table(),
        files.groups: timelines.group_table(),
        files.patients: timelines.patient_table(),
        files.exact_groups: exact,
    }

    def contents() -> Iterator[tuple[Path, bytes]]:
        yield from ((path, table_bytes(table, path)) for path, table in tables.items())
        index = _environment().get_template("timeline_index.html")
        yield files.home_page, _encoded(index.render(patients=named, groups=exact, linked=pages))
        yield from ((path, _encoded(patient_page(patient))) for path, patient in named.items() if pages)

    earlier = {path for path in files.home_page.parent.glob("*.html") if PAGE_NAME.fullmatch(path.name)}
    write_files(
        contents(), private={files.events, files.home_page.parent}, remove=earlier - named.keys() if pages else earlier
    )
    return files


def _encoded(html: str) -> bytes:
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
