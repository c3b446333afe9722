"""Lists of phrases, as a lexicon writes them.

A list of phrases is one string, parted by "|" or new lines. "(a|b) c" stands for "a c" and "b c", "(a|) c" makes a
part optional, and {name} stands for one of the `macros`. A backslash makes the next character plain.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from typing import Any

from chart2model.errors import StudyError, suggestion

PIECE = re.compile(r"\\.|[()|\n]|\{\w+\}|[^\\()|\n{]+|.")
WORD_GAP = r"(?:[ ]{0,8}\n[ ]{0,16}|[ ])"  # a space, or the end of a hard-wrapped line
LIST_KEYS = ("phrases", "add", "remove")
MOST_PHRASES, LONGEST_PHRASE, DEEPEST = 200_000, 200, 20


class PatternError(StudyError):
    """Its message does not yet name the file."""


def any_of(phrases: Iterable[str]) -> str:
    """A regular expression for lower-case text. It branches letter by letter, and prefers the longest phrase."""
    tails: dict[str, list[str]] = {}
    for phrase in phrases:
        tails.setdefault(phrase[:1].lower(), []).append(phrase[1:])
    branches = [(r"\s+" if head == " " else re.escape(head)) + any_of(rest) for head, rest in tails.items() if head]
    if not branches:
        return "" if tails else "(?!)"
    return f"(?:{'|'.join(branches)}){'?' * ('' in tails)}" if len(tails) > 1 else branches[0]


def phrases_of(entry: Any, macros: Mapping[str, Any], depth: int = 0) -> list[str]:
    """Of a string, of a list of plain phrases, or of a table with `phrases` and a site's `add` and `remove`."""
    if isinstance(entry, dict):
        listed, added, removed = (phrases_of(entry.get(key, ""), macros, depth) for key in LIST_KEYS)
        unwanted = {phrase.lower() for phrase in removed}
        return [phrase for phrase in listed + added if phrase.lower() not in unwanted]
    if isinstance(entry, list) and all(isinstance(each, str) for each in entry):
        options = entry
    elif not isinstance(entry, str):
        raise PatternError('phrases must be a list of strings, or one string parted by "|".')
    elif any(mark in entry for mark in "(){\\"):
        options = _alternatives(iter(PIECE.findall(entry)), macros, depth, False)
    else:
        options = entry.replace("\n", "|").split("|")
    phrases = [phrase for option in options if (phrase := " ".join(option.split()))]
    _check_size(len(phrases), max(map(len, phrases), default=0))
    return phrases


def _alternatives(pieces: Iterator[str], macros: Mapping[str, Any], depth: int, in_bracket: bool) -> list[str]:
    if depth > DEEPEST:
        raise PatternError(f"brackets or macros are nested more than {DEEPEST} deep, or a macro uses itself.")
    done, current = list[str](), [""]
    for piece in pieces:
        if piece == ")":
            if not in_bracket:
                raise PatternError("a bracket closes that never opened. Write a plain one as \\).")
            return done + current
        if piece in "|\n":
            done += current
            current = [""]
            continue
        if piece == "(":
            options = _alternatives(pieces, macros, depth + 1, True)
        elif piece[0] == "{" and piece[1:]:
            options = _macro(piece[1:-1], macros, depth + 1)
        else:
            options = [piece[1:] if piece[0] == "\\" else piece]
        _check_size(len(done) + len(current) * len(options), len(current[0].strip()) if current else 0)
        current = [left + right for left, right in product(current, options)]
    if in_bracket:
        raise PatternError("a bracket opens and never closes. Write a plain one as \\(.")
    return done + current


def _macro(name: str, macros: Mapping[str, Any], depth: int) -> list[str]:
    if name not in macros:
        raise PatternError(f"{{{name}}} is not one of the macros.{suggestion(name, macros)}")
    macro = macros[name]
    if not (isinstance(macro, dict) and "from" in macro):
        return phrases_of(macro, macros, depth)
    if not all(type(macro.get(key)) is int for key in ("from", "to")):
        raise PatternError(f"the macro {name} needs whole numbers for from and to.")
    _check_size(macro["to"] - macro["from"], 0)
    return [str(number) for number in range(macro["from"], macro["to"] + 1)]


def _check_size(count: int, length: int) -> None:
    if count > MOST_PHRASES:
        raise PatternError(f"one list stands for more than {MOST_PHRASES:,} phrases. Shorten it.")
    if length > LONGEST_PHRASE:
        raise PatternError(f'a phrase has over {LONGEST_PHRASE} characters. Part phrases with "|".')
