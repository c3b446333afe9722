"""One page that works out a patient's risk in the browser."""

from typing import Any

from scipy.special import stdtrit

from chart2model.metrics.metric import Z
from chart2model.models.model import Model
from chart2model.models.predictors import UNBOUNDED
from chart2model.models.regression.parameters import LinearParameters, LinearPredictor
from chart2model.models.rule import NO_NUMBER
from chart2model.report.pages import render_page
from chart2model.report.publishing.card import predicts, who_for
from chart2model.report.publishing.program import Expression, NotPossible, weighted_sum
from chart2model.report.publishing.scope import Outputs, Scope
from chart2model.report.publishing.translation import predictions

MOST_INPUTS = 60


def calculator(model: Model) -> str:
    if len(model.predictors) > MOST_INPUTS:
        raise NotPossible(f"the model has more than {MOST_INPUTS} inputs")
    scope = Scope.of(model)
    outputs, limits = _with_limits(model, scope)
    program: dict[str, Any] = {"outputs": outputs, "limits": limits}
    program |= {"steps": scope.program.steps, "isRisk": model.outcome.type != "continuous"}
    program |= {"levels": model.outcome.levels, "threshold": model.threshold, "typical": _typical(model)}
    return render_page(
        "calculator.html",
        {},
        False,
        model=model,
        program=program,
        unbounded=UNBOUNDED,
        predicts=predicts(model),
        who_for=who_for(model),
    ).html


def _with_limits(model: Model, scope: Scope) -> tuple[Outputs, Outputs]:
    """With a saved covariance, a 95% confidence interval for a risk, or prediction interval for a measurement."""
    equation = model.parameters
    if not isinstance(equation, LinearPredictor) or model.outcome.levels:
        return predictions(model, scope), []
    x = [1.0, *map(scope.program.let, scope.imputed(model).design(equation))]
    linear, margin = scope.program.let(weighted_sum(equation.estimates.tolist(), x)), _margin(equation, x, scope)
    limits = [] if margin is None else [scope.respond(equation, [sign, linear, margin])[0] for sign in "-+"]
    return scope.respond(equation, linear), limits


def _margin(equation: LinearPredictor, x: list[Expression], scope: Scope) -> Expression | None:
    if not equation.covariance:
        same_for_all = equation.margin({}, {}, 1)
        return None if same_for_all is None else float(same_for_all[0])
    parts = [["*", own, weighted_sum(row, x)] for own, row in zip(x, equation.covariance, strict=True)]
    noise, reach = 0.0, Z
    if isinstance(equation, LinearParameters) and equation.sigma is not None:
        noise, reach = equation.sigma**2, float(stdtrit(equation.df, 0.975))
    return scope.program.let(["*", reach, ["power", scope.program.at_least(["+", noise, *parts], 0.0), 0.5]])


def _typical(model: Model) -> list[float]:
    """A rule's fill is a mark for a gap, and no patient's value."""
    return [each.typical if model.fill[each.name] == NO_NUMBER else model.fill[each.name] for each in model.predictors]
