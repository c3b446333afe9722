"""How many patients or charts it takes to measure a model's performance. Widths are of whole 95% intervals."""

import math

import numpy as np
from scipy.special import expit, ndtri

from chart2model.errors import StudyError
from chart2model.metrics.proportions import wilson_interval
from chart2model.planning.sizing import SampleSize, Z, normal_grid, require, smallest


def validation_sample_size(
    prevalence: float,
    c_statistic: float,
    *,
    lp_mean: float | None = None,
    lp_sd: float | None = None,
    oe_width: float = 0.2,
    slope_width: float = 0.2,
    c_width: float = 0.1,
) -> SampleSize:
    """For the external validation of a calibrated model of a binary outcome (Riley and others, 2021).

    The linear predictor is normal with `lp_mean` and `lp_sd`. Without them it is normal in cases and in the others.
    """
    require(0, 1, prevalence=prevalence, c_width=c_width)
    require(0.5, 1, c_statistic=c_statistic)
    require(0, math.inf, lp_sd=lp_sd, oe_width=oe_width, slope_width=slope_width)
    require(-20, 20, lp_mean=lp_mean)
    points, weights = normal_grid()
    if lp_mean is not None and lp_sd is not None:
        predictor = lp_mean + lp_sd * points
    elif lp_mean is None and lp_sd is None:
        apart = math.sqrt(2) * ndtri(c_statistic)
        centred = math.log(prevalence / (1 - prevalence)) + apart * points
        predictor = np.concatenate([centred + apart**2 / 2, centred - apart**2 / 2])
        weights = np.concatenate([prevalence * weights, (1 - prevalence) * weights])
    else:
        raise StudyError("Give both lp-mean and lp-sd, or neither.")
    information = weights * expit(predictor) * expit(-predictor)
    about_slope = information @ (predictor - information @ predictor / information.sum()) ** 2
    c = c_statistic

    def c_is_precise(size: int) -> bool:  # Newcombe's variance
        spread = c * (1 - c) * (1 + (size / 2 - 1) * ((1 - c) / (2 - c) + c / (1 + c)))
        return 2 * Z * math.sqrt(spread / (prevalence * (1 - prevalence))) / size <= c_width

    criteria = {
        "observed_to_expected": math.ceil((1 - prevalence) / prevalence * (Z / math.asinh(oe_width / 2)) ** 2),
        "calibration_slope": math.ceil((2 * Z / slope_width) ** 2 / about_slope),
        "c_statistic": smallest(c_is_precise, 2),
    }
    return SampleSize(criteria, {"events": math.ceil(max(criteria.values()) * prevalence)})


def charts_for_width(
    width: float, *, ppv: float | None = None, sensitivity: float | None = None, prevalence: float | None = None
) -> SampleSize:
    """Charts in a simple random sample of candidates, for Wilson's interval.

    For PPV alone, they are a sample of those whom the algorithm flags.

    >>> charts_for_width(0.1, ppv=0.8).n
    245
    """
    require(0, 1, width=width, ppv=ppv, sensitivity=sensitivity, prevalence=prevalence)

    def denominator(share: float) -> int:
        return smallest(lambda size: bool(np.ptp(wilson_interval(np.array(share), np.array(float(size)))) <= width), 1)

    if sensitivity is None and ppv is not None:
        return SampleSize({"ppv": denominator(ppv)}, {"flagged_charts": denominator(ppv)})
    if sensitivity is None or prevalence is None:
        raise StudyError("Give the ppv that you expect, or the sensitivity with the prevalence among candidates.")
    criteria = {"sensitivity": math.ceil(denominator(sensitivity) / prevalence)}
    about: dict[str, float] = {"cases": denominator(sensitivity)}
    if ppv is not None:
        criteria["ppv"] = math.ceil(denominator(ppv) / min(prevalence * sensitivity / ppv, 1))
        about["flagged_charts"] = denominator(ppv)
    return SampleSize(criteria, about)
