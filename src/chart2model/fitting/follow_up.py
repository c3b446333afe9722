"""Times to an event, and the estimates that need no model: Kaplan-Meier, Aalen-Johansen and Nelson-Aalen."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from chart2model.cores import cached_property
from chart2model.fitting.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class FollowUp:
    """Resamples share `times`, so that none has to sort them."""

    times: Floats  # distinct and rising
    place: Ints  # of each row's time among them
    event: Bools
    competing: Bools

    @classmethod
    def of(cls, time: ArrayLike, event: ArrayLike, competing: ArrayLike | None = None) -> "FollowUp":
        times, place = np.unique(np.asarray(time, dtype=np.float64), return_inverse=True)
        rivals = np.zeros(len(place), dtype=bool) if competing is None else np.asarray(competing, dtype=bool)
        return cls(times, place, np.asarray(event, dtype=bool), rivals)

    @property
    def time(self) -> Floats:
        return self.times[self.place]

    @cached_property
    def censored(self) -> Bools:
        return ~(self.event | self.competing)

    @cached_property
    def has_competing(self) -> bool:
        return bool(self.competing.any())

    def take(self, index: Ints) -> "FollowUp":
        return FollowUp(self.times, self.place[index], self.event[index], self.competing[index])

    def places_by(self, horizon: float) -> int:
        return int(self.times.searchsorted(horizon, "right"))

    def event_by(self, horizon: float) -> Bools:
        return self.event & (self.place < self.places_by(horizon))

    def free_at(self, horizon: float) -> Bools:
        """Those followed beyond the horizon or, if all follow-up stops exactly there, censored at it."""
        beyond = self.place >= self.places_by(horizon)
        return beyond if beyond.any() else self.censored & (self.time == horizon)

    @property
    def last_horizon(self) -> float:
        """The last time at which anyone is known to be free of events."""
        time = self.time
        return float(time[self.censored | (time < time.max())].max(initial=0))

    def totals(self, values: Floats) -> Floats:
        return np.bincount(self.place, values, len(self.times)).astype(np.float64, copy=False)

    def at_risk(self, mass: Floats) -> Floats:
        return from_the_end(self.totals(mass))

    def survival_before(self, mass: Floats) -> Floats:
        """Free of any event, just before each time."""
        return product_limit(share(self.totals(mass * ~self.censored), self.at_risk(mass)))[:-1]

    def incidence(self, mass: Floats) -> Floats:
        """Of the event, before the first time and then by each. Without competing events it is 1 − Kaplan-Meier."""
        hazard = share(self.totals(mass * self.event), self.at_risk(mass))
        return np.append(0, np.cumsum(self.survival_before(mass) * hazard))

    def cumulative_hazard(self, mass: Floats) -> Floats:
        """Nelson and Aalen's, at each row's own time."""
        return np.cumsum(share(self.totals(mass * self.event), self.at_risk(mass)))[self.place]


class Censoring:
    """The Kaplan-Meier estimate of staying uncensored. Events leave the risk set before tied censorings."""

    def __init__(self, follow_up: FollowUp, mass: Floats, events_first: bool = True) -> None:
        self.follow_up, self.events_first = follow_up, events_first
        self.at_risk = follow_up.at_risk(mass)
        lost = follow_up.totals(mass * follow_up.censored)
        if events_first:
            self.at_risk = np.append(self.at_risk[1:], 0) + lost
        self.hazard = share(lost, self.at_risk)
        self.before = product_limit(self.hazard)  # just before each time, and after the last

    def influence(self, effect: Floats) -> Floats:
        """Each row's part in a statistic through this estimate, given the statistic's slope in each time's hazard."""
        follow_up, scaled = self.follow_up, share(effect, self.at_risk)
        exposure = np.cumsum(np.insert(scaled * self.hazard, 0, 0, axis=-1), axis=-1)
        exposed_at_own_time = follow_up.censored if self.events_first else 1
        return follow_up.censored * scaled[..., follow_up.place] - exposure[..., follow_up.place + exposed_at_own_time]


def from_the_end(values: Floats) -> Floats:
    """Along the last axis, the sum of each value and all later ones."""
    return values[..., ::-1].cumsum(axis=-1)[..., ::-1]


def share(part: Floats, whole: Floats) -> Floats:
    """0 where the whole is."""
    return part / np.where(whole > 0, whole, np.inf)


def product_limit(hazard: Floats) -> Floats:
    return np.append(1, np.cumprod(np.maximum(1 - hazard, 0)))
