"""A table whose cells are not yet typed, and that knows where each of its rows came from."""

import hashlib
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

import polars as pl

from chart2model.errors import DataError, counted, suggestion
from chart2model.tables.settings import ReadSettings

MISSING_MARKS = ("", ".", "na", "n/a", "#n/a", "nan", "null", "#null!", "<na>", "\\n")

Asked = ParamSpec("Asked")
Answer = TypeVar("Answer")


def fold(name: str) -> str:
    """The form in which names and labels are compared: case, spacing and invisible characters do not count."""
    visible = name if name.isprintable() else "".join(c for c in name if c.isprintable() or c.isspace())
    return " ".join(unicodedata.normalize("NFKC", visible).split()).casefold()


def without(cells: pl.Series, marks: Collection[str]) -> pl.Series:
    """With null in place of each mark, in any case."""
    found = cells.str.contains(_any_of(frozenset(marks)))
    return cells.set(found.fill_null(False), None) if marks and found.any() else cells


@lru_cache
def _any_of(marks: frozenset[str]) -> str:
    """A code such as -99 is also written -99.0."""
    each = (pl.escape_regex(mark) + (r"(?:[.,]0+)?" if mark.lstrip("-").isdecimal() else "") for mark in marks)
    return f"(?i)^(?:{'|'.join(each)})$"


def remembered(ask: Callable[Concatenate["Table", Asked], Answer]) -> Callable[Concatenate["Table", Asked], Answer]:
    """Works an answer out once for each table, and keeps it as long as the table."""

    @wraps(ask)
    def answer(table: "Table", /, *given: Asked.args, **named: Asked.kwargs) -> Answer:
        if (key := (ask, *given, *named.items())) not in table.answers:
            table.answers[key] = ask(table, *given, **named)
        return table.answers[key]

    return answer


@dataclass(frozen=True)
class Origin:
    """Which data an analysis used."""

    name: str
    sha256: str  # of the file, or of the hashes that polars gives a frame's rows


@dataclass(frozen=True)
class Table:
    source: str
    names: Sequence[str]  # by position, since a header may repeat a name or leave one out
    cells: pl.DataFrame
    row_numbers: pl.Series  # as a spreadsheet would number the file's rows
    settings: ReadSettings
    separator: str | None = None
    sha256: str = ""  # of its file
    spells_numbers: bool = False  # some of its text was stored as numbers, and so has a decimal point
    find_numbers: Callable[[pl.Series, pl.Series], pl.Series] | None = None  # which, in a column at some row numbers
    answers: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    @classmethod
    def of(cls, source: str, frame: pl.DataFrame, settings: ReadSettings, first_row: int = 1) -> "Table":
        numbers = pl.int_range(first_row, first_row + frame.height, eager=True)
        return cls(source, [name.strip() for name in frame.columns], frame, numbers, settings)

    @property
    def origin(self) -> Origin:
        if self.sha256:
            return Origin(self.source, self.sha256)
        hashes = self.cells.hash_rows().to_numpy().tobytes() if self.cells.width else b""
        return Origin(self.source, hashlib.sha256(hashes).hexdigest())

    def __len__(self) -> int:
        return self.cells.height

    def has(self, name: str) -> bool:
        return bool(self._positions(name))

    @remembered
    def column(self, name: str) -> pl.Series:
        positions = self._positions(name)
        if not positions:
            raise DataError(
                f'{self.source} has no column "{name}".{suggestion(name, self.names)} '
                "Check the name against the table's header."
            )
        first, *others = (self.cells.to_series(position) for position in positions)
        if not all(first.equals(other) for other in others):
            raise DataError(f'{self.source} has {len(positions)} different columns called "{name}". Rename them.')
        if (kind := first.dtype).is_nested() or kind in (pl.Binary, pl.Object, pl.Duration):
            raise DataError(f'{self.source}, column "{name}" holds {kind.base_type()}. Save it as numbers or text.')
        return first.alias("" if name == "*" or name.startswith("^") else name)  # which polars reads as patterns

    def stored_as_numbers(self, name: str) -> pl.Series | None:
        """Which cells are, and so have lost any zeros at their ends. None for a column that can only hold text."""
        column = self.column(name)
        if column.dtype.is_numeric():
            return column.is_not_null()
        return self.find_numbers(column, self.row_numbers) if self.find_numbers else None

    def text(self, name: str, keep: Sequence[str] = ()) -> pl.Series:
        """Trimmed text, null where a cell is empty or holds a missing-value mark that is not in `keep`."""
        column = self.column(name)
        cells = column.cast(pl.String).str.strip_chars()
        if column.dtype.is_float():
            cells = cells.str.strip_suffix(".0")
        marks = {*MISSING_MARKS, *map(fold, self.settings.missing)} - set(map(fold, keep))
        return without(cells, marks)

    @remembered
    def distinct(self, name: str) -> tuple["Table", pl.Series]:
        """A table of the column's distinct cells, and their counts: quicker to question than the whole column."""
        cells, counts = self.column(name).alias("cell").value_counts()
        return replace(self, names=[name], cells=cells.to_frame(), row_numbers=self.row_numbers[: len(cells)]), counts

    def spread(self, name: str, values: pl.Series) -> pl.Series:
        """From a value for each distinct cell to one for each row. A null cell stays null."""
        column, cells = self.column(name), self.distinct(name)[0].column(name)
        values, cells = values.filter(cells.is_not_null()), cells.drop_nulls()
        if column.dtype == pl.String and len(cells) < 2**16:
            return values.gather(column.cast(pl.Enum(cells)).to_physical()).alias(name)
        return column.replace_strict(cells, values, default=None, return_dtype=values.dtype)

    def by_spelling(self, name: str, read: Callable[["Table"], pl.Series]) -> pl.Series:
        """What `read` gives for this table, worked out once for each distinct cell."""
        try:
            return self.spread(name, read(self.distinct(name)[0]))
        except DataError:
            return read(self)  # so that the error counts and numbers the rows

    @remembered
    def spellings(self, name: str) -> pl.DataFrame:
        """Each distinct filled cell, as `text`, with its `count`."""
        distinct, counts = self.distinct(name)
        text = distinct.text(name)
        spellings = pl.DataFrame([text.alias("text"), counts])
        return spellings.drop_nulls() if text.has_nulls() else spellings

    def filter(self, keep: pl.Series) -> "Table":
        return replace(self, cells=self.cells.filter(keep), row_numbers=self.row_numbers.filter(keep))

    def refuse(self, name: str, bad: pl.Series, problem: str, fix: str) -> None:
        """Raises if any cell is bad. The message points to the row and never quotes it: a cell is patient data."""
        rows = self.row_numbers.filter(bad)
        if len(rows):
            raise DataError(
                f'{self.source}, column "{name}": {problem} in {counted(len(rows), "row")} '
                f"(first: row {rows[0]}). {fix}"
            )

    def _positions(self, name: str) -> list[int]:
        return self._places(str).get(name) or self._places(fold).get(fold(name), [])

    @remembered
    def _places(self, form: Callable[[str], str]) -> dict[str, list[int]]:
        places = defaultdict(list)
        for position, name in enumerate(self.names):
            places[form(name)].append(position)
        return places
