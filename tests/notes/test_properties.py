"""What holds for any note, however it was saved."""

import html
import os
import subprocess
import sys
from itertools import combinations

import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from chart2model.text import find_dates, find_measurements, find_mentions, risk_factors
from chart2model.text.lexicon import load_lexicon
from chart2model.text.measuring.quantities import Grammar, Quantity
from chart2model.text.measuring.table_columns import arranged
from chart2model.text.measuring.table_lines import Cell

TERMS = ["aspirin", "LDL", "father", "no"]
PIECES = [
    *"no A1c BP LDL fasting today May stop switch to aspirin HCTZ lisinopril smokes quit father MI Date".split(),  # noqa: SIM905
    *"stent LAD 150 7.5 90 03/04/21 2020 0/0/00 99999 years ago yes PLAN: P: Goal [x] <br> &lt; 150/95".split(),  # noqa: SIM905
    *"/-.,:()]|%?<½²٣İ😀ﬁ\u0301\xad\0\n\r\t",
    *("[ ]", "\n\n", "  "),
]
TEXTS = st.lists(st.sampled_from([piece + gap for piece in PIECES for gap in ("", " ", " ")]), max_size=25).map("".join)
NOTE = """Denies:
- fever
- chest pain
She doesn't take aspirin. Quit smoking 3 months ago. Fasting glucose 130-150 mg/dL. LDL <70 on 2024-01-05.

Date\tA1c\tLDL
2023-11-20\t7.9\t131
2024-02-01\t6.1\t98
"""


def notes(*texts):
    return pl.DataFrame({"note_id": [str(row) for row in range(len(texts))], "text": texts, "date": "2024-03-10"})


def findings(frame, terms=TERMS):
    return [find_mentions(frame, terms), risk_factors(frame), find_measurements(frame), find_dates(frame)]


@settings(max_examples=25)
@given(st.lists(TEXTS, min_size=1, max_size=30))
@example(
    [
        "Denies pain",
        ". No aspirin",
        "x.",
        "..aspirin. no",
        "[",
        "] no [ ] aspirin",
        "quit smoking " + "1" * 5000 + " months",
    ]
)
def test_any_text_is_read_at_its_own_offsets_and_no_note_affects_another(texts):
    together = findings(notes(*texts))
    for one, other in zip(together, findings(notes(*texts).reverse()), strict=True):
        assert one.sort(one.columns).equals(other.sort(one.columns))
    assert together[1].filter(factor="SMOKER").height == len(texts)
    for note_id, concept, start, end in together[0].select("note_id", "concept", "start", "end").rows():
        written = texts[int(note_id)][start:end].replace("\xad", "").replace("\u0301", "")
        assert written.lower() == concept.lower()


@settings(max_examples=25)
@given(st.text(st.characters(codec="utf-8"), max_size=30))
def test_offsets_count_code_points_after_any_characters(lead):
    text = f"{lead}\n\nSeen. LDL 131 on 2024-01-05."
    mentions, _, values, dates = findings(notes(text), ["LDL"])
    assert [text[found["start"][-1] : found["end"][-1]] for found in (mentions, values, dates)] == [
        "LDL",
        "131",
        "2024-01-05",
    ]


SAVES = {
    "CR LF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "CR CR LF": lambda text: text.replace("\n", "\r\r\n"),
    "Word's line breaks": lambda text: text.replace("\n", "\v"),
    "Excel's escapes": lambda text: text.replace("\n", "_x000D_\n"),
    "a database's dump": lambda text: text.replace("\n", "\\n").replace("\t", "\\t"),
    "HTML": lambda text: html.escape(text).replace("\n", "<br>\n"),
    "typeset": lambda text: text.replace(" ", "\u202f").replace("-", "\u2011").replace("'", "\u2019"),
}


@pytest.mark.parametrize("save", SAVES)
def test_a_note_reads_the_same_however_it_was_saved(save):
    def read(text):
        found = findings(notes(text), ["fever", "chest pain", "aspirin"])
        return [each.drop("start", "end", "evidence", "sentence", strict=False).rows() for each in found]

    assert all(read(NOTE))
    assert read(SAVES[save](NOTE)) == read(NOTE)


GRAMMAR = Grammar(load_lexicon())


@given(
    st.lists(st.sampled_from(["a1c", "ldl", "hdl", "sodium", "potassium"]), max_size=6),
    st.lists(st.sampled_from([4.0, 11.0, 40.0, 140.0, 400.0]), min_size=1, max_size=4),
)
def test_a_collapsed_cell_gets_the_column_on_which_every_arrangement_agrees(names, numbers):
    columns = [Cell(at, at, "name", definition=GRAMMAR.definitions[name]) for at, name in enumerate(names)]
    cells = [Cell(0, 0, "value", quantity=Quantity(0, 0, number, *[None] * 5)) for number in numbers]
    plausible = [
        chosen
        for chosen in combinations(columns, len(cells))
        if all(GRAMMAR.fits(column.definition, cell.quantity) for column, cell in zip(chosen, cells, strict=True))
    ]
    options = [{chosen[place].start for chosen in plausible} for place in range(len(cells))]
    expected = [each.pop() if len(each) == 1 else None for each in options]
    assert [column and column.start for column in arranged(GRAMMAR, columns, cells)] == expected


def test_compiled_loops_never_index_past_an_array():
    """Compiled code checks no index, so here the same loops run as plain Python, on every ending of two pieces."""
    script = """if True:
        import itertools
        from chart2model.text import assess
        pieces = "no x P: 1 . : - ? ( ) [ ] PMH YES".split() + ["\\n", "[x] [ ]"]
        for one, other, gap in itertools.product(pieces, pieces, ("", " ")):
            assess(f"x{gap}{one}{gap}{other}", 0, 1)
            assess(text := f"{one}{gap}{other}{gap}x", len(text) - 1, len(text))
    """
    subprocess.run([sys.executable, "-Wignore", "-c", script], env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, check=True)
