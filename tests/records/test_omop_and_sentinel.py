import polars as pl
import pytest
from records.sample import everyone, write

from chart2model.records.opening import open_records

PERSON = "PERSON_ID,GENDER_CONCEPT_ID,YEAR_OF_BIRTH; 1,8532,1960"
CONDITIONS = "person_id,condition_concept_id,condition_start_date,condition_source_value,condition_source_concept_id"


def counts(records, *lists, date="2300-01-01", purpose="phenotype"):
    features = {f"x{n}": {"codes": [code]} if isinstance(code, str) else code for n, code in enumerate(lists)}
    return everyone(records, features, date, purpose=purpose).columns.row(0)


def test_athena_s_vocabulary_files(tmp_path):
    write(tmp_path, person=PERSON, condition_occurrence=f"{CONDITIONS}; 1,11,2020-01-01,E11.9,30; 1,12,2020-01-01,,0")
    tables = {
        "CONCEPT": 'concept_id|concept_name|vocabulary_id|concept_code\n9|"warfarin|RxNorm|1\n10|NA|SNOMED|100'
        "\n11|b|SNOMED|NA\n12|c|SNOMED|120\n30|d|ICD10CM|E11.9\n",
        "CONCEPT_ANCESTOR": "ancestor_concept_id|descendant_concept_id\n10|10\n10|11\n10|12\n11|11\n11|12\n",
        "CONCEPT_RELATIONSHIP": "concept_id_1|concept_id_2|relationship_id|invalid_reason"
        "\n30|11|Maps to|NULL\n9|11|Is a|\n",
    }
    for name, text in tables.items():
        (tmp_path / f"{name}.csv").write_text(text.replace("|", "\t"))
    records = open_records(tmp_path)
    assert records.vocabulary.concepts(pl.Series([9, 10]))["concept_name"].to_list() == ['"warfarin', "NA"]
    own = {"codes": ["OMOP:30"], "descendants": False}
    assert counts(records, "OMOP:10", "OMOP:30", own, "OMOP:9", "ICD10:E11*", "SNOMED:NA", "SOURCE:E119") == (
        2,
        2,
        1,
        0,
        1,
        1,
        1,
    )
    saved = everyone(records, {"x": {"codes": ["OMOP:11"]}}).definitions.features["x"]
    assert saved.codes == ["OMOP:11", "OMOP:12", "ICD10:E11.9", "SNOMED:120", "SNOMED:NA"]


def test_source_codes_without_a_vocabulary(tmp_path):
    rows = ["4019   ,0", "E119,0", "E8889,44820000", "E8889,45500000", "E8889,0", "A10,2000000001"]
    write(
        tmp_path,
        person=PERSON,
        condition_occurrence="; ".join([CONDITIONS, *(f"1,0,2020-01-01,{row}" for row in rows)]),
    )
    lists = ("ICD9:401.9", "ICD10:E11.9", "ICD9:E888.9", "ICD10:E88.89", "SOURCE:E8889", "ICD10:A10")
    assert counts(open_records(tmp_path), *lists) == (1, 1, 1, 1, 3, 0)


def test_a_diagnosis_dated_at_admission_is_known_at_discharge(tmp_path):
    visit = (
        "person_id,visit_occurrence_id,visit_concept_id,visit_start_date,visit_end_date; 1,7,9201,2020-01-01,2020-01-05"
    )
    conditions = (
        "person_id,condition_concept_id,condition_start_date,visit_occurrence_id,condition_status_concept_id"
        "; 1,1,2020-01-01,7,; 1,2,2020-01-01,7,32890; 1,3,2020-01-02,7,"
    )
    records = open_records(write(tmp_path, person=PERSON, visit_occurrence=visit, condition_occurrence=conditions))
    lists = ("OMOP:1", "OMOP:2", "OMOP:3")
    assert counts(records, *lists, date="2020-01-04", purpose="prognosis") == (0, 1, 1)
    assert counts(records, *lists, date="2020-01-05", purpose="prognosis") == (1, 1, 1)


def test_sentinel_in_sas_files(tmp_path):
    pyreadstat = pytest.importorskip("pyreadstat")
    christmas_eve = 21907.0
    tables = {
        "Demographic": {"Birth_Date": [0.0], "Sex": ["F"]},
        "enrollment": {"Enr_Start": [21000.0, 21501.0], "Enr_End": [21500.0, None], "MedCov": ["Y", "Y"]},
        "diagnosis": {
            "EncounterID": [5.0] * 2,
            "ADate": [christmas_eve] * 2,
            "EncType": ["ED"] * 2,
            "DX": ["T782XXA"] * 2,
            "Dx_Codetype": ["10"] * 2,
        },
        "lab_result": {
            "LOINC": [""],
            "MS_Test_Name": ["LIPASE"],
            "Lab_dt": [None],
            "Result_dt": [christmas_eve],
            "MS_Result_N": [200.0],
            "Modifier": ["GT"],
            "Norm_Range_high": ["60"],
        },
    }
    for name, columns in tables.items():
        frame = pl.DataFrame(columns).with_columns(pl.col(pl.Null).cast(pl.Float64), PatID=1.0)
        pyreadstat.write_sas7bdat(frame, str(tmp_path / f"{name}.sas7bdat"))
    features = {
        "age": {},
        "dx": {"codes": ["ICD10CM:T78.2*"], "window": [0, 0], "summary": "days", "settings": ["emergency"]},
        "high": {"codes": ["SENTINEL:LIPASE"], "window": [0, 0], "per": "upper_limit", "at_least": 3},
    }
    built = everyone(open_records(tmp_path), features, "2019-12-24", cohort={"observed_before": 900})
    assert built.to_frame().drop("index_date").rows() == [("1", 59, 1, 1)]


def test_a_drug_that_was_stopped_ends_before_its_supply(tmp_path):
    drugs = "person_id,drug_concept_id,drug_exposure_start_date,drug_exposure_end_date,days_supply"
    drugs += "; 1,5,2020-01-01,2020-01-10,30; 2,5,2020-01-01,2020-01-01,30; 3,5,2020-01-01,,30; 4,5,2020-01-01,,"
    records = open_records(write(tmp_path, person="person_id; 1; 2; 3; 4", drug_exposure=drugs))
    built = everyone(records, {"x": {"codes": ["OMOP:5"], "summary": "days_covered"}})
    assert built.columns["x"].to_list() == [10, 30, 30, 1]
