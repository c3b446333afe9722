"""One feature's column."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from chart2model.features.definitions import OF_EPISODES, VALUE_SUMMARIES, Feature
from chart2model.features.episodes import spans, supplies
from chart2model.features.evidence import Evidence, ranges
from chart2model.features.note_findings import of_types
from chart2model.features.selections import FOREVER, Windowed
from chart2model.features.summaries import Array, Groups, passes
from chart2model.features.values import one_number
from chart2model.features.windows import INDEX, Timeline, day

DAYS_IN_A_YEAR = 365.25
SHAPE = {"window", "anchor", "summary", "settings", "per", "upper_limit", "at_least", "above", "at_most", "below"}


def batches(features: Mapping[str, Feature]) -> dict[str, list[str]]:
    """Features that differ only in what they look for are worked out together. Each batch goes by its first."""
    by_shape: dict[str, list[str]] = {}
    for where, feature in features.items():
        if not feature.standard:
            shape = where if feature.summary in OF_EPISODES else feature.model_dump_json(include=SHAPE)
            by_shape.setdefault(shape, []).append(where)
    return {batch[0]: batch for batch in by_shape.values()}


def groups_of(pairs: pl.DataFrame, key: str = "row") -> Groups:
    """`pairs` is sorted by the key."""
    second = pairs["second"].fill_null(0).to_numpy() if "second" in pairs.columns else None
    value = pairs["value"].to_numpy() if "value" in pairs.columns else None
    return Groups(pairs[key].to_numpy(), pairs.select(day("date") - INDEX).to_series().to_numpy(), second, value)


def tally(timeline: Timeline, found: pl.DataFrame, window: Windowed, summary: str) -> Array:
    """A count for each row."""
    found = found.select(pl.col("^(patient|date|latest_date|known_date)$"))
    column = np.zeros(len(timeline))
    for pairs in timeline.within(found if summary == "count" else found.unique(), timeline.bounds(window)):
        groups = groups_of(pairs.sort("row"))
        column[groups.keys] = groups.summary(summary)
    return column


def summarised(timeline: Timeline, evidence: Evidence, where: str, feature: Feature) -> Array:
    """The columns of a batch of features, end to end. NaN where there is no answer."""
    summary = feature.summary
    if summary in OF_EPISODES:
        return _of_episodes(timeline, evidence.certain(where), feature)
    found = evidence.of(where)
    if summary in VALUE_SUMMARIES and not feature.has_threshold:
        found = found.with_columns(one_number(pl.col("value"), timeline.job.definitions.limits).alias("value"))
        found = found.drop_nulls("value")
    needed = {"note": summary == "notes", "second": summary in VALUE_SUMMARIES}
    needed |= {"value": feature.uses_values, "comparator": feature.has_threshold}
    found = found.select("patient", "date", "latest_date", "known_date", "member", *filter(needed.get, needed))
    has_zero = summary in ("count", "any", "days", "notes")
    column = np.full(len(timeline) * len(evidence.batches[where]), 0 if has_zero else np.nan, np.float64)
    for pairs in timeline.within(found, timeline.bounds(feature)):
        pairs = pairs.with_columns(cell=pl.col("member").cast(pl.Int64) * len(timeline) + pl.col("row"))
        _fill(column, (pairs.unique(["cell", "note"]) if summary == "notes" else pairs).sort("cell"), feature)
    return column


def _fill(column: Array, pairs: pl.DataFrame, feature: Feature) -> None:
    groups, summary = groups_of(pairs, "cell"), "count" if feature.summary == "notes" else feature.summary
    if feature.has_threshold and summary in VALUE_SUMMARIES:
        with np.errstate(invalid="ignore"):  # a mean of <5 and >9 may be anything
            least, greatest = (replace(groups, value=end).summary(summary) for end in ranges(pairs))
        column[groups.keys] = passes(feature, least, greatest)
        return
    if feature.has_threshold:
        verdicts = passes(feature, *ranges(pairs))
        if summary == "any":
            column[groups.key[np.isnan(verdicts)]] = np.nan  # unless another result surely passes
        groups = groups.where(verdicts == 1)
    column[groups.keys] = groups.summary(summary)


def _of_episodes(timeline: Timeline, found: pl.DataFrame, feature: Feature) -> Array:
    """Supplies from outside the window may reach into it, or bridge a gap."""
    bounds, column = timeline.bounds(feature), np.zeros(len(timeline))
    ever = timeline.between(-FOREVER, 0 if timeline.job.is_prognosis else FOREVER)
    for pairs in timeline.within(found.select("patient", "date", "known_date", "end_date"), ever):
        episodes = spans(supplies(pairs, "row", feature.carry_over), "row", feature.gap).join(bounds, on="row")
        covered = pl.min_horizontal("end", "last") - pl.max_horizontal("start", "first") + 1
        overlapping = episodes.select("row", covered=covered).filter(pl.col("covered") > 0)
        totals = overlapping.group_by("row").agg(n=pl.len() if feature.summary == "episodes" else pl.sum("covered"))
        column[totals["row"]] = totals["n"]
    return column


def note_volume(timeline: Timeline, window: Windowed, words: bool) -> Array:
    notes = of_types(timeline.shard.notes, window.note_types).filter(
        pl.col("patient").is_in(timeline.rows["patient"].implode())
    )
    sizes = notes.select("patient", "date", "known_date", size=pl.col("text").str.count_matches(r"\S+") if words else 1)
    column = np.zeros(len(timeline))
    for pairs in timeline.within(sizes, timeline.bounds(window)):
        column += np.bincount(pairs["row"], pairs["size"], len(column))
    return column


def observed_days(timeline: Timeline, window: Windowed) -> Array:
    """Of the window, within the span of observation that holds the index date."""
    ends = timeline.bounds(window).with_columns(start=timeline.observed["start"], end=timeline.last_observed)
    days = (pl.min_horizontal("end", "last") - pl.max_horizontal("start", "first") + 1).clip(lower_bound=0)
    observed = pl.when(pl.col("start").is_not_null()).then(days).otherwise(0)
    return ends.select(observed.cast(pl.Float64)).to_series().to_numpy()


def finished(timeline: Timeline, feature: Feature, column: Array) -> pl.Series:
    """Per length of chart, logged, and as whole numbers where it can only be those."""
    if feature.per in ("year", "note", "1000_words"):
        if feature.per == "year":
            length = observed_days(timeline, feature) / DAYS_IN_A_YEAR
        else:
            length = note_volume(timeline, feature, feature.per != "note") / (1 if feature.per == "note" else 1000)
        column = np.divide(column, length, out=np.where(column == 0, 0, np.nan), where=length > 0)
    if feature.log:
        column = np.sign(column) * np.log1p(np.abs(column))
    if feature.anchor != "index":
        column = np.where(timeline.stay["start"].is_null().to_numpy(), np.nan, column)
    if feature.otherwise is not None:
        return pl.Series(np.where(np.isnan(column), feature.otherwise, column))
    fractional = feature.summary in VALUE_SUMMARIES and not feature.has_threshold
    if fractional or feature.log or feature.per not in (None, "upper_limit"):
        return pl.Series(column, nan_to_null=True)
    if np.isnan(column).any():
        return pl.Series(column, nan_to_null=True).cast(pl.Int32)
    return pl.Series(column.astype(np.int32))  # far quicker, for hundreds of features in each shard
