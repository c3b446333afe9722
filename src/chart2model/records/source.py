"""What a reader of one format provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar, Literal

import polars as pl
from pydantic import Field

from chart2model.records.account import Account
from chart2model.records.section import Section
from chart2model.records.systems import system_name, translated
from chart2model.tables.settings import DateOrder, Decimal, ReadSettings

Part = tuple[str, pl.DataFrame]  # some rows, with the name of the table that they came from
Format = Literal["plain", "omop", "fhir", "meds", "sentinel"]

# An event's columns that make its kind. A reader may put anything in them that its `describe` can read.
LABELS = ("system", "code", "other_codes", "unit", "result")


class RecordSettings(Section):
    """How to read one site's records."""

    format: Format | None = None
    columns: dict[str, dict[str, str]] = Field(default_factory=dict)  # by table: our name, and the site's
    names: dict[str, str] = Field(default_factory=dict)  # of tables: ours, and the site's
    tables: dict[str, dict[str, str]] = Field(default_factory=dict)  # more tables of events, and what each lacks
    systems: dict[str, str] = Field(default_factory=dict)  # the site's name for a code system, and the usual one
    date_order: DateOrder | None = None
    decimal: Decimal | None = None
    missing: list[str] = Field(default_factory=list)

    @property
    def read_settings(self) -> ReadSettings:
        return ReadSettings(decimal=self.decimal, date_order=self.date_order, missing=tuple(self.missing))


class Source(ABC):
    """Its frames have the columns in `frames.py`, or some of them, with `patient_id` in place of `patient`.

    Events have `LABELS` in place of `kind`. They may name their `visit`, and be marked `at_discharge` if, during
    a stay, they are dated at admission although they are coded afterwards.
    """

    format: ClassVar[str]

    def __init__(self, settings: RecordSettings, scratch: Path) -> None:
        self.settings, self.scratch, self.account = settings, scratch, Account(self.format)

    @abstractmethod
    def patients(self) -> Part:
        """Called first."""

    @abstractmethod
    def events(self) -> Iterator[Part]: ...

    def periods(self) -> Iterator[Part]:
        yield from ()

    def notes(self) -> Iterator[Part]:
        yield from ()

    def save_vocabulary(self, folder: Path) -> None:  # noqa: B027
        """For formats that bring a hierarchy."""

    def describe(self, kinds: pl.DataFrame, folder: Path) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The kinds with readable units and results, and their codings: `kind`, `system` and `code`."""
        return kinds, kinds.select("kind", "code", system=self.system_names(kinds["system"]))

    def system_names(self, spellings: pl.Series) -> pl.Series:
        own = {spelling.strip().casefold(): usual for spelling, usual in self.settings.systems.items()}
        return translated(spellings, lambda spelling: system_name(own.get(spelling.strip().casefold(), spelling)))
