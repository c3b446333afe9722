"""The rules of the risk factors. A tag is written as its indicator, or its factor for a mention, and its times."""

import polars as pl
import pytest
from support import ROOT

from chart2model.text import risk_factors, score
from chart2model.text.lexicon import load_lexicon
from chart2model.text.note import Note
from chart2model.text.risk.rules import RiskReader

SAMPLES = ROOT.parent / "shared" / "data" / "notes"
DISCHARGE = "DISCHARGE SUMMARY\n\n"
EMERGENCY = "EMERGENCY DEPARTMENT NOTE\n\n"


def notes(*texts):
    return pl.DataFrame({"note_id": list(map(str, range(len(texts)))), "date": "2024-03-10", "text": texts})


def tags(text):
    found = {}
    for factor, indicator, time in risk_factors(notes(text)).select("factor", "indicator", "time").rows():
        name = factor if indicator == "mention" else indicator
        found[name] = found.get(name, "") + (time or "")[:1]
    return {f"{name} {times}".strip() for name, times in found.items()} - {"unknown", "not present"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Has non-insulin-dependent diabetes.", {"DIABETES bda"}),
        ("Gestational diabetes, pulmonary hypertension, borderline high cholesterol. Diabetic diet.", set()),
        ("Possible CAD. Likely HTN.", {"HYPERTENSION bda"}),
        ("Hypertension, resolved after weight loss.", {"HYPERTENSION b"}),
        ("Risks include heart attack and stroke.", set()),
        ("EXAM: An obese man.", {"OBESE d"}),
        ("EXAM: Abdomen is soft and obese.", set()),
        ("BP 140/90. A1c 6.5. LDL 100. BMI 30.", set()),
        (
            "BP 128/91. A1c 6.6. LDL 101. Cholesterol 241. BMI 30.1.",
            {"high bp d", "A1C b", "high LDL b", "high chol. b", "BMI d"},
        ),
        (EMERGENCY + "LABS: A1c 9.", {"A1C d"}),
        ("HbA1c 58 mmol/mol today.", {"A1C d"}),
        ("HbA1c 42-47 mmol/mol.", set()),
        ("HbA1c 42-53 mmol/mol.", {"A1C b"}),
        ("Fasting glucose 150.", set()),
        ("Fasting sugars 140-170.", {"glucose b"}),
        ("She has a waist of 36 in.", {"waist circum. d"}),
        ("He has a waist of 36 in.", set()),
        ("On the treadmill his BP was 190/95.", set()),
        ("S/p CABG in 2010.", {"event b"}),
        ("He is scheduled for CABG.", set()),
        ("History of a ureteral stent.", set()),
        ("Cath in 2019 showed a 70% LAD stenosis.", {"test b"}),
        ("Cath in 2019 showed a 30% LAD stenosis and an EF of 60%.", set()),
        ("Cath showed less than 50% stenosis of the LAD, and the RCA <50%.", set()),
        ("Cath showed >50% stenosis of the LAD.", {"test b"}),
        ("Stress test today showed inferior ischemia.", {"test d"}),
        ("Stress test showed no ischemia.", set()),
        ("Chest pressure on exertion.", {"symptom b"}),
        ("Pleuritic chest pain, ECG normal.", set()),
        ("Father had an MI at 54.", {"present"}),
        ("Father had an MI at 55, and an uncle at 40.", set()),
        ("Her sister had a bypass at 62.", {"present"}),
        ("Family history of premature CAD.", {"present"}),
        ("No family history of premature CAD.", set()),
    ],
)
def test_conditions(text, expected):
    assert tags(text) == expected


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("Smokes 1 ppd.", "current"),
        ("Quit smoking 3 months ago.", "current"),
        ("Advised to quit smoking.", "current"),
        ("Quit smoking in 2019.", "past"),
        ("Quit smoking for eighteen months.", "past"),
        ("Quit smoking x 80 weeks.", "past"),
        ("Quit smoking x 8 weeks.", "current"),
        ("Ex-smoker.", "past"),
        ("He smoked for 20 years. He quit in 1990.", "past"),
        ("Does not smoke. 30 pack-year history.", "past"),
        ("History of tobacco use.", "ever"),
        ("Denies tobacco.", "never"),
        ("Tobacco: He does not smoke cigarettes.", "never"),
        ("Tobacco: [ ] Current [ ] Former [x] Never", "never"),
        ("Chews tobacco. Smokes marijuana. Her husband smokes. PPD placed.", None),
    ],
)
def test_smoking(text, status):
    assert tags(text) == ({status} - {None})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("MEDICATIONS: Hyzaar, Lasix, Zocor.", {"ARB+diuretic bda", "statin bda"}),
        (
            "Takes lisinopril/HCTZ and aspirin/Plavix.",
            {"ACE inhibitor+diuretic bda", "aspirin bda", "thienopyridine bda"},
        ),
        (
            "MEDICATIONS: Diamicron, Coversyl, atorvastain, timolol eye drops.",
            {"sulfonylureas bda", "ACE inhibitor bda", "statin bda"},
        ),
        ("ALLERGIES: lisinopril.\n\nPLAN: Consider a statin. Avoid aspirin.", set()),
        ("MEDICATIONS: Actos.\n\nPLAN: Stop Actos and start Januvia.", {"thiazolidinedione bd", "DPP4 inhibitors a"}),
        ("PLAN: Switch lisinopril to losartan.", {"ACE inhibitor bd", "ARB a"}),
        ("PLAN: Change atenolol to metoprolol.", {"beta blocker bda"}),
        ("PLAN: Increase metformin. Hold aspirin for five days.", {"metformin bda", "aspirin bda"}),
        ("HPI: Plavix and niacin were stopped last year.", {"thienopyridine b", "niacin b"}),
        (EMERGENCY + "He was given aspirin.", {"aspirin d"}),
        (
            DISCHARGE + "HOSPITAL COURSE: Given insulin.\n\nDISCHARGE MEDICATIONS: metformin.",
            {"insulin b", "metformin bda"},
        ),
    ],
)
def test_medications(text, expected):
    assert tags(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("HPI: She had to start metformin, which suits her.", {"metformin bda"}),
        ("HPI: She started metformin today.", {"metformin a"}),
        ("HPI: She started metformin in 2019.", {"metformin bda"}),
        ("PLAN: Started metformin.", {"metformin a"}),
        ("PLAN: Start metformin, first dose given.", {"metformin da"}),
        ("HPI: Takes aspirin, which she stopped for a week.\n\nPLAN: Continue aspirin.", {"aspirin bda"}),
        ("MEDICATIONS: Aspirin.\n\nPLAN: Stop aspirin for the scope. Resume aspirin after it.", {"aspirin bda"}),
        (
            "MEDICATIONS: Actos.\n\nPLAN: Januvia instead of Actos. Start Januvia.",
            {"thiazolidinedione bd", "DPP4 inhibitors a"},
        ),
        ("PLAN: Do not stop aspirin.", {"aspirin bda"}),
        ("PLAN: Do not discontinue aspirin.", {"aspirin bda"}),
        ("MEDICATIONS GIVEN: aspirin.", {"aspirin d"}),
        ("MEDICATIONS: Aspirin.\n\nHPI: She stopped aspirin in 2019.", {"aspirin bda"}),
        ("HPI: She had to stop niacin in 2019.", {"niacin b"}),
        ("CABG in 2 weeks.", set()),
        ("PLAN: Start a statin if it stays high.", set()),
        ("HPI: She was given aspirin last week.", {"aspirin b"}),
        (EMERGENCY + "He was given aspirin, and will continue it.", {"aspirin da"}),
        (
            DISCHARGE + "MEDICATIONS ON ADMISSION: Actos.\n\nDISCHARGE MEDICATIONS: Zocor.",
            {"thiazolidinedione b", "statin bda"},
        ),
        (DISCHARGE + "BP 150/95.", {"high bp b"}),
        (DISCHARGE + "BP 150/95 at discharge.", {"high bp d"}),
        ("HPI: BP 150/95.\n\nEXAM: Looks well.", {"high bp b"}),
        (EMERGENCY + "PAST MEDICAL HISTORY: A1c 9.", {"A1C b"}),
        (EMERGENCY + "ASSESSMENT: NSTEMI.", {"event d"}),
        (EMERGENCY + "ASSESSMENT: NSTEMI in 2019.", {"event b"}),
        ("ASSESSMENT: NSTEMI.", {"event b"}),
        (EMERGENCY + "CHIEF COMPLAINT: Angina.", {"symptom bd"}),
        ("Had an MI; today feels well.", {"event b"}),
        ("CATH REPORT\n\nFINDINGS: The LAD has a 90% stenosis. PCI was performed.", {"test d", "event d"}),
        ("CATH REPORT\n\nHISTORY: A cath in 2019 showed a 90% LAD stenosis.", {"test b"}),
    ],
)
def test_times(text, expected):
    assert tags(text) == expected


