"""The command line: parse, call the library, show."""

import gc
import io
import logging
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import NoReturn

from typer import Typer

from chart2model.cli.terminal import PlainStream, plain, print_plainly
from chart2model.errors import UserError
from chart2model.tables.files import STOPS


@cache
def _application() -> Typer:
    from chart2model.cli import evaluation, planning, publishing, records
    from chart2model.cli.commands import app
    from chart2model.cli.notes import notes_app
    from chart2model.cli.review import review_app

    for command in (*evaluation.COMMANDS, publishing.publish, planning.plan, planning.sample_size, records.features):
        app.command()(command)
    app.add_typer(records.records, name="records")
    app.add_typer(notes_app, name="notes")
    app.add_typer(review_app, name="review")
    print_plainly(app)
    return app


def main() -> None:
    # The work is shared out above the matrix library, whose idle threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(200_000)  # the default spends a fifth of start-up sweeping modules that never go away
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a narrow code page must not lose a finished result
    log = logging.getLogger("chart2model")  # what was read and left out; never a patient's data
    log.handlers = [logging.StreamHandler(PlainStream(sys.stderr))]
    log.setLevel(logging.INFO)
    try:
        with _stopping_quietly():
            _application()(prog_name="chart2model")
    except UserError as error:
        _fail(str(error))
    except OSError as error:
        place = f" ({error.filename})" if error.filename else ""
        _fail(f"{error.strerror or error}{place}. Check the free space and the permissions, then run again.")
    except MemoryError:
        _fail("This machine ran out of memory. Use fewer columns or rows, or a larger machine.")
    finally:
        gc.freeze()  # nor need they be swept on the way out


@contextmanager
def _stopping_quietly() -> Iterator[None]:
    """A request to end tidies up as Ctrl-C does. Some libraries turn the interruption into an error of their own."""
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    # Under nohup, a hang-up stays ignored.
    handlers = {each: signal.signal(each, stop) for each in STOPS if signal.getsignal(each) != signal.SIG_IGN}
    try:
        yield
    finally:
        for each, handler in handlers.items():
            signal.signal(each, handler)
        if received:
            sys.exit(128 + received[0])


def _fail(message: str) -> NoReturn:
    print(f"Error: {plain(message)}", file=sys.stderr)
    sys.exit(2)
