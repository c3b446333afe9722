"""Lab tables with a row for each test or a column for each, also when their columns have collapsed to single spaces."""

import re
from collections.abc import Iterator, Sequence

from chart2model.text.dates import Time
from chart2model.text.measurement import Measurement
from chart2model.text.measuring.definitions import Definition
from chart2model.text.measuring.quantities import Grammar, Quantity
from chart2model.text.measuring.table_columns import aligned, arranged
from chart2model.text.measuring.table_lines import WIDEST_LINE, Cell, Line, Lines
from chart2model.text.measuring.value_times import inherited_time
from chart2model.text.passage import Hit, Passage

PROSE = re.compile(r"[a-z]{2}[.,;] +[a-z]")
RULE = re.compile(r"[\s|+=_:-]*")
NUMBERED_ITEM = re.compile(r"\s*\d+[.)] +[a-z]")


class LabTables:
    """Of one note."""

    def __init__(self, grammar: Grammar, passage: Passage, names: Sequence[Hit]) -> None:
        self.grammar, self.passage, self.text = grammar, passage, passage.text
        self.lines = Lines(grammar, passage, names)
        self.headers: dict[int, Line | None] = {}  # by the start of a row
        self.columns: dict[int, dict[int, list[tuple[Quantity, Time | None]]]] = {}  # by the start of a header

    def read(self, name: Hit, definition: Definition) -> list[Measurement] | None:
        """None if the name is not in a table."""
        start, end = self.passage.line(name.start)
        if (
            end - start > WIDEST_LINE
            or PROSE.search(self.text, start, name.start)
            or PROSE.search(self.text, name.end, end)
        ):
            return None
        line = self.lines.at(name.start)
        values = line.of("value")
        if not values or self.text[start:end].rstrip().endswith(":"):
            return list(self._down_column(line, name, definition)) or None
        if len(line.of("name")) == 1 and len(line.of("word")) <= 3 and values[0].start > name.start:
            header = self._header_above(line)
            return None if header is None else list(self._along_row(header, line, definition))
        return None

    def _header_above(self, row: Line) -> Line | None:
        header, position, walked, blanks = None, row.start, list[int](), 0
        while position > 0 and blanks < 2:
            if position in self.headers:
                header = self.headers[position]
                break
            walked.append(position)
            line = self.lines.at(position - 1)
            position = line.start
            if RULE.fullmatch(self.text, line.start, line.end):
                blanks += not self.text[line.start : line.end].strip()
                continue
            times, roles = line.of("time"), [cell.role for cell in line.cells if cell.role]
            strange = len(line.of("word")) - len(roles)
            columns = len(times) + sum(role != "ignored" for role in roles)
            if not line.of("value", "name") and columns and len(times) + len(roles) >= 2 and strange <= 3:
                # A title, such as "Recent labs (2 May)", names no columns.
                opening, following = line.cells[:2]
                is_title = (
                    len(times) == 2 and not roles[1:] and opening.time and not opening.time.precision and following.role
                )
                header = None if is_title else line
                break
            if blanks or strange > 5 or not line.cells:
                break
        self.headers |= dict.fromkeys(walked, header)
        return header

    def _along_row(self, header: Line, row: Line, definition: Definition) -> Iterator[Measurement]:
        columns, cells = self._result_columns(header), row.of("value", "blank")
        if len(cells) < len(columns):
            parted = [part for cell in cells for part in self._parted(cell)]
            cells = parted if len(parted) == len(columns) else cells
        placed = aligned(self.text, header, columns, row, cells)
        if placed is None:
            columns = [column for column in columns if column.role != "reference"]
            if len(cells) != len(columns) and any(cell.quantity and not cell.quantity.is_bound for cell in cells):
                cells = [cell for cell in cells if not (cell.quantity and cell.quantity.is_bound)]
            placed = aligned(self.text, header, columns, row, cells)
        # Where the values cannot be placed, they keep only what all the columns have in common.
        whens = {column.time.when if column.time else None for column in columns}
        common = Time(row.start, row.start, whens.pop()) if len(whens) == 1 else None
        own_times = [cell.time for cell in row.of("time") if cell.time and cell.time.precision]
        unit = self._unit(row.of("unit"), definition)
        for cell, column in zip(cells, placed or [None] * len(cells), strict=True):
            if (
                cell.quantity
                and not (column and column.role == "reference")
                and self.grammar.fits(definition, cell.quantity)
            ):
                time = column.time if column else common
                if own_times and not (time and time.precision):
                    time = next((each for each in own_times if each.start > cell.start), own_times[-1])
                time = time or inherited_time(
                    self.passage, self.passage.sentence_at(header.cells[0].start), header.start
                )
                yield from self.grammar.measurements(definition, cell.quantity, unit, time, True)

    def _result_columns(self, header: Line) -> list[Cell]:
        columns: list[Cell] = []
        dated = [cell for cell in header.of("time") if cell.time and cell.time.precision]
        for cell in header.cells:
            role = cell.role
            # "Ref range" is one column, and in "Recent results 2 May 9 May" only the dates are.
            continues = (
                columns
                and role
                and role == columns[-1].role
                and cell.start - columns[-1].end == 1
                and self.text[cell.start - 1] == " "
            )
            in_title = dated and cell.start < dated[0].start and role != "reference"
            if (cell.kind == "time" or role in ("result", "reference")) and not continues and not in_title:
                columns.append(cell)
        return columns

    def _parted(self, cell: Cell) -> list[Cell]:
        """Reads "71 - 78" as two values with an empty cell between them."""
        dash = self.text.find(" - ", cell.start, cell.end)
        if dash < 0:
            return [cell]
        sides = (self.grammar.quantities(self.text, *span, ()) for span in ((cell.start, dash), (dash + 2, cell.end)))
        left, right = ([Cell(each.start, each.end, "value", quantity=each) for each in side] for side in sides)
        return [*left, Cell(dash + 1, dash + 2, "blank"), *right]

    def _down_column(self, header: Line, name: Hit, definition: Definition) -> Iterator[Measurement]:
        if header.start not in self.columns:
            self.columns[header.start] = self._values_below(header)
        if values := self.columns[header.start].get(name.start):
            after = [cell for cell in header.cells if cell.start > name.start][:1]
            unit = self._unit([cell for cell in after if cell.kind == "unit"], definition)
            shared = inherited_time(self.passage, name.sentence, header.end)
            for quantity, time in values:
                if self.grammar.fits(definition, quantity):
                    yield from self.grammar.measurements(definition, quantity, unit, time or shared, True)

    def _values_below(self, header: Line) -> dict[int, list[tuple[Quantity, Time | None]]]:
        """By the start of their column's name, each with its row's date."""
        values: dict[int, list[tuple[Quantity, Time | None]]] = {}
        named = [cell for cell in header.of("name", "word") if cell.role != "ignored"]
        untimed = [cell for cell in named if "time" not in self.text[cell.start : cell.end]]
        for row in self._rows_below(header) if len(named) <= 2 * len(header.of("name")) + 4 else ():
            columns, cells = untimed if row.of("clock") else named, row.of("value", "blank")
            placed = aligned(self.text, header, columns, row, cells) or arranged(self.grammar, columns, cells)
            time = next((cell.time for cell in row.cells if cell.time), None)
            for cell, column in zip(cells, placed, strict=True):
                if column and cell.quantity:
                    values.setdefault(column.start, []).append((cell.quantity, time))
        return values

    def _rows_below(self, header: Line) -> Iterator[Line]:
        row = header
        while row.end < len(self.text):
            row = self.lines.at(row.end + 1)
            if row.start == header.end + 1 and RULE.fullmatch(self.text, row.start, row.end):
                continue
            is_other = row.of("name") or len(row.of("word")) > 5 or NUMBERED_ITEM.match(self.text, row.start, row.end)
            if is_other or not row.of("value", "blank"):
                return
            if not any(cell.role == "reference" for cell in row.cells):
                yield row

    def _unit(self, cells: list[Cell], definition: Definition) -> str | None:
        written = (self.text[cell.start : cell.end].strip("():") for cell in cells)
        return next((unit for unit in written if unit in definition.spellings or "/" in unit), None)
