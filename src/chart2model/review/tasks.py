"""One person's work on one chart: taking it, reading it, and saving the answer."""

import json
import time
from typing import Any

from chart2model.errors import DataError, UserError
from chart2model.review.accounts import Account
from chart2model.review.form import Answer
from chart2model.review.gold import DISPUTED, REVIEWS, finished_by_chart, settled
from chart2model.review.store import Row, Store

MOST_IN_HAND = 10
LIVE = "tasks JOIN charts ON charts.id = tasks.chart JOIN candidates ON candidates.id = candidate"
IN_USE = "purpose != 'design' AND present AND version IS NOT NULL"
NEW_TO = "NOT EXISTS (SELECT 1 FROM tasks own WHERE own.chart = tasks.chart AND own.reviewer = ?)"


class NotAssigned(UserError):
    """The task is someone else's, or nobody's."""


class Conflict(UserError):
    """What the answer was based on has changed since."""


def own_tasks(store: Store, account: Account) -> list[Row]:
    """The unfinished first, and then the latest."""
    return store.rows(
        f"""SELECT tasks.id, chart, kind, label, difficult, draft IS NOT NULL AS drafted, patient_id, index_date
        FROM {LIVE} WHERE reviewer = ? AND {IN_USE} ORDER BY label IS NOT NULL, finished DESC, tasks.id""",
        account.name,
    )


def waiting_for(store: Store, account: Account) -> dict[str, list[Row]]:
    """What this person could take next, by queue. Nobody is given a chart twice."""

    def open_tasks(condition: str) -> list[Row]:
        sql = f"SELECT min(tasks.id) AS id, chart FROM {LIVE} WHERE {condition} AND {IN_USE} AND {NEW_TO}"
        return store.rows(f"{sql} GROUP BY chart ORDER BY chart", account.name)

    return {
        "key": open_tasks("kind = 'key' AND reviewer IS NULL") if account.adjudicates else [],
        "practice": open_tasks("kind = 'key' AND label IS NOT NULL"),
        "review": open_tasks("kind IN ('first', 'second') AND reviewer IS NULL"),
        "check": open_tasks("kind = 'check' AND reviewer IS NULL") if account.adjudicates else [],
    }


def take_next(store: Store, account: Account, queue: str) -> int | None:
    with store.writing():
        waiting = waiting_for(store, account).get(queue)
        if not waiting:
            return None
        sql = f"SELECT count(*) FROM {LIVE} WHERE reviewer = ? AND label IS NULL AND {IN_USE}"
        if store.value(sql, account.name) >= MOST_IN_HAND:
            raise UserError(f"You have {MOST_IN_HAND} unfinished charts. Finish one of them first.")
        task, chart = waiting[0]
        if queue == "practice":
            return _add(store, chart, "practice", account)
        store.rows("UPDATE tasks SET reviewer = ? WHERE id = ?", account.name, task)
        return int(task)


def _add(store: Store, chart: int, kind: str, account: Account) -> int:
    sql = "INSERT INTO tasks (chart, kind, reviewer) VALUES (?, ?, ?) RETURNING id"
    return int(store.value(sql, chart, kind, account.name))


def disputes(store: Store, account: Account) -> list[dict[str, Any]]:
    """Charts to adjudicate, but for those that this person is still reviewing blind."""
    live = {row["chart"] for row in store.rows(f"SELECT chart FROM {LIVE} WHERE {IN_USE}")}
    unfinished = store.rows("SELECT chart, kind, reviewer FROM tasks WHERE label IS NULL AND reviewer IS NOT NULL")
    taken = {row["chart"] for row in unfinished if row["kind"] == "adjudication" or row["reviewer"] == account.name}
    found = []
    for chart, tasks in sorted(finished_by_chart(store).items()):
        if chart in live and chart not in taken and settled(tasks) == DISPUTED:
            unsure = "Marked difficult" if any(task["difficult"] for task in tasks) else "Could not tell"
            split = len({task["label"] for task in tasks}) > 1
            found.append({"chart": chart, "reason": "Reviewers disagree" if split else unsure})
    return found


def take_dispute(store: Store, account: Account, chart: int) -> int:
    with store.writing():
        if not account.adjudicates or all(each["chart"] != chart for each in disputes(store, account)):
            raise NotAssigned("That chart is not waiting for your adjudication.")
        return _add(store, chart, "adjudication", account)


def own_task(store: Store, account: Account, number: int) -> Row:
    sql = f"SELECT tasks.*, version FROM {LIVE} WHERE tasks.id = ? AND reviewer = ? AND {IN_USE}"
    task = store.row(sql, min(number, 2**62), account.name)
    if task is None or (task["kind"] in ("adjudication", "key") and not account.adjudicates):
        raise NotAssigned("That chart is not assigned to you.")
    return task


def queue_of(task: Row) -> str:
    """Nobody is told whether theirs is the first review or the second."""
    return "review" if task["kind"] in ("first", "second") else str(task["kind"])


