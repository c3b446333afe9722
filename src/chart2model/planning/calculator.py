"""Picks the sample size calculation that suits what was given."""

import html
import inspect
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

from chart2model.errors import StudyError
from chart2model.planning import sample_size as development
from chart2model.planning.precision import charts_for_width, validation_sample_size
from chart2model.planning.sample_size import parameters_supported
from chart2model.planning.sizing import SampleSize, within_reason

Kind = Literal["binary", "survival", "continuous", "validation", "charts"]
CALCULATIONS: dict[str, Callable[..., SampleSize]] = {
    "binary": development.binary_sample_size,
    "survival": development.survival_sample_size,
    "continuous": development.continuous_sample_size,
    "validation": validation_sample_size,
    "charts": charts_for_width,
}
CRITERIA = {
    "shrinkage": "To limit shrinkage",
    "optimism": "To limit optimism in R²",
    "overall_risk": "To estimate the overall risk",
    "residual_sd": "To estimate the residual spread",
    "mean": "To estimate the mean",
    "observed_to_expected": "To estimate observed / expected",
    "calibration_slope": "To estimate the calibration slope",
    "c_statistic": "To estimate the c-statistic",
    "ppv": "To estimate PPV",
    "sensitivity": "To estimate sensitivity",
}
SENTENCES = {
    "n": "Sample size needed: {:,}.",
    "events": "Events expected: {:,}.",
    "events_per_parameter": "Events per parameter: {:.1f}.",
    "n_for_10_events_per_parameter": "The older rule of 10 events per parameter would ask for {:,}.",
    "cases": "Cases needed: {:,}.",
    "flagged_charts": "Flagged charts needed: {:,}.",
    "parameters_supported": "Parameters that your sample supports: {:,}.",
    "assumed": "{}",
}


class Calculation(dict[str, Any]):
    """The figures by name, which print and show in a notebook as sentences."""

    def __str__(self) -> str:
        lines = [f"{CRITERIA[name]:36}{size:10,}" for name, size in self.get("criteria", {}).items()]
        return "\n".join(lines + [sentence.format(self[name]) for name, sentence in SENTENCES.items() if name in self])

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"


@within_reason()
def sample_size(kind: Kind = "binary", *, n: int | None = None, **given: float | None) -> Calculation:
    """Given the size `n` in place of `parameters`, says how many parameters it supports.

    >>> sample_size("binary", parameters=24, prevalence=0.174, r2=0.288)["n"]
    662
    """
    if kind not in CALCULATIONS:
        raise StudyError(f"The kinds of sample size are: {', '.join(CALCULATIONS)}.")
    known, values = inspect.signature(CALCULATIONS[kind]).parameters, {k: v for k, v in given.items() if v is not None}
    stand_ins = {"parameters"} if n is not None else set()
    if n is not None and "parameters" not in known:
        values["n"] = n
    needed = [name for name, each in known.items() if each.default is each.empty and name not in {*values, *stand_ins}]
    for problem, names in (("does not use", [name for name in values if name not in known]), ("needs", needed)):
        if names:
            raise StudyError(
                f"sample-size {kind} {problem} {', '.join('--' + each.replace('_', '-') for each in names)}."
            )
    calculate = partial(CALCULATIONS[kind], **values)
    found = calculate().to_dict() if n is None or "parameters" in values else {}
    if n is not None:
        found |= {
            "available": n,
            "parameters_supported": parameters_supported(n, lambda count: calculate(parameters=count)),
        }
    if "parameters" in known and not {"r2", "nagelkerke", "c_statistic"} & {*values}:
        found["assumed"] = "No performance was given, so the model is taken to explain 15% of what it could."
    return Calculation(found)
