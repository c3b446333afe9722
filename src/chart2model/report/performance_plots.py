"""ROC, precision-recall, calibration and decision curves. All are binned, so none shows a single patient."""

from collections.abc import Mapping
from dataclasses import astuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from chart2model.fitting.arrays import Floats
from chart2model.metrics.disclosure import FEWEST, is_small
from chart2model.metrics.evaluation import Performance, calibration_grid
from chart2model.metrics.hosmer_lemeshow import RiskGroups
from chart2model.metrics.metric import Curve
from chart2model.metrics.thresholds import TP
from chart2model.report.canvas import COLOURS, INK, MAIN, MUTED, RULE, panels, scale


def roc(main: Performance, label: str, apparent: Performance | None) -> Figure:
    def points(performance: Performance) -> tuple[Floats, Curve]:
        found = performance.curves.share("sensitivity")
        ends = (np.concatenate([[1], part, [0]]) for part in (found.estimate, found.lower, found.upper))
        return np.concatenate([[1], 1 - performance.curves.share("specificity").estimate, [0]]), Curve(found.at, *ends)

    figure, [axes] = panels()
    _reference(axes, [0, 1], [0, 1], "Chance")
    if apparent:
        _apparent(axes, *points(apparent))
    name, area = ("AUC", main.metrics["auc"]) if "auc" in main.metrics else ("c", main.metrics["c_statistic"])
    _band(axes, *points(main), f"{label}, {name} = {area.estimate:.3f}")
    scale(axes, "x", "1 − specificity", (0, 1), percent=True)
    scale(axes, "y", "Sensitivity", (0, 1.005), percent=True, steps=6)
    axes.legend(loc="lower right")
    return figure


def precision_recall(main: Performance, label: str, apparent: Performance | None) -> Figure:
    def points(performance: Performance) -> tuple[Floats, Curve]:
        sensitivity, ppv = performance.curves.share("sensitivity").estimate, performance.curves.share("ppv")
        steady = performance.curves.cells.counts @ TP >= FEWEST  # with fewer cases found, PPV is mostly noise
        return sensitivity[steady], Curve(*(part[steady] for part in astuple(ppv)))

    figure, [axes] = panels()
    prevalence = main.prevalence
    _reference(axes, [0, 1], [prevalence, prevalence], "Chance")
    if apparent:
        _apparent(axes, *points(apparent))
    _band(axes, *points(main), f"{label}, AP = {main.metrics['average_precision'].estimate:.3f}")
    scale(axes, "x", "Sensitivity (recall)", (0, 1), percent=True)
    scale(axes, "y", "PPV (precision)", (0, 1.005), percent=True, steps=6)
    axes.legend(loc="upper right" if main.metrics["average_precision"].estimate < 0.55 else "lower left")
    return figure


def calibration(main: Performance, label: str, apparent: Performance | None) -> Figure:
    predictions = main.calibration.predictions
    grid = calibration_grid(predictions)
    curve = main.calibration.curve(grid)
    top = min(1.05 * max(grid[-1], curve.estimate.max(), 1e-6), 1)
    figure, [axes] = panels()
    _reference(axes, [0, top], [0, top], "Perfect")
    if apparent:
        _apparent(axes, grid, apparent.calibration.curve(grid))
    _band(axes, grid, curve, label)
    if grid[0] == grid[-1]:
        _dots(axes, grid[:1], Curve(grid[:1], curve.estimate[:1], curve.lower[:1], curve.upper[:1]))
    edges = np.linspace(0, top, int(np.clip(len(predictions.risk) // 20, 5, 40)) + 1)
    counts = np.histogram(predictions.risk, edges)[0]
    counts[is_small(counts)] = 0
    floor = -0.13 * top
    axes.stairs(floor + 0.11 * top * counts / max(counts.max(), 1), edges, baseline=floor, fill=True, color=RULE)
    scale(axes, "x", "Predicted risk", (0, top), percent=True)
    scale(axes, "y", "Observed risk", (0, top), percent=True)
    axes.set_ylim(floor, top)
    axes.legend(loc="upper left")
    return figure


def decision(main: Performance, label: str, apparent: Performance | None) -> Figure:
    predictions = main.calibration.predictions
    thresholds, prevalence = main.curves.at, main.prevalence
    last = min(max(calibration_grid(predictions)[-1], 1.5 * prevalence), 0.99)
    everyone = np.linspace(0, last, 60)
    figure, [axes] = panels()
    axes.plot(
        everyone, prevalence - (1 - prevalence) * everyone / (1 - everyone), color=COLOURS[1], lw=1.1, label="Treat all"
    )
    axes.plot([0, last], [0, 0], color=INK, lw=0.8, label="Treat none")
    if apparent:
        _apparent(axes, apparent.curves.at, apparent.curves.net_benefit())
    _band(axes, thresholds, main.curves.net_benefit(), label)
    scale(axes, "x", "Threshold of risk for treatment", (0, last), percent=True)
    scale(axes, "y", "Net benefit", (-0.2 * prevalence, 1.15 * prevalence))
    axes.legend(loc="upper right")
    return figure


def grouped_calibration(groupings: Mapping[str, RiskGroups]) -> Figure:
    figure, plots = panels(len(groupings), len(groupings))
    for axes, (name, groups) in zip(plots, groupings.items(), strict=True):
        observed = groups.observed_risk
        top = min(1.08 * max(observed.at.max(), observed.upper.max()), 1.01)
        _reference(axes, [0, top], [0, top], "")
        _dots(axes, observed.at, observed)
        axes.text(0.04, 0.97, name, transform=axes.transAxes, va="top")
        scale(axes, "x", "Mean predicted risk", (0, top), percent=True)
        scale(axes, "y", "Observed risk", (0, top), percent=True)
    return figure


def _band(axes: Axes, x: Floats, curve: Curve, label: str) -> None:
    axes.fill_between(x, curve.lower, curve.upper, color=MAIN, alpha=0.18, linewidth=0)
    axes.plot(x, curve.estimate, color=MAIN, label=label)


def _apparent(axes: Axes, x: Floats, curve: Curve) -> None:
    axes.plot(x, curve.estimate, color=INK, linewidth=0.9, linestyle=(0, (1, 1.5)), label="Apparent", zorder=3)


def _reference(axes: Axes, x: list[float], y: list[float], label: str) -> None:
    axes.plot(x, y, color=MUTED, linewidth=0.8, linestyle=(0, (5, 4)), label=label)


def _dots(axes: Axes, x: Floats, curve: Curve) -> None:
    axes.vlines(x, curve.lower, curve.upper, color=MAIN, linewidth=1)
    axes.plot(x, curve.estimate, "o", color=MAIN, markersize=3.5)
