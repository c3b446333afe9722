"""SAS, Stata and SPSS files."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import IO, Any

import polars as pl

from chart2model.errors import DataError

READERS = {
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
    ".dta": "read_dta",
    ".sav": "read_sav",
    ".zsav": "read_sav",
}
SAS_PART_ROWS = 1_000_000
MISREAD = (pl.exceptions.PolarsError, ValueError, TypeError, OverflowError)  # whose messages may quote a cell


def read_statistical(source: str, suffix: str, file: Path | IO[bytes], **rows: int) -> pl.DataFrame:
    try:
        import pyreadstat
    except ImportError as error:
        raise DataError(
            f'{source}: SAS, Stata and SPSS files need an extra. In your clone, run: pip install ".[stat-files]"'
        ) from error
    try:
        frame, metadata = getattr(pyreadstat, READERS[suffix])(file, output_format="polars", **rows)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, *MISREAD):
        raise DataError(f"{source} is damaged, or is not a {suffix} file. Export it again.") from None
    return frame.with_columns(_labelled(frame[name], labels) for name, labels in metadata.variable_value_labels.items())


def _labelled(column: pl.Series, labels: dict[Any, str]) -> pl.Series:
    """Labels on only some values mark special codes in a numeric column, which must stay numeric."""
    values = column.drop_nulls().unique()
    if values.is_empty() or not all(labels.get(value) for value in values):
        return column
    return column.replace_strict(values, [labels[value] for value in values], return_dtype=pl.String)


def sas_parts(path: Path) -> Iterator[pl.DataFrame]:
    for done in count(0, SAS_PART_ROWS):
        part = read_statistical(path.name, ".sas7bdat", path, row_offset=done, row_limit=SAS_PART_ROWS)
        if part.height or not done:
            yield part
        if part.height < SAS_PART_ROWS:
            return
