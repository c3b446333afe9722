"""Plain tables: `patients`, `events` and, optionally, `periods`, `visits` and `notes`."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import polars as pl

from chart2model.errors import DataError, suggestion
from chart2model.records import cells
from chart2model.records.folder import Tables
from chart2model.records.source import Part, RecordSettings, Source
from chart2model.tables.table import Table, fold

Read = Callable[[Table, str], pl.Series]

PATIENT_EXTRAS: dict[str, Read] = {
    "birth_date": cells.dates,
    "death_date": cells.end_dates,
    **dict.fromkeys(("sex", "race", "ethnicity", "site"), Table.text),
}
EVENT_EXTRAS: dict[str, Read] = {
    "known_date": cells.dates,
    "end_date": cells.end_dates,
    "unit": Table.text,
    "upper_limit": cells.numbers,
    "setting": lambda table, name: cells.care_settings(table.text(name)),
}
NOTE_EXTRAS: dict[str, Read] = {"known_date": cells.dates, "note_type": Table.text}
COLUMNS = {
    "patients": ("patient_id", *PATIENT_EXTRAS),
    "periods": ("patient_id", "start_date", "end_date"),
    "events": ("patient_id", "date", "system", "code", "value", "comparator", "days_supply", "visit_id", *EVENT_EXTRAS),
    "visits": ("patient_id", "date", "end_date", "setting", "visit_id"),
    "notes": ("note_id", "patient_id", "date", "text", *NOTE_EXTRAS),
}


def optional(table: Table, readers: Mapping[str, Read]) -> dict[str, pl.Series]:
    return {name: read(table, name) for name, read in readers.items() if table.has(name)}


def plain_notes(source: Source, tables: Tables) -> Iterator[Part]:
    for table in tables.parts("notes", COLUMNS["notes"]):
        source.account.count("notes", len(table))
        columns = {name: cells.ids(table, name) for name in ("note_id", "patient_id")}
        columns |= {"date": cells.dates(table, "date"), "text": table.column("text").cast(pl.String)}
        yield "notes", pl.DataFrame(columns | optional(table, NOTE_EXTRAS))


class Plain(Source):
    format = "plain tables"

    def __init__(self, tables: Tables, settings: RecordSettings, scratch: Path) -> None:
        super().__init__(settings, scratch)
        self.tables = tables
        self.event_tables: dict[str, Mapping[str, str]] = {"events": {}}
        self.event_tables |= {fold(name): fixed for name, fixed in settings.tables.items()}
        for name in map(fold, (*settings.tables, *settings.columns)):
            if name not in tables.names:
                raise DataError(f'{tables.name} has no table "{name}".{suggestion(name, tables.names)}')
        if not {*self.event_tables, "notes"} & set(tables.names):
            raise DataError(f'{tables.name} has no table "events". Add it, or name its tables of events in `tables`.')
        self.account.unused = [name for name in tables.names if name not in (*COLUMNS, *self.event_tables)]

    def _parts(self, name: str, like: str | None = None) -> Iterator[Table]:
        for table in self.tables.parts(name, COLUMNS[like or name]):
            self.account.count(name, len(table))
            yield table

    def patients(self) -> Part:
        parts, names = [], dict[str, None]()
        for table in self._parts("patients"):
            parts.append(pl.DataFrame({"patient_id": cells.ids(table, "patient_id")} | optional(table, PATIENT_EXTRAS)))
            names |= dict.fromkeys(table.names)
        # A column such as DOB or gender must not go unread in silence.
        read = set(map(fold, ("", *COLUMNS["patients"], *self.tables.own_names("patients").values())))
        self.account.unused += [f"patients.{name}" for name in names if fold(name) not in read]
        return "patients", pl.concat(parts, how="diagonal") if parts else pl.DataFrame()

    def periods(self) -> Iterator[Part]:
        for table in self._parts("periods"):
            columns = {"patient_id": cells.ids(table, "patient_id"), "start_date": cells.dates(table, "start_date")}
            yield "periods", pl.DataFrame(columns | {"end_date": cells.end_dates(table, "end_date")})

    def events(self) -> Iterator[Part]:
        for name, fixed in self.event_tables.items():
            for table in self._parts(name, "events"):
                yield name, self._events(table, fixed)
        for table in self._parts("visits"):
            yield "visits", self._events(table, {"system": "VISIT"}, code="setting")

    def _events(self, table: Table, fixed: Mapping[str, str], code: str = "code") -> pl.DataFrame:
        if unknown := set(fixed) - {"system", "code", "unit"}:
            raise DataError(
                f'`tables` sets "{unknown.pop()}". It can set system, code and unit; map the rest in `columns`.'
            )
        columns = {"patient_id": cells.event_ids(table, "patient_id"), "date": cells.dates(table, "date")}
        labels = {"system": "system", "code": code}
        columns |= {role: cells.labels(table, name) for role, name in labels.items() if role not in fixed}
        columns |= optional(table, EVENT_EXTRAS)
        if (second := cells.seconds(table, "date")) is not None:
            columns["second"] = second
        if table.has("value"):
            found = cells.results(table, "value")
            if "unit" in found and "unit" in columns:
                found["unit"] = found["unit"].fill_null(columns["unit"])
            columns |= found
        if table.has("comparator"):
            apart = cells.comparators(table.text("comparator"))
            columns["comparator"] = apart.fill_null(columns["comparator"]) if "comparator" in columns else apart
        if table.has("days_supply"):
            supplied = cells.supply_end(columns["date"], cells.numbers(table, "days_supply"))
            columns["end_date"] = supplied.fill_null(columns["end_date"]) if "end_date" in columns else supplied
        frame = pl.DataFrame(columns).with_columns(pl.lit(text).alias(role) for role, text in fixed.items())
        if "code" not in fixed:
            cells.refuse_numeric_icd9(table, code, lambda: self.system_names(frame["system"]))
        if table.has("visit_id"):
            diagnosis = self.system_names(frame["system"]).is_in(["ICD9", "ICD10", "ICD11"])
            stated = frame["known_date"].is_not_null() if "known_date" in frame.columns else False
            frame = frame.with_columns(visit=cells.ids(table, "visit_id"), at_discharge=diagnosis & (stated ^ True))
        return frame

    def notes(self) -> Iterator[Part]:
        return plain_notes(self, self.tables)
