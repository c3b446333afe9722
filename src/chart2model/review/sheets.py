"""A spreadsheet, or REDCap's records and data dictionary: a row for each review, and a column for each item."""

import html
import logging
import re
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from chart2model.errors import DataError, counted
from chart2model.records import cells
from chart2model.review.exchange import CHOICE_OF, Returned, chart_number, refuse_too_many
from chart2model.review.form import Answer, Form
from chart2model.tables.header import with_expected_names
from chart2model.tables.labels import label_key
from chart2model.tables.table import Table

log = logging.getLogger(__name__)

INSTRUMENT = "chart_review"
STATUS = f"{INSTRUMENT}_complete"
ABOUT = ("record_id", "patient_id", "index_date", "form_version", "reviewer")
FLAGS = {"difficult": "This chart was difficult", "unreviewable": "This chart cannot be reviewed"}
COMPLETE = {"0": False, "incomplete": False, "1": False, "unverified": False, "2": True, "complete": True}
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


def _as_redcap_text(text: str) -> str:
    """REDCap shows labels as HTML, in which a first character that would start a formula can be spelled out."""
    return re.sub(r"^[=+\-@]", lambda sign: f"&#{ord(sign[0])};", html.escape(text, quote=False))


def redcap_dictionary(form: Form) -> pl.DataFrame:
    def field(name: str, kind: str, label: str, **more: str) -> list[str | None]:
        places = {"header": 2, "choices": 5, "note": 6, "validation": 7, "identifier": 10, "annotation": 17}
        row = {0: name, 1: INSTRUMENT, 3: kind, 4: label} | {places[key]: text for key, text in more.items()}
        return [_as_redcap_text(row.get(place, "")) or None for place in range(len(DICTIONARY))]

    choices, fixed = "1, Yes | 0, No | 9, Cannot tell", " @READONLY"  # the space keeps it from looking like a formula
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


def read_sheet(table: Table, form: Form, reviewer: str | None) -> tuple[list[Returned], int]:
    """The finished reviews, and the number of rows that were not. REDCap's may hold codes or labels."""
    refuse_too_many(len(table), table.source)
    table = with_expected_names(table, [*ABOUT, *form.names, STATUS])
    if not (table.has("record_id") or table.has("patient_id")):
        raise DataError(f"{table.source} has neither record_id nor patient_id. Start from: chart2model review export")
    items = {}
    for item in form.items:
        headings = (item.name, item.question, _as_redcap_text(item.question), item.question.replace('"', "'"))
        if not any(map(table.has, headings)):
            table.column(item.name)  # says that it is missing
        items[item.name] = _coded(table, headings, CHOICE_OF, ADVICE)
    flags = {name: _coded(table, (name, label), CHOICE_OF, ADVICE) for name, label in FLAGS.items()}
    complete = _coded(table, (STATUS, "Complete?"), COMPLETE, "REDCap writes 0, 1 or 2.")
    about, comments = {name: _cells(table, [name]) for name in ABOUT}, _cells(table, ["comment"])
    about["reviewer"] = [name or reviewer for name in about["reviewer"]]
    answers = {}
    for row in range(len(table)):
        given = {name: own[row] for name, own in items.items() if own[row]}
        ticked = {name: own[row] == "yes" for name, own in flags.items()}
        if given or ticked["unreviewable"]:
            answers[row] = {"items": given, "comment": comments[row] or "", **ticked}
    finished = [row for row in answers if complete[row] is not False]
    if unmarked := len(answers) - len(finished):
        log.warning(f"Passed over {counted(unmarked, 'answered row')} that REDCap does not mark as complete.")
    # A spreadsheet may have rewritten ids and dates, so they are read strictly only where there is no record_id.
    keyed = [row for row in finished if not chart_number(about["record_id"][row])]
    rows = table.filter(pl.int_range(len(table), eager=True).is_in(keyed))
    for name, read in (("patient_id", cells.ids), ("index_date", cells.dates)):
        if keyed and table.has(name):
            for row, cell in zip(keyed, read(rows, name).cast(pl.String), strict=True):
                about[name][row] = cell
    found, numbers = [], table.row_numbers.to_list()
    for row in finished:
        where, own = f"{table.source}, row {numbers[row]}", {name: each[row] for name, each in about.items()}
        found.append(Returned(where, **own, answer=Answer.parse(answers[row], where)))
    return found, len(table) - len(found)


def _cells(table: Table, headings: Sequence[str]) -> list[str | None]:
    """Of the first of these columns that the table has."""
    name = next(filter(table.has, headings), None)
    return table.text(name, keep=tuple(CHOICE_OF)).to_list() if name else [None] * len(table)


def _coded(table: Table, headings: Sequence[str], codes: Mapping[str, Any], advice: str) -> list[Any]:
    given = _cells(table, headings)
    meaning = {cell: codes.get(label_key(cell)) for cell in set(given) if cell}
    unknown = pl.Series([meaning.get(cell or "", "") is None for cell in given])
    table.refuse(headings[0], unknown, "an unknown answer", advice)
    return [meaning.get(cell or "") for cell in given]
