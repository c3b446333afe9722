"""A saved model of every form, and a results file, give the answers that they gave when they were written."""

import json

import numpy as np
import polars as pl
import pytest
from support import ROOT

from chart2model import UserError, pool_results, predict

STORED = ROOT / "tests/stored/version-1/kinds"
EXPECTED = json.loads((STORED / "expected.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("kind", EXPECTED["predictions"])
def test_a_model(kind):
    found = predict(STORED / f"{kind}.json", STORED / "rows.csv").select(pl.col("^(risk.*|prediction)$"))
    np.testing.assert_allclose(found.to_numpy(), EXPECTED["predictions"][kind], rtol=1e-9)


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
