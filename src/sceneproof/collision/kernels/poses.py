"""Branch and bound on the distance between two meshes, over boxes of joint values.

Mesh b stays, and a chain of joints carries mesh a. In the pose at a box's centre, a plane lies
between each two nodes of their BVHs. The box is proved if no joint motion within it can bring
them nearer to each other, across that plane, than a cutoff. Motion along the plane costs nothing.
"""

import math
from typing import TypeAlias

import numpy as np

from sceneproof.geometry.kernels.jit import Column, Signs, Table, compiled, inner
from sceneproof.geometry.kernels.proximity import first_inside
from sceneproof.geometry.kernels.trees import STACK, MeshBvh
from sceneproof.geometry.kernels.triangles import (
    Triangle,
    closest_between,
    normal_of,
    offsets,
    perpendicular,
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
    row,
    unit,
)

Solid: TypeAlias = tuple[MeshBvh, Signs, Table]
"""A piece's `bvh`, `sides` and `island_points`."""

ANCHOR, IS_HINGE, VARIABLE, RATIO, OFFSET = 3, 6, 7, 8, 9
"""The columns of a chain, after the axis. A joint moves by OFFSET + RATIO * its variable."""
_HALF, _SINE, _COSINE, _CHORD, _TILT, _BLAME = range(6, 12)
"""The columns of a posed chain, after the axis and the anchor. _HALF is negative for a slide."""
_ANY_WAY = 0.7
"""Past this tilt of the plane, a joint's whole displacement is the better bound."""
_BOX_WORK, _LEAF_WORK, _LONG_WALK = 8, 12, 2000
"""In visits of a node, which take about 0.1 µs."""


@inner
def _at(table: Table, index: int, first: int) -> Vector:
    return table[index, first], table[index, first + 1], table[index, first + 2]


@inner
def _turned(v: Vector, frame: Table) -> Vector:
    x = along(ZERO, row(frame, 0), v[0])
    return along(along(x, row(frame, 1), v[1]), row(frame, 2), v[2])


@inner
def _placed(point: Vector, frame: Table) -> Vector:
    return along(_turned(point, frame), row(frame, 3), 1.0)


@inner
def _turned_back(v: Vector, frame: Table) -> Vector:
    return dot(v, row(frame, 0)), dot(v, row(frame, 1)), dot(v, row(frame, 2))


@inner
def _triangle(mesh: MeshBvh, leaf: int, frame: Table) -> Triangle:
    rest = triangle_at(mesh[0], mesh[1], leaf, ZERO)
    return _placed(rest[0], frame), _placed(rest[1], frame), _placed(rest[2], frame)


@inner
def _pose(
    chain: Table, values: Column, halves: Column, shift: Vector, posed: Table, frame: Table
) -> None:
    """Fills `frame` with the rows and the origin of a's move, and `posed` with the joints."""
    for index in range(3):
        put(frame, index, ZERO)
        frame[index, index] = 1.0
    put(frame, 3, shift)
    for k in range(len(chain)):
        axis, anchor = _turned(row(chain, k), frame), _placed(_at(chain, k, ANCHOR), frame)
        variable = int(chain[k, VARIABLE])
        amount = chain[k, OFFSET] + chain[k, RATIO] * values[variable]
        half = abs(chain[k, RATIO]) * halves[variable]
        put(posed, k, axis)
        posed[k, ANCHOR], posed[k, ANCHOR + 1], posed[k, ANCHOR + 2] = anchor
        if not chain[k, IS_HINGE]:
            posed[k, _HALF], posed[k, _CHORD] = -1.0, half
            put(frame, 3, along(row(frame, 3), axis, amount))
            continue
        half = min(half, math.pi)
        posed[k, _HALF], posed[k, _CHORD] = half, 2 * math.sin(half / 2)
        posed[k, _SINE], posed[k, _COSINE] = math.sin(half), math.cos(half)
        sine, cosine = math.sin(amount), math.cos(amount)
        for index in range(4):
            origin = anchor if index == 3 else ZERO
            v = minus(row(frame, index), origin)
            turned = along(along(origin, v, cosine), cross(axis, v), sine)
            put(frame, index, along(turned, axis, dot(axis, v) * (1 - cosine)))


