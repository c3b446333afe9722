"""Observed against expected events, by provider and over calendar time."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from chart2model.cores import cached_property
from chart2model.errors import StudyError
from chart2model.exports import ShownAsReport
from chart2model.fitting.arrays import Bools, Floats, Ints
from chart2model.fitting.totals import totals_by
from chart2model.metrics.assessment import Topic
from chart2model.metrics.disclosure import hidden_rows, is_small
from chart2model.metrics.metric import metrics_frame
from chart2model.metrics.predictions import Predictions
from chart2model.metrics.ratios import MOST_PERIODS, Alarm, Ratios, drift_alarm
from chart2model.models.rows import Rows
from chart2model.tables.dates import read_dates
from chart2model.tables.numbers import read_numbers
from chart2model.tables.read import Data, read_table
from chart2model.tables.settings import ReadSettings
from chart2model.tables.table import Table
from chart2model.validation.topics.groups import Grouping

MOST_PROVIDERS = 20_000
WARNING, ALARM = 0.95, 0.998
EVENTS_A_PERIOD, PERIODS_WANTED = 15, 60


def ratios_of(rows: Rows, risk: Floats, group: Ints, names: list[str]) -> Ratios:
    """For a time to event, censoring is allowed for within each group, since late periods have less follow-up."""
    if not rows.follow_up:
        return Ratios.of(Predictions.of(rows.outcome, risk, rows.sampling), group, names)
    weight = np.zeros(len(rows))
    for _, index in Grouping("", names, group).members():
        if len(index) and (own := rows.observed.take(index)).reaches_horizon:
            weight[index] = own.weight
    known = np.flatnonzero(weight)
    if not len(known):
        raise StudyError("No group is followed to the horizon. Choose an earlier one.")
    sampling = rows.sampling.take(known)
    sampling = replace(sampling, weight=weight[known] * (1 if sampling.weight is None else sampling.weight))
    ratios = Ratios.of(Predictions.of(rows.observed.cases[known], risk[known], sampling), group[known], names)
    # Those censored early are expected to have events too, and the weights scale the known rows up to them.
    scale = float(rows.sampling.mass[known] @ weight[known]) / len(known)
    expected = totals_by(group, rows.sampling.mass * risk, len(names)) * (ratios.expected > 0)
    return replace(ratios, observed=ratios.observed * scale, expected=expected, variance=ratios.variance * scale**2)


def _hidden(ratios: Ratios) -> Bools:
    return is_small(np.ceil(ratios.observed).astype(np.intp)) if ratios.counts is None else hidden_rows(ratios.counts)


@dataclass(frozen=True)
class Providers(Topic, ShownAsReport):
    key = "providers"

    ratios: Ratios

    @property
    def hidden(self) -> Bools:
        return _hidden(self.ratios)

    @cached_property
    def signals(self) -> Ints:
        """2 or -2 beyond the funnel's 99.8% limits, and 1 or -1 beyond its 95% limits."""
        return self.ratios.outside(WARNING) + self.ratios.outside(ALARM)

    @property
    def worries(self) -> list[str]:
        if len(self.ratios.names) < 10 or (spread := self.ratios.overdispersion) < 1.5:
            return []
        return [
            f"Providers differ {spread:.1f} times more than chance allows, so the funnel's limits are too narrow. "
            "The risks probably miss part of the case mix."
        ]

    def to_frame(self) -> pl.DataFrame:
        ratios = metrics_frame(dict(zip(self.ratios.names, self.ratios.ratios, strict=True)))
        return ratios.rename({"metric": "provider"}).with_columns(signal=self.signals)

    def to_json(self, shareable: bool) -> dict[str, Any]:
        rows = self.ratios.to_list(self.hidden if shareable else None)
        each = [
            row | {"signal": int(signal)} if "ratio" in row else row
            for row, signal in zip(rows, self.signals, strict=True)
        ]
        return {"overdispersion": self.ratios.overdispersion, "each": each}


def provider_ratios(
    data: Data, observed: str, expected: str, provider: str, settings: ReadSettings | None = None
) -> Providers:
    """Standardised outcome ratios from a table of observed and expected totals. A provider's rows are added up."""
    table = read_table(data, settings, [observed, expected, provider])
    grouping, totals = Grouping.read(table, provider, MOST_PROVIDERS), []
    for name in (observed, expected):
        values = read_numbers(table, name)
        table.refuse(name, pl.Series(~(values >= 0)), "a missing or negative number", "Give every row its total.")
        table.refuse(name, pl.Series(values > 1e12), "a number over a million million", "Give counts of events.")
        totals.append(totals_by(grouping.codes, values))
    if len(grouping.names) > 3:
        is_total = np.all([np.isclose(2 * each, each.sum(), rtol=2e-3) for each in totals], axis=0)[grouping.codes]
        table.refuse(provider, pl.Series(is_total), "the total of all the other providers", "Delete that row.")
    return Providers(Ratios.of_totals(grouping.names, *totals))


@dataclass(frozen=True)
class OverTime(Topic):
    key = "over_time"

    periods: Ratios
    alarm: Alarm | None

    @classmethod
    def of(cls, rows: Rows, risk: Floats, dates: pl.Series, seed: int) -> "OverTime":
        """By month, quarter or year: the shortest that expects enough events in each period."""
        months = (dates.dt.year().cast(pl.Int64) * 12 + dates.dt.month() - 1).to_numpy()
        wanted = min(PERIODS_WANTED, risk.sum() / EVENTS_A_PERIOD)
        length = next((each for each in (1, 3) if len(np.unique(months // each)) <= max(wanted, 4)), 12)
        starts, period = np.unique(months // length * length, return_inverse=True)
        if not 1 < len(starts) <= MOST_PERIODS:
            raise StudyError(
                f'The dates in "{dates.name}" must span more than one month, and at most {MOST_PERIODS} years.'
            )
        forms = {1: "{0}-{1:02}", 3: "{0} Q{2}", 12: "{0}"}
        names = [forms[length].format(start // 12, start % 12 + 1, start % 12 // 3 + 1) for start in starts]
        periods = ratios_of(rows, risk, period, names)
        return cls(periods, drift_alarm(periods, seed))

    @property
    def hidden(self) -> Bools:
        return _hidden(self.periods)

    @property
    def worries(self) -> list[str]:
        if self.alarm is None:
            return []
        first, last = (self.periods.names[each] for each in (self.alarm.first, self.alarm.last))
        span = f"in {last}" if first == last else f"from {first} to {last}"
        return [f"Calibration alarm: {span} there were {self.alarm.ratio:.2f} times as many events as predicted."]

    def to_json(self, shareable: bool) -> dict[str, Any]:
        names = self.periods.names
        alarm = self.alarm and asdict(self.alarm) | {"first": names[self.alarm.first], "last": names[self.alarm.last]}
        return {"alarm": alarm, "periods": self.periods.to_list(self.hidden if shareable else None)}


def index_dates(table: Table, name: str) -> pl.Series:
    dates = read_dates(table, name)
    table.refuse(name, dates.is_null(), "no date", "Give every row its date.")
    return dates
