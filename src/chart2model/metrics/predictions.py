"""Predicted risks beside what happened: the input of every binary metric."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from chart2model.errors import DataError
from chart2model.fitting.arrays import Bools, Floats, Ints
from chart2model.fitting.logistic import logit
from chart2model.fitting.sampling import Sampling


@dataclass(frozen=True)
class Predictions:
    """Rows in order of rising risk. They are sorted once, and the metrics share the sums that follow from it."""

    outcome: Bools
    risk: Floats
    sampling: Sampling
    order: Ints  # each row's position in the input

    @classmethod
    def of(
        cls, outcome: ArrayLike, risk: ArrayLike, sampling: Sampling | None = None, linked: bool = True
    ) -> "Predictions":
        """Without `linked`, the rows may lose their `order`."""
        outcomes, risks = np.asarray(outcome), np.asarray(risk, dtype=np.float64)
        if outcomes.ndim != 1 or outcomes.shape != risks.shape or not len(risks):
            raise DataError("Give one outcome and one risk for each row.")
        if outcomes.dtype != bool and not ((outcomes == 0) | (outcomes == 1)).all():
            raise DataError("Every outcome must be 0 or 1.")
        outcomes, sampling = outcomes.astype(bool, copy=False), sampling or Sampling(len(risks))
        if np.isnan(risks).any():
            raise DataError("Some risks are missing. Leave those rows out.")
        if linked or not sampling.is_simple:
            order = np.argsort(risks)
            return cls(outcomes[order], risks[order], sampling.take(order), order)
        # Sorting values is several times quicker than sorting rows.
        ordered, cases = np.sort(risks), np.sort(risks[outcomes])
        marks = np.zeros(len(risks), dtype=bool)
        marks[ordered.searchsorted(cases) + np.arange(len(cases)) - cases.searchsorted(cases)] = True
        return cls(marks, ordered, sampling, np.empty(0, np.intp))

    @property
    def mass(self) -> Floats:
        return self.sampling.mass

    @property
    def has_both_outcomes(self) -> bool:
        return 0 < len(self.cases) < len(self.outcome)

    @cached_property
    def cases(self) -> Ints:
        return np.flatnonzero(self.outcome)

    @cached_property
    def case_mass(self) -> Floats:
        return self.mass[self.cases]

    @cached_property
    def events(self) -> float:
        return float(self.case_mass.sum())

    @property
    def non_events(self) -> float:
        return self.sampling.rows - self.events

    @property
    def prevalence(self) -> float:
        return self.events / self.sampling.rows

    @cached_property
    def log_odds(self) -> Floats:
        return logit(self.risk)

    @cached_property
    def losses(self) -> Floats:
        """Minus the log of the probability given to what happened."""
        given = 1 - self.risk
        given[self.cases] = self.risk[self.cases]
        with np.errstate(divide="ignore"):
            return -np.log(given)

    @cached_property
    def case_ties(self) -> tuple[Ints, Ints]:
        """For each case, the first row with the same risk, and the first with a higher one."""
        risks = self.risk[self.cases]
        return self.risk.searchsorted(risks), self.risk.searchsorted(risks, "right")

    @cached_property
    def running_mass(self) -> Floats:
        """The mass of the rows before each position, and after the last."""
        return running_sum(self.mass)

    def before(self, position: Ints) -> tuple[Floats, Floats]:
        """The mass of the cases, and of the non-cases, before some positions."""
        cases = self._running_case_mass[self.cases.searchsorted(position)]
        return cases, self.running_mass[position] - cases

    @cached_property
    def _running_case_mass(self) -> Floats:
        return running_sum(self.case_mass)


def running_sum(values: Floats) -> Floats:
    sums = np.zeros(len(values) + 1)
    np.cumsum(values, out=sums[1:])
    return sums
