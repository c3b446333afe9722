"""Thresholds, sampled gold standards, the later study, groups and time, against slow versions and known truth."""

import json
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from chart2model import UserError, correct, evaluate, pool_results, predict, provider_ratios, run, validate
from chart2model.metrics.misclassification import LaterStudy, Proxy, consequences
from chart2model.metrics.predictions import Predictions
from chart2model.metrics.threshold_choice import Goal, best_cut
from chart2model.metrics.thresholds import Thresholds
from chart2model.metrics.usefulness import partial_auc, predictive_values, relative_utility

STUDY = {"data": {"predictors": ["x"]}, "outcome": {"column": "y"}, "model": [{}], "validation": {"bootstrap": 20}}


def scored(size, seed, shift=0.0):
    random = np.random.default_rng(seed)
    x = random.normal(size=size)
    days = [date(2018, 1, 1) + timedelta(int(day)) for day in np.sort(random.integers(0, 1461, size))]
    columns = {"x": x, "risk": expit(2 * x - 1.5), "y": random.random(size) < expit(2 * x - 1.5 + shift)}
    return pl.DataFrame(columns | {"date": days, "unit": random.choice(list("ABCDEF"), size)})


def asked(table, **questions):
    return evaluate(table, "y", "risk", **questions).to_dict()


@pytest.mark.parametrize("goal", ["ppv=0.7", "sensitivity=0.8", "f0.5", "f2", "net-benefit=0.3"])
@given(seed=st.integers(0, 1000))
def test_the_cut_is_the_best_of_all_cuts(goal, seed):
    random = np.random.default_rng(seed)
    risk = random.integers(1, 20, 60) / 20
    y = random.random(60) < risk

    def worth(threshold):
        true, flagged = np.sum(y & (risk >= threshold)), np.sum(risk >= threshold)
        ppv, sensitivity = true / flagged, true / y.sum()
        return {
            "ppv=0.7": sensitivity if ppv >= 0.7 else ppv - 1,
            "sensitivity=0.8": ppv if sensitivity >= 0.8 else -1,
            "f0.5": 1.25 * true / (flagged + 0.25 * y.sum()),
            "f2": 5 * true / (flagged + 4 * y.sum()),
            "net-benefit=0.3": true - (flagged - true) * 3 / 7,
        }[goal]

    best = max(worth(each) for each in np.unique(risk) if np.sum(risk >= each) >= 5)
    assert worth(best_cut(Predictions.of(y, risk), Goal.parse(goal)).threshold) == pytest.approx(best)


def test_an_unreachable_goal_is_said_to_be_so():
    found = asked(scored(2000, 0).with_columns(risk=pl.col("risk").shuffle(1)), goal="ppv=0.9")
    assert (found["threshold"]["reached"], found["threshold"]["needs"]["ppv"]["verdict"]) == (False, "missed")
    assert any("No threshold reaches" in note for note in found["notes"])


def test_a_studys_threshold_is_saved_and_holds_on_fresh_patients(tmp_path):
    results = run(STUDY | {"plan": {"ppv": 0.8, "sensitivity": 0.9}}, tmp_path, data=scored(4000, 1))
    quoted, fresh = json.loads((tmp_path / "results.json").read_text())["threshold"], scored(100_000, 2)
    flagged = predict(tmp_path / "model.json", fresh)["class"] == 1
    assert results.model.threshold == quoted["threshold"]
    assert quoted["metrics"]["ppv"]["lower"] < fresh.filter(flagged)["y"].mean() < quoted["metrics"]["ppv"]["upper"]
    assert "sensitivity of 0.90 is missed" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert validate(results.model, fresh).to_dict()["threshold"]["metrics"]["flagged"]["estimate"] == pytest.approx(
        flagged.mean()
    )


def test_ppv_at_another_prevalence_and_relative_utility():
    y, risk = np.repeat([1, 1, 0, 0], [80, 20, 10, 190]), np.repeat([0.9, 0.1, 0.9, 0.1], [80, 20, 10, 190])
    table = Thresholds.of(Predictions.of(y, risk), np.array([0.2, 0.5]))
    assert [predictive_values(table, each)["ppv"][1].estimate for each in (0.1, 0.01)] == pytest.approx(
        [0.64, 0.139], abs=5e-4
    )
    # Baker's formulas, below the prevalence and above it.
    assert relative_utility(table).estimate == pytest.approx([0.95 - 0.2 * 0.5 * 4, 0.8 - 0.05 * 2 * 1])


