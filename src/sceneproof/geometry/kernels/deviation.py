"""How far points and triangles lie from a surface."""

import math

import numpy as np

from sceneproof.geometry.kernels.jit import Table, compiled, inner
from sceneproof.geometry.kernels.trees import STACK, MeshBvh, next_leaves
from sceneproof.geometry.kernels.triangles import (
    Triangle,
    centroid,
    closest_on_triangle,
    normal_of,
    perpendicular,
    triangle_at,
)
from sceneproof.geometry.kernels.vectors import ZERO, Vector, along, distance, dot, minus, put, row

_MOST_PENDING = 512


@inner
def _nearest(
    point: Vector, surface: MeshBvh, guess: int, stack: Table, origin: Table
) -> tuple[float, int, Vector]:
    """Distance, leaf and closest point. `origin` is the tree of one point at 0."""
    points, triangles, tree = surface
    least, best, closest = math.inf, guess, point
    top, leaf = -1, guess
    while leaf >= 0:
        candidate = closest_on_triangle(point, triangle_at(points, triangles, leaf, ZERO))
        gap = distance(point, candidate)
        if gap < least:
            least, best, closest = gap, leaf, candidate
        top, _, leaf = next_leaves(stack, top, (origin, origin, tree, tree), point, point, least)
    return least, best, closest


@compiled
def nearest_points(points: Table, surface: MeshBvh, limit: float, found: Table) -> int:
    """Write rows of (closest point, normal, distance) until one is past the limit; count them."""
    stack, origin = np.empty(STACK), np.zeros((2, 6))
    leaf = 0
    for index in range(len(points)):
        gap, leaf, closest = _nearest(row(points, index), surface, leaf, stack, origin)
        if gap > limit:
            return index
        put(found, index, closest)
        normal = normal_of(triangle_at(surface[0], surface[1], leaf, ZERO))
        found[index, 3], found[index, 4], found[index, 5] = normal
        found[index, 6] = gap
    return len(points)


@inner
def _push(pending: Table, top: int, a: Vector, b: Vector, c: Vector) -> int:
    put(pending, top, a)
    put(pending, top + 1, b)
    put(pending, top + 2, c)
    return top + 3


@inner
def _split(part: Triangle, facet: Triangle, margin: float, pending: Table, top: int) -> int:
    """Push the two halves of a part, cut along an edge of the facet beneath it if one crosses it.

    Halving blindly would have to follow every edge of a remesh down to the precision.
    """
    normal = normal_of(facet)
    cut_side, cut_share, best, longest = 0, 0.5, margin, 0.0
    for side in range(3):
        tail, head = part[side], part[(side + 1) % 3]
        if best == margin and distance(tail, head) > longest:
            cut_side, longest = side, distance(tail, head)
        for edge in range(3):
            across = perpendicular(minus(facet[(edge + 1) % 3], facet[edge]), normal)
            before, after = (
                dot(minus(tail, facet[edge]), across),
                dot(minus(head, facet[edge]), across),
            )
            # The cut that takes off the corner farthest outside comes first.
            outside = max(before, after)
            if outside > best and min(before, after) < -margin:
                cut_side, cut_share, best = side, before / (before - after), outside
    tail, head, apex = part[cut_side], part[(cut_side + 1) % 3], part[(cut_side + 2) % 3]
    cut = along(tail, minus(head, tail), cut_share)
    return _push(pending, _push(pending, top, tail, cut, apex), cut, head, apex)


@compiled
def directed_hausdorff(
    a: MeshBvh, b: MeshBvh, known: float, precision: float
) -> tuple[float, Vector]:
    """The greatest distance from b of a point of a, and that point, if it is more than `known`."""
    stack, origin, pending = np.empty(STACK), np.zeros((2, 6)), np.empty((3 * _MOST_PENDING, 3))
    where, leaf = ZERO, 0
    for index in range(len(a[1])):
        part = triangle_at(a[0], a[1], index, ZERO)
        top = _push(pending, 0, part[0], part[1], part[2])
        while top > 0:
            top -= 3
            part = row(pending, top), row(pending, top + 1), row(pending, top + 2)
            centre = centroid(part)
            gap, leaf, _ = _nearest(centre, b, leaf, stack, origin)
            if gap > known:
                known, where = gap, centre
            # The distance to one facet is convex, so over the part it peaks at a corner.
            facet = triangle_at(b[0], b[1], leaf, ZERO)
            bound = 0.0
            for corner in part:
                bound = max(bound, distance(corner, closest_on_triangle(corner, facet)))
            if bound > known + precision:
                if top + 6 > len(pending):
                    return math.nan, centre
                # Plain halving is sure to end, so it takes over when the cuts run deep.
                margin = precision / 4 if top < len(pending) // 4 else math.inf
                top = _split(part, facet, margin, pending, top)
    return known, where
