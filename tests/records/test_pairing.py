"""Rows and events are paired rightly where a patient has several rows, and at the edges of windows."""

import pytest
from records.sample import EVENTS, build, column

TWICE = "patient_id,index_date; 1,2020-03-10; 1,2020-06-10"
NOTES = "note_id,patient_id,date,text; 1,1,2020-03-05,Hives; 2,1,2020-03-15,Hives"


def test_a_criterion_on_a_stay_fails_for_the_row_that_has_none(tmp_path):
    events = f"{EVENTS}; 1,2020-03-10,A,1; 1,2020-03-10,VISIT,inpatient"
    study = {"cohort": {"include": [{"codes": ["A:1"], "anchor": "stay"}]}}
    assert len(build(tmp_path, {"x": {"codes": ["A:1"]}}, events, listed=TWICE, study=study)) == 1


def test_frequent_codes_are_counted_over_every_batch_of_rows(tmp_path, monkeypatch):
    monkeypatch.setattr("chart2model.features.pairing.PAIRS_AT_A_TIME", 1)
    history = {"every_code": True, "windows": [[-5, 0]], "min_patients": 1}
    built = build(tmp_path, {"h": history}, f"{EVENTS}; 1,2020-03-10,A,1; 1,2020-06-10,A,2", listed=TWICE)
    assert built.sparse.matrix().toarray().tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(("purpose", "days"), [("prognosis", 1), ("phenotype", 3)])
def test_only_a_phenotype_lets_a_later_supply_bridge_a_gap(tmp_path, purpose, days):
    feature = {"codes": ["A:1"], "summary": "days_covered", "gap": 9, "window": [-30, 0]}
    events = f"{EVENTS}; 1,2020-03-08,A,1; 1,2020-03-12,A,1"
    assert column(tmp_path, feature, events, study={"purpose": purpose}) == [days, 0]


def test_two_visits_on_one_day_are_two(tmp_path):
    assert column(tmp_path, {"standard": "visits"}, EVENTS + "; 1,2020-03-10,VISIT,ED" * 2) == [2, 0]


def test_notes_are_read_as_far_as_the_widest_window_reaches(tmp_path):
    features = {name: {"terms": ["hives"], "window": window} for name, window in (("a", [-9, 0]), ("b", [1, 9]))}
    assert build(tmp_path, features, EVENTS, notes=NOTES).columns.row(0) == (1, 1)


def test_a_model_gets_only_the_results_that_enough_patients_have(tmp_path):
    history = {"every_code": True, "windows": [[-1, 0], [-9, 0]], "summaries": ["max"], "min_patients": 2}
    events = f"{EVENTS},value; 1,2020-03-10,A,1,0; 2,2020-03-05,A,1,7"
    built = build(tmp_path, {"h": history}, events).with_results_named()
    assert built.columns.to_dict(as_series=False) == {"h:A:1:max:-9..0": [0, 7]} and not built.sparse.names
