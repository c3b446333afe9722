"""Timelines as tables: of events, of patients, and of the three courses of CAD."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from chart2model.fitting.arrays import Bools
from chart2model.metrics.disclosure import hidden_rows, is_small
from chart2model.tables.batches import batched_by_size
from chart2model.text.risk.timeline_events import COURSES, FACTORS, Event, PatientTimeline

EVENT_COLUMNS = {
    "patient_id": pl.String,
    "date": pl.Date,
    "date_from": pl.String,
    "date_precision": pl.String,
    "note_id": pl.String,
    "note_date": pl.Date,
    "event": pl.String,
    "factor": pl.String,
    "indicator": pl.String,
    "drug": pl.String,
    "last_seen": pl.Date,
    "comparator": pl.String,
    "value": pl.Float64,
    "second_value": pl.Float64,
    "unit": pl.String,
    "standard_value": pl.Float64,
    "high": pl.Boolean,
    "mentions": pl.Int64,
    "start": pl.Int64,
    "end": pl.Int64,
    "evidence": pl.String,
    "sentence": pl.String,
    "cad_course": pl.String,
}
MEASURES = {
    "a1c": ("A1c", "%"),
    "ldl": ("LDL", "mg/dL"),
    "blood_pressure": ("Systolic pressure", "mmHg"),
    "bmi": ("BMI", "kg/m²"),
}
DEFINING = ("mention", "BMI", "present")  # one high reading or result is not a diagnosis
DRUGS = ("aspirin", "statin", "beta blocker", "ACE inhibitor", "metformin", "insulin")
# What the first day's notes show. Later notes are left out: CAD itself brings more notes, tests and drugs.
AT_START = {
    **{f"{factor.lower()}_at_start": title for factor, title in FACTORS.items() if factor != "CAD"},
    "smoker_at_start": "Current smoker",
    **{f"{drug.lower().replace(' ', '_')}_at_start": f"On {drug}" for drug in DRUGS},
}
PATIENT_COLUMNS = {
    "patient_id": pl.String,
    "cad_course": pl.String,
    "notes": pl.Int64,
    "first_note": pl.Date,
    "last_note": pl.Date,
    **{f"{factor.lower()}_date": pl.Date for factor in FACTORS},
    "last_smoking": pl.String,
    **dict.fromkeys(AT_START, pl.Boolean),
    **{f"{name}_at_start": pl.Float64 for name in MEASURES},
}
HIDDEN = "hidden"
ROWS_AT_ONCE = 5000


def event_table(patients: Sequence[PatientTimeline]) -> pl.DataFrame:
    rows = (_event_row(patient, event) for patient in patients for event in patient.events)
    parts = (pl.DataFrame(part, EVENT_COLUMNS) for part in batched_by_size(rows, lambda _: 1, ROWS_AT_ONCE))
    return pl.concat([pl.DataFrame(schema=EVENT_COLUMNS), *parts])


def patient_table(patients: Sequence[PatientTimeline]) -> pl.DataFrame:
    return pl.DataFrame([_patient_row(patient) for patient in patients], PATIENT_COLUMNS)


def group_table(patients: pl.DataFrame, exact: bool = False) -> pl.DataFrame:
    """Compares the three courses. Unless `exact`, it hides counts of 1 to 4 and those that would give them away."""
    groups = [patients.filter(cad_course=course) for course in COURSES]
    sizes = np.array([group.height for group in groups])
    small = hidden_rows(sizes[:, None])

    def row(title: str, cells: list[str], hidden: Bools) -> list[str]:
        return [title, *(HIDDEN if hide and not exact else cell for cell, hide in zip(cells, hidden, strict=True))]

    def means(title: str, column: pl.Expr) -> list[str]:
        values = [group.select(column).to_series().drop_nulls().to_numpy() for group in groups]
        cells = [
            f"{v.mean():.1f}" + (f" ({v.std(ddof=1):.1f})" if len(v) > 1 else "") if len(v) else "" for v in values
        ]
        return row(f"{title}, mean (SD)", cells, small | is_small(np.array([len(each) for each in values])))

    def counts(title: str, column: pl.Expr) -> list[str]:
        having = np.array([group.select(column.sum()).item() for group in groups], dtype=np.intp)
        cells = [f"{count} ({count / size:.0%})" if size else "" for count, size in zip(having, sizes, strict=True)]
        return row(title, cells, hidden_rows(np.column_stack([having, sizes - having]), small))

    rows = [
        row("Patients", list(map(str, sizes)), small),
        means("Notes", pl.col("notes")),
        means("Years of follow-up", (pl.col("last_note") - pl.col("first_note")).dt.total_days() / 365.25),
        *(counts(title, pl.col(column)) for column, title in AT_START.items()),
    ]
    for name, (title, unit) in MEASURES.items():
        value = pl.col(f"{name}_at_start")
        rows += [counts(f"{title} known", value.is_not_null()), means(f"{title}, {unit}", value)]
    return pl.DataFrame(rows, ["characteristic", *COURSES], orient="row")


def _event_row(patient: PatientTimeline, event: Event) -> dict[str, Any]:
    quote = event.quote
    return {
        **(event.measurement._asdict() if event.measurement else {}),
        **event._asdict(),
        **quote._asdict(),
        "patient_id": patient.patient_id,
        "event": event.kind,
        "evidence": quote.words,
        "sentence": " ".join(f"{quote.before}{quote.words}{quote.after}".split()),
        "cad_course": patient.cad_course,
    }


def _patient_row(patient: PatientTimeline) -> dict[str, Any]:
    first = patient.note_dates[0]
    row: dict[str, Any] = dict.fromkeys(AT_START, False)
    for event in patient.events:
        at_start = event.quote.note_date == first
        if event.kind in ("first_evidence", "further_evidence"):
            row.setdefault(f"{event.factor}_date".lower(), event.date)
            if at_start and event.indicator in DEFINING:
                row[f"{event.factor}_at_start".lower()] = True
        elif event.kind in ("smoking_status", "smoking_changed"):
            row["last_smoking"] = event.indicator
            if at_start:
                row["smoker_at_start"] = event.indicator == "current"
        elif event.kind in ("drug_started", "drug_listed") and at_start:
            row |= {f"{part.lower().replace(' ', '_')}_at_start": True for part in event.indicator.split("+")}
        elif event.measurement and event.measurement.standard_value is not None and event.date <= first:
            row[f"{event.indicator}_at_start"] = event.measurement.standard_value
    return row | {
        "cad_date": patient.cad_date,
        "patient_id": patient.patient_id,
        "cad_course": patient.cad_course,
        "notes": len(patient.note_dates),
        "first_note": first,
        "last_note": patient.note_dates[-1],
    }
