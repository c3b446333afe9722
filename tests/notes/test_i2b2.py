"""The XML of the 2014 i2b2 task."""

import datetime
import re
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chart2model.errors import DataError
from chart2model.text.i2b2 import file_name, read_document, read_note, to_xml
from chart2model.text.note import Note
from chart2model.text.risk.tags import Tag

TAGS = [
    Tag("HYPERTENSION", "high bp", "during", 0, 9),
    Tag("MEDICATION", "ARB+diuretic", "before"),
    Tag("MEDICATION", "statin", "after"),
    Tag("SMOKER", "unknown", None),
    Tag("FAMILY_HIST", "not present", None),
]


def saved(folder, content, name="100-01.xml"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def test_document_tags_have_the_scored_attributes_and_no_offsets():
    tags = ElementTree.fromstring(to_xml(Note("100-01", "BP 162/94 today."), TAGS)).find("TAGS")
    assert [{key: value for key, value in tag.items() if key != "id"} for tag in tags] == [
        {"time": "during DCT", "indicator": "high bp"},
        {"time": "before DCT", "type1": "ARB", "type2": "diuretic"},
        {"time": "after DCT", "type1": "statin", "type2": ""},
        {"status": "unknown"},
        {"indicator": "not present"},
    ]
    assert tags[0][0].get("text") == "BP 162/94"


@pytest.mark.parametrize("note_id", ["100-01", "../visit <7>", "100-01b"])
def test_a_written_file_reads_back_under_a_name_that_the_scorer_accepts(tmp_path, note_id):
    note = Note(note_id, "BP 162/94 ]]> <b>\r\n😀", "P7", datetime.date(2020, 2, 3))
    assert re.fullmatch(r"\d+-\d+\.xml", file_name(note))
    document = read_document(saved(tmp_path, to_xml(note, TAGS), file_name(note)))
    assert (document.note, document.tags) == (note, TAGS)


@given(st.text(st.sampled_from("a]>&<\r\n\x00\x0c\ud800😀")))
def test_offsets_survive_any_text(text):
    kept = ElementTree.fromstring(to_xml(Note("1-1", text), [])).findtext("TEXT")
    assert kept == re.sub("[\x00\x0c\ud800]", " ", text)


def test_a_file_as_the_corpus_has_it(tmp_path):
    content = """<root><TEXT><![CDATA[\n\nRecord date: 2067-05-03\nHad an MI.]]></TEXT><TAGS>
        <CAD id="DOC0" time="Before DCT" indicator="event"><CAD start="33" end="35" time="after DCT"/></CAD>
        <FAMILY_HIST id="DOC1" indicator="not present"><FAMILY_HIST start="-1" end="-1"/></FAMILY_HIST>
        <DIABETES start="1" end="2" time="before DCT" indicator="mention"/><PHI start="1" end="2"/></TAGS></root>"""
    note, system, tags, evidence = read_document(saved(tmp_path, content, "220-03foo.xml"))
    assert (note.note_id, note.patient_id, note.date, system) == ("220-03", "220", datetime.date(2067, 5, 3), "foo")
    assert tags == [Tag("CAD", "event", "before", 33, 35), Tag("FAMILY_HIST", "not present", None)]
    assert evidence == ["MI", None]


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        (read_note, "<root><TEXT>secret & more</TEXT></root>", "not well-formed"),
        (read_note, '<!DOCTYPE r [<!ENTITY a "secret">]><root><TEXT>&a;</TEXT></root>', "entities"),
        (read_note, "<root>secret</root>", "no TEXT"),
        (read_document, "<root><TEXT>secret</TEXT></root>", "no TAGS"),
        (read_document, '<root><TAGS><CAD start="0" end="6" text="secret"/></TAGS></root>', "every tag has offsets"),
        (read_note, "<root><TEXT>secret</TEXT><TEXT>more</TEXT></root>", "more than once"),
        (read_note, "<a>" * 52 + "secret" + "</a>" * 52, "nested more than 50"),
        (read_note, "<a>" + "<b/>" * 1_000_000, "more than 1,000,000 tags"),
    ],
    ids=lambda value: str(value)[:20] if isinstance(value, str) else None,
)
def test_a_bad_file_is_named_and_never_quoted(tmp_path, read, content, message):
    with pytest.raises(DataError, match=f"100-01.xml.*{message}") as refusal:
        read(saved(tmp_path, content))
    assert "secret" not in str(refusal.value)


def test_text_within_and_after_inner_tags_is_kept(tmp_path):
    assert read_note(saved(tmp_path, "<root><TEXT>Mr <PHI>X</PHI> smokes.</TEXT></root>")).text == "Mr X smokes."


def test_markup_in_ids_and_evidence_stays_text(tmp_path):
    typed = '"/><TEXT />&amp;]]>'
    note = Note(typed, typed, typed)
    document = read_document(saved(tmp_path, to_xml(note, [Tag("CAD", typed, "before", 0, len(typed))])))
    assert (document.note, document.tags[0].indicator, document.evidence) == (note, typed, [typed])
