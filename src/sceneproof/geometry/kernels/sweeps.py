"""Surfaces that move in straight lines: bounds on their distance, and a shape cast down."""

import math

import numpy as np

from sceneproof.geometry.kernels.convex import gjk_distance
from sceneproof.geometry.kernels.jit import IndexTable, Signs, compiled, inner
from sceneproof.geometry.kernels.trees import STACK, MeshBvh, next_leaves
from sceneproof.geometry.kernels.triangles import (
    Triangle,
    closest_between,
    normal_of,
    offsets,
    perpendicular,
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
from sceneproof.geometry.tolerances import LEDGE, SLACK, SLIVER_SINE, TOUCH, UPRIGHT_SINE

SweptBvh = tuple[MeshBvh, MeshBvh]
"""A surface at the start and at the end."""
CastSettings = tuple[Signs, Signs, Vector, float, float]
"""The sides of a and of b, up, how deep contact may be, and the height where a's top begins."""


@inner
def _swept_triangle(surface: SweptBvh, leaf: int, shift: Vector) -> tuple[Triangle, Triangle]:
    start, end = surface
    return triangle_at(start[0], start[1], leaf, shift), triangle_at(end[0], end[1], leaf, shift)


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
        ones, others = _swept_triangle(a, i, shift), _swept_triangle(b, j, ZERO)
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
        one, one_end = _swept_triangle(a, pairs[index, 0], ZERO)
        other, other_end = _swept_triangle(b, pairs[index, 1], ZERO)
        best = min(best, _greatest_between(one, one_end, other, other_end))
        if best <= TOUCH:
            break
    return best


@inner
def _lift_range(a: Triangle, b: Triangle, up: Vector) -> tuple[float, float]:
    """The range of lifts of a at which it meets b; empty unless they overlap by a ledge in plan."""
    sides_in_plan = 0
    for side in range(6):
        own = a if side < 3 else b
        across = perpendicular(minus(own[(side + 1) % 3], own[side % 3]), up)
        if dot(across, across) > 0:
            low, high = offsets(a, b, across)
            # Facets that are themselves narrower than a ledge must still be able to bear.
            if min(-low, high) < max(min(LEDGE, (high - low) / 8), SLACK):
                return math.inf, -math.inf
            sides_in_plan += 1
    if sides_in_plan == 0:
        return math.inf, -math.inf
    least, most = -math.inf, math.inf
    for pair in range(11):
        if pair < 9:
            i, j = pair // 3, pair % 3
            axis = perpendicular(minus(a[(i + 1) % 3], a[i]), minus(b[(j + 1) % 3], b[j]))
        else:
            axis = normal_of(a if pair == 9 else b)
        rate = dot(axis, up)
        if abs(rate) > SLIVER_SINE:
            low, high = offsets(a, b, axis)
            least = max(least, min(low / rate, high / rate))
            most = min(most, max(low / rate, high / rate))
    return least, most


@inner
def _resting_lift(a: Triangle, b: Triangle, i: int, j: int, settings: CastSettings) -> float:
    """The lift at which leaf i of a lies on leaf j of b, or -infinity if it cannot rest there."""
    sides_a, sides_b, up, contact, top_of_a = settings
    if sides_a[i] != 0 and sides_a[i] * dot(normal_of(a), up) > -UPRIGHT_SINE:
        return -math.inf
    if sides_b[j] != 0 and sides_b[j] * dot(normal_of(b), up) < UPRIGHT_SINE:
        return -math.inf
    # Sheets do not say which side is out, but nothing rests on a sheet by its own top.
    if sides_b[j] == 0 and min(dot(a[0], up), dot(a[1], up), dot(a[2], up)) >= top_of_a:
        return -math.inf
    least, most = _lift_range(a, b, up)
    if least > contact or (least > -contact and most > 2 * contact):  # It is overhead.
        return -math.inf
    return most


@compiled
def cast_down(
    a: MeshBvh, b: MeshBvh, shift: Vector, settings: CastSettings, depth: float
) -> tuple[float, Vector]:
    """How far a, shifted, falls before it hits b, and the point hit; infinity past `depth`."""
    up, contact = settings[2], settings[3]
    stack, trees = np.empty(STACK), (a[2], a[2], b[2], b[2])
    fall, point, top = math.inf, ZERO, -1
    while True:
        lowest, highest = along(shift, up, -min(depth, max(fall, 0.0))), along(shift, up, contact)
        top, i, j = next_leaves(stack, top, trees, lowest, highest, 0.0)
        if i < 0:
            return fall, point
        other = triangle_at(b[0], b[1], j, ZERO)
        lift = _resting_lift(triangle_at(a[0], a[1], i, shift), other, i, j, settings)
        if -lift < fall and -lift <= depth:
            resting = triangle_at(a[0], a[1], i, along(shift, up, lift))
            fall, point = -lift, closest_between(resting, other)[2]
