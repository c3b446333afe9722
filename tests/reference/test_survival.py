"""The cases in ../shared/reference for times to an event."""

import numpy as np
import polars as pl
import pytest
from support import assert_close, in_r_names, reference, shared_table

from chart2model import evaluate, predict, run, validate
from chart2model.fitting.follow_up import FollowUp
from chart2model.fitting.resamples import bootstrap_copies
from chart2model.metrics.metric import Z
from chart2model.models.measuring import assess
from chart2model.study.cohort import read_cohort
from chart2model.study.file import parse_study
from chart2model.validation.bootstrap import bootstrap
from chart2model.validation.workers import Workers

LEVELS = {"size_cat": ["le20", "20to50", "gt50"], "sex": ["F"]}
RMS_NAMES = {"Dxy": "somers_d", "R2": "r2_nagelkerke", "Slope": "calibration_slope", "g": "gini_log_hazard"}
RMS_NAMES |= {"D": "discrimination_index", "U": "unreliability_index", "Q": "quality_index"}


def with_terms(path, names):
    """A table with a column for each transformed term of a formula."""
    calls = [name.rstrip(")").split("(") for name in names if name.startswith("log")]
    return shared_table(path).with_columns(getattr(pl.col(of), call)().alias(f"{call}({of})") for call, of in calls)


def cox_study(case, horizon=1826, others=(), **model):
    left, right = case["formula"].split(" ~ ")
    time, event = left.removeprefix("Surv(").rstrip(")").split(", ")
    names = [term.split("(")[1].split(",")[0] if term[:3] in ("rcs", "fp(") else term for term in right.split(" + ")]
    names = [name.rstrip(")") if "(" not in name else name for name in names]
    study = {
        "data": {"predictors": names, "levels": {name: LEVELS[name] for name in names if name in LEVELS}},
        "outcome": {"column": event, "time": time, "horizon": horizon, "other_horizons": list(others)},
        "model": [{"method": "cox", **model}],
        "validation": {"bootstrap": 5},
    }
    return study, with_terms(case["data"], names)


def cohort(study, table):
    found = read_cohort(parse_study(study, "study"), table)
    return found.recipes[0], found.rows


def estimates(explanation):
    values = in_r_names({each.column: each.value.estimate for each in explanation.coefficients})
    return values, in_r_names({each.column: each.standard_error for each in explanation.coefficients})


@pytest.mark.parametrize(
    "name",
    [f"cox_{data}_{ties}" for data in ("rotterdam", "mgus2_heavy_ties") for ties in ("efron", "breslow")]
    + ["cox_flchain_zero_times"],
)
def test_cox(name):
    case = reference("regression", name)
    values, tolerance = case["values"], case["tolerance"]
    study, table = cox_study(case, values["times"][-1], values["times"], ties=case["ties"])
    recipe, rows = cohort(study, table)
    fitted = recipe.fit(rows)
    fit = fitted.explain()
    for ours, key in zip(estimates(fit), ("coef", "se"), strict=True):
        assert_close(ours, values[key], **tolerance)
    assert_close([fit.summary["null_loglik"], fit.summary["loglik"]], values["loglik"], **tolerance)
    saved = fit.model.parameters
    baseline = [saved.baseline.at(time).hazard * np.exp(saved.intercept) for time in values["times"]]
    assert_close(baseline, values["baseline_cumhaz"], **tolerance)
    new = with_terms("data/tables/gbsg.csv", study["data"]["predictors"]) if "gbsg" in case["risk_for"] else table
    risks = [predict(fit.model, new, horizon=time)["risk"][:5] for time in values["times"]]
    assert_close(np.transpose(risks), values["risk"], **tolerance)
    assert_close(assess(rows, fitted.risk(rows)).statistics["c_harrell"].value, values["harrell_c"], **tolerance)
    tests = [test.chi_square for test in fit.proportional_hazards]
    assert_close(tests, list(values["proportional_hazards_chisq_km_transform"].values()), **tolerance)


def test_cox_with_splines():
    case = reference("nonlinear", "cox_rotterdam_splines")
    recipe, rows = cohort(*cox_study(case, splines={"age": 4, "nodes": [0, 1, 3, 12], "pgr": 4, "er": 4}))
    fit = recipe.fit(rows).explain()
    for name, knots in case["knots"].items():
        assert_close(fit.model.parameters.knots[name], knots, 1e-12)
    for ours, key in zip(estimates(fit), ("coef", "se"), strict=True):
        assert_close(list(ours.values()), list(case["values"][key].values()), **case["tolerance"])


def test_competing_risks():
    case = reference("regression", "competing_risks_mgus2")
    values, tolerance, progressed = case["values"], case["tolerance"], pl.col("pstat") == 1
    table = shared_table(case["data"]).with_columns(
        t=pl.when(progressed).then("ptime").otherwise("futime"),
        cause=pl.when(progressed).then(1).otherwise(2 * pl.col("death")),
    )
    cause = table["cause"].to_numpy()
    for own in (1, 2):
        follow_up = FollowUp.of(table["t"], cause == own, cause == 3 - own)
        incidence = follow_up.incidence(np.ones(len(table)))[[follow_up.places_by(time) for time in values["times"]]]
        assert_close(incidence, values[f"incidence_cause{own}"], **tolerance)
    outcome = {"column": "cause", "time": "t", "horizon": 120, "event": 1, "competing": [2]}
    study = {"data": {"predictors": ["age", "sex"], "levels": {"sex": ["F"]}}, "outcome": outcome, "model": [{}]}
    recipe, rows = cohort(study, table)
    assert_close(rows.observed.risk.value, values["incidence_cause1"][1], **tolerance)
    coefficients, errors = estimates(recipe.fit(rows).explain())
    assert_close(coefficients, values["fine_gray"]["coef"], **tolerance)
    assert_close(list(errors.values()), values["fine_gray"]["se"], **tolerance)


