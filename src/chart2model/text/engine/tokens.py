"""Splits text into words and marks. Offsets are code points in the original text."""

import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from chart2model.text.engine.compiling import Array, compiled, inlined, inner
from chart2model.text.markup import without_markup

# What a character is.
SPACE, NEWLINE, MARK, LOWER, UPPER, DIGIT, ACCENT = range(7)
# What a token is, and what lies before it.
WORD, NUMBER, CAPITALISED, CAPITALS = 1, 2, 4, 8
SPACED, WIDE_GAP, TABBED, HYPHENATED = 16, 32, 64, 128
LINE_START, PARAGRAPH_START, NOTE_START = 256, 512, 1024
SENTENCE_START = 2048  # set once the layout is known

TABLE_SIZE = 0x2800
SEED, PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)
HYPHEN, SOFT_HYPHEN = ord("-"), "\xad"
# Text from a PDF has these in place of their letters. Each entry holds the letters as bytes, the first lowest.
FIRST_LIGATURE = 0xFB00
LIGATURES = tuple(int.from_bytes(letters, "little") for letters in (b"ff", b"fi", b"fl", b"ffi", b"ffl"))
LOOKALIKES = {"‐‑‒–—−": "-", "‘’ʼ`´": "'", "“”": '"', "·▪●◦○■‣": "•"}  # noqa: RUF001


class Tokens(NamedTuple):
    codes: Array  # of the whole batch
    start: Array
    end: Array
    key: Array  # a hash that ignores case and accents
    mark: Array  # the character of a token that is not a word, else 0
    traits: Array


class Batch(NamedTuple):
    texts: Sequence[str]  # without markup
    offsets: Array  # where each text starts, and where the last ends
    tokens: Tokens


def tokenise(texts: Sequence[str]) -> Batch:
    texts = without_markup(texts)
    codes = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), np.uint32)
    offsets = np.cumsum([0, *map(len, texts)])
    return Batch(texts, offsets, _tokenise(codes, offsets, *_character_tables()))


@cache
def _character_tables() -> tuple[Array, Array]:
    def kind(character: str) -> int:
        category = unicodedata.category(character)
        if character in "\n\r\v\f\x85\u2028\u2029":
            return NEWLINE
        if character == SOFT_HYPHEN:
            return ACCENT
        if category[0] in "ZC":
            return SPACE
        return {"Lu": UPPER, "Nd": DIGIT, "Mn": ACCENT}.get(category, LOWER if category[0] == "L" else MARK)

    characters = list(map(chr, range(TABLE_SIZE)))
    plain = {each: usual for group, usual in LOOKALIKES.items() for each in group}
    folded = [
        plain.get(each) or (unicodedata.normalize("NFD", each.lower())[0] if each.isalpha() else each)
        for each in characters
    ]
    return np.array(list(map(kind, characters)), np.uint8), np.array(list(map(ord, folded)), np.uint32)


@inlined
def _kind(code: int, kinds: Array) -> int:
    if code < TABLE_SIZE:
        return int(kinds[code])
    if 0x3040 <= code < 0xD800 or FIRST_LIGATURE <= code < 0xFE00:
        return LOWER
    return SPACE if code in (0x3000, 0xFE0F, 0xFEFF) else MARK


@inner
def _with_rare_letter(digest: np.uint64, code: int) -> np.uint64:
    if not 0 <= code - FIRST_LIGATURE < len(LIGATURES):
        return (digest ^ np.uint64(code)) * PRIME
    letters = LIGATURES[code - FIRST_LIGATURE]
    while letters:
        digest, letters = (digest ^ np.uint64(letters & 0xFF)) * PRIME, letters >> 8
    return digest


@compiled
def _tokenise(codes: Array, offsets: Array, kinds: Array, folded: Array) -> Tokens:
    size = len(codes)
    start, end, key = np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size, np.uint64)
    mark, traits = np.empty(size, np.uint32), np.empty(size, np.uint16)
    count = 0
    for note in range(len(offsets) - 1):
        position, last = offsets[note], offsets[note + 1]
        before = NOTE_START | PARAGRAPH_START | LINE_START | SPACED
        while position < last:
            code = codes[position]
            kind = _kind(code, kinds)
            following = codes[position + 1] if position + 1 < last else 32
            if kind == SPACE:
                before |= SPACED | (WIDE_GAP if before & SPACED else 0) | (TABBED | WIDE_GAP if code == 9 else 0)
                position += 1
                continue
            if kind == NEWLINE:
                if not (code == 13 and following == 10):
                    before = (
                        (before & (NOTE_START | PARAGRAPH_START))
                        | SPACED
                        | LINE_START
                        | (PARAGRAPH_START if before & LINE_START else 0)
                    )
                position += 1
                continue
            start[count] = position
            if kind == MARK:
                code = folded[code] if code < TABLE_SIZE else code
                position += 1
                # Between two words a hyphen is as good as a space.
                if code == HYPHEN and not before and traits[count - 1] & WORD and _kind(following, kinds) >= LOWER:
                    before = HYPHENATED
                    continue
                key[count], mark[count] = (SEED ^ np.uint64(code)) * PRIME, code
            else:
                digest, seen = SEED, 0
                before |= WORD | (CAPITALISED if kind == UPPER else 0)
                while kind >= LOWER:
                    if code >= TABLE_SIZE:
                        digest = _with_rare_letter(digest, code)
                    elif kind != ACCENT:
                        digest = (digest ^ np.uint64(folded[code])) * PRIME
                    seen |= 1 << kind
                    position += 1
                    code = codes[position] if position < last else 32
                    kind = _kind(code, kinds)
                before |= NUMBER if seen == 1 << DIGIT else 0 if seen & (1 << LOWER) else CAPITALS
                key[count], mark[count] = digest, 0
            end[count], traits[count] = position, before
            count += 1
            before = 0
    return Tokens(codes, start[:count], end[:count], key[:count], mark[:count], traits[:count])
