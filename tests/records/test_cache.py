"""Whatever befalls the cache, the next run gives the right answer."""

import errno
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from records.sample import EVENTS, PATIENTS, column, write

from chart2model.errors import UserError
from chart2model.records.opening import open_records
from chart2model.records.source import RecordSettings
from chart2model.simulate import hospital
from chart2model.study.records_features import build_study_features
from chart2model.tables.staging import PREFIX


@pytest.fixture
def counts(tmp_path, monkeypatch):
    monkeypatch.setenv("CHART2MODEL_CACHE", str(tmp_path / "cache"))
    assert column(tmp_path, {"codes": ["A:1"]}, f"{EVENTS}; 1,2020-03-01,A,1") == [1, 0]
    study = {"cohort": {"table": str(tmp_path / "cohort.csv")}, "features": {"x": {"codes": ["A:1"]}}}
    return lambda: build_study_features(study, records=tmp_path / "site").columns["x"].to_list()


def disk_full(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize("pattern", ["*.events", "rows.arrow", "seal", "manifest.json"])
@pytest.mark.parametrize("cut", [False, True])
def test_a_file_that_is_lost_or_cut_short_is_made_again(counts, tmp_path, pattern, cut):
    for file in list((tmp_path / "cache").rglob(pattern)):
        file.write_bytes(b"") if cut else file.unlink()
    if pattern == "*.events":
        shutil.rmtree(next((tmp_path / "cache").rglob("jobs")))
    assert counts() == [1, 0]


@pytest.mark.parametrize("step", ["records.ingest.append_events", "features.shard_work.cohort_rows"])
def test_a_full_disk(counts, tmp_path, monkeypatch, step):
    shutil.rmtree(tmp_path / "cache")
    with monkeypatch.context() as patch, pytest.raises(UserError, match="Free some space"):
        patch.setattr(f"chart2model.{step}", disk_full)
        counts()
    assert not list((tmp_path / "cache").rglob(f"{PREFIX}*")) and counts() == [1, 0]


def test_runs_at_once(counts, tmp_path):
    shutil.rmtree(tmp_path / "cache")
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: counts(), range(4))) == [[1, 0]] * 4


def test_other_settings_leave_shards_be_and_changed_records_delete_them(tmp_path):
    first = open_records(write(tmp_path, patients=PATIENTS, events=f"{EVENTS}; 1,2020-03-01,A,1"))
    open_records(tmp_path, RecordSettings(decimal=","))
    assert first.shard(0).events.height == 1
    (first.folder.parent / f"{PREFIX}of-a-killed-run").mkdir()
    changed = open_records(write(tmp_path, events=f"{EVENTS}; 2,2020-03-01,A,1"))
    assert list(first.folder.parent.iterdir()) == [changed.folder]


def test_a_hospital_is_simulated_whole_or_not_at_all(tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(UserError, match="No space"):
        patch.setattr(hospital, "files", disk_full)
        hospital.simulate_hospital(tmp_path, 5)
    assert not list(tmp_path.iterdir())
    assert open_records(hospital.simulate_hospital(tmp_path, 5)).counts["patients"] == 5
