"""Learning from a site's labels, on simulated sites whose conventions are known."""

import json
from pathlib import Path

import numpy as np
import pytest
from support import ROOT

from chart2model.errors import DataError, ModelError
from chart2model.text.i2b2 import to_xml
from chart2model.text.note import Note
from chart2model.text.risk.tagger import Tagger, load_tagger
from chart2model.text.risk.tags import ALWAYS, BEFORE, TIMES, Candidate, Reading, Tag, tags_by_rule
from chart2model.text.risk.training import learn
from chart2model.text.scoring.gold import Gold

STORED = ROOT / "tests/stored/version-1/tagger.json"
# A sentence; the rules' factor, indicator, times and reason; and the site's indicator and times.
FINDINGS = [
    ("Has diabetes", "DIABETES", "mention", ALWAYS, "stated", "mention", TIMES),
    ("Borderline obesity", "OBESE", "mention", 0, "borderline", "mention", TIMES),
    ("Had angina", "CAD", "symptom", BEFORE, "stated", "symptom", ["before", "during"]),
    ("Takes niacin", "MEDICATION", "niacin", ALWAYS, "listed", "niacin", []),
    ("Takes aspirin", "MEDICATION", "aspirin", ALWAYS, "listed", "aspirin", TIMES),
    ("No hypertension", "HYPERTENSION", "mention", 0, "negated", "mention", []),
    ("Zebedee smoked", "SMOKER", "ever", ALWAYS, "stated", "past", [None]),
]


def labelled(number, findings, patient=None):
    text, candidates, tags = "", [], {("FAMILY_HIST", "not present", None)}
    for sentence, factor, indicator, times, rule, label, label_times in findings:
        start, end = len(text), len(text) + len(sentence)
        text += f"{sentence}. "
        candidates.append(
            Candidate(factor, indicator, text.rindex(" ", 0, end) + 1, end, (start, end), None, times, rule)
        )
        tags |= {(factor, label, time) for time in label_times}
    if not any(factor == "SMOKER" for factor, _, _ in tags):
        tags.add(("SMOKER", "unknown", None))
    return Reading(Note(str(number), text, patient), "clinic", candidates, []), tags


def site(size, seed=0):
    random = np.random.default_rng(seed)
    return [labelled(number, [each for each in FINDINGS if random.random() < 0.5]) for number in range(size)]


def trained(notes, **options):
    gold = Gold("gold", {reading.note.note_id: dict.fromkeys(tags) for reading, tags in notes})
    gold.patients = {reading.note.note_id: reading.note.patient_id for reading, _ in notes if reading.note.patient_id}
    return learn([reading for reading, _ in notes], gold, **options)


def keys(tags):
    return {tag[:3] for tag in tags}


@pytest.fixture(scope="module")
def training():
    return trained(site(80))


def test_validity_time_and_smoking_are_learned_and_saved(training, tmp_path):
    training.tagger.save(tmp_path / "model.json")
    for tagger in (load_tagger(tmp_path / "model.json"), load_tagger(STORED)):
        for reading, tags in site(40, seed=1):
            assert keys(tagger.tags(reading)) == tags
    assert training.gain.lower > 0.1
    assert training.scores.systems["learned"].overall.micro.f1.estimate == 1


def test_a_model_with_no_weights_is_the_rules():
    for reading, _ in site(40):
        assert keys(Tagger(3, (), {}).tags(reading)) == keys(tags_by_rule(reading))


def test_the_gain_is_measured_on_patients_left_out():
    """One patient's many notes teach a convention that no other patient's can."""
    odd = [labelled(f"odd {number}", [FINDINGS[3], FINDINGS[4]], "odd") for number in range(30)]
    training = trained(odd + [labelled(number, [FINDINGS[4]]) for number in range(10)])
    assert keys(training.tagger.tags(odd[0][0])) == odd[0][1]
    assert training.gain.estimate == 0


def test_factors_that_a_site_does_not_label_are_left_to_the_rules():
    notes = [(reading, {tag for tag in tags if tag[0] == "SMOKER"}) for reading, tags in site(60)]
    training = trained(notes)
    assert list(training.scores.systems["rules"].by_factor) == ["SMOKER"]
    assert ("MEDICATION", "niacin", "after") in keys(training.tagger.tags(labelled(0, FINDINGS)[0]))


def test_the_model_holds_no_name_and_no_rare_word():
    rare = labelled("rare", [("Takes quokka niacin", *FINDINGS[3][1:])])
    weights = json.dumps(trained([*site(60), rare], folds=2).tagger.weights).lower()
    assert "smoked" in weights and "zebedee" not in weights and "quokka" not in weights


def test_too_few_patients_are_refused():
    with pytest.raises(DataError, match="4 patients"):
        trained(site(4))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "other"}, "not a model for notes"),
        ({"format_version": 99}, "newer chart2model"),
        ({"trust": float("nan")}, 'damaged at "trust"'),
        ({"weights": {"valid": []}}, 'damaged at "weights"'),
    ],
)
def test_a_damaged_model_is_refused(tmp_path, change, message):
    (tmp_path / "model.json").write_text(json.dumps(json.loads(STORED.read_text()) | change))
    with pytest.raises(ModelError, match=message):
        load_tagger(tmp_path / "model.json")


def test_two_commands_train_and_score_on_i2b2_folders(cli):
    for number in range(45):
        folder = Path(("set1", "set2", "test")[number % 3])
        folder.mkdir(exist_ok=True)
        tags = [Tag("MEDICATION", "aspirin", "before"), Tag("DIABETES", "mention", "continuing")]
        note = Note(f"{number}-01", "Record date: 2070-01-02\nHas diabetes.\nMedications: aspirin 81 mg daily.")
        (folder / f"{note.note_id}.xml").write_bytes(to_xml(note, [*tags, Tag("SMOKER", "unknown", None)]))
    status, out, _ = cli("notes", "train", "set1", "set2", "--out", "model.json")
    assert status == 0 and "30 notes of 30 patients" in out and "beats the rules" in out
    systems = json.loads(cli("notes", "score", "test", "--model", "model.json", "--json")[1])["systems"]
    assert [systems[name]["by_factor"]["MEDICATION"]["false_positives"] for name in ("rules", "model")] == [30, 0]
    assert systems["model"]["false_negatives"] == 0


def test_no_word_is_learned_from_notes_in_which_names_are_in_lower_case():
    notes = [labelled(number, [("zebedee smoked", *FINDINGS[-1][1:])]) for number in range(30)]
    assert "zebedee" not in json.dumps(trained(notes).tagger.weights)
