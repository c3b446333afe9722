"""Small records, and the answer for each patient. The index date is 10 March 2020."""

import math

import numpy as np
import pytest
from records.sample import COHORT, EVENTS, build, column
from scipy.sparse import load_npz

from chart2model.errors import DataError, StudyError

LABS = f"{EVENTS},value,unit,upper_limit"
LIPASE = {"codes": ["LOINC:3040-3"]}
PROGNOSIS = {"purpose": "prognosis"}


def labs(*results, code="3040-3"):
    return "; ".join([LABS, *(f"{patient},2020-03-0{day},LOINC,{code},{rest}" for patient, day, rest in results)])


def test_both_ends_of_a_window_count(tmp_path):
    events = "; ".join([EVENTS, *(f"1,2020-03-{day} 23:59:00,X,a" for day in ("07", "08", "12", "13"))])
    assert column(tmp_path, {"codes": ["X:a"], "window": [-2, 2]}, events) == [2, 0]


def test_an_index_date_before_the_first_event_keeps_its_row(tmp_path):
    features = {name: LIPASE | {"summary": name, "window": [-math.inf, 0]} for name in ("count", "last")}
    built = build(tmp_path, features, f"{LABS}; 1,2021-01-01,LOINC,3040-3,5,,")
    assert built.columns.rows() == [(0, None), (0, None)]


@pytest.mark.parametrize("summary", ["any", "max"])
def test_a_bound_may_leave_a_threshold_undetermined(tmp_path, summary):
    results = ["<200", ">200", "200", "<180", "<=180", "179", ">100"]
    people = "patient_id; " + "; ".join(map(str, range(7)))
    listed = "patient_id,index_date; " + "; ".join(f"{n},2020-03-10" for n in range(7))
    events = labs(*((n, 1, f"{result},U/L,60") for n, result in enumerate(results)))
    feature = LIPASE | {"per": "upper_limit", "at_least": 3, "summary": summary}
    assert column(tmp_path, feature, events, patients=people, listed=listed) == [None, 1, 1, 0, None, 0, None]


def test_yes_or_no_counts_patients_and_not_results(tmp_path):
    events = labs(*((1, day, "900,U/L,60") for day in (1, 2, 3)))
    assert column(tmp_path, LIPASE | {"above": 180, "summary": "any"}, events) == [1, 0]


def test_each_result_is_set_against_its_own_limit(tmp_path):
    events = labs((1, 1, "300,U/L,300"), (1, 2, "0.3,ukat/L,0.1"), (2, 1, "120,U/L,"))
    feature = LIPASE | {"per": "upper_limit", "summary": "max"}
    assert column(tmp_path, feature, events) == [3, None]
    assert column(tmp_path, feature | {"upper_limit": 60}, events) == [3, 2]


def test_units_are_converted_or_refused(tmp_path):
    events = labs((1, 1, "90,mg/dL,"), (1, 2, "10,mmol/L,"), (2, 1, "1,g/L,"), code="2345-7")
    glucose = {"codes": ["LOINC:2345-7"], "summary": "max"}
    assert column(tmp_path, glucose | {"unit": "mg/dL"}, events) == [180.156, 100]
    with pytest.raises(DataError, match="Say which its limits are in"):
        column(tmp_path, glucose | {"above": 7}, events)
    events = labs((1, 1, "90,U/L,"), (1, 2, "80,U/L,"), (2, 1, "2,furlongs,"))
    with pytest.raises(DataError, match="turn furlongs into U/L"):
        column(tmp_path, LIPASE | {"summary": "max"}, events)
    given = {"summary": "max", "unit": "U/L", "conversions": {"furlongs": 7}}
    assert column(tmp_path, LIPASE | given, events) == [90, 14]
    assert column(tmp_path, LIPASE, events) == [2, 1]


def test_a_unit_may_follow_its_number(tmp_path):
    events = labs((1, 1, "<2 g/L,,"), (1, 2, "90,mg/dL,"), (2, 1, "50mg/dL,,"))
    assert column(tmp_path, LIPASE | {"summary": "max", "unit": "mg/dL"}, events) == [200, 50]


def test_the_time_of_day_orders_results(tmp_path):
    events = f"{EVENTS},value; 1,2020-03-01 1:00 PM,X,a,1; 1,2020-03-01 09:00,X,a,2"
    assert column(tmp_path, {"codes": ["X:a"], "summary": "last"}, events) == [1, None]


