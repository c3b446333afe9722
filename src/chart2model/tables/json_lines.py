"""JSON Lines, or one JSON list of objects."""

from collections.abc import Iterable, Iterator
from typing import Any

import polars as pl
from pydantic_core import from_json, to_json

from chart2model.errors import DataError
from chart2model.tables.shape import DEEPEST_JSON, check_shape


def json_lines_in_parts(source: str, parts: Iterable[str]) -> Iterator[pl.DataFrame]:
    above = 0
    for part in parts:
        if not part.isspace():
            yield (frame := read_json_lines(source, part, above))
            above += frame.height


def read_json_lines(source: str, text: str, above: int = 0) -> pl.DataFrame:
    if text[:100].lstrip().startswith("["):
        return _by_cell(source, _parsed(text, source, whole=True), len(text))
    data = text.encode()
    try:
        schema = pl.scan_ndjson(data, infer_schema_length=None).collect_schema()
        if len(schema) > 100:
            check_shape(source, data.count(b"\n"), len(schema), len(data))
        return pl.read_ndjson(data, schema=schema)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, RecursionError):
        # polars takes no NaN, nor some mixtures of types, and its message would quote the line.
        lines = enumerate(data.splitlines(), above + 1)
        rows = [_parsed(line, f"{source}, line {number}")[0] for number, line in lines if line.strip()]
        return _by_cell(source, rows, len(data))


def _parsed(text: str | bytes, where: str, whole: bool = False) -> list[Any]:
    """The objects of a whole list, or the one object of a line."""
    try:
        found = from_json(text)
    except ValueError as error:
        if "recursion" in str(error):
            raise DataError(f"{where} is nested more than {DEEPEST_JSON} deep. Export a flat table.") from None
        found = None
    rows = found if whole and isinstance(found, list) else [found]
    if not all(isinstance(row, dict) for row in rows):
        raise DataError(f"{where} is not JSON Lines. Each line must hold one whole JSON object.")
    return rows


def _by_cell(source: str, rows: list[dict[str, Any]], size: int) -> pl.DataFrame:
    names = dict.fromkeys(name for row in rows for name in row)
    check_shape(source, len(rows), len(names), size)
    return pl.DataFrame([pl.Series(name, [_spelled(row.get(name)) for row in rows], pl.String) for name in names])


def _spelled(cell: object) -> str | None:
    return cell if cell is None or isinstance(cell, str) else to_json(cell).decode().removesuffix(".0")
