"""What must hold for every method, with every type of outcome that it takes."""

import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from support import assert_close

from chart2model import UserError, load_model, predict, run, validate, write_report
from chart2model.models.methods import METHODS
from chart2model.study.cohort import read_cohort
from chart2model.study.file import parse_study

NAMES = ["x", "z", "ward", "noise"]
OUTCOMES = {
    "binary": {"column": "y"},
    "time-to-event": {"column": "status", "time": "days", "horizon": 400, "event": 1, "competing": [2]},
    "continuous": {"column": "value"},
    "ordinal": {"column": "grade", "levels": ["low", "middle", "high"]},
    "multinomial": {"column": "grade", "type": "multinomial"},
}
QUICK = {
    "forest": {"trees": 40},
    "super-learner": {"folds": 3, "learners": ["lasso", {"method": "boosting", "depth": 2}]},
}
SUPERVISED = {name: each.recipe for name, each in METHODS.items() if name not in ("phenorm", "rule")}
PAIRS = [(method, kind) for method, recipe in SUPERVISED.items() for kind in recipe.outcomes]


def patients(size, seed):
    random = np.random.default_rng(seed)
    x, z, ward = random.normal(50, 10, size), random.normal(size=size), random.choice(["a", "b", "c"], size)
    score = (x - 50) / 8 + 0.7 * z + 0.6 * (ward == "b")
    times = np.array([random.exponential(600 * np.exp(-score)), random.exponential(3000, size)])
    times = np.vstack([random.uniform(100, 1500, size), times])
    latent = score + random.logistic(size=size)
    return pl.DataFrame(
        {
            "id": np.arange(size),
            "x": x,
            "z": pl.Series(np.where(random.random(size) < 0.1, np.nan, z), nan_to_null=True),
            "ward": ward,
            "noise": random.normal(size=size),
            "w": random.choice([1.0, 3.0], size),
            "y": latent > 0.5,
            "value": 3000 + 400 * (score + random.normal(size=size)),
            "grade": np.array(["low", "middle", "high"])[np.searchsorted([-0.5, 1], latent)],
            "days": np.ceil(times.min(axis=0)),
            "status": times.argmin(axis=0),
        }
    )


TABLE, NEW = patients(300, 1), patients(500, 2)


def study(method, kind, data=None, validation=None, **keys):
    return {
        "data": {"predictors": NAMES, "id": "id", **(data or {})},
        "outcome": OUTCOMES[kind],
        "model": [{"method": method, **QUICK.get(method, {}), **keys}],
        "validation": validation or {"folds": 3},
    }


def numbers(frame):
    return frame.select(pl.col("^(risk.*|prediction)$"))


def rank(metrics):
    return metrics["c_harrell" if "c_harrell" in metrics else "c_statistic"].estimate


@pytest.mark.parametrize(("method", "kind"), PAIRS)
def test_it_learns_is_saved_and_is_validated(method, kind, tmp_path):
    results = run(study(method, kind, {"weight": "w"}), data=TABLE)
    (tmp_path / "model.json").write_text(json.dumps(results.model.model_dump(mode="json"), allow_nan=False))
    model = load_model(tmp_path)
    assert numbers(predict(model, TABLE)).equals(numbers(results.predictions()))
    together = numbers(predict(model, NEW))
    assert pl.concat(numbers(predict(model, NEW[row])) for row in range(4)).equals(together[:4])
    external = validate(model, NEW).metrics
    assert rank(external) > 0.66
    assert abs(rank(external) - rank(results.performance)) < 0.09
    assert 0.6 < external["calibration_slope"].estimate < 1.9
    assert next(iter(results.to_dict()["models"][method]["importance"])) == "x"


@pytest.mark.parametrize("method", SUPERVISED)
def test_weights_count_and_their_scale_does_not(method):
    kind = SUPERVISED[method].outcomes[0]

    def predictions(weights):
        found = read_cohort(parse_study(study(method, kind, {"weight": "w"}), "study"), TABLE.with_columns(w=weights))
        return found.recipes[0].fit(found.rows).risk(found.rows).reshape(len(TABLE), -1)

    high = {"time-to-event": pl.col("status") == 1, "continuous": pl.col("value") > 3000, "binary": pl.col("y")}
    tilted = 1 + 4 * high.get(kind, pl.col("grade") == "high")
    assert_close(predictions(tilted), predictions(1024 * tilted), 1e-9)
    plain = predictions(pl.lit(1))
    assert (np.abs((predictions(tilted) - plain).mean(axis=0)) / plain.std(axis=0)).max() > 0.2


@pytest.mark.parametrize(
    ("method", "kind", "keys"),
    [
        ("cox", "time-to-event", {"imputations": 3, "select": "backward", "splines": {"x": 3}}),
        ("linear", "continuous", {"polynomials": ["x"], "shrink": "heuristic"}),
        ("ordinal", "ordinal", {"imputations": 2, "shrink": "heuristic"}),
        ("multinomial", "multinomial", {"select": "both", "imputations": 2}),
        ("logistic", "binary", {"by": "x", "cuts": [50], "screen": "univariate", "keep": 3}),
        ("super-learner", "binary", {"loss": "auc"}),
    ],
)
def test_the_reports(method, kind, keys, tmp_path):
    validation = None if method == "super-learner" else {"bootstrap": 4}
    results = run(study(method, kind, validation=validation, **keys), tmp_path, data=TABLE)
    assert numbers(predict(tmp_path, TABLE)).equals(numbers(pl.read_csv(tmp_path / "patients/predictions.csv")))
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert f"{rank(results.performance):.3f}" in html
    assert "How stable each patient’s prediction is" in html
    assert ">nan" not in html
    external = validate(tmp_path, NEW)
    write_report(external, tmp_path / "external.html")
    assert f"{rank(external.metrics):.3f}" in (tmp_path / "external.html").read_text(encoding="utf-8")
    assert json.loads(json.dumps(external.to_dict(), allow_nan=False))["n"] == 500


def test_a_saved_model_predicts_with_neither_scikit_learn_nor_numba(tmp_path):
    learners = ["svm", {"method": "forest", "trees": 20}]
    model = run(study("super-learner", "binary", learners=learners, loss="auc"), data=TABLE).model
    (tmp_path / "model.json").write_text(model.model_dump_json())
    NEW.write_csv(tmp_path / "new.csv")
    code = "import sys, chart2model; chart2model.predict('.', 'new.csv'); print({'sklearn', 'numba'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("method", "kind", "message"),
    [
        ("cox", "binary", "Add time and horizon"),
        ("logistic", "time-to-event", "this one is time-to-event"),
        ("forest", "ordinal", "this one is ordinal"),
        ("logistic", "continuous", "where two are needed"),
    ],
)
def test_a_method_that_does_not_suit_the_outcome(method, kind, message):
    with pytest.raises(UserError, match=message):
        run(study(method, kind), data=TABLE)
