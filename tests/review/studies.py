"""A small synthetic study, and ways to review it."""

import http.client
import json
import re
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlencode

import polars as pl

from chart2model.review import accounts, tasks
from chart2model.review.accounts import Account
from chart2model.review.form import Answer
from chart2model.study.review import export_review
from chart2model.tables.read import read_table

PASSWORD = "a few plain words"
STUDY = """
title = "Acute pancreatitis (synthetic)"
purpose = "phenotype"

[data]
records = "RECORDS"

[cohort]
washout = 180
entry = { codes = ["ICD10CM:K85*", "ICD9CM:577.0"] }

[features.lipase]
label = "Peak lipase over its upper limit"
codes = ["LOINC:3040-3"]
window = [-14, 14]
summary = "max"
per = "upper_limit"

[features.pain_mentions]
terms = ["epigastric pain", "abdominal pain"]
window = [-14, 14]

[[model]]
method = "logistic"

[validation]
bootstrap = 10

[review]
question = "Did the patient have acute pancreatitis?"
guidance = "Judge the episode within 14 days of the index date."
at_least = 2
terms = ["pancreatitis"]

[review.criteria.pain]
question = "Abdominal pain consistent with pancreatitis"
guidance = "Acute, persistent and epigastric, often radiating to the back."
suggest = "pain_mentions"

[review.criteria.enzymes]
question = "Lipase at least 3 times the upper limit"
suggest = "lipase >= 3"
terms = ["lipase"]

[review.criteria.imaging]
question = "Characteristic findings on imaging"
guidance = "CT, MRI or ultrasound."
terms = ["stranding", "CT"]
"""


def edit(study, old, new):
    assert old in study.read_text()
    study.write_text(study.read_text().replace(old, new, 1))


def under_review(study, lines):
    edit(study, "[review]\n", f"[review]\n{lines}\n")


def truth(hospital):
    table = pl.read_csv(hospital / "truth/pancreatitis.csv", schema_overrides={"patient_id": pl.String})
    return dict(table.select("patient_id", "pancreatitis").rows())


def answer(choice, **more):
    return Answer(items=dict.fromkeys(("pain", "enzymes", "imaging"), choice), **more)


def submit(store, account, task, given):
    state, _ = tasks.open_task(store, account, task)
    return tasks.save(store, account, task, given, state["revision"], state["basis"], True)


def review_all(store, decide, name="ann", queue="review", role="reviewer"):
    """`decide` is given each chart, and gives its answer."""
    account = Account(name, role)
    with store.writing():
        while task := tasks.take_next(store, account, queue):
            submit(store, account, task, decide(json.loads(tasks.open_task(store, account, task)[1])))


def truthfully(hospital):
    known = truth(hospital)
    return lambda chart: answer("yes" if known.get(chart["patient_id"]) else "no")


def filled(study, name="charts.csv", format=None, **cells):
    (path, *_) = export_review(study, study.parent / name, format)
    table = read_table(path)
    sheet = pl.DataFrame(table.text(name) for name in table.names)
    cells = {"pain": "Yes", "enzymes": " y", "imaging": "cannot tell"} | cells
    return path, sheet.with_columns(**{name: pl.lit(cell) for name, cell in cells.items()})


def signed_in(store, name, role="reviewer"):
    return accounts.accept(store, accounts.invite(store, name, role, "test"), "", PASSWORD)


@contextmanager
def serving(study, *options):
    """The real command, on a free port of loopback. Gives its process and address."""
    command = [sys.executable, "-m", "chart2model", "review", "serve", str(study), "--port", "0", *map(str, options)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server, re.search(r"http\S+(?=/ )", server.stdout.readline())[0]
        finally:
            server.kill()


class Client:
    def __init__(self, address, token=None, context=None):
        host, port = address.split("//")[1].split(":")
        self.connection = http.client.HTTPConnection(host, port, timeout=30)
        if context:
            self.connection = http.client.HTTPSConnection(host, port, timeout=30, context=context)
        self.name, self.token = f"chart2model-{port}", token

    def send(self, path, body=None, **headers):
        headers = ({"Cookie": f"{self.name}={self.token}"} if self.token else {}) | headers
        self.connection.request("GET" if body is None else "POST", path, body, headers)
        response = self.connection.getresponse()
        response.text = response.read().decode()
        if cookie := response.headers["Set-Cookie"]:
            self.token = re.search("=([^;]*)", cookie)[1]
        return response

    @property
    def csrf(self):
        return accounts.hashed(f"csrf {self.token}")

    def form(self, path, **fields):
        return self.send(path, urlencode({"csrf": self.csrf} | fields))

    def take(self):
        return self.form("/next", queue="review").headers["Location"]

    def save(self, task, state, given, final=True):
        body = {"answer": given.model_dump(), "revision": state["revision"], "basis": state["basis"], "final": final}
        return self.send(f"/api{task}", json.dumps(body), **{"X-CSRF-Token": self.csrf})

    def open(self, task):
        return json.loads(self.send(f"/api{task}").text)
