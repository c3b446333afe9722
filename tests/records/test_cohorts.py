from contextlib import nullcontext

import polars as pl
import pytest
from records.sample import EVENTS, build

from chart2model.errors import DataError
from chart2model.features.definitions import Outcome
from chart2model.features.outcomes import refuse_short_follow_up

ENTRY = {"codes": ["X:in"]}
PEOPLE = "patient_id,birth_date,sex,death_date; " + "; ".join(f"{n},19{n}0-01-01,F," for n in range(1, 7))


def entered(folder, events, *, purpose="phenotype", tables=None, **cohort):
    study = {"purpose": purpose, "cohort": {"entry": ENTRY} | cohort}
    return build(folder, {"entry": {}}, events, listed=None, study=study, patients=PEOPLE, **(tables or {}))


def days(built):
    return [(patient, str(date)) for patient, date in built.rows.select("patient_id", "index_date").rows()]


def test_first_or_every_episode_with_a_washout(tmp_path):
    dates = ["2020-01-01", "2020-01-01", "2020-01-31", "2020-03-01", "2020-04-01"]
    events = "; ".join([EVENTS, *(f"1,{date},X,in" for date in dates)])
    assert days(entered(tmp_path, events)) == [("1", "2020-01-01")]
    assert len(entered(tmp_path, events, episodes="every")) == 4
    assert days(entered(tmp_path, events, episodes="every", washout=30)) == [("1", "2020-01-01"), ("1", "2020-04-01")]


def test_new_users_are_observed_and_off_the_drug_for_the_washout(tmp_path):
    fills = (
        f"{EVENTS},days_supply; 1,2019-01-15,X,in,300; 1,2020-02-01,X,in,30; 2,2020-02-01,X,in,30; 3,2020-02-01,X,in,30"
    )
    periods = (
        "patient_id,start_date,end_date; 1,2019-01-01,; 2,2019-01-01,2019-12-31; 2,2020-01-01,"
        "; 3,2019-01-01,2019-12-30; 3,2020-01-01,"
    )
    built = entered(tmp_path, fills, washout=180, episodes="every", tables={"periods": periods})
    assert days(built) == [("2", "2020-02-01")]


def test_an_enrolment_with_no_end_is_still_running(tmp_path):
    periods = "patient_id,start_date,end_date; 1,2019-01-01,; 2,2019-01-01,2020-01-05; 3,2019-01-01,9999-12-31"
    events = "; ".join([EVENTS, *(f"{n},2020-01-01,X,in" for n in (1, 2, 3)), "4,2020-01-31,X,last"])
    built = entered(tmp_path, events, observed_after=30, tables={"periods": periods})
    assert built.rows["patient_id"].to_list() == ["1", "3"]


def test_observation_ends_with_death_or_with_the_records(tmp_path):
    people = "patient_id,death_date; 1,; 2,2020-01-30; 3,"
    events = f"{EVENTS}; 1,2020-01-01,X,in; 2,2020-01-01,X,in; 3,2020-03-02,X,in; 1,2020-03-31,X,last"

    def observed(**cohort):
        study = {"cohort": {"entry": ENTRY} | cohort}
        built = build(tmp_path, {"observed_days": {}}, events, listed=None, study=study, patients=people)
        return built.columns["observed_days"].to_list()

    assert observed() == observed(observed_after=29) == [91, 30, 30]
    assert observed(observed_after=30) == [91]


def test_exactly_enough_days_observed_before_are_enough(tmp_path):
    tables = {"periods": "patient_id,start_date,end_date; 1,2020-01-01,; 2,2020-01-02,"}
    events = f"{EVENTS}; 1,2020-01-31,X,in; 2,2020-01-31,X,in"
    assert days(entered(tmp_path, events, observed_before=30, tables=tables)) == [("1", "2020-01-31")]


def test_the_attrition_table(tmp_path):
    events = "; ".join([EVENTS, *(f"{n},2020-01-01,X,in" for n in range(1, 6)), "2,2019-12-01,X,out"])
    events += "; " + "; ".join(
        f"{n},2019-12-0{day},X,need" for n, day in [(2, 1), (2, 2), (3, 1), (3, 2), (4, 1), (4, 1)]
    )
    rules = {"include": [{"codes": ["X:need"], "days_with": 2}], "exclude": [{"name": "out", "codes": ["X:out"]}]}
    built = entered(tmp_path, events, age=[18, 100], **rules)
    assert [(step.step, step.patients) for step in built.attrition][-4:] == [
        ("The patient's first", 5),
        ("Aged 18 to 100", 4),
        ("With X:need", 2),
        ("Without out", 1),
    ]
    with pytest.raises(DataError, match='Nobody is left in the cohort after the step "Male"'):
        entered(tmp_path, events, sex="male", **rules)


