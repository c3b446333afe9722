"""The nomogram, the point scores, and the folder as a whole."""

import html
import json
import re
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from models.test_every_method import study
from publishing.kinds import KINDS, NEW, STUDIES, TABLE, model_of, results_of

from chart2model import load_model, predict, publish, run, save_model
from chart2model.report.publishing.additive import Additive
from chart2model.report.publishing.nomogram import Nomogram, draw_nomogram

LINEAR = """intercept = -8
[outcome]
column = "y"
[coefficients]
age = 0.06
diabetes = { no = 0, yes = 0.45 }
ward = { a = 0, b = -0.9 }
[ranges]
age = [30, 80]
"""


@pytest.mark.parametrize("kind", ["logistic", "cox"])
def test_reading_the_nomogram_gives_the_risk(kind):
    model = model_of(kind)
    nomogram = Nomogram.of(Additive.of(model))
    points = {each.title: {text: at for marks in each.stretches for at, text in marks} for each in nomogram.scales}
    assert max(at for own in points.values() for at in own.values()) == pytest.approx(100)
    rows = pl.DataFrame({"x": [40, 50, 70], "ward": ["a", "b", "c"], "z": [-1, 0, 2], "noise": [1, 0, -2]})
    totals = [
        points[f"x\nif ward = {ward}"][str(x)] + points["z"][str(z)] + points["noise"][str(noise)]
        for x, ward, z, noise in rows.rows()
    ]
    risks = model.parameters.respond(nomogram.lowest + nomogram.per_point * np.array(totals))
    np.testing.assert_allclose(risks, predict(model, rows)["risk"])


def test_the_nomogram_labels_every_category():
    rows = TABLE.with_columns(ward=pl.format("a long name {}", pl.col("id") % 9))
    figure = draw_nomogram(Additive.of(run(study("logistic", "binary"), data=rows).model))
    assert set(rows["ward"]) <= {text.get_text() for text in figure.axes[0].texts}


def test_points_worked_by_hand(tmp_path):
    (tmp_path / "typed.toml").write_text(LINEAR)
    publish(tmp_path / "typed.toml", tmp_path)
    points = pl.read_csv(tmp_path / "points.csv").partition_by("method", as_dict=True)
    # Ages count as 34.5, 44.5 and so on. A point is 1/4 in one score, and 5 × 0.06 in the other.
    assert points["scaled",]["points"].to_list() == [0, 2, 5, 7, 10, 11, 0, 2, 0, -4]
    assert points["framingham",]["points"].to_list() == [0, 2, 4, 6, 8, 9, 0, 2, 0, -3]
    found = predict(tmp_path / "points-framingham.json", pl.DataFrame({"age": [50], "diabetes": ["no"], "ward": ["b"]}))
    listed = pl.read_csv(tmp_path / "points-risk.csv").filter(method="framingham", total=1)["risk"].item()
    assert found["points"].item() == 1
    assert found["risk"].item() == pytest.approx(listed) == 1 / (1 + np.exp(8 - 0.06 * 34.5 - 0.3))


@pytest.mark.parametrize("kind", ["logistic", "cox"])
def test_rounding_costs_little(kind, tmp_path):
    own, *scores = publish(model_of(kind), tmp_path, TABLE).measured.values()
    name = "c_harrell" if kind == "cox" else "c_statistic"
    assert [score[name].estimate for score in scores] == pytest.approx([own[name].estimate] * 2, abs=0.03)
    assert [score["observed_to_expected"].estimate for score in scores] == pytest.approx([1, 1], abs=0.2)
    assert "What the rounding costs" in (tmp_path / "model-card.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("kind", KINDS)
def test_nothing_shareable_holds_a_patient(kind, tmp_path):
    if kind in STUDIES:
        results_of(kind).save(tmp_path)
    save_model(model_of(kind), tmp_path / "model.json")
    publish(model_of(kind), tmp_path)
    shareable = [path for path in tmp_path.rglob("*.*") if path.parent.name != "patients" and path.suffix != ".pdf"]
    text = "".join(path.read_text("utf-8") for path in shareable)
    assert not re.search("MRN|1987-03|private words", text)
    # A median or a knot may fall on someone's value, but never on two of the same patient's.
    shown = [{row for row, value in enumerate(TABLE[name]) if repr(value)[:12] in text} for name in ("x", "noise")]
    assert max(map(len, shown)) <= 4
    assert not shown[0] & shown[1]


def test_the_command_removes_what_the_new_model_lacks(cli, tmp_path):
    for kind in ("logistic", "forest"):
        save_model(model_of(kind), tmp_path / "model.json")
        status, out, _ = cli("publish", "model.json", "--out", "out", "--json")
        assert (status, (tmp_path / "out/nomogram.pdf").exists()) == (0, kind == "logistic")
    assert set(json.loads(out)["left_out"]) >= {"nomogram", "point score", "equation"}
    assert pl.read_csv(tmp_path / "out/tripod-ai.csv").height == 52


@pytest.mark.parametrize("options", [["--point", "ward=1"], ["--point", "x"], ["--factor", "0"], ["--factor", "900"]])
def test_mistakes(cli, tmp_path, options):
    save_model(model_of("logistic"), tmp_path / "model.json")
    assert cli("publish", "model.json", "--out", "out", *options)[0] == 2
    assert not (tmp_path / "out").exists()


def test_a_point_score_opens_as_a_model(tmp_path):
    publish(model_of("cox"), tmp_path)
    score = load_model(tmp_path / "points-scaled.json")
    assert np.corrcoef(predict(score, NEW)["risk"], predict(model_of("cox"), NEW)["risk"])[0, 1] > 0.9


def test_the_users_own_files_are_kept(tmp_path):
    mine = [tmp_path / "points.csv", tmp_path / "tripod-ai.csv"]
    for path in mine:
        path.write_text("mine")
    publish(model_of("forest"), tmp_path)
    assert [path.read_text() for path in mine] == ["mine", "mine"]


def test_names_stay_text_on_paper(tmp_path):
    name, level = '=1+1 <b>"&$x^$', "@A1</text><img>"
    rows = TABLE.select("y", pl.col("x").alias(name), pl.col("ward").replace({"a": level}))
    asked = {"title": name, "data": {"predictors": [name, "ward"]}, "outcome": {"column": "y"}, "model": [{}]}
    publish(run(asked | {"validation": {"folds": 2}}, data=rows).model, tmp_path)
    assert {name, level} <= set(ElementTree.parse(tmp_path / "nomogram.svg").getroot().itertext())
    assert {f"'{name}", f"'{level}"} <= {cell for row in pl.read_csv(tmp_path / "points.csv").rows() for cell in row}
    card = (tmp_path / "model-card.html").read_text(encoding="utf-8")
    assert ("<img" in card, '<b>"' in card, name in html.unescape(card)) == (False, False, True)
