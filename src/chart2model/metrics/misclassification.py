"""What an algorithm's errors do to a later study that compares an exposed group with an unexposed one.

The errors are taken to be the same in both groups, as in Neuhaus (1999).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr

from chart2model.errors import StudyError
from chart2model.fitting.arrays import Floats
from chart2model.metrics.bands import Cells
from chart2model.metrics.metric import Metric, Z, finite, metrics_json
from chart2model.metrics.predictions import Predictions

EFFECTS = ("risk_ratio", "odds_ratio", "risk_difference")
BINS, DRAWS, RUNS = 50, 1000, 2000


@dataclass(frozen=True)
class LaterStudy:
    """The study that is planned. `risk` is the true risk of the unexposed."""

    patients: int
    risk: float
    risk_ratio: float = 2.0
    exposed: float = 0.5  # share

    def __post_init__(self) -> None:
        if not (
            0 < self.risk < 1 and 0 < self.risk * self.risk_ratio < 1 and 0 < self.exposed < 1 and min(self.sizes) > 0
        ):
            raise StudyError("The later study needs patients in both groups, and a risk between 0 and 1 in both.")

    @property
    def risks(self) -> Floats:
        return np.array([self.risk, self.risk * self.risk_ratio])

    @property
    def sizes(self) -> tuple[int, int]:
        exposed = round(self.patients * self.exposed)
        return self.patients - exposed, exposed


@dataclass(frozen=True)
class Proxy:
    """What stands in for the outcome: the values that it takes, and their chances in non-cases and in cases."""

    values: Floats
    chances: Floats  # outcome, value
    draws: Floats  # draw, outcome, value: the chances as the validation leaves them uncertain

    @classmethod
    def exact(cls, sensitivity: float, specificity: float) -> "Proxy":
        chances = np.array([[specificity, 1 - specificity], [1 - sensitivity, sensitivity]])
        return cls(np.array([0.0, 1.0]), chances, chances[None])

    @classmethod
    def of(cls, predictions: Predictions, threshold: float | None, random: np.random.Generator) -> "Proxy":
        """The flag at a threshold or, with none, the risk itself."""
        risk, mass = predictions.risk, predictions.mass
        cuts = risk.searchsorted([threshold] if threshold is not None else np.arange(1, BINS) / BINS)
        bands = len(cuts) + 1
        membership = np.eye(2 * bands).reshape(1, 2 * bands, bands, 2)
        cells = Cells.from_bands(predictions, cuts, np.zeros(1), membership)
        counts, squares = (each.reshape(bands, 2).T for each in (cells.counts[0], cells.squared_mass[0]))
        values = np.array([0.0, 1.0])
        if threshold is None:
            totals = np.bincount(
                np.repeat(np.arange(bands), np.diff(cuts, prepend=0, append=len(risk))), mass * risk, bands
            )
            values = np.divide(
                totals, counts.sum(axis=0), out=(np.arange(bands) + 0.5) / bands, where=counts.any(axis=0)
            )
        # Each cell is a gamma variable with its own effective count. Jeffreys's half keeps an empty one uncertain.
        typical = squares.sum(axis=1, keepdims=True) / counts.sum(axis=1, keepdims=True)
        weight = np.divide(squares, counts, out=np.broadcast_to(typical, counts.shape).copy(), where=counts > 0)
        drawn = random.gamma(counts / weight + 1 / bands, weight, (DRAWS, 2, bands))
        return cls(values, counts / counts.sum(axis=1, keepdims=True), drawn / drawn.sum(axis=2, keepdims=True))


@dataclass(frozen=True)
class Consequences:
    formula: dict[str, Metric]  # intervals carry the uncertainty of the validation
    simulated: dict[str, float]

    def to_dict(self) -> dict[str, Any]:
        simulated = {name: finite(value) for name, value in self.simulated.items()}
        return {"formula": metrics_json(self.formula), "simulated": simulated}


def consequences(proxy: Proxy, study: LaterStudy, random: np.random.Generator) -> Consequences:
    """The effects that the study would see, their bias and variance, and its power at a two-sided 5%.

    A ratio's variance is that of its logarithm. `size_factor` is how many times more patients give the same power.

    >>> seen = consequences(Proxy.exact(0.8, 0.95), LaterStudy(1000, 0.1), np.random.default_rng(0)).formula
    >>> round(seen["risk_ratio"].estimate, 3), round(seen["risk_difference"].estimate, 3)
    (1.6, 0.075)
    """
    given, drawn = (_by_formula(proxy.values, chances, study) for chances in (proxy.chances[None], proxy.draws))
    formula = {
        name: Metric(
            float(given[name][0]), *np.sort(drawn[name])[[len(proxy.draws) // 40, -1 - len(proxy.draws) // 40]].tolist()
        )
        for name in given
    }
    return Consequences(formula, _by_simulation(proxy, study, random))


def _effects(means: Floats, variances: Floats) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """From the mean in each group, unexposed first along the last axis, and the variance of that mean."""
    odds = means / (1 - means)
    values = (means[..., 1] / means[..., 0], odds[..., 1] / odds[..., 0], means[..., 1] - means[..., 0])
    spreads = ((variances / scale**2).sum(axis=-1) for scale in (means, means * (1 - means), 1))
    return dict(zip(EFFECTS, values, strict=True)), dict(zip(EFFECTS, spreads, strict=True))


def _by_formula(values: Floats, chances: Floats, study: LaterStudy) -> dict[str, Floats]:
    mix, sizes = np.array([1 - study.risks, study.risks]), np.array(study.sizes)
    means, squares = (chances @ values**power @ mix for power in (1, 2))
    with np.errstate(divide="ignore", invalid="ignore"):
        seen, variance = _effects(means, (squares - means**2) / sizes)
        true, least_variance = _effects(study.risks, study.risks * (1 - study.risks) / sizes)
        z = np.abs(seen["risk_difference"]) / np.sqrt(variance["risk_difference"])
        slope = (chances[:, 1] - chances[:, 0]) @ values
        size_factor = variance["risk_difference"] / slope**2 / least_variance["risk_difference"]
    return {
        **seen,
        **{f"{name}_bias": seen[name] - true[name] for name in EFFECTS},
        **{f"{name}_variance": variance[name] for name in EFFECTS},
        "power": ndtr(z - Z) + ndtr(-z - Z),
        "size_factor": size_factor,
    }


def _by_simulation(proxy: Proxy, study: LaterStudy, random: np.random.Generator) -> dict[str, float]:
    sizes = np.array(study.sizes)
    cases = random.binomial(sizes, study.risks, (RUNS, 2))
    counts = random.multinomial(sizes - cases, proxy.chances[0]) + random.multinomial(cases, proxy.chances[1])
    means, squares = (counts @ proxy.values**power / sizes for power in (1, 2))
    with np.errstate(divide="ignore", invalid="ignore"):
        seen, variance = _effects(means, np.maximum(squares - means**2, 0) / sizes)
        results = {"power": float(np.mean(np.abs(seen["risk_difference"]) > Z * np.sqrt(variance["risk_difference"])))}
        for name, runs in seen.items():
            scaled = runs if name == "risk_difference" else np.log(runs)
            scaled = scaled[np.isfinite(scaled)] if np.isfinite(scaled).mean() > 0.9 else np.full(1, np.nan)
            results[name] = float(scaled.mean() if name == "risk_difference" else np.exp(scaled.mean()))
            results[f"{name}_variance"] = float(scaled.var())
    return results
