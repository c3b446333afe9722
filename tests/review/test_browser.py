"""Two reviewers and a lead, in Chromium, from sign-in to a run. Set SCREENSHOTS to a folder to keep every page."""

import json
import os
import shutil
from pathlib import Path

import polars as pl
import pytest
from programs import chromium
from review.studies import PASSWORD, edit, serving, truth, under_review

from chart2model.review.store import Store
from chart2model.study.review import review_labels
from chart2model.study.review_sample import sample_charts
from chart2model.study.run import run

expect = pytest.importorskip("playwright.sync_api", reason="needs playwright").expect
MARKUP = "<img src=x onerror=alert(1)>"
NOTE = f"😀 {MARKUP}\r\nNo stranding on imaging.\r\n😀 Severe epigastric pain since noon. Eating well."


@pytest.fixture
def browser():
    with chromium() as launched:
        yield launched


class Person:
    def __init__(self, browser, address, trouble):
        self.page = browser.new_context(viewport={"width": 1366, "height": 700}).new_page()
        self.page.set_default_timeout(20_000)
        self.page.on("request", lambda request: request.url.startswith(address) or trouble.append(request.url))
        self.page.on("pageerror", lambda error: trouble.append(str(error)))
        self.page.on("console", lambda message: trouble.append(message.text))

    def shot(self, name, page=None):
        if folder := os.environ.get("SCREENSHOTS"):
            (page or self.page).screenshot(path=Path(folder) / f"{name}.png", full_page=True)

    def join(self, link, name=None):
        self.page.goto(link)
        if name:
            self.page.get_by_label("Name").fill(name)
        self.page.get_by_label("Password, of").fill(PASSWORD)
        self.page.get_by_label("The same again").fill(PASSWORD)
        self.shot("join")
        self.click("Save and sign in")

    def click(self, name):
        with self.page.expect_navigation():
            self.page.get_by_role("button", name=name).or_(
                self.page.get_by_role("link", name=name, exact=True)
            ).first.click()
        self.ready()

    def ready(self):
        if "/task/" in self.page.url:
            self.page.wait_for_selector("#chart[data-ready]")

    def submit(self, keys="", stop=False):
        self.page.keyboard.type(keys)
        with self.page.expect_navigation():
            self.page.keyboard.press("Shift+Control+Enter" if stop else "Control+Enter")
        self.ready()

    @property
    def patient(self):
        return self.page.locator("#patient").inner_text().split()[1]


def add_awkward_notes(hospital, study):
    records = shutil.copytree(hospital / "records", study.parent / "own")
    edit(study, (hospital / "records").as_posix(), "own")
    (path,) = records.glob("notes*")
    notes = pl.read_csv(path, infer_schema=False)
    added = notes.filter(pl.col("text").str.contains("Fluids")).with_columns(
        note_id="z" + pl.col("note_id"), text=pl.lit(NOTE)
    )
    pl.concat([notes, added]).write_csv(path)


def read_a_chart(ann):
    page, keys = ann.page, ann.page.keyboard
    expect(page.locator("mark.negated", has_text="stranding")).to_have_count(1)
    assert (MARKUP in page.locator("#notes").text_content(), page.locator("#notes img").count()) == (True, 0)
    keys.type("/severe  EPIGASTRIC pain since")
    keys.press("Enter")
    expect(page.locator("#hits")).to_have_text("1 of 1")
    keys.type("ey")
    page.locator("mark.negated", has_text="stranding").select_text()
    keys.type("jek")
    keys.press("Escape")
    keys.type(".")
    expect(page.locator("#saved")).to_have_text("Draft saved")
    page.reload()
    expect(page.locator(".quotation")).to_have_text(["😀 Severe epigastric pain since noon.", "stranding"])
    expect(page.locator("input[name=pain][value=yes]")).to_be_checked()
    ann.ready()
    keys.type(".")
    ann.shot("chart")
    keys.type("t")
    expect(page.locator("#events")).to_contain_text("ICD")
    ann.shot("events")
    keys.type("t?")
    ann.shot("keys")
    keys.press("Escape")


