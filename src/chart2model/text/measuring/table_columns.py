"""Which column of a lab table each cell of a row lies under."""

import re

from chart2model.text.measuring.quantities import Grammar
from chart2model.text.measuring.table_lines import Cell, Line

FIELD = re.compile(r"\t|\|")


def aligned(text: str, header: Line, columns: list[Cell], row: Line, cells: list[Cell]) -> list[Cell | None] | None:
    """The column of each cell: by the separators before it, by its order, or by where it stands."""
    if not columns:
        return None
    if (
        FIELD.search(text, header.start, header.end)
        and FIELD.search(text, row.start, row.end)
        and len(cells) != len(columns)
    ):
        fields = {len(FIELD.findall(text, header.start, column.start)): column for column in reversed(columns)}
        cornerless = 0 in fields and row.cells[0].kind != "value"
        return [fields.get(len(FIELD.findall(text, row.start, cell.start)) - cornerless) for cell in cells]
    if len(cells) == len(columns):
        return list(columns)
    if "  " not in text[header.start : header.end].rstrip() or "  " not in text[row.start : row.end].rstrip():
        return None

    def distance(column: Cell, cell: Cell) -> int:
        shift = header.start - row.start
        return min(abs(column.start - shift - cell.start), abs(column.end - shift - cell.end))

    nearest = [min(columns, key=lambda column: distance(column, cell)) for cell in cells]
    placed = [column if distance(column, cell) <= 5 else None for column, cell in zip(nearest, cells, strict=True)]
    found = [column.start for column in placed if column]
    return placed if len(found) == len(set(found)) == min(len(cells), len(columns)) else None


def arranged(grammar: Grammar, columns: list[Cell], cells: list[Cell]) -> list[Cell | None]:
    """For a collapsed row with cells missing: a cell's column, where every plausible arrangement agrees on it.

    They all do if the leftmost and the rightmost do.
    """

    def fits(column: Cell, cell: Cell) -> bool:
        if not cell.quantity:
            return True
        return grammar.fits(column.definition, cell.quantity) if column.definition else cell.quantity.second is None

    def packed(step: int) -> list[Cell | None]:
        free = iter(columns[::step])
        return [next((column for column in free if fits(column, cell)), None) for cell in cells[::step]][::step]

    leftmost, rightmost = packed(1), packed(-1)
    if not all(leftmost):
        return [None] * len(cells)
    return [left if left is right else None for left, right in zip(leftmost, rightmost, strict=True)]
