"""Columns of labels: categories, yes-or-no outcomes and identifiers."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from chart2model.errors import DataError
from chart2model.tables.settings import setting
from chart2model.tables.table import Table, fold

TRUTH = dict.fromkeys(("1", "yes", "y", "true", "t"), "1") | dict.fromkeys(("0", "no", "n", "false", "f"), "0")
LONGEST_LABEL_SHOWN = 30


def label_key(label: str) -> str:
    """The form in which labels are compared. Leading zeros count; a whole number's ".0" does not.

    >>> [label_key(label) for label in (" Male", "2.0", "2,50", "007")]
    ['male', '2', '2.50', '007']
    """
    key = fold(label).removesuffix(".")
    if number := re.fullmatch(r"(-?\d+)[.,](\d+)", key):
        whole, fraction = number.groups()
        return f"{whole}.{fraction}" if fraction.strip("0") else whole
    return key


def is_yes_or_no(labels: Sequence[str]) -> bool:
    return all(label_key(label) in TRUTH for label in labels)


def matching_keys(labels: Sequence[str], yes_or_no: bool) -> list[str]:
    keys = map(label_key, labels)
    return [TRUTH.get(key, key) if yes_or_no else key for key in keys]


def quoted(label: str) -> str:
    """A label for a message. Anything longer than a category's name could be free text about a patient."""
    return f'"{label}"' if len(label) <= LONGEST_LABEL_SHOWN else "a long text"


@dataclass(frozen=True)
class Labels:
    levels: list[str]  # most frequent first, each in its most frequent spelling
    codes: NDArray[np.float64]  # positions in `levels`; NaN where missing

    def positions_in(self, levels: Sequence[str]) -> NDArray[np.float64]:
        """Each row's position among other levels: NaN where missing, and -1 where its label is not one of them."""
        yes_or_no = is_yes_or_no(levels)
        position = {key: index for index, key in enumerate(matching_keys(levels, yes_or_no))}
        lookup = [position.get(key, -1) for key in matching_keys(self.levels, yes_or_no)]
        return np.array([*lookup, np.nan])[np.nan_to_num(self.codes, nan=len(lookup)).astype(np.intp)]


def read_labels(table: Table, name: str, keep: Sequence[str] = ()) -> Labels:
    """Spellings that differ only in case or spacing are one level, as are Yes, TRUE and 1 in a yes-or-no column."""
    distinct, counts = table.distinct(name)
    cells, frequency = distinct.text(name, keep).to_list(), Counter[str]()
    for cell, count in zip(cells, counts.to_list(), strict=True):
        if cell is not None:
            frequency[cell] += count
    frequencies = sorted(frequency.items(), key=lambda pair: (-pair[1], pair[0]))
    spellings = [spelling for spelling, _ in frequencies]
    keys = matching_keys(spellings, is_yes_or_no(spellings))
    names: dict[str, str] = {}
    totals: dict[str, int] = {}
    for key, (spelling, count) in zip(keys, frequencies, strict=True):
        names.setdefault(key, key if re.fullmatch(r"-?[\d.,]+", spelling) else " ".join(spelling.split()))
        totals[key] = totals.get(key, 0) + count
    if is_yes_or_no(spellings) and len(set(map(label_key, spellings))) > len(names):
        names = {key: "yes" if key == "1" else "no" for key in names}
    order = {key: position for position, key in enumerate(sorted(names, key=lambda key: (-totals[key], key)))}
    code = {spelling: order[key] for spelling, key in zip(spellings, keys, strict=True)}
    codes = table.spread(name, pl.Series(list(map(code.get, cells)), dtype=pl.Float64))
    return Labels([names[key] for key in order], codes.to_numpy())


@dataclass(frozen=True)
class Outcome:
    values: NDArray[np.float64]  # 1, 0 or NaN
    event: str
    non_event: str | None


def read_outcome(table: Table, name: str, event: str | None = None) -> Outcome:
    labels = read_labels(table, name)
    levels, codes = labels.levels, labels.codes
    if not levels:
        raise DataError(f'{table.source}, column "{name}" is empty. Check that it is the outcome.')
    table.refuse(
        name,
        pl.Series(codes >= 2),
        f"the outcome has {len(levels)} values where two are needed, and one of the rarer is",
        'Correct the cells, or recode the column as 0 and 1. If a value means "unknown", '
        "list it in missing = [...] in the study file, or pass --missing.",
    )
    if event is None and not is_yes_or_no(levels):
        labelled = " or ".join(map(quoted, sorted(levels)))
        problem = f"nothing says whether {labelled} is the event, with these labels"
        table.refuse(name, pl.Series(~np.isnan(codes)), problem, setting("event", "..."))
    event = event or "1"
    *keys, event_key = matching_keys([*levels, event], is_yes_or_no(levels))
    if event_key not in keys and not (len(keys) == 1 and is_yes_or_no([*levels, event])):
        raise DataError(
            f'{table.source}, column "{name}" holds {" and ".join(map(quoted, levels))}, '
            f'and never the event "{event}". {setting("event", "...")}'
        )
    values = np.where(np.isnan(codes), np.nan, codes == (keys.index(event_key) if event_key in keys else -1))
    others = [level for level, key in zip(levels, keys, strict=True) if key != event_key]
    return Outcome(values, levels[keys.index(event_key)] if event_key in keys else event, next(iter(others), None))


def read_groups(table: Table, name: str, role: str) -> NDArray[np.intp]:
    """Codes for a stratum or a site, which every row must have."""
    codes = read_labels(table, name, keep=["NA"]).codes  # here NA is more likely a region than a gap
    table.refuse(name, pl.Series(np.isnan(codes)), f"no {role}", f"Give every row its {role}.")
    return codes.astype(np.intp)


def read_patients(table: Table, name: str) -> NDArray[np.intp]:
    """Codes for patients, numbered as they first appear. An id is exact text: 007 and 7 are two patients."""
    column = table.column(name)
    ids = column if column.dtype.is_integer() and not table.settings.missing else table.text(name)
    table.refuse(name, ids.is_null(), "no patient id", "Give every row its patient's id.")
    if ids.n_unique() == len(ids):
        return np.arange(len(ids))
    if ids.dtype == pl.String and (short := ids.str.contains(r"^\d(?:[.,]\d+)?[eE]\+\d+$")).any():
        fix = "Export the ids again, formatted as text."
        table.refuse(name, short & ids.is_duplicated(), "an id that a spreadsheet has rounded", fix)
    places = ids.rank("dense").to_numpy() - 1
    first_rows = np.full(places.max() + 1, len(ids))
    np.minimum.at(first_rows, places, np.arange(len(ids)))
    return first_rows.argsort().argsort()[places]
