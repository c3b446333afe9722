"""The flags of a span that another tool found."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from chart2model.errors import DataError
from chart2model.text.engine.scope import FLAGS
from chart2model.text.lexicon import load_lexicon
from chart2model.text.reader import Parsed, Reader


@dataclass(frozen=True)
class Assertion:
    negated: bool
    uncertain: bool
    historical: bool
    hypothetical: bool
    other_person: bool
    cues: dict[str, str]  # by flag: the cue or section that set it
    section: str | None


def assess(
    text: str, start: int, end: int, *, lexicon: str | Path | None = None, note_type: str | None = None
) -> Assertion:
    """Whether `text[start:end]` is negated, uncertain, historical, hypothetical or about another person.

    >>> assess("Denies fever or cough.", 16, 21).cues
    {'negated': 'denies'}
    """
    if not 0 <= start < end <= len(text):
        raise DataError(f"The span {start} to {end} does not lie within the text, which has {len(text)} characters.")
    changed = Path(lexicon).stat().st_mtime_ns if lexicon and Path(lexicon).exists() else 0
    reader = _reader(lexicon, note_type and note_type.casefold(), changed)
    parsed = _parsed(reader, text)
    tokens = parsed.batch.tokens
    first, last = tokens.end.searchsorted(np.int32(start), "right"), tokens.start.searchsorted(np.int32(end)) - 1
    if first > last:
        raise DataError(f"The span {start} to {end} holds no word.")
    [sentence], [reasons] = parsed.flag(np.array([first], np.int32), np.array([last], np.int32))
    cues = {flag: reader.reasons[reason] for flag, reason in zip(FLAGS, reasons.tolist(), strict=True) if reason >= 0}
    section = reader.sections[parsed.sentences.section[sentence]]
    return Assertion(**{flag: flag in cues for flag in FLAGS}, cues=cues, section=section)


@lru_cache(8)
def _reader(lexicon: str | Path | None, note_type: str | None, _changed: int) -> Reader:
    return Reader(load_lexicon(lexicon).for_note_type(note_type))


@lru_cache(1)  # a note's spans are usually asked about one after another
def _parsed(reader: Reader, text: str) -> Parsed:
    return reader.read([text])
