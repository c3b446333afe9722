import html
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import polars as pl
import pytest
from review.studies import edit, filled
from support import shared

from chart2model.errors import UserError
from chart2model.review.exchange import outgoing
from chart2model.review.gold import GoldStandard
from chart2model.review.intake import take_in
from chart2model.review.quality import Status
from chart2model.review.sheets import read_sheet
from chart2model.review.tasks import notes_of
from chart2model.study.review import export_review, import_review
from chart2model.tables.read import read_table
from chart2model.tables.write import write_table


def everything(store):
    return [list(map(tuple, store.rows(f"SELECT * FROM {table}"))) for table in ("tasks", "audit")]


@pytest.mark.parametrize("name", ["charts.csv", "charts.xlsx"])
def test_a_spreadsheet_goes_out_blind_and_comes_back_once(cli, study, store, name):
    path, sheet = filled(study, name)
    assert sheet.height == 66
    assert not {"stratum", "weight", "score"} & {*sheet.columns}
    write_table(sheet.reverse(), path)
    assert json.loads(cli("review", "import", study, path, "--json")[1])["added"] == 66
    assert GoldStandard.of(store).counts()["case"] == 60
    before = everything(store)
    assert (import_review(study, path)["unchanged"], everything(store)) == (66, before)


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("pain", "maybe", "an unknown answer"),
        ("pain", None, "Still open: pain"),
        ("patient_id", "someone else", "not the one"),
        ("record_id", "C999", "not one chart"),
        ("form_version", "v0", "have changed"),
    ],
)
def test_one_bad_row_imports_nothing(study, store, column, cell, message):
    path, sheet = filled(study)
    sheet[50, column], before = cell, everything(store)
    sheet.write_csv(path)
    with pytest.raises(UserError, match=message) as refusal:
        import_review(study, path)
    assert ("row 52" in str(refusal.value), everything(store)) == (True, before)


def test_a_corrected_answer_needs_replace_and_an_export_never_overwrites(study, store):
    path, sheet = filled(study)
    sheet.write_csv(path)
    with pytest.raises(UserError, match="may hold answers"):
        export_review(study, path)
    import_review(study, path)
    sheet[0, "pain"] = "no"
    sheet.write_csv(path)
    with pytest.raises(UserError, match="--replace"):
        import_review(study, path)
    assert import_review(study, path, replace=True)["replaced"] == 1


@pytest.mark.parametrize("as_labels", [False, True])
def test_redcap_records_come_back_as_codes_or_labels(study, store, as_labels):
    edit(study, "CT, MRI or ultrasound.", "<b>CT</b>")
    cells = (
        {"pain": "No", "enzymes": "No", "imaging": "Cannot tell"}
        if as_labels
        else {"pain": "0", "enzymes": "0", "imaging": "9"}
    )
    path, sheet = filled(study, format="redcap", **cells, chart_review_complete="Complete" if as_labels else "2")
    dictionary = pl.read_csv(study.parent / "charts-dictionary.csv")
    assert dictionary[:, 0].to_list() == sheet.columns[:-1]
    assert "&lt;b&gt;CT&lt;/b&gt;" in dictionary["Field Note"]
    sheet[0, "chart_review_complete"] = "Incomplete" if as_labels else "0"
    headings = dict(dictionary.select(pl.nth(0, 4)).rows())
    headings |= {"record_id": "Record ID", "chart_review_complete": "Complete?"}
    sheet.rename(headings if as_labels else {}).write_csv(path, include_bom=True)
    assert import_review(study, path) == {"added": 65, "replaced": 0, "unchanged": 0, "unfinished": 1}
    assert GoldStandard.of(store).counts()["not a case"] >= 59


def test_the_dictionary_has_redcaps_columns(study, store):
    theirs = read_table(shared("data/ehr/redcap/checkboxes-1/dictionary.csv"))
    assert read_table(export_review(study, study.parent / "r.csv", "redcap")[1]).names == theirs.names


def test_label_studio_answers_keep_their_evidence(study, store):
    path, interface = export_review(study, study.parent / "tasks.json")
    names = [each.get("name") for each in ElementTree.parse(interface).iter("Choices")][:3]
    made = json.loads(path.read_text(encoding="utf-8"))
    text = made[0]["data"]["text"]
    start = text.index("Fluids") + 2  # as if counted in UTF-16 units
    result = [{"from_name": name, "value": {"choices": ["Yes"]}} for name in names]
    result.append(
        {"from_name": "evidence", "value": {"start": start, "end": start + 6, "text": "Fluids", "labels": ["pain"]}}
    )
    made[0]["annotations"] = [
        {"completed_by": 3, "result": result},
        {"completed_by": 4, "result": [], "was_cancelled": True},
    ]
    path.write_text(json.dumps(made))
    assert import_review(study, path) == {"added": 1, "replaced": 0, "unchanged": 0, "unfinished": 65}
    (evidence,) = json.loads(store.value("SELECT answer FROM tasks WHERE label = 'case'"))["evidence"]
    notes = json.loads(store.value("SELECT document FROM copies WHERE chart = 1"))["notes"]
    assert {n["note_id"]: n["text"] for n in notes}[evidence["note_id"]][
        evidence["start"] : evidence["end"]
    ] == "Fluids"


