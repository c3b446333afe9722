"""Pre-processing, screens, sparse predictors, and what the learners save."""

import json

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array
from support import ROOT, assert_close, explained, prepared, simulated, study

from chart2model import UserError, c_statistic, load_model, predict, run
from chart2model.models.column import SparseBlock

TABLE = simulated(400, noise=12)
UNTIDY = TABLE.with_columns(
    rare=pl.int_range(400) < 8, copy=-3 * pl.col("x") + pl.col("noise0") / 10, local=pl.col("risk") > 0.3
)
NAMES, DATA = ["x", "sex", "rare", "copy", "local"], {"unavailable": ["local"]}


def test_a_learner_drops_what_is_flat_repeated_or_unavailable_and_says_why():
    fit = explained(UNTIDY, "y", NAMES, DATA, method="forest", trees=20)
    assert fit.dropped == {
        "rare": "one value in at least 98% of rows",
        "local": "unavailable at the target sites",
        "copy": "correlated above 0.98 with x",
    }
    assert fit.model.names == ["x", "sex"]
    assert (
        explained(UNTIDY.with_columns(pl.col("y").shuffle(1)), "y", NAMES, DATA, method="boosting").dropped
        == fit.dropped
    )


@pytest.mark.parametrize("method", ["logistic", "ridge"])
def test_a_regression_keeps_what_the_user_chose_but_not_what_is_automatic(method):
    assert explained(UNTIDY, "y", NAMES, DATA, method=method).model.names == NAMES
    assert list(explained(UNTIDY, "y", NAMES, {"automatic": ["rare"]}, method=method).dropped) == ["rare"]


@pytest.mark.parametrize("screen", ["univariate", "lasso", "importance"])
def test_a_screen_finds_the_signal(screen):
    names = explained(TABLE, "y", ["noise*", "x"], screen=screen, keep=3).model.names
    assert "x" in names
    assert len(names) <= 3


@pytest.mark.parametrize("method", ["forest", "boosting", "neural-network", "svm", "additive"])
def test_a_learner_finds_a_curve_that_a_line_cannot(method):
    random = np.random.default_rng(1)
    x = random.normal(size=(2, 1600))
    table = pl.DataFrame({"a": x[0], "b": x[1], "y": random.random(1600) < 1 / (1 + np.exp(2 - 2 * x[0] ** 2))})
    risk = predict(explained(table[:600], "y", ["a", "b"], method=method).model, table[600:])["risk"]
    assert c_statistic(table["y"][600:], risk).estimate > 0.78


@pytest.mark.parametrize("keys", [{"method": "forest", "trees": 15}, {"method": "boosting", "depth": 6}])
def test_every_leaf_holds_five_patients_and_no_cut_is_a_patients_value(keys):
    table = pl.concat([TABLE[:120]] * 4).with_columns(pl.col("noise0") * 1.2345)
    saved = explained(table, "y", ["risk", "noise0"], {"id": "id"}, **keys).model.parameters
    values = table.select(saved.predictors).unique().to_numpy()

    def smallest_leaf(node, patients):
        if not saved.left[node]:
            return len(patients)
        assert saved.number[node] not in values
        low = patients[:, saved.column[node]] <= saved.number[node]
        return min(smallest_leaf(saved.left[node], patients[low]), smallest_leaf(saved.left[node] + 1, patients[~low]))

    assert 5 <= min(smallest_leaf(root, values) for root in saved.roots) < 60


@pytest.mark.parametrize("method", ["svm", "neural-network"])
def test_a_networks_size_does_not_grow_with_the_rows(method):
    keys = {"method": method} | ({"kernel": "radial"} if method == "svm" else {})
    few, many = (explained(simulated(size), "y", ["x", "sex"], **keys).model.parameters for size in (150, 900))
    assert [np.shape(each.weights) for each in few.layers] == [np.shape(each.weights) for each in many.layers]


