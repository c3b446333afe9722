"""Notes and terms as users bring them, and the files that the commands write."""

import gzip
import json
from pathlib import Path

import polars as pl
import pytest

from chart2model import UserError
from chart2model.tables import read
from chart2model.tables.staging import PREFIX
from chart2model.text import find_dates, find_mentions, i2b2, risk_factors, sources, write_mentions
from chart2model.text.i2b2 import to_xml
from chart2model.text.note import Note
from chart2model.text.terms import read_terms

TEXTS = [
    ' No fever, says "pt".\r\nCafé 5\'10" cough',
    "",
    "\0\x1b fever\x0c",
    *[f"Day {day}: cough, no fever." for day in range(300)],
]
NOTES = pl.DataFrame({"note_id": [f"{row:04}" for row in range(len(TEXTS))], "text": TEXTS})
TERMS = ["fever", "cough"]


def as_folder(path):
    path.mkdir()
    for note_id, text in NOTES.rows():
        (path / f"{note_id}.txt").write_bytes(text.encode())


SAVES = {
    "notes.csv": NOTES.write_csv,
    "excel.csv": lambda path: path.write_bytes(("Export\r\n\r\n" + NOTES.write_csv(separator=";")).encode("utf-16")),
    "notes.jsonl": lambda path: path.write_bytes(NOTES.write_ndjson().encode("utf-8-sig")),
    "notes.jsonl.gz": lambda path: path.write_bytes(gzip.compress(NOTES.write_ndjson().encode())),
    "notes.parquet": lambda path: NOTES.write_parquet(path, compression="uncompressed"),
    "folder": as_folder,
}


@pytest.mark.parametrize("part_size", [read.PART_SIZE, 1000])
@pytest.mark.parametrize("name", SAVES)
def test_every_source_gives_the_same_mentions_whole_or_in_parts(tmp_path, monkeypatch, name, part_size):
    monkeypatch.setattr(read, "PART_SIZE", part_size)
    monkeypatch.setattr(read, "PARQUET_PART_SIZE", part_size)
    SAVES[name](tmp_path / name)
    assert find_mentions(tmp_path / name, TERMS).equals(find_mentions(NOTES, TERMS))


