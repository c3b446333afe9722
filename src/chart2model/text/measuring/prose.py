"""The values that follow a measurement's name in a sentence."""

import re
from collections.abc import Iterator, Sequence

from chart2model.text.dates import Time
from chart2model.text.measurement import Measurement
from chart2model.text.measuring.definitions import Definition
from chart2model.text.measuring.quantities import Grammar, Quantity
from chart2model.text.measuring.value_times import ARROW, REACH, date_values
from chart2model.text.passage import Hit, Passage

MOST_STRANGE_WORDS = 3
WORDS = re.compile(r"[a-z]\w*")
CLAUSE_START = re.compile(r"(?s).*(?:[,;(]|\d|\band\b|\bbut\b)")
NOT_FASTING = re.compile(r"non-? ?$|not $|\d ?$|this $")


def read_prose(
    grammar: Grammar, passage: Passage, name: Hit, definition: Definition, since: int, limit: int
) -> Iterator[Measurement]:
    """`since` and `limit` are where the name before ends, and where the next starts."""
    text, sentence = passage.text, name.sentence
    limit = min(limit, passage.ends[sentence], name.end + REACH)
    if not any(map(str.isdigit, text[name.end : limit])):
        return
    times = passage.times(sentence)
    lead = text[max(since, passage.starts[sentence], name.start - 50) : name.start]
    if clause := CLAUSE_START.match(lead):
        lead = lead[clause.end() :]
    values = list(_values(grammar, text, name, definition, lead, limit, times))
    if not values:
        return
    label = grammar.unit.search(text, name.end, values[0][0].start)
    unit = label[0] if label and label[0] in definition.spellings else None
    unit = unit or next((each.unit for each, _ in values if each.unit in definition.spellings), None)
    dated = date_values(grammar, passage, name, values, since, limit)
    around = ""
    for index, (quantity, gap) in enumerate(values):
        following = text[quantity.end : values[index + 1][0].start if values[index + 1 :] else limit]
        if index == 0:
            around = f"{lead} {gap}"
        elif set(WORDS.findall(gap)) - {"and"}:  # else the list goes on as it began
            around = re.split(r"[,;]|\band\b", gap)[-1]
        own = _renamed(grammar, definition, around, re.split(r"[,;]|\band\b", following[:30])[0])
        yield from grammar.measurements(own, quantity, unit, dated[index], False)


def _values(
    grammar: Grammar, text: str, name: Hit, definition: Definition, lead: str, limit: int, times: Sequence[Time]
) -> Iterator[tuple[Quantity, str]]:
    """Each value, with the text that leads up to it."""
    quantities = _joined(text, list(grammar.quantities(text, name.end, limit, times)), name.end)
    position, found = name.end, 0
    goal = grammar.names_goal(lead) or name.hypothetical == "condition"
    for index, quantity in enumerate(quantities):
        gap = text[position : quantity.start]
        plain = grammar.against_goal.sub(" ", _without(text, position, quantity.start, times))
        position = quantity.end
        words = WORDS.findall(plain)
        aims = grammar.goal.search(plain) is not None
        strange = sum(word not in grammar.links for word in WORDS.findall(grammar.unit.sub(" ", plain)))
        if strange > (MOST_STRANGE_WORDS if not index else aims * 2) or (
            strange and not aims and re.search(r"[,;]", plain)
        ):
            return
        goal = aims or (goal and not (index and (words or "," in gap)))
        if grammar.change.search(" ".join(words[-2:])):
            continue
        if not grammar.fits(definition, quantity):
            if quantity.unit is None and not definition.paired and not goal:
                return
            continue
        beside = not words and "," not in gap and not ARROW.search(gap)
        before_value = quantities[index + 1 :] and not text[position : quantities[index + 1].start].strip(" \t()[]|")
        is_reference = (
            quantity.is_bound
            and not definition.paired
            and (
                (found and (beside or gap.rstrip().endswith(("(", "[")) or words[-1:] in (["normal"], ["range"])))
                or (before_value and not quantities[index + 1].is_bound)
                or re.search(r"[(\[]\s*(?:normal|nl|n|range)\b[\s:]*$", gap)
            )
        )
        following = text[position : position + 20].lstrip().removeprefix("is ").removeprefix("the ")
        trailing_goal = quantity.comparator and (
            grammar.goal.match(following) or lead.split()[-1:] in (["to"], ["for"])
        )
        if not (goal or is_reference or trailing_goal or (quantity.comparator and (name.negated or name.hypothetical))):
            found += 1
            yield quantity, gap


def _without(text: str, start: int, end: int, times: Sequence[Time]) -> str:
    pieces = []
    for time in times:
        if start <= time.start < end:
            pieces.append(text[start : time.start])
            start = time.end
    return " ".join([*pieces, text[start:end]])


def _joined(text: str, quantities: list[Quantity], start: int) -> list[Quantity]:
    """Makes one range of "130 to 150" and of "between 130 and 150", but not of "rose from 130 to 150"."""
    joined: list[Quantity] = []
    for quantity in quantities:
        low = joined[-1] if joined and not joined[-1].is_bound and joined[-1].second is None else None
        if low and not quantity.dashed and (low.dashed or low.value < quantity.value):
            link, lead = text[low.end : quantity.start].strip(), text[start : low.start]
            if (link == "to" and (not re.search(r"\b(?:from|by)\b", lead) or re.search("rang|var|run|any", lead))) or (
                link == "and" and "between" in lead
            ):
                joined[-1] = quantity._replace(
                    start=low.start, value=low.value, dashed=low.dashed, upper=quantity.value
                )
                continue
        start = joined[-1].end if joined else start
        joined.append(quantity)
    return joined


def _renamed(grammar: Grammar, definition: Definition, before: str, after: str) -> Definition:
    for other, pattern in definition.becomes.items():
        for words in (before, after):
            if (match := pattern.search(words)) and not NOT_FASTING.search(words[: match.start()]):
                return grammar.definitions[other]
    return definition
