"""Reads the notes of a set of records on Spark."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from chart2model.errors import DataError
from chart2model.records.opening import is_records, open_records
from chart2model.records.spark import on_spark, spark_session
from chart2model.tables.batches import batched_by_size

Result = TypeVar("Result")
NoteRow = tuple[Any, ...]  # note_id, text, patient_id, date and note_type
CHARACTERS_AT_A_TIME = 500_000


def notes_on_spark(prepare: Callable[[], Callable[[list[NoteRow]], Result]], source: Any) -> Iterator[Result]:
    """`prepare` is called once for each shard, and what it gives for each batch of notes. Results keep their order."""
    if not is_records(source):
        raise DataError("Spark shares notes out by patient, so it needs records: a folder with patients and notes.")
    records = open_records(source)
    if not records.counts["notes"]:
        raise DataError(f"{records.name} holds no notes.")

    def work(number: int) -> list[Result]:
        rows = records.notes_of(number).select("note_id", "text", "patient_id", "date", "note_type").iter_rows()
        return list(map(prepare(), batched_by_size(rows, lambda row: len(row[1]), CHARACTERS_AT_A_TIME)))

    for results in on_spark(
        work, range(records.shard_count), 2 * max(spark_session().sparkContext.defaultParallelism, 2)
    ):
        yield from results
