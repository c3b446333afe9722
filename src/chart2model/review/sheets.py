"""A spreadsheet, or REDCap's records and data dictionary: a row for each review, and a column for each item."""

import html
from collections.abc import Sequence
from typing import Any

import polars as pl

from chart2model.errors import DataError
from chart2model.records import cells
from chart2model.review.exchange import CHOICE_OF, Returned
from chart2model.review.form import Answer, Form
from chart2model.tables.table import Table

INSTRUMENT = "chart_review"
ABOUT = ("record_id", "patient_id", "index_date", "form_version", "reviewer")
FLAGS = {"difficult": "This chart was difficult", "unreviewable": "This chart cannot be reviewed"}
ADVICE = "Write yes, no or cannot tell (or 1, 0 or 9). Nothing was imported."
DICTIONARY = (
    "Variable / Field Name",
    "Form Name",
    "Section Header",
    "Field Type",
    "Field Label",
    "Choices, Calculations, OR Slider Labels",
    "Field Note",
    "Text Validation Type OR Show Slider Number",
    "Text Validation Min",
    "Text Validation Max",
    "Identifier?",
    "Branching Logic (Show field only if...)",
    "Required Field?",
    "Custom Alignment",
    "Question Number (surveys only)",
    "Matrix Group Name",
    "Matrix Ranking?",
    "Field Annotation",
)


def blank_sheet(form: Form, charts: Sequence[dict[str, Any]]) -> pl.DataFrame:
    return pl.DataFrame(charts, dict.fromkeys((*ABOUT, *form.names, *FLAGS, "comment"), pl.String))


def redcap_dictionary(form: Form) -> pl.DataFrame:
    def field(name: str, kind: str, label: str, **more: str) -> list[str | None]:
        places = {"header": 2, "choices": 5, "note": 6, "validation": 7, "identifier": 10, "annotation": 17}
        row = {0: name, 1: INSTRUMENT, 3: kind, 4: label} | {places[key]: text for key, text in more.items()}
        # REDCap shows labels as HTML. The space keeps an action tag from looking like a formula.
        return [html.escape(row.get(place, ""), quote=False) or None for place in range(len(DICTIONARY))]

    choices, fixed = "1, Yes | 0, No | 9, Cannot tell", " @READONLY"
    heading = f"{form.question} {form.guidance}".strip()
    rows = [
        field("record_id", "text", "record_id"),
        field("patient_id", "text", "patient_id", identifier="y", annotation=fixed),
        field("index_date", "text", "index_date", identifier="y", annotation=fixed, validation="date_ymd"),
        field("form_version", "text", "form_version", annotation=fixed),
        field("reviewer", "text", "reviewer", note="Your name, spelled the same way each time"),
        *(
            field(
                item.name, "radio", item.question, choices=choices, note=item.guidance, header="" if place else heading
            )
            for place, item in enumerate(form.items)
        ),
        *(field(name, "yesno", label) for name, label in FLAGS.items()),
        field("comment", "notes", "comment"),
    ]
    return pl.DataFrame(rows, dict.fromkeys(DICTIONARY, pl.String), orient="row")


def read_sheet(table: Table, form: Form) -> tuple[list[Returned], int]:
    """The finished reviews, and the number of rows that were not. REDCap's may hold codes or labels."""

    def optional(*names: str) -> pl.Series:
        name = next((name for name in names if table.has(name)), None)
        return (
            table.text(name, keep=tuple(CHOICE_OF))
            if name
            else pl.repeat(None, len(table), dtype=pl.String, eager=True)
        )

    def choices(*names: str) -> list[Any]:
        text = optional(*names).str.to_lowercase()
        table.refuse(names[0], text.is_not_null() & ~text.is_in(list(CHOICE_OF)), "an unknown answer", ADVICE)
        return [CHOICE_OF.get(cell) for cell in text]

    if not (table.has("record_id") or table.has("patient_id")):
        raise DataError(f"{table.source} has neither record_id nor patient_id. Start from: chart2model review export")
    for item in form.items:
        if not table.has(item.question):
            table.column(item.name)  # says that it is missing
    items = {item.name: choices(item.name, item.question) for item in form.items}
    flags = {name: choices(name, label) for name, label in FLAGS.items()}
    about, comments = {name: optional(name) for name in ABOUT}, optional("comment")
    if table.has("index_date") and not about["record_id"].str.contains(r"^[Cc]\d").fill_null(False).all():
        about["index_date"] = cells.dates(table, "index_date").cast(pl.String)
    complete = optional(f"{INSTRUMENT}_complete", "Complete?").str.to_lowercase()
    found = []
    for row, number in enumerate(table.row_numbers):
        given = {name: own[row] for name, own in items.items() if own[row]}
        ticked = {name: own[row] == "yes" for name, own in flags.items()}
        if (given or ticked["unreviewable"]) and complete[row] in (None, "2", "complete"):
            where = f"{table.source}, row {number}"
            answer = Answer.parse({"items": given, "comment": comments[row] or "", **ticked}, where)
            found.append(Returned(where, **{name: own[row] for name, own in about.items()}, answer=answer))
    return found, len(table) - len(found)
