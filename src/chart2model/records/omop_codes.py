"""The codings of an OMOP event: its concept, its source concept, their own codes, and the code as it was recorded."""

import polars as pl

from chart2model.records.account import Account
from chart2model.records.vocabulary import Vocabulary

VISIT_SETTINGS = {
    "inpatient": (9201, 262, 8717, 32037, 581379),
    "emergency": (9203, 8870, 581381),
    "outpatient": (9202, 8756, 581477, 38004207),
}
# For sites that ship no concept table.
UNITS = {8840: "mg/dL", 8753: "mmol/L", 8749: "umol/L", 8645: "U/L", 8923: "IU/L", 8554: "%", 8876: "mmHg", 9529: "kg"}
# What a source value can only be, by its shape and its table. The first that fits is taken.
SHAPES = (
    ("ICD9", "condition observation cause", r"^(?:\d{3}(?:\.?\d\d?)?|E\d{3}\.\d|E9\d{2,3})$"),
    ("ICD10", "condition observation cause", r"^[A-Z]\d[0-9A-Z](?:\.?[0-9A-Z]{1,4})?$"),
    ("LOINC", "measurement observation", r"^\d{1,6}-\d$"),
    ("NDC", "drug", r"^(?:\d{11}|\d{4,5}-\d{3,4}-\d\d?)$"),
    ("ICD9PROC", "procedure", r"^\d\d\.?\d\d?$"),
    ("CPT4", "procedure", r"^\d{4}[0-9FTU]$"),
    ("HCPCS", "procedure drug device", r"^[A-V]\d{4}$"),
    ("SNOMED", "condition procedure observation cause", r"^[1-9]\d{2,14}[01]0\d$"),
    ("ICD10PCS", "procedure", r"^[0-9BCDFGHX][0-9A-Z]{6}$"),
)
IN_BOTH_ICDS = r"^(?:V\d\d\.?\d{0,2}|E(?:0[0-2]\d|030|8\d\d)\d?)$"
ICD9CM_CONCEPTS = (44_819_000, 44_838_000)
FIRST_LOCAL_CONCEPT = 2_000_000_000


def describe_kinds(kinds: pl.DataFrame, vocabulary: Vocabulary, account: Account) -> tuple[pl.DataFrame, pl.DataFrame]:
    source, unit = (pl.col(name).str.splitn("|", 2).struct for name in ("other_codes", "unit"))
    split = kinds.with_columns(
        concept=pl.col("code").cast(pl.Int64, strict=False),
        source_concept=source[0].cast(pl.Int64, strict=False),
        source_value=source[1].replace("", None),
        unit_concept=unit[0].cast(pl.Int64, strict=False),
        unit=unit[1].replace("", None),
        result_concept=pl.col("result").cast(pl.Int64, strict=False),
    )
    ids = ("concept", "source_concept", "unit_concept", "result_concept")
    concepts = vocabulary.concepts(pl.concat(split[name] for name in ids).unique())

    def looked_up(name: str, what: str) -> pl.Expr:
        return pl.col(name).replace_strict(concepts["concept_id"], concepts[what], default=None, return_dtype=pl.String)

    setting_of = {
        concept: name
        for name, listed in reversed(VISIT_SETTINGS.items())
        for concept in vocabulary.descendants(pl.Series(listed, dtype=pl.Int64))
    }
    split = split.with_columns(
        unit=pl.coalesce(
            looked_up("unit_concept", "concept_code"),
            pl.col("unit_concept").replace_strict(UNITS, default=None),
            "unit",
            pl.format("OMOP {}", pl.col("unit_concept").replace(0, None)),
        ),
        result=pl.coalesce(looked_up("result_concept", "concept_name").str.to_lowercase(), "result"),
        shape=pl.when(looked_up("source_concept", "system").is_null()).then(_system_by_shape()),
    )
    account.note(
        "Events whose source code has no concept in the records, and whose code system was told from its shape",
        split.filter(pl.col("shape").is_not_null())["events"].sum(),
    )
    codings = [
        *((pl.lit("OMOP"), pl.col(name).replace(0, None).cast(pl.String)) for name in ids[:2]),
        *((looked_up(name, "system"), looked_up(name, "concept_code")) for name in ids[:2]),
        (pl.col("shape"), pl.col("source_value")),
        (pl.lit("SOURCE"), pl.col("source_value")),
    ]
    own = pl.concat(split.select("kind", system=system, code=code) for system, code in codings)
    visits = split.filter(pl.col("system") == "visit").select(
        "kind", system=pl.lit("VISIT"), code=pl.col("concept").replace_strict(setting_of, default="other")
    )
    unplaced = kinds[visits.filter(code="other")["kind"]]["events"].sum()
    account.note("Visits whose concept is not known as inpatient, emergency or outpatient care", unplaced)
    return split.select(kinds.columns), pl.concat([visits, own.filter(pl.col("system") != "VISIT")])


def _system_by_shape() -> pl.Expr:
    value, source = pl.col("source_value").str.to_uppercase(), pl.col("source_concept")
    fits = [
        pl.when(pl.col("system").is_in(domains.split()) & value.str.contains(shape)).then(pl.lit(system))
        for system, domains, shape in SHAPES
    ]
    shape = pl.coalesce(fits)
    in_both = (shape == "ICD10") & value.str.contains(IN_BOTH_ICDS)
    return (
        pl.when(source >= FIRST_LOCAL_CONCEPT)
        .then(None)
        .when(in_both & source.is_between(*ICD9CM_CONCEPTS))
        .then(pl.lit("ICD9"))
        .when(in_both & (source == 0))
        .then(None)
        .otherwise(shape)
    )
