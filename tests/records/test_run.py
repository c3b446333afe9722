"""From raw records to a report, and on to another site."""

import json
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from records.sample import EHR, needs_shared
from support import ROOT

from chart2model import c_statistic, predict, run, validate
from chart2model.errors import DataError, ModelError, StudyError
from chart2model.features.cohort import Step
from chart2model.features.definitions import CohortRule, Criterion, Feature, FrequentCodes, Outcome
from chart2model.features.tailoring import Addition, Tailoring
from chart2model.records.opening import open_records
from chart2model.records.source import RecordSettings
from chart2model.report.records import shareable_steps
from chart2model.simulate.hospital import simulate_hospital
from chart2model.study.records_features import build_study_features
from chart2model.study.unlabelled import run_without_labels
from chart2model.tables.documents import read_toml

QUICK = {"validation": {"bootstrap": 10}}


@pytest.fixture(scope="module")
def hospital(tmp_path_factory):
    return simulate_hospital(tmp_path_factory.mktemp("site") / "hospital", 3000).parent


@pytest.fixture
def study(hospital, monkeypatch):
    monkeypatch.chdir(hospital)
    return lambda name, **changes: read_toml(hospital / f"{name}.toml") | QUICK | changes


def test_notes_find_anaphylaxis_where_codes_do_not(study, tmp_path):
    results = run(study("anaphylaxis"), tmp_path / "out")
    assert results.performance["c_statistic"].estimate > 0.8
    assert "Attrition" in (tmp_path / "out" / "report.html").read_text()
    risks = predict(tmp_path / "out", "records")
    assert risks["risk"].to_list() == pytest.approx(results.predictions()["risk"].to_list(), abs=1e-12)

    sites = [simulate_hospital(tmp_path / format, 1000, format=format, site="b") for format in ("fhir", "omop")]
    listed = pl.read_csv(tmp_path / "fhir" / "truth" / "anaphylaxis.csv").reverse()
    listed = pl.concat([listed.head(1).with_columns(patient_id=pl.lit(0, pl.Int64)), listed])
    fhir, omop = (predict(tmp_path / "out", site, cohort=listed) for site in sites)
    assert fhir.equals(omop) and fhir["patient_id"].cast(int).equals(listed["patient_id"])
    assert fhir["risk"].is_null().arg_true().to_list() == [0]
    assert validate(tmp_path / "out", sites[0], cohort=listed).metrics["c_statistic"].estimate > 0.75


def test_a_rule_on_lipase_and_a_site_that_codes_it_otherwise(study, tmp_path):
    results = run(study("pancreatitis"), tmp_path / "out")
    assert min(results.findings.explanation.rule.metrics[name].estimate for name in ("ppv", "sensitivity")) > 0.85
    assert "Undetermined" in (tmp_path / "out" / "report.html").read_text()
    other = simulate_hospital(tmp_path / "c", 1000, format="meds", site="c")
    with pytest.raises(ModelError, match="tailoring"):
        predict(tmp_path / "out", other)
    classes = predict(tmp_path / "out", other, tailoring=other.parent / "tailoring.toml")["class"]
    assert set(classes) == {0, 1, None}
    (tmp_path / "none.toml").write_text('[features."lipase_peak at least 3"]\nabsent = true')
    assert not predict(tmp_path / "out", other, tailoring=tmp_path / "none.toml")["class"].count()


def test_a_prognosis_recovers_the_true_hazards(study, hospital, tmp_path):
    results = run(study("heart-disease"), tmp_path)
    truth = pl.read_csv(hospital / "truth" / "diabetes.csv", schema_overrides={"patient_id": pl.String})
    joined = predict(tmp_path, "records").join(truth, on="patient_id")
    assert joined.select(pl.corr("risk", "yearly_hazard", method="spearman")).item() > 0.85
    other = simulate_hospital(tmp_path / "b", 1500, format="sentinel", site="b")  # LDL is in mmol/L there
    assert 0.7 < validate(results.model, other).metrics["observed_to_expected"].estimate < 1.4


