"""What each occurrence of a cue sets, ahead of it and behind it: in prose, in a form, as a box or as a sign."""

from typing import NamedTuple

import numpy as np

from chart2model.text.engine.compiling import Array, compiled, inner
from chart2model.text.engine.layout import (
    BAR,
    CLOSE,
    COLON,
    COMMA,
    DASH,
    OPEN,
    QUESTION,
    SLASH,
    STOP,
    ends_line,
    mark_before,
)
from chart2model.text.engine.phrases import Matches
from chart2model.text.engine.tokens import (
    CAPITALISED,
    HYPHENATED,
    LINE_START,
    NOTE_START,
    NUMBER,
    SENTENCE_START,
    SPACED,
    TABBED,
    WIDE_GAP,
    WORD,
    Tokens,
)

# A cue that counts only in a certain position.
POSITIONS = ("anywhere", "box", "sign", "prefix", "suffix", "yes first", "no first", "first ticked", "second ticked")
ANYWHERE, BOX, SIGN, PREFIX, SUFFIX, YES_FIRST, NO_FIRST, FIRST_TICKED, SECOND_TICKED = range(len(POSITIONS))
NONE = -1
AN_ANSWER = -1  # in place of a reach
SEMICOLON, EQUALS, PLUS, OPEN_BRACKET, BRACKET, BLANK = map(ord, ";=+[]_")


class Cues(NamedTuple):
    """By cue. The first five are sets of flags, as bits."""

    forward: Array
    backward: Array
    as_answer: Array  # what it sets, backwards, as the answer in a form
    stops_forward: Array
    stops_backward: Array
    reach: Array  # in words, counted afresh at each item of a list
    spans_lists: Array
    separates: Array  # it parts the items of a list
    overrides_section: Array
    position: Array
    leads: Array  # other cues may start within it


class Occurrences(NamedTuple):
    first: Array  # token
    last: Array
    cue: Array
    ahead: Array  # the flags that it sets, as bits
    behind: Array
    reach: Array


@compiled
def occurrences(tokens: Tokens, found: Matches, cues: Cues) -> Occurrences:
    count = len(found.first)
    ahead, behind, reach = np.empty(count, np.uint8), np.empty(count, np.uint8), np.empty(count, np.int32)
    traits, mark, size = tokens.traits, tokens.mark, len(tokens.key)
    sentence_end, boxes_trail, ticks_no, heading_at = 0, False, NONE, 0
    for index in range(count):
        cue, first, last = found.value[index], found.first[index], found.last[index]
        forward, backward, position = cues.forward[cue], cues.backward[cue], cues.position[cue]
        reach[index] = cues.reach[cue]
        glued = last + 1 < size and traits[last + 1] & (WORD | NUMBER | SPACED) == WORD
        if cues.as_answer[cue] and _is_answer(tokens, first, last, forward != 0):
            forward, backward, reach[index] = 0, cues.as_answer[cue], AN_ANSWER
        elif position in (YES_FIRST, NO_FIRST):
            if last + 1 == size or traits[last + 1] & (LINE_START | WIDE_GAP) or mark[last + 1] == BAR:
                ticks_no, heading_at = SECOND_TICKED if position == YES_FIRST else FIRST_TICKED, last
        elif position in (FIRST_TICKED, SECOND_TICKED):
            while heading_at < first:  # a heading holds for the rest of its own note
                heading_at += 1
                ticks_no = NONE if traits[heading_at] & NOTE_START else ticks_no
            if position != (SECOND_TICKED if ticks_no == NONE else ticks_no):
                forward = backward = 0
            elif traits[first] & SENTENCE_START:
                backward = 0
            else:
                forward = 0
        elif position == BOX:
            if first >= sentence_end:
                sentence_end = last + 1
                while sentence_end < size and not traits[sentence_end] & SENTENCE_START:
                    sentence_end += 1
                final = sentence_end - 1 - (mark[sentence_end - 1] == STOP)
                boxes_trail = _ends_box(tokens, final) and not traits[first] & SENTENCE_START
            if boxes_trail:
                forward, backward = 0, forward
        elif position == SIGN:
            spaced = last + 1 < size and mark[first] == QUESTION and traits[last + 1] & WORD
            free = traits[first] & SPACED or mark[first - 1] in (COMMA, SLASH, OPEN, COLON)
            bullet = mark[first] == DASH and traits[first] & LINE_START and not _has_more_signs(tokens, first)
            if not ((glued or spaced) and free) or bullet:
                forward = 0
            answered = (
                index + 1 < count and found.first[index + 1] == last + 1 and not traits[last + 1] & SENTENCE_START
            )
            if answered:
                following = found.value[index + 1]
                answered = (cues.as_answer[following] | cues.stops_backward[following] | cues.position[following]) != 0
            if mark[first] != QUESTION or traits[first] & SPACED or glued or answered:
                backward = 0
        elif (position == PREFIX and not glued) or (position == SUFFIX and not traits[first] & HYPHENATED):
            forward = backward = 0
        ahead[index], behind[index] = forward, backward
    return Occurrences(found.first, found.last, found.value, ahead, behind, reach)


@inner
def _ends_box(tokens: Tokens, token: int) -> bool:
    if tokens.mark[token] not in (BRACKET, CLOSE) or tokens.traits[token] & NOTE_START:
        return bool(0x2610 <= tokens.mark[token] <= 0x2612)
    inside = tokens.mark[token - 1]
    return bool(inside in (OPEN, OPEN_BRACKET, DASH, PLUS, BLANK) or mark_before(tokens, token - 1) == OPEN_BRACKET)


@inner
def _has_more_signs(tokens: Tokens, token: int) -> bool:
    """Whether a dash that opens a line is one of several signs, and so no bullet."""
    while not (ends_line(tokens.traits, token) or ends_line(tokens.traits, token + 1)):
        token += 1
        if (
            tokens.mark[token] in (DASH, PLUS)
            and tokens.traits[token] & SPACED
            and tokens.traits[token + 1] & (WORD | NUMBER | SPACED) == WORD
        ):
            return True
    return False


@inner
def _is_answer(tokens: Tokens, first: int, last: int, may_lead: bool) -> bool:
    """Whether a word such as "no" fills a field of a form, rather than opening a phrase."""
    traits, mark, size = tokens.traits, tokens.mark, len(tokens.key)
    if traits[first] & SENTENCE_START:
        return False
    labelled = (
        mark[first - 1] in (COLON, QUESTION, DASH, EQUALS, BAR, STOP) or traits[first] & (WIDE_GAP | HYPHENATED) != 0
    )
    if not labelled and not (traits[first - 1] & WORD or mark[first - 1] in (CLOSE, OPEN, STOP)):
        return False
    after = last + 1
    if (
        after >= size
        or traits[after] & (SENTENCE_START | TABBED)
        or mark[after] in (STOP, COMMA, SEMICOLON, BAR, CLOSE)
    ):
        return True
    if not traits[after] & WORD:
        return bool(traits[after] & SPACED and (labelled or mark[after] == SLASH))
    if not labelled:
        return False
    if traits[after] & WIDE_GAP:
        return bool(not may_lead or traits[after] & CAPITALISED or traits[first] & CAPITALISED)
    # "Diabetes: No Hypertension: Yes"
    for each in range(after + 1, min(after + 4, size)):
        if mark[each] == COLON:
            return bool(traits[after] & CAPITALISED)
        if (
            not traits[each] & WORD
            or traits[each] & SENTENCE_START
            or (traits[each] & CAPITALISED and not traits[after] & CAPITALISED)
        ):
            break
    return False
