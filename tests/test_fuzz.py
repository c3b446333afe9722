"""Generated and mutated input is read rightly, or refused with a message. Nothing else may happen."""

import csv
import datetime
import io
import json
import tomllib
from contextlib import suppress

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT

from chart2model import ReadSettings, UserError, load_model, pool_results, predict
from chart2model.study.cohort import read_cohort
from chart2model.study.file import parse_study
from chart2model.tables.dates import looks_like_dates, read_dates
from chart2model.tables.delimited import read_delimited, stream_delimited
from chart2model.tables.numbers import holds_numbers, read_numbers
from chart2model.tables.read import read_table

STORED = ROOT / "tests/stored/version-1"
KINDS = STORED / "kinds"
MODELS = [path for path in sorted(STORED.glob("*/*.json")) if not path.name.startswith(("results", "expected"))]
ODD_VALUES = [0, -1, 1, 2, 7, 10**6, 10**30, 0.5, -1e9, "", "x", "*", "y", True, [], {}, [[]], [0], ["x"], {"x": 1}]
STUDY = """
title = "A study"
[data]
id = "id"
predictors = ["x", "w*"]
categorical = ["ward"]
levels = { ward = ["b"] }
labels = { x = "X" }
missing = [-99]
[outcome]
column = "y"
event = 1
[[model]]
method = "logistic"
splines = { x = 3 }
interactions = [["x", "ward"]]
[[model]]
method = "super-learner"
learners = ["lasso", { method = "forest", trees = 20 }]
[validation]
folds = 3
thresholds = [0.1]
[evaluation]
goal = "ppv=0.8"
"""
PUBLISHED = """
method = "cox"
baseline_survival = 0.9
outcome = { column = "y", time = "t", horizon = 5 }
coefficients = { x = 0.01, "z^2" = 0.1, ward = { a = 0, b = 0.3, c = 1 }, "x >= 50 * ward=b" = 0.2 }
centres = { x = 50 }
ranges = { x = [0, 200] }
typical = { x = 50, z = 0, ward = "a" }
"""
COHORT = pl.DataFrame({"id": range(30), "x": np.arange(30) / 7, "ward": [*"abc"] * 10, "y": [0, 1] * 15})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


def glued(*parts, most=12):
    return st.lists(st.sampled_from(parts), max_size=most).map("".join)


def column(cells, **settings):
    return read_table(pl.DataFrame({"x": cells}), ReadSettings(**settings))


def mutate(document, random, values=ODD_VALUES):
    """Drops or replaces one part, at any depth."""
    while True:
        key = random.choice(list(document) if isinstance(document, dict) else range(len(document)))
        if not (document[key] and isinstance(document[key], dict | list) and random.random() < 0.85):
            break
        document = document[key]
    if random.random() < 0.2:
        del document[key]
    else:
        document[key] = random.choice(values)


def as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {as_toml(each)}" for key, each in value.items()) + "}"
    return f"[{', '.join(map(as_toml, value))}]" if isinstance(value, list) else json.dumps(value)


CELLS = glued(*'a1é ,;\t|"\n', "\r\n", most=5)


@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=6), st.sampled_from(",;\t|"), st.integers(1, 4))
def test_whatever_the_csv_module_writes_reads_back_whole_or_in_parts(rows, separator, lines_in_a_part):
    rows, file = [(str(number), *row) for number, row in enumerate(rows)], io.StringIO()
    csv.writer(file, delimiter=separator).writerows([("id", "a", "b"), *rows])
    lines = io.StringIO(file.getvalue(), newline="").readlines()
    parts = ("".join(lines[start : start + lines_in_a_part]) for start in range(0, len(lines), lines_in_a_part))
    reading = (ReadSettings(), ["id", "a", "b"])
    for tables in ([read_delimited("t", file.getvalue(), *reading)], list(stream_delimited("t", parts, *reading))):
        assert [row for table in tables for row in table.cells.fill_null("").rows()] == rows
        assert [number for table in tables for number in table.row_numbers] == list(range(2, len(rows) + 2))