def test_text_results(tmp_path):
    events = labs((1, 1, "Positive,,"), (1, 2, "12,,"), (2, 1, "negative,,"))
    assert column(tmp_path, LIPASE | {"results": ["positive"]}, events) == [1, 0]
    assert column(tmp_path, LIPASE | {"summary": "mean"}, events) == [12, None]


def test_windows_tied_to_a_stay(tmp_path):
    doses = "; ".join([EVENTS, *(f"1,2021-{day},RXNORM,1" for day in ("02-28", "03-01", "03-05", "03-06"))])
    dose = {"codes": ["RXNORM:1"]}
    features = {
        "during": dose | {"anchor": "stay"},
        "after": dose | {"anchor": "discharge", "window": [1, 7]},
        "before": dose | {"anchor": "admission", "window": [-7, -1]},
        "standard": ["length_of_stay", "setting"],
    }
    options = {
        "visits": "patient_id,date,end_date,setting; 1,2021-03-01,2021-03-05,IP",
        "listed": "patient_id,index_date; 1,2021-03-02; 2,2021-03-02",
    }
    rows = build(tmp_path, features, doses, **options).columns.rows()
    assert rows == [(2, 1, 1, 4, "inpatient"), (None, None, None, None, "other")]
    del features["after"]
    assert build(tmp_path, features, doses, study=PROGNOSIS, **options).columns.row(0) == (1, 1, 1, "inpatient")


def test_a_prognosis_cuts_a_window_from_admission_at_the_index_date(tmp_path):
    events = f"{EVENTS}; 1,2020-03-09,X,a; 1,2020-03-10,X,a; 1,2020-03-11,X,a"
    visits = "patient_id,date,end_date,setting; 1,2020-03-09,2020-03-14,inpatient"
    feature = {"codes": ["X:a"], "anchor": "admission", "window": [0, 3]}
    assert column(tmp_path, feature, events, visits=visits) == [3, None]
    assert column(tmp_path, feature, events, visits=visits, study=PROGNOSIS) == [2, None]


def test_a_prognosis_sees_only_what_was_known(tmp_path):
    events = f"{EVENTS},known_date; 1,2020-03-08,X,a,2020-03-11; 1,2020-03-08,X,a,2020-03-10; 1,2020-03-11,X,a,"
    frequent = {"every_code": True, "windows": [[-9, 0]], "min_patients": 1}
    built = build(tmp_path, {"x": {"codes": ["X:a"]}, "all": frequent}, events, study=PROGNOSIS)
    assert built.to_frame().row(0)[2:] == (1, 1)
    assert column(tmp_path, {"codes": ["X:a"]}, events) == [3, 0]


@pytest.mark.parametrize(
    "study",
    [
        {"features": {"x": LIPASE | {"window": [-5, 1]}}},
        {"features": {"x": LIPASE | {"anchor": "discharge", "window": [0, 3]}}},
        {"features": {"x": {"every_code": True, "windows": [[-5, 0], [0, 1]]}}},
        {"cohort": {"exclude": [LIPASE | {"window": [0, 30]}]}},
        {"cohort": {"observed_after": 30}},
        {"outcome": LIPASE | {"window": [0, 30]}},
    ],
)
def test_a_prognosis_that_looks_ahead_is_refused(tmp_path, study):
    with pytest.raises(StudyError, match="prognosis"):
        build(tmp_path, {}, EVENTS, study=PROGNOSIS | study)


def test_repeated_and_unknown_rows(tmp_path):
    listed = "patient_id,index_date; 9,2020-03-10" + "; 1,2020-03-10" * 4
    built = build(tmp_path, {"x": LIPASE}, labs((1, 1, "5,,")), listed=listed)
    assert built.to_frame().drop("index_date").rows() == [("9", None), ("1", 1)]
    assert "in 3 rows" in built.remarks[0] and "not in the records" in built.remarks[1]


def test_standard_features(tmp_path):
    events = f"{EVENTS}; 1,2020-03-10,VISIT,ED; 1,2020-03-10,X,a; 1,2020-01-01,VISIT,outpatient; 2,2015-01-01,X,a"
    names = ["age", "sex", "setting", "era", "year", "visits", "emergency_visits", "contact_days"]
    listed = COHORT + "1,2020-03-09; 2,2015-09-30"
    assert build(tmp_path, {"standard": names}, events, listed=listed, study=PROGNOSIS).columns.rows() == [
        (60, "female", "emergency", "ICD-10", 2020, 2, 1, 2),
        (40, "male", "other", "ICD-10", 2020, 0, 0, 1),
        (59, "female", "other", "ICD-10", 2020, 1, 0, 1),
        (35, "male", "other", "ICD-9", 2015, 0, 0, 1),
    ]


