"""The report: it shows no single patient, users' text stays text, and it works in a browser."""

import re
from xml.etree import ElementTree

import polars as pl
import pytest
from programs import chromium
from support import simulated, study

from chart2model import evaluate, run, write_report

MARKUP = '<script>alert("$x$")</script>'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    table = simulated(300, noise=1).with_columns(
        ward=pl.Series(["a"] * 150 + ["<b>"] * 100 + ["c"] * 47 + ["rare"] * 3),
        seen=pl.date(2019, 7, 23) + pl.duration(days=pl.int_range(300)),
    )
    table = table.with_columns(table["x"].scatter([0, 1, 2], [8.76543, None, None]))
    data = {"id": "id", "date": "seen", "labels": {"x": MARKUP}}
    settings = study("y", ["x", "sex", "ward", "noise0"], data, interactions=["x:sex"], splines={"noise0": 3})
    out = tmp_path_factory.mktemp("report")
    run(settings | {"title": MARKUP}, out, data=table)
    return out


def cells_after(html, heading):
    return re.findall("<td>(.*?)</td>", re.search(f">{heading}</th>(.*?)</tr>", html).group(1))


def test_shareable_files_show_no_single_patient(folder):
    for path in [*folder.glob("*.*"), *folder.glob("figures/*.svg")]:
        assert not re.search(r"P00\d\d\d|8\.765|2019-07-23", path.read_text(encoding="utf-8")), path.name
    assert '"covariance": null' in (folder / "model.json").read_text()


def test_small_counts_and_their_complements_are_hidden(folder):
    html = (folder / "report.html").read_text(encoding="utf-8")
    assert cells_after(html, "rare") == cells_after(html, "c") == ["*"] * 3
    assert cells_after(html, "a")[0] == "150 (50.0%)"
    assert "<td>&lt;5</td>" in html
    assert pl.read_csv(folder / "patients/baseline.csv").filter(level="rare")["all"][0] == "3 (1.0%)"


def test_calibration_groups_hold_no_small_count(tmp_path):
    result = evaluate(simulated(150), "y", "risk")
    write_report(result, tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    groups = [(int(rows), int(events)) for rows, events in re.findall(r"%</th><td>(\d+)</td><td>(\d+)</td>", html)]
    assert sum(rows for rows, _ in groups) == 2 * 150
    assert not {count for rows, events in groups for count in (events, rows - events)} & {1, 2, 3, 4}
    assert {1, 2, 3, 4} & set(result.hosmer_lemeshow["c"].groups.cases)


def test_markup_in_a_figure_stays_text(folder):
    root = ElementTree.parse(folder / "figures/effects.svg").getroot()
    assert not [element for element in root.iter() if "script" in element.tag]
    assert "<script>" in "".join(root.itertext())


def test_in_a_browser(folder):
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 900, "height": 700})
        requests, complaints = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto((folder / "report.html").as_uri())
        assert (len(requests), complaints) == (1, [])
        assert page.inner_text("h1") == MARKUP
        assert page.locator("script").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 900
        assert [figure.bounding_box()["width"] > 300 for figure in page.locator("figure svg").all()] == [True] * 9
        assert page.pdf().startswith(b"%PDF")


def test_noise_is_never_said_to_help():
    for seed in range(10):
        results = run(study("y", ["noise*"]), data=simulated(200, seed, noise=4))
        claimed = "does better than treating" in " ".join(results.findings.summary)
        assert not claimed or results.performance["c_statistic"].lower > 0.5
    assert "does better than treating" in " ".join(run(study("y", ["x"]), data=simulated(500)).findings.summary)


def test_a_repeated_id_is_the_patient_unless_told_otherwise():
    twice = pl.concat([simulated(50)] * 2)
    found, declared, separate = (evaluate(twice, "y", "risk", id=id) for id in (None, "id", ""))
    assert found.metrics == declared.metrics != separate.metrics
    assert "taken as the patient" in " ".join(found.notes)
    assert run(study("y", ["x"], validation={"folds": 5}), data=twice).to_dict()["patients"] == 50
    trials = simulated(100).with_columns(id=pl.int_range(100) % 3)
    assert evaluate(trials, "y", "risk").to_dict()["patients"] == 100


def test_a_model_that_names_no_method_suits_a_measurement():
    assert run(study("x", ["sex", "y"]), data=simulated(100)).to_dict()["chosen"] == "linear"
