"""Chooses counts with no chart label: by SAFE (Yu and others, 2017) or AFEP's screen (Yu and others, 2015)."""

from collections.abc import Sequence

import numpy as np

from chart2model.errors import DataError
from chart2model.fitting.arrays import Floats
from chart2model.models.imputation import filled
from chart2model.models.rows import Rows

CASE_COUNT, CONTROL_COUNT = 10, 1
LEAST_CORRELATION = 0.15
DRAWS, DRAWN, FEWEST_SILVER = 200, 500, 50


def counts_of(rows: Rows, names: Sequence[str]) -> Floats:
    """A row for each name. An empty cell is a count of 0."""
    columns = filled(rows.columns, dict.fromkeys(names, 0.0))
    counts = np.array([columns[name].values for name in names]).reshape(len(names), len(rows))
    if (counts < 0).any():
        raise DataError(
            f'Column "{names[int((counts < 0).any(axis=1).argmax())]}" has negative values, and PheNorm and SAFE take '
            "counts. Leave it out of this model's predictors."
        )
    return counts


def silver_sets(count: int) -> list[list[int]]:
    """Each silver label alone and, if there are several, their sum."""
    return [[place] for place in range(count)] + ([list(range(count))] if count > 1 else [])


def select_by_rank_correlation(everyone: Rows, names: list[str], silver: Sequence[str]) -> list[str]:
    """Those whose Spearman correlation with the last silver label, the count of mentions, is beyond ±0.15."""

    def correlated() -> list[str]:
        from scipy.stats import rankdata

        ranks = rankdata(counts_of(everyone, [silver[-1], *names]), axis=1) - (len(everyone) + 1) / 2
        lengths = np.linalg.norm(ranks, axis=1)
        kept = np.abs(ranks @ ranks[0]) > LEAST_CORRELATION * lengths * lengths[0]
        return [name for name, is_kept in zip(names, kept[1:], strict=True) if is_kept]

    return everyone.once(("afep", silver[-1], *names), correlated)


def select_by_surrogates(everyone: Rows, names: list[str], silver: Sequence[str], seed: int) -> list[str]:
    """Those chosen in at least half of all fits. A silver label counts as chosen in its own."""
    every = list(dict.fromkeys([*silver, *names]))
    shares = everyone.once(("safe", tuple(every), seed), lambda: _shares(counts_of(everyone, every), silver, seed))
    chosen = {name for name, share in zip(every, shares, strict=True) if share >= 0.5}
    return [name for name in names if name in chosen]


def _shares(counts: Floats, silver: Sequence[str], seed: int) -> Floats:
    from chart2model.fitting.elastic_net import Matrix
    from chart2model.fitting.losses import LogLoss
    from chart2model.fitting.tuning import by_bic

    random, logs, chosen = np.random.default_rng(seed), np.log1p(counts.T, order="C"), np.zeros(len(counts))
    sets = silver_sets(len(silver))
    for own in sets:
        total = counts[own].sum(axis=0)
        extremes = np.flatnonzero(total >= CASE_COUNT), np.flatnonzero(total <= CONTROL_COUNT)
        # With fewer patients than the paper asks for, each draw is made smaller, so that the draws still differ.
        fewer = min(map(len, extremes))
        size = DRAWN if fewer > DRAWN else int(0.8 * fewer)
        if size < FEWEST_SILVER:
            raise DataError(
                f"SAFE needs many patients with {' + '.join(silver[place] for place in own)} of at least "
                f"{CASE_COUNT}, and many with at most {CONTROL_COUNT}. There are too few: use another screen."
            )
        loss = LogLoss(np.ones(2 * size), np.arange(2 * size) < size)
        for _ in range(DRAWS):
            x = logs[np.concatenate([random.choice(rows, size, replace=False) for rows in extremes])]
            x[:, own] = 0
            chosen += by_bic(Matrix(x.T), loss) != 0
        chosen[own] += DRAWS
    return chosen / (DRAWS * len(sets))
