"""Data at the edge of arithmetic get an answer or a message, and never a warning."""

import json

import numpy as np
import polars as pl
import pytest
from support import simulated, study

from chart2model import UserError, evaluate, provider_ratios, run

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
TABLE = simulated(120).with_columns(
    time=np.arange(1, 121), day=pl.date_range(pl.date(2020, 1, 1), pl.date(2020, 4, 29), eager=True)
)


@pytest.mark.parametrize("scale", [0, 1e-300])
@pytest.mark.parametrize("timed", [{}, {"time": "time", "horizon": 60}])
def test_with_no_events_expected_there_is_no_ratio(scale, timed):
    found = evaluate(TABLE.with_columns(pl.col("risk") * scale), "y", "risk", date="day", **timed).to_dict()
    assert json.dumps(found, allow_nan=False) and found["metrics"]["observed_to_expected"]["estimate"] is None


def test_weights_that_vanish_beside_the_others_are_left_out():
    found = evaluate(TABLE.with_columns(w=np.repeat([1e-300, 1], 60)), "y", "risk", weight="w")
    assert found.left_out == {"a negligible weight": 60}
    assert found.metrics["c_statistic"] == evaluate(TABLE.tail(60), "y", "risk").metrics["c_statistic"]
    with pytest.raises(UserError, match="119 left out for a negligible weight"):
        evaluate(TABLE.with_columns(w=np.append(1e29, np.ones(119))), "y", "risk", weight="w")


def test_a_predictor_too_small_to_square_is_refused():
    with pytest.raises(UserError, match="larger units"):
        run(study("y", ["x"]), data=TABLE.with_columns(pl.col("x") * 1e-200))


def test_totals_too_large_to_be_counts_are_refused():
    totals = pl.DataFrame({"name": ["a", "b"], "observed": [9e29, 6], "expected": [9e29, 3]})
    with pytest.raises(UserError, match="counts of events"):
        provider_ratios(totals, "observed", "expected", "name")
