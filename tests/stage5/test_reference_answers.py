"""Updating, pooling and reclassification against R's answers on real data."""

import json
from functools import cache

import numpy as np
import polars as pl
import pytest
from support import reference, shared, shared_table

from chart2model import evaluate, load_model, predict, provider_ratios, publish, run, update
from chart2model.metrics.metric import Z
from chart2model.metrics.pooling import SCALES
from chart2model.metrics.proportions import exact_proportion

NAMES = {"original": "original", "intercept": "intercept", "recalibration": "slope", "revision": "refit"}
POOLED = {
    "logit_c": "c_statistic",
    "slope": "calibration_slope",
    "in_the_large": "calibration_intercept",
    "log_oe": "observed_to_expected",
}
METHODS = {"dersimonian_laird": "dersimonian-laird", "reml": "reml", "reml_hartung_knapp": "reml-hartung-knapp"}
PREDICTORS = ["sho", "age", "hig", "dia", "hyp", "hrt", "ttr", "sex"]


@cache
def gusto():
    return shared_table("data/tables/gusto.csv.gz")


def close(case, ours, theirs):
    np.testing.assert_allclose(ours, theirs, **{key: case["tolerance"][key] for key in ("rtol", "atol")})


def published(folder, intercept, coefficients, outcome="day30"):
    lines = [
        f"{name} = {value!r}" if name != "sexfemale" else f"sex = {{ male = 0, female = {value!r} }}"
        for name, value in coefficients.items()
    ]
    (folder / "prior.toml").write_text(
        "\n".join([f"intercept = {intercept!r}", "[outcome]", f'column = "{outcome}"', "[coefficients]", *lines])
    )
    return folder / "prior.toml"


def prior(folder, case):
    coefficients = dict(case["prior_coef"])
    return published(folder, coefficients.pop("(Intercept)"), coefficients), gusto().filter(
        regl=int(case["rows"].split()[-1])
    )


@pytest.mark.parametrize(
    "name", [*(f"region_{region}" for region in range(2, 17)), "shifted_prior", "overfitted_prior"]
)
def test_the_closed_test(tmp_path, name):
    case = reference("updating", name)
    made = update(*prior(tmp_path, case), "auto").update
    assert made.method == NAMES[case["values"]["chosen"]]
    close(case, list(made.tests.values()), case["values"]["closed_test_p"])


@pytest.mark.parametrize(
    ("theirs", "other"), [("intercept", "intercept_update"), ("recalibration", "recalibration"), ("revision", "refit")]
)
def test_each_update(tmp_path, theirs, other):
    case = reference("updating", "region_2")
    updated = update(*prior(tmp_path, case), NAMES[theirs])
    estimates, expected = updated.update.estimates.values(), case["values"][theirs]
    close(case, [each.estimate for each in estimates], list(expected["coef"].values()))
    close(case, [(each.upper - each.estimate) / Z for each in estimates], list(expected["se"].values()))
    package = reference("other-packages", f"update_region2_{other}")
    close(package, updated.model.parameters.estimates, list(package["values"]["updated_coef"].values()))


def check_pooled(case, sites, method):
    for theirs, ours in POOLED.items():
        pooled, expected = sites.pooled[ours], case["values"][theirs][method]
        to_scale = SCALES[pooled.scale][0]
        limits = to_scale(np.array([pooled.mean.estimate, pooled.mean.lower, pooled.mean.upper, *pooled.new_site]))
        close(case, limits, [expected["estimate"], *expected["ci"], *expected["prediction_interval"]])
        close(case, [pooled.standard_error, pooled.tau2, pooled.q], [expected[key] for key in ("se", "tau2", "q")])
        close(case, pooled.i2, expected["i2"])


@pytest.mark.parametrize("method", METHODS)
def test_pooling_over_regions(method):
    table = shared("reference/inputs/gusto-predictions.csv.gz")
    [sites] = evaluate(table, "y", "p_new", site="regl", pooling=METHODS[method]).topics
    check_pooled(reference("pooling", "region1_model_in_regions_2_to_16"), sites, method)


def test_internal_external_validation():
    study = {
        "data": {"site": "regl", "predictors": PREDICTORS},
        "outcome": {"column": "day30"},
        "model": [{}],
        "validation": {"folds": 2},
    }
    [sites] = run(study, data=gusto()).findings.topics
    check_pooled(reference("pooling", "leave_one_region_out"), sites, "reml_hartung_knapp")


@pytest.mark.parametrize("name", ["pima", "gusto"])
def test_categorical_nri(name):
    case = reference("reclassification", name)
    found = evaluate(shared(case["data"]), "y", "p_new", against="p_old", cuts=case["cuts"])
    moves, expected = found.topics[-1].moves, case["values"]["categorical"]
    close(case, moves.tables, [expected["non_cases"]["table"], expected["cases"]["table"]])
    close(
        case,
        [moves.statistics[key].value for key in ("nri_cases", "nri_non_cases", "nri_categorical")],
        [expected[key] for key in ("nri_cases", "nri_non_cases", "nri")],
    )
    close(case, [moves.standard_error, moves.standard_error_under_null], [expected["se"], expected["se_null"]])


@pytest.mark.parametrize("method", ["ipw", "km"])
def test_nri_at_a_horizon(method):
    case = reference("other-packages", f"nri_gbsg_{method}")
    options = {"against": case["old"], "time": "time", "horizon": case["horizon"], "cuts": case["cuts"]}
    rivalry = evaluate(shared(case["data"]), "event", case["new"], **options).topics[-1]
    ours = (
        rivalry.by_kaplan_meier
        if method == "km"
        else {key: each.value for key, each in rivalry.moves.statistics.items()}
    )
    close(
        case,
        [ours[key] for key in ("nri_categorical", "nri_cases", "nri_non_cases")],
        [case["values"][key] for key in ("NRI", "NRI+", "NRI-")],
    )


