"""The known answers of the public data sets."""

import gzip

import polars as pl
import pytest
from records.sample import EHR, everyone, needs_shared

from chart2model.records.opening import open_records
from chart2model.study.records_features import build_study_features

pytestmark = needs_shared
KIDNEY = {"codes": ["ICD-10-CM:N17*", "icd9:584*"], "summary": "any"}


def totals(name, features):
    return everyone(open_records(EHR / name), features).columns.sum().row(0)


def test_meds():
    valued = {"codes": ["MEDS:LAB//50956//*"], "at_least": 0}
    assert totals("mimic-demo-meds", {"kidney": KIDNEY, "lipase": valued}) == (35, 126)
    stays = {"stays": {"standard": "inpatient_stays"}, "ed": {"standard": "emergency_visits"}}
    assert totals("mimic-demo-meds", stays) == (275, 181)


def test_gibleed():
    features = {name: {"codes": [code], "summary": "any"} for name, code in enumerate_codes()}
    assert totals("eunomia-gibleed", features) == (479, 1844, 479, 479)
    left_out = open_records(EHR / "eunomia-gibleed").account.left_out
    assert left_out["observation_period"] == {"not of a listed patient": 2649}


def enumerate_codes():
    return zip("abcd", ["OMOP:192671", "OMOP:1118084", "ICD10CM:K922", "SNOMED-CT:74474003"], strict=True)


def test_the_hierarchy_is_followed_unless_told_otherwise():
    folder = EHR / "eunomia-gibleed"
    links, drugs = (pl.read_parquet(folder / f"{name}.parquet") for name in ("CONCEPT_ANCESTOR", "DRUG_EXPOSURE"))
    under = links.filter(ANCESTOR_CONCEPT_ID=1125315)["DESCENDANT_CONCEPT_ID"]  # paracetamol
    expected = drugs.filter(pl.col("DRUG_CONCEPT_ID").is_in(under.implode())).height
    features = {"all": {"codes": ["OMOP:1125315"]}, "own": {"codes": ["OMOP:1125315"], "descendants": False}}
    assert totals("eunomia-gibleed", features) == (expected, drugs.filter(DRUG_CONCEPT_ID=1125315).height)
    assert expected > 1000


@pytest.mark.parametrize(("name", "deaths"), [("omop", 15), ("meds", 31), ("fhir-ed", 31)])
def test_mimic_patients_and_deaths(name, deaths):
    patients = pl.concat(shard.patients for shard in open_records(EHR / f"mimic-demo-{name}"))
    assert (patients.height, patients["death_date"].count(), patients["sex"].count()) == (100, deaths, 100)


def test_mimic_gives_the_same_patients_in_omop_and_meds():
    meds = everyone(open_records(EHR / "mimic-demo-meds"), {"kidney": KIDNEY, "sex": {}}).to_frame()
    study = {"features": {"kidney": KIDNEY, "sex": {}}}
    omop = build_study_features(study, records=EHR / "mimic-demo-omop", cohort=meds)
    assert omop.to_frame().equals(meds)


def test_mimic_s_billing_codes_are_not_known_on_a_first_admission():
    study = {"cohort": {"entry": {"codes": [f"OMOP:{each}" for each in (262, 8870, 8883, 9201, 581385)]}}}
    features = {"codes": {"codes": ["ICD9:*", "ICD10:*"], "window": [0, 0]}}
    nights = {"nights": {"standard": "length_of_stay"}}
    after, before = (
        build_study_features(study | {"purpose": purpose, "features": own}, records=EHR / "mimic-demo-omop").columns
        for purpose, own in (("phenotype", features | nights), ("prognosis", features))
    )
    overnight = after["nights"] > 0
    assert after["codes"].filter(overnight).sum() > 1000
    assert before["codes"].filter(overnight).sum() == 6  # of another visit, which ended that day


def test_mimic_in_fhir():
    records = open_records(EHR / "mimic-demo-fhir-ed")
    features = {"dx": {"codes": ["ICD9:*", "ICD10:*"]}, "emergency_visits": {}, "bp": {"codes": ["LOINC:8480-6"]}}
    with gzip.open(EHR / "mimic-demo-fhir-ed" / "MimicObservationVitalSignsED.ndjson.gz", "rt") as file:
        pressures = sum('"8480-6"' in line for line in file)
    assert everyone(records, features).columns.sum().row(0) == (545, 222, pressures)


def test_synthea_in_fhir_keeps_superseded_notes():
    records = open_records(EHR / "synthea-fhir-bulk")
    notes = pl.concat(records.notes())
    assert (records.counts["patients"], notes.height) == (13, 1215)
    assert notes["text"].str.contains("Chief Complaint").all()


def test_omop_in_a_zip_file():
    records = open_records(EHR / "eunomia-synthea27nj" / "Synthea27Nj_5.4.zip")
    assert (records.counts["patients"], records.account.read["measurement"]) == (28, 10040)
    weight = everyone(records, {"kg": {"codes": ["LOINC:29463-7"], "summary": "max"}})
    assert 20 < weight.columns["kg"].median() < 120
