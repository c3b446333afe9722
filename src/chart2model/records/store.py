"""Records that have been read, and are kept as shards."""

import datetime
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from chart2model.cores import cached_property
from chart2model.errors import counted
from chart2model.records.account import Account
from chart2model.records.catalogue import Catalogue
from chart2model.records.frames import Shard, shard_folder
from chart2model.records.vocabulary import Vocabulary
from chart2model.tables.settings import DateOrder

MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Records:
    folder: Path
    name: str  # holds no password
    from_cache: bool = False
    date_order: DateOrder | None = None  # also that of the dates within notes
    files: tuple[Path, ...] = ()  # those that were read

    @cached_property
    def _manifest(self) -> dict[str, Any]:
        return json.loads((self.folder / MANIFEST).read_bytes())

    @cached_property
    def account(self) -> Account:
        return Account(**self._manifest["account"])

    @property
    def counts(self) -> dict[str, int]:
        """The rows in each of the four frames."""
        return self._manifest["counts"]

    @property
    def shard_count(self) -> int:
        return self._manifest["shards"]

    @property
    def shard_size(self) -> int:
        return self._manifest["shard_size"]

    @property
    def last_date(self) -> datetime.date:
        """Of any event, note, death or period."""
        return datetime.date.fromisoformat(self._manifest["last_date"])

    @property
    def note_types(self) -> list[str]:
        return self._manifest["note_types"]

    @cached_property
    def catalogue(self) -> Catalogue:
        return Catalogue(*(pl.read_ipc((self.folder / f"{name}.arrow").read_bytes()) for name in ("kinds", "codings")))

    @property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.folder)

    def ids(self) -> pl.DataFrame:
        """`patient`, `patient_id` and `other_ids`."""
        return pl.read_ipc((self.folder / "patients.arrow").read_bytes())

    def shard(self, number: int) -> Shard:
        return Shard(shard_folder(self.folder, number), self.catalogue.visit_kinds)

    def __iter__(self) -> Iterator[Shard]:
        return map(self.shard, range(self.shard_count))

    def notes(self) -> Iterator[pl.DataFrame]:
        """`note_id`, `patient_id`, `date`, `note_type` and `text`: whole patients at a time, by id and date."""
        return map(self.notes_of, range(self.shard_count))

    def notes_of(self, number: int) -> pl.DataFrame:
        shard = self.shard(number)
        notes = shard.notes.join(shard.patients.select("patient", "patient_id"), on="patient")
        return notes.sort("patient", "date", "note_id").select("note_id", "patient_id", "date", "note_type", "text")

    def codes(self) -> pl.DataFrame:
        """Each `system` and `code` with its number of `events`, and their `units`."""
        joined = self.catalogue.codings.join(self.catalogue.kinds, on="kind")
        units = pl.col("unit").drop_nulls().unique().sort().str.join("; ")
        grouped = joined.group_by("system", "key").agg(pl.col("code").min(), pl.col("events").sum(), units=units)
        return grouped.sort("system", "key").drop("key")

    @property
    def headline(self) -> str:
        held = ", ".join(counted(count, frame.removesuffix("s")) for frame, count in self.counts.items())
        return f"{self.name} ({self.account.format}): {held}."

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name, **self.counts, **self._manifest["account"]}
