"""Events on disk, as bare rows of numbers. Dealing appends to each shard thousands of times, so that must be cheap."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

SUFFIX = ".events"  # the rest of a file's name lists its columns
# How each type is stored, and what stands for null.
STORED: dict[Any, tuple[str, Any]] = {
    pl.UInt32: ("u4", 2**32 - 1),
    pl.UInt64: ("u8", 0),
    pl.Date: ("i4", -(2**31)),
    pl.Int32: ("i4", -(2**31)),
    pl.Int8: ("i1", 0),
    pl.Enum: ("u1", 255),
    pl.Boolean: ("?", False),
    pl.Float64: ("f8", np.nan),
}


def _layout(names: list[str], schema: Mapping[str, Any]) -> np.dtype[np.void]:
    return np.dtype([(name, STORED[schema[name].base_type()][0]) for name in names])


def packed(events: pl.DataFrame, schema: Mapping[str, Any]) -> NDArray[np.void]:
    """Without the columns that are empty."""
    names = [name for name in schema if name in events.columns and events[name].count()]
    rows = np.empty(events.height, _layout(names, schema))
    for name in names:
        column = events[name].cast(schema[name]).to_physical()
        fill = column.has_nulls() and not column.dtype.is_float()
        rows[name] = (column.fill_null(STORED[schema[name].base_type()][1]) if fill else column).to_numpy()
    return rows


def append_events(folder: Path, rows: NDArray[np.void]) -> None:
    with (folder / ("-".join(rows.dtype.names or ()) + SUFFIX)).open("ab") as file:
        file.write(rows.view(np.uint8).data)


def event_paths(folder: Path) -> list[Path]:
    return sorted(folder.glob(f"*{SUFFIX}"))


def read_events(path: Path, schema: Mapping[str, Any]) -> pl.DataFrame:
    names = path.stem.split("-")
    rows = np.fromfile(path, _layout(names, schema))
    return pl.DataFrame([_column(name, np.ascontiguousarray(rows[name]), schema[name]) for name in names])


def _column(name: str, cells: NDArray[Any], kind: Any) -> pl.Series:
    column = pl.Series(name, cells, nan_to_null=True)
    if (null := cells == STORED[kind.base_type()][1]).any():
        column = column.set(pl.Series(null), None)
    return kind.categories.cast(kind).gather(column).alias(name) if isinstance(kind, pl.Enum) else column.cast(kind)
