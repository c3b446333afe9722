"""One shard's entries in the sparse matrix of frequent codes."""

from collections.abc import Callable, Iterator

import numpy as np
import polars as pl

from chart2model.features.definitions import VALUE_SUMMARIES
from chart2model.features.frequent import CodeSet
from chart2model.features.pairing import looked_up
from chart2model.features.summaries import Array, Groups
from chart2model.features.values import converted, one_number
from chart2model.features.windows import INDEX, Timeline, day

Piece = tuple[Array, Array, Array]  # rows, column numbers and values


def write_entries(codes: CodeSet, timeline: Timeline, write: Callable[[Piece], None]) -> Array:
    """Gives how many patients have each code."""
    width, patient, seen = max(codes.codes.height, 1), timeline.rows["patient"], np.zeros(0, np.int64)
    for pairs in _pairs(codes, timeline):
        key = pairs["row"].to_numpy().astype(np.int64) * width + pairs["position"].to_numpy()
        order, key = _sorted(key, len(timeline) * width)
        columns = {column.name: column.to_numpy().take(order) for column in pairs.drop("row", "position")}
        every = Groups(key, columns["day"], columns.get("second"), columns.get("value"))
        last_day = columns.get("last_day", every.day)
        inside = {window: (every.day >= window[0]) & (last_day <= window[1]) for window, _ in codes.blocks}
        keys = Groups(key, every.day).where(np.logical_or.reduce(list(inside.values()))).keys
        if patient.n_unique() < len(patient):
            keys = np.union1d(seen, patient.to_numpy().astype(np.int64)[keys // width] * width + keys % width)
        seen = keys
        for piece in _pieces(codes, every, inside, width):
            write(piece)
    return np.bincount(seen % width, minlength=codes.codes.height)


def _pieces(codes: CodeSet, every: Groups, inside: dict[tuple[int, int], Array], width: int) -> Iterator[Piece]:
    blocks = codes.blocks
    for window, within in inside.items():
        for of_values in (False, True):
            numbers = [
                n for n, (own, name) in enumerate(blocks) if own == window and (name in VALUE_SUMMARIES) == of_values
            ]
            if not numbers or (of_values and every.value is None):
                continue
            if of_values:
                groups = every.where(within & ~np.isnan(every.value))  # type: ignore[arg-type]
            else:
                groups = Groups(every.key, every.day).where(within)
            row = groups.keys // width
            first_column = ((groups.keys - row * width) * len(blocks)).astype(np.int32)
            for number in numbers:
                values = groups.summary(blocks[number][1])
                kept = ~np.isnan(values) if blocks[number][1] in ("sd", "change") else slice(None)
                yield row[kept], first_column[kept] + number, values[kept]


def _sorted(key: Array, ceiling: int) -> tuple[Array, Array]:
    """The order and the sorted keys. Sorting each key with its position packed in is several times quicker."""
    bits = len(key).bit_length()
    if ceiling.bit_length() + bits > 63:
        order = np.argsort(key)
        return order, key[order]
    key <<= bits
    key |= np.arange(len(key))
    key.sort()
    return key & (2**bits - 1), (key >> bits).astype(np.int32 if ceiling < 2**31 else np.int64)


def _pairs(codes: CodeSet, timeline: Timeline) -> Iterator[pl.DataFrame]:
    """Some rows at a time, each with its patient's events that may lie in a window."""
    events, (starts, ends) = timeline.shard.events, zip(*codes.definition.windows, strict=True)
    filled = [name for name in ("known_date", "latest_date", "second", "value", "comparator") if events[name].count()]
    members = codes.members.with_columns(valued=codes.codes["valued"].gather(codes.members["position"]))
    converts = bool((members["slope"] != 1).any())
    members = members if converts else members.drop("slope", "intercept")
    columns = [pl.col("row", "position"), (day("date") - INDEX).alias("day")]
    if "latest_date" in filled:
        columns.append((pl.coalesce(day("latest_date"), day("date")) - INDEX).alias("last_day"))
    if "value" in filled and members["valued"].any():
        value = converted(pl.col("value")) if converts else pl.col("value")
        value = one_number(value, timeline.job.definitions.limits) if "comparator" in filled else value
        columns.append(pl.when("valued").then(value).alias("value"))
        columns += [pl.col("second").fill_null(0)] if "second" in filled else []
    reach = timeline.between(min(starts), max(ends))
    for pairs in timeline.within(events.select("patient", "date", "kind", *filled), reach):
        yield looked_up(pairs.drop("patient", "first", "last"), members, "kind").select(columns)
