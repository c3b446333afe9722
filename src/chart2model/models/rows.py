"""The rows that a recipe is fitted to. Each carries its design."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from chart2model.cores import cached_property
from chart2model.errors import FitError
from chart2model.fitting.arrays import Bools, Floats, Ints
from chart2model.fitting.follow_up import FollowUp
from chart2model.fitting.resamples import assign_folds
from chart2model.fitting.sampling import Sampling
from chart2model.metrics.observed import Observed
from chart2model.models.column import Columns, take_columns
from chart2model.models.predictors import Category, Number
from chart2model.models.target import Target

Result = TypeVar("Result")


@dataclass(frozen=True)
class Provenance:
    """Where the predictors come from."""

    automatic: frozenset[str] = frozenset()  # generated in bulk, not chosen by the user
    unavailable: frozenset[str] = frozenset()  # at the sites that will use the model
    sources: Mapping[str, frozenset[str]] = field(default_factory=dict)  # those that need notes, labs and so on

    def needs(self, names: list[str]) -> list[str]:
        return [source for source, members in self.sources.items() if not members.isdisjoint(names)]


@dataclass(frozen=True)
class Rows:
    predictors: Mapping[str, Number | Category]
    columns: Columns
    target: Target
    outcome: Bools  # the event. For a measurement or levels, the upper part, by which tables are split
    sampling: Sampling
    site: Ints | None = None
    year: Ints | None = None  # of the index date
    follow_up: FollowUp | None = None
    value: Floats | None = None  # a measurement, or a position among the target's levels
    provenance: Provenance = field(default_factory=Provenance)
    everyone: "Rows | None" = None  # labelled or not, and without the labels. Resamples share it

    def __len__(self) -> int:
        return len(self.outcome)

    @property
    def response(self) -> Floats:
        """The outcome as a number."""
        return self.outcome.astype(np.float64) if self.value is None else self.value

    @cached_property
    def groups(self) -> Ints:
        """The kinds of outcome, which folds spread evenly."""
        return (self.response if self.target.levels else self.outcome).astype(np.intp)

    @cached_property
    def observed(self) -> Observed:
        assert self.follow_up and self.target.horizon
        return Observed(self.follow_up, self.target.horizon, self.sampling)

    @property
    def has_every_outcome(self) -> bool:
        if self.follow_up:
            return bool(self.observed.cases.any())
        return bool(np.bincount(self.groups, minlength=len(self.target.levels) or 2).all())

    @property
    def information(self) -> int:
        """The number of patients that limits how many parameters can be estimated."""
        among = self.sampling.patients_among
        if self.target.type == "continuous":
            return self.sampling.patients
        if self.target.type == "ordinal":
            return self.sampling.patients - among(self.groups == np.bincount(self.groups).argmax())
        return among(self.outcome) if self.follow_up else min(among(self.groups == g) for g in np.unique(self.groups))

    def folds(self, wanted: int, seed: int) -> Ints:
        """Fewer, if some would have no event. A bootstrap's copies of a patient are one row, so they stay together."""
        if self.sampling.patients < 4:
            raise FitError("There are too few patients to cross-validate.")
        count = max(min(wanted, self.information, self.sampling.patients // 2), 2)
        return assign_folds(self.groups, self.sampling, count, seed)

    def once(self, key: Hashable, work: Callable[[], Result]) -> Result:
        """Lets the recipes that meet these rows share a step, such as screening."""
        if key not in self._done:
            self._done[key] = work()
        return self._done[key]

    @cached_property
    def _done(self) -> dict[Hashable, Any]:
        return {}

    def take(self, index: Ints) -> "Rows":
        return self._subset(index, self.sampling.take(index))

    def resampled(self, copies: Floats) -> "Rows":
        return self._subset(*self.sampling.resampled(copies))

    def _subset(self, index: Ints, sampling: Sampling) -> "Rows":
        return replace(
            self,
            columns=take_columns(self.columns, index),
            outcome=self.outcome[index],
            sampling=sampling,
            site=None if self.site is None else self.site[index],
            year=None if self.year is None else self.year[index],
            follow_up=self.follow_up and self.follow_up.take(index),
            value=None if self.value is None else self.value[index],
        )
