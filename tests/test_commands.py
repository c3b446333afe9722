"""The command line, the study file and the folder of results."""

import errno
import json
import os
import stat
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from support import PATIENTS, simulated

STUDY = """
[data]
table = "t.csv"
id = "id"
predictors = ["x", "sex"]
[outcome]
column = "y"
[[model]]
name = "full"
[validation]
bootstrap = 10
"""


@pytest.fixture
def folder(cli, tmp_path):
    simulated(200).write_csv(tmp_path / "t.csv")
    (tmp_path / "study.toml").write_text(STUDY)
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_from_a_table_to_new_predictions(cli, folder):
    table = simulated(200).drop("risk")
    table.with_columns(copy_of_y=pl.col("y") * 10 + pl.col("x") / 10, seen=pl.date(2020, 1, 2)).write_csv("t.csv")
    assert cli("init", "t.csv", "--out", "drafted.toml")[0] == 0
    assert cli("init", "t.csv", "--out", "drafted.toml")[0] == 2
    assert cli("run", "drafted.toml", "--out", "out")[0] == 0
    results = json.loads(Path("out/results.json").read_text())
    assert results["models"]["full"]["predictors"] == ["x", "sex"]
    assert results["performance"] == results["models"][results["chosen"]]["validated"]
    assert Path("out/figures/calibration.pdf").read_bytes().startswith(b"%PDF")
    assert cli("predict", "out/model.json", "t.csv", "--out", "risks.parquet")[0] == 0
    assert pl.read_parquet("risks.parquet")["id"].equals(table["id"])
    status, out, _ = cli("validate", "out/model.json", "t.csv", "--json")
    assert (status, json.loads(out)["metrics"]) == (0, results["models"]["full"]["apparent"])


@pytest.mark.parametrize(("method", "label"), [("folds = 5", "Cross-validated"), ("holdout = 0.3", "Held out")])
def test_each_way_of_validating_has_its_report(cli, folder, method, label):
    Path("study.toml").write_text(STUDY.replace("bootstrap = 10", method))
    assert cli("run", "study.toml", "--out", "out")[0] == 0
    assert f"Quote the\n“{label}”" in Path("out/report.html").read_text(encoding="utf-8")
    assert "held_out_risk" in pl.read_csv("out/patients/predictions.csv").columns


def test_evaluate_gives_every_metric_an_interval(cli):
    command = ("evaluate", PATIENTS, "--outcome", "y", "--risk", "risk", "--weight", "weight", "--id", "patient")
    status, out, _ = cli(*command, "--json", "--report", "report.html", "--threshold", 0.3, "--beta", 2)
    result = json.loads(out)
    assert (status, result["n"], result["thresholds"][0]["beta"]) == (0, 300, 2)
    assert all(each["lower"] <= each["estimate"] <= each["upper"] for each in result["metrics"].values())
    assert f"{result['metrics']['c_statistic']['estimate']:.3f}" in Path("report.html").read_text(encoding="utf-8")
    assert "C-statistic" in cli(*command)[1]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("bootstrap", "bootstap", 'Did you mean "bootstrap"?'),
        ("bootstrap = 10", "bootstrap = 10\nfolds = 5", "only one of"),
        ("bootstrap = 10", "folds = 500", "validation.folds"),
        ("bootstrap = 10", "thresholds = [10]", "between 0 and 1"),
        ('"x", "sex"', '"x", "sx"', 'no column "sx". Did you mean "sex"?'),
        ('"x", "sex"', '"x", "y"', "cannot be a predictor"),
        ('"x", "sex"', '"lab_*"', "matches no column"),
        ('predictors = ["x", "sex"]', "", "name the candidate predictors"),
        ('name = "full"', 'method = "logistc"', 'Did you mean "logistic"?'),
        ('name = "full"', "splines = { sex = 4 }", "holds categories"),
        ('name = "full"', "splines = { x = 2 }", "3 to 7 knots"),
        ('name = "full"', 'interactions = ["x:age"]', '"age", which is not one of its predictors'),
        ('name = "full"', 'select = "backward"\np_value = 0.1', "has no effect without criterion"),
        ('column = "y"', "", "outcome.column is missing"),
        ('"t.csv"', '"absent.csv"', "Cannot open absent.csv"),
        ('"t.csv"', "t.csv", "line 3"),
    ],
)
def test_a_mistake_in_the_study_exits_with_2_and_names_the_cause(cli, folder, old, new, message):
    Path("study.toml").write_text(STUDY.replace(old, new))
    status, out, error = cli("run", "study.toml", "--out", "out")
    assert (status, out) == (2, "")
    assert message in error
    assert not Path("out").exists()


