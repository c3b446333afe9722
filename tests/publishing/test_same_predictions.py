"""The calculator and the SQL give what `predict` gives, for every kind of model."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import polars as pl
import pytest
from models.test_every_method import numbers, study
from programs import chromium, postgresql
from publishing.kinds import KINDS, NEW, TABLE, model_of, rows_for

from chart2model import predict, publish, run
from chart2model.models.scoring import score
from chart2model.report.publishing.calculator import calculator
from chart2model.report.publishing.program import NotPossible
from chart2model.report.publishing.sql import as_sql
from chart2model.tables.read import read_table

NASTY = """</script><img src=x>'"; drop table patients; --"""
ENTER = """(rows) => rows.map((row) => {
    document.getElementById("unknown").checked = true;
    for (const field of document.querySelectorAll("[name]:not(meta)")) field.value = row[field.name] ?? "";
    window.dispatchEvent(new Event("input"));
    return { ...document.getElementById("risk").dataset };
})"""


def in_sqlite(model, rows):
    with closing(sqlite3.connect(":memory:")) as connection:
        names = ", ".join('"' + name.replace('"', '""') + '"' for name in rows.columns)
        connection.execute(f"create table patients ({names})")
        connection.executemany(f"insert into patients values ({', '.join('?' * rows.width)})", rows.rows())
        return pl.read_database(as_sql(model), connection, infer_schema_length=None)


@pytest.fixture(scope="module")
def in_postgresql():
    dbapi = pytest.importorskip("adbc_driver_postgresql.dbapi")
    with postgresql() as address, dbapi.connect(address, autocommit=True) as connection, connection.cursor() as cursor:

        def query(model, rows):
            cursor.adbc_ingest("patients", rows.to_arrow(compat_level=pl.CompatLevel.oldest()), mode="replace")
            cursor.execute(as_sql(model))
            return numbers(pl.from_arrow(cursor.fetch_arrow_table()))

        yield query


@pytest.fixture(scope="module")
def page():
    with chromium() as browser:
        yield browser.new_page(viewport={"width": 375, "height": 700})


def same(got, model, rows):
    np.testing.assert_allclose(np.array(got, float), numbers(predict(model, rows)).to_numpy(), rtol=1e-12, atol=1e-9)


def entered(page, model, rows):
    page.goto("about:blank")
    page.set_content(calculator(model))
    return page.evaluate(ENTER, json.loads(rows.write_json()))


def in_range(model, rows):
    return rows.filter(predict(model, rows)["outside_range"].is_null())


@pytest.mark.parametrize("kind", KINDS)
def test_sqlite(kind):
    same(numbers(in_sqlite(model_of(kind), rows_for(kind))), model_of(kind), rows_for(kind))


@pytest.mark.parametrize("kind", KINDS)
def test_postgresql(kind, in_postgresql):
    same(in_postgresql(model_of(kind), rows_for(kind)), model_of(kind), rows_for(kind))


@pytest.mark.parametrize("kind", KINDS)
def test_the_calculator(kind, page):
    model = model_of(kind)
    rows = in_range(model, rows_for(kind))
    same([each["risk"].split() for each in entered(page, model, rows)], model, rows)


def test_the_calculators_intervals(page):
    model = model_of("polynomial")
    rows = in_range(model, NEW)
    limits = np.array([each["limits"].split() for each in entered(page, model, rows)], float)
    np.testing.assert_allclose(limits, predict(model, rows)["lower", "upper"].to_numpy(), rtol=1e-9)

    model = run(study("logistic", "binary", validation={"folds": 2}), data=TABLE).model
    rows = in_range(model, NEW.drop_nulls())
    equation, columns = model.parameters, score(model, read_table(rows)).columns
    expansion = equation.expansion({each.name: each for each in model.predictors})
    x = expansion.matrix([term.predictors for term in equation.terms], columns, len(rows))
    margin = 1.959963984540054 * np.sqrt(np.diag(x.T @ np.array(equation.covariance) @ x))
    expected = 1 / (1 + np.exp(-(equation.estimates @ x)[:, None] - np.outer(margin, [-1, 1])))
    np.testing.assert_allclose(
        np.array([each["limits"].split() for each in entered(page, model, rows)], float), expected
    )


def test_by_keyboard_on_a_phone(page, tmp_path):
    publish(model_of("logistic"), tmp_path)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "calculator.html").as_uri())
    assert "Still to fill in: x, z, ward, noise" in page.inner_text("#message")
    page.keyboard.press("Tab")
    for keys in ("600", "1", "b", "0"):
        page.keyboard.type(keys)
        page.keyboard.press("Tab")
    assert (page.inner_text("#risk"), "Check its units" in page.inner_text("#message")) == ("", True)
    page.fill("[name=x]", "60")
    page.keyboard.press("Enter")
    [risk] = predict(model_of("logistic"), pl.DataFrame({"x": [60], "z": [1], "ward": ["b"], "noise": [0]}))["risk"]
    assert page.inner_text("#risk") == f"{risk:.1%}"
    assert page.locator("#people .has").count() == round(100 * risk)
    assert page.inner_text("#contributions tr >> nth=0").startswith("x\t+")
    assert (len(requests), page.evaluate("document.documentElement.scrollWidth")) == (1, 375)


def test_sql_gives_no_risk_for_what_it_cannot_read():
    rows = NEW.head(4).with_columns(ward=pl.Series([" B", "d", "a", "a"]), x=pl.Series(["50", "50", "NA", "5000"]))
    found = in_sqlite(model_of("logistic"), rows)
    assert found["risk"].is_null().to_list() == [False, True, True, False]
    assert found["outside_range"][[0, 3]].to_list() == [0, 1]
    with pytest.raises(sqlite3.OperationalError, match="ward"):
        in_sqlite(model_of("logistic"), NEW.drop("ward"))


def test_names_and_labels_stay_text(page, in_postgresql):
    rows = TABLE.select("y", pl.col("x").alias(NASTY), pl.col("ward").replace({"a": NASTY, "b": "É"}))
    study = {"title": NASTY, "data": {"predictors": [NASTY, "ward"]}, "outcome": {"column": "y"}, "model": [{}]}
    model = run(study | {"validation": {"folds": 2}}, data=rows).model
    same(numbers(in_sqlite(model, rows)), model, rows)
    same(in_postgresql(model, rows), model, rows)
    rows = in_range(model, rows).head(20)
    same([[each["risk"]] for each in entered(page, model, rows)], model, rows)
    assert (page.inner_text("h1"), page.locator("img").count()) == (NASTY, 0)


def test_postgresql_gives_no_risk_for_a_value_that_is_not_a_number(in_postgresql):
    rows = NEW.head(3).with_columns(x=pl.Series([50.0, np.nan, np.inf]))
    assert in_postgresql(model_of("by-category"), rows)["risk"].is_null().to_list() == [False, True, True]


def test_a_label_that_a_warehouse_would_read_as_an_escape_gets_no_sql():
    rows = TABLE.with_columns(pl.col("ward").replace({"a": "a\\"}))
    with pytest.raises(NotPossible, match="stay text"):
        as_sql(run(study("logistic", "binary", validation={"folds": 2}), data=rows).model)