def test_standardised_mortality_ratios():
    case = reference("worked-examples", "standardised_mortality_ratios")
    table = pl.DataFrame(case["inputs"]).with_row_index("unit")
    ratios = provider_ratios(table, "observed", "expected", "unit").ratios.ratios
    close(case, [each.estimate for each in ratios], case["values"]["smr"]["right"])
    close(case, [[each.lower, each.upper] for each in ratios], case["values"]["exact_ci"])


def four_cases(tmp_path, name):
    case = reference("worked-examples", name)
    intercept, *slopes = case["inputs"]["coef"]
    table = pl.DataFrame([row[1:] for row in case["inputs"]["x"]], list("abc"), orient="row").with_columns(
        y=pl.Series([0, 0, 0, 1])
    )
    return case, published(tmp_path, intercept, dict(zip("abc", slopes, strict=True)), "y"), table


@pytest.mark.parametrize("name", ["four_cases_original", "four_cases_covariate_recalibration"])
def test_the_lectures_equations(tmp_path, name):
    case, model, table = four_cases(tmp_path, name)
    close(case, predict(model, table)["risk"], case["values"]["risks"]["right"])


def test_the_lectures_intercept_recalibration(tmp_path):
    case, model, table = four_cases(tmp_path, "four_cases_intercept_recalibration")
    many = pl.concat([table] * 5)
    updated = update(model, many, "lecture-intercept").model
    close(case, updated.parameters.intercept, case["values"]["new_intercept"]["right"])
    close(case, predict(updated, table)["risk"], case["values"]["risks"]["right"])
    likeliest = case["values"]["other_readings"]["third_coefficient_1.5"]["maximum_likelihood"]
    close(case, update(model, many, "intercept").model.parameters.intercept, likeliest)


def test_the_lectures_slope_recalibration(tmp_path):
    case, model, table = four_cases(tmp_path, "four_cases_intercept_recalibration")
    update(
        model,
        pl.concat([table] * 5 + [table.with_columns(y=1 - pl.col("y"))] * 2),
        "lecture-slope",
        tmp_path / "new.json",
    )
    case, document = (
        reference("worked-examples", "four_cases_slope_recalibration"),
        json.loads((tmp_path / "new.json").read_text()),
    )
    document["parameters"]["slope"], document["parameters"]["outer"]["intercept"] = (
        case["inputs"]["slope"],
        case["inputs"]["intercept"],
    )
    (tmp_path / "new.json").write_text(json.dumps(document))
    close(case, predict(load_model(tmp_path / "new.json"), table)["risk"], case["values"]["risks"]["right"])


def test_the_categorical_nri_of_nricens():
    case = reference("other-packages", "nri_pima")
    table = shared_table(case["data"])
    moves = evaluate(table, "y", case["new"], against=case["old"], cuts=case["cuts"]).topics[-1].moves
    theirs = case["values"]
    close(
        case, [metric.estimate for metric in moves.metrics.values()], [theirs[key] for key in ("NRI", "NRI+", "NRI-")]
    )
    close(case, np.triu(moves.tables[1], 1).sum() / moves.tables[1].sum(), theirs["Pr(Up|Case)"])


def test_the_seminars_nri_adds_the_two_net_shares():
    case = reference("worked-examples", "net_reclassification")
    for kind, (of_cases, of_others) in case["inputs"].items():
        # A thousand of each, of whom the net share moves across the cut.
        moves = [np.sign(share) * (np.arange(1000) < round(1000 * abs(share))) for share in (of_cases, -of_others)]
        move = np.concatenate(moves)
        table = pl.DataFrame(
            {"y": np.arange(2000) < 1000, "old": 0.4 + 0.2 * (move < 0), "new": 0.4 + 0.2 * (move > 0)}
        )
        found = evaluate(table, "y", "new", against="old", cuts=[0.5]).metrics[f"nri_{kind}"]
        close(case, found.estimate, case["values"][kind]["right"])


def test_the_lectures_event_rates():
    case = reference("worked-examples", "event_rates")
    given = case["inputs"]
    for name, events, sizes in (("local", "local_deaths", "local_cases"), ("model", "model_outcomes", "model_samples")):
        percents = [100 * exact_proportion(*each).estimate for each in zip(given[events], given[sizes], strict=True)]
        close(case, percents, case["values"][f"{name}_percent"]["right"])


def test_the_seminars_integer_points(tmp_path):
    case = reference("worked-examples", "integer_points")
    items = "".join(f"item{at} = {{ yes = {value} }}\n" for at, value in enumerate(case["inputs"]["coef"]))
    (tmp_path / "model.toml").write_text(f'intercept = 0\n[outcome]\ncolumn = "y"\n[coefficients]\n{items}')
    publish(tmp_path / "model.toml", tmp_path / "out", factor=case["inputs"]["scale"])
    points = pl.read_csv(tmp_path / "out/points.csv").filter(method="scaled")["points"]
    assert points.to_list()[1::2] == case["values"]["points"]["right"]


def test_the_seminars_wells_score(tmp_path):
    case = reference("worked-examples", "wells_score")
    items = {f"item{at}": points for at, points in enumerate(case["inputs"]["points"])}
    listed = "".join(f"{name} = {points}\n" for name, points in items.items())
    text = f'method = "points"\nintercept = -4\nper_point = 0.5\n[outcome]\ncolumn = "y"\n[coefficients]\n{listed}'
    (tmp_path / "wells.toml").write_text(text)
    total = predict(tmp_path / "wells.toml", pl.DataFrame({name: ["yes"] for name in items}))["points"]
    assert total.item() == case["values"]["total"]["right"]
