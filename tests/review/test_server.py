"""Against the real command, on loopback."""

import contextlib
import http.client
import json
import shutil
import ssl
import subprocess
import threading
import time

import pytest
from review.studies import PASSWORD, Client, answer, edit, review_all, serving, signed_in, truthfully

from chart2model.review.store import Store
from chart2model.study.review import back_up_review
from chart2model.web.guard import LARGEST_BODY


def test_the_guards(study, store):
    with serving(study) as (server, address):
        stranger, ann, bob = Client(address), *(Client(address, signed_in(store, name)) for name in ("ann", "bob"))
        task = ann.take()
        assert [stranger.send(path).status for path in ("/", task, f"/api{task}", "/progress")] == [303, 303, 401, 303]
        assert [bob.send(path).status for path in (task, f"/api{task}", "/progress", "/people")] == [403] * 4
        assert bob.form("/people", action="add", name="eve", role="lead").status == 403
        assert bob.form("/next", queue="adjudication").headers["Location"] == "/"
        assert ann.send("/", Host="other.example").status == 421
        assert ann.form("/next", queue="review", csrf="wrong").status == 403
        assert ann.send("/next", f"csrf={ann.csrf}&queue=review", Origin="http://other.example").status == 403
        assert ann.send(f"/api{task}", "{", **{"X-CSRF-Token": ann.csrf}).status == 400
        assert ann.send(f"/task/{10**30}").status == 403
        headers = ann.send(f"/api{task}").headers
        assert (headers["Cache-Control"], headers["Content-Security-Policy"][:18]) == ("no-store", "default-src 'none'")

        state = ann.open(task)["task"]
        assert bob.save(task, state, answer("no")).status == 403
        assert [ann.save(task, state, answer(choice)).status for choice in ("yes", "no")] == [200, 409]

        link, before = "/join/" + server.stdout.readline().split("/join/")[1].strip(), stranger.token
        fields = {"name": "lee", "password": PASSWORD, "again": PASSWORD}
        assert stranger.form(link, **fields | {"password": "short", "again": "short"}).status == 400
        assert "HttpOnly" in stranger.form(link, **fields).headers["Set-Cookie"]
        assert (stranger.token != before, stranger.send("/progress").status, bob.form(link, **fields).status) == (
            True,
            200,
            400,
        )
        ann.form("/sign-out")
        assert ann.send(f"/api{task}").status == 401


def test_requests_past_a_limit_are_refused(study, store, capfd):
    with serving(study) as (_, address):
        token = signed_in(store, "ann")
        ann, long = Client(address, token), {"Content-Length": str(LARGEST_BODY + 1)}
        with contextlib.closing(Client(address, token).connection) as closed_tab:
            closed_tab.request("POST", "/next", "q", {"Content-Length": "100"})
        task, csrf = ann.take(), {"X-CSRF-Token": ann.csrf}
        assert [Client(address).send("/sign-in", body, **long).status for body in (None, "")] == [413, 413]
        assert Client(address).send("/sign-in", **{"Transfer-Encoding": "chunked"}).status == 413
        assert ann.send("/task/" + "9" * 5000).status == 414
        assert ann.send("/next", "a=1&" * 1000).status == 400
        state = {"revision": 0, "basis": ann.open(task)["task"]["basis"]}
        for given in ("[" * 10**5, json.dumps({"comment": "x" * 10_001}), json.dumps({"x" * 10**6: 1})):
            assert ann.send(f"/api{task}", json.dumps(state)[:-1] + f', "answer": {given}}}', **csrf).status == 400
        assert ann.save(task, state, answer("yes", comment="😀" * 10_000)).status == 200
    assert "Traceback" not in capfd.readouterr().err


def test_the_lead_decides_on_changes_and_closes_an_account(hospital, study, store):
    review_all(store, truthfully(hospital))
    edit(study, "at_least = 2", "at_least = 3")
    with serving(study) as (_, address):
        lead, bob = Client(address, signed_in(store, "lee", "lead")), Client(address, signed_in(store, "bob"))
        assert "earlier form: 60" in lead.send("/progress").text
        lead.form("/changes", decision="keep")
        assert "earlier form" not in lead.send("/progress").text
        task = bob.take()
        bob.save(task, bob.open(task)["task"], answer("yes"), final=False)
        lead.form("/people", action="close", name="bob")
        assert (bob.send(f"/api{task}").status, lead.take()) == (401, task)
        assert lead.open(task)["task"]["answer"]["items"] == {}


@pytest.mark.parametrize("options", [["--host", "0.0.0.0"], ["--name", "other.example"], ["--certificate", "none.pem"]])
def test_another_address_needs_tls(cli, study, options):
    status, _, error = cli("review", "serve", study, *options)  # refused before any socket, and with no store to serve
    assert (status, "certificate" in error) == (2, True)


def test_tls(study, store):
    openssl = shutil.which("openssl") or pytest.skip("needs openssl")
    certificate, key = study.parent / "certificate.pem", study.parent / "key.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([openssl, *request.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    with serving(study, "--certificate", certificate, "--key", key) as (_, address):
        client = Client(address, context=ssl.create_default_context(cafile=certificate))
        assert "Secure" in client.send("/sign-in").headers["Set-Cookie"]


def test_acknowledged_answers_survive_a_kill_and_are_in_a_backup(study, store):
    token, acknowledged = signed_in(store, "ann"), []

    def write(client):
        task = client.take()
        state = client.open(task)["task"]
        with contextlib.suppress(OSError, http.client.HTTPException):
            while True:
                state |= json.loads(client.save(task, state, answer("yes", comment=str(state["revision"] + 1))).text)
                acknowledged.append(state["revision"])

    def kept(path):
        with Store(path) as own:
            assert own.value("PRAGMA integrity_check") == "ok"
            return int(json.loads(own.value("SELECT answer FROM tasks WHERE label IS NOT NULL"))["comment"])

    with serving(study) as (server, address):
        writer = threading.Thread(target=write, args=[Client(address, token)])
        writer.start()
        while len(acknowledged) < 10 and writer.is_alive():
            time.sleep(0.01)
        back_up_review(study, study.parent / "backup.sqlite")
        server.kill()
        writer.join()
    assert 10 <= kept(study.parent / "backup.sqlite") <= kept(store.path) >= acknowledged[-1]
