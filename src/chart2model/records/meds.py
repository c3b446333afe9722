"""The Medical Event Data Standard, version 0.4."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import polars as pl

from chart2model.errors import DataError
from chart2model.records import cells
from chart2model.records.folder import table_files
from chart2model.records.plain import EVENT_EXTRAS, optional
from chart2model.records.source import Part, RecordSettings, Source
from chart2model.records.systems import SPELLINGS, system_name
from chart2model.tables.read import read_in_parts, read_table
from chart2model.tables.table import Table

SEX = r"(?i)^(?:gender|sex)[/:_]+(.+)$"
NOTE = r"(?i)^(?:clinical_)?notes?(?:$|/)"
PERIOD = "OBSERVATION_PERIOD"
# A stay is two events, and the standard leaves their names open. These are those of its MIMIC-IV conversion.
STAYS = {"HOSPITAL_ADMISSION": ("HOSPITAL_DISCHARGE", "inpatient"), "ED_REGISTRATION": ("ED_OUT", "emergency")}
LONGEST_VALUE = 200  # a longer text is a note
ICD = {"DIAGNOSIS": {"9": "ICD9", "10": "ICD10"}, "PROCEDURE": {"9": "ICD9PROC", "10": "ICD10PCS"}}


def codings_in(code: str) -> list[tuple[str, str]]:
    """The standard code that a MEDS code spells out, if it does.

    >>> codings_in("DIAGNOSIS//ICD//10//A047"), codings_in("LOINC/3040-3"), codings_in("LAB//50956//IU/L")
    ([('ICD10', 'A047')], [('LOINC', '3040-3')], [])
    """
    parts = code.split("//") if "//" in code else re.split("[/:]", code, maxsplit=1)
    if parts[0] in STAYS:
        return [("VISIT", STAYS[parts[0]][1])]
    if len(parts) > 3 and parts[1] == "ICD" and parts[2] in ICD.get(parts[0], ()):
        return [(ICD[parts[0]][parts[2]], parts[3])]
    named = ((system_name(part), following) for part, following in pairwise(parts[:3]))
    return [coding for coding in named if coding[0] in SPELLINGS][:1]


def _unit_in(code: str) -> str | None:
    parts = code.split("//")
    has_unit = parts[0] == "LAB" and len(parts) == 3 + (len(parts) > 1 and system_name(parts[1]) in SPELLINGS)
    return parts[-1] if has_unit and parts[-1] != "UNK" else None


class Meds(Source):
    format = "MEDS"

    def __init__(self, folder: Path, settings: RecordSettings, scratch: Path) -> None:
        super().__init__(settings, scratch)
        self.folder, self.files = folder, table_files(folder).get("data", [])
        self._periods: list[pl.DataFrame] = []
        self._has_notes = False

    def _parts(self) -> Iterator[tuple[Table, pl.DataFrame]]:
        for path in self.files:
            for table in read_in_parts(path) if _has_rows(path) else ():
                code = cells.exact_text(table, "code")
                rows = {"patient_id": cells.ids(table, "subject_id"), "date": cells.dates(table, "time"), "code": code}
                text = (
                    table.column("text_value").cast(pl.String) if table.has("text_value") else pl.lit(None, pl.String)
                )
                frame = pl.DataFrame(rows).with_columns(text=text)
                long = pl.col("text").str.len_bytes() > LONGEST_VALUE
                is_note = pl.col("text").is_not_null() & (_coded(code, NOTE) | long)
                yield table, frame.with_columns(is_note=is_note)

    def patients(self) -> Part:
        people, ends = [], []
        leaving = "^(" + "|".join(end for end, _ in STAYS.values()) + ")(?:$|/)"
        for table, rows in self._parts():
            code, date = pl.col("code"), pl.col("date")
            facts = rows.filter(_coded(rows["code"], f"{SEX}|^MEDS_(?:BIRTH|DEATH)"))
            people += [
                rows.select(pl.col("patient_id").unique()),
                facts.select(
                    "patient_id",
                    birth_date=pl.when(code.str.starts_with("MEDS_BIRTH")).then(date),
                    death_date=pl.when(code.str.starts_with("MEDS_DEATH")).then(date),
                    sex=code.str.extract(SEX),
                ),
            ]
            left = rows.with_columns(time=table.column("time")).filter(_coded(rows["code"], leaving))
            ends.append(left.select("patient_id", "time", end=code.str.extract(leaving), left=date))
        if not people:
            return "data", pl.DataFrame()
        self._ends = pl.concat(ends, how="vertical_relaxed").drop_nulls().sort("time")
        return "data", pl.concat(people, how="diagonal").group_by("patient_id").min()

    def events(self) -> Iterator[Part]:
        for table, rows in self._parts():
            self.account.count("data", len(table))
            self._has_notes |= rows["is_note"].any()
            columns = optional(table, EVENT_EXTRAS)
            if table.has("numeric_value"):
                columns["value"] = cells.numbers(table, "numeric_value")
            if (second := cells.seconds(table, "time")) is not None:
                columns["second"] = second
            if table.has("visit_id"):
                columns["visit"] = cells.ids(table, "visit_id")
            rows = rows.with_columns(**columns, system=pl.lit("MEDS"))
            rows = _with_text_values(rows) if rows["text"].count() else rows
            rows = self._with_discharges(rows, table.column("time"))
            if "end_date" in columns:
                spans = rows.filter(pl.col("code") == PERIOD)
                self._periods.append(spans.select("patient_id", "end_date", start_date="date"))
            elsewhere = pl.col("is_note") | _coded(rows["code"], f"{SEX}|^MEDS_BIRTH|^{PERIOD}$")
            yield "data", rows.filter(~elsewhere.fill_null(False)).drop("text", "is_note")

    def _with_discharges(self, rows: pl.DataFrame, time: pl.Series) -> pl.DataFrame:
        """A stay ends at the patient's next discharge."""
        entering = "^(" + "|".join(STAYS) + ")(?:$|/)"
        starts = rows.with_columns(time=time).with_row_index().filter(_coded(rows["code"], entering)).drop_nulls("time")
        if starts.is_empty():
            return rows
        end = pl.col("code").str.extract(entering).replace({start: end for start, (end, _) in STAYS.items()})
        starts = starts.select("index", "patient_id", pl.col("time").cast(self._ends["time"].dtype), end=end).sort(
            "time"
        )
        ended = starts.join_asof(
            self._ends, on="time", by=["patient_id", "end"], strategy="forward", check_sortedness=False
        )
        left = rows.with_row_index().join(ended.select("index", "left"), on="index", how="left", maintain_order="left")[
            "left"
        ]
        return rows.with_columns(end_date=left.fill_null(rows["end_date"]) if "end_date" in rows.columns else left)

    def periods(self) -> Iterator[Part]:
        return (("data", spans) for spans in self._periods)

    def notes(self) -> Iterator[Part]:
        done = 0
        for table, rows in self._parts() if self._has_notes else ():
            own = cells.ids(table, "note_id") if table.has("note_id") else pl.lit(None, pl.String)
            numbered = pl.format("row-{}", pl.int_range(done + 1, done + 1 + rows.height))
            rows = rows.with_columns(**optional(table, {"known_date": cells.dates}), note_id=pl.coalesce(own, numbered))
            done += rows.height
            notes = rows.filter("is_note").with_columns(note_type=pl.col("code").str.replace(r"(?i)^notes?/+", ""))
            yield "data", notes.drop("code", "is_note")

    def describe(self, kinds: pl.DataFrame, folder: Path) -> tuple[pl.DataFrame, pl.DataFrame]:
        parents: dict[str, list[str]] = {}
        if (path := self.folder / "metadata" / "codes.parquet").exists() and _has_rows(path):
            listed = read_table(path).cells
            if listed.schema.get("parent_codes") == pl.List(pl.String):
                parents = dict(listed.select("code", "parent_codes").drop_nulls().rows())
        codings = [
            (kind, *coding)
            for kind, code in kinds.select("kind", "code").rows()
            for coding in (
                ("MEDS", code),
                *(c for each in (code, *parents.get(code, ())) if each for c in codings_in(each)),
            )
        ]
        units = pl.Series([_unit_in(code) for code in kinds["code"]], dtype=pl.String)
        schema = {"kind": pl.UInt32, "system": pl.String, "code": pl.String}
        return kinds.with_columns(pl.col("unit").fill_null(units)), pl.DataFrame(codings, schema, orient="row")


def _coded(codes: pl.Series, pattern: str) -> pl.Series:
    distinct = codes.unique()
    return codes.is_in(distinct.filter(distinct.str.contains(pattern)).implode())


def _with_text_values(rows: pl.DataFrame) -> pl.DataFrame:
    """A result such as "<200" has only its text."""
    text = pl.when(~pl.col("is_note")).then("text")
    sign, number = cells.sign_and_number(text)
    parts = rows.select(sign=sign, number=number, text=text)
    return rows.with_columns(
        value=rows["value"].fill_null(parts["number"]) if "value" in rows.columns else parts["number"],
        comparator=cells.comparators(parts["sign"]),
        result=cells.short_results(parts["text"].set(parts["sign"].is_not_null(), None)),
    )


def _has_rows(path: Path) -> bool:
    try:
        return pl.scan_parquet(path, glob=False).select(pl.len()).collect().item() > 0
    except pl.exceptions.PolarsError as error:
        raise DataError(f"{path.name} is damaged, or is not a Parquet file. Export it again.") from error
