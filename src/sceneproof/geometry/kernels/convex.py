"""Convex shapes: recognising small ones, separating axes, and the distance to a hull."""

import math

import numpy as np

from sceneproof.geometry.kernels.jit import IndexColumn, IndexTable, Signs, Table, compiled, inner
from sceneproof.geometry.kernels.triangles import (
    closest_on_triangle,
    normal_of,
    perpendicular,
    triangle_at,
)
from sceneproof.geometry.kernels.vectors import ZERO, Vector, distance, dot, minus, put, row, unit
from sceneproof.geometry.tolerances import NEGLIGIBLE_SHARE, PARALLEL_COSINE, SLACK, STALL_SHARE

_SatFeatures = tuple[Table, Table, Table]
"""A shape's points, face normals and edge directions."""
_MOST_GJK_STEPS = 32


@compiled
def convex_sides(points: Table, triangles: IndexTable, sides: Signs) -> bool:
    """Whether a few triangles bound one convex solid; if so, `sides` says which face outwards."""
    count = len(triangles)
    for index in range(count):
        triangle = triangle_at(points, triangles, index, ZERO)
        normal = normal_of(triangle)
        low = high = 0.0
        first = second = third = 0  # How many triangles have each edge.
        for other_index in range(count):
            other = triangle_at(points, triangles, other_index, ZERO)
            shared = 0
            for corner in range(3):
                point = other[corner]
                height = dot(minus(point, triangle[0]), normal)
                low, high = min(low, height), max(high, height)
                for own in range(3):
                    if minus(point, triangle[own]) == ZERO:
                        shared |= 1 << own
            first += shared & 0b011 == 0b011
            second += shared & 0b110 == 0b110
            third += shared & 0b101 == 0b101
        if not first == second == third == 2 or (low < -SLACK) == (high > SLACK):
            return False
        sides[index] = 1 if low < -SLACK else -1
    return count > 0


@inner
def _add_direction(directions: Table, count: int, direction: Vector) -> int:
    if dot(direction, direction) == 0:
        return count
    for index in range(count):
        if abs(dot(row(directions, index), direction)) > PARALLEL_COSINE:
            return count
    put(directions, count, direction)
    return count + 1


@compiled
def distinct_directions(points: Table, triangles: IndexTable) -> tuple[Table, Table]:
    """The triangles' distinct normals, and their distinct edge directions."""
    normals, edges = np.empty((len(triangles), 3)), np.empty((3 * len(triangles), 3))
    normal_count = edge_count = 0
    for index in range(len(triangles)):
        triangle = triangle_at(points, triangles, index, ZERO)
        normal_count = _add_direction(normals, normal_count, normal_of(triangle))
        for side in range(3):
            edge = unit(minus(triangle[side], triangle[(side + 1) % 3]))
            edge_count = _add_direction(edges, edge_count, edge)
    return normals[:normal_count], edges[:edge_count]


@inner
def _extent(points: Table, axis: Vector) -> tuple[float, float]:
    low, high = math.inf, -math.inf
    for index in range(len(points)):
        value = dot(row(points, index), axis)
        low, high = min(low, value), max(high, value)
    return low, high


@compiled
def separating_axis_moves(a: _SatFeatures, b: _SatFeatures) -> Table:
    """The separating axis test: rows of (direction, length of the move of a that clears b)."""
    faces_a, faces_b, edges_b = len(a[1]), len(b[1]), len(b[2])
    axes, count = faces_a + faces_b + len(a[2]) * edges_b, 0
    moves = np.empty((2 * axes, 4))
    for index in range(axes):
        pair = index - faces_a - faces_b
        if pair >= 0:
            axis = perpendicular(row(a[2], pair // edges_b), row(b[2], pair % edges_b))
        else:
            axis = row(b[1], index) if index < faces_b else row(a[1], index - faces_b)
        if dot(axis, axis) > 0:
            (a_low, a_high), (b_low, b_high) = _extent(a[0], axis), _extent(b[0], axis)
            put(moves, count, axis)
            put(moves, count + 1, minus(ZERO, axis))
            moves[count, 3], moves[count + 1, 3] = b_high - a_low, a_high - b_low
            count += 2
    return moves[:count]


@inner
def gjk_distance(points: Table, first: int, last: int, enough: float) -> tuple[float, Vector]:
    """A lower bound on the distance from the origin to the hull of some rows, and its direction.

    This is GJK. The bound comes from a separating plane, so stopping early cannot overstate it.
    """
    nearest = row(points, first)
    simplex = (nearest, nearest, nearest)
    upper, lower, direction = distance(nearest, ZERO), 0.0, ZERO
    for _ in range(_MOST_GJK_STEPS):
        axis = unit(nearest)
        support, least = nearest, math.inf
        for index in range(first, last):
            value = dot(row(points, index), axis)
            if value < least:
                support, least = row(points, index), value
        if least > lower:
            lower, direction = least, axis
        if lower > enough or upper - lower <= NEGLIGIBLE_SHARE * upper:
            break
        before, corners, upper = upper, simplex, math.inf
        for side in range(3):
            face = (support, corners[side], corners[(side + 1) % 3])
            closest = closest_on_triangle(ZERO, face)
            if distance(closest, ZERO) < upper:
                upper, nearest, simplex = distance(closest, ZERO), closest, face
        if upper > before * (1 + STALL_SHARE):
            break
    return lower, direction


@compiled
def common_directions(normals: Table, starts: IndexColumn, directions: Table) -> None:
    """For each run of normals, write the direction whose least product with them is greatest."""
    for run in range(len(starts) - 1):
        lower, direction = gjk_distance(normals, starts[run], starts[run + 1], np.inf)
        if lower > 0:
            put(directions, run, direction)
