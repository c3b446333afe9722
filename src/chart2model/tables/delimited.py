"""CSV and its relatives, with any of the usual separators."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

import polars as pl

from chart2model.errors import DataError, counted
from chart2model.tables.header import ROWS_SEARCHED, expected_names_in, filled_cells, find_header, table_below_header
from chart2model.tables.settings import ReadSettings
from chart2model.tables.table import Table

# In order of preference: where commas and semicolons both split every row evenly, the commas are decimal.
SEPARATORS = "\t;|,"
LONGEST_CELL = 100_000_000


def read_delimited(source: str, text: str, settings: ReadSettings, expect: Sequence[str]) -> Table:
    csv.field_size_limit(LONGEST_CELL)
    if "\n" not in text:
        text = text.replace("\r", "\n")
    separator = max(SEPARATORS, key=lambda candidate: _separator_score(text, candidate, expect))
    first_rows = list(islice(_rows(text, separator), ROWS_SEARCHED))
    position = find_header(first_rows, expect)
    header = first_rows[position]
    schema = {str(index): pl.String for index in range(len(header))}
    body = _parse_tidy_text(text, separator, position + 1, schema)
    if body is None:
        body = pl.DataFrame(_checked_rows(source, text, separator, position + 1, len(header)), schema, orient="row")
    return table_below_header(source, header, position + 1, body, settings, separator)


def _lines(text: str) -> Iterator[str]:
    return (line.group() for line in re.finditer(r"[^\r\n]*(?:\r*\n|\r)|[^\r\n]+", text))


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(_lines(text), delimiter=separator, skipinitialspace=True)


def _separator_score(text: str, separator: str, expect: Sequence[str]) -> tuple[int, int]:
    """How many expected names a separator reveals, then how many rows it splits to one width."""
    rows = list(islice(_rows(text[:1_000_000], separator), ROWS_SEARCHED))
    widths = Counter(len(row) for row in rows if filled_cells(row))
    width, frequency = widths.most_common(1)[0] if widths else (0, 0)
    return max(expected_names_in(row, expect) for row in rows), frequency if width > 1 else -(separator != ",")


def _parse_tidy_text(text: str, separator: str, skip: int, schema: dict[str, type[pl.String]]) -> pl.DataFrame | None:
    """The fast way. None where polars would reject a row, or quietly pad a short one or misplace a quote."""
    lines = _lines(text)
    top = "".join(islice(lines, skip))
    if top.count('"') % 2 or re.search(f'(?m)(?:^|{re.escape(separator)}) +"', text[:1_000_000]):
        return None
    data = text.encode()
    start = len(top.encode())
    stream = io.BytesIO(data[start:])
    try:
        body = pl.read_csv(stream, has_header=False, separator=separator, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    quoted = 0
    if b'"' in data:
        quoted = sum(int(column.str.count_matches(separator, literal=True).sum()) for column in body)
    if data.count(separator.encode(), start) - quoted != body.height * (body.width - 1):
        return None
    return body


def _checked_rows(source: str, text: str, separator: str, skip: int, width: int) -> list[list[str]]:
    body = []
    # An unclosed quote swallows the rest of the file. It is caught because it swallows this last line too.
    *rows, last = _rows(text + "\nend", separator)
    if last != ["end"]:
        raise DataError(f"{source}, row {len(rows) + 1}: a quotation mark opens and never closes. Mend that row.")
    for number, row in enumerate(rows[skip:], skip + 1):
        if filled_cells(row) and (len(row) < width or filled_cells(row[width:])):
            raise DataError(
                f"{source}, row {number} has {counted(len(row), 'cell')} where the header has {width}. "
                "Put quotation marks around any cell that holds the separator, and remove footers and cut-off rows."
            )
        body.append((row + [""] * width)[:width])
    return body
