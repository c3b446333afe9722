import re
import shlex
import tomllib

import pytest
from support import ROOT

from chart2model.planning import settings as planning
from chart2model.review import settings as review
from chart2model.study.planning import plan_study
from chart2model.study.review_sample import sample_charts

PLANNING, REVIEW = ((ROOT / "docs" / name).read_text(encoding="utf-8") for name in ("planning.md", "review.md"))


def example(page):
    return re.search("```toml\n(.*?)```", page, re.DOTALL)[1]


def test_the_examples_run(cli, study):
    assert plan_study(tomllib.loads(example(PLANNING))).decision == "go"
    for line in re.findall("^chart2model (sample-size.*)", PLANNING, re.MULTILINE):
        assert cli(*shlex.split(line))[0] == 0
    study.write_text(study.read_text().split("[review]")[0] + example(REVIEW))
    assert sample_charts(study, 100, practice=10).charts.height == 100


@pytest.mark.parametrize(
    ("page", "sections"),
    [
        (PLANNING, [planning.PlanSection, planning.Risk, planning.Milestone, planning.Exploratory, planning.Rating]),
        (REVIEW, [review.ReviewSection, review.Criterion]),
    ],
    ids=["plan", "review"],
)
def test_every_key_is_documented(page, sections):
    assert {key for section in sections for key in section.model_fields} <= set(re.findall(r"`(\w+)`", page))