@given(glued(*'ab1 ,,;"\\\n\n\r\0', most=25))
def test_any_text_is_a_table_or_is_refused(folder, text):
    (folder / "t.csv").write_bytes(text.encode())
    with suppress(UserError):
        table = read_table(folder / "t.csv")
        assert table.cells.shape == (len(table.row_numbers), len(table.names))


@given(st.lists(glued(*"0123.,-+e% '<−٢", "NA", "000", most=6), min_size=1, max_size=3), st.sampled_from([None, *".,"]))
def test_a_number_is_read_as_python_reads_it_or_is_refused(cells, mark):
    table = column(cells, decimal=mark, limits="limit")
    holds_numbers(table, "x"), looks_like_dates(table, "x")
    with suppress(UserError):
        for cell, number in zip(cells, read_numbers(table, "x"), strict=True):
            with suppress(ValueError):
                assert number == float(cell) or ("." in cell and mark != ".")


DAYS = st.dates(datetime.date(1900, 1, 1), datetime.date(2100, 1, 1))
FORMS = ["%Y-%m-%d", "%Y%m%d", "%d%b%Y:10:00:00", "%a, %d %B %Y", "%b %d, %Y 1:05 PM", "%d.%m.%Y", "%m/%d/%Y", "%d%m%Y"]


@given(st.lists(DAYS, min_size=1, max_size=4), st.sampled_from(FORMS))
def test_a_date_is_never_read_as_another(days, form):
    try:
        found = read_dates(column([day.strftime(form) for day in days]), "x")
    except UserError as error:
        assert form in FORMS[-3:] and "date_order" in str(error)
    else:
        assert found.to_list() == days


@given(glued(*"0123-/. :T٢", "2020", "Mar", "12", "th"))
def test_any_cell_is_a_date_or_is_refused(cell):
    with suppress(UserError):
        day = read_dates(column([cell]), "x")[0]
        assert day is None or str(day.year) in cell


@given(st.randoms(use_true_random=True))
def test_a_mutated_study_is_read_or_refused(random):
    document = tomllib.loads(STUDY)
    mutate(document, random)
    with suppress(UserError):
        assert len(read_cohort(parse_study(document, "study"), COHORT).rows) == 30


@given(st.randoms(use_true_random=True))
def test_a_mutated_model_predicts_or_is_refused(folder, random):
    path = random.choice(MODELS)
    document = json.loads(path.read_bytes())
    mutate(document, random, [None, *ODD_VALUES])
    (folder / "model.json").write_text(json.dumps(document))
    with suppress(UserError), np.errstate(all="ignore"):
        risks = predict(folder, path.parent / "rows.csv").select(pl.col("^risk.*$")).to_numpy()
        assert not ((risks < 0) | (risks > 1)).any()


@given(st.randoms(use_true_random=True))
def test_a_mutated_published_model_gives_risks_or_is_refused(folder, random):
    document = tomllib.loads(PUBLISHED)
    mutate(document, random)
    (folder / "model.toml").write_text("\n".join(f"{key} = {as_toml(value)}" for key, value in document.items()))
    with suppress(UserError), np.errstate(all="ignore"):
        assert predict(folder / "model.toml", KINDS / "rows.csv")["risk"].is_between(0, 1).all(ignore_nulls=False)


@given(st.randoms(use_true_random=True))
def test_mutated_results_are_pooled_or_refused(folder, random):
    document = json.loads((KINDS / "results-north.json").read_bytes())
    document = {key: document[key] for key in ("format_version", "n", "events", "outcome", "performance")}
    mutate(document, random, [None, *ODD_VALUES])
    (folder / "north.json").write_text(json.dumps(document))
    with suppress(UserError):
        sites = pool_results([folder / "north.json", KINDS / "results-south.json"])
        json.dumps(sites.to_json(shareable=False), allow_nan=False)


def test_what_is_mutated_is_sound_to_begin_with(folder):
    (folder / "model.toml").write_text(PUBLISHED)
    assert predict(load_model(folder / "model.toml"), KINDS / "rows.csv")["risk"].is_between(0.01, 0.99).all()
    assert read_cohort(parse_study(tomllib.loads(STUDY), "study"), COHORT).recipes[0].predictors == ["x", "ward"]
