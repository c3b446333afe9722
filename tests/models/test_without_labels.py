"""PheNorm and SAFE."""

import json

import numpy as np
import polars as pl
import pytest
from support import assert_close

from chart2model import UserError, c_statistic, predict, run, validate
from chart2model.fitting.mixture import denoising_weights, fit_mixture
from chart2model.study.unlabelled import run_without_labels

KEYS = {"method": "phenorm", "silver": ["code", "mention"], "utilisation": "visits", "predictors": ["drug", "other*"]}


def counted(size, seed):
    """Every count grows with the visits. Cases have more of the code, its mentions and the drug."""
    random = np.random.default_rng(seed)
    case, visits = random.random(size) < 0.3, 1 + random.poisson(random.lognormal(2.5, 0.9, size))
    rates = {"code": 0.04 + 0.5 * case, "mention": 0.04 + 0.6 * case, "drug": 0.02 + 0.4 * case}
    rates |= {f"other{number}": 0.5 / visits for number in range(5)}
    counts = {name: random.poisson(rate * visits * random.gamma(2, 0.5, size)) for name, rate in rates.items()}
    return pl.DataFrame({"truth": case, "visits": visits} | counts)


TABLE, NEW = counted(2000, 1), counted(1000, 2)


def test_it_beats_the_raw_count_on_new_patients_and_is_frozen():
    model = run_without_labels({"model": [KEYS]}, data=TABLE).model
    risk = predict(model, NEW)["risk"]
    assert c_statistic(NEW["truth"], risk).estimate > c_statistic(NEW["truth"], NEW["code"]).estimate + 0.04
    assert predict(model, NEW.filter("truth"))["risk"].equals(risk.filter(NEW["truth"]))


def test_labels_measure_it_and_change_nothing():
    table = TABLE.with_columns(label=pl.when(pl.int_range(2000) < 150).then("truth"))
    results = run({"outcome": {"column": "label"}, "model": [KEYS]}, data=table)
    assert results.model.parameters == run_without_labels({"model": [KEYS]}, data=TABLE).model.parameters
    assert results.to_dict()["validation"]["method"] == "labels-unused"
    assert results.performance["c_statistic"] == validate(results.model, table).metrics["c_statistic"]
    both = {"outcome": {"column": "label"}, "model": [KEYS, {"predictors": ["other0"]}], "validation": {"folds": 3}}
    assert run(both, data=table).chosen == "phenorm"


def test_safe_keeps_the_count_that_goes_with_the_phenotype(monkeypatch):
    monkeypatch.setattr("chart2model.models.learners.safe.DRAWS", 10)
    assert run_without_labels({"model": [KEYS | {"screen": "safe"}]}, data=TABLE).model.parameters.features == ["drug"]
    with pytest.raises(UserError, match="SAFE needs many patients"):
        run_without_labels({"model": [KEYS | {"screen": "safe"}]}, data=TABLE[:100])


def test_the_closed_form_is_the_limit_of_random_corruption():
    random = np.random.default_rng(3)
    columns = np.log1p(TABLE.select("code", "mention", "drug").to_numpy().T)
    drawn = np.tile(columns, 200)
    corrupted = np.where(random.random(drawn.shape) < 0.3, columns.mean(axis=1, keepdims=True), drawn)
    sampled = np.linalg.lstsq(corrupted.T, drawn[:2].T)[0].T
    assert_close(denoising_weights(columns, 2, np.ones(2000), 0.3), sampled, 0, 0.01)


def test_a_mixture_of_mostly_zeros_still_separates():
    scores = np.append(np.zeros(900), np.random.default_rng(4).normal(3, 0.3, 100))
    mixture = fit_mixture(scores, np.ones(1000))
    assert_close([mixture.low, mixture.high, mixture.share], [0, 3, 0.1], 0, 0.1)


def test_on_the_command_line(cli, tmp_path):
    TABLE.write_csv("counts.csv")
    keys = "\n".join(f"{key} = {json.dumps(value)}" for key, value in KEYS.items())
    (tmp_path / "s.toml").write_text(f'[data]\ntable = "counts.csv"\n[[model]]\n{keys}\n')
    status, printed, _ = cli("run", "s.toml", "--out", "r", "--json")
    assert (status, json.loads(printed)["performance"]) == (0, {})
    assert "not yet validated" in (tmp_path / "r/report.html").read_text(encoding="utf-8")
    assert pl.read_csv("r/patients/predictions.csv")["risk"].equals(predict("r", TABLE)["risk"])
    assert cli("validate", "r", "counts.csv", "--outcome", "truth")[0] == 0
    TABLE.with_columns(drug=-pl.col("drug")).write_csv("counts.csv")
    assert "negative values" in cli("run", "s.toml", "--out", "r")[2]


def test_the_mixture_parts_when_most_scores_are_nearly_zero():
    random = np.random.default_rng(0)
    scores = np.append(random.normal(0, 1e-4, 750), random.normal(2, 0.4, 250))
    mixture = fit_mixture(scores, np.ones(1000))
    assert (mixture.low, mixture.high, mixture.share) == pytest.approx((0, 2, 0.25), abs=0.05)
