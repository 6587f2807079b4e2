"""Distance, containment and the Hausdorff distance between surfaces that do not move."""

import math

import numpy as np

from sceneproof.geometry.kernels.jit import IndexTable, Signs, Table, compiled, inner
from sceneproof.geometry.kernels.trees import STACK, MeshBvh, next_leaves
from sceneproof.geometry.kernels.triangles import (
    Triangle,
    centroid,
    closest_between,
    closest_on_triangle,
    has_separating_axis,
    normal_of,
    perpendicular,
    projects_inside,
    triangle_at,
)
from sceneproof.geometry.kernels.vectors import ZERO, Vector, along, distance, dot, minus, put, row
from sceneproof.geometry.tolerances import TOUCH

# Directions that no modeller would line an edge up with.
_RAYS = (
    (0.8312457, 0.4517893, 0.3239571),
    (-0.3571139, 0.8759321, -0.3243719),
    (-0.2871931, -0.4139573, 0.8638117),
)
_MOST_PENDING = 512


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
            crossing = along(origin, ray, reach)
            if 0 < reach < math.inf and projects_inside(crossing, triangle, normal):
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
def nearest_points(points: Table, surface: MeshBvh, limit: float) -> Table:
    """Rows of (closest point, normal, distance), until one is past the limit."""
    stack, origin, found = np.empty(STACK), np.zeros((2, 6)), np.empty((len(points), 7))
    leaf = 0
    for index in range(len(points)):
        gap, leaf, closest = _nearest(row(points, index), surface, leaf, stack, origin)
        if gap > limit:
            return found[:index]
        put(found, index, closest)
        normal = normal_of(triangle_at(surface[0], surface[1], leaf, ZERO))
        found[index, 3], found[index, 4], found[index, 5] = normal
        found[index, 6] = gap
    return found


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
            before = dot(minus(tail, facet[edge]), across)
            after = dot(minus(head, facet[edge]), across)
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
