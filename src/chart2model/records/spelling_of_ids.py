"""Notices ids that one file spells otherwise than another, as when a spreadsheet has dropped their leading zeros."""

import polars as pl

from chart2model.errors import DataError

MOST_COMPARED = 10_000  # of each part of a table


def loosely(ids: pl.Series) -> pl.Series:
    """
    >>> loosely(pl.Series(["007", "7.0", "A-7", "1,007"])).to_list()
    ['7', '7', 'a7', '1007']
    """
    bare = ids.cast(pl.String).str.to_lowercase().str.replace(r"[.,]0{1,2}\s*$", "").str.replace_all(r"[\W_]", "")
    return bare.str.strip_chars_start("0")


def refuse_respelled(source: str, unmatched: pl.Series, matched: pl.Series, loose_ids: pl.Series) -> None:
    """Refuses ids that are nearly those of patients who have no row. `matched` holds positions in `loose_ids`."""
    twins = loose_ids.is_in(loosely(unmatched.drop_nulls().head(MOST_COMPARED).unique()).implode()).arg_true()
    if not twins.is_in(matched.implode()).all():
        raise DataError(
            f"{source} has patient ids that match those of the records' patients only if leading zeros, case, "
            "punctuation or a final .0 are ignored. Export the ids of every table as text, and spelled alike."
        )
