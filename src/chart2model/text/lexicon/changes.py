"""A site's changes to the word lists. A key that nothing would read is an error."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from chart2model.errors import suggestion
from chart2model.text.lexicon.patterns import LIST_KEYS, PatternError, phrases_of

GROUP_KEYS = {
    "sections": (*LIST_KEYS, "sets", "brief"),
    "cues": (
        *LIST_KEYS,
        "sets",
        "stops",
        "looks",
        "reach",
        "lists",
        "position",
        "separates",
        "overrides_section",
        "leads",
    ),
}
SWITCHES = ("brief", "lists", "separates", "overrides_section", "leads")


def overlaid(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, change in changes.items():
        old = base.get(key)
        if isinstance(change, dict) and old is not None:
            merged[key] = overlaid(old if isinstance(old, dict) else {"phrases": old}, change)
        elif key in ("add", "remove") and old is not None:  # a note type's, on top of the site's
            merged[key] = f"{_as_pattern(old)}|{_as_pattern(change)}"
        else:
            merged[key] = change
    return merged


def _as_pattern(phrases: str | list[str]) -> str:
    return phrases if isinstance(phrases, str) else "|".join(re.sub(r"[\\()|{]", r"\\\g<0>", each) for each in phrases)


def check_changes(changes: Mapping[str, Any], built_in: Mapping[str, Any]) -> None:
    general = {name: table for name, table in changes.items() if name != "note_types"}
    _Checker(built_in, general).tables("")
    for kind, own in table_at("note_types", changes.get("note_types", {})).items():
        _Checker(overlaid(built_in, general), table_at(f"note_types.{kind}", own)).tables(f"note_types.{kind}.")


def table_at(place: str, value: Any, keys: Collection[str] | None = None) -> dict[str, Any]:
    """The value, which must be a table, and have only these keys if they are given."""
    if not isinstance(value, dict):
        raise PatternError(f"{place} must be a table, with its name in square brackets.")
    for key in value:
        if keys is not None and key not in keys:
            hint = suggestion(key, keys) or f" It takes: {', '.join(keys)}."
            raise PatternError(f'{place} has the unknown key "{key}".{hint}')
    return value


class _Checker:
    def __init__(self, base: Mapping[str, Any], changes: dict[str, Any]) -> None:
        self.base, self.changes = base, table_at("the lexicon", changes, base)
        self.macros = overlaid(base["macros"], table_at("macros", changes.get("macros", {})))

    def tables(self, prefix: str) -> None:
        for name, table in self.changes.items():
            takes_new_keys = name in ("macros", "drugs", "measurements", *GROUP_KEYS)
            for key, entry in table_at(prefix + name, table, None if takes_new_keys else self.base[name]).items():
                self.entry(f"{prefix}{name}.{key}", name, key, entry)
            self.removals(prefix + name, table, self.base[name])

    def removals(self, place: str, changes: Any, old: Any) -> None:
        for key, change in changes.items() if isinstance(changes, dict) else ():
            if key != "remove":
                self.removals(f"{place}.{key}", change, old.get(key, "") if isinstance(old, dict) else "")
            elif unwanted := phrases_of(change, self.macros):
                there = (phrase for each in (old, changes | {key: ""}) for phrase in phrases_of(each, self.macros))
                if set(map(str.lower, unwanted)).isdisjoint(map(str.lower, there)):
                    raise PatternError(f'{place} has no "{unwanted[0]}" to remove. Check which list holds it.')

    def entry(self, place: str, table: str, key: str, entry: Any) -> None:
        if table in GROUP_KEYS:
            self.group(place, table, key, entry)
        elif table == "drugs":
            self.drugs(place, key, entry)
        elif table == "limits":
            if type(entry) not in (int, float) or not entry > 0:
                raise PatternError(f"{place} must be a number above 0, with no quotation marks.")
        elif table == "macros":
            self.phrases(place, f"{{{key}}}" if key.isidentifier() else entry)
            table_at(place, entry if isinstance(entry, dict) else {}, (*LIST_KEYS, "from", "to"))
        elif (table, key) == ("dates", "months"):
            if not isinstance(entry, list) or len(entry) != 12:
                raise PatternError(f"{place} must list the names of all 12 months.")
        elif table == "dates" and key in ("days_in", "counts"):
            for number, words in table_at(place, entry).items():
                if not (number.isdecimal() and len(number) < 6 and int(number)):
                    raise PatternError(f'{place} needs whole numbers as its keys, such as 7 = "week".')
                self.phrases(f"{place}.{number}", words)
        elif table != "measurements":  # those are checked as they are read
            self.phrases(place, entry)

    def group(self, place: str, table: str, key: str, entry: Any) -> None:
        group = table_at(place, entry, GROUP_KEYS[table])
        if key not in self.base[table] and group.keys() <= {"add", "remove"}:
            raise PatternError(f"{place} is new, so it needs phrases = [...].{suggestion(key, self.base[table])}")
        if not all(isinstance(group.get(switch, True), bool) for switch in SWITCHES):
            raise PatternError(f"{place} has a switch that is not true or false, with no quotation marks.")
        self.phrases(place, {name: group[name] for name in LIST_KEYS if name in group})

    def drugs(self, place: str, category: str, entry: Any) -> None:
        for known in self.base["drugs"].keys() - {category}:
            if known.casefold().rstrip("s") == category.casefold().replace("_", " ").rstrip("s"):
                raise PatternError(f'{place} would be a new category. Did you mean "{known}"?')
        for generic, names in table_at(place, entry).items():
            if generic in LIST_KEYS:
                raise PatternError(f"{place} is a category. Put {generic} under one drug, as [{place}.GENERIC].")
            self.phrases(f"{place}.{generic}", names)

    def phrases(self, place: str, entry: Any) -> None:
        if isinstance(entry, dict):
            table_at(place, entry, LIST_KEYS)
        try:
            phrases_of(entry, self.macros)
        except PatternError as error:
            raise PatternError(f"{place}: {error}") from None
