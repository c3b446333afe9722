"""A clinical note."""

import datetime
from typing import NamedTuple


class Note(NamedTuple):
    note_id: str
    text: str
    patient_id: str | None = None
    date: datetime.date | None = None
    note_type: str | None = None
