"""Choosing among models, and keeping the headline honest."""

import numpy as np
import polars as pl
import pytest
from support import simulated, study

from chart2model import run

TABLE = simulated(400, noise=4)


def compared(models, table=TABLE, data=None, **more):
    names = ["x", "sex", "noise*", *(["near"] if "near" in table else [])]
    return run(study("y", names, data, {"folds": 5}) | {"model": models} | more, data=table)


def test_the_simplest_that_is_not_clearly_worse_is_kept_unless_the_user_says():
    models = [
        {"name": "useless", "predictors": ["noise0"]},
        {"name": "both", "predictors": ["x", "sex"]},
        {"name": "one", "predictors": ["x"]},
    ]
    results = compared(models).to_dict()
    found = results["comparison"]["models"]
    assert (results["chosen"], found["useless"]["clearly_worse"]) == ("one", True)
    assert found["one"]["loss_difference"]["lower"] < 0 < found["one"]["loss_difference"]["estimate"]
    assert 'uses 1 predictor in place of 2, and is not clearly worse than "both"' in results["comparison"]["reason"]
    assert compared(models, simulated(4000, noise=1)).chosen == "both"
    overruled = compared(models, choose="both")
    assert (overruled.model.names, overruled.to_dict()["comparison"]["recommended"]) == (["x", "sex"], "one")


def test_a_model_that_needs_no_notes_is_preferred(tmp_path):
    models = [{"name": "text", "predictors": ["x"]}, {"name": "coded", "predictors": ["near", "noise0"]}]
    table = TABLE.with_columns(near=pl.col("x") + pl.col("noise1") / 4)
    results = compared(models, table, {"sources": {"notes": ["x"]}})
    assert results.chosen == "coded"
    assert results.to_dict()["comparison"]["models"]["text"]["needs"] == ["notes"]
    results.save(tmp_path)
    assert "does not need notes" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_choosing_among_many_useless_models_flatters_the_winner_but_not_the_headline():
    models = [{"name": f"m{number}", "predictors": [f"noise{number}"]} for number in range(10)]
    runs = [compared(models, simulated(120, seed, noise=10)).to_dict() for seed in range(8)]
    winners = np.mean([each["models"][each["chosen"]]["validated"]["c_statistic"]["estimate"] for each in runs])
    assert np.mean([each["performance"]["c_statistic"]["estimate"] for each in runs]) < 0.54 < 0.57 < winners


@pytest.mark.parametrize(
    ("table", "outcome", "expected"),
    [
        (TABLE[:250], {"column": "y"}, ["logistic", "lasso", "additive", "forest", "boosting"]),
        (simulated(80, noise=30), {"column": "y"}, ["ridge", "lasso", "forest", "boosting"]),
        (TABLE[:150], {"column": "y", "time": "risk", "horizon": 0.4}, ["cox", "lasso", "additive", "boosting"]),
    ],
)
def test_a_study_with_no_model_gets_a_library_that_suits_it(table, outcome, expected):
    data = {"predictors": ["x", "sex", "noise*"], "unavailable": ["sex"]}
    results = run({"data": data, "outcome": outcome, "validation": {"folds": 2}}, data=table).to_dict()
    assert list(results["models"]) == expected
    assert not any("sex" in each["predictors"] for each in results["models"].values())


def test_a_forest_is_cross_validated_by_default_and_a_bootstrap_of_it_is_called_too_high():
    settings = study("y", ["noise*"], validation={"seed": 1}, method="forest", trees=30)
    usual, forced = run(settings, data=TABLE), run(settings | {"validation": {"bootstrap": 10}}, data=TABLE)
    assert (usual.to_dict()["validation"]["method"], usual.findings.alarms) == ("cross-validation", [])
    assert usual.performance["c_statistic"].lower < 0.5 < forced.performance["c_statistic"].estimate
    assert "The bootstrap flatters" in forced.to_dict()["warnings"][0]


@pytest.mark.parametrize(
    "leak",
    [
        pl.col("y") * 5 + pl.col("noise0"),
        pl.when(pl.col("y") == 1).then("noise0"),
        pl.when((pl.col("y") == 1) & (pl.col("noise0") < 0.7)).then(pl.lit("morgue")).otherwise(pl.lit("home")),
    ],
)
def test_a_predictor_that_gives_the_outcome_away_opens_the_report(leak, tmp_path):
    settings = study("y", ["x", "sex", "leak"], validation={"folds": 2}, method="lasso")
    results = run(settings, tmp_path, data=TABLE.with_columns(leak=leak))
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert results.to_dict()["leakage"] == ["leak"]
    assert html.index("Possible leakage: leak") < html.index('class="lead"')


def test_risks_from_more_patients_are_more_stable():
    few, many = (run(study("y", ["x", "sex"]), data=simulated(size)) for size in (150, 2400))
    assert 2.5 < few.to_dict()["instability"]["mean"] / many.to_dict()["instability"]["mean"] < 6
    assert few.predictions()["instability"].mean() == pytest.approx(few.to_dict()["instability"]["mean"], rel=0.01)


def test_a_measurement_cut_in_two_gives_it_away():
    table = TABLE.with_columns(y=pl.col("x") + pl.col("noise0")).with_columns(low=pl.col("y") < -1)
    assert run(study("y", ["x", "sex", "low"], method="linear"), data=table).to_dict()["leakage"] == ["low"]
