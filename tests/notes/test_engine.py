"""Flags, layout and dictionaries. In an example, [[a mention]] is followed by its flags' initials."""

import re

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chart2model import UserError
from chart2model.text import assess, find_mentions

FLAGS = {"n": "negated", "u": "uncertain", "h": "historical", "y": "hypothetical", "o": "other_person"}
EXAMPLES = [
    "No [[fever|n]] but [[cough|]].",
    "Not eating much at the weekend amid [[nausea|]].",
    "Screen is negative for [[angina|n]].",
    "PLAN: No further [[catheterization|n]] needed.",
    "[[Diabetes|n]]: No",
    "[[edema|n]]:none",
    "Imaging cannot exclude [[pneumonia|u]].",
    "Has non-insulin-dependent [[diabetes|]].",
    "She has not been walking far because of [[angina|]].",
    "No [[rash|n]]\n \n[[Chest pain|]] since Monday",
    "-no [[fever|n]]\n-[[cough|]] for two days",
    "No [[diabetes|n]], [[hypertension|n]], [[gout|n]] or [[stroke|n]].",
    "If he does not improve, start [[insulin|y]].",
    "Patient denies [[nausea|n]] but reports [[vomiting|]].",
    "The patient denies history of [[seizures|nh]].",
    "No c/o [[dysuria|n]].",
    "[[Cultures|n]] were negative.",
    "[[Effusion|u]] cannot be ruled out.",
    "?[[asthma|u]]",
    "No improvement in her [[headache|]].",
    "History of [[stroke|h]], now with [[weakness|]].",
    "[[Appendectomy|h]] in 1998.",
    "Return if [[fever|y]] or [[bleeding|y]].",
    "Her mother had [[breast cancer|o]].",
    "Per his wife, he had a [[seizure|]].",
    "FAMILY HISTORY: Father had [[gout|ho]] and a brother has [[asthma|ho]].\n\nEXAM: [[Wheeze|]].",
    "ROS: +[[cough|]], -[[fever|n]], -[[chills|n]]",
    "(+) [[nausea|]] (-) [[diarrhea|n]]",
    "[x] [[Asthma|]]\n[ ] [[Stroke|n]]",
    "☒ [[Asthma|]]  ☐ [[Stroke|n]]",
    "Condition   YES  NO\n[[Asthma|]]      [x]  [ ]\n[[Stroke|n]]      [ ]  [x]",
    "Condition   NO  YES\n[[Asthma|n]]      [x]  [ ]\n[[Stroke|]]      [ ]  [x]",
    "[[Asthma|]]? Yes\n[[Stroke|n]]? No",
    "[[Asthma|]] ........ YES\n[[Stroke|n]] ........ NO",
    "[[Asthma|n]]: No  [[Stroke|]]: Yes",
    "Denies:\n- [[fever|n]]\n- [[chills|n]]\n\n[[Cough|]] is worse.",
    "She says that in the weeks since the operation she has had no\n[[fever|n]] or [[drainage|n]].",
    "No [[fever|n]]\n[[Cough|]] is worse",
    "The abdomen is soft and flat, and the bowel sounds are present.  No\n[[masses|n]] or [[hernia|n]].",
    "The abdomen is soft and flat, with bowel sounds. EXTREMITIES: No\n[[edema|n]] or [[clubbing|n]].",
    "Had non-cardiac [[pain|]] at rest.",
    "Has [[asthma|]] (no [[wheeze|n]]), [[gout|]] (no [[tophi|n]]) and [[angina|]].",
    "Has [[asthma|]] (mild) and denies [[fever|n]] (at home) or [[cough|n]].",
    "FAMILY HISTORY: The patient has [[asthma|h]], and her mother had [[gout|ho]].",
    "PAST MEDICAL HISTORY: [[Gout|h]], currently with a [[flare|]].",
    "Denies pain in the chest, swelling of either leg, shortness of breath at night, loss of weight or [[fever|n]].",
    "Denies:\n- [[fever|n]]\n\nHistory of:\n- [[gout|h]]\n\nReports:\n- [[cough|]]",
    "Denies [[fever|n]], non-cardiac [[pain|n]] or [[cough|n]].",
    "[[Asthma|]], [[stroke|n]]: no",
    "[[Asthma|]]    [[Stroke|n]]: No",
    "[[Asthma|]] [x] [[Stroke|n]] [ ]",
    "FAMILY HISTORY: [[Gout|ho]].\n\nShe came in with a [[cough|]].",
    "No word from Dr. Reed about [[angina|n]].",
    "Denies [[fever|n]] (but has [[chills|]]) or [[cough|n]].",
    "[[Fever|]] and [[cough|]]; [[cultures|n]] were negative.",
    "Is [[pain|n]]-free, with a [[cough|]].",
    "Free [[fluid|]] is seen.",
    "[[Asthma|u]]? Will see.",
    "Allergic to nuts.\n[[Gout|]] [x] Yes [ ] No\n[[Stroke|n]] [ ] Yes [x] No",
    "Denies:\n- [[fever|n]]\n[[Cough|]] is worse.",
    "[[Stroke|n]]:\nNo\n[[Asthma|]]:\nYes",
    "No [[fever|n]] or [[referred pain|n]].",
    "Denies:<ul><li>[[fever|n]]</li><li>[[chills|n]]</li></ul>",
    "She doesn&#39;t have [[fever|n]].",
    "<p>No <b>[[fever|n]]</b></p><p>[[Cough|]]</p>",
    r"{\rtf1 No [[fever|n]]\par [[Cough|]]\par}",
]


