"""Records that are given as data frames."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from chart2model.errors import DataError
from chart2model.records.cache import PASSING, caching_in, prepare_root
from chart2model.tables.read import read_table


@contextmanager
def written_out(frames: Mapping[str, Any], root: Path) -> Iterator[Path]:
    """A private folder of Parquet tables. Spark's executors write theirs, so nothing is collected in memory."""
    with caching_in(root):
        prepare_root(root)
    with caching_in(root), tempfile.TemporaryDirectory(prefix=PASSING, dir=root) as folder:
        for name, frame in frames.items():
            if not name.isidentifier():
                raise DataError(f'"{name}" cannot be the name of a table. Use letters, digits and underscores.')
            path = Path(folder) / f"{name}.parquet"
            if type(frame).__module__.startswith("pyspark"):
                _as_shown(frame).write.parquet(path.as_uri())
            elif isinstance(frame, pl.DataFrame | pl.LazyFrame):
                frame.lazy().sink_parquet(path)
            elif len(frame):
                read_table(frame).cells.write_parquet(path)
        yield Path(folder)


def _as_shown(frame: Any) -> Any:
    """Spark stores times in UTC, which would move an evening's events to the next day."""
    zoned = {name: frame[name].cast("timestamp_ntz") for name, kind in frame.dtypes if kind == "timestamp"}
    return frame.withColumns(zoned) if zoned else frame
