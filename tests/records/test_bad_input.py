"""Files as people save them, and input that is past a limit."""

import base64
import datetime
import json
import zipfile

import polars as pl
import pytest
from records.sample import EVENTS, PATIENTS, build, column, write
from xlsxwriter import Workbook

from chart2model.errors import DataError, StudyError
from chart2model.features.note_findings import matching_types
from chart2model.records.cells import seconds_in
from chart2model.records.code_lists import read_code_list
from chart2model.records.html_text import html_text
from chart2model.records.opening import open_records

ONE_EVENT = f"{EVENTS}; 1,2020-03-01,A,1"
ICD9_AS_NUMBERS = "".join(f"; 1,2020-01-01,ICD9,{number / 100:g}" for number in range(25000, 25100))
PERSON = "person_id,gender_concept_id,year_of_birth"


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"patients": "patient_id; 007; 12", "events": f"{EVENTS}; 7,2020-01-01,A,1; 12,2020-01-01,A,1"}, "zeros"),
        ({"patients": "patient_id; a", "events": ONE_EVENT}, "same kind of id"),
        ({"patients": PATIENTS, "events": f"{EVENTS}; 1,2020-01-01,SNOMED,4.28251E+14"}, "rounded"),
        ({"patients": PATIENTS, "events": f'{EVENTS}; 1,2020-01-01,ICD9,"250,01"'}, "decimal comma"),
        ({"patients": PATIENTS, "events": f'{EVENTS}; 1,2020-01-01,ICD9,="250.00"'}, "formulas"),
        ({"patients": PATIENTS, "events": EVENTS + ICD9_AS_NUMBERS}, "last zeros"),
        ({"person": f"{PERSON}; 1,8532,1.96"}, "whole number"),
        ({"demographic": "PatID,Birth_Date; 1,43891"}, "as SAS counts"),
    ],
)
def test_what_a_spreadsheet_has_spoiled_is_refused(tmp_path, tables, message):
    with pytest.raises(DataError, match=message):
        open_records(write(tmp_path, **tables))


def test_a_cohort_whose_ids_lost_their_zeros(tmp_path):
    with pytest.raises(DataError, match="zeros"):
        column(tmp_path, {"codes": ["A:1"]}, ONE_EVENT, patients="patient_id; 1; 02")


def test_every_code_takes_a_code_that_ends_in_its_unit(tmp_path):
    events = f"{EVENTS}; 1,2020-03-01,LAB,A1c %; 1,2020-03-01,LAB,a*b; 1,2020-03-01,ICD10,E1%"
    built = build(tmp_path, {"h": {"every_code": True, "windows": [[-30, 0]], "min_patients": 1}}, events)
    assert built.sparse.feature(*built.names).codes == ["LAB:A1C %"]


def test_a_table_in_an_unread_format_is_not_taken_as_absent(tmp_path):
    (write(tmp_path, patients=PATIENTS, events=ONE_EVENT) / "periods.csv.bz2").touch()
    with pytest.raises(DataError, match=r"periods\.csv\.bz2"):
        open_records(tmp_path)


@pytest.mark.parametrize(
    ("stray", "end", "last"),
    [("2023-03-01", "", 1), ("2202-03-01", "", 1), ("2020-03-02", "2099-12-31", 2), ("", "2020-03-09", 9)],
)
def test_a_mistyped_or_future_date_does_not_prolong_follow_up(tmp_path, stray, end, last):
    events = EVENTS + "; 1,2020-03-01,A,1" * 1000 + f"; 2,{stray},A,1"
    periods = f"patient_id,start_date,end_date; 1,2019-01-01,{end}"
    records = open_records(write(tmp_path, patients=PATIENTS, events=events, periods=periods))
    assert records.last_date == datetime.date(2020, 3, last)


def test_dates_that_were_all_shifted_into_the_future_count(tmp_path):
    records = open_records(write(tmp_path, patients=PATIENTS, events=f"{EVENTS}; 1,2150-01-01,A,1; 2,2190-01-01,A,1"))
    assert records.last_date == datetime.date(2190, 1, 1)


def document(text):
    attachment = {"contentType": "text/html", "data": base64.b64encode(text.encode()).decode()}
    return json.dumps({"resourceType": "DocumentReference", "content": [{"attachment": attachment}]})


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"resourceType": "Observation", "x": ' + "[" * 100_000 + "]" * 100_000 + "}", "line 2 .* nests"),
        ('{"resourceType": "Patient"},{"resourceType": "Patient"}', "line 2 is not one"),
        ('{"resourceType": "Observation", "component": [' + "{}," * 1_000_000 + "{}]}", "line 2 holds over"),
        (document("x" * 2000), "text over the limit"),
        ('{"resourceType": "Patient", "birthDate": "14/03/1960"}', 'line 2: "birthDate"'),
        ('{"resourceType": "Encounter", "period": {"end": "2020-02-30"}}', 'line 2: "period"'),
        ('{"resourceType": "Condition", "verificationStatus": "refuted"}', 'line 2: the field "verificationStatus"'),
    ],
    ids=range(7),
)
def test_fhir_that_is_refused(tmp_path, monkeypatch, line, message):
    monkeypatch.setattr("chart2model.records.fhir_notes.LONGEST_ATTACHMENT", 1000)
    (tmp_path / "all.ndjson").write_text('{"resourceType": "Patient", "id": "p"}\n' + line)
    with pytest.raises(DataError, match=message):
        open_records(tmp_path)


