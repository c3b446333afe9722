"""The manual's examples run, and it names every setting."""

import re
from pathlib import Path

import pytest
from support import ROOT

from chart2model import load_model, run
from chart2model.models.methods import METHODS
from chart2model.models.published import Published
from chart2model.simulate.heart_attacks import heart_attack_table
from chart2model.study.file import DataSection, OutcomeSection, Study
from chart2model.validation.internal import ValidationPlan
from chart2model.validation.topics.questions import StudyQuestions


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def example(name, language):
    return re.search(f"```{language}\n(.*?)```", page(name), re.DOTALL).group(1)


@pytest.fixture
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    heart_attack_table(1500, 1).write_csv("synthetic-patients.csv")
    heart_attack_table(500, 2).write_csv("synthetic-new-patients.csv")


def test_the_study_file_example(tables):
    Path("study.toml").write_text(example("study-file.md", "toml").replace("200", "10"))
    assert "age" in run("study.toml").model.names


def test_the_python_example(tables):
    exec(example("commands.md", "python"), {})
    assert Path("external.html").exists()


def test_the_published_model_example(tables):
    Path("published.toml").write_text(example("updating.md", "toml"))
    exec(example("updating.md", "python"), {})
    assert load_model("ours.json").origin["parent"]["title"] == "Death within 30 days"


def test_every_key_of_a_published_model_is_documented():
    assert set(Published.model_fields) <= set(re.findall(r"`\[*(\w+)\]*`", page("updating.md")))


@pytest.mark.parametrize(
    "section",
    [Study, DataSection, OutcomeSection, ValidationPlan, StudyQuestions, *(m.recipe for m in METHODS.values())],
)
def test_every_key_of_the_study_file_is_documented(section):
    assert set(section.model_fields) <= set(re.findall(r"`\[*(\w+)\]*`", page("study-file.md")))


@pytest.mark.parametrize("source", [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")], ids=lambda path: path.name)
def test_links_lead_somewhere(source):
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", source.read_text(encoding="utf-8")):
        linked = source.parent / target if target else source
        assert linked.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
