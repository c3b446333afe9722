"""Cuts a stream into batches that fit in memory."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


def batched_by_size(items: Iterable[Item], size_of: Callable[[Item], int], size: int) -> Iterator[list[Item]]:
    """Each batch ends with the item that takes it to `size`.

    >>> list(batched_by_size(["abc", "d", "efgh", "i"], len, 4))
    [['abc', 'd'], ['efgh'], ['i']]
    """
    batch, filled = [], 0
    for item in items:
        batch.append(item)
        filled += size_of(item)
        if filled >= size:
            yield batch
            batch, filled = [], 0
    if batch:
        yield batch
