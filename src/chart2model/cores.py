"""Shares work among cores. The number of cores changes the speed, never the results."""

import functools
import operator
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_THREADS = 8
ROWS_WORTH_THREADS = 10_000  # with fewer, the time goes in Python, which threads cannot share
# How many threads, and from how many rows. A pool's own threads see the default, so no work is shared out twice.
_allowed = ContextVar("allowed", default=(1, 0))


class cached_property(functools.cached_property[Result]):
    """Without Python 3.11's lock, which lets only one thread at a time work a property out, even for other objects."""

    if not TYPE_CHECKING:

        def __get__(self, instance, owner=None):
            return self if instance is None else instance.__dict__.setdefault(self.attrname, self.func(instance))


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def sharing_cores(threads: int | None = None) -> Iterator[None]:
    """Lets `side_by_side` use threads. Each matrix product keeps to one, so its sums never depend on the cores."""
    _keep_freed_memory()
    before = _allowed.set((threads, 0) if threads else (min(usable_cores(), MOST_THREADS), ROWS_WORTH_THREADS))
    try:
        with _matrix_libraries(len(sys.modules)).limit(limits=1):
            yield
    finally:
        _allowed.reset(before)


@functools.cache
def _keep_freed_memory() -> None:
    """Once it has freed a large block, glibc no longer asks the system afresh for every smaller array."""
    bytes(30 * 2**20)


@functools.lru_cache(1)
def _matrix_libraries(modules_loaded: int) -> Any:
    """Looking for them takes longer than a small job, and only an import can bring another."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def threads_allowed() -> int:
    return _allowed.get()[0]


def side_by_side(work: Callable[[Item], Result], items: Iterable[Item], rows: int) -> Iterator[Result]:
    """As `map`, in threads if each item's work covers enough rows. numpy and compiled loops let them run at once."""
    threads, fewest_rows = _allowed.get()
    if threads == 1 or rows < fewest_rows:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(threads)
    try:
        yield from in_order(pool, work, items, 2 * threads)
    finally:
        pool.shutdown(cancel_futures=True)


def together(*works: Callable[[], Any], rows: int) -> list[Any]:
    return list(side_by_side(operator.call, works, rows))


def in_order(pool: Executor, work: Callable[[Item], Result], items: Iterable[Item], workers: int) -> Iterator[Result]:
    """As `pool.map`, holding few items at a time."""
    waiting: deque[Future[Result]] = deque()
    for item in items:
        waiting.append(pool.submit(work, item))
        if len(waiting) > 2 * workers:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()
