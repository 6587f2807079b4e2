"""Distance and containment between surfaces that do not move."""

import math

import numpy as np

from sceneproof.geometry.kernels.jit import IndexTable, Signs, Table, compiled, inner
from sceneproof.geometry.kernels.trees import STACK, MeshBvh, next_leaves
from sceneproof.geometry.kernels.triangles import (
    closest_between,
    has_separating_axis,
    normal_of,
    projects_inside,
    triangle_at,
)
from sceneproof.geometry.kernels.vectors import ZERO, Vector, along, dot, minus, row
from sceneproof.geometry.tolerances import TOUCH

# Directions that no modeller would line an edge up with.
_RAYS = (
    (0.8312457, 0.4517893, 0.3239571),
    (-0.3571139, 0.8759321, -0.3243719),
    (-0.2871931, -0.4139573, 0.8638117),
)


@compiled
def closest(
    a: MeshBvh, b: MeshBvh, shift: Vector, limit: float, found: IndexTable
) -> tuple[float, int, int, Vector, Vector]:
    """The distance from a, shifted, to b, with the leaf (-1 past the limit) and point on each.

    If `found` has rows, it is filled with pairs of leaves within the limit instead, as far as
    either lasts, and the second result is their number.
    """
    stack = np.empty(STACK)
    trees = (a[2], a[2], b[2], b[2])
    best = (math.inf, -1, -1, ZERO, ZERO)
    top, count = -1, 0
    while True:
        top, i, j = next_leaves(stack, top, trees, shift, shift, limit)
        if i < 0:
            break
        one, other = triangle_at(a[0], a[1], i, shift), triangle_at(b[0], b[1], j, ZERO)
        if has_separating_axis(one, other, limit):
            continue
        gap, on_a, on_b = closest_between(one, other)
        if not gap <= limit:
            continue
        if len(found):
            found[count, 0], found[count, 1] = i, j
            count += 1
            if count == len(found):
                break
        else:
            best = (gap, i, j, on_a, on_b)
            if gap <= TOUCH:
                break
            limit = gap - TOUCH / 2  # Parallel faces tie many times over.
    return (limit, count, count, ZERO, ZERO) if len(found) else best


@inner
def _has_winding(origin: Vector, ray: Vector, surface: MeshBvh, sides: Signs) -> bool:
    """Whether the ray's signed crossings of closed shells do not cancel."""
    points, triangles, tree = surface
    winding, node = 0, 1
    while node > 0:
        enter, leave = 0.0, math.inf
        for axis in range(3):
            low = (tree[node, axis] - TOUCH - origin[axis]) / ray[axis]
            high = (tree[node, axis + 3] + TOUCH - origin[axis]) / ray[axis]
            enter, leave = max(enter, min(low, high)), min(leave, max(low, high))
        leaf = node - len(triangles)
        if enter <= leave and leaf < 0:
            node *= 2
            continue
        if enter <= leave and sides[leaf] != 0:
            triangle = triangle_at(points, triangles, leaf, ZERO)
            normal = normal_of(triangle)
            facing = dot(normal, ray)
            reach = dot(minus(triangle[0], origin), normal) / facing
            if 0 < reach < math.inf and projects_inside(
                along(origin, ray, reach), triangle, normal
            ):
                winding += sides[leaf] if facing > 0 else -sides[leaf]
        while node % 2:  # Climb to the next sibling that is still to be visited.
            node //= 2
        node += node > 0
    return winding != 0


@compiled
def first_inside(probes: Table, shift: Vector, surface: MeshBvh, sides: Signs) -> int:
    """The first of the shifted probes that lies in the solid, or -1."""
    tree = surface[2]
    for index in range(len(probes)):
        probe = along(row(probes, index), shift, 1.0)
        in_box = True
        for axis in range(3):
            in_box &= tree[1, axis] <= probe[axis] <= tree[1, axis + 3]
        # A ray may slip through a crack or hit an edge twice, but not two rays of three.
        votes = 0
        for ray in range(3 if in_box else 0):
            votes += _has_winding(probe, _RAYS[ray], surface, sides)
        if votes >= 2:
            return index
    return -1