@pytest.mark.parametrize("text", ["{}", '[{"id": 1}]', '"text"', '[{"data": {}, "annotations": [3]}]'])
def test_other_json_is_refused(cli, study, store, text):
    Path("other.json").write_text(text)
    status, _, error = cli("review", "import", study, "other.json")
    assert (status, "Nothing was imported" in error) == (2, True)


def annotated(study, results):
    """Label Studio's export, in which one person did the first tasks."""
    path, _ = export_review(study, study.parent / "tasks.json")
    made = json.loads(path.read_text(encoding="utf-8"))
    for task, result in zip(made, results(made), strict=False):
        task["annotations"] = [{"completed_by": 1, "result": result}]
    path.write_text(json.dumps(made))
    return path


def choosing(choice):
    return [{"from_name": name, "value": {"choices": [choice]}} for name in ("pain", "enzymes", "imaging")]


def test_label_studio_spells_out_line_ends_and_lets_an_empty_form_through(study, store):
    note = max(notes_of(store, 1), key=lambda note: note["text"].count("\n"))
    quote = re.search(r"\w+\W*\n\W*\w+", note["text"])[0]
    span = {"start": 0, "end": 9, "text": quote.replace("\n", "\\n"), "labels": ["pain"]}
    path = annotated(study, lambda _: [[*choosing("Yes"), {"from_name": "evidence", "value": span}], []])
    assert import_review(study, path, reviewer="ann") == {"added": 1, "replaced": 0, "unchanged": 0, "unfinished": 65}
    [(reviewer, answer)] = store.rows("SELECT reviewer, answer FROM tasks WHERE label IS NOT NULL")
    [evidence] = json.loads(answer)["evidence"]
    assert (reviewer, evidence["quote"], bool(evidence["note_id"])) == ("ann", quote, True)


def test_a_second_review_by_the_first_reviewer_stays_open(study, store):
    path = annotated(study, lambda made: [choosing("No" if t["data"]["record_id"][-1] == "B" else "Yes") for t in made])
    assert import_review(study, path) == {"added": 60, "replaced": 0, "unchanged": 0, "unfinished": 6}
    status = Status(store)
    assert (status.gold.counts()["case"], status.agreement["double"].n, len(outgoing(store))) == (60, 0, 6)


@pytest.mark.parametrize("names", [(None, "ann"), ("ann", None)])
def test_one_file_with_and_without_a_name_is_no_double_review(study, store, names):
    path, sheet = filled(study)
    sheet.filter(~pl.col("record_id").str.ends_with("B")).write_csv(path)
    assert [import_review(study, path, reviewer=name)["added"] for name in names] == [60, 0]
    assert [each["name"] for each in Status(store).reviewers] == ["ann"]
    assert import_review(study, path, reviewer="bob")["added"] == Status(store).agreement["double"].n == 60


def test_a_named_reviewer_who_differs_from_an_unnamed_one_is_another_person(study, store):
    path, sheet = filled(study)
    sheet = sheet.filter(~pl.col("record_id").str.ends_with("B"))
    sheet.write_csv(path)
    import_review(study, path)
    sheet[0, "imaging"] = "no"
    sheet.write_csv(path)
    assert import_review(study, path, reviewer="bob")["added"] == 60


@pytest.mark.parametrize("rounded", ["1.23457E+15", "1234567890123460"])
def test_what_other_programs_do_to_a_sheet_changes_nothing(study, store, rounded):
    patient = "1234567890123456"
    store.rows("UPDATE candidates SET patient_id = ? WHERE id = (SELECT candidate FROM charts WHERE id = 1)", patient)
    row = {"record_id": "C1", "patient_id": rounded, "index_date": "03/04/20", "Chart Review Complete": "2.0"}
    row |= {"pain": "1.0", "enzymes": "0.0", "imaging": "Yes."}
    rows = [row, {"index_date": "03/04/20"}, row | {"record_id": "C2", "Chart Review Complete": "0"}]
    returned, unfinished = read_sheet(read_table(pl.DataFrame(rows)), store.form, None)
    assert (take_in(store, returned, False)["added"], unfinished, Status(store).gold.counts()["case"]) == (1, 2, 1)


def test_a_question_stays_text_in_other_tools(study, store):
    question = '=Pain <b>"high"</b> & $text'
    edit(study, '"Abdominal pain consistent with pancreatitis"', f"'{question}'")
    label = pl.read_csv(export_review(study, study.parent / "r.csv", "redcap")[1])["Field Label"][5]
    assert (label[0], "<" in label, html.unescape(label)) == ("&", False, question)
    headers = [each.get("value") for each in ElementTree.parse(export_review(study, study.parent / "t.json")[1]).iter()]
    assert question.replace("$", "$\N{WORD JOINER}") in headers


def test_a_list_with_no_record_ids_is_matched_by_patient_and_date(study, store):
    _, sheet = filled(study)
    day = pl.col("index_date").str.to_date().dt.strftime("%d %b %Y")
    rows = sheet.select("patient_id", day, "pain", "enzymes", "imaging").unique()
    rows.rename({"patient_id": "Patient ID"}).write_csv(path := study.parent / "list.csv", separator=";")
    assert import_review(study, path)["added"] == 60
