"""Dictionaries of phrases, matched on whole tokens. The longest match wins.

A phrase is known by a 64-bit hash of its tokens, so a look-up costs the same for ten phrases as for a million.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from chart2model.text.engine.compiling import Array, compiled, inlined, inner
from chart2model.text.engine.tokens import PRIME, SEED, Tokens, tokenise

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
    sieve: Array  # set at the hash of each phrase of one token, and of the first two tokens of the others
    leads: Array  # by entry: the match takes only its first token, and leaves the rest to others


class Matches(NamedTuple):
    first: Array  # token
    last: Array
    value: Array


def dictionary(phrases: Sequence[str], values: Sequence[int] | Array, plurals: bool = False) -> Dictionary:
    """A phrase of up to five capitals and digits is an acronym, and matches only in capitals."""
    longest = 3 if is_typed_in_capitals(phrases) else LONGEST_ACRONYM
    exact = [len(phrase) <= longest and phrase.isupper() and " " not in phrase for phrase in phrases]
    owners = list(range(len(phrases)))
    written = len(phrases)
    if plurals:
        variants = [(owner, form) for owner in owners for form in _plurals(phrases[owner], exact[owner])]
        owners, phrases = owners + [owner for owner, _ in variants], [*phrases, *(form for _, form in variants)]
    batch = tokenise(phrases)
    built = _empty(len(batch.tokens.key), np.asarray(values, np.int32)[owners])
    _fill(built, batch.tokens, batch.tokens.start.searchsorted(batch.offsets), np.array(exact, bool)[owners], written)
    return built


def is_typed_in_capitals(phrases: Sequence[str]) -> bool:
    return all(map(str.isupper, phrases)) and any(len(phrase) > LONGEST_ACRONYM for phrase in phrases)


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
def _mesh(key: np.uint64, size: int) -> np.uint64:
    return (key >> np.uint64(40)) & np.uint64(size - 1)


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


def _empty(tokens: int, values: Array) -> Dictionary:
    size = 1024
    while size < 1.5 * tokens or size < min(8 * tokens, 2**16):
        size *= 2
    return Dictionary(
        keys=np.zeros(size, np.uint64),
        first_entry=np.full(size, -1, np.int32),
        next_entry=np.full(len(values), -1, np.int32),
        value=values,
        spelling=np.zeros(len(values), np.uint64),
        sieve=np.zeros(min(size * 2, 2**22), np.uint8),
        leads=np.zeros(len(values), np.bool_),
    )


@compiled
def _fill(phrases: Dictionary, tokens: Tokens, bounds: Array, exact: Array, written: int) -> None:
    keys, first_entry, next_entry, values, spelling, sieve, _ = phrases
    for entry in range(len(values)):
        first, end = bounds[entry], bounds[entry + 1]
        if first == end:
            continue
        key, slot = SEED, 0
        for token in range(first, end):
            key = _extended(key, tokens.key[token])
            slot = _slot(keys, key)
            keys[slot] = key
            if token == min(first + 1, end - 1):
                sieve[_mesh(key, len(sieve))] = 1
        if exact[entry]:
            spelling[entry] = _spelling(tokens.codes, tokens.start[first], tokens.end[end - 1])
        # A plural that we made gives way to the same words listed as a phrase of their own.
        if entry < written or not 0 <= first_entry[slot] < written:
            next_entry[entry], first_entry[slot] = first_entry[slot], entry


@inner
def _sifted(token_keys: Array, sieve: Array) -> Array:
    """The tokens at which a phrase may start. The loop has no branch to mispredict."""
    kept, count, size = np.empty(len(token_keys), np.int32), 0, len(sieve)
    for token in range(len(token_keys)):
        one = _extended(SEED, token_keys[token])
        two = _extended(one, token_keys[min(token + 1, len(token_keys) - 1)])
        kept[count] = token
        count += sieve[_mesh(one, size)] | sieve[_mesh(two, size)]
    return kept[:count]


def find(tokens: Tokens, phrases: Dictionary, barrier: int) -> Matches:
    """Matches do not overlap, nor run on into a token with a `barrier` trait. One with two values is listed twice."""
    return _with_every_value(tokens, phrases, _longest(tokens, phrases, barrier))


@compiled
def _longest(tokens: Tokens, phrases: Dictionary, barrier: int) -> Matches:
    """With entries in place of values."""
    codes, starts, ends, token_keys, _, traits = tokens
    keys, first_entry, next_entry, _, spellings, sieve, leads = phrases
    candidates = _sifted(token_keys, sieve)
    lasts, entries = np.empty(len(candidates), np.int32), np.empty(len(candidates), np.int32)
    count, best = 0, -1
    for token in candidates:
        if token <= best:
            continue
        key, best_entry = SEED, -1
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
        if best_entry >= 0:
            best = token if leads[best_entry] else best
            candidates[count], lasts[count], entries[count] = token, best, best_entry
            count += 1
    return Matches(candidates[:count], lasts[:count], entries[:count])


@compiled
def _with_every_value(tokens: Tokens, phrases: Dictionary, longest: Matches) -> Matches:
    next_entry, values, spellings = phrases.next_entry, phrases.value, phrases.spelling
    most = 0
    for entry in longest.value:
        while entry >= 0:
            most, entry = most + 1, next_entry[entry]
    firsts, lasts, found = np.empty(most, np.int32), np.empty(most, np.int32), np.empty(most, np.int32)
    count = 0
    for match in range(len(longest.value)):
        first, last, entry, own = longest.first[match], longest.last[match], longest.value[match], count
        spelled = _spelling(tokens.codes, tokens.start[first], tokens.end[last]) if next_entry[entry] >= 0 else SEED
        while entry >= 0:
            wanted = count == own or spellings[entry] == 0 or spellings[entry] == spelled
            for row in range(own, count):
                wanted = wanted and found[row] != values[entry]
            if wanted:
                firsts[count], lasts[count], found[count] = first, last, values[entry]
                count += 1
            entry = next_entry[entry]
    return Matches(firsts[:count], lasts[:count], found[:count])
