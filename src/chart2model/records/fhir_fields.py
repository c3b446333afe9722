"""The fields that are read from each type of FHIR R4 resource."""

from typing import Any, NamedTuple

import polars as pl
from polars import List, String, Struct

CODING = Struct({"system": String, "code": String, "display": String})
CONCEPT = Struct({"coding": List(CODING), "text": String})
REFERENCE = Struct({"reference": String})
PERIOD = Struct({"start": String, "end": String})
QUANTITY = Struct({"value": pl.Float64, "comparator": String, "unit": String, "code": String})
ATTACHMENT = Struct({"contentType": String, "data": String})
RESULT: dict[str, Any] = {
    "code": CONCEPT,
    "valueQuantity": QUANTITY,
    "valueInteger": pl.Float64,
    "valueCodeableConcept": CONCEPT,
    "valueString": String,
    "valueBoolean": pl.Boolean,
    "referenceRange": List(Struct({"high": QUANTITY, "type": CONCEPT})),
}
MEDICATION = {
    "medicationCodeableConcept": CONCEPT,
    "medicationReference": REFERENCE,
    "contained": List(Struct({"id": String, "code": CONCEPT})),
}


class EventType(NamedTuple):
    code: str
    dates: tuple[str, ...]  # the first that is present; of a period, its start
    known: str | None = None
    refused: tuple[str, ...] = ()  # statuses that mean it did not happen
    fields: dict[str, Any] = {}  # noqa: RUF012


DRUG = "medicationCodeableConcept"
EVENT_TYPES = {
    "Condition": EventType(
        "code", ("onsetDateTime", "onsetPeriod", "recordedDate"), "recordedDate", (), {"verificationStatus": CONCEPT}
    ),
    "AllergyIntolerance": EventType(
        "code", ("onsetDateTime", "onsetPeriod", "recordedDate"), "recordedDate", (), {"verificationStatus": CONCEPT}
    ),
    "Observation": EventType(
        "code",
        ("effectiveDateTime", "effectivePeriod", "effectiveInstant", "issued"),
        "issued",
        ("cancelled",),
        RESULT | {"component": List(Struct(RESULT))},
    ),
    "Procedure": EventType("code", ("performedDateTime", "performedPeriod"), None, ("not-done", "preparation")),
    "Immunization": EventType("vaccineCode", ("occurrenceDateTime",), None, ("not-done",)),
    "MedicationRequest": EventType(
        DRUG,
        ("authoredOn",),
        None,
        ("cancelled", "draft"),
        MEDICATION
        | {"intent": String, "doNotPerform": pl.Boolean}
        | {"dispenseRequest": Struct({"expectedSupplyDuration": QUANTITY})},
    ),
    "MedicationDispense": EventType(
        DRUG,
        ("whenHandedOver", "whenPrepared"),
        None,
        ("cancelled", "declined", "preparation", "in-progress", "on-hold"),
        MEDICATION | {"daysSupply": QUANTITY},
    ),
    "MedicationAdministration": EventType(
        DRUG, ("effectiveDateTime", "effectivePeriod"), None, ("not-done",), MEDICATION
    ),
    "DiagnosticReport": EventType(
        "code",
        ("effectiveDateTime", "effectivePeriod", "issued"),
        "issued",
        ("cancelled",),
        {"presentedForm": List(ATTACHMENT)},
    ),
}
DATES = {date for kind in EVENT_TYPES.values() for date in kind.dates}
DATES |= {"birthDate", "deceasedDateTime", "period", "date", "context"}
_ANY = {"id": String, "meta": Struct({"lastUpdated": String}), "status": String}
_CLINICAL = _ANY | {"subject": REFERENCE, "patient": REFERENCE, "encounter": REFERENCE}
FIELDS: dict[str, dict[str, Any]] = {
    **{
        name: _CLINICAL
        | {kind.code: CONCEPT}
        | {date: PERIOD if date.endswith("Period") else String for date in kind.dates}
        | kind.fields
        for name, kind in EVENT_TYPES.items()
    },
    "Patient": _ANY
    | dict.fromkeys(("gender", "birthDate", "deceasedDateTime"), String)
    | {"deceasedBoolean": pl.Boolean, "identifier": List(Struct({"value": String}))},
    "Encounter": _CLINICAL | {"class": CODING, "type": List(CONCEPT), "period": PERIOD},
    "Coverage": _ANY | {"beneficiary": REFERENCE, "period": PERIOD},
    "Medication": _ANY | {"code": CONCEPT},
    "DocumentReference": _ANY
    | {
        "subject": REFERENCE,
        "docStatus": String,
        "type": CONCEPT,
        "date": String,
        "context": Struct({"period": PERIOD}),
    }
    | {"content": List(Struct({"attachment": ATTACHMENT}))},
    "Bundle": {"entry": List(Struct({"request": Struct({"method": String, "url": String})}))},
}
