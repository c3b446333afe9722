"""One synthetic hospital, in five formats."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from chart2model.simulate.hospital import hospital_frames, simulate_hospital
from chart2model.study.records_features import build_study_features

HEART = ["ICD10:I21*", "ICD10:I25*", "ICD9:410*", "ICD9:414*"]
STANDARD = "age sex setting era entry visits inpatient_stays contact_days notes observed_days length_of_stay"
FEATURES = {
    "standard": STANDARD.split(),
    "lipase": {"codes": ["LOINC:3040-3"], "summary": "max", "per": "upper_limit"},
    "high": {"codes": ["LOINC:3040-3"], "summary": "any", "at_least": 2500},
    "ldl": {"codes": ["LOINC:2089-1"], "summary": "last", "unit": "mg/dL"},
    "a1c": {"codes": ["LOINC:4548-4"], "summary": "mean"},
    "metformin": {"codes": ["RxNorm:6809"], "summary": "days_covered", "window": [-365, 0], "gap": 7},
    "pneumonia": {"codes": ["ICD10:J18.9", "ICD9:486"], "settings": ["inpatient"], "summary": "days_since_last"},
    "hives": {"terms": ["hives", "urticaria"], "note_types": ["Emergency note"]},
    "all": {
        "every_code": True,
        "windows": [[-365, 0]],
        "summaries": ["count", "last"],
        "systems": ["ICD9", "ICD10", "RXNORM", "CPT4", "LOINC"],
    },
}


def features(records, purpose, **options):
    entry = [{"name": "stay", "codes": ["VISIT:inpatient", "VISIT:emergency"]}, {"name": "heart", "codes": HEART}]
    study = {
        "purpose": purpose,
        "cohort": {"entry": entry, "episodes": "every", "observed_before": 30},
        "outcome": {"codes": HEART, "horizon": 365},
        "features": FEATURES,
    }
    built = build_study_features(study, records=records, with_outcome=True, **options)
    return built.to_frame(["outcome", "outcome_days"])


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    records = simulate_hospital(tmp_path_factory.mktemp("plain"), 400, site="b")
    return {purpose: features(records, purpose) for purpose in ("phenotype", "prognosis")}


@pytest.mark.parametrize("format", ["omop", "fhir", "meds", "sentinel"])
def test_every_format_gives_the_same_features(format, expected, tmp_path, monkeypatch):
    monkeypatch.setattr("chart2model.simulate.hospital.PATIENTS_AT_A_TIME", 250)
    monkeypatch.setattr("chart2model.records.ingest.PATIENTS_IN_A_SHARD", 150)
    records = simulate_hospital(tmp_path, 400, format=format, site="b")
    for purpose, frame in expected.items():
        assert_frame_equal(features(records, purpose), frame, check_exact=True)


def test_that_comparison_is_not_empty(expected):
    frame = expected["phenotype"]
    assert frame.height > 200 and frame.width > 35
    assert all(column.n_unique() > 1 for column in frame.select(pl.exclude("^all:.*$")))
    assert not frame["pneumonia"].equals(expected["prognosis"]["pneumonia"])


@pytest.mark.parametrize("format", ["plain", "omop", "fhir", "meds", "sentinel"])
def test_tailoring_finds_a_site_s_own_codes_and_terms(format, tmp_path):
    records = simulate_hospital(tmp_path, 100, format=format, site="c")
    study = {
        "cohort": {"entry": {"codes": ["VISIT:*"]}},
        "features": {name: FEATURES[name] for name in ("lipase", "hives")},
    }
    plain, tailored = (
        build_study_features(study, records=records, tailoring=f) for f in (None, tmp_path / "tailoring.toml")
    )
    assert plain.columns.sum().row(0) == (0, 0) and "match nothing" in plain.remarks[0]
    assert min(tailored.columns.sum().row(0)) > 3 and not any("match nothing" in each for each in tailored.remarks)


def test_codes_alone_do_badly_for_anaphylaxis_and_worse_over_time():
    truth = next(hospital_frames(6000))["anaphylaxis"]
    early, late = (
        truth.filter((pl.col("index_date").dt.year() < 2018) == side)["anaphylaxis"].mean() for side in (True, False)
    )
    assert 0.4 < late < early < 0.7
