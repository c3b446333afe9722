"""Which cue, if any, sets each flag of each mention."""

from typing import NamedTuple

import numpy as np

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
    Sentences,
    ends_line,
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
    Array,
    Tokens,
    compiled,
    inlined,
)

FLAGS = ("negated", "uncertain", "historical", "hypothetical", "other_person")
FLAG_COUNT = len(FLAGS)
# A cue that counts only in a certain position.
POSITIONS = ("anywhere", "box", "sign", "prefix", "suffix", "yes first", "no first", "first ticked", "second ticked")
ANYWHERE, BOX, SIGN, PREFIX, SUFFIX, YES_FIRST, NO_FIRST, FIRST_TICKED, SECOND_TICKED = range(len(POSITIONS))
NONE, FAR = -1, 1_000_000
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


@compiled
def apply_cues(
    tokens: Tokens, sentences: Sentences, found: Matches, cues: Cues, section_flags: Array, first: Array, last: Array
) -> tuple[Array, Array]:
    """For mentions in order, from token `first` to `last`: each one's sentence, and the reason for each of its flags.

    A reason is a cue, or the number of cues plus a section, or `NONE`.
    """
    reasons, sentence_of = np.full((len(first), FLAG_COUNT), NONE, np.int32), np.empty(len(first), np.int32)
    ahead, behind, reach = _directions(tokens, found, cues)
    state, led = np.empty((4, FLAG_COUNT), np.int32), np.empty((4, FLAG_COUNT), np.int32)
    mention, cue, sentence, known_lead_in = 0, 0, 0, NONE
    while mention < len(first):
        while sentences.first[sentence + 1] <= first[mention]:
            sentence += 1
        start, end = sentences.first[sentence], sentences.first[sentence + 1]
        after = mention
        while after < len(first) and first[after] < end:
            sentence_of[after] = sentence
            after += 1
        while cue < len(found.first) and found.first[cue] < start:
            cue += 1
        section, lead_in = sentences.section[sentence], sentences.lead_in[sentence]
        if lead_in != NONE and lead_in != known_lead_in:
            led[:] = NONE
            lead_start, lead_end = sentences.first[lead_in], sentences.first[lead_in + 1]
            lead_cue = np.searchsorted(found.first, lead_start)
            _sweep_forward(
                tokens, found, cues, ahead, reach, led, lead_start, lead_end, lead_cue, first, last, 0, 0, reasons
            )
            known_lead_in = lead_in
        for flag in range(FLAG_COUNT):
            state[3, flag] = len(cues.reach) + section if section_flags[section] >> flag & 1 else NONE
            led_by = led[0, flag] if lead_in != NONE else NONE
            state[0, flag], state[1, flag] = state[3, flag] if led_by == NONE else led_by, FAR
        _sweep_forward(
            tokens,
            found,
            cues,
            ahead,
            reach,
            state,
            start,
            first[after - 1] + 1,
            cue,
            first,
            last,
            mention,
            after,
            reasons,
        )
        final, looks_back = cue, False
        while final < len(found.first) and found.first[final] < end:
            looks_back = looks_back or behind[final] != 0
            final += 1
        if looks_back:
            _sweep_backward(tokens, found, cues, behind, reach, state, end, cue, final, last, mention, after, reasons)
        mention = after
    return sentence_of, reasons


@compiled
def _directions(tokens: Tokens, found: Matches, cues: Cues) -> tuple[Array, Array, Array]:
    """What each occurrence of a cue sets ahead of it and behind it, and how far."""
    ahead, behind = np.zeros(len(found.first), np.uint8), np.zeros(len(found.first), np.uint8)
    reach = np.empty(len(found.first), np.int32)
    traits, mark, size = tokens.traits, tokens.mark, len(tokens.key)
    sentence_end, boxes_trail, ticks_no, heading_at = 0, False, NONE, 0
    for index in range(len(found.first)):
        cue, first, last = found.value[index], found.first[index], found.last[index]
        forward, backward, position = cues.forward[cue], cues.backward[cue], cues.position[cue]
        reach[index] = cues.reach[cue]
        glued = last + 1 < size and traits[last + 1] & (WORD | NUMBER | SPACED) == WORD
        if cues.as_answer[cue] and _is_answer(tokens, first, last, forward != 0):
            forward, backward, reach[index] = 0, cues.as_answer[cue], -1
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
            following = found.value[min(index + 1, len(ahead) - 1)]
            answered = (
                index + 1 < len(ahead) and found.first[index + 1] == last + 1 and not traits[last + 1] & SENTENCE_START
            )
            answered = answered and (
                cues.as_answer[following] or cues.stops_backward[following] or cues.position[following]
            )
            if mark[first] != QUESTION or traits[first] & SPACED or glued or answered:
                backward = 0
        elif (position == PREFIX and not glued) or (position == SUFFIX and not traits[first] & HYPHENATED):
            forward = backward = 0
        ahead[index], behind[index] = forward, backward
    return ahead, behind, reach


@inlined
def _ends_box(tokens: Tokens, token: int) -> bool:
    mark = tokens.mark
    return bool(
        0x2610 <= mark[token] <= 0x2612
        or (
            token > 1
            and mark[token] in (BRACKET, CLOSE)
            and (mark[token - 1] in (OPEN, OPEN_BRACKET, DASH, PLUS, BLANK) or mark[token - 2] == OPEN_BRACKET)
        )
    )


