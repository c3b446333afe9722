"""Answers that were given on another form, or on other records. They count only once the lead has said how."""

from typing import Literal

from chart2model.errors import DataError, counted
from chart2model.review.form import Answer, Form
from chart2model.review.store import COMMAND_LINE, Row, Store
from chart2model.review.tasks import basis_of_answer

Decision = Literal["keep", "relabel", "redo"]


def adopt_form(store: Store, form: Form) -> None:
    with store.writing():
        if store.setting("form") != form.to_json():
            store.set("form", form.to_json())
            store.audit(COMMAND_LINE, "new form", version=form.version, form=form.to_json())


def outdated(store: Store) -> list[Row]:
    return store.rows(
        """SELECT * FROM (
            SELECT tasks.*, version, form_version != ? AS other_form, chart_version IS NOT version AS other_records
            FROM tasks JOIN charts ON charts.id = chart
            WHERE label IS NOT NULL AND kind != 'practice' AND purpose != 'design'
        ) WHERE other_form OR other_records""",
        store.form.version,
    )


def describe(tasks: list[Row]) -> str:
    counts = {
        "on an earlier form": sum(task["other_form"] for task in tasks),
        "on records that have since changed": sum(task["other_records"] for task in tasks),
    }
    return " ".join(f"Answers given {what}: {count:,}." for what, count in counts.items() if count)


def refuse_outdated(store: Store) -> None:
    if tasks := outdated(store):
        raise DataError(
            f"{describe(tasks)} Undo the change, or say what becomes of them, "
            "with: chart2model review changes STUDY --decide keep, relabel or redo"
        )


def decide(store: Store, decision: Decision, who: str) -> int:
    """Keeps the labels as given, derives them anew from the same answers, or sends the charts back."""
    with store.writing():
        tasks, form = outdated(store), store.form
        for task in tasks:
            label = task["label"]
            if decision == "relabel":
                label = _relabelled(form, Answer.model_validate_json(task["answer"]), len(tasks))
            if decision == "redo":
                _reopen(store, task)
            else:
                store.rows(
                    """UPDATE tasks SET label = ?, form_version = ?, chart_version = ?, revision = revision + 1
                    WHERE id = ?""",
                    *(label, form.version, task["version"], task["id"]),
                )
            store.audit(who, decision, task["chart"], task=task["id"], was=task["label"], form=form.version)
    return len(tasks)


def _relabelled(form: Form, answer: Answer, count: int) -> str:
    kept = {name: choice for name, choice in answer.items.items() if name in form.names}
    if len(kept) < len(form.names) and not answer.unreviewable:
        raise DataError(
            f"The form has new items, which the {counted(count, 'answer')} cannot fill. Choose keep or redo."
        )
    return form.label(answer.changed(items=kept, evidence=[]))


def _reopen(store: Store, task: Row) -> None:
    """It goes back to its reviewer with the old answer as a draft, or to the pool if they cannot sign in."""
    if task["kind"] == "adjudication":
        store.rows("DELETE FROM tasks WHERE id = ?", task["id"])
        return
    stays = store.value("SELECT active FROM accounts WHERE name = ?", task["reviewer"])
    kept = (task["reviewer"], task["answer"], basis_of_answer(task)) if stays else (None,) * 3
    store.rows(
        """UPDATE tasks SET reviewer = ?, draft = ?, draft_basis = ?, answer = NULL, label = NULL, difficult = 0,
        finished = NULL, revision = revision + 1 WHERE id = ?""",
        *(*kept, task["id"]),
    )
