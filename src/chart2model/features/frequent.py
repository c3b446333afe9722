"""Every frequent code in a set of windows, as the entries of a sparse matrix."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
import polars as pl

from chart2model.errors import DataError
from chart2model.features.definitions import FOREVER, VALUE_SUMMARIES, Feature, FrequentCodes, Selection
from chart2model.features.matching import settle_unit, with_lines
from chart2model.features.summaries import Array, Groups
from chart2model.features.values import converted, one_number
from chart2model.records.catalogue import Catalogue
from chart2model.records.systems import system_name
from chart2model.tables.settings import Limits


@dataclass(frozen=True)
class CodeSet:
    """The codes that may prove frequent. Entries are numbered as if all did, by code and then by window and summary."""

    definition: FrequentCodes
    codes: pl.DataFrame  # `code`, its `unit`, and whether it is `valued`
    members: pl.DataFrame  # `position` in `codes`, `kind`, `slope` and `intercept`
    remarks: list[str]

    @property
    def blocks(self) -> list[tuple[tuple[int, int], str]]:
        return list(product(dict.fromkeys(self.definition.windows), dict.fromkeys(self.definition.summaries)))

    def columns(self, name: str, patients: Array, with_results: bool) -> dict[str, int]:
        """The name and the number of each column that is kept, given how many patients have each code."""
        frequent = np.flatnonzero(patients >= self.definition.min_patients)
        kept = np.sort(frequent[np.argsort(-patients[frequent], kind="stable")][: self.definition.most])
        blocks = [(summary, f"{summary}:{_end(start)}..{_end(end)}") for (start, end), summary in self.blocks]
        return {
            f"{name}:{code.replace('*', '')}:{suffix}": int(position) * len(blocks) + number
            for position, (code, _, valued) in zip(kept, self.codes[kept].rows(), strict=True)
            for number, (summary, suffix) in enumerate(blocks)
            if (valued and with_results) or summary not in VALUE_SUMMARIES
        }

    def feature(self, number: int) -> Feature:
        """One column as an ordinary feature."""
        position, block = divmod(number, len(self.blocks))
        (code, unit, _), (window, summary) = self.codes.row(position), self.blocks[block]
        valued = {"unit": unit} if summary in VALUE_SUMMARIES else {}
        shared = {"except_codes": self.definition.except_codes, "descendants": False}
        return Feature.model_validate({"codes": [code], "window": window, "summary": summary, **shared, **valued})


def _end(days: int) -> str:
    return "" if abs(days) == FOREVER else str(days)


def code_set(where: str, definition: FrequentCodes, catalogue: Catalogue) -> CodeSet:
    named = catalogue.preferred_codings(list(map(system_name, definition.systems)))
    named = named.filter(~pl.col("key").str.contains("*", literal=True), pl.col("key") != "", pl.col("system") != "")
    code = pl.col("key")
    if definition.characters:
        nested = pl.col("system").str.contains("^(?:ICD|ATC)") & (code.str.len_chars() >= definition.characters)
        code = pl.when(nested).then(code.str.head(definition.characters) + "*").otherwise(code)
    codes = named.select(code=pl.col("system") + ":" + code).unique().sort("code")
    members = catalogue.match(codes["code"].to_list()).join(catalogue.kinds, on="kind")
    members = members.join(catalogue.match(definition.except_codes), on="kind", how="anti")
    members = members.filter(pl.sum("events").over("position") >= definition.min_patients).sort("position", "kind")
    codes = codes[members["position"].unique().sort()]
    members = members.with_columns(position=pl.col("position").rank("dense") - 1, slope=1.0, intercept=0.0)
    valued = (
        members.filter(pl.col("values") > 0) if set(definition.summaries) & set(VALUE_SUMMARIES) else members.clear()
    )
    units: dict[int, str | None] = dict(valued.select("position", "unit").rows())
    mixed, lines = [], []
    for (position,), kinds in valued.filter(pl.col("unit").n_unique().over("position") > 1).group_by("position"):
        system, _, key = codes["code"][position].partition(":")
        try:
            units[position], own = settle_unit(where, Selection(), kinds, [key] if system == "LOINC" else [])
            lines.append(with_lines(kinds, own).with_columns(position=pl.lit(position, pl.UInt32)))
        except DataError:
            del units[position]
            mixed.append(position)
    members = members.select("position", "kind", "slope", "intercept")
    members = members.update(pl.concat(lines), on=["position", "kind"]) if lines else members
    positions = range(codes.height)
    codes = codes.with_columns(
        unit=pl.Series([units.get(n) for n in positions], dtype=pl.String),
        valued=pl.Series([n in units for n in positions], dtype=pl.Boolean),
    )
    remarks = [
        f"{where}: {len(mixed)} of the codes have results in units that cannot be converted, and are only counted."
    ]
    return CodeSet(definition, codes, members, remarks if mixed else [])


def entries(
    codes: CodeSet, rows: pl.DataFrame, events: pl.DataFrame, prognosis: bool, limits: Limits
) -> tuple[Array, Iterator[tuple[Array, Array, Array]]]:
    """How many patients have each code, and the entries in pieces of rows, column numbers and values."""
    width = max(codes.codes.height, 1)
    pairs = _pairs(codes, rows, events, prognosis, limits)
    key = pairs["row"].to_numpy().astype(np.int64) * width + pairs["position"].to_numpy()
    order, key = _sorted(key, rows.height * width)
    columns = {
        name: pairs[name].to_numpy().take(order) for name in ("day", "last_day", "second", "value") if name in pairs
    }
    every = Groups(key, columns["day"], columns.get("second"), columns.get("value"))
    last_day = columns.get("last_day", every.day)
    inside = {window: (every.day >= window[0]) & (last_day <= window[1]) for window, _ in codes.blocks}
    seen = Groups(key, every.day).where(np.logical_or.reduce(list(inside.values()))).keys
    if rows["patient"].n_unique() < rows.height:
        seen = np.unique(rows["patient"].to_numpy().astype(np.int64)[seen // width] * width + seen % width)
    return np.bincount(seen % width, minlength=codes.codes.height), _pieces(codes, every, inside, width)


def _pieces(
    codes: CodeSet, every: Groups, inside: dict[tuple[int, int], Array], width: int
) -> Iterator[tuple[Array, Array, Array]]:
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


def _pairs(codes: CodeSet, rows: pl.DataFrame, events: pl.DataFrame, prognosis: bool, limits: Limits) -> pl.DataFrame:
    """Each row with its patient's events that may lie in a window."""
    filled = [name for name in ("known_date", "latest_date", "second", "value", "comparator") if events[name].count()]
    pairs = _looked_up(events.select("patient", "date", "kind", *filled), rows.select("patient", "row", "index_date"))
    day = pl.col("date").to_physical() - pl.col("index_date").to_physical()
    windows = codes.definition.windows
    wanted = day.is_between(min(start for start, _ in windows), max(end for _, end in windows))
    if prognosis and "known_date" in filled:
        wanted &= (pl.col("known_date") <= pl.col("index_date")).fill_null(True)
    pairs = pairs.with_columns(day=day, wanted=wanted).drop("patient", "date").filter("wanted")
    members = codes.members.with_columns(valued=codes.codes["valued"].gather(codes.members["position"]))
    converts = bool((members["slope"] != 1).any())
    pairs = _looked_up(
        pairs, members.select("kind", "position", "valued", *(("slope", "intercept") if converts else ()))
    )
    columns = [pl.col("row", "position", "day")]
    if "latest_date" in filled:
        latest = pl.col("latest_date").to_physical() - pl.col("index_date").to_physical()
        columns.append(latest.fill_null(pl.col("day")).alias("last_day"))
    if "value" in filled and members["valued"].any():
        value = converted(pl.col("value")) if converts else pl.col("value")
        value = one_number(value, limits) if "comparator" in filled else value
        columns.append(pl.when("valued").then(value).alias("value"))
        columns += [pl.col("second").fill_null(0)] if "second" in filled else []
    return pairs.select(columns)


def _looked_up(many: pl.DataFrame, few: pl.DataFrame) -> pl.DataFrame:
    """An inner join on the first column of `few`, by position where that is possible: it saves hashing each event."""
    name = few.columns[0]
    if few.is_empty() or many.is_empty() or few[name].n_unique() < few.height:
        return many.join(few, on=name)
    own, keys = few[name].to_numpy(), many[name].to_numpy()
    positions = np.full(max(own.max(), keys.max()) + 1, len(own), np.uint32)
    positions[own] = np.arange(len(own))
    found = positions.take(keys)
    if not (matched := found < len(own)).all():
        many, found = many.filter(matched), found[matched]
    return many.hstack(few.drop(name).select(pl.all().gather(pl.Series(found))))
