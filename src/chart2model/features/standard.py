"""The features that most studies want: who the patient is, how they came in, and how much care they use."""

import datetime

import polars as pl

from chart2model.features.definitions import Feature
from chart2model.features.summaries import Array
from chart2model.features.windowed import finished, note_volume, observed_days, tally
from chart2model.features.windows import INDEX, Timeline

CODING_ERAS = {"ICD-9": datetime.date.min, "ICD-10": datetime.date(2015, 10, 1)}  # in the United States
VISITS = {"visits": None, "inpatient_stays": "inpatient", "emergency_visits": "emergency"}


def age() -> pl.Expr:
    """In completed years, on the index date."""
    born, index = pl.col("birth_date").dt, pl.col("index_date").dt
    too_early = (index.month() < born.month()) | ((index.month() == born.month()) & (index.day() < born.day()))
    years = index.year() - born.year() - too_early.cast(pl.Int32)
    # One whose birth is known only by its year may be seen before the day that stands for it.
    return pl.when(index.year() >= born.year()).then(years.clip(lower_bound=0))


def standard(timeline: Timeline, feature: Feature) -> pl.Series:
    name = feature.standard
    if name in ("sex", "race", "ethnicity"):
        return timeline.people[name]
    if name == "entry":
        return timeline.rows["entry"]
    if name == "setting":
        on_the_day = timeline.rows.select("row", "patient", date="index_date", kind=pl.lit(None, pl.UInt32))
        found = timeline.shard.with_settings(on_the_day.with_columns(setting=None)).sort("row")
        return found["setting"].cast(pl.String).fill_null("other")
    if name == "era":
        eras = sorted((feature.eras or CODING_ERAS).items(), key=lambda era: era[1], reverse=True)
        begun = [pl.when(pl.col("index_date") >= start).then(pl.lit(era)) for era, start in eras]
        return timeline.rows.select(pl.coalesce(*begun, pl.lit("earlier"))).to_series()
    return finished(timeline, feature, _number(timeline, feature))


def _number(timeline: Timeline, feature: Feature) -> Array:
    name, shard = feature.standard, timeline.shard
    if name in VISITS:
        wanted = VISITS[name]
        return tally(
            timeline, shard.visits.filter(pl.col("setting") == wanted) if wanted else shard.visits, feature, "count"
        )
    if name == "contact_days":
        events = shard.events.select("patient", "date", "latest_date", "known_date", "kind")
        events = events.filter(~pl.col("kind").is_in(timeline.job.death_kinds.implode()))
        return tally(
            timeline, events.filter(pl.col("patient").is_in(timeline.rows["patient"].implode())), feature, "days"
        )
    if name == "died":
        deaths = shard.patients.select("patient", date="death_date", known_date="death_date").drop_nulls()
        return tally(timeline, deaths, feature, "any")
    if name in ("notes", "note_words"):
        return note_volume(timeline, feature, words=name == "note_words")
    if name == "observed_days":
        return observed_days(timeline, feature)
    if name == "length_of_stay":
        column = timeline.stay.select(pl.col("end") - pl.col("start"))
    else:
        column = timeline.people.select(age() if name == "age" else INDEX.cast(pl.Date).dt.year())
    return column.to_series().cast(pl.Float64).to_numpy()
