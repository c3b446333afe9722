"""CSV and its relatives, with any of the usual separators."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np
import polars as pl

from chart2model.errors import DataError, counted
from chart2model.tables.batches import batched_by_size
from chart2model.tables.header import ROWS_SEARCHED, below_header, filled_cells, find_header, names_found
from chart2model.tables.settings import ReadSettings
from chart2model.tables.shape import LONGEST_ROW, check_row_length, check_shape, is_mostly_unwritten
from chart2model.tables.table import Table

# In order of preference: where commas and semicolons both split every row evenly, the commas are decimal.
SEPARATORS = "\t;|,"
TOP, LONGEST_HEADER = 1_000_000, 10_000_000  # characters that are searched for the layout
CELL_OVERHEAD = 50  # what a cell costs in memory, beyond its characters
PART_SIZE = 2**23
SQL_FOOTER = re.compile(r"\(\d+ (?:rows?|row\(s\))(?: affected)?\)|Completion time: \S+")


@dataclass(frozen=True)
class Layout:
    source: str
    separator: str
    header: list[str]
    rows: int  # down to the header, which is one of them
    length: int  # of those rows, in characters

    @property
    def schema(self) -> dict[str, type[pl.String]]:
        return dict.fromkeys(map(str, range(len(self.header))), pl.String)


def read_delimited(source: str, text: str, settings: ReadSettings, expect: Sequence[str]) -> Table:
    parts = list(stream_delimited(source, _parts(text), settings, expect))
    cells, numbers = pl.concat(part.cells for part in parts), pl.concat(part.row_numbers for part in parts)
    return replace(parts[0], cells=cells, row_numbers=numbers)


def _parts(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = text.find("\n", start + PART_SIZE) + 1 or len(text)
        yield text[start:end]
        start = end


def stream_delimited(
    source: str, parts: Iterator[str], settings: ReadSettings, expect: Sequence[str]
) -> Iterator[Table]:
    """One or more tables, from parts of a text that each end with a line."""
    blocks = _whole_rows(parts)
    top = next(blocks, "\n")
    layout = _find_layout(source, top, expect)
    blocks, done = chain([top[layout.length :]], blocks), layout.rows
    del top

    def table(body: pl.DataFrame, numbers: pl.Series) -> Table:
        return below_header(layout.header, Table(source, [], body, numbers, settings, layout.separator))

    for block in blocks:
        _refuse_backslashes(layout, block)
        if (tidy := _parse_tidy_text(layout, block)) is None:
            break
        body, rows = tidy
        yield table(body, pl.int_range(done + 1, done + 1 + body.height, eager=True))
        done += rows
    else:
        return
    lines = chain.from_iterable(_lines(_refuse_backslashes(layout, each)) for each in chain([block], blocks))
    checked = _checked_rows(layout, lines, _is_padded(block, layout.separator), done)
    batches = batched_by_size(checked, lambda row: sum(map(len, row[1])) + CELL_OVERHEAD * len(row[1]), PART_SIZE)
    for batch in chain([next(batches, [])], batches):
        body = pl.DataFrame([row for _, row in batch], layout.schema, orient="row")
        yield table(body, pl.Series([number for number, _ in batch], dtype=pl.Int64))


def _whole_rows(parts: Iterator[str]) -> Iterator[str]:
    """Ends each part at a line that is not within quotation marks, if the next part has one."""
    block = next(parts, "")
    for part in parts:
        quotes, end = _count('"', block), 0
        for line in _lines(part) if quotes % 2 else ():
            quotes, end = quotes + line.count('"'), end + len(line)
            if not quotes % 2:
                break
        if block:
            yield block + part[:end]
        block = part[end:]
    if block:
        yield block


def _find_layout(source: str, text: str, expect: Sequence[str]) -> Layout:
    csv.field_size_limit(LONGEST_ROW)
    top = text[: (text.find("\n", TOP, LONGEST_HEADER) + 1) or LONGEST_HEADER]
    layouts = [_layout_with(separator, source, top, expect) for separator in SEPARATORS if separator in top]
    layout = max(layouts or [_layout_with(",", source, top, expect)], key=lambda pair: pair[0])[1]
    if any("\0" in name for name in layout.header):
        raise DataError(f"{source} is not a table of text. Give it the extension of its format, or save it as UTF-8.")
    return layout


def _layout_with(separator: str, source: str, top: str, expect: Sequence[str]) -> tuple[tuple[int, int], Layout]:
    """And its score: how many expected names the separator reveals, then how many rows it splits to one width."""
    reader = csv.reader(_lines(top), delimiter=separator, skipinitialspace=True)
    rows, ends = zip(*((row, reader.line_num) for row in islice(reader, ROWS_SEARCHED)), strict=True)
    check_shape(source, 1, max(map(len, rows)))
    named = names_found(rows, expect)
    widths = Counter(len(row) for row in rows if any(map(str.strip, row)))
    width, frequency = widths.most_common(1)[0] if widths else (0, 0)
    position = find_header(rows, named)
    length = sum(map(len, islice(_lines(top), ends[position])))
    layout = Layout(source, separator, rows[position] or [""], position + 1, length)
    return (max(named), frequency if width > 1 else -(separator != ",")), layout


def _is_padded(text: str, separator: str) -> bool:
    """Spaces that open a cell are kept, since offsets count them, unless they stand before quotation marks."""
    top, mark = text[:TOP], re.escape(separator)
    return '"' in top and ' "' in top and bool(re.search(f'(?m)(?:^|{mark}) +"[^"{mark}\\r\\n]', top))


def _refuse_backslashes(layout: Layout, text: str) -> str:
    """Some programs write \\" within a cell, where CSV has "". Read as CSV, their rows would run together."""
    mark = re.escape(layout.separator)
    if "\\" in text and '\\"' in text and re.search(f'(?m)(?:^|{mark})"[^"]*\\\\"[^"{mark}\\r\\n]', text):
        raise DataError(f'{layout.source} writes a quotation mark within a cell as \\". Export it with "" instead.')
    return text


