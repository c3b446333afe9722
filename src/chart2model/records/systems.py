"""Code systems in their many spellings, and the form in which codes are compared."""

import re
from collections.abc import Callable
from functools import cache

import polars as pl

from chart2model.tables.table import fold

# Spellings are in lower case, with letters and digits only. The order is that in which an event's codings are
# preferred as its name: the more widely a system is used, the more sites can rebuild a feature.
SPELLINGS = {
    "VISIT": "visit encounter",
    "ICD10": "icd10 icd10cm icd10dx icd10cmdx icd10who 2168401113883690 216840111388363",
    "ICD9": "icd9 icd9cm icd09 icd09cm icd9dx icd9cmdx icd9d 21684011138836103",
    "ICD10PCS": "icd10pcs icd10proc icd10px icd10procedure 216840111388364",
    "ICD9PROC": "icd9proc icd9pcs icd9px icd9cmproc icd9cmpx icd9procedure 21684011138836104",
    "ICD11": "icd11 icd11mms",
    "LOINC": "loinc lnc 216840111388361",
    "RXNORM": "rxnorm rxcui 2168401113883688",
    "CPT4": "cpt cpt4 2168401113883612",
    "HCPCS": "hcpcs hcpcsreleasecodesets 21684011138836285",
    "SNOMED": "snomed snomedct sct snomedctus 2168401113883696",
    "CVX": "cvx 216840111388312292",
    "ATC": "atc 2168401113883673",
    "NDC": "ndc ndc11 2168401113883669",
    "READ": "read readv2 read2",
    "CTV3": "ctv3",
}
OWN_SYSTEMS = ("OMOP", "MEDS", "SOURCE")  # of one format or one site, so named last
STANDARD = {spelling: system for system, spellings in SPELLINGS.items() for spelling in spellings.split()}
SETTING_SPELLINGS = {
    "inpatient": "inpatient ip imp acute nonac hospital admission inpatientvisit",
    "emergency": "emergency ed er emer ae emergencyroom emergencydepartment emergencyroomvisit",
    "outpatient": "outpatient op av amb ambulatory clinic office outpatientvisit",
    "other": "other oa is",
}
SETTING_OF = {spelling: name for name, spellings in SETTING_SPELLINGS.items() for spelling in spellings.split()}
ROUNDED = r"^\d[.,]\d+[eE]\+\d+$"  # a long id or code, as a spreadsheet saves it
ALL_DIGITS = ("SNOMED", "RXNORM", "NDC", "OMOP", "CPT4", "CVX")


def _bare(text: str) -> str:
    return re.sub(r"[^a-z0-9]", "", fold(text))


@cache
def system_name(spelling: str) -> str:
    """One name for each code system. An address is known by its last part.

    >>> [system_name(each) for each in ("ICD-10-CM", "http://snomed.info/sct", "urn:oid:2.16.840.1.113883.6.1", "lab")]
    ['ICD10', 'SNOMED', 'LOINC', 'LAB']
    """
    last = fold(spelling).rstrip("/").rpartition("/")[2].removeprefix("urn:oid:")
    bare = _bare(last.removesuffix(".org"))
    if "/" in spelling and bare not in STANDARD and (icd := re.search(r"icd(9|10)(cm|pcs)?$", bare)):
        procedure = "procedure" in bare or icd[2] == "pcs"
        bare = f"icd{icd[1]}{'proc' if procedure else ''}"
    if "cms.gov" in spelling.lower() and bare == "icd10":
        return "ICD10PCS"
    return STANDARD.get(bare) or ("" if not spelling.strip() else re.sub(r"[\W_]", "", last).upper() or last)


def setting_name(spelling: str) -> str:
    return SETTING_OF.get(_bare(spelling), "other")


def translated(cells: pl.Series, translate: Callable[[str], str | None]) -> pl.Series:
    """Calls `translate` once for each distinct cell."""
    distinct = cells.drop_nulls().unique()
    return cells.replace_strict(distinct, list(map(translate, distinct)), default=None, return_dtype=pl.String)


def code_key(system: pl.Expr, code: pl.Expr) -> pl.Expr:
    """A code without what varies among its spellings: case, padding and the dot. Leading zeros count."""
    code = code.str.normalize("NFKC").str.strip_chars()
    upper = code.str.to_uppercase()
    undotted = upper.str.replace(".", "", literal=True)
    # A spreadsheet turns 038.9 into 38.9, and its digits alone would be another disease.
    lost_zeros = upper.str.extract(r"^(\d{1,2})\.").str.zfill(3) + upper.str.extract(r"\.(.*)")
    ndc = pl.concat_str(
        upper.str.extract(r"^(\d+)-(\d+)-(\d+)$", part).str.zfill(width) for part, width in ((1, 5), (2, 4), (3, 2))
    )
    looks_like_icd = upper.str.contains(r"^[A-Z0-9]\d[0-9A-Z]\.[0-9A-Z]*$")
    return (
        pl.when(system.is_in(["READ", "CTV3"]))
        .then(code.str.strip_chars_end("."))  # these tell cases apart, and pad with dots
        .when(system == "VISIT")
        .then(code.str.to_lowercase().str.replace_all("[^a-z]", "").replace(SETTING_OF))
        .when(system == "ICD9")
        .then(pl.coalesce(lost_zeros, undotted))
        .when(system == "NDC")
        .then(pl.coalesce(ndc, upper.str.strip_suffix(".0").str.replace_all("-", "")))
        .when(system.is_in(ALL_DIGITS))
        .then(upper.str.strip_suffix(".0"))
        .when(system.str.starts_with("ICD") | (looks_like_icd & (system != "MEDS")))
        .then(undotted)
        .otherwise(upper)
    )


def preference(system: pl.Expr) -> pl.Expr:
    order = [*SPELLINGS, "", *OWN_SYSTEMS]
    return system.replace_strict(order, range(len(order)), default=len(SPELLINGS), return_dtype=pl.Int32)
