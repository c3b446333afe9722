"""Groups of options that several commands pass on to the library as keywords."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, Literal

from typer import Option

from chart2model.cli import options as shared
from chart2model.cli import records_options as records
from chart2model.errors import StudyError
from chart2model.tables.settings import DateOrder, ReadSettings

Keywords = dict[str, Any]
FURTHER = "Further questions"


def taking(*groups: Callable[..., Keywords]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Adds each group's parameters to a command's options. The command gets what they return, as `**options`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        own = [each for each in inspect.signature(command).parameters.values() if each.kind != each.VAR_KEYWORD]
        added = {group: inspect.signature(group).parameters for group in groups}

        @wraps(command)
        def call(**given: Any) -> None:
            for group, names in added.items():
                given |= group(**{name: given.pop(name) for name in names})
            command(**given)

        every = [*own, *(each for parameters in added.values() for each in parameters.values())]
        call.__signature__ = inspect.Signature(every)  # type: ignore[attr-defined]
        call.__annotations__ = {each.name: each.annotation for each in every}
        return call

    return decorate


def _given(options: Keywords) -> Keywords:
    return {name: value for name, value in options.items() if value is not None}


def outcome_options(
    event: shared.Event = None,
    time: shared.Time = None,
    horizon: shared.Horizon = None,
    competing: shared.Competing = None,
    censored: shared.Censored = None,
) -> Keywords:
    return _given(locals())


def event_options(
    event: shared.Event = None,
    time: shared.Time = None,
    competing: shared.Competing = None,
    censored: shared.Censored = None,
) -> Keywords:
    """For a command that keeps the model's own horizon."""
    return _given(locals())


def model_options(
    outcome: Annotated[str | None, Option(metavar="COL", help="The outcome, if not named as in the study.")] = None,
    cohort: records.CohortFile = None,
    tailoring: records.TailoringFile = None,
    engine: records.EngineName = "local",
    same_units: shared.SameUnits = None,
) -> Keywords:
    return _given(locals())


def design_options(
    weight: shared.Weight = None,
    stratum: shared.Stratum = None,
    id: shared.Id = None,
    finite_population: shared.FinitePopulation = False,
) -> Keywords:
    return _given(locals())


def reading_options(
    sheet: shared.Sheet = None,
    decimal: shared.DecimalMark = None,
    limits: shared.LimitRule = None,
    missing: shared.Missing = None,
    date_order: Annotated[
        DateOrder | None,
        Option(help="How to read 03/04/2024.", rich_help_panel=shared.READING),
    ] = None,
) -> Keywords:
    marks = tuple(missing or ())
    return {"settings": ReadSettings(sheet=sheet, decimal=decimal, limits=limits, missing=marks, date_order=date_order)}


def _further(metavar: str, text: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=text, rich_help_panel=FURTHER)


Goal = Annotated[
    str | None,
    _further("GOAL", "Choose a threshold: ppv=0.8, sensitivity=0.9, f0.5, f1, f2 or net-benefit=0.1.", "--goal"),
]
By = Annotated[list[str] | None, _further("COL", "Performance in each of its subgroups. Repeatable.")]
Pooling = Annotated[
    Literal["reml-hartung-knapp", "reml", "dersimonian-laird"],
    Option(help="How sites are pooled.", rich_help_panel=FURTHER),
]


def question_options(
    goal: Goal = None,
    need: Annotated[
        list[str] | None, _further("NAME=LEVEL", "A verdict on a need, such as sensitivity=0.7. Repeatable.")
    ] = None,
    prevalence: Annotated[list[float] | None, _further("SHARE", "PPV and NPV at this prevalence. Repeatable.")] = None,
    cut: Annotated[
        list[float] | None, _further("RISK", "A boundary of the risk groups, and of the NRI. Repeatable.")
    ] = None,
    partial_auc: Annotated[
        float | None, _further("SPECIFICITY", "The area where specificity is at least this.")
    ] = None,
    later_study: Annotated[str | None, _further("N,RISK[,RR[,EXPOSED]]", "Bias and power of a planned study.")] = None,
    by: By = None,
    site: Annotated[str | None, _further("COL", "Performance at each site, pooled.")] = None,
    pooling: Pooling = "reml-hartung-knapp",
    date: Annotated[str | None, _further("COL", "Calibration over calendar time, with an alarm.")] = None,
    provider: Annotated[str | None, _further("COL", "Standardised outcome ratios, with a funnel plot.")] = None,
    unreviewed: Annotated[bool, _further("", "Also use the risks of rows with no outcome.", "--unreviewed")] = False,
    intervals: Annotated[
        Literal["default", "wald"],
        Option(help="wald keeps large-sample intervals with few events.", rich_help_panel=FURTHER),
    ] = "default",
) -> Keywords:
    options = _given(locals())
    options["cuts"] = options.pop("cut", [])
    options["needs"] = {
        name.strip(): level for name, _, level in (each.partition("=") for each in options.pop("need", ()))
    }
    if later_study is not None:
        if not 2 <= len(numbers := later_study.split(",")) <= 4:
            raise StudyError(
                "Write --later-study as patients, the risk of the unexposed and the risk ratio: 5000,0.1,2."
            )
        options["later_study"] = dict(zip(("patients", "risk", "risk_ratio", "exposed"), numbers, strict=False))
    return options
