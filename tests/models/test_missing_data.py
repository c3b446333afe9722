"""Multiple imputation for development, and the separate imputer that predictions use."""

import numpy as np
import polars as pl
import pytest
from support import explained, prepared, study

from chart2model import predict, run
from chart2model.models.imputation import fill_values, multiply_imputed


def gappy(size, seed):
    """The log odds are x + z. x follows z, and is missing more often in those with the outcome."""
    random = np.random.default_rng(seed)
    z = random.normal(size=size)
    x = 0.7 * z + 0.7 * random.normal(size=size)
    y = random.random(size) < 1 / (1 + np.exp(-x - z))
    ward = np.array(["a", "b", "c"])[np.searchsorted([-0.5, 0.5], z + random.normal(0, 0.3, size))]
    table = pl.DataFrame({"x": x, "z": z, "y": y, "ward": ward, "true_x": x, "true_ward": ward})
    return table.with_columns(
        x=pl.when(pl.Series(random.random(size) > 0.25 + 0.3 * y)).then("x"),
        ward=pl.when(pl.Series(random.random(size) > 0.2)).then("ward"),
    )


def slope(table, **keys):
    return explained(table, "y", ["x", "z"], **keys).coefficients[2].value


def test_rubins_intervals_cover_the_truth_where_one_typical_value_is_biased():
    tables = [gappy(500, seed) for seed in range(60)]
    pooled, single = [slope(each, imputations=8) for each in tables], [slope(each) for each in tables]
    assert np.mean([each.estimate for each in pooled]) == pytest.approx(1, abs=0.08)
    assert np.mean([each.lower < 1 < each.upper for each in pooled]) >= 0.88
    assert np.mean([each.estimate for each in single]) > 1.15


def test_imputed_values_are_observed_ones_that_vary_and_follow_the_other_columns():
    table = gappy(600, 1)
    _, rows = prepared(table, "y", ["x", "z", "ward"])
    first, second = multiply_imputed(rows, fill_values(rows, ["x", "z", "ward"], False), 2, 1)
    gaps, x = table["x"].is_null().to_numpy(), first["x"].values
    assert (x[~gaps] == table["x"].drop_nulls().to_numpy()).all()
    assert np.isin(x[gaps], x[~gaps]).all()
    assert (x != second["x"].values)[gaps].mean() > 0.8
    wards, gaps = np.array(rows.predictors["ward"].levels), table["ward"].is_null().to_numpy()
    assert (wards[first["ward"].values.astype(int)] == table["true_ward"].to_numpy())[gaps].mean() > 0.6


def test_predictions_use_an_imputer_that_needs_no_outcome_and_no_other_row():
    table = gappy(800, 2)
    results = run(study("y", ["x", "z", "ward"], validation={"bootstrap": 3}, imputations=4), data=table)
    risks = predict(results.model, table.drop("y"))["risk"]
    assert risks.equals(results.predictions()["risk"])
    row = table["x"].is_null().arg_max()
    assert predict(results.model, table[row])["risk"][0] == risks[row]
    truth = predict(results.model, table.with_columns(x="true_x", ward="true_ward"))["risk"]
    by_median = predict(results.model.model_copy(update={"imputer": {}}), table)["risk"]
    assert (risks - truth).abs().mean() < 0.85 * (by_median - truth).abs().mean()
    assert len(results.model.model_dump_json()) < 8000


@pytest.mark.parametrize("validation", [{"folds": 5}, {"bootstrap": 30}])
def test_the_outcome_does_not_reach_the_rows_that_are_scored(validation):
    """With x nearly all missing, imputing it from the outcome would make a little chance look like a lot."""

    def validated(seed):
        random = np.random.default_rng(seed)
        table = pl.DataFrame({"x": random.normal(size=300), "y": random.random(300) < 0.5})
        table = table.with_columns(x=pl.when(pl.int_range(300) < 30).then(pl.col("x") + 3 * pl.col("y")))
        return run(study("y", ["x"], validation=validation, imputations=3), data=table).performance["c_statistic"]

    assert np.mean([validated(seed).estimate for seed in range(3)]) < 0.63


def test_a_missing_outcome_is_left_out_and_never_imputed():
    table = gappy(300, 3).with_columns(y=pl.when(pl.int_range(300) >= 20).then("y"))
    results = run(study("y", ["x", "z"], validation={"bootstrap": 2}, imputations=2), data=table).to_dict()
    assert (results["n"], results["left_out"]) == (280, {"no outcome": 20})
