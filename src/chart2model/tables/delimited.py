"""CSV and its relatives, with any of the usual separators."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise
from typing import Any, TextIO

import polars as pl

from chart2model.errors import DataError, counted
from chart2model.tables.batches import batched_by_size
from chart2model.tables.header import ROWS_SEARCHED, expected_names_in, filled_cells, find_header, table_below_header
from chart2model.tables.settings import ReadSettings
from chart2model.tables.table import Table

# In order of preference: where commas and semicolons both split every row evenly, the commas are decimal.
SEPARATORS = "\t;|,"
LONGEST_CELL = 100_000_000
MOST_LINES_IN_A_CELL = 100_000  # beyond which the slow way takes over
CELL_OVERHEAD = 50  # what a cell costs in memory, beyond its characters
END = "\ufdd0"  # not a character, so no file holds it


def read_delimited(source: str, text: str, settings: ReadSettings, expect: Sequence[str]) -> Table:
    if "\n" not in text:
        text = text.replace("\r", "\n")
    separator, header_number, header = _find_layout(text, expect)
    schema = {str(index): pl.String for index in range(len(header))}
    body = _parse_tidy_text(text, separator, header_number, schema)
    if body is None:
        rows = _checked_rows(source, _lines(text), _dialect(text, separator), header_number, len(header))
        body = pl.DataFrame(list(rows), schema, orient="row")
    return table_below_header(source, header, header_number, body, settings, separator)


def stream_delimited(
    source: str, file: TextIO, size: int, settings: ReadSettings, expect: Sequence[str]
) -> Iterator[Table]:
    """Tables of about `size` characters each."""
    block = _whole_rows(file, size)
    separator, done, header = _find_layout(block, expect)
    schema, skip = {str(index): pl.String for index in range(len(header))}, done
    while block and (body := _parse_tidy_text(block, separator, skip, schema)) is not None:
        yield table_below_header(source, header, done, body, settings, separator)
        done, block, skip = done + body.height, _whole_rows(file, size), 0
    lines = chain(_lines(block), file)
    rows = _checked_rows(source, lines, _dialect(block, separator), skip, len(header), done - skip)
    for batch in batched_by_size(rows, lambda row: sum(map(len, row)) + CELL_OVERHEAD * len(row), size):
        yield table_below_header(source, header, done, pl.DataFrame(batch, schema, orient="row"), settings, separator)
        done += len(batch)


def _whole_rows(file: TextIO, size: int) -> str:
    """Reads on to the end of a line that is not within quotation marks, if one comes soon."""
    lines = [file.read(size) + file.readline()]
    quotes = _quotes_in(lines[0])
    while quotes % 2 and len(lines) < MOST_LINES_IN_A_CELL and (line := file.readline()):
        lines.append(line)
        quotes += line.count('"')
    return "".join(lines)


def _find_layout(text: str, expect: Sequence[str]) -> tuple[str, int, list[str]]:
    """The separator, and the header with its row number."""
    csv.field_size_limit(LONGEST_CELL)
    separator = max(SEPARATORS, key=lambda candidate: _separator_score(text, candidate, expect))
    first_rows = list(islice(_rows(text, separator), ROWS_SEARCHED))
    position = find_header(first_rows, expect)
    return separator, position + 1, first_rows[position]


def _dialect(text: str, separator: str) -> dict[str, Any]:
    """Spaces that open a cell are kept, since offsets count them, unless they stand before quotation marks."""
    top, mark = text[:1_000_000], re.escape(separator)
    padded = _quotes_in(top) and ' "' in top and re.search(f'(?m)(?:^|{mark}) +"(?!"[^{mark}\\r\\n])', top)
    return {"delimiter": separator, "skipinitialspace": bool(padded)}


def _quotes_in(text: str) -> int:
    return text.count('"') if '"' in text else 0  # looking is ten times faster than counting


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
    if top.count('"') % 2 or _quotes_in(text) % 2 or _dialect(text, separator)["skipinitialspace"]:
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


def _checked_rows(
    source: str, lines: Iterable[str], dialect: dict[str, Any], skip: int, width: int, above: int = 0
) -> Iterator[list[str]]:
    # An unclosed quote swallows the rest of the file. It is caught because it swallows this last line too.
    number = above
    try:
        for number, (row, following) in enumerate(pairwise(csv.reader(chain(lines, [END]), **dialect)), above + 1):
            if following and following != [END] and following[-1].endswith(END):
                raise csv.Error
            if number <= above + skip:
                continue
            if len(row) != width and filled_cells(row) and (len(row) < width or filled_cells(row[width:])):
                raise DataError(
                    f"{source}, row {number} has {counted(len(row), 'cell')} where the header has {width}. "
                    "Put quotation marks around any cell that holds the separator, and remove footers and cut-off rows."
                )
            yield (row + [""] * width)[:width]
    except csv.Error:
        raise DataError(
            f"{source}, row {number + 1}: a quotation mark opens and never closes. Mend that row."
        ) from None
