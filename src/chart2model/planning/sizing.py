"""What every calculation of a sample size needs: its result, checks of its inputs, and a search."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from chart2model.errors import StudyError
from chart2model.fitting.arrays import Floats

Z = 1.96  # as the papers round it
MOST_PATIENTS = 10**10
OUT_OF_REACH = "No sample suits those numbers. Check each for a slip, or ask for less precision."


@dataclass(frozen=True)
class SampleSize:
    """The size that each criterion asks for. The study needs the largest."""

    criteria: dict[str, int]
    about: dict[str, float] = field(default_factory=dict)

    @property
    def n(self) -> int:
        if (largest := max(self.criteria.values())) >= MOST_PATIENTS:
            raise StudyError(OUT_OF_REACH)
        return largest

    def to_dict(self) -> dict[str, Any]:
        return {"n": self.n, "criteria": self.criteria, **self.about}


def require(low: float, high: float, **values: float | None) -> None:
    for name, value in values.items():
        if value is not None and not low < value < high:
            span = f"above {low:g}" if high == math.inf else f"between {low:g} and {high:g}"
            hint = " Write a percentage as a share, such as 0.15." if high == 1 and 1 < value <= 100 else ""
            raise StudyError(f"{name.replace('_', '-')} is {value:g}, but must be {span}.{hint}")


@contextmanager
def within_reason() -> Iterator[None]:
    """Numbers can each be in range, and together overflow."""
    try:
        with np.errstate(all="raise", under="ignore"):
            yield
    except (ArithmeticError, ValueError):
        raise StudyError(OUT_OF_REACH) from None


def smallest(enough: Callable[[int], bool], start: int) -> int:
    found = start + bisect_left(range(start, MOST_PATIENTS), True, key=enough)
    if found >= MOST_PATIENTS:
        raise StudyError(OUT_OF_REACH)
    return found


def normal_grid() -> tuple[Floats, Floats]:
    """Points and weights for the mean over a standard normal distribution."""
    points = np.linspace(-9, 9, 1801)
    density = np.exp(-(points**2) / 2)
    return points, density / density.sum()
