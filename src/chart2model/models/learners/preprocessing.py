"""Drops predictors without looking at the outcome (Carrell and others, 2024)."""

from collections.abc import Sequence

import numpy as np

from chart2model.models.column import WideColumns
from chart2model.models.learners.inputs import Inputs
from chart2model.models.rows import Rows

ONE_VALUE = CORRELATED = 0.98
BLOCK = 1000


def preprocessed(rows: Rows, names: Sequence[str], resampled: bool) -> dict[str, str]:
    """Those to drop, each with the reason. Of two that are correlated, the one listed first stays."""
    return rows.once(("dropped", tuple(names)), lambda: _dropped(rows, names, resampled)) if names else {}


def _dropped(rows: Rows, names: Sequence[str], resampled: bool) -> dict[str, str]:
    dropped = {}
    for name in names:
        if name in rows.provenance.unavailable:
            dropped[name] = "unavailable at the target sites"
        elif _commonest_share(rows, name) >= ONE_VALUE - 1e-12:
            dropped[name] = f"one value in at least {ONE_VALUE:.0%} of rows"
    inputs = Inputs.of(rows, [name for name in names if name not in dropped], resampled)
    x, weights, owners = inputs.x, rows.sampling.mass / rows.sampling.rows, [inputs.terms[t][0] for t in inputs.owner]
    alone = np.bincount(inputs.owner)[inputs.owner] == 1
    if isinstance(x, np.ndarray):
        x = x - (x @ weights)[:, None]
    means, weighted = x @ weights, x * weights
    spreads = np.sqrt(np.maximum((weighted * x).sum(axis=1) - means**2, 0))
    weighted = weighted if isinstance(weighted, np.ndarray) else weighted.tocsr()
    for start in range(0, len(owners), BLOCK):
        end = start + BLOCK
        products = weighted[start:end] @ x[:end].T
        products = products if isinstance(products, np.ndarray) else products.toarray()
        covariance = products - np.outer(means[start:end], means[:end])
        close = np.abs(covariance) > np.outer(CORRELATED * spreads[start:end], spreads[:end]) + 1e-300
        for later, earlier in np.argwhere(close) + np.array([start, 0]):
            if earlier < later and alone[later] and owners[earlier] not in dropped:
                dropped.setdefault(owners[later], f"correlated above {CORRELATED} with {owners[earlier]}")
    return dropped


def _commonest_share(rows: Rows, name: str) -> float:
    columns, mass = rows.columns, rows.sampling.mass
    if isinstance(columns, WideColumns) and name in columns.places:
        zeros = 1 - mass[columns.stored(name)[0]].sum() / rows.sampling.rows
        if zeros >= 0.5:
            return float(zeros)
    return float(np.bincount(columns[name].codes, mass).max()) / rows.sampling.rows
