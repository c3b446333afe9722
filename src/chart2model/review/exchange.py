"""Reviews done in another tool: the charts that go out, and the answers that come back."""

import re
from dataclasses import dataclass
from typing import Any

from chart2model.errors import DataError
from chart2model.review.form import Answer, Form
from chart2model.review.store import Store
from chart2model.review.tasks import IN_USE, LIVE

RECORD = re.compile(r"C(\d{1,15})(B?)(?:--([12]))?", re.IGNORECASE)  # REDCap's double entry adds the last part
MOST_RETURNED = 200_000  # rows or tasks in one file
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

    @property
    def is_second(self) -> bool:
        found = RECORD.fullmatch(self.record_id or "")
        return bool(found and found[2])

    @property
    def name(self) -> str:
        is_other = self.is_second or (self.record_id or "").endswith("--2")
        return " ".join((self.reviewer or f"imported {1 + is_other}").split())


def basis(form: Form, chart_version: str) -> str:
    """Goes out with each chart, so that an answer to an old form or old records is known when it returns."""
    return f"{form.version}-{chart_version[:6]}"


def outgoing(store: Store) -> list[dict[str, Any]]:
    """The reviews that nobody has taken. They carry no stratum, no score and no answer."""
    form = store.form
    rows = store.rows(
        f"""SELECT chart, kind, patient_id, index_date, version FROM {LIVE}
        WHERE kind IN ('first', 'second') AND reviewer IS NULL AND {IN_USE} ORDER BY chart, kind"""
    )
    return [
        {
            "record_id": f"C{row['chart']}{'B' if row['kind'] == 'second' else ''}",
            "patient_id": row["patient_id"],
            "index_date": row["index_date"],
            "form_version": basis(form, row["version"]),
        }
        for row in rows
    ]


def chart_number(record_id: str | None) -> int | None:
    found = RECORD.fullmatch(record_id or "")
    return int(found[1]) if found else None


def refuse_too_many(count: int, source: str) -> None:
    if count > MOST_RETURNED:
        raise DataError(f"{source} has {count:,} reviews, and the limit is {MOST_RETURNED:,}. Import it in parts.")
