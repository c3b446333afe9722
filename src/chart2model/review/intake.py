"""Takes answers from another tool into the store: which chart each is for, and whose it is."""

import logging
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from chart2model.errors import DataError, counted
from chart2model.review.exchange import Returned, basis, chart_number
from chart2model.review.form import Answer
from chart2model.review.gold import REVIEWS
from chart2model.review.store import COMMAND_LINE, Row, Store
from chart2model.review.tasks import IN_USE, finish
from chart2model.tables.labels import label_key

log = logging.getLogger(__name__)

STAND_IN = re.compile(r"(imported|Label Studio) \d+")  # in place of a name that nobody gave
ROUNDED_ID = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)
EXACT_DIGITS = 15  # in a spreadsheet


def take_in(store: Store, returned: Sequence[Returned], replace: bool) -> dict[str, int]:
    """All or nothing. An answer that the store holds already changes nothing."""
    counts = dict.fromkeys(("added", "replaced", "unchanged", "unfinished"), 0)
    with store.writing():
        reviews = _independent(_with_charts(store, returned))
        held = _held_under_another_name(store, reviews)
        for each, chart in reviews:
            with _blaming(each):
                counts["unchanged" if (chart["id"], each.name) in held else _record(store, chart, each, replace)] += 1
    if repeats := len(returned) - len(reviews):
        log.warning(f"Passed over {counted(repeats, 'row')} in which a reviewer answered the same chart again.")
    return counts | {"unfinished": repeats}


@contextmanager
def _blaming(each: Returned) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise type(error)(f"{each.where}: {error} Nothing was imported.") from None


def _with_charts(store: Store, returned: Sequence[Returned]) -> list[tuple[Returned, Row]]:
    charts = store.rows(
        f"""SELECT charts.id, patient_id, index_date, version FROM charts
        JOIN candidates ON candidates.id = candidate WHERE purpose = 'evaluation' AND {IN_USE}"""
    )
    index, found = defaultdict[object, list[Row]](list), []
    for chart in charts:
        for key in (chart["id"], (chart["patient_id"], None), (chart["patient_id"], chart["index_date"])):
            index[key].append(chart)
    for each in returned:
        matches = index[chart_number(each.record_id) or (each.patient_id, each.index_date)]
        with _blaming(each):
            if len(matches) != 1:
                raise DataError(
                    "This is not one chart of the sample. Give its record_id, or its patient_id and index_date. "
                    "If the patient has left the cohort, or was set aside, delete the answer."
                )
            if each.patient_id and not _is_same_id(each.patient_id, matches[0]["patient_id"]):
                raise DataError(
                    "The patient is not the one that this record_id was given to. Were columns sorted apart?"
                )
        found.append((each, matches[0]))
    return found


def _is_same_id(given: str, own: str) -> bool:
    """A spreadsheet drops leading zeros and rounds long numbers, and we may have put an apostrophe first."""
    if own.isdecimal() and (ROUNDED_ID.fullmatch(given) or (given.isdecimal() and len(given) > EXACT_DIGITS)):
        return math.isclose(float(given.replace(",", ".")), float(own), rel_tol=1e-14 if given.isdecimal() else 0.01)
    return label_key(given).lstrip("'0") == label_key(own).lstrip("'0")


def _independent(reviews: Sequence[tuple[Returned, Row]]) -> list[tuple[Returned, Row]]:
    """One review of a chart by each person. A second review by whoever did the first is none."""
    kept: dict[tuple[int, str], tuple[Returned, Row]] = {}
    for each, chart in sorted(reviews, key=lambda review: review[0].is_second):
        first, _ = kept.setdefault((chart["id"], each.name.lower()), (each, chart))
        if first.answer != each.answer and (first.is_second == each.is_second or not each.reviewer):
            with _blaming(each):
                raise DataError("One reviewer has two different answers for this chart. Name each row’s reviewer.")
    return list(kept.values())


def _tasks_of(store: Store, chart: Row) -> list[Row]:
    return store.rows("SELECT *, ? AS version FROM tasks WHERE chart = ? ORDER BY id", chart["version"], chart["id"])


def _own(tasks: Sequence[Row], each: Returned) -> Row | None:
    return next((t for t in tasks if t["kind"] in REVIEWS and (t["reviewer"] or "").lower() == each.name.lower()), None)


def _is_same_answer(task: Row, each: Returned) -> bool:
    return bool(task["answer"]) and Answer.model_validate_json(task["answer"]) == each.answer


def _held_under_another_name(store: Store, reviews: Sequence[tuple[Returned, Row]]) -> set[tuple[int, str]]:
    """A file that comes once with its reviewer's name and once without is one person's work, and no double review."""
    twins = []
    for each, chart in reviews:
        tasks, kind = _tasks_of(store, chart), "second" if each.is_second else "first"
        task = next((t for t in tasks if t["kind"] == kind and t["answer"] and not t["seconds"]), None)
        if task and not _own(tasks, each) and _is_named(task["reviewer"]) != _is_named(each.name):
            twins.append((task, each))
    if not all(_is_same_answer(task, each) for task, each in twins):
        return set()
    for task, each in twins:
        if _is_named(each.name):
            store.rows("UPDATE tasks SET reviewer = ? WHERE id = ?", each.name, task["id"])
            store.audit(COMMAND_LINE, "name reviewer", task["chart"], task=task["id"], reviewer=each.name)
    return {(task["chart"], each.name) for task, each in twins}


def _is_named(name: str) -> bool:
    return not STAND_IN.fullmatch(name)


def _record(store: Store, chart: Row, each: Returned, replace: bool) -> str:
    tasks = _tasks_of(store, chart)
    own = _own(tasks, each)
    if own and _is_same_answer(own, each):
        return "unchanged"
    if each.form_version and each.form_version.lower() != basis(store.form, chart["version"]):
        raise DataError(
            "The form or the records have changed since this chart was exported. Undo the change or, "
            "if the answer still holds, delete its form_version."
        )
    if own and own["answer"] and not replace:
        raise DataError(
            "This reviewer has given another answer for this chart. Pass --replace to take the new one, "
            "or --reviewer NAME if this is someone else’s."
        )
    if own and any(task["kind"] == "adjudication" for task in tasks):
        raise DataError("This chart has gone to adjudication, so its reviews can no longer change.")
    waiting = [task for task in tasks if task["kind"] in ("first", "second") and task["reviewer"] is None]
    if not (own or waiting):
        sql = "INSERT INTO tasks (chart, kind) VALUES (?, 'second') RETURNING *, ? AS version"
        waiting = store.rows(sql, chart["id"], chart["version"])
    task = own or waiting[-1 if each.is_second else 0]
    finish(store, task, each.name, each.answer, COMMAND_LINE)
    return "replaced" if task["answer"] else "added"
