"""Cox's partial likelihood, with Efron's or Breslow's ties. With competing events it is Fine and Gray's."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from chart2model.cores import cached_property
from chart2model.fitting.arrays import Bools, Floats
from chart2model.fitting.collinearity import independent_columns
from chart2model.fitting.follow_up import Censoring, FollowUp, from_the_end
from chart2model.fitting.newton import Objective, weighted_gram

Ties = Literal["efron", "breslow"]


class RiskSets:
    """Who is at risk at each time of an event. Its arrays, and those that it is given, are in order of time.

    Under Efron's method a bootstrap's copies are separate tied events, and a weight is not. Rows may have no mass.
    """

    def __init__(self, follow_up: FollowUp, mass: Floats, copies: Floats | None = None, ties: Ties | None = None):
        self.order = np.argsort(follow_up.place.astype(np.min_scalar_type(len(follow_up.times))), kind="stable")
        self.follow_up, self.mass = follow_up.take(self.order), mass[self.order]
        place = self.follow_up.place
        self.event = self.follow_up.event & (self.mass > 0)
        self.events = np.flatnonzero(self.event)
        self.firsts = np.flatnonzero(np.diff(place[self.events], prepend=-1))
        self.places = place[self.events[self.firsts]]
        self.times = follow_up.times[self.places]
        counts = np.bincount(place, minlength=len(follow_up.times))
        self.starts = (counts.cumsum() - counts)[self.places]
        self.passed = np.bincount(self.starts, minlength=len(place)).cumsum()  # times of events up to each row's own
        self.deaths = self.among_events(self.mass)
        self.efron = (ties or ("breslow" if follow_up.has_competing else "efron")) == "efron"
        tied = np.ones(len(self.places), np.intp)
        if self.efron:
            tied = self.among_events(np.ones(len(place)) if copies is None else copies[self.order]).astype(np.intp)
        # Efron's method has a term for each tied event, in which a growing share of them has left the risk set.
        self.term_time, self.term_starts = np.repeat(np.arange(len(tied)), tied), tied.cumsum() - tied
        self.gone = (np.arange(len(self.term_time)) - self.term_starts[self.term_time]) / tied[self.term_time]
        self.term_mass = (self.deaths / tied)[self.term_time]
        self.censoring = Censoring(self.follow_up, self.mass, events_first=False) if follow_up.has_competing else None
        if self.censoring:
            # After a competing event a row stays, weighted by the chance that it would still be followed.
            self.stays = self.follow_up.competing / np.maximum(self.censoring.before[place], 1e-300)
            self.followed = self.censoring.before[self.places]

    def among_events(self, values: Floats) -> Floats:
        return np.add.reduceat(values[..., self.events], self.firsts, axis=-1)

    def among_at_risk(self, values: Floats) -> Floats:
        sums = from_the_end(np.add.reduceat(values, self.starts, axis=-1))
        if self.censoring:
            staying = values * self.stays
            between = _running(np.add.reduceat(staying, self.starts, axis=-1))[..., :-1]
            before_any = staying[..., : self.starts.min(initial=len(self.mass))].sum(axis=-1, keepdims=True)
            sums += self.followed * (before_any + between)
        return sums

    def over_terms(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.term_starts)

    def while_at_risk(self, each_time: Floats, after_leaving: Floats) -> Floats:
        """For each row, the sum over the times at which it is at risk, less the part of its own that it misses."""
        sums = _running(each_time)[..., self.passed]
        sums[..., self.events] -= after_leaving[..., self.passed[self.events] - 1]
        if self.censoring:
            later = _running(each_time * self.followed)
            sums += self.stays * (later[..., -1:] - later[..., self.passed])
        return sums

    def in_input_order(self, values: Floats) -> Floats:
        restored = np.empty_like(values)
        restored[..., self.order] = values
        return restored


class Hazards:
    """The partial likelihood at some linear predictors, given in order of time."""

    def __init__(self, sets: RiskSets, linear: Floats) -> None:
        self.sets, self.shift = sets, float(linear.max())
        linear = np.maximum(linear - self.shift, -300)
        self.relative = np.exp(linear)
        self.weight = sets.mass * self.relative
        self.divisors = sets.among_at_risk(self.weight)[sets.term_time]
        if sets.efron:
            self.divisors -= sets.gone * sets.among_events(self.weight)[sets.term_time]
        self.loglik = float(sets.mass[sets.events] @ linear[sets.events] - sets.term_mass @ np.log(self.divisors))

    @cached_property
    def steps(self) -> tuple[Floats, Floats]:
        """Of the hazard at each time, and the part of it that a tied event is spared."""
        terms = self.sets.term_mass / self.divisors
        return self.sets.over_terms(terms), self.sets.over_terms(terms * self.sets.gone)

    @cached_property
    def expected(self) -> Floats:
        """Each row's expected number of events, for one unit of mass."""
        return self.relative * np.maximum(self.sets.while_at_risk(*self.steps), 0)

    def baseline(self, times: Floats) -> Floats:
        """The cumulative hazard for a linear predictor of 0."""
        return _running(self.steps[0])[self.sets.times.searchsorted(times, "right")] * np.exp(-self.shift)


