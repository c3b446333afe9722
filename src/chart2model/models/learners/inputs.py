"""The matrix that a learner sees: gaps filled, and categories as indicators."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from chart2model.cores import cached_property
from chart2model.errors import FitError
from chart2model.fitting.arrays import Floats, Ints
from chart2model.models.column import WideColumns, is_sparse
from chart2model.models.imputation import fill_values, filled
from chart2model.models.rows import Rows
from chart2model.models.terms import Expansion, Term

MOST_DENSE_CELLS = 300_000_000


@dataclass(frozen=True)
class Inputs:
    terms: list[Term]
    fill: dict[str, float]
    expansion: Expansion
    owner: Ints  # the term of each row of x
    x: Any  # a row for each column of each term; sparse if any predictor is

    @classmethod
    def of(cls, rows: Rows, names: Sequence[str], resampled: bool) -> "Inputs":
        def plain() -> Inputs:
            return cls.shaped(rows, [(name,) for name in names], Expansion(rows.predictors, {}), resampled)

        return rows.once(("inputs", tuple(names), resampled), plain)

    @classmethod
    def shaped(cls, rows: Rows, terms: Sequence[Term], expansion: Expansion, resampled: bool) -> "Inputs":
        columns = rows.columns
        sparse = dict.fromkeys(
            t for t in terms if len(t) == 1 and is_sparse(columns, t[0]) and t[0] not in expansion.knots
        )
        dense = [term for term in terms if term not in sparse]
        fill = fill_values(rows, [term[0] for term in terms if len(term) == 1], resampled)
        x = expansion.matrix(dense, filled(columns, {name: fill[name] for term in dense for name in term}), len(rows))[
            1:
        ]
        widths = [len(expansion.names(term)) for term in dense] + [1] * len(sparse)
        if sparse and isinstance(columns, WideColumns):
            from scipy.sparse import csr_array, vstack

            block = columns.matrix[[columns.places[name] for (name,) in sparse]]
            x = vstack([csr_array(x), block], "csr") if len(x) else block
        return cls([*dense, *sparse], fill, expansion, np.repeat(np.arange(len(widths)), widths), x)

    @cached_property
    def dense(self) -> Floats:
        if isinstance(self.x, np.ndarray):
            return self.x
        if self.x.shape[0] * self.x.shape[1] > MOST_DENSE_CELLS:
            raise FitError(
                f'{self.x.shape[0]:,} sparse predictors are too many for this method. Add screen = "univariate", '
                'or use method = "lasso".'
            )
        return self.x.toarray()

    def by_predictor(self, amounts: Floats, combine: np.ufunc = np.add) -> dict[str, float]:
        totals = np.zeros(len(self.terms))
        combine.at(totals, self.owner, amounts)
        return {term[0]: total for term, total in zip(self.terms, totals.tolist(), strict=True)}
