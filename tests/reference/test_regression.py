"""The cases in ../shared/reference for logistic regression, its selection and its validation."""

from functools import partial

import numpy as np
import pytest
from support import assert_close, coefficients, explained, prepared, reference, shared_table, standard_errors

from chart2model.fitting.firth import fit_firth, profile_limits, with_refitted_intercept
from chart2model.fitting.logistic import Likelihood
from chart2model.fitting.resamples import bootstrap_copies
from chart2model.fitting.splines import default_knots, spline_basis
from chart2model.metrics.evaluation import Evaluation
from chart2model.metrics.metric import Z
from chart2model.metrics.predictions import Predictions
from chart2model.models.column import Column
from chart2model.models.predictors import Number
from chart2model.models.regression.parameters import FittedTerm, LogisticParameters
from chart2model.validation.bootstrap import bootstrap
from chart2model.validation.workers import Workers

ROWS = {"all": {}, "part == 'train'": {"part": "train"}, "regl == 1": {"regl": 1}}
RMS_NAMES = {
    "Dxy": "somers_d",
    "R2": "r2_nagelkerke",
    "Intercept": "recalibration_intercept",
    "Slope": "calibration_slope",
    "B": "brier",
    "Emax": "emax_of_line",
}
RMS_NAMES |= {
    "D": "discrimination_index",
    "U": "unreliability_index",
    "Q": "quality_index",
    "g": "gini_log_odds",
    "gp": "gini_risk",
}


def problem(case):
    """The table, outcome, predictors and data settings of a case. Two-valued numbers stay numbers, as in R."""
    table = shared_table(case["data"], **ROWS[case["rows"]])
    outcome, _, right = case["formula"].partition(" ~ ")
    terms = right.split(" + ")
    names = [term.removeprefix("rcs(").removeprefix("factor(").split(",")[0].rstrip(")") for term in terms]
    factors = [name for name, term in zip(names, terms, strict=True) if term.startswith("factor")]
    numeric = [name for name in names if table[name].dtype.is_numeric() and name not in factors]
    return (
        table,
        outcome,
        names,
        {"numeric": numeric, "categorical": factors, "levels": {"smk": ["current"]} if "smk" in names else {}},
    )


def as_given(recipe, rows):
    fitted = recipe.fit(rows)
    return fitted, Evaluation(Predictions.of(rows.outcome, fitted.risk(rows)))


@pytest.mark.parametrize("name", ["logistic_pima", "logistic_gusto_region1"])
def test_logistic(name):
    case = reference("regression", name)
    recipe, rows = prepared(*problem(case))
    (fitted, apparent), values, tolerance = as_given(recipe, rows), case["values"], case["tolerance"]
    fit = fitted.explain()
    assert_close(coefficients(fit), values["coef"], **tolerance)
    assert_close(standard_errors(fit), values["se"], **tolerance)
    assert_close(fitted.risk(rows)[:5], values["first_fitted"], **tolerance)
    ours = (
        fit.summary
        | {name: each.estimate for name, each in apparent.metrics.items()}
        | {"c": apparent.metrics["c_statistic"].estimate}
    )
    keys = ("loglik", "aic", "bic", "heuristic_shrinkage", "r2_cox_snell", "r2_nagelkerke", "r2_mcfadden", "c")
    assert_close(ours, {key: values[key] for key in keys}, **tolerance)


@pytest.mark.parametrize("name", ["logistic_pima", "logistic_gusto_region1"])
def test_sandwich(name):
    """With every row repeated under its patient's id, the covariance is the sandwich, times n / (n - 1)."""
    case = reference("regression", name)
    table, outcome, names, data = problem(case)
    errors = standard_errors(explained(table.vstack(table), outcome, names, data | {"id": "id"}))
    ours = {name: error * np.sqrt(1 - 1 / len(table)) for name, error in errors.items()}
    assert_close(ours, case["values"]["se_sandwich_hc0"], **case["tolerance"])


@pytest.mark.parametrize("name", ["firth_pima", "firth_separated_birthwt"])
def test_firth(name):
    case = reference("regression", name)
    table, outcome, names, data = problem(case)
    values, tolerance = case["values"], case["tolerance"]
    columns = [[table[name] == level for level in (1, 2, 3)] if name == "ptl" else [table[name]] for name in names]
    x = np.array([np.ones(len(table)), *(column for group in columns for column in group)], dtype=float)
    best, converged = fit_firth(Likelihood(x, table[outcome].to_numpy() == 1, np.ones(len(table))))
    limits = np.array([profile_limits(best, column, Z) for column in range(len(x))])
    ours = {"coef": best.coefficients, "lower": limits[:, 0], "upper": limits[:, 1]}
    ours |= {
        "se": np.sqrt(np.linalg.inv(best.information).diagonal()),
        "se_plain": np.sqrt(np.linalg.inv(best.plain.information).diagonal()),
    }
    assert converged
    assert_close(ours, {key: list(values[key].values()) for key in ours}, **tolerance)
    assert_close(
        [best.loglik, with_refitted_intercept(best)[0]],
        [values["penalised_loglik"], values["flic_intercept"]],
        **tolerance,
    )
    fit = explained(table, outcome, names, data, **({"firth": True} if name == "firth_pima" else {}))
    assert_close(
        [each.value.estimate for each in fit.coefficients], [values["flic_intercept"], *ours["coef"][1:]], **tolerance
    )
    assert_close([each.value.lower for each in fit.coefficients[1:]], list(values["lower"].values())[1:], **tolerance)


