"""Scores equal the official i2b2 scorer's on its known cases, and a slow obvious version's on random ones."""

import itertools
import json
import math
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from chart2model.errors import DataError
from chart2model.text.i2b2 import to_xml
from chart2model.text.note import Note
from chart2model.text.risk.tags import Tag
from chart2model.text.scoring.gold import read_gold
from chart2model.text.scoring.job import score

A, B, C = ("CAD", "event", "before"), ("DIABETES", "A1C", "during"), ("SMOKER", "unknown", None)
MENTION = [("CAD", "mention", time) for time in ("before", "during", "after")]
CONTINUING = ("CAD", "mention", "continuing")
POOL = [A, B, C, *MENTION, ("MEDICATION", "ARB+diuretic", "after"), ("MEDICATION", "ARB", "before")]


def drug(category):
    return "MEDICATION", category, "before"


def table(notes, **columns):
    rows = [(note, *tag) for note, tags in notes.items() for tag in tags or [(None, None, None)]]
    schema = dict.fromkeys(("note_id", "factor", "indicator", "time"), pl.String)
    return pl.DataFrame(rows, schema, orient="row").with_columns(**columns)


def folder(path, notes, ending=""):
    path.mkdir(exist_ok=True)
    for note, tags in notes.items():
        (path / f"{note}{ending}.xml").write_bytes(to_xml(Note(note, ""), [Tag(*tag) for tag in tags]))
    return path


def numbered(notes):
    return {f"{number}-01": tags for number, tags in enumerate(notes)}


def only(scores):
    (system,) = scores.systems.values()
    return system


def estimates(measures):
    return [metric.estimate for metric in measures]


def random_notes(size, seed):
    random = np.random.default_rng(seed)
    return numbered([[tag for tag in POOL if random.random() < 0.4] for _ in range(size)])


@pytest.mark.parametrize("form", ["table", "xml"])
@pytest.mark.parametrize(
    ("gold", "system", "micro", "macro"),
    [
        ([[A]], [[A, A]], (1, 1, 1), (1, 1, 1)),
        ([MENTION], [[CONTINUING]], (0, 0, 0), (0, 0, math.nan)),
        ([[drug("statin+niacin")]], [[drug("niacin+statin")]], (1, 1, 1), (1, 1, 1)),
        ([[drug("arb+diuretic")]], [[drug("arb"), drug("diuretic")]], (0, 0, 0), (0, 0, math.nan)),
        ([[A], []], [[A], []], (1, 1, 1), (0.5, 0.5, 0.5)),
        ([[A, B], [A]], [[A], [A, B, C]], (0.5, 0.6667, 0.5714), (0.6667, 0.75, 0.7059)),
        ([[]], [[]], (0, 0, 0), (0, 0, math.nan)),
    ],
)
def test_the_official_scorers_cases(tmp_path, form, gold, system, micro, macro):
    sides = {"gold": numbered(gold), "system": numbered(system)}
    sources = [table(notes) if form == "table" else folder(tmp_path / name, notes) for name, notes in sides.items()]
    overall = only(score(*sources)).overall
    assert estimates(overall.micro) == pytest.approx(micro, abs=5e-5)
    assert estimates(overall.macro) == pytest.approx(macro, abs=5e-5, nan_ok=True)


def test_a_missing_note_counts_against_and_an_extra_one_is_not_scored():
    scores = score(table({"1": [A], "2": [B]}), table({"1": [A], "3": [B]}))
    system = only(scores)
    assert estimates(system.overall.micro) == pytest.approx([1, 0.5, 2 / 3])
    assert (system.missing_notes, system.extra_notes) == (1, 1)
    assert "lacks 1 note (first: 2)" in " ".join(scores.notices)


@pytest.mark.parametrize(
    ("gold", "system", "expand"),
    [([CONTINUING], MENTION, False), ([CONTINUING], [CONTINUING], False), (MENTION, [CONTINUING], True)],
)
def test_continuing_is_three_times(gold, system, expand):
    overall = only(score(table({"1": gold}), table({"1": system}), expand_continuing=expand)).overall
    assert (overall.true_positives, overall.micro.f1.estimate) == (3, 1)


def test_breakdowns_match_a_slow_version():
    gold, given = random_notes(40, 1), random_notes(40, 2)
    system = only(score(table(gold), table(given)))
    for agreement, kept in [
        (system.overall, lambda tag: True),
        (system.informative, lambda tag: tag != C),
        (system.by_factor["CAD"], lambda tag: tag[0] == "CAD"),
        (system.by_indicator["MEDICATION ARB"], lambda tag: "ARB" in tag[1]),
        (system.by_time["before"], lambda tag: tag[2] == "before"),
    ]:
        pairs = [(set(filter(kept, gold[note])), set(filter(kept, given[note]))) for note in gold]
        right, wanted, found = np.array([(len(g & s), len(g), len(s)) for g, s in pairs]).T
        micro = right.sum() / found.sum(), right.sum() / wanted.sum()
        macro = np.mean(right / found.clip(1)), np.mean(right / wanted.clip(1))
        for measures, (precision, recall) in ((agreement.micro, micro), (agreement.macro, macro)):
            assert estimates(measures) == pytest.approx([precision, recall, 2 / (1 / precision + 1 / recall)])


