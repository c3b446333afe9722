"""The rows that a recipe is fitted to. Each carries its design."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from chart2model.fitting.arrays import Bools, Floats, Ints
from chart2model.fitting.sampling import Sampling
from chart2model.models.column import Columns
from chart2model.models.document import Document
from chart2model.models.predictors import Category, Number


class Target(Document):
    """The outcome column, and which of its labels is the event."""

    column: str
    event: str
    non_event: str | None = None
    label: str | None = None

    @property
    def title(self) -> str:
        return self.label or (
            self.column if self.event.lower() in ("1", "yes", "true") else f"{self.column} = {self.event}"
        )


@dataclass(frozen=True)
class Rows:
    predictors: Mapping[str, Number | Category]
    columns: Columns
    target: Target
    outcome: Bools
    sampling: Sampling
    site: Ints | None = None
    year: Ints | None = None  # of the index date

    def __len__(self) -> int:
        return len(self.outcome)

    def take(self, index: Ints) -> "Rows":
        return self._subset(index, self.sampling.take(index))

    def resampled(self, copies: Floats) -> "Rows":
        return self._subset(*self.sampling.resampled(copies))

    def _subset(self, index: Ints, sampling: Sampling) -> "Rows":
        return replace(
            self,
            columns={name: column.take(index) for name, column in self.columns.items()},
            outcome=self.outcome[index],
            sampling=sampling,
            site=None if self.site is None else self.site[index],
            year=None if self.year is None else self.year[index],
        )
