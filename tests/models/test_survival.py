"""Times to an event: against slow obvious versions, known truth, and the mistakes that users make."""

import json

import numpy as np
import polars as pl
import pytest
from support import assert_close

from chart2model import UserError, evaluate, init, load_model, predict, run, validate
from chart2model.fitting.follow_up import FollowUp
from chart2model.fitting.sampling import Sampling
from chart2model.metrics.arrays import c_harrell
from chart2model.metrics.observed import Observed
from chart2model.metrics.survival import TimedPredictions


def followed(size, seed, competing=0.0):
    """Hazards of exp(x) / 10 for the event and `competing` for the other. `risk` is the true one by time 8."""
    random = np.random.default_rng(seed)
    x = random.normal(size=size).round(1)
    hazard = np.exp(x) / 10
    times = np.array([random.exponential(20, size), random.exponential(1 / hazard), random.exponential(1, size)])
    times[2] /= competing or 1e-9
    risk = hazard / (hazard + competing) * (1 - np.exp(-8 * (hazard + competing)))
    return pl.DataFrame({"x": x, "time": times.min(axis=0), "status": times.argmin(axis=0), "risk": risk})


def study(validation=None, model=None, **outcome):
    return {
        "data": {"predictors": ["x"]},
        "outcome": {"column": "status", "time": "time", "horizon": 8} | outcome,
        "model": [model or {}],
        "validation": validation or {"bootstrap": 5},
    }


def statistics(table, weight=None, copies=None):
    follow_up = FollowUp.of(table["time"], table["status"] == 1, table["status"] == 2)
    observed = Observed(follow_up, 8, Sampling(len(table), weight, copies=copies))
    return TimedPredictions(observed, table["risk"].to_numpy()).statistics


@pytest.mark.parametrize("seed", range(3))
def test_harrells_c_is_the_weighted_share_of_ordered_pairs(seed):
    table, weights = followed(80, seed).with_columns(pl.col("time").ceil()), np.arange(80) % 3 + 1
    rows = list(zip(table["time"], table["status"], table["x"], weights, strict=True))
    pairs = [
        ((x > other_x) + (x == other_x) / 2, w * other_w)
        for time, event, x, w in rows
        for other_time, other_event, other_x, other_w in rows
        if event and (other_time > time or (other_time == time and not other_event))
    ]
    ours = c_harrell(table["time"], table["status"], table["x"], weight=weights).estimate
    assert ours == pytest.approx(np.average([right for right, _ in pairs], weights=[weight for _, weight in pairs]))
    assert c_harrell(table["time"], table["status"], -table["x"], weight=weights).estimate == pytest.approx(1 - ours)


def test_copies_are_repeated_rows_and_weights_nearly_so():
    table, times = followed(150, 1, 0.05).with_columns(pl.col("time").ceil()), np.arange(150) % 3 + 1.0
    repeated = statistics(table[np.repeat(np.arange(150), times.astype(int))])
    for name, each in statistics(table, copies=times).items():
        assert each.value == pytest.approx(repeated[name].value), name
    for name, each in statistics(table, weight=times).items():
        assert name == "r2_nagelkerke" or each.value == pytest.approx(repeated[name].value), name


def test_with_competing_events_censoring_changes_no_estimate():
    table = followed(40_000, 2, 0.1)
    random, hazard = np.random.default_rng(3), np.exp(table["x"].to_numpy()) / 10
    own, other = random.exponential(1 / hazard), random.exponential(10, len(table))
    complete = statistics(table.with_columns(time=np.minimum(own, other), status=np.where(own < other, 1, 2)))
    for name, each in statistics(table).items():
        if name in ("c_uno", "auc", "brier", "observed_to_expected"):
            assert abs(each.value - complete[name].value) < 5 * each.standard_error(), name
    assert complete["observed_to_expected"].value == pytest.approx(1, abs=0.02)


def test_standard_errors_match_the_spread_under_weights_and_competing_events():
    found = [statistics(followed(400, seed, 0.05), np.arange(400) % 4 + 1.0) for seed in range(150)]
    for name in ("c_harrell", "c_uno", "auc", "brier", "scaled_brier", "observed_to_expected", "calibration_slope"):
        spread = np.std([each[name].value for each in found])
        assert np.mean([each[name].standard_error() for each in found]) == pytest.approx(spread, rel=0.2), name


def test_a_competing_event_is_not_censoring():
    table = followed(4000, 4, 0.1)
    allowed, ignored = (
        predict(run(study(event=1, **keys), data=table).model, table)["risk"].mean()
        for keys in ({"competing": [2]}, {"censored": [0, 2]})
    )
    assert allowed == pytest.approx(table["risk"].mean(), abs=0.02)
    assert ignored > allowed + 0.1


def test_a_difference_between_two_sets_of_risks():
    table = followed(500, 5).with_columns(old=pl.col("risk").shuffle(1))
    keys = {"time": "time", "horizon": 8}
    new, old = (evaluate(table, "status", name, **keys).metrics for name in ("risk", "old"))
    both = evaluate(table, "status", "risk", against="old", **keys).metrics
    for difference, name in (("c_difference", "c_harrell"), ("auc_difference", "auc")):
        assert both[difference].estimate == pytest.approx(new[name].estimate - old[name].estimate)
        assert both[difference].lower > 0


