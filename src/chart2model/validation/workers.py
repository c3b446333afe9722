"""Runs resamples side by side."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from chart2model.text.sharing import usable_cores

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

    def map(self, work: Callable[[int], Result], total: int) -> list[Result]:
        # Freeing one large block makes glibc keep its memory, instead of asking the system again in every resample.
        np.empty(30 * 2**20, np.uint8)
        results: list[Result] = []
        with ThreadPoolExecutor(self.count) as pool:
            try:
                for result in pool.map(work, range(total)):
                    results.append(result)
                    if self.progress:
                        self.progress(self.task, len(results), total)
            finally:
                pool.shutdown(cancel_futures=True)
        return results


def default_workers(rows: int) -> int:
    return min(usable_cores(), MOST_WORKERS) if rows >= ROWS_WORTH_THREADS else 1
