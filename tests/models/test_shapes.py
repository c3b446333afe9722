"""Shrinkage, powers, strata, and outcomes with levels."""

import numpy as np
import polars as pl
import pytest
from support import assert_close, coefficients, explained, simulated, study

from chart2model import UserError, predict, run

TABLE, NAMES = simulated(250, noise=6), ["x", "sex", "noise*"]


@pytest.mark.parametrize("shrink", ["heuristic", "bootstrap"])
def test_shrinkage_scales_every_slope_and_keeps_the_mean_risk(shrink):
    plain, shrunk = explained(TABLE, "y", NAMES), explained(TABLE, "y", NAMES, shrink=shrink)
    factor = shrunk.summary["shrinkage"]
    assert factor == pytest.approx(plain.summary["heuristic_shrinkage"], abs=1e-9 if shrink == "heuristic" else 0.08)
    assert_close(shrunk.model.parameters.estimates[1:], factor * plain.model.parameters.estimates[1:], 1e-9)
    assert predict(shrunk.model, TABLE)["risk"].mean() == pytest.approx(TABLE["y"].mean())


def test_a_power_is_found_and_stays_finite_below_what_was_seen():
    random = np.random.default_rng(1)
    dose = random.lognormal(0, 1, 800)
    table = pl.DataFrame({"dose": dose, "y": 2 * np.log(dose) + random.normal(size=800)})
    model = explained(table, "y", ["dose"], method="linear", polynomials=["dose"]).model
    assert model.parameters.polynomials["dose"].powers == [0]
    predicted = predict(model, pl.DataFrame({"dose": [0.0, 1.0]}))["prediction"]
    assert -12 < predicted[0] < -4
    assert predicted[1] == pytest.approx(0, abs=0.15)


@pytest.mark.parametrize(
    ("keys", "first"), [({"by": "sex"}, pl.col("sex") == "male"), ({"by": "noise0", "cuts": [0]}, pl.col("noise0") < 0)]
)
def test_each_stratum_gets_the_model_that_it_would_get_alone(keys, first):
    table = TABLE.with_columns(TABLE["x"].scatter(range(0, 250, 9), None))
    model = run(study("y", ["x"], validation={"bootstrap": 3}, **keys), data=table).model
    for own in (table.filter(first), table.filter(~first)):
        assert_close(predict(model, own)["risk"], predict(explained(own, "y", ["x"]).model, own)["risk"], 1e-9)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"by": "x"}, "say where to cut"),
        ({"by": "x", "cuts": [2.6]}, "too few patients"),
        ({"polynomials": ["sex"]}, "holds categories"),
        ({"polynomials": ["x"], "splines": {"x": 3}}, "Keep one"),
        ({"keep": 3}, "without a screen"),
        ({"method": "super-learner", "learners": ["forrest"]}, 'Did you mean "forest"'),
        ({"method": "super-learner", "learners": [{"method": "forest", "tree": 5}]}, 'Did you mean "trees"'),
    ],
)
def test_keys_that_cannot_work(keys, message):
    with pytest.raises(UserError, match=message):
        run(study("y", NAMES, **keys), data=TABLE)


def graded(labels):
    return TABLE.with_columns(y=pl.Series(labels).gather(np.searchsorted([-0.7, 0.7], TABLE["x"] + TABLE["noise0"])))


def test_an_order_is_taken_from_numbers_and_never_guessed_from_words():
    fit = explained(graded([2, 9, 10]), "y", ["x"], method="ordinal")
    assert (fit.model.outcome.levels, coefficients(fit)["x"] > 0) == (["2", "9", "10"], True)
    with pytest.raises(UserError, match="nothing gives the order"):
        explained(graded(["mild", "moderate", "severe"]), "y", ["x"], method="ordinal")


@pytest.mark.parametrize("method", ["ordinal", "multinomial"])
def test_an_outcome_level_missing_from_resamples_is_counted(method):
    table = graded([1, 2, 3])
    results = run(study("y", ["x"], method=method), data=table.with_columns(table["y"].scatter(0, 4)))
    absent = results.to_dict()["validation"]["affected"]["absent_outcome"]
    assert f"{absent} of 20 resamples lacked a level of the outcome" in " ".join(results.findings.worries)
    assert_close(predict(results.model, table).select("^risk_.*$").sum_horizontal(), np.ones(250), 1e-12)
