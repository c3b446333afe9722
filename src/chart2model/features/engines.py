"""Runs a function on shards: in threads here, or on Spark's executors."""

import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Literal

from chart2model.errors import StudyError, UserError
from chart2model.text.sharing import usable_cores

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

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
        return _on_spark(work, numbers)
    with ThreadPoolExecutor(workers or min(usable_cores(), MOST_WORKERS)) as pool:
        try:
            for done, _ in enumerate(pool.map(work, numbers), 1):
                if progress:
                    progress("Reading shards", done, len(numbers))
        finally:
            pool.shutdown(cancel_futures=True)
    return None


def spark_session() -> "SparkSession":
    """The active one, or one that is set up as `spark-submit` or Spark's configuration says."""
    try:
        from pyspark.errors import PySparkException
        from pyspark.sql import SparkSession
    except ImportError as error:
        raise UserError('Spark needs an extra. In your clone, run: pip install ".[spark]"') from error
    if session := SparkSession.getActiveSession():
        return session
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    builder = SparkSession.builder.appName("chart2model")
    if "PYSPARK_GATEWAY_PORT" not in os.environ and "--master" not in os.environ.get("PYSPARK_SUBMIT_ARGS", ""):
        # Not started by spark-submit, so this is one machine, and nothing need listen on its network.
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        builder = builder.config("spark.ui.enabled", "false")
    try:
        return builder.getOrCreate()
    except PySparkException as error:
        raise UserError(
            "Spark did not start. Install Java 17 or later, and check Spark's own message above."
        ) from error


def _on_spark(work: Callable[[int], None], numbers: Sequence[int]) -> None:
    if not numbers:
        return
    context = spark_session().sparkContext

    def attempt(number: int) -> str | None:
        try:
            work(number)
        except FileNotFoundError:
            return "An executor cannot see the shards. Set CHART2MODEL_CACHE to a folder that every machine mounts."
        except UserError as error:
            return str(error)
        return None

    failures = context.parallelize(numbers, len(numbers)).map(attempt).collect()
    if failure := next(filter(None, failures), None):
        raise UserError(failure)
