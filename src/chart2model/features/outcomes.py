"""Outcomes that are read from the records."""

import datetime

import polars as pl

from chart2model.errors import DataError
from chart2model.features.definitions import Outcome
from chart2model.features.evidence import Evidence
from chart2model.features.selections import FOREVER
from chart2model.features.windows import INDEX, Timeline, day

STATUS, TIME = "outcome", "outcome_days"
CENSORED, EVENT, DIED_FIRST = 0, 1, 2
MOST_LOST, HARMLESS = 0.1, 0.01  # shares: of the rows, and of the risk


def outcome_columns(timeline: Timeline, outcome: Outcome) -> pl.DataFrame:
    """The status, which is null where the records cannot tell, and for the time to an event its days."""
    first, last = outcome.window or (1, FOREVER)
    found = Evidence(timeline.job, timeline.shard, {"outcome": outcome}, timeline.rows).certain("outcome")
    inside = timeline.within(found.select("patient", "date", "latest_date").unique(), timeline.between(first, last))
    earliest = timeline.aligned(pl.concat(pairs.group_by("row").agg(event=day("date").min()) for pairs in inside))
    days = earliest.with_columns(died=timeline.people["death_date"].to_physical(), end=timeline.observed["end"])
    # A patient who is not observed on the index date is not followed.
    end = pl.col("end").fill_null(INDEX).clip(upper_bound=pl.lit(outcome.until or timeline.job.last_date).to_physical())
    until = pl.lit(outcome.until or datetime.date.max).to_physical()
    days = days.select(event=pl.col("event") - INDEX, died=pl.col("died") - INDEX, end=end - INDEX, until=until - INDEX)
    event, died, end = pl.col("event"), pl.col("died"), pl.col("end")
    if outcome.death == "counts":
        event = pl.min_horizontal(event, pl.when(died.is_between(first, last)).then(died))
    if outcome.window and not timeline.job.is_prognosis:
        return days.select((event <= pl.col("until")).fill_null(False).cast(pl.Int8).alias(STATUS))
    # Codes often come in a few days after a death, and the event cannot have done so.
    event = pl.when(event.is_not_null()).then(pl.min_horizontal(event, died))
    happened, dead = (event <= end).fill_null(False), (died <= end).fill_null(False)
    at_risk = (died > 0).fill_null(True) & (end > 0)
    if outcome.window:
        cannot_happen = dead & (outcome.death != "censors")
        clear = cannot_happen | (pl.min_horizontal(end, died) >= last) | (outcome.incomplete == "no event")
        known = pl.when(happened).then(EVENT).when(clear).then(0)
        seen = ((pl.min_horizontal(end, died) - first + 1) / (last - first + 1)).clip(0, 1)
        return days.select(pl.when(at_risk).then(known).cast(pl.Int8).alias(STATUS), seen=pl.when(at_risk).then(seen))
    status = (
        pl.when(happened).then(EVENT).when(dead & (outcome.death == "competes")).then(DIED_FIRST).otherwise(CENSORED)
    )
    time = pl.min_horizontal(event, died, end)
    return days.select(
        pl.when(at_risk).then(status).cast(pl.Int8).alias(STATUS), pl.when(at_risk).then(time).alias(TIME)
    )


def refuse_short_follow_up(rows: pl.DataFrame, outcome: Outcome) -> None:
    """Leaving out those who were lost, while keeping those who had the event first, overstates the risk."""
    if outcome.incomplete or "seen" not in rows.columns:
        return
    followed = rows.drop_nulls("seen")[STATUS]
    events, known = int(followed.sum()), max(followed.count(), 1)
    # By the life table, each who was lost should count for the share of the window that they saw.
    overstated = float(rows.filter(pl.col(STATUS).is_null())["seen"].sum()) / known
    standard_error = ((1 - events / known) / max(events, 1)) ** 0.5  # both are relative to the risk
    if followed.null_count() > MOST_LOST * len(followed) or overstated > max(HARMLESS, standard_error / 2):
        raise DataError(
            f"Observation ends before the outcome's window does in {followed.null_count() / len(followed):.0%} of the "
            "rows, and leaving them out would overstate the risk. In place of the window, give a horizon. "
            'Or end cohort.dates earlier, or set outcome.incomplete to "drop" or "no event".'
        )
