"""FHIR R4 bulk exports."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl
from polars import col

from chart2model.records import cells
from chart2model.records import fhir_values as values
from chart2model.records.fhir_fields import EVENT_TYPES, RESULT, EventType
from chart2model.records.fhir_files import SUFFIXES, Resources, holds_resources
from chart2model.records.fhir_notes import notes_in
from chart2model.records.folder import visible_files
from chart2model.records.source import Part, RecordSettings, Source
from chart2model.records.systems import SETTING_OF
from chart2model.tables.read import format_of

PATIENT = values.patient(pl.coalesce("subject", "patient"))


class Fhir(Source):
    format = "FHIR"

    def __init__(self, folder: Path, settings: RecordSettings, scratch: Path) -> None:
        super().__init__(settings, scratch)
        files = [file for file in visible_files(folder) if format_of(file) in SUFFIXES]
        others = {file for file in files if format_of(file) == ".json" and not holds_resources(file)}  # as a manifest
        files = [file for file in files if file not in others]
        self.account.note("Files that end in .json and are not NDJSON, which were not read", len(others))
        self.resources = Resources(files, scratch, self.account)
        self._reports: list[Path] = []

    def _current(self, kind: str, refused: tuple[str, ...] = ()) -> Iterator[pl.DataFrame]:
        for frame in self.resources.of_type(kind):
            status = col("status").fill_null("")
            if "verificationStatus" in frame.columns:
                refused, codes = ("refuted",), pl.element().struct["code"]  # a local code may come first
                status = col("verificationStatus").struct["coding"].list.eval(codes)
                status = status.list.filter(pl.element().is_in(["entered-in-error", *refused])).list.first()
            elif "docStatus" in frame.columns:
                status = pl.when(col("docStatus") == "entered-in-error").then("docStatus").otherwise(status)
            for reason in ("entered-in-error", *refused):
                frame = self.account.drop(kind, reason, frame, status == reason)
            if "doNotPerform" in frame.columns:
                frame = self.account.drop(kind, "an order not to give it", frame, col("doNotPerform"))
                frame = self.account.drop(kind, "only proposed", frame, col("intent") == "proposal")
            yield frame

    def patients(self) -> Part:
        parts = list(self._current("Patient"))
        if not parts:
            return "Patient", pl.DataFrame()
        people = pl.concat(parts)
        vague = people.select((col("birthDate", "deceasedDateTime").str.len_bytes() < 10).sum()).sum_horizontal().item()
        self.account.note("Births and deaths on an unrecorded day, taken as the middle of the month or year", vague)
        self.account.note("Patients who have died, on no recorded date", people["deceasedBoolean"].sum())
        return "Patient", people.select(
            patient_id="id",
            other_ids=col("identifier").list.eval(pl.element().struct["value"]),
            birth_date=values.middle_day(col("birthDate")),
            death_date=values.middle_day(col("deceasedDateTime")),
            sex="gender",
        )

    def periods(self) -> Iterator[Part]:
        start, end = values.first_day(col("period").struct["start"]), values.last_day(col("period").struct["end"])
        end = pl.when(end.dt.year() < cells.OPEN_ENDED_YEAR).then(end)
        for frame in self._current("Coverage", ("draft",)):
            yield "Coverage", frame.select(patient_id=values.target(col("beneficiary")), start_date=start, end_date=end)

    def events(self) -> Iterator[Part]:
        for frame in self._current("Encounter", ("cancelled", "planned")):
            setting = col("class").struct["code"].str.to_lowercase().replace_strict(SETTING_OF, default="other")
            types = col("type").list.eval(values.codings(pl.element())).list.join(values.BETWEEN_CODINGS)
            code = pl.concat_str(
                f"VISIT{values.WITHIN_CODING}" + setting, types, separator=values.BETWEEN_CODINGS, ignore_nulls=True
            )
            end = values.last_day(col("period").struct["end"])
            visits = frame.select(
                patient_id=PATIENT, code=code, visit="id", end_date=end, when=col("period").struct["start"]
            )
            yield "Encounter", self._dated(visits)
        drugs = pl.concat(
            [pl.DataFrame(schema={"id": pl.String, "code": pl.String})]
            + [frame.select("id", code=values.codings(col("code"))) for frame in self._current("Medication")]
        ).drop_nulls("id")
        for name, kind in EVENT_TYPES.items():
            for frame in self._current(name, kind.refused):
                yield name, self._events(name, kind, frame, drugs)

    def _events(self, name: str, kind: EventType, frame: pl.DataFrame, drugs: pl.DataFrame) -> pl.DataFrame:
        when = pl.coalesce(col(date).struct["start"] if date.endswith("Period") else col(date) for date in kind.dates)
        frame = frame.with_columns(patient_id=PATIENT, visit=values.target(col("encounter")), when=when)
        known = values.last_day(col(kind.known)) if kind.known else pl.lit(None, pl.Date)
        frame = frame.with_columns(known_date=known, at_discharge=known.is_null() & (name == "Condition"))
        shared = ["patient_id", "visit", "when", "known_date", "at_discharge"]
        if name == "Observation":
            parts = frame.filter(col("component").list.len() > 0).select(*shared, "component").explode("component")
            frame = pl.concat([frame.select(*shared, *RESULT), parts.unnest("component")])
        elif name == "DiagnosticReport":
            self._reports.append(self.scratch / f"report-{len(self._reports)}.arrow")
            frame.write_ipc(self._reports[-1])
        code = values.codings(col(kind.code))
        if "medicationReference" in frame.columns:
            code = pl.coalesce(code, _referenced_drugs(frame, drugs))
        events = self._dated(frame.select(*shared, code=code))
        if name == "Observation":
            return events.with_columns(**_results(frame))
        if name in ("MedicationRequest", "MedicationDispense"):
            supply = col("daysSupply") if name == "MedicationDispense" else col("dispenseRequest").struct[0]
            return events.with_columns(
                end_date=cells.supply_end(events["date"], frame.select(values.days(supply)).to_series())
            )
        return events

    def _dated(self, events: pl.DataFrame) -> pl.DataFrame:
        vague = col("when").str.len_bytes() < 10
        self.account.note(
            "Events dated to a month or a year, which count only in windows that hold all of it",
            events.select(vague.sum()).item(),
        )
        latest = pl.when(vague).then(values.last_day(col("when")))
        return events.with_columns(date=values.first_day(col("when")), latest_date=latest, system=pl.lit("FHIR")).drop(
            "when"
        )

    def notes(self) -> Iterator[Part]:
        seen = pl.Series(dtype=pl.UInt64)
        identity = pl.struct("patient_id", "date", "text").hash()
        for frame in self._current("DocumentReference"):
            documents = frame.select(
                note_id="id",
                patient_id=values.patient(col("subject")),
                date=values.last_day(pl.coalesce(col("context").struct["period"].struct["start"], "date")),
                known_date=values.last_day(col("date")),
                note_type=values.wording(col("type")),
                attachments=col("content").list.eval(pl.element().struct["attachment"]),
            )
            notes = notes_in(documents, "DocumentReference", self.account)
            seen.append(notes.select(identity).to_series())
            yield "DocumentReference", notes
        for path in self._reports:
            reports = pl.read_ipc(path.read_bytes()).filter(col("presentedForm").list.len() > 0)
            documents = reports.select(
                "patient_id",
                "known_date",
                note_id="DiagnosticReport/" + col("id"),
                date=values.last_day(col("when")),
                note_type=values.wording(col("code")),
                attachments="presentedForm",
            )
            table = "DiagnosticReport (text)"
            self.account.count(table, documents.height)
            notes = notes_in(documents, table, self.account)
            yield table, self.account.drop(table, "a copy of a document", notes, identity.is_in(seen.implode()))

    def describe(self, kinds: pl.DataFrame, folder: Path) -> tuple[pl.DataFrame, pl.DataFrame]:
        each = kinds.select("kind", col("code").str.split(values.BETWEEN_CODINGS)).explode("code")
        parts = each["code"].str.splitn(values.WITHIN_CODING, 2).struct
        return kinds, each.with_columns(system=self.system_names(parts[0]), code=parts[1])


def _referenced_drugs(frame: pl.DataFrame, drugs: pl.DataFrame) -> pl.Series:
    named = frame.select("contained", drug=values.target(col("medicationReference"))).with_row_index()
    inside = named.explode("contained").filter(col("contained").struct["id"] == col("drug")).unique("index")
    own = named["index"].replace_strict(
        inside["index"], inside.select(values.codings(col("contained").struct["code"])).to_series(), default=None
    )
    listed = named["drug"].replace_strict(drugs["id"], drugs["code"], default=None)
    return own.cast(pl.String).fill_null(listed.cast(pl.String))


def _results(frame: pl.DataFrame) -> dict[str, pl.Series]:
    quantity = col("valueQuantity").struct
    sign, number = cells.sign_and_number(col("valueString"))
    meaning = pl.element().struct["type"].struct["coding"].list.first().struct["code"]
    normal = col("referenceRange").list.filter(meaning.fill_null("normal") == "normal").list.first()
    read = frame.select(
        value=pl.coalesce(quantity["value"], "valueInteger", number),
        unit=pl.coalesce(quantity["code"], quantity["unit"]),
        upper_limit=normal.struct["high"].struct["value"],
        comparator=pl.coalesce(quantity["comparator"], sign),
        result=pl.coalesce(
            values.wording(col("valueCodeableConcept")),
            col("valueBoolean").cast(pl.String),
            pl.when(number.is_null()).then("valueString"),
        ),
    )
    return read.to_dict() | {
        "comparator": cells.comparators(read["comparator"]),
        "result": cells.short_results(read["result"]),
        "second": cells.seconds_in(frame["when"]),
    }
