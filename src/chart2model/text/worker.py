"""A worker process. It imports only what its job needs."""

import gc
import os
import signal
import threading
import time
from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

Prepare: TypeAlias = Callable[[], Callable[[Any], Any]]

_jobs: list[Prepare] = []


def start(prepare: Prepare, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides when to stop
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    gc.set_threshold(200_000)
    _jobs.append(prepare)


def run(batch: Any) -> Any:
    return _prepared()(batch)


@cache
def _prepared() -> Callable[[Any], Any]:
    """Not done at the start, where an error in a lexicon would break the pool instead of reaching the user."""
    return _jobs[0]()


def _end_with(parent: int) -> None:
    """If the parent is killed, nothing else would stop this process, which holds notes."""
    while os.name != "posix" or os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)