def test_counts_logged_and_per_year(tmp_path):
    count = {"codes": ["X:a"], "window": [-999, 0]}
    periods = "patient_id,start_date,end_date; 1,2020-01-01,; 2,2010-01-01,"
    features = {"logged": count | {"log": True}, "rate": count | {"per": "year"}}
    built = build(tmp_path, features, f"{EVENTS}; 1,2020-02-01,X,a; 1,2020-02-02,X,a", periods=periods)
    assert built.columns.rows() == [(math.log(3), pytest.approx(2 / 70 * 365.25)), (0, 0)]


@pytest.mark.parametrize(
    ("options", "expected"), [({}, (2, 50 + 10)), ({"gap": 10}, (1, 70)), ({"carry_over": True}, (1, 70))]
)
def test_drug_episodes(tmp_path, options, expected):
    fills = f"{EVENTS},days_supply; 1,2020-01-01,NDC,1,30; 1,2020-01-21,NDC,1,30; 1,2020-03-01,NDC,1,30"
    drug = {"codes": ["NDC:1"], "window": [-365, 0], **options}
    features = {name: drug | {"summary": name} for name in ("episodes", "days_covered")}
    assert build(tmp_path, features, fills).columns.rows() == [expected, (0, 0)]


def test_terms_in_notes(tmp_path):
    notes = (
        "note_id,patient_id,date,note_type,text; a,1,2020-03-10,ED note,Hives and chest pain. More urticaria now."
        "; b,1,2020-03-12,Clinic,Hives persist.; c,1,2019-01-01,Clinic,Hives."
        "; d,2,2020-03-10,ED note,No hives. Her mother has hives. Return if hives develop."
    )
    hives = {"terms": ["hives", "urticaria"], "window": [-1, 7]}
    features = {
        "asserted": hives,
        "in_notes": hives | {"summary": "notes"},
        "denied": hives | {"mentions": "negated"},
        "all": hives | {"mentions": "all"},
        "in_ed": hives | {"note_types": ["ed *"]},
        "per_note": hives | {"per": "note"},
        "pain": {"terms": ["pain"]},
        "chest_pain": {"terms": ["chest pain"]},
    }
    assert build(tmp_path, features, EVENTS, notes=notes).columns.rows() == [
        (3, 2, 0, 3, 2, 1.5, 1, 1),
        (0, 0, 1, 3, 0, 0, 0, 0),
    ]


def test_measurements_and_risk_factors_in_notes(tmp_path):
    notes = (
        "note_id,patient_id,date,text; a,1,2020-03-01,Current smoker. BP 150/92. A1c 8.1%."
        "; b,2,2020-03-01,Never smoked. No diabetes."
    )
    features = {name: {"measurement": name, "summary": "last"} for name in ("a1c", "systolic", "diastolic")}
    features["smoker"] = {"risk_factor": "smoker", "summary": "any"}
    features["coded"] = LIPASE | {"summary": "last"}
    built = build(tmp_path, features, labs((1, 1, "5,,")), notes=notes)
    assert built.columns.rows() == [(8.1, 150, 92, 1, 5), (None, None, None, 0, None)]
    with pytest.raises(StudyError, match='Did you mean "a1c"'):
        column(tmp_path, {"measurement": "hba1c"}, EVENTS)


def test_a_date_in_a_note_is_read_in_the_studys_order(tmp_path):
    notes = "note_id,patient_id,date,text; a,1,2020-03-09,A1c 8.1 on 01/03/2020."
    feature = {"measurement": "a1c", "summary": "last", "window": [-30, 0]}
    for order, expected in (("day-first", 8.1), ("month-first", None)):  # the second must not come from the cache
        study = {"data": {"date_order": order}}
        assert column(tmp_path, feature, labs((1, 1, "5,,")), notes=notes, study=study) == [expected, None]


def test_a_measurement_that_no_risk_factor_needs(tmp_path):
    notes = "note_id,patient_id,date,text; a,1,2020-03-01,Creatinine 1.4 mg/dL. Weight 82 kg. Glucose 140 mg/dL."
    features = {name: {"measurement": name, "summary": "last"} for name in ("creatinine", "weight", "glucose")}
    assert build(tmp_path, features, labs((1, 1, "5,,")), notes=notes).columns.row(0) == (1.4, 82, 140)


