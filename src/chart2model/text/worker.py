"""A worker process. It imports only what its job needs."""

import gc
import signal
from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

from chart2model.text.note import Note

Prepare: TypeAlias = Callable[[], Callable[[list[Note]], Any]]

_jobs: list[Prepare] = []


def start(prepare: Prepare) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides when to stop
    gc.set_threshold(200_000)
    _jobs.append(prepare)


def run(notes: list[Note]) -> Any:
    return _prepared()(notes)


@cache
def _prepared() -> Callable[[list[Note]], Any]:
    """Not done at the start, where an error in a lexicon would break the pool instead of reaching the user."""
    return _jobs[0]()
