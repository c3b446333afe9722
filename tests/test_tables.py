"""Files as people save them: the clean result, or a message that names the cause."""

import datetime
import gzip
import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chart2model import ReadSettings, UserError
from chart2model.models.predictors import Category, read_predictor
from chart2model.tables.dates import looks_like_dates, read_dates
from chart2model.tables.labels import read_outcome, read_patients
from chart2model.tables.numbers import read_numbers
from chart2model.tables.read import read_table
from chart2model.tables.write import write_table

CLEAN = "id,dose,sex,site,y\n007,1.5,male,Zürich,1\n7,,female,Genève,0\n010,12.25,male,Zürich,0\n011,3,male,Zürich,1\n"
FRAME = pl.read_csv(CLEAN.encode(), schema_overrides={"id": pl.String})
SAVED_AS = {
    "clean": CLEAN.encode(),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ",").encode(),
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"').replace("12.25", '"12,25"').encode(),
    "tabs": CLEAN.replace(",", "\t").encode(),
    "title": ("Export of 2 May, by ward\n\n" + CLEAN).encode(),
    "padded title": ("Export,,,,\n,,,,\n" + CLEAN).encode(),
    "separator hint": ("sep=;\n" + CLEAN.replace(",", ";")).encode(),
    "empty rows": CLEAN.replace("\n7", "\n\n,,,,\n  \n7").encode() + b"\n\n",
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "windows line ends": CLEAN.replace("\n", "\r\n").encode(),
    "old mac line ends": CLEAN.replace("\n", "\r").encode(),
    "stray spaces": CLEAN.replace(",", " , ").encode(),
    "space before quotes": CLEAN.replace(",male", ', "male"').encode(),
    "trailing separators": CLEAN.replace("\n", ",\n").encode(),
    "upper-case header": CLEAN.replace("id,dose", "ID,Dose").encode(),
    "mixed case": CLEAN.replace("3,male", "3,Male").encode(),
    "mixed answers": CLEAN.replace(",1\n7", ",Yes\n7").replace("ève,0", "ève,FALSE").encode(),
    "rule under the header": CLEAN.replace("y\n", "y\n--,-,,---,-\n", 1).encode(),
    "title of two lines": ('"Export\nof May"\n' + CLEAN).encode(),
    "joined end to end": CLEAN.replace("\n010", "\n\ufeffid,dose,sex,site,y\n010").encode(),
    "count of rows": (CLEAN + "\n(4 rows affected)\n").encode(),
    "NA": CLEAN.replace("7,,", "7,NA,").encode(),
    "full stop": CLEAN.replace("7,,", "7,.,").encode(),
}


def assert_reads_as_clean(source, expect=("id", "dose", "y")):
    table = read_table(source, expect=expect)
    assert table.text("id").to_list() == ["007", "7", "010", "011"]
    assert read_patients(table, "id").tolist() == [0, 1, 2, 3]
    np.testing.assert_array_equal(read_predictor(table, "dose")[1], [1.5, np.nan, 12.25, 3])
    assert read_predictor(table, "sex")[0].levels == ["male", "female"]
    assert read_predictor(table, "site")[0].levels == ["Zürich", "Genève"]
    assert read_outcome(table, "y").values.tolist() == [1, 0, 0, 1]


def column(*cells, **settings):
    return read_table(pl.DataFrame({"x": cells}), ReadSettings(**settings))


@pytest.mark.parametrize("expect", [(), ("id", "dose", "y")])
@pytest.mark.parametrize("way", SAVED_AS)
def test_delimited_text(way, expect, tmp_path):
    (tmp_path / "t.csv").write_bytes(SAVED_AS[way])
    assert_reads_as_clean(tmp_path / "t.csv", expect)


@pytest.mark.parametrize("name", ["t.tsv", "t.csv.gz", "t.parquet", "t.jsonl", "t.xlsx"])
def test_each_format_that_we_write_reads_back(name, tmp_path):
    write_table(FRAME, tmp_path / name)
    assert_reads_as_clean(tmp_path / name)


