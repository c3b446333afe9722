"""The look of every figure, and its export."""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

INK, MUTED, RULE = "#1d2733", "#66717e", "#c9ced6"
# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
MAIN = COLOURS[0]
STYLE: dict[Any, Any] = {
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "text.color": INK,
    "text.parse_math": False,  # a label with dollar signs stays text
    "text.hinting": "none",
    "axes.labelcolor": INK,
    "axes.edgecolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titley": 1.0,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "lines.linewidth": 1.6,
    "svg.fonttype": "none",
    "svg.hashsalt": "chart2model",
}
SQUARE = (3.9, 3.7)
MARGINS = (0.72, 0.55, 0.22, 0.15)  # left, bottom, right and top, in inches


@dataclass(frozen=True)
class Picture:
    svg: bytes
    pdf: bytes | None

    @property
    def inline(self) -> str:
        """For the inside of an HTML page, which needs no prolog, namespaces or group ids."""
        text = self.svg.decode()
        return re.sub(r'(?<=<g) id="[^"]*"| xmlns(?::\w+)?="[^"]*"', "", text[text.index("<svg") :])


@contextmanager
def house_style() -> Iterator[None]:
    with matplotlib.rc_context(matplotlib.rcParamsDefault | STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # in the SVG, the reader's own fonts supply it
        yield


def export(figure: Figure, with_pdf: bool) -> Picture:
    def saved(kind: str, metadata: Sequence[str]) -> bytes:
        buffer = io.BytesIO()
        figure.savefig(buffer, format=kind, metadata=dict.fromkeys(metadata))
        return buffer.getvalue()

    return Picture(
        saved("svg", ("Date", "Creator", "Format", "Type")), saved("pdf", ("CreationDate",)) if with_pdf else None
    )


def panels(
    count: int = 1, across: int = 1, size: tuple[float, float] = SQUARE, margins: Sequence[float] = MARGINS
) -> tuple[Figure, list[Axes]]:
    """Margins are fixed, since working them out costs as much as drawing."""
    (width, height), (left, bottom, right, top) = size, margins
    down = -(-count // across)
    figure = Figure((width * across, height * down))
    places = [
        ((index % across) * width + left, (down - 1 - index // across) * height + bottom) for index in range(count)
    ]
    inner = ((width - left - right) / (width * across), (height - bottom - top) / (height * down))
    return figure, [figure.add_axes((x / (width * across), y / (height * down), *inner)) for x, y in places]


def scale(
    axes: Axes, side: str, label: str, limits: tuple[float, float], percent: bool = False, steps: int = 5
) -> None:
    """Sets an axis once and for all, so that no export has to place its ticks or label again."""
    axis = axes.xaxis if side == "x" else axes.yaxis
    ticks = MaxNLocator(steps, steps=[1, 2, 5, 10]).tick_values(*limits)
    slack = 1e-9 * (limits[1] - limits[0])
    axis.set_ticks([tick for tick in ticks if limits[0] - slack <= tick <= limits[1] + slack])
    axis.set_major_formatter(
        FuncFormatter(lambda value, _: (f"{100 * value:z.6g}%" if percent else f"{value:z.6g}").replace("-", "−"))
    )
    (axes.set_xlim if side == "x" else axes.set_ylim)(limits)
    place_label(axes, side, label)


def place_label(axes: Axes, side: str, label: str, indent: float = 0.5) -> None:
    box, inches = axes.get_position(), axes.get_figure(root=True).get_size_inches()  # type: ignore[union-attr]
    if side == "x":
        axes.set_xlabel(label)
        axes.xaxis.set_label_coords(0.5, -0.3 / (box.height * inches[1]))
    else:
        axes.set_ylabel(label)
        axes.yaxis.set_label_coords(-indent / (box.width * inches[0]), 0.5)


def shortened(label: str, most: int) -> str:
    printable = "".join(character if character.isprintable() else " " for character in label)
    return printable if len(printable) <= most else printable[: most - 1] + "…"
