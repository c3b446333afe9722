"""Deals the rows of records into the shards of their patients, and leaves out those that cannot be used."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from chart2model.cores import cached_property
from chart2model.errors import DataError
from chart2model.records.account import Account
from chart2model.records.event_files import packed
from chart2model.records.frames import UNLINKED_EVENTS, shard_folder
from chart2model.records.hash_index import HashIndex
from chart2model.records.last_day import LastDay
from chart2model.records.source import Part
from chart2model.records.spelling_of_ids import loosely, refuse_respelled
from chart2model.tables.batches import batched_by_size

EVENT_BYTES_HELD, BYTES_HELD = 2**23, 2**27


def _hashes(ids: pl.Series, numeric: bool) -> pl.Series:
    """Of each id as text, or as the whole number that it spells: most events' ids need then never become text."""
    hashes = ids.hash()
    if numeric:
        numbers = ids.cast(pl.Int64, strict=False)
        hashes = numbers.hash().zip_with((numbers.cast(pl.String) == ids).fill_null(False), hashes)
    assert hashes.n_unique() == len(hashes), "two ids share a 64-bit hash"
    return hashes


class Dealer:
    def __init__(self, folder: Path, ids: pl.Series, size: int) -> None:
        self.folder, self.size, self.ids = folder, size, ids
        self.account = Account()  # the source keeps its own, in another thread
        self._indexes: dict[bool, HashIndex] = {}
        self.last_day = LastDay()
        self._strangers: dict[str, str | None] = {}  # by frame, its first table, until a row is of a listed patient
        self.names_visits = False
        self.note_types: set[str] = set()

    @cached_property
    def _loose_ids(self) -> pl.Series:
        return loosely(self.ids)

    def _of_patients(self, name: str, part: Part) -> Part:
        table, frame = part
        ids = frame["patient_id"]
        numeric = ids.dtype == pl.Int64
        if numeric not in self._indexes:
            self._indexes[numeric] = HashIndex(_hashes(self.ids, numeric))
        patient = self._indexes[numeric].positions(ids.hash())
        if patient.has_nulls() and not numeric:
            patient = self._indexes[numeric].positions(ids.str.strip_chars().hash())
        if patient.has_nulls():
            refuse_respelled(f'"{table}"', ids.filter(patient.is_null()), patient, self._loose_ids)
        if len(patient):
            self._strangers[name] = None if patient.count() else self._strangers.get(name, table)
        frame = frame.with_columns(patient=patient).drop("patient_id")
        return table, self.account.drop(table, "not of a listed patient", frame, pl.col("patient").is_null())

    def refuse_strangers(self) -> None:
        if table := next(filter(None, self._strangers.values()), None):
            raise DataError(f'No row of "{table}" is of a listed patient. Check that both use the same kind of id.')

    def usable_events(self, part: Part) -> Part:
        table, frame = self._of_patients("events", part)
        undated = pl.col("date").is_null()
        if "visit" in frame.columns:
            self.names_visits = True
            undated &= pl.col("visit").is_null()
            frame = frame.with_columns(visit=pl.when(pl.col("visit").is_not_null()).then(pl.col("visit").hash()))
        self.last_day.saw(frame["date"])
        return table, self.account.drop(table, "no date", frame, undated)

    def usable_periods(self, part: Part) -> pl.DataFrame:
        table, frame = self._of_patients("periods", part)
        frame = self.account.drop(table, "no start date", frame, pl.col("start_date").is_null())
        self.last_day.saw(frame["end_date"], ends_of_periods=True)
        return self.account.drop(table, "ends before it starts", frame, pl.col("end_date") < pl.col("start_date"))

    def usable_notes(self, part: Part) -> pl.DataFrame:
        table, frame = self._of_patients("notes", part)
        frame = self.account.drop(table, "no date", frame, pl.col("date").is_null())
        self.last_day.saw(frame["date"])
        if "note_type" in frame.columns:
            self.note_types |= set(frame["note_type"].drop_nulls().unique())
        return self.account.drop(table, "no text", frame, pl.col("text").str.len_bytes().fill_null(0) == 0)

    def sorted_events(self, frames: Iterable[pl.DataFrame]) -> Iterator[list[tuple[Path, NDArray[np.void]]]]:
        """A batch at a time: each shard's folder, and its rows."""
        for frame in _gathered(frames, EVENT_BYTES_HELD):
            rows = packed(frame, UNLINKED_EVENTS)
            yield [(folder, rows.take(own)) for folder, own in self._by_shard(frame)]

    def deal(self, name: str, frames: Iterable[pl.DataFrame]) -> int:
        total = 0
        for number, frame in enumerate(_gathered(frames, BYTES_HELD)):
            total += frame.height
            for folder, own in self._by_shard(frame):
                frame[own].write_ipc(folder / f"{name}-{number:06}.arrow", compression="lz4")
        return total

    def _by_shard(self, frame: pl.DataFrame) -> Iterator[tuple[Path, NDArray[np.intp]]]:
        shard = frame["patient"].to_numpy() // self.size
        shard = shard.astype(np.min_scalar_type(shard.max()))  # numpy sorts short integers by radix
        order = np.argsort(shard, kind="stable")
        for number, own in enumerate(np.split(order, np.bincount(shard).cumsum())):
            if len(own):
                yield shard_folder(self.folder, number), own


def _gathered(frames: Iterable[pl.DataFrame], size: int) -> Iterator[pl.DataFrame]:
    filled = (frame for frame in frames if frame.height)
    for batch in batched_by_size(filled, lambda frame: int(frame.estimated_size()), size):
        yield pl.concat(batch, how="diagonal_relaxed")
