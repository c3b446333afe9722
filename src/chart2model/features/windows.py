"""Where each cohort row's windows lie, and what falls in them."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from chart2model.cores import cached_property
from chart2model.features.episodes import spans, supplies
from chart2model.features.job import Job
from chart2model.features.pairing import paired
from chart2model.features.selections import FOREVER, Windowed
from chart2model.records.frames import Shard

INDEX = pl.col("index_date").to_physical()


def day(name: str) -> pl.Expr:
    return pl.col(name).to_physical()


def observation(job: Job, shard: Shard) -> pl.DataFrame:
    """Each patient's unbroken spans. Without periods in the records, a patient is observed from their first record."""
    if job.has_periods:
        periods = shard.periods.select("patient", start=day("start_date"), end=day("end_date").fill_null(FOREVER * 10))
        return spans(periods, "patient")
    dated = pl.concat([shard.events.select("patient", "date"), shard.notes.select("patient", "date")])
    return dated.group_by("patient").agg(start=day("date").min()).with_columns(end=pl.lit(FOREVER * 10, pl.Int32))


@dataclass(frozen=True)
class Timeline:
    """A shard's cohort rows. Days count from 1970."""

    job: Job
    shard: Shard
    rows: pl.DataFrame  # `row`, which counts from 0, `patient` and `index_date`

    def __len__(self) -> int:
        return self.rows.height

    def aligned(self, frame: pl.DataFrame, on: str = "row") -> pl.DataFrame:
        """One row for each cohort row."""
        return self.rows.join(frame, on=on, how="left", maintain_order="left")

    @cached_property
    def people(self) -> pl.DataFrame:
        return self.aligned(self.shard.patients, "patient")

    def _around_index(self, own: pl.DataFrame) -> pl.DataFrame:
        return self.rows.join(own, on="patient").filter(INDEX.is_between("start", "end")).select("row", "start", "end")

    @cached_property
    def observed(self) -> pl.DataFrame:
        """The `start` and `end` of the span of observation that holds the index date."""
        return self.aligned(self._around_index(observation(self.job, self.shard)))

    @cached_property
    def last_observed(self) -> pl.Series:
        """The end of that span, or the day of death or the last of the records if either comes sooner."""
        limit = pl.min_horizontal(self.people["death_date"], pl.lit(self.job.last_date)).to_physical()
        return self.observed.select(pl.col("end").clip(upper_bound=pl.max_horizontal(limit, INDEX))).to_series()

    @cached_property
    def stay(self) -> pl.DataFrame:
        """The `start` and `end` of the stay that holds the index date. Transfers, and the way in, are part of it."""
        overnight = (pl.col("setting") == "other") & (pl.col("end_date") > pl.col("date"))
        in_hospital = pl.col("setting").is_in(["inpatient", "emergency"]) | overnight
        visits = supplies(self.shard.visits.filter(in_hospital), "patient")
        stay = self.aligned(self._around_index(spans(visits, "patient", gap=-1)))
        return stay.with_columns(end=pl.col("end").clip(upper_bound=INDEX)) if self.job.is_prognosis else stay

    def bounds(self, selection: Windowed) -> pl.DataFrame:
        """With each row's `first` and `last` day, which are null if the window hangs on a stay and there is none."""
        before, after = selection.days(self.job.definitions.purpose)
        start, end = pl.col("start"), pl.col("end")
        ends = {"index": (INDEX, INDEX), "admission": (start, start), "discharge": (end, end), "stay": (start, end)}
        first, last = ends[selection.anchor]
        last = (last + after).clip(upper_bound=INDEX) if self.job.is_prognosis else last + after
        rows = self.rows if selection.anchor == "index" else self.stay
        return rows.select("row", "patient", "index_date", first=first + before, last=last)

    def within(self, found: pl.DataFrame, bounds: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """Some rows at a time, each with the findings in its window that the study's purpose lets it see."""
        for pairs in paired(found, bounds):
            if "latest_date" in found.columns and found["latest_date"].count():
                pairs = pairs.filter((day("latest_date") <= pl.col("last")).fill_null(True))
            if self.job.is_prognosis and "known_date" in found.columns and found["known_date"].count():
                pairs = pairs.filter((pl.col("known_date") <= pl.col("index_date")).fill_null(True))
            yield pairs

    def between(self, first: int, last: int) -> pl.DataFrame:
        """As `bounds`, for days from the index date."""
        return self.rows.select("row", "patient", "index_date", first=INDEX + first, last=INDEX + last)
