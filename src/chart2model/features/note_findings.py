"""Reads a shard's notes once, for every term, measurement and risk factor that a study asks for."""

import glob
import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import TYPE_CHECKING

import polars as pl

from chart2model.features.selections import Selection
from chart2model.records.cells import comparators
from chart2model.tables.batches import batched_by_size
from chart2model.tables.settings import DateOrder
from chart2model.tables.table import fold
from chart2model.text.note import Note
from chart2model.text.risk.tags import WHEN_SILENT, tags_by_rule

if TYPE_CHECKING:
    from chart2model.text.mentions import MentionFinder
    from chart2model.text.risk.rules import RiskReader

CHARACTERS_AT_A_TIME = 500_000
_DOUBTED = pl.col("negated") | pl.col("uncertain") | pl.col("hypothetical") | pl.col("other_person")
MENTIONS = {
    "asserted": ~_DOUBTED,
    "current": ~_DOUBTED & ~pl.col("historical"),
    "negated": pl.col("negated") & ~pl.col("other_person"),
    "uncertain": pl.col("uncertain") & ~pl.col("other_person"),
    "other_person": pl.col("other_person") & ~pl.col("negated"),
    "all": pl.lit(True),
}
PRESSURES = ("systolic", "diastolic")
MEASURED = {"note": pl.UInt32, "name": pl.String, "value": pl.Float64, "comparator": pl.String, "taken": pl.Date}
TAGGED = {"note": pl.UInt32, "factor": pl.String, "indicator": pl.String}
TermLists = tuple[tuple[str, ...], ...]


def of_types(notes: pl.DataFrame, note_types: Sequence[str]) -> pl.DataFrame:
    """A * in a type stands for any text."""
    if not note_types:
        return notes
    return notes.filter(pl.col("note_type").is_in(matching_types(notes["note_type"].drop_nulls().unique(), note_types)))


def matching_types(present: Sequence[str] | pl.Series, wanted: Sequence[str]) -> list[str]:
    patterns = ["*".join(map(glob.escape, fold(each).split("*"))) for each in wanted]
    return [each for each in present if any(fnmatchcase(fold(each), pattern) for pattern in patterns)]


def findings(
    notes: pl.DataFrame, selections: Mapping[str, Selection], lexicon: str | None, date_order: DateOrder | None
) -> dict[str, pl.DataFrame]:
    """For each selection, a row for each finding: `patient`, `date`, `known_date`, `note`, and any value."""
    notes = notes.with_row_index("note")
    about = notes.drop("text", "note_id")
    lists = tuple(dict.fromkeys(tuple(each.terms) for each in selections.values() if each.terms))
    mentions = _mentions(notes, lists, lexicon) if lists else {}
    names = frozenset(each.measurement.lower() for each in selections.values() if each.measurement)
    if names or any(each.risk_factor for each in selections.values()):
        measured, tagged = _readings(notes, names, lexicon, date_order)
    found = {}
    for where, selection in selections.items():
        parts = [pl.DataFrame(schema={"note": pl.UInt32})]
        if (own := mentions.get(tuple(selection.terms))) is not None:
            in_section = (
                pl.col("section").is_in(list(map(section_key, selection.sections))) if selection.sections else True
            )
            parts.append(own.filter(MENTIONS[selection.mentions], in_section).select("note"))
        if selection.risk_factor:
            parts.append(_tags(tagged, selection))
        if selection.measurement:
            parts.append(measured.filter(pl.col("name") == selection.measurement.lower()).drop("name"))
        rows = of_types(pl.concat(parts, how="diagonal").join(about, on="note"), selection.note_types).drop("note_type")
        if selection.measurement:  # one that the note dates is put on that day, and was known when the note was
            rows = rows.with_columns(
                date=pl.min_horizontal("taken", "date"), known_date=pl.max_horizontal("known_date", "date")
            ).drop("taken")
        found[where] = rows
    return found


def forget_lexicons() -> None:
    """A site's lexicon may have been edited since this process last read it."""
    _finder.cache_clear()
    _risk_reader.cache_clear()


def section_key(name: str) -> str:
    return re.sub(r"\W+", "_", name.strip().lower())


def _batches(notes: pl.DataFrame) -> Iterator[tuple[int, list[Note]]]:
    rows = notes.select("note_id", "text", pl.col("patient").cast(pl.String), "date", "note_type").iter_rows()
    done = 0
    for batch in batched_by_size((Note(*row) for row in rows), lambda note: len(note.text), CHARACTERS_AT_A_TIME):
        yield done, batch
        done += len(batch)


