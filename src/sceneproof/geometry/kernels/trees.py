"""Bounding volume hierarchies, stored as heaps.

A tree over n items is a table of 2n boxes (low xyz, high xyz). Node 1 is the root, node i has the
children 2i and 2i + 1, and node n + k is leaf k. Its whole topology is the order of its leaves.
"""

import math
from typing import TypeAlias

import numpy as np

from sceneproof.geometry.kernels.jit import Column, IndexColumn, IndexTable, Table, compiled, inner
from sceneproof.geometry.kernels.vectors import ZERO, Vector

MeshBvh: TypeAlias = tuple[Table, IndexTable, Table]
"""Points, triangles in leaf order, and the tree over those triangles."""

Trees: TypeAlias = tuple[Table, Table, Table, Table]
"""Tree a at the start and at the end of a straight move, then tree b likewise."""

STACK = (128, 3)
"""The shape of a stack that is deep enough for any two trees."""


@inner
def _partition(centres: Table, items: IndexColumn, first: int, last: int, middle: int) -> None:
    """Put the items before `middle` that are lowest along the longest axis (quickselect)."""
    axis, longest = 0, -1.0
    for candidate in range(3):
        low, high = math.inf, -math.inf
        for slot in range(first, last + 1):
            value = centres[items[slot], candidate]
            low, high = min(low, value), max(high, value)
        if high - low > longest:
            axis, longest = candidate, high - low
    while first < last:
        pivot = centres[items[middle], axis]
        left, right = first, last
        while left <= right:
            while centres[items[left], axis] < pivot:
                left += 1
            while centres[items[right], axis] > pivot:
                right -= 1
            if left <= right:
                items[left], items[right] = items[right], items[left]
                left, right = left + 1, right - 1
        if right < middle:
            first = left
        if middle < left:
            last = right


@compiled
def leaf_order(centres: Table) -> IndexColumn:
    """The item for each leaf of a balanced tree over items with these centres."""
    count = len(centres)
    items, order = np.arange(count, dtype=np.int32), np.empty(count, np.int32)
    spans = np.empty((2 * count, 2), np.int32)  # Each node's first item, and its count.
    for node in range(2 * count - 1, 0, -1):
        spans[node, 0] = 0
        spans[node, 1] = 1 if node >= count else spans[2 * node, 1] + spans[2 * node + 1, 1]
    for node in range(1, count):
        first = spans[node, 0]
        middle = first + spans[2 * node, 1]
        _partition(centres, items, first, first + spans[node, 1] - 1, middle)
        spans[2 * node, 0], spans[2 * node + 1, 0] = first, middle
    for leaf in range(count):
        order[leaf] = items[spans[count + leaf, 0]]
    return order


@compiled
def tree_over(points: Table, leaves: IndexTable) -> Table:
    """The boxes of a tree in which leaf k holds the points that row k of `leaves` names."""
    count = len(leaves)
    tree = np.empty((2 * count, 6))
    for node in range(2 * count - 1, 0, -1):
        for axis in range(3):
            if node < count:
                low = min(tree[2 * node, axis], tree[2 * node + 1, axis])
                high = max(tree[2 * node, axis + 3], tree[2 * node + 1, axis + 3])
            else:
                low, high = math.inf, -math.inf
                for corner in range(leaves.shape[1]):
                    value = points[leaves[node - count, corner], axis]
                    low, high = min(low, value), max(high, value)
            tree[node, axis], tree[node, axis + 3] = low, high
    return tree


@inner
def _squared_gap(trees: Trees, i: int, j: int, least: Vector, most: Vector) -> float:
    a, a_end, b, b_end = trees
    total = 0.0
    for low in range(3):
        high = low + 3
        above = min(a[i, low] - b[j, high], a_end[i, low] - b_end[j, high]) + least[low]
        below = min(b[j, low] - a[i, high], b_end[j, low] - a_end[i, high]) - most[low]
        total += max(above, below, 0.0) ** 2
    return total


@inner
def next_leaves(
    stack: Table, top: int, trees: Trees, least: Vector, most: Vector, reach: float
) -> tuple[int, int, int]:
    """Walk on to the next leaves of a and b whose boxes come within reach, nearer ones first.

    Tree a may be shifted by anything from `least` to `most`. Begin with a `top` of -1, then pass
    back the first result. The leaves are -1 at the end. The reach may shrink along the way.
    """
    a, b = trees[0], trees[2]
    count_a, count_b = len(a) // 2, len(b) // 2
    if top < 0 and count_a > 0 and count_b > 0:
        stack[0, 0], stack[0, 1], stack[0, 2] = 1, 1, _squared_gap(trees, 1, 1, least, most)
        top = 1
    while top > 0:
        top -= 1
        if not stack[top, 2] <= reach * reach:
            continue
        i, j = int(stack[top, 0]), int(stack[top, 1])
        if i >= count_a and j >= count_b:
            return top, i - count_a, j - count_b
        larger = 0.0
        for axis in range(3):
            larger += a[i, axis + 3] - a[i, axis] - b[j, axis + 3] + b[j, axis]
        if j >= count_b or (i < count_a and larger > 0):
            i, other_i, other_j = 2 * i, 2 * i + 1, j
        else:
            j, other_i, other_j = 2 * j, i, 2 * j + 1
        gap = _squared_gap(trees, i, j, least, most)
        other_gap = _squared_gap(trees, other_i, other_j, least, most)
        first, second = (top + 1, top) if gap <= other_gap else (top, top + 1)
        stack[first, 0], stack[first, 1], stack[first, 2] = i, j, gap
        stack[second, 0], stack[second, 1], stack[second, 2] = other_i, other_j, other_gap
        top += 2
    return 0, -1, -1


@compiled
def find_boxes(tree: Table, queries: Table, reach: Column, nearest: bool, found: IndexTable) -> int:
    """Count the (query, leaf) pairs within reach, and write as many as fit in `found`.

    With `nearest`, row k of `found` is given the nearest leaf to query k instead.
    """
    stack, query = np.empty(STACK), np.empty((2, 6))
    trees = (query, query, tree, tree)
    count = 0
    for index in range(len(queries)):
        for column in range(6):
            query[1, column] = queries[index, column]
        top, limit = -1, reach[index]
        while True:
            top, _, leaf = next_leaves(stack, top, trees, ZERO, ZERO, limit)
            if leaf < 0:
                break
            slot = index if nearest else count
            if slot < len(found):
                found[slot, 0], found[slot, 1] = index, leaf
            count += 1
            if nearest:
                limit = np.nextafter(math.sqrt(stack[top, 2]), 0.0)
                if limit == 0:
                    break
    return count