def test_partial_auc_equals_scikit_learns_and_its_error_the_scatter():
    samples = [scored(600, seed).with_columns(pl.col("risk").round(2)) for seed in range(150)]
    found = [partial_auc(Predictions.of(each["y"], each["risk"]), 0.8) for each in samples]
    standardised = roc_auc_score(samples[0]["y"], samples[0]["risk"], max_fpr=0.2)
    assert 0.2 * found[0].value == pytest.approx(0.02 + (2 * standardised - 1) * 0.18)
    assert np.mean([each.standard_error() for each in found]) == pytest.approx(
        np.std([each.value for each in found]), rel=0.15
    )


@pytest.mark.parametrize("options", [{"stratum": "flag"}, {}])
def test_sensitivity_is_unknown_where_only_the_flagged_were_reviewed(options):
    table = scored(1000, 3).with_columns(flag=pl.col("risk") >= 0.5).with_columns(y=pl.when("flag").then("y"))
    [row] = asked(table, thresholds=[0.5], **options)["thresholds"]
    assert (row["sensitivity"]["estimate"], row["ppv"]["estimate"]) == (None, pytest.approx(table["y"].mean()))
    with pytest.raises(UserError, match="sensitivity is unknown"):
        asked(table, goal="f1", **options)


def test_the_unreviewed_narrow_the_interval_and_it_covers_the_truth():
    everyone = scored(20_000, 4, shift=0.5)
    found = asked(everyone.with_columns(y=pl.when(pl.int_range(pl.len()) < 300).then("y")), unreviewed=True)[
        "prediction_powered"
    ]
    ours, plain = found["prevalence"], found["prevalence_from_charts_alone"]
    assert ours["lower"] < everyone["y"].mean() < ours["upper"]
    assert ours["upper"] - ours["lower"] < 0.85 * (plain["upper"] - plain["lower"])


def test_the_later_study_by_formula_and_by_simulation():
    near_null = consequences(Proxy.exact(0.8, 0.95), LaterStudy(1000, 0.1, 1.00001), np.random.default_rng(0)).formula
    assert np.log(near_null["odds_ratio"].estimate) / np.log(1.00001 * 0.9 / (1 - 0.100001)) == pytest.approx(
        0.61714, abs=1e-4
    )
    assert 1 / near_null["size_factor"].estimate == pytest.approx(0.46286, abs=1e-4)
    found = asked(scored(5000, 5), later_study={"patients": 1500, "risk": 0.2, "risk_ratio": 1.5})["later_study"]
    for each in (*found["thresholds"], found["probability_as_outcome"]):
        for name, simulated in each["simulated"].items():
            assert simulated == pytest.approx(each["formula"][name]["estimate"], rel=0.1), name


def test_correction_undoes_errors_that_differ_by_exposure():
    risks, sensitivity, specificity = np.array([0.1, 0.2]), np.array([0.7, 0.9]), np.array([0.97, 0.92])
    flagged = risks * sensitivity + (1 - risks) * (1 - specificity)

    def ratio(charts):
        rates = {"sensitivity": sensitivity, "specificity": specificity}
        counts = {name: [(charts * each, charts) for each in rate] for name, rate in rates.items()}
        return correct([(10_000 * each, 10_000) for each in flagged], **counts).effects["risk_ratio"]

    assert ratio(100).estimate == pytest.approx(2)
    assert ratio(100).lower < ratio(10_000).lower < 2 < ratio(10_000).upper < ratio(100).upper
    assert correct([(100, 1000)], ppv=[(40, 50)], npv=[(98, 100)]).prevalences[0].estimate == pytest.approx(0.098)


def test_the_alarm_finds_a_drift_and_the_funnel_an_outlier():
    steady = scored(8000, 6)
    drifted = steady.with_columns(
        y=pl.when(pl.col("date") >= date(2021, 1, 1)).then(scored(8000, 6, 0.8)["y"]).otherwise("y")
    )
    assert asked(steady, date="date")["over_time"]["alarm"] is None
    assert asked(drifted, date="date")["over_time"]["alarm"]["last"].startswith("2021")
    odd = steady.with_columns(y=pl.when(unit="C").then(scored(8000, 6, 0.8)["y"]).otherwise("y"))
    assert [row["name"] for row in asked(odd, provider="unit")["providers"]["each"] if row["signal"] == 2] == ["C"]


def test_censoring_does_not_lower_a_groups_ratio():
    random = np.random.default_rng(7)
    hazard, unit = np.exp(random.normal(-1, 0.7, 12_000)), random.integers(0, 2, 12_000)
    time, lost = random.exponential(1 / hazard), random.exponential(np.where(unit, 1, 20))
    table = pl.DataFrame({"y": time < lost, "time": np.minimum(time, lost), "risk": 1 - np.exp(-hazard), "unit": unit})
    found = asked(table, time="time", horizon=1, provider="unit", by="unit", goal="f1", cuts=[0.3])
    assert [row["ratio"]["estimate"] for row in found["providers"]["each"]] == pytest.approx([1, 1], abs=0.05)
    assert all(row["observed"]["lower"] < row["predicted"] + 0.01 for row in found["risk_groups"])


