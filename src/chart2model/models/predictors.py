"""What a model knows about each predictor, and how a table's column becomes one."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
import polars as pl
from pydantic import Field

from chart2model.errors import DataError, StudyError
from chart2model.fitting.arrays import Floats
from chart2model.fitting.quantiles import quantiles_of_sorted
from chart2model.metrics.disclosure import rounded_range, rounded_within
from chart2model.models.document import Document
from chart2model.tables.dates import looks_like_dates
from chart2model.tables.labels import TRUTH, Labels, is_yes_or_no, label_key, read_labels
from chart2model.tables.numbers import holds_numbers, looks_like_codes, plain_numbers, read_numbers
from chart2model.tables.table import Table

MOST_LEVELS = 200
UNBOUNDED = (-1e12, 1e12)  # the range of a predictor whose range is not known
MISSING_VALUE_CODES = {-9, -88, -99, -999, -9999, -99999, 99, 888, 998, 999, 8888, 9999, 99999, 999999}

Kind = Literal["number", "category"]


class Described(Document):
    name: str
    label: str | None = None
    required: bool = False  # nothing is known that could stand in for a missing value

    @property
    def title(self) -> str:
        return self.label or self.name


class Number(Described):
    """Its range and percentiles are rounded, so that none is one patient's value."""

    kind: Literal["number"] = "number"
    unit: str | None = None
    range: tuple[float, float]
    percentiles: tuple[float, float, float, float, float]  # 5th, 25th, 50th, 75th and 95th

    @property
    def title(self) -> str:
        return super().title + (f" ({self.unit})" if self.unit else "")

    @property
    def typical(self) -> float:
        return self.percentiles[2]

    @property
    def contrasts(self) -> list[tuple[float, float]]:
        """From the lower quartile to the upper, or more widely where those coincide."""
        fifth, lower, _, upper, ninety_fifth = self.percentiles
        return [next((pair for pair in [(lower, upper), (fifth, ninety_fifth)] if pair[0] < pair[1]), self.range)]

    def show(self, value: float) -> str:
        return f"{value:.10g}"


class Category(Described):
    """Its values are positions in `levels`. The first level is the reference."""

    kind: Literal["category"] = "category"
    levels: list[str] = Field(min_length=1)

    @property
    def typical(self) -> float:
        return 0.0

    @property
    def contrasts(self) -> list[tuple[float, float]]:
        return [(0.0, float(level)) for level in range(1, len(self.levels))]

    def show(self, value: float) -> str:
        return self.levels[int(value)]


Predictor = Annotated[Number | Category, Field(discriminator="kind")]


def read_predictor(
    table: Table, name: str, kind: Kind | None = None, first_levels: Sequence[str] = ()
) -> tuple[Number | Category, Floats]:
    """A column is numeric if at least half of its cells are numbers; the others are then errors, not categories.

    Numbers that take only two values are a category. The fit is the same, and new data coded otherwise are refused.
    """
    if kind is None and not first_levels and looks_like_dates(table, name):
        raise DataError(
            f'{table.source}, column "{name}" holds dates, which cannot be a predictor. '
            "Turn it into a number, such as an age, or leave it out."
        )
    if kind == "number" or (kind is None and not first_levels and _is_numeric(table, name)):
        if kind is None and looks_like_codes(table, name):
            raise DataError(
                f'{table.source}, column "{name}" holds digits with leading zeros, which may be codes or numbers. '
                "List it in categorical = [...] or in numeric = [...] in the study file."
            )
        values = read_numbers(table, name)
        present = np.sort(values[~np.isnan(values)])
        if not len(present):
            raise _empty(table, name)
        if kind is None:
            _refuse_missing_value_codes(table, name, values, present)
        low, high = present[0], present[-1]
        if 0 < high - low < 1e-100:  # the squares in a fit would be 0
            raise DataError(f'{table.source}, column "{name}" varies by under 1e-100. Multiply it into larger units.')
        if kind == "number" or ((present > low) & (present < high)).any():
            return _number(name, present), values
        levels = [label_key(repr(float(level))) for level in np.unique([low, high])]
        _refuse_tick_box(table, name, levels, values)
        return Category(name=name, levels=levels), np.where(np.isnan(values), np.nan, values > low)
    labels = read_labels(table, name, keep=first_levels)
    if not labels.levels:
        raise _empty(table, name)
    _refuse_tick_box(table, name, labels.levels, labels.codes)
    levels = _ordered_levels(table, name, labels, first_levels)
    return Category(name=name, levels=levels), labels.positions_in(levels)


