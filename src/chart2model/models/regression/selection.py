"""Stepwise selection. A term enters or leaves whole, and an interaction never outlives its parts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from chart2model.metrics.hosmer_lemeshow import chi_square_p
from chart2model.models.explanation import Step, TermTest
from chart2model.models.regression.design import TermFit
from chart2model.models.terms import Term, term_name

Direction = Literal["backward", "forward", "both", "fast-backward"]
Criterion = Literal["aic", "bic", "p-value", "effect-size", "p-value-and-effect-size"]


@dataclass(frozen=True)
class Rule:
    criterion: Criterion
    p_value: float
    odds_ratio: tuple[float, float]

    def merit(self, test: TermTest, fit: TermFit, term: Term) -> float:
        """Positive if the term deserves its place in `fit`, and larger the more it does."""
        if test.df == 0:
            return -math.inf
        if self.criterion in ("aic", "bic"):
            return test.chi_square - test.df * (2 if self.criterion == "aic" else math.log(fit.regression.family.size))
        # A p-value too small to store has a logarithm near minus half its chi-square.
        significance = math.log(self.p_value) - (math.log(test.p) if test.p > 0 else -test.chi_square / 2)
        if self.criterion == "p-value":
            return significance
        ratios, (low, high) = fit.log_ratios(term), self.odds_ratio
        size = float(max(ratios.max() - math.log(high), math.log(low) - ratios.min()))
        return size if self.criterion == "effect-size" or size <= 0 < significance else significance


def select(full: TermFit, direction: Direction, rule: Rule) -> tuple[TermFit, list[Step]]:
    if direction == "fast-backward":
        return _fast_backward(full, rule)
    current = full if direction == "backward" else full.regression.fit([])
    steps: list[Step] = []
    visited = {frozenset(current.terms)}  # p-values and effect sizes could otherwise go round in circles
    while True:
        terms = _droppable(current.terms) if direction != "forward" else []
        terms += _addable(current.terms, full.terms) if direction != "backward" else []
        moves = (_try(current, term, rule) for term in terms if frozenset(current.terms) ^ {term} not in visited)
        best = max(moves, key=lambda move: move[0], default=None)
        if best is None or best[0] <= 0:
            return current, steps
        _, current, step = best
        steps.append(step)
        visited.add(frozenset(current.terms))


def _try(current: TermFit, term: Term, rule: Rule) -> tuple[float, TermFit, Step]:
    """Adds or drops a term, and judges it by the likelihood ratio."""
    added = term not in current.terms
    other = current.refit(list(set(current.terms) ^ {term}))
    larger, smaller = (other, current) if added else (current, other)
    ratio = max(2 * (larger.plain.loglik - smaller.plain.loglik), 0)
    test = _test(
        term,
        ratio / larger.design_effect(larger.positions(term)),
        len(larger.plain.estimates) - len(smaller.plain.estimates),
    )
    merit = rule.merit(test, larger, term)
    return merit if added else -merit, other, Step(added, test)


def _fast_backward(full: TermFit, rule: Rule) -> tuple[TermFit, list[Step]]:
    """Lawless and Singhal's approximation, as in `rms::fastbw`: one fit, and a stop on everything dropped together."""
    kept, dropped, steps = list(full.terms), list[Term](), list[Step]()
    so_far = _test((), 0, 0)

    def given_the_dropped(term: Term) -> float:
        chi_square, df = full.wald(*dropped, term)
        return rule.merit(_test(term, max(chi_square - so_far.chi_square, 0), df - so_far.df), full, term)

    while kept:
        weakest = min(_droppable(kept), key=given_the_dropped)
        so_far = _test(weakest, *full.wald(*dropped, weakest))
        if rule.merit(so_far, full, weakest) > 0:
            break
        kept.remove(weakest)
        dropped.append(weakest)
        steps.append(Step(False, so_far))
    return full.refit(kept) if dropped else full, steps


def _test(term: Term, chi_square: float, df: int) -> TermTest:
    return TermTest(term_name(term), chi_square, df, chi_square_p(chi_square, df))


def _droppable(terms: Sequence[Term]) -> list[Term]:
    return [term for term in terms if not any(set(term) < set(other) for other in terms)]


def _addable(terms: Sequence[Term], scope: Sequence[Term]) -> list[Term]:
    outside = [term for term in scope if term not in terms]
    return [term for term in outside if not any(set(other) < set(term) for other in outside)]
