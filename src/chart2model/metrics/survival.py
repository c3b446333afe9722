"""Predicted risks by a horizon, beside times to an event."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from chart2model.cores import cached_property
from chart2model.fitting.arrays import Floats, Ints
from chart2model.fitting.cox import CoxPoint, PartialLikelihood
from chart2model.fitting.newton import EXACT, Fit, maximise
from chart2model.fitting.quantiles import quantiles
from chart2model.fitting.splines import spline_basis
from chart2model.metrics import discrimination
from chart2model.metrics.calibration import NOTHING_EXPECTED, contrast_of
from chart2model.metrics.concordance import Concordance, dense_ranks, jackknife_error
from chart2model.metrics.metric import UNDEFINED, Statistic
from chart2model.metrics.observed import Observed
from chart2model.metrics.predictions import Predictions


def log_hazard(risk: Floats) -> Floats:
    """log(−log(1 − risk)): a Cox model's linear predictor, but for a constant."""
    return np.log(-np.log1p(-np.clip(risk, 1e-15, 1 - 1e-15)))


def risk_of(log_hazard: Floats) -> Floats:
    return -np.expm1(-np.exp(np.clip(log_hazard, -700, 3.5)))


@dataclass(frozen=True)
class TimedPredictions:
    observed: Observed
    risk: Floats
    tolerance: float = EXACT

    @cached_property
    def rank(self) -> Ints:
        return dense_ranks(self.risk)

    @cached_property
    def at_horizon(self) -> Predictions:
        return self.observed.at_horizon(self.risk)

    @cached_property
    def log_hazard(self) -> Floats:
        return log_hazard(self.risk)

    @cached_property
    def harrell(self) -> Concordance:
        return Concordance(self.observed.all_pairs, self.rank, self.observed.sampling)

    @cached_property
    def line(self) -> Fit | None:
        """A Cox model on the log hazard, over all follow-up."""
        return self.cox(self.log_hazard[None], np.ones(1))

    def cox(self, x: Floats, start: Floats | None = None) -> Fit | None:
        observed = self.observed
        if not observed.follow_up.event.any():
            return None
        centred = x - (x @ observed.sampling.mass / observed.sampling.rows)[:, None]
        start = None if np.ptp(self.risk) == 0 else start
        return maximise(PartialLikelihood.of(centred, observed.sets), start, self.tolerance)

    @cached_property
    def statistics(self) -> dict[str, Statistic]:
        observed, sampling = self.observed, self.observed.sampling
        return {
            "c_harrell": self.harrell.statistic,
            "c_uno": Concordance(observed.uno_pairs, self.rank, sampling).statistic,
            "auc": self._auc(),
            **self._squared_error_scores(),
            "r2_nagelkerke": self._r_squared(),
            "observed_to_expected": self._observed_to_expected(),
            "calibration_slope": contrast_of(self.line, np.ones(1), sampling) if self.line else UNDEFINED,
        }

    @property
    def auc_influence(self) -> Floats:
        known, influence = self.at_horizon, np.zeros(len(self.risk))
        influence[known.order] = discrimination.c_influence(known) * known.mass
        return self.observed.with_censoring(influence / self.observed.sampling.mass)

    def _auc(self) -> Statistic:
        """Cases by the horizon against everyone else whose state is known."""
        if not self.observed.reaches_horizon:
            return UNDEFINED
        value = discrimination.c_statistic(self.at_horizon).value
        return Statistic(value, lambda: self.observed.sampling.standard_error(self.auc_influence), bounds=(0, 1))

    def _squared_error_scores(self) -> dict[str, Statistic]:
        observed, sampling, overall = self.observed, self.observed.sampling, self.observed.risk.value
        if not 0 < overall < 1:
            return {"brier": UNDEFINED, "scaled_brier": UNDEFINED}
        errors, null = (observed.cases - self.risk) ** 2, overall * (1 - overall)
        brier = sampling.mean(observed.weight * errors)

        def error_of(values: Floats) -> float:
            return sampling.standard_error(observed.mean_influence(values))

        def scaled_error() -> float:
            return error_of(errors - brier / null * (observed.cases - overall) ** 2) / null

        return {
            "brier": Statistic(brier, lambda: error_of(errors), "logit", (0, 1)),
            "scaled_brier": Statistic(1 - brier / null, scaled_error, bounds=(-math.inf, 1)),
        }

    def _observed_to_expected(self) -> Statistic:
        observed, sampling = self.observed, self.observed.sampling
        expected = sampling.mean(self.risk)
        if expected < NOTHING_EXPECTED:
            return UNDEFINED
        ratio = observed.risk.value / expected

        def standard_error() -> float:
            if sampling.is_equal_probability:
                return observed.risk.standard_error() / expected
            influence = observed.mean_influence(observed.cases * 1.0) - ratio * (self.risk - expected) / sampling.rows
            return sampling.standard_error(influence) / expected

        return Statistic(ratio, standard_error, "log", (0, math.inf))

    def _r_squared(self) -> Statistic:
        """Nagelkerke's generalised R², after recalibration as in `rms::validate`. Its variance is the slope's."""
        line, sampling = self.line, self.observed.sampling
        if line is None or not self.observed.null_loglik < 0:
            return UNDEFINED
        most = 1 - math.exp(2 * self.observed.null_loglik / sampling.rows)
        gain = max(2 * (line.loglik - self.observed.null_loglik), 0)
        unexplained = math.exp(-gain / sampling.rows)

        def standard_error() -> float:
            if not len(line.estimates):
                return 0.0
            design_effect = line.covariance(sampling)[0, 0] / line.model_covariance[0, 0]
            return math.sqrt((4 * gain + 2) * design_effect) * unexplained / sampling.rows / most

        return Statistic((1 - unexplained) / most, standard_error, bounds=(0, 1))

    def royston_d(self) -> Statistic:
        """The log hazard ratio between the halves of normal scores for the risks (Royston and Sauerbrei, 2004)."""
        sampling, order = self.observed.sampling, np.argsort(self.rank)
        mass, scores = sampling.mass[order], np.empty(len(order))
        scores[order] = ndtri((mass.cumsum() - mass / 2 + 1 / 8) / (sampling.rows + 1 / 4))
        tied = np.bincount(self.rank, scores * sampling.mass) / np.bincount(self.rank, sampling.mass)
        fit = self.cox(tied[self.rank][None])
        return contrast_of(fit, np.array([math.sqrt(8 / math.pi)]), sampling) if fit else UNDEFINED

    def against(self, other: "TimedPredictions") -> dict[str, Statistic]:
        """Each difference is these risks' minus the other's. NRI and IDI take the censoring weights as known."""
        sampling, change = self.observed.sampling, (self.risk - other.risk)[self.at_horizon.order]
        return {
            "c_difference": self.harrell.minus(other.harrell),
            "auc_difference": Statistic(
                self._auc().value - other._auc().value,
                lambda: jackknife_error(sampling, self.auc_influence - other.auc_influence),
            ),
            "nri_continuous": discrimination.class_difference(self.at_horizon, np.sign(change)),
            "idi": discrimination.class_difference(self.at_horizon, change),
        }


