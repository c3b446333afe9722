"""Which cue, if any, sets each flag of each mention."""

from typing import NamedTuple

import numpy as np

from chart2model.text.engine.compiling import Array, compiled, inlined, inner, int64
from chart2model.text.engine.cues import AN_ANSWER, NONE, Cues, Occurrences
from chart2model.text.engine.layout import CLOSE, COLON, COMMA, DASH, OPEN, Sentences
from chart2model.text.engine.tokens import LINE_START, WIDE_GAP, WORD, Tokens

FLAGS = ("negated", "uncertain", "historical", "hypothetical", "other_person")
FLAG_COUNT = len(FLAGS)
FAR, ANSWER_REACH = 1_000_000, 8  # words
# The rows of a sweep's state, which has a column for each flag.
IN_FORCE, WORDS_LEFT, OUTSIDE_BRACKET, OF_SECTION = range(4)


class Mentions(NamedTuple):
    first: Array  # token, in order
    last: Array
    sentence: Array
    reasons: Array  # by mention and flag: a cue, or the number of cues plus a section, or NONE


def flagged(
    tokens: Tokens, sentences: Sentences, met: Occurrences, cues: Cues, section_flags: Array, first: Array, last: Array
) -> Mentions:
    mentions = Mentions(first, last, np.empty(len(first), np.int32), np.empty((len(first), FLAG_COUNT), np.int32))
    _flag(tokens, sentences, met, cues, section_flags, mentions, np.empty((4, FLAG_COUNT), np.int32))
    return mentions


@compiled
def _flag(
    tokens: Tokens,
    sentences: Sentences,
    met: Occurrences,
    cues: Cues,
    section_flags: Array,
    mentions: Mentions,
    state: Array,
) -> None:
    first, led_by = mentions.first, np.empty(FLAG_COUNT, np.int32)
    zero = int64(0)
    mention, sentence, lowest, known_lead_in = zero, zero, zero, NONE
    while mention < len(first):
        sentence = _first_from(sentences.first, first[mention] + 1, sentence) - 1
        start, end = sentences.first[sentence], sentences.first[sentence + 1]
        after = mention
        while after < len(first) and first[after] < end:
            mentions.sentence[after] = sentence
            after += 1
        section, lead_in = int64(sentences.section[sentence]), sentences.lead_in[sentence]
        if lead_in != NONE and lead_in != known_lead_in:
            for flag in range(FLAG_COUNT):
                state[OF_SECTION, flag] = NONE
                _lapse(state, flag)
            opening, closing = sentences.first[lead_in], int64(sentences.first[lead_in + 1])
            own = _first_from(met.first, int64(opening), zero)
            _sweep_forward(tokens, met, cues, mentions, state, opening, closing, own, mention, mention)
            for flag in range(FLAG_COUNT):
                led_by[flag] = state[IN_FORCE, flag]
            known_lead_in = lead_in
        for flag in range(FLAG_COUNT):
            state[OF_SECTION, flag] = len(cues.reach) + section if section_flags[section] >> flag & 1 else NONE
            _lapse(state, flag)
            if lead_in != NONE and led_by[flag] != NONE:
                state[IN_FORCE, flag] = led_by[flag]
        lowest = _first_from(met.first, int64(start), lowest)
        _sweep_forward(tokens, met, cues, mentions, state, start, first[after - 1] + 1, lowest, mention, after)
        final, looks_back = lowest, False
        while final < len(met.first) and met.first[final] < end:
            looks_back = looks_back or met.behind[final] != 0
            final += 1
        if looks_back:
            _sweep_backward(tokens, met, cues, mentions, state, end, lowest, final, mention, after)
        mention = after


@inner
def _first_from(ordered: Array, value: int, low: int) -> int:
    """The first place from `low` on that holds at least the value. It is quickest when that is near."""
    step = 1
    while step:
        if low + step <= len(ordered) and ordered[low + step - 1] < value:
            low, step = low + step, step * 2
        else:
            step //= 2
    return low


@inlined
def _lapse(state: Array, flag: int) -> None:
    state[IN_FORCE, flag], state[WORDS_LEFT, flag] = state[OF_SECTION, flag], FAR


@inlined
def _spend_word(state: Array) -> None:
    for flag in range(FLAG_COUNT):
        state[WORDS_LEFT, flag] -= 1
        if state[WORDS_LEFT, flag] <= 0:
            _lapse(state, flag)


