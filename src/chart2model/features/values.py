"""A result's number, as features use it."""

import polars as pl

from chart2model.tables.settings import Limits

DIGITS = 12  # so that 0.3 over a limit of 0.1 is 3, and not just under it


def converted(value: pl.Expr) -> pl.Expr:
    """By the row's `slope` and `intercept`, if it has them."""
    changed = (value * pl.col("slope") + pl.col("intercept")).round_sig_figs(DIGITS)
    return pl.when((pl.col("slope") != 1) | (pl.col("intercept") != 0)).then(changed).otherwise(value)


def one_number(value: pl.Expr, limits: Limits) -> pl.Expr:
    """What stands for a bound such as <5, where a summary needs a number."""
    comparator = pl.col("comparator").fill_null(0)
    if limits == "half":
        return pl.when(comparator < 0).then(value / 2).otherwise(value)
    return pl.when(comparator == 0).then(value) if limits == "missing" else value
