"""A value read from a note."""

import datetime
from typing import NamedTuple

from chart2model.text.dates import Precision, When


class Measurement(NamedTuple):
    name: str  # such as a1c, ldl, cholesterol, glucose, fasting_glucose, blood_pressure, bmi or waist
    start: int
    end: int
    value: float
    unit: str | None  # as written, or as the value's size implies
    standard_value: float | None  # in the measurement's first unit; None if the unit is not known
    second_value: float | None = None  # the diastolic pressure, or a range's other end, in the unit of `value`
    comparator: str | None = None
    date: datetime.date | None = None
    when: When | None = None  # against the note's own date, if the text tells
    from_table: bool = False
    date_precision: Precision | None = None
    standard_second_value: float | None = None
