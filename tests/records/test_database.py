"""OMOP in a real PostgreSQL, which these tests start on loopback."""

from pathlib import Path
from urllib.parse import quote

import polars as pl
import pytest
from programs import PASSWORD, postgresql
from records.test_formats import features

from chart2model.errors import DataError
from chart2model.records.database import open_database
from chart2model.records.opening import open_records
from chart2model.records.source import RecordSettings
from chart2model.simulate.hospital import simulate_hospital

dbapi = pytest.importorskip("adbc_driver_postgresql.dbapi")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return simulate_hospital(tmp_path_factory.mktemp("omop"), 150, format="omop")


@pytest.fixture(scope="module")
def url(files):
    with postgresql() as address:
        with dbapi.connect(address, autocommit=True) as connection, connection.cursor() as cursor:
            cursor.execute("create schema cdm")
            for path in files.iterdir():
                table = pl.read_parquet(path).to_arrow(compat_level=pl.CompatLevel.oldest())
                cursor.adbc_ingest(path.stem, table, db_schema_name="cdm")
            cursor.execute("alter table cdm.measurement alter value_as_number type numeric")
        yield address


def test_a_database_gives_what_its_files_give(url, files):
    assert features(f"{url}?schema=cdm", "prognosis").equals(features(files, "prognosis"))


def test_the_cache_notices_an_update(url):
    open_records(f"{url}?schema=cdm")
    assert open_records(Path(f"{url}?schema=cdm")).from_cache
    with dbapi.connect(url, autocommit=True) as connection, connection.cursor() as cursor:
        cursor.execute(
            "update cdm.note set note_text = note_text || ' ' where note_id = (select min(note_id) from cdm.note)"
        )
    assert not open_records(f"{url}?schema=cdm").from_cache


def test_the_connection_cannot_write(url):
    with pytest.raises(DataError, match="read-only"), open_database(f"{url}?schema=cdm", RecordSettings()) as database:
        database.connection.cursor().execute("delete from cdm.person")


def test_the_password_is_never_shown_or_kept(url, caplog, monkeypatch):
    caplog.set_level("INFO")
    monkeypatch.setattr("chart2model.records.opening._accounted_for", set())
    monkeypatch.setenv("SITE_PASSWORD", PASSWORD)
    records = open_records(url.replace(quote(PASSWORD, safe=""), "${SITE_PASSWORD}") + "?schema=cdm")
    said = [caplog.text, repr(records), str(records.to_dict())]
    for wrong in (
        url.replace("word", "ward"),
        url + "?schema=none",
        url + "?nonsense=1",
        url.replace("postgresql", "mysql"),
    ):
        with pytest.raises(DataError) as caught:
            open_records(wrong)
        said.append(str(caught.value))
    assert "OMOP" in caplog.text and "s3cret" not in "".join(said)
    assert not any(b"s3cret" in path.read_bytes() for path in records.folder.rglob("*") if path.is_file())


def test_odd_names_stay_names_and_views_are_watched(url):
    schema, table = '"x\'; drop table t; --\\"', '"p""; --"'
    with dbapi.connect(url, autocommit=True) as connection, connection.cursor() as cursor:
        cursor.execute(f"create schema {schema}")
        cursor.execute(f'create table {schema}.{table} as select \'1\' as "i""d", 1 as t')
        columns = "'1' patient_id, current_date date, 'A' system, t code, 0 t"
        cursor.execute(f"create view {schema}.events as select {columns} from {schema}.{table}")
        cursor.execute(
            f"create materialized view {schema}.visits as select '1' patient_id, current_date date, 'ED' setting"
        )
        settings = RecordSettings(names={"patients": 'p"; --'}, columns={"patients": {"patient_id": 'i"d'}})
        for code in ("1", "2"):
            cursor.execute(f"update {schema}.{table} set t = {code}")
            records = open_records(f"{url}?schema={quote(schema[1:-1])}", settings)
            assert records.codes()["code"].to_list() == [code, "ED"]
