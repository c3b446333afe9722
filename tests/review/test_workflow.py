import shutil
import sqlite3
from contextlib import closing
from itertools import count, product

import polars as pl
import pytest
from review.studies import PASSWORD, answer, edit, review_all, signed_in, submit, truthfully
from support import ROOT

from chart2model.errors import UserError
from chart2model.review import accounts, tasks
from chart2model.review.accounts import Account
from chart2model.review.gold import GoldStandard
from chart2model.review.quality import Status
from chart2model.review.settings import ReviewSection
from chart2model.review.store import Store
from chart2model.study.review import current_store, decide_changes, review_labels, review_status
from chart2model.study.review_sample import sample_charts

ANN, BOB, LEAD = Account("ann", "reviewer"), Account("bob", "reviewer"), Account("lee", "lead")


def form_with(**keys):
    criteria = {name: {"question": name} for name in "abc"}
    return ReviewSection.parse({"criteria": criteria, **keys}, "study.toml", "review").form


@pytest.mark.parametrize(
    ("keys", "obvious"),
    [
        ({"at_least": 2}, lambda a, b, c: a + b + c >= 2),
        ({"rule": "a and (b or not c)"}, lambda a, b, c: a and (b or not c)),
    ],
)
def test_a_label_is_open_only_if_an_unknown_item_could_turn_it(keys, obvious):
    possible = {"yes": [1], "no": [0], "cannot tell": [0, 1]}
    for choices in product(possible, repeat=3):
        outcomes = {bool(obvious(*each)) for each in product(*map(possible.get, choices))}
        expected = "cannot tell" if len(outcomes) == 2 else "case" if True in outcomes else "not a case"
        assert form_with(**keys).verdict(dict(zip("abc", choices, strict=True))) == expected


@pytest.mark.parametrize("keys", [{}, {"at_least": 4}, {"rule": "a and d"}, {"rule": "a +"}, {"rule": "print(a)"}])
def test_a_rule_that_makes_no_sense_is_refused(keys):
    with pytest.raises(UserError, match=r"study\.toml: review is wrong"):
        form_with(**keys)


def test_double_review_is_blind_and_disputes_wait_for_adjudication(store):
    review_all(store, lambda _: answer("yes"))
    task = tasks.take_next(store, BOB, "review")
    state, chart = tasks.open_task(store, BOB, task)
    assert (state["others"], state["answer"]["items"], b"stratum" in chart, b"score" in chart) == ([], {}, False, False)
    with pytest.raises(tasks.NotAssigned):
        tasks.open_task(store, ANN, task)
    submit(store, BOB, task, answer("no"))
    review_all(store, lambda _: answer("yes"), "bob")
    assert Status(store).progress["second"] == {"done": 6, "of": 6}
    assert GoldStandard.of(store).charts["case"].count() == 59
    (dispute,) = tasks.disputes(store, LEAD)
    with pytest.raises(tasks.NotAssigned):
        tasks.take_dispute(store, ANN, dispute["chart"])
    deciding = tasks.take_dispute(store, LEAD, dispute["chart"])
    assert [each["label"] for each in tasks.open_task(store, LEAD, deciding)[0]["others"]] == ["case", "not a case"]
    submit(store, LEAD, deciding, answer("no"))
    assert GoldStandard.of(store).charts["case"].sum() == 59
    with pytest.raises(tasks.Conflict):
        submit(store, BOB, task, answer("yes"))


def test_kappa_counts_only_charts_that_two_people_saw(study):
    edit(study, "at_least = 2", "at_least = 2\ndouble = 1")
    sample_charts(study, 11)
    with current_store(study) as store:
        for account, labels in ((ANN, "yyyynnnnyny"), (BOB, "yyyynnnnny")):
            for label in labels:
                submit(
                    store, account, tasks.take_next(store, account, "review"), answer({"y": "yes", "n": "no"}[label])
                )
    pairs = review_status(study).agreement["double"]
    assert (pairs.n, pairs.agreement, pairs.kappa.estimate) == pytest.approx((10, 0.8, 0.6))


def test_drift_is_noticed_only_when_it_is_there(hospital, study, store):
    review_all(store, truthfully(hospital))
    assert not any("drifting" in warning for warning in Status(store).warnings)
    edit(study, "at_least = 2", "at_least = 1")
    decide_changes(study, "redo")
    seen = count()
    review_all(store, lambda _: answer("yes" if next(seen) > 30 else "no"))
    assert any("drifting" in warning for warning in Status(store).warnings)