@inner
def _retreat(
    point: Vector, normal: Vector, posed: Table, of_b: bool, blames: bool
) -> tuple[float, float]:
    """How far a point of a can move against the normal, and how far the normal can turn for a.

    The move is a sum over the joints of the point's move about that joint alone, as the joints
    before it have turned that. It is convex in the point, so a triangle's corners bound it.
    With `of_b` the roles are swapped. With `blames`, each joint gets the part that it causes.
    """
    count, total, tilt = len(posed), 0.0, 0.0
    for step in range(count):
        k = count - 1 - step if of_b else step
        axis, chord = row(posed, k), posed[k, _CHORD]
        slope = dot(axis, normal)
        own, posed[k, _TILT] = abs(slope) * chord, 0.0
        if posed[k, _HALF] >= 0:
            across = cross(normal, axis)
            posed[k, _TILT] = math.sqrt(dot(across, across)) * chord
            arm = minus(point, _at(posed, k, ANCHOR))
            arm = along(arm, axis, -dot(arm, axis))
            radial, tangent = dot(normal, arm), abs(dot(across, arm))
            most = math.sqrt(radial * radial + tangent * tangent)
            own = radial * (1 - posed[k, _COSINE]) + tangent * posed[k, _SINE]
            if most * posed[k, _COSINE] <= -radial:
                own = radial + most
            chord *= math.sqrt(dot(arm, arm))
        total += own + tilt * chord if tilt < _ANY_WAY else chord
        if blames:
            posed[k, _BLAME] = own + min(tilt, 1.0) * chord
            for earlier in range(step):
                j = count - 1 - earlier if of_b else earlier
                posed[j, _BLAME] += posed[j, _TILT] * chord / max(tilt, 1.0)
        tilt += posed[k, _TILT]
    return total, tilt


@inner
def _box(tree: Table, node: int) -> tuple[Vector, Vector]:
    """Its centre and half its sides."""
    half = along(ZERO, minus(_at(tree, node, 3), row(tree, node)), 0.5)
    return along(row(tree, node), half, 1.0), half


@inner
def _beyond(v: Vector, half: Vector) -> Vector:
    x, y, z = max(-half[0], v[0]), max(-half[1], v[1]), max(-half[2], v[2])
    return minus(v, (min(x, half[0]), min(y, half[1]), min(z, half[2])))


@inner
def _extent(half: Vector, v: Vector) -> float:
    return half[0] * abs(v[0]) + half[1] * abs(v[1]) + half[2] * abs(v[2])


@inner
def _node_bound(
    a: Table, i: int, b: Table, j: int, frame: Table, posed: Table, cutoff: float
) -> float:
    """A lower bound on the distance between two nodes, if it is above the cutoff."""
    (centre, half_a), (other, half_b) = _box(a, i), _box(b, j)
    centre = _placed(centre, frame)
    apart = minus(centre, other)
    normal, bound, extent = ZERO, -math.inf, 0.0
    for attempt in range(2):
        tried = unit(_beyond(apart, half_b))
        if attempt:
            tried = _turned(unit(_beyond(_turned_back(apart, frame), half_a)), frame)
        own = _extent(half_a, _turned_back(tried, frame))
        gap = dot(apart, tried) - own - _extent(half_b, tried)
        if gap > bound:
            normal, bound, extent = tried, gap, own
    if bound <= cutoff:
        return bound
    retreat, tilt = _retreat(centre, normal, posed, False, False)
    radius = distance(half_a, ZERO)
    return bound - retreat - min(radius * tilt, radius - extent)


@inner
def _leaf_bound(one: Triangle, other: Triangle, way: Vector, posed: Table, cutoff: float) -> float:
    """The same for two triangles. Unless it is above the cutoff, the joints get their blame."""
    best, blamed = -math.inf, (ZERO, ZERO, False)
    # Splitting for a plane that barely parts them would never end.
    worthwhile = cutoff + (offsets(other, one, way)[0] - cutoff) / 2
    for attempt in range(12):
        normal = way
        if attempt >= 3:
            i, j = attempt // 3 - 1, attempt % 3
            edge, other_edge = minus(one[i], one[(i + 1) % 3]), minus(other[j], other[(j + 1) % 3])
            normal = perpendicular(edge, other_edge)
        elif attempt:
            normal = normal_of(other if attempt == 1 else one)
        low, high = offsets(other, one, normal)
        if max(low, -high) <= cutoff:
            continue
        for side in range(2):
            moving = other if side else one
            away = along(ZERO, normal, 1.0 if (low > 0) != (side == 1) else -1.0)
            nearest = min(dot(moving[0], away), dot(moving[1], away), dot(moving[2], away))
            bound, worst = math.inf, ZERO
            for corner in moving:
                gap = max(low, -high) + dot(corner, away) - nearest
                gap -= _retreat(corner, away, posed, side == 1, False)[0]
                if gap < bound:
                    bound, worst = gap, corner
            if bound > cutoff:
                return bound
            if bound > best and max(low, -high) >= worthwhile:
                best, blamed = bound, (worst, away, side == 1)
    _retreat(blamed[0], blamed[1], posed, blamed[2], True)
    return best


@inner
def _is_enclosed(a: Solid, b: Solid, frame: Table, probe: Table) -> bool:
    for index in range(len(a[2])):
        if first_inside(probe, _placed(row(a[2], index), frame), b[0], b[1]) >= 0:
            return True
    for index in range(len(b[2])):
        point = _turned_back(minus(row(b[2], index), row(frame, 3)), frame)
        if first_inside(probe, point, a[0], a[1]) >= 0:
            return True
    return False


