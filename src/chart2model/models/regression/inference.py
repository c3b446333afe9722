"""The coefficients, ratios, tests and effect curves of one linear predictor."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product

import numpy as np
from scipy.special import stdtrit

from chart2model.cores import cached_property
from chart2model.fitting.arrays import Bools, Floats, Ints
from chart2model.metrics.hosmer_lemeshow import chi_square_p
from chart2model.metrics.metric import Curve, Metric, Z
from chart2model.models.column import Column
from chart2model.models.explanation import Coefficient, Contrast, Effect, TermTest
from chart2model.models.model import Predictors
from chart2model.models.predictors import Category, Number
from chart2model.models.regression.parameters import LinearPredictor
from chart2model.models.terms import Term, term_name

MOST_CURVES = 6


@dataclass(frozen=True)
class Uncertainty:
    """Of the intercept, then each saved column."""

    covariance: Floats
    estimable: Bools
    df: Floats | None = None  # for Student's t, where the normal distribution will not do
    profiles: Mapping[int, tuple[float, float]] = field(default_factory=dict)

    def part(self, places: Ints) -> "Uncertainty":
        df = None if self.df is None else self.df[places]
        return Uncertainty(self.covariance[np.ix_(places, places)], self.estimable[places], df, self.profiles)


class Inference:
    """Without `uncertainty`, as after shrinkage, there are estimates and no intervals."""

    def __init__(self, parameters: LinearPredictor, predictors: Predictors, uncertainty: Uncertainty | None) -> None:
        self.parameters, self.predictors, self.uncertainty = parameters, predictors, uncertainty
        self.expansion, self.estimates = parameters.expansion(predictors), parameters.estimates
        self.blocks = blocks_of(parameters)

    def combination(self, involved: Ints, weights: Floats) -> Metric:
        """By profile likelihood for a single coefficient under Firth's penalty, and by Wald's method otherwise."""
        value, known = float(weights @ self.estimates[involved]), self.uncertainty
        if known is None:
            return Metric(value)
        if not known.estimable[involved].any():
            return Metric(math.nan)
        if len(involved) == 1 and involved[0] in known.profiles:
            return Metric(value, *sorted(float(weights[0] * limit) for limit in known.profiles[involved[0]]))
        reach = Z if known.df is None else float(stdtrit(known.df[involved].min(), 0.975))
        margin = reach * math.sqrt(max(float(weights @ known.covariance[np.ix_(involved, involved)] @ weights), 0))
        return Metric(value, value - margin, value + margin)

    def coefficients(self) -> list[Coefficient]:
        names, known = (
            ["Intercept", *(name for term in self.parameters.terms for name in term.columns)],
            self.uncertainty,
        )
        return [
            Coefficient(
                name,
                self.combination(np.array([place]), np.ones(1)),
                math.nan if known is None else math.sqrt(max(known.covariance[place, place], 0)),
            )
            for place, name in enumerate(names)
            if known is None or known.estimable[place]
        ]

    def contrasts(self, predictor: Number | Category, as_ratio: bool) -> Iterator[Contrast]:
        comparisons = [
            (pair, f"{predictor.show(pair[1])} vs {predictor.show(pair[0])}") for pair in predictor.contrasts
        ]
        if isinstance(predictor, Number) and predictor.name not in {*self.expansion.knots, *self.expansion.polynomials}:
            comparisons.insert(0, ((0.0, 1.0), "per 1 unit"))
        for (label, held), (pair, comparison) in product(self._partner_values(predictor).items(), comparisons):
            change = np.diff(self._design(predictor, np.array(pair), held))[:, 0]
            found = self.combination(np.flatnonzero(change), change[change != 0])
            if as_ratio:
                found = Metric(*np.exp(np.minimum([found.estimate, found.lower, found.upper], 700)).tolist())
            yield Contrast(predictor.title, f"{comparison}, {label}" if label else comparison, found)

    def effect(self, predictor: Number | Category, at: Floats) -> Effect:
        curves, respond = {}, self.parameters.respond
        for label, held in list(self._partner_values(predictor).items())[:MOST_CURVES]:
            x = self._design(predictor, at, held)
            linear, known = self.estimates @ x, self.uncertainty
            margin = 0 if known is None else Z * np.sqrt(np.maximum(np.einsum("ij,ij->j", known.covariance @ x, x), 0))
            curves[label] = Curve(at, respond(linear), respond(linear - margin), respond(linear + margin))
        return Effect(predictor, curves)

    def _partner_values(self, predictor: Number | Category) -> dict[str, dict[str, float]]:
        """The values at which to hold the predictors that interact with this one, each with its description."""
        together = {name for term in self.blocks if predictor.name in term for name in term} - {predictor.name}
        partners = [other for name, other in self.predictors.items() if name in together]
        choices = [[(other, v) for v in sorted({v for pair in other.contrasts for v in pair})] for other in partners]
        return {
            ", ".join(f"{other.label or other.name} {other.show(value)}" for other, value in held): {
                other.name: value for other, value in held
            }
            for held in product(*choices)
        }

    @cached_property
    def _typical(self) -> Floats:
        columns = {name: Column.of([each.typical]) for name, each in self.predictors.items()}
        return self.expansion.matrix(list(self.blocks), columns, 1)

    def _design(self, predictor: Number | Category, at: Floats, held: dict[str, float]) -> Floats:
        x = np.repeat(self._typical, len(at), axis=1)
        for term, block in self.blocks.items():
            if predictor.name in term or not held.keys().isdisjoint(term):
                values = {name: np.full(len(at), held.get(name, self.predictors[name].typical)) for name in term}
                columns = {name: Column.of(each) for name, each in (values | {predictor.name: at}).items()}
                x[block] = self.expansion.matrix([term], columns, len(at))[1:]
        return x


def blocks_of(parameters: LinearPredictor) -> dict[Term, Ints]:
    ends = np.cumsum([1, *(len(term.columns) for term in parameters.terms)])
    return {t.predictors: np.arange(a, b) for t, a, b in zip(parameters.terms, ends, ends[1:], strict=False)}


def wald_tests(equations: list[LinearPredictor], known: Uncertainty) -> list[TermTest]:
    """Each term is tested in all of the equations together."""
    estimates, tests = np.concatenate([each.estimates for each in equations]), []
    starts = np.arange(len(equations))[:, None] * len(estimates) // len(equations)

    def wald(name: str, block: Ints) -> TermTest:
        block = (starts + block).ravel()
        block = block[known.estimable[block]]
        covariance = known.covariance[np.ix_(block, block)]
        scale = np.sqrt(np.maximum(covariance.diagonal(), 1e-300))
        z = estimates[block] / scale
        chi_square = float(z @ np.linalg.pinv(covariance / np.outer(scale, scale), hermitian=True) @ z)
        return TermTest(name, chi_square, len(block), chi_square_p(chi_square, len(block)))

    for term, block in blocks_of(equations[0]).items():
        tests.append(wald(term_name(term), block))
        if len(term) == 1 and term[0] in equations[0].knots:
            tests.append(wald(f"{term[0]}, non-linear part", block[1:]))
    return tests
