"""Saved models of every kind, results files and a review give the answers that they gave when they were written."""

import json
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import polars as pl
import pytest
from review.studies import PASSWORD
from support import ROOT

from chart2model import UserError, pool_results, predict, review_labels, review_status
from chart2model.models.methods import METHODS
from chart2model.review import accounts, tasks
from chart2model.review.store import Store

STORED = ROOT / "tests/stored/version-1/kinds"
EXPECTED = json.loads((STORED / "expected.json").read_text(encoding="utf-8"))
HOSPITAL = STORED.parent / "hospital"
EXPECTED_THERE = json.loads((HOSPITAL / "expected.json").read_text(encoding="utf-8"))


def test_every_method_has_a_stored_model():
    files = {"neural-network": "network", "super-learner": "ensemble"}
    assert {files.get(method, method) for method in METHODS} <= {path.stem for path in STORED.parent.glob("*/*.json")}


@pytest.mark.parametrize("kind", EXPECTED["predictions"])
def test_a_model(kind):
    found = predict(STORED / f"{kind}.json", STORED / "rows.csv").select(pl.col("^(risk.*|prediction)$"))
    np.testing.assert_allclose(found.to_numpy(), EXPECTED["predictions"][kind], rtol=1e-9)


@pytest.mark.parametrize("name", EXPECTED_THERE["predictions"])
def test_a_model_of_records_finds_its_patients_and_rebuilds_their_features(name):
    found = predict(HOSPITAL / f"models/{name}.json", HOSPITAL / "records")
    patients, dates, risks = zip(*EXPECTED_THERE["predictions"][name], strict=True)
    assert (tuple(found["patient_id"]), tuple(found["index_date"].cast(pl.String))) == (patients, dates)
    np.testing.assert_allclose(found["risk"], risks, rtol=1e-9)


def test_a_review_keeps_its_labels_weights_passwords_and_drafts(tmp_path):
    study = shutil.copytree(HOSPITAL, tmp_path / "hospital") / "study.toml"
    with closing(sqlite3.connect(study.with_suffix(".review.sqlite"))) as old:
        old.executescript((HOSPITAL / "review.sql").read_text(encoding="utf-8"))
    labels, status = review_labels(study).select("patient_id", "label", "stratum", "weight"), review_status(study)
    assert (list(map(list, labels.rows())), status.progress) == (EXPECTED_THERE["labels"], EXPECTED_THERE["progress"])
    assert status.gold.prevalence.to_dict() == pytest.approx(EXPECTED_THERE["prevalence"])
    with Store(study.with_suffix(".review.sqlite")) as store:
        bob = accounts.signed_in(store, accounts.sign_in(store, "bob", PASSWORD))
        state, _ = tasks.open_task(store, bob, tasks.own_tasks(store, bob)[0]["id"])
    assert (state["answer"]["comment"], state["outdated"]) == ("a draft", False)


def test_results():
    pooled = pool_results([STORED / "results-north.json", STORED / "results-south.json"]).pooled
    assert {name: each.mean.estimate for name, each in pooled.items()} == pytest.approx(EXPECTED["pooled"])


@pytest.mark.parametrize("key", ["n", "performance", "case_mix"])
def test_a_damaged_origin_is_refused(key, tmp_path):
    document = json.loads((STORED / "imputed.json").read_text(encoding="utf-8"))
    document["origin"][key] = "12"
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(UserError, match=f"damaged at {key}"):
        predict(tmp_path, STORED / "rows.csv")
