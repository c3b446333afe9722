"""Sentences, list items, hard-wrapped lines and sections."""

from typing import NamedTuple

import numpy as np

from chart2model.text.engine.compiling import Array, compiled, inlined, inner
from chart2model.text.engine.phrases import Matches
from chart2model.text.engine.tokens import (
    CAPITALISED,
    CAPITALS,
    HYPHENATED,
    LINE_START,
    NOTE_START,
    NUMBER,
    PARAGRAPH_START,
    SENTENCE_START,
    SPACED,
    TABBED,
    WIDE_GAP,
    WORD,
    Tokens,
)

# The values of layout phrases. Those from 1 up are sections; 0 is no section.
ABBREVIATION, JOINER, ANSWER = -1, -2, -3
LONG_LINE, WIDEST_MARGIN = 48, 135
LONGEST_SENTENCE = 500  # tokens. An endless one is taken in parts, though a phrase may run from one to the next
LETTER_P = (ord("P"), ord("p"))
ZERO, NINE = ord("0"), ord("9")
BULLETS = tuple(map(ord, "-*•#>☐☑☒✓✔[+"))
STOP, QUESTION, EXCLAMATION, COLON, COMMA, DASH, OPEN, CLOSE, BAR, SLASH = map(ord, ".?!:,-()|/")


class Sentences(NamedTuple):
    first: Array  # token; one more closes the last sentence
    section: Array
    lead_in: Array  # for a list item, the sentence that ends in a colon above it; else -1


@compiled
def split_sentences(tokens: Tokens, layout: Matches, is_brief: Array) -> Sentences:
    """Also marks each sentence's first token. A brief section ends with its paragraph, or with its heading's line."""
    size, traits, mark = len(tokens.key), tokens.traits, tokens.mark
    opens, closes, phrase_last = np.zeros(size, np.int8), np.zeros(size, np.int8), np.empty(size, np.int32)
    for match in range(len(layout.first)):
        opens[layout.first[match]] = closes[layout.last[match]] = layout.value[match]
        phrase_last[layout.first[match]] = layout.last[match]
    first, sections, lead_ins = np.empty(size + 1, np.int32), np.empty(size, np.int8), np.empty(size, np.int32)
    count, section, heading_last, lead_in, line_start, widest = 0, 0, -2, -1, 0, 0
    inline, bulleted, columns = False, False, 0
    for token in range(size):
        trait = traits[token]
        if trait & NOTE_START:
            section, heading_last, lead_in, widest = 0, -2, -1, _widest_line(tokens, token)
        starts = trait & PARAGRAPH_START != 0
        if not starts and not traits[token - 1] & WORD:
            starts = _after_full_stop(tokens, token, closes[token - 1], opens[token], first[count - 1])
        new_line = trait & LINE_START != 0
        if new_line and not trait & PARAGRAPH_START:
            length = tokens.end[token - 1] - tokens.start[line_start]
            wrapped = columns < 2 and _is_wrapped(tokens, token, length, widest, closes[token - 1], opens[token])
            new_line = not wrapped or (starts and length < LONG_LINE)
            starts = starts or not wrapped
        if opens[token] > 0 and token > heading_last and _is_heading(tokens, token, phrase_last[token], starts):
            section, heading_last, lead_in, starts = opens[token], phrase_last[token], -1, True
            if (
                heading_last + 1 < size
                and mark[heading_last + 1] == COLON
                and not traits[heading_last + 1] & NOTE_START
            ):
                heading_last += 1
            inline = (
                mark[heading_last] in (COLON, 0)
                and not ends_line(traits, heading_last)
                and _is_labelled(mark, heading_last)
            )
        elif new_line and not trait & NOTE_START:
            item = _is_item(tokens, token)
            if token > heading_last + 1 and not item:
                paragraph = trait & PARAGRAPH_START != 0
                labelled = _has_label(tokens, token)
                brief_ends = is_brief[section] and (paragraph or (inline and labelled and not trait & WIDE_GAP))
                if brief_ends or (paragraph and labelled and trait & CAPITALS):
                    section = 0
            if mark[token - 1] == COLON and starts:
                lead_in, bulleted = count - 1, item
            elif trait & PARAGRAPH_START or (not item and (bulleted or _has_label(tokens, token))):
                lead_in = -1
        if trait & LINE_START:
            line_start, columns = token, 0
        elif trait & TABBED or mark[token] == BAR:
            columns = 2
        elif trait & WIDE_GAP and traits[token - 1] & WORD:
            columns += 1
        if starts or token - first[count - 1] >= LONGEST_SENTENCE:
            traits[token] |= SENTENCE_START if starts else 0
            first[count], sections[count], lead_ins[count] = token, section, lead_in
            count += 1
    first[count] = size
    return Sentences(first[: count + 1], sections[:count], lead_ins[:count])


