"""Nearest points of segments and triangles. Any of them may be degenerate."""

import math
from typing import TypeAlias

from sceneproof.geometry.kernels.jit import IndexTable, Table, inner
from sceneproof.geometry.kernels.vectors import ZERO, Vector, along, cross, distance, dot, minus
from sceneproof.geometry.tolerances import SLIVER_SINE

Triangle: TypeAlias = tuple[Vector, Vector, Vector]


@inner
def triangle_at(points: Table, triangles: IndexTable, index: int, shift: Vector) -> Triangle:
    i, j, k = triangles[index, 0], triangles[index, 1], triangles[index, 2]
    x, y, z = shift
    return (
        (points[i, 0] + x, points[i, 1] + y, points[i, 2] + z),
        (points[j, 0] + x, points[j, 1] + y, points[j, 2] + z),
        (points[k, 0] + x, points[k, 1] + y, points[k, 2] + z),
    )


@inner
def perpendicular(u: Vector, v: Vector) -> Vector:
    """The direction of u × v, or zero if they are as good as parallel."""
    normal = cross(u, v)
    squared = dot(normal, normal)
    if squared > SLIVER_SINE**2 * dot(u, u) * dot(v, v):
        return along(ZERO, normal, 1 / math.sqrt(squared))
    return ZERO


@inner
def normal_of(triangle: Triangle) -> Vector:
    return perpendicular(minus(triangle[1], triangle[0]), minus(triangle[2], triangle[0]))


@inner
def centroid(triangle: Triangle) -> Vector:
    return along(along(along(ZERO, triangle[0], 1 / 3), triangle[1], 1 / 3), triangle[2], 1 / 3)


@inner
def offsets(a: Triangle, b: Triangle, axis: Vector) -> tuple[float, float]:
    """The least and the greatest of (a point of b - a point of a) along the axis."""
    a0, a1, a2 = dot(a[0], axis), dot(a[1], axis), dot(a[2], axis)
    b0, b1, b2 = dot(b[0], axis), dot(b[1], axis), dot(b[2], axis)
    return min(b0, b1, b2) - max(a0, a1, a2), max(b0, b1, b2) - min(a0, a1, a2)


@inner
def share_along(point: Vector, start: Vector, span: Vector) -> float:
    """Where on a segment, from 0 to 1, the point is nearest."""
    squared = dot(span, span)
    return min(max(dot(minus(point, start), span) / squared, 0.0), 1.0) if squared > 0 else 0.0


@inner
def closest_on_segments(
    p: Vector, p_end: Vector, q: Vector, q_end: Vector
) -> tuple[Vector, Vector]:
    u, v = minus(p_end, p), minus(q_end, q)
    normal = cross(u, v)
    squared = dot(normal, normal)
    share = dot(cross(minus(q, p), v), normal) / squared if squared > 0 else 0.0
    on_q = along(q, v, share_along(along(p, u, min(max(share, 0.0), 1.0)), q, v))
    return along(p, u, share_along(on_q, p, u)), on_q


@inner
def projects_inside(point: Vector, triangle: Triangle, normal: Vector) -> bool:
    """Whether the point, projected on the triangle's plane, lies in the triangle."""
    for side in range(3):
        tail = triangle[side]
        if dot(cross(minus(triangle[(side + 1) % 3], tail), minus(point, tail)), normal) < 0:
            return False
    return dot(normal, normal) > 0


@inner
def closest_on_triangle(point: Vector, triangle: Triangle) -> Vector:
    normal = normal_of(triangle)
    if projects_inside(point, triangle, normal):
        return along(point, normal, dot(minus(triangle[0], point), normal))
    best, least = triangle[0], math.inf
    for side in range(3):
        tail = triangle[side]
        span = minus(triangle[(side + 1) % 3], tail)
        closest = along(tail, span, share_along(point, tail, span))
        gap = distance(point, closest)
        if gap < least:
            best, least = closest, gap
    return best


@inner
def _closest_to_face(a: Triangle, b: Triangle) -> tuple[float, Vector, Vector]:
    """The nearest that a's corners, or its edges where they pierce, come to b's interior."""
    normal = normal_of(b)
    least, on_a, on_b = math.inf, ZERO, ZERO
    for side in range(3):
        tail, head = a[side], a[(side + 1) % 3]
        height, head_height = dot(minus(tail, b[0]), normal), dot(minus(head, b[0]), normal)
        if height * head_height < 0:
            pierced = along(tail, minus(head, tail), height / (height - head_height))
            if projects_inside(pierced, b, normal):
                return 0.0, pierced, pierced
        if abs(height) < least and projects_inside(tail, b, normal):
            least, on_a, on_b = abs(height), tail, along(tail, normal, -height)
    return least, on_a, on_b


@inner
def closest_between(a: Triangle, b: Triangle) -> tuple[float, Vector, Vector]:
    """The distance, and the point of each at which it is reached."""
    least, on_a, on_b = _closest_to_face(a, b)
    gap, q, p = _closest_to_face(b, a)
    if gap < least:
        least, on_a, on_b = gap, p, q
    for pair in range(9 if least > 0 else 0):
        i, j = pair // 3, pair % 3
        p, q = closest_on_segments(a[i], a[(i + 1) % 3], b[j], b[(j + 1) % 3])
        gap = distance(p, q)
        if gap < least:
            least, on_a, on_b = gap, p, q
    return least, on_a, on_b


@inner
def has_separating_axis(a: Triangle, b: Triangle, reach: float) -> bool:
    """A quick rejection: true only if an axis shows that they are farther apart than `reach`."""
    for attempt in range(8):
        own = b if attempt % 2 else a
        axis = cross(minus(own[1], own[0]), minus(own[2], own[0]))
        if attempt >= 2:  # Across each edge, which separates neighbours in one plane.
            axis = cross(axis, minus(own[attempt % 3], own[(attempt + 1) % 3]))
        low, high = offsets(a, b, axis)
        gap = max(low, -high)
        if gap > 0 and gap * gap > reach * reach * dot(axis, axis):
            return True
    return False
