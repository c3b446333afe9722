"""Columns of numbers, in the ways that people spell them."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from chart2model.tables.settings import Decimal, setting
from chart2model.tables.table import MISSING_MARKS, Table, remembered, without

LIMIT = r"^(?:<=?|>=?|≤|≥)\s*"
NUMBER_LIKE = r"^(?:<=?|>=?|≤|≥)?\s*[-+−–]?[.,]?[0-9][0-9.,'’\s]*(?:[eE][-+]?[0-9]+)?\s*%?$"
EITHER_MARK = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"  # 1,234 and 1.234
GROUPING_MARK = {".": ",", ",": "."}
# Missing among numbers, though each could name a category. "None" is not here: among counts it may mean zero.
NOT_A_VALUE = ("-", "--", "—", "?")
LARGEST_NUMBER = 1e30  # beyond it lie other programs' codes for a missing value, which overflow every fitter
FIRST_CELLS = 1000  # enough to tell most columns that are not plain numbers


def read_numbers(table: Table, name: str) -> NDArray[np.float64]:
    """The column as floats, with NaN where a value is missing. Any other cell that is not a number is an error."""
    values = plain_numbers(table, name)
    if values is None or _dots_may_group(table, table.column(name)):
        values = table.by_spelling(name, lambda own: _parse(own, name, table))
    numbers = values.to_numpy()
    if (vast := (numbers > LARGEST_NUMBER) | (numbers < -LARGEST_NUMBER)).any():
        problem = f"a value that is infinite, or beyond {LARGEST_NUMBER:g},"
        table.refuse(name, pl.Series(vast), problem, "Correct the value, or leave the cell empty.")
    if not table.settings.missing:
        return numbers
    codes = pl.Series(table.settings.missing, dtype=pl.String).cast(pl.Float64, strict=False).drop_nulls()
    return np.where(np.isin(numbers, codes.to_numpy()), np.nan, numbers)


@remembered
def plain_numbers(table: Table, name: str) -> pl.Series | None:
    """The quick way: the column as floats, if every cell is missing or a number as a program would write it."""
    column = table.column(name)
    if column.dtype == pl.Boolean or (column.dtype.is_numeric() and column.dtype != pl.Float32):
        return column.cast(pl.Float64)
    cells = column.cast(pl.String)  # a short float too: widened as it stands, 1.2 would exceed 1.2
    for part in (cells.head(FIRST_CELLS), cells) if len(cells) > FIRST_CELLS else (cells,):
        values = part.cast(pl.Float64, strict=False)
        if values.null_count() > part.null_count():
            others = part.filter(values.is_null()).drop_nulls().unique()
            if not all(cell.strip().lower() in (*MISSING_MARKS, *NOT_A_VALUE) for cell in others):
                return None
    return values


@remembered
def holds_numbers(table: Table, name: str) -> bool:
    """Whether at least half of a column's filled cells look like numbers."""
    plain = plain_numbers(table, name)
    if plain is not None and not table.settings.missing and table.column(name).dtype != pl.Boolean:
        return bool(np.isfinite(plain.to_numpy()).any())
    text, counts = table.spellings(name)
    alike = without(text, NOT_A_VALUE).str.contains(NUMBER_LIKE)
    numbers, others = int(counts.filter(alike).sum()), int(counts.filter(~alike).sum())
    return numbers > 0 and numbers >= others


@remembered
def looks_like_codes(table: Table, name: str) -> bool:
    """Whether it holds only digits, and some have leading zeros."""
    column, plain = table.column(name), plain_numbers(table, name)
    if column.dtype.is_numeric() or (plain is not None and (np.modf(plain.head(FIRST_CELLS).to_numpy())[0] > 0).any()):
        return False
    if plain is not None and not column.cast(pl.String).str.contains(r"^0\d").any():
        return False
    cells = table.spellings(name)["text"]
    return bool(cells.str.contains(r"^0\d+$").any() and cells.str.contains(r"^\d+$").all())


def _dots_may_group(table: Table, column: pl.Series) -> bool:
    if column.dtype.is_numeric() or (table.settings.decimal != "," and table.separator in (",", None)):
        return False
    return bool(column.cast(pl.String).str.contains(".", literal=True).any())


def _parse(table: Table, name: str, whole: Table) -> pl.Series:
    cells = without(table.text(name), NOT_A_VALUE)
    table.refuse(
        name,
        ~cells.str.contains(NUMBER_LIKE),
        "text among the numbers",
        'Correct the cells. If the text means "missing", list it in missing = [...] in the study file, or pass '
        "--missing. If the column is a predictor that holds categories, list it in categorical = [...].",
    )
    digits = _bare_digits(cells)
    decimal = _decimal_mark(table, name, digits, whole)
    if decimal == "," and table.spells_numbers:
        problem, fix = "a point that could be a decimal mark or could group thousands", "Store them all as numbers."
        table.refuse(name, digits.str.contains(EITHER_MARK) & digits.str.contains(".", literal=True), problem, fix)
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


@remembered
def _marks_anywhere(table: Table) -> list[Decimal]:
    top = table.cells.head(FIRST_CELLS).select(pl.col(pl.String))
    return _marks_in_evidence(pl.concat(top.get_columns()).unique().str.strip_chars()) if top.width else []


def _decimal_mark(table: Table, name: str, digits: pl.Series, whole: Table) -> Decimal:
    if table.settings.decimal:
        return table.settings.decimal
    if own := _marks_in_evidence(digits):
        return own[0]
    doubtful = digits.str.contains(EITHER_MARK)
    if not doubtful.any():
        return "."
    elsewhere = _marks_anywhere(whole)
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