@compiled
def refine(
    a: Solid,
    b: Solid,
    chain: Table,
    shift: Vector,
    boxes: Table,
    count: int,
    limits: tuple[float, float, int],
    values: Column,
) -> tuple[float, int, int]:
    """Works off a stack of `count` boxes, depth first, until it finds a pose that is near enough.

    A box is (a distance seen in it, a bound that failed, centre..., half sides...). `limits` are
    the distance that is near enough, the cutoff, which is less but positive, and the work allowed.
    Returns the distance (infinite if none is found), the boxes left and the work done. The pose
    is then in `values`, and its box on top. Mesh a is shifted last, in b's frame.
    """
    wanted, cutoff, most_work = limits
    size, tree_a, tree_b = len(values), a[0][2], b[0][2]
    leaves_a, leaves_b = len(tree_a) // 2, len(tree_b) // 2
    posed, frame, stack = np.empty((len(chain), 12)), np.empty((4, 3)), np.empty(STACK)
    halves, blame, slopes = np.empty(size), np.empty(size), np.empty(size)
    probe, work = np.zeros((1, 3)), 0
    while 0 < count < len(boxes) and work < most_work:
        box, is_point = count - 1, True
        for v in range(size):
            values[v], halves[v] = boxes[box, 2 + v], boxes[box, 2 + size + v]
            blame[v], slopes[v] = 0.0, 0.0
            is_point &= halves[v] == 0
        _pose(chain, values, halves, shift, posed, frame)
        work, patience = work + _BOX_WORK, work + _LONG_WALK
        if _node_bound(tree_a, 1, tree_b, 1, frame, posed, cutoff) > cutoff:
            count -= 1
            continue
        stack[0, 0], stack[0, 1] = 1, 1
        top, gap, bound, i, j, way, on_a = 1, 0.0, math.inf, 0, 0, ZERO, ZERO
        while top > 0 and bound > cutoff:
            top -= 1
            i, j = int(stack[top, 0]), int(stack[top, 1])
            if i >= leaves_a and j >= leaves_b:
                one = _triangle(a[0], i - leaves_a, frame)
                other = triangle_at(b[0][0], b[0][1], j - leaves_b, ZERO)
                gap, on_a, on_b = closest_between(one, other)
                way, work = unit(minus(on_a, on_b)), work + _LEAF_WORK
                if gap < wanted:
                    return gap, count, work
                bound = gap if is_point else _leaf_bound(one, other, way, posed, cutoff)
                if bound > cutoff and work > patience:
                    # Where the box moves them far beside their size, two halves cost less.
                    retreat = _retreat(on_a, way, posed, False, True)[0]
                    if retreat > gap + distance(one[0], one[1]) + distance(other[0], other[1]):
                        bound = gap - retreat
                continue
            is_larger = distance(_box(tree_a, i)[1], ZERO) > distance(_box(tree_b, j)[1], ZERO)
            in_a, first = j >= leaves_b or (i < leaves_a and is_larger), top
            for child in range(2):
                m, n = (2 * i + child, j) if in_a else (i, 2 * j + child)
                least, work = _node_bound(tree_a, m, tree_b, n, frame, posed, cutoff), work + 1
                if not least > cutoff:
                    slot = top
                    if top > first and least > stack[first, 2]:  # The nearer one goes on top.
                        put(stack, top, row(stack, first))
                        slot = first
                    stack[slot, 0], stack[slot, 1], stack[slot, 2] = m, n, least
                    top += 1
        if bound > cutoff:
            if _is_enclosed(a, b, frame, probe):
                return 0.0, count, work
            count, work = count - 1, work + len(a[2]) + len(b[2])
            continue
        for k in range(len(chain)):
            velocity, v = row(posed, k), int(chain[k, VARIABLE])
            if chain[k, IS_HINGE]:
                velocity = cross(velocity, minus(on_a, _at(posed, k, ANCHOR)))
            slopes[v] += chain[k, RATIO] * dot(velocity, way)
            blame[v] += posed[k, _BLAME]
        # The corner that lies downhill often holds the least distance, as at a joint's limit.
        split = 0
        for v in range(size):
            values[v] -= halves[v] if slopes[v] > 0 else -halves[v]
            if (blame[v], halves[v]) > (blame[split], halves[split]):
                split = v
        _pose(chain, values, halves, shift, posed, frame)
        other = triangle_at(b[0][0], b[0][1], j - leaves_b, ZERO)
        at_corner = closest_between(_triangle(a[0], i - leaves_a, frame), other)[0]
        work += _BOX_WORK + _LEAF_WORK
        if at_corner < wanted:
            return at_corner, count, work
        step = halves[split] / 2 if slopes[split] > 0 else -halves[split] / 2
        boxes[box, 0], boxes[box, 1], boxes[box, 2 + size + split] = gap, bound, abs(step)
        for column in range(boxes.shape[1]):
            boxes[count, column] = boxes[box, column]
        boxes[box, 2 + split] += step
        boxes[count, 2 + split] -= step
        count += 1
    return math.inf, count, work
