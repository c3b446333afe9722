"""A table whose cells are not yet typed, and that knows where each of its rows came from."""

import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import polars as pl

from chart2model.errors import DataError, counted, suggestion
from chart2model.tables.settings import ReadSettings

MISSING_MARKS = ("", ".", "na", "n/a", "#n/a", "nan", "null", "#null!", "<na>", "\\n")


def fold(name: str) -> str:
    """The form in which names and labels are compared: case, spacing and invisible characters do not count."""
    visible = name if name.isprintable() else "".join(c for c in name if c.isprintable() or c.isspace())
    return " ".join(unicodedata.normalize("NFKC", visible).split()).casefold()


def without(cells: pl.Series, marks: Collection[str]) -> pl.Series:
    """With null in place of each mark, in any case."""
    short = cells.filter(cells.str.len_chars() <= max(map(len, marks), default=0)).drop_nulls().unique()
    found = short.filter(short.str.to_lowercase().is_in(list(marks)))
    return cells.set(cells.is_in(found.to_list()).fill_null(False), None) if len(found) else cells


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
    sha256: str = ""

    @property
    def origin(self) -> Origin:
        return Origin(self.source, self.sha256)

    def __len__(self) -> int:
        return self.cells.height

    def has(self, name: str) -> bool:
        return bool(self._positions(name))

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
        if first.dtype.is_nested() or first.dtype in (pl.Binary, pl.Object, pl.Duration):
            raise DataError(
                f'{self.source}, column "{name}" holds {first.dtype.base_type()}. Save it as numbers or text.'
            )
        return first.alias(name)

    def text(self, name: str, keep: Sequence[str] = ()) -> pl.Series:
        """Trimmed text, null where a cell is empty or holds a missing-value mark that is not in `keep`."""
        column = self.column(name)
        cells = column.cast(pl.String).str.strip_chars()
        if column.dtype.is_float():
            cells = cells.str.strip_suffix(".0")
        marks = {*MISSING_MARKS, *map(fold, self.settings.missing)} - set(map(fold, keep))
        return without(cells, marks)

    def spellings(self, name: str) -> pl.DataFrame:
        """Each distinct filled cell, as `text`, with its `count`: quicker to question than the whole column."""
        counts = self.column(name).alias("text").value_counts()
        distinct = replace(self, names=[name], cells=counts.select("text"))
        return counts.with_columns(text=distinct.text(name)).drop_nulls()

    def share_matching(self, name: str, pattern: str) -> float:
        """Of the filled cells."""
        spellings = self.spellings(name)
        return int(spellings.filter(pl.col("text").str.contains(pattern))["count"].sum()) / max(
            int(spellings["count"].sum()), 1
        )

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
        exact = [position for position, own in enumerate(self.names) if own == name]
        return exact or [position for position, own in enumerate(self.names) if fold(own) == fold(name)]
