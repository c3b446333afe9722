"""Reads an outcome of any type from a table."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Self

import numpy as np
import polars as pl
from pydantic import BeforeValidator, Field, model_validator

from chart2model.errors import DataError
from chart2model.fitting.arrays import Bools, Floats
from chart2model.models.document import Document
from chart2model.models.target import OutcomeType, Target
from chart2model.tables.labels import is_yes_or_no, label_key, quoted, read_labels, read_outcome
from chart2model.tables.numbers import holds_numbers, read_numbers
from chart2model.tables.table import Table

MOST_LEVELS = 20
MOST_CODES = 10  # numbers with more different values than this are a measurement


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Label = Annotated[str, BeforeValidator(lambda value: str(value) if isinstance(value, int | float) else value)]
Labels = Annotated[list[Label], BeforeValidator(_as_list)]
Horizon = Annotated[float, Field(gt=0)]


class OutcomeSection(Document):
    """The `[outcome]` table of a study file."""

    column: str
    event: Label | None = None
    label: str | None = None
    type: OutcomeType | None = None
    time: str | None = None
    horizon: Horizon | None = None
    other_horizons: list[Horizon] = Field(default_factory=list)
    competing: Labels = Field(default_factory=list)
    censored: Labels = Field(default_factory=list)
    levels: Labels = Field(default_factory=list)

    @model_validator(mode="after")
    def _is_of_one_type(self) -> Self:
        timed = self.horizon or self.other_horizons or self.competing or self.censored or self.type == "time-to-event"
        if (self.time or timed) and not (self.time and self.horizon):
            raise ValueError("a time to event needs both time, a column, and horizon, a number in the same units")
        if self.time and (self.levels or self.type not in (None, "time-to-event")):
            raise ValueError("an outcome with a time is a time to event. Remove type and levels")
        if self.levels and self.type in ("binary", "continuous"):
            raise ValueError(f'a {self.type} outcome has no levels. Remove levels, or use method = "ordinal"')
        if self.event and (self.levels or self.type in ("continuous", "ordinal", "multinomial")):
            raise ValueError("only a yes-or-no outcome, or a time to event, has an event. Remove it")
        return self

    @property
    def columns(self) -> list[str]:
        return [self.column, *([self.time] if self.time else [])]


@dataclass(frozen=True)
class ReadOutcome:
    target: Target
    values: Floats  # NaN where missing. For a time to event: 0 if censored, 1 for the event, 2 for a competing one
    time: Floats | None = None
    gaps: dict[str, Bools] = field(default_factory=dict)


def read_any_outcome(table: Table, asked: OutcomeSection) -> ReadOutcome:
    name = asked.column
    if asked.time:
        return _time_to_event(table, asked, asked.time)
    if asked.type in ("ordinal", "multinomial") or asked.levels:
        return _levels(table, asked)
    if asked.type == "continuous" or (not asked.type and not asked.event and is_measurement(table, name)):
        return ReadOutcome(Target(column=name, type="continuous", label=asked.label), read_numbers(table, name))
    outcome = read_outcome(table, name, asked.event)
    target = Target(column=name, event=outcome.event, non_event=outcome.non_event, label=asked.label)
    return ReadOutcome(target, outcome.values)


def is_measurement(table: Table, name: str) -> bool:
    counts = table.spellings(name)["count"]
    # A yes-or-no column with some stray values is still not a measurement.
    varied = len(counts) > MOST_CODES and int(counts.top_k(2).sum()) < 0.9 * int(counts.sum())
    return varied and holds_numbers(table, name)


def _time_to_event(table: Table, asked: OutcomeSection, time: str) -> ReadOutcome:
    name, labels = asked.column, read_labels(table, asked.column)
    if len(labels.levels) <= 2 and not asked.competing and not asked.censored:
        outcome = read_outcome(table, name, asked.event)
        status, event, censored = outcome.values, outcome.event, outcome.non_event
    else:
        event = asked.event or "1"
        named = [event, *asked.competing, *asked.censored]
        places = labels.positions_in(named)
        rest = [labels.levels[int(code)] for code in np.unique(labels.codes[places < 0])]
        competing = (places > 0) & (places <= len(asked.competing))
        # Where no row has the competing event, the label left over may be that event, spelled otherwise.
        may_be_left = not asked.censored and (competing.any() or is_yes_or_no(rest))
        if not asked.event or len(set(map(label_key, named))) < len(named) or len(rest) > may_be_left:
            raise DataError(
                f'{table.source}, column "{name}" holds {", ".join(map(quoted, sorted(labels.levels)[:6]))}. Say what '
                "each means, once: event = ..., competing = [...] and censored = [...] under [outcome], or --event, "
                "--competing and --censored. If rows have the others, one label may be left over to mean censored."
            )
        status = np.where(np.isnan(places), np.nan, (places == 0) + 2 * competing)
        censored = next(iter([*asked.censored, *rest]), None)
    times = read_numbers(table, time)
    table.refuse(time, pl.Series(times < 0), "a negative time", "Follow-up is counted from the moment of prediction.")
    target = Target(
        **asked.model_dump(include={"column", "label", "time", "horizon", "other_horizons", "competing", "censored"}),
        type="time-to-event",
        event=event,
        non_event=censored,
    )
    return ReadOutcome(target, status, times, {"no time": np.isnan(times)})


def _levels(table: Table, asked: OutcomeSection) -> ReadOutcome:
    name, labels = asked.column, read_labels(table, asked.column, keep=asked.levels)
    levels, kind = asked.levels or labels.levels, asked.type or "ordinal"
    if not 3 <= len(levels) <= MOST_LEVELS:
        raise DataError(
            f'{table.source}, column "{name}" has {len(levels):,} levels, and a {kind} model needs 3 to {MOST_LEVELS}. '
            'Use method = "logistic" for two, and "linear" for a measurement.'
        )
    if not asked.levels:
        try:
            levels = sorted(levels, key=lambda level: float(label_key(level)))
        except ValueError:
            if kind == "ordinal":
                raise DataError(
                    f'{table.source}, column "{name}": nothing gives the order of {", ".join(map(quoted, levels))}. '
                    "List them from lowest to highest, with levels = [...] under [outcome]."
                ) from None
    positions = labels.positions_in(levels)
    problem = f"a level that is not one of {', '.join(map(quoted, levels))}"
    table.refuse(name, pl.Series(positions < 0), problem, "Recode the cells, or list every level under [outcome].")
    return ReadOutcome(Target(column=name, type=kind, label=asked.label, levels=levels), positions)
