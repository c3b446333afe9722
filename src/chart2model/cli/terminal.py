"""Keeps a name or a label from a user's file from steering the terminal."""

import re
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import wraps
from typing import Any, TextIO, cast

from typer import Typer

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: str) -> str:
    r"""With each control character spelled out, as JSON and TOML spell it.

    >>> print(plain("age\x1b[2J"))
    age\u001b[2J
    """
    return CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


class PlainStream:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        return self._stream.write(plain(text))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def print_plainly(app: Typer) -> None:
    """For what every command prints. Help keeps its colours."""
    for command in app.registered_commands:
        command.callback = command.callback and _printing_plainly(command.callback)
    for group in app.registered_groups:
        print_plainly(cast(Typer, group.typer_instance))


def _printing_plainly(command: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(command)
    def call(**given: Any) -> None:
        with redirect_stdout(cast(TextIO, PlainStream(sys.stdout))):
            command(**given)
        sys.stdout.flush()  # so that a full disk is reported here, and not on the way out

    return call
