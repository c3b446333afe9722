"""Shares work that is mostly Python, which threads cannot share, between this process and others."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from functools import cache
from itertools import chain, islice
from os import getpid
from typing import TypeVar

from chart2model.cores import usable_cores
from chart2model.errors import UserError
from chart2model.text import worker

Batch = TypeVar("Batch")
Result = TypeVar("Result")

BATCHES_WORTH_PROCESSES = 16  # a batch should take about a twentieth of a second, since a worker starts in about one
QUEUED_FOR_EACH, MOST_AHEAD = 3, 32


def in_processes(
    prepare: Callable[[], Callable[[Batch], Result]], batches: Iterable[Batch], workers: int | None
) -> Iterator[Result]:
    """As `map(prepare(), batches)`. `prepare` is pickled, and called once in each process."""
    rest = iter(batches)
    first = list(islice(rest, BATCHES_WORTH_PROCESSES))
    is_long = len(first) == BATCHES_WORTH_PROCESSES
    count = (workers or usable_cores()) if is_long else min(workers or 1, len(first))
    # Taken out one by one, so that the list does not keep them.
    every = chain((first.pop(0) for _ in range(len(first))), rest)
    yield from map(prepare(), every) if count <= 1 else _with_others(prepare, every, count - 1)


def _with_others(
    prepare: Callable[[], Callable[[Batch], Result]], batches: Iterable[Batch], others: int
) -> Iterator[Result]:
    """This process takes a batch whenever the others have enough, so no core waits for them to start."""
    # loky starts fresh interpreters, as spawn does, but does not run the user's script again in each.
    from loky import BrokenProcessPool, ProcessPoolExecutor

    pool = ProcessPoolExecutor(
        others, initializer=worker.start, initargs=(prepare, getpid()), env={"OPENBLAS_NUM_THREADS": "1"}
    )
    prepared, waiting = cache(prepare), deque[Future[Result]]()
    try:
        for batch in batches:
            if sum(not each.done() for each in waiting) < QUEUED_FOR_EACH * others:
                waiting.append(pool.submit(worker.run, batch))
            else:
                waiting.append(Future())
                waiting[-1].set_result(prepared()(batch))
            while waiting and (waiting[0].done() or len(waiting) > QUEUED_FOR_EACH * others + MOST_AHEAD):
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    except BrokenProcessPool:
        raise UserError(
            "A worker process was stopped, perhaps for want of memory. Try again with --workers 1."
        ) from None
    finally:
        pool.shutdown(kill_workers=bool(waiting))
