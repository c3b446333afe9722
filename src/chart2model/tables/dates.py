"""Columns of dates."""

import polars as pl

from chart2model.tables.numbers import plain_numbers
from chart2model.tables.settings import setting
from chart2model.tables.table import Table

TIME_OF_DAY = (
    r"(?i)[T :]+\d{1,2}:\d{2}(?::\d{2}(?:[.,]\d+)?)?\s*(?:[ap]m)?\s*(?:Z|UTC|[A-Z]{1,3}T|[-+]\d{2}(?::?\d{2})?)?$"
)
ORNAMENTS = r"(?i)^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+|(\d)(?:st|nd|rd|th)\b|\b(sep)t\b"
UNAMBIGUOUS = ("%Y %m %d", "%Y%m%d", "%d %B %Y", "%B %d %Y", "%d%B%Y", "%Y %B %d")
ORDERS = {"day-first": "%d %m %Y", "month-first": "%m %d %Y"}
# Digits that run together can be cut in only one way if every part has all of its digits.
RUN_TOGETHER = r"^(?:\d{1,7}|\d{9,})$|^\d+ \d+$"
FEWEST_SWAPPED = 3  # fewer dates may all be up to the 12th by chance
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE_LIKE = (
    r"(?i)^(?:[a-z]{3,6}day,? )?(?:\d{4}[-/.]\d{1,2}[-/.]\d{1,2}|\d{1,2}[-/.]\d{1,2}[-/.]\d{2,4}"
    rf"|\d{{1,2}}(?:st|nd|rd|th)?[- ]?(?:[a-z]{{3,9}}[- ]?\d{{4}}|{MONTH}[- ]?\d\d)|{MONTH} +\d{{1,2}}[a-z,]* \d{{4}})"
)


def looks_like_dates(table: Table, name: str) -> bool:
    """Whether most of its filled cells do."""
    if plain_numbers(table, name) is not None:
        return False
    text, counts = table.spellings(name)
    return 2 * int(counts.filter(text.str.contains(DATE_LIKE)).sum()) > int(counts.sum())


def read_dates(table: Table, name: str) -> pl.Series:
    """The column as dates. Day and month are told apart only by a cell that cannot be read the other way."""
    column = table.column(name)
    return column if column.dtype == pl.Date else table.by_spelling(name, lambda own: _dates(own, name))


def _dates(table: Table, name: str) -> pl.Series:
    cells = table.text(name).str.replace(TIME_OF_DAY, "").str.replace_all(ORNAMENTS, "${1}${2}")
    cells = cells.str.replace_all(r"[-/.,\s]+", " ")
    short_year = ~cells.str.contains(r"\d{4}") & cells.str.contains(r"^\w+ \w+ \d{2}$")
    table.refuse(name, short_year, "a year of two digits, which leaves the century open,", "Write years in full.")
    fix = "If a spreadsheet has stored its dates as numbers, format them as dates. Write dates as 2024-01-31."
    table.refuse(name, cells.str.contains(RUN_TOGETHER), "a number and no date", fix)
    dates = pl.repeat(None, len(cells), dtype=pl.Date, eager=True)
    for form in UNAMBIGUOUS:
        dates = dates.fill_null(_parse(cells, form))
        if dates.null_count() == cells.null_count():
            return dates.alias(name)
    readings = {order: dates.fill_null(_parse(cells, form)) for order, form in ORDERS.items()}
    best = min(readings, key=lambda order: readings[order].null_count())
    order = table.settings.date_order or best
    table.refuse(
        name,
        readings[order].is_null() & cells.is_not_null(),
        f"something that is not a {order} date" if readings[order].null_count() < dates.null_count() else "no date",
        "Write dates as 2024-01-31.",
    )
    day_first, month_first = readings.values()
    if table.settings.date_order is None and day_first.null_count() == month_first.null_count():
        problem = "a date that can be read either day-first or month-first"
        table.refuse(name, day_first != month_first, problem, setting("date_order", *ORDERS))
    _refuse_half_converted(table, name, dates, readings[order])
    return readings[order].alias(name)


def _refuse_half_converted(table: Table, name: str, converted: pl.Series, every: pl.Series) -> None:
    """A spreadsheet that expects the other order swaps each day and month that it can, and leaves the rest as text."""
    as_text, day = converted.is_null() & every.is_not_null(), converted.dt.day()
    swappable = converted.filter(day != converted.dt.month()).n_unique()
    if swappable >= FEWEST_SWAPPED and (day <= 12).all() and (every.filter(as_text).dt.day() > 12).all():
        problem = "a spreadsheet seems to have swapped day and month wherever it could, and left the date as text"
        table.refuse(name, as_text, problem, "Export the dates again from their source, as 2024-01-31.")


def _parse(cells: pl.Series, form: str) -> pl.Series:
    dates = cells.str.to_date(form, strict=False)
    return dates.set((~dates.dt.year().is_between(1000, 9999)).fill_null(False), None)
