"""The command line: parse, call the library, show."""

import gc
import io
import logging
import os
import sys
from functools import cache
from typing import TYPE_CHECKING

from chart2model.errors import UserError

if TYPE_CHECKING:
    from typer import Typer


@cache
def _application() -> "Typer":
    from chart2model.cli import evaluation, planning, publishing, records
    from chart2model.cli.commands import app
    from chart2model.cli.notes import notes_app
    from chart2model.cli.review import review_app

    for command in (*evaluation.COMMANDS, publishing.publish, planning.plan, planning.sample_size, records.features):
        app.command()(command)
    app.add_typer(records.records, name="records")
    app.add_typer(notes_app, name="notes")
    app.add_typer(review_app, name="review")
    return app


def main() -> None:
    # The work is shared out above the matrix library, whose idle threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(200_000)  # the default spends a fifth of start-up sweeping modules that never go away
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a narrow code page must not lose a finished result
    log = logging.getLogger("chart2model")  # what was read and left out; never a patient's data
    log.handlers = [logging.StreamHandler(sys.stderr)]
    log.setLevel(logging.INFO)
    try:
        _application()(prog_name="chart2model")
    except UserError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()  # nor need they be swept on the way out
