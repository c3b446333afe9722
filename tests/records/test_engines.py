"""Where and when the shards are worked on changes no result."""

import os
import shutil
import sys

import polars as pl
import pytest
from records.test_formats import features

from chart2model import predict, run
from chart2model.features import build
from chart2model.features.engines import for_each_shard
from chart2model.records.opening import open_records
from chart2model.simulate.hospital import hospital_frames, simulate_hospital
from chart2model.text import find_mentions, risk_factors


@pytest.fixture(autouse=True)
def small_shards(monkeypatch):
    monkeypatch.setattr("chart2model.records.ingest.PATIENTS_IN_A_SHARD", 40)


@pytest.fixture
def records(tmp_path):
    return open_records(simulate_hospital(tmp_path, 160))


def afresh(records, **options):
    """Without the finished shards of an earlier run."""
    shutil.rmtree(records.folder / "jobs", ignore_errors=True)
    return features(records, "prognosis", **options)


def test_an_interrupted_job_resumes_from_its_finished_shards(records, monkeypatch):
    expected, work, done = afresh(records, workers=3), build.work_on_shard, []

    def interrupted(job, staging, number):
        if number >= 2:
            raise KeyboardInterrupt
        work(job, staging, number)

    monkeypatch.setattr(build, "work_on_shard", interrupted)
    with pytest.raises(KeyboardInterrupt):
        afresh(records, workers=1)
    monkeypatch.setattr(build, "work_on_shard", lambda *given: done.append(given[-1]) or work(*given))
    assert features(records, "prognosis", workers=1).equals(expected)
    assert done == [2, 3]


@pytest.fixture(scope="module")
def spark():
    """Two executors, each a process of its own, on loopback."""
    pyspark = pytest.importorskip("pyspark")
    if not shutil.which("java"):
        pytest.skip("Java is not installed")
    with pytest.MonkeyPatch.context() as patch:
        home = os.path.dirname(pyspark.__file__)  # noqa: PTH120
        for name, value in {
            "SPARK_LOCAL_IP": "127.0.0.1",
            "PYSPARK_PYTHON": sys.executable,
            "SPARK_HOME": home,
        }.items():
            patch.setenv(name, value)
        builder = pyspark.sql.SparkSession.builder.master("local-cluster[2,1,1024]").config("spark.ui.enabled", "false")
        session = builder.config("spark.sql.session.timeZone", "America/New_York").getOrCreate()
        yield session
        session.stop()


def test_spark_s_executors_are_other_processes(spark, tmp_path):
    for_each_shard(lambda number: (tmp_path / f"{number}-{os.getpid()}").touch(), range(4), "spark")
    names = sorted(path.name.split("-") for path in tmp_path.iterdir())
    assert [number for number, _ in names] == list("0123") and str(os.getpid()) not in {pid for _, pid in names}


def test_spark_equals_the_local_engine(spark, records):
    assert afresh(records, engine="spark").equals(afresh(records))


def test_notes_and_prediction_on_spark(spark, tmp_path):
    folder = simulate_hospital(tmp_path, 400)
    assert find_mentions(folder, ["hives"], engine="spark").equals(find_mentions(folder, ["hives"]))
    assert risk_factors(folder, engine="spark").equals(risk_factors(folder))
    model = run(tmp_path / "pancreatitis.toml").model
    on_spark = predict(model, folder, engine="spark")
    shutil.rmtree(open_records(folder).folder / "jobs")
    assert on_spark.equals(predict(model, folder))


def test_spark_data_frames(spark, records):
    tables = next(hospital_frames(160))
    frames = {
        name: spark.createDataFrame(tables[name].to_arrow(compat_level=pl.CompatLevel.oldest()))
        for name in ("patients", "periods", "events", "notes")
    }
    frames["notes"] = frames["notes"].selectExpr(
        "note_id", "patient_id", "note_type", "text", "timestamp(date) + interval 22 hours as date"
    )
    assert features(frames, "prognosis", engine="spark").equals(afresh(records))
