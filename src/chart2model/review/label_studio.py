"""Label Studio's tasks and labelling interface, and its JSON export."""

import json
import re
from collections.abc import Sequence
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from chart2model.errors import DataError
from chart2model.review.exchange import CHOICE_OF, Returned, chart_number
from chart2model.review.form import Answer, Form
from chart2model.review.store import Store
from chart2model.review.tasks import notes_of

FLAGS = ("difficult", "unreviewable")


def _joined(notes: Sequence[dict[str, Any]]) -> tuple[str, list[int]]:
    """The notes as one text, and where each starts in it."""
    text, starts = "", []
    for note in notes:
        text += f"===== {note['date'] or 'No date'} {note['note_type'] or ''} =====\n"
        starts.append(len(text))
        text += note["text"] + "\n\n"
    return text or "This chart has no notes.", starts


def tasks(store: Store, charts: Sequence[dict[str, Any]]) -> bytes:
    made = [
        {"data": each | {"text": _joined(notes_of(store, chart_number(each["record_id"]) or 0))[0]}} for each in charts
    ]
    return json.dumps(made, ensure_ascii=False, indent=1).encode()


def interface(form: Form) -> bytes:
    def header(text: str, size: str) -> None:
        if text:  # a dollar sign would start the name of a field
            SubElement(view, "Header", value=text.replace("$", "\N{FULLWIDTH DOLLAR SIGN}"), size=size)

    def choices(name: str, kind: str, values: Sequence[str]) -> None:
        group = SubElement(view, "Choices", name=name, toName="text", choice=kind, showInline="true")
        group.extend(Element("Choice", value=value) for value in values)

    view = Element("View")
    SubElement(view, "Header", value="Patient $patient_id, index date $index_date")
    header(form.question, "3")
    header(form.guidance, "5")
    for item in form.items:
        header(item.question, "4")
        header(item.guidance, "5")
        choices(item.name, "single", ("Yes", "No", "Cannot tell"))
    choices("difficult", "multiple", FLAGS)
    SubElement(view, "TextArea", name="comment", toName="text", placeholder="Comment")
    SubElement(view, "Labels", name="evidence", toName="text").extend(
        Element("Label", value=name) for name in form.names
    )
    SubElement(view, "Text", name="text", value="$text")
    indent(view)
    return tostring(view, encoding="utf-8")


def read_export(store: Store, text: str, source: str) -> tuple[list[Returned], int]:
    """The reviews, and the number of tasks that have none."""
    found, unanswered, where = [], 0, source
    try:
        for place, task in enumerate(json.loads(text), 1):
            where, data = f"{source}, task {place}", task["data"]
            kept = [each for each in task.get("annotations", []) if not each.get("was_cancelled")]
            unanswered += not kept
            about = {name: data.get(name) for name in ("record_id", "patient_id", "index_date", "form_version")}
            about = {name: None if value is None else str(value) for name, value in about.items()}
            for each in kept:
                by = each["completed_by"]
                name = f"Label Studio {by['id'] if isinstance(by, dict) else by}"
                answer = _answer(store, chart_number(about["record_id"]), each["result"], where)
                found.append(Returned(where, **about, reviewer=name, answer=answer))
    except (ValueError, KeyError, TypeError, AttributeError, IndexError, RecursionError):
        raise DataError(
            f"{where} is not as Label Studio exports our tasks and interface. Export as JSON, and not JSON-MIN. "
            "Nothing was imported."
        ) from None
    return found, unanswered


def _answer(store: Store, chart: int | None, results: list[dict[str, Any]], where: str) -> Answer:
    parts: dict[str, Any] = {"items": {}, "evidence": []}
    for result in results:
        name, value = result.get("from_name"), result.get("value", {})
        if name == "difficult":
            parts |= {flag: flag in value["choices"] for flag in FLAGS}
        elif name == "comment":
            parts["comment"] = "\n".join(value["text"])
        elif name == "evidence" and chart and store.value("SELECT 1 FROM copies WHERE chart = ?", chart):
            place = _place(notes_of(store, chart), value)
            parts["evidence"] += [{"item": item, **place} for item in value["labels"]]
        elif value.get("choices"):
            parts["items"][name] = CHOICE_OF[value["choices"][0].lower()]
    return Answer.parse(parts, where)


def _place(notes: Sequence[dict[str, Any]], span: dict[str, Any]) -> dict[str, Any]:
    """Found by its text, since some versions count offsets in UTF-16 units. One that is in no note keeps its words."""
    text, starts = _joined(notes)
    quote = span.get("text") or text[span["start"] : span["end"]]
    places = [
        (abs(start + found.start() - span.get("start", 0)), note["note_id"], *found.span())
        for note, start in zip(notes, starts, strict=True)
        for found in re.finditer(re.escape(quote), note["text"])
    ]
    _, note_id, first, last = min(places, default=(0, "", 0, 1))
    return {"note_id": note_id, "start": first, "end": last, "quote": quote}