def describe_sparse(name: str, stored: Floats, size: int) -> Number:
    """Given the values that are not 0."""
    ordered = np.sort(stored)
    return _number(name, np.insert(ordered, ordered.searchsorted(0), np.zeros(size - len(stored))))


def _is_numeric(table: Table, name: str) -> bool:
    if not holds_numbers(table, name):
        return False
    if plain_numbers(table, name) is not None:
        return True
    spellings = table.spellings(name)["text"]
    # Yes, TRUE and 1 in one column are all the same answer.
    mixed_answers = len(spellings) < 50 and is_yes_or_no(spellings.to_list())
    return not mixed_answers or spellings.cast(pl.Float64, strict=False).null_count() == 0


def _refuse_missing_value_codes(table: Table, name: str, values: Floats, ordered: Floats) -> None:
    """A value such as -99 or 999, far from all the others, would wreck the fit without a sign."""
    for code in {ordered[0], ordered[-1]} & MISSING_VALUE_CODES:
        others = ordered[ordered != code]
        if len(others) >= 10 and (code > 2 * others[-1] > 0 or code < min(2 * others[0], 0)):
            table.refuse(
                name,
                pl.Series(values == code),
                f"{code:g}, far from the other values and often a code for a missing one, is",
                f"If it is that, add missing = [{code:g}] to the study file. If not, list it in numeric = [...].",
            )


def _refuse_tick_box(table: Table, name: str, levels: Sequence[str], values: Floats) -> None:
    if len(levels) == 1 and TRUTH.get(label_key(levels[0]), label_key(levels[0])) in ("1", "x", "checked"):
        fix = "If an empty cell means no, fill those cells in. If not, leave the column out of the predictors."
        table.refuse(name, pl.Series(np.isnan(values)), "every filled cell says yes, and the cell is empty", fix)


def _empty(table: Table, name: str) -> DataError:
    return DataError(f'{table.source}, column "{name}" is empty. Leave it out of the predictors.')


def _number(name: str, ordered: Floats) -> Number:
    low, high = rounded_range(ordered[0], ordered[-1])
    exact = quantiles_of_sorted(ordered, [0.05, 0.25, 0.5, 0.75, 0.95])
    width = exact[3] - exact[1] or exact[4] - exact[0] or high - low
    fifth, lower, median, upper, ninety_fifth = (rounded_within(value, width) for value in exact)
    return Number(name=name, range=(low, high), percentiles=(fifth, lower, median, upper, ninety_fifth))


def _ordered_levels(table: Table, name: str, labels: Labels, first: Sequence[str]) -> list[str]:
    """Those listed, or else No, the lowest number or the most frequent; then the rest in their natural order."""
    levels = labels.levels
    mostly_unique = len(levels) > 10 and len(levels) > np.count_nonzero(~np.isnan(labels.codes)) / 2
    if len(levels) > MOST_LEVELS or mostly_unique:
        raise DataError(
            f'{table.source}, column "{name}" has {len(levels):,} different labels, like an id or free text. '
            "Group them into fewer categories, or leave it out of the predictors."
        )
    leading = Labels(list(first), np.arange(len(first), dtype=np.float64)).positions_in(levels).astype(int)
    if (leading < 0).any():
        absent = first[int(np.argmin(leading))]
        raise StudyError(f'levels lists "{absent}" for "{name}", but no row has it. Check the spelling.')
    if not first:
        yes_first = is_yes_or_no(levels) and len(levels) == 2 and TRUTH[label_key(levels[0])] == "1"
        numbered = all(np.isfinite(natural_order(level)[0]) for level in levels)
        leading = np.array([] if numbered else [int(yes_first)], dtype=int)
    chosen = list(dict.fromkeys(levels[position] for position in leading))
    return chosen + sorted(set(levels) - set(chosen), key=natural_order)


def natural_order(label: str) -> tuple[float, str]:
    """Numbers by their value, and then words."""
    key = label_key(label)
    return (float(key) if key.removeprefix("-").replace(".", "", 1).isdecimal() else np.inf, key)
