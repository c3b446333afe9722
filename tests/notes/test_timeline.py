"""Timelines: what each note adds, the three groups, and the pages in a browser."""

import datetime
import json
from pathlib import Path

import polars as pl
import pytest
from programs import chromium

from chart2model.errors import DataError
from chart2model.report.timeline_page import page_name, write_timelines
from chart2model.text.measurement import Measurement
from chart2model.text.note import Note
from chart2model.text.risk.tags import ALWAYS, Candidate, Reading
from chart2model.text.risk.timeline import timelines_of
from chart2model.text.risk.timeline_visits import visits_of

MARKUP = '=😀<script>document.title="run"</script>'


def reading(year, *found, patient="p", measurements=()):
    """Each finding is a factor and an indicator, then perhaps a rule and a drug."""
    text, candidates = "", []
    for factor, indicator, *more in found:
        start, text = len(text), f"{text}{MARKUP} {indicator}\r\n"
        span = (len(text) - len(indicator) - 2, len(text) - 2)
        times = 0 if more[:1] == ["negated"] else ALWAYS
        candidates.append(Candidate(factor, indicator, *span, (start, span[1]), None, times, *more))
    note = Note(f"{patient}-{year}", text or "A1c", patient, datetime.date(year, 6, 1))
    return Reading(note, "clinic", candidates, list(measurements))


def linked(readings):
    return timelines_of(visits_of("notes.csv", readings))


def events(readings, *columns):
    return linked(readings).event_table().select(pl.col("date").dt.year(), *columns).rows()


@pytest.mark.parametrize(
    ("first", "second", "course", "year"),
    [
        (("CAD", "event"), ("CAD", "mention"), "from_start", 2001),
        (("CAD", "symptom"), ("CAD", "test"), "developed", 2002),
        (("CAD", "mention", "negated"), ("CAD", "symptom"), "never", None),
    ],
)
def test_the_course_of_cad_whatever_the_order_of_the_notes(first, second, course, year):
    table = linked([reading(2002, second), reading(2001, first)]).patient_table()
    assert table.select("cad_course", pl.col("cad_date").dt.year()).rows() == [(course, year)]


def test_each_factor_has_one_first_evidence():
    found = [[("HYPERTENSION", "high bp")], [("HYPERTENSION", "mention")], [("HYPERTENSION", "mention")]]
    readings = [reading(2001 + year, *each) for year, each in enumerate(found)]
    assert events(readings, "event", "evidence") == [
        (2001, "first_evidence", "high bp"),
        (2002, "further_evidence", "mention"),
    ]
    assert not linked(readings).patient_table()["hypertension_at_start"].item()


def test_changes_in_smoking():
    said = ["current", "ever", "never", "past", "current"]
    assert events([reading(2001 + year, ("SMOKER", status)) for year, status in enumerate(said)], "indicator") == [
        (2001, "current"),
        (2003, "past"),
        (2005, "current"),
    ]


@pytest.mark.parametrize(
    ("notes", "expected"),
    [
        (["started now", "listed", "", "listed, stopped now, mentioned"], [(0, "started"), (3, "stopped")]),
        (["listed, stopped now", "mentioned", "started now"], [(0, "listed"), (0, "stopped"), (2, "started")]),
        (["listed", "given earlier", "stopped earlier", "stopped earlier"], [(0, "listed"), (2, "stopped")]),
        (["given now", "started earlier, listed"], [(0, "given"), (1, "started")]),
        (["stopped earlier", "negated"], [(0, "past")]),
    ],
)
def test_drugs_start_and_stop(notes, expected):
    readings = [
        reading(2000 + year, *(("MEDICATION", "statin", rule, "simvastatin") for rule in rules.split(", ") if rule))
        for year, rules in enumerate(notes)
    ]
    assert events(readings, "event") == [(2000 + year, f"drug_{kind}") for year, kind in expected]


def test_a_drug_is_known_only_as_far_as_a_note_shows_it():
    listed = ("MEDICATION", "statin", "listed", "simvastatin")
    readings = [reading(2001, listed), reading(2002, listed), reading(2003)]
    assert events(readings, "last_seen") == [(2001, datetime.date(2002, 6, 1))]


def test_a_result_dated_by_its_year_joins_the_exact_one_and_an_impossible_date_is_not_used():
    def ldl(value, date, precision):
        return Measurement("ldl", 0, 3, value, "mg/dL", value, date=datetime.date(*date), date_precision=precision)

    values = [ldl(130, (2000, 1, 1), "year"), ldl(130, (2000, 9, 9), "day"), ldl(90, (1930, 1, 1), "year")]
    assert events([reading(2001, measurements=values)], "value", "date_precision", "mentions") == [
        (2000, 130, "day", 2),
        (2001, 90, None, 1),
    ]


