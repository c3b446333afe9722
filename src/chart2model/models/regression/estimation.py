"""From a regression's fits, one for each imputation, to its saved form."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from chart2model.cores import cached_property
from chart2model.errors import FitError
from chart2model.fitting.arrays import Floats
from chart2model.fitting.firth import with_refitted_intercept
from chart2model.fitting.resamples import bootstrap_copies
from chart2model.models.explanation import Step
from chart2model.models.imputation import fit_imputer
from chart2model.models.model import Model, Parameters, as_model
from chart2model.models.regression.design import TermFit
from chart2model.models.regression.families import Binary, Family
from chart2model.models.regression.parameters import FittedTerm, LinearPredictor
from chart2model.models.rows import Rows
from chart2model.models.terms import Expansion, Term


@dataclass(frozen=True)
class Estimation:
    fits: list[TermFit]  # of the same terms
    full: TermFit  # before selection
    steps: list[Step]
    firth: bool

    @property
    def first(self) -> TermFit:
        return self.fits[0]

    @property
    def family(self) -> Family:
        return self.first.regression.family

    @property
    def separated(self) -> bool:
        return any(fit.separated for fit in self.fits)

    @property
    def by_firth(self) -> bool:
        return isinstance(self.family, Binary) and (self.firth or self.separated)

    @cached_property
    def terms(self) -> list[Term]:
        return [term for term in self.first.terms if any(len(fit.positions(term)) for fit in self.fits)]

    @cached_property
    def estimates(self) -> list[Floats]:
        return [with_refitted_intercept(fit.firth) if self.by_firth else fit.finite.estimates for fit in self.fits]

    def parameters(self, shrinkage: float = 1) -> Parameters:
        """The mean over the imputations. Shrunken slopes get a new intercept or baseline."""
        family, regression, pairs = (
            self.family,
            self.first.regression,
            list(zip(self.fits, self.estimates, strict=True)),
        )
        coefficients = np.mean([fit.uncentred(each) for fit, each in pairs], axis=0)
        others = np.mean([each[family.equations * len(fit.columns) :] for fit, each in pairs], axis=0)
        if shrinkage != 1:
            coefficients *= shrinkage
            level = np.mean([family.level(fit.regression.linear(coefficients[0])) for fit in self.fits], axis=0)
            coefficients[0, 0] += level[0]
            others = level[1:]
        linears = [] if family.has_intercept else [fit.regression.linear(coefficients[0]) for fit in self.fits]
        equations = [
            equation(regression.expansion, each[0], {term: each[regression.blocks[term]] for term in self.terms})
            for each in coefficients
        ]
        return family.parameters(equations, linears, others)

    def model(self, fill: Mapping[str, float], shrinkage: float, with_imputer: bool) -> Model:
        kept = {name for term in self.terms for name in term}
        used = {name: value for name, value in fill.items() if name in kept}
        model = as_model(self.family.rows, used, self.parameters(shrinkage))
        if not with_imputer or not used:
            return model
        return model.model_copy(update={"imputer": fit_imputer(self.family.rows, used, self.family.resampled)})

    def heuristic_shrinkage(self) -> float:
        """Van Houwelingen and le Cessie's, charged for every parameter that was considered."""
        first, considered = self.first, len(self.full.positions(*self.full.terms))
        null = first.regression.fit([]).plain.loglik
        gain = 2 * (np.mean([fit.plain.loglik for fit in self.fits]) - null)
        gain /= first.design_effect(first.positions(*first.terms))
        return float(1 - considered / gain) if gain > 0 else 0.0


def equation(expansion: Expansion, intercept: float, coefficients: Mapping[Term, Floats]) -> dict[str, object]:
    """The fields of a `LinearPredictor`."""
    used = {name for term in coefficients for name in term}
    return {
        "intercept": intercept,
        "terms": [
            FittedTerm(predictors=term, columns=expansion.names(term), coefficients=each.tolist())
            for term, each in coefficients.items()
        ],
        "knots": {name: list(knots) for name, knots in expansion.knots.items() if name in used},
        "polynomials": {name: shape for name, shape in expansion.polynomials.items() if name in used},
    }


def bootstrap_shrinkage(whole: Estimation, refit: Callable[[Rows], Estimation], resamples: int, seed: int) -> float:
    """The mean calibration slope, on all rows, of the models that bootstrap resamples give."""
    family, values, slopes = whole.family, whole.first.regression.values, list[float]()
    rows = family.rows
    for number in range(resamples):
        drawn = rows.resampled(bootstrap_copies(rows.sampling, seed, number))
        try:
            parameters = refit(drawn).parameters() if drawn.has_every_outcome else None
        except FitError:
            continue
        if isinstance(parameters, LinearPredictor):
            linear = parameters.linear(rows.predictors, values, len(rows))
            x = np.stack([np.ones(len(rows)), linear - rows.sampling.mean(linear)])
            line = family.fit(x if family.has_intercept else x[1:])
            if line.converged and line.escape is None and line.estimable.all():
                slopes.append(float(line.coefficients[-1]))
    return float(np.mean(slopes)) if slopes else 1.0
