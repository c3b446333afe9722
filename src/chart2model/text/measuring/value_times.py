"""Which of a note's dates a value belongs to."""

import re
from collections.abc import Iterator, Sequence

from chart2model.text.dates import Time
from chart2model.text.measuring.quantities import Grammar, Quantity
from chart2model.text.passage import Hit, Passage

REACH, SHORT_LABEL = 300, 50  # characters
COLLECTED = re.compile(r"collect|drawn|date|specimen|labs? |\d\d?[-/]\S+\s*$")
ATTACHED = re.compile(
    r"[\s(\[*@-]*(?:(?:[hl]|high|low|mmhg)\b[\s()]*)?(?:(?:back|done|drawn|checked|taken|as)\s+)?"
    r"(?:(?:on|in|at|of|from)\s+(?:(?:the|his|her)\s+)?)?"
)
ARROW = re.compile(r"-+>|→|=>")


def date_values(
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