def _basis_now(store: Store, task: Row) -> str:
    return f"{store.form.version} {task['version']}"


def basis_of_answer(task: Row) -> str:
    """The versions of the form and of the chart that it was given on."""
    return f"{task['form_version']} {task['chart_version']}"


def _is_locked(store: Store, task: Row) -> bool:
    if task["label"] is None or task["kind"] not in (*REVIEWS, "practice"):
        return False
    sql = "SELECT 1 FROM tasks WHERE chart = ? AND kind = 'adjudication'"
    return task["kind"] == "practice" or bool(store.value(sql, task["chart"]))


def _shown_with(store: Store, task: Row) -> list[dict[str, Any]]:
    """Others' answers: the reviews to an adjudicator, and the key to someone who has finished practising."""
    kinds = (
        REVIEWS if task["kind"] == "adjudication" else ("key",) if task["kind"] == "practice" and task["label"] else ()
    )
    return [
        {
            "by": "Reference" if row["kind"] == "key" else row["reviewer"],
            "label": row["label"],
            **json.loads(row["answer"]),
        }
        for row in store.rows("SELECT * FROM tasks WHERE chart = ? AND label IS NOT NULL ORDER BY id", task["chart"])
        if row["kind"] in kinds
    ]


def open_task(store: Store, account: Account, number: int) -> tuple[dict[str, Any], bytes]:
    """The task's state, and the chart as JSON. The view is logged first."""
    with store.writing():
        task, form = own_task(store, account, number), store.form
        store.audit(account.name, "view", task["chart"], task=number)
        answer = Answer.model_validate_json(task["draft"] or task["answer"] or "{}")
        basis, earlier = _basis_now(store, task), task["draft_basis"] if task["draft"] else basis_of_answer(task)
        state = {
            "revision": task["revision"],
            "basis": basis,
            "answer": answer.model_dump(),
            "verdict": form.verdict(answer.items),
            "label": task["label"],
            "drafted": task["draft"] is not None,
            "outdated": bool(task["draft"] or task["answer"]) and earlier != basis,
            "locked": _is_locked(store, task),
            "others": _shown_with(store, task),
        }
        return state, store.value("SELECT document FROM copies WHERE chart = ?", task["chart"])


def save(
    store: Store, account: Account, number: int, answer: Answer, revision: int, basis: str, final: bool
) -> dict[str, Any]:
    """`revision` and `basis` are those that the answer started from. A draft never changes a label."""
    with store.writing():
        task, form = own_task(store, account, number), store.form
        if basis != _basis_now(store, task):
            raise Conflict("The form or the records have changed since this page was opened. Reload it.")
        if revision != task["revision"]:
            raise Conflict("This chart was saved from another tab or window. Reload to see that answer.")
        if _is_locked(store, task):
            raise Conflict("This answer can no longer be changed.")
        if final:
            _check_quotes(store, task["chart"], answer)
            finish(store, task, account.name, answer, account.name)
        else:
            sql = "UPDATE tasks SET draft = ?, draft_basis = ?, revision = revision + 1 WHERE id = ?"
            store.rows(sql, answer.model_dump_json(), basis, number)
        return {"revision": revision + 1, "verdict": form.verdict(answer.items)}


def finish(store: Store, task: Row, reviewer: str, answer: Answer, who: str) -> None:
    form = store.form
    label = form.label(answer)
    store.rows(
        """UPDATE tasks SET reviewer = ?, answer = ?, label = ?, difficult = ?, form_version = ?, chart_version = ?,
        finished = coalesce(finished, ?), draft = NULL, draft_basis = NULL, revision = revision + 1 WHERE id = ?""",
        *(
            reviewer,
            answer.model_dump_json(),
            label,
            answer.difficult,
            form.version,
            task["version"],
            time.time(),
            task["id"],
        ),
    )
    detail = {"task": task["id"], "kind": task["kind"], "reviewer": reviewer, "label": label, "form": form.version}
    store.audit(who, "answer", task["chart"], **detail, records=task["version"], answer=answer.model_dump())


def add_time(store: Store, account: Account, number: int, seconds: float) -> None:
    with store.writing():
        own_task(store, account, number)
        store.rows("UPDATE tasks SET seconds = seconds + ? WHERE id = ? AND label IS NULL", seconds, number)


def notes_of(store: Store, chart: int | None) -> list[dict[str, Any]]:
    document = store.value("SELECT document FROM copies WHERE chart = ?", chart)
    return json.loads(document)["notes"] if document else []


def _check_quotes(store: Store, chart: int, answer: Answer) -> None:
    notes = notes_of(store, chart) if answer.evidence else []
    for each in answer.evidence:
        if not any(
            note["note_id"] == each.note_id and note["text"][each.start : each.end] == each.quote for note in notes
        ):
            raise DataError(f"A quotation for {each.item} is no longer in the notes. Remove it, and select it again.")
