"""A user's dictionary: one term per line, or a table of `concept` and `term`."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import polars as pl

from chart2model.errors import DataError, counted
from chart2model.tables import statistical
from chart2model.tables.read import JSON_LINES, PARQUET, WORKBOOKS, Data, format_of, read_table, read_text
from chart2model.tables.settings import ReadSettings
from chart2model.tables.table import MISSING_MARKS

Terms: TypeAlias = "Data | Sequence[str] | Mapping[str, Sequence[str]]"

MOST_TERMS, LONGEST_TERM, LARGEST_FILE = 5_000_000, 5000, 200_000_000  # the last two in characters and bytes
ONLY_TABLES = (*WORKBOOKS, *PARQUET, *JSON_LINES, *statistical.READERS)
HEADER = re.compile(r"(?im)^(?=.*\bconcept\b)(?=.*\bterm\b)(?=.*[,;|\t])|\A\W*(?:term|concept)\W*$")
BULLET = re.compile(r"\s*(?:[-*•]|\d+[.)])\s+")
PADDING = r"^[\s\u200b\ufeff]+|[\s\u200b\ufeff]+$"


def read_terms(terms: Terms, settings: ReadSettings | None = None) -> pl.DataFrame:
    """Distinct pairs of `concept` and `term`. A term with no concept is its own."""
    name = Path(terms).name if isinstance(terms, str | Path) else "The terms"
    if isinstance(terms, Mapping):
        pairs = [(key, term) for key, own in terms.items() for term in ([own] if isinstance(own, str) else own)]
        listed = pl.DataFrame(pairs, {"concept": pl.String, "term": pl.String}, orient="row")
    elif isinstance(terms, Sequence) and not isinstance(terms, str):
        listed = _own_concepts(terms)
    else:
        listed = _from_data(terms, settings)
    concept, term = (pl.col(column).str.replace_all(PADDING, "") for column in ("concept", "term"))
    listed = listed.select(pl.when(concept != "").then(concept).otherwise(term), term).filter(pl.col("term") != "")
    if not 0 < listed.height <= MOST_TERMS:
        raise DataError(f"{name} holds {listed.height:,} terms. Give from 1 to {MOST_TERMS:,}, one on each line.")
    if (listed["term"].str.len_chars() > LONGEST_TERM).any() or listed["term"].str.len_bytes().cast(
        pl.Int64
    ).sum() > LARGEST_FILE:
        raise DataError(
            f"{name} has a term of over {LONGEST_TERM:,} characters, or too much text. Check that it lists terms."
        )
    if (stems := listed["term"].str.contains(r"\p{L}\*$").sum()) * 100 > listed.height:
        raise DataError(
            f"{name} has {counted(int(stems), 'term')} ending in *, which is no wildcard here. "
            "Write each form out; `chart2model notes suggest` finds them."
        )
    return listed.unique(maintain_order=True)


def _own_concepts(terms: Sequence[str]) -> pl.DataFrame:
    column = pl.Series(terms, dtype=pl.String)
    return pl.DataFrame({"concept": column, "term": column})


def _from_data(data: Data, settings: ReadSettings | None) -> pl.DataFrame:
    if isinstance(data, str | Path) and format_of(Path(data)) not in ONLY_TABLES:
        lines = _lines(Path(data))
        if not HEADER.search("\n".join(line[:1000] for line in lines[:10])):
            return _own_concepts(_single_terms(Path(data), lines))
    table = read_table(data, settings, expect=("concept", "term"))
    terms = table.text("term", keep=MISSING_MARKS)  # "NA" is sodium
    concepts = table.text("concept", keep=MISSING_MARKS) if table.has("concept") or len(table.names) > 1 else terms
    return pl.DataFrame({"concept": concepts, "term": terms})


def _lines(path: Path) -> list[str]:
    text = read_text(path, LARGEST_FILE)
    if text.startswith("{\\rtf"):
        raise DataError(f"{path.name} is rich text. Save it as plain text.")
    if max(text.count("\n"), text.count("\r")) > 2 * MOST_TERMS:
        raise DataError(f"{path.name} has over {2 * MOST_TERMS:,} lines. Give up to {MOST_TERMS:,} terms.")
    return text.splitlines()


def _single_terms(path: Path, lines: list[str]) -> list[str]:
    if lines and lines[0].strip().lower() in ("terms", "concepts"):
        lines = lines[1:]
    top = [line.strip() for line in lines[:50] if line.strip()]
    # A spreadsheet puts quotation marks around a term with a comma.
    separators = "\t;|," if format_of(path) == ".csv" or len(top) > 2 or ", " not in "".join(top) else "\t"
    unquoted = [re.sub(r'"[^"]*"', "", line) for line in top]
    if top and any(all(separator in line for line in unquoted) for separator in separators):
        raise DataError(
            f'{path.name} looks like a table. Head its columns "concept" and "term", or keep one term per line.'
        )
    if len(top) == 1 and re.search(r"[;|]|,.*,", unquoted[0]):
        raise DataError(f"{path.name} seems to list its terms on one line. Give each a line of its own.")
    if top and all(map(BULLET.match, top)):
        lines = [line[bullet.end() :] if (bullet := BULLET.match(line)) else line for line in lines]
    return [line[1:-1].replace('""', '"') if line[:1] == '"' == line[-1:] else line for line in lines]
