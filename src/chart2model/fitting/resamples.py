"""Bootstrap draws, folds and splits. Each keeps a patient's rows together."""

import numpy as np

from chart2model.fitting.arrays import Bools, Floats, Ints
from chart2model.fitting.sampling import Sampling


def bootstrap_copies(sampling: Sampling, seed: int, number: int) -> Floats:
    """How often each row is drawn when patients are resampled within their strata.

    Each resample has a generator of its own, so it does not matter which worker draws it, or when.
    """
    generator = np.random.default_rng([seed, number])
    if sampling.stratum is None:
        drawn = generator.integers(sampling.patients, size=sampling.patients)
    else:
        order = np.argsort(sampling.stratum_of_patient, kind="stable")
        sizes = np.bincount(sampling.stratum_of_patient)
        drawn = order[np.repeat(np.cumsum(sizes) - sizes, sizes) + generator.integers(np.repeat(sizes, sizes))]
    copies = np.bincount(drawn, minlength=sampling.patients).astype(np.float64)
    return copies if sampling.patient is None else copies[sampling.patient_of_row]


def assign_folds(outcome: Bools | Ints, sampling: Sampling, folds: int, seed: int) -> Ints:
    """Each row's fold. Patients with each outcome, and each stratum, are spread evenly."""
    return _dealing_order(outcome, sampling, seed) % folds


def hold_out(outcome: Bools | Ints, sampling: Sampling, share: float, seed: int) -> Bools:
    """Marks a share of the patients, spread in the same way."""
    place = _dealing_order(outcome, sampling, seed)
    return np.floor((place + 1) * share + 0.5) > np.floor(place * share + 0.5)


def _dealing_order(outcome: Bools | Ints, sampling: Sampling, seed: int) -> Ints:
    shuffle = np.random.default_rng(seed).random(sampling.patients)
    order = np.lexsort((shuffle, sampling.stratum_of_patient, sampling.per_patient(outcome)))
    return np.argsort(order)[sampling.patient_of_row]
