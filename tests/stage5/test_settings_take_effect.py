"""A documented setting has its effect on every path, or is refused."""

import numpy as np
import polars as pl
import pytest
from support import simulated, study

from chart2model import UserError, compare, predict, run, run_without_labels, update, validate

FOLDS = {"folds": 2}
RULE = study("y", ["x"], validation=FOLDS, method="rule", all=["x >= 0.5"])
PHENORM = {"method": "phenorm", "silver": ["codes"], "utilisation": "notes", "predictors": ["other"]}
TIMED = {"column": "event", "time": "time", "horizon": 300}


@pytest.fixture(scope="module")
def table():
    base, random = simulated(400), np.random.default_rng(1)
    time, died = random.exponential(400 * np.exp(-base["x"].to_numpy())), random.exponential(500, 400)
    return base.with_columns(
        time=np.ceil(np.minimum(time, died)),
        event=(time < died).astype(int),
        status=np.where(time < died, 1, random.choice([0, 2], 400)),
        site=random.choice(["A", "B", "C"], 400),
        grade=random.integers(0, 3, 400),
        codes=random.poisson(1 + 6 * base["y"].to_numpy()),
        other=random.poisson(2, 400),
        notes=random.poisson(10, 400),
    )


@pytest.fixture(scope="module")
def with_gaps(table):
    return table.with_columns(pl.when(pl.col("notes") > 7).then("x").alias("x"))


def fitted(table, **sections):
    return run(study("y", ["x"], validation=FOLDS) | sections, data=table)


def ppv_and_sensitivity(table):
    flagged, cases = (table["x"] >= 0.5).fill_null(False), table["y"] == 1
    return pytest.approx([(flagged & cases).sum() / flagged.sum(), (flagged & cases).sum() / cases.sum()])


def quoted(found):
    return [found["metrics"][name]["estimate"] for name in ("ppv", "sensitivity")]


@pytest.mark.parametrize("asked", [{"plan": {"ppv": 0.2}}, {"evaluation": {"needs": {"ppv": 0.2}}}])
def test_a_need_is_judged_on_the_rule_as_written(with_gaps, asked):
    results = run(RULE | asked, data=with_gaps)
    assert predict(results.model, with_gaps)["class"].to_list() == (with_gaps["x"] >= 0.5).cast(int).to_list()
    found = results.to_dict()["threshold"]
    assert quoted(found) == ppv_and_sensitivity(with_gaps) and found["needs"]["ppv"]["verdict"] == "met"


def test_a_rule_is_validated_as_a_rule_and_stays_one_when_updated(with_gaps):
    model, new = run(RULE, data=with_gaps.head(200)).model, with_gaps.tail(200)
    for each in (model, update(model, new, "intercept").model):
        assert quoted(validate(each, new).to_dict()["threshold"]) == ppv_and_sensitivity(new)
        assert predict(each, new)["class"].to_list() == (new["x"] >= 0.5).cast(int).to_list()


def test_an_updated_score_keeps_its_points(table, tmp_path):
    path = tmp_path / "score.toml"
    path.write_text('method = "points"\noutcome.column = "y"\ncoefficients."x > 0" = 2\nrisks = { 0 = 0.1, 2 = 0.3 }')
    assert predict(update(path, table, "slope").model, table)["points"].to_list() == [2 * (x > 0) for x in table["x"]]


def test_an_updated_model_reads_the_outcome_as_its_update_did(table):
    model, reversed_here = fitted(table).model, table.with_columns(y=1 - pl.col("y"))
    updated = update(model, reversed_here, "slope", event="0").model
    assert validate(updated, reversed_here).metrics["calibration_slope"].estimate == pytest.approx(1)


def test_an_update_keeps_competing_events_and_other_horizons(table):
    model = fitted(table, outcome=TIMED | {"other_horizons": [77]}).model
    reading = {"outcome": "status", "event": "1", "competing": ["2"]}
    updated, at_77 = (update(model, table, "refit", horizon=each, **reading).model for each in (None, 77))
    assert predict(updated, table, horizon=77)["risk"].to_list() == pytest.approx(predict(at_77, table)["risk"])
    assert validate(updated, table).metrics["auc"] == validate(updated, table, **reading).metrics["auc"]


def test_an_update_claims_no_sensitivity_when_a_stratum_was_not_reviewed(table):
    model, partly = fitted(table).model, table.with_columns(pl.when(pl.col("site") != "A").then("y").alias("y"))
    with pytest.raises(UserError, match="sensitivity is unknown"):
        update(model, partly, "slope", stratum="site", goal="sensitivity=0.9")
    found = update(model, partly, "slope", stratum="site", threshold=0.3).to_dict()
    assert found["threshold"]["metrics"]["sensitivity"]["estimate"] is None
    assert any("no chance of being reviewed" in note for note in found["notes"])


