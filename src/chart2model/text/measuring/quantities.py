"""Numbers as clinicians write them, with their comparators, ranges and units."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from chart2model.text.dates import Time
from chart2model.text.lexicon import Lexicon
from chart2model.text.lexicon.patterns import WORD_GAP, any_of
from chart2model.text.measurement import Measurement
from chart2model.text.measuring.definitions import Definition, read_definitions

COMPARATORS = {
    **dict.fromkeys(("<", "less than", "lower than", "below", "under"), "<"),
    **dict.fromkeys((">", "greater than", "more than", "higher than", "above", "over", "in excess of"), ">"),
    **dict.fromkeys(("<=", "=<", "≤", "</=", "< or =", "at most"), "<="),
    **dict.fromkeys((">=", "≥", ">/=", "> or =", "at least"), ">="),
}
THOUSANDS = r"[1-9]\d?(?:,\d{3})+(?!\d)|[1-9]\d\d,000"
NUMBER = rf"(?:{THOUSANDS})(?:\.\d+)?|0,\d{{3}}(?!\d)|\d{{1,9}}(?:\.\d{{1,9}}|,\d\d?(?![\d.,/]\d|\d))?|\.\d{{1,9}}"
DECADE = r"(?:'?s\b)?"
LOWEST_DIASTOLIC, HIGHEST_DIASTOLIC = 20, 200


class Quantity(NamedTuple):
    start: int
    end: int
    value: float
    upper: float | None  # the other end of a range
    second: float | None  # after the stroke
    second_upper: float | None
    comparator: str | None
    unit: str | None  # in lower case
    dashed: bool = False  # whether that is a minus sign depends on what is measured

    @property
    def is_bound(self) -> bool:
        """Whether it is shaped like a reference range or a goal."""
        return self.upper is not None or self.comparator is not None


class Grammar:
    """A lexicon's measurements and the words around them, compiled."""

    def __init__(self, lexicon: Lexicon) -> None:
        self.definitions = read_definitions(lexicon)
        words = lexicon.tables["measurement_words"]
        self.other_names = lexicon.phrases(words["other_names"])
        self.links = frozenset(lexicon.phrases(words["links"]))
        self.goal, self.against_goal, self.change, self.former, self.vital_signs = (
            lexicon.pattern(words[key]) for key in ("goal", "against_goal", "change", "former", "vital_signs")
        )
        roles = ("result", "reference", "ignored")
        self.column_roles = {word: role for role in roles for word in lexicon.phrases(words[f"{role}_column"])}
        self.units = {spelling for each in self.definitions.values() for spelling in each.spellings}
        self.other_units = set(lexicon.phrases(words["other_units"]))
        # "In" is a unit only where no word follows it.
        unit = (
            rf"(?!in\s+\w\w)(?:{any_of(self.units | self.other_units)}(?![a-z/])|[a-zµμ]{{1,5}}/[a-zµμ]?[l3](?![a-z]))"
        )
        self.unit = re.compile(rf"(?<![a-z]){unit}")
        self.quantity = re.compile(
            rf"""(?:(?<![a-z])(?<!-)(?P<comparator>{any_of(COMPARATORS)}){WORD_GAP}?)?
            (?P<dash>(?<![^\s(|:=<>≤≥])-)?(?<![\w.])(?<!\d:)
            (?!0\d)(?P<value>{NUMBER})(?P<half>[ -]1/2(?![\d/])|½)?(?!\d|:\d\d){DECADE}
            (?:%?[ ]?-(?![->])[ ]?(?P<upper>{NUMBER}){DECADE})?
            (?:{WORD_GAP}?(?:/|over){WORD_GAP}?(?P<second>\d{{1,3}}(?:\.\d+)?){DECADE}
                (?:-(?P<second_upper>\d{{2,3}})(?![\d/]){DECADE})?)?
            (?:[ ]?(?:\*|\([hl]\)|[hl](?=[ ])))?
            (?:(?:[ \n]{{0,12}}|[\t-])(?P<unit>{unit}))?(?![\da-gi-km-z]|[a-z]{{2}}|\.\d)""",
            re.VERBOSE,
        )

    def quantities(self, text: str, start: int, end: int, times: Sequence[Time]) -> Iterator[Quantity]:
        """Those that are not part of a date."""
        for time in (*times, Time(end, end, None)):
            if time.end > start:
                for match in self.quantity.finditer(text, start, min(time.start, end)):
                    yield _quantity(match)
                start = time.end

    def names_goal(self, text: str) -> bool:
        return self.goal.search(self.against_goal.sub(" ", text)) is not None

    def fits(self, definition: Definition, quantity: Quantity) -> bool:
        quantity, unit = _signed(definition, quantity), quantity.unit
        if definition.paired != (quantity.second is not None):
            return False
        if quantity.second is not None and not LOWEST_DIASTOLIC <= quantity.second < min(
            quantity.value, HIGHEST_DIASTOLIC
        ):
            return False
        if unit in definition.spellings:
            return not definition.paired or definition.is_plausible(quantity.value)
        if unit is None:
            return definition.is_plausible(quantity.value)
        return "/" in unit or (not definition.units and (unit == "%" or unit not in self.other_units))

    def measurements(
        self, definition: Definition, quantity: Quantity, unit: str | None, time: Time | None, from_table: bool
    ) -> Iterator[Measurement]:
        """`unit` is the one in the label. A range of pairs, such as 130-150/80-90, gives one at each end."""
        quantity, written = _signed(definition, quantity), quantity.unit or unit
        fitting = definition.fitting_units(quantity.value)
        known = definition.spellings.get(written) if written else fitting[0] if len(fitting) == 1 else None
        if known and written and known.range and known not in fitting and fitting and not quantity.unit:
            known = fitting[0] if len(fitting) == 1 else None  # the label's unit cannot be this value's
            written = None
        ends = [(quantity.value, quantity.second if definition.paired else quantity.upper)]
        if definition.paired and (quantity.upper or quantity.second_upper):
            ends.append((quantity.upper or quantity.value, quantity.second_upper or quantity.second))
        when, date, precision = (time.when, time.date, time.precision) if time else (None, None, None)
        named = known.name if known else written and _capitalised(written)
        for value, second in ends:
            standard, standard_second = (definition.to_standard(each, known) for each in (value, second))
            found = (value, named, standard, second, quantity.comparator, date, when, from_table, precision)
            yield Measurement(definition.name, quantity.start, quantity.end, *found, standard_second)


def _quantity(match: re.Match[str]) -> Quantity:
    comparator, dash, value, half, upper, second, second_upper, unit = match.groups()
    return Quantity(
        *match.span(),
        _number(value) + (0.5 if half else 0),
        _number(upper) if upper else None,
        float(second) if second else None,
        float(second_upper) if second_upper else None,
        comparator and COMPARATORS[" ".join(comparator.split())],
        unit and " ".join(unit.split()),
        dash is not None,
    )


def _signed(definition: Definition, quantity: Quantity) -> Quantity:
    """The dash is a sign in "T-score -2.7", and none in "LDL -130"."""
    if not quantity.dashed:
        return quantity
    if definition.may_be_negative:
        return quantity._replace(value=-quantity.value)
    return quantity._replace(start=quantity.start + (quantity.comparator is None))


def _capitalised(unit: str) -> str:
    """Litres and enzyme units take capitals."""
    return re.sub(r"(?:l|^i?u|(?<=^[kmµ])i?u)\b(?<!mol)", lambda match: match[0].upper(), unit)


def _number(text: str) -> float:
    if "," in text:
        text = text.replace(",", "" if re.match(THOUSANDS, text) else ".")
    return float(text)
