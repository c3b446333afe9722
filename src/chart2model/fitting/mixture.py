"""PheNorm's arithmetic (Yu and others, 2018): a mixture of two normals, normalisation and denoising."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from chart2model.fitting.arrays import Floats
from chart2model.fitting.logistic import expit

MOST_STEPS, SMALLEST_GAIN = 1000, 1e-8
HEAPED = 0.1  # the tertiles of one normal give 0.74. From a closer start, EM stops before the two have parted
EXPONENTS = np.arange(25) / 20


@dataclass(frozen=True)
class Mixture:
    """Two normals with one variance. The log odds of the upper one are therefore linear in the score."""

    low: float
    high: float
    deviation: float
    share: float  # of the upper

    @property
    def line(self) -> tuple[float, float]:
        slope = (self.high - self.low) / self.deviation**2
        return float(np.log(self.share / (1 - self.share))) - slope * (self.low + self.high) / 2, slope

    def distribution(self, at: Floats) -> Floats:
        lower, upper = ndtr((at - self.low) / self.deviation), ndtr((at - self.high) / self.deviation)
        return (1 - self.share) * lower + self.share * upper


def fit_mixture(scores: Floats, mass: Floats) -> Mixture:
    """By EM, from the tertiles or, where those lie in one heap, from the means on either side of the mean."""
    values, codes = np.unique(scores, return_inverse=True)
    weights = np.bincount(codes, mass) / mass.sum()
    mean = float(weights @ values)
    variance = float(weights @ (values - mean) ** 2)
    if len(values) < 2:
        return Mixture(mean, mean, 1.0, 0.5)
    low, high = np.quantile(scores, [1 / 3, 2 / 3])
    if (high - low) ** 2 < HEAPED * variance:
        low, high = (np.average(values[side], weights=weights[side]) for side in (values <= mean, values > mean))
    mixture, previous, weighted = Mixture(low, high, 1.0, 0.5), -np.inf, weights * values
    for _ in range(MOST_STEPS):
        intercept, slope = mixture.line
        log_odds = intercept + slope * values
        upper = expit(log_odds)
        squares = (variance + (mean - mixture.high) ** 2) / mixture.deviation**2
        loglik = np.log(mixture.share / mixture.deviation) - squares / 2 - weights @ np.log(upper)
        if (loglik - previous) * len(scores) <= SMALLEST_GAIN:
            break
        share = float(np.clip(weights @ upper, 1e-9, 1 - 1e-9))
        high = float(weighted @ upper) / share
        low = (mean - share * high) / (1 - share)
        within = max(variance - share * (1 - share) * (high - low) ** 2, 1e-4 * variance)
        mixture, previous = Mixture(low, high, float(np.sqrt(within)), share), loglik
    return mixture


def misfit(scores: Floats, mass: Floats) -> float:
    """The area between the scores' distribution and their mixture's."""
    mixture, order = fit_mixture(scores, mass), np.argsort(scores)
    at = np.linspace(mixture.low - 5 * mixture.deviation, mixture.high + 5 * mixture.deviation, 1000)
    empirical = np.append(0, np.cumsum(mass[order]))[scores[order].searchsorted(at, "right")] / mass.sum()
    return float(np.abs(empirical - mixture.distribution(at)).mean() * (at[-1] - at[0]))


def utilisation_exponent(silver: Floats, utilisation: Floats, mass: Floats) -> float:
    """The multiple of utilisation to subtract: the last before the mixture starts to fit worse."""
    previous = np.inf
    for place, exponent in enumerate(EXPONENTS):
        distance = misfit(silver - exponent * utilisation, mass)
        if distance > previous:
            return float(EXPONENTS[place - 1])
        previous = distance
    return float(EXPONENTS[-2])


def denoising_weights(columns: Floats, targets: int, mass: Floats, corruption: float) -> Floats:
    """Regresses each of the first columns on all of them, when each cell may have been replaced by its mean.

    This is the limit of endless random corruption, so nothing is drawn.
    """
    means = columns @ mass / mass.sum()
    centred = columns - means[:, None]
    covariance, kept = (centred * mass) @ centred.T / mass.sum(), 1 - corruption
    gram = kept**2 * covariance + corruption * kept * np.diag(covariance.diagonal()) + np.outer(means, means)
    gram += 1e-12 * np.eye(len(gram))  # constant columns would make it singular
    return np.linalg.solve(gram, kept * covariance[:, :targets] + np.outer(means, means[:targets])).T
