"""Chooses fractional polynomials by Royston and Sauerbrei's closed test, one predictor at a time, until they settle."""

import math
from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np

from chart2model.fitting.arrays import Floats
from chart2model.metrics.disclosure import rounded
from chart2model.metrics.hosmer_lemeshow import chi_square_p
from chart2model.models.column import Column
from chart2model.models.regression.design import Regression, TermFit
from chart2model.models.terms import Polynomial, Term

POWERS = (-2, -1, -0.5, 0, 0.5, 1, 2, 3)
MOST_CYCLES = 10

Powers = tuple[float, ...]  # none for a predictor that is left out


def made_positive(column: Column) -> Polynomial:
    """The shift and scale of R's mfp. They use all of the study's values, so that no held-out one falls below 0."""
    distinct = np.unique(column.distinct)
    step = np.diff(distinct).min(initial=max(float(np.ptp(distinct)), 1))
    shift = 0.0 if distinct[0] > 0 else math.ceil(10 * (step - distinct[0]) - 1e-9) / 10
    shift += 0.1 * (distinct[0] + shift < 1e-9)
    scale = 10.0 ** round(math.log10(column.values.mean() + shift))
    return Polynomial(powers=[1], shift=shift, scale=scale, floor=rounded(0.6 * (distinct[0] + shift), 1))


def deviances(fit: TermFit, term: Term, shape: Polynomial) -> dict[Powers, float]:
    """With the term left out, and at each first- and second-degree power, the rest of the model being as it is."""
    regression, others = fit.regression, fit.refit([other for other in fit.terms if other != term])
    x, column, sampling = regression.x[others.columns], regression.values[term[0]], regression.rows.sampling

    def deviance(powers: Powers) -> float:
        basis: Floats = shape.model_copy(update={"powers": powers}).basis(column.distinct)[:, column.codes]
        basis -= (basis @ sampling.mass / sampling.rows)[:, None]
        known = others.spread(others.plain.estimates)[:, others.columns]
        start = None if others.separated else np.pad(known, ((0, 0), (0, len(basis)))).ravel()
        candidate = regression.family.fit(np.vstack([x, basis]), start)
        return -2 * candidate.loglik if candidate.converged and candidate.estimable.all() else math.inf

    every = [each for degree in (1, 2) for each in combinations_with_replacement(POWERS, degree)]
    return {(): -2 * others.plain.loglik} | {powers: deviance(powers) for powers in every}


def closed_test(found: dict[Powers, float], level: float, may_drop: bool, design_effect: float = 1) -> Powers:
    """The simplest that the best second-degree polynomial does not beat."""
    first, second = (min((each for each in found if len(each) == size), key=found.__getitem__) for size in (1, 2))
    for simpler, df in [((), 4)] * may_drop + [((1,), 3), (first, 2)]:
        if not chi_square_p(max(found[simpler] - found[second], 0) / design_effect, df) < level:
            return simpler
    return second


def choose_polynomials(full: TermFit, names: list[str], level: float, may_drop: bool) -> TermFit:
    """`full` has every predictor as a straight line. With `may_drop`, terms also leave and return by the same test."""
    start = full.regression
    shapes: dict[Term, Polynomial] = {(name,): made_positive(start.values[name]) for name in names}
    held = {other for term in full.terms for other in full.terms if set(other) < set(term)}
    chosen: dict[Term, Powers] = dict.fromkeys(full.terms, (1,))

    def fitted(choice: dict[Term, Powers]) -> TermFit:
        bent = {
            t[0]: shapes[t].model_copy(update={"powers": list(p)}) for t, p in choice.items() if p not in ((), (1,))
        }
        regression = Regression(start.family, start.values, replace(start.expansion, polynomials=bent), start.terms)
        return regression.fit([term for term, powers in choice.items() if powers])

    def p_value(fit: TermFit, term: Term) -> float:
        gain = 2 * (fit.plain.loglik - fit.refit([other for other in fit.terms if other != term]).plain.loglik)
        return chi_square_p(max(gain, 0) / fit.design_effect(fit.positions(term)), len(fit.positions(term)) or 1)

    order = sorted((term for term in full.terms if may_drop or term in shapes), key=lambda term: p_value(full, term))
    for _ in range(MOST_CYCLES):
        before = dict(chosen)
        for term in order:
            fit, optional = fitted(chosen | {term: (1,)}), may_drop and term not in held
            if term in shapes:
                effect = fit.design_effect(fit.positions(term))
                chosen[term] = closed_test(deviances(fit, term, shapes[term]), level, optional, effect)
            elif optional:
                chosen[term] = (1,) if p_value(fit, term) < level else ()
        if chosen == before or len(order) == 1:
            break
    return fitted(chosen)
