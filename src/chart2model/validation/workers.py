"""Runs resamples side by side, and says how far they have got."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from chart2model.cores import side_by_side
from chart2model.validation.forks import can_fork, in_forks

Result = TypeVar("Result")
Progress = Callable[[str, int, int], None]  # what is being done, how much is done, and how much there is
SMALL_FITS_WORTH_FORKS, ROWS_OF_A_SMALL_FIT = 100, 5000
ROWS_BETTER_IN_THREADS = 75_000  # numpy then leaves Python idle, and results are costly to send back


@dataclass(frozen=True)
class Workers:
    rows: int = 0  # that each resample works on
    progress: Progress | None = None
    task: str = "Validating"
    effort: float = 0  # how many plain fits one resample is worth; 0 for work that must stay in this process

    def each(self, work: Callable[[int], Result], total: int) -> Iterator[Result]:
        """The results in order, so that sums over them do not depend on the cores."""
        fits = self.effort * total * max(self.rows / ROWS_OF_A_SMALL_FIT, 1)
        forked = can_fork() and fits >= SMALL_FITS_WORTH_FORKS and self.rows < ROWS_BETTER_IN_THREADS
        results = in_forks(work, total) if forked else side_by_side(work, range(total), self.rows)
        for done, result in enumerate(results, 1):
            if self.progress:
                self.progress(self.task, done, total)
            yield result
