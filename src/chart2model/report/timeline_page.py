"""Writes timelines: their tables, and a page for each patient."""

import hashlib
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from chart2model.report.timeline_html import drawing_pages, page
from chart2model.tables.batches import batched_by_size
from chart2model.tables.files import write_files
from chart2model.tables.read import format_of
from chart2model.tables.write import check_format, table_bytes
from chart2model.text.processes import in_processes
from chart2model.text.risk.timeline import Timelines
from chart2model.text.risk.timeline_tables import group_table

PAGE_NAME = re.compile(r"patient-[\w-]*-[0-9a-f]{12}\.html")
EVENTS_IN_A_BATCH = 500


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


def write_timelines(
    timelines: Timelines, out: str | Path, pages: bool = True, workers: int | None = None
) -> TimelineFiles:
    """Writes the events to `out`, and the rest beside it, all or nothing. An earlier run's pages are removed."""
    files = TimelineFiles.beside(Path(out))
    named = {files.home_page.parent / page_name(patient.patient_id): patient for patient in timelines.patients}
    patients = timelines.patient_table()
    exact = group_table(patients, exact=True)
    tables = {
        files.events: timelines.event_table(),
        files.groups: group_table(patients),
        files.patients: patients,
        files.exact_groups: exact,
    }

    def contents() -> Iterator[tuple[Path, bytes]]:
        yield from ((path, table_bytes(table, path)) for path, table in tables.items())
        yield files.home_page, page("timeline_index.html", patients=named, groups=exact, linked=pages)
        if pages:
            batches = batched_by_size(named.values(), lambda patient: len(patient.events) + 1, EVENTS_IN_A_BATCH)
            yield from zip(named, chain.from_iterable(in_processes(drawing_pages, batches, workers)), strict=True)

    earlier = (path for path in files.home_page.parent.glob("*.html") if PAGE_NAME.fullmatch(path.name))
    write_files(contents(), private={files.events, files.home_page.parent}, remove=earlier)
    return files
