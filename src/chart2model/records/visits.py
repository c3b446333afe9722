"""What an event learns from the visit that it names: its setting, its date if it has none, and when it was known."""

from pathlib import Path

import polars as pl

from chart2model.records.account import Account
from chart2model.records.event_files import append_events, event_paths, packed
from chart2model.records.frames import EVENTS, UNLINKED_EVENTS, read_pieces


def link_to_visits(folder: Path, visit_kinds: pl.DataFrame, account: Account) -> int:
    """Rewrites a shard's events. Gives the number that are left out."""
    events = read_pieces(folder, "events", UNLINKED_EVENTS)
    visits = (
        events.select("patient", "visit", "kind", admitted="date", discharged="end_date")
        .drop_nulls(["visit", "admitted"])
        .join(visit_kinds.rename({"setting": "place"}), on="kind")
        .sort("place", "admitted", "discharged")
        .unique(["patient", "visit"], keep="first")
        .drop("kind")
    )
    linked = events.join(visits, on=["patient", "visit"], how="left").with_columns(
        date=pl.coalesce("date", "admitted"), setting=pl.coalesce("place", "setting")
    )
    # A diagnosis with a later day of its own was charted on that day.
    late = pl.col("at_discharge") & (pl.col("date") <= pl.coalesce("admitted", "date"))
    in_stay = late & (pl.col("setting") == "inpatient")
    unended = in_stay & pl.col("discharged").is_null()
    ended = pl.coalesce("discharged", "admitted")
    moved = late & (ended > pl.col("date"))
    known = pl.when(unended).then(pl.date(9999, 1, 1)).when(moved).then(ended)
    remarks = {
        "Diagnoses dated at admission, which a prognosis takes as known at discharge": moved,
        "Inpatient diagnoses with no date of discharge, which a prognosis does not use": unended,
        "Events that name a visit which is not in the records": pl.col("visit").is_not_null()
        & pl.col("admitted").is_null(),
    }
    for what, rows in remarks.items():
        account.note(what, linked.select(rows.sum()).item())
    linked = linked.with_columns(known_date=pl.max_horizontal("known_date", known)).select(*EVENTS)
    linked = account.drop("all events", "no date, and no dated visit", linked, pl.col("date").is_null())
    for path in event_paths(folder):
        path.unlink()
    if linked.height:
        append_events(folder, packed(linked, EVENTS))
    return events.height - linked.height
