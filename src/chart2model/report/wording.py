"""The names of the metrics, and numbers as a journal prints them."""

import math
from typing import NamedTuple

from chart2model.metrics.assessment import Assessment
from chart2model.metrics.metric import Metric


class Wording(NamedTuple):
    group: str
    title: str
    meaning: str
    digits: int = 3


METRICS = {
    "c_harrell": Wording("Discrimination", "Harrell’s C", "Over all follow-up: 0.5 is chance, 1 is perfect"),
    "c_uno": Wording("Discrimination", "Uno’s C", "Up to the horizon, weighted for censoring"),
    "auc": Wording("Discrimination", "Time-dependent AUC", "Events by the horizon against the rest"),
    "royston_d": Wording("Discrimination", "Royston’s D", "Log hazard ratio between halves of risk"),
    "c_statistic": Wording("Discrimination", "C-statistic", "Area under the ROC curve: 0.5 is chance, 1 is perfect"),
    "average_precision": Wording("Discrimination", "Average precision", "Chance gives the share with the event"),
    "calibration_slope": Wording("Calibration", "Calibration slope", "Ideally 1; under 1, risks are too extreme"),
    "calibration_intercept": Wording("Calibration", "Calibration intercept", "Ideally 0; under 0, risks are too high"),
    "observed_to_expected": Wording("Calibration", "Observed / expected", "Ideally 1; under 1, risks are too high"),
    "ici": Wording("Calibration", "ICI", "Mean gap between predicted and observed risk", 4),
    "e50": Wording("Calibration", "E50", "Median gap", 4),
    "e90": Wording("Calibration", "E90", "Nine in ten gaps are smaller", 4),
    "spiegelhalter_z": Wording("Calibration", "Spiegelhalter’s z", "Beyond ±1.96 suggests miscalibration", 2),
    "r2": Wording("Overall", "R²", "Share of the variance explained"),
    "rmse": Wording("Overall", "Root mean squared error", "In the units of the outcome"),
    "mae": Wording("Overall", "Mean absolute error", "In the units of the outcome"),
    "accuracy": Wording("Overall", "Accuracy", "How often the likeliest level is right"),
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
    "auc_difference": Wording("Against the other risks", "Difference in AUC", "At the horizon"),
    "nri_continuous": Wording("Against the other risks", "Continuous NRI", "Net share moved the right way"),
    "idi": Wording("Against the other risks", "IDI", "Gain in Tjur’s R²", 4),
}


def wordings_for(given: Assessment) -> dict[str, Wording]:
    """`METRICS`, reworded where an outcome that is not a risk gives a name another meaning."""
    wordings, metrics = dict(METRICS), given.metrics
    if "observed_to_expected" not in metrics:
        ordered = "How often the higher outcome is ranked higher"
        meaning = ordered if getattr(given, "ordered", True) else "Mean of each level against the rest"
        wordings["c_statistic"] = METRICS["c_statistic"]._replace(meaning=meaning)
        wordings["calibration_slope"] = METRICS["calibration_slope"]._replace(meaning="Ideally 1; under 1, too extreme")
    if "rmse" in metrics:
        wordings["calibration_intercept"] = Wording("Calibration", "Mean error", "Observed minus predicted: ideally 0")
        for name in ("rmse", "mae", "calibration_intercept"):
            wordings[name] = wordings[name]._replace(digits=decimals_for(metrics["rmse"].estimate))
    return wordings


def decimals_for(size: float) -> int:
    """Enough for three significant digits."""
    return min(max(2 - math.floor(math.log10(size or 1)), 0), 10)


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
