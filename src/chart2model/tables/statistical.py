"""SAS, Stata and SPSS files."""

from pathlib import Path

import polars as pl

from chart2model.errors import DataError

READERS = {
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
    ".dta": "read_dta",
    ".sav": "read_sav",
    ".zsav": "read_sav",
}


def read_statistical(path: Path, **rows: int) -> pl.DataFrame:
    try:
        import pyreadstat
    except ImportError as error:
        raise DataError(
            f'{path.name}: SAS, Stata and SPSS files need an extra. In your clone, run: pip install ".[stat-files]"'
        ) from error
    try:
        frame, metadata = getattr(pyreadstat, READERS[path.suffix.lower()])(str(path), output_format="polars", **rows)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise DataError(f"{path.name} is damaged, or is not a {path.suffix} file. Export it again.") from error
    # Labels on only some values mark special codes in a numeric column, which must stay numeric.
    return frame.with_columns(
        frame[name].replace_strict(labels, return_dtype=pl.String)
        for name, labels in metadata.variable_value_labels.items()
        if set(frame[name].drop_nulls().unique()) <= labels.keys()
    )