def test_a_changed_form_waits_for_a_decision(study, store):
    one = answer("no").changed(items={"pain": "yes", "enzymes": "no", "imaging": "no"})
    review_all(store, lambda _: one)
    task = tasks.take_next(store, BOB, "review")
    before, _ = tasks.open_task(store, BOB, task)
    edit(study, "at_least = 2", "at_least = 1")
    with pytest.raises(UserError, match="earlier form: 60"):
        review_labels(study)
    with pytest.raises(tasks.Conflict):
        tasks.save(store, BOB, task, one, before["revision"], before["basis"], True)
    decide_changes(study, "keep")
    assert review_labels(study)["case"].sum() == 0
    edit(study, "CT, MRI", "CT, MR")
    decide_changes(study, "relabel")
    assert review_labels(study)["case"].sum() == 60


def test_changed_records_outdate_only_the_charts_that_they_touch(hospital, study):
    records = shutil.copytree(hospital / "records", study.parent / "own")
    edit(study, (hospital / "records").as_posix(), "own")
    patient, day = sample_charts(study, 20).charts.row(0)[:2]
    with current_store(study) as store:
        review_all(store, truthfully(hospital))
    edit(study, 'terms = ["pancreatitis"]', 'terms = ["nausea"]')
    assert review_labels(study)["case"].count() == 20
    (notes,) = records.glob("notes*")
    table = pl.read_csv(notes, infer_schema=False)
    added = table.head(1).with_columns(note_id=pl.lit("late"), patient_id=pl.lit(patient), date=pl.lit(str(day)))
    pl.concat([table, added]).write_csv(notes)
    with pytest.raises(UserError, match="since changed: 1"):
        review_labels(study)
    assert (decide_changes(study, "redo"), review_labels(study)["case"].count()) == (1, 19)


def test_the_audit_log_only_grows_and_holds_views_and_answers(cli, study, store):
    submit(store, ANN, tasks.take_next(store, ANN, "review"), answer("yes"))
    for sql in ("DELETE FROM audit", "UPDATE audit SET who = 'x'"):
        with pytest.raises(sqlite3.IntegrityError):
            store.rows(sql)
    assert cli("review", "audit", study, "--out", "audit.csv")[0] == 0
    assert pl.read_csv("audit.csv").filter(who="ann")["action"].to_list() == ["view", "answer"]


def test_sign_ins_expire_and_attempts_are_limited(store, monkeypatch):
    token = signed_in(store, "ann")
    assert accounts.signed_in(store, token) == ANN
    assert not any(secret.encode() in store.path.read_bytes() for secret in (PASSWORD, token))
    for _ in range(accounts.MOST_ATTEMPTS):
        with pytest.raises(UserError, match="is wrong"):
            accounts.sign_in(store, "Ann", "not it")
    with pytest.raises(accounts.Locked):
        accounts.sign_in(store, "ann", PASSWORD)
    later = accounts.time.time() + accounts.IDLE_LIMIT + 1
    monkeypatch.setattr(accounts.time, "time", lambda: later)
    assert accounts.signed_in(store, token) is None
    token = accounts.sign_in(store, "ann", PASSWORD)
    tasks.take_next(store, ANN, "review")
    accounts.close_account(store, "ann", "lee")
    assert (accounts.signed_in(store, token), tasks.own_tasks(store, ANN)) == (None, [])


def test_the_versions_that_stored_answers_name_never_change(tmp_path):
    """Were they worked out in another way, every stored answer would seem outdated."""
    files = {
        "patients.csv": "patient_id,birth_date,sex\n1,1960-01-01,F",
        "events.csv": "patient_id,date,system,code,value,unit\n1,2020-01-01,LOINC,3040-3,70,U/L",
        "notes.csv": "note_id,patient_id,date,text\nn,1,2020-01-02,Pain.",
    }
    (records := tmp_path / "records").mkdir()
    for name, text in files.items():
        (records / name).write_text(text)
    review = {"store": str(tmp_path / "store.sqlite"), "terms": "pain"}
    study = {"data": {"records": str(records)}, "cohort": {"entry": {"codes": "LOINC:3040-3"}}, "review": review}
    sample_charts(study, 1)
    with current_store(study) as store:
        assert (store.form.version, store.value("SELECT version FROM charts")) == (
            "v1bfd6db4c4",
            "4176c5693b42c5568eca3921",
        )


def test_the_first_version_of_the_store_opens_and_a_newer_one_is_refused(tmp_path):
    path = tmp_path / "old.sqlite"
    with closing(sqlite3.connect(path)) as old:
        old.executescript((ROOT / "tests/stored/version-1/review.sql").read_text(encoding="utf-8"))
    with Store(path) as store:
        assert Status(store).gold.counts()["case"] == 4
        store.rows("PRAGMA user_version = 2")
    with pytest.raises(UserError, match="newer"):
        Store(path)
    path.write_text("not a database, but long enough to be taken for a damaged one")
    with pytest.raises(UserError, match="restore a backup"):
        Store(path)