@pytest.mark.parametrize("criterion", ["aic", "bic"])
def test_stepwise(criterion):
    case = reference("stepwise", f"gbsg_cox_backward_{criterion}")
    recipe, rows = cohort(*cox_study(case, select="backward", criterion=criterion))
    fit = recipe.fit(rows).explain()
    assert [f"- {step.test.term}" for step in fit.steps] == case["values"]["steps"]
    assert_close(estimates(fit)[0], case["values"]["coef"], **case["tolerance"])
    assert_close(fit.summary[criterion], case["values"]["criterion"][-1], **case["tolerance"])


def test_multivariable_fractional_polynomials():
    case = reference("other-packages", "mfp_gbsg_cox")
    bent, values = ["age", "nodes", "pgr", "er", "size"], case["values"]
    recipe, rows = cohort(*cox_study(case, polynomials=bent, select="backward", criterion="p-value"))
    fit = recipe.fit(rows).explain()
    assert set(fit.model.names) == set(values["kept"])
    for name, shape in fit.model.parameters.polynomials.items():
        assert (shape.powers, [shape.shift, shape.scale]) == (values["powers"][name], values["shift_and_scale"][name])
    assert_close(fit.summary["loglik"], values["loglik"], **case["tolerance"])


def check_performance(found, values, tolerance):
    def error(name):
        return (found.metrics[name].upper - found.metrics[name].lower) / (2 * Z)

    ours = {name: metric.estimate for name, metric in found.metrics.items()}
    calibration, statistics = values["calibration"], found.statistics
    for name, key in {"c_harrell": "harrell", "c_harrell_to_horizon": "harrell_to_horizon", "c_uno": "uno"}.items():
        assert_close([ours[name], error(name)], [values[key]["c"], values[key]["se"]], **tolerance)
    expected = {
        "auc": values["auc"]["estimate"],
        "brier": values["brier"]["estimate"],
        "scaled_brier": values["brier"]["ipa"],
        "observed_risk": calibration["observed"],
        "observed_to_expected": calibration["oe"],
        "calibration_slope": calibration["slope"]["estimate"],
        "royston_d": values["royston_d"]["D"],
    } | {name: calibration["smooth"][name] for name in ("ici", "e50", "e90", "emax")}
    assert_close(ours, expected, **tolerance)
    errors = [found.timed.observed.risk.standard_error(), error("calibration_slope"), error("royston_d")]
    expected = [calibration["observed_se"], calibration["slope"]["se"], values["royston_d"]["se(D)"]]
    assert_close(errors, expected, **tolerance)
    for name in ("auc", "brier"):
        assert_close(statistics[name].standard_error(), values[name]["se"], 1e-2)
    groups = [(each["n"], each["predicted"], each["observed"]["estimate"]) for each in found.groups]
    assert_close(np.transpose(groups), list(calibration["groups"].values()), **tolerance)


@pytest.mark.parametrize("name", ["gbsg_1096", "gbsg_1826", "gbsg_tied_times_and_risks"])
def test_evaluate(name):
    case = reference("survival-performance", name)
    table = shared_table(case["data"])
    table = table.with_columns((pl.col("time") / 91.3).ceil()) if "time" in case else table
    found = evaluate(table, "event", case["risk"], time="time", horizon=case["horizon"])
    check_performance(found, case["values"], case["tolerance"])


def test_a_model_from_rotterdam_validates_on_gbsg(tmp_path):
    study, table = cox_study(reference("regression", "cox_rotterdam_efron"))
    run(study, tmp_path, data=table)
    gbsg = with_terms("data/tables/gbsg.csv", study["data"]["predictors"])
    for horizon in (None, 1096):
        case = reference("survival-performance", f"gbsg_{horizon or 1826}")
        check_performance(validate(tmp_path, gbsg, horizon=horizon), case["values"], case["tolerance"])


@pytest.mark.parametrize(("file", "name"), [("net-benefit", "gbsg_1826"), ("other-packages", "net_benefit_gbsg_1826")])
def test_net_benefit(file, name):
    case = reference(file, name)
    values, keys = case["values"], {"time": "time", "horizon": 1826, "thresholds": case["values"]["threshold"]}
    at = evaluate(shared_table(case["data"]), "event", "risk_new_1826", **keys).performance.thresholds
    ours = {"net_benefit": at.net_benefit(), "treat_all": at.net_benefit_of_treating_all()}
    for key, curve in (ours | {"avoided_per_person": at.interventions_avoided()}).items():
        if key in values:
            assert_close(curve.estimate, values[key], **case["tolerance"])


def optimism(draw=None):
    case = reference("bootstrap", "gbsg_cox_efron")
    recipe, rows = cohort(*cox_study(case))
    fitted, counts = recipe.fit(rows), shared_table(case["counts"]).to_numpy().T.astype(float)
    drawn = (lambda number: bootstrap_copies(rows.sampling, draw, number)) if draw else counts.__getitem__
    return bootstrap(recipe, rows, fitted, assess(rows, fitted.risk(rows)), drawn, 200, Workers()).optimism


def test_optimism_with_fixed_resamples():
    case, found = reference("bootstrap", "gbsg_cox_efron"), optimism()
    for index, expected in case["values"].items():
        assert_close(list(found[RMS_NAMES[index]].values()), list(expected.values()), **case["tolerance"])


def test_optimism_with_any_seed():
    values, found = reference("bootstrap", "gbsg_cox_efron_any_seed")["values"], optimism(3)
    for index, mean in values["mean"].items():
        assert abs(found[RMS_NAMES[index]]["corrected"] - mean) <= 4.5 * values["sd_of_one_run"][index]
