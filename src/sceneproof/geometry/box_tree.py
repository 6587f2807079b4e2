"""A bounding volume hierarchy over boxes, to find which of many are near which."""

from functools import cached_property

import numpy as np

from sceneproof.geometry.arrays import Floats, Ints, packed
from sceneproof.geometry.boxes import box_gaps
from sceneproof.geometry.kernels.trees import find_boxes, fit_tree, sort_leaves

# Comparing all with all takes this many pairs in a few milliseconds, far less than loading Numba.
_FEW_PAIRS = 40_000


def leaf_order(centres: Floats) -> Ints:
    """The item for each leaf of a balanced tree over items with these centres."""
    count = len(centres)
    order, spans = np.empty(count, dtype=np.int32), np.empty((2 * count, 2), dtype=np.int32)
    sort_leaves(packed(centres), np.arange(count, dtype=np.int32), spans, order)
    return order


def tree_over(points: Floats, leaves: Ints) -> Floats:
    """The boxes of a tree in which leaf k holds the points that row k of `leaves` names."""
    tree = np.empty((2 * len(leaves), 6))
    fit_tree(points, leaves, tree)
    return tree


class BoxTree:
    """Boxes (n, 2, 3) that can be searched. An inverted box is empty, and near to nothing."""

    def __init__(self, boxes: Floats) -> None:
        self.boxes: Floats = packed(boxes).reshape(-1, 2, 3)
        self._compared = 0

    def near(self, query_boxes: Floats, reach: float | Floats) -> tuple[Ints, Ints]:
        """(query, box) for all whose gap is at most `reach`, ordered by query and then by box."""
        queries = packed(query_boxes).reshape(-1, 2, 3)
        reaches = np.full(len(queries), reach, dtype=np.float64)
        if self._suits_brute_force(queries):
            gaps = box_gaps(queries[:, None], self.boxes)
            asked, boxes = np.nonzero((gaps <= reaches[:, None]) & (gaps < np.inf))
            return asked, boxes
        order, tree = self._tree
        reaches[(reaches < 0) | (queries[:, 0] > queries[:, 1]).any(axis=1)] = np.nan
        found = np.empty((16 * len(queries) + 1024, 2), dtype=np.int32)
        rows = queries.reshape(-1, 6)
        while (count := find_boxes(tree, rows, reaches, False, found)) > len(found):
            found = np.empty((count, 2), dtype=np.int32)
        keys = found[:count, 0].astype(np.int64) << 32 | order[found[:count, 1]]
        del found
        keys.sort()
        return keys >> 32, keys & 0xFFFFFFFF

    def pairs_with(self, other: "BoxTree", reach: float) -> tuple[Ints, Ints]:
        """(own box, other's box) for all within reach. The larger tree is the one searched."""
        if len(self.boxes) <= len(other.boxes):
            return other.near(self.boxes, reach)
        return self.near(other.boxes, reach)[::-1]

    def nearest(self, query_boxes: Floats) -> tuple[Ints, Floats]:
        """For each query, the nearest box and the gap; -1 and infinity if there is none."""
        queries = packed(query_boxes).reshape(-1, 2, 3)
        nearest = np.zeros(len(queries), dtype=np.int64)
        if not len(self.boxes):
            return nearest - 1, np.full(len(queries), np.inf)
        if self._suits_brute_force(queries):
            nearest = box_gaps(queries[:, None], self.boxes).argmin(axis=1)
        elif len(self._tree[0]):
            order, tree = self._tree
            found = np.zeros((len(queries), 2), dtype=np.int32)
            find_boxes(tree, queries.reshape(-1, 6), np.full(len(queries), np.inf), True, found)
            nearest[:] = order[found[:, 1]]
        gaps = box_gaps(queries, self.boxes[nearest])
        return np.where(gaps < np.inf, nearest, -1), gaps

    def _suits_brute_force(self, queries: Floats) -> bool:
        """Whether to compare all with all. Many small searches add up to a reason for a tree."""
        pairs = len(queries) * len(self.boxes)
        self._compared += pairs
        return pairs <= 256 or (pairs <= _FEW_PAIRS and self._compared <= 25 * _FEW_PAIRS)

    @cached_property
    def _tree(self) -> tuple[Ints, Floats]:
        filled = np.flatnonzero((self.boxes[:, 0] <= self.boxes[:, 1]).all(axis=1))
        order = filled[leaf_order(self.boxes[filled].sum(axis=1))]
        leaves = packed(2 * order[:, None] + [0, 1], np.int32)
        return order, tree_over(self.boxes.reshape(-1, 3), leaves)