@pytest.mark.skipif(not SAMPLES.exists(), reason="../shared/data/notes is absent")
@pytest.mark.parametrize(
    ("texts", "labels", "most"), [("labelled.jsonl", "labels.csv", 108), ("typed.jsonl", "typed-labels.csv", 49)]
)
def test_errors_on_the_notes_that_the_rules_were_written_from_do_not_grow(texts, labels, most):
    [system] = score(SAMPLES / labels, risk_factors(SAMPLES / texts)).to_dict()["systems"].values()
    assert system["false_positives"] + system["false_negatives"] <= most


def test_each_tag_has_its_evidence():
    text = "😀 Seen today.\r\nBP 150/80. Takes Lipitor."
    rows = risk_factors(notes(text)).drop_nulls("start").unique("evidence", maintain_order=True)
    assert [text[start:end] for start, end in rows.select("start", "end").rows()] == ["150/80", "Lipitor"]
    assert rows["sentence"].to_list() == ["BP 150/80.", "Takes Lipitor."]


def test_a_site_can_add_drugs_and_move_limits(tmp_path):
    (tmp_path / "site.toml").write_text('[limits]\nsystolic = 130\n[drugs.statin.atorvastatin]\nadd = "sortis"\n')
    found = risk_factors(notes("BP 135/70 on Sortis."), lexicon=tmp_path / "site.toml")
    assert {"high bp", "statin"} <= set(found["indicator"])


def test_two_tags_on_the_same_words_each_name_their_own_rule():
    found = risk_factors(notes("Cath showed three vessel disease.")).filter(factor="CAD")
    assert dict(found.select("indicator", "rule").rows()) == {"mention": "asserted", "test": "earlier"}


@pytest.mark.parametrize(
    ("note_type", "text", "setting"),
    [
        (None, "Troponin was normal on telemetry.", "inpatient"),
        ("Office visit", "Troponin was normal on telemetry.", "clinic"),
        ("Clinical note", "Troponin was normal on telemetry.", "inpatient"),
        ("clinic", "OPERATIVE REPORT\n\nAll went well.", "procedure"),
        ("ED Provider Notes", "Feels well.", "inpatient"),
        ("discharge_summary", "Feels well.", "discharge"),
        ("Post-discharge call", "Feels well.", "clinic"),
        ("ED follow-up", "Feels well.", "clinic"),
        ("Preoperative evaluation", "Feels well.", "clinic"),
        (None, "Her hospital course was smooth, and she was discharged.", "discharge"),
    ],
)
def test_the_kind_of_visit(note_type, text, setting):
    assert RiskReader(load_lexicon()).read([Note("1", text, note_type=note_type)])[0].setting == setting
