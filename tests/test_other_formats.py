"""Workbooks, JSON Lines, statistical files and frames as people have them."""

import datetime
import gzip

import numpy as np
import polars as pl
import pytest
from xlsxwriter import Workbook

from chart2model import ReadSettings, UserError
from chart2model.tables.dates import read_dates
from chart2model.tables.numbers import read_numbers
from chart2model.tables.read import read_table

COMMA = ReadSettings(decimal=",")


def workbook(path, rows, first_row=0, hidden=()):
    with Workbook(path) as book:
        for own in filter(None, (rows, hidden)):
            sheet = book.add_worksheet()
            for number, row in enumerate(own, first_row):
                sheet.write_row(number, 2, row)
        if hidden:
            sheet.hide()
    return path


def texts(source):
    table = read_table(source)
    return {name: table.text(name).to_list() for name in table.names if name}


def test_a_table_far_down_its_sheet_beside_a_hidden_one(tmp_path):
    path = workbook(tmp_path / "t.xlsx", [["a", "b"], [1, 2]], 70, hidden=[["a", "b"], [3, 4]])
    assert texts(path) == {"a": ["1"], "b": ["2"]}
    assert read_table(path).row_numbers.to_list() == [72]


def test_a_stored_number_is_never_read_as_thousands(tmp_path):
    pandas = pytest.importorskip("pandas", reason="needs pandas")
    (tmp_path / "t.jsonl").write_text('{"a": 1.234}\n{"a": "2,5"}')
    mixed = [workbook(tmp_path / "t.xlsx", [["a"], [1.234], ["2,5"]]), pandas.DataFrame({"a": [1.234, "2,5"]})]
    for source in (*mixed, tmp_path / "t.jsonl"):
        for settings in (None, COMMA):
            with pytest.raises(UserError, match="could group thousands in 1 row"):
                read_numbers(read_table(source, settings), "a")
    assert read_numbers(read_table(pandas.DataFrame({"a": [1.234, None]}), COMMA), "a")[0] == 1.234


def test_a_last_row_of_totals_is_not_a_patient(tmp_path):
    rows = [["id", "sex", "age"], ["A", "f", 50], ["B", "m", 60], ["Total", None, 110]]
    with pytest.raises(UserError, match="row 4 seems to hold totals"):
        read_table(workbook(tmp_path / "t.xlsx", rows))
    assert len(read_table(pl.DataFrame({"hip": ["total", "partial", "total"], "age": [50, 60, None]}))) == 3


def test_json_lines_as_python_writes_them(tmp_path):
    (tmp_path / "t.jsonl").write_text('{"a": NaN, "b": true}\n\n{"a": 2.0, "b": 0.5, "c": "x"}\n')
    assert texts(tmp_path / "t.jsonl") == {"a": [None, "2"], "b": ["true", "0.5"], "c": [None, "x"]}
    (tmp_path / "t.json").write_text('[{"a": 1},\n {"a": "007"}]')
    assert texts(tmp_path / "t.json") == {"a": ["1", "007"]}
    (tmp_path / "t.jsonl").write_text('{"a": 1}\n\n{"a": secret}')
    with pytest.raises(UserError, match="line 3 is not JSON Lines"):
        read_table(tmp_path / "t.jsonl")


def test_stata_with_labels_on_its_missing_values_and_gzipped(tmp_path):
    pandas = pytest.importorskip("pandas", reason="needs pandas")
    labels = {"sex": {1: "male", 2: "female", "a": "refused"}, "empty": {1: "yes"}}
    frame, path = pandas.DataFrame({"sex": [1, 2, "a"], "empty": np.nan}), tmp_path / "t.dta"
    write = pytest.importorskip("pyreadstat", reason="needs the stat-files extra").write_dta
    write(frame, path, missing_user_values={"sex": ["a"]}, variable_value_labels=labels)
    (tmp_path / "t.dta.gz").write_bytes(gzip.compress(path.read_bytes()))
    assert texts(path) == texts(tmp_path / "t.dta.gz") == {"sex": ["male", "female", None], "empty": [None] * 3}


def test_a_pandas_frame_with_an_index_gaps_and_a_repeated_name():
    pandas = pytest.importorskip("pandas", reason="needs pandas")
    cells = {
        "id": ["007", "8"],
        "short": np.array([1.2, np.nan], np.float32),
        "long": pandas.array([2**60 + 1, None], dtype="Int64"),
        "day": pandas.to_datetime(["2020-01-02 23:00", None]).tz_localize("America/New_York"),
        "stay": pandas.to_timedelta([1, 2], "D"),
    }
    frame = pandas.DataFrame(cells).set_index("id")
    table = read_table(pandas.concat([frame, frame["short"]], axis=1))
    assert table.text("id").to_list() == ["007", "8"]
    assert table.text("long").to_list() == [str(2**60 + 1), None]
    np.testing.assert_array_equal(read_numbers(table, "short"), [1.2, np.nan])
    assert read_dates(table, "day").to_list() == [datetime.date(2020, 1, 2), None]
    with pytest.raises(UserError, match="holds Duration"):
        table.column("stay")
