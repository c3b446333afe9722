"""How many patients a prediction model needs (Riley and others, 2019 and 2020), with the conventions of pmsampsize."""

import math
from bisect import bisect_left
from collections.abc import Callable

import numpy as np
from scipy.special import ndtri, stdtrit

from chart2model.errors import StudyError
from chart2model.planning.sizing import MOST_PATIENTS, SampleSize, Z, normal_grid, require, smallest

OPTIMISM = 0.05  # allowed in R², as a share of its maximum
RISK_MARGIN = 0.05
RESIDUAL_DEGREES = 234  # estimate a residual standard deviation to within 10%
USUAL_NAGELKERKE = 0.15  # Riley's advice when nothing is known
EVENTS_PER_PARAMETER = 10


def entropy(share: float) -> float:
    return -(share * math.log(share) + (1 - share) * math.log1p(-share))


def r2_from_c(c_statistic: float, prevalence: float) -> float:
    """Cox and Snell's R² of a predictor that is normal, with equal variances, in cases and in the others."""
    apart, (points, weights) = math.sqrt(2) * ndtri(c_statistic), normal_grid()
    odds = math.log(prevalence / (1 - prevalence)) + apart * points
    cases, others = np.logaddexp(0, -(odds + apart**2 / 2)), np.logaddexp(0, odds - apart**2 / 2)
    loss = weights @ (prevalence * cases + (1 - prevalence) * others)
    return -math.expm1(2 * (loss - entropy(prevalence)))


def binary_sample_size(
    parameters: int,
    prevalence: float,
    *,
    r2: float | None = None,
    nagelkerke: float | None = None,
    c_statistic: float | None = None,
    shrinkage: float = 0.9,
) -> SampleSize:
    """Give the performance expected as Cox and Snell's `r2`, Nagelkerke's, or a c-statistic.

    >>> binary_sample_size(24, 0.174, r2=0.288).n
    662
    """
    require(0, 1, prevalence=prevalence)
    _given_once(r2, nagelkerke, c_statistic)
    if c_statistic is not None:
        r2 = r2_from_c(c_statistic, prevalence)
    criteria, about = _against_overfitting(parameters, -math.expm1(-2 * entropy(prevalence)), r2, nagelkerke, shrinkage)
    criteria["overall_risk"] = math.ceil((Z / RISK_MARGIN) ** 2 * prevalence * (1 - prevalence))
    return _with_events(criteria, about, parameters, prevalence, min(prevalence, 1 - prevalence))


def survival_sample_size(
    parameters: int,
    rate: float,
    follow_up: float,
    horizon: float,
    *,
    r2: float | None = None,
    nagelkerke: float | None = None,
    c_statistic: float | None = None,
    shrinkage: float = 0.9,
) -> SampleSize:
    """`rate` is in events per person per unit of time. The mean `follow_up` and the `horizon` are in that unit."""
    require(0, math.inf, rate=rate, follow_up=follow_up, horizon=horizon)
    events = rate * follow_up
    if events > 1:
        raise StudyError("rate times follow-up is more than one event per patient. Give both in the same unit of time.")
    _given_once(r2, nagelkerke, c_statistic)
    if c_statistic is not None:  # by way of Royston's D and O'Quigley's R², as in Riley and others (2019)
        separation = 5.5 * (c_statistic - 0.5) + 10.26 * (c_statistic - 0.5) ** 3
        r2 = 1 - (1 + separation**2 * math.pi / 8) ** -events
    most = -math.expm1(2 * events * (math.log(events) - 1))
    criteria, about = _against_overfitting(parameters, most, r2, nagelkerke, shrinkage)

    def precise(size: int) -> bool:
        lowest = rate - Z * math.sqrt(rate / (follow_up * size))
        return lowest > 0 and math.exp(-lowest * horizon) - math.exp(-rate * horizon) <= RISK_MARGIN

    criteria["overall_risk"] = smallest(precise, max(criteria.values()))
    return _with_events(criteria, about, parameters, events, events)


