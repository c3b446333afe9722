"""Runs resamples side by side, and says how far they have got."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from chart2model.cores import ROWS_WORTH_THREADS, side_by_side
from chart2model.validation.forks import in_forks

Result = TypeVar("Result")
Progress = Callable[[str, int, int], None]  # what is being done, how much is done, and how much there is
FITS_WORTH_FORKS = 100


@dataclass(frozen=True)
class Workers:
    rows: int = 0  # that each resample works on
    progress: Progress | None = None
    task: str = "Validating"
    effort: float = 0  # how many plain fits one resample is worth; 0 for work that must stay in this process

    def each(self, work: Callable[[int], Result], total: int) -> Iterator[Result]:
        """The results in order, so that sums over them do not depend on the threads."""
        forked = self.rows < ROWS_WORTH_THREADS and self.effort * total >= FITS_WORTH_FORKS
        results = in_forks(work, total) if forked else side_by_side(work, range(total), self.rows)
        for done, result in enumerate(results, 1):
            if self.progress:
                self.progress(self.task, done, total)
            yield result
