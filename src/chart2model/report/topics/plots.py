"""The plots of the further questions. None shows a hidden group."""

from collections.abc import Mapping
from dataclasses import astuple
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from chart2model.fitting.arrays import Floats
from chart2model.metrics.disclosure import FEWEST
from chart2model.metrics.evaluation import calibration_grid
from chart2model.metrics.ratios import funnel_limit
from chart2model.metrics.smooth_calibration import SmoothCalibration
from chart2model.metrics.thresholds import FN, FP, TN, TP, Thresholds
from chart2model.metrics.usefulness import relative_utility
from chart2model.report.canvas import COLOURS, INK, MAIN, MUTED, RULE, panels, place_label, scale, shortened
from chart2model.validation.topics.categories import Rivalry
from chart2model.validation.topics.groups import Sites
from chart2model.validation.topics.monitoring import ALARM, WARNING, OverTime, Providers

DASHED: dict[str, Any] = {"color": MUTED, "linewidth": 0.8, "linestyle": (0, (5, 4))}
IDEAL = {"calibration_slope": 1, "calibration_intercept": 0, "observed_to_expected": 1}
WIDE = (7.8, 3.5)
MOST_NAMED = 12


def _top(thresholds: Thresholds) -> float:
    return float(min(1.03 * thresholds.at[thresholds.cells.counts @ (TP + FP) >= FEWEST].max(initial=0.1), 1))


def by_threshold(thresholds: Thresholds, chosen: float | None) -> Figure:
    figure, every = panels(2, 2)
    counts, measures = thresholds.cells.counts, thresholds.measures()
    steady = {"ppv": counts @ (TP + FP) >= FEWEST, "npv": counts @ (TN + FN) >= FEWEST}
    sides = (
        {"sensitivity": "Sensitivity", "ppv": "PPV", "f1": "F1"},
        {"specificity": "Specificity", "npv": "NPV", "accuracy": "Accuracy", "flagged": "Flagged"},
    )
    for axes, titles in zip(every, sides, strict=True):
        for colour, (name, title) in zip(COLOURS, titles.items(), strict=False):
            at, estimate, lower, upper = (part[steady.get(name, slice(None))] for part in astuple(measures[name]))
            axes.fill_between(at, lower, upper, color=colour, alpha=0.14, linewidth=0)
            axes.plot(at, estimate, color=colour, label=title)
        if chosen is not None:
            axes.plot([chosen] * 2, [0, 1.005], **DASHED)
        scale(axes, "x", "Threshold", (0, _top(thresholds)), percent=True)
        scale(axes, "y", "", (0, 1.16), percent=True, steps=6)
        axes.legend(loc="upper center", ncols=4, handlelength=1, columnspacing=0.8, handletextpad=0.4, borderaxespad=0)
    return figure


def two_decision_curves(topic: Rivalry) -> Figure:
    figure, (left, right) = panels(2, 2)
    everyone, highest = topic.own.net_benefit_of_treating_all(), 0.0
    left.plot(everyone.at, everyone.estimate, label="Treat all", **DASHED)
    for colour, label, thresholds in (
        (MAIN, "These risks", topic.own),
        (COLOURS[1], shortened(topic.name, 24), topic.other),
    ):
        for axes, curve in ((left, thresholds.net_benefit()), (right, relative_utility(thresholds))):
            axes.fill_between(curve.at, curve.lower, curve.upper, color=colour, alpha=0.14, linewidth=0)
            axes.plot(curve.at, curve.estimate, color=colour, label=f" {label}")
        highest = max(highest, float(np.nanmax(thresholds.net_benefit().upper, initial=0.01)))
    for axes, label, top in ((left, "Net benefit", 1.05 * highest), (right, "Relative utility", 1)):
        axes.axhline(0, color=RULE, linewidth=0.8, zorder=0)
        scale(axes, "x", "Threshold", (0, _top(topic.own)), percent=True)
        scale(axes, "y", label, (-0.1 * top, top))
    left.legend(loc="upper right")
    return figure


