"""Two commands at once, a kill and a full disk leave the store whole, and the next run succeeds."""

import os
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import polars as pl
import pytest
from review.studies import edit, filled

from chart2model import UserError, export_review, import_review, review_status, run, sample_charts
from chart2model.review import exchange, label_studio, store
from chart2model.study import review_sample
from chart2model.study.review import back_up_review


def outcome(call, *arguments):
    try:
        return call(*arguments)
    except UserError as error:
        return error


def test_first_waves_at_once_are_drawn_in_turn_and_one_that_fails_takes_nothing_away(study):
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda charts: outcome(sample_charts, study, charts), [10_000, 30, 30]))
    assert "left to sample" in str(results[0])
    assert sorted(each.charts.height for each in results[1:]) == [30, 60]
    assert review_status(study).gold.charts["wave"].value_counts()["count"].to_list() == [30, 30]


def test_imports_at_once_add_each_answer_once(study, store):
    path, sheet = filled(study)
    sheet.write_csv(path)
    with ThreadPoolExecutor() as pool:
        assert sorted(each["added"] for each in pool.map(import_review, [study] * 2, [path] * 2)) == [0, 66]


@pytest.mark.parametrize("earlier", [0, 20])
def test_a_wave_that_is_killed_at_its_last_step_draws_nothing(study, tmp_path_factory, monkeypatch, earlier):
    def as_if_killed(*_):
        shutil.copytree(study.parent, left, dirs_exist_ok=True)  # with the journal, and without the lock

    left = tmp_path_factory.mktemp("left")
    if earlier:
        sample_charts(study, earlier)
    with monkeypatch.context() as patch:
        patch.setattr(review_sample, "write_table", as_if_killed)
        expected = sample_charts(study, 150, study.parent / "sample.csv").charts
    assert sample_charts(left / study.name, 150).charts.equals(expected)


def test_a_first_wave_that_failed_is_no_review(hospital, study):
    with pytest.raises(UserError, match="left to sample"):
        sample_charts(study, 10_000)
    with pytest.raises(UserError, match="Draw charts first"):
        review_status(study)
    labels = (hospital / "truth/pancreatitis.csv").as_posix()
    edit(study, "[[model]]", f'[outcome]\nlabels = "{labels}"\ncolumn = "pancreatitis"\n[[model]]')
    assert not any("sampled" in worry for worry in run(study).findings.worries)


def test_a_full_disk_changes_nothing_and_status_still_works(study, store, monkeypatch):
    def cramped(*arguments, connect=sqlite3.connect, **options):
        connection = connect(*arguments, **options)
        connection.execute("PRAGMA max_page_count = 1")  # which keeps it at its present size
        return connection

    path, sheet = filled(study, comment="x" * 5000)
    sheet.write_csv(path)
    before = store.path.read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", cramped)
        failures = [outcome(import_review, study, path), outcome(sample_charts, study, 50)]
        failures.append(outcome(back_up_review, study, study.parent / "copy.sqlite"))
        assert review_status(study).gold.charts.height == 60
    assert ["disk is full" in str(each) for each in failures] == [True] * 3
    assert "copy.sqlite" in str(failures[2])
    assert len(store.path.read_bytes()) == len(before)
    assert not (study.parent / "copy.sqlite").exists()
    assert (import_review(study, path)["added"], sample_charts(study, 50).charts.height) == (66, 110)


def test_a_store_that_stays_busy_says_so(study, monkeypatch):
    sample_charts(study, 20)
    monkeypatch.setattr(store, "LONGEST_WAIT", 0.01)
    with closing(sqlite3.connect(study.with_suffix(".review.sqlite"))) as other:
        other.execute("BEGIN EXCLUSIVE")
        with pytest.raises(UserError, match="Another command or program"):
            export_review(study, study.parent / "charts.csv")


def test_an_export_that_is_too_large_or_too_deep_is_refused(study, store):
    (path := study.parent / "export.json").write_text("[" * 10_000)
    with pytest.raises(UserError, match="nested"):
        import_review(study, path)
    os.truncate(path, label_studio.LARGEST_EXPORT + 1)
    with pytest.raises(UserError, match="1,000 MB"):
        import_review(study, path)


@pytest.mark.parametrize("name", ["many.csv", "many.json"])
def test_too_many_reviews_are_refused(study, store, name):
    count, path = exchange.MOST_RETURNED + 1, study.parent / name
    rows = pl.DataFrame({"record_id": ["C1"] * count, "pain": "yes"})
    rows.write_csv(path) if name.endswith("csv") else rows.write_json(path)
    with pytest.raises(UserError, match="the limit is 200,000"):
        import_review(study, path)
