"""The coefficients, odds ratios, tests and effect curves of a fitted logistic regression."""

import math
from collections.abc import Iterator, Mapping
from itertools import product

import numpy as np

from chart2model.fitting.arrays import Floats, Ints
from chart2model.fitting.firth import profile_limits
from chart2model.fitting.logistic import expit
from chart2model.fitting.quantiles import quantiles_of_sorted
from chart2model.metrics.disclosure import FEWEST, rounded_within
from chart2model.metrics.hosmer_lemeshow import chi_square_p
from chart2model.metrics.metric import Curve, Metric, Z
from chart2model.models import diagnostics
from chart2model.models.column import Column
from chart2model.models.explanation import Coefficient, Contrast, Effect, Explanation, Step, TermTest
from chart2model.models.logistic_parameters import LogisticParameters
from chart2model.models.model import Model
from chart2model.models.predictors import Category, Number
from chart2model.models.regression import TermFit
from chart2model.models.terms import term_name

MOST_CURVES = 6


def explain_logistic(
    model: Model, fit: TermFit, full: TermFit, penalised: bool, steps: list[Step], splines: Mapping[str, object]
) -> Explanation:
    inference = Inference(model, fit, penalised)
    inflation = diagnostics.inflation_factors(fit)
    # With a column that few patients fill, the covariance could be inverted to recover their other values.
    covariance = None if diagnostics.has_small_cell(fit) else inference.covariance.tolist()
    return Explanation(
        model.model_copy(update={"parameters": inference.parameters.model_copy(update={"covariance": covariance})}),
        _equation(inference.parameters),
        inference.coefficients(),
        [contrast for predictor in model.predictors for contrast in inference.contrasts(predictor)],
        inference.tests(),
        steps,
        [inference.effect(predictor) for predictor in model.predictors],
        inflation,
        _summary(fit, penalised),
        diagnostics.concerns(fit, full, inflation, splines),
    )


class Inference:
    """Estimates and their covariance, uncentred, over the saved model's columns."""

    def __init__(self, model: Model, fit: TermFit, penalised: bool) -> None:
        assert isinstance(model.parameters, LogisticParameters)
        self.model, self.parameters, self.fit = model, model.parameters, fit
        regression, saved = fit.regression, model.parameters.terms
        self.terms = [term.predictors for term in saved]
        self.names = ["Intercept", *(name for term in saved for name in term.columns)]
        self.estimates = np.array([self.parameters.intercept, *(b for term in saved for b in term.coefficients)])
        columns = np.concatenate([[0], *(regression.blocks[term] for term in self.terms)])
        uncentre = (columns[:, None] == fit.columns).astype(np.float64)
        uncentre[0] -= regression.centres[fit.columns]
        self.estimable = np.isin(columns, fit.columns)
        self.profiles: dict[int, tuple[float, float]] = {}
        if penalised:
            effect = max(fit.design_effect(np.arange(len(fit.columns))), 1)
            centred = np.linalg.inv(fit.firth.information) * effect
            for position, own in enumerate(np.flatnonzero(self.estimable)[1:], 1):
                self.profiles[int(own)] = profile_limits(fit.firth, position, Z * math.sqrt(effect))
        else:
            centred = fit.covariance
        self.covariance = uncentre @ centred @ uncentre.T

    def combination(self, weights: Floats) -> Metric:
        """By profile likelihood for a single penalised coefficient, and by Wald's method otherwise."""
        value, involved = float(weights @ self.estimates), np.flatnonzero(weights)
        if not self.estimable[involved].any():
            return Metric(math.nan)
        if len(involved) == 1 and involved[0] in self.profiles:
            return Metric(value, *sorted(float(weights[involved[0]] * limit) for limit in self.profiles[involved[0]]))
        margin = Z * math.sqrt(max(weights @ self.covariance @ weights, 0))
        return Metric(value, value - margin, value + margin)

    def coefficients(self) -> list[Coefficient]:
        errors = np.sqrt(np.maximum(self.covariance.diagonal(), 0))
        return [
            Coefficient(name, self.combination(unit), float(error))
            for name, unit, error, estimable in zip(
                self.names, np.eye(len(errors)), errors, self.estimable, strict=True
            )
            if estimable
        ]

    def tests(self) -> list[TermTest]:
        tests, start = [], 1
        for term in self.parameters.terms:
            block = np.arange(start, start + len(term.columns))
            start += len(block)
            tests.append(self._wald(term_name(term.predictors), block))
            if len(term.predictors) == 1 and term.predictors[0] in self.parameters.knots:
                tests.append(self._wald(f"{term.predictors[0]}, non-linear part", block[1:]))
        return tests

    def contrasts(self, predictor: Number | Category) -> Iterator[Contrast]:
        comparisons = [
            (pair, f"{predictor.show(pair[1])} vs {predictor.show(pair[0])}") for pair in predictor.contrasts
        ]
        if isinstance(predictor, Number) and predictor.name not in self.parameters.knots:
            comparisons.insert(0, ((0.0, 1.0), "per 1 unit"))
        for (label, held), (pair, comparison) in product(self._partner_values(predictor).items(), comparisons):
            log_ratio = self.combination(np.diff(self._design(predictor, np.array(pair), held))[:, 0])
            ratio = np.exp(np.minimum([log_ratio.estimate, log_ratio.lower, log_ratio.upper], 700))
            yield Contrast(predictor.title, f"{comparison}, {label}" if label else comparison, Metric(*ratio.tolist()))

    def effect(self, predictor: Number | Category) -> Effect:
        at = self._grid(predictor)
        curves = {}
        for label, held in list(self._partner_values(predictor).items())[:MOST_CURVES]:
            x = self._design(predictor, at, held)
            log_odds = self.estimates @ x
            margin = Z * np.sqrt(np.maximum(np.einsum("ij,ij->j", self.covariance @ x, x), 0))
            curves[label] = Curve(at, expit(log_odds), expit(log_odds - margin), expit(log_odds + margin))
        return Effect(predictor, curves)

    def _wald(self, name: str, block: Ints) -> TermTest:
        block = block[self.estimable[block]]
        covariance = self.covariance[np.ix_(block, block)]
        scale = np.sqrt(np.maximum(covariance.diagonal(), 1e-300))
        z = self.estimates[block] / scale
        chi_square = float(z @ np.linalg.pinv(covariance / np.outer(scale, scale), hermitian=True) @ z)
        return TermTest(name, chi_square, len(block), chi_square_p(chi_square, len(block)))

    def _grid(self, predictor: Number | Category) -> Floats:
        if isinstance(predictor, Category):
            return np.arange(len(predictor.levels), dtype=np.float64)
        values, counts = self.fit.regression.rows.columns[predictor.name].tally(None)
        tail = min(max(0.01, FEWEST / counts.sum()), 0.25)
        low, high = quantiles_of_sorted(values, [tail, 1 - tail], counts)
        ends = (rounded_within(low, high - low), rounded_within(high, high - low))
        return np.linspace(*(ends if ends[0] < ends[1] else predictor.range), 60)

    def _partner_values(self, predictor: Number | Category) -> dict[str, dict[str, float]]:
        """The values at which to hold the predictors that interact with this one, each with its description."""
        partners = [
            other
            for other in self.model.predictors
            if other.name != predictor.name and any({other.name, predictor.name} <= set(term) for term in self.terms)
        ]
        choices = [[(other, v) for v in sorted({v for pair in other.contrasts for v in pair})] for other in partners]
        return {
            ", ".join(f"{other.label or other.name} {other.show(value)}" for other, value in held): {
                other.name: value for other, value in held
            }
            for held in product(*choices)
        }

    def _design(self, predictor: Number | Category, at: Floats, held: dict[str, float]) -> Floats:
        values = {other.name: np.full(len(at), held.get(other.name, other.typical)) for other in self.model.predictors}
        columns = {name: Column.of(each) for name, each in (values | {predictor.name: at}).items()}
        return self.fit.regression.expansion.matrix(self.terms, columns, len(at))


