"""The commands of stage 1. Each imports what it needs when it runs."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from chart2model.cli import show
from chart2model.cli.options import Json

MODEL, SURVIVAL, CONTINUOUS = "Any model", "survival", "continuous"


def plan(
    study: Annotated[Path, Argument(metavar="STUDY", help="A study file. It needs no data yet.")],
    out: Annotated[Path | None, Option(metavar="FILE", help="Write an HTML page, with the complexity plot.")] = None,
    json: Json = False,
) -> None:
    """Say whether a study is worth doing: go, no-go or revise."""
    from chart2model.study.planning import plan_study

    found = plan_study(study, out)
    if json:
        show.as_json(found.to_dict())
        return
    supply = "" if found.candidates is None else f", from {found.candidates:,} candidates"
    sections = {
        f"Decision: {found.decision}": found.reasons,
        "Ways out": found.ways_out,
        f"Review: {found.charts['needed']:,} charts{supply}, in about {found.hours:,} hours": found.assumptions,
        "Complexity": [
            f"{each.title}: team {each.team or 'not rated'}"
            + (f", evidence {each.records}" if each.records else "")
            + f". {each.evidence}"
            for each in found.sources.values()
        ],
    }
    for heading, lines in sections.items():
        if lines:
            print(heading)
            show.bullets(lines)
            print()
    print(f"Wrote {out}." if out else "For the complexity plot and what the records show, add --out plan.html")


def _number(help: str, panel: str) -> object:
    return Option(help=help, rich_help_panel=panel, metavar="X")


def sample_size(
    kind: Annotated[
        Literal["binary", "survival", "continuous", "validation", "charts"],
        Argument(help="The outcome of a new model; an external validation; or charts for PPV and sensitivity."),
    ] = "binary",
    parameters: Annotated[int | None, Option(help="Candidate parameters.", rich_help_panel=MODEL)] = None,
    n: Annotated[
        int | None, Option("--n", help="A fixed sample: how many does it support?", rich_help_panel=MODEL)
    ] = None,
    prevalence: Annotated[float | None, _number("The share with the outcome.", MODEL)] = None,
    c_statistic: Annotated[float | None, _number("As expected.", MODEL)] = None,
    r2: Annotated[float | None, _number("As expected: Cox and Snell's, or adjusted if continuous.", MODEL)] = None,
    nagelkerke: Annotated[float | None, _number("Nagelkerke's R², as expected.", MODEL)] = None,
    shrinkage: Annotated[float | None, _number("The lowest allowed. By default 0.9.", MODEL)] = None,
    rate: Annotated[float | None, _number("Events per person per unit of time.", SURVIVAL)] = None,
    follow_up: Annotated[float | None, _number("The mean, in that unit.", SURVIVAL)] = None,
    horizon: Annotated[float | None, _number("Of the prediction, in that unit.", SURVIVAL)] = None,
    mean: Annotated[float | None, _number("Of the outcome.", CONTINUOUS)] = None,
    sd: Annotated[float | None, _number("Of the outcome.", CONTINUOUS)] = None,
    lp_mean: Annotated[float | None, _number("Of the linear predictor.", "validation")] = None,
    lp_sd: Annotated[float | None, _number("Of the linear predictor.", "validation")] = None,
    oe_width: Annotated[float | None, _number("Of the interval for O/E. By default 0.2.", "validation")] = None,
    slope_width: Annotated[float | None, _number("For the calibration slope. By default 0.2.", "validation")] = None,
    c_width: Annotated[float | None, _number("For the c-statistic. By default 0.1.", "validation")] = None,
    width: Annotated[float | None, _number("Of the whole 95% interval.", "charts")] = None,
    ppv: Annotated[float | None, _number("As expected.", "charts")] = None,
    sensitivity: Annotated[float | None, _number("As expected. It needs --prevalence.", "charts")] = None,
    json: Json = False,
) -> None:
    """Work out how many patients, or charts, a study needs."""
    given = {name: value for name, value in locals().items() if name != "json"}
    from chart2model.planning.calculator import sample_size as calculate

    found = calculate(**given)
    if json:
        show.as_json(found)
        return
    print(found)
