"""A logistic regression's design matrix, and its fits on any subset of the terms."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import product

import numpy as np

from chart2model.errors import FitError
from chart2model.fitting.arrays import Floats, Ints
from chart2model.fitting.firth import FirthPoint, fit_firth
from chart2model.fitting.logistic import Likelihood, LogisticFit, fit_logistic
from chart2model.models.column import Columns
from chart2model.models.rows import Rows
from chart2model.models.terms import Expansion, Term


class Regression:
    def __init__(self, rows: Rows, values: Columns, expansion: Expansion, terms: Sequence[Term], tolerance: float):
        self.rows, self.expansion, self.terms, self.tolerance = rows, expansion, tuple(terms), tolerance
        self.names = ["Intercept", *(name for term in terms for name in expansion.names(term))]
        ends = np.cumsum([1, *(len(expansion.names(term)) for term in terms)])
        self.blocks = {term: np.arange(start, end) for term, start, end in zip(terms, ends, ends[1:], strict=False)}
        self.x = expansion.matrix(terms, values, len(rows))
        # Centring keeps the information well conditioned, and the intercept steady as terms come and go.
        self.centres = self.x @ rows.sampling.mass / rows.sampling.rows
        self.centres[0] = 0
        self.x -= self.centres[:, None]

    def fit(self, terms: Sequence[Term], start: Floats | None = None) -> "TermFit":
        """`start` has a coefficient for every column of the whole design."""
        terms = tuple(term for term in self.terms if term in terms)
        columns = np.concatenate([[0], *(self.blocks[term] for term in terms)]).astype(np.intp)
        x = self.x if len(columns) == len(self.x) else self.x[columns]
        likelihood = Likelihood(x, self.rows.outcome, self.rows.sampling.mass)
        fit = fit_logistic(likelihood, None if start is None else start[columns], self.tolerance)
        if not fit.converged:
            raise FitError("The regression did not converge. Look for extreme values, or use fewer predictors.")
        return TermFit(self, terms, columns[fit.estimable], fit)


@dataclass(frozen=True)
class TermFit:
    regression: Regression
    terms: tuple[Term, ...]
    columns: Ints  # the design's columns that were estimated
    plain: LogisticFit

    @property
    def separated(self) -> bool:
        return self.plain.escape is not None

    @cached_property
    def firth(self) -> FirthPoint:
        point, converged = fit_firth(self.plain.likelihood, tolerance=self.regression.tolerance)
        if not converged:
            raise FitError("Firth's regression did not converge. Look for extreme values, or use fewer predictors.")
        return point

    @cached_property
    def finite(self) -> LogisticFit:
        """The fit itself or, under separation, Firth's."""
        return replace(self.plain, coefficients=self.firth.coefficients) if self.separated else self.plain

    @cached_property
    def covariance(self) -> Floats:
        return self.finite.covariance(self.regression.rows.sampling)

    def positions(self, *terms: Term) -> Ints:
        """Where some terms' coefficients are in this fit."""
        wanted = np.zeros(len(self.regression.x), dtype=bool)
        for term in terms:
            wanted[self.regression.blocks[term]] = True
        return np.flatnonzero(wanted[self.columns])

    def spread(self, coefficients: Floats) -> Floats:
        """Over every column of the design, with zeros for those not estimated."""
        everything = np.zeros(len(self.regression.x))
        everything[self.columns] = coefficients
        return everything

    def refit(self, terms: Sequence[Term]) -> "TermFit":
        """Starts where the quadratic approximation around this fit says that the answer is."""
        if self.separated:
            return self.regression.fit(terms)
        dropped = self.positions(*(term for term in self.terms if term not in terms))
        start, covariance = self.plain.coefficients, self.plain.model_covariance
        start = start - covariance[:, dropped] @ np.linalg.solve(covariance[np.ix_(dropped, dropped)], start[dropped])
        return self.regression.fit(terms, self.spread(start))

    def design_effect(self, positions: Ints) -> float:
        """Rao and Scott's mean design effect, by which a chi-square for these coefficients is divided."""
        if self.regression.rows.sampling.is_simple or not len(positions):
            return 1.0
        block = np.ix_(positions, positions)
        effect = np.trace(np.linalg.solve(self.finite.model_covariance[block], self.covariance[block])) / len(positions)
        # The sandwich collapses under separation.
        return max(float(effect), 1.0 if self.separated else 1e-6)

    def wald(self, *terms: Term) -> tuple[float, int]:
        """The chi-square for some terms together, and its degrees of freedom."""
        positions = self.positions(*terms)
        estimates = self.finite.coefficients[positions]
        covariance = self.finite.model_covariance[np.ix_(positions, positions)]
        return float(estimates @ np.linalg.solve(covariance, estimates)) / self.design_effect(positions), len(positions)

    def log_odds_ratios(self, term: Term) -> Floats:
        """For each level against the reference, or from the lower quartile to the upper."""
        expansion = self.regression.expansion
        changes = [
            [np.diff(expansion.basis(name, np.array(pair)))[:, 0] for pair in expansion.predictors[name].contrasts]
            for name in term
        ]
        coefficients = self.spread(self.finite.coefficients)[self.regression.blocks[term]]
        return np.array([reduce(np.multiply.outer, parts).ravel() @ coefficients for parts in product(*changes)])
