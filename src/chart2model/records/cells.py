"""The columns of records, typed by their role. Odd spellings are worked out once each, and not once for each row."""

import datetime
from collections.abc import Callable
from dataclasses import replace

import polars as pl

from chart2model.records.frames import COMPARATORS, SETTING
from chart2model.records.systems import setting_name, translated
from chart2model.tables.dates import read_dates
from chart2model.tables.labels import label_key
from chart2model.tables.numbers import LIMIT, NUMBER_LIKE, read_numbers
from chart2model.tables.table import Table

SEXES = {
    **dict.fromkeys(("f", "female", "woman", "w", "8532"), "female"),
    **dict.fromkeys(("m", "male", "man", "8507"), "male"),
}
FULL_WIDTH = {chr(ord(plain) + 0xFEE0): plain for plain in "0123456789.,<>=+-%"}
EXACT_IN_A_FLOAT = 2**53
WITH_UNIT = r"^([<>=≤≥\s-]*[\d.,]+)\s*([\p{L}]+/[\p{L}]+|[kmµu]?g|lbs?|[cm]m|mmHg)$"
ISO_TIME = r"^\d{4}-\d\d-\d\d(?:[T ]\d\d?:\d\d|$)"
# The hour is not the end of the year in SAS's 31JAN2024:10:30:00.
CLOCK = r"(?i)(?:^|\D)(?P<h>\d{1,2}):(?P<m>\d\d)(?::(?P<s>\d\d))?(?:\.\d+)?\s*(?P<half>[ap]m)?"
FOUR_DIGIT_YEARS = (-354_285, 2_932_896)  # in days from 1970
LONGEST_RESULT = 40
OPEN_ENDED_YEAR, EMPTY_DATE = 9000, datetime.date(1900, 1, 1)
LONGEST_SUPPLY = 100_000  # days


def exact_text(table: Table, name: str) -> pl.Series:
    """For codes and ids. Only an empty cell is missing, and a whole number never gains a ".0"."""
    column = table.column(name)
    if column.dtype.is_float():
        limit = 2**24 if column.dtype == pl.Float32 else EXACT_IN_A_FLOAT
        column = column.fill_nan(None)
        table.refuse(name, column.abs() > limit, "a number too long to have been stored exactly", "Export it as text.")
        if (column == column.floor()).all():
            column = column.cast(pl.Int64)
    if column.dtype.is_integer():
        return column.cast(pl.String)
    text = column.cast(pl.String).str.strip_chars()
    empty = text.str.len_bytes() == 0
    return text.set(empty.fill_null(False), None) if empty.any() else text


def ids(table: Table, name: str) -> pl.Series:
    """The column's ids, without the ".0" that a data frame with gaps writes after whole numbers."""
    text = exact_text(table, name)
    if not table.column(name).dtype.is_numeric() and text.head(100).str.ends_with(".0").all():
        return text.str.strip_suffix(".0") if text.str.contains(r"^-?\d+\.0$").all() else text
    return text


def event_ids(table: Table, name: str) -> pl.Series:
    """As `ids`, but quicker: whole numbers stay numbers, and padding stays until an id fails to match."""
    column = table.column(name)
    if column.dtype == pl.String and not column.head(100).str.contains(".0", literal=True).any():
        return column
    return column.cast(pl.Int64) if column.dtype.is_signed_integer() else ids(table, name)


def labels(table: Table, name: str) -> pl.Series:
    """As `exact_text`, but padding stays: it is taken off once for each kind of event."""
    column = table.column(name)
    return column if column.dtype == pl.String else exact_text(table, name)


def refuse_numeric_icd9(table: Table, name: str, systems: Callable[[], pl.Series]) -> None:
    """As numbers, 250.00 and 250.0 are both 250, and 0389 is 389."""
    if (numbers := table.stored_as_numbers(name)) is not None:
        problem = "an ICD-9 code that is stored as a number, and so has lost any zeros at its ends,"
        fix = "Format the column as text, and enter or export the codes again."
        table.refuse(name, numbers & systems().is_in(["ICD9", "ICD9PROC"]), problem, fix)


def dates(table: Table, name: str) -> pl.Series:
    """The calendar day as it is written, whatever the time zone."""
    column = table.column(name)
    if column.dtype in (pl.Date, pl.Datetime, pl.Null):
        return column.dt.date() if column.dtype == pl.Datetime else column.cast(pl.Date)
    if column.dtype == pl.String and (not (timed := _has_times(column)) or column.str.contains(ISO_TIME).all()):
        days = (column.str.slice(0, 10) if timed else column).str.to_date("%Y-%m-%d", strict=False, cache=False)
        if days.null_count() == column.null_count() and days.to_physical().is_between(*FOUR_DIGIT_YEARS).all():
            return days
    return read_dates(table, name)


def _has_times(text: pl.Series) -> bool:
    """Whether any cell may be more than a date. Lengths are stored, so this is quick."""
    return bool(text.str.len_bytes().ne(len("2024-01-31")).any())


