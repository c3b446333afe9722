"""Follows each patient's risk factors through their notes."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from chart2model.tables.read import Data
from chart2model.tables.settings import ReadSettings
from chart2model.text.risk.tags import Reading
from chart2model.text.risk.timeline_events import PatientTimeline
from chart2model.text.risk.timeline_linking import link
from chart2model.text.risk.timeline_tables import event_table, group_table, patient_table
from chart2model.text.risk.timeline_visits import Visit, visit_of


@dataclass(frozen=True)
class Timelines:
    patients: list[PatientTimeline]  # in order of id

    def event_table(self) -> pl.DataFrame:
        return event_table(self.patients)

    def patient_table(self) -> pl.DataFrame:
        return patient_table(self.patients)

    def group_table(self, exact: bool = False) -> pl.DataFrame:
        """The three courses of CAD, side by side. Shareable unless `exact`."""
        return group_table(self.patient_table(), exact)


def timeline(
    source: Data, *, lexicon: Path | None = None, workers: int | None = None, settings: ReadSettings | None = None
) -> Timelines:
    """Every patient's timeline. Each note needs a `patient_id` and a `date`; their order does not matter."""
    from chart2model.text.risk.pipeline import readings

    name = Path(source).name if isinstance(source, str | Path) else "The notes"
    return timelines_of(readings(source, lexicon=lexicon, workers=workers, settings=settings), name)


def timelines_of(readings: Iterable[Reading], source: str = "The notes") -> Timelines:
    """As `timeline`, from notes that the rules have already read."""
    visits: dict[str, list[Visit]] = defaultdict(list)
    for reading in readings:
        visit = visit_of(reading, source)
        visits[visit.patient_id].append(visit)
    return Timelines([link(visits[patient]) for patient in sorted(visits)])