def test_frequent_codes_are_rebuilt_as_they_were_fitted(study, tmp_path):
    history = {"every_code": True, "windows": [[-365, 0], [0, 3]], "summaries": ["count", "max"], "characters": 3}
    results = run(study("pancreatitis", features={"h": history}, model=[{"method": "lasso"}], validation={"folds": 3}))
    assert any(name.startswith("h:LOINC:3040-3:max") for name in results.model.names)
    assert np.allclose(predict(results.model, "records")["risk"], results.predictions()["risk"], rtol=0, atol=1e-12)
    other = simulate_hospital(tmp_path, 500, site="c")
    assert predict(results.model, other, tailoring=tmp_path / "tailoring.toml")["risk"].count() > 10
    with pytest.raises(ModelError, match="of rows had it"):
        predict(results.model, other)


def test_to_a_model_no_result_is_missing_and_not_0(study):
    history = {"every_code": True, "windows": [[0, 3]], "summaries": ["count", "max"], "systems": ["LOINC"]}
    named = {"peak": {"codes": ["LOINC:3040-3"], "window": [0, 3], "summary": "max"}}
    automatic, declared = (
        run(study("pancreatitis", features=features, model=[{"method": "logistic", "predictors": [name]}]))
        for features, name in (({"h": history}, "h:LOINC:3040-3:max:0..3"), (named, "peak"))
    )
    assert list(automatic.model.fill.values()) == list(declared.model.fill.values()) != [0]
    for risks in (automatic.predictions(), predict(automatic.model, "records")):
        assert risks["risk"].to_list() == pytest.approx(declared.predictions()["risk"].to_list(), abs=1e-12)


def test_attrition_hides_a_step_that_leaves_out_a_few():
    def shown(*counts):
        steps = [Step(name, count, count) for name, count in zip("ABCD", counts, strict=True)]
        return [(step.step, step.rows) for step in shareable_steps(steps)]

    assert shown(100, 98, 80, 80) == [("A", 100), ("B; c", 80), ("D", 80)]
    assert shown(100, 90, 88, 88) == [("A", 100), ("B; c; d", 88)]


def test_some_charts_labelled_with_their_design(study, hospital, tmp_path):
    labels = pl.read_csv(hospital / "truth" / "anaphylaxis.csv").head(150).drop("index_date")
    labels.with_columns(stratum=pl.col("patient_id") % 2, weight=1 + pl.col("patient_id") % 2).write_csv(
        tmp_path / "l.csv"
    )
    results = run(study("anaphylaxis", outcome={"labels": str(tmp_path / "l.csv"), "column": "anaphylaxis"}))
    assert results.to_dict()["n"] == 150 and results.findings.rows.sampling.weight is not None
    assert results.findings.records.attrition[-2][:2] == ("In the sample", 150)


def test_what_run_refuses(study):
    with pytest.raises(StudyError, match="purpose is missing"):
        run({key: value for key, value in study("anaphylaxis").items() if key != "purpose"})
    with pytest.raises(StudyError, match='Did you mean "records"'):
        run(study("anaphylaxis", data={"record": "records"}))
    with pytest.raises(DataError, match="give a horizon"):
        run(study("heart-disease", outcome={"codes": ["ICD10:I2*"], "window": [1, 1826]}, model=[]))


def test_the_commands(hospital, cli, monkeypatch):
    monkeypatch.setattr("chart2model.records.opening._accounted_for", set())
    status, out, err = cli("features", hospital / "pancreatitis.toml", "--out", "f.csv", "--json")
    assert (status, json.loads(out)["n"]) == (0, pl.read_csv("f.csv").height) and "3,000 patients" in err
    assert Path("f.csv").read_text().startswith("patient_id,index_date,lipase_peak\n")
    assert cli("run", hospital / "pancreatitis.toml", "--out", "out")[0] == 0
    assert "3,000 patients" not in cli("features", hospital / "pancreatitis.toml", "--out", "f.csv")[2]  # said once
    assert cli("predict", "out/model.json", hospital / "records", "--cohort", "f.csv", "--out", "r.csv")[0] == 0
    assert pl.read_csv("r.csv").columns[:3] == ["patient_id", "index_date", "risk"]
    assert json.loads(cli("records", "describe", hospital / "records", "--json")[1])["systems"]["LOINC"] == 3
    assert cli("features", hospital / "pancreatitis.toml", "--out", hospital / "records" / "events.csv")[0] == 2


