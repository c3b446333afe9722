"""Writes a synthetic hospital's plain tables in each format, with that format's habits."""

from collections.abc import Callable
from pathlib import Path

import polars as pl
from polars import col

from chart2model.errors import UserError
from chart2model.simulate.chart import DIAGNOSES, DRUGS, LABS, LOCAL_LIPASE, PROCEDURES, Frames
from chart2model.simulate.fhir_format import write_fhir

LOCAL_SYSTEMS = {"sentinel": "SENTINEL:", "meds": "MEDS:LOCAL//"}
TABLE_OF = {"VISIT": "visit", "ICD9CM": "condition", "ICD10CM": "condition", "CPT4": "procedure", "RXNORM": "drug"}
SUPPLY = (col("end_date") - col("date")).dt.total_days() + 1


def _by_table(events: pl.DataFrame) -> Frames:
    table = col("system").replace_strict(TABLE_OF, default="measurement")
    return {name: events.filter(table == name) for name in {*TABLE_OF.values(), "measurement"}}


def write_plain(frames: Frames, folder: Path, part: str) -> None:
    for name in ("patients", "periods", "events", "notes"):
        frames[name].write_csv(folder / f"{name}{part}.csv")


def _concepts() -> pl.DataFrame:
    """Numbered in the range that OMOP leaves to sites, since the real numbers come with its vocabulary."""
    rows = [
        (name, "Condition", system, code)
        for name, codes in DIAGNOSES.items()
        for system, code in zip(("ICD9CM", "ICD10CM"), codes, strict=True)
    ]
    rows += [(name, "Drug", "RxNorm", code) for name, code in DRUGS.items()]
    rows += [(name, "Procedure", "CPT4", code) for name, code in PROCEDURES.items()]
    rows += [(name, "Measurement", "LOINC", lab[0]) for name, lab in LABS.items()]
    rows.append(("lipase", "Measurement", "LOCAL", LOCAL_LIPASE))
    frame = pl.DataFrame(rows, ["concept_name", "domain_id", "vocabulary_id", "concept_code"], orient="row")
    return frame.with_row_index("concept_id", 2_000_000_001).with_columns(col("concept_id").cast(pl.Int64))


def write_omop(frames: Frames, folder: Path, part: str) -> None:
    concepts, people, events = _concepts(), frames["patients"], _by_table(frames["events"])
    concept = col("code").replace_strict(concepts["concept_code"], concepts["concept_id"])
    born, person = col("birth_date").dt, {"person_id": "patient_id"}

    def coded(prefix: str, date: str, **others: pl.Expr | str) -> pl.DataFrame:
        columns = {f"{prefix}_concept_id": concept, f"{prefix}_source_value": col("code"), date: col("date")}
        return events[prefix].select(**person, **columns, visit_occurrence_id="visit_id", **others)

    tables = {
        "person": people.select(
            **person,
            gender_concept_id=col("sex").replace_strict({"F": 8532, "M": 8507}),
            year_of_birth=born.year(),
            month_of_birth=born.month(),
            day_of_birth=born.day(),
        ),
        "death": people.drop_nulls("death_date").select(**person, death_date="death_date"),
        "observation_period": frames["periods"].select(
            **person, observation_period_start_date="start_date", observation_period_end_date="end_date"
        ),
        "visit_occurrence": events["visit"].select(
            **person,
            visit_occurrence_id="visit_id",
            visit_concept_id=col("code").replace_strict({"inpatient": 9201, "outpatient": 9202, "emergency": 9203}),
            visit_start_date="date",
            visit_end_date="end_date",
        ),
        "condition_occurrence": coded("condition", "condition_start_date"),
        "procedure_occurrence": coded("procedure", "procedure_date"),
        "drug_exposure": coded(
            "drug", "drug_exposure_start_date", drug_exposure_end_date="end_date", days_supply=SUPPLY
        ),
        "measurement": coded(
            "measurement",
            "measurement_date",
            value_as_number="value",
            operator_concept_id=col("comparator").replace_strict({"<": 4171756, ">": 4172704}, default=None),
            unit_source_value="unit",
            range_high="upper_limit",
        ),
        "note": frames["notes"].select("note_id", **person, note_date="date", note_title="note_type", note_text="text"),
    }
    for name, table in tables.items():
        table.write_parquet(folder / f"{name}{part}.parquet")
    concepts.write_parquet(folder / "concept.parquet")


