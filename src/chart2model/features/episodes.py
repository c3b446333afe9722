"""Joins supplies of a drug, stays or periods of observation into unbroken spans."""

import polars as pl


def spans(frame: pl.DataFrame, by: str, gap: int | pl.Expr = 0) -> pl.DataFrame:
    """`start` and `end` count days. Spans are joined across at most `gap` days that neither covers."""
    reached = pl.col("end").cum_max().shift().over(by)
    fresh = (pl.col("start") - reached - 1 > gap).fill_null(True)
    numbered = frame.sort(by, "start", "end").with_columns(span=fresh.cum_sum())
    return (
        numbered.group_by("span", maintain_order=True).agg(pl.first(by), pl.first("start"), pl.max("end")).drop("span")
    )


def supplies(events: pl.DataFrame, by: str, carry_over: bool = False) -> pl.DataFrame:
    """With `start` and `end`. Given `carry_over`, a refill that comes early is used once the last has run out."""
    start = pl.col("date").to_physical()
    events = events.with_columns(start=start, end=pl.max_horizontal(start, pl.col("end_date").to_physical()))
    if not carry_over:
        return events
    days = pl.col("end") - pl.col("start") + 1
    end = days.cum_sum() + (pl.col("start") - days.cum_sum() + days).cum_max() - 1
    return events.sort(by, "start", "end").with_columns(end=end.over(by))
