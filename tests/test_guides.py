"""Follows each guide from top to bottom, as a reader would. Blocks marked as text are not run."""

import re
import shlex
from pathlib import Path

import polars as pl
import pytest
from support import ROOT

from chart2model.simulate.heart_attacks import heart_attack_table

LEAVES = {
    "phenotyping": ["plan.html", "features.csv", "results/report.html", "cases.csv"],
    "clinical-researcher": ["results/report.html", "external.html", "published/calculator.html"],
    "receiving-hospital": ["external.html", "ours.json", "update.html", "evaluation.html"],
    "informatician": ["mentions.csv", "values.csv", "tags.csv", "timeline-patients/index.html"],
}


def fill_in(sheet):
    truth = pl.read_csv("hospital/truth/anaphylaxis.csv", infer_schema=False)
    charts = pl.read_csv(sheet, infer_schema=False).join(truth, on=["patient_id", "index_date"])
    charts.with_columns(is_case="anaphylaxis").write_csv(sheet)


def run_commands(cli, block):
    for line in block.replace("\\\n", "").splitlines():
        program, *arguments = shlex.split(line)
        if arguments[:2] == ["review", "import"]:
            fill_in(arguments[-1])
        status, _, error = cli(*arguments)
        assert (program, status) == ("chart2model", 0), f"{line}\n{error}"


@pytest.mark.parametrize("guide", sorted((ROOT / "docs" / "guides").glob("*.md")), ids=lambda path: path.stem)
def test_a_guide_can_be_followed(cli, guide):
    heart_attack_table(1500, 1).write_csv("synthetic-patients.csv")
    heart_attack_table(500, 2).write_csv("synthetic-new-patients.csv")
    for language, block in re.findall(r"```(\w+)\n(.*?)```", guide.read_text(encoding="utf-8"), re.DOTALL):
        if language == "sh":
            run_commands(cli, block)
        elif language == "python":
            exec(block, {})
        elif language != "text":
            name = "terms.csv" if language == "csv" else re.match(r"# (\S+)\n", block)[1]
            Path(name).write_text(block, encoding="utf-8")
    assert [name for name in LEAVES[guide.stem] if not Path(name).exists()] == []
