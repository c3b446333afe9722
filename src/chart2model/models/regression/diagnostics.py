"""Trouble in a regression's design: separation, collinearity, thin data and hazards that are not proportional."""

from collections.abc import Mapping

import numpy as np

from chart2model.fitting.collinearity import variance_inflation
from chart2model.fitting.cox import CoxPoint, trend_in_time
from chart2model.fitting.newton import weighted_gram
from chart2model.metrics.disclosure import FEWEST
from chart2model.metrics.hosmer_lemeshow import chi_square_p
from chart2model.models.explanation import TermTest
from chart2model.models.regression.design import TermFit
from chart2model.models.regression.estimation import Estimation
from chart2model.models.terms import term_name

ALL_TERMS = "All terms"
HIGH_INFLATION = 5


def inflation_factors(fit: TermFit) -> dict[str, float]:
    """Among the main effects: an interaction is always correlated with its parts, and that is harmless."""
    terms = [term for term in fit.terms if len(term) == 1 and len(fit.positions(term))]
    if not terms:
        return {}
    own = [np.intersect1d(fit.regression.blocks[term], fit.columns) for term in terms]
    columns = np.concatenate(own)
    gram = weighted_gram(fit.regression.x[columns], fit.regression.rows.sampling.mass)
    scale = np.sqrt(gram.diagonal())
    blocks = [columns.searchsorted(each) for each in own]
    return dict(zip(map(term_name, terms), variance_inflation(gram / np.outer(scale, scale), blocks), strict=True))


def has_small_cell(fit: TermFit) -> bool:
    """Whether some direction in the design is filled by fewer than five patients, which gives them high leverage."""
    x, sampling = fit.regression.x[np.union1d(0, fit.columns)], fit.regression.rows.sampling
    leverage = np.einsum("ij,ij->j", np.linalg.solve(x @ x.T, x), x)
    return bool(np.bincount(sampling.patient_of_row, leverage).max() > 1 / (FEWEST - 1) - 1e-6)


def proportional_hazards(fit: TermFit) -> list[TermTest]:
    """Score tests for a trend over time. They are invalid under a sampling design, or with competing events."""
    rows = fit.regression.rows
    if not rows.follow_up or rows.follow_up.has_competing or not rows.sampling.is_simple or fit.separated:
        return []
    assert isinstance(fit.plain.point, CoxPoint)
    score, variance = trend_in_time(fit.plain.point)
    tests = []
    for name, terms in [*((term_name(term), [term]) for term in fit.terms), (ALL_TERMS, list(fit.terms))]:
        if len(own := fit.positions(*terms)):
            scale = np.sqrt(fit.plain.point.information.diagonal()[own])
            inverse = np.linalg.pinv(variance[np.ix_(own, own)] / np.outer(scale, scale), hermitian=True)
            chi_square = float(score[own] / scale @ inverse @ (score[own] / scale))
            tests.append(TermTest(name, chi_square, len(own), chi_square_p(chi_square, len(own))))
    return tests


def hazard_concerns(tests: list[TermTest]) -> list[str]:
    if not tests or not tests[-1].p < 0.05:
        return []
    worst = [test.term for test in sorted(tests[:-1], key=lambda test: test.p)[:4] if test.p < 0.05]
    which = f": the effect of {', '.join(worst)} changes over time" if worst else ""
    return [
        f"The hazards are not proportional{which}. Each hazard ratio is an average over follow-up. Judge the risks "
        "by the calibration curve at the horizon, and check any other horizon before using it."
    ]


def concerns(estimation: Estimation, inflation: Mapping[str, float], splines: Mapping[str, object]) -> list[str]:
    full, regression, found = estimation.full, estimation.full.regression, []
    if fit := next((fit for fit in estimation.fits if fit.separated), None):
        culprits = [term_name(term) for term in fit.terms if fit.plain.escaping[fit.positions(term)].any()]
        pattern = "with the event or only without it" if regression.rows.target.is_risk else "with some outcomes"
        remedy = "by Firth's method" if estimation.by_firth else "with a weak prior on those coefficients"
        found.append(
            f"Separation: some values of {', '.join(culprits)} occur only {pattern}, so ordinary estimates would be "
            f"infinite. The model was fitted {remedy} instead. Check that no such predictor is a consequence of the "
            "outcome, and consider merging rare categories."
        )
    for term in full.terms:
        dropped = [regression.names[column] for column in np.setdiff1d(regression.blocks[term], full.columns)]
        if not len(regression.blocks[term]):
            found.append(f"{term_name(term)} has the same value in every row, and was left out.")
        elif dropped:
            found.append(
                f"Collinearity: {', '.join(dropped)} is constant, or follows exactly from other predictors, "
                "and was left out."
            )
    if inflated := [f"{name} ({factor:.1f})" for name, factor in inflation.items() if factor > HIGH_INFLATION]:
        listed = ", ".join(inflated[:4]) + (f" and {len(inflated) - 4} more" if len(inflated) > 4 else "")
        found.append(
            f"Collinearity: the variance inflation factor is high for {listed}. Their separate "
            "effects are unstable, although the predictions are little affected."
        )
    for name, asked in splines.items():
        placed = len(regression.expansion.knots.get(name, ()))
        if isinstance(asked, int) and placed < asked and (name,) in full.terms:
            shape = f"has {placed} knots" if placed else "enters as a straight line"
            found.append(f"{name} has too many tied values for {asked} knots, and {shape}.")
    return found
