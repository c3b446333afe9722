"""The settings that settle what a table leaves ambiguous."""

from dataclasses import dataclass
from typing import Literal

Decimal = Literal[".", ","]
Limits = Literal["limit", "half", "missing"]
DateOrder = Literal["day-first", "month-first"]


@dataclass(frozen=True)
class ReadSettings:
    """Each is a key under `[data]` in a study file, and an option of the commands that read such cells."""

    sheet: str | None = None
    decimal: Decimal | None = None
    limits: Limits | None = None
    date_order: DateOrder | None = None
    missing: tuple[str, ...] = ()


def setting(key: str, *values: str) -> str:
    """Names a setting both ways that a user may be giving it."""
    choices = " or ".join(f'"{value}"' for value in values)
    return f"Set {key} = {choices} in the study file, or pass --{key.replace('_', '-')}."
