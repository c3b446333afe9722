"""Which predictors matter, how stable the predictions are, and calibration for outcomes that are not risks."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from chart2model.metrics.metric import Curve
from chart2model.report.canvas import MAIN, MUTED, panels, scale, shortened
from chart2model.report.instability import Instability

MOST_BARS = 15


def importance(shares: Mapping[str, float]) -> Figure:
    names, values = list(shares)[:MOST_BARS], list(shares.values())[:MOST_BARS]
    figure, [axes] = panels(margins=(1.45, 0.55, 0.22, 0.15))
    axes.barh(range(len(names)), values, color=MAIN, height=0.65)
    axes.set_yticks(range(len(names)), [shortened(name, 22) for name in names], fontsize=7.5)
    axes.tick_params(axis="y", length=0)
    axes.set_ylim(max(len(names), 6) - 0.4, -0.6)
    scale(axes, "x", "Share of importance", (0, 1.05 * max(*values, 0.01)), percent=True, steps=4)
    return figure


def stability(found: Instability, is_chance: bool) -> Figure:
    figure, [axes] = panels()
    low, middle, high = found.moved
    axes.vlines(found.predicted, low, high, color=MAIN, linewidth=1)
    axes.plot(found.predicted, middle, "o", color=MAIN, markersize=3.5)
    limits = (0, min(1.1 * found.predicted.max(), 1)) if is_chance else _padded(found.predicted)
    scale(axes, "x", "Predicted risk" if is_chance else "Prediction", limits, percent=is_chance)
    scale(axes, "y", "Mean change when refitted", (0, 1.1 * high.max() or 1), percent=is_chance)
    return figure


def grouped(curves: Mapping[str, Curve], is_chance: bool) -> Figure:
    across = min(len(curves), 3)
    figure, plots = panels(len(curves), across, (3.9, 3.7) if across == 1 else (2.7, 2.6))
    for axes, (level, curve) in zip(plots, curves.items(), strict=True):
        limits = _padded(np.concatenate([curve.at, curve.lower, curve.upper]))
        limits = (0, min(limits[1], 1)) if is_chance else limits
        axes.plot(limits, limits, color=MUTED, linewidth=0.8, linestyle=(0, (5, 4)))
        axes.vlines(curve.at, curve.lower, curve.upper, color=MAIN, linewidth=1)
        axes.plot(curve.at, curve.estimate, "o", color=MAIN, markersize=3.5)
        axes.text(0.04, 0.97, shortened(level, 26), transform=axes.transAxes, va="top")
        scale(axes, "x", "Mean predicted", limits, percent=is_chance, steps=4)
        scale(axes, "y", "Mean observed", limits, percent=is_chance, steps=4)
    return figure


def _padded(values: np.ndarray) -> tuple[float, float]:
    margin = 0.08 * np.ptp(values) or 1
    return float(values.min() - margin), float(values.max() + margin)
