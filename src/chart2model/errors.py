"""The errors that a user can mend. The command line prints them without a traceback and exits with status 2."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(Exception):
    """A mistake whose message names the file, column or key, and the fix."""


class DataError(UserError):
    """The data cannot be read, or cannot support what was asked of them."""


class StudyError(UserError):
    """A study file or an option is wrong."""


class ModelError(UserError):
    """A saved model is damaged, or does not suit the data that it was given."""


class FitError(DataError):
    """No model could be fitted to these rows."""


def suggestion(typed: str, known: Iterable[str]) -> str:
    """A sentence offering the known name closest to a mistyped one, or nothing.

    >>> suggestion("bootstap", ["folds", "bootstrap"])
    ' Did you mean "bootstrap"?'
    """
    by_lower_case = {name.lower(): name for name in known}
    close = get_close_matches(typed[:200].lower(), by_lower_case, n=1)
    return f' Did you mean "{by_lower_case[close[0]]}"?' if close else ""


def counted(count: int, noun: str) -> str:
    """A count with its noun, as in "1 row" and "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