def test_follow_up_that_ends_exactly_at_the_horizon():
    table = followed(600, 6)
    cut = table.with_columns(pl.col("time").clip(upper_bound=8), status=pl.col("status") * (pl.col("time") <= 8))
    whole, short = (evaluate(each, "status", "risk", time="time", horizon=8).metrics for each in (table, cut))
    for name in ("c_uno", "auc", "brier", "observed_to_expected"):
        assert short[name].estimate == pytest.approx(whole[name].estimate), name


@pytest.mark.parametrize(
    ("change", "outcome", "message"),
    [
        ({"time": pl.col("time").ceil().clip(upper_bound=7)}, {}, "last usable horizon is 7"),
        ({"time": pl.col("time") * 1e5}, {}, "no one has the event by the horizon"),
        ({"time": pl.col("time") - 1}, {}, "a negative time"),
        ({"status": pl.int_range(200) % 3}, {}, "competing = "),
        ({"status": pl.int_range(200) % 3}, {"event": 1, "competing": ["two"]}, "competing = "),
        ({"status": pl.col("status") + 1}, {}, "is the event"),
        ({}, {"horizon": None}, "needs both time"),
    ],
)
def test_an_outcome_that_cannot_be_used(change, outcome, message):
    with pytest.raises(UserError, match=message):
        run(study(**outcome), data=followed(200, 7).with_columns(**change))


def test_the_time_is_never_a_predictor():
    results = run(study() | {"data": {"predictors": ["*"]}}, data=followed(200, 7))
    assert results.model.names == ["x", "risk"]
    with pytest.raises(UserError, match="cannot be a predictor"):
        run(study() | {"data": {"predictors": ["x", "time"]}}, data=followed(200, 7))


@pytest.mark.parametrize("method", ["cox", "lasso", "boosting"])
def test_the_baseline_is_right_and_steps_over_no_single_patient(method):
    table = followed(1500, 8)
    model = run(study({"folds": 2}, {"method": method}), data=table).model
    for horizon in (3.3, 8, 15):
        truth = 1 - np.exp(-horizon * np.exp(table["x"]) / 10)
        assert (predict(model, table, horizon=horizon)["risk"] - truth).abs().mean() < 0.035
    baseline = model.parameters.link if method == "boosting" else model.parameters.baseline
    steps = np.histogram(table.filter(status=1)["time"], [0, *baseline.times])[0]
    assert 8 in baseline.times
    assert not {1, 2, 3, 4} & set(steps)
    with pytest.raises(UserError, match="last usable horizon"):
        predict(model, table, horizon=1000)


def test_a_level_with_no_event_gets_a_finite_ratio_and_a_warning():
    table = followed(400, 9).with_columns(
        ward=pl.when((pl.col("status") == 0) & (pl.int_range(400) < 40)).then(pl.lit("b")).otherwise(pl.lit("a"))
    )
    results = run(study() | {"data": {"predictors": ["x", "ward"]}}, data=table).to_dict()
    assert -6 < results["models"]["cox"]["coefficients"]["ward=b"]["estimate"] < -1
    assert "Separation: some values of ward" in " ".join(results["warnings"])


def test_from_init_to_validate_on_the_command_line(cli, tmp_path):
    names = {0: "alive", 1: "relapse", 2: "died"}
    for name, seed in (("a.csv", 1), ("b.csv", 2)):
        followed(400, seed, 0.05).with_columns(pl.col("status").replace_strict(names)).write_csv(name)
    text = init("a.csv", outcome="status", event="relapse", time="time", horizon=8)
    (tmp_path / "s.toml").write_text(text.replace("# competing = [...]", 'competing = ["died"]') + "bootstrap = 5\n")
    assert cli("run", "s.toml", "--out", "r")[0] == 0
    assert load_model("r").outcome.competing == ["died"]
    assert cli("predict", "r", "b.csv", "--out", "p.csv", "--horizon", 5)[0] == 0
    pl.read_csv("b.csv").with_columns(pl.read_csv("p.csv")["risk"]).write_csv("c.csv")
    options = ("--time", "time", "--horizon", 5, "--event", "relapse", "--competing", "died")
    given = json.loads(cli("evaluate", "c.csv", "--outcome", "status", "--risk", "risk", *options, "--json")[1])
    assert given["metrics"] == json.loads(cli("validate", "r", "b.csv", "--horizon", 5, "--json")[1])["metrics"]
    assert_close(given["metrics"]["auc"]["estimate"], validate("r", "b.csv", horizon=5).metrics["auc"].estimate, 0)
    assert "Harrell’s C" in cli("validate", "r", "b.csv")[1]
    status, _, error = cli("evaluate", "c.csv", "--outcome", "status", "--risk", "risk", "--time", "time")
    assert (status, "--horizon" in error) == (2, True)
