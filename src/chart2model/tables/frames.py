"""Tables whose columns are typed already: polars and pandas frames, and Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from chart2model.errors import DataError
from chart2model.tables.settings import ReadSettings
from chart2model.tables.shape import check_shape
from chart2model.tables.table import Table


def from_frame(frame: Any, settings: ReadSettings) -> Table:
    if isinstance(frame, pl.DataFrame):
        return Table.of("The data", frame, settings)
    if hasattr(frame, "isna") and hasattr(frame, "columns"):
        return _from_pandas(frame, settings)
    raise DataError(f"Expected a path, or a polars or pandas data frame, and got a {type(frame).__name__}.")


def _from_pandas(frame: Any, settings: ReadSettings) -> Table:
    """Column by column, which needs no pyarrow and accepts columns of mixed types. A named index is a column too."""
    indexes = [name for name in frame.index.names if name is not None and name not in frame.columns]
    columns = [*((name, frame.index.get_level_values(name)) for name in indexes), *frame.items()]
    names = [str(name).strip() for name, _ in columns]
    keys = names if len(set(names)) == len(names) else list(map(str, range(len(names))))
    cells = pl.DataFrame([_series(key, column) for key, (_, column) in zip(keys, columns, strict=True)])
    mixed = any(column.dtype == object and str(column.infer_objects().dtype) == "object" for _, column in columns)
    return replace(Table.of("The data", cells, settings), names=names, spells_numbers=mixed)


def _series(name: str, column: Any) -> pl.Series:
    kind, absent = column.dtype.kind, np.asarray(column.isna())
    if kind in "fiub":
        values = column.fillna(kind != "b" and 0).to_numpy() if absent.any() else column.to_numpy()
        return (
            pl.Series(name, values).scatter(np.flatnonzero(absent), None) if absent.any() else pl.Series(name, values)
        )
    if kind == "m":
        return pl.Series(name, column.to_numpy("timedelta64[us]"))
    if getattr(column.dtype, "storage", None) == "pyarrow" and column.dtype.type is str:
        return pl.Series(name, column.array.__arrow_array__())
    if kind == "M" or column.dtype == "category":
        codes, distinct = column.factorize()
        return pl.Series(name, [*map(_spelled, distinct), None], pl.String).gather(codes)  # a gap's code is -1
    cells = column.to_numpy(object, copy=True)
    cells[absent] = None
    cells = cells.tolist()
    if not set(map(type, cells)) <= {str, type(None)}:
        cells = [cell if cell is None else _spelled(cell) for cell in cells]
    try:
        return pl.Series(name, cells, pl.String)
    except UnicodeError:
        raise DataError(f'The data, column "{name}" holds text that was read in the wrong encoding.') from None


def _spelled(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def read_parquet(source: str, data: bytes) -> pl.DataFrame:
    with _as_parquet(source):
        whole = pl.scan_parquet(data)
        check_shape(source, whole.select(pl.len()).collect().item(), whole.collect_schema().len())
        return whole.collect()


def parquet_parts(path: Path, size: int) -> Iterator[pl.DataFrame]:
    with _as_parquet(path.name):
        whole, done, rows = pl.scan_parquet(path, glob=False), 0, 100
        while (part := whole.slice(done, rows).collect()).height:
            yield part
            done += part.height
            rows = max(int(size * part.height / max(part.estimated_size(), 1)), 1)


@contextmanager
def _as_parquet(source: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise DataError(f"{source} is damaged, or is not a Parquet file. Export it again.") from error
