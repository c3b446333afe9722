"""Pairs cohort rows with their patients' events. One patient may have thousands of rows and a million events."""

from collections.abc import Iterator

import numpy as np
import polars as pl

PAIRS_AT_A_TIME = 1_000_000


def paired(found: pl.DataFrame, bounds: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Each row of `bounds` beside each finding of its `patient` whose `date` lies from its `first` day to its `last`.

    There is at least one frame, and a row's pairs are all in one.
    """
    day = pl.col("date").to_physical()
    if bounds["patient"].n_unique() == bounds.height:
        yield looked_up(found, bounds, "patient").filter(day.is_between("first", "last"))
        return
    patient = pl.col("patient").cast(pl.Int64) * 2**32
    found, bounds = found.sort(patient + day), bounds.drop_nulls(["first", "last"])
    moments = found.select(patient + day).to_series().to_numpy()
    firsts, lasts = (
        column.to_numpy() for column in bounds.select(a=patient + pl.col("first"), b=patient + pl.col("last"))
    )
    starts = moments.searchsorted(firsts)
    sizes = (moments.searchsorted(lasts, "right") - starts).clip(min=0)
    for rows in np.split(np.arange(bounds.height), np.flatnonzero(np.diff(sizes.cumsum() // PAIRS_AT_A_TIME)) + 1):
        own = sizes[rows]
        findings = np.repeat(starts[rows] - own.cumsum() + own, own) + np.arange(own.sum())
        yield found[findings].hstack(bounds.drop("patient")[np.repeat(rows, own)])


def looked_up(many: pl.DataFrame, few: pl.DataFrame, name: str) -> pl.DataFrame:
    """An inner join on a column of small numbers, by position where that is possible: it saves hashing each event."""
    if few.is_empty() or many.is_empty() or few[name].n_unique() < few.height:
        return many.join(few, on=name)
    own, keys = few[name].to_numpy(), many[name].to_numpy()
    least = min(own.min(), keys.min())
    positions = np.full(max(own.max(), keys.max()) - least + 1, len(own), np.uint32)
    positions[own - least] = np.arange(len(own))
    found = positions.take(keys - least)
    if not (matched := found < len(own)).all():
        many, found = many.filter(matched), found[matched]
    return many.hstack(few.drop(name).select(pl.all().gather(pl.Series(found))))
