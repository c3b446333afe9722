"""Runs rules over a source of notes, in several processes once there is enough to repay starting them."""

import gc
import signal
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import TypeVar

from chart2model.text.note import Note
from chart2model.text.sharing import in_order, usable_cores

Result = TypeVar("Result")

BATCHES_WORTH_PROCESSES = 24

_work: Callable[[list[Note]], object]  # in a worker


def over_batches(
    prepare: Callable[[], Callable[[list[Note]], Result]], batches: Iterator[list[Note]], workers: int | None
) -> Iterator[Result]:
    """`prepare` is pickled, and called once in each process. Results keep the batches' order."""
    first = list(islice(batches, BATCHES_WORTH_PROCESSES))
    count = workers or (usable_cores() if len(first) == BATCHES_WORTH_PROCESSES else 1)
    # Taken out one by one, so that the list does not keep them.
    batches = chain((first.pop(0) for _ in range(len(first))), batches)
    if count == 1:
        yield from map(prepare(), batches)
        return
    # loky starts fresh interpreters, as spawn does, but does not run the user's script again in each.
    from loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(count, initializer=_start, initargs=(prepare,), env={"OPENBLAS_NUM_THREADS": "1"})
    try:
        yield from in_order(pool, _run, batches, count)  # type: ignore[misc]
    finally:
        pool.shutdown()


def _start(prepare: Callable[[], Callable[[list[Note]], object]]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides when to stop
    gc.set_threshold(200_000)

    def first_batch(notes: list[Note]) -> object:
        # Not before, since an error raised here would break the pool instead of reaching the user.
        global _work
        _work = prepare()
        return _work(notes)

    global _work
    _work = first_batch


def _run(notes: list[Note]) -> object:
    return _work(notes)