def test_the_manual(hospital, monkeypatch):
    monkeypatch.chdir(hospital.parent)
    pages = {name: (ROOT / "docs" / f"{name}.md").read_text(encoding="utf-8") for name in ("features", "records")}
    first, *_, tailoring = re.findall("```toml\n(.*?)```", pages["features"], re.DOTALL)
    Path("study.toml").write_text(first + "[validation]\nbootstrap = 5")
    Path("tailoring.toml").write_text(tailoring)
    assert run("study.toml").model.names == ["age", "sex", "a1c"] and Tailoring.load(Path("tailoring.toml")).codes
    exec(re.findall("```python\n(.*?)```", pages["records"], re.DOTALL)[0], {})
    written = set(re.findall(r"\w+", " ".join(re.findall("```.*?```|`.*?`", "".join(pages.values()), re.DOTALL))))
    for section in (Feature, FrequentCodes, CohortRule, Criterion, Outcome, RecordSettings, Tailoring, Addition):
        assert set(section.model_fields) <= written


@needs_shared
def test_gibleed_to_a_report(tmp_path):
    document = {
        "purpose": "prognosis",
        "data": {"records": str(EHR / "eunomia-gibleed")},
        "cohort": {
            "entry": [
                {"name": "celecoxib", "codes": ["OMOP:1118084"]},
                {"name": "diclofenac", "codes": ["OMOP:1124300"]},
            ],
            "washout": 365,
        },
        "outcome": {"codes": ["OMOP:192671"], "window": [1, 90], "incomplete": "no event"},
        "features": {"standard": ["age", "sex", "entry"], "ulcer": {"codes": ["OMOP:4027663"], "summary": "any"}},
        "model": [{"method": "logistic"}],
    }
    results = run(document | QUICK, tmp_path).to_dict()
    assert results["n"] > 2500 and results["events"] > 400 and (tmp_path / "report.html").exists()


@needs_shared
def test_mimic_to_a_report_and_across_formats(tmp_path):
    features = {
        "standard": ["age", "sex"],
        "kidney": {"codes": ["ICD10:N17*", "ICD9:584*"], "summary": "any"},
        "heart_failure": {"codes": ["ICD10:I50*", "ICD9:428*"], "summary": "any"},
    }
    document = {
        "purpose": "prognosis",
        "data": {"records": str(EHR / "mimic-demo-meds")},
        "cohort": {"entry": {"codes": ["MEDS:HOSPITAL_DISCHARGE*"]}, "episodes": "every"},
        "outcome": {"death": "counts", "window": [1, 365]},
        "features": features,
        "model": [{"method": "logistic"}],
    }
    results = run(document | QUICK, tmp_path)
    assert results.to_dict()["patients"] > 85 and (tmp_path / "report.html").exists()
    cohort = build_study_features(document).rows.select("patient_id", "index_date")
    meds, omop = (
        predict(tmp_path, open_records(EHR / f"mimic-demo-{f}"), cohort=cohort)["risk"] for f in ("meds", "omop")
    )
    assert np.corrcoef(meds, omop)[0, 1] > 0.9


def test_phenorm_on_records_with_no_labels(study, hospital, tmp_path):
    features = {
        "codes": {"codes": ["ICD10:E11*", "ICD9:250*"]},
        "mentions": {"terms": ["diabetes"]},
        "metformin": {"codes": ["RXNORM:6809"]},
        "standard": ["visits"],
    }
    model = {"method": "phenorm", "silver": ["codes", "mentions"], "utilisation": "visits"}
    document = study("anaphylaxis", features=features, cohort={"entry": {"codes": ["VISIT:*"]}}, model=[model])
    del document["outcome"]
    results = run_without_labels(document, tmp_path / "out")
    risks = predict(tmp_path / "out", hospital / "records")
    assert np.allclose(risks["risk"], results.predictions["risk"], rtol=0, atol=1e-12)
    diabetic = (
        risks["patient_id"].cast(int).is_in(pl.read_csv(hospital / "truth" / "diabetes.csv")["patient_id"].implode())
    )
    assert c_statistic(diabetic.to_numpy(), risks["risk"].to_numpy()).estimate > 0.95