def test_a_measurement_has_no_threshold_to_update(table):
    with pytest.raises(UserError, match="continuous"):
        update(fitted(table, outcome={"column": "time"}).model, table, threshold=0.3)


def test_wald_intervals_reach_the_sites_that_are_left_out(table):
    data, asked = {"predictors": ["x"], "site": "site"}, {"intervals": "wald", "test_sites": ["A"]}
    found, at_a = fitted(table, data=data, evaluation=asked).to_dict(), pl.col("site") == "A"
    alone = validate(fitted(table.filter(~at_a)).model, table.filter(at_a), intervals="wald").metrics["c_statistic"]
    for group in (found["sites"]["each"][0], found["held_back"][0]):
        assert group["metrics"]["c_statistic"] == pytest.approx(alone.to_dict())


def test_a_learner_keeps_its_own_seed_and_preprocessing(table):
    def stacked(learner):
        model = {"method": "super-learner", "folds": 2, "preprocess": False, "learners": [learner]}
        return fitted(twins, data={"predictors": ["x", "twin"]}, model=[model]).model

    twins, forest = table.with_columns(twin=pl.col("x") + pl.col("risk") / 10), {"method": "forest", "trees": 10}
    first, second = (predict(stacked(forest | {"seed": seed}), twins)["risk"] for seed in (1, 2))
    assert not first.equals(second)
    assert stacked({"method": "ridge", "preprocess": True}).names == ["x"]


def test_a_threshold_is_saved_without_labels(table):
    model = run_without_labels({"model": [PHENORM], "evaluation": {"threshold": 0.4}}, data=table).model
    found = predict(model, table)
    assert found["class"].to_list() == (found["risk"] >= 0.4).cast(int).to_list()


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"evaluation": {"across_sites": True}}, "data.site"),
        ({"data": {}, "model": [PHENORM | {"screen": "univariate"}]}, "sees no labels"),
        ({"data": {}, "model": [PHENORM | {"by": "sex"}]}, "Remove by"),
        ({"outcome": {"column": "grade", "levels": [0, 1, 2]}, "model": [{"method": "logistic"}]}, "Remove levels"),
        ({"outcome": {"column": "grade", "levels": [0, 1, 2]}, "model": [{"method": "linear"}]}, "Remove levels"),
        ({"outcome": {"column": "grade", "levels": [0, 1, 2, 3]}}, 'no usable row is "3"'),
    ],
)
def test_what_cannot_take_effect_is_refused(table, sections, message):
    with pytest.raises(UserError, match=message):
        fitted(table, **sections)


def test_compare_leaves_out_rows_of_no_weight(table):
    found = compare(table, "y", "event", weight="grade")
    assert (
        found.overall.metrics
        == compare(table.filter(pl.col("grade") > 0), "y", "event", weight="grade").overall.metrics
    )
    assert f"{(table['grade'] == 0).sum()} rows left out: a weight of zero." in found.notes


@pytest.mark.parametrize("stratum", [{}, {"stratum": "flagged"}])
@pytest.mark.parametrize("model", [RULE["model"], [{}]])
def test_a_study_of_only_flagged_charts_claims_no_sensitivity(table, model, stratum):
    flagged = pl.col("x") >= 0.5
    partly = table.with_columns(pl.when(flagged).then("y").alias("y"), flagged=flagged)
    results = fitted(partly, data={"predictors": ["x"], **stratum}, model=model)
    assert any("no chance of being reviewed" in each for each in results.findings.remarks)
    if rule := results.findings.explanation.rule:
        for metrics in (rule.metrics, rule.if_not_met):
            assert np.isnan(metrics["sensitivity"].estimate)
            assert metrics["ppv"].estimate == pytest.approx(partly["y"].mean())
        assert "unknown" in rule.summary and "nan" not in rule.summary


def test_a_misspelt_competing_event_is_not_taken_as_censoring(table):
    named = table.with_columns(pl.col("status").replace_strict({0: "alive", 1: "relapse", 2: "died"}))
    outcome = TIMED | {"column": "status", "event": "relapse"}
    with pytest.raises(UserError, match="Say what each means"):
        fitted(named.filter(pl.col("status") != "alive"), outcome=outcome | {"competing": ["dead"]})
    model = fitted(named, outcome=outcome | {"competing": ["died"]}).model
    survivors = named.filter(pl.col("status") != "died")
    assert validate(model, survivors).n == len(survivors)
