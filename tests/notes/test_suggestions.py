"""Synonyms and misspellings, suggested from notes."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

from chart2model.errors import DataError
from chart2model.text.suggestions import suggest


def notes(*texts):
    return pl.DataFrame({"note_id": map(str, range(len(texts))), "text": texts})


def kinds(texts, term):
    return dict(suggest(notes(*texts), [term], similar=0).select("term", "kind").rows())


@pytest.mark.parametrize(
    ("term", "text", "expected"),
    [
        ("pancreatitis", "Pancreatitis. Then pancretitis and pancraetitis.", ["pancretitis", "pancraetitis"]),
        ("myocardial infarction", "Old myocardial infraction. One infraction.", ["myocardial infraction"]),
        ("heartburn", "Some heart burn. Heart is regular.", ["heart burn"]),
        ("hypertension", "Hypertension, hypotension, hypotenson and hypotension.", []),
        ("dysphagia", "No dysphasia.", []),
        ("rash", "Rashes, a rush and cash.", []),
    ],
)
def test_misspellings_and_not_other_words(term, text, expected):
    assert kinds([text], term) == dict.fromkeys(expected, "spelling")


def test_forms_drug_names_and_abbreviations():
    texts = [
        "Wheezing, so Lopressor was held.",
        "Has heart failure with reduced ejection fraction (HFrEF).",
        "Old DVT.",
    ]
    assert kinds(texts, "wheeze") == {"wheezing": "form"}
    assert kinds(texts, "metoprolol") == {"lopressor": "drug name"}
    assert kinds(texts, "deep vein thrombosis") == {"DVT": "abbreviation"}
    assert kinds(texts, "heart failure with reduced ejection fraction") == {"hfref": "abbreviation"}
    assert kinds(texts, "HFrEF") == {"heart failure with reduced ejection fraction": "abbreviation"}


def test_a_phrase_in_the_same_use_comes_first():
    random = np.random.default_rng(0)
    uses = {
        ("hives", "nettle rash"): ["Itchy {} spread after peanuts.", "Raised {} faded with cetirizine."],
        ("angina", "chest pain"): ["Exertional {} eased by rest.", "Typical {} on climbing stairs."],
        ("cough", "wheeze"): ["Dry {} at night.", "Inhaler helps the {} somewhat."],
    }
    texts = [random.choice(frames).format(random.choice(names)) for names, frames in uses.items() for _ in range(30)]
    first = suggest(notes(*texts), {"urticaria": ["hives"]}).row(0, named=True)
    assert (first["concept"], first["term"], first["kind"]) == ("urticaria", "nettle rash", "similar use")
    assert first["notes"] == sum("nettle" in text for text in texts)
    assert first["example"] + "." == texts[int(first["note_id"])]


@pytest.mark.parametrize("text", ["", "\x00\x01", "a" * 100_000, "(" * 1000])
def test_notes_with_nothing_to_offer(text):
    assert suggest(notes(text), ["hives", "-", "( ( ( ( ( ( ( ( ( ( ( ( x"]).is_empty()


def test_too_many_terms_are_refused():
    with pytest.raises(DataError, match="too many"):
        suggest(notes("text"), [f"term {number}" for number in range(2001)])


def test_the_suggestions_serve_as_terms(cli):
    notes("Has urticaria.", "No urticara.").write_csv("notes.csv")
    Path("terms.txt").write_text("urticaria\n")
    status, out, _ = cli("notes", "suggest", "notes.csv", "--terms", "terms.txt", "--out", "more.csv")
    assert status == 0 and "urticara" not in out
    assert cli("notes", "mentions", "notes.csv", "--terms", "more.csv", "--out", "found.csv")[0] == 0
    assert pl.read_csv("found.csv").select("concept", "negated").rows() == [("urticaria", True)]


def test_no_note_is_begun_past_the_megabytes_asked_for():
    texts = notes("Urticara. " * 20, "Urticarria.")
    assert suggest(texts, ["urticaria"], megabytes=0.0001, similar=0)["term"].to_list() == ["urticara"]
