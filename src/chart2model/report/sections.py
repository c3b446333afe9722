"""A part of a report as plain data, so that a page and a terminal can both show it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

HIDDEN = "hidden"


@dataclass(frozen=True)
class Grid:
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]  # the first cell heads its row; a short row is filled with blanks

    @property
    def filled(self) -> list[list[str]]:
        return [[*row, *[""] * (len(self.headings) - len(row))] for row in self.rows]


@dataclass(frozen=True)
class Plot:
    name: str  # of its file
    title: str
    caption: str
    draw: Callable[[], "Figure"]  # called only for a page, since matplotlib is slow to load


@dataclass(frozen=True)
class Section:
    heading: str
    paragraphs: Sequence[str] = ()
    grids: Sequence[Grid] = ()
    plots: Sequence[Plot] = ()
    note: str = ""
