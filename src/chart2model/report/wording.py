"""The names of the metrics, and numbers as a journal prints them."""

import math
from typing import NamedTuple

from chart2model.metrics.metric import Metric


class Wording(NamedTuple):
    group: str
    title: str
    meaning: str
    digits: int = 3


METRICS = {
    "c_statistic": Wording("Discrimination", "C-statistic", "Area under the ROC curve: 0.5 is chance, 1 is perfect"),
    "average_precision": Wording("Discrimination", "Average precision", "Chance gives the share with the event"),
    "calibration_slope": Wording("Calibration", "Calibration slope", "Ideally 1; under 1, risks are too extreme"),
    "calibration_intercept": Wording("Calibration", "Calibration intercept", "Ideally 0; under 0, risks are too high"),
    "observed_to_expected": Wording("Calibration", "Observed / expected", "Ideally 1; under 1, risks are too high"),
    "ici": Wording("Calibration", "ICI", "Mean gap between predicted and observed risk", 4),
    "e50": Wording("Calibration", "E50", "Median gap", 4),
    "e90": Wording("Calibration", "E90", "Nine in ten gaps are smaller", 4),
    "spiegelhalter_z": Wording("Calibration", "Spiegelhalter’s z", "Beyond ±1.96 suggests miscalibration", 2),
    "brier": Wording("Overall", "Brier score", "Mean squared error: lower is better", 4),
    "scaled_brier": Wording("Overall", "Scaled Brier score", "0 is no better than one risk for all"),
    "log_loss": Wording("Overall", "Log loss", "Lower is better", 4),
    "r2_nagelkerke": Wording("Overall", "Nagelkerke’s R²", "Explained variation, out of 1"),
    "r2_cox_snell": Wording("Overall", "Cox and Snell’s R²", "The one that sample size formulas use"),
    "r2_mcfadden": Wording("Overall", "McFadden’s R²", "Share of the deviance explained"),
    "r2_tjur": Wording("Overall", "Tjur’s R²", "Mean risk with the event minus without"),
    "deviance": Wording("Overall", "Deviance", "Twice the summed log loss", 0),
    "pearson": Wording("Overall", "Pearson statistic", "Near the number of rows if calibrated", 0),
    "c_difference": Wording("Against the other risks", "Difference in c-statistic", "Above 0 favours these risks"),
    "nri_continuous": Wording("Against the other risks", "Continuous NRI", "Net share moved the right way"),
    "idi": Wording("Against the other risks", "IDI", "Gain in Tjur’s R²", 4),
}


def as_percent(metric: Metric) -> str:
    return format(Metric(100 * metric.estimate, 100 * metric.lower, 100 * metric.upper), ".1f")


def percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def p_value(p: float) -> str:
    return "" if math.isnan(p) else "<0.001" if p < 0.001 else f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def as_ratio(metric: Metric) -> str:
    """With two decimals, or as many more as it takes to tell the limits apart."""
    if not math.isfinite(metric.upper - metric.lower) or metric.lower < 0.01 or metric.upper > 1000:
        return format(metric, ".3g")
    width = max(metric.upper - metric.lower, 1e-8)
    return format(metric, f".{max(2, math.ceil(-math.log10(width / 3)))}f")