def forest(topic: Sites, titles: Mapping[str, str]) -> Figure:
    shown = [group for group, hidden in zip(topic.groups, topic.hidden, strict=True) if not hidden]
    height, places = 1.0 + 0.19 * (len(shown) + 2), np.arange(len(shown), 0, -1) + 0.5
    figure = Figure((7.8, height))
    width = 6.6 / len(titles)
    for index, (name, title) in enumerate(titles.items()):
        axes = figure.add_axes(((1.15 + index * width) / 7.8, 0.55 / height, (width - 0.3) / 7.8, 1 - 0.65 / height))
        points = np.array(
            [astuple(group.metrics[name]) if name in group.metrics else [np.nan] * 3 for group in shown]
        ).reshape(-1, 3)
        _intervals(axes, places, points, across=True)
        pooled = topic.pooled[name]
        mean, lower, upper = astuple(pooled.mean)
        axes.plot(pooled.new_site, [0, 0], color=COLOURS[1], linewidth=1.2)
        axes.fill([lower, mean, upper, mean], [0, 0.4, 0, -0.4], color=INK, zorder=3)
        axes.axvline(IDEAL.get(name, mean), zorder=0, **DASHED)
        ends = np.concatenate(
            [
                points[:, 0],
                [mean, IDEAL.get(name, mean)],
                *(np.nanmedian(points[:, 1:], axis=0)[None] if np.isfinite(points[:, 1]).any() else ()),
                [lower, upper],
            ]
        )
        low, high = np.nanmin(ends), np.nanmax(ends)
        margin = 0.3 * (high - low) + 1e-3
        scale(
            axes, "x", title, (low - margin, min(high + margin, 1) if name.startswith("c_") else high + margin), steps=4
        )
        axes.set_ylim(-0.9, len(shown) + 1.2)
        axes.set_yticks(
            [*places, 0] if not index else [],
            [*(shortened(group.name, 16) for group in shown), "Pooled"] if not index else [],
        )
        axes.tick_params(axis="y", length=0, labelcolor=INK)
        axes.spines["left"].set_visible(False)
    return figure


def _intervals(axes: Axes, places: Floats, points: Floats, across: bool = False) -> None:
    (axes.hlines if across else axes.vlines)(places, points[:, 1], points[:, 2], color=MAIN, linewidth=1)
    axes.plot(*((points[:, 0], places) if across else (places, points[:, 0])), "o", color=MAIN, markersize=3.5)


def funnel(topic: Providers) -> Figure:
    ratios, shown = topic.ratios, np.flatnonzero(~topic.hidden & (topic.ratios.expected > 0))
    size, ratio = (ratios.expected / ratios.events_per_count)[shown], ratios.observed[shown] / ratios.expected[shown]
    figure, [axes] = panels(size=WIDE)
    right = 1.08 * size.max(initial=10)
    grid = np.geomspace(0.5, right, 200)
    for coverage, style in ((WARNING, DASHED), (ALARM, {"color": MUTED, "linewidth": 1})):
        for side in (-1, 1):
            axes.plot(
                grid,
                funnel_limit(grid, (1 + side * coverage) / 2),
                label=f"{100 * coverage:g}% limits" if side > 0 else None,
                **style,
            )
    axes.axhline(1, color=RULE, linewidth=0.8, zorder=0)
    outside = np.abs(topic.signals[shown]) == 2
    axes.scatter(size, ratio, s=16, c=np.where(outside, COLOURS[1], MAIN), zorder=3)
    for place in np.flatnonzero(outside)[:MOST_NAMED]:
        axes.annotate(
            shortened(ratios.names[shown[place]], 16),
            (size[place], ratio[place]),
            (4, 3),
            textcoords="offset points",
            fontsize=8,
        )
    reach = 1.4 * max(float(np.abs(ratio - 1).max(initial=0)), 3 / np.sqrt(np.median(size) if len(size) else 10))
    scale(axes, "x", "Expected events" + ", effective" * bool((ratios.events_per_count > 1).any()), (0, right), steps=8)
    scale(axes, "y", "Observed / expected", (max(1 - reach, 0), 1 + reach))
    axes.legend(loc="upper right")
    return figure


def over_time(topic: OverTime) -> Figure:
    names, shown = topic.periods.names, np.flatnonzero(~topic.hidden)
    points = np.array(list(map(astuple, topic.periods.ratios)))[shown]
    figure, [axes] = panels(size=WIDE)
    if topic.alarm:
        axes.axvspan(topic.alarm.first - 0.5, topic.alarm.last + 0.5, color=COLOURS[1], alpha=0.12, linewidth=0)
    axes.axhline(1, **DASHED)
    _intervals(axes, shown * 1.0, points)
    labelled = range(0, len(names), -(-len(names) // 10))
    axes.set_xticks(labelled, [names[place] for place in labelled])
    axes.set_xlim(-0.7, len(names) - 0.3)
    place_label(axes, "x", "Period")
    scale(axes, "y", "Observed / expected", (0, float(np.clip(1.05 * np.nanmax(points, initial=0), 1.5, 6))))
    return figure


def before_and_after(curves: Mapping[str, SmoothCalibration]) -> Figure:
    figure, [axes] = panels(size=(4.6, 4.2))
    grids = {label: calibration_grid(each.predictions) for label, each in curves.items()}
    top = min(
        1.05 * max(1e-6, *(max(grid[-1], curves[label].curve(grid).estimate.max()) for label, grid in grids.items())), 1
    )
    axes.plot([0, top], [0, top], label="Ideal", **DASHED)
    for colour, (label, grid) in zip((COLOURS[1], MAIN), grids.items(), strict=True):
        curve = curves[label].curve(grid)
        axes.fill_between(grid, curve.lower, curve.upper, color=colour, alpha=0.16, linewidth=0)
        axes.plot(grid, curve.estimate, color=colour, label=label)
    scale(axes, "x", "Predicted risk", (0, top), percent=True)
    scale(axes, "y", "Observed risk", (0, top), percent=True)
    axes.legend(loc="upper left")
    return figure
