"""The cases in ../shared/reference for metrics of binary predictions."""

import numpy as np
import polars as pl
import pytest
from support import assert_close, parts, reference, shared, shared_table

from chart2model import evaluate
from chart2model.fitting.logistic import expit, logit
from chart2model.metrics.calibration import poisson_ratio
from chart2model.metrics.hosmer_lemeshow import chi_square_p, chi_square_terms
from chart2model.metrics.proportions import exact_proportion, wilson_interval
from chart2model.metrics.thresholds import SHARES, Thresholds


def wald(values):
    return [values[part] for part in ("estimate", "lower", "upper")]


@pytest.mark.parametrize("name", ["pima", "gusto", "gusto_region2", "gusto_tied_risks", "pima_miscalibrated"])
def test_binary_performance(name):
    case = reference("binary-performance", name)
    table, values, tolerance = (
        shared_table(case["data"], **({"regl": 2} if "region2" in name else {})),
        case["values"],
        case["tolerance"],
    )
    risk = expit(0.8 + 1.7 * logit(table["p_new"].to_numpy())) if "miscalibrated" in name else table[case["risk"]]
    result = evaluate(table.with_columns(risk=pl.Series(risk)), "y", "risk")
    metrics, line, r2 = result.metrics, values["calibration"], values["r2"]
    intervals = {"c_statistic": wald(values["auc"]), "calibration_intercept": wald(line["in_the_large"])}
    intervals |= {"calibration_slope": wald(line["slope"]), "recalibration_intercept": wald(line["joint_intercept"])}
    intervals["observed_to_expected"] = [values["oe"]["ratio"], *values["oe"]["log_ci"]]
    assert_close({name: parts(metric) for name, metric in metrics.items()}, intervals, **tolerance)
    points = {name: values[name] for name in ("average_precision", "brier", "log_loss")} | values["smooth"]["lowess"]
    points |= {f"r2_{name}": r2[name] for name in ("cox_snell", "nagelkerke", "mcfadden")}
    points |= {
        "scaled_brier": r2["scaled_brier"],
        "r2_tjur": r2["discrimination_slope"],
        "spiegelhalter_z": values["spiegelhalter"]["z"],
    }
    assert_close({name: metric.estimate for name, metric in metrics.items()}, points, **tolerance)
    assert_close(result.spiegelhalter_p, values["spiegelhalter"]["p"], **tolerance)
    assert_close(
        parts(poisson_ratio(values["oe"]["observed"], values["oe"]["expected"]))[1:],
        values["oe"]["poisson_exact_ci"],
        **tolerance,
    )
    for grouping, expected in values["hosmer_lemeshow"].items():
        test = result.hosmer_lemeshow[grouping]
        groups = {"n": test.groups.size, "observed": test.groups.observed, "expected": test.groups.expected}
        assert_close(groups, {key: expected[key] for key in groups}, **tolerance)
        assert_close(
            [test.statistic, test.df, test.p],
            [expected[key] for key in ("statistic", "groups", "p_df_groups")],
            **tolerance,
        )


@pytest.mark.parametrize("name", ["pima", "gusto"])
def test_two_sets_of_risks(name):
    paired, moves = reference("binary-performance", f"{name}_paired_auc"), reference("reclassification", name)
    result, values = evaluate(shared(paired["data"]), "y", "p_new", against="p_old"), paired["values"]
    assert_close(
        parts(result.metrics["c_difference"]),
        [values["auc_new"] - values["auc_old"], *values["difference_ci"]],
        **paired["tolerance"],
    )
    improvement = moves["values"]["continuous_and_idi"]
    assert_close(
        [result.metrics[name].estimate for name in ("nri_continuous", "idi")],
        [improvement["nri"], improvement["idi"]],
        **moves["tolerance"],
    )


@pytest.mark.parametrize(
    ("file", "name"), [("net-benefit", "pima"), ("net-benefit", "gusto"), ("other-packages", "net_benefit_pima")]
)
def test_net_benefit(file, name):
    case = reference(file, name)
    curves = Thresholds.of(
        evaluate(shared(case["data"]), "y", "p_new").predictions, np.array(case["values"]["threshold"])
    )
    ours = {"threshold": curves.at, "net_benefit": curves.net_benefit().estimate}
    ours |= {
        "treat_all": curves.net_benefit_of_treating_all().estimate,
        "avoided_per_person": curves.interventions_avoided().estimate,
    }
    assert_close(ours, case["values"], **case["tolerance"])


@pytest.mark.parametrize("name", ["pima", "gusto", "gusto_tied_risks"])
def test_hosmer_lemeshow_on_development_data(name):
    case = reference("other-packages", f"hosmer_lemeshow_{name}")
    test = evaluate(shared(case["data"]), "y", case["risk"], fitted_here=True).hosmer_lemeshow["c"]
    assert_close(test.to_dict(), case["values"], **case["tolerance"])


