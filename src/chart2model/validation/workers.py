"""Runs resamples side by side."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from chart2model.text.sharing import in_order, usable_cores

Result = TypeVar("Result")
Progress = Callable[[str, int, int], None]  # what is being done, how much is done, and how much there is

ROWS_WORTH_THREADS = 10_000  # with fewer, the time goes in Python, which threads cannot share
MOST_WORKERS = 8


@dataclass(frozen=True)
class Workers:
    """Threads: numpy releases the interpreter lock, and they share the rows without copying them."""

    count: int = 1
    progress: Progress | None = None
    task: str = "Validating"

    def each(self, work: Callable[[int], Result], total: int) -> Iterator[Result]:
        """The results in order, so that sums over them do not depend on the workers."""
        # Freeing one large block makes glibc keep its memory, instead of asking the system again in every resample.
        np.empty(30 * 2**20, np.uint8)
        with ThreadPoolExecutor(self.count) as pool:
            try:
                for done, result in enumerate(in_order(pool, work, range(total), 4 * self.count), 1):
                    if self.progress:
                        self.progress(self.task, done, total)
                    yield result
            finally:
                pool.shutdown(cancel_futures=True)


def default_workers(rows: int) -> int:
    return min(usable_cores(), MOST_WORKERS) if rows >= ROWS_WORTH_THREADS else 1