def test_stopping_a_class_stops_its_drug():
    readings = [
        reading(2001, ("MEDICATION", "statin", "listed", "simvastatin")),
        reading(2002, ("MEDICATION", "statin", "stopped now")),
    ]
    assert events(readings, "event", "drug")[-1] == (2002, "drug_stopped", "simvastatin")


def test_a_result_copied_forward_counts_once_on_its_own_date():
    def a1c(value, year=None):
        return Measurement("a1c", 0, 3, value, "%", value, date=year and datetime.date(year, 1, 9))

    values = {2001: [a1c(8.1, 2000)], 2002: [a1c(8.1, 2000), a1c(7.2, 2002)], 2003: [a1c(7.2)], 2004: [a1c(8.1)]}
    readings = [reading(year, measurements=each) for year, each in values.items()]
    assert events(readings, "value", "mentions", "date_from") == [
        (2000, 8.1, 2, "text"),
        (2002, 7.2, 2, "text"),
        (2004, 8.1, 1, "before_note"),
    ]


def test_the_shareable_comparison_hides_small_counts():
    def patient(name, number, first, later):
        found = [("DIABETES", "mention")] * (number < 5) + [("OBESE", "mention")] * (name == "a" and number < 2)
        return [
            reading(2001, *first, *found, patient=f"{name}{number}"),
            reading(2003, *later, patient=f"{name}{number}"),
        ]

    cad = [("CAD", "mention")]
    groups = [("a", 10, cad, []), ("b", 12, [], cad), ("c", 20, [], [])]
    timelines = linked(
        each for name, size, *notes in groups for number in range(size) for each in patient(name, number, *notes)
    )
    exact, shared = ({row[0]: row[1:] for row in timelines.group_table(each).rows()} for each in (True, False))
    assert shared["Patients"] == ("10", "12", "20")
    assert shared["Diabetes"] == ("5 (50%)", "5 (42%)", "5 (25%)")
    assert exact["Obesity"] == ("2 (20%)", "0 (0%)", "0 (0%)")
    assert shared["Obesity"][:2] == ("hidden", "hidden")


def test_a_note_needs_a_patient_and_a_date():
    with pytest.raises(DataError, match='"n1" has no date'):
        linked([Reading(Note("n1", "text", "p"), "clinic", [], [])])


def test_files_are_private_and_leave_no_earlier_patient(tmp_path):
    for patient in ("earlier", "../later"):
        files = write_timelines(linked([reading(2001, ("CAD", "event"), patient=patient)]), tmp_path / "t.csv")
    folder = tmp_path / "t-patients"
    assert {path.name for path in folder.iterdir()} == {
        "index.html",
        "patients.csv",
        "groups.csv",
        page_name("../later"),
    }
    assert not any(path.stat().st_mode & 0o077 for path in (files.events, folder, *folder.iterdir()))
    assert pl.read_csv(files.events)["sentence"].item().startswith("'=")


def test_each_mark_opens_its_sentence(tmp_path):

    found = [("CAD", "mention"), ("CAD", "event"), ("CAD", "test"), ("CAD", "symptom"), ("SMOKER", "current")]
    readings = [reading(2001, patient=MARKUP), reading(2002, *found, patient=MARKUP)]
    files = write_timelines(linked(readings), tmp_path / "t.csv")
    with chromium() as browser:
        page = browser.new_page()
        page.goto(files.home_page.as_uri())
        page.get_by_role("link", name=MARKUP).click()
        opened = []
        for mark in page.locator(".chart a .halo").all():
            mark.click(force=True)
            assert page.locator("aside:visible blockquote").inner_text().startswith(MARKUP)
            opened.append(page.locator("aside:visible mark").inner_text())
        assert page.title() == f"Patient {MARKUP}"
    assert sorted(opened) == sorted(indicator for _, indicator in found)


def test_the_command(cli):
    rows = [
        (
            "2",
            "7",
            "2021-05-01",
            "Had an NSTEMI last month. He quit smoking 2 years ago. Stop metformin. Start Lantus.",
        ),
        ("1", "7", "2017-02-01", "Has diabetes. Smokes 1 ppd. A1c 8.4% on 2017-01-20.\nMedications: metformin 500 mg"),
    ]
    pl.DataFrame(rows, ["note_id", "patient_id", "date", "text"], orient="row").write_csv("notes.csv")
    status, out, _ = cli("notes", "timeline", "notes.csv", "--out", "timeline.csv", "--json")
    assert (status, json.loads(out)["groups"]) == (0, {"from_start": 0, "developed": 1, "never": 0})
    assert set(pl.read_csv("timeline.csv").select("date", "event", "indicator").rows()) >= {
        ("2017-01-20", "measurement", "a1c"),
        ("2017-02-01", "drug_listed", "metformin"),
        ("2021-05-01", "drug_stopped", "metformin"),
        ("2021-05-01", "drug_started", "insulin"),
        ("2021-05-01", "smoking_changed", "past"),
        ("2021-05-01", "first_evidence", "event"),
    }
    assert Path("timeline-groups.csv").exists()
