"""Input past a limit of docs/limits.md is refused, before it is held in memory."""

import gzip
import json
import tracemalloc
import zipfile

import polars as pl
import pytest
from support import ROOT
from xlsxwriter import Workbook

from chart2model import UserError, load_model, pool_results
from chart2model.tables import delimited, documents, excel, read, shape
from chart2model.tables.read import read_in_parts, read_table


def sparse_file(path, size):
    with path.open("wb") as file:
        file.truncate(size)
    return path


def assert_refused(message, call, *given, megabytes=30):
    tracemalloc.start()
    try:
        with pytest.raises(UserError, match=message):
            call(*given)
        assert tracemalloc.get_traced_memory()[1] < megabytes * 1e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("call", "name", "megabytes"),
    [
        (documents.read_toml, "study.toml", 10),
        (load_model, "published.toml", 10),
        (load_model, "model.json", 1000),
        (lambda path: pool_results([path]), "results.json", 100),
        (read_table, "t.csv", 8000),
    ],
)
def test_a_file_that_is_too_large(call, name, megabytes, tmp_path):
    assert_refused(f"more than {megabytes:,} MB", call, sparse_file(tmp_path / name, megabytes * 10**6 + 1))


def test_gzip_may_unpack_only_so_far(tmp_path, monkeypatch):
    monkeypatch.setattr(read, "ANY_PACKING", 1000)
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(b"0" * 10**6) * 60)
    assert_refused("unpacks to more than", read_table, tmp_path / "t.csv.gz", megabytes=5)
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(b"".join(b"%d\n" % number for number in range(5000))))
    assert len(read_table(tmp_path / "t.csv.gz")) == 4999


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("m.toml", "a = " + "[" * 100_000, "nested more than 50"),
        ("m.toml", "a = " + "[" * 60 + "]" * 60, "nested more than 50"),
        ("m.toml", "a." * 100_000 + "a = 1", "nested more than 50"),
        ("m.toml", "a = " + "9" * 5000, "not valid TOML"),
        ("m.json", "[" * 100_000, "nested more than 200"),
        ("m.json", "[" + "[]," * 5_000_000 + "[]]", "5,000,000 lists"),
    ],
    ids=range(6),
)
def test_a_document_that_is_too_deep_or_has_too_many_parts(name, text, message, tmp_path):
    (tmp_path / name).write_text(text)
    assert_refused(message, load_model, tmp_path / name, megabytes=60)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.csv", "a," * 100_000 + "a\n", "100,000 columns"),
        ("t.jsonl", '{"a": 1}\n{"a": ' + "[" * 5000 + "]" * 5000 + "}", "line 2 is nested more than 200"),
        ("t.json", "[" * 5000, "nested more than 200"),
        ("t.jsonl", "".join(f'{{"k{number}": 1}}\n' for number in range(5000)), "nearly all empty"),
        ("t.json", json.dumps([{f"k{number}": 1} for number in range(5000)]), "nearly all empty"),
    ],
    ids=range(5),
)
def test_a_table_of_the_wrong_shape(name, text, message, tmp_path):
    (tmp_path / name).write_text(text)
    assert_refused(message, read_table, tmp_path / name)


def test_empty_lines_under_a_wide_header_take_no_memory(tmp_path):
    row = ",".join(map(str, range(5000))) + "\n"
    (tmp_path / "t.csv").write_text(row + "\n" * 50_000 + "1" + row)
    assert read_table(tmp_path / "t.csv").row_numbers.to_list() == [50_002]


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl"])
def test_an_endless_line(name, tmp_path, monkeypatch):
    monkeypatch.setattr(read, "PART_SIZE", 100)
    for module in (read, shape, delimited):
        monkeypatch.setattr(module, "LONGEST_ROW", 1000)
    (tmp_path / name).write_text('{"a": 1}\n' * 30 + "x" * 10**7)
    assert_refused("a row of more than 1,000", lambda: list(read_in_parts(tmp_path / name)), megabytes=5)


def test_a_workbook_with_a_stray_cell_in_its_far_corner(tmp_path):
    with Workbook(tmp_path / "t.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_column(0, 0, ["a", 1])
        sheet.write(100_000, 16_000, 1)
    assert_refused("100,001 rows and 16,001 columns", read_table, tmp_path / "t.xlsx")


def test_a_workbook_that_unpacks_too_far(tmp_path, monkeypatch):
    monkeypatch.setattr(excel, "ANY_PACKING", 1000)
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * 10**7)
    assert_refused("unpacks to more than", read_table, tmp_path / "t.xlsx", megabytes=5)


def test_a_parquet_file_of_too_many_cells(tmp_path, monkeypatch):
    monkeypatch.setattr(shape, "MOST_CELLS", 99)
    pl.DataFrame({"a": range(50), "b": 0}).write_parquet(tmp_path / "t.parquet")
    assert_refused("more than 99 cells", read_table, tmp_path / "t.parquet")


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [("format_version", 2, "Upgrade"), ("n", float("inf"), "damaged at n"), ("horizon", 5, "different horizons")],
)
def test_results_that_cannot_be_pooled(key, value, message, tmp_path):
    stored = ROOT / "tests/stored/version-1/kinds"
    (tmp_path / "a.json").write_text(
        json.dumps(json.loads((stored / "results-north.json").read_bytes()) | {key: value})
    )
    with pytest.raises(UserError, match=message):
        pool_results([tmp_path / "a.json", stored / "results-south.json"])
