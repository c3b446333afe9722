"""Sorts the lines of a FHIR bulk export by type, and keeps the current version of each resource."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from typing import Any

import polars as pl

from chart2model.cores import in_order, usable_cores
from chart2model.errors import DataError
from chart2model.records.account import Account
from chart2model.records.fhir_fields import DATES, FIELDS
from chart2model.records.fhir_values import is_date
from chart2model.tables.read import format_of, text_in_parts

SUFFIXES = (".ndjson", ".jsonl", ".json")
OPENING = re.compile(r'\{\s*"resourceType"\s*:\s*"(\w+)"')
DEEPEST = 1024  # polars' own limit
MOST_VALUES = 1_000_000  # in one line
MOST_THREADS = 4


def holds_resources(path: Path) -> bool:
    return format_of(path) in SUFFIXES and '"resourceType"' in next(text_in_parts(path), "").lstrip().partition("\n")[0]


class Resources:
    """The export is parsed once, and set aside in `scratch` until each type's turn comes."""

    def __init__(self, files: list[Path], scratch: Path, account: Account) -> None:
        self.scratch, self.account = scratch, account
        self.pieces: dict[str, list[Path]] = {}
        threads = min(usable_cores(), MOST_THREADS)
        with ThreadPoolExecutor(threads) as pool:
            for sorted_lines in in_order(pool, self._sort, zip(count(), _lines(files)), threads):
                for kind, size, piece in sorted_lines:
                    self._note(kind, size, piece)
        self.deleted = pl.Series(dtype=pl.String)
        for bundles in map(pl.read_ipc, self.pieces.get("Bundle", ())):
            requests = bundles["entry"].explode().struct["request"]
            urls = requests.struct["url"].filter(requests.struct["method"] == "DELETE")
            self.deleted.append(urls.str.extract(r"(\w+/[^/]+)$").drop_nulls())
            account.leave_out("Bundle", "a resource inside a Bundle", requests.len() - urls.len())
            account.count("Bundle", bundles.height)

    def _sort(self, block: tuple[int, tuple[Path, pl.DataFrame]]) -> list[tuple[str | None, int, Path]]:
        """Each type among some lines, with its number of lines and where they are set aside."""
        number, (path, lines) = block
        opening = OPENING.match(lines["line"][0])
        if opening and opening[1] in FIELDS and lines["line"].str.starts_with(opening[0]).all():
            by_kind = {(opening[1],): lines}
        else:  # a resource may contain others, and its own type need not come first
            kinds = _decode(path, lines, {"resourceType": pl.String})
            by_kind = lines.hstack(kinds).partition_by("resourceType", as_dict=True)
        found: list[tuple[str | None, int, Path]] = []
        for place, ((kind,), own) in enumerate(by_kind.items()):
            found.append((kind, own.height, piece := self.scratch / f"{number}-{place}.arrow"))
            if kind in FIELDS:
                resources = _decode(path, own, FIELDS[kind])
                _check_dates(path, own["number"], resources)
                resources.write_ipc(piece)
        return found

    def _note(self, kind: str | None, size: int, piece: Path) -> None:
        if kind in FIELDS:
            self.pieces.setdefault(kind, []).append(piece)
        elif kind == "OperationOutcome":
            self.account.note("Problems that the server reported, so that the export may be partial", size)
        elif kind is None or not re.fullmatch("[A-Z][A-Za-z]{1,40}", kind):
            self.account.note("Lines that are not resources", size)
        elif kind not in self.account.unused:
            self.account.unused.append(kind)

    def of_type(self, kind: str) -> Iterator[pl.DataFrame]:
        pieces = self.pieces.get(kind, [])
        if not pieces:
            return
        updated = pl.col("meta").struct["lastUpdated"].str.replace("Z$", "+00:00")
        stamps = pl.concat(
            pl.read_ipc(piece, columns=["id", "meta"]).select(
                id=pl.when(pl.col("id").is_not_null()).then(pl.col("id").hash()),
                updated=updated.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%:z", strict=False, time_zone="UTC"),
            )
            for piece in pieces
        ).with_row_index()
        copies = stamps.filter(pl.col("id").is_duplicated() & pl.col("id").is_not_null())
        outdated = copies.sort("updated", "index").filter(~pl.col("id").is_last_distinct())["index"]
        done = 0
        for piece in pieces:
            frame = pl.read_ipc(piece.read_bytes())
            self.account.count(kind, frame.height)
            positions = pl.int_range(done, done := done + frame.height, dtype=pl.UInt32, eager=True)
            frame = self.account.drop(kind, "an earlier version", frame, positions.is_in(outdated.implode()))
            if len(self.deleted):
                frame = self.account.drop(
                    kind, "deleted", frame, (f"{kind}/" + frame["id"]).is_in(self.deleted.implode())
                )
            yield frame


def _lines(files: list[Path]) -> Iterator[tuple[Path, pl.DataFrame]]:
    """Those that are not blank, some at a time, each with its `number`."""
    for path in files:
        done = 0
        for text in text_in_parts(path):
            lines = pl.Series("line", [text]).str.split("\n").explode().to_frame().with_row_index("number", done + 1)
            done += lines.height - 1
            long = lines.filter(pl.col("line").str.len_bytes() > MOST_VALUES)
            if (wide := long.filter(pl.col("line").str.count_matches(",", literal=True) >= MOST_VALUES)).height:
                raise DataError(
                    f"{path.name}, line {wide['number'][0]} holds over {MOST_VALUES:,} values, which is the limit. "
                    "Export it again as NDJSON, with one resource on each line."
                )
            if (filled := lines.filter(pl.col("line").str.strip_chars() != "")).height:
                yield path, filled


def _decode(path: Path, lines: pl.DataFrame, fields: dict[str, Any]) -> pl.DataFrame:
    if (decoded := _decoded(lines, fields)) is not None:
        return decoded
    # polars' own message quotes the line, and does not number it.
    while lines.height > 1:
        half = lines.head(lines.height // 2)
        lines = half if _decoded(half, fields) is None else lines.slice(half.height)
    where = f"{path.name}, line {lines['number'][0]}"
    if _decoded(lines, {"\0": pl.String}) is None:
        raise DataError(
            f"{where} is not one whole JSON object, or nests over {DEEPEST:,} levels. "
            "The file may be cut short, or spread each resource over several lines. Export it again as NDJSON."
        )
    field = next((name for name, kind in fields.items() if _decoded(lines, {name: kind}) is None), "")
    raise DataError(f'{where}: the field "{field}" is not as FHIR R4 defines it. Export the records as R4.')


def _check_dates(path: Path, numbers: pl.Series, resources: pl.DataFrame) -> None:
    for name in filter(DATES.__contains__, resources.columns):
        field = resources[name].struct["period"] if name == "context" else resources[name]
        for cells in field.struct.unnest() if field.dtype == pl.Struct else [field]:
            written = cells.alias("date").drop_nulls().unique().to_frame()
            if written.height and (wrong := written.filter(~is_date(pl.col("date")))).height:
                line = numbers.filter(cells.is_in(wrong.to_series().implode()))[0]
                raise DataError(f'{path.name}, line {line}: "{name}" is not a FHIR date. Write dates as 2024-01-31.')


def _decoded(lines: pl.DataFrame, fields: dict[str, Any]) -> pl.DataFrame | None:
    try:
        decoded = lines["line"].str.json_decode(pl.Struct(fields)).struct.unnest()
    except pl.exceptions.PolarsError:
        return None
    # It parses the lines as one array, so it would take two objects on a line, or one on two.
    return decoded if decoded.height == lines.height else None