@inlined
def _meet_cue(state: Array, stops: int, separates: bool, overrides: bool, reach: Array, spans_lists: Array) -> None:
    for flag in range(FLAG_COUNT):
        active = state[IN_FORCE, flag]
        if stops >> flag & 1:
            if overrides:
                state[OF_SECTION, flag] = NONE
            _lapse(state, flag)
        elif separates and 0 <= active < len(reach):
            if spans_lists[active]:
                state[WORDS_LEFT, flag] = max(state[WORDS_LEFT, flag], reach[active])
            else:
                _lapse(state, flag)


@inner
def _sweep_forward(
    tokens: Tokens,
    met: Occurrences,
    cues: Cues,
    mentions: Mentions,
    state: Array,
    start: int,
    end: int,
    index: int,
    mention: int,
    after: int,
) -> None:
    """Over the tokens from `start` to `end`, with the occurrences from `index` and the mentions up to `after`."""
    traits, mark = tokens.traits, tokens.mark
    cue_first, cue_last, cue_value, ahead, _, reach = met
    first, last, _, reasons = mentions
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
            stops = cues.stops_forward[cue] | (cues.as_answer[cue] if reach[index] == AN_ANSWER else 0)
            _meet_cue(state, stops, cues.separates[cue], cues.overrides_section[cue], cues.reach, cues.spans_lists)
        while mention < after and first[mention] == token:
            for flag in range(FLAG_COUNT):
                reasons[mention, flag] = state[IN_FORCE, flag]
            mention_last = max(mention_last, last[mention])
            mention += 1
        if has_cue:
            covered = cue_last[index]
            if ahead[index] and covered > mention_last:
                setter_last = covered
                for flag in range(FLAG_COUNT):
                    # A short cue leaves a long one in force, as in "denies fever, non-cardiac pain or cough".
                    if ahead[index] >> flag & 1 and (
                        state[IN_FORCE, flag] == state[OF_SECTION, flag] or cues.spans_lists[cue]
                    ):
                        state[IN_FORCE, flag], state[WORDS_LEFT, flag] = cue, reach[index]
            index += 1
        elif token > covered:
            if traits[token] & WORD:
                _spend_word(state)
            elif mark[token] == OPEN and not bracketed:
                bracketed = True
                for flag in range(FLAG_COUNT):
                    state[OUTSIDE_BRACKET, flag] = state[IN_FORCE, flag]
            elif mark[token] == CLOSE and bracketed:
                bracketed = False
                for flag in range(FLAG_COUNT):
                    outside = state[OUTSIDE_BRACKET, flag]
                    if state[IN_FORCE, flag] != outside:
                        state[IN_FORCE, flag] = outside
                        state[WORDS_LEFT, flag] = cues.reach[outside] if 0 <= outside < len(cues.reach) else FAR


@inner
def _sweep_backward(
    tokens: Tokens,
    met: Occurrences,
    cues: Cues,
    mentions: Mentions,
    state: Array,
    end: int,
    lowest: int,
    index: int,
    mention: int,
    after: int,
) -> None:
    """From the sentence's `end`. A cue that looks back overrules a section, and never a cue before the mention."""
    traits, mark = tokens.traits, tokens.mark
    cue_first, cue_last, cue_value, _, behind, reach = met
    _, last, _, reasons = mentions
    for flag in range(FLAG_COUNT):
        state[IN_FORCE, flag] = state[OF_SECTION, flag] = NONE
    index, after, covered, setter_first, answering = index - 1, after - 1, end, end + 1, False
    for token in range(end - 1, min(last[mention], end - 1) - 1, -1):
        while after >= mention and last[after] >= token:
            for flag in range(FLAG_COUNT):
                if state[IN_FORCE, flag] != NONE and not 0 <= reasons[after, flag] < len(cues.reach):
                    reasons[after, flag] = state[IN_FORCE, flag]
            after -= 1
        if index >= lowest and cue_last[index] == token:
            cue, covered = cue_value[index], cue_first[index]
            if not (token == setter_first - 1 and not traits[token] & WORD):
                separates = cues.separates[cue] and (not answering or mark[token] == COMMA)
                stops = cues.stops_backward[cue] | (255 if answering and separates else 0)
                _meet_cue(state, stops, separates, False, cues.reach, cues.spans_lists)
            if behind[index]:
                setter_first, answering = covered, reach[index] == AN_ANSWER
                for flag in range(FLAG_COUNT):
                    if behind[index] >> flag & 1:
                        state[IN_FORCE, flag], state[WORDS_LEFT, flag] = (
                            cue,
                            ANSWER_REACH if answering else reach[index],
                        )
            index -= 1
        elif token < covered and traits[token] & WORD:
            _spend_word(state)
        if answering and token < setter_first and traits[token] & WORD and traits[token] & (WIDE_GAP | LINE_START):
            for flag in range(FLAG_COUNT):  # the field's label starts here
                state[IN_FORCE, flag] = NONE