def test_frames():
    pandas = pytest.importorskip("pandas", reason="needs pandas")
    assert_reads_as_clean(FRAME)
    frame = pandas.DataFrame(FRAME.to_dict(as_series=False))
    assert_reads_as_clean(frame)
    assert_reads_as_clean(frame.astype({"sex": "category", "y": "boolean", "dose": "Float64"}))


@pytest.mark.parametrize(("suffix", "writer"), [("dta", "write_dta"), ("sav", "write_sav"), ("xpt", "write_xport")])
def test_statistical_files(suffix, writer, tmp_path):
    write = getattr(pytest.importorskip("pyreadstat", reason="needs the stat-files extra"), writer)
    if suffix == "xpt":
        write(FRAME, str(tmp_path / "t.xpt"))
    else:
        labels = {"sex": {1: "male", 2: "female"}, "dose": {99: "refused"}}
        write(
            FRAME.with_columns(sex=pl.Series([1, 2, 1, 1])), str(tmp_path / f"t.{suffix}"), variable_value_labels=labels
        )
    assert_reads_as_clean(tmp_path / f"t.{suffix}")


def test_workbook_with_a_title_a_second_sheet_and_tiny_numbers(tmp_path):
    from xlsxwriter import Workbook

    with Workbook(tmp_path / "t.xlsx") as workbook:
        workbook.add_worksheet("About").write(0, 0, "Notes")
        sheet = workbook.add_worksheet("Data")
        for number, row in enumerate(
            [["Title"], [], ["x", "id"], [1.23456789012e-11, 168537006], [0.123456789012, "007"], ["<5", 3]], 1
        ):
            sheet.write_row(number, 0, row)
    table = read_table(tmp_path / "t.xlsx", ReadSettings(limits="limit"), ["x"])
    assert read_numbers(table, "x").tolist() == [1.23456789012e-11, 0.123456789012, 5]
    assert table.text("id").to_list() == ["168537006", "007", "3"]
    assert table.row_numbers.to_list() == [5, 6, 7]
    with pytest.raises(UserError, match="--sheet"):
        read_table(tmp_path / "t.xlsx")


@pytest.mark.parametrize(
    ("cells", "settings", "expected"),
    [
        (["1,234.5", "2,000"], {}, [1234.5, 2000]),
        (["1.234,5", "2.000"], {}, [1234.5, 2000]),
        (["1 234,5", "−2"], {}, [1234.5, -2]),
        (["1,234", "5"], {"decimal": "."}, [1234, 5]),
        (["1,234", "5"], {"decimal": ","}, [1.234, 5]),
        (["12.5%", "50 %"], {}, [0.125, 0.5]),
        (["<5", ">9", "7"], {"limits": "limit"}, [5, 9, 7]),
        (["<5", ">9", "7"], {"limits": "half"}, [2.5, 9, 7]),
        (["<5", "7"], {"limits": "missing"}, [np.nan, 7]),
        (["-99.0", "Unknown", "1e2"], {"missing": ("-99", "unknown")}, [np.nan, np.nan, 100]),
    ],
)
def test_spellings_of_numbers(cells, settings, expected):
    np.testing.assert_array_equal(read_numbers(column(*cells, **settings), "x"), expected)


@given(st.lists(st.floats(-1e9, 1e9), min_size=1), st.sampled_from(".,"))
def test_any_number_survives_either_decimal_mark(values, mark):
    cells = [repr(value).replace(".", mark) for value in values]
    assert read_numbers(column(*cells, decimal=mark), "x").tolist() == values


