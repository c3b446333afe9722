"""Counts ordered pairs in n log n time, with a Fenwick tree."""

import numpy as np

from chart2model.fitting.arrays import Floats, Ints
from chart2model.fitting.compiling import compiled


@compiled
def earlier_and_lower(key: Ints, rank: Ints, amount: Floats, asked: Floats) -> tuple[Floats, Floats]:
    """For rows grouped by `key`: the `amount` in earlier groups with a lower rank, ties counting half, and in all.

    Rows whose `asked` is 0 get no answer.
    """
    ranks = rank.max() + 1
    tree, tied = np.zeros(ranks + 1), np.zeros(ranks)
    lower, earlier = np.zeros(len(key)), np.zeros(len(key))
    start, total = 0, 0.0
    for row in range(len(key)):
        if key[row] != key[start]:
            for done in range(start, row):
                if amount[done] != 0:
                    total += amount[done]
                    tied[rank[done]] += amount[done]
                    node = rank[done] + 1
                    while node <= ranks:
                        tree[node] += amount[done]
                        node += node & -node
            start = row
        if asked[row] != 0:
            node, found = rank[row], tied[rank[row]] / 2
            while node > 0:
                found += tree[node]
                node -= node & -node
            lower[row], earlier[row] = found, total
    return lower, earlier
