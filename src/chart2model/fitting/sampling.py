"""How rows came to be in the data, and the variances that follow from it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from chart2model.cores import cached_property
from chart2model.errors import DataError
from chart2model.fitting.arrays import Bools, Floats, Ints
from chart2model.fitting.totals import totals_by


@dataclass(frozen=True)
class Sampling:
    """Each row's sampling weight, stratum and patient. None stands for "nothing to allow for".

    `copies` says how often a bootstrap drew the row. Copies are separate patients, where a weight is not.
    """

    size: int
    weight: Floats | None = None
    stratum: Ints | None = None
    patient: Ints | None = None
    unsampled_share: Floats | None = None  # of the row's stratum: the finite-population correction
    copies: Floats | None = None

    @classmethod
    def of(
        cls,
        size: int,
        weight: ArrayLike | None = None,
        stratum: ArrayLike | None = None,
        patient: ArrayLike | None = None,
        finite_population: bool = False,
    ) -> "Sampling":
        """Equal weights, a single stratum and patients who appear once all reduce to a simple sample."""
        if any(np.shape(part) != (size,) for part in (weight, stratum, patient) if part is not None):
            raise DataError(f"Weights, strata and patient ids need one value for each of the {size:,} rows.")
        weights = None if weight is None else np.asarray(weight, dtype=np.float64)
        if weights is not None and not (np.isfinite(weights) & (weights > 0)).all():
            raise DataError("Every sampling weight must be a positive number.")
        strata, patients = _codes(stratum), _codes(patient)
        unsampled = _unsampled_share(weights, strata) if finite_population else None
        return cls(
            size,
            None if weights is None or np.ptp(weights) == 0 else weights,
            None if strata is None or not strata.any() else strata,
            None if patients is None or patients.max() + 1 == size else patients,
            unsampled,
        )

    @property
    def is_equal_probability(self) -> bool:
        return self.weight is None and self.stratum is None and self.unsampled_share is None

    @property
    def is_simple(self) -> bool:
        return self.is_equal_probability and self.patient is None

    @cached_property
    def rows(self) -> float:
        return float(self.size if self.copies is None else self.copies.sum())

    @cached_property
    def mass(self) -> Floats:
        """What each row counts for in an estimate. It sums to `rows`, whatever the scale of the weights."""
        copies = np.ones(self.size) if self.copies is None else self.copies
        return copies if self.weight is None else copies * self.weight * (self.rows / (copies @ self.weight))

    @cached_property
    def patient_of_row(self) -> Ints:
        """Patients numbered from 0, without gaps."""
        if self.patient is None:
            return np.arange(self.size)
        return (np.bincount(self.patient) > 0).cumsum()[self.patient] - 1

    @cached_property
    def patients(self) -> int:
        return self.size if self.patient is None else int(self.patient_of_row.max()) + 1

    @cached_property
    def stratum_of_patient(self) -> Ints:
        """A patient with rows in several strata is placed in one of them, which errs towards wider intervals."""
        return np.zeros(self.patients, np.intp) if self.stratum is None else self.per_patient(self.stratum)

    @cached_property
    def copies_of_patient(self) -> Floats:
        return np.ones(self.patients) if self.copies is None else self.per_patient(self.copies)

    def per_patient(self, values: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
        """The largest value among each patient's rows."""
        if self.patient is None:
            return values
        largest = np.zeros(self.patients, values.dtype)
        np.maximum.at(largest, self.patient_of_row, values)
        return largest

    def patients_among(self, rows: Bools) -> int:
        return int(np.count_nonzero(self.per_patient(rows)))

    def take(self, index: Ints) -> "Sampling":
        parts = (self.weight, self.stratum, self.patient, self.unsampled_share, self.copies)
        taken: list[Any] = [None if part is None else part[index] for part in parts]
        return Sampling(len(index), *taken)

    def resampled(self, copies: Floats) -> tuple[Ints, "Sampling"]:
        """The rows that a bootstrap drew, and their design."""
        index = np.flatnonzero(copies > 0)
        return index, replace(self, copies=copies).take(index)

    def pooled(self, kind: Ints) -> tuple[Ints, "Sampling"]:
        """For a simple sample: the kinds of row that occur, each as one row with copies. Otherwise each row."""
        if not self.is_simple:
            return kind, self
        copies = totals_by(kind, self.mass)
        kinds = np.flatnonzero(copies)
        return kinds, Sampling(len(kinds), copies=copies[kinds])

    @cached_property
    def squared_mass(self) -> Floats:
        """Summed over each row's copies."""
        return self.mass**2 if self.copies is None else self.mass**2 / self.copies

    def mean(self, values: Floats | Bools) -> float:
        return float(self.mass @ values) / self.rows

    def effective_size(self, rows: Bools) -> float:
        """Kish's effective number of patients among some rows."""
        totals = np.bincount(self.patient_of_row, self.mass * rows)
        return float(totals.sum() ** 2 / (totals @ (totals / self.copies_of_patient))) if totals.any() else 0.0

    def standard_error(self, influence: Floats) -> float:
        """Of a statistic, given its derivative with respect to each row's mass."""
        return float(np.sqrt(max(self.covariance(influence[:, None])[0, 0], 0)))

    def standard_error_of_mean(self, values: Floats | Bools) -> float:
        return self.standard_error((values - self.mean(values)) / self.rows)

    def covariance(self, influence: Floats) -> Floats:
        """The linearised covariance for patients drawn within strata, as in R's survey package.

        `influence` has a column per statistic. A stratum of one patient is measured from zero.
        """
        totals, copies = self._weighted(influence.T), self.copies_of_patient
        if self.patient is not None:
            totals = _totals_of_each(self.patient_of_row, totals, self.patients)
        if self.stratum is None:
            sums: Floats = (totals @ copies)[:, None]
        else:
            sums = _totals_of_each(self.stratum_of_patient, totals * copies, len(self._drawn))
        return self._about_stratum_means((totals * self._inflated_copies) @ totals.T, sums)

    def covariance_by_group(self, values: Floats, group: Ints, groups: int) -> Floats:
        """The same for the weighted totals of `values` in groups of rows, without a column for each group."""
        values, strata = self._weighted(values), len(self._drawn)
        cell = group if self.stratum is None else group * strata + self.stratum_of_patient[self.patient_of_row]
        sums = totals_by(cell, values if self.copies is None else values * self.copies, groups * strata)
        if self.patient is None:
            squares = np.diag(totals_by(group, values * values * self._inflated_copies, groups))
        else:
            from scipy.sparse import csr_array

            rows, starts, roots = self._rows_by_patient
            totals = csr_array((values[rows] * roots, group[rows], starts), shape=(self.patients, groups))
            squares = (totals.T @ totals).toarray()
        return self._about_stratum_means(squares, sums.reshape(groups, strata))

    def _weighted(self, values: Floats) -> Floats:
        if self.weight is None:
            return values
        return values * (self.mass if self.copies is None else self.mass / self.copies)

    def _about_stratum_means(self, squares: Floats, sums: Floats) -> Floats:
        return squares - (sums * ((self._drawn > 1) * self._inflation / np.maximum(self._drawn, 1))) @ sums.T

    @cached_property
    def _drawn(self) -> Floats:
        """The patients of each stratum."""
        return totals_by(self.stratum_of_patient, self.copies_of_patient)

    @cached_property
    def _inflation(self) -> Floats:
        """Each stratum's n / (n − 1), times any finite-population correction."""
        inflation = self._drawn / np.maximum(self._drawn - 1, 1)
        if self.unsampled_share is None:
            return inflation
        unsampled = totals_by(self.stratum_of_patient, self.copies_of_patient * self.per_patient(self.unsampled_share))
        return inflation * unsampled / np.maximum(self._drawn, 1)

    @cached_property
    def _inflated_copies(self) -> Floats:
        return self.copies_of_patient * self._inflation[self.stratum_of_patient]

    @cached_property
    def _rows_by_patient(self) -> tuple[Ints, Ints, Floats]:
        """The rows in order of patient, where each patient starts, and the root of each row's inflated copies."""
        counts = np.bincount(self.patient_of_row)
        roots = np.repeat(np.sqrt(self._inflated_copies), counts)
        return np.argsort(self.patient_of_row), np.append(0, counts.cumsum()), roots


def _codes(labels: ArrayLike | None) -> Ints | None:
    return None if labels is None else np.unique(labels, return_inverse=True)[1]


def _unsampled_share(weights: Floats | None, strata: Ints | None) -> Floats:
    if weights is None or weights.min() < 1:
        raise DataError(
            "The finite-population correction needs weights that are 1 over each row's chance of being sampled, "
            "so none is under 1. Give such weights, or leave the correction off."
        )
    strata = np.zeros(len(weights), np.intp) if strata is None else strata
    return 1 - (np.bincount(strata) / np.bincount(strata, weights))[strata]


def _totals_of_each(group: Ints, values: Floats, groups: int) -> Floats:
    return np.array([totals_by(group, each, groups) for each in values]).reshape(len(values), groups)
