"""Runs resamples side by side, and says how far they have got."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from chart2model.cores import side_by_side

Result = TypeVar("Result")
Progress = Callable[[str, int, int], None]  # what is being done, how much is done, and how much there is


@dataclass(frozen=True)
class Workers:
    rows: int = 0  # that each resample works on
    progress: Progress | None = None
    task: str = "Validating"

    def each(self, work: Callable[[int], Result], total: int) -> Iterator[Result]:
        """The results in order, so that sums over them do not depend on the threads."""
        # Freeing one large block makes glibc keep its memory, instead of asking the system again in every resample.
        np.empty(30 * 2**20, np.uint8)
        for done, result in enumerate(side_by_side(work, range(total), self.rows), 1):
            if self.progress:
                self.progress(self.task, done, total)
            yield result
