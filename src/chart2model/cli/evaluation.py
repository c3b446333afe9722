"""The commands of stage 5: does it work here?"""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from chart2model.cli import option_groups as groups
from chart2model.cli import options as shared
from chart2model.cli import show
from chart2model.cli.option_groups import (
    design_options,
    model_options,
    outcome_options,
    question_options,
    reading_options,
    taking,
)
from chart2model.errors import counted
from chart2model.tables.files import refuse_to_overwrite


@taking(model_options, outcome_options, question_options, design_options, reading_options)
def validate(
    model: shared.ModelFile,
    data: shared.DataOrRecords,
    threshold: shared.Thresholds = None,
    beta: shared.Beta = 1,
    json: shared.Json = False,
    report: shared.ReportFile = None,
    **options: Any,
) -> None:
    """Measure a saved or published model on new patients."""
    from chart2model import validate

    inputs = [data, model, options.get("cohort"), options.get("tailoring")]
    show.evaluation(
        validate(model, data, thresholds=threshold, beta=beta, **options), json, report, "External validation", inputs
    )


@taking(outcome_options, question_options, design_options, reading_options)
def evaluate(
    data: shared.DataFile,
    outcome: Annotated[str, Option(metavar="COL", help="What happened: yes or no.")],
    risk: Annotated[str, Option(metavar="COL", help="The predicted probability.")],
    against: Annotated[str | None, Option(metavar="COL", help="Other risks to compare with.")] = None,
    threshold: shared.Thresholds = None,
    beta: shared.Beta = 1,
    fitted_here: Annotated[
        bool, Option("--fitted-here", help="The model was fitted to these rows: Hosmer-Lemeshow loses 2 df.")
    ] = False,
    json: shared.Json = False,
    report: shared.ReportFile = None,
    **options: Any,
) -> None:
    """Measure a column of predicted risks."""
    from chart2model import evaluate

    found = evaluate(
        data, outcome, risk, against=against, thresholds=threshold, beta=beta, fitted_here=fitted_here, **options
    )
    show.evaluation(found, json, report, f"Performance of {risk}", [data])


@taking(model_options, outcome_options, design_options, reading_options)
def update(
    model: shared.ModelFile,
    data: shared.DataOrRecords,
    out: Annotated[Path, Option(metavar="MODEL", help="The updated model to write.")],
    method: Annotated[
        Literal["auto", "intercept", "slope", "refit", "lecture-intercept", "lecture-slope"],
        Option(help="auto picks by the closed test, and may keep the original."),
    ] = "auto",
    add: Annotated[list[str] | None, Option(metavar="COL", help="A new predictor. Repeatable.")] = None,
    date: Annotated[str | None, Option(metavar="COL", help="Judge the update on the latest rows.")] = None,
    goal: groups.Goal = None,
    threshold: Annotated[float | None, Option(metavar="RISK", help="In place of the old one, remapped.")] = None,
    seed: Annotated[int, Option(min=0, help="For the folds.")] = 1,
    json: shared.Json = False,
    report: shared.ReportFile = None,
    **options: Any,
) -> None:
    """Recalibrate or refit a model on new patients."""
    from chart2model import update

    inputs = [data, model, options.get("cohort"), options.get("tailoring")]
    if report:
        refuse_to_overwrite(report, out, *inputs)
    updated = update(
        model, data, method, out, add=add or (), date=date, goal=goal, threshold=threshold, seed=seed, **options
    )
    show.result(updated, updated.to_dict, json, report, inputs, f"Wrote the model to {out}.")


@taking(design_options, reading_options)
def compare(
    data: shared.DataFile,
    reference: Annotated[str, Option(metavar="COL", help="What was abstracted by hand.")],
    extracted: Annotated[str, Option(metavar="COL", help="What the algorithm gave.")],
    tolerance: Annotated[
        float | None, Option(min=0, help="Dates agree within so many days; numbers, within so much.")
    ] = None,
    score: Annotated[bool, Option("--score", help="The extracted column is a score: cut it where F1 is best.")] = False,
    event: shared.Event = None,
    by: groups.By = None,
    disagreements: Annotated[
        Path | None, Option(metavar="FILE", help="Write the rows that differ, for review.")
    ] = None,
    json: shared.Json = False,
    report: shared.ReportFile = None,
    **options: Any,
) -> None:
    """Measure an extracted variable against an abstracted one."""
    from chart2model import compare
    from chart2model.tables.write import write_table

    found, closing = (
        compare(data, reference, extracted, tolerance=tolerance, score=score, event=event, by=by or (), **options),
        "",
    )
    if disagreements:
        refuse_to_overwrite(disagreements, data, report)
        write_table(found.disagreements, disagreements)
        closing = f"Wrote {counted(found.disagreements.height, 'disagreement')} to {disagreements}."
    show.result(found, found.to_dict, json, report, [data], closing)


def pool(
    results: Annotated[
        list[Path], Argument(metavar="RESULTS...", help="Each site's results.json, or `validate --json` output.")
    ],
    pooling: groups.Pooling = "reml-hartung-knapp",
    json: shared.Json = False,
    report: shared.ReportFile = None,
) -> None:
    """Pool the results of sites that cannot share their rows."""
    from chart2model import pool_results

    sites = pool_results(results, pooling)
    show.result(sites, lambda: sites.to_json(shareable=False), json, report, results)


@taking(reading_options)
def providers(
    data: shared.DataFile,
    provider: Annotated[str, Option(metavar="COL", help="The provider's name.")],
    observed: Annotated[str, Option(metavar="COL", help="Its number of events.")],
    expected: Annotated[str, Option(metavar="COL", help="The sum of its patients' risks.")],
    json: shared.Json = False,
    report: shared.ReportFile = None,
    **options: Any,
) -> None:
    """Compare providers, from observed and expected totals. With a row per patient, use evaluate --provider."""
    from chart2model import provider_ratios

    found = provider_ratios(data, observed, expected, provider, **options)
    show.result(found, lambda: found.to_json(shareable=False), json, report, [data])


def _counts(text: str) -> Any:
    return Option(metavar="K/N", help=f"{text} Twice for two groups: the unexposed, then the exposed.")


def correct(
    flagged: Annotated[list[str], _counts("Patients that the algorithm flagged, out of all.")],
    sensitivity: Annotated[list[str] | None, _counts("Cases flagged in the validation, out of all cases.")] = None,
    specificity: Annotated[list[str] | None, _counts("Non-cases not flagged, out of all non-cases.")] = None,
    ppv: Annotated[list[str] | None, _counts("Cases among the flagged charts reviewed.")] = None,
    npv: Annotated[list[str] | None, _counts("Non-cases among the unflagged charts reviewed.")] = None,
    json: shared.Json = False,
    report: shared.ReportFile = None,
) -> None:
    """Correct a prevalence, or an exposure's effect, for an algorithm's errors."""
    from chart2model import correct
    from chart2model.metrics.corrections import Share

    given = {"sensitivity": sensitivity, "specificity": specificity, "ppv": ppv, "npv": npv}
    rates: dict[str, Any] = {name: list(map(Share.parse, texts or ())) for name, texts in given.items()}
    found = correct(list(map(Share.parse, flagged)), **rates)
    show.result(found, found.to_dict, json, report, [])


COMMANDS = (validate, evaluate, update, compare, pool, providers, correct)
