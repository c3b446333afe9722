"""Translates each kind of model into a program. Tests hold the two to the same predictions."""

from functools import singledispatch

import numpy as np

from chart2model.features.conditions import parse_condition
from chart2model.models.baseline_hazard import Baseline
from chart2model.models.column import Column
from chart2model.models.equation import EquationParameters, Factor
from chart2model.models.learners.networks import FURTHEST, NetworkParameters
from chart2model.models.learners.phenorm import PheNormParameters
from chart2model.models.learners.stacking import TRIMMED
from chart2model.models.learners.super_learner import EnsembleParameters
from chart2model.models.learners.trees import TreeParameters
from chart2model.models.model import Parameters, Part
from chart2model.models.predictors import Number
from chart2model.models.recalibrated import SUREST, RecalibratedLevels, RecalibratedParameters
from chart2model.models.regression.parameters import (
    LinearPredictor,
    MultinomialParameters,
)
from chart2model.models.rule import NO_NUMBER, Logic, RuleParameters
from chart2model.models.rule_results import MET, UNDETERMINED
from chart2model.models.strata import StrataParameters
from chart2model.report.publishing.program import Expression, NotPossible, indicator, stepwise, weighted_sum
from chart2model.report.publishing.scope import Outputs, Scope


def predictions(part: Part, scope: Scope) -> Outputs:
    outputs = translate(part.parameters, scope if part.parameters.takes_gaps else scope.imputed(part))
    return list(map(scope.program.let, outputs))


@singledispatch
def translate(parameters: Parameters, scope: Scope) -> Outputs:
    raise NotPossible(f'the method "{parameters.method}" cannot be written out')


@translate.register
def _regression(parameters: LinearPredictor, scope: Scope) -> Outputs:
    return scope.respond(parameters, scope.linear(parameters))


@translate.register
def _multinomial(parameters: MultinomialParameters, scope: Scope) -> Outputs:
    return scope.program.softmax([0.0, *map(scope.linear, parameters.equations.values())])


@translate.register
def _equation(parameters: EquationParameters, scope: Scope) -> Outputs:
    def factor(each: Factor) -> Expression:
        value = scope.values[each.name]
        forms: dict[str, Expression] = {"": value, "log": ["ln", value], "^": ["power", value, each.operand]}
        return forms.get(each.operation, indicator(each.operation, value, each.operand))

    terms, link = parameters.terms, parameters.link
    total = weighted_sum([term.coefficient for term in terms], [["*", *map(factor, term.factors)] for term in terms])
    if parameters.risks:
        starts, risks = zip(*sorted(parameters.risks), strict=True)
        return [stepwise(scope.program.let(["+", total, 1e-9]), starts[1:], risks)]
    per_point = 1.0 if parameters.per_point is None else parameters.per_point
    return scope.respond(link, weighted_sum([per_point], [total], link.intercept))


@translate.register
def _trees(parameters: TreeParameters, scope: Scope) -> Outputs:
    columns = list(map(scope.program.let, scope.columns(parameters.predictors)))

    def node(place: int) -> Expression:
        left, number = parameters.left[place], parameters.number[place]
        return ["if", [">", columns[parameters.column[place]], number], node(left + 1), node(left)] if left else number

    total = scope.program.let(["+", *map(node, parameters.roots), parameters.intercept])
    if isinstance(parameters.link, Baseline):
        return [scope.by_horizon(parameters.link, total)]
    return [scope.program.expit(total) if parameters.link == "logit" else total]


@translate.register
def _network(parameters: NetworkParameters, scope: Scope) -> Outputs:
    program = scope.program
    given = zip(scope.columns(parameters.predictors), parameters.centres, parameters.scales, strict=True)
    signal = [program.clip(["/", ["-", value, centre], scale], -FURTHEST, FURTHEST) for value, centre, scale in given]
    for layer in parameters.layers:
        signal = [
            weighted_sum([row[unit] for row in layer.weights], signal, bias) for unit, bias in enumerate(layer.biases)
        ]
        if layer.activation == "expit":
            signal = list(map(program.expit, signal))
        else:
            signal = [program.let(each if layer.activation == "none" else [layer.activation, each]) for each in signal]
    return signal[:1]