def test_entry_by_setting_or_by_terms(tmp_path):
    events = f"{EVENTS}; 1,2020-01-03,X,in; 2,2020-01-03,X,in"
    tables = {
        "visits": "patient_id,date,end_date,setting; 1,2020-01-01,2020-01-05,inpatient; 2,2020-01-03,,outpatient",
        "notes": "note_id,patient_id,date,text; a,3,2020-02-01,Has anaphylaxis.; b,4,2020-02-01,No anaphylaxis.",
    }
    rules = [ENTRY | {"name": "coded", "settings": ["inpatient"]}, {"name": "written", "terms": ["anaphylaxis"]}]
    built = entered(tmp_path, events, entry=rules, tables=tables)
    assert built.to_frame().drop("index_date").rows() == [("1", "coded"), ("3", "written")]


def test_a_prognosis_starts_when_the_entry_is_known(tmp_path):
    events = f"{EVENTS},visit_id; 1,2020-01-01,ICD10,I21.9,v"
    tables = {"visits": "patient_id,date,end_date,setting,visit_id; 1,2020-01-01,2020-01-05,inpatient,v"}
    rule = {"entry": {"codes": ["ICD10:I21*"]}, "tables": tables}
    assert days(entered(tmp_path, events, **rule)) == [("1", "2020-01-01")]
    assert days(entered(tmp_path, events, purpose="prognosis", **rule)) == [("1", "2020-01-05")]


def followed(folder, **outcome):
    """The event; it on the index date only; death; loss; the event after loss; death before the index date."""
    people = "patient_id,death_date; 1,; 2,; 3,2020-01-21; 4,; 5,; 6,2019-12-31"
    periods = "patient_id,start_date,end_date; " + "; ".join(
        f"{n},2019-01-01,{'2020-01-06' if n in (4, 5) else '2020-04-10'}" for n in range(1, 7)
    )
    events = f"{EVENTS}; 1,2020-01-11,X,y; 1,2020-01-15,X,y; 2,2020-01-01,X,y; 5,2020-01-20,X,y"
    listed = "patient_id,index_date; " + "; ".join(f"{n},2020-01-01" for n in range(1, 7))
    study = {"purpose": "prognosis", "outcome": {"codes": ["X:y"], **outcome}}
    return build(folder, {}, events, listed=listed, study=study, patients=people, periods=periods).rows


def test_time_to_event(tmp_path):
    rows = followed(tmp_path, horizon=90)
    assert rows.select("outcome", "outcome_days").rows() == [(1, 10), (0, 100), (2, 20), (0, 5), (0, 5), (None, None)]
    assert followed(tmp_path, horizon=90, death="censors")["outcome"][2] == 0
    assert followed(tmp_path, horizon=90, death="counts")["outcome"][2] == 1


def test_an_event_within_a_window(tmp_path):
    assert followed(tmp_path, window=[1, 30])["outcome"].to_list() == [1, 0, 0, None, None, None]
    assert followed(tmp_path, window=[1, 30], incomplete="no event")["outcome"].to_list() == [1, 0, 0, 0, 0, None]
    assert followed(tmp_path, window=[1, 30], death="counts")["outcome"][2] == 1


def test_one_who_is_followed_to_the_last_day_of_the_window_is_not_lost(tmp_path):
    assert [followed(tmp_path, window=[1, last])["outcome"][3] for last in (5, 6)] == [0, None]


@pytest.mark.parametrize(("rows", "refused"), [(100, False), (10_000, True)])
def test_a_few_who_are_lost_matter_once_the_risk_is_known_closely(rows, refused):
    followed = pl.DataFrame({"outcome": [None] + [1] * 4 + [0] * 15, "seen": [0.5] + [1.0] * 19})
    with pytest.raises(DataError, match="overstate") if refused else nullcontext():
        refuse_short_follow_up(pl.concat([followed] * (rows // 20)), Outcome(codes=["A:1"], window=(1, 365)))
