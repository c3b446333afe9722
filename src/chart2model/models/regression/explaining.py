"""What a fitted regression can say about itself."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from chart2model.fitting.linear import Normal
from chart2model.metrics.metric import Metric, Z
from chart2model.models.effects import MOST_EFFECTS, effects_of, grid, shares
from chart2model.models.explanation import Coefficient, Explanation
from chart2model.models.imputation import filled
from chart2model.models.model import Model, Parameters
from chart2model.models.regression import diagnostics
from chart2model.models.regression.equation import written_out
from chart2model.models.regression.estimation import Estimation
from chart2model.models.regression.families import Family
from chart2model.models.regression.inference import Inference, Uncertainty, wald_tests
from chart2model.models.regression.parameters import LinearPredictor, MultinomialParameters, OrdinalParameters
from chart2model.models.regression.uncertainty import uncertainty_of
from chart2model.models.rows import Rows

MOST_CONTRASTED = 20


def explain_regression(
    model: Model, estimation: Estimation, shrinkage: float, splines: Mapping[str, object]
) -> Explanation:
    fit, (known, pooled) = estimation.first, uncertainty_of(estimation)
    inflation, hazards = diagnostics.inflation_factors(fit), diagnostics.proportional_hazards(fit)
    explanation = explain_equation(model, estimation.family, known if shrinkage == 1 else None)
    # With a column that few patients fill, the covariance could be inverted to recover their other values.
    if shrinkage == 1 and isinstance(model.parameters, LinearPredictor) and not diagnostics.has_small_cell(fit):
        parameters = model.parameters.model_copy(update={"covariance": known.covariance.tolist()})
        model = model.model_copy(update={"parameters": parameters})
    likelihoods = [each.plain.likelihood for each in estimation.fits]
    if shrinkage == 1 and (variances := [e.variance for e in likelihoods if isinstance(e, Normal)]):
        spread = {"sigma": math.sqrt(np.mean(variances)), "df": max(estimation.family.size - len(fit.columns), 1)}
        model = model.model_copy(update={"parameters": model.parameters.model_copy(update=spread)})
    summary = _summary(estimation) | ({"shrinkage": shrinkage} if shrinkage != 1 else {})
    if pooled:
        lost = pooled.missing_information[known.estimable].max(initial=0)
        summary |= {"imputations": len(estimation.fits), "missing_information": float(lost)}
    return replace(
        explanation,
        model=model,
        tests=wald_tests(list(_equations(estimation.parameters()).values()), known),
        steps=estimation.steps,
        variance_inflation=inflation,
        proportional_hazards=hazards,
        summary=summary,
        concerns=diagnostics.concerns(estimation, inflation, splines) + diagnostics.hazard_concerns(hazards),
    )


def explain_equation(model: Model, family: Family, known: Uncertainty | None) -> Explanation:
    """The part that penalised regressions share."""
    rows, equations = family.rows, _equations(model.parameters)
    predictors, importance = {each.name: each for each in model.predictors}, _importance(model, rows)
    leading = set(list(importance)[:MOST_CONTRASTED]) if known is None else set(importance)
    shown = [each for each in model.predictors if each.name in leading]
    coefficients, contrasts = list[Coefficient](), []
    for number, (level, equation) in enumerate(equations.items()):
        width = len(equation.estimates)
        inference = Inference(equation, predictors, known and known.part(number * width + np.arange(width)))
        prefix = f"{level}: " if level else ""
        own = [each for each in inference.coefficients() if family.has_intercept or each.column != "Intercept"]
        coefficients += [replace(each, column=prefix + each.column) for each in own]
        for predictor in shown:
            found = inference.contrasts(predictor, family.ratio != "difference")
            contrasts += [replace(each, predictor=prefix + each.predictor) for each in found]
    if isinstance(model.parameters, OrdinalParameters):
        coefficients[:1] = _cuts(model.parameters, known)
    if rows.target.levels:
        effects = effects_of(model, rows, importance)
    else:
        plotted = shown if known else [predictors[name] for name in list(importance)[:MOST_EFFECTS]]
        effects = [inference.effect(each, grid(rows, each)) for each in plotted]
    ratio = "subdistribution hazard ratio" if rows.follow_up and rows.follow_up.has_competing else family.ratio
    return Explanation(
        model, written_out(equations), coefficients, contrasts, effects=effects, ratio=ratio, importance=importance
    )


def _equations(parameters: Parameters) -> dict[str, LinearPredictor]:
    if isinstance(parameters, MultinomialParameters):
        return dict(parameters.equations)
    assert isinstance(parameters, LinearPredictor)
    return {"": parameters}


def _importance(model: Model, rows: Rows) -> dict[str, float]:
    """By the spread of each predictor's part in the linear predictor. An interaction's part is shared out."""
    spreads = dict.fromkeys(model.names, 0.0)
    for equation in _equations(model.parameters).values():
        expansion = equation.expansion(rows.predictors)
        for term in equation.terms:
            columns = filled(rows.columns, {name: model.fill[name] for name in term.predictors})
            if len(term.predictors) == 1:
                part = expansion.contribution(term.predictors, term.coefficients, columns)
            else:  # only what is left once each predictor's own columns are allowed for
                main = expansion.matrix([(name,) for name in term.predictors], columns, len(rows)).T
                part = expansion.contribution(term.predictors, term.coefficients, columns)
                part = part - main @ np.linalg.lstsq(main, part)[0]
            spread = math.sqrt(rows.sampling.mean((part - rows.sampling.mean(part)) ** 2))
            for name in term.predictors:
                spreads[name] += spread / len(term.predictors)
    return shares(spreads)


def _cuts(parameters: OrdinalParameters, known: Uncertainty | None) -> list[Coefficient]:
    cuts = []
    for number, (level, step) in enumerate(parameters.steps.items()):
        places = [0, len(parameters.estimates) + number - 1][: 1 + bool(number)]
        error = math.sqrt(known.covariance[np.ix_(places, places)].sum()) if known else math.nan
        value = parameters.intercept + step
        cuts.append(Coefficient(f"y>={level}", Metric(value, value - Z * error, value + Z * error), error))
    return cuts


def _summary(estimation: Estimation) -> dict[str, float]:
    fit, family = estimation.first, estimation.family
    summary: dict[str, float] = {"parameters": len(fit.plain.estimates)}
    if len(estimation.fits) > 1:
        return summary
    if estimation.by_firth:
        intercept = fit.uncentred(fit.firth.coefficients)[0, 0]
        return summary | {"penalised_loglik": fit.firth.loglik, "firth_intercept": intercept}
    loglik, null, counted = fit.plain.loglik, fit.regression.fit([]).plain, summary["parameters"]
    if isinstance(fit.plain.likelihood, Normal) and isinstance(null.likelihood, Normal):
        variance, counted = fit.plain.likelihood.variance, counted + 1
        summary |= {"sigma": math.sqrt(variance), "r2_adjusted": 1 - variance / null.likelihood.variance}
    if not family.rows.sampling.is_simple:
        return summary
    gain, slopes = 2 * (loglik - null.loglik), len(fit.plain.estimates) - len(null.estimates)
    return summary | {
        "loglik": loglik,
        "null_loglik": null.loglik,
        "aic": 2 * counted - 2 * loglik,
        "bic": math.log(family.size) * counted - 2 * loglik,
        "heuristic_shrinkage": 1 - slopes / gain if gain > 0 else math.nan,
    }
