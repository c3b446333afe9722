"""Columns of numbers, in the ways that people spell them."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from chart2model.tables.settings import Decimal, setting
from chart2model.tables.table import Table, without

LIMIT = r"^(?:<=?|>=?|≤|≥)\s*"
NUMBER_LIKE = r"^(?:<=?|>=?|≤|≥)?\s*[-+−–]?[.,]?[0-9][0-9.,'’\s]*(?:[eE][-+]?\d+)?\s*%?$"
EITHER_MARK = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"  # 1,234 and 1.234
GROUPING_MARK = {".": ",", ",": "."}
# Missing among numbers, though each could name a category. "None" is not here: among counts it may mean zero.
NOT_A_VALUE = ("-", "--", "—", "?")


def read_numbers(table: Table, name: str) -> NDArray[np.float64]:
    """The column as floats, with NaN where a value is missing. Any other cell that is not a number is an error."""
    column = table.column(name)
    is_text = not (column.dtype.is_numeric() or column.dtype == pl.Boolean)
    values = (column.cast(pl.String) if is_text else column).cast(pl.Float64, strict=False)
    if is_text and (values.null_count() > column.null_count() or _dots_may_group(table)):
        values = _parse(table, name)
    table.refuse(name, values.is_infinite(), "an infinite value", "Correct the value, or leave the cell empty.")
    codes = pl.Series(table.settings.missing, dtype=pl.String).cast(pl.Float64, strict=False).drop_nulls()
    numbers = values.to_numpy()
    return np.where(np.isin(numbers, codes.to_numpy()), np.nan, numbers) if len(codes) else numbers


def holds_numbers(table: Table, name: str) -> bool:
    """Whether at least half of a column's filled cells look like numbers."""
    spellings = table.spellings(name)
    cells = without(spellings["text"], NOT_A_VALUE)
    numbers, others = (
        int(spellings["count"].filter(cells.str.contains(NUMBER_LIKE) == wanted).sum()) for wanted in (True, False)
    )
    return numbers > 0 and numbers >= others


def _dots_may_group(table: Table) -> bool:
    return table.settings.decimal == "," or table.separator not in (",", None)


def _parse(table: Table, name: str) -> pl.Series:
    cells = without(table.text(name), NOT_A_VALUE)
    table.refuse(
        name,
        ~cells.str.contains(NUMBER_LIKE),
        "text among the numbers",
        'Correct the cells. If the text means "missing", list it in missing = [...] in the study file, or pass '
        "--missing. If the column is a predictor that holds categories, list it in categorical = [...].",
    )
    digits = _bare_digits(cells)
    decimal = _decimal_mark(table, name, digits)
    table.refuse(
        name,
        ~digits.str.contains(_spelled_with(decimal)),
        f'a number that cannot be read with "{decimal}" as the decimal mark',
        f"Use one decimal mark throughout. {setting('decimal', '.', ',')}",
    )
    plain = digits.str.replace_all(GROUPING_MARK[decimal], "", literal=True).str.replace(",", ".", literal=True)
    return _apply_limits(table, name, cells, _apply_percent(table, name, cells, plain))


def _bare_digits(cells: pl.Series) -> pl.Series:
    digits = cells.str.replace(LIMIT, "").str.replace("[−–]", "-").str.replace(r"\s*%$", "")
    grouped = digits.str.contains(r"^[-+]?\d{1,3}(?:[\s'’]\d{3})+(?:[.,]\d+)?$").fill_null(False)
    return digits.str.replace_all(r"[\s'’]", "").zip_with(grouped, digits)


def _spelled_with(decimal: str) -> str:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{GROUPING_MARK[decimal]}]\d{{3}})+)"
    return rf"^[-+]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?$"


def _marks_in_evidence(digits: pl.Series) -> list[Decimal]:
    """The decimal marks that some cell cannot be read without, the more frequent first."""
    point, comma = (digits.str.contains(_spelled_with(mark)) for mark in ".,")
    counts: dict[Decimal, int] = {".": int((point & ~comma).sum()), ",": int((comma & ~point).sum())}
    return sorted((mark for mark in counts if counts[mark]), key=lambda mark: -counts[mark])


def _decimal_mark(table: Table, name: str, digits: pl.Series) -> Decimal:
    if table.settings.decimal:
        return table.settings.decimal
    if own := _marks_in_evidence(digits):
        return own[0]
    doubtful = digits.str.contains(EITHER_MARK)
    if not doubtful.any():
        return "."
    elsewhere = {
        mark
        for column in table.cells.head(1000).select(pl.col(pl.String))
        for mark in _marks_in_evidence(column.str.strip_chars())
    }
    written = {mark for mark in ".," if digits.filter(doubtful).str.contains(mark, literal=True).any()}
    if written == {"."} and "," not in elsewhere and ("." in elsewhere or table.separator != ";"):
        return "."
    if written == {","} and "." not in elsewhere and ("," in elsewhere or table.separator == ";"):
        return ","
    table.refuse(
        name, doubtful, "a mark that could be a decimal mark or could group thousands", setting("decimal", ".", ",")
    )
    raise AssertionError("refuse() raises when any cell is doubtful")


def _apply_percent(table: Table, name: str, cells: pl.Series, plain: pl.Series) -> pl.Series:
    percent = cells.str.ends_with("%")
    if not percent.any():
        return plain.cast(pl.Float64)
    table.refuse(name, ~percent, "a number without a % sign, where others have one,", "Write them all one way.")
    return plain.cast(pl.Float64) / 100


def _apply_limits(table: Table, name: str, cells: pl.Series, values: pl.Series) -> pl.Series:
    limited = cells.str.contains(LIMIT).fill_null(False)
    match table.settings.limits:
        case "half":
            return (values / 2).zip_with(cells.str.contains("^[<≤]").fill_null(False), values)
        case "missing":
            return values.set(limited, None)
        case None:
            table.refuse(
                name,
                limited,
                "a limit such as <5 in place of a number",
                f"{setting('limits', 'limit', 'half', 'missing')} They read <5 as 5, as 2.5 and as missing.",
            )
    return values
