"""Who may see and do what, beyond signing in."""

import polars as pl
import pytest
from review.studies import Client, answer, review_all, serving, signed_in, submit

from chart2model import UserError, sample_charts
from chart2model.review import accounts, tasks
from chart2model.review.accounts import Account
from chart2model.review.store import Store

ANN, BOB, CAL = Account("ann", "reviewer"), Account("bob", "reviewer"), Account("cal", "clinician")


@pytest.fixture
def store(study):
    sample_charts(study, 10, practice=1)
    with Store(study.with_suffix(".review.sqlite")) as opened:
        yield opened


def test_only_a_lead_reaches_the_leads_pages(study, store):
    with serving(study) as (_, address):
        for role in ("reviewer", "clinician"):
            client = Client(address, signed_in(store, role, role))
            replies = [client.send("/progress"), client.send("/people"), client.form("/changes", decision="keep")]
            assert [reply.status for reply in replies] == [403] * 3


@pytest.mark.parametrize("queue", ["key", "check"])
def test_a_reviewer_is_given_no_work_of_a_clinicians(store, queue):
    assert (tasks.take_next(store, ANN, queue), bool(tasks.take_next(store, CAL, queue))) == (None, True)


def test_a_clinician_who_becomes_a_reviewer_no_longer_sees_others_answers(store):
    review_all(store, lambda _: answer("cannot tell"))
    task = tasks.take_dispute(store, CAL, tasks.disputes(store, CAL)[0]["chart"])
    with pytest.raises(tasks.NotAssigned):
        tasks.open_task(store, Account("cal", "reviewer"), task)


def test_nobody_adjudicates_a_chart_that_they_are_still_reading_blind(store):
    review_all(store, lambda _: answer("cannot tell"))
    chart = tasks.own_task(store, CAL, tasks.take_next(store, CAL, "check"))["chart"]
    with pytest.raises(tasks.NotAssigned):
        tasks.take_dispute(store, CAL, chart)


def test_the_reference_answer_is_shown_only_after_practice(store):
    review_all(store, lambda _: answer("yes"), "cal", "key", "clinician")
    task = tasks.take_next(store, ANN, "practice")
    assert tasks.open_task(store, ANN, task)[0]["others"] == []
    submit(store, ANN, task, answer("no"))
    assert [each["label"] for each in tasks.open_task(store, ANN, task)[0]["others"]] == ["case"]


def test_a_chart_that_is_set_aside_is_closed_to_its_reviewer(study, store):
    task = tasks.take_next(store, ANN, "review")
    [held] = tasks.own_tasks(store, ANN)
    sample_charts(study, 0, set_aside=pl.DataFrame({"patient_id": [held["patient_id"]]}))
    with pytest.raises(tasks.NotAssigned):
        tasks.open_task(store, ANN, task)


def test_time_is_added_only_to_ones_own_chart(store):
    with pytest.raises(tasks.NotAssigned):
        tasks.add_time(store, BOB, tasks.take_next(store, ANN, "review"), 60)


def test_a_new_link_or_a_closed_account_voids_the_old_link(store):
    first, second = (accounts.invite(store, "ann", "reviewer", "lee") for _ in range(2))
    with pytest.raises(UserError, match="has been used"):
        accounts.invited(store, first)
    accounts.close_account(store, "ann", "lee")
    with pytest.raises(UserError, match="has been used"):
        accounts.invited(store, second)
