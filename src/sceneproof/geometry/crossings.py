"""Where a surface passes through itself."""

from collections.abc import Iterator

import numpy as np

from sceneproof.geometry.arrays import Floats, Ints, batches, lengths
from sceneproof.geometry.boxes import BoxTree, box_batches, box_of
from sceneproof.geometry.seams import weld_reach
from sceneproof.geometry.tolerances import TINY
from sceneproof.geometry.topology import area_vectors

_FEW_TRIANGLES = 3000
"""Up to this many, comparing all their boxes is quicker than loading Numba."""
_MARGIN = 4
"""In weld reaches: faces that cross by less only touch."""


def self_crossings(points: Floats, triangles: Ints, shells: Ints) -> Floats:
    """A point (k, 3) for each two triangles of one shell that pass through each other.

    `shells` labels the triangles, with -1 for one that belongs to none.
    """
    vertices, shells = points[triangles[shells >= 0]], shells[shells >= 0]
    found = [np.empty((0, 3))]
    if not len(vertices):
        return found[0]
    margin = _MARGIN * weld_reach(box_of(vertices.reshape(-1, 3)))
    normals = area_vectors(vertices)
    normals /= np.maximum(lengths(normals), TINY)[:, None]
    for one, other in _near_pairs(box_of(vertices)):
        kept = (one < other) & (shells[one] == shells[other])
        one, other = one[kept], other[kept]
        for _ in range(2):
            heights = _heights(vertices[one], vertices[other], normals[other])
            straddles = (heights.min(axis=1) < -margin) & (heights.max(axis=1) > margin)
            one, other = other[straddles], one[straddles]
        # Each cuts the line in which their planes meet. They cross where the two cuts overlap.
        lines = np.cross(normals[one], normals[other])
        lines /= np.maximum(lengths(lines), TINY)[:, None]
        start, first = _cut(vertices[one], vertices[other], normals[other], lines)
        other_start, second = _cut(vertices[other], vertices[one], normals[one], lines)
        second += np.einsum("ij,ij->i", other_start - start, lines)
        low, high = np.maximum(first[0], second[0]), np.minimum(first[1], second[1])
        found.append((start + lines * ((low + high) / 2)[:, None])[high - low > margin])
    return np.concatenate(found)


def _near_pairs(boxes: Floats) -> Iterator[tuple[Ints, Ints]]:
    if len(boxes) > _FEW_TRIANGLES:
        tree = BoxTree(boxes)
        for some in box_batches(len(boxes)):
            asked, near = tree.near(boxes[some], 0.0)
            yield asked + some.start, near
        return
    for some in batches(len(boxes), len(boxes)):
        meet = np.ones((len(boxes[some]), len(boxes)), bool)
        for low, high in boxes.transpose(2, 1, 0):
            meet &= (low[some, None] <= high) & (low <= high[some, None])
        asked, near = np.nonzero(meet)
        yield asked + some.start, near


def _heights(triangles: Floats, others: Floats, normals: Floats) -> Floats:
    """Of each triangle's corners, above the plane of the other."""
    return np.asarray(np.einsum("ijk,ik->ij", triangles - others[:, :1], normals))


def _cut(
    triangles: Floats, others: Floats, normals: Floats, lines: Floats
) -> tuple[Floats, Floats]:
    """Where the other's plane cuts each triangle: a point, and from it the range along the line."""
    heights = _heights(triangles, others, normals)
    ahead = heights[:, [1, 2, 0]]
    is_cut = (heights > 0) != (ahead > 0)
    shares = heights[is_cut] / (heights - ahead)[is_cut]
    tails, heads = triangles[is_cut], triangles[:, [1, 2, 0]][is_cut]
    ends = (tails + shares[:, None] * (heads - tails)).reshape(-1, 2, 3)
    length = np.einsum("ij,ij->i", ends[:, 1] - ends[:, 0], lines)
    return ends[:, 0], np.array([np.minimum(length, 0), np.maximum(length, 0)])
