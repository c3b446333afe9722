"""Everything that is measured about risks of an event by a horizon."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from chart2model.cores import cached_property
from chart2model.fitting.arrays import Floats
from chart2model.fitting.quantiles import quantiles, quantiles_of_sorted
from chart2model.fitting.sampling import Sampling
from chart2model.metrics.concordance import Concordance
from chart2model.metrics.evaluation import DEFAULT_THRESHOLDS, Evaluation, Performance
from chart2model.metrics.hosmer_lemeshow import Banding, HosmerLemeshow
from chart2model.metrics.metric import Statistic
from chart2model.metrics.predictions import Predictions
from chart2model.metrics.smooth_calibration import SmoothCalibration
from chart2model.metrics.survival import HazardCurve, TimedPredictions
from chart2model.metrics.thresholds import Thresholds

GROUPS = 5


@dataclass(frozen=True)
class ShiftedCurve:
    """Exact between its points too, until `fitted` is moved by a correction for optimism."""

    at: Floats
    fitted: Floats
    exact: HazardCurve

    def __call__(self, x: Floats) -> Floats:
        return self.exact(x) + np.interp(x, self.at, self.fitted - self.exact(self.at))

    def shifted(self, change: Floats) -> Self:
        return replace(self, fitted=self.fitted + change)


@dataclass(frozen=True, kw_only=True)
class SurvivalEvaluation(Evaluation):
    """`predictions` are the rows whose state at the horizon is known, weighted for censoring."""

    headline = ("c_harrell", "calibration_slope", "observed_to_expected", "scaled_brier")
    ranking = ("c_harrell", "c_uno", "auc")

    timed: TimedPredictions

    @classmethod
    def of(
        cls, timed: TimedPredictions, at: Any = DEFAULT_THRESHOLDS, beta: float = 1, **context: Any
    ) -> "SurvivalEvaluation":
        return cls(timed.at_horizon, at, beta, timed=timed, **context)

    @property
    def sampling(self) -> Sampling:
        return self.timed.observed.sampling

    @cached_property
    def statistics(self) -> dict[str, Statistic]:
        return self.timed.statistics

    @cached_property
    def performance(self) -> Performance:
        return self._performance_with(self._smooth_calibration, self._other_statistics)

    def _smooth_calibration(self) -> SmoothCalibration:
        timed = self.timed
        everyone, curve = Predictions.of(timed.observed.cases, timed.risk, self.sampling), HazardCurve(timed)
        at = np.unique(quantiles_of_sorted(everyone.risk, np.linspace(0, 1, 41)))
        at = np.union1d(at, np.linspace(at[0], at[-1], 40))
        return SmoothCalibration(everyone, ShiftedCurve(at, curve(at), curve), curve.covariance(at))

    def _other_statistics(self) -> dict[str, Statistic]:
        timed, observed = self.timed, self.timed.observed
        to_horizon = Concordance(observed.harrell_pairs(observed.cases), timed.rank, self.sampling).statistic
        return {"c_harrell_to_horizon": to_horizon, "royston_d": timed.royston_d(), "observed_risk": observed.risk}

    def at_thresholds(self, thresholds: Floats) -> Thresholds:
        """Net benefit takes the risk among those flagged from their own Kaplan-Meier curve, as `dcurves` does."""
        timed, plain = self.timed, Thresholds.of(self.predictions, thresholds)
        cases = timed.observed.cases_above(timed.risk, thresholds)
        flagged = np.array([self.sampling.mean(timed.risk >= threshold) for threshold in thresholds])
        benefit = cases - (flagged - cases) * thresholds / (1 - thresholds)
        return replace(plain, adjustment=benefit - plain.net_benefit().estimate)

    @cached_property
    def hosmer_lemeshow(self) -> dict[Banding, HosmerLemeshow]:
        return {}

    @cached_property
    def groups(self) -> list[dict[str, Any]]:
        """Fifths of predicted risk, closed on the right."""
        timed, mass = self.timed, self.sampling.mass
        group = np.unique(quantiles(timed.risk, np.arange(1, GROUPS) / GROUPS, mass)).searchsorted(timed.risk)
        members = [np.flatnonzero(group == each) for each in np.unique(group)]
        return [
            {
                "n": len(rows),
                "predicted": float(np.average(timed.risk[rows], weights=mass[rows])),
                "observed": timed.observed.take(rows).risk.metric().to_dict(),
            }
            for rows in members
        ]

    def cautions(self) -> list[str]:
        notes = []
        if self.timed.observed.follow_up.has_competing:
            notes.append("Risk means cumulative incidence: a competing event rules the event out, and is not censored.")
        if ((self.timed.risk == 0) | (self.timed.risk == 1)).any():
            notes.append("Risks of exactly 0 or 1 have no log hazard, and distort the calibration slope and curve.")
        return notes

    def details(self) -> dict[str, Any]:
        follow_up = self.timed.observed.follow_up
        return {
            "events": int(follow_up.event.sum()),
            "competing_events": int(follow_up.competing.sum()),
            "horizon": self.timed.observed.horizon,
            "events_by_horizon": len(self.predictions.cases),
            "calibration_groups": self.groups,
        }
