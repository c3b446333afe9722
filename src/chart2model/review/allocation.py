"""Strata from a label-free score, and how many charts each should give. All on plain arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, ndtri

from chart2model.errors import StudyError
from chart2model.fitting.arrays import Floats, Ints

ASSUMED_SLOPE = 1.8  # log odds per standard deviation of the score before any chart is read: an AUC near 0.85
PRIOR_SD = np.array([1.5, 0.8])  # of the intercept and slope
FEWEST_CHARTS = 2  # in a stratum, which then has a variance
FLOOR = 0.5  # of a stratum's proportional share. It caps the weights, should the score mislead
CHARTS_PER_BAND, MOST_BANDS = 20, 8
STRONGEST_TILT = 4.0


@dataclass(frozen=True)
class Strata:
    size: Ints
    position: Floats  # the mean normal score of its rows' ranks
    flagged: Floats | None  # the share that the algorithm flags, if there is one yet
    drawn: Ints
    labelled: Ints
    cases: Ints


def normal_scores(score: Floats) -> Floats:
    """Only a score's order is trusted. Ties share a value."""
    _, group, counts = np.unique(score, return_inverse=True, return_counts=True)
    ranked = ndtri((np.arange(len(score)) + 0.5) / len(score))
    return (np.add.reduceat(ranked, np.cumsum(counts) - counts) / counts)[group]


def score_bands(position: Floats, prevalence: float, charts: int, most: int = MOST_BANDS) -> Ints:
    """Numbered upwards from 0, and narrowest where the label is most in doubt, so each needs as many charts."""
    values, group, counts = np.unique(position, return_inverse=True, return_counts=True)
    risk = expit(_intercept(values, counts, prevalence) + ASSUMED_SLOPE * values)
    need = counts * np.sqrt(risk * (1 - risk))
    bands = max(min(max(charts // CHARTS_PER_BAND, 2), most), 1)
    band = (bands * (np.cumsum(need) - need / 2) / need.sum()).astype(int)
    return np.unique(band, return_inverse=True)[1][group]


def _intercept(position: Floats, size: Ints, prevalence: float) -> float:
    prevalence = min(max(prevalence, 1e-6), 1 - 1e-6)
    return brentq(lambda a: size @ expit(a + ASSUMED_SLOPE * position) / size.sum() - prevalence, -40, 40)


def smoothed_risks(strata: Strata, prevalence: float) -> Floats:
    """A logistic curve through the strata, drawn towards what was assumed."""
    x = np.column_stack([np.ones(len(strata.size)), strata.position])
    prior = np.array([_intercept(strata.position, strata.size, prevalence), ASSUMED_SLOPE])
    curve = prior
    for _ in range(100):
        risk = expit(x @ curve)
        gradient = x.T @ (strata.cases - strata.labelled * risk) - (curve - prior) / PRIOR_SD**2
        information = x.T @ (x * (strata.labelled * risk * (1 - risk))[:, None]) + np.diag(PRIOR_SD**-2.0)
        step = np.linalg.solve(information, gradient)
        curve = curve + step / max(np.abs(step).max(), 1)
        if np.abs(step).max() < 1e-3:
            break
    return expit(x @ curve)


def neyman_shares(strata: Strata, risk: Floats, aims: Sequence[str]) -> Floats:
    """The shares that make the sum of the aims' variances least."""
    share = strata.size / strata.size.sum()
    flagged = strata.flagged
    if flagged is None or not flagged.any():  # suppose that as many are flagged as are cases, from the top
        order = np.argsort(-strata.position, kind="stable")
        above = (np.cumsum(share[order]) - share[order])[np.argsort(order)]
        flagged = np.clip((share @ risk - above) / share, 0, 1)
        flagged = flagged if np.ptp(strata.position) else np.full(len(share), share @ risk)
    # True positives, false positives, false negatives and true negatives in each stratum.
    cells = np.column_stack([flagged * risk, flagged * (1 - risk), (1 - flagged) * risk, (1 - flagged) * (1 - risk)])
    ratios = {
        "ppv": ((1, 0, 0, 0), (1, 1, 0, 0)),
        "sensitivity": ((1, 0, 0, 0), (1, 0, 1, 0)),
        "prevalence": ((1, 0, 1, 0), (1, 1, 1, 1)),
    }
    variance, totals = np.full(len(share), 1e-12), share @ cells
    for above, below in (np.array(ratios[aim]) for aim in aims):
        influence = (above - (totals @ above) / (totals @ below) * below) / (totals @ below)
        variance += np.maximum(cells @ influence**2 - (cells @ influence) ** 2, 0)
    need = share * np.sqrt(variance)
    return need / need.sum()


def balanced(shares: Floats, risk: Floats, balance: float) -> Floats:
    """Tilted, as little as will do, until the rarer class is expected in `balance` of the charts."""
    rarer = risk if shares @ risk < 0.5 else 1 - risk
    for tilt in np.linspace(0, STRONGEST_TILT, 41):
        tilted = shares * (rarer / rarer.max()) ** (tilt / 2)
        if tilted @ rarer >= balance * tilted.sum():
            break
    return tilted / tilted.sum()


def allocate(strata: Strata, shares: Floats, charts: int, room: Ints) -> Ints:
    """The next wave: the running total is shared out, less the charts already drawn. `room` is what is left."""
    if charts > room.sum():
        raise StudyError(f"Only {room.sum():,} charts are left to sample. Ask for no more than that.")
    wave = np.minimum(np.maximum(FEWEST_CHARTS - strata.drawn, 0), room)
    if wave.sum() > charts:
        raise StudyError(
            f"Each stratum needs {FEWEST_CHARTS} charts, so this wave needs at least {wave.sum()}. "
            "Ask for more charts, or for fewer strata."
        )
    shares = np.maximum(shares, FLOOR * strata.size / strata.size.sum())
    # Each further chart goes where it lowers the variance most (Wright, 2012).
    stratum = np.arange(len(room)).repeat(offered := np.minimum(room - wave, charts))
    held = (strata.drawn + wave - np.cumsum(offered) + offered)[stratum] + np.arange(len(stratum))
    best = np.argsort(held * (held + 1) / shares[stratum] ** 2, kind="stable")[: charts - wave.sum()]
    return wave + np.bincount(stratum[best], minlength=len(room))


def next_wave(
    strata: Strata, charts: int, aims: Sequence[str], prevalence: float, balance: float = 0, room: Ints | None = None
) -> Ints:
    """A stratum's share is worked out from the other strata's labels alone.

    Were its own used, one that happened to show few cases would get few more charts, and its estimate would stay low.
    """
    shares = np.empty(len(strata.size))
    for own, others in enumerate(1 - np.eye(len(shares), dtype=int)):
        risk = smoothed_risks(
            replace(strata, labelled=strata.labelled * others, cases=strata.cases * others), prevalence
        )
        shares[own] = balanced(neyman_shares(strata, risk, aims), risk, balance)[own]
    return allocate(strata, shares / shares.sum(), charts, strata.size - strata.drawn if room is None else room)
