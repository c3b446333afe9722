"""The word lists, and a site's changes to them.

A list of phrases is one string, parted by "|" or new lines. "(a|b) c" stands for "a c" and "b c", "(a|) c" makes a
part optional, and {name} stands for one of the `macros`. A backslash makes the next character plain.
"""

import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import product
from pathlib import Path
from typing import Any

from chart2model.errors import StudyError, suggestion

PIECE = re.compile(r"\\.|[()|\n]|\{\w+\}|[^\\()|\n{]+|.")
MOST_PHRASES = 200_000
FILES = ("layout", "cues", "dates", "measurements", "drugs", "risk-factors")


def any_of(phrases: Iterable[str]) -> str:
    """A regular expression for lower-case text. It branches letter by letter, and prefers the longest phrase."""
    tails: dict[str, list[str]] = {}
    for phrase in phrases:
        tails.setdefault(phrase[:1].lower(), []).append(phrase[1:])
    branches = [(r"\s+" if head == " " else re.escape(head)) + any_of(rest) for head, rest in tails.items() if head]
    if not branches:
        return "" if tails else "(?!)"
    return f"(?:{'|'.join(branches)}){'?' * ('' in tails)}" if len(tails) > 1 else branches[0]


@dataclass(frozen=True)
class Lexicon:
    tables: Mapping[str, Any]
    source: str = "The lexicon"

    def phrases(self, entry: Any) -> list[str]:
        """Of a string, or of a table with `phrases` and a site's `add` and `remove`."""
        if not isinstance(entry, dict):
            return self._expand(entry)
        removed = {phrase.lower() for phrase in self._expand(entry.get("remove", ""))}
        listed = self._expand(entry.get("phrases", "")) + self._expand(entry.get("add", ""))
        return [phrase for phrase in listed if phrase.lower() not in removed]

    def pattern(self, entry: Any) -> re.Pattern[str]:
        """Finds an entry's phrases, as whole words, in lower-case text."""
        return re.compile(rf"(?<![a-z]){any_of(self.phrases(entry))}(?![a-z])")

    def groups(self, table: Mapping[str, Any]) -> dict[str, list[str]]:
        return {name: self.phrases(entry) for name, entry in table.items()}

    @property
    def note_types(self) -> list[str]:
        return [name.casefold() for name in self.tables.get("note_types", {})]

    def for_note_type(self, note_type: str | None) -> "Lexicon":
        changes = {name.casefold(): each for name, each in self.tables.get("note_types", {}).items()}
        return Lexicon(_overlaid(self.tables, changes.get(note_type or "", {})), self.source)

    def refuse(self, key: str, problem: str) -> StudyError:
        return StudyError(f"{self.source}: {key} {problem}")

    def _expand(self, text: Any) -> list[str]:
        if isinstance(text, list) and all(isinstance(each, str) for each in text):
            return text  # as they stand
        if not isinstance(text, str):
            raise StudyError(f'{self.source}: phrases must be a list of strings, or one string parted by "|".')
        if "(" in text or "{" in text or "\\" in text:
            options = self._alternatives(iter(PIECE.findall(text)), 0)
        else:
            options = text.replace("\n", "|").split("|")
        return [phrase for option in options if (phrase := " ".join(option.split()))]

    def _alternatives(self, pieces: Iterator[str], depth: int) -> list[str]:
        done, current = list[str](), [""]
        for piece in pieces:
            if piece == ")":
                if not depth:
                    raise StudyError(f"{self.source}: a bracket closes that never opened. Write a plain one as \\).")
                return done + current
            if piece in "|\n":
                done, current = done + current, [""]
                continue
            if piece == "(" and depth < 10:
                options = self._alternatives(pieces, depth + 1)
            elif piece[0] == "{" and piece[1:-1] in self.tables["macros"]:
                options = self._macro(piece[1:-1])
            else:
                options = [piece[1:] if piece[0] == "\\" else piece]
            if len(current) * len(options) > MOST_PHRASES:
                raise StudyError(f"{self.source}: one pattern stands for more than {MOST_PHRASES:,} phrases. Split it.")
            current = [left + right for left, right in product(current, options)]
        if depth:
            raise StudyError(f"{self.source}: a bracket opens and never closes. Write a plain one as \\(.")
        return done + current

    def _macro(self, name: str) -> list[str]:
        macro = self.tables["macros"][name]
        return (
            [str(number) for number in range(macro["from"], macro["to"] + 1)]
            if "from" in macro and isinstance(macro, dict)
            else self.phrases(macro)
        )


@cache
def _built_in() -> dict[str, Any]:
    tables: dict[str, Any] = {}
    for name in FILES:
        tables = _overlaid(tables, tomllib.loads(files(__name__).joinpath(f"{name}.toml").read_text("utf-8")))
    return tables


def load_lexicon(site: str | Path | None = None) -> Lexicon:
    """The built-in lists, with a site's file laid over them."""
    if site is None:
        return Lexicon(_built_in())
    from chart2model.tables.read import read_text

    path = Path(site)
    try:
        changes = tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise StudyError(f"{path.name} is not valid TOML: {error}.") from None
    by_type = changes.get("note_types", {})
    for tables in (changes, *(by_type.values() if isinstance(by_type, dict) else [by_type])):
        for key in tables if isinstance(tables, dict) else [str(tables)]:
            if key not in (*_built_in(), "note_types") or not isinstance(tables[key], dict):
                hint = f"{suggestion(key, _built_in())} They are: {', '.join(_built_in())}."
                raise StudyError(f'{path.name}: "{key}" is not a table of the lexicon.{hint}')
    return Lexicon(_overlaid(_built_in(), changes), path.name)


def _overlaid(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, change in changes.items():
        old = base.get(key)
        if isinstance(change, dict) and old is not None:
            merged[key] = _overlaid(old if isinstance(old, dict) else {"phrases": old}, change)
        elif key in ("add", "remove") and type(old) is type(change):
            merged[key] = old + ("|" if isinstance(change, str) else []) + change  # type: ignore[operator]
        else:
            merged[key] = change
    return merged