def unmarked(example):
    text, spans = "", []
    for index, part in enumerate(re.split(r"\[\[(.*?\|\w*)\]\]", example)):
        if index % 2:
            part, initials = part.split("|")
            spans.append((len(text), len(text) + len(part), {FLAGS[initial] for initial in initials}))
        text += part
    return text, spans


def found(text, terms, **options):
    return find_mentions(pl.DataFrame({"note_id": ["1"], "text": [text]}), terms, **options)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("example", EXAMPLES)
def test_flags(example, line_end):
    text, spans = unmarked(example.replace("\n", line_end))
    assert [{flag for flag in FLAGS.values() if getattr(assess(text, *span[:2]), flag)} for span in spans] == [
        span[2] for span in spans
    ]


def test_a_batch_gives_each_note_the_flags_that_it_has_alone():
    texts, spans = zip(*map(unmarked, EXAMPLES), strict=True)
    terms = {text[start:end].lower() for text, own in zip(texts, spans, strict=True) for start, end, _ in own}
    notes = pl.DataFrame({"note_id": [str(row) for row in range(len(texts))], "text": texts})
    rows = {(int(row["note_id"]), row["start"]): row for row in find_mentions(notes, sorted(terms)).to_dicts()}
    for number, own in enumerate(spans):
        for start, _, flags in own:
            assert {flag for flag in FLAGS.values() if rows[number, start][flag]} == flags, texts[number]


def test_a_heading_over_boxes_holds_only_in_its_own_note():
    notes = pl.DataFrame({"note_id": ["1", "2"], "text": ["Condition  NO  YES\nGout  [x]  [ ]", "Gout  [x]  [ ]"]})
    assert find_mentions(notes, ["gout"])["negated"].to_list() == [True, False]


def test_a_cue_before_a_mention_is_named_rather_than_one_behind_it():
    assert assess("History of stroke in 1998.", 11, 17).cues == {"historical": "history of"}


def test_each_flag_names_its_cue_or_section():
    [row] = found("FAMILY HISTORY: Reviewed. Negative for stroke.", ["stroke"]).to_dicts()
    assert (row["section"], row["negated_cue"]) == ("family_history", "negative for")
    assert (row["historical_cue"], row["uncertain_cue"]) == ("section: family_history", None)


@pytest.mark.parametrize(
    ("text", "terms", "expected"),
    [
        ("Treated for ALL; all labs normal.", ["ALL"], ["ALL"]),
        ("Gout flared.", ["gout\xa0"], ["Gout"]),
        ("😀 a\r\nİ rash", ["rash"], ["rash"]),
        ("chest pain, pain", ["pain", "chest pain"], ["chest pain", "pain"]),
        (
            "rashes, allergies, stenoses, UTIs",
            ["rash", "allergy", "stenosis", "UTI"],
            ["rashes", "allergies", "stenoses", "UTIs"],
        ),
        ("crash, painless", ["rash", "pain"], []),
        ("Heart-attack. Ménière’s", ["heart attack", "meniere's"], ["Heart-attack", "Ménière’s"]),
        (
            "atrial ﬁbrillation, hyper\xadtension",
            ["atrial fibrillation", "hypertension"],
            ["atrial ﬁbrillation", "hyper\xadtension"],
        ),
        ("Her chest. Pain is worse", ["chest pain"], []),
    ],
)
def test_what_matches(text, terms, expected):
    assert [text[start:end] for start, end in found(text, terms).select("start", "end").rows()] == expected


def test_a_cue_within_a_term_sets_nothing():
    mentions = found("Has hepatitis without coma and gout.", ["hepatitis without coma", "gout"])
    assert mentions["negated"].to_list() == [False, False]


def test_a_plural_that_is_listed_is_its_own_concept():
    assert found("On steroids.", {"one": ["steroid"], "many": ["steroids"]})["concept"].to_list() == ["many"]


WORDS = st.sampled_from(["ab", "cd", "ef", "gh"])


@given(st.lists(WORDS, max_size=30), st.lists(st.lists(WORDS, min_size=1, max_size=3), min_size=1, max_size=8))
def test_matches_equal_those_of_a_regular_expression(words, phrases):
    text, terms = " ".join(words), sorted({" ".join(phrase) for phrase in phrases}, key=len, reverse=True)
    expected = [(match[0], *match.span()) for match in re.finditer("|".join(terms), text)]
    assert found(text, terms).select("concept", "start", "end").rows() == expected


def test_a_span_outside_the_text_is_refused():
    with pytest.raises(UserError, match="does not lie within"):
        assess("rash", 2, 9)
