"""R's answers on a simulated table, stored beside the script that made them."""

import json

import numpy as np
import polars as pl
import pytest
from support import PATIENTS, assert_close, coefficients, explained, in_r_names, parts, prepared, standard_errors

from chart2model import c_statistic, evaluate
from chart2model.fitting.lowess import lowess
from chart2model.fitting.splines import default_knots
from chart2model.metrics.metric import Z
from chart2model.metrics.predictions import Predictions
from chart2model.metrics.thresholds import FN, TP
from chart2model.models.column import Column

R = json.loads(PATIENTS.with_name("answers.json").read_text())
TABLE = pl.read_csv(PATIENTS)
INDEPENDENT = TABLE.drop("patient")  # R takes each row as a patient, except in `survey`
WIDE = ["age", "sex", "stage", "count", "marker", "noise"]
DESIGN = {"id": "patient", "weight": "weight", "stratum": "stratum"}


def test_val_prob():
    metrics = evaluate(INDEPENDENT, "y", "risk").metrics
    names = {"C (ROC)": "c_statistic", "R2": "r2_nagelkerke", "Brier": "brier", "Slope": "calibration_slope"}
    names |= {
        "Intercept": "recalibration_intercept",
        "Eavg": "ici",
        "E90": "e90",
        "Emax": "emax",
        "S:z": "spiegelhalter_z",
    }
    assert_close([metrics[ours].estimate for ours in names.values()], [R["val_prob"][name] for name in names], 1e-6)


def test_delong():
    assert_close(parts(c_statistic(TABLE["y"], TABLE["risk"])), R["delong"], 1e-12)
    difference = evaluate(PATIENTS, "y", "risk", id="", against="old_risk").metrics["c_difference"]
    assert_close(parts(difference)[1:], R["paired_delong"], 1e-10)


@pytest.mark.parametrize(("column", "answer"), [("risk", "lowess"), ("old_risk", "tied_lowess")])
def test_lowess(column, answer):
    rows = Predictions.of(TABLE["y"], TABLE[column])
    assert_close(lowess(rows.risk, rows.outcome, rows.mass)(rows.risk), R[answer], 0, 1e-8)


@pytest.mark.parametrize("name", R["knots"])
def test_knots(name):
    values = {**TABLE.to_dict(), "first_40": TABLE["age"][:40], "capped": TABLE["age"].clip(0, 70)}[name]
    for wanted, expected in enumerate(R["knots"][name], 3):
        assert_close(default_knots(*Column.of(values).tally(None), wanted), expected, 1e-12)


def test_interaction():
    fit = explained(INDEPENDENT, "y", ["age", "sex", "stage"], interactions=["age:sex"])
    assert_close(coefficients(fit), R["interaction"]["coef"], 1e-7)
    assert_close(standard_errors(fit), R["interaction"]["se"], 1e-7)
    ratios = {each.comparison: each.value.estimate for each in fit.contrasts if each.predictor == "age"}
    coef = R["interaction"]["coef"]
    assert ratios["per 1 unit, sex male"] == pytest.approx(np.exp(coef["age"] + coef["age:sexmale"]))


def test_splines():
    recipe, rows = prepared(INDEPENDENT, "y", ["age", "marker", "sex"], splines={"age": 4, "marker": 4})
    fitted = recipe.fit(rows)
    assert_close(fitted.risk(rows), R["splines"]["risk"], 1e-7)
    assert_close([test.chi_square for test in fitted.explain().tests[:2]], R["splines"]["age_chi_square"], 1e-6)


def test_separation_is_explained_and_fitted_by_firth():
    recipe, rows = prepared(INDEPENDENT, "y", ["age", "rare"])
    fitted = recipe.fit(rows)
    fit = fitted.explain()
    assert "Separation: some values of rare occur" in fit.concerns[0]
    for name, ours in in_r_names({each.column: each.value for each in fit.coefficients[1:]}).items():
        assert_close(parts(ours), [R["firth"][part][name] for part in ("coef", "lower", "upper")], 1e-5)
    assert fit.summary["firth_intercept"] == pytest.approx(R["firth"]["coef"]["(Intercept)"])
    assert fitted.risk(rows).mean() == pytest.approx(rows.outcome.mean())


@pytest.mark.parametrize(
    ("answer", "predictors", "settings"),
    [
        ("backward", WIDE, {"select": "backward"}),
        ("forward_bic", WIDE, {"select": "forward", "criterion": "bic"}),
        ("fast_backward", WIDE, {"select": "fast-backward"}),
        (
            "backward_with_interaction",
            ["age", "sex", "noise", "count"],
            {"select": "backward", "interactions": ["sex:noise", "age:count"]},
        ),
    ],
)
def test_selection(answer, predictors, settings):
    steps = explained(INDEPENDENT, "y", predictors, **settings).steps
    assert [step.test.term.replace(" × ", ":") for step in steps] == [step.lstrip("+- ") for step in R[answer]]


def test_regression_with_weights_strata_and_repeated_patients():
    fit = explained(PATIENTS, "y", ["age", "sex", "stage"], DESIGN)
    assert_close(coefficients(fit), R["survey"]["fit"]["coef"], 1e-7)
    assert_close(standard_errors(fit), R["survey"]["fit"]["se"], 1e-6)


def test_metrics_with_weights_strata_and_repeated_patients():
    result, survey = evaluate(PATIENTS, "y", "risk", thresholds=[0.4], intervals="wald", **DESIGN), R["survey"]
    slope = [survey["line"][part]["qlogis(risk)"] for part in ("coef", "se")]
    for name, expected in {
        "calibration_slope": slope,
        "brier": survey["brier"],
        "observed_to_expected": survey["observed_to_expected"],
    }.items():
        assert_close([result.statistics[name].value, result.statistics[name].standard_error()], expected, 1e-6)
    thresholds = result.performance.thresholds
    assert_close(np.ravel(thresholds.cells.ratio(TP, TP + FN)), survey["sensitivity"], 1e-9)
    benefit = thresholds.net_benefit()[0]
    assert_close([benefit.estimate, (benefit.upper - benefit.estimate) / Z], survey["net_benefit"], 1e-9)
    assert np.isnan(result.hosmer_lemeshow["c"].p)
