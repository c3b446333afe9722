"""The commands. Each imports what it needs when it runs, so that `--help` answers at once."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option, Typer

from chart2model.cli import options as shared
from chart2model.cli import records_options as records
from chart2model.cli import show
from chart2model.cli.demo import demo
from chart2model.cli.option_groups import reading_options, taking
from chart2model.errors import UserError, counted
from chart2model.tables.files import write_files
from chart2model.version import __version__

# Typer's own tracebacks can print local variables, which may hold patient data.
app = Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"chart2model {__version__}")
        raise Exit


@app.callback()
def root(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """From health records to a validated clinical risk model."""


app.command()(demo)  # first in the list


@app.command()
@taking(reading_options)
def init(
    data: shared.DataFile,
    out: Annotated[Path, Option(metavar="FILE", help="The study file to write; - prints it.")] = Path("study.toml"),
    outcome: Annotated[str | None, Option(metavar="COL", help="The outcome. Otherwise it is guessed.")] = None,
    event: shared.Event = None,
    time: shared.Time = None,
    horizon: shared.Horizon = None,
    **options: Any,
) -> None:
    """Write a commented study file, made from the data."""
    from chart2model import init

    if out.exists():
        raise UserError(f"{out} already exists, and would be overwritten. Choose another name with --out.")
    text = init(
        data,
        outcome=outcome,
        event=event,
        time=time,
        horizon=horizon,
        folder=out.parent,
        **options,
    )
    if str(out) == "-":
        print(text, end="")
        return
    write_files({out: text.encode()})
    print(f"Wrote {out}. Check its outcome and predictors, then: chart2model run {out} --out results")


@app.command()
def run(
    study: Annotated[Path, Argument(metavar="STUDY", help="A study file.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the report, the model and the results.")],
    seed: Annotated[int | None, Option(min=0, help="In place of the study's own.")] = None,
    workers: Annotated[int | None, Option(min=1, help="Cores to use. The results do not depend on it.")] = None,
    json: shared.Json = False,
    tailoring: records.TailoringFile = None,
    engine: records.EngineName = "local",
) -> None:
    """Fit and validate a study's models, and write the report."""
    from chart2model import run
    from chart2model.study.opening import has_no_labels

    if has_no_labels(study):
        from chart2model.study.unlabelled import run_without_labels

        unlabelled = run_without_labels(study, out, tailoring=tailoring, engine=engine, seed=seed)
        show.unlabelled(unlabelled.to_dict(), json, out)
        return
    with show.progress() as progress:
        results = run(study, out, tailoring=tailoring, engine=engine, seed=seed, workers=workers, progress=progress)
    if json:
        show.as_json(results.to_dict())
    else:
        show.study(results, out)


@app.command()
@taking(reading_options)
def predict(
    model: shared.ModelFile,
    data: shared.DataOrRecords,
    out: Annotated[Path, Option(metavar="FILE", help="The table of risks. Its extension picks the format.")],
    horizon: shared.Horizon = None,
    cohort: records.CohortFile = None,
    tailoring: records.TailoringFile = None,
    engine: records.EngineName = "local",
    same_units: shared.SameUnits = None,
    **options: Any,
) -> None:
    """Give each row its risk, in the input's order."""
    from chart2model import predict

    risks = predict(
        model,
        data,
        out,
        horizon=horizon,
        same_units=same_units or (),
        cohort=cohort,
        tailoring=tailoring,
        engine=engine,
        **options,
    )
    print(f"Wrote the risks of {counted(risks.height, 'row')} to {out}.")
    for column, what in (("imputed", "a missing value"), ("outside_range", "a value outside the model's range")):
        if flagged := risks[column].count():
            print(f'{counted(flagged, "row")} had {what}: see the column "{column}".')