def test_binomial_intervals():
    case = reference("proportions", "binomial_intervals")
    successes, trials = np.array(case["successes"]), np.array(case["trials"])
    ours = {"wilson": np.transpose(wilson_interval(successes / trials, trials))}
    ours["exact"] = [parts(exact_proportion(*pair))[1:] for pair in zip(successes, trials, strict=True)]
    assert_close(ours, case["values"], **case["tolerance"])


def test_threshold_measures():
    case = reference("proportions", "threshold_pima")
    thresholds, values = (
        evaluate(shared(case["data"]), "y", "p_new", thresholds=[0.4]).performance.thresholds,
        case["values"],
    )
    names = {
        "se": "sensitivity",
        "sp": "specificity",
        "pv.pos": "ppv",
        "pv.neg": "npv",
        "diag.or": "diagnostic_odds_ratio",
    }
    names |= {"lr.pos": "likelihood_ratio_positive", "lr.neg": "likelihood_ratio_negative"}
    measures = thresholds.measures()
    assert_close(
        {theirs: parts(measures[ours][0]) for theirs, ours in names.items()},
        values["estimate_lower_upper"],
        **case["tolerance"],
    )
    assert_close(
        [thresholds.f_beta(beta)[0].estimate for beta in (0.5, 1, 2)],
        [values[f] for f in ("f_half", "f1", "f2")],
        **case["tolerance"],
    )


@pytest.mark.parametrize("name", ["stratified_review_sample", "stratified_review_sample_fpc"])
def test_stratified_sample(name):
    case = reference("proportions", name)
    design = {"weight": "weight", "stratum": "stratum", "finite_population": case["finite_population_correction"]}
    result, values = evaluate(shared(case["data"]), "y", "p_new", thresholds=[0.1], **design), case["values"]
    cells = result.performance.thresholds.cells
    shares = SHARES | {"prevalence": (SHARES["sensitivity"][1], np.ones(4))}
    for share in ("prevalence", "sensitivity", "specificity", "ppv", "npv"):
        assert_close(
            parts(cells.share(*shares[share])[0]),
            [values[share]["estimate"], *values[share]["logit_ci"]],
            **case["tolerance"],
        )
    assert_close(result.metrics["c_statistic"].estimate, values["auc"], **case["tolerance"])
    line = (result.line.intercept, result.line.slope)
    assert_close([each.value for each in line], list(values["recalibration"]["coef"].values()), **case["tolerance"])
    assert_close(
        [each.standard_error() for each in line], list(values["recalibration"]["se"].values()), **case["tolerance"]
    )


def test_the_lectures_brier_score():
    case = reference("worked-examples", "brier_and_spiegelhalter")
    result, values = evaluate(pl.DataFrame(case["inputs"]), "y", "p"), case["values"]
    ours = [result.metrics[name].estimate for name in ("brier", "observed_to_expected", "spiegelhalter_z")]
    assert_close(
        [*ours, result.spiegelhalter_p],
        [values[key] for key in ("brier", "oe_ratio", "z", "p_two_sided")],
        **case["tolerance"],
    )


@pytest.mark.parametrize("model", "ab")
def test_the_lectures_two_models(model):
    case = reference("worked-examples", "discrimination_against_calibration")
    metrics = evaluate(pl.DataFrame(case["inputs"]), "y", f"model_{model}").metrics
    expected = [case["values"][f"{name}_{model}"] for name in ("auc", "brier")]
    assert_close([metrics["c_statistic"].estimate, metrics["brier"].estimate], expected, **case["tolerance"])


def test_the_lectures_mortality_ratios():
    case = reference("worked-examples", "standardised_mortality_ratios")
    ours = [
        parts(poisson_ratio(*pair)) for pair in zip(case["inputs"]["observed"], case["inputs"]["expected"], strict=True)
    ]
    assert_close(
        ours, np.column_stack([case["values"]["smr"]["right"], case["values"]["exact_ci"]]), **case["tolerance"]
    )


@pytest.mark.parametrize("name", ["calico_c", "calico_h"])
def test_the_lectures_hosmer_lemeshow_tables(name):
    case = reference("worked-examples", name)
    terms, values = (
        chi_square_terms(*(np.array(case["inputs"][key]) for key in ("n", "observed", "expected"))),
        case["values"],
    )
    assert_close(terms, values["terms"]["right"], **case["tolerance"])
    assert_close(
        [chi_square_p(terms.sum(), df) for df in (8, 10)], [values["p_df8"], values["p_df10"]], **case["tolerance"]
    )


def test_the_lectures_p_value():
    case = reference("worked-examples", "hosmer_lemeshow_p_value")
    assert_close(chi_square_p(**case["inputs"]), case["values"]["p"]["right"], **case["tolerance"])
