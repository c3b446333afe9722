import datetime
import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from review.studies import edit

from chart2model import sample_charts, sample_size
from chart2model.errors import UserError
from chart2model.planning.settings import SOURCES
from chart2model.study.planning import plan_study
from chart2model.study.records_features import build_study_features
from chart2model.study.run import run

SOUND = {"objective": "o", "case_definition": "d", "ppv": 0.8, "complexity": dict.fromkeys(SOURCES, "low")}


@pytest.mark.parametrize(
    ("changes", "decision", "way_out"),
    [
        ({}, "go", ""),
        ({"case_definition": ""}, "revise", ""),
        ({"complexity": SOUND["complexity"] | {"no_consensus": "high"}}, "revise", "case definition"),
        ({"complexity": dict.fromkeys(SOURCES, "high"), "ppv": 0.95}, "no-go", "surrogate"),
        ({"candidates": 40}, "no-go", "Add sites"),
        ({"hours_available": 10}, "revise", "wider intervals"),
        ({"risks": [{"risk": "No access", "severity": "fatal"}]}, "no-go", ""),
        ({"risks": [{"risk": "No access", "severity": "fatal", "mitigation": "Ask"}]}, "go", ""),
        ({"exploratory": {"charts": 40, "cases": 8, "unclear": 20}, "ppv": 0.9}, "no-go", "case definition"),
    ],
)
def test_decisions_before_any_data(changes, decision, way_out):
    plan = plan_study({"plan": SOUND | changes})
    assert (plan.decision, way_out in " ".join(plan.ways_out), len(plan.reasons) > 0) == (decision, True, True)


def test_a_mistyped_source_is_named():
    with pytest.raises(UserError, match='mean "obscurity"'):
        plan_study({"plan": {"complexity": {"obscurty": "low"}}})


def test_the_command_with_and_without_records(cli, hospital, study):
    edit(study, "[review]", '[plan]\nobjective = "<script>x</script>"\n[review]')
    status, out, _ = cli("plan", study, "--json", "--out", "plan.html")
    found, page = json.loads(out), Path("plan.html").read_text(encoding="utf-8")
    assert (status, len(found["complexity"]["sources"]), "<script" in page, "<svg" in page) == (0, 11, False, True)
    assert found["candidates"] == len(build_study_features(study))
    assert any("ICD9 to mostly ICD10" in each["what"] for each in found["records"]["breaks"])
    edit(study, (hospital / "records").as_posix(), "later/")
    assert "nothing at later/ yet" in cli("plan", study)[1]


def test_the_records_show_what_was_planted(tmp_path):
    random, events = np.random.default_rng(1), []
    sites = ["north"] * 500 + ["south"] * 497 + ["tiny"] * 3
    for patient, site in enumerate(sites):
        day = datetime.date(2012 + patient % 8, 6, 1)
        system, ours, sibling = ("ICD10CM", "T78.2", "T78.3") if day.year >= 2016 else ("ICD9CM", "995.0", "995.1")
        events += [(patient, day - datetime.timedelta(30 * n), "CPT4", "99213", None) for n in range(1, 6)]
        events.append((patient, day, system, sibling if patient % 5 == 1 else ours, None))
        events += [(patient, day, "RXNORM", "3992", None)] * (patient % 5 != 1 or patient < 50)
        events += [(patient, day, "LOINC", "21582-2", 9.0)] * (random.random() < (0.9 if site == "north" else 0.2))
    (records := tmp_path / "records").mkdir()
    people = pl.DataFrame({"patient_id": range(1000), "birth_date": "1970-01-01", "sex": "F", "site": sites})
    people.write_csv(records / "patients.csv")
    pl.DataFrame(
        events, ["patient_id", "date", "system", "code", "value"], orient="row", infer_schema_length=None
    ).write_csv(records / "events.csv")
    study = {"data": {"records": str(records)}, "features": {"tryptase": {"codes": "LOINC:21582-2", "summary": "max"}}}
    plan = plan_study(study | {"cohort": {"entry": {"codes": "ICD10CM:T78.2"}}, "plan": SOUND}, tmp_path / "plan.html")
    shown = plan.to_dict()["records"]
    assert [each["code"] for each in shown["missed_codes"]] == ["T78.3", "3992"][: len(shown["missed_codes"])] != []
    assert "having tryptase" in [each["measure"] for each in shown["site_differences"]]
    assert [each["candidates"] is None for each in shown["by_site"]].count(True) == 2
    assert (plan.decision, plan.sources["heterogeneity"].records) == ("revise", "high")
    assert any("The entry rule has no ICD9 code" in reason for reason in plan.reasons)


def test_sample_size_on_the_command_line(cli):
    given = ["sample-size", "--prevalence", 0.174, "--r2", 0.288]
    assert json.loads(cli(*given, "--parameters", 24, "--json")[1])["n"] == 662
    assert "supports: 23" in cli(*given, "--n", 661)[1]
    assert "needs --parameters" in cli(*given)[2]
    assert "does not use --rate" in cli(*given, "--parameters", 24, "--rate", 1)[2]


@pytest.mark.parametrize(("patients", "warned"), [(300, True), (2000, False)])
def test_the_report_warns_of_a_study_that_meets_the_old_rule_but_is_too_small(patients, warned):
    random = np.random.default_rng(1)
    table = pl.DataFrame(random.normal(size=(patients, 10))).with_columns(y=random.integers(2, size=patients))
    study = {"data": {"predictors": ["column_*"]}, "outcome": {"column": "y"}, "validation": {"bootstrap": 10}}
    worries = run(study | {"model": [{"method": "logistic"}], "plan": SOUND}, data=table).findings.worries
    assert any("Riley" in worry for worry in worries) == warned


@pytest.mark.parametrize(
    ("data", "models", "parameters"),
    [
        ({"predictors": ["lab_*"]}, [], 3),
        ({"predictors": ["*"], "id": "id"}, [], 3 + 3 + 1),
        ({"predictors": ["stage"], "categorical": ["stage"]}, [], 4),
        ({}, [{"predictors": ["lab_1", "ward"], "splines": {"lab_1": 4}, "interactions": ["lab_1*ward"]}], 3 + 3 + 9),
        ({"predictors": ["lab_*"]}, [{"method": "rule", "all": ["lab_1 > 0"]}], 0),
    ],
)
def test_patterns_categories_and_splines_count_as_their_parameters(tmp_path, data, models, parameters):
    table = {f"lab_{n}": np.arange(20) / 3 for n in range(3)} | {"ward": list("abcd") * 5, "stage": [*range(5)] * 4}
    pl.DataFrame(table | {"id": range(20), "y": [0, 1] * 10}).write_csv(path := tmp_path / "table.csv")
    study = {"data": data | {"table": str(path)}, "outcome": {"column": "y"}, "model": models}
    assert plan_study(study).parameters == parameters


def test_a_notebook_shows_the_page_and_no_patient(study):
    plan, sample = plan_study(study), sample_charts(study, 20)
    assert "Fitness for purpose" in plan._repr_mimebundle_()["text/html"]
    assert "lipase" not in repr(plan)
    assert str(sample.charts["index_date"][0]) not in repr(sample)
    assert "needed: 662" in sample_size(parameters=24, prevalence=0.174, r2=0.288)._repr_html_()