def test_a_fault_late_in_a_long_file_names_its_row_and_keeps_the_old_output(tmp_path, monkeypatch):
    monkeypatch.setattr(read, "PART_SIZE", 1000)
    (tmp_path / "notes.csv").write_text(NOTES[3:].write_csv() + '9,"secret\n10,more\n')
    for out in (tmp_path / "out.csv", tmp_path / "out.parquet"):
        out.write_text("old")
        with pytest.raises(UserError, match="row 302: a quotation mark") as refusal:
            write_mentions(tmp_path / "notes.csv", TERMS, out)
        assert "secret" not in str(refusal.value)
        assert out.read_text() == "old"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            "\ufeffhives\xa0\r\n\r\n NA \r\npain, chest\r\n",
            [("hives", "hives"), ("NA", "NA"), ("pain, chest", "pain, chest")],
        ),
        ("Concept;Term\nrash;hives\nsodium;NA\n;gout\n", [("rash", "hives"), ("sodium", "NA"), ("gout", "gout")]),
        ("Terms\nhives\n", [("hives", "hives")]),
        ("1. hives\n2. gout\n", [("hives", "hives"), ("gout", "gout")]),
    ],
)
def test_terms(tmp_path, content, expected):
    (tmp_path / "terms.txt").write_bytes(content.encode())
    assert read_terms(tmp_path / "terms.txt").rows() == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("rash,hives\nrash,urticaria\n", "looks like a table"),
        ("fever, cough, rash", "on one line"),
        ("diabet*\ngout", "no wildcard"),
        ("{\\rtf1 fever\\\ncough}", "rich text"),
        ("a " * 2600, "over 5,000 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_terms_that_would_never_match_are_refused(tmp_path, content, message):
    (tmp_path / "terms.txt").write_text(content)
    with pytest.raises(UserError, match=message):
        read_terms(tmp_path / "terms.txt")


@pytest.mark.parametrize(
    ("module", "limit", "name"), [(sources, "LARGEST_NOTE_FILE", "a.txt"), (i2b2, "LARGEST_FILE", "a.xml")]
)
def test_too_large_a_file_is_refused(tmp_path, monkeypatch, module, limit, name):
    monkeypatch.setattr(module, limit, 10)
    (tmp_path / name).write_bytes(to_xml(Note("1", "fever"), []))
    with pytest.raises(UserError, match=f"{name} has more than"):
        find_mentions(tmp_path, TERMS)


def test_a_folder_says_what_it_left_out_and_reads_a_note_once_for_all_its_labellers(tmp_path, caplog):
    for name in ("1-1ann.xml", "1-1bob.xml", "letter.docx"):
        (tmp_path / name).write_bytes(to_xml(Note("1-1", "fever"), []))
    assert find_mentions(tmp_path, TERMS)["note_id"].to_list() == ["1-1"]
    assert ".docx: 1" in caplog.text


def test_a_note_date_column_dates_the_notes():
    notes = pl.DataFrame({"note_id": ["1"], "NOTE_DATE": ["2024-03-10"], "text": ["Fell yesterday."]})
    assert str(find_dates(notes)["date"].item()) == "2024-03-09"


def test_patients_whose_ids_a_spreadsheet_rounded_are_not_merged():
    with pytest.raises(UserError, match="rounded"):
        risk_factors(NOTES.with_columns(patient_id=pl.lit("1.23457E+11")))


def test_no_output_replaces_the_notes_of_a_set_of_records(cli):
    Path("site").mkdir()
    Path("site/patients.csv").write_text("patient_id,birth_date,sex\n1,1950-01-01,F\n")
    Path("site/events.csv").write_text("patient_id,date,system,code\n1,2020-01-01,ICD10CM,I10\n")
    Path("site/notes.csv").write_text(notes := "note_id,patient_id,date,text\n1,1,2020-01-01,BP 150/90\n")
    for command in ("measurements", "risk-factors", "timeline"):
        assert "also an input" in cli("notes", command, "site", "--out", "site/notes.csv")[2]
    assert Path("site/notes.csv").read_text() == notes


def test_duplicate_ids_and_overlong_notes_are_refused_by_id(monkeypatch):
    with pytest.raises(UserError, match='"0005" is a duplicate'):
        find_mentions(pl.concat([NOTES, NOTES[5]]), TERMS)
    monkeypatch.setattr(sources, "LONGEST_NOTE", 35)
    with pytest.raises(UserError, match='"0000" has over 35 characters'):
        list(sources.read_notes(NOTES, size=35))


def test_two_worker_processes_give_the_same_rows_as_one():
    notes = pl.DataFrame(
        {"note_id": range(400), "text": [f"BP {100 + row % 90}/80 on aspirin.".ljust(5000) for row in range(400)]}
    )
    assert risk_factors(notes, workers=2).equals(risk_factors(notes, workers=1))


@pytest.mark.parametrize("out", ["out.csv", "out.parquet", "out.jsonl.gz", "out.xlsx"])
def test_the_command_writes_a_private_table(cli, out):
    NOTES.write_csv("notes.csv")
    Path("terms.txt").write_text("fever\ncough\n")
    assert cli("notes", "mentions", "notes.csv", "--terms", "terms.txt", "--out", out)[0] == 0
    assert read.read_table(out).text("start").cast(int).to_list() == find_mentions(NOTES, TERMS)["start"].to_list()
    assert Path(out).stat().st_mode & 0o077 == 0


def test_evidence_stays_text_in_a_spreadsheet(cli):
    Path("notes.jsonl").write_text(json.dumps({"note_id": "=1", "text": "=1+1 takes aspirin"}))
    assert cli("notes", "risk-factors", "notes.jsonl", "--out", "tags.csv")[0] == 0
    assert pl.read_csv("tags.csv").select("note_id", "sentence").row(0) == ("'=1", "'=1+1 takes aspirin")


def test_xml_is_written_only_to_a_new_folder_and_reads_back(cli):
    Path("notes.jsonl").write_text(json.dumps({"note_id": "100-01", "text": "BP 160/70"}))
    Path(f"xml/{PREFIX}killed").mkdir(parents=True)
    assert cli("notes", "risk-factors", "notes.jsonl", "--out", "xml")[0] == 0
    assert risk_factors("xml").equals(risk_factors("notes.jsonl"))
    assert cli("notes", "risk-factors", "notes.jsonl", "--out", "xml")[0] == 2