@translate.register
def _ensemble(parameters: EnsembleParameters, scope: Scope) -> Outputs:
    each = [predictions(part, scope)[0] for part in parameters.parts]
    if parameters.scale == "plain":
        return [weighted_sum(parameters.weights, each)]
    return [scope.program.expit(weighted_sum(parameters.weights, [scope.program.logit(own, TRIMMED) for own in each]))]


@translate.register
def _strata(parameters: StrataParameters, scope: Scope) -> Outputs:
    value = scope.filled({parameters.by: parameters.typical}).values[parameters.by]
    starts = parameters.cuts or range(1, len(parameters.parts))
    return [
        stepwise(value, starts, each)
        for each in zip(*(predictions(part, scope) for part in parameters.parts), strict=True)
    ]


@translate.register
def _recalibrated(parameters: RecalibratedParameters, scope: Scope) -> Outputs:
    [inner], program = predictions(parameters.inner, scope), scope.program
    if parameters.scale == "logit":
        inner = program.logit(inner, SUREST)
    elif parameters.scale == "log-hazard":
        inner = ["ln", ["-", 0.0, ["ln", ["-", 1.0, program.clip(inner, SUREST, 1 - SUREST)]]]]
    added = scope.filled(parameters.fill).linear(parameters.outer)
    return scope.respond(parameters.outer, ["+", added, ["*", parameters.slope, inner]])


@translate.register
def _recalibrated_levels(parameters: RecalibratedLevels, scope: Scope) -> Outputs:
    logs = [["ln", scope.program.at_least(each, SUREST)] for each in predictions(parameters.inner, scope)]
    pairs = zip(logs, parameters.intercepts, strict=True)
    return scope.program.softmax([weighted_sum([parameters.slope], [log], intercept) for log, intercept in pairs])


@translate.register
def _phenorm(parameters: PheNormParameters, scope: Scope) -> Outputs:
    program, votes = scope.program, parameters.votes

    def logged(*names: str) -> Expression:
        return program.let(["ln", ["+", 1.0, *(program.at_least(scope.values[name], 0.0) for name in names)]])

    use = logged(parameters.utilisation)
    silver = [weighted_sum([1.0, -vote.exponent], [logged(*vote.silver), use]) for vote in votes]
    inputs = [*silver, *map(logged, parameters.features), use]
    each = [
        program.expit(weighted_sum([own.slope], [weighted_sum(own.weights, inputs)], own.intercept)) for own in votes
    ]
    return [["/", ["+", *each], float(len(votes))]]


@translate.register
def _rule(parameters: RuleParameters, scope: Scope) -> Outputs:
    def verdict(text: str) -> Expression:
        condition = parse_condition(text)
        predictor, value = scope.predictors[condition.name], scope.values[condition.name]
        if isinstance(predictor, Number):
            holds = indicator(condition.sign or ">", value, float(condition.operand or 0))
            return scope.program.let(["if", ["=", value, NO_NUMBER], UNDETERMINED, holds])
        count = len(predictor.levels)
        by_level = Logic(all=[text]).verdicts(
            scope.predictors, {condition.name: Column.of(np.arange(count, dtype=float))}, count
        )
        return scope.program.let(stepwise(value, range(1, count), by_level.tolist()))

    needed = [*map(verdict, parameters.all), *(["-", MET, verdict(text)] for text in parameters.none)]
    options = list(map(verdict, parameters.any))

    def reaches(level: float) -> Expression:
        count = ["+", 0.0, *(indicator(">=", each, level) for each in options)]
        enough = indicator(">=", count, float(parameters.at_least if options else 0))
        return ["*", enough, *(indicator(">=", each, level) for each in needed)]

    return [stepwise(scope.program.let(["+", reaches(UNDETERMINED), reaches(MET)]), [1, 2], parameters.risks)]
