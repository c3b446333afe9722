"""Code lists, as a study file or a table gives them."""

import re
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from chart2model.errors import StudyError
from chart2model.records import cells
from chart2model.records.systems import ROUNDED, code_key, system_name
from chart2model.tables.read import WORKBOOKS, format_of, read_table, read_text

LONGEST_CODE, MOST_CODES = 1000, 1_000_000  # characters; in one list
CODE_COLUMNS = ("code", "concept_code", "concept_id")
SYSTEM_COLUMNS = ("system", "code_system", "vocabulary_id", "vocabulary")


def split_code(written: str) -> tuple[str, str]:
    """The system and the code.

    >>> split_code("http://loinc.org|3040-3"), split_code("MEDS:LAB//50956//*")
    (('LOINC', '3040-3'), ('MEDS', 'LAB//50956//*'))
    """
    if len(written) > LONGEST_CODE:
        raise ValueError(f"a code is over the limit of {LONGEST_CODE:,} characters. Write each code apart")
    if re.match(r"\s*(https?|urn):", written):
        system, _, code = written.rpartition("|" if "|" in written else ":")
    else:
        system, _, code = written.partition(":")
    if not system.strip() or not code.strip():
        raise ValueError(f'"{written}" names no code system. Write it as SYSTEM:code, such as "ICD10:E11*"')
    if "*" in code.strip()[:-1] or code.strip().endswith("%"):
        raise ValueError(f'"{written}" has a wildcard that is not known. Only a * at the end makes a prefix')
    if re.match(ROUNDED, code.strip()):
        raise ValueError(f'"{written}" is a code that a spreadsheet has rounded. Save codes as text')
    return system_name(system), code.strip()


def patterns(codes: Sequence[str]) -> pl.DataFrame:
    """For each code: as `written`, its `system` and `key`, and whether it is a `prefix`."""
    schema = {"written": pl.String, "system": pl.String, "code": pl.String}
    frame = pl.DataFrame([(code, *split_code(code)) for code in codes], schema, orient="row")
    code = pl.col("code")
    return frame.select(
        "written", "system", key=code_key(pl.col("system"), code.str.strip_suffix("*")), prefix=code.str.ends_with("*")
    )


def read_code_list(path: Path, system: str | None = None) -> list[str]:
    """One code on each line, or a table with a `code` column and perhaps a `system` column."""
    lines = [] if format_of(path) in (*WORKBOOKS, ".parquet") else read_text(path).splitlines()
    if lines and not any(re.search(r"(?i)(?:^|[,;|\t])\W*(?:code|concept_code|concept_id)\b", x) for x in lines[:10]):
        listed = [(system, line.strip().strip('"')) for line in lines if line.strip() and not line.startswith("#")]
        if any(re.search(r"[,;\t]", code) for _, code in listed):
            raise StudyError(f'{path.name} looks like a table. Head its columns "system" and "code".')
    else:
        table = read_table(path, expect=(*CODE_COLUMNS, *SYSTEM_COLUMNS))
        column = next(filter(table.has, CODE_COLUMNS), "code")
        own = next(filter(table.has, SYSTEM_COLUMNS), None) if column != "concept_id" else None
        default = "OMOP" if column == "concept_id" else system
        systems = cells.exact_text(table, own).to_list() if own else [default] * len(table)
        listed = [(a or default, b) for a, b in zip(systems, cells.exact_text(table, column), strict=True) if b]
    codes = [code if not own_system or ":" in code else f"{own_system}:{code}" for own_system, code in listed]
    if not codes or len(codes) > MOST_CODES:
        raise StudyError(f"{path.name} lists {len(codes):,} codes, and a list may have from 1 to {MOST_CODES:,}.")
    try:
        patterns(codes)
    except ValueError as error:
        raise StudyError(f'{path.name}: {error}, or give the list a "system" column or key.') from None
    return codes
