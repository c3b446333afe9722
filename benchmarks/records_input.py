"""Inputs for the benchmarks of records."""

import atexit
import sys
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from chart2model import run, simulate_hospital
from chart2model.tables.write import write_in_parts

EVENTS_EACH, AT_A_TIME = 200, 1_000_000
FIRST_DAY, DAYS = 14_610, 3650
SOURCES = '[data]\nrecords = "records"\n[cohort]\ntable = "cohort.csv"\n'
EVERY_CODE = """[features.history]
every_code = true
windows = [[-30, 0], [-365, 0], [-1825, 0]]
summaries = ["count", "last", "max"]
"""


def dates(days):
    return pl.Series(days.astype(np.int32)).cast(pl.Date)


def code_name(number):
    """A quarter of the codes are tests with values."""
    return f"{1000 + number}-1" if number % 4 == 0 else f"E{number // 100:02}.{number % 100:02}"


def events(ids, total, kinds, random):
    """Over ten years, in no particular order. A code's frequency falls with its rank."""
    is_test = np.arange(kinds) % 4 == 0
    systems, codes = pl.Series(np.where(is_test, "LOINC", "ICD10CM")), pl.Series(map(code_name, range(kinds)))
    weights = 1 / (np.arange(kinds) + 10)
    for done in range(0, total, AT_A_TIME):
        size = min(AT_A_TIME, total - done)
        code = random.choice(kinds, size, p=weights / weights.sum())
        value = np.where(is_test[code], random.normal(100, 20, size).round(1), np.nan)
        yield pl.DataFrame(
            {
                "patient_id": ids.gather(random.integers(len(ids), size=size)),
                "date": dates(FIRST_DAY + random.integers(DAYS, size=size)),
                "system": systems.gather(code),
                "code": codes.gather(code),
                "value": pl.Series(value, nan_to_null=True),
            }
        )


def write_records(folder, patients, total, kinds, suffix, features):
    random, ids = np.random.default_rng(1), pl.Series("patient_id", np.arange(patients) + 1_000_000)
    write_in_parts([ids.to_frame()], folder / "records" / f"patients.{suffix}")
    write_in_parts(events(ids, total, kinds, random), folder / "records" / f"events.{suffix}")
    index_dates = dates(FIRST_DAY + random.integers(DAYS // 2, DAYS, size=patients))
    ids.to_frame().with_columns(index_date=index_dates).write_csv(folder / "cohort.csv")
    (folder / "study.toml").write_text(SOURCES + features)


def every_code(folder, patients, suffix="parquet", kinds=2000):
    write_records(folder, patients, patients * EVENTS_EACH, kinds, suffix, EVERY_CODE)


def code_lists(folder, patients):
    """300 features, each the count of 20 of 50,000 codes in the last year."""
    random = np.random.default_rng(2)
    lists = [[f"ICD10CM:{code_name(4 * n + 1)}" for n in random.choice(2500, 20, replace=False)] for _ in range(300)]
    features = "".join(f"[features.f{n}]\ncodes = {codes}\nwindow = [-365, 0]\n" for n, codes in enumerate(lists))
    write_records(folder, patients, patients * EVENTS_EACH, 50_000, "parquet", features)


def one_patient(folder, total):
    """With an index date in each week."""
    write_records(
        folder, 1, total, 2000, "parquet", EVERY_CODE.replace("[-365, 0], [-1825, 0]", "[-90, 0]") + "min_patients = 1"
    )
    weeks = pl.DataFrame({"patient_id": 1_000_000, "index_date": dates(np.arange(FIRST_DAY, FIRST_DAY + DAYS, 7))})
    weeks.write_csv(folder / "cohort.csv")


def hospital(folder, patients, format="plain"):
    simulate_hospital(folder, patients, format=format)


def hospital_and_model(folder, patients):
    simulate_hospital(folder, patients)
    simulate_hospital(folder / "first", 2000, seed=2)
    run(folder / "first" / "heart-disease.toml", folder / "first" / "results")


def articles(folder, words):
    """Five of them, and a vocabulary of as many terms as they have words."""
    random = np.random.default_rng(3)
    lexicon = np.array(["".join(random.choice(list("abdeiklmnoprtu"), 7)) for _ in range(20_000)])
    weights = 1 / np.arange(1, len(lexicon) + 1)

    def drawn(*shape):
        return [" ".join(row) for row in random.choice(lexicon, shape, p=weights / weights.sum())]

    (folder / "articles").mkdir()
    for number in range(5):
        (folder / "articles" / f"{number}.txt").write_text(". ".join(drawn(words // 50, 10)))
    terms = [term for length in (1, 2, 3, 4) for term in drawn(words // 4, length)]
    concepts = [f"C{number}" for number in random.integers(words // 2, size=len(terms))]
    pl.DataFrame({"concept": concepts, "term": terms}).unique("term").write_csv(folder / "vocabulary.csv")


@cache
def _server():
    sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
    from programs import postgresql

    stack = ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(postgresql())


def in_postgresql():
    """Loads the OMOP files in `records` into a server on loopback, and gives its address."""
    from adbc_driver_postgresql import dbapi

    with dbapi.connect(_server(), autocommit=True) as connection, connection.cursor() as cursor:
        cursor.execute("drop schema public cascade")
        cursor.execute("create schema public")
        for path in sorted(Path("records").iterdir()):
            table = pl.read_parquet(path).to_arrow(compat_level=pl.CompatLevel.oldest())
            cursor.adbc_ingest(path.stem.partition("-")[0], table, mode="create_append")
    return _server()
