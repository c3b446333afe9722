"""Whole studies on synthetic patients. Each leaves an ordinary study folder to copy from."""

from collections.abc import Callable
from importlib.resources import files
from pathlib import Path

from chart2model.errors import UserError, suggestion
from chart2model.study.demo.anaphylaxis import anaphylaxis
from chart2model.study.demo.folder import replacing_earlier_demo
from chart2model.study.demo.short_examples import heart, pancreatitis, table
from chart2model.study.demo.tour import Tour
from chart2model.study.results import Results
from chart2model.tables.files import write_files

EXAMPLES = {"anaphylaxis": anaphylaxis, "pancreatitis": pancreatitis, "heart": heart, "table": table}


def demo(
    out: str | Path = "demo", example: str = "anaphylaxis", *, announce: Callable[[str], object] = print
) -> Results:
    """Runs the "anaphylaxis", "pancreatitis", "heart" or "table" study in `out`, and tells `announce` what it finds."""
    if example not in EXAMPLES:
        raise UserError(
            f'There is no example "{example}".{suggestion(example, list(EXAMPLES))} They are: {", ".join(EXAMPLES)}.'
        )
    with replacing_earlier_demo(Path(out)) as workshop:
        tour = Tour(workshop, Path(out), announce)
        write_files({tour.study: files(__name__).joinpath("studies", f"{example}.toml").read_bytes()})
        announce("Every patient here is synthetic, so these scores say nothing of accuracy on real records.")
        results = EXAMPLES[example](tour)
    announce(f"To start a study of your own, copy {tour.out / tour.study.name}.")
    return results
