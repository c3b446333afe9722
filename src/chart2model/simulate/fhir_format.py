"""A synthetic hospital as a FHIR R4 bulk export."""

import base64
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from chart2model.simulate.chart import Frames

Resource = dict[str, Any]
ADDRESSES = {
    "ICD9CM": "http://hl7.org/fhir/sid/icd-9-cm",
    "ICD10CM": "http://hl7.org/fhir/sid/icd-10-cm",
    "CPT4": "http://www.ama-assn.org/go/cpt",
    "RXNORM": "http://www.nlm.nih.gov/research/umls/rxnorm",
    "LOINC": "http://loinc.org",
    "LOCAL": "http://example.org/local",
}
CLASSES = {"inpatient": "IMP", "emergency": "EMER", "outpatient": "AMB"}


def write_fhir(frames: Frames, folder: Path, part: str) -> None:
    lines = defaultdict(list)
    for number, (kind, fields) in enumerate(_resources(frames)):
        resource = {"resourceType": kind, "id": f"r{part}-{number}"} | _filled(fields)
        lines[kind].append(json.dumps(resource, default=str) + "\n")
    for kind, own in lines.items():
        (folder / f"{kind}{part}.ndjson").write_text("".join(own), encoding="utf-8")


def _filled(fields: Resource) -> Resource:
    return {name: value for name, value in fields.items() if value is not None}


def _patient(row: Resource) -> Resource:
    return {"reference": f"Patient/{row['patient_id']}"}


def _resources(frames: Frames) -> Iterator[tuple[str, Resource]]:
    for row in frames["patients"].iter_rows(named=True):
        dates = {"birthDate": row["birth_date"], "deceasedDateTime": row["death_date"]}
        yield "Patient", {"id": str(row["patient_id"]), "gender": "female" if row["sex"] == "F" else "male", **dates}
    for row in frames["periods"].iter_rows(named=True):
        period = {"start": row["start_date"], "end": row["end_date"]}
        yield "Coverage", {"status": "active", "beneficiary": _patient(row), "period": period}
    for row in frames["events"].iter_rows(named=True):
        kind, fields = _event(row)
        yield kind, {"subject": _patient(row), **fields}
    for row in frames["notes"].iter_rows(named=True):
        attachment = {
            "contentType": "text/plain; charset=utf-8",
            "data": base64.b64encode(row["text"].encode()).decode(),
        }
        about = {
            "id": str(row["note_id"]),
            "status": "current",
            "subject": _patient(row),
            "type": {"text": row["note_type"]},
        }
        yield (
            "DocumentReference",
            about | {"date": f"{row['date']}T21:30:00-05:00", "content": [{"attachment": attachment}]},
        )


def _event(row: Resource) -> tuple[str, Resource]:
    system, day = row["system"], row["date"]
    if system == "VISIT":
        setting = {"system": "http://terminology.hl7.org/CodeSystem/v3-ActCode", "code": CLASSES[row["code"]]}
        period = {"start": day, "end": row["end_date"]}
        return "Encounter", {"id": str(row["visit_id"]), "status": "finished", "class": setting, "period": period}
    code = {"coding": [{"system": ADDRESSES[system], "code": row["code"]}]}
    encounter = {"reference": f"Encounter/{row['visit_id']}"}
    if system.startswith("ICD"):
        return "Condition", {"code": code, "encounter": encounter}
    if system == "CPT4":
        return "Procedure", {"status": "completed", "code": code, "encounter": encounter, "performedDateTime": day}
    if system == "RXNORM":
        supply = {"value": (row["end_date"] - day).days + 1, "code": "d"}
        fields = {"status": "completed", "medicationCodeableConcept": code, "whenHandedOver": day, "daysSupply": supply}
        return "MedicationDispense", fields
    return "Observation", {
        "status": "final",
        "code": code,
        "effectiveDateTime": day,
        "valueQuantity": _filled({"value": row["value"], "comparator": row["comparator"], "code": row["unit"]}),
        "referenceRange": row["upper_limit"] and [{"high": {"value": row["upper_limit"]}}],
    }