def test_pooled_files_equal_pooled_rows(tmp_path):
    table = scored(6000, 8)
    for (unit,), rows in table.group_by("unit"):
        (tmp_path / f"{unit}.json").write_text(json.dumps(asked(rows)))
    files, rows = (
        pool_results(sorted(tmp_path.iterdir())).pooled,
        evaluate(table, "y", "risk", site="unit").topics[0].pooled,
    )
    assert {name: each.new_site for name, each in files.items()} == {
        name: pytest.approx(each.new_site, rel=1e-3) for name, each in rows.items()
    }
    with pytest.raises(UserError, match="Give each site once"):
        pool_results([tmp_path / "A.json"] * 2)


def test_a_study_is_tested_on_later_patients_and_other_sites_and_hides_small_groups(tmp_path):
    early, late = scored(3000, 9).head(2200), scored(3000, 10, shift=1).filter(pl.col("date") >= date(2021, 1, 1))
    table = pl.concat([early, late]).with_columns(
        kind=pl.Series(["rare <b>"] * 3 + ["usual", "other"] * 5000).head(2200 + len(late))
    )
    evaluation = {"test_from": "2021-01-01", "test_sites": ["a"], "by": "kind"}
    run(
        STUDY | {"data": {"predictors": ["x"], "site": "unit", "date": "date"}, "evaluation": evaluation},
        tmp_path,
        data=table,
    )
    results = json.loads((tmp_path / "results.json").read_text())
    site, later = results["held_back"]
    assert (site["n"], later["n"]) == (table.filter(unit="A").height, len(late))
    assert later["metrics"]["observed_to_expected"]["lower"] > 1.2
    assert sorted(map(len, results["subgroups"]["kind"]))[:2] == [1, 1]
    assert "rare <b>" not in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_case_mix_shows_what_moved():
    model = run(STUDY, data=scored(3000, 11)).model
    narrow = validate(model, scored(6000, 12).filter(pl.col("x") > 0)).to_dict()
    mix = narrow["case_mix"]
    assert mix["predictors"][0]["difference"] > 0.8
    assert mix["here"]["expected_c"] == pytest.approx(narrow["metrics"]["c_statistic"]["estimate"], abs=0.03)
    assert mix["here"]["expected_c"] < mix["developed"]["expected_c"] - 0.05


def test_few_events_widen_the_default_intervals_and_many_do_not():
    small, large = scored(120, 13), scored(2000, 13)
    ours, wald = (evaluate(small, "y", "risk", intervals=kind).metrics["brier"] for kind in ("default", "wald"))
    assert ours.estimate == wald.estimate
    assert ours.lower <= wald.lower < wald.upper < ours.upper
    assert asked(large)["metrics"] == asked(large, intervals="wald")["metrics"]


def test_the_commands_print_and_report(cli):
    scored(1500, 14).with_columns(old=pl.col("risk").round(1).clip(0.05, 0.95)).write_csv("risks.csv")
    Path("totals.csv").write_text("unit,o,e\nA,30,20\nB,2,9\nC,50,55.5\n")
    further = (
        "--against old --goal f1 --need ppv=0.5 --prevalence 0.01 --cut 0.2 --partial-auc 0.9 --later-study "
        "900,0.1 --by unit"
    )
    commands = {
        f"evaluate risks.csv --outcome y --risk risk {further} --site unit --date date --provider unit": "Funnel plot",
        "providers totals.csv --provider unit --observed o --expected e": "hidden",
        "correct --flagged 125/1000 --sensitivity 80/100 --specificity 190/200": "0.1000",
    }
    for command, expected in commands.items():
        assert cli(*command.split(), "--report", "page.html")[0] == 0
        assert expected in Path("page.html").read_text(encoding="utf-8")
        assert json.loads(cli(*command.split(), "--json")[1])


def test_a_row_of_totals_is_not_a_provider():
    rows = {"name": [*"ABCD", "All"], "o": [10, 20, 30, 15, 75], "e": [12.1, 18.0, 33.3, 11.0, 74.4]}
    found = provider_ratios(pl.DataFrame(rows)[:4], "o", "e", "name").to_frame()
    assert found["estimate"].to_list() == pytest.approx([10 / 12.1, 20 / 18, 30 / 33.3, 15 / 11])
    with pytest.raises(UserError, match="total of all the other"):
        provider_ratios(pl.DataFrame(rows), "o", "e", "name")
