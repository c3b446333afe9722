"""Reviews done in another tool: the charts that go out, and the answers that come back."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from chart2model.errors import DataError
from chart2model.review.form import Answer
from chart2model.review.gold import REVIEWS
from chart2model.review.store import COMMAND_LINE, Row, Store
from chart2model.review.tasks import IN_USE, LIVE, finish

RECORD = re.compile(r"C(\d{1,15})(B?)(?:--([12]))?", re.IGNORECASE)  # REDCap's double entry adds the last part
SPELLINGS = {
    "yes": ("1", "yes", "y", "true"),
    "no": ("0", "no", "n", "false"),
    "cannot tell": ("9", "cannot tell", "can't tell", "can’t tell", "unknown", "unclear", "?"),
}
CHOICE_OF = {spelling: choice for choice, spellings in SPELLINGS.items() for spelling in spellings}


@dataclass(frozen=True)
class Returned:
    where: str  # in the file, for a message
    record_id: str | None
    patient_id: str | None
    index_date: str | None
    form_version: str | None
    reviewer: str | None
    answer: Answer


def basis(store: Store, chart_version: str) -> str:
    """Goes out with each chart, so that an answer to an old form or old records is known when it returns."""
    return f"{store.form.version}-{chart_version[:6]}"


def outgoing(store: Store) -> list[dict[str, Any]]:
    """The reviews that nobody has taken. They carry no stratum, no score and no answer."""
    rows = store.rows(
        f"""SELECT chart, kind, patient_id, index_date, version FROM {LIVE}
        WHERE kind IN ('first', 'second') AND reviewer IS NULL AND {IN_USE} ORDER BY chart, kind"""
    )
    return [
        {
            "record_id": f"C{row['chart']}{'B' if row['kind'] == 'second' else ''}",
            "patient_id": row["patient_id"],
            "index_date": row["index_date"],
            "form_version": basis(store, row["version"]),
        }
        for row in rows
    ]


def chart_number(record_id: str | None) -> int | None:
    found = RECORD.fullmatch(record_id or "")
    return int(found[1]) if found else None


def take_in(store: Store, returned: Sequence[Returned], reviewer: str | None, replace: bool) -> dict[str, int]:
    """All or nothing. An answer that the store holds already changes nothing."""
    counts, seen = dict.fromkeys(("added", "replaced", "unchanged"), 0), dict[tuple[int, str], Answer]()
    with store.writing():
        charts = store.rows(
            f"""SELECT charts.id, patient_id, index_date, version FROM charts
            JOIN candidates ON candidates.id = candidate WHERE purpose = 'evaluation' AND {IN_USE}"""
        )
        for each in returned:
            try:
                chart, name = _chart(charts, each), each.reviewer or reviewer or _stand_in(each)
                if seen.setdefault((chart["id"], name.lower()), each.answer) != each.answer:
                    raise DataError("One reviewer has two different answers for this chart. Name each row’s reviewer.")
                counts[_record(store, chart, name, each, replace)] += 1
            except DataError as error:
                raise DataError(f"{each.where}: {error} Nothing was imported.") from None
    return counts


def _stand_in(each: Returned) -> str:
    found = RECORD.fullmatch(each.record_id or "")
    return "imported 2" if found and (found[2] or found[3] == "2") else "imported 1"


def _chart(charts: Sequence[Row], each: Returned) -> Row:
    if (number := chart_number(each.record_id)) is not None:
        found = [chart for chart in charts if chart["id"] == number]
        # A spreadsheet drops leading zeros, and we may have put an apostrophe first.
        if found and each.patient_id and each.patient_id.lstrip("'0") != found[0]["patient_id"].lstrip("'0"):
            raise DataError("The patient is not the one that this record_id was given to. Were columns sorted apart?")
    else:
        found = [c for c in charts if c["patient_id"] == each.patient_id and each.index_date in (None, c["index_date"])]
    if len(found) != 1:
        raise DataError("This is not one chart of the sample. Give its record_id, or its patient_id and index_date.")
    return found[0]


def _record(store: Store, chart: Row, name: str, each: Returned, replace: bool) -> str:
    tasks = store.rows("SELECT *, ? AS version FROM tasks WHERE chart = ? ORDER BY id", chart["version"], chart["id"])
    own = next((t for t in tasks if t["kind"] in REVIEWS and (t["reviewer"] or "").lower() == name.lower()), None)
    if own and own["answer"] and Answer.model_validate_json(own["answer"]) == each.answer:
        return "unchanged"
    if each.form_version not in (None, basis(store, chart["version"])):
        raise DataError(
            "The form or the records have changed since this chart was exported. Undo the change or, "
            "if the answer still holds, delete its form_version."
        )
    if own and own["answer"] and not replace:
        raise DataError("This reviewer has given another answer for this chart. Pass --replace to take the new one.")
    if own and any(task["kind"] == "adjudication" for task in tasks):
        raise DataError("This chart has gone to adjudication, so its reviews can no longer change.")
    task = own or next((t for t in tasks if t["kind"] in ("first", "second") and t["reviewer"] is None), None)
    if task is None:
        sql = "INSERT INTO tasks (chart, kind) VALUES (?, 'second') RETURNING *, ? AS version"
        task = store.rows(sql, chart["id"], chart["version"])[0]
    finish(store, task, name, each.answer, COMMAND_LINE)
    return "replaced" if task["answer"] else "added"
