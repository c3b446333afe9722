"""Reads a source once, and deals its rows into shards of whole patients. Memory does not grow with the events."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from chart2model.cores import cached_property
from chart2model.errors import DataError
from chart2model.records import cells
from chart2model.records.catalogue import Catalogue
from chart2model.records.event_files import append_events, packed
from chart2model.records.frames import PATIENTS, UNLINKED_EVENTS, completed
from chart2model.records.hash_index import HashIndex
from chart2model.records.kinds import Kinds
from chart2model.records.last_day import LastDay
from chart2model.records.source import Part, Source
from chart2model.records.spelling_of_ids import loosely, refuse_respelled
from chart2model.records.systems import ROUNDED, code_key
from chart2model.records.visits import link_to_visits
from chart2model.tables.batches import batched_by_size

PATIENTS_IN_A_SHARD = 2_500
INPUT_BYTES_IN_A_SHARD = 2**26
EVENT_BYTES_HELD, BYTES_HELD = 2**23, 2**27


def shard_folder(folder: Path, number: int) -> Path:
    return folder / "shards" / f"{number:05}"


def ingest(source: Source, folder: Path, input_bytes: int) -> dict[str, Any]:
    """Fills `folder`, and gives what there is to know about its content."""
    patients = _patients(source)
    shards = max(-(-patients.height // PATIENTS_IN_A_SHARD), input_bytes // INPUT_BYTES_IN_A_SHARD)
    size = -(-patients.height // shards)
    shards = -(-patients.height // size)
    for number in range(shards):
        shard_folder(folder, number).mkdir(parents=True)
        patients.slice(number * size, size).write_ipc(shard_folder(folder, number) / "patients-0.arrow")
    patients.select("patient", "patient_id", "other_ids").write_ipc(folder / "patients.arrow")
    dealer, kinds = _Dealer(source, folder, patients["patient_id"], size), Kinds(source.account)
    dealer.last_day.saw(patients["death_date"])
    del patients
    counts = {
        "events": dealer.deal_events(map(kinds.encode, map(dealer.usable_events, source.events()))),
        "periods": dealer.deal("periods", map(dealer.usable_periods, source.periods())),
        "notes": dealer.deal("notes", map(dealer.usable_notes, source.notes())),
    }
    dealer.refuse_strangers(counts)
    source.save_vocabulary(folder)
    described, codings = source.describe(kinds.frame(), folder)
    codings = codings.filter(pl.col("system") != "", pl.col("code") != "").select(
        "kind", "system", pl.col("code").str.strip_chars(), key=code_key(pl.col("system"), pl.col("code"))
    )
    if codings.filter(pl.col("system") != "SOURCE")["code"].str.contains(ROUNDED).any():
        raise DataError("The records have codes that a spreadsheet has rounded. Export them again, formatted as text.")
    catalogue = Catalogue(
        described.drop("system", "code", "other_codes").sort("kind"),
        codings.unique(["kind", "system", "key"], maintain_order=True),
    )
    catalogue.kinds.write_ipc(folder / "kinds.arrow")
    catalogue.codings.write_ipc(folder / "codings.arrow")
    for number in range(shards) if dealer.names_visits else ():
        counts["events"] -= link_to_visits(shard_folder(folder, number), catalogue.visit_kinds, source.account)
    return {
        "counts": {"patients": len(dealer.ids), **counts},
        "shards": shards,
        "shard_size": size,
        "last_date": dealer.last_day.settled(source.account).isoformat(),
        "note_types": sorted(dealer.note_types),
    }


def _patients(source: Source) -> pl.DataFrame:
    table, frame = source.patients()
    if frame.is_empty():
        raise DataError(f'The records have no patients: "{table}" is absent or empty.')
    frame = completed(frame, PATIENTS).drop("patient")
    frame = source.account.drop(table, "no patient id", frame, pl.col("patient_id").is_null())
    if frame["patient_id"].str.contains(ROUNDED).any():
        raise DataError(f'"{table}" has ids that a spreadsheet has rounded. Export them again, formatted as text.')
    sex = cells.sexes(frame["sex"])
    source.account.note("Patients whose sex is recorded as neither female nor male", frame["sex"].count() - sex.count())
    frame = frame.with_columns(sex=sex).sort("patient_id")
    if frame["patient_id"].n_unique() < frame.height:
        frame = source.account.drop(
            table, "a copy of another row", frame, ~pl.struct(pl.exclude("other_ids")).is_first_distinct()
        )
        if repeats := frame.height - frame["patient_id"].n_unique():
            raise DataError(f'"{table}" repeats {repeats:,} patient ids with other details. Keep one row for each.')
    if frame.is_empty():
        raise DataError(f'No row of "{table}" has a patient id.')
    return frame.with_row_index("patient")


def _hashes(ids: pl.Series, numeric: bool) -> pl.Series:
    """Of each id as text, or as the whole number that it spells: most events' ids need then never become text."""
    hashes = ids.hash()
    if numeric:
        numbers = ids.cast(pl.Int64, strict=False)
        hashes = numbers.hash().zip_with((numbers.cast(pl.String) == ids).fill_null(False), hashes)
    assert hashes.n_unique() == len(hashes), "two ids share a 64-bit hash"
    return hashes


class _Dealer:
    def __init__(self, source: Source, folder: Path, ids: pl.Series, size: int) -> None:
        self.account, self.folder, self.size, self.ids = source.account, folder, size, ids
        self._indexes: dict[bool, HashIndex] = {}
        self.last_day = LastDay()
        self._unlisted: dict[str, str] = {}  # for each frame, a table with rows of such patients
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
            self._unlisted[name] = table
            refuse_respelled(f'"{table}"', ids.filter(patient.is_null()), patient, self._loose_ids)
        frame = frame.with_columns(patient=patient).drop("patient_id")
        return table, self.account.drop(table, "not of a listed patient", frame, pl.col("patient").is_null())

    def refuse_strangers(self, counts: dict[str, int]) -> None:
        for name, table in self._unlisted.items():
            if not counts[name]:
                raise DataError(
                    f'No row of "{table}" is of a listed patient. Check that both tables use the same kind of id.'
                )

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

    def deal_events(self, frames: Iterable[pl.DataFrame]) -> int:
        total = 0
        for frame in _gathered(frames, EVENT_BYTES_HELD):
            total += frame.height
            rows = packed(frame, UNLINKED_EVENTS)
            for folder, own in self._by_shard(frame):
                append_events(folder, rows.take(own))
        return total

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
