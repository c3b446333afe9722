"""The command line: parse, call the library, show."""

import gc
import io
import os
import sys

from chart2model.errors import UserError


def main() -> None:
    # The work is shared out above the matrix library, whose idle threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(200_000)  # the default spends a fifth of start-up sweeping modules that never go away
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a narrow code page must not lose a finished result
    from chart2model.cli.commands import app

    try:
        app(prog_name="chart2model")
    except UserError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()  # nor need they be swept on the way out
