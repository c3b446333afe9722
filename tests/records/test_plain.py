"""Plain tables as people save them, code lists, and the cache."""

import os
import stat

import polars as pl
import pytest
from records.sample import EVENTS, PATIENTS, build, column, everyone, write

from chart2model.errors import DataError
from chart2model.records.opening import is_records, open_records

DAY = "1,2020-03-01"


@pytest.mark.parametrize(
    ("recorded", "listed", "count"),
    [
        ("ICD9,01882; ICD9,1882; ICD9,; SNOMED,168537006", "ICD9:1882", 1),
        ("SNOMED,168537006; SNOMED,168537006.0", "http://snomed.info/sct|168537006", 2),
        ("ICD-10-CM,E11.9; icd10,e119 ; ICD10CM,E11; ICD9,E119", "ICD10:E11.9", 2),
        ("ICD10CM,E11.9; ICD10CM,E11; ICD10CM,E12; ICD10PCS,E11", "icd-10:E11.*", 2),
        ("ICD9,38.9; ICD9,0389; ICD9,389", "ICD9CM:038.9", 2),
        ("NDC,00002751001; NDC,0002-7510-01", "NDC:00002-7510-01", 2),
        ("READ,G30..; READ,g30..", "READ:G30", 1),
        ("LAB,NA; LAB,None", "LAB:NA", 1),
        ("LAB,1.10; LAB,11.0", "LAB:1.10", 1),
    ],
)
def test_how_codes_match(tmp_path, recorded, listed, count):
    events = "; ".join([EVENTS, *(f"{DAY},{each}" for each in recorded.split("; "))])
    assert column(tmp_path, {"codes": [listed]}, events) == [count, 0]


@pytest.mark.parametrize(
    ("text", "system"),
    [("ICD10:E11*\n\nICD9:250.00\n", None), ("E11.9\nE11.65\n", "ICD10"), ("System;Code;Name\nICD10;E11*;x\n", None)],
)
def test_code_list_files(tmp_path, text, system):
    (tmp_path / "list.csv").write_text(text)
    feature = {"codes_file": str(tmp_path / "list.csv"), "system": system, "except_codes": ["ICD10:E11.6*"]}
    assert column(tmp_path, feature, f"{EVENTS}; {DAY},ICD10,E11.9; {DAY},ICD10,E11.65; {DAY},ICD10,I10") == [1, 0]


@pytest.mark.parametrize(
    ("code", "advice"), [("ICD10:E11", '"ICD10:E11*"'), ("ICD10:E11.8", "ICD10:E11.9"), ("ICD9:E119", "no ICD9 codes")]
)
def test_a_list_that_matches_nothing_is_pointed_out(tmp_path, caplog, code, advice):
    built = build(tmp_path, {"x": {"codes": [code]}}, f"{EVENTS}; {DAY},ICD10,E11.9")
    assert "match nothing" in built.remarks[0] and advice in caplog.text


def test_a_site_s_own_names_and_habits(tmp_path):
    folder = write(tmp_path, people_2020="MRN;Born;Gender\n007;25/03/1960;Female\n7;01/02/1980;m\n")
    (folder / "Labs.csv").write_text("MRN;Drawn;Test;Result\n007;13/03/2020;K;4,5\n007;14/03/2020;K;<3,1\n")
    data = {
        "columns": {
            "patients": {"patient_id": "mrn", "birth_date": "Born", "sex": "Gender"},
            "labs": {"patient_id": "MRN", "date": "Drawn", "code": "Test", "value": "Result"},
        },
        "names": {"patients": "People_2020.csv"},
        "tables": {"labs": {"system": "LAB"}},
    }
    from chart2model.records.source import RecordSettings

    features = {"age": {}, "sex": {}, "k": {"codes": ["LAB:k"], "summary": "max"}}
    built = everyone(open_records(folder, RecordSettings(**data)), features, "2020-04-01")
    assert built.to_frame().drop("index_date").rows() == [("007", 60, "female", 4.5), ("7", 40, "male", None)]


def test_what_is_left_out_is_counted(tmp_path):
    events = f"{EVENTS}; 1 ,2020-03-01,X,a; 9,2020-01-01,X,a; 1,,X,a; {DAY},X,; {DAY},,a"
    records = open_records(write(tmp_path, patients=PATIENTS + "1,1960-03-10,F", events=events, other="a\n1"))
    reasons = {"not of a listed patient": 1, "no date": 1, "no code": 1, "no code system": 1}
    assert records.account.left_out == {"patients": {"a copy of another row": 1}, "events": reasons}
    assert (records.counts["events"], records.account.unused) == (1, ["other"])


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"events": f"{EVENTS}; 1,01/02/2020,X,a"}, "day-first or month-first"),
        ({"events": f"{EVENTS}; {DAY},X,a; 1,2020-02-30,X,a"}, "first: row 3"),
        ({"events": "patient_id,dates,system,code; 1,2020-01-01,X,a"}, 'no column "date"'),
        ({"events": EVENTS, "patients": PATIENTS + "1,1961-01-01,F"}, "repeats 1 patient ids"),
        ({"events": EVENTS, "events_1": EVENTS}, "may be copies"),
        ({"events": ""}, "is empty"),
        ({}, 'no table "events"'),
    ],
)
def test_bad_records_are_refused(tmp_path, tables, message):
    with pytest.raises(DataError, match=message):
        open_records(write(tmp_path, **({"patients": PATIENTS} | tables)))


def test_typed_files(tmp_path):
    big = 2**53 + 1
    pl.DataFrame({"patient_id": [big, big + 1]}).write_parquet(tmp_path / "patients.parquet")
    evening = pl.datetime(2020, 3, 1, 22, time_zone="America/New_York")
    events = pl.select(
        patient_id=big, date=evening, system=pl.lit("SNOMED"), code=168537006.0, value=pl.lit(1.2, pl.Float32)
    )
    events.write_parquet(tmp_path / "events.parquet")
    feature = {"codes": ["SNOMED:168537006"], "window": [0, 0], "at_most": 1.2}
    assert everyone(open_records(tmp_path), {"x": feature}, "2020-03-01").columns["x"].to_list() == [1, 0]


def test_the_cache_is_private_and_notices_any_change(tmp_path):
    folder = write(tmp_path, patients=PATIENTS, events=f"{EVENTS}; {DAY},X,a")
    first = open_records(folder)
    everyone(first, {"x": {"codes": ["X:a"]}})
    assert not first.from_cache and open_records(folder).from_cache
    assert not any(
        stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (first.folder.parent, *first.folder.rglob("*"))
    )
    before = (folder / "events.csv").stat()
    write(folder, events=f"{EVENTS}; {DAY},X,b")
    os.utime(folder / "events.csv", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert open_records(folder).codes()["code"].to_list() == ["b"]
    assert not first.folder.exists()


def test_records_are_told_from_a_folder_of_notes(tmp_path):
    (tmp_path / "note-1.txt").write_text("No fever.")
    assert not is_records(tmp_path) and is_records(write(tmp_path, patients=PATIENTS))
