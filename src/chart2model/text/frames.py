"""Rows of results as a data frame."""

import datetime
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

EPOCH = datetime.date(1970, 1, 1).toordinal()


def frame_of(rows: Sequence[Sequence[Any]], columns: Mapping[str, Any]) -> pl.DataFrame:
    """Column by column, which is several times quicker than polars' own way with rows."""
    cells = zip(*rows, strict=True) if rows else [()] * len(columns)
    return pl.DataFrame([_column(name, own, columns[name]) for name, own in zip(columns, cells, strict=True)])


def _column(name: str, cells: Sequence[Any], kind: Any) -> pl.Series:
    if kind == pl.Date:
        return pl.Series(name, [cell and cell.toordinal() - EPOCH for cell in cells], pl.Int32).cast(pl.Date)
    return pl.Series(name, cells, kind)
