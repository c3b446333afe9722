"""Links and sign-ins run out."""

import time

import pytest
from review.studies import signed_in

from chart2model import UserError
from chart2model.review import accounts


def wait(monkeypatch, seconds):
    later = time.time() + seconds
    monkeypatch.setattr(time, "time", lambda: later)


def test_an_invitation_expires(store, monkeypatch):
    token = accounts.invite(store, "ann", "reviewer", "lee")
    assert accounts.invited(store, token) == "ann"
    wait(monkeypatch, accounts.INVITATION_LASTS + 1)
    with pytest.raises(UserError, match="expired"):
        accounts.invited(store, token)


def test_a_sign_in_ends_even_if_it_is_kept_busy(store, monkeypatch):
    token, step, states = signed_in(store, "ann"), accounts.IDLE_LIMIT / 2, []
    for _ in range(int(accounts.LONGEST_SIGN_IN / step) + 1):
        wait(monkeypatch, step)
        states.append(accounts.signed_in(store, token) is not None)
    assert all(states[:-2])
    assert not states[-1]


def test_resetting_a_password_signs_its_holder_out(store):
    token = signed_in(store, "ann")
    accounts.invite(store, "ann", "reviewer", "lee")
    assert accounts.signed_in(store, token) is None


def test_a_new_link_keeps_the_role(cli, study, store):
    for name, *options in (["lee", "--role", "lead"], ["Lee"], ["ann"]):
        assert cli("review", "invite", study, name, *options)[0] == 0
    assert [tuple(each)[:2] for each in accounts.everyone(store)] == [("ann", "reviewer"), ("lee", "lead")]
