"""The Sentinel Common Data Model, in SAS files or any other table format."""

import datetime
import re
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from chart2model.records import cells
from chart2model.records.folder import Tables
from chart2model.records.plain import plain_notes
from chart2model.records.source import Part, RecordSettings, Source
from chart2model.tables.table import Table

ENCOUNTER = ("PatID", "EncounterID", "ADate", "EncType")
LAB_DATES = ("Lab_dt", "Result_dt", "Order_dt")
LAB_RESULT = ("MS_Result_N", "MS_Result_C", "Modifier", "MS_Result_unit", "Norm_Range_high", "Lab_tm")
COLUMNS = {
    "demographic": ("PatID", "Birth_Date", "Sex", "Race", "Hispanic"),
    "death": ("PatID", "DeathDt"),
    "enrollment": ("PatID", "Enr_Start", "Enr_End", "MedCov", "Chart"),
    "encounter": (*ENCOUNTER, "DDate"),
    "diagnosis": (*ENCOUNTER, "DX", "Dx_Codetype"),
    "procedure": (*ENCOUNTER, "PX", "PX_CodeType"),
    "dispensing": ("PatID", "RxDate", "Rx", "Rx_CodeType", "NDC", "RxSup"),
    "laboratory": ("PatID", "MS_Test_Name", "LOINC", *LAB_DATES, *LAB_RESULT),
}
SPELLINGS = {
    "demographic": "dem|demographics?",
    "death": "deaths?|dth",
    "enrollment": "enr|enroll?ments?",
    "encounter": "enc|encounters?",
    "diagnosis": "dia|diagnos[ie]s",
    "procedure": "pro|procedures?",
    "dispensing": "dis|dispensings?",
    "laboratory": "labs?|lab(?:oratory)?(?:[_ ]?results?)?",
}
SYSTEMS = {
    "diagnosis": {"09": "ICD9", "9": "ICD9", "10": "ICD10", "11": "ICD11", "SM": "SNOMED"},
    "procedure": {
        **{"09": "ICD9PROC", "9": "ICD9PROC", "10": "ICD10PCS", "11": "ICD11", "SM": "SNOMED", "LC": "LOINC"},
        **{"C2": "CPT4", "C3": "CPT4", "C4": "CPT4", "HC": "HCPCS", "H3": "HCPCS", "ND": "NDC"},
    },
    "dispensing": {"ND": "NDC", "RN": "RXNORM", "SN": "SNOMED", "AT": "ATC"},
}
RACES = {"1": "american indian or alaska native", "2": "asian", "3": "black", "4": "pacific islander", "5": "white"}
WRITE_DATES = "Write dates as 2024-01-31."
SAS_EPOCH = -3653  # 1960-01-01, in days from 1970-01-01
MOST_SAS_DAYS = 3_000_000  # beyond the year 9999; a larger number is a date written as 20191224


def role_of(table: str) -> str | None:
    """Which of the model's tables this is. Sites put their own prefixes on the names."""
    return next((role for role, names in SPELLINGS.items() if re.fullmatch(f"(?:scdm_|ms_)?(?:{names})", table)), None)


def _dates(table: Table, name: str) -> pl.Series:
    """A date without its SAS format is a count of days."""
    column = table.column(name)
    if column.dtype == pl.String or column.dtype.is_numeric():
        text = table.text(name).str.replace(r"^\.[A-Z_]$", "").replace("", None)
        days = text.cast(pl.Float64, strict=False)
        if days.count() == text.count() and not (days.abs() > MOST_SAS_DAYS).any():
            table.refuse(name, days != days.floor(), "a number that is no count of days", WRITE_DATES)
            dates = (days.cast(pl.Int32) + SAS_EPOCH).cast(pl.Date)
            # A spreadsheet counts from 1900, and not from 1960.
            if name != "Enr_End" and (ahead := dates > datetime.date.today()).sum() > dates.count() / 2:
                table.refuse(name, ahead, "a count of days that, as SAS counts them, lies in the future", WRITE_DATES)
            return dates.set((dates.dt.year() >= cells.OPEN_ENDED_YEAR).fill_null(False), None)
    return cells.end_dates(table, name)


def _text(table: Table, name: str) -> pl.Series:
    return cells.ids(table, name) if table.has(name) else pl.Series([None] * len(table), dtype=pl.String)