def meet_another_tab(ann):
    other = ann.page.context.new_page()
    other.goto(ann.page.url)
    other.wait_for_selector("#chart[data-ready]")
    ann.page.keyboard.type("cfrom the first tab")
    ann.page.keyboard.press("Escape")
    expect(ann.page.locator("#saved")).to_have_text("Draft saved")
    other.keyboard.type("n")
    expect(other.get_by_role("alert")).to_contain_text("another tab")
    ann.shot("conflict", other)
    other.close()


def test_from_sign_in_to_a_run(browser, hospital, study):
    add_awkward_notes(hospital, study)
    under_review(study, "check = 0.02")
    size, known, trouble = sample_charts(study, 40, practice=1).strata["size"].sum(), truth(hospital), []
    with serving(study) as (server, address):
        lead, ann, bob = (Person(browser, address, trouble) for _ in range(3))
        lead.join(server.stdout.readline().split()[-1], "lead")
        lead.click("Next reference answer")
        lead.submit("yyncPain and lipase are enough.")
        lead.click("People")
        for name, person in (("reviewer-a", ann), ("reviewer-b", bob)):
            lead.page.get_by_label("Name").fill(name)
            lead.click("Make their link")
            person.join(lead.page.locator("#link").inner_text())
        lead.shot("people")

        ann.click("Sign out")
        ann.page.get_by_label("Name").fill("reviewer-a")
        ann.page.get_by_label("Password").fill(PASSWORD)
        ann.shot("sign-in")
        ann.click("Sign in")
        ann.shot("home")
        ann.click("Next practice chart")
        expect(ann.page.locator("#others")).to_be_empty()
        ann.submit("ynn")
        expect(ann.page.locator("#others")).to_contain_text(
            "differs from the reference.Reference: case. Pain and lipase"
        )
        ann.shot("practice")
        ann.submit()

        ann.click("Next chart")
        read_a_chart(ann)
        meet_another_tab(ann)
        lost = ann.patient
        ann.submit("x")
        while "/task/" in ann.page.url:
            ann.submit("yyn" if known[ann.patient] else "nnu")
        bob.click("Next chart")
        disputed = bob.patient
        expect(bob.page.locator("input:checked, .theirs *, #others *")).to_have_count(0)
        bob.submit("nnn" if known[disputed] else "yyy")
        while "/task/" in bob.page.url:
            bob.submit("x" if bob.patient == lost else "yyn" if known[bob.patient] else "nnu")

        lead.click("My charts")
        lead.shot("home-lead")
        lead.click("Next adjudication")
        expect(lead.page.locator("#others")).to_contain_text("reviewer-b")
        lead.shot("adjudication")
        lead.submit("nnn" if known[disputed] else "yyy")
        lead.click("Next check")
        lead.submit("x" if lead.patient == lost else "yyn" if known[lead.patient] else "nnu")
        lead.click("Progress")
        expect(lead.page.get_by_role("row", name="Blind double review")).to_contain_text("75%")
        lead.shot("progress")
    assert trouble == []

    with Store(study.with_suffix(".review.sqlite")) as store:
        first = json.loads(store.value("SELECT answer FROM tasks WHERE chart = 2 AND kind = 'first'"))
    assert [NOTE[each["start"] : each["end"]] for each in first["evidence"]] == [
        "😀 Severe epigastric pain since noon.",
        "stranding",
    ]
    assert first["comment"] == "from the first tab"
    labels = review_labels(study).drop_nulls("case")
    expected = {patient: known[patient] ^ (patient == disputed) for patient in labels["patient_id"]}
    assert dict(labels.select("patient_id", "case").rows()) == expected
    rows = run(study).findings.rows
    assert (len(rows), rows.sampling.weight.sum()) == (39, pytest.approx(size))
    assert rows.sampling.mean(rows.outcome) == pytest.approx(labels["case"].dot(labels["weight"]) / size)
