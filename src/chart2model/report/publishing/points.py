"""Integer point scores: by a scaling factor, and by the Framingham method (Sullivan and others, 2004)."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, product
from math import prod
from typing import NamedTuple

import numpy as np
import polars as pl

from chart2model.errors import StudyError, suggestion
from chart2model.fitting.arrays import Floats
from chart2model.models.equation import EquationParameters, EquationTerm, Factor
from chart2model.models.model import Model
from chart2model.models.predictors import Category, Number
from chart2model.report.publishing.additive import Additive, Group, is_whole, round_numbers
from chart2model.report.publishing.program import NotPossible

BANDS, MOST_LINES, MOST_POINTS, YEARS_A_POINT = 6, 200, 1000, 5


class Band(NamedTuple):
    label: str
    value: float  # stands for everyone in it
    factors: list[Factor]


@dataclass(frozen=True)
class Score:
    method: str
    basis: str  # what one point is
    model: Model
    points: pl.DataFrame
    risks: pl.DataFrame


def bands_of(predictor: Number | Category) -> list[Band]:
    name = predictor.name
    if isinstance(predictor, Category):
        levels = enumerate(predictor.levels)
        return [Band(level, place, [Factor(name=name, operation="=", operand=place)]) for place, level in levels]
    fifth, ninety_fifth = predictor.percentiles[::4]
    (low, high), whole = predictor.range, is_whole(predictor)
    spread = round_numbers(*((fifth, ninety_fifth) if fifth < ninety_fifth else (low, high)), BANDS, whole)
    cuts = [cut for cut in spread if cut > low] or [(low + high) / 2]
    step = spread[1] - spread[0] if len(spread) > 1 else (high - low) / 2
    edges = [max(cuts[0] - step, low), *cuts, cuts[-1] + step]
    shown = list(map(predictor.show, cuts))
    labels = [f"under {shown[0]}", *(f"{a} to under {b}" for a, b in pairwise(shown)), f"{shown[-1]} or more"]
    bands = []
    for place, (label, (start, end)) in enumerate(zip(labels, pairwise(edges), strict=True)):
        factors = [Factor(name=name, operation=">=", operand=start)] * (place > 0)
        factors += [Factor(name=name, operation="<", operand=end)] * (place < len(cuts))
        bands.append(Band(label, min(max((start + end - whole) / 2, start), high), factors))
    return bands


def point_scores(additive: Additive, factor: float, point: str | None) -> list[Score]:
    """`point` is the Framingham method's unit, such as "age=5"."""
    if sum(prod(len(bands_of(each)) for each in group) for group in additive.groups) > MOST_LINES:
        raise NotPossible(f"it would have more than {MOST_LINES} lines")
    scaled = _score(additive, "scaled", 1 / factor, f"Each coefficient was multiplied by {factor:g}, and rounded.")
    return [scaled, _score(additive, "framingham", *_framingham_unit(additive, point))]


def _cells(additive: Additive, group: Group) -> tuple[list[tuple[Band, ...]], Floats]:
    """Every combination of the group's bands, and its effect. The first is the base."""
    cells = list(product(*map(bands_of, group)))
    return cells, additive.effect({each.name: [cell[at].value for cell in cells] for at, each in enumerate(group)})


def _framingham_unit(additive: Additive, point: str | None) -> tuple[float, str]:
    numbers = {each.name: each for group in additive.groups for each in group if isinstance(each, Number)}
    largest = max(np.ptp(_cells(additive, group)[1]) for group in additive.groups)

    def unit(name: str, amount: float) -> tuple[float, str]:
        [(low, high)] = numbers[name].contrasts
        slope = float(np.diff(additive.linear({name: [low, high]}))[0]) / (high - low)
        return abs(
            slope
        ) * amount, f"One point is the effect of {amount:g} units of {name}, taken between its quartiles."

    if point:
        name, _, amount = (part.strip() for part in point.rpartition("="))
        if name not in numbers or not amount.replace(".", "", 1).isdecimal() or not unit(name, float(amount))[0]:
            raise StudyError(
                "--point needs a numeric predictor with an effect, and an amount, "
                f"as in age=5.{suggestion(name, numbers)}"
            )
        return unit(name, float(amount))
    ages = (unit(name, YEARS_A_POINT) for name in numbers if name.lower() == "age")
    fallback = (float(largest) / 10, "One point is a tenth of the strongest predictor's effect.")
    return next((each for each in ages if largest / 50 < each[0] < largest / 2), fallback)


def _score(additive: Additive, method: str, per_point: float, basis: str) -> Score:
    if not per_point:
        raise NotPossible("every coefficient is 0")
    lines, terms = [], list[EquationTerm]()
    base, least, most = float(additive.linear({})[0]), 0, 0
    for group in additive.groups:
        cells, effects = _cells(additive, group)
        points = np.round((effects - effects[0]) / per_point).astype(int).tolist()
        base, least, most = base + effects[0], least + min(points), most + max(points)
        title = ", ".join(each.title for each in group)
        lines += [
            (method, title, ", ".join(b.label for b in cell), own) for cell, own in zip(cells, points, strict=True)
        ]
        terms += _terms(cells, points)
    if most - least > MOST_POINTS:
        raise StudyError(
            f"The score would span over {MOST_POINTS:,} points. Use a smaller --factor, or a larger --point."
        )
    blank = {"intercept": float(base), "terms": [], "knots": {}, "polynomials": {}, "covariance": None}
    link, model, totals = additive.equation.model_copy(update=blank), additive.model, np.arange(least, most + 1)
    changes: dict[str, object] = {
        "parameters": EquationParameters(terms=terms, link=link, per_point=per_point),
        "threshold": None,
        "imputer": {},
    }
    changes |= {
        "title": f"{model.title}: {method} points",
        "origin": {"parent": {"title": model.title, "origin": model.origin}},
    }
    return Score(
        method,
        basis,
        model.model_copy(update=changes),
        pl.DataFrame(lines, ["method", "predictor", "value", "points"], orient="row"),
        pl.DataFrame({"method": method, "total": totals, "risk": link.respond(base + per_point * totals)}),
    )


def _terms(cells: list[tuple[Band, ...]], points: list[int]) -> Iterator[EquationTerm]:
    for cell, own in zip(cells, points, strict=True):
        if own:
            yield EquationTerm(factors=[factor for band in cell for factor in band.factors], coefficient=own)