def _summary(fit: TermFit, penalised: bool) -> dict[str, float]:
    parameters, sampling = len(fit.columns), fit.regression.rows.sampling
    if penalised:
        intercept = fit.firth.coefficients[0] - fit.firth.coefficients @ fit.regression.centres[fit.columns]
        return {"parameters": parameters, "penalised_loglik": fit.firth.loglik, "firth_intercept": intercept}
    if not sampling.is_simple:
        return {"parameters": parameters}
    loglik = fit.plain.loglik
    gain = 2 * (loglik - fit.regression.fit([]).plain.loglik)
    return {
        "parameters": parameters,
        "loglik": loglik,
        "aic": 2 * parameters - 2 * loglik,
        "bic": math.log(sampling.rows) * parameters - 2 * loglik,
        "heuristic_shrinkage": 1 - (parameters - 1) / gain if gain > 0 else math.nan,
    }


def _equation(parameters: LogisticParameters) -> list[str]:
    def signed(value: float) -> str:
        return f"{'−' if value < 0 else '+'} {abs(value):.8g}"

    lines = ["risk = 1 / (1 + exp(−L))", "", f"L = {parameters.intercept:.8g}".replace("= -", "= −")]
    for term in parameters.terms:
        for column, coefficient in zip(term.columns, term.coefficients, strict=True):
            factors = (f"[{part}]" if "=" in part else part for part in column.split(" × "))
            lines += [f"    {signed(coefficient)} × {' × '.join(factors)}"] if coefficient else []
    for name, knots in parameters.knots.items():
        *bends, near, far = knots
        lines.append("")
        for count, knot in enumerate(bends, 1):
            near_cube, far_cube, cube = (f"max({name} {signed(-place)}, 0)³" for place in (near, far, knot))
            pull = (far - knot) / (far - near)
            cubes = f"{cube} {signed(-pull)} {near_cube} {signed(pull - 1)} {far_cube}"
            lines.append(name + "'" * count + f" = ({cubes}) / {(far - knots[0]) ** 2:.8g}")
    return lines
