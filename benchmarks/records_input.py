"""Writes plain records for the benchmark: 200 events a patient over ten years, in no particular order.

A quarter of the 2,000 codes are tests with values. A code's frequency falls with its rank.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from chart2model.tables.write import write_in_parts

CODES, EVENTS_EACH, AT_A_TIME = 2000, 200, 1_000_000
FIRST_DAY, DAYS = 14_610, 3650


def dates(days: np.ndarray) -> pl.Series:
    return pl.Series(days.astype(np.int32)).cast(pl.Date)


def events(ids: pl.Series, random: np.random.Generator) -> Iterator[pl.DataFrame]:
    is_test = np.arange(CODES) % 4 == 0
    systems = pl.Series(np.where(is_test, "LOINC", "ICD10CM"))
    codes = pl.Series([f"{1000 + n}-1" if is_test[n] else f"E{n // 100:02}.{n % 100:02}" for n in range(CODES)])
    weights = 1 / (np.arange(CODES) + 10)
    for done in range(0, len(ids) * EVENTS_EACH, AT_A_TIME):
        size = min(AT_A_TIME, len(ids) * EVENTS_EACH - done)
        code = random.choice(CODES, size, p=weights / weights.sum())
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


def main(folder: Path, patients: int, suffix: str) -> None:
    random, ids = np.random.default_rng(1), pl.Series("patient_id", np.arange(patients) + 1_000_000)
    write_in_parts([ids.to_frame()], folder / "records" / f"patients.{suffix}")
    write_in_parts(events(ids, random), folder / "records" / f"events.{suffix}")
    index_dates = dates(FIRST_DAY + random.integers(DAYS // 2, DAYS, size=patients))
    ids.to_frame().with_columns(index_date=index_dates).write_csv(folder / "cohort.csv")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3])
