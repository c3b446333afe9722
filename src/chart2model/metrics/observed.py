"""What happened by a horizon, allowing for censoring. Every set of risks for the same rows shares it."""

from dataclasses import dataclass, replace

import numpy as np

from chart2model.cores import cached_property
from chart2model.fitting.arrays import Bools, Floats, Ints
from chart2model.fitting.cox import Hazards, RiskSets
from chart2model.fitting.follow_up import Censoring, FollowUp, from_the_end, share
from chart2model.fitting.sampling import Sampling
from chart2model.metrics.concordance import Pairs, jackknife_error
from chart2model.metrics.metric import UNDEFINED, Statistic
from chart2model.metrics.predictions import Predictions


@dataclass(frozen=True)
class Observed:
    follow_up: FollowUp
    horizon: float
    sampling: Sampling

    def take(self, index: Ints) -> "Observed":
        return Observed(self.follow_up.take(index), self.horizon, self.sampling.take(index))

    @cached_property
    def cases(self) -> Bools:
        return self.follow_up.event_by(self.horizon)

    @cached_property
    def censoring(self) -> Censoring:
        return Censoring(self.follow_up, self.sampling.mass)

    @cached_property
    def sets(self) -> RiskSets:
        return RiskSets(self.follow_up, self.sampling.mass, self.sampling.copies)

    @cached_property
    def null_loglik(self) -> float:
        return Hazards(self.sets, np.zeros(self.sampling.size)).loglik

    @cached_property
    def _known_from(self) -> Ints:
        """How many times' censorings each row had to outlast for its state at the horizon to be known."""
        return np.minimum(self.follow_up.place, self.follow_up.places_by(self.horizon))

    @cached_property
    def weight(self) -> Floats:
        """1 over the chance of not having been censored, and 0 for rows that were, before the horizon."""
        known = ~self.follow_up.censored | self.follow_up.free_at(self.horizon)
        return share(known.astype(np.float64), self.censoring.before[self._known_from])

    @cached_property
    def reaches_horizon(self) -> bool:
        """Whether the weights stand for everyone, which needs follow-up that does not end in censoring too soon."""
        return abs(self.sampling.mean(self.weight) - 1) < 1e-6

    def at_horizon(self, risk: Floats) -> Predictions:
        """The rows whose state is known, weighted to stand for all. `order` gives their positions among all rows."""
        order = np.flatnonzero(self.weight > 0)
        order = order[np.argsort(risk[order])]
        sampling = self.sampling.take(order)
        weight = self.weight[order] if sampling.weight is None else self.weight[order] * sampling.weight
        return Predictions(self.cases[order], risk[order], replace(sampling, weight=weight), order)

    def with_censoring(self, influence: Floats, exact: bool = False) -> Floats:
        """A weighted statistic's influence, with what each row does to the weights added to it.

        Unless `exact`, that is taken as if time were continuous, as riskRegression does. Only ties tell them apart.
        """
        totals = np.bincount(self._known_from, influence * self.sampling.mass, len(self.follow_up.times) + 1)
        effect = from_the_end(totals.astype(np.float64))[1:]
        if exact:
            return np.add(influence, self.censoring.influence(share(effect, 1 - self.censoring.hazard)))
        return np.add(influence, Censoring(self.follow_up, self.sampling.mass, events_first=False).influence(effect))

    def mean_influence(self, values: Floats, exact: bool = False) -> Floats:
        """For the mean of something that is known only for rows not censored before the horizon."""
        weighted = self.weight * values / self.sampling.rows
        return self.with_censoring(weighted, exact) - self.sampling.mean(weighted)

    @cached_property
    def risk(self) -> Statistic:
        """1 − Kaplan-Meier with Greenwood's variance or, with competing events, Aalen and Johansen's estimate."""
        if not self.reaches_horizon:
            return UNDEFINED

        def standard_error() -> float:
            return jackknife_error(self.sampling, self.mean_influence(self.cases.astype(np.float64), exact=True))

        return Statistic(self.sampling.mean(self.weight * self.cases), standard_error, "logit", (0, 1))

    def harrell_pairs(self, cases: Bools) -> list[Pairs]:
        """A censoring tied with an event is the later. After a competing event, the event never comes."""
        follow_up, mass = self.follow_up, self.sampling.mass
        key = 2 * follow_up.place + ~follow_up.event
        if follow_up.has_competing:
            key[follow_up.competing] = 2 * len(follow_up.times)
        return [Pairs.of(key, mass * cases, mass)]

    @cached_property
    def all_pairs(self) -> list[Pairs]:
        return self.harrell_pairs(self.follow_up.event)

    @cached_property
    def uno_pairs(self) -> list[Pairs]:
        """Events by the horizon, weighted for censoring. Earlier competing events are controls too (Wolbers, 2014)."""
        follow_up, mass = self.follow_up, self.sampling.mass
        key, as_case = 2 * follow_up.place + ~follow_up.event, mass * self.cases * self.weight
        pairs = [Pairs.of(key, as_case * self.weight, mass)]
        if follow_up.has_competing:
            pairs.append(Pairs.of(key.max() - key, as_case, mass * follow_up.competing * self.weight))
        return pairs

    def cases_above(self, risk: Floats, thresholds: Floats) -> Floats:
        """The share of all rows that are at or above each threshold and have the event, by Kaplan-Meier among them.

        It is NaN where their follow-up ends, censored, before the horizon.
        """
        follow_up, mass, places = self.follow_up, self.sampling.mass, self.follow_up.places_by(self.horizon)
        order = np.argsort(risk)
        bands = np.split(order, risk[order].searchsorted(thresholds))[1:]
        entered, events, ended = np.zeros((3, places + 1))
        last = -np.inf
        found = np.zeros(len(thresholds))
        for index, rows in reversed(list(enumerate(bands))):
            place, own = self._known_from[rows], mass[rows]
            entered += np.bincount(place, own, places + 1)
            events += np.bincount(place, own * follow_up.event[rows], places + 1)
            ended += np.bincount(place, own * ~follow_up.censored[rows], places + 1)
            last = follow_up.times[follow_up.place[rows]].max(initial=last)
            at_risk = from_the_end(entered)
            free = np.append(1, np.cumprod(1 - share(ended, at_risk)[:places]))
            found[index] = free[:-1] @ share(events, at_risk)[:places] * at_risk[0] / self.sampling.rows
            if at_risk[0] and last < self.horizon and free[-1] > 1e-12:
                found[index] = np.nan
        return found
