"""The last day of the records, until which a patient with no end of observation is followed."""

import datetime

import numpy as np
import polars as pl

from chart2model.records.account import Account

EPOCH = datetime.date(1970, 1, 1)
FIRST, LAST = (datetime.date(1900, 1, 1) - EPOCH).days, (datetime.date(2300, 1, 1) - EPOCH).days
LONGEST_SILENCE, MOST_STRAYS = 365, 0.001  # days; a share of the dated rows


class LastDay:
    """One mistyped year, or cover that is paid ahead, must not add years in which nothing can have been recorded."""

    def __init__(self) -> None:
        self._rows, self._ends = np.zeros((2, LAST - FIRST + 1), np.int64)

    def saw(self, dates: pl.Series, ends_of_periods: bool = False) -> None:
        days = dates.drop_nulls().to_physical().to_numpy()
        if len(days):
            days = days.clip(FIRST, LAST)
            tally = np.bincount(days - (first := days.min()))
            (self._ends if ends_of_periods else self._rows)[first - FIRST :][: len(tally)] += tally

    def settled(self, account: Account) -> datetime.date:
        rows, today = self._rows[:-1], (datetime.date.today() - EPOCH).days - FIRST
        # Where most dates lie ahead, they have been shifted to hide who the patients are, and the future is as any day.
        shifted = rows[today + 1 :].sum() > rows.sum() / 2
        possible = len(rows) if shifted else today + 1
        days = np.flatnonzero(rows[:possible])
        later = rows[days].sum() - rows[days].cumsum()
        before_strays = days[:-1][(np.diff(days) > LONGEST_SILENCE) & (later[:-1] <= MOST_STRAYS * rows.sum())]
        last = days.max(initial=0) if shifted or not len(before_strays) else before_strays[0]
        last = np.flatnonzero(self._ends[:possible]).max(initial=last)
        account.note("Rows dated in the future or long after the rest, past all follow-up", rows[last + 1 :].sum())
        return EPOCH + datetime.timedelta(int(last) + FIRST)
