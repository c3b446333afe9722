"""Trouble in a regression's design: separation, collinearity and thin data."""

from collections.abc import Mapping

import numpy as np

from chart2model.fitting.collinearity import variance_inflation
from chart2model.fitting.logistic import weighted_gram
from chart2model.metrics.disclosure import FEWEST
from chart2model.models.regression import TermFit
from chart2model.models.terms import term_name

HIGH_INFLATION = 5


def inflation_factors(fit: TermFit) -> dict[str, float]:
    """Among the main effects: an interaction is always correlated with its parts, and that is harmless."""
    terms = [term for term in fit.terms if len(term) == 1 and len(fit.positions(term))]
    if not terms:
        return {}
    positions = fit.positions(*terms)
    gram = weighted_gram(fit.plain.likelihood.x, fit.plain.likelihood.mass)[np.ix_(positions, positions)]
    scale = np.sqrt(gram.diagonal())
    blocks = [positions.searchsorted(fit.positions(term)) for term in terms]
    return dict(zip(map(term_name, terms), variance_inflation(gram / np.outer(scale, scale), blocks), strict=True))


def has_small_cell(fit: TermFit) -> bool:
    """Whether some direction in the design is filled by fewer than five patients, which gives them high leverage."""
    x, sampling = fit.plain.likelihood.x, fit.regression.rows.sampling
    leverage = np.einsum("ij,ij->j", np.linalg.solve(x @ x.T, x), x)
    return bool(np.bincount(sampling.patient_of_row, leverage).max() > 1 / (FEWEST - 1) - 1e-6)


def concerns(fit: TermFit, full: TermFit, inflation: Mapping[str, float], splines: Mapping[str, object]) -> list[str]:
    regression, found = fit.regression, []
    if fit.plain.escape is not None:
        reach = np.abs(fit.plain.escape * np.ptp(fit.plain.likelihood.x, axis=1))
        culprits = [term_name(term) for term in fit.terms if (reach[fit.positions(term)] > 0.01 * reach.max()).any()]
        found.append(
            f"Separation: some values of {', '.join(culprits)} occur only with the event or only without it, so "
            "ordinary estimates would be infinite. The model was fitted by Firth's method instead. Check that no "
            "such predictor is a consequence of the outcome, and consider merging rare categories."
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
            f"Collinearity: the variance inflation factor is high for {listed}. Their separate odds "
            "ratios are unstable, although the predicted risks are little affected."
        )
    for name, asked in splines.items():
        placed = len(regression.expansion.knots.get(name, ()))
        if isinstance(asked, int) and placed < asked:
            shape = f"has {placed} knots" if placed else "enters as a straight line"
            found.append(f"{name} has too many tied values for {asked} knots, and {shape}.")
    return found
