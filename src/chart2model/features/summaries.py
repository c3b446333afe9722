"""Summaries of grouped events, on plain arrays. None depends on the order of the events within a group."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chart2model.cores import cached_property
from chart2model.features.selections import Selection

Array = NDArray[Any]
SECONDS_IN_A_DAY = 86_400


@dataclass(frozen=True)
class Groups:
    key: Array  # rising
    day: Array  # from the index date
    second: Array | None = None
    value: Array | None = None  # with no gaps

    def where(self, kept: Array) -> "Groups":
        index = np.flatnonzero(kept)
        if len(index) == len(kept):
            return self
        second, value = (None if each is None else each.take(index) for each in (self.second, self.value))
        return Groups(self.key.take(index), self.day.take(index), second, value)

    @cached_property
    def starts(self) -> Array:
        first = np.ones(len(self.key), bool)
        np.not_equal(self.key[1:], self.key[:-1], out=first[1:])
        return np.flatnonzero(first)

    @cached_property
    def keys(self) -> Array:
        return self.key.take(self.starts)

    @cached_property
    def sizes(self) -> Array:
        return np.diff(self.starts, append=len(self.key))

    def summary(self, name: str) -> Array:
        """A number for each of `keys`."""
        if name == "count" or not len(self.key):
            return self.sizes
        if name == "any":
            return np.ones(len(self.starts), np.int8)
        if name == "days":
            day = self.day[np.lexsort((self.day, self.key))]
            new = np.ones(len(day), bool)
            new[1:] = day[1:] != day[:-1]
            new[self.starts] = True
            return self._reduce(np.add, new.astype(np.int64))
        if name.startswith("days_since"):
            return -self._reduce(np.minimum if name == "days_since_first" else np.maximum, self.day)
        return self._of_values(name)

    def _reduce(self, operation: np.ufunc, values: Array) -> Array:
        return operation.reduceat(values, self.starts)

    def _of_values(self, name: str) -> Array:
        assert self.value is not None
        if name in ("min", "max"):
            return self._reduce(np.minimum if name == "min" else np.maximum, self.value)
        if name in ("first", "last"):
            # Of results at one moment, the lowest is first and the highest last.
            pick, never = (np.minimum, np.inf) if name == "first" else (np.maximum, -np.inf)
            moment = self.day if self.second is None else self.day * np.int64(SECONDS_IN_A_DAY) + self.second
            at_the_end = moment == np.repeat(self._reduce(pick, moment), self.sizes)
            return self._reduce(pick, np.where(at_the_end, self.value, never))
        if name == "change":
            return np.where(self.sizes > 1, self._of_values("last") - self._of_values("first"), np.nan)
        ordered = self.value[np.lexsort((self.value, self.key))]
        if name == "median":
            return (ordered[self.starts + (self.sizes - 1) // 2] + ordered[self.starts + self.sizes // 2]) / 2
        total = self._reduce(np.add, ordered)
        if name in ("sum", "mean"):
            return total if name == "sum" else total / self.sizes
        squares = self._reduce(np.add, (ordered - np.repeat(total / self.sizes, self.sizes)) ** 2)
        return np.sqrt(squares / np.where(self.sizes > 1, self.sizes - 1, np.nan))


def possible_range(value: Array, comparator: Array) -> tuple[Array, Array]:
    """The least and the greatest that each result can be. A comparator is -2, -1, 1 or 2 for <, <=, >= or >."""
    least = np.where(comparator < 0, -np.inf, np.where(comparator == 2, np.nextafter(value, np.inf), value))
    greatest = np.where(comparator > 0, np.inf, np.where(comparator == -2, np.nextafter(value, -np.inf), value))
    return least, greatest


def passes(threshold: Selection, least: Array, greatest: Array) -> Array:
    """1 if every possible value passes, 0 if none does, and otherwise NaN."""
    lows = (threshold.at_least, None if threshold.above is None else np.nextafter(threshold.above, np.inf))
    highs = (threshold.at_most, None if threshold.below is None else np.nextafter(threshold.below, -np.inf))
    low = max((each for each in lows if each is not None), default=-np.inf)
    high = min((each for each in highs if each is not None), default=np.inf)
    return np.where((least >= low) & (greatest <= high), 1.0, np.where((greatest < low) | (least > high), 0.0, np.nan))
