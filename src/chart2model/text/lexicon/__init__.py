"""The word lists, and a site's changes to them."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from chart2model.errors import StudyError
from chart2model.text.lexicon.changes import check_changes, overlaid
from chart2model.text.lexicon.patterns import PatternError, any_of, phrases_of

FILES = ("layout", "cues", "dates", "measurements", "drugs", "risk-factors")


@dataclass(frozen=True, eq=False)
class Lexicon:
    tables: Mapping[str, Any]
    source: str = "The lexicon"

    def phrases(self, entry: Any) -> list[str]:
        """Of a string, or of a table with `phrases` and a site's `add` and `remove`."""
        try:
            return phrases_of(entry, self.tables["macros"])
        except PatternError as error:
            raise StudyError(f"{self.source}: {error}") from None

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
        return Lexicon(overlaid(self.tables, changes.get(note_type or "", {})), self.source)

    def refuse(self, key: str, problem: str) -> StudyError:
        return StudyError(f"{self.source}: {key} {problem}")


@cache
def _built_in() -> Lexicon:
    tables: dict[str, Any] = {}
    for name in FILES:
        tables = overlaid(tables, tomllib.loads(files(__name__).joinpath(f"{name}.toml").read_text("utf-8")))
    return Lexicon(tables)


def load_lexicon(site: str | Path | None = None) -> Lexicon:
    """The built-in lists, with a site's file laid over them."""
    if site is None:
        return _built_in()
    from chart2model.tables.documents import read_toml

    path = Path(site)
    changes = read_toml(path)
    try:
        check_changes(changes, _built_in().tables)
    except PatternError as error:
        raise StudyError(f"{path.name}: {error}") from None
    return Lexicon(overlaid(_built_in().tables, changes), path.name)
