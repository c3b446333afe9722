"""Label Studio's tasks and labelling interface, and its JSON export."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from chart2model.errors import DataError
from chart2model.review.exchange import CHOICE_OF, Returned, chart_number, refuse_too_many
from chart2model.review.form import LONGEST_QUOTE, Answer, Form
from chart2model.review.sheets import FLAGS
from chart2model.review.store import Store
from chart2model.review.tasks import notes_of
from chart2model.tables.documents import read_json
from chart2model.tables.read import MEGABYTE

LARGEST_EXPORT = 1000 * MEGABYTE
Notes = Sequence[dict[str, Any]]
KEEP_SPACES = "[class*=richtext] { white-space: pre-wrap; }"  # or the tables in a note lose their columns


def _joined(notes: Notes) -> tuple[str, list[int]]:
    """The notes as one text, and where each starts in it."""
    text, starts = "", []
    for note in notes:
        text += f"===== {note['date'] or 'No date'} {note['note_type'] or ''} =====\n"
        starts.append(len(text))
        text += note["text"] + "\n\n"
    return text or "This chart has no notes.", starts


def tasks(store: Store, charts: Sequence[dict[str, Any]]) -> bytes:
    made = [{"data": each | {"text": _joined(notes_of(store, chart_number(each["record_id"])))[0]}} for each in charts]
    return json.dumps(made, ensure_ascii=False, indent=1).encode()


def interface(form: Form) -> bytes:
    def header(text: str, size: str) -> None:
        if text:  # a dollar sign would start the name of a field
            SubElement(view, "Header", value=text.replace("$", "$\N{WORD JOINER}"), size=size)

    def choices(name: str, kind: str, values: Sequence[str]) -> None:
        group = SubElement(view, "Choices", name=name, toName="text", choice=kind, showInline="true")
        group.extend(Element("Choice", value=value) for value in values)

    view = Element("View")
    SubElement(view, "Style").text = KEEP_SPACES
    SubElement(view, "Header", value="Patient $patient_id, index date $index_date")
    header(form.question, "3")
    header(form.guidance, "5")
    for item in form.items:
        header(item.question, "4")
        header(item.guidance, "5")
        choices(item.name, "single", ("Yes", "No", "Cannot tell"))
    choices("difficult", "multiple", list(FLAGS))
    SubElement(view, "TextArea", name="comment", toName="text", placeholder="Comment")
    SubElement(view, "Labels", name="evidence", toName="text").extend(
        Element("Label", value=name) for name in form.names
    )
    SubElement(view, "Text", name="text", value="$text")
    indent(view)
    return tostring(view, encoding="utf-8")


def read_export(store: Store, path: Path, reviewer: str | None) -> tuple[list[Returned], int]:
    """The reviews, and the number of tasks that have none. `reviewer` names a file's only annotator."""
    found, unanswered, where = [], 0, path.name
    exported = read_json(path, LARGEST_EXPORT)
    try:
        exported = [exported] if isinstance(exported, dict) else exported
        refuse_too_many(len(exported), path.name)
        for place, task in enumerate(exported, 1):
            where, data = f"{path.name}, task {place}", task["data"]
            kept = [each for each in task.get("annotations", []) if each["result"] and not each.get("was_cancelled")]
            unanswered += not kept
            about = {name: data.get(name) for name in ("record_id", "patient_id", "index_date", "form_version")}
            about = {name: None if value is None else str(value) for name, value in about.items()}
            notes = cache(partial(notes_of, store, chart_number(about["record_id"])))
            for each in kept:
                by = each["completed_by"]
                name = f"Label Studio {int(by['id'] if isinstance(by, dict) else by)}"
                found.append(Returned(where, **about, reviewer=name, answer=_answer(each["result"], notes, where)))
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError):
        raise DataError(
            f"{where} is not as Label Studio exports our tasks and interface. Export as JSON, and not JSON-MIN. "
            "Nothing was imported."
        ) from None
    if reviewer and len({each.reviewer for each in found}) == 1:
        found = [replace(each, reviewer=reviewer) for each in found]
    return found, unanswered


def _answer(results: list[dict[str, Any]], notes: Callable[[], Notes], where: str) -> Answer:
    parts: dict[str, Any] = {"items": {}, "evidence": []}
    for result in results:
        name, value = result.get("from_name"), result.get("value", {})
        if name == "difficult":
            parts |= {flag: flag in value["choices"] for flag in FLAGS}
        elif name == "comment":
            parts["comment"] = "\n".join(value["text"])
        elif name == "evidence":
            place = _place(notes(), value)
            parts["evidence"] += [{"item": item, **place} for item in value["labels"]]
        elif value.get("choices"):
            [choice] = value["choices"]
            parts["items"][name] = CHOICE_OF[choice.lower()]
    return Answer.parse(parts, where)


def _place(notes: Notes, span: dict[str, Any]) -> dict[str, Any]:
    """Found by its words: some versions count offsets in UTF-16 units, and its text has other spaces and line ends.

    One that is in no note keeps its words.
    """
    text, starts = _joined(notes)
    quote = (span.get("text") or text[span["start"] : span["end"]])[:LONGEST_QUOTE]
    words = [quote] if quote.strip() and quote in text else quote.replace("\\n", " ").split()
    places = [
        (abs(start + at - int(span.get("start", 0))), note["note_id"], at, found[:LONGEST_QUOTE])
        for note, start in zip(notes, starts, strict=True)
        if words and words[0] in note["text"]
        for at, found in _occurrences(words, note["text"])
    ]
    _, note_id, first, quote = min(places, default=(0, "", 0, quote))
    return {"note_id": note_id, "start": first, "end": first + max(len(quote), 1), "quote": quote}


def _occurrences(words: Sequence[str], text: str) -> Iterator[tuple[int, str]]:
    if len(words) > 1:
        yield from ((found.start(), found[0]) for found in re.finditer(r"\s+".join(map(re.escape, words)), text))
        return
    at = -1  # the usual case, in which compiling a pattern would take most of an import's time
    while (at := text.find(words[0], at + 1)) >= 0:
        yield at, words[0]
