"""Columns that repeat one another, exactly or nearly."""

from collections.abc import Sequence

import numpy as np

from chart2model.fitting.arrays import Bools, Floats, Ints

ALIASED = 1e-11  # the share of a column's sum of squares that earlier columns may leave unexplained


def has_full_rank(gram: Floats) -> bool:
    try:
        return bool((np.linalg.cholesky(gram).diagonal() ** 2 > ALIASED * gram.diagonal()).all())
    except np.linalg.LinAlgError:
        return False


def independent_columns(gram: Floats) -> Bools:
    """Marks the columns that are not a combination of earlier ones."""
    remainder = gram.copy()
    independent = np.zeros(len(gram), dtype=bool)
    for column in range(len(gram)):
        pivot = remainder[column, column]
        if pivot > 10 * ALIASED * gram[column, column]:
            independent[column] = True
            remainder -= np.outer(remainder[column], remainder[column]) / pivot
    return independent


def variance_inflation(correlation: Floats, blocks: Sequence[Ints]) -> list[float]:
    """Fox and Monette's generalised factor for each block of columns, per column so that it reads as a usual VIF."""
    inverse = np.linalg.inv(correlation)
    return [
        float(np.exp(sum(np.linalg.slogdet(m[np.ix_(block, block)])[1] for m in (correlation, inverse)) / len(block)))
        for block in blocks
    ]
