"""Runs a function on shards: in threads here, or on Spark's executors."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

from chart2model.cores import usable_cores
from chart2model.errors import StudyError
from chart2model.records.spark import on_spark

Engine = Literal["local", "spark"]
Progress = Callable[[str, int, int], None]
MOST_WORKERS = 4  # each holds a shard


def for_each_shard(
    work: Callable[[int], None],
    numbers: Sequence[int],
    engine: Engine = "local",
    workers: int | None = None,
    progress: Progress | None = None,
) -> None:
    if engine not in ("local", "spark"):
        raise StudyError(f'The engine "{engine}" is not known. Use "local" or "spark".')
    if engine == "spark":
        list(on_spark(work, numbers))
        return
    with ThreadPoolExecutor(workers or min(usable_cores(), MOST_WORKERS)) as pool:
        try:
            for done, _ in enumerate(pool.map(work, numbers), 1):
                if progress:
                    progress("Reading shards", done, len(numbers))
        finally:
            pool.shutdown(cancel_futures=True)
