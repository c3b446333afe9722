"""Grows one regression tree on binned columns, from each row's residual and curvature."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from chart2model.fitting.arrays import Floats, Ints
from chart2model.fitting.compiling import compiled

Bins = NDArray[np.uint8]
# The columns of a tree, which has a row for each node. A node's children are next to each other.
COLUMN, BIN, LEFT, VALUE, PATIENTS, GAIN = range(6)


@compiled
def binned(x: Floats, cuts: Floats) -> Bins:
    """How many of its column's cuts each value is above."""
    bins = np.zeros(x.shape, np.uint8)
    for j in range(x.shape[0]):
        for cut in cuts[j]:
            for i in range(x.shape[1]):
                bins[j, i] += np.uint8(x[j, i] > cut)
    return bins


@compiled
def grow(
    bins: Bins,
    width: int,
    rows: Ints,
    residual: Floats,
    curvature: Floats,
    patient_share: Floats,
    tried: int,
    fewest: float,
    deepest: int,
    ridge: float,
    seed: int,
) -> NDArray[Any]:
    """Each split is the best among `tried` random columns that leaves `fewest` patients on both sides."""
    most = min(2 * int(len(rows) / fewest) + 1, 2 ** min(deepest + 1, 30))
    tree, spans = np.zeros((most, 6)), np.zeros((most, 3), np.intp)
    spans[0, 1] = len(rows)
    rows, spare, columns = rows.copy(), np.empty_like(rows), np.arange(len(bins))
    sums, own = np.zeros((width, 3)), np.empty((len(rows), 3))
    state, nodes, node, fewest = seed, 1, -1, fewest - 1e-9
    while node + 1 < nodes:
        node += 1
        start, end, depth = spans[node]
        members = rows[start:end]
        pull, weight, patients = 0.0, 0.0, 0.0
        for i, row in enumerate(members):
            own[i, 0], own[i, 1], own[i, 2] = residual[row], curvature[row], patient_share[row]
            pull, weight, patients = pull + own[i, 0], weight + own[i, 1], patients + own[i, 2]
        tree[node, VALUE], tree[node, PATIENTS] = pull / (weight + ridge), patients
        if depth == deepest or tried == 0 or patients < 2 * fewest:
            continue
        unsplit = pull * pull / (weight + ridge)
        best, best_column, best_bin = unsplit * (1 + 1e-9) + 1e-12, -1, 0
        for attempt in range(tried):
            state = (state * 48271 + 11) % 2147483647
            other = attempt + state % (len(columns) - attempt)
            columns[attempt], columns[other] = columns[other], columns[attempt]
            column = bins[columns[attempt]]
            sums[:] = 0
            for i in range(len(members)):
                place = column[np.uintp(members[i])]
                sums[place, 0] += own[i, 0]
                sums[place, 1] += own[i, 1]
                sums[place, 2] += own[i, 2]
            left_pull, left_weight, left_patients = 0.0, ridge, 0.0
            for place in range(width):
                left_pull += sums[place, 0]
                left_weight += sums[place, 1]
                left_patients += sums[place, 2]
                if patients - left_patients < fewest:
                    break
                right_weight = weight + 2 * ridge - left_weight
                merit = left_pull**2 * right_weight + (pull - left_pull) ** 2 * left_weight
                if merit > best * left_weight * right_weight and left_patients >= fewest:
                    best, best_column, best_bin = merit / (left_weight * right_weight) * (1 + 1e-12), attempt, place
        if best_column < 0:
            continue
        column, below, above = bins[columns[best_column]], 0, 0
        for row in members:
            if column[row] <= best_bin:
                members[below] = row
                below += 1
            else:
                spare[above] = row
                above += 1
        for i in range(above):
            members[below + i] = spare[i]
        tree[node, COLUMN], tree[node, BIN] = columns[best_column], best_bin
        tree[node, LEFT], tree[node, GAIN] = nodes, best - unsplit
        spans[nodes, 0], spans[nodes, 1], spans[nodes, 2] = start, start + below, depth + 1
        spans[nodes + 1, 0], spans[nodes + 1, 1], spans[nodes + 1, 2] = start + below, end, depth + 1
        nodes += 2
    return tree[:nodes].copy()


@compiled
def add_values(tree: Floats, bins: Bins, rows: Ints, smallest_split: Floats, totals: Floats) -> None:
    """Adds what the tree gives some rows, had nodes of fewer patients than each of a falling list been left whole."""
    for row in rows:
        node = 0
        for place, smallest in enumerate(smallest_split):
            while tree[node, LEFT] > 0 and tree[node, PATIENTS] >= smallest:
                node = int(tree[node, LEFT]) + (bins[int(tree[node, COLUMN]), row] > tree[node, BIN])
            totals[place, row] += tree[node, VALUE]


@compiled
def add_to_everyone(tree: Floats, bins: Bins, rate: float, totals: Floats) -> None:
    """For a shallow tree, asking each node's question of every row is quicker than following a row down."""
    nodes = np.zeros(len(totals), np.uint16)
    for node in range(len(tree)):
        if tree[node, LEFT] > 0:
            own, left = np.uint16(node), np.uint16(tree[node, LEFT])
            column, cut = bins[int(tree[node, COLUMN])], np.uint8(tree[node, BIN])
            for row in range(len(nodes)):
                child = np.uint16(left + np.uint16(column[row] > cut))
                nodes[row] = child if nodes[row] == own else nodes[row]
    values = rate * tree[:, VALUE]
    for row in range(len(nodes)):
        totals[row] += values[nodes[row]]


@compiled
def pruned(tree: Floats, smallest_split: float) -> Floats:
    kept, nodes, node = tree.copy(), 1, 0
    while node < nodes:
        left = int(kept[node, LEFT])
        if left and kept[node, PATIENTS] >= smallest_split:
            for part in range(6):
                kept[nodes, part], kept[nodes + 1, part] = tree[left, part], tree[left + 1, part]
            kept[node, LEFT] = nodes
            nodes += 2
        else:
            kept[node, COLUMN] = kept[node, BIN] = kept[node, LEFT] = kept[node, GAIN] = 0
        node += 1
    return kept[:nodes]
