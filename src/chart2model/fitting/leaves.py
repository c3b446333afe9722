"""Finds each row's leaf in many trees with numpy alone. A node's rows are bits, so one operation moves 64 of them."""

import numpy as np

from chart2model.cores import side_by_side
from chart2model.fitting.arrays import Floats, Ints

ROWS_AT_ONCE = 8192
BYTES_AT_ONCE = 2**21  # of leaves, so that they stay in the processor's cache


def leaf_totals(x: Floats, roots: Ints, column: Ints, left: Ints, number: Floats) -> Floats:
    """Each row's sum of its leaves' `number`, added tree by tree. `x` has a row for each column.

    A row goes to the node `left` if its column is at most `number`, else to the next. A leaf's `left` is 0.
    """
    inner, test = np.flatnonzero(left), np.zeros(len(left), np.intp)
    tests, test[inner] = np.unique(column[inner] + 1j * number[inner], return_inverse=True)
    columns, firsts = np.unique(tests.real.astype(np.intp), return_index=True)
    cuts = np.split(tests.imag, firsts[1:]) if len(tests) else []
    row_bytes = 8 * -(-min(x.shape[1], ROWS_AT_ONCE) // 64)
    count = -(-len(left) * row_bytes // (2 * BYTES_AT_ONCE))
    groves = [_Grove(own, left, test, number) for own in np.array_split(roots, min(count, len(roots)))]

    def of_block(start: int) -> Floats:
        block = x[:, start : start + ROWS_AT_ONCE]
        above, total = np.zeros((len(tests), row_bytes), np.uint8), np.zeros(8 * row_bytes)
        for place, first, own in zip(columns, firsts, cuts, strict=True):
            bits = np.packbits(block[place] > own[:, None], axis=1)
            above[first : first + len(own), : bits.shape[1]] = bits
        for grove in groves:
            values = grove.values_of_rows(above)
            values[0] += total
            total = values.sum(axis=0)
        return total[: block.shape[1]]

    return np.concatenate(list(side_by_side(of_block, range(0, x.shape[1], ROWS_AT_ONCE), x.shape[1])))


class _Grove:
    """Some trees, level by level. Each tree's leaves are numbered, and have a slot in `values`."""

    def __init__(self, roots: Ints, left: Ints, test: Ints, number: Floats) -> None:
        nodes, tree, self.levels, leaves, trees = roots, np.arange(len(roots)), [], [], []
        while len(nodes):
            children = left[nodes]
            going, ending = children.nonzero()[0], (children == 0).nonzero()[0]
            self.levels.append((going, test[nodes[going]], ending))
            leaves.append(nodes[ending])
            trees.append(tree[ending])
            nodes, tree = np.concatenate([children[going], children[going] + 1]), np.concatenate([tree[going]] * 2)
        tree = np.concatenate(trees)
        counts, order, leaf = np.bincount(tree), np.argsort(tree, kind="stable"), np.empty_like(tree)
        leaf[order] = np.arange(len(tree)) - np.repeat(counts.cumsum() - counts, counts)
        self.values = np.zeros((counts.max(), len(roots)))
        self.values[leaf, tree] = number[np.concatenate(leaves)]
        self.slots = np.split(leaf * len(roots) + tree, np.cumsum([len(each) for each in trees[:-1]]))

    def values_of_rows(self, above: np.ndarray) -> Floats:
        """A row for each tree. `above` has the rows that pass each test."""
        (most, trees), width = self.values.shape, above.shape[1]
        rows, ended = np.full((trees, width), 255, np.uint8), np.zeros((most * trees, width), np.uint8)
        for (going, tests, ending), slots in zip(self.levels, self.slots, strict=True):
            ended[slots] = rows.take(ending, axis=0)
            parents, rows = rows, np.empty((2 * len(going), width), np.uint8)
            lower, upper = rows[: len(going)], rows[len(going) :]
            parents.take(going, axis=0, out=lower, mode="clip")
            above.take(tests, axis=0, out=upper, mode="clip")
            upper &= lower
            lower ^= upper
        # Folding the leaves in half, over and over, gives each row's leaf one binary digit at a time.
        ended, leaf = ended.reshape(most, trees, width), np.zeros((trees, 8 * width), np.min_scalar_type(most - 1))
        for digit in reversed(range((most - 1).bit_length())):
            ended, upper = ended[: 2**digit], ended[2**digit :]
            ended[: len(upper)] |= upper
            leaf += leaf
            leaf += np.unpackbits(np.bitwise_or.reduce(upper), axis=1)
        return self.values.T.take(leaf + most * np.arange(trees)[:, None])
