"""The values that follow a measurement's name in a sentence."""

import re
from collections.abc import Iterator, Sequence

from chart2model.text.dates import Time
from chart2model.text.measurement import Measurement
from chart2model.text.measuring.definitions import Definition
from chart2model.text.measuring.quantities import Grammar, Quantity
from chart2model.text.passage import Hit, Passage

REACH = 300  # characters
MOST_STRANGE_WORDS, SHORT_LABEL = 3, 50
COLLECTED = re.compile(r"collect|drawn|date|specimen|labs? |\d\d?[-/]\S+\s*$")
WORDS = re.compile(r"[a-z]\w*")
CLAUSE_START = re.compile(r"(?s).*(?:[,;(]|\d|\band\b|\bbut\b)")
ATTACHED = re.compile(
    r"[\s(\[*@-]*(?:(?:[hl]|high|low|mmhg)\b[\s()]*)?(?:(?:back|done|drawn|checked|taken|as)\s+)?"
    r"(?:(?:on|in|at|of|from)\s+(?:(?:the|his|her)\s+)?)?"
)
ARROW = re.compile(r"-+>|→|=>")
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
    dated = _date_values(grammar, passage, name, values, since, limit)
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
        if joined and not joined[-1].is_bound and joined[-1].second is None and joined[-1].value < quantity.value:
            low = joined[-1]
            link, lead = text[low.end : quantity.start].strip(), text[start : low.start]
            if (link == "to" and (not re.search(r"\b(?:from|by)\b", lead) or re.search("rang|var|run|any", lead))) or (
                link == "and" and "between" in lead
            ):
                joined[-1] = quantity._replace(start=low.start, value=low.value, upper=quantity.value)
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


def _date_values(
    grammar: Grammar, passage: Passage, name: Hit, values: list[tuple[Quantity, str]], since: int, limit: int
) -> list[Time | None]:
    """A date belongs to the value that it follows, unless the first value has its date before it."""
    text = passage.text
    times = [time for time in passage.times(name.sentence) if time.when != "later" and name.end <= time.start < limit]
    dates_lead = any(time.end <= values[0][0].start and time.precision for time in times)
    shared = inherited_time(passage, name.sentence, name.start, since)
    dated: list[Time | None] = []
    position = name.end
    for index, (quantity, gap) in enumerate(values):
        end = values[index + 1][0].start if values[index + 1 :] else limit
        before = [time for time in times if position <= time.start < quantity.start]
        after = [time for time in times if quantity.end <= time.start < end][:2]
        position = quantity.end
        attached = after and ATTACHED.fullmatch(text, quantity.end, after[0].start) and not (dates_lead and end < limit)
        # "A1c 7.2, previous 8.1" and "LDL 90, 3/4/19: A1c 7": the word or date leads what follows it.
        if attached and not (end < limit and not after[0].precision and "(" in text[quantity.end : after[0].start]):
            before, position = after[:1], after[0].end
        if before:
            dated.append(_most_exact(before))
        elif (
            (grammar.former.search(gap) and len(values) > 1)
            or (index and re.search(r"\(\s*was\b", gap))
            or (end < limit and ARROW.search(text, quantity.end, end))
        ):
            dated.append(Time(quantity.start, quantity.start, "earlier"))
        else:
            dated.append(shared)
    return dated


def _most_exact(times: Sequence[Time]) -> Time:
    return max(reversed(times), key=lambda time: (time.precision is not None, time.days_ago is not None))


def inherited_time(passage: Passage, sentence: int, position: int, since: int = 0) -> Time | None:
    """The time that the start of the sentence gives, or else the label that it stands under."""
    text, start = passage.text, passage.starts[sentence]
    times = [time for time in passage.times(sentence) if time.end <= position and time.when != "later"]
    # One that follows a value belongs to that value, and a date in brackets to the words before it.
    times = [
        time
        for time in times
        if position - time.end < REACH
        and not (
            since > start
            and re.search(r"\d\W{0,3}(?:\w+ )?$", text[max(time.start - 10, start) : time.start])
            and ":" not in text[time.end : time.end + 2]
        )
    ]
    if times:
        near = [time for time in times if time.start >= since]
        return _most_exact(near or times)
    for label in _labels(passage, sentence):
        times = [time for time in passage.times(label) if time.when != "later"]
        colon = text.find(":", passage.starts[label], passage.ends[label])
        is_short = passage.ends[label] - passage.starts[label] < SHORT_LABEL
        if times := [time for time in times if colon < 0 or time.start < colon + 3 or (is_short and time.precision)]:
            return _most_exact(times)
    return None


def _labels(passage: Passage, sentence: int) -> Iterator[int]:
    """Sentences above that head this one: the first on its line, the lead-in of its list, and its section's heading."""
    text, sections = passage.text, passage.sections
    first = passage.sentence_at(passage.line(passage.starts[sentence])[0])
    if 0 <= first < sentence and sections[first] == sections[sentence] and sentence - first < 6:
        has_label = ":" in text[passage.starts[first] : min(passage.starts[first] + 40, passage.ends[first])]
        if has_label or sections[first] == "results":
            yield first
    if passage.lead_ins[sentence] >= 0:
        yield passage.lead_ins[sentence]
    if sections[sentence] in ("results", "examination"):
        heading = sentence
        while heading > max(sentence - 20, 0) and sections[heading - 1] == sections[sentence]:
            heading -= 1
            # A line such as "Collected 2 May" dates the results below it.
            is_short = passage.ends[heading] - passage.starts[heading] < SHORT_LABEL
            if is_short and (
                heading == 0
                or sections[heading - 1] != sections[sentence]
                or COLLECTED.match(text, passage.starts[heading])
            ):
                yield heading
