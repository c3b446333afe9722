"""Numbers each distinct code, unit and result as events stream past."""

import numpy as np
import polars as pl

from chart2model.records.account import Account
from chart2model.records.frames import completed
from chart2model.records.hash_index import HashIndex
from chart2model.records.source import LABELS, Part

TALLIED = {"events": "kind", "values": "value", "bounds": "comparator", "limits": "upper_limit"}
NEEDED = {"code": "no code", "system": "no code system"}


class Kinds:
    def __init__(self, account: Account) -> None:
        self._account = account
        self._known = pl.DataFrame(schema=dict.fromkeys(LABELS, pl.String) | {"hash": pl.UInt64})
        self._index = HashIndex(self._known["hash"])
        self._lacking = {name: pl.Series(dtype=pl.Boolean) for name in NEEDED}
        self._tallies = np.zeros((len(TALLIED), 0), np.int64)

    def encode(self, part: Part) -> pl.DataFrame:
        """With `kind` in place of the labels."""
        table, events = part
        labels = events.select(name for name in LABELS if name in events.columns)
        hashes = labels.hash_rows(seed=sum(2 ** LABELS.index(name) for name in labels.columns))
        kind = self._index.positions(hashes)
        if kind.has_nulls():
            unseen = kind.is_null().arg_true()
            first = unseen.gather(hashes.gather(unseen).arg_unique())
            self._add(labels[first].with_columns(hash=hashes.gather(first)))
            kind = self._index.positions(hashes)
        events = events.drop(labels.columns).with_columns(kind=kind)
        for name, lacking in self._lacking.items():
            if lacking.any():
                events = self._account.drop(table, NEEDED[name], events, lacking.gather(events["kind"]))
        for tally, column in zip(self._tallies, TALLIED.values(), strict=True):
            if column in events.columns:
                tally += np.bincount(events.select("kind", cell=column).drop_nulls()["kind"], minlength=len(tally))
        return events

    def _add(self, labels: pl.DataFrame) -> None:
        # Copied out of the batch, whose memory a view of its text would keep.
        labels = completed(labels, dict.fromkeys(LABELS, pl.String)).with_columns(
            (pl.col(LABELS).cast(pl.String) + "").str.strip_chars().replace("", None)
        )
        self._known = pl.concat([self._known, labels], how="diagonal")
        self._index = HashIndex(self._known["hash"])
        self._lacking = {name: self._known[name].is_null().rechunk() for name in NEEDED}
        self._tallies = np.pad(self._tallies, ((0, 0), (0, labels.height)))

    def frame(self) -> pl.DataFrame:
        labels = self._known.drop("hash").with_columns(pl.col(list(NEEDED)).fill_null(""))
        return labels.with_row_index("kind").with_columns(map(pl.Series, TALLIED, self._tallies))