class Sentinel(Source):
    format = "Sentinel"

    def __init__(self, tables: Tables, settings: RecordSettings, scratch: Path) -> None:
        super().__init__(settings, scratch)
        self.tables = tables
        self.account.unused = [name for name in tables.names if role_of(name) is None and name != "notes"]

    def _parts(self, role: str) -> Iterator[tuple[Table, dict[str, pl.Series]]]:
        for name in self.tables.names:
            for table in self.tables.parts(name, COLUMNS[role]) if role_of(name) == role else ():
                self.account.count(role, len(table))
                yield table, {"patient_id": cells.ids(table, "PatID")}

    def patients(self) -> Part:
        parts = [
            pl.DataFrame(columns).with_columns(
                birth_date=_dates(table, "Birth_Date"),
                sex=_text(table, "Sex"),
                race=_text(table, "Race").replace_strict(RACES, default=None),
                ethnicity=_text(table, "Hispanic").replace_strict({"Y": "hispanic", "N": "not hispanic"}, default=None),
            )
            for table, columns in self._parts("demographic")
        ]
        deaths = [pl.DataFrame(ids | {"death_date": _dates(table, "DeathDt")}) for table, ids in self._parts("death")]
        people = pl.concat(parts) if parts else pl.DataFrame()
        if parts and deaths:
            people = people.join(pl.concat(deaths).group_by("patient_id").min(), on="patient_id", how="left")
        return "demographic", people

    def periods(self) -> Iterator[Part]:
        for table, columns in self._parts("enrollment"):
            columns |= {"start_date": _dates(table, "Enr_Start"), "end_date": _dates(table, "Enr_End")}
            spans = pl.DataFrame(columns | {"chart_available": _text(table, "Chart") != "N"})
            yield (
                "enrollment",
                self.account.drop("enrollment", "no medical cover", spans, _text(table, "MedCov") == "N"),
            )

    def events(self) -> Iterator[Part]:
        for table, columns in self._parts("encounter"):
            visits = pl.DataFrame(columns | _encounter(table) | {"end_date": _dates(table, "DDate")})
            code = pl.col("setting").cast(pl.String).fill_null("other")
            yield "encounter", visits.with_columns(system=pl.lit("VISIT"), code=code)
        for role in ("diagnosis", "procedure"):
            code_column, kind = COLUMNS[role][-2:]
            for table, columns in self._parts(role):
                columns |= {
                    "code": cells.exact_text(table, code_column),
                    "system": _system(role, cells.ids(table, kind)),
                }
                # Both carry the date of admission, whenever in the stay they were made.
                yield role, pl.DataFrame(columns | _encounter(table)).with_columns(at_discharge=True)
        for table, columns in self._parts("dispensing"):
            date = _dates(table, "RxDate")
            columns |= {"date": date, "end_date": cells.supply_end(date, cells.numbers(table, "RxSup"))}
            columns["code"] = cells.exact_text(table, "NDC" if table.has("NDC") else "Rx")  # NDC before version 8
            columns["system"] = _system("dispensing", _text(table, "Rx_CodeType").fill_null("ND"))
            yield "dispensing", pl.DataFrame(columns)
        for table, columns in self._parts("laboratory"):
            yield "laboratory", _results(table, columns)

    def notes(self) -> Iterator[Part]:
        return plain_notes(self, self.tables)

    def describe(self, kinds: pl.DataFrame, folder: Path) -> tuple[pl.DataFrame, pl.DataFrame]:
        tests = kinds.select("kind", code="other_codes", system=pl.lit("SENTINEL"))
        return kinds, pl.concat([super().describe(kinds, folder)[1], tests])


def _system(role: str, kinds: pl.Series) -> pl.Series:
    return kinds.str.to_uppercase().replace(SYSTEMS[role]).fill_null("OT")


def _encounter(table: Table) -> dict[str, pl.Series]:
    setting = cells.care_settings(_text(table, "EncType"))
    return {"date": _dates(table, "ADate"), "setting": setting, "visit": _text(table, "EncounterID")}


def _results(table: Table, columns: dict[str, pl.Series]) -> pl.DataFrame:
    dates = {name: _dates(table, name) for name in LAB_DATES if table.has(name)} or {"": _dates(table, "Lab_dt")}
    loinc, test = _text(table, "LOINC"), _text(table, "MS_Test_Name")
    columns |= {
        "date": pl.select(pl.coalesce(dates.values())).to_series(),
        "code": loinc.fill_null(test),
        "other_codes": test,
        "unit": _text(table, "MS_Result_unit"),
        "result": cells.short_results(_text(table, "MS_Result_C")),
        "comparator": cells.comparators(_text(table, "Modifier")),
    }
    if "Result_dt" in dates:
        columns["known_date"] = dates["Result_dt"]
    for role, name in (("value", "MS_Result_N"), ("upper_limit", "Norm_Range_high")):
        if table.has(name):
            columns[role] = cells.numbers(table, name)
    if table.has("Lab_tm"):
        second = cells.seconds(table, "Lab_tm")
        columns["second"] = cells.numbers(table, "Lab_tm").cast(pl.Int32) if second is None else second
    system = pl.when(loinc.is_null()).then(pl.lit("SENTINEL")).otherwise(pl.lit("LOINC"))
    return pl.DataFrame(columns).with_columns(system=system)
