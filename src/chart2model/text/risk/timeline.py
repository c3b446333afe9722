"""Follows each patient's risk factors through their notes."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl

from chart2model.tables.read import Data
from chart2model.tables.settings import ReadSettings
from chart2model.text.risk.pipeline import by_the_rules
from chart2model.text.risk.timeline_events import PatientTimeline
from chart2model.text.risk.timeline_linking import link
from chart2model.text.risk.timeline_tables import event_table, group_table, patient_table
from chart2model.text.risk.timeline_visits import Visit, visits_of
from chart2model.text.sources import read_notes, source_name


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
    source: Data, *, lexicon: str | Path | None = None, workers: int | None = None, settings: ReadSettings | None = None
) -> Timelines:
    """Every patient's timeline. Each note needs a `patient_id` and a `date`; their order does not matter."""
    finish = partial(visits_of, source_name(source))
    return timelines_of(by_the_rules(read_notes(source, settings), finish, lexicon, workers, settings))


def timelines_of(visits: Iterable[Visit]) -> Timelines:
    by_patient: dict[str, list[Visit]] = defaultdict(list)
    for visit in visits:
        by_patient[visit.patient_id].append(visit)
    return Timelines([link(by_patient.pop(patient)) for patient in sorted(by_patient)])
