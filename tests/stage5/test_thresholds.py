"""Measures at a threshold, and its choice, against counts made by hand."""

import numpy as np
import polars as pl
import pytest
from support import simulated, study

from chart2model import evaluate, predict, run
from chart2model.metrics.predictions import Predictions
from chart2model.metrics.threshold_choice import Goal, best_cut, choose_threshold


def test_each_measure_of_a_two_by_two_table():
    table = pl.DataFrame({"y": [1] * 30 + [0] * 10 + [1] * 20 + [0] * 40, "risk": [0.8] * 40 + [0.2] * 60})
    [found] = evaluate(table, "y", "risk", thresholds=[0.5], beta=2).to_dict()["thresholds"]
    expected = {"sensitivity": 30 / 50, "specificity": 40 / 50, "ppv": 30 / 40, "npv": 40 / 60, "accuracy": 0.7}
    expected |= {"f1": 60 / 90, "f_beta": 150 / (150 + 4 * 20 + 10), "net_benefit": 0.2}
    assert {name: found[name]["estimate"] for name in expected} == pytest.approx(expected)


def test_sensitivity_allows_for_a_case_that_a_heavy_stratum_may_hide():
    columns = {"y": [1] * 30 + [0] * 10 + [1] * 3 + [0] * 77, "risk": [0.8] * 40 + [0.3] * 40 + [0.05] * 40}
    table = pl.DataFrame(columns | {"w": [1] * 80 + [30] * 40})
    default, wald = (
        evaluate(table, "y", "risk", thresholds=[0.5], weight="w", stratum="risk", intervals=kind).to_dict()[
            "thresholds"
        ][0]["sensitivity"]
        for kind in ("default", "wald")
    )
    assert default["lower"] < 30 / (33 + 30) < wald["lower"]


def test_each_fold_is_classified_by_the_others():
    table, goal = simulated(200), Goal.parse("ppv=0.6")
    y, risk, fold = table["y"].to_numpy() == 1, table["risk"].to_numpy(), np.arange(200) % 10
    cuts = np.array([best_cut(Predictions.of(y[fold != k], risk[fold != k]), goal).threshold for k in range(10)])
    flagged, shares = risk >= cuts[fold], np.array([np.mean(risk[fold != k] >= cuts[k]) for k in range(10)])
    choice = choose_threshold(Predictions.of(y, risk), goal, fold)
    assert choice.measures["sensitivity"].estimate == pytest.approx(flagged[y].mean())
    assert choice.measures["ppv"].estimate == pytest.approx(np.average(y, weights=flagged / shares[fold]))


def test_a_risk_equal_to_the_threshold_is_positive():
    table = simulated(200)
    model = run(study("y", ["sex"], validation={"folds": 2}), data=table).model
    highest = predict(model, table)["risk"].max()
    found = predict(model.model_copy(update={"threshold": highest}), table)
    assert (found["class"] == (found["risk"] == highest)).all()