def _count(character: str, text: str) -> int:
    return text.count(character) if character in text else 0  # looking is ten times faster than counting


def _lines(text: str) -> Iterator[str]:
    return (line.group() for line in re.finditer(r"[^\r\n]*+(?:\r{0,2}\n|\r)|[^\r\n]+", text))


def _parse_tidy_text(layout: Layout, text: str) -> tuple[pl.DataFrame, int] | None:
    """The fast way, and the rows that it covers. None where polars would reject a row, or pad or misread one."""
    width, end = len(layout.header), text[-1000:]
    empty_rows = max(end[len(end.rstrip("\r\n")) :].count("\n") - 1, 0) if width > 1 else 0
    data = (text.rstrip("\r\n") + "\n" if empty_rows else text).encode()
    codes = np.frombuffer(data, np.uint8)
    lines, separators, quotes, returns = (
        int(np.count_nonzero(codes == ord(mark))) if mark.encode() in data else 0
        for mark in ("\n", layout.separator, '"', "\r")
    )
    if quotes % 2 or returns > lines or is_mostly_unwritten(lines * width, len(data)):
        return None
    if _is_padded(text, layout.separator):
        return None
    try:
        body = pl.read_csv(data, has_header=False, separator=layout.separator, schema=layout.schema)
    except pl.exceptions.PolarsError:
        return None
    if quotes:
        separators -= sum(int(column.str.count_matches(layout.separator, literal=True).sum()) for column in body)
    if separators != body.height * (width - 1):
        return None
    if len(text) > LONGEST_ROW:
        check_row_length(layout.source, max(body.select(pl.all().str.len_bytes().max().fill_null(0)).row(0)))
    return body, body.height + empty_rows


def _checked_rows(layout: Layout, lines: Iterable[str], padded: bool, above: int) -> Iterator[tuple[int, list[str]]]:
    """The slow way: each row with its number."""
    width, number, own_lines = len(layout.header), above, list[str]()
    spaces_after_quotes = re.compile(f'" +(?=[{re.escape(layout.separator)}\\r\\n]|$)')

    def noted() -> Iterator[str]:
        for line in chain(lines, ["\n"]):  # so that a quotation mark left open always runs over a line's end
            check_row_length(layout.source, len(line))
            own_lines.append(line)
            yield line

    try:
        for row in csv.reader(noted(), delimiter=layout.separator, skipinitialspace=padded):
            if len(own_lines) > 1:  # a stray quotation mark swallows rows, unless it is caught here
                closed = (spaces_after_quotes.sub('"', line) for line in own_lines)
                next(csv.reader(closed, delimiter=layout.separator, skipinitialspace=padded, strict=True))
            own_lines.clear()
            number += 1
            if len(row) == width:
                yield number, row
            elif len(row) == 1 and SQL_FOOTER.fullmatch(row[0]):
                continue
            elif filled_cells(row) and (len(row) < width or filled_cells(row[width:])):
                raise DataError(
                    f"{layout.source}, row {number} has {counted(len(row), 'cell')} where the header has {width}. "
                    "Put quotation marks around any cell that holds the separator, and remove footers and cut-off rows."
                )
            elif width == 1 or len(row) > width:
                yield number, row[:width] or [""]
    except csv.Error:
        raise DataError(
            f"{layout.source}, row {number + 1}: a quotation mark opens and never closes. Mend that row."
        ) from None
