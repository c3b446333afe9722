"""Names and values stay text, and stay whole, in every table, in a drafted study and on the terminal."""

import datetime
import tomllib
import zipfile
from pathlib import Path

import polars as pl
import pytest
from support import simulated

from chart2model import UserError, init
from chart2model.tables.read import read_table
from chart2model.tables.write import write_table

FORMULAS = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\uff1d1", '=HYPERLINK("x", "y")']
MARKUP = [
    "{=1+1}",
    "http://x",
    "<r><t>&</t></r>",
    "[bold]x[/red]",
    'a"b\\',
    "a'b",
    "#a\nb = 1",
    "*",
    "^a$",
    "\x1b[2J\x9b",
]


@pytest.mark.parametrize("kind", [pl.String, pl.Categorical])
@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "jsonl", "parquet"])
def test_in_a_table(suffix, kind, tmp_path):
    texts = [*FORMULAS, *MARKUP, "-5"]
    write_table(pl.DataFrame([pl.Series(name, texts, kind) for name in texts]), tmp_path / f"t.{suffix}")
    expected = [f"'{text}" if text in FORMULAS and suffix in ("csv", "tsv") else text for text in texts]
    table = read_table(tmp_path / f"t.{suffix}")
    assert list(table.names) == expected
    assert all(table.text(name).to_list() == expected for name in expected)
    if suffix == "xlsx":
        sheet = zipfile.ZipFile(tmp_path / "t.xlsx").read("xl/worksheets/sheet1.xml")
        assert b"<f" not in sheet and b"hyperlink" not in sheet


def test_a_workbook_loses_nothing_in_silence(tmp_path):
    cells = {"id": [2**60 + 1, 2], "day": [datetime.date(1890, 1, 2), None], "x": [float("nan"), 0.5]}
    write_table(pl.DataFrame(cells), tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx").cells.rows() == [(str(2**60 + 1), "1890-01-02", None), ("2", None, "0.5")]
    with pytest.raises(UserError, match='32,767 characters, in the column "note"'):
        write_table(pl.DataFrame({"note": ["x" * 32_768]}), tmp_path / "t.xlsx")
    with pytest.raises(UserError, match="16,384 columns"):
        write_table(pl.DataFrame([pl.Series(str(place), [1]) for place in range(16_385)]), tmp_path / "t.xlsx")


def test_in_a_drafted_study(tmp_path):
    names, labels = [*FORMULAS, *MARKUP], [MARKUP[6], MARKUP[-1], MARKUP[4]] * 20
    pl.DataFrame(dict.fromkeys(names, labels) | {"y": [0, 1] * 30}).write_parquet(tmp_path / "t.parquet")
    text = init(tmp_path / "t.parquet", outcome="y")
    assert tomllib.loads(text)["data"]["predictors"] == names
    assert text.replace("\n", "").isprintable()


def test_on_the_terminal(cli):
    table = simulated(200).with_columns(ward=pl.Series([MARKUP[3], MARKUP[-1]] * 100))
    table.rename({"ward": "ward\x1b[1m"}).write_csv("t.csv")
    Path("s.toml").write_text('[data]\n"\\u001b[2J" = 1')
    command = ("evaluate", "t.csv", "--outcome", "y", "--risk")
    status, shown, _ = cli(*command, "risk", "--by", "ward\x1b[1m")
    refusals = [cli(*command, "ward[1")[2], cli("run", "s.toml", "--out", "out")[2]]
    assert status == 0 and MARKUP[3] in shown and all("\\u001b" in each for each in refusals)
    assert not {"\x1b", "\x9b"} & set(shown + "".join(refusals))
