"""A shape cast straight down: where a falling mesh first hits another."""

import math

import numpy as np

from sceneproof.geometry.kernels.jit import Signs, compiled, inner
from sceneproof.geometry.kernels.sweeps import SweptBvh
from sceneproof.geometry.kernels.trees import STACK, MeshBvh, next_leaves
from sceneproof.geometry.kernels.triangles import (
    Triangle,
    centroid,
    closest_between,
    normal_of,
    offsets,
    perpendicular,
    triangle_at,
)
from sceneproof.geometry.kernels.vectors import ZERO, Vector, along, cross, distance, dot, minus
from sceneproof.geometry.tolerances import LEDGE, SLACK, SLIVER_SINE, UPRIGHT_SINE

CastSettings = tuple[Signs, Signs, Vector, float, float]
"""The sides of a and of b, up, how deep contact may be, and the height where a's top begins."""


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
            least, most = (
                max(least, min(low / rate, high / rate)),
                min(most, max(low / rate, high / rate)),
            )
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


@inner
def _split_motion(start: Triangle, end: Triangle, up: Vector) -> tuple[Vector, float, float]:
    """The mean move of its corners, and how far they depart from it sideways and upright."""
    moves = minus(end[0], start[0]), minus(end[1], start[1]), minus(end[2], start[2])
    mean = centroid(moves)
    sideways = upright = 0.0
    for move in moves:
        own = minus(move, mean)
        sideways = max(sideways, distance(cross(own, up), ZERO))
        upright = max(upright, abs(dot(own, up)))
    return mean, sideways, upright


@compiled
def always_hits(
    a: SweptBvh, b: SweptBvh, settings: CastSettings, chord_error: float, depth: float
) -> bool:
    """Whether one pair of triangles is sure to stop a within `depth` at every moment.

    If the two only translated, the lift would be concave in time and so least at an end. Any other
    motion is covered by perturbing them sideways, and by asking for that much less depth.
    """
    up = settings[2]
    east, north = (up[2], up[0], up[1]), (up[1], up[2], up[0])
    stack, trees = np.empty(STACK), (a[0][2], a[0][2], b[0][2], b[0][2])
    lowest, highest = along(ZERO, up, -depth), along(ZERO, up, settings[3])
    top = -1
    while True:
        top, i, j = next_leaves(stack, top, trees, lowest, highest, 0.0)
        if i < 0:
            return False
        one, other = triangle_at(a[0][0], a[0][1], i, ZERO), triangle_at(b[0][0], b[0][1], j, ZERO)
        move_a, sideways_a, upright_a = _split_motion(
            one, triangle_at(a[1][0], a[1][1], i, ZERO), up
        )
        move_b, sideways_b, upright_b = _split_motion(
            other, triangle_at(b[1][0], b[1][1], j, ZERO), up
        )
        sideways, upright = (
            chord_error + sideways_a + sideways_b,
            chord_error + upright_a + upright_b,
        )
        holds = True
        for trial in range(8):
            offset = minus(move_a, move_b) if trial & 1 else ZERO
            offset = along(offset, east, sideways if trial & 2 else -sideways)
            offset = along(offset, north, sideways if trial & 4 else -sideways)
            perturbed = triangle_at(a[0][0], a[0][1], i, offset)
            if not _resting_lift(perturbed, other, i, j, settings) >= upright - depth:
                holds = False
                break
        if holds:
            return True
