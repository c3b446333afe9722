"""A model of every saved form."""

import tempfile
from functools import cache
from pathlib import Path

import polars as pl
from models.test_every_method import patients, study
from support import ROOT

from chart2model import load_model, run, update

TABLE, NEW = patients(300, 1), patients(40, 2).with_columns(ward=pl.when(pl.col("id") % 9 > 0).then("ward"))
STORED = ROOT / "tests/stored/version-1/methods"
SHAPED = {"splines": {"x": 4}, "interactions": [["x", "ward"]]}
STUDIES = {
    "logistic": study("logistic", "binary", **SHAPED),
    "imputed": study("logistic", "binary", imputations=3),
    "polynomial": study("linear", "continuous", polynomials=["x", "z"], p_value=0.99),
    "cox": study("cox", "time-to-event", **SHAPED),
    "ordinal": study("ordinal", "ordinal"),
    "multinomial": study("multinomial", "multinomial"),
    "forest": study("forest", "binary", trees=10),
    "boosting": study("boosting", "time-to-event", depth=2),
    "network": study("neural-network", "binary"),
    "svm": study("svm", "binary", kernel="radial"),
    "ensemble": study("super-learner", "binary", learners=["logistic", {"method": "boosting", "depth": 2}]),
    "by-number": study("logistic", "binary", by="x", cuts=[50]),
    "by-category": study("logistic", "binary", by="ward"),
    "rule": study(
        "rule", "binary", all=["x >= 42"], any=["z > 0", "ward = b", "noise < 1"], at_least=2, none=["x > 65"]
    ),
}
EQUATION = """intercept = -9
[outcome]
column = "y"
[coefficients]
"log(x)" = 2
"noise^2" = 0.1
"x >= 50 * ward=b" = 0.4
ward = { a = 0, b = 0.5, c = -0.2 }
[typical]
ward = "a"
"""
POINTS = (
    'method = "points"\n[outcome]\ncolumn = "y"\n[coefficients]\n"x > 50" = 1.5\n"noise > 0" = 1\n[risks]\n0 = '
    '0.1\n1 = 0.2\n"2.5" = 0.6'
)
TYPED = {"equation": EQUATION, "points": POINTS}
UPDATED = {f"updated-{name}": name for name in ("forest", "boosting", "multinomial")}
KINDS = [*STUDIES, *TYPED, *UPDATED, "phenorm"]


@cache
def results_of(kind):
    marked = TABLE.with_columns(
        id=pl.format("MRN{}", "id"), seen=pl.date(1987, 3, 1 + pl.col("id") % 28), note=pl.lit("private words")
    )
    data = STUDIES[kind]["data"] | {"date": "seen"}
    return run(STUDIES[kind] | {"data": data, "validation": {"holdout": 0.3}}, data=marked)


@cache
def model_of(kind):
    if kind in STUDIES:
        return results_of(kind).model
    if kind in UPDATED:
        return update(model_of(UPDATED[kind]), patients(300, 3), "slope").model
    if kind == "phenorm":
        return load_model(STORED / "phenorm.json")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "typed.toml").write_text(TYPED[kind])
        return load_model(Path(folder, "typed.toml"))


def rows_for(kind):
    return pl.read_csv(STORED / "rows.csv") if kind == "phenorm" else NEW
