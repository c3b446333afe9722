"""Multiple imputation by chained equations with predictive mean matching, and Rubin's rules."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from chart2model.fitting.arrays import Bools, Floats, Ints
from chart2model.fitting.newton import weighted_gram

CYCLES, DONORS, RIDGE = 5, 5, 1e-5


def draw_donors(
    blocks: Sequence[Floats], gaps: Sequence[Bools], complete: Floats, mass: Floats, count: int, seed: int
) -> Iterator[list[Ints]]:
    """For each imputation and each incomplete variable, the rows whose values fill its gaps.

    A variable is a block with a row for a number, or one for each indicator of a category. `complete` is a block of
    what has no gaps, the outcome included. Each cycle draws a regression from its posterior, and each gap's donor
    from the five observed rows with the nearest prediction, so imputed values are always possible ones.
    """
    random = np.random.default_rng(seed)
    observed, missing = [np.flatnonzero(~each) for each in gaps], [np.flatnonzero(each) for each in gaps]
    scaled = [_standardised(block, rows) for block, rows in zip(blocks, observed, strict=True)]
    z = np.vstack([*scaled, _standardised(complete, np.arange(len(mass))), np.ones(len(mass))])
    ends = np.cumsum([len(block) for block in blocks])
    owns = [np.arange(end - len(block), end) for block, end in zip(blocks, ends, strict=True)]
    others = [np.setdiff1d(np.arange(len(z)), own) for own in owns]
    for _ in range(count):
        donors = [random.choice(seen, len(unseen)) for seen, unseen in zip(observed, missing, strict=True)]
        for own, unseen, given in zip(owns, missing, donors, strict=True):
            z[own[:, None], unseen] = z[own[:, None], given]
        for _ in range(CYCLES if len(blocks) > 1 else 1):
            for index, (own, seen, unseen) in enumerate(zip(owns, observed, missing, strict=True)):
                donors[index] = _match(z, own, others[index], seen, unseen, mass, random)
                z[own[:, None], unseen] = z[own[:, None], donors[index]]
        yield donors


def _standardised(block: Floats, rows: Ints) -> Floats:
    spread = block[:, rows].std(axis=1, keepdims=True)
    return (block - block[:, rows].mean(axis=1, keepdims=True)) / np.where(spread > 0, spread, 1)


def _match(
    z: Floats, own: Ints, others: Ints, seen: Ints, unseen: Ints, mass: Floats, random: np.random.Generator
) -> Ints:
    known = z.take(seen, axis=1)
    gram, rows = weighted_gram(known, mass[seen]), float(mass[seen].sum())
    inner, cross = gram[others[:, None], others], gram[others[:, None], own]
    # With few rows for so many columns, the ridge grows until the regression is determined.
    inner.flat[:: len(inner) + 1] += RIDGE * rows + (len(others) if rows < 2 * len(others) else 0)
    root = np.linalg.inv(np.linalg.cholesky(inner)).T
    beta = root @ (root.T @ cross)
    squares = np.maximum(gram[own, own] - (beta * cross).sum(axis=0), 0)
    sigma = np.sqrt(squares / random.chisquare(max(rows - len(others), rows / 2, 1), len(own)))
    fitted, drawn = np.zeros((2, len(own), len(z)))
    fitted[:, others], drawn[:, others] = beta.T, (beta + root @ random.standard_normal(beta.shape) * sigma).T
    return seen[_near(fitted @ known, drawn @ z.take(unseen, axis=1), random)]


def _near(offered: Floats, wanted: Floats, random: np.random.Generator) -> Ints:
    """One of the nearest columns of `offered` for each of `wanted`."""
    size, gaps = offered.shape[1], wanted.shape[1]
    donors = min(DONORS, size)
    rank = random.integers(donors, size=gaps)
    if len(offered) > 1:
        from scipy.spatial import KDTree

        # Noise on both sides spreads tied predictions over all of their donors.
        offered, wanted = (each + 1e-6 * random.standard_normal(each.shape) for each in (offered, wanted))
        return KDTree(offered.T).query(wanted.T, range(1, donors + 1))[1][np.arange(gaps), rank]
    order = np.argsort(offered[0] + 1e-9 * random.random(size))
    ordered = offered[0, order].round(8)
    ordered.sort()
    place = ordered.searchsorted(wanted[0]).clip(donors, max(size - donors, donors))
    window = np.minimum(place[:, None] + np.arange(-donors, donors), size - 1)
    nearest = np.argsort(np.abs(ordered[window] - wanted[0][:, None]), axis=1)
    matched = ordered[window[np.arange(gaps), nearest[np.arange(gaps), rank]]]
    # Where predictions tie, as they do when all else is categories, any of the tied rows may give.
    return order[random.integers(ordered.searchsorted(matched), ordered.searchsorted(matched, "right"))]


@dataclass(frozen=True)
class Pooled:
    estimate: Floats
    within: Floats
    between: Floats
    covariance: Floats
    df: Floats  # Barnard and Rubin's
    missing_information: Floats

    @property
    def margin(self) -> Floats:
        return stdtrit(self.df, 0.975) * np.sqrt(self.covariance.diagonal())


def rubin(estimates: Floats, covariances: Floats, complete_df: float) -> Pooled:
    """Pools a row of estimates, and their covariance, from each imputation."""
    count = len(estimates)
    within, between = covariances.mean(axis=0), np.atleast_2d(np.cov(estimates.T))
    total = within + (1 + 1 / count) * between
    lost = ((1 + 1 / count) * between.diagonal() / np.maximum(total.diagonal(), 1e-300)).clip(0, 1 - 1e-9)
    observed_df = (complete_df + 1) / (complete_df + 3) * complete_df * (1 - lost)
    df = 1 / (lost**2 / (count - 1) + 1 / observed_df)
    return Pooled(estimates.mean(axis=0), within, between, total, df, lost + 2 * (1 - lost) / (df + 3))
