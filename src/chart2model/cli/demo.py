"""The command that shows the others at work."""

import logging
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from typer import Option


def demo(
    out: Annotated[Path, Option(metavar="DIR", help="The folder to make.")] = Path("demo"),
    example: Annotated[
        Literal["anaphylaxis", "pancreatitis", "heart", "table"],
        Option(help="All five stages and a second hospital; a rule; a Cox model from notes; or a study of one table."),
    ] = "anaphylaxis",
) -> None:
    """Run a whole study on synthetic patients."""
    from chart2model import demo

    logging.getLogger("chart2model").setLevel(logging.ERROR)  # each step would say again what it read
    demo(out, example, announce=partial(print, flush=True))
