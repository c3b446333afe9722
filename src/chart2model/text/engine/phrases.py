"""Dictionaries of phrases, matched on whole tokens. The longest match wins.

A phrase is known by a 64-bit hash of its tokens, so a look-up costs the same for ten phrases as for a million.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from chart2model.text.engine.tokens import PRIME, SEED, Array, Tokens, compiled, inlined, tokenise

LONGEST_ACRONYM = 5
SPREAD = np.uint64(0x9E3779B97F4A7C15)
# An ending, what replaces it, and the fewest letters that the last word must have.
PLURALS = (("sis", "ses", 5), ("us", "i", 6), ("um", "a", 6), ("a", "ae", 6), ("y", "ies", 4))


class Dictionary(NamedTuple):
    keys: Array  # open addressing; every beginning of a phrase has a slot, and 0 marks an empty one
    first_entry: Array  # by slot; -1 where no phrase ends
    next_entry: Array  # by entry, for phrases that share their tokens
    value: Array
    spelling: Array  # by entry: the hash that an acronym's own letters must have, or 0
    leads: Array  # by entry: the match takes only its first token, and leaves the rest to others


class Matches(NamedTuple):
    first: Array  # token
    last: Array
    value: Array


def dictionary(phrases: Sequence[str], values: Sequence[int] | Array, plurals: bool = False) -> Dictionary:
    """A phrase of up to five capitals and digits is an acronym, and matches only in capitals."""
    longest = LONGEST_ACRONYM
    if all(map(str.isupper, phrases)) and any(len(phrase) > LONGEST_ACRONYM for phrase in phrases):
        longest = 3  # the whole list was typed in capitals
    exact = [len(phrase) <= longest and phrase.isupper() and " " not in phrase for phrase in phrases]
    owners = list(range(len(phrases)))
    written = len(phrases)
    if plurals:
        variants = [(owner, form) for owner in owners for form in _plurals(phrases[owner], exact[owner])]
        owners, phrases = owners + [owner for owner, _ in variants], [*phrases, *(form for _, form in variants)]
    batch = tokenise(phrases)
    bounds = np.searchsorted(batch.tokens.start, batch.offsets)
    return _build(batch.tokens, bounds, np.asarray(values, np.int32)[owners], np.array(exact, bool)[owners], written)


def _plurals(phrase: str, is_acronym: bool) -> tuple[str, ...]:
    if is_acronym:
        return (phrase + "s",)
    phrase = phrase.lower()
    word = phrase.rpartition(" ")[2]
    if len(word) < 3 or not word[-3:].isalpha():
        return ()
    regular = phrase + ("es" if word.endswith(("s", "x", "z", "ch", "sh")) else "s")
    if word[-1] in "smay":
        for ending, plural, fewest in PLURALS:
            if len(word) >= fewest and word.endswith(ending):
                return regular, phrase.removesuffix(ending) + plural
    return (regular,)


@inlined
def _extended(key: np.uint64, token: np.uint64) -> np.uint64:
    return ((key ^ (key >> np.uint64(29)) ^ token) * SPREAD) | np.uint64(1)


@inlined
def _slot(keys: Array, key: np.uint64) -> int:
    slot = np.int64(key >> np.uint64(36)) & (len(keys) - 1)
    while keys[slot] != 0 and keys[slot] != key:
        slot = (slot + 1) & (len(keys) - 1)
    return int(slot)


@inlined
def _spelling(codes: Array, start: int, end: int) -> np.uint64:
    digest = SEED
    for position in range(start, end):
        digest = (digest ^ np.uint64(codes[position])) * PRIME
    return digest


@compiled
def _build(tokens: Tokens, bounds: Array, values: Array, exact: Array, written: int) -> Dictionary:
    size = 1024
    while size < 1.5 * len(tokens.key) or size < min(8 * len(tokens.key), 2**16):
        size *= 2
    keys, first_entry = np.zeros(size, np.uint64), np.full(size, -1, np.int32)
    next_entry, spelling = np.full(len(values), -1, np.int32), np.zeros(len(values), np.uint64)
    for entry in range(len(values)):
        first, end = bounds[entry], bounds[entry + 1]
        if first == end:
            continue
        key, slot = SEED, 0
        for token in range(first, end):
            key = _extended(key, tokens.key[token])
            slot = _slot(keys, key)
            keys[slot] = key
        if exact[entry]:
            spelling[entry] = _spelling(tokens.codes, tokens.start[first], tokens.end[end - 1])
        # A plural that we made gives way to the same words listed as a phrase of their own.
        if entry < written or not 0 <= first_entry[slot] < written:
            next_entry[entry], first_entry[slot] = first_entry[slot], entry
    return Dictionary(keys, first_entry, next_entry, values, spelling, np.zeros(len(values), np.bool_))


@compiled
def find(tokens: Tokens, phrases: Dictionary, barrier: int) -> Matches:
    """Matches do not overlap, nor run on into a token with a `barrier` trait. One with two values is listed twice."""
    codes, starts, ends, token_keys, _, traits = tokens
    keys, first_entry, next_entry, values, spellings, leads = phrases
    found = np.empty((len(token_keys) + 64, 3), np.int32)
    count, token = 0, 0
    while token < len(token_keys):
        key, best, best_entry, spelled = SEED, token, -1, np.uint64(0)
        for last in range(token, len(token_keys)):
            if last > token and traits[last] & barrier:
                break
            key = _extended(key, token_keys[last])
            slot = _slot(keys, key)
            if keys[slot] == 0:
                break
            entry = first_entry[slot]
            while entry >= 0 and spellings[entry] and spellings[entry] != _spelling(codes, starts[token], ends[last]):
                entry = next_entry[entry]
            if entry >= 0:
                best, best_entry = last, entry
        if best_entry >= 0 and next_entry[best_entry] >= 0:
            spelled = _spelling(codes, starts[token], ends[best])
        if best_entry >= 0 and leads[best_entry]:
            best = token
        entry, first_row = best_entry, count
        while entry >= 0:
            wanted = entry == best_entry or spellings[entry] == 0 or spellings[entry] == spelled
            for row in range(first_row, count):
                wanted = wanted and found[row, 2] != values[entry]
            if wanted:
                if count == len(found):
                    found = np.concatenate((found, found))
                found[count, 0], found[count, 1], found[count, 2] = token, best, values[entry]
                count += 1
            entry = next_entry[entry]
        token = best + 1
    return Matches(found[:count, 0].copy(), found[:count, 1].copy(), found[:count, 2].copy())
