"""Each demo shows what it claims to, and leaves an ordinary study folder."""

import json
import re
from pathlib import Path

import polars as pl
import pytest

import chart2model


@pytest.fixture(scope="module")
def showcase(tmp_path_factory):
    folder, lines = tmp_path_factory.mktemp("showcase"), []
    chart2model.demo(folder, announce=lines.append)
    return folder, " ".join(" ".join(lines).split())


def saved(folder):
    return json.loads(Path(folder, "results.json").read_text(encoding="utf-8"))


def test_notes_beat_codes(showcase):
    folder, said = showcase
    c = {name: model["validated"]["c_statistic"] for name, model in saved(folder)["models"].items()}
    assert c["codes"]["upper"] < c["codes and notes"]["lower"]
    assert saved(folder)["chosen"] == "codes and notes"
    for name, metric in c.items():
        assert f"From {name}, the cross-validated c-statistic is {metric['estimate']:.2f}" in said


def test_the_second_hospital_needs_its_update(showcase):
    folder, said = showcase
    there = folder / "second-hospital"
    before, after = (
        chart2model.validate(model, there / "records", cohort=there / "labels.csv").metrics["observed_to_expected"]
        for model in (folder / "model.json", there / "model.json")
    )
    assert before.upper < 1
    assert after.estimate == pytest.approx(1, abs=1e-3)
    assert f"Risks are too high overall: observed / expected is {before:.2f}" in said
    held_out = re.search(r"goes from \S+ \(\S+ to (\S+)\) to \S+ \((\S+) to (\S+)\)", said)
    highest_before, lowest_after, highest_after = map(float, held_out.groups())
    assert highest_before < 1 and lowest_after < 1 < highest_after


def test_the_reviewed_sample_recovers_the_truth_and_leaves_charts_to_try(showcase):
    folder, said = showcase
    status = chart2model.review_status(folder / "study.toml")
    truth = pl.read_csv(folder / "hospital/truth/anaphylaxis.csv")["anaphylaxis"].mean()
    assert status.gold.prevalence.lower < truth < status.gold.prevalence.upper
    assert status.progress["second"]["of"] - status.progress["second"]["done"] == 10
    assert all(each["name"].startswith("simulated") for each in status.reviewers)
    assert f"review serve {folder / 'study.toml'}" in said


def test_every_page_says_that_it_is_synthetic(showcase):
    pages = [page for page in showcase[0].rglob("*.html") if "tripod" not in page.name]
    assert len(pages) >= 4
    assert [page for page in pages if "(synthetic data" not in page.read_text(encoding="utf-8")] == []


def test_the_folder_is_an_ordinary_study(showcase):
    again = chart2model.run(showcase[0] / "study.toml")
    assert again.to_dict()["performance"] == saved(showcase[0])["performance"]


def test_the_pancreatitis_rule_beats_the_code_alone(cli):
    status, said, _ = cli("demo", "--example", "pancreatitis")
    truth = pl.read_csv("demo/hospital/truth/pancreatitis.csv")["pancreatitis"].mean()
    assert status == 0
    assert int(re.search(r"PPV is \d+% \((\d+)%", said)[1]) > 100 * truth


def test_the_cox_model_finds_the_smokers_in_the_notes(cli):
    assert cli("demo", "--example", "heart")[0] == 0
    [model] = saved("demo")["models"].values()
    [smoker] = [each for each in model["subdistribution_hazard_ratios"] if each["predictor"] == "Current smoker"]
    assert 1 < smoker["lower"] < 2.01 < smoker["upper"]  # the simulator's exp(0.7); few die first
    assert "Current smoker" in Path("demo/published/calculator.html").read_text(encoding="utf-8")


def test_a_demo_replaces_only_its_own_files(cli):
    assert cli("demo", "--example", "pancreatitis")[0] == 0
    Path("demo/notes.txt").write_text("mine")
    Path("demo/.demo-in-progress/hospital").mkdir(parents=True)  # as a kill leaves it
    assert cli("demo", "--example", "table")[0] == 0
    assert not Path("demo/hospital").exists()
    assert Path("demo/notes.txt").read_text() == "mine"

    before = Path("demo/report.html").read_bytes()
    with pytest.raises(ZeroDivisionError):
        chart2model.demo("demo", "heart", announce=lambda _: 1 / 0)
    assert (Path("demo/report.html").read_bytes(), Path("demo/.demo-in-progress").exists()) == (before, False)

    Path("demo/study.toml").write_text("# my own study")
    status, _, error = cli("demo")
    assert (status, "study.toml" in error) == (2, True)
    assert Path("demo/study.toml").read_text() == "# my own study"
    assert Path("demo/report.html").exists()


def test_an_unknown_example_is_refused(tmp_path):
    with pytest.raises(chart2model.UserError, match="heart"):
        chart2model.demo(tmp_path, "hart")


def test_a_reviewed_sample_keeps_its_weights_in_validation(showcase, cli):
    folder, _ = showcase
    assert cli("review", "labels", folder / "study.toml", "--out", "gold.csv")[0] == 0
    default, named, unweighted = (
        chart2model.validate(folder / "model.json", folder / "hospital/records", cohort=cohort, **design).metrics[
            "brier"
        ]
        for cohort, design in (
            ("gold.csv", {}),
            ("gold.csv", {"weight": "weight", "stratum": "stratum"}),
            (pl.read_csv("gold.csv").drop("weight"), {}),
        )
    )
    assert default == named != unweighted


def test_what_is_shared_from_records_holds_no_note_and_no_date_of_care(showcase):
    folder, _ = showcase
    names = ("report.html", "results.json", "model.json", "figures/*.svg", "published/*", "second-hospital/*.html")
    shared = "".join(path.read_text("latin-1") for name in (*names, "*/model.json") for path in folder.glob(name))
    notes = pl.read_csv(folder / "hospital/records/notes-0000.csv", infer_schema=False)
    sentences = {each for text in notes["text"][:500] for each in re.findall(r"[^.\n]{30,}", text)}
    assert len(sentences) > 20
    assert not [each for each in sentences if each in shared]
    assert not set(re.findall(r"\d{4}-\d\d-\d\d", shared)) & set(notes["date"])