@pytest.mark.parametrize("loss", ["log-loss", "auc", "average-precision", "squared-error"])
def test_the_super_learner_favours_the_learner_with_the_signal(loss):
    learners = [{"method": "logistic", "name": name, "predictors": [name]} for name in ("noise0", "x")]
    keys = {"method": "super-learner", "learners": learners, "loss": loss}
    mixed, single = (explained(TABLE, "y", ["x", "noise0"], **keys, discrete=each) for each in (False, True))
    assert mixed.tuned == {"folds": 20}
    assert mixed.members[1].weight > 0.5
    assert sum(each.weight for each in mixed.members) == pytest.approx(1)
    assert predict(single.model, TABLE)["risk"].equals(predict(explained(TABLE, "y", ["x"]).model, TABLE)["risk"])


def test_the_super_learner_pairs_learners_with_screeners_and_names_those_that_fail():
    keys = {"learners": ["logistic", "lasso"], "screeners": ["all", "univariate"], "folds": 3}
    fit = explained(simulated(60, noise=70), "y", ["x", "noise*"], method="super-learner", **keys)
    after = " after the univariate screen"
    assert [each.name for each in fit.members] == [f"logistic{after}", "lasso", f"lasso{after}"]
    assert fit.concerns == ["These learners could not be fitted, and were left out: logistic."]


@pytest.mark.parametrize(
    "keys", [{"method": "lasso", "penalty": 0.01}, {"method": "boosting"}, {"screen": "univariate"}]
)
def test_sparse_predictors_give_the_model_that_dense_ones_do(keys, tmp_path):
    random = np.random.default_rng(2)
    counts = random.poisson(np.outer(1 + 2 * TABLE["y"], np.geomspace(0.002, 0.1, 12)))
    names = [f"code{number}" for number in range(12)]
    table = TABLE.with_columns(TABLE["y"].scatter(0, None))
    settings = study("y", ["x", "code*"], {"automatic": ["code*"], "numeric": ["code*"]}, {"folds": 3}, **keys)
    whole = table.hstack(pl.DataFrame(counts, names))
    dense, sparse = (
        run(settings, data=whole),
        run(settings, tmp_path, data=table, block=SparseBlock(names, csr_array(counts))),
    )
    assert sparse.findings.explanation.dropped == dense.findings.explanation.dropped != {}
    assert_close(predict(tmp_path, whole)["risk"], predict(dense.model, whole)["risk"], 1e-4)
    assert_close(sparse.performance["brier"].estimate, dense.performance["brier"].estimate, 1e-3)


def test_the_units_of_a_measurement_change_no_elastic_net():
    table = TABLE.with_columns(y=pl.col("x") + pl.col("noise0"))
    one, other = (
        predict(
            explained(table.with_columns(pl.col("y") * k), "y", ["x", "noise1*"], method="elastic-net").model, table
        )
        for k in (1, 1000)
    )
    assert_close(1000 * one["prediction"], other["prediction"], 1e-5)


@pytest.mark.parametrize("method", ["forest", "super-learner"])
def test_the_seed_and_not_the_workers_decides_a_learner(method):
    keys = {"trees": 20} if method == "forest" else {"folds": 2, "learners": ["boosting", "neural-network"]}
    settings = study("y", ["x", "sex"], validation={"folds": 3}, method=method, **keys)
    one, three, reseeded = (run(settings, data=TABLE, **each) for each in ({"workers": 1}, {"workers": 3}, {"seed": 2}))
    assert one.to_dict() == three.to_dict()
    assert one.model.parameters != reseeded.model.parameters


@pytest.mark.parametrize(
    "damage",
    [
        lambda saved: saved["left"].__setitem__(1, 1),
        lambda saved: saved["column"].__setitem__(0, 9),
        lambda saved: saved["number"].pop(),
        lambda saved: saved["predictors"].append("absent"),
    ],
)
def test_damaged_trees_are_refused(damage, tmp_path):
    recipe, rows = prepared(TABLE, "y", ["x"], method="forest", trees=10)
    document = recipe.fit(rows).model.model_dump(mode="json")
    damage(document["parameters"])
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(UserError, match="damaged"):
        load_model(tmp_path)


@pytest.mark.parametrize("name", ["cox", "ensemble", "ordinal", "phenorm"])
def test_stored_models_still_give_their_predictions(name):
    stored = ROOT / "tests/stored/version-1/methods"
    rows = pl.read_csv(stored / "rows.csv")
    assert_close(predict(stored / f"{name}.json", rows).select("^risk.*$").to_series(), rows[name], 1e-9)
