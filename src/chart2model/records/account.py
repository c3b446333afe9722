"""What a reader read, what it left out, and why."""

from dataclasses import dataclass, field, replace
from typing import SupportsInt

import polars as pl

from chart2model.errors import counted

FEWEST_SHOWN = 5


@dataclass
class Account:
    format: str = ""
    read: dict[str, int] = field(default_factory=dict)  # rows, by table
    left_out: dict[str, dict[str, int]] = field(default_factory=dict)  # rows, by table and reason
    unused: list[str] = field(default_factory=list)  # tables, and columns of patients
    noted: dict[str, int] = field(default_factory=dict)  # rows, by what is odd about them

    def count(self, table: str, rows: int) -> None:
        self.read[table] = self.read.get(table, 0) + rows

    def leave_out(self, table: str, reason: str, rows: int) -> None:
        if rows:
            reasons = self.left_out.setdefault(table, {})
            reasons[reason] = reasons.get(reason, 0) + rows

    def drop(self, table: str, reason: str, frame: pl.DataFrame, unwanted: pl.Expr | pl.Series) -> pl.DataFrame:
        marks = frame.select(unwanted).to_series().fill_null(False)
        if not marks.any():
            return frame
        self.leave_out(table, reason, int(marks.sum()))
        return frame.filter(~marks)

    def note(self, what: str, rows: SupportsInt) -> None:
        if rows:
            self.noted[what] = self.noted.get(what, 0) + int(rows)

    def take_in(self, other: "Account") -> None:
        for table, reasons in other.left_out.items():
            for reason, rows in reasons.items():
                self.leave_out(table, reason, rows)

    def shareable(self) -> "Account":
        """Without remarks on so few rows that they describe a patient."""
        return replace(self, noted={what: rows for what, rows in self.noted.items() if rows >= FEWEST_SHOWN})

    def lines(self) -> list[str]:
        lines = []
        for table in self.read | self.left_out:
            reasons = "".join(f"; left out {n:,}: {reason}" for reason, n in self.left_out.get(table, {}).items())
            lines.append(f"{table}: read {counted(self.read.get(table, 0), 'row')}{reasons}.")
        lines += [f"{what}: {rows:,}." for what, rows in self.noted.items()]
        return lines + ([f"Not used: {', '.join(self.unused)}."] if self.unused else [])
