"""`chart2model notes`."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from chart2model.cli import notes_options as shared
from chart2model.cli.notes_score import score
from chart2model.cli.notes_suggest import suggest
from chart2model.cli.notes_timeline import timeline
from chart2model.cli.notes_train import train
from chart2model.cli.records_options import EngineName
from chart2model.errors import counted
from chart2model.tables.settings import ReadSettings

notes_app = Typer(no_args_is_help=True, help="Read clinical notes.")


@notes_app.command()
def mentions(
    notes: shared.Notes,
    terms: Annotated[Path, Option(metavar="FILE", help="One term per line, or a table of concept and term.")],
    out: shared.TableOut,
    lexicon: shared.LexiconFile = None,
    workers: shared.Workers = None,
    engine: EngineName = "local",
) -> None:
    """Find terms, each with its section and whether it is negated, uncertain, past, hypothetical or someone else's."""
    from chart2model.text import write_mentions

    count = write_mentions(notes, terms, out, lexicon=lexicon, workers=workers, engine=engine)
    print(f"Wrote {counted(count, 'mention')} to {out}.")


@notes_app.command()
def measurements(
    notes: shared.Notes,
    out: shared.TableOut,
    measure: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only this one, which may be new, such as lipase. Repeatable.")
    ] = None,
    lexicon: shared.LexiconFile = None,
    workers: shared.Workers = None,
    date_order: shared.DateOrder = None,
) -> None:
    """Read values, with their units and dates, from prose and lab tables."""
    from chart2model.tables.write import write_in_parts
    from chart2model.text.measuring.pipeline import measurement_parts
    from chart2model.text.sources import protect_inputs

    protect_inputs(out, notes, lexicon)
    parts = measurement_parts(notes, measure or (), lexicon, workers, ReadSettings(date_order=date_order))
    print(f"Wrote {counted(write_in_parts(parts, out), 'measurement')} to {out}.")


@notes_app.command()
def dates(
    notes: shared.Notes,
    out: shared.TableOut,
    lexicon: shared.LexiconFile = None,
    workers: shared.Workers = None,
    date_order: shared.DateOrder = None,
) -> None:
    """Read dates: absolute, or relative to the note's."""
    from chart2model.tables.write import write_in_parts
    from chart2model.text.measuring.pipeline import date_parts
    from chart2model.text.sources import protect_inputs

    protect_inputs(out, notes, lexicon)
    parts = date_parts(notes, lexicon, workers, ReadSettings(date_order=date_order))
    print(f"Wrote {counted(write_in_parts(parts, out), 'date')} to {out}.")


@notes_app.command("risk-factors")
def risk_factors(
    notes: shared.Notes,
    out: Annotated[Path, Option(metavar="FILE", help="The table to write, or a new folder for i2b2 XML.")],
    model: Annotated[Path | None, Option(metavar="FILE", help="A model from `notes train`.")] = None,
    lexicon: shared.LexiconFile = None,
    workers: shared.Workers = None,
    date_order: shared.DateOrder = None,
    engine: EngineName = "local",
) -> None:
    """Tag heart-disease risk factors and their times, with the evidence."""
    from chart2model.text import write_risk_factors

    settings = ReadSettings(date_order=date_order)
    count = write_risk_factors(
        notes, out, model=model, lexicon=lexicon, workers=workers, settings=settings, engine=engine
    )
    print(f"Wrote {counted(count, 'file' if out.is_dir() else 'tag')} to {out}.")


for command in (timeline, train, score, suggest):
    notes_app.command()(command)
