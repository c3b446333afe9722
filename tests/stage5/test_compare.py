"""An extracted variable against an abstracted one."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import cohen_kappa_score, precision_recall_curve, precision_recall_fscore_support

from chart2model import UserError, compare


@pytest.mark.parametrize("weighted", [False, True])
def test_classes_equal_scikit_learns(weighted):
    random, stages = np.random.default_rng(0), ["I", "II", "III", "Unknown"]
    truth, weight = random.choice(stages, 400), random.uniform(1, 5, 400) if weighted else np.ones(400)
    given = np.where(random.random(400) < 0.7, truth, random.choice([*stages, ""], 400))
    table = pl.DataFrame({"chart": truth, "model": np.char.lower(given), "w": weight})
    found = compare(table, "chart", "model", weight="w").overall
    classes = {name.lower(): own for name, own in found.classes.items()}
    expected = precision_recall_fscore_support(truth, given, labels=stages, sample_weight=weight)[:3]
    ours = [[classes[stage.lower()][name].estimate for stage in stages] for name in ("ppv", "sensitivity", "f1")]
    np.testing.assert_allclose(ours, expected)
    assert found.metrics["kappa"].estimate == pytest.approx(cohen_kappa_score(truth, given, sample_weight=weight))


def test_the_command_keeps_gaps_in_view_and_lists_disagreements(cli):
    rows = ["Yes,TRUE"] * 4 + ["No,0"] * 4 + ["Yes,0", "No,1", ",1"]
    Path("both.csv").write_text("id,chart,model\n" + "\n".join(f"0{row},{cells}" for row, cells in enumerate(rows)))
    options = ["--reference", "chart", "--extracted", "model", "--disagreements", "review.csv", "--report", "page.html"]
    found = json.loads(cli("compare", "both.csv", *options, "--json")[1])
    assert (found["n"], found["no_reference"]) == (10, {"yes": 1})
    assert [found["metrics"][name]["estimate"] for name in ("accuracy", "kappa")] == pytest.approx([0.8, 0.6])
    assert found["classes"]["yes"]["ppv"]["estimate"] == pytest.approx(0.8)
    assert pl.read_csv("review.csv", infer_schema=False)["id"].to_list() == ["08", "09"]
    assert "<td>4</td>" not in Path("page.html").read_text(encoding="utf-8")


def test_dates_agree_within_a_tolerance():
    chart = ["2020-01-10", "2020-01-10", "2020-01-10", None, None]
    table = pl.DataFrame({"chart": chart, "model": ["17/01/2020", "18/01/2020", None, "13/03/2021", None]})
    found = compare(table, "chart", "model", tolerance=7)
    own = found.overall.classes["(value)"]
    assert [
        each.estimate for each in (found.overall.metrics["accuracy"], own["sensitivity"], own["ppv"], own["f1"])
    ] == pytest.approx([0.4, 1 / 3, 1 / 3, 1 / 3])
    assert found.disagreements["row"].to_list() == [2, 3, 4]


def test_a_score_is_cut_where_f1_is_best_and_subgroups_add_up():
    random = np.random.default_rng(1)
    y = random.random(500) < 0.3
    table = pl.DataFrame({"chart": y, "score": random.normal(2 * y) - 3, "sex": random.choice(["f", "m"], 500)})
    found = compare(table, "chart", "score", score=True, by=["sex"])
    ppv, sensitivity, _ = precision_recall_curve(y, table["score"])
    assert found.overall.classes["true"]["f1"].estimate == pytest.approx(
        np.max(2 * ppv * sensitivity / (ppv + sensitivity))
    )
    assert sum(each.n for each in found.subgroups["sex"].values()) == 500
    with pytest.raises(UserError, match="--score"):
        compare(table, "chart", "score")