def test_intervals_resample_patients_and_not_notes():
    gold = {f"{patient}-{note}": [A] for patient in range(100) for note in range(5)}
    given = table({note: [A] if int(note.split("-")[0]) < 70 else [] for note in gold})
    patients = pl.col("note_id").str.extract(r"(\d+)")
    for source, units in ((table(gold, patient_id=patients), 100), (table(gold), 500)):
        recall = only(score(source, given)).overall.micro.recall
        assert recall.upper - recall.lower == pytest.approx(2 * 1.96 * math.sqrt(0.21 / units), rel=0.08)


def test_randomisation_matches_the_exact_test():
    gold, first, second = (random_notes(9, seed) for seed in (3, 4, 5))

    def f1(given):
        right = sum(len(set(gold[note]) & set(given[note])) for note in gold)
        return 2 * right / sum(len(gold[note]) + len(given[note]) for note in gold)

    gaps = []
    for swaps in itertools.product((0, 1), repeat=9):
        sides = [{n: (first, second)[swap ^ side][n] for n, swap in zip(gold, swaps, strict=True)} for side in (0, 1)]
        gaps.append(f1(sides[1]) - f1(sides[0]))
    (comparison,) = score(table(gold), table(first), table(second)).comparisons
    assert comparison.difference.f1.estimate == pytest.approx(gaps[0])
    assert comparison.p["f1"] == pytest.approx(np.mean(np.abs(gaps) >= abs(gaps[0]) - 1e-12), abs=0.015)


def test_p_runs_from_one_in_ten_thousand_to_one():
    gold, noise = table(random_notes(60, 1)), table(random_notes(60, 2))
    same, different, _ = score(gold, gold, gold, noise).comparisons
    assert (same.p["f1"], different.p["f1"]) == (1, 0.0001)


def test_the_order_of_rows_changes_nothing():
    gold, given = table(random_notes(30, 1)), table(random_notes(30, 2))
    assert score(gold, given).to_dict() == score(gold.reverse(), given.reverse()).to_dict()


def test_labellers_vote_on_the_notes_that_they_read(tmp_path):
    ballots = [{"1-01": [A, B], "2-01": [A, B], "3-01": [C]}, {"1-01": [A, CONTINUING], "2-01": [A]}, {"1-01": MENTION}]
    in_one = pl.concat(table(each, labeller=pl.lit(str(number))) for number, each in enumerate(ballots))
    for ending, each in zip("abc", ballots, strict=True):
        folder(tmp_path, each, ending)
    for gold in (read_gold(*map(table, ballots)), read_gold(in_one), read_gold(tmp_path)):
        assert {note: set(tags) for note, tags in gold.notes.items()} == {
            "1-01": {A, *MENTION},
            "2-01": {A},
            "3-01": {C},
        }
        assert "2 tags with no majority, 1 of them tied" in gold.notices[0]


def test_spellings_of_a_tag_are_one_and_strange_ones_are_reported():
    given = {"1": [("cad", "EVENT", "Before DCT"), ("Medication", "diuretic + arb", "before"), ("CAD", "mi", "before")]}
    scores = score(table({"1": [A, drug("ARB+diuretic")]}), table(given))
    assert estimates(only(scores).overall.micro)[:2] == pytest.approx([2 / 3, 1])
    assert "1 tag (first: row 3)" in scores.notices[0]


@pytest.mark.parametrize(
    ("system", "message"),
    [({"other": [A]}, "none of the gold's notes"), ({"1": [("GOUT", "x", None)]}, "unknown factor")],
)
def test_mistaken_files_are_refused(system, message):
    with pytest.raises(DataError, match=message):
        score(table({"1": [A]}), table(system))


def test_the_command_lists_errors_with_their_text(cli):
    text = "=Has hypertension. No diabetes. Takes aspirin."
    pl.DataFrame({"note_id": ["-1"], "patient_id": "p", "text": text}).write_csv("notes.csv")
    table({"-1": [("DIABETES", "mention", "before"), ("HYPERTENSION", "mention", "before")]}).write_csv("gold.csv")
    assert cli("notes", "risk-factors", "notes.csv", "--out", "ours.csv")[0] == 0
    arguments = ("notes", "score", "gold.csv", "ours.csv", "--notes", "notes.csv", "--errors", "errors.csv")
    status, out, _ = cli(*arguments)
    assert status == 0 and "Macro" in out and "Takes" not in out
    assert json.loads(cli(*arguments, "--json")[1])["systems"]["ours"]["true_positives"] == 1
    errors = pl.read_csv("errors.csv")
    missed = errors.filter(error="false_negative").select("evidence", "evidence_from", "context")
    assert missed.rows() == [("diabetes", "rules: negated", f"'{text}")]
    assert set(errors.filter(factor="MEDICATION")["evidence"]) == {"aspirin"}
    assert Path("errors.csv").stat().st_mode & 0o077 == 0
    assert cli("notes", "score", "gold.csv", "ours.csv", "--errors", "gold.csv")[0] == 2


def test_labels_may_be_spelled_as_people_type_them():
    rows = [("1", "Family hist", "Not_present.", ""), ("1", "hyperlipidemia", "High chol", "Before DCT")]
    gold = read_gold(pl.DataFrame(rows, ["note_id", "factor", "indicator", "time"], orient="row"))
    assert list(gold.notes["1"]) == [("FAMILY_HIST", "not present", None), ("HYPERLIPIDEMIA", "high chol.", "before")]
