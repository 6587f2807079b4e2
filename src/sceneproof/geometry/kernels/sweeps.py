"""Bounds on the distance between surfaces whose points move in straight lines."""

import math

import numpy as np

from sceneproof.geometry.kernels.convex import gjk_distance
from sceneproof.geometry.kernels.jit import IndexTable, compiled, inner
from sceneproof.geometry.kernels.trees import STACK, MeshBvh, next_leaves
from sceneproof.geometry.kernels.triangles import (
    Triangle,
    closest_between,
    normal_of,
    offsets,
    share_along,
    triangle_at,
)
from sceneproof.geometry.kernels.vectors import (
    ZERO,
    Vector,
    along,
    cross,
    distance,
    dot,
    minus,
    put,
)
from sceneproof.geometry.tolerances import TOUCH

SweptBvh = tuple[MeshBvh, MeshBvh]
"""A surface at the start and at the end."""


@compiled
def least_swept_gap(a: SweptBvh, b: SweptBvh, shift: Vector, limit: float, give_up: float) -> float:
    """A lower bound, at most `limit`, on the distance; 0 once it is no more than `give_up`."""
    stack, differences = np.empty(STACK), np.empty((18, 3))
    trees = (a[0][2], a[1][2], b[0][2], b[1][2])
    top = -1
    while True:
        top, i, j = next_leaves(stack, top, trees, shift, shift, limit)
        if i < 0:
            return limit
        ones = triangle_at(a[0][0], a[0][1], i, shift), triangle_at(a[1][0], a[1][1], i, shift)
        others = triangle_at(b[0][0], b[0][1], j, ZERO), triangle_at(b[1][0], b[1][1], j, ZERO)
        gap = 0.0
        for axis in (normal_of(ones[0]), normal_of(others[0])):
            low, high = offsets(ones[0], others[0], axis)
            end_low, end_high = offsets(ones[1], others[1], axis)
            gap = max(gap, min(low, end_low), -max(high, end_high))
        if gap < limit:
            for slot in range(18):
                end = slot // 9
                put(differences, slot, minus(ones[end][slot % 3], others[end][slot // 3 % 3]))
            limit = min(limit, max(gap, gjk_distance(differences, 0, 18, limit)[0]))
            if limit <= max(give_up, TOUCH):
                return 0.0


@inner
def _mapped(point: Vector, here: Triangle, there: Triangle) -> Vector:
    """The point of `there` with the barycentric coordinates, clamped, of `point` on `here`."""
    u, v, offset = minus(here[1], here[0]), minus(here[2], here[0]), minus(point, here[0])
    normal = normal_of(here)
    area = dot(cross(u, v), normal)
    if area > 0:
        second = min(max(dot(cross(offset, v), normal) / area, 0.0), 1.0)
        third = min(max(dot(cross(u, offset), normal) / area, 0.0), 1.0 - second)
    elif dot(u, u) > dot(v, v):
        second, third = share_along(point, here[0], u), 0.0
    else:
        second, third = 0.0, share_along(point, here[0], v)
    on_edge = along(there[0], minus(there[1], there[0]), second)
    return along(on_edge, minus(there[2], there[0]), third)


@inner
def _greatest_between(a: Triangle, a_end: Triangle, b: Triangle, b_end: Triangle) -> float:
    # Let each witness point slide from where it is closest at the start to where it is at the end.
    # The vector between them is a quadratic Bézier curve, no longer than its control vectors.
    _, p, q = closest_between(a, b)
    _, p_end, q_end = closest_between(a_end, b_end)
    start = minus(_mapped(p, a, a), _mapped(q, b, b))
    end = minus(_mapped(p_end, a_end, a_end), _mapped(q_end, b_end, b_end))
    carried = minus(_mapped(p, a, a_end), _mapped(q, b, b_end))
    traced = minus(_mapped(p_end, a_end, a), _mapped(q_end, b_end, b))
    control = distance(carried, minus(ZERO, traced)) / 2
    at_ends = max(distance(start, ZERO), distance(end, ZERO))
    return max(at_ends, (at_ends + control) / 2)


@compiled
def greatest_swept_gap(a: SweptBvh, b: SweptBvh, pairs: IndexTable) -> float:
    """An upper bound on the distance at every moment, from the best of these pairs of leaves."""
    best = math.inf
    for index in range(len(pairs)):
        i, j = pairs[index, 0], pairs[index, 1]
        bound = _greatest_between(
            triangle_at(a[0][0], a[0][1], i, ZERO),
            triangle_at(a[1][0], a[1][1], i, ZERO),
            triangle_at(b[0][0], b[0][1], j, ZERO),
            triangle_at(b[1][0], b[1][1], j, ZERO),
        )
        best = min(best, bound)
        if best <= TOUCH:
            break
    return best
