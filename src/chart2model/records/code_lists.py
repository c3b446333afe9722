"""Code lists, as a study file or a table gives them."""

import re
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from chart2model.errors import StudyError
from chart2model.records import cells
from chart2model.records.systems import ROUNDED, SPELLINGS, code_key, system_name
from chart2model.tables.read import WORKBOOKS, format_of, read_table, read_text

LONGEST_CODE, MOST_CODES = 1000, 1_000_000  # characters; in one list
CODE_COLUMNS = ("code", "concept_code", "concept_id")
SYSTEM_COLUMNS = ("system", "code_system", "vocabulary_id", "vocabulary")
ONE_WORD = r"[0-9A-Za-z.]+\*?"
# Wide enough for every edition. A range, a second code, a description or 250.xx would match nothing, unnoticed.
SHAPES = {
    "ICD9": r"(?:[\dVEve]\d\d[\d.]*|\d+\.\d*)|[\dVEve][\d.]*\*",
    "ICD10": rf"(?!.*\.\d?x+$){ONE_WORD}",
    "LOINC": r"[A-Za-z]*\d+-\d|[\w-]+\*",
    **dict.fromkeys(("ICD10PCS", "ICD9PROC", "CPT4", "HCPCS", "SNOMED", "ATC", "CVX", "OMOP"), ONE_WORD),
}


def split_code(written: str) -> tuple[str, str]:
    """The system and the code.

    >>> split_code("http://loinc.org|3040-3"), split_code("MEDS:LAB//50956//*")
    (('LOINC', '3040-3'), ('MEDS', 'LAB//50956//*'))
    """
    if len(written) > LONGEST_CODE:
        raise ValueError(f"a code is over the limit of {LONGEST_CODE:,} characters. Write each code apart")
    if written.lstrip().startswith(("http:", "https:", "urn:")):
        system, _, code = written.rpartition("|" if "|" in written else ":")
    else:
        system, _, code = written.partition(":")
    system, code = system_name(system), code.strip()
    if not system or not code:
        raise ValueError(f'"{written}" names no code system. Write it as SYSTEM:code, such as "ICD10:E11*"')
    if "*" in code[:-1] or (code[-1] == "%" and system in SPELLINGS):  # a site's own code may end in its unit
        raise ValueError(f'"{written}" has a wildcard that is not known. Only a * at the end makes a prefix')
    if "+" in code and re.match(ROUNDED, code):
        raise ValueError(f'"{written}" is a code that a spreadsheet has rounded. Save codes as text')
    return system, code


def check_shape(written: str) -> None:
    """For a code that someone has listed, and not one that came from records or a vocabulary."""
    system, code = split_code(written)
    if system in SHAPES and code != "*" and not re.fullmatch(SHAPES[system], code):
        raise ValueError(
            f'"{written}" is not one {system} code. Write each code alone and in full, and a prefix with a * at its end'
        )


def can_be_written(system: pl.Expr, code: pl.Expr) -> pl.Expr:
    """Whether `split_code` takes this code of the records as itself."""
    odd = code.str.contains(f"[*]|{ROUNDED}") | (code.str.ends_with("%") & system.is_in(list(SPELLINGS)))
    return ~odd & (code != "") & (system != "") & ((system + code).str.len_chars() < LONGEST_CODE)


def patterns(codes: Sequence[str]) -> pl.DataFrame:
    """For each code: as `written`, its `system` and `key`, and whether it is a `prefix`."""
    systems, own = zip(*map(split_code, codes), strict=True) if codes else ((), ())
    columns = {"written": codes, "system": systems, "code": own}
    return as_patterns(pl.DataFrame(columns, dict.fromkeys(columns, pl.String)))


def as_patterns(codes: pl.DataFrame) -> pl.DataFrame:
    """With `key` and `prefix` in place of `code`."""
    code = pl.col("code")
    key = code_key(pl.col("system"), code.str.strip_suffix("*"))
    return codes.with_columns(key=key, prefix=code.str.ends_with("*")).drop("code")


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
        cells.refuse_numeric_icd9(table, column, lambda: pl.Series([system_name(a or default or "") for a in systems]))
        listed = [(a or default, b) for a, b in zip(systems, cells.exact_text(table, column), strict=True) if b]
    codes = [code if not own_system or ":" in code else f"{own_system}:{code}" for own_system, code in listed]
    if not codes or len(codes) > MOST_CODES:
        raise StudyError(f"{path.name} lists {len(codes):,} codes, and a list may have from 1 to {MOST_CODES:,}.")
    try:
        for code in codes:
            check_shape(code)
    except ValueError as error:
        advice = "" if ":" in code else ', or give the list a "system" column or key'
        raise StudyError(f"{path.name}: {error}{advice}.") from None
    return codes
