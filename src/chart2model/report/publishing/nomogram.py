"""A nomogram: a scale of points for each predictor, and one from their total to the risk."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from math import prod

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from chart2model.fitting.arrays import Floats
from chart2model.models.predictors import Category, Number
from chart2model.report.canvas import INK, MAIN, RULE, shortened
from chart2model.report.publishing.additive import Additive, Group, is_whole, round_numbers
from chart2model.report.publishing.program import NotPossible

MOST_SCALES, GRID, LONGEST = 40, 400, 24
# First come, first labelled.
RISKS = (0.5, 0.1, 0.9, 0.01, 0.99, 0.3, 0.7, 0.05, 0.95, 0.2, 0.8, 0.001, 0.4, 0.6, 0.02, 0.005)
WIDTH, LABELS, MARGIN, LINE = 8.6, 2.5, 0.7, 0.46  # inches
CHARACTER = 1.15  # of the 100 points across the page

Marks = list[tuple[float, str]]  # where, and the label


@dataclass(frozen=True)
class Scale:
    title: str
    stretches: list[Marks]  # a curve that turns back has a line for each direction
    is_category: bool = False

    def in_points(self, zero: float, per_point: float) -> "Scale":
        """Categories that lie too close for their labels go on further lines, since none may be left out."""
        stretches = [[((at - zero) / per_point, text) for at, text in marks] for marks in self.stretches]
        if not self.is_category:
            return Scale(self.title, stretches)
        lines = list[Marks]()
        for mark in stretches[0]:
            if not any(_has_room(line, *mark) for line in lines):
                lines.append([])
            next(line for line in lines if _has_room(line, *mark)).append(mark)
        ends = [(at, "") for at, _ in (min(stretches[0]), max(stretches[0]))]
        return Scale(self.title, [stretches[0]] if len(lines) == 1 else [[*line, *ends] for line in lines])


def _has_room(marks: Marks, at: float, label: str) -> bool:
    return all(
        abs(at - other) >= CHARACTER * (min(len(label), LONGEST) + min(len(text), LONGEST) + 2) / 2
        for other, text in marks
    )


@dataclass(frozen=True)
class Nomogram:
    scales: list[Scale]  # in points
    lowest: float  # the linear predictor at a total of 0
    per_point: float
    most: float  # the highest total

    @classmethod
    def of(cls, additive: Additive) -> "Nomogram":
        if sum(prod(len(_held_at(each)) for each in _split(group)[1]) for group in additive.groups) > MOST_SCALES:
            raise NotPossible(f"it would have more than {MOST_SCALES} scales")
        by_group = [list(_scales(additive, group)) for group in additive.groups]
        places = [[at for scale in own for marks in scale.stretches for at, _ in marks] for own in by_group]
        per_point = max(max(own) - min(own) for own in places) / 100
        if not per_point:
            raise NotPossible("every coefficient is 0")
        scales = [
            scale.in_points(min(every), per_point)
            for group, every in zip(by_group, places, strict=True)
            for scale in group
        ]
        lowest = float(additive.linear({})[0]) + sum(map(min, places))
        return cls(scales, lowest, per_point, sum(max(own) - min(own) for own in places) / per_point)


def _split(group: Group) -> tuple[Number | Category, Group]:
    """A number runs along the scale if there is one. Each of the others is held at a few values."""
    main = next((each for each in group if isinstance(each, Number)), group[0])
    return main, [each for each in group if each is not main]


def _held_at(predictor: Number | Category) -> Sequence[float]:
    return range(len(predictor.levels)) if isinstance(predictor, Category) else sorted(set(predictor.percentiles[::2]))


def _scales(additive: Additive, group: Group) -> Iterator[Scale]:
    main, others = _split(group)
    for values in product(*map(_held_at, others)):
        held = {each.name: value for each, value in zip(others, values, strict=True)}
        conditions = ", ".join(f"{each.title} = {each.show(held[each.name])}" for each in others)
        title = "\n".join(shortened(line, 32) for line in (main.title, conditions and f"if {conditions}") if line)
        if isinstance(main, Category):
            effects = additive.effect(held | {main.name: _held_at(main)})
            yield Scale(title, [list(zip(effects.tolist(), main.levels, strict=True))], is_category=True)
            continue
        coarse = round_numbers(*main.range, 12, is_whole(main))
        ticks = [*coarse, *_finer(main, coarse, additive.effect(held | {main.name: coarse}))]
        grid = np.union1d(np.linspace(*main.range, GRID).round(10) + 0.0, ticks)
        effects = additive.effect(held | {main.name: grid})
        labelled = [(int(grid.searchsorted(tick)), main.show(tick)) for tick in ticks]
        marks = [
            [(float(effects[at]), text) for at, text in (*labelled, (start, ""), (end, "")) if start <= at <= end]
            for start, end in _one_way(effects)
        ]
        yield Scale(title, marks)


def _finer(number: Number, ticks: list[float], effects: Floats) -> Iterator[float]:
    """More ticks where one step takes up much of the scale, or holds half of the patients."""
    moves, (_, lower, _, upper, _) = np.abs(np.diff(effects)), number.percentiles
    for (low, high), move in zip(pairwise(ticks), moves, strict=True):
        if move > moves.sum() / 3 or low <= lower <= upper <= high:
            yield from (each for each in round_numbers(low, high, 5, is_whole(number)) if low < each < high)


def _one_way(effects: Floats) -> list[tuple[int, int]]:
    rises = np.diff(effects) > 0
    return list(pairwise([0, *(np.flatnonzero(rises[1:] != rises[:-1]) + 1).tolist(), len(effects) - 1]))


def draw_nomogram(additive: Additive) -> Figure:
    nomogram = Nomogram.of(additive)
    heights = [1 + 0.7 * (len(scale.stretches) - 1) for scale in nomogram.scales]
    height = sum(heights) + 4
    figure = Figure((WIDTH, LINE * height))
    axes = figure.add_axes(
        (LABELS / WIDTH, 0, 1 - (LABELS + MARGIN) / WIDTH, 1), xlim=(0, 100), ylim=(height - 0.7, -0.7)
    )
    axes.set_axis_off()
    axes.vlines(range(0, 101, 10), 0, sum(heights) + 0.5, RULE, linewidth=0.4, clip_on=False)
    _draw(
        axes, 0, Scale("Points", [[(at, "" if at % 10 else str(at)) for at in range(0, 101, 2)]]), MAIN, every_tick=True
    )
    for scale, top in zip(nomogram.scales, np.cumsum([1, *heights]), strict=False):
        _draw(axes, top, scale)
    totals = np.linspace(0, nomogram.most, 2001)
    risks, across = additive.equation.respond(nomogram.lowest + nomogram.per_point * totals), 100 / nomogram.most
    by_total = [(total * across, f"{total:g}") for total in round_numbers(0, nomogram.most, 14)]
    _draw(axes, height - 2.6, Scale("Total points", [[*by_total, (100, "")]]), MAIN)
    wanted = [each for each in RISKS if risks[0] <= each <= risks[-1]]
    wanted = wanted if len(wanted) > 3 else round_numbers(risks[0], risks[-1], 8)
    by_risk = [(float(np.interp(each, risks, totals)) * across, f"{100 * each:g}%") for each in wanted]
    horizon = additive.model.outcome.horizon
    _draw(axes, height - 1.6, Scale(f"Risk by time {horizon:g}" if horizon else "Risk", [by_risk]), MAIN)
    return figure


def _draw(axes: Axes, top: float, scale: Scale, colour: str = INK, every_tick: bool = False) -> None:
    """A label goes above its line or, if there is no room, below it. One that fits on neither side is left out."""
    indent = -100 * (LABELS - 0.15) / (WIDTH - LABELS - MARGIN)
    axes.text(indent, top, scale.title, va="center", color=colour, weight="bold" if colour == MAIN else None)
    for line, marks in enumerate(scale.stretches):
        y, places = top + 0.7 * line, [at for at, _ in marks]
        axes.plot([min(places), max(places)], [y, y], color=colour, linewidth=1, clip_on=False)
        taken: dict[int, Marks] = {-1: [], 1: []} if len(scale.stretches) == 1 else {-1: []}
        for at, label in marks:
            text = shortened(label, LONGEST)
            side = next((side for side, own in taken.items() if _has_room(own, at, text)), None)
            if text and side:
                taken[side].append((at, text))
                axes.text(at, y + 0.27 * side, text, ha="center", va="center", fontsize=7.5)
            if every_tick or (text and side):
                axes.plot(
                    [at, at],
                    [y, y + (0.11 * side if text and side else -0.06)],
                    color=colour,
                    linewidth=0.8,
                    clip_on=False,
                )
