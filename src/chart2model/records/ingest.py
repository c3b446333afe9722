"""Reads a source once, and deals its rows into shards of whole patients. Memory does not grow with the events."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import polars as pl

from chart2model.errors import DataError
from chart2model.records import cells
from chart2model.records.catalogue import Catalogue
from chart2model.records.dealer import Dealer
from chart2model.records.event_files import append_events
from chart2model.records.frames import PATIENTS, completed, shard_folder
from chart2model.records.kinds import Kinds
from chart2model.records.source import Source
from chart2model.records.systems import ROUNDED, code_key
from chart2model.records.visits import link_to_visits

PATIENTS_IN_A_SHARD = 2_500
INPUT_BYTES_IN_A_SHARD = 2**26
SURELY_ONE_ENDS_IN_ZERO = 60  # distinct ICD-9 codes

Item = TypeVar("Item")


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
    dealer = Dealer(folder, patients["patient_id"], size)
    dealer.last_day.saw(patients["death_date"])
    del patients
    kinds = Kinds(dealer.account)
    counts = {"events": _deal_events(source, dealer, kinds)}
    counts["periods"] = dealer.deal("periods", map(dealer.usable_periods, source.periods()))
    with _ahead(source.notes()) as parts:
        counts["notes"] = dealer.deal("notes", map(dealer.usable_notes, parts))
    source.account.take_in(dealer.account)
    dealer.refuse_strangers()
    source.save_vocabulary(folder)
    described, codings = source.describe(kinds.frame(), folder)
    codings = codings.filter(pl.col("system") != "", pl.col("code") != "").select(
        "kind", "system", pl.col("code").str.strip_chars(), key=code_key(pl.col("system"), pl.col("code"))
    )
    _refuse_spoiled(codings)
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


def _deal_events(source: Source, dealer: Dealer, kinds: Kinds) -> int:
    """Reading, encoding, sorting and writing go on at once."""
    total = 0
    with (
        _ahead(source.events()) as parts,
        _ahead(map(kinds.encode, map(dealer.usable_events, parts))) as events,
        _ahead(dealer.sorted_events(events)) as batches,
    ):
        for folder, rows in chain.from_iterable(batches):
            append_events(folder, rows)
            total += len(rows)
    return total


def _refuse_spoiled(codings: pl.DataFrame) -> None:
    system, code = pl.col("system"), pl.col("code").str
    decimals = pl.col("code").filter(system == "ICD9", code.contains(r"^\d+\.\d+$")).unique()
    spoiled = {
        "that a spreadsheet has rounded": (system != "SOURCE") & code.contains(ROUNDED),
        "of ICD-9 that have lost their last zeros, as numbers do in a spreadsheet": (
            (decimals.len() >= SURELY_ONE_ENDS_IN_ZERO) & ~decimals.str.ends_with("0").any()
        ),
        "with a decimal comma": (system == "ICD9") & code.contains(r"^\d{1,3},\d\d?$"),
        'written as formulas, as in ="250.00"': code.starts_with('="'),
    }
    for how, found in spoiled.items():
        if codings.select(found.any()).item():
            raise DataError(f"The records have codes {how}. Export them again, as plain text.")


@contextmanager
def _ahead(items: Iterator[Item]) -> Iterator[Iterator[Item]]:
    """Another thread makes each item while the one before it is used."""

    def in_turn() -> Iterator[Item]:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item

    with ThreadPoolExecutor(1) as pool:
        yield in_turn()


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
