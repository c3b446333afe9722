"""`chart2model notes timeline`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Option

from chart2model.cli import notes_options as shared
from chart2model.cli import show
from chart2model.cli.options import Json
from chart2model.errors import counted
from chart2model.tables.files import check_writable
from chart2model.tables.settings import ReadSettings


def timeline(
    notes: shared.Notes,
    out: Annotated[Path, Option(metavar="FILE", help="The table of events. The other files go beside it.")],
    pages: Annotated[bool, Option(help="Write an HTML page for each patient.")] = True,
    json: Json = False,
    lexicon: shared.LexiconFile = None,
    workers: shared.Workers = None,
    date_order: shared.DateOrder = None,
) -> None:
    """Follow each patient's risk factors through their notes, and compare those with and without CAD."""
    from chart2model.report.timeline_page import TimelineFiles, write_timelines
    from chart2model.text.risk.timeline import timeline
    from chart2model.text.risk.timeline_events import COURSES
    from chart2model.text.sources import protect_inputs

    files = TimelineFiles.beside(out)
    for path in files:
        protect_inputs(path, notes, lexicon)
    check_writable(out.parent)
    timelines = timeline(notes, lexicon=lexicon, workers=workers, settings=ReadSettings(date_order=date_order))
    write_timelines(timelines, out, pages, workers)
    sizes = Counter(patient.cad_course for patient in timelines.patients)
    if json:
        paths = {name: str(path) for name, path in files._asdict().items()}
        show.as_json({"n": sizes.total(), "groups": {course: sizes[course] for course in COURSES}, "files": paths})
        return
    linked = counted(sum(len(patient.note_dates) for patient in timelines.patients), "note")
    print(f"Linked {linked} of {counted(sizes.total(), 'patient')}.\n")
    for course, title in COURSES.items():
        print(f"{title:<20}{sizes[course]:>8,}")
    print(f"\nOpen {files.home_page} for the comparison of these groups{' and each patient’s page' * pages}.")
    print(f"The events are in {out}. {files.groups} hides small counts, and can be shared.")
