"""Where a surface passes through itself."""

from collections.abc import Iterator

import numpy as np

from sceneproof.geometry.arrays import Flags, Floats, Ints, batches, least_lengths, lengths
from sceneproof.geometry.boxes import BoxTree, box_batches, box_of, padded
from sceneproof.geometry.seams import weld_reach
from sceneproof.geometry.tolerances import EDGE_ON, TINY
from sceneproof.geometry.topology import area_vectors

_FEW_TRIANGLES = 3000
"""Up to this many, comparing all their boxes is quicker than loading Numba."""
_GILBERT_STEPS = 24
_PAIR_COST = 50
"""Vectors that are held for each pair of moving triangles."""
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


def stay_apart(first: Floats, last: Floats, triangles: Ints, shells: Ints, error: float) -> bool:
    """Whether no two triangles of one shell can cross while the points go from first to last.

    The points keep within `error` of even, straight moves. Then a plane's normal that parts two
    triangles at both ends parts them throughout. Triangles with a common edge cannot cross.
    """
    ends, shells = np.stack([first, last], axis=1)[triangles[shells >= 0]], shells[shells >= 0]
    if not len(ends):
        return True
    ends = ends - ends.mean(axis=(0, 1))  # (triangle, corner, end, 3), less the shared move.
    boxes = box_of(ends.reshape(-1, 6, 3))
    reach = weld_reach(box_of(boxes.reshape(-1, 3)))
    for one, other in _near_pairs(padded(boxes, error)):
        kept = (one < other) & (shells[one] == shells[other])
        one, other = one[kept], other[kept]
        for some in batches(len(one), _PAIR_COST):
            if not _are_parted(ends[one[some]], ends[other[some]], reach, error):
                return False
    return True


def _are_parted(one: Floats, other: Floats, reach: float, error: float) -> bool:
    between: Floats = (other[:, None] - one[:, :, None]).reshape(-1, 9, 2, 3)
    is_shared: Flags = np.asarray((lengths(between) <= reach).all(axis=2))
    # A corner that they share lies in the plane, so another difference takes its place.
    spare = between[np.arange(len(between)), is_shared.argmin(axis=1), None]
    between = np.where(is_shared[..., None, None], spare, between).reshape(-1, 18, 3)
    left, least = np.flatnonzero(is_shared.sum(axis=1) < 2), 2 * error - _MARGIN * reach

    def unparted(axes: Floats) -> Flags:
        heights = between[left] @ _unit(axes).mT
        gaps = np.maximum(heights.min(axis=1), -heights.max(axis=1))
        return np.asarray(~((gaps >= least) & (lengths(axes) > EDGE_ON)).any(axis=1))

    # Gilbert's algorithm soon finds a normal where the angle between them is wide.
    ways = _unit(between[left])
    near = ways.mean(axis=1)
    for _ in range(_GILBERT_STEPS):
        kept = unparted(near[:, None])
        left, ways, near = left[kept], ways[kept], near[kept]
        if not len(left):
            return True
        support = ways[np.arange(len(left)), np.einsum("ijk,ik->ij", ways, near).argmin(axis=1)]
        near = near + least_lengths(near, support)[1][:, None] * (support - near)
    return not unparted(_axes(one[left].mean(axis=2), other[left].mean(axis=2))).any()


def _axes(one: Floats, other: Floats) -> Floats:
    """(k, n, 3): the directions that may part each two triangles across a narrow gap."""
    mine, theirs = (_unit(each[:, [1, 2, 0]] - each) for each in (one, other))
    found = [np.cross(mine[:, :, None], theirs[:, None])]
    found += [mine[:, :, None] + sign * theirs[:, None] for sign in (1, -1)]
    for corners, sides in (one, mine), (other, theirs):
        normals = _unit(area_vectors(corners))[:, None]
        found += normals, np.cross(sides, normals)
    return np.concatenate([each.reshape(len(one), -1, 3) for each in found], axis=1)


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(lengths(vectors), TINY)[..., None])
