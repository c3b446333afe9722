"""Columns of dates."""

import polars as pl

from chart2model.tables.settings import setting
from chart2model.tables.table import Table

TIME_OF_DAY = r"(?i)[T ]+\d{1,2}:\d{2}(?::\d{2}(?:[.,]\d+)?)?\s*(?:[ap]m)?\s*(?:Z|UTC|[-+]\d{2}:?\d{2})?$"
UNAMBIGUOUS = ("%Y %m %d", "%Y%m%d", "%d %B %Y", "%B %d %Y", "%d%B%Y", "%Y %B %d")
ORDERS = {"day-first": "%d %m %Y", "month-first": "%m %d %Y"}
DATE_LIKE = r"^(?:\d{4}[-/.]\d{1,2}[-/.]\d{1,2}|\d{1,2}[-/.]\d{1,2}[-/.]\d{2,4}|\d{1,2}[- ]?[A-Za-z]{3,9}[- ]?\d{4})"


def looks_like_dates(table: Table, name: str) -> bool:
    return table.share_matching(name, DATE_LIKE) > 0.5


def read_dates(table: Table, name: str) -> pl.Series:
    """The column as dates. Day and month are told apart only by a cell that cannot be read the other way."""
    cells = table.text(name).str.replace(TIME_OF_DAY, "").str.replace_all(r"[-/.,\s]+", " ")
    short_year = ~cells.str.contains(r"\d{4}") & cells.str.contains(r"^\w+ \w+ \d{2}$")
    table.refuse(name, short_year, "a year of two digits, which leaves the century open,", "Write years in full.")
    dates = pl.select(pl.coalesce(_parse(cells, form) for form in UNAMBIGUOUS)).to_series()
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
    return readings[order].alias(name)


def _parse(cells: pl.Series, form: str) -> pl.Series:
    dates = cells.str.to_date(form, strict=False)
    return dates.set((dates.dt.year() < 1000).fill_null(False), None)