@inlined
def ends_line(traits: Array, token: int) -> bool:
    return token + 1 >= len(traits) or traits[token + 1] & LINE_START != 0


@inner
def mark_before(tokens: Tokens, token: int) -> int:
    """A note must read the same in any batch, so nothing looks past its ends."""
    return 0 if tokens.traits[token] & NOTE_START else int(tokens.mark[token - 1])


@inner
def _has_two_more(traits: Array, token: int) -> bool:
    return token + 2 < len(traits) and not (traits[token + 1] | traits[token + 2]) & NOTE_START


@inlined
def _is_labelled(mark: Array, token: int) -> bool:
    return bool(mark[token] == COLON or mark[token + 1] == DASH)


@inner
def _widest_line(tokens: Tokens, first: int) -> int:
    widest, line_start = 0, first
    for token in range(first, len(tokens.key)):
        if tokens.traits[token] & LINE_START:
            if token > first and tokens.traits[token] & NOTE_START:
                break
            line_start = token
        widest = max(widest, tokens.end[token] - tokens.start[line_start])
    return widest


@inlined
def _after_full_stop(tokens: Tokens, token: int, closed: int, opened: int, sentence_first: int) -> bool:
    before, trait = tokens.mark[token - 1], tokens.traits[token]
    if before not in (STOP, QUESTION, EXCLAMATION) or tokens.mark[token] in (STOP, CLOSE):
        return False
    if tokens.traits[token - 1] & NOTE_START:
        return False
    if tokens.mark[token - 2] == mark_before(tokens, token - 2) == STOP:  # dots that lead to a form's answer
        return False
    letters = tokens.end[token - 2] - tokens.start[token - 2]
    if before == QUESTION:  # "?angina" is a doubt, and "Smoker? No" is one field
        return bool(trait & SPACED and not tokens.traits[token - 1] & SPACED and opened != ANSWER)
    if closed == ABBREVIATION or (tokens.traits[token - 2] & NUMBER and token - 2 == sentence_first and letters <= 2):
        return False
    if not trait & SPACED:
        return bool(letters > 2 and (tokens.mark[token] == COMMA or trait & (CAPITALISED | CAPITALS) == CAPITALISED))
    initial = letters == 1 and tokens.traits[token - 2] & (WORD | NUMBER) == WORD
    return bool(not initial or trait & (CAPITALISED | WIDE_GAP))


@inner
def _is_item(tokens: Tokens, token: int) -> bool:
    if tokens.mark[token] in BULLETS:
        return True
    if not _has_two_more(tokens.traits, token):
        return False
    if tokens.mark[token] == OPEN:
        return bool(
            tokens.mark[token + 1] == CLOSE
            or (tokens.mark[token + 2] == CLOSE and tokens.end[token + 1] - tokens.start[token + 1] == 1)
        )
    numbered = tokens.traits[token] & NUMBER and tokens.mark[token + 1] in (STOP, CLOSE)
    decimal = not tokens.traits[token + 2] & SPACED and ZERO <= tokens.codes[tokens.start[token + 2]] <= NINE
    return bool(numbered and tokens.end[token] - tokens.start[token] <= 2 and not decimal)


