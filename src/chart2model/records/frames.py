"""The four frames, for one shard of whole patients."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from chart2model.cores import cached_property
from chart2model.records.event_files import event_paths, read_events

SETTINGS = ("inpatient", "emergency", "outpatient", "other")  # the first that applies on a day is that day's
SETTING = pl.Enum(SETTINGS)
COMPARATORS = {"<": -2, "<=": -1, "≤": -1, ">=": 1, "≥": 1, ">": 2}

# `patient` is a position among all the patients, sorted by id.
PATIENTS: dict[str, Any] = {
    "patient": pl.UInt32,
    "patient_id": pl.String,
    "other_ids": pl.List(pl.String),  # such as a record number, by which a cohort table may name the patient
    "birth_date": pl.Date,
    "sex": pl.String,
    "race": pl.String,
    "ethnicity": pl.String,
    "site": pl.String,
    "death_date": pl.Date,
}
PERIODS: dict[str, Any] = {
    "patient": pl.UInt32,
    "start_date": pl.Date,
    "end_date": pl.Date,  # null while the patient is still observed
    "chart_available": pl.Boolean,
}
EVENTS: dict[str, Any] = {
    "patient": pl.UInt32,
    "date": pl.Date,
    "kind": pl.UInt32,  # its codes, unit and result, in the catalogue
    "second": pl.Int32,  # of the day
    "latest_date": pl.Date,  # where only the month or year is recorded; `date` is then its first day
    "known_date": pl.Date,
    "end_date": pl.Date,  # of a stay, or the last day of a drug's supply
    "value": pl.Float64,
    "comparator": pl.Int8,
    "upper_limit": pl.Float64,
    "setting": SETTING,
}
UNLINKED_EVENTS = EVENTS | {"visit": pl.UInt64, "at_discharge": pl.Boolean}  # as a reader gives them
NOTES: dict[str, Any] = {
    "patient": pl.UInt32,
    "note_id": pl.String,
    "date": pl.Date,
    "known_date": pl.Date,
    "note_type": pl.String,
    "text": pl.String,
}


def shard_folder(folder: Path, number: int) -> Path:
    return folder / "shards" / f"{number:05}"


def completed(frame: pl.DataFrame, schema: dict[str, Any]) -> pl.DataFrame:
    """With null in each column of the schema that it lacks."""
    absent = {name: kind for name, kind in schema.items() if name not in frame.columns}
    return frame.with_columns(pl.lit(None, kind).alias(name) for name, kind in absent.items())


def read_pieces(folder: Path, frame: str, schema: dict[str, Any]) -> pl.DataFrame:
    if frame == "events":
        pieces = [read_events(path, schema) for path in event_paths(folder)]
    else:
        pieces = [pl.read_ipc(path.read_bytes()) for path in sorted(folder.glob(f"{frame}-*.arrow"))]
    folder.stat()  # a shard that is gone must not pass for one with no rows
    return completed(pl.concat(pieces, how="diagonal"), schema) if pieces else pl.DataFrame(schema=schema)


@dataclass(frozen=True)
class Shard:
    """Each frame is read when it is first used. Rows are in no particular order."""

    folder: Path
    visit_kinds: pl.DataFrame  # `kind` and `setting`

    @cached_property
    def patients(self) -> pl.DataFrame:
        return read_pieces(self.folder, "patients", PATIENTS)

    @cached_property
    def periods(self) -> pl.DataFrame:
        return read_pieces(self.folder, "periods", PERIODS)

    @cached_property
    def events(self) -> pl.DataFrame:
        return read_pieces(self.folder, "events", EVENTS)

    @cached_property
    def notes(self) -> pl.DataFrame:
        return read_pieces(self.folder, "notes", NOTES)

    @cached_property
    def visits(self) -> pl.DataFrame:
        """The events that are visits or stays."""
        return self.events.drop("setting").join(self.visit_kinds, on="kind")

    def with_settings(self, events: pl.DataFrame) -> pl.DataFrame:
        """An event that names no care setting takes its own, if it is a visit, or that of a visit on its day."""
        own = self.visit_kinds.rename({"setting": "own"})
        by_day = (
            events.select("patient", "date")
            .unique()
            .join(self.visits.select("patient", "setting", start="date", end="end_date"), on="patient")
            .filter(pl.col("date").is_between("start", pl.coalesce("end", "start")))
            .group_by("patient", "date")
            .agg(by_day=pl.col("setting").min())
        )
        joined = events.join(own, on="kind", how="left").join(by_day, on=["patient", "date"], how="left")
        return joined.with_columns(setting=pl.coalesce("own", "setting", "by_day")).drop("own", "by_day")
