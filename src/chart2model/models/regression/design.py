"""A regression's design matrix, and its fits on any subset of the terms."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product

import numpy as np

from chart2model.cores import cached_property
from chart2model.errors import FitError
from chart2model.fitting.arrays import Floats, Ints
from chart2model.fitting.firth import FirthPoint, fit_firth
from chart2model.fitting.logistic import Likelihood
from chart2model.fitting.newton import Fit
from chart2model.models.column import Columns
from chart2model.models.regression.families import Family
from chart2model.models.terms import Expansion, Term


class Regression:
    def __init__(self, family: Family, values: Columns, expansion: Expansion, terms: Sequence[Term]):
        self.family, self.rows, self.values = family, family.rows, values
        self.expansion, self.terms = expansion, tuple(terms)
        self.names = ["Intercept", *(name for term in terms for name in expansion.names(term))]
        ends = np.cumsum([1, *(len(expansion.names(term)) for term in terms)])
        self.blocks = {term: np.arange(start, end) for term, start, end in zip(terms, ends, ends[1:], strict=False)}
        self.x = expansion.matrix(terms, values, len(self.rows))
        # Centring keeps the information well conditioned, and the intercept steady as terms come and go.
        self.centres = self.x @ self.rows.sampling.mass / self.rows.sampling.rows
        self.centres[0] = 0
        self.x -= self.centres[:, None]

    def fit(self, terms: Sequence[Term], start: Floats | None = None) -> "TermFit":
        """`start` has a row for each equation, with a coefficient for every column of the whole design."""
        terms = tuple(filter(set(terms).__contains__, self.terms))
        columns = np.concatenate([[0] * self.family.has_intercept, *(self.blocks[t] for t in terms)]).astype(np.intp)
        x = self.x if len(columns) == len(self.x) else self.x[columns]
        fit = self.family.fit(x, None if start is None else start[:, columns].ravel())
        if not fit.converged:
            raise FitError("The regression did not converge. Look for extreme values, or use fewer predictors.")
        return TermFit(self, terms, columns[fit.estimable], fit)

    def linear(self, coefficients: Floats) -> Floats:
        """For uncentred coefficients."""
        return coefficients @ self.x + coefficients @ self.centres


@dataclass(frozen=True)
class TermFit:
    regression: Regression
    terms: tuple[Term, ...]
    columns: Ints  # the design's columns that were estimated
    plain: Fit

    @property
    def separated(self) -> bool:
        return self.plain.escape is not None

    @cached_property
    def firth(self) -> FirthPoint:
        assert isinstance(self.plain.likelihood, Likelihood)
        point, converged = fit_firth(self.plain.likelihood, tolerance=self.regression.family.tolerance)
        if not converged:
            raise FitError("Firth's regression did not converge. Look for extreme values, or use fewer predictors.")
        return point

    @cached_property
    def finite(self) -> Fit:
        """The fit itself or, under separation, Firth's for a yes-or-no outcome and a weak prior's for the others."""
        if not self.separated:
            return self.plain
        if isinstance(self.plain.likelihood, Likelihood):
            return replace(self.plain, estimates=self.firth.coefficients)
        fit = self.plain.restrained()
        if not fit.converged or fit.escape is not None:
            raise FitError("The regression has no finite estimates. Merge rare categories, or use fewer predictors.")
        return fit

    @cached_property
    def covariance(self) -> Floats:
        return self.finite.covariance(self.regression.rows.sampling)

    def positions(self, *terms: Term) -> Ints:
        """Where some terms' coefficients are among this fit's estimates."""
        wanted = np.zeros(len(self.regression.x), dtype=bool)
        for term in terms:
            wanted[self.regression.blocks[term]] = True
        return np.flatnonzero(np.tile(wanted[self.columns], self.regression.family.equations))

    def spread(self, estimates: Floats) -> Floats:
        """A row for each equation, over every column of the design, with zeros for those not estimated."""
        equations = self.regression.family.equations
        everything = np.zeros((equations, len(self.regression.x)))
        everything[:, self.columns] = estimates[: equations * len(self.columns)].reshape(equations, -1)
        return everything

    def uncentred(self, estimates: Floats) -> Floats:
        coefficients = self.spread(estimates)
        coefficients[:, 0] -= coefficients @ self.regression.centres
        return coefficients

    def refit(self, terms: Sequence[Term]) -> "TermFit":
        """Starts where the quadratic approximation around this fit says that the answer is."""
        if self.separated:
            return self.regression.fit(terms)
        dropped = self.positions(*(term for term in self.terms if term not in terms))
        start, covariance = self.plain.estimates, self.plain.model_covariance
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
        estimates = self.finite.estimates[positions]
        covariance = self.finite.model_covariance[np.ix_(positions, positions)]
        return float(estimates @ np.linalg.solve(covariance, estimates)) / self.design_effect(positions), len(positions)

    def log_ratios(self, term: Term) -> Floats:
        """For each level against the reference, or from the lower quartile to the upper."""
        expansion = self.regression.expansion
        changes = [
            [np.diff(expansion.basis(name, np.array(pair)))[:, 0] for pair in expansion.predictors[name].contrasts]
            for name in term
        ]
        coefficients = self.spread(self.finite.estimates)[:, self.regression.blocks[term]]
        return np.array([coefficients @ reduce(np.multiply.outer, parts).ravel() for parts in product(*changes)])