def test_default_knots():
    case = reference("nonlinear", "default_knots")
    gusto, pima, rotterdam = (
        shared_table(f"data/tables/{name}") for name in ("gusto.csv.gz", "pima.csv", "rotterdam.csv")
    )
    expected = case["values"] | case["values"]["gusto_age"]
    asked = {f"k{count}": (gusto["age"], count) for count in range(3, 8)} | {
        "pima_first_60_rows_bmi_k4": (pima["bmi"][:60], 4)
    }
    asked |= {f"rotterdam_{name}_many_zeros_k4": (rotterdam[name], 4) for name in ("pgr", "nodes")}
    for name, (values, count) in asked.items():
        assert_close(default_knots(*Column.of(values).tally(None), count), expected[name], **case["tolerance"])


def test_spline_basis():
    case = reference("nonlinear", "basis")
    assert_close(
        spline_basis(np.array(case["x"], dtype=float), case["knots"]).T, case["values"]["basis"], **case["tolerance"]
    )


def test_logistic_with_splines():
    case = reference("nonlinear", "logistic_gusto_splines")
    recipe, rows = prepared(*problem(case), splines={name: len(knots) for name, knots in case["knots"].items()})
    fitted, values, tolerance = recipe.fit(rows), case["values"], case["tolerance"]
    fit = fitted.explain()
    assert_close({each.column: each.value.estimate for each in fit.coefficients}, values["coef"], **tolerance)
    assert_close({each.column: each.standard_error for each in fit.coefficients}, values["se"], **tolerance)
    assert_close(
        [fit.summary["loglik"], *fitted.risk(rows)[:5]], [values["loglik"], *values["first_fitted"]], **tolerance
    )
    assert_close([test.chi_square for test in fit.tests], values["wald"]["chisq"][:-2], **tolerance)


@pytest.mark.parametrize("criterion", ["aic", "bic"])
@pytest.mark.parametrize("direction", ["backward", "forward", "both"])
def test_stepwise(direction, criterion):
    case = reference("stepwise", f"gusto_{direction}_{criterion}")
    fit, values = explained(*problem(case), select=direction, criterion=criterion), case["values"]
    assert [f"{'+' if step.added else '-'} {step.test.term}" for step in fit.steps] == values["steps"]
    assert_close(coefficients(fit), values["coef"], **case["tolerance"])
    changes = [
        (step.test.chi_square - case["penalty_per_df"] * step.test.df) * (1 if step.added else -1) for step in fit.steps
    ]
    path = fit.summary[criterion] + np.cumsum([0, *changes[::-1]])[::-1]
    assert_close(path, values["criterion"], **case["tolerance"])


def test_fast_backward():
    case = reference("stepwise", "gusto_fastbw")
    fit, values = explained(*problem(case), select="fast-backward"), case["values"]
    assert ([step.test.term for step in fit.steps], fit.model.names) == (values["dropped"], values["kept"])
    assert_close([step.test.chi_square for step in fit.steps], values["residual_chisq"], **case["tolerance"])


def bootstrapped(case, draw=None, **settings):
    recipe, rows = prepared(*problem(case), **settings)
    counts = shared_table(case["counts"]).to_numpy().T.astype(float)
    return bootstrap(
        recipe,
        rows,
        *as_given(recipe, rows),
        partial(draw, rows.sampling) if draw else counts.__getitem__,
        200,
        Workers(),
    )


@pytest.mark.parametrize("name", ["pima", "pima_fastbw", "gusto_region1"])
def test_optimism_with_fixed_resamples(name):
    case = reference("bootstrap", name)
    optimism = bootstrapped(case, **({"select": "fast-backward"} if "fastbw" in name else {})).optimism
    for index, expected in case["values"].items():
        assert_close(list(optimism[RMS_NAMES[index]].values()), list(expected.values()), **case["tolerance"])


def test_optimism_with_exact_selection():
    case = reference("bootstrap", "pima_backward_aic")
    validation, values = bootstrapped(case, select="backward"), case["values"]
    dxy, slope = validation.optimism["somers_d"], validation.optimism["calibration_slope"]
    expected = [values[key] for key in ("dxy_apparent", "dxy_optimism", "slope_corrected")]
    assert_close([dxy["apparent"], dxy["optimism"], slope["corrected"]], expected, **case["tolerance"])
    assert validation.times_selected == values["times_selected"]


@pytest.mark.parametrize("seed", [1, 2])
def test_optimism_with_any_seed(seed):
    values = reference("bootstrap", "pima_any_seed")["values"]
    optimism = bootstrapped(
        reference("bootstrap", "pima"), lambda rows, number: bootstrap_copies(rows, seed, number)
    ).optimism
    for index, mean in values["mean"].items():
        assert abs(optimism[RMS_NAMES[index]]["corrected"] - mean) <= 4.5 * values["sd_of_one_run"][index]


def test_the_lectures_equation():
    case = reference("worked-examples", "four_cases_original")
    intercept, *slopes = case["inputs"]["coef"]
    terms = [
        FittedTerm(predictors=(name,), columns=[name], coefficients=[slope])
        for name, slope in zip("abc", slopes, strict=True)
    ]
    predictors = {name: Number(name=name, range=(0, 1), percentiles=(0, 0, 0, 1, 1)) for name in "abc"}
    columns = dict(zip("abc", map(Column.of, np.transpose(case["inputs"]["x"])[1:]), strict=True))
    risks = LogisticParameters(intercept=intercept, terms=terms, knots={}).risk(predictors, columns, 4)
    assert_close(risks, case["values"]["risks"]["right"], **case["tolerance"])