class HazardCurve:
    """Observed risk by predicted risk, from a Cox model on a spline of the log hazard (Austin and others, 2020)."""

    def __init__(self, timed: TimedPredictions) -> None:
        self.observed, sampling = timed.observed, timed.observed.sampling
        knots = quantiles(timed.log_hazard, [0.1, 0.5, 0.9], sampling.mass)
        self.knots = knots.tolist() if (np.diff(knots) > 1e-9).all() else []
        basis = spline_basis(timed.log_hazard, self.knots)
        self.centres = basis @ sampling.mass / sampling.rows
        fit = timed.cox(basis, np.eye(len(basis))[0])
        assert fit
        self.fit = fit if fit.escape is None else fit.restrained()
        assert isinstance(self.fit.point, CoxPoint)
        self.point = self.fit.point

    def __call__(self, risk: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            baseline = np.log(self.point.baseline(np.array([self.observed.horizon])))
        return risk_of(baseline + self.fit.coefficients @ self._columns(risk))

    def covariance(self, risk: Floats) -> Floats:
        _, slope, influence = self.point.log_baseline(self.observed.horizon)
        sampling, fitted = self.observed.sampling, self(risk)
        columns = self._columns(risk) + slope[:, None]
        covariance = columns.T @ self.fit.covariance(sampling) @ columns + sampling.standard_error(influence) ** 2
        steepness = -(1 - fitted) * np.log1p(-fitted)
        return covariance * np.outer(steepness, steepness)

    def _columns(self, risk: Floats) -> Floats:
        return (spline_basis(log_hazard(risk), self.knots) - self.centres[:, None])[self.fit.estimable]