def write_meds(frames: Frames, folder: Path, part: str) -> None:
    people, code = frames["patients"], col("code")
    diagnosis = pl.format(
        "DIAGNOSIS//ICD//{}//{}", col("system").str.extract(r"ICD(\d+)"), code.str.replace(".", "", literal=True)
    )
    bounded = col("comparator").is_not_null()
    rows = [
        people.select("patient_id", code="GENDER//" + col("sex")),
        people.select("patient_id", date="birth_date", code=pl.lit("MEDS_BIRTH")),
        people.drop_nulls("death_date").select("patient_id", date="death_date", code=pl.lit("MEDS_DEATH")),
        frames["periods"].select("patient_id", "end_date", date="start_date", code=pl.lit("OBSERVATION_PERIOD")),
        frames["notes"].select("patient_id", "date", "note_id", code="NOTE//" + col("note_type"), text_value="text"),
        frames["events"]
        .with_columns(
            code=pl.coalesce(diagnosis, pl.format("{}//{}", "system", code)),
            numeric_value=pl.when(~bounded).then(col("value").cast(pl.Float32)),
            text_value=pl.format("{}{}", "comparator", "value"),
        )
        .drop("system", "value", "comparator"),
    ]
    data = pl.concat(rows, how="diagonal").select(
        subject_id="patient_id",
        time=col("date").cast(pl.Datetime("us")),
        rest=pl.struct(pl.exclude("patient_id", "date")),
    )
    for name in ("data", "metadata"):
        (folder / name).mkdir(exist_ok=True)
    data.unnest("rest").sort("subject_id", "time").write_parquet(folder / "data" / f"{part.lstrip('-') or 0}.parquet")
    (folder / "metadata" / "dataset.json").write_text('{"dataset_name": "synthetic", "meds_version": "0.4.0"}\n')


def write_sentinel(frames: Frames, folder: Path, part: str) -> None:
    try:
        import pyreadstat
    except ImportError as error:
        raise UserError('SAS files need an extra. In your clone, run: pip install ".[stat-files]"') from error
    people, events, patient = frames["patients"], _by_table(frames["events"]), {"PatID": "patient_id"}
    kinds = events["visit"].select(
        "visit_id", EncType=col("code").replace({"inpatient": "IP", "emergency": "ED", "outpatient": "AV"})
    )
    encounter = {**patient, "EncounterID": "visit_id", "ADate": "date", "EncType": "EncType"}
    undotted, standard = col("code").str.replace(".", "", literal=True), col("system") == "LOINC"
    tables = {
        "demographic": people.select(**patient, Birth_Date="birth_date", Sex="sex"),
        "death": people.drop_nulls("death_date").select(**patient, DeathDt="death_date"),
        "enrollment": frames["periods"].select(
            **patient, Enr_Start="start_date", Enr_End="end_date", MedCov=pl.lit("Y")
        ),
        "encounter": events["visit"].join(kinds, on="visit_id").select(**encounter, DDate="end_date"),
        "diagnosis": events["condition"]
        .join(kinds, on="visit_id")
        .select(**encounter, DX=undotted, Dx_Codetype=col("system").replace({"ICD9CM": "09", "ICD10CM": "10"})),
        "procedure": events["procedure"]
        .join(kinds, on="visit_id")
        .select(**encounter, PX="code", PX_CodeType=pl.lit("C4")),
        "dispensing": events["drug"].select(
            **patient, RxDate="date", Rx="code", Rx_CodeType=pl.lit("RN"), RxSup=SUPPLY
        ),
        "lab_result": events["measurement"].select(
            **patient,
            LOINC=pl.when(standard).then("code").otherwise(pl.lit("")),
            MS_Test_Name=pl.when(standard).then(pl.lit("")).otherwise("code"),
            Lab_dt="date",
            MS_Result_N="value",
            Modifier=col("comparator").replace_strict({"<": "LT", ">": "GT"}, default="EQ"),
            MS_Result_unit="unit",
            Norm_Range_high=col("upper_limit").cast(pl.String).fill_null(""),
        ),
    }
    for name, table in tables.items():
        if table.height:
            pyreadstat.write_sas7bdat(table, str(folder / f"{name}{part}.sas7bdat"))
    frames["notes"].write_csv(folder / f"notes{part}.csv")  # the model has no notes, so they lie beside it


WRITERS: dict[str, Callable[[Frames, Path, str], None]] = {
    "plain": write_plain,
    "omop": write_omop,
    "fhir": write_fhir,
    "meds": write_meds,
    "sentinel": write_sentinel,
}
