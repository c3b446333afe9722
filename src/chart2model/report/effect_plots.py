"""How each predictor moves the risk."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from chart2model.models.explanation import Effect
from chart2model.models.predictors import Category
from chart2model.report.canvas import COLOURS, panels, place_label, scale, shortened

MOST_PANELS = 24
MOST_LEVEL_NAMES = 20


def effects(shown: Sequence[Effect], is_chance: bool = True) -> Figure:
    """Every panel has the same scale of risk, so that the predictors can be compared by eye."""
    across = 4 if len(shown) in (4, 7, 8) or len(shown) > 9 else min(len(shown), 3)
    figure, plots = panels(len(shown), across, (7.8 / max(across, 3), 2.35), (0.58, 0.72, 0.12, 0.12))
    curves = [curve for effect in shown for curve in effect.curves.values()]
    highest = max(curve.estimate.max() for curve in curves)
    top = min(1.05 * max(curve.upper.max() for curve in curves), 1.5 * highest, 1)
    limits = (0.0, float(top))
    if not is_chance:
        low, high = min(curve.lower.min() for curve in curves), max(curve.upper.max() for curve in curves)
        limits = (float(low - (high - low or 1) / 20), float(high + (high - low or 1) / 20))
    named: list[str] = []  # a legend is not repeated in the next panel
    for axes, effect in zip(plots, shown, strict=True):
        if isinstance(effect.predictor, Category):
            _levels(axes, effect, effect.predictor.levels)
        else:
            _lines(axes, effect)
        scale(axes, "y", "", limits, percent=is_chance, steps=4)
        if len(effect.curves) > 1 and list(effect.curves) != named:
            axes.legend(loc="best", fontsize=6.5, handlelength=1)
        named = list(effect.curves)
    for axes in plots[::across]:
        place_label(axes, "y", "Predicted risk" if is_chance else "Prediction", 0.42)
    return figure


def _lines(axes: Axes, effect: Effect) -> None:
    for (label, curve), colour in zip(effect.curves.items(), COLOURS, strict=False):
        axes.fill_between(curve.at, curve.lower, curve.upper, color=colour, alpha=0.18, linewidth=0)
        axes.plot(curve.at, curve.estimate, color=colour, label=shortened(label, 26))
    low, high = curve.at[0], curve.at[-1]
    scale(axes, "x", _title(effect), (low, high if high > low else low + 1), steps=4)


def _levels(axes: Axes, effect: Effect, levels: Sequence[str]) -> None:
    shifts = (np.arange(len(effect.curves)) - (len(effect.curves) - 1) / 2) * 0.6 / len(effect.curves)
    for (label, curve), colour, shift in zip(effect.curves.items(), COLOURS, shifts, strict=False):
        axes.vlines(curve.at + shift, curve.lower, curve.upper, color=colour, linewidth=1.1)
        axes.plot(curve.at + shift, curve.estimate, "o", color=colour, markersize=3.5, label=shortened(label, 26))
    axes.set_xlim(-0.5, len(levels) - 0.5)
    place_label(axes, "x", _title(effect))
    if len(levels) > MOST_LEVEL_NAMES:
        axes.set_xticks([])
    elif (max(map(len, levels)) + 1) * len(levels) <= 27:
        axes.set_xticks(range(len(levels)), [shortened(level, 14) for level in levels], fontsize=7)
    else:
        names = [shortened(level, 11) for level in levels]
        angle = 35 if len(levels) <= 8 else 90
        axes.set_xticks(range(len(levels)), names, fontsize=6, rotation=angle, ha="right", rotation_mode="anchor")
        axes.set_xlabel(shortened(effect.predictor.title, 26))
        axes.xaxis.set_label_coords(0.5, -0.36)


def _title(effect: Effect) -> str:
    return textwrap.fill(shortened(effect.predictor.title, 44), 24)