def continuous_sample_size(
    parameters: int, mean: float, sd: float, *, r2: float = USUAL_NAGELKERKE, shrinkage: float = 0.9
) -> SampleSize:
    """`r2` is the adjusted R² expected. The outcome's mean is to be known to within 10%."""
    require(0, 1, r2=r2, shrinkage=shrinkage)
    require(0, math.inf, parameters=parameters, sd=sd)
    if not mean or not math.isfinite(mean):
        raise StudyError("The mean is to be known to within 10% of itself, so it cannot be 0. Use the original scale.")

    def little_shrinkage(size: int) -> bool:
        apparent = (r2 * (size - parameters - 1) + parameters) / (size - 1)
        return 1 + (parameters - 2) / (size * math.log1p(-apparent)) >= shrinkage

    def precise(size: int) -> bool:
        return bool(stdtrit(size - parameters - 1, 0.975) * sd * math.sqrt((1 - r2) / size) <= 0.1 * abs(mean))

    criteria = {
        "shrinkage": smallest(little_shrinkage, parameters + 2),
        "optimism": math.ceil(1 + parameters * (1 - r2) / OPTIMISM),
        "residual_sd": RESIDUAL_DEGREES + parameters,
    }
    criteria["mean"] = smallest(precise, max(criteria.values()))
    return SampleSize(criteria, {"parameters": parameters, "r2": r2})


def parameters_supported(patients: int, needed: Callable[[int], SampleSize]) -> int:
    """The most parameters for which a fixed sample meets every criterion.

    >>> parameters_supported(662, lambda count: binary_sample_size(count, 0.174, r2=0.288))
    24
    """
    require(0, MOST_PATIENTS, patients=patients)
    return bisect_left(
        range(1, min(patients, 100_000)), True, key=lambda count: max(needed(count).criteria.values()) > patients
    )


def _given_once(r2: float | None, nagelkerke: float | None, c_statistic: float | None) -> None:
    require(0.5, 1, c_statistic=c_statistic)
    if sum(each is not None for each in (r2, nagelkerke, c_statistic)) > 1:
        raise StudyError("Give the performance that you expect once: as r2, nagelkerke or c-statistic.")


def _against_overfitting(
    parameters: int, most: float, r2: float | None, nagelkerke: float | None, shrinkage: float
) -> tuple[dict[str, int], dict[str, float]]:
    require(0, math.inf, parameters=parameters)
    require(0, 1, r2=r2, nagelkerke=nagelkerke, shrinkage=shrinkage)
    if r2 is None:
        r2 = (nagelkerke or USUAL_NAGELKERKE) * most
        r2 = round(r2, 3) if r2 >= 0.005 else r2  # pmsampsize rounds it, which would ruin a smaller one
    if r2 >= min(most, shrinkage):
        raise StudyError(
            f"Cox and Snell's R² must be under {min(most, shrinkage):.3f} for this outcome. "
            "If yours is Nagelkerke's, give it as nagelkerke."
        )

    def size(kept: float) -> int:
        return math.ceil(parameters / ((kept - 1) * math.log1p(-r2 / kept)))

    criteria = {"shrinkage": size(shrinkage), "optimism": size(r2 / (r2 + OPTIMISM * most))}
    return criteria, {"parameters": parameters, "r2": r2, "max_r2": most}


def _with_events(
    criteria: dict[str, int], about: dict[str, float], parameters: int, share: float, rarer: float
) -> SampleSize:
    events = max(criteria.values()) * share
    rule_of_thumb = math.ceil(round(EVENTS_PER_PARAMETER * parameters / rarer, 6))
    counts = {"events": math.ceil(events), "events_per_parameter": events / parameters}
    return SampleSize(criteria, about | counts | {"n_for_10_events_per_parameter": rule_of_thumb})
