"""All that a worker needs to turn any shard into rows of features."""

import datetime
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from chart2model.features.definitions import Definitions
from chart2model.features.frequent import CodeSet
from chart2model.records.frames import Shard, shard_folder
from chart2model.tables.settings import DateOrder


@dataclass(frozen=True)
class Job:
    definitions: Definitions
    matches: dict[str, pl.DataFrame]  # by the keys of `definitions.selections()`
    code_sets: dict[str, CodeSet]
    given_rows: pl.DataFrame | None  # `order`, `patient` and `index_date`; None if patients enter by rule
    lexicon: str | None
    date_order: DateOrder | None  # `results` lies in `records`, which differs with it
    records: Path
    results: Path
    shard_size: int
    visit_kinds: pl.DataFrame
    death_kinds: pl.Series  # where deaths are events too
    has_periods: bool
    last_date: datetime.date

    @property
    def is_prognosis(self) -> bool:
        return self.definitions.purpose == "prognosis"

    def shard(self, number: int) -> Shard:
        return Shard(shard_folder(self.records, number), self.visit_kinds)

    def rows_of(self, number: int) -> pl.DataFrame | None:
        return (
            None if self.given_rows is None else self.given_rows.filter(pl.col("patient") // self.shard_size == number)
        )

    def result(self, number: int) -> Path:
        return self.results / f"{number:05}"