def test_indicators_are_those_of_the_tags_in_any_case(tmp_path):
    notes = "note_id,patient_id,date,text; a,1,2020-03-01,Medications: lisinopril 10 mg daily."
    feature = {"risk_factor": "Medication", "indicators": ["ace INHIBITOR", "ARB"]}
    assert column(tmp_path, feature, labs((1, 1, "5,,")), notes=notes) == [1, 0]


@pytest.mark.parametrize(
    ("feature", "message"),
    [
        ({"risk_factor": "medication", "indicators": ["aspirin", "statins"]}, 'Did you mean "statin"'),
        ({"risk_factor": "smoker", "indicators": "former"}, "They are: current, ever, never, past"),
        ({"standard": "age", "at_least": 65}, "takes no at_least"),
        ({"standard": "visits", "settings": "outpatient"}, "takes no settings"),
        ({"codes": ["ICD10:I10", "ICD10:E10-E14"]}, "E10-E14. is not one ICD10 code"),
        ({"codes": ["ICD9:2*"], "except_codes": ["ICD9:250.xx"]}, "250.xx. is not one ICD9 code"),
    ],
)
def test_a_key_that_would_have_no_effect_is_refused(tmp_path, feature, message):
    with pytest.raises(StudyError, match=message):
        column(tmp_path, feature, labs((1, 1, "5,,")))


def test_frequent_codes_as_a_table_and_as_a_sparse_file(tmp_path):
    events = (
        f"{EVENTS},value,unit; 1,2020-03-01,ICD10,E11.9,,; 2,2020-03-01,ICD10,E1165,,; 2,2020-03-01,ICD10,I10,,"
        "; 2,2020-03-02,ICD10,I10,,; 1,2020-03-01,LOINC,1-1,0,g/L; 2,2019-12-01,LOINC,1-1,2000,mg/L"
    )
    frequent = {"every_code": True, "windows": [[-30, 0], [-365, 0]], "summaries": ["count", "max"]}
    built = build(tmp_path, {"h": frequent | {"characters": 3, "min_patients": 2}, "age": {}}, events)
    expected = {
        "h:ICD10:E11:count:-30..0": [1, 1],
        "h:ICD10:E11:count:-365..0": [1, 1],
        "h:LOINC:1-1:count:-30..0": [1, 0],
        "h:LOINC:1-1:max:-30..0": [0, None],
        "h:LOINC:1-1:count:-365..0": [1, 1],
        "h:LOINC:1-1:max:-365..0": [0, 2],
    }
    assert built.to_frame().drop("patient_id", "index_date", "age").to_dict(as_series=False) == expected
    built.write(tmp_path / "x.npz")
    arrays, matrix = np.load(tmp_path / "x.npz"), load_npz(tmp_path / "x.npz")
    assert (list(arrays["names"]), list(arrays["features/age"])) == (list(expected), [60, 40])
    assert matrix.toarray().T.tolist() == [[each or 0 for each in own] for own in expected.values()]
    assert matrix.nnz == 10


@pytest.mark.parametrize(
    ("feature", "message"),
    [
        ({"code": ["X:a"]}, 'Did you mean "codes"'),
        ({"codes": ["E11"]}, "names no code system"),
        ({"codes": ["X:a*b"]}, "wildcard"),
        ({"codes": ["X:a"], "window": [5, -5]}, "lower one first"),
        ({"terms": ["a"], "summary": "max"}, "no values"),
        ({"window": [0, 1]}, "give it codes"),
    ],
)
def test_mistakes_are_named(tmp_path, feature, message):
    with pytest.raises(StudyError, match=f"features.x.*{message}"):
        column(tmp_path, feature, EVENTS)


def test_a_transfer_is_one_stay_and_a_return_next_day_is_another(tmp_path):
    stays = (
        "1,2021-03-01,2021-03-05,IP; 1,2021-03-05,2021-03-09,IP; 2,2021-03-01,2021-03-05,IP; 2,2021-03-06,2021-03-09,IP"
    )
    options = {
        "visits": f"patient_id,date,end_date,setting; {stays}",
        "listed": "patient_id,index_date; 1,2021-03-02; 2,2021-03-02",
    }
    built = build(tmp_path, {"standard": ["length_of_stay"]}, f"{EVENTS}; 1,2021-03-01,X,a", **options)
    assert built.columns.rows() == [(8,), (4,)]
