"""The clinical terms of a vocabulary file: UMLS, OMOP, OBO, or a list of concepts and terms."""

import re
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from chart2model.errors import DataError
from chart2model.records.folder import Folder
from chart2model.records.source import RecordSettings
from chart2model.records.vocabulary import vocabulary_parts
from chart2model.tables.read import format_of, read_text
from chart2model.text.terms import read_terms

# UMLS's semantic types for disorders, findings, procedures, drugs and devices.
CLINICAL_TYPES = (
    "T019 T020 T033 T034 T037 T046 T047 T048 T049 T184 T190 T191 T059 T060 T061 T121 T125 T126 T127 T129 T195 T200 T074"
)
CLINICAL_DOMAINS = ("Condition", "Drug", "Procedure", "Measurement", "Observation", "Device")


def vocabulary_terms(path: Path) -> Iterator[pl.DataFrame]:
    """`id` and `term`, some rows at a time. A folder stands for the MRCONSO.RRF or the CONCEPT table in it."""
    if not path.exists():
        raise DataError(f"Cannot find the vocabulary at {path}. Check the path.")
    beside = {
        file.name.lower().removesuffix(".gz"): file for file in (path if path.is_dir() else path.parent).iterdir()
    }
    if format_of(path) == ".rrf" or (path.is_dir() and "mrconso.rrf" in beside):
        return _umls(beside["mrconso.rrf"] if path.is_dir() else path, beside.get("mrsty.rrf"))
    if format_of(path) == ".obo":
        return iter([_obo(read_text(path))])
    if path.is_dir() or path.name.lower().partition(".")[0] == "concept":
        return _omop(Folder(path if path.is_dir() else path.parent, path.name, RecordSettings()))
    return iter([read_terms(path).rename({"concept": "id"})])


def _rrf(path: Path, fields: dict[str, int]) -> pl.LazyFrame:
    rows = pl.scan_csv(
        path, separator="|", has_header=False, quote_char=None, infer_schema=False, encoding="utf8-lossy", glob=False
    )
    return rows.select(pl.nth(position).alias(name) for name, position in fields.items())


def _umls(names: Path, types: Path | None) -> Iterator[pl.DataFrame]:
    try:
        rows = _rrf(names, {"id": 0, "language": 1, "term": 14, "suppressed": 16})
        rows = rows.filter(pl.col("language") == "ENG", pl.col("suppressed").fill_null("N") == "N")
        if types:
            clinical = _rrf(types, {"id": 0, "type": 1}).filter(pl.col("type").is_in(CLINICAL_TYPES.split()))
            rows = rows.join(clinical, on="id", how="semi")
        yield from rows.select("id", "term").collect_batches(chunk_size=500_000)
    except pl.exceptions.PolarsError as error:
        raise DataError(f"{names.name} is not UMLS's MRCONSO.RRF, or it or MRSTY.RRF is damaged.") from error


def _omop(tables: Folder) -> Iterator[pl.DataFrame]:
    if "concept" not in tables.names:
        raise DataError(f"{tables.name} holds neither MRCONSO.RRF nor a CONCEPT table.")
    clinical = pl.Series(dtype=pl.Int64)
    for part in vocabulary_parts(tables, "concept", ("concept_id", "concept_name", "domain_id")):
        part = part.filter(pl.col("domain_id").is_in(CLINICAL_DOMAINS)) if "domain_id" in part.columns else part
        clinical.append(part["concept_id"])
        yield part.select(id=pl.col("concept_id").cast(pl.String), term="concept_name")
    for part in vocabulary_parts(tables, "concept_synonym", ("concept_id", "concept_synonym_name")):
        own = part.filter(pl.col("concept_id").is_in(clinical.implode()))
        yield own.select(id=pl.col("concept_id").cast(pl.String), term="concept_synonym_name")


def _obo(text: str) -> pl.DataFrame:
    """Names and exact synonyms."""
    rows = []
    for stanza in re.split(r"(?m)^(?=\[\w+\]\s*$)", text):
        found = re.search(r"(?m)^id: *(\S+)", stanza)
        if found and stanza.startswith("[Term]") and not re.search(r"(?m)^is_obsolete: *true", stanza):
            names = re.findall(r"(?m)^name: *([^!{\r\n]+)", stanza)
            synonyms = re.findall(r'(?m)^synonym: *"((?:[^"\\]|\\.)*)" +EXACT', stanza)
            rows += [(found[1], re.sub(r"\\(.)", r"\1", term).strip()) for term in (*names, *synonyms)]
    return pl.DataFrame(rows, {"id": pl.String, "term": pl.String}, orient="row")