@inner
def _has_label(tokens: Tokens, token: int) -> bool:
    """Whether a line opens with a few words and a colon, or a dash between spaces."""
    for each in range(token, min(token + 5, len(tokens.key) - 1)):
        if ends_line(tokens.traits, each) or tokens.mark[each] in (COMMA, STOP):
            return False
        dashed = tokens.mark[each + 1] == DASH and tokens.traits[each + 1] & SPACED and each < token + 3
        if tokens.mark[each + 1] == COLON or dashed:
            return not tokens.traits[each] & NUMBER
    return False


@inner
def _is_wrapped(tokens: Tokens, token: int, length: int, widest: int, closed: int, opened: int) -> bool:
    """Whether a line only continues the one above, of which `length` and the last phrase, `closed`, are given."""
    trait, before = tokens.traits[token], tokens.mark[token - 1]
    if before in (COLON, QUESTION):
        return opened == ANSWER and ends_line(tokens.traits, token)
    if _is_item(tokens, token):
        return False
    last = token
    while trait & NUMBER and last + 1 < len(tokens.key) and not tokens.traits[last + 1] & SPACED:
        last += 1
    spare = widest - (length + 1 + tokens.end[last] - tokens.start[token])  # had the next word stayed on that line
    full = LONG_LINE <= length <= WIDEST_MARGIN and (spare < 30 or (widest > WIDEST_MARGIN and length < 90))
    full = full or (length >= 24 and spare < 0 and 30 <= widest <= WIDEST_MARGIN)
    lower = trait & (WORD | NUMBER | CAPITALISED) == WORD
    if closed == JOINER or before == COMMA:
        return bool(not _has_label(tokens, token) or (full and before == COMMA))
    if _has_label(tokens, token):
        return False
    if closed == ANSWER and _fills_field(tokens, token - 1, full and lower):
        return False
    at_margin = widest <= 100 and spare < 6 and length >= 60
    return bool(
        (full and (lower or closed == ANSWER)) or (at_margin and (trait & (CAPITALS | NUMBER) or not trait & WORD))
    )


@inner
def _fills_field(tokens: Tokens, answer: int, runs_on: bool) -> bool:
    """Whether a word such as "No" at a line's end is an answer in a form, rather than the start of a sentence."""
    before = mark_before(tokens, answer)
    if before == STOP and mark_before(tokens, answer - 1) != STOP:
        return False
    if before == COLON and runs_on and tokens.traits[answer] & (CAPITALISED | CAPITALS) == CAPITALISED:
        return False
    return bool(tokens.traits[answer] & WIDE_GAP or before in (COLON, QUESTION, DASH))


@inner
def _is_heading(tokens: Tokens, first: int, last: int, starts_sentence: bool) -> bool:
    trait, size = tokens.traits[first], len(tokens.key)
    after = tokens.mark[last + 1] if last + 1 < size and not ends_line(tokens.traits, last) else 0
    if trait & HYPHENATED:
        return False
    if tokens.end[first] - tokens.start[first] == 1 and last == first + 1:  # S:, O:, A: and P:, but not a pulse
        return bool(
            trait & LINE_START
            and not (
                _has_two_more(tokens.traits, last)
                and tokens.traits[last + 1] & NUMBER
                and tokens.mark[last + 2] != STOP
                and tokens.codes[tokens.start[first]] in LETTER_P
            )
        )
    if after == COLON or tokens.mark[last] == COLON:
        words = last - first + (after == COLON)
        return bool(
            starts_sentence
            or trait & (LINE_START | WIDE_GAP | CAPITALS)
            or words > 1
            or not tokens.traits[first - 1] & WORD
        )
    if not starts_sentence or not (
        trait & LINE_START or (tokens.traits[first - 1] & LINE_START and not tokens.traits[first - 1] & WORD)
    ):
        return False
    if (
        ends_line(tokens.traits, last)
        or after == OPEN
        or (after == SLASH and trait & CAPITALS)
        or (after == DASH and tokens.traits[last + 1] & SPACED)
    ):
        return True
    return bool(
        trait & CAPITALS
        and (
            last > first
            or tokens.traits[last + 1] & (CAPITALS | NUMBER | WIDE_GAP)
            or tokens.end[first] - tokens.start[first] <= 4
        )
    )
