"""The nested fits of an update, and the closed test that chooses among them (Vergouwe and others, 2017)."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from chart2model.cores import cached_property
from chart2model.errors import FitError
from chart2model.fitting.arrays import Floats
from chart2model.fitting.cox import Hazards, PartialLikelihood
from chart2model.fitting.linear import fit_linear
from chart2model.fitting.logistic import Likelihood
from chart2model.fitting.newton import Fit, maximise
from chart2model.metrics.survival import TimedPredictions, risk_of
from chart2model.models.rows import Rows

ALPHA = 0.05


@dataclass(frozen=True)
class Change:
    """The new linear predictor is the old one, plus `intercept`, plus `steps` times some columns."""

    intercept: float
    steps: Floats
    loglik: float
    fit: Fit | None  # None where nothing but a Cox model's baseline changes

    def covariance(self, rows: Rows) -> Floats:
        """Of the estimable steps, after the intercept where there is one."""
        return self.fit.covariance(rows.sampling) if self.fit else np.zeros((0, 0))


@dataclass(frozen=True)
class Updates:
    rows: Rows
    linear: Floats  # the old model's, on its own scale

    def change(self, x: Floats, old: Floats) -> Change:
        """`x` has a row for each column that may change, and `old` the coefficients that `linear` has for them.

        A column that these rows cannot tell from the others keeps its coefficient. A Cox model has no offset, so there
        the columns must hold all that varies in `linear`.
        """
        rows, mass = self.rows, self.rows.sampling.mass
        if rows.follow_up:
            return self._cox(x, old)
        design = np.vstack([np.ones(len(rows)), x])
        if rows.target.type == "continuous":
            fit = fit_linear(design, rows.response - self.linear, mass)
        else:
            fit = _sound(maximise(Likelihood(design, rows.outcome, mass, self.linear)))
        steps = np.zeros(len(design))
        steps[fit.estimable] = fit.coefficients
        return Change(float(steps[0]), steps[1:], fit.loglik, fit)

    def _cox(self, x: Floats, old: Floats) -> Change:
        sets, means = self.rows.observed.sets, x @ self.rows.sampling.mass / self.rows.sampling.rows
        if not len(x):
            return Change(0, np.zeros(0), Hazards(sets, self.linear[sets.order]).loglik, None)
        fit = _sound(maximise(PartialLikelihood.of(x - means[:, None], sets)))
        new = np.where(np.ptp(x, axis=1) == 0, old, 0.0)
        new[fit.estimable] = fit.coefficients
        return Change(0, new - old, fit.loglik, fit)

    @cached_property
    def intercept(self) -> Change:
        return self.change(np.zeros((0, len(self.rows))), np.zeros(0))

    @cached_property
    def slope(self) -> Change:
        return self.change(self.linear[None], np.ones(1))

    @cached_property
    def original_loglik(self) -> float:
        """A partial likelihood ignores the baseline, so the test of observed against expected stands in for it."""
        fit = self.intercept.fit
        return fit.likelihood.at(np.zeros(1)).loglik if fit else self.intercept.loglik - self._baseline_chi2 / 2

    @cached_property
    def _baseline_chi2(self) -> float:
        ratio = TimedPredictions(self.rows.observed, risk_of(self.linear)).statistics["observed_to_expected"]
        return (math.log(ratio.value) * ratio.value / ratio.standard_error()) ** 2 if ratio.value > 0 else 0.0

    def closed_test(self, fullest: Change, old: Floats) -> dict[str, float]:
        """The p-value of each simpler model against the fullest, whose columns have the coefficients `old`.

        They are likelihood-ratio tests in a simple sample, and otherwise Wald tests with the design's covariance.
        """
        assert fullest.fit
        has_intercept = not self.rows.follow_up
        kept = fullest.fit.estimable[int(has_intercept) :]
        count = int(kept.sum())
        if self.rows.sampling.is_simple:
            logliks = (self.original_loglik, self.intercept.loglik, self.slope.loglik)
            chi2 = [2 * (fullest.loglik - each) for each in logliks]
        else:
            chi2 = self._wald(fullest, fullest.steps[kept], old[kept], has_intercept)
        tests = zip(("original", "intercept", "slope"), chi2, (count + 1, count, count - 1), strict=True)
        return {name: float(chdtrc(df, max(value, 0))) if df > 0 else 1.0 for name, value, df in tests}

    def _wald(self, fullest: Change, steps: Floats, old: Floats, has_intercept: bool) -> list[float]:
        covariance = fullest.covariance(self.rows)
        precision = np.linalg.pinv(covariance[int(has_intercept) :, int(has_intercept) :], hermitian=True)
        apart = float(steps @ precision @ steps)
        along = float(old @ precision @ steps) ** 2 / max(float(old @ precision @ old), 1e-300)
        if not has_intercept:
            return [apart + self._baseline_chi2, apart, apart - along]
        every = np.append(fullest.intercept, steps)
        return [float(every @ np.linalg.pinv(covariance, hermitian=True) @ every), apart, apart - along]


def simplest_not_rejected(tests: dict[str, float], fullest: str) -> str:
    return next((name for name, p in tests.items() if p > ALPHA), fullest)


def _sound(fit: Fit) -> Fit:
    if not fit.converged or fit.escape is not None:
        raise FitError(
            "The update has no finite fit: the predictions, or a rare predictor, separate the outcomes in these rows. "
            "Use a simpler method, or more patients."
        )
    return fit
