"""Names a plot without loading matplotlib."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def drawn(plot: str, *given: object) -> Callable[[], "Figure"]:
    return lambda: getattr(import_module("chart2model.report.topics.plots"), plot)(*given)
