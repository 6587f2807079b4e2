"""Axis-aligned boxes, and a tree to search them. A box is (2, 3): its low and high corners."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from sceneproof.geometry.arrays import Floats, Ints, packed
from sceneproof.geometry.kernels.trees import find_boxes, leaf_order, tree_over

AXIS_DIRECTIONS: Floats = np.concatenate([np.eye(3), -np.eye(3)])
"""+x, +y, +z, then their opposites."""
_CORNER_SIDES = np.array([[x, y, z] for x in (0, 1) for y in (0, 1) for z in (0, 1)])
_AXES = np.arange(3)
_OUTWARDS = np.array([[-1.0], [1.0]])
_BOXES_AT_ONCE = 16_384
# Comparing all with all takes this many pairs in a few milliseconds, far less than loading Numba.
_FEW_PAIRS = 40_000


def box_batches(count: int) -> Iterator[slice]:
    """Slices of `count` boxes, small enough that work on one stays in the processor's cache."""
    return (slice(first, first + _BOXES_AT_ONCE) for first in range(0, count, _BOXES_AT_ONCE))


def box_of(points: Floats) -> Floats:
    """The box around points (..., n, 3). No points give an inverted box that meets nothing."""
    box = np.empty((*points.shape[:-2], 2, 3))
    # Reducing along contiguous memory is several times quicker.
    columns = np.ascontiguousarray(points.swapaxes(-1, -2), dtype=np.float64)
    columns.min(axis=-1, initial=np.inf, out=box[..., 0, :])
    columns.max(axis=-1, initial=-np.inf, out=box[..., 1, :])
    return box


def corners(boxes: Floats) -> Floats:
    """The corners (..., 8, 3) of boxes (..., 2, 3), with z changing fastest."""
    return boxes[..., _CORNER_SIDES, _AXES]


def transform(points: Floats, matrices: Floats) -> Floats:
    """Points (n, 3) or (k, n, 3) moved by row-vector matrices (4, 4) or (k, 4, 4)."""
    return points @ matrices[..., :3, :3] + matrices[..., 3:, :3]


def union(boxes: Floats) -> Floats:
    """The box around boxes (n, 2, 3)."""
    low = boxes[:, 0].min(axis=0, initial=np.inf)
    high = boxes[:, 1].max(axis=0, initial=-np.inf)
    return np.array([low, high])


def joined(boxes: Floats, others: Floats) -> Floats:
    """The box around each pair of boxes."""
    low = np.minimum(boxes[..., 0, :], others[..., 0, :])
    return np.stack((low, np.maximum(boxes[..., 1, :], others[..., 1, :])), axis=-2)


def padded(boxes: Floats, by: float | Floats) -> Floats:
    """The boxes grown on every side, by one amount or by one for each."""
    return np.asarray(boxes + np.asarray(by)[..., None, None] * _OUTWARDS)


def diagonal(box: Floats) -> float:
    return float(np.linalg.norm(box[1] - box[0]))


def box_gaps(a: Floats, b: Floats) -> Floats:
    """The distances between boxes, broadcast against each other; 0 where they meet."""
    apart = np.maximum(np.maximum(a[..., 0, :] - b[..., 1, :], b[..., 0, :] - a[..., 1, :]), 0.0)
    gaps: Floats = np.sqrt((apart * apart).sum(axis=-1))
    return gaps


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
        order = filled[leaf_order(packed(self.boxes[filled].sum(axis=1)))]
        leaves = packed(2 * order[:, None] + [0, 1], np.int32)
        return order, tree_over(self.boxes.reshape(-1, 3), leaves)