def test_every_row_is_accounted_for(cli, folder):
    table = simulated(200)
    table.with_columns(table["y"].scatter([0, 1, 2], None), table["x"].scatter(range(10), None)).write_csv("t.csv")
    results = json.loads(cli("run", "study.toml", "--out", "out", "--json")[1])
    assert (results["n"], results["left_out"], results["imputed"]) == (197, {"no outcome": 3}, {"x": 7})
    assert pl.read_csv("out/patients/left-out.csv")["row"].to_list() == [2, 3, 4]
    Path("study.toml").write_text(STUDY.replace("[outcome]", 'incomplete = "drop"\n[outcome]'))
    results = json.loads(cli("run", "study.toml", "--out", "out", "--json")[1])
    assert (results["n"], results["left_out"]) == (190, {"no outcome": 3, "a missing predictor": 7})


@pytest.mark.parametrize(
    ("fault", "status"), [(OSError(errno.ENOSPC, "No space left on device"), 2), (KeyboardInterrupt(), 130)]
)
def test_a_failure_while_writing_leaves_the_earlier_results_whole(cli, folder, monkeypatch, fault, status):
    cli("run", "study.toml", "--out", "out")
    before, calls = contents(folder / "out"), iter(range(100))

    def fail_midway(_):
        if next(calls) == 15:
            raise fault

    monkeypatch.setattr(os, "fsync", fail_midway)
    assert cli("run", "study.toml", "--out", "out", "--seed", 2)[0] == status
    assert contents(folder / "out") == before


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
def test_rows_of_patients_are_for_their_owner_only(cli, folder):
    cli("run", "study.toml", "--out", "out")
    cli("predict", "out", "t.csv", "--out", "risks.csv")
    for path in (Path("risks.csv"), Path("out/patients"), *Path("out/patients").iterdir()):
        assert not path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)
    assert "also an input" in cli("predict", "out", "t.csv", "--out", "t.csv")[2]


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "chart2model", "--help"]
    finished = subprocess.run(command, capture_output=True, text=True, encoding="utf-8", check=True)
    assert "evaluate" in finished.stdout
    assert not {"numpy", "polars", "pydantic"} & set(finished.stderr.split())


PUBLISHED = 'intercept = -1\ncoefficients = { x = 0.5 }\nranges = { x = [-5, 5] }\n[outcome]\ncolumn = "y"\n'


def test_publish_can_be_told_which_label_is_the_event(cli):
    Path("m.toml").write_text(PUBLISHED)
    pl.DataFrame({"x": [-2, -1, 0, 1, 2] * 20, "y": ["well", "well", "ill", "well", "ill"] * 20}).write_csv("t.csv")
    command = ("publish", "m.toml", "--out", "out", "--data", "t.csv")
    assert "--event" in cli(*command)[2]
    assert cli(*command, "--event", "ill")[0] == 0


def test_a_published_model_of_a_measurement_is_not_read_as_logistic(cli):
    Path("m.toml").write_text(PUBLISHED + 'type = "continuous"')
    assert "yes-or-no outcome" in cli("publish", "m.toml", "--out", "out")[2]
