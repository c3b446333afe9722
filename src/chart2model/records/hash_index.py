"""Finds the positions of 64-bit hashes. Unlike a join, it builds its table once for any number of batches."""

import numpy as np
import polars as pl

SLOTS_FOR_EACH = 8


class HashIndex:
    def __init__(self, hashes: pl.Series) -> None:
        """`hashes` are distinct."""
        self._absent = len(hashes)
        self._hashes = np.append(hashes.to_numpy().view(np.int64), 0)
        self._mask = 2 ** (SLOTS_FOR_EACH * len(self._hashes)).bit_length() // 2 - 1
        self._slots = np.full(self._mask + 1, self._absent, np.uint32)
        waiting, step = np.arange(len(hashes)), 0
        while len(waiting):
            slots = (self._hashes[waiting] + step) & self._mask
            free = self._slots[slots] == self._absent
            self._slots[slots[free]] = waiting[free]
            waiting, step = waiting[self._slots[slots] != waiting], step + 1

    def positions(self, hashes: pl.Series) -> pl.Series:
        """Null for a hash that is not there.

        >>> HashIndex(pl.Series([5, 21, 37], dtype=pl.UInt64)).positions(pl.Series([37, 53], dtype=pl.UInt64)).to_list()
        [2, None]
        """
        wanted = hashes.to_numpy().view(np.int64)
        found = self._slots.take(wanted & self._mask)
        looking, step = np.flatnonzero(self._hashes.take(found) != wanted), 1
        while len(looking := looking[found[looking] != self._absent]):
            found[looking] = self._slots.take((wanted[looking] + step) & self._mask)
            looking, step = looking[self._hashes.take(found[looking]) != wanted[looking]], step + 1
        positions, absent = pl.Series(found), found == self._absent
        return positions.set(pl.Series(absent), None) if absent.any() else positions