@pytest.mark.parametrize(
    ("read", "cells", "message"),
    [
        (read_predictor, ["1", "<5", "3", "4"], r"limit such as <5 .*row 2\).*limits = "),
        (read_predictor, ["1", "2", "3", "see Mrs Secret"], r"text among the numbers .*row 4\).*missing = "),
        (read_predictor, ["001", "002", "010"], "categorical"),
        (read_predictor, ["2020-01-02", "2020-03-04"], "dates"),
        (read_predictor, [f"Secret{number}" for number in range(30)], "like an id"),
        (read_predictor, [*map(str, range(20, 40)), "-99"], r"row 21\).*missing = \[-99\]"),
        (read_predictor, [*map(str, range(20, 40)), "999"], r"missing = \[999\]"),
        (read_predictor, ["1", None, "1"], "empty cell means no"),
        (read_numbers, ["5", "1,234"], r"row 2\).*decimal = "),
        (read_numbers, ["1.5", "2.5", "3,5"], r"row 3\).*decimal = "),
        (read_numbers, ["5%", "6"], "% sign"),
        (read_numbers, ["1", "inf"], "infinite"),
        (read_numbers, ["1", "1", "-8.988e307"], r"beyond 1e\+30.*row 3\)"),
        (read_numbers, ["x", "1", "x", "x"], r"in 3 rows \(first: row 1\)"),
        (read_dates, ["2020111"], "a number and no date"),
        (read_outcome, ["alive", "dead"], r'"alive" or "dead".*row 1\).*event = '),
        (read_outcome, ["1", "2"], "event = "),
        (read_outcome, ["0", "1", "0", "1", "9"], r"two are needed.*row 5\)"),
        (read_patients, ["1.23E+15", "1.23E+15"], "rounded"),
        (read_patients, ["a", None], r"no patient id.*row 2\)"),
        (read_dates, ["01/01/2020", "02/03/2020"], r"day-first or month-first .*row 2\).*date_order = "),
        (read_dates, ["13/01/2020", "01/13/2020"], "not a day-first date"),
        (read_dates, ["13/01/20"], "two digits"),
    ],
)
def test_what_is_ambiguous_is_refused_without_quoting_the_cell(read, cells, message):
    with pytest.raises(UserError, match=f'column "x".*{message}') as error:
        read(column(*cells), "x")
    assert "Secret" not in str(error.value)


@pytest.mark.parametrize(
    "cell",
    [
        "2020-03-02",
        "2020-03-02 10:00:00+01",
        "Monday 2nd March 2020",
        "2020-03-02T10:00:00Z",
        "2 March 2020",
        "Mar 2, 2020",
        "02MAR2020",
        "20200302",
        "2.3.2020",
    ],
)
def test_spellings_of_dates(cell):
    assert read_dates(column(cell, "25/12/2020"), "x")[0] == datetime.date(2020, 3, 2)


def test_a_code_for_a_missing_label_may_have_a_decimal_point():
    assert read_predictor(column("1.0", "2.0", "-99.0", missing=("-99",)), "x", "category")[0].levels == ["1", "2"]


@pytest.mark.parametrize("ids", [["b", "c", "b", "a"], [5, 9, 5, 1]])
def test_patients_are_numbered_as_they_first_appear(ids):
    assert read_patients(column(*ids), "x").tolist() == [0, 1, 0, 2]


def test_row_names_under_an_empty_header_cell(tmp_path):
    (tmp_path / "t.csv").write_text('"","a","b"\n"1",5,6\n')
    assert read_table(tmp_path / "t.csv").names == ["", "a", "b"]


def test_a_declared_level_is_never_missing():
    predictor, values = read_predictor(column("NA", "EU", "EU"), "x", first_levels=["NA"])
    assert (predictor.levels, values.tolist()) == (["NA", "EU"], [0, 1, 1])


