"""One synthetic patient's chart, as it is written, and the sites that write it differently."""

import datetime
import math
from dataclasses import dataclass, field
from random import Random
from typing import Any

import polars as pl

Day = datetime.date
FIRST_DAY, ICD10_FROM, LAST_DAY = Day(2012, 1, 1), Day(2015, 10, 1), Day(2023, 12, 31)

DIAGNOSES = {  # ICD-9-CM and ICD-10-CM
    "anaphylaxis": ("995.0", "T78.2XXA"),
    "allergy": ("995.3", "T78.40XA"),
    "urticaria": ("708.0", "L50.0"),
    "pancreatitis": ("577.0", "K85.90"),
    "abdominal pain": ("789.00", "R10.9"),
    "gallstones": ("574.20", "K80.20"),
    "diabetes": ("250.00", "E11.9"),
    "hypertension": ("401.9", "I10"),
    "hyperlipidemia": ("272.4", "E78.5"),
    "coronary disease": ("414.01", "I25.10"),
    "heart attack": ("410.91", "I21.9"),
    "back pain": ("724.2", "M54.5"),
    "cold": ("465.9", "J06.9"),
    "reflux": ("530.81", "K21.9"),
    "asthma": ("493.90", "J45.909"),
    "pneumonia": ("486", "J18.9"),
    "depression": ("311", "F32.9"),
}
DRUGS = {"epinephrine": "3992", "diphenhydramine": "3498", "metformin": "6809", "atorvastatin": "83367"}
PROCEDURES = {"electrocardiogram": "93000", "abdominal CT": "74177"}
# LOINC code, unit, and what turns it into mmol/L where a site reports that.
LABS = {"lipase": ("3040-3", "U/L", None), "a1c": ("4548-4", "%", None), "ldl": ("2089-1", "mg/dL", 38.665)}
LIPASE_RANGE = (10, 2000)  # of the analyser; beyond it, only a bound is reported
LOCAL_LIPASE = "LIP01"

SCHEMAS: dict[str, dict[str, Any]] = {
    "patients": {"patient_id": pl.Int64, "birth_date": pl.Date, "sex": pl.String, "death_date": pl.Date},
    "periods": {"patient_id": pl.Int64, "start_date": pl.Date, "end_date": pl.Date},
    "events": {"patient_id": pl.Int64, "date": pl.Date, "system": pl.String, "code": pl.String, "visit_id": pl.Int64}
    | {"known_date": pl.Date, "end_date": pl.Date, "value": pl.Float64, "comparator": pl.String, "unit": pl.String}
    | {"upper_limit": pl.Float64},
    "notes": {"note_id": pl.Int64, "patient_id": pl.Int64, "date": pl.Date, "note_type": pl.String, "text": pl.String},
}
Frames = dict[str, pl.DataFrame]


@dataclass(frozen=True)
class Site:
    mean_age: float
    overcoding: float  # how readily a doubtful case is given the code
    lipase_limit: float
    molar_units: bool = False
    local_lipase_code: bool = False
    terse_notes: bool = False
    hives: tuple[str, ...] = ("hives", "urticaria")


SITES = {
    "a": Site(mean_age=50, overcoding=0.45, lipase_limit=60),
    "b": Site(mean_age=56, overcoding=0.6, lipase_limit=160, molar_units=True, terse_notes=True),
    "c": Site(mean_age=46, overcoding=0.35, lipase_limit=80, local_lipase_code=True, hives=("wheals", "welts")),
}


def later(day: Day, days: float) -> Day:
    return day + datetime.timedelta(int(min(days, 40_000)))


@dataclass
class Chart:
    number: int
    site: Site
    random: Random
    born: Day
    female: bool
    start: Day
    end: Day  # of what is recorded: leaving, dying, or the last day of the records
    events: list[tuple[Any, ...]] = field(default_factory=list)
    notes: list[tuple[Any, ...]] = field(default_factory=list)
    truth: dict[str, tuple[Any, ...]] = field(default_factory=dict)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def age(self, day: Day) -> int:
        return math.floor((day - self.born).days / 365.25)

    def some_day(self) -> Day:
        return later(self.start, self.random.random() * (self.end - self.start).days)

    def visit(self, day: Day, setting: str, *diagnoses: str, nights: int = 0) -> int:
        """A stay's diagnoses are dated at admission, and known at discharge."""
        visit, left = self.number * 10_000 + len(self.events), min(later(day, nights), self.end)
        self._add(day, "VISIT", setting, visit, None, left)
        for name in diagnoses:
            system, code = ("ICD10CM", DIAGNOSES[name][1]) if day >= ICD10_FROM else ("ICD9CM", DIAGNOSES[name][0])
            self._add(day, system, code, visit, left)
        return visit

    def procedure(self, day: Day, name: str, visit: int) -> None:
        self._add(day, "CPT4", PROCEDURES[name], visit)

    def drug(self, day: Day, name: str, supply: int = 1) -> None:
        self._add(day, "RXNORM", DRUGS[name], None, None, later(day, supply - 1))

    def lab(self, day: Day, name: str, value: float) -> None:
        code, unit, per_millimole = LABS[name]
        system, sign, limit = "LOINC", None, None
        if per_millimole and self.site.molar_units:
            value, unit = value / per_millimole, "mmol/L"
        if name == "lipase":
            low, high = LIPASE_RANGE
            sign, value = "<" if value < low else ">" if value > high else None, round(min(max(value, low), high))
            limit = self.site.lipase_limit
            system, code = ("LOCAL", LOCAL_LIPASE) if self.site.local_lipase_code else (system, code)
        self._add(day, system, code, None, None, None, round(value, 1), sign, unit, limit)

    def note(self, day: Day, note_type: str, text: str) -> None:
        self.notes.append((self.number * 10_000 + len(self.notes), self.number, day, note_type, text))

    def _add(self, day: Day, *cells: Any) -> None:
        if day <= self.end:
            self.events.append((self.number, day, *cells, *[None] * (len(SCHEMAS["events"]) - 2 - len(cells))))
