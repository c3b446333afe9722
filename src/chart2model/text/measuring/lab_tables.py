"""Lab tables with a row for each test or a column for each, also when their columns have collapsed to single spaces."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations
from math import comb
from typing import NamedTuple

from chart2model.text.dates import Time
from chart2model.text.measurement import Measurement
from chart2model.text.measuring.definitions import Definition
from chart2model.text.measuring.prose import inherited_time
from chart2model.text.measuring.quantities import Grammar, Quantity
from chart2model.text.passage import Hit, Passage

WIDEST_LINE = 300
MOST_ROWS = 100
MOST_ARRANGEMENTS = 500
FIELD = re.compile(r"\t|\|")
PIECE = re.compile(
    r"(?P<clock>\d\d?:\d\d(?: ?[ap]m)?)|(?P<blank>(?<![^\s|])(?:-+|—|n/?a|nd|x|\.+|pend\w*)(?![^\s|]))"
    r"|\([^()]*\)|[a-z][^\s|(]*"
)
PROSE = re.compile(r"[a-z]{2}[.,;] +[a-z]")
RULE = re.compile(r"[\s|+=_:-]*")
FLAGS = frozenset(("h", "l", "hh", "ll", "a", "high", "low", "hi", "lo", "final"))


class Cell(NamedTuple):
    start: int
    end: int
    kind: str  # "name", "time", "value", "blank", "clock", "unit" or "word"
    time: Time | None = None
    quantity: Quantity | None = None
    definition: Definition | None = None


class Line(NamedTuple):
    start: int
    end: int
    cells: list[Cell]

    def of(self, *kinds: str) -> list[Cell]:
        return [cell for cell in self.cells if cell.kind in kinds]


class LabTables:
    """Of one note."""

    def __init__(self, grammar: Grammar, passage: Passage, names: Sequence[Hit]) -> None:
        self.grammar, self.passage, self.text = grammar, passage, passage.text
        self.names: dict[int, list[Hit]] = {}
        for name in names:
            self.names.setdefault(passage.line(name.start)[0], []).append(name)
        self.lines: dict[int, Line] = {}
        self.headers: dict[int, Line | None] = {}

    def read(self, name: Hit, definition: Definition) -> list[Measurement] | None:
        """None if the name is not in a table."""
        start, end = self.passage.line(name.start)
        if (
            end - start > WIDEST_LINE
            or PROSE.search(self.text, start, name.start)
            or PROSE.search(self.text, name.end, end)
        ):
            return None
        line = self._line(start, end)
        own = next(cell for cell in line.cells if cell.start == name.start)
        if not line.of("value") or self.text[start:end].rstrip().endswith(":"):
            return list(self._down_column(line, own, definition, name)) or None
        if len(line.of("name")) == 1 and len(line.of("word")) <= 3 and line.of("value")[0].start > name.start:
            header = self._header_above(line)
            return None if header is None else list(self._along_row(header, line, definition))
        return None

    def _line(self, start: int, end: int) -> Line:
        if start not in self.lines:
            self.lines[start] = Line(start, end, self._cells(start, end) if end - start <= WIDEST_LINE else [])
        return self.lines[start]

    def _cells(self, start: int, end: int) -> list[Cell]:
        definitions = self.grammar.definitions
        cells = [
            Cell(each.start, each.end, "name", definition=definitions.get(min(each.kinds)))
            for each in self.names.get(start, ())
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
                    cells.append(Cell(*piece.span(), "word"))
        return sorted(cells, key=lambda cell: cell.start)

    def _is_aside(self, quantity: Quantity, line_start: int) -> bool:
        """Whether it is a goal or a range in brackets, which fills no column."""
        lead = self.text[line_start : quantity.start].rpartition(")")[2].rpartition("(")
        return bool(lead[1]) and (quantity.is_bound or self.grammar.goal.search(lead[2]) is not None)

    def _role(self, cell: Cell) -> str | None:
        return (
            self.grammar.column_roles.get(self.text[cell.start : cell.end].strip(":.")) if cell.kind == "word" else None
        )

    def _header_above(self, row: Line) -> Line | None:
        header, position, walked, blanks = None, row.start, list[int](), 0
        while position > 0 and len(walked) < MOST_ROWS and blanks < 2:
            if position in self.headers:
                header = self.headers[position]
                break
            walked.append(position)
            line = self._line(*self.passage.line(position - 1))
            position = line.start
            if RULE.fullmatch(self.text, line.start, line.end):
                blanks += not self.text[line.start : line.end].strip()
                continue
            roles = [role for cell in line.cells if (role := self._role(cell))]
            strange = len(line.of("word")) - len(roles)
            columns = len(line.of("time")) + sum(role != "ignored" for role in roles)
            if not line.of("value", "name") and columns and len(line.of("time")) + len(roles) >= 2 and strange <= 3:
                # A title, such as "Recent labs (2 May)", names no columns.
                titled = (
                    len(line.of("time")) == 2
                    and not roles[1:]
                    and line.cells[0].time
                    and not line.cells[0].time.precision
                    and self._role(line.cells[1])
                )
                header = None if titled else line
                break
            if blanks or strange > 5 or not line.cells:
                break
        self.headers |= dict.fromkeys(walked, header)
        return header

    def _along_row(self, header: Line, row: Line, definition: Definition) -> Iterator[Measurement]:
        columns: list[Cell] = []
        dated = [cell for cell in header.of("time") if cell.time and cell.time.precision]
        for cell in header.cells:
            role = self._role(cell)
            # "Ref range" is one column, and in "Recent results 2 May 9 May" only the dates are.
            continues = (
                columns
                and role
                and role == self._role(columns[-1])
                and cell.start - columns[-1].end == 1
                and self.text[cell.start - 1] == " "
            )
            in_title = dated and cell.start < dated[0].start and role != "reference"
            if (cell.kind == "time" or role in ("result", "reference")) and not continues and not in_title:
                columns.append(cell)
        cells = row.of("value", "blank")
        if len(cells) < len(columns) and len(parted := [part for cell in cells for part in self._parted(cell)]) == len(
            columns
        ):
            cells = parted
        placed = self._align(header, columns, row, cells)
        if placed is None:
            columns = [column for column in columns if self._role(column) != "reference"]
            if len(cells) != len(columns) and any(cell.quantity and not cell.quantity.is_bound for cell in cells):
                cells = [cell for cell in cells if not (cell.quantity and cell.quantity.is_bound)]
            placed = self._align(header, columns, row, cells)
        # Where the values cannot be placed, they keep only what all the columns have in common.
        whens = {column.time.when if column.time else None for column in columns}
        common = Time(row.start, row.start, whens.pop()) if len(whens) == 1 else None
        own_times = [cell.time for cell in row.of("time") if cell.time and cell.time.precision]
        unit = self._unit(row.of("unit"), definition)
        for cell, column in zip(cells, placed or [None] * len(cells), strict=True):
            if (
                cell.quantity
                and not (column and self._role(column) == "reference")
                and self.grammar.fits(definition, cell.quantity)
            ):
                time = column.time if column else common
                if own_times and not (time and time.precision):
                    time = next((each for each in own_times if each.start > cell.start), own_times[-1])
                time = time or inherited_time(
                    self.passage, self.passage.sentence_at(header.cells[0].start), header.start
                )
                yield from self.grammar.measurements(definition, cell.quantity, unit, time, True)

    def _parted(self, cell: Cell) -> list[Cell]:
        """Reads "71 - 78" as two values with an empty cell between them."""
        dash = self.text.find(" - ", cell.start, cell.end)
        if dash < 0:
            return [cell]
        sides = (self.grammar.quantities(self.text, *span, ()) for span in ((cell.start, dash), (dash + 2, cell.end)))
        left, right = ([Cell(each.start, each.end, "value", quantity=each) for each in side] for side in sides)
        return [*left, Cell(dash + 1, dash + 2, "blank"), *right]

    def _down_column(self, header: Line, own: Cell, definition: Definition, name: Hit) -> Iterator[Measurement]:
        after = [cell for cell in header.cells if cell.start > own.start][:1]
        unit = self._unit([cell for cell in after if cell.kind == "unit"], definition)
        named = [cell for cell in header.of("name", "word") if self._role(cell) != "ignored"]
        if len(named) > 2 * len(header.of("name")) + 4:
            return
        shared = inherited_time(self.passage, name.sentence, header.end)
        position = header.end
        for number in range(MOST_ROWS):
            if position >= len(self.text):
                return
            row = self._line(*self.passage.line(position + 1))
            position = row.end
            if RULE.fullmatch(self.text, row.start, row.end) and not number:
                continue
            cells = row.of("value", "blank")
            if (
                not cells
                or row.of("name")
                or len(row.of("word")) > 5
                or re.match(r"\s*\d+[.)] +[a-z]", self.text[row.start : row.end])
            ):
                return
            if any(self._role(cell) == "reference" for cell in row.cells):
                continue
            columns = [each for each in named if not (row.of("clock") and "time" in self.text[each.start : each.end])]
            placed = self._align(header, columns, row, cells) or self._arrange(columns, cells)
            times = [cell.time for cell in row.of("time") if cell.time]
            for cell, column in zip(cells, placed, strict=True):
                if column is own and cell.quantity and self.grammar.fits(definition, cell.quantity):
                    yield from self.grammar.measurements(
                        definition, cell.quantity, unit, times[0] if times else shared, True
                    )

    def _unit(self, cells: list[Cell], definition: Definition) -> str | None:
        written = (self.text[cell.start : cell.end].strip("():") for cell in cells)
        return next((unit for unit in written if unit in definition.spellings or "/" in unit), None)

    def _align(self, header: Line, columns: list[Cell], row: Line, cells: list[Cell]) -> list[Cell | None] | None:
        """The column of each cell: by the separators before it, by its order, or by where it stands."""
        text = self.text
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

    def _arrange(self, columns: list[Cell], cells: list[Cell]) -> list[Cell | None]:
        """For a collapsed row with cells missing: a cell's column, where every plausible arrangement agrees on it."""

        def fits(column: Cell, cell: Cell) -> bool:
            if not cell.quantity:
                return True
            return (
                self.grammar.fits(column.definition, cell.quantity)
                if column.definition
                else cell.quantity.second is None
            )

        if comb(len(columns), len(cells)) > MOST_ARRANGEMENTS:
            return [None] * len(cells)
        plausible = [chosen for chosen in combinations(columns, len(cells)) if all(map(fits, chosen, cells))]
        options = ({chosen[index].start: chosen[index] for chosen in plausible} for index in range(len(cells)))
        return [each.popitem()[1] if len(each) == 1 else None for each in options]


def _gaps(cells: list[Cell], start: int, end: int) -> list[tuple[int, int]]:
    edges = [start, *sorted(edge for cell in cells for edge in (cell.start, cell.end)), end]
    return list(zip(edges[::2], edges[1::2], strict=True))
