"""Predicted risks beside what happened: the input of every binary metric."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from chart2model.cores import cached_property
from chart2model.errors import DataError
from chart2model.fitting.arrays import Bools, Floats, Ints
from chart2model.fitting.logistic import logit
from chart2model.fitting.sampling import Sampling

ENOUGH_FOR_WALD = 100  # effective patients with the rarer outcome
PAD_ROWS = 40


@dataclass(frozen=True)
class Predictions:
    """Rows in order of rising risk. They are sorted once, and the metrics share the sums that follow from it."""

    outcome: Bools
    risk: Floats
    sampling: Sampling
    order: Ints  # each row's position in the input
    wald: bool = False  # keeps the large-sample intervals, however few the events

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
    def padded(self) -> list["Predictions"]:
        """With few events or non-events: the same rows with one more that the sample may have missed, three ways.

        An interval that also covers theirs keeps its coverage, as Agresti and Coull's does for a proportion.
        """
        sampling = self.sampling
        rarer = round(min(self.events, self.non_events)) if sampling.is_simple else int(self.has_both_outcomes)
        if rarer and not sampling.is_simple:
            rarer = round(min(map(sampling.effective_size, (self.outcome, ~self.outcome))))
        if self.wald or not 0 < rarer < ENOUGH_FOR_WALD:
            return []
        risk = np.clip(self.risk, 1e-6, 1 - 1e-6)
        # Where a row stands for many patients, and among the highest risks.
        heavy, copies = sampling.squared_mass, 1 if sampling.copies is None else sampling.copies
        places = ((True, np.sqrt(risk) * heavy), (True, risk**3 * copies), (False, np.sqrt(1 - risk) * heavy))
        return [self._with_one_more(outcome, shares) for outcome, shares in places]

    def _with_one_more(self, outcome: bool, shares: Floats) -> "Predictions":
        """The new patient is spread over some rows, as fractional copies of them."""
        sampling, total = self.sampling, running_sum(shares)
        spread = total.searchsorted(total[-1] * (np.arange(PAD_ROWS) + 0.5) / PAD_ROWS) - 1
        rows = np.concatenate([np.arange(sampling.size), spread])
        order = np.argsort(rows, kind="stable")
        is_new, index = order >= sampling.size, rows[order]
        design = sampling.take(index)
        copies = np.where(is_new, 1 / PAD_ROWS, 1 if design.copies is None else design.copies)
        patient = None if design.patient is None else np.where(is_new, design.patient.max() + order, design.patient)
        design = replace(design, copies=copies, patient=patient)
        return Predictions(np.where(is_new, outcome, self.outcome[index]), self.risk[index], design, index, wald=True)

    @cached_property
    def _running_case_mass(self) -> Floats:
        return running_sum(self.case_mass)


def running_sum(values: Floats) -> Floats:
    sums = np.zeros(len(values) + 1)
    np.cumsum(values, out=sums[1:])
    return sums