def _mentions(notes: pl.DataFrame, lists: TermLists, lexicon: str | None) -> dict[tuple[str, ...], pl.DataFrame]:
    flags = ("concept", "section", "negated", "uncertain", "historical", "hypothetical", "other_person")
    parts = [
        _finder(lists, lexicon).find(batch).select(*flags, note=(pl.col("row") + done).cast(pl.UInt32))
        for done, batch in _batches(notes)
    ]
    by_concept = pl.concat(parts).partition_by("concept", as_dict=True) if parts else {}
    return {lists[int(concept)]: own for (concept,), own in by_concept.items()}


@lru_cache(maxsize=4)
def _finder(lists: TermLists, lexicon: str | None) -> "MentionFinder":
    from chart2model.text.lexicon import load_lexicon
    from chart2model.text.mentions import MentionFinder

    rows = [(str(number), term, group) for number, group in enumerate(_groups(lists)) for term in lists[number]]
    terms = pl.DataFrame(rows, ["concept", "term", "group"], orient="row").unique(maintain_order=True)
    return MentionFinder(terms, load_lexicon(lexicon))


def _groups(lists: TermLists) -> list[int]:
    """A group for each list. Within a dictionary "chest pain" hides "pain", and one feature must not change another.

    Two terms can overlap only if the first word of one is in the other. Stems stand for words, to allow for plurals.
    Lists that are typed in capitals match by another rule, and are kept apart from the rest.
    """
    from chart2model.text.engine.phrases import is_typed_in_capitals

    groups: list[tuple[bool, set[str], set[str]]] = []
    chosen = []
    for terms in lists:
        stems = [[word[:3] for word in re.findall(r"[^\W\d_]+|\d+", fold(term))] or [""] for term in terms]
        first, every = {own[0] for own in stems}, {stem for own in stems for stem in own}
        capitals = is_typed_in_capitals(terms)
        free = (
            number
            for number, (in_capitals, firsts, everys) in enumerate(groups)
            if in_capitals == capitals and first.isdisjoint(everys) and every.isdisjoint(firsts)
        )
        chosen.append(next(free, len(groups)))
        if chosen[-1] == len(groups):
            groups.append((capitals, set(), set()))
        groups[chosen[-1]][1].update(first)
        groups[chosen[-1]][2].update(every)
    return chosen


@lru_cache(maxsize=4)
def _risk_reader(measurements: frozenset[str], lexicon: str | None) -> "RiskReader":
    from chart2model.text.lexicon import load_lexicon
    from chart2model.text.risk.rules import RiskReader

    return RiskReader(load_lexicon(lexicon), measurements)


def _readings(
    notes: pl.DataFrame, names: frozenset[str], lexicon: str | None, date_order: DateOrder | None
) -> tuple[pl.DataFrame, pl.DataFrame]:
    measured, tagged = [], set()
    for done, batch in _batches(notes):
        for note, reading in enumerate(_risk_reader(names, lexicon).read(batch, date_order), done):
            tags = (tag for tag in tags_by_rule(reading) if tag.indicator != WHEN_SILENT.get(tag.factor))
            tagged |= {(note, tag.factor.lower(), part.lower()) for tag in tags for part in tag.indicator.split("+")}
            for each in reading.measurements:
                if each.when == "earlier" and each.date is None:
                    continue  # it cannot be placed in a window
                values = {each.name: each.standard_value}
                if each.name == "blood_pressure":
                    values = dict(zip(PRESSURES, (each.value, each.second_value), strict=True))
                measured += [(note, name, value, each.comparator, each.date) for name, value in values.items()]
    frame = pl.DataFrame(measured, MEASURED, orient="row").drop_nulls("value")
    return frame.with_columns(comparators(frame["comparator"])), pl.DataFrame(list(tagged), TAGGED, orient="row")


def _tags(tagged: pl.DataFrame, selection: Selection) -> pl.DataFrame:
    """A note counts once. Unless told otherwise, a smoker is anyone but one who never smoked."""
    indicator = pl.col("indicator")
    wanted = (
        indicator.is_in(list(map(str.lower, selection.indicators))) if selection.indicators else indicator != "never"
    )
    return tagged.filter(pl.col("factor") == str(selection.risk_factor).lower(), wanted).select("note").unique()