@pytest.mark.parametrize("limit", ["ANY_ZIP_MAY_HOLD", "MOST_FILES_IN_A_ZIP"])
def test_a_zip_that_swells(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(f"chart2model.records.folder.{limit}", 0)
    with zipfile.ZipFile(tmp_path / "site.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("patients.csv", "0" * 1_000_000)
    with pytest.raises(DataError, match="If you trust it"):
        open_records(tmp_path / "site.zip")


@pytest.mark.parametrize(
    ("feature", "message"),
    [
        ({"codes": ["A:" + "1" * 1000]}, "1,000 characters"),
        ({"codes": ["SNOMED:4.28251E+14"]}, "rounded"),
        ({"every_code": True, "windows": [[-day, 0] for day in range(101)]}, "at most 100"),
        ({"codes": ["A:1"], "unit": "g", "conversions": {"mg": 0}}, "greater than 0"),
    ],
)
def test_definitions_past_a_limit(tmp_path, feature, message):
    with pytest.raises(StudyError, match=message):
        build(tmp_path, {"x": feature}, ONE_EVENT)


def test_lists_past_their_limits(tmp_path, monkeypatch):
    monkeypatch.setattr("chart2model.records.code_lists.MOST_CODES", 1)
    monkeypatch.setattr("chart2model.features.resolve.MOST_FEATURES", 1)
    (listed := tmp_path / "list.txt").write_text("A:x\nA:y\n")
    for key in ("codes_file", "concepts"):
        with pytest.raises(StudyError, match=r"2 (codes|features)"):
            build(tmp_path, {"x": {key: str(listed)}}, ONE_EVENT)


def test_patterns_that_a_backtracking_search_would_never_finish():
    assert matching_types(["a" * 200, "[x]?", "x1"], ["*a" * 30 + "b", "[x]?"]) == ["[x]?"]
    assert html_text("<a " * 100_000 + "<p>fever").endswith("\nfever")


def test_patients_as_a_warehouse_exports_them(tmp_path):
    patients = "Patient ID,Death Date,DOB; 1,1900-01-01,1950-01-01; 2,2021-05-06,1950-01-01"
    records = open_records(write(tmp_path, patients=patients, events=ONE_EVENT))
    assert next(iter(records)).patients["death_date"].to_list() == [None, datetime.date(2021, 5, 6)]
    assert records.account.unused == ["patients.DOB"]


def test_the_time_of_day_as_sas_writes_it():
    assert seconds_in(pl.Series(["31JAN2017:10:30:05", "1/31/2017 1:05 PM"])).to_list() == [37_805, 47_100]


@pytest.mark.parametrize("code", ["ICD10:E10-E14", "ICD10:E11.x", "ICD10:E11 Diabetes", "ICD9:250.XX", "LOINC:Mar-40"])
def test_a_listed_code_that_could_match_nothing(tmp_path, code):
    sound = [
        "ICD10:T78.2XXA",
        "ICD10:I10.X",
        "ICD9:38.9",
        "ICD9:V58.67",
        "ICD9:25*",
        "ICD9:*",
        "LOINC:3040-3",
        "LAB:A1c %",
    ]
    (listed := tmp_path / "list.txt").write_text("\n".join(sound))
    assert read_code_list(listed) == sound
    listed.write_text("\n".join([*sound, code]))
    with pytest.raises(StudyError, match=f'"{code}" is not one'):
        read_code_list(listed)


def test_icd9_codes_in_a_workbook_must_be_text(tmp_path):
    for name, cell in (("text.xlsx", "250.00"), ("number.xlsx", 250)):
        with Workbook(tmp_path / name) as workbook:
            sheet = workbook.add_worksheet()
            sheet.write_column(2, 1, ["system", "RXNORM", None, "ICD9CM"])
            sheet.write_column(2, 2, ["code", 3992, None, cell])
    assert read_code_list(tmp_path / "text.xlsx") == ["RXNORM:3992", "ICD9CM:250.00"]
    with pytest.raises(DataError, match=r"stored as a number.* 1 row .*row 6"):
        read_code_list(tmp_path / "number.xlsx")


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_icd9_codes_of_events_must_be_text(tmp_path, suffix):
    def records(name, code):
        (folder := tmp_path / name).mkdir()
        (folder / "patients.csv").write_text("patient_id\n250\n")
        events = pl.DataFrame({"patient_id": 250, "date": "2020-01-01", "system": "ICD-9", "code": code})
        (events.write_excel if suffix == "xlsx" else events.write_parquet)(folder / f"events.{suffix}")
        return open_records(folder)

    assert records("text", "250").codes()["code"].to_list() == ["250"]
    with pytest.raises(DataError, match="stored as a number"):
        records("number", 250.0)