@compiled
def _has_more_signs(tokens: Tokens, token: int) -> bool:
    """Whether a dash that opens a line is one of several signs, and so no bullet."""
    while not ends_line(tokens.traits, token + 1):
        token += 1
        if (
            tokens.mark[token] in (DASH, PLUS)
            and tokens.traits[token] & SPACED
            and tokens.traits[token + 1] & (WORD | NUMBER | SPACED) == WORD
        ):
            return True
    return False


@compiled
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


@inlined
def _lapse(state: Array, flag: int) -> None:
    state[0, flag], state[1, flag] = state[3, flag], FAR


@inlined
def _spend_word(state: Array) -> None:
    for flag in range(FLAG_COUNT):
        state[1, flag] -= 1
        if state[1, flag] <= 0:
            _lapse(state, flag)


@inlined
def _meet_cue(state: Array, stops: int, separates: bool, overrides: bool, reach: Array, spans_lists: Array) -> None:
    for flag in range(FLAG_COUNT):
        active = state[0, flag]
        if stops >> flag & 1:
            if overrides:
                state[3, flag] = NONE
            _lapse(state, flag)
        elif separates and 0 <= active < len(reach):
            if spans_lists[active]:
                state[1, flag] = max(state[1, flag], reach[active])
            else:
                _lapse(state, flag)


@compiled
def _sweep_forward(
    tokens: Tokens,
    found: Matches,
    cues: Cues,
    ahead: Array,
    reach: Array,
    state: Array,
    start: int,
    end: int,
    index: int,
    first: Array,
    last: Array,
    mention: int,
    after: int,
    reasons: Array,
) -> None:
    """`state` has, by flag: the reason in force, its words left, the reason outside a bracket, and the section's."""
    traits, mark = tokens.traits, tokens.mark
    cue_first, cue_last, cue_value = found
    covered, mention_last, setter_last, bracketed = -1, -1, -2, False
    for token in range(start, end):
        has_cue = index < len(cue_first) and cue_first[index] == token
        cue = cue_value[index] if has_cue else NONE
        opens_mention = has_cue and mention < after and first[mention] == token and cue_last[index] < last[mention]
        if (
            has_cue
            and token > mention_last
            and not opens_mention
            and not (token == setter_last + 1 and mark[token] in (COLON, DASH))
        ):
            stops = cues.stops_forward[cue] | (cues.as_answer[cue] if reach[index] < 0 else 0)
            _meet_cue(state, stops, cues.separates[cue], cues.overrides_section[cue], cues.reach, cues.spans_lists)
        while mention < after and first[mention] == token:
            for flag in range(FLAG_COUNT):
                reasons[mention, flag] = state[0, flag]
            mention_last = max(mention_last, last[mention])
            mention += 1
        if has_cue:
            covered = cue_last[index]
            if ahead[index] and covered > mention_last:
                setter_last = covered
                for flag in range(FLAG_COUNT):
                    # A short cue leaves a long one in force, as in "denies fever, non-cardiac pain or cough".
                    if ahead[index] >> flag & 1 and (state[0, flag] == state[3, flag] or cues.spans_lists[cue]):
                        state[0, flag], state[1, flag] = cue, reach[index]
            index += 1
        elif token > covered:
            if traits[token] & WORD:
                _spend_word(state)
            elif mark[token] == OPEN and not bracketed:
                state[2], bracketed = state[0], True
            elif mark[token] == CLOSE and bracketed:
                bracketed = False
                for flag in range(FLAG_COUNT):
                    if state[0, flag] != state[2, flag]:
                        state[0, flag] = state[2, flag]
                        state[1, flag] = cues.reach[state[0, flag]] if 0 <= state[0, flag] < len(cues.reach) else FAR


@compiled
def _sweep_backward(
    tokens: Tokens,
    found: Matches,
    cues: Cues,
    behind: Array,
    reach: Array,
    state: Array,
    end: int,
    lowest: int,
    index: int,
    last: Array,
    mention: int,
    after: int,
    reasons: Array,
) -> None:
    traits, mark = tokens.traits, tokens.mark
    cue_first, cue_last, cue_value = found
    state[0], state[3] = NONE, NONE
    index, after, covered, setter_first, answering = index - 1, after - 1, end, end + 1, False
    for token in range(end - 1, min(last[mention], end - 1) - 1, -1):
        while after >= mention and last[after] >= token:
            for flag in range(FLAG_COUNT):
                if state[0, flag] != NONE and not 0 <= reasons[after, flag] < len(cues.reach):
                    reasons[after, flag] = state[0, flag]
            after -= 1
        if index >= lowest and cue_last[index] == token:
            cue, covered = cue_value[index], cue_first[index]
            if not (token == setter_first - 1 and not traits[token] & WORD):
                separates = cues.separates[cue] and (not answering or mark[token] == COMMA)
                stops = cues.stops_backward[cue] | (255 if answering and separates else 0)
                _meet_cue(state, stops, separates, False, cues.reach, cues.spans_lists)
            if behind[index]:
                setter_first, answering = covered, reach[index] < 0
                for flag in range(FLAG_COUNT):
                    if behind[index] >> flag & 1:
                        state[0, flag], state[1, flag] = cue, 8 if answering else reach[index]
            index -= 1
        elif token < covered and traits[token] & WORD:
            _spend_word(state)
        if answering and token < setter_first and traits[token] & WORD and traits[token] & (WIDE_GAP | LINE_START):
            state[0] = NONE  # the field's label starts here