def test_mixed_answers_in_a_predictor_are_two_levels():
    predictor, values = read_predictor(column("1", "1", "0", "Yes", "FALSE"), "x")
    assert isinstance(predictor, Category)
    assert values.tolist() == [1, 1, 0, 1, 0]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", b"", "is empty"),
        ("t.csv", b"a,b\n", "no rows"),
        ("t.csv", b"a,b,c\n1,2,3\n4,5\n6,7,8\n", "row 3 has 2 cells"),
        ("t.csv", b"a,b\n1,2\n3,4,5\n6,7\n", "row 3 has 3 cells"),
        ("t.csv", b'a,b\n1,2\n3,"4\n5,6\n', "row 3: a quotation mark"),
        ("t.csv", b'a,b\n"x,1\ny "z,2\n', "row 2: a quotation mark"),
        ("t.csv", b'a,b\n"x\\"y",1\n"x\\"z",2\n', "within a cell"),
        ("t.csv", "a,b\n1,2\n".encode("utf-16-le"), "not a table of text"),
        ("t.csv", b"a,a\n1,2\n", "2 different columns"),
        ("t.csv.gz", gzip.compress(b"a,b\n1,2\n")[:-9], "cut short"),
        ("t.xlsx", b"a,b\n1,2\n", "not a workbook"),
        ("t.parquet", b"a,b\n1,2\n", "not a Parquet file"),
        ("t.jsonl", b'{"a": 1}\n{"a": ', "not JSON Lines"),
    ],
)
def test_damaged_files(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=message):
        read_table(tmp_path / name, expect=["a", "b"]).column("a")


def test_json_lines_keep_mixed_cells(tmp_path):
    (tmp_path / "t.jsonl").write_text("\n".join(json.dumps({"x": x}) for x in [1, 2.5, "NA", "3"]))
    np.testing.assert_array_equal(read_numbers(read_table(tmp_path / "t.jsonl"), "x"), [1, 2.5, np.nan, 3])


@pytest.mark.parametrize(("name", "expected"), [("t.csv", "'=1+1"), ("t.xlsx", "=1+1")])
def test_text_never_becomes_a_formula(name, expected, tmp_path):
    write_table(pl.DataFrame({"id": ["=1+1", "-5"], "risk": [0.5, 0.25]}), tmp_path / name)
    assert read_table(tmp_path / name).text("id").to_list() == [expected, "-5"]


def test_an_expected_name_may_be_written_as_words(tmp_path):
    (tmp_path / "t.csv").write_text("Export,,,,\nBirth Date,DeathDate,note.id,x_1.5,a b\n1,2,3,4,5\n")
    table = read_table(tmp_path / "t.csv", expect=["birth_date", "death_date", "note_id", "x_15", "a b", "a_b"])
    assert table.names == ["birth_date", "death_date", "note_id", "x_1.5", "a b"]


@pytest.mark.parametrize(("footnote", "row"), [("Source: the warehouse,,,,\n", 6), ("\nNotes,,,,\n1. In mg,,,,\n", 7)])
def test_a_footnote_is_not_a_patient(footnote, row, tmp_path):
    (tmp_path / "t.csv").write_text(CLEAN + footnote, "utf-8")
    with pytest.raises(UserError, match=f"row {row} seems to start a footnote"):
        read_table(tmp_path / "t.csv")
    for ids in (["a", "b"], ["ward 1", "ward 2"]):
        assert len(read_table(pl.DataFrame({"id": ids, "x": [1, None], "y": [1, None]}))) == 2


def test_dates_that_a_spreadsheet_has_half_converted():
    with pytest.raises(UserError, match=r"swapped day and month.*row 2"):
        read_dates(read_table(pl.DataFrame({"x": ["2024-03-04", "25/04/2024", "2024-01-05", "2024-11-12"]})), "x")
    mixed = read_table(pl.DataFrame({"x": ["2024-03-14", "25/04/2024", "2024-01-05", "2024-11-12"]}))
    assert read_dates(mixed, "x").dt.day().to_list() == [14, 25, 5, 12]


@pytest.mark.parametrize("cell", ["January 31st, 2024", "Jan  5 2024 1:00PM", "31-JAN-24", "Friday, 5 April 2024"])
def test_dates_in_words_are_not_taken_for_categories(cell):
    assert looks_like_dates(read_table(pl.DataFrame({"x": [cell]})), "x")
