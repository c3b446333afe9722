"""The OMOP Common Data Model, versions 5.3 and 5.4. Nothing that is read differs between them."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from chart2model.records import cells
from chart2model.records.folder import Tables
from chart2model.records.omop_codes import describe_kinds
from chart2model.records.source import Part, RecordSettings, Source
from chart2model.records.vocabulary import Vocabulary, save_vocabulary
from chart2model.tables.numbers import read_numbers
from chart2model.tables.table import Table


class Domain(NamedTuple):
    prefix: str  # of its concept and source columns
    date: str
    others: tuple[str, ...] = ()


RESULT = ("value_as_number", "value_as_concept_id", "unit_concept_id", "unit_source_value")
DOMAINS = {
    "visit_occurrence": Domain("visit", "visit_start_date", ("visit_end_date",)),
    "condition_occurrence": Domain("condition", "condition_start_date", ("condition_status_concept_id",)),
    "drug_exposure": Domain("drug", "drug_exposure_start_date", ("drug_exposure_end_date", "days_supply")),
    "procedure_occurrence": Domain("procedure", "procedure_date"),
    "device_exposure": Domain("device", "device_exposure_start_date"),
    "measurement": Domain("measurement", "measurement_date", (*RESULT, "operator_concept_id", "range_high")),
    "observation": Domain("observation", "observation_date", (*RESULT, "value_as_string")),
    "death": Domain("cause", "death_date"),
}
BIRTH = ("year_of_birth", "month_of_birth", "day_of_birth", "birth_datetime")
PERSON = ("person_id", "person_source_value", "gender_concept_id", "gender_source_value", *BIRTH)
GROUPS = {"race": "race_concept_id", "ethnicity": "ethnicity_concept_id", "site": "care_site_id"}
GROUP_NAMES = {
    "8527": "white",
    "8516": "black",
    "8515": "asian",
    "8657": "american indian or alaska native",
    "8557": "pacific islander",
    "38003563": "hispanic",
    "38003564": "not hispanic",
}
PERIOD = ("person_id", "observation_period_start_date", "observation_period_end_date")
NOTE = ("note_id", "person_id", "note_date", "note_text", "note_title", "note_source_value", "note_class_concept_id")
OPERATORS = {"4171756": -2, "4171754": -1, "4171755": 1, "4172704": 2}
ON_ADMISSION = ("32890", "32901", "32907", "4203942")  # statuses of a diagnosis that was made at the door


def _text(table: Table, name: str) -> pl.Series:
    return cells.ids(table, name) if table.has(name) else pl.repeat(None, len(table), dtype=pl.String, eager=True)


def _concept(table: Table, name: str) -> pl.Series:
    """Null where unmapped."""
    text = _text(table, name)
    return text.set(text.is_in(["0", "NULL", "NA"]).fill_null(False), None)


def _part_of_date(table: Table, name: str, most: int) -> pl.Series:
    """Some sites write 0 where it is not known."""
    parts = pl.Series(read_numbers(table, name) if table.has(name) else np.zeros(len(table)), nan_to_null=True)
    wrong = (parts != parts.floor()) | ~parts.is_between(0, most)
    table.refuse(name, wrong, f"something other than a whole number up to {most}", "Correct it, or leave it empty.")
    return parts.cast(pl.Int32).replace(0, None)


class Omop(Source):
    format = "OMOP"

    def __init__(self, tables: Tables, settings: RecordSettings, scratch: Path) -> None:
        super().__init__(settings, scratch)
        self.tables = tables

    def _parts(self, name: str, columns: tuple[str, ...]) -> Iterator[Table]:
        for table in self.tables.parts(name, columns):
            self.account.count(name, len(table))
            yield table

    def patients(self) -> Part:
        parts = [self._people(table) for table in self._parts("person", (*PERSON, *GROUPS.values()))]
        deaths = [
            pl.DataFrame({"patient_id": cells.ids(table, "person_id"), "death_date": cells.dates(table, "death_date")})
            for table in self._parts("death", _columns(DOMAINS["death"]))
        ]
        people = pl.concat(parts) if parts else pl.DataFrame()
        if parts and deaths:
            people = people.join(pl.concat(deaths).group_by("patient_id").min(), on="patient_id", how="left")
        return "person", people

    def _people(self, table: Table) -> pl.DataFrame:
        year, month, day = (_part_of_date(table, name, most) for name, most in zip(BIRTH, (9999, 12, 31), strict=False))
        written = pl.format(
            "{}-{}-{}", year, month.fill_null(7), day.fill_null(1 + 14 * month.is_not_null().cast(pl.Int32))
        )
        birth = pl.select(written.str.to_date("%Y-%m-%d", strict=False)).to_series()
        exact = day.is_not_null()
        if table.has("birth_datetime"):
            given = cells.dates(table, "birth_datetime")
            birth, exact = birth.zip_with(exact, given).fill_null(birth), exact | given.is_not_null()
        self.account.note(
            "Patients born on an unrecorded day, taken as the middle of the month or year", (~exact).sum()
        )
        return pl.DataFrame(
            {
                "patient_id": cells.ids(table, "person_id"),
                "birth_date": birth,
                "sex": _concept(table, "gender_concept_id").fill_null(_text(table, "gender_source_value")),
                "other_ids": _text(table, "person_source_value").reshape((-1, 1)).arr.to_list(),
                **{role: _concept(table, name) for role, name in GROUPS.items()},
            }
        ).with_columns(pl.col("race", "ethnicity").replace(GROUP_NAMES))

    def periods(self) -> Iterator[Part]:
        person, start, end = PERIOD
        for table in self._parts("observation_period", PERIOD):
            columns = {"start_date": cells.dates(table, start), "end_date": cells.end_dates(table, end)}
            yield "observation_period", pl.DataFrame({"patient_id": cells.ids(table, person), **columns})

    def events(self) -> Iterator[Part]:
        for name, domain in DOMAINS.items():
            read = self.tables.parts if name == "death" else self._parts  # deaths were counted with the patients
            for table in read(name, _columns(domain)):
                events = _events(table, domain)
                yield name, events.drop_nulls("code") if name == "death" else events

    def notes(self) -> Iterator[Part]:
        for table in self._parts("note", NOTE):
            title = _text(table, "note_title").fill_null(_text(table, "note_source_value"))
            columns = {
                "note_id": cells.ids(table, "note_id"),
                "patient_id": cells.ids(table, "person_id"),
                "date": cells.dates(table, "note_date"),
                "note_type": title.fill_null(_concept(table, "note_class_concept_id")),
                "text": table.column("note_text").cast(pl.String),
            }
            yield "note", pl.DataFrame(columns)

    def save_vocabulary(self, folder: Path) -> None:
        used = {*save_vocabulary(self.tables, folder), *DOMAINS, "person", "observation_period", "note"}
        self.account.unused = [name for name in self.tables.names if name not in used]

    def describe(self, kinds: pl.DataFrame, folder: Path) -> tuple[pl.DataFrame, pl.DataFrame]:
        return describe_kinds(kinds, Vocabulary(folder), self.account)


def _columns(domain: Domain) -> tuple[str, ...]:
    codes = (f"{domain.prefix}_{name}" for name in ("concept_id", "source_concept_id", "source_value"))
    return ("person_id", "visit_occurrence_id", domain.date, f"{domain.date}time", *codes, *domain.others)


def _events(table: Table, domain: Domain) -> pl.DataFrame:
    """`system` holds the domain, `code` the concept, and `other_codes` the source concept and value."""
    prefix = domain.prefix
    if prefix != "cause":
        table.column(f"{prefix}_concept_id")
    concept, source_concept = (_concept(table, f"{prefix}_{name}") for name in ("concept_id", "source_concept_id"))
    # A visit's source value is usually its number, and no code.
    value = cells.exact_text(table, name) if table.has(name := f"{prefix}_source_value") else None
    value = _text(table, "") if value is None or prefix == "visit" else value
    coded = concept.is_not_null() | source_concept.is_not_null() | value.is_not_null() | (prefix == "visit")
    columns = {
        "patient_id": cells.event_ids(table, "person_id"),
        "date": cells.dates(table, domain.date),
        "code": concept.fill_null("0").set(~coded, None),
        "other_codes": source_concept.fill_null("0") + "|" + value.fill_null(""),
        "visit": _concept(table, "visit_occurrence_id"),
    }
    if table.has("value_as_number"):
        columns |= cells.results(table, "value_as_number")
        if table.has(timed := f"{domain.date}time") and (second := cells.seconds(table, timed)) is not None:
            columns["second"] = second
        columns["unit"] = (
            _concept(table, "unit_concept_id").fill_null("0") + "|" + _text(table, "unit_source_value").fill_null("")
        )
        said = cells.short_results(_text(table, "value_as_string"))
        columns["result"] = _concept(table, "value_as_concept_id").fill_null(said)
    if table.has("operator_concept_id"):
        columns["comparator"] = (
            _text(table, "operator_concept_id").replace_strict(OPERATORS, default=None).cast(pl.Int8)
        )
    if table.has("range_high"):
        columns["upper_limit"] = cells.numbers(table, "range_high")
    if prefix in ("visit", "drug") and table.has(ended := domain.others[0]):
        columns["end_date"] = cells.end_dates(table, ended)
    if table.has("days_supply"):
        supplied = cells.supply_end(columns["date"], cells.numbers(table, "days_supply"))
        # The end date allows for a drug that was stopped. But it is required, so sites that lack it repeat the start.
        ends = columns.get("end_date", supplied)
        columns["end_date"] = ends.zip_with((ends > columns["date"]).fill_null(False), supplied).fill_null(ends)
    if prefix == "condition":
        columns["at_discharge"] = ~_text(table, "condition_status_concept_id").is_in(ON_ADMISSION).fill_null(False)
    return pl.DataFrame(columns).with_columns(system=pl.lit(prefix))
