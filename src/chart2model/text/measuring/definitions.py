"""What can be measured, and in which units."""

import math
import re
from dataclasses import dataclass
from typing import Any

from chart2model.text.lexicon import Lexicon
from chart2model.text.lexicon.changes import table_at
from chart2model.text.lexicon.patterns import LIST_KEYS

KEYS = ("names", "units", "digits", "paired", "becomes")
UNIT_KEYS = ("range", "factor", "offset", "also")


@dataclass(frozen=True)
class Unit:
    name: str
    factor: float
    offset: float
    range: tuple[float, float] | None


@dataclass(frozen=True)
class Definition:
    name: str
    names: list[str]
    units: list[Unit]
    spellings: dict[str, Unit]  # in lower case
    digits: int
    paired: bool
    becomes: dict[str, re.Pattern[str]]

    def fitting_units(self, value: float) -> list[Unit]:
        return [unit for unit in self.units if unit.range and unit.range[0] <= value <= unit.range[1]]

    def is_plausible(self, value: float) -> bool:
        return not self.units or any(not unit.range or unit.range[0] <= value <= unit.range[1] for unit in self.units)

    @property
    def may_be_negative(self) -> bool:
        return not self.paired and all(not unit.range or unit.range[0] < 0 for unit in self.units[:1])

    def to_standard(self, value: float | None, unit: Unit | None) -> float | None:
        if value is None or unit is None or math.isnan(unit.factor):
            return None
        return value if (unit.factor, unit.offset) == (1, 0) else round(value * unit.factor + unit.offset, self.digits)


def read_definitions(lexicon: Lexicon) -> dict[str, Definition]:
    definitions = {name: _definition(lexicon, name, entry) for name, entry in lexicon.tables["measurements"].items()}
    for name, definition in definitions.items():
        for other in definition.becomes.keys() - definitions.keys():
            raise lexicon.refuse(f"measurements.{name}", f'becomes "{other}", which is not a measurement.')
    return definitions


def _definition(lexicon: Lexicon, name: str, entry: Any) -> Definition:
    key = f"measurements.{name}"
    table_at(f"{lexicon.source}: {key}", entry, KEYS)
    if isinstance(entry.get("names"), dict):
        table_at(f"{lexicon.source}: {key}.names", entry["names"], LIST_KEYS)
    listed = entry.get("units", {})
    if isinstance(listed, list | str):
        listed = {unit: {} for unit in (lexicon.phrases(listed)[:1])} | {
            unit: {"factor": math.nan} for unit in lexicon.phrases(listed)[1:]
        }
    units, spellings = [], dict[str, Unit]()
    try:
        for unit_name, facts in listed.items():
            table_at(f"{lexicon.source}: {key}.units.{unit_name}", facts, UNIT_KEYS)
            low, high = facts.get("range", (0, 0))
            bounds = (float(low), float(high)) if "range" in facts else None
            units.append(Unit(unit_name, float(facts.get("factor", 1)), float(facts.get("offset", 0)), bounds))
            spellings |= {each.lower(): units[-1] for each in (unit_name, *lexicon.phrases(facts.get("also", "")))}
        becomes = {other: lexicon.pattern(words) for other, words in entry.get("becomes", {}).items()}
        digits = int(entry.get("digits", 2))
    except (AttributeError, OverflowError, TypeError, ValueError):
        raise lexicon.refuse(key, 'needs units such as units."U/L" = { range = [1, 9000], factor = 1 }.') from None
    if any(unit.factor <= 0 or (unit.range and unit.range[0] > unit.range[1]) for unit in units):
        raise lexicon.refuse(key, "needs each factor to be above 0, and each range to run from low to high.")
    names = lexicon.phrases(entry.get("names", [name.replace("_", " ")]))
    return Definition(name, names, units, spellings, digits, bool(entry.get("paired")), becomes)
