"""Drafts a commented study file from a table."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from chart2model.cores import sharing_cores, side_by_side
from chart2model.errors import DataError, StudyError
from chart2model.fitting.arrays import Bools, Floats
from chart2model.metrics.disclosure import rounded
from chart2model.models import admission
from chart2model.models.column import Column
from chart2model.models.leakage import gives_away
from chart2model.models.outcomes import MOST_LEVELS, is_measurement
from chart2model.models.predictors import Category, Number, read_predictor
from chart2model.tables.labels import LONGEST_LABEL_SHOWN, is_yes_or_no, read_labels, read_outcome
from chart2model.tables.numbers import looks_like_codes, read_numbers
from chart2model.tables.read import read_table
from chart2model.tables.settings import ReadSettings
from chart2model.tables.table import Table, fold

OUTCOME_NAME = re.compile(r"(?i)outcome|death|died|dead|mortality|event|status|target|label|^y$|^case$|readmi|^day\d+$")
FOLLOW_UP_NAME = re.compile(r"(?i)time$|^time|follow|^los$|length.of.stay|^days")
SAMPLING_NAME = re.compile(r"(?i)^strat(?:um|a)$|^sampl(?:e|ing)[_ .]?weight$")


@dataclass(frozen=True)
class Proposal:
    name: str
    comment: str
    is_proposed: bool = False
    holds_codes: bool = False


@sharing_cores()
def init(
    data: str | Path,
    *,
    outcome: str | None = None,
    event: str | None = None,
    time: str | None = None,
    horizon: float | None = None,
    folder: str | Path = ".",
    settings: ReadSettings | None = None,
) -> str:
    """The text of a study file for a table, with proposed predictors. `folder` is where the file will be kept."""
    table = read_table(data, settings, [outcome] if outcome else [])
    names = list(dict.fromkeys(name for name in table.names if name))
    id_column = admission.id_column(table)
    guessed = outcome is None
    outcome = outcome or _guess_outcome(table, [name for name in names if name != id_column])
    method, outcome_lines, events = _describe_outcome(table, outcome, event, time, horizon)
    others = [name for name in names if name != id_column and fold(name) not in (fold(outcome), fold(time or ""))]
    proposals = list(side_by_side(lambda name: _propose(table, name, events), others, len(table)))
    id_line = f"id = {_text(id_column)}" if id_column else '# id = "..."'
    lines = [
        "# A chart2model study. Check it, then: chart2model run THIS-FILE --out results",
        f"title = {_text(f'A model for {outcome}')}",
        "",
        "[data]",
        f"table = {_text(_path_from(Path(folder), Path(data)))}",
        f"{id_line}  # the patient; rows that share it are never split",
        '# weight = "..."  # sampling weights, if patients had unequal chances of being in the table',
        '# stratum = "..."  # sampling strata',
        *_setting_lines(table.settings),
        "",
        "# Keep only what is known at the moment of prediction. Other columns are often outcomes in disguise.",
        "predictors = [",
        *(f"    {_text(each.name)},  # {each.comment}" for each in proposals if each.is_proposed),
        *(f"    # {_text(each.name)},  # not proposed: {each.comment}" for each in proposals if not each.is_proposed),
        "]",
        f"categorical = {_text([each.name for each in proposals if each.holds_codes])}  # numbers that are labels",
        '# labels = { age = "Age" }  # for the report, like units',
        "",
        "[outcome]",
        f"column = {_text(outcome)}" + ("  # a guess: check it" if guessed else ""),
        *outcome_lines,
        "",
        "[[model]]  # repeat it to compare models, or remove it to compare a default library",
        'name = "full"',
        f'method = "{method}"',
        "# imputations = 20  # multiple imputation, in place of one typical value for every gap",
        "# splines = { age = 4 }  # curves in place of straight lines, by number of knots",
        '# interactions = [["age", "sex"]]',
        '# select = "backward"  # or "forward", "both", "fast-backward"',
        "",
        "[validation]  # the default suits the data",
        "# bootstrap = 200  # or folds = 10, or holdout = 0.25",
        "seed = 1",
    ]
    return "\n".join(lines) + "\n"


def _describe_outcome(
    table: Table, name: str, event: str | None, time: str | None, horizon: float | None
) -> tuple[str, list[str], Floats]:
    """The regression that suits it, its lines in the study file, and where it is known to be the event or not."""
    if horizon is not None and time is None:
        raise StudyError("A horizon is for a time to event. Name the column of times with --time.")
    if not time and not event and is_measurement(table, name):
        values = read_numbers(table, name)
        return "linear", [], np.where(np.isnan(values), np.nan, values > np.nanmedian(values))
    labels, lines = read_labels(table, name), [f"event = {_text(event)}"] if event else []
    levels, several = labels.levels, len(labels.levels) > 2
    if several and not time and not event and len(levels) <= MOST_LEVELS and np.mean(labels.codes >= 2) > 0.02:
        order = (
            f'# levels = {_text(sorted(levels))}  # if they have an order, list them in it and use method = "ordinal"'
        )
        return "multinomial", [order], np.where(np.isnan(labels.codes), np.nan, labels.codes > 0)
    if several and time:
        if len(levels) > MOST_LEVELS:
            raise DataError(f'{table.source}, column "{name}" has too many values to say which event happened.')
        lines += ["# competing = [...]  # labels of events that rule the event out; the one left over means censored"]
        events = np.where(np.isnan(labels.codes), np.nan, labels.positions_in([event or levels[-1]]) == 0)
    else:
        events = read_outcome(table, name, event or (None if is_yes_or_no(levels) or not levels else levels[-1])).values
    if event is None and not is_yes_or_no(levels):
        lines += [f"# event = {_text(level)}  # remove the # from the label that is the event" for level in levels]
    if time:
        typical = rounded(float(np.nanmedian(read_numbers(table, time))), 1)
        guess = "" if horizon else ": a guess, near the median follow-up"
        lines += [f"time = {_text(time)}", f"horizon = {horizon or typical:.10g}  # risk is by this time{guess}"]
    return "cox" if time else "logistic", lines, events


def _guess_outcome(table: Table, names: list[str]) -> str:
    """The last column of two values, preferring one that is named like an outcome, and then one of yes and no."""
    for group in ([name for name in names if OUTCOME_NAME.search(name)], names):
        two_valued = []
        for name in reversed(group):
            if len(levels := _levels(table, name)) == 2:
                if is_yes_or_no(levels):
                    return name
                two_valued.append(name)
        if two_valued:
            return two_valued[0]
    raise DataError(f"{table.source} has no column with just two values to be the outcome. Name it with --outcome.")


def _levels(table: Table, name: str) -> list[str]:
    try:
        return read_labels(table, name).levels if table.column(name).n_unique() < 100 else []
    except DataError:
        return []


def _propose(table: Table, name: str, events: Floats) -> Proposal:
    try:
        codes = looks_like_codes(table, name)
        predictor, values = read_predictor(table, name, "category" if codes else None)
    except DataError as error:
        return Proposal(name, _comment(str(error).partition(f'"{name}"')[2].strip(": ") or str(error)))
    present = ~np.isnan(values)
    if reason := _reason_to_pass_over(predictor, values, present, events):
        return Proposal(name, reason)
    if isinstance(predictor, Number):
        distinct = len(np.unique(values[present]))
        comment = "numbers, about {:g} to {:g}".format(*predictor.range)
        comment += f"; only {distinct} values: if they are labels, list it in categorical" if distinct <= 20 else ""
    elif len(predictor.levels) <= 6 and max(map(len, predictor.levels)) <= LONGEST_LABEL_SHOWN:
        comment = _comment(", ".join(predictor.levels))
    else:
        comment = f"{len(predictor.levels)} categories"
    gaps = "" if present.all() else f"; {max(1 - present.mean(), 0.01):.0%} missing"
    return Proposal(name, comment + gaps, True, codes)


def _reason_to_pass_over(predictor: Number | Category, values: Floats, present: Bools, events: Floats) -> str | None:
    if np.ptp(values[present]) == 0:
        return "the same in every row"
    if present.mean() < 0.5:
        return "mostly missing"
    if SAMPLING_NAME.search(predictor.name):
        return "it may describe the sampling; see weight and stratum above"
    if FOLLOW_UP_NAME.search(predictor.name) or re.search(r"(?i)outcome|death|died|dead", predictor.name):
        return "by its name, it may be known only after follow-up"
    column = Column.of(values)
    if 20 < len(values) == len(column.distinct) and (np.diff(column.distinct) == 1).mean() > 0.9:
        return "it looks like a row number"
    labelled = ~np.isnan(events)
    column = column if labelled.all() else Column.of(values[labelled])
    if (present & labelled).any() and gives_away(predictor, column, events[labelled] == 1):
        return "on its own it almost gives the outcome away"
    return None


def _setting_lines(settings: ReadSettings) -> list[str]:
    return [f"{key} = {_text(value)}" for key, value in vars(settings).items() if value]


def _path_from(folder: Path, table: Path) -> str:
    """Relative where the two lie close together, so that the study can be moved with its data."""
    folder, table = folder.resolve(), table.resolve()
    close = table.is_relative_to(folder) or (len(folder.parts) > 2 and table.is_relative_to(folder.parent))
    return Path(os.path.relpath(table, folder) if close else table).as_posix()


def _text(value: object) -> str:
    """JSON's strings and lists of strings are valid TOML, once what cannot be seen is spelled out."""
    text = json.dumps(value, ensure_ascii=False)
    return "".join(character if character.isprintable() else f"\\U{ord(character):08x}" for character in text)


def _comment(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