@dataclass(frozen=True)
class PartialLikelihood(Objective):
    """`x` is centred, has no intercept, and is in order of time."""

    sets: RiskSets

    @classmethod
    def of(cls, x: Floats, sets: RiskSets) -> "PartialLikelihood":
        return cls(x.take(sets.order, axis=1), sets)

    def at(self, coefficients: Floats) -> "CoxPoint":
        return CoxPoint(self.x, self.sets, coefficients)

    def estimable(self) -> Bools:
        information = self.at(self.origin()).information
        varies = information.diagonal() > 1e-10 * (self.x**2 @ self.sets.mass)
        return independent_columns(information * np.outer(varies, varies))


class CoxPoint(Hazards):
    def __init__(self, x: Floats, sets: RiskSets, coefficients: Floats) -> None:
        super().__init__(sets, np.dot(coefficients, x))
        self.x, self.coefficients = x, coefficients

    @cached_property
    def score(self) -> Floats:
        return self.x @ (self.sets.mass * (self.sets.event - self.expected))

    @cached_property
    def information(self) -> Floats:
        return self.information_with(np.ones(len(self.sets.times)))

    def information_with(self, by_time: Floats) -> Floats:
        """With each time's part multiplied by a number that is not negative."""
        at_risk, dying, pull, spared = self._sums
        exposure = np.maximum(self.sets.while_at_risk(*(by_time * step for step in self.steps)), 0)
        means = (pull * by_time) @ at_risk.T - (spared * by_time) @ dying.T
        return weighted_gram(self.x, self.weight * exposure) - (means + means.T) / 2

    @cached_property
    def means(self) -> Floats:
        """Of each column, over those at risk at each time."""
        return (self._sums[0] * self.steps[0] - self._sums[1] * self.steps[1]) / self.sets.deaths

    @cached_property
    def scores(self) -> Floats:
        sets = self.sets
        scores = self.relative * sets.while_at_risk(*self._sums[2:]) - self.x * self.expected
        scores[:, sets.events] += self.x[:, sets.events] - self.means[:, sets.passed[sets.events] - 1]
        if sets.censoring:
            scores += sets.censoring.influence(self._slope_in_censoring())
        return sets.in_input_order(scores).T

    def log_baseline(self, horizon: float) -> tuple[float, Floats, Floats]:
        """The log of the baseline at a horizon, its slope in the coefficients, and each row's influence on it."""
        sets, counted = self.sets, self.sets.times <= horizon
        step, total = self.steps[0] * counted, float(self.steps[0] @ counted)
        influence = -self.relative * sets.while_at_risk(step**2 / sets.deaths, np.zeros(len(step)))
        influence[sets.events] += (step / sets.deaths)[sets.passed[sets.events] - 1]
        slope = -self._sums[2] @ counted / total
        return float(np.log(total)) - self.shift, slope, sets.in_input_order(influence / total)

    @cached_property
    def _sums(self) -> tuple[Floats, Floats, Floats, Floats]:
        """Weighted sums of x over those at risk and those dying; and the hazard, and its spared part, times mean x."""
        sets, weighted = self.sets, self.x * self.weight
        at_risk, dying = sets.among_at_risk(weighted), sets.among_events(weighted)
        terms = sets.term_mass / self.divisors**2
        plain, once, twice = (sets.over_terms(each) for each in (terms, terms * sets.gone, terms * sets.gone**2))
        return at_risk, dying, at_risk * plain - dying * once, at_risk * once - dying * twice

    def _slope_in_censoring(self) -> Floats:
        """Of the score, in the hazard of censoring at each time (Fine and Gray, 1999, section 4)."""
        sets = self.sets
        places = np.arange(len(sets.follow_up.times))
        earlier, later = sets.follow_up.place.searchsorted(places), sets.places.searchsorted(places)
        staying = self.weight * sets.stays
        hazard, pull = (_running(sets.followed * each) for each in (self.steps[0], self._sums[2]))
        return _running(self.x * staying)[:, earlier] * (hazard[-1] - hazard[later]) - _running(staying)[earlier] * (
            pull[:, -1:] - pull[:, later]
        )


def trend_in_time(point: CoxPoint) -> tuple[Floats, Floats]:
    """The score for each coefficient changing with 1 − Kaplan-Meier, and its variance, as in R's `cox.zph`."""
    sets = point.sets
    time = 1 - sets.follow_up.survival_before(sets.mass)[sets.places]
    score = (sets.among_events(point.x * sets.mass) - point.means * sets.deaths) @ time
    cross = point.information_with(time)
    explained = np.linalg.solve(point.information, cross)
    return score - point.score @ explained, point.information_with(time**2) - cross @ explained


def _running(values: Floats) -> Floats:
    """Along the last axis, the sum before each position, and after the last."""
    sums = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    np.cumsum(values, axis=-1, out=sums[..., 1:])
    return sums
