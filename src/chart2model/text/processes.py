"""Runs rules over a source of notes, in several processes once there is enough to repay starting them."""

from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Any, Literal, TypeVar

from chart2model.tables.read import Data
from chart2model.tables.settings import ReadSettings
from chart2model.text import worker
from chart2model.text.note import Note
from chart2model.text.sharing import in_order, usable_cores
from chart2model.text.sources import read_notes

Result = TypeVar("Result")
Engine = Literal["local", "spark"]

BATCH_SIZE = 400_000  # characters
BATCHES_WORTH_PROCESSES = 25


def on_spark(prepare: Callable[[], Callable[[list[Note]], Result]], records: Data) -> Iterator[Result]:
    """As `over_batches`, with a shard of the records for each batch."""
    from chart2model.records.spark_notes import notes_on_spark

    def prepare_for_rows() -> Callable[[Any], Result]:
        work = prepare()
        return lambda rows: work([Note(*row) for row in rows])

    return notes_on_spark(prepare_for_rows, records)


def over_batches(
    prepare: Callable[[], Callable[[list[Note]], Result]],
    source: Data,
    settings: ReadSettings | None,
    workers: int | None,
) -> Iterator[Result]:
    """`prepare` is pickled, and called once in each process. Results keep the notes' order."""
    batches = read_notes(source, settings, size=BATCH_SIZE)
    first = list(islice(batches, BATCHES_WORTH_PROCESSES))
    count = workers or (usable_cores() if len(first) == BATCHES_WORTH_PROCESSES else 1)
    # Taken out one by one, so that the list does not keep them.
    batches = chain((first.pop(0) for _ in range(len(first))), batches)
    if count == 1:
        yield from map(prepare(), batches)
        return
    # loky starts fresh interpreters, as spawn does, but does not run the user's script again in each.
    from loky import ProcessPoolExecutor

    with ProcessPoolExecutor(
        count, initializer=worker.start, initargs=(prepare,), env={"OPENBLAS_NUM_THREADS": "1"}
    ) as pool:
        yield from in_order(pool, worker.run, batches, count)
