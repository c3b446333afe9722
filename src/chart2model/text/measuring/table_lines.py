"""Cuts the lines of a note into the cells of a lab table."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from chart2model.text.dates import Time
from chart2model.text.measuring.definitions import Definition
from chart2model.text.measuring.quantities import Grammar, Quantity
from chart2model.text.passage import Hit, Passage

WIDEST_LINE = 1500  # characters
PIECE = re.compile(
    r"(?P<clock>\d\d?:\d\d(?: ?[ap]m)?)|(?P<blank>(?<![^\s|])(?:-+|—|n/?a|nd|x|\.+|pend\w*)(?![^\s|]))"
    r"|\([^()]*\)|[a-z][^\s|(]*"
)
FLAGS = frozenset(("h", "l", "hh", "ll", "a", "high", "low", "hi", "lo", "final"))


class Cell(NamedTuple):
    start: int
    end: int
    kind: str  # "name", "time", "value", "blank", "clock", "unit" or "word"
    time: Time | None = None
    quantity: Quantity | None = None
    definition: Definition | None = None
    role: str | None = None  # of a word that heads a column: "result", "reference" or "ignored"


class Line(NamedTuple):
    start: int
    end: int
    cells: list[Cell]

    def of(self, *kinds: str) -> list[Cell]:
        return [cell for cell in self.cells if cell.kind in kinds]


class Lines:
    """Of one note. Each is cut once, when it is first asked for."""

    def __init__(self, grammar: Grammar, passage: Passage, names: Sequence[Hit]) -> None:
        self.grammar, self.passage, self.text = grammar, passage, passage.text
        self.names, self.name_starts = names, [name.start for name in names]
        self.known: dict[int, Line] = {}

    def at(self, offset: int) -> Line:
        start, end = self.passage.line(offset)
        if start not in self.known:
            self.known[start] = Line(start, end, self._cells(start, end) if end - start <= WIDEST_LINE else [])
        return self.known[start]

    def _cells(self, start: int, end: int) -> list[Cell]:
        definitions = self.grammar.definitions
        cells = [
            Cell(each.start, each.end, "name", definition=definitions.get(min(each.kinds)))
            for each in self.names[bisect_left(self.name_starts, start) : bisect_left(self.name_starts, end)]
        ]
        for low, high in _gaps(cells, start, end):
            times = self.passage.calendar.times(low, high, in_table=True)
            cells += [Cell(time.start, time.end, "time", time) for time in times]
            cells += [
                Cell(each.start, each.end, "value", quantity=each)
                for each in self.grammar.quantities(self.text, low, high, times)
                if not self._is_aside(each, start)
            ]
        for low, high in _gaps(cells, start, end):
            for piece in PIECE.finditer(self.text, low, high):
                word = piece[0].strip("():*")
                if piece.lastgroup:
                    cells.append(Cell(*piece.span(), piece.lastgroup))
                elif word in self.grammar.units or (self.grammar.unit.fullmatch(word) and "/" in word):
                    cells.append(Cell(*piece.span(), "unit"))
                elif word not in FLAGS and piece[0][0] != "(":
                    cells.append(Cell(*piece.span(), "word", role=self.grammar.column_roles.get(piece[0].strip(":."))))
        return sorted(cells, key=lambda cell: cell.start)

    def _is_aside(self, quantity: Quantity, line_start: int) -> bool:
        """Whether it is a goal or a range in brackets, which fills no column."""
        lead = self.text[line_start : quantity.start].rpartition(")")[2].rpartition("(")
        return bool(lead[1]) and (quantity.is_bound or self.grammar.goal.search(lead[2]) is not None)


def _gaps(cells: list[Cell], start: int, end: int) -> list[tuple[int, int]]:
    edges = [start, *sorted(edge for cell in cells for edge in (cell.start, cell.end)), end]
    return list(zip(edges[::2], edges[1::2], strict=True))
