"""Runs a function of a shard's number on Spark's executors, which read the shards from a folder that all share."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar

from chart2model.errors import UserError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

Result = TypeVar("Result")
UNSEEN = (
    "An executor cannot reach the shards. Set CHART2MODEL_CACHE to a folder that every machine mounts, as this user."
)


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


def on_spark(work: Callable[[int], Result], numbers: Sequence[int], at_a_time: int | None = None) -> Iterator[Result]:
    """Results come in order. The driver holds `at_a_time` of them, or all."""

    def attempt(number: int) -> Result | UserError:
        try:
            return work(number)
        except (FileNotFoundError, PermissionError):
            return UserError(UNSEEN)
        except UserError as error:  # Spark would retry it, and bury it in a Java traceback
            return error

    step = at_a_time or max(len(numbers), 1)
    for start in range(0, len(numbers), step):
        wave = numbers[start : start + step]
        for result in spark_session().sparkContext.parallelize(wave, len(wave)).map(attempt).collect():
            if isinstance(result, UserError):
                raise result
            yield result
