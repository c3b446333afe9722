"""Shares out resamples. Threads would wait on each other for Python; forks do not, and have the rows already."""

import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextvars import Context
from multiprocessing.connection import wait
from typing import Any, TypeVar

from chart2model.cores import in_order, threads_allowed

Result = TypeVar("Result")
_forked_work: Callable[[int], Any]


def can_fork() -> bool:
    return threads_allowed() > 1 and sys.platform == "linux" and not multiprocessing.current_process().daemon


def in_forks(work: Callable[[int], Result], count: int) -> Iterator[Result]:
    """The results in order."""
    processes = min(threads_allowed(), count)
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("fork"), _start_fork, (work,))
    try:
        with warnings.catch_warnings():
            # The other threads are polars', which are idle and which the work never calls on.
            warnings.filterwarnings("ignore", "This process .* is multi-threaded")
            pool.submit(int).result()
        yield from in_order(pool, _work_in_fork, range(count), 2 * processes)
    finally:
        pool.shutdown(cancel_futures=True)


def _start_fork(work: Callable[[int], Any]) -> None:
    def end_with_parent() -> None:
        wait([parent.sentinel] if (parent := multiprocessing.parent_process()) else [])
        os._exit(1)

    global _forked_work
    _forked_work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=end_with_parent, daemon=True).start()


def _work_in_fork(number: int) -> Any:
    return Context().run(_forked_work, number)  # where no cores are allowed, so nothing is shared out twice
