"""Sorts the lines of a FHIR bulk export by type, and keeps the current version of each resource."""

import io
import json
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from chart2model.errors import DataError, counted
from chart2model.records.account import Account
from chart2model.records.fhir_fields import FIELDS
from chart2model.tables.read import format_of, text_in_parts

SUFFIXES = (".ndjson", ".jsonl", ".json")
TYPE = r'"resourceType"\s*:\s*"(\w+)"'


def holds_resources(path: Path) -> bool:
    return format_of(path) in SUFFIXES and '"resourceType"' in next(text_in_parts(path), "").lstrip().partition("\n")[0]


class Resources:
    """The export is parsed once, and set aside in `scratch` until each type's turn comes."""

    def __init__(self, files: list[Path], scratch: Path, account: Account) -> None:
        self.scratch, self.account = scratch, account
        self.pieces: dict[str, list[Path]] = {}
        for path in files:
            done = 0
            for text in text_in_parts(path):
                lines = pl.Series("line", text.split("\n")).to_frame().with_row_index("number", done + 1)
                done += lines.height - 1
                self._sort(path, lines.filter(pl.col("line").str.contains(r"\S")))
        self.deleted = pl.Series(dtype=pl.String)
        for bundles in map(pl.read_ipc, self.pieces.get("Bundle", ())):
            requests = bundles["entry"].explode().struct["request"]
            urls = requests.struct["url"].filter(requests.struct["method"] == "DELETE")
            self.deleted.append(urls.str.extract(r"(\w+/[^/]+)$").drop_nulls())
            account.leave_out("Bundle", "a resource inside a Bundle", requests.len() - urls.len())
            account.count("Bundle", bundles.height)

    def _sort(self, path: Path, lines: pl.DataFrame) -> None:
        kinds = lines["line"].str.extract(TYPE)
        # A resource may contain others, and its own type need not come first.
        nested = lines["line"].str.count_matches('"resourceType"', literal=True) > 1
        nested = (nested | ~lines["line"].str.strip_chars_end().str.ends_with("}")).arg_true()  # or it is cut short
        if len(nested):
            kinds = kinds.scatter(nested, _decode(path, lines[nested], {"resourceType": pl.String})["resourceType"])
        for (kind,), own in lines.with_columns(kind=kinds).partition_by("kind", as_dict=True).items():
            if kind in FIELDS:
                piece = self.scratch / f"{kind}-{len(self.pieces.setdefault(kind, []))}.arrow"
                _decode(path, own, FIELDS[kind]).write_ipc(piece)
                self.pieces[kind].append(piece)
            elif kind == "OperationOutcome":
                self.account.note("Problems that the server reported, so that the export may be partial", own.height)
            elif kind is None:
                _decode(path, own, {"resourceType": pl.String})
                self.account.note("Lines that are not resources", own.height)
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


def _decode(path: Path, lines: pl.DataFrame, fields: dict[str, object]) -> pl.DataFrame:
    try:
        return pl.read_ndjson(io.StringIO(lines["line"].str.join("\n").item()), schema=fields)  # type: ignore[arg-type]
    except pl.exceptions.PolarsError:
        # polars' own message quotes the line.
        broken = [number for number, line in lines.select("number", "line").rows() if not _is_object(line)]
        if broken:
            raise DataError(
                f"{path.name}: {counted(len(broken), 'line')} (first: line {broken[0]}) is not one whole JSON object. "
                "The file may be cut short, or spread each resource over several lines. Export it again as NDJSON."
            ) from None
        raise DataError(f"{path.name} has a resource whose fields are not those of FHIR R4. Export it as R4.") from None


def _is_object(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except ValueError:
        return False