def end_dates(table: Table, name: str) -> pl.Series:
    """A date such as 9999-12-31 stands for no end. So does 1900-01-01 or earlier, as databases store an empty one."""
    days = dates(table, name)
    return days.set(((days.dt.year() >= OPEN_ENDED_YEAR) | (days <= EMPTY_DATE)).fill_null(False), None)


def seconds(table: Table, name: str) -> pl.Series | None:
    """The time of day, which orders the events of one day. None if the column has none."""
    column = table.column(name)
    if column.dtype in (pl.Datetime, pl.Time):
        return (column.dt.time().to_physical() // 10**9).cast(pl.Int32)
    if column.dtype != pl.String or not _has_times(column) or not column.str.contains(":", literal=True).any():
        return None
    return seconds_in(column)


def seconds_in(text: pl.Series) -> pl.Series:
    quick = text.str.slice(11, 8).str.to_time("%H:%M:%S", strict=False)
    if quick.null_count() == text.null_count() and not text.str.contains_any(["M", "m"]).any():
        return (quick.to_physical() // 10**9).cast(pl.Int32)
    parts = text.str.extract_groups(CLOCK)
    h, m, s = (pl.col(part).cast(pl.Int32) for part in "hms")
    half = pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_null()).then(h).otherwise(h % 12 + 12 * (half == "pm").cast(pl.Int32))
    return parts.struct.unnest().select(hour * 3600 + m * 60 + s.fill_null(0)).to_series().alias(text.name)


def results(table: Table, name: str) -> dict[str, pl.Series]:
    """A result's number as `value`, any `comparator` and `unit` around it, and text such as "positive" as `result`."""
    column = table.column(name)
    if column.dtype == pl.Float32:
        column = column.cast(pl.String)  # widened as it stands, 1.2 would exceed 1.2
    elif column.dtype.is_numeric() or column.dtype == pl.Null:
        return {"value": _finite(column.cast(pl.Float64))}
    column = column.cast(pl.String)
    plain = column.cast(pl.Float64, strict=False)
    dots_are_decimal = table.settings.decimal != "," and table.separator in (",", None)
    if plain.null_count() == column.null_count() and dots_are_decimal and not table.settings.missing:
        return {"value": _finite(plain)}
    distinct = table.filter(column.is_first_distinct())
    spellings = distinct.column(name).cast(pl.String)
    text = distinct.text(name).str.replace_many(FULL_WIDTH).str.replace_all(r"^=\s*|\s*%$", "")
    unit, text = text.str.extract(WITH_UNIT, 2), text.str.replace(WITH_UNIT, "${1}")
    numeric = text.str.contains(NUMBER_LIKE).fill_null(False)
    only_numbers = replace(
        distinct,
        names=[name, *[""] * distinct.cells.width],  # the other columns stay, since they may show the decimal mark
        cells=pl.DataFrame([text.set(~numeric, None).alias("\0"), *distinct.cells]),
        settings=replace(table.settings, limits="limit"),
    )
    found = {
        "value": pl.Series(read_numbers(only_numbers, name), nan_to_null=True),
        "comparator": comparators(text.str.extract(f"({LIMIT})").set(~numeric, None)),
        "result": short_results(text.set(numeric, None)),
        "unit": unit,
    }
    return {
        role: column.replace_strict(spellings, cells, return_dtype=cells.dtype)
        for role, cells in found.items()
        if role == "value" or cells.count()
    }


def _finite(values: pl.Series) -> pl.Series:
    odd = ~values.is_finite()
    return values.set(odd.fill_null(False), None) if odd.any() else values


def numbers(table: Table, name: str) -> pl.Series:
    return results(table, name)["value"]


def short_results(text: pl.Series) -> pl.Series:
    """Free text is no category, and would swell the catalogue."""
    free = (text.str.len_chars() > LONGEST_RESULT) | text.str.contains(r"\d.*\d")
    return text.str.to_lowercase().set(free.fill_null(False), None)


def sign_and_number(text: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
    """Of a text such as "<200", in a format that has one way of writing numbers."""
    parts = text.str.extract_groups(r"^\s*(<=?|>=?)?\s*(-?[0-9]{0,30}\.?[0-9]{1,30})\s*$").struct
    return parts[0], parts[1].cast(pl.Float64)


def comparators(text: pl.Series) -> pl.Series:
    words = {"LT": -2, "LE": -1, "GE": 1, "GT": 2}
    return text.str.strip_chars().str.to_uppercase().replace_strict(COMPARATORS | words, default=None).cast(pl.Int8)


def sexes(text: pl.Series) -> pl.Series:
    """Female, male or null. Digits are not read, since sites differ in what 1 means."""
    return translated(text, lambda spelling: SEXES.get(label_key(spelling)))


def care_settings(text: pl.Series) -> pl.Series:
    return translated(text, setting_name).cast(SETTING)


def supply_end(start: pl.Series, days: pl.Series) -> pl.Series:
    """The last day of a supply. Null if it is of no days, as when a claim is reversed."""
    whole = days.ceil().clip(0, LONGEST_SUPPLY).cast(pl.Int32)
    return (start.to_physical() + whole.set((whole < 1).fill_null(False), None) - 1).cast(pl.Date)
