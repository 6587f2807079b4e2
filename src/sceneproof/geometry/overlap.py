"""Interpenetration: whether bodies run into each other, and the move that separates them.

The depth is exact for convex shapes of few faces. For others it may be more than the least.
"""

import heapq
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.body import Body, Piece, near_pieces
from sceneproof.geometry.boxes import AXIS_DIRECTIONS
from sceneproof.geometry.contact import (
    duplicate_reach,
    exit_directions,
    interpenetrate,
    separating_moves,
)
from sceneproof.geometry.distance import common_point
from sceneproof.geometry.tolerances import SLACK, SLIVER_SINE, TOUCH

_SCAN = (*(1.5**-power for power in range(18, 4, -1)), *(n / 16 for n in range(3, 16)), 0.999)
"""Shares of a known separating move at which to try for a shorter: dense near 0, then even."""
_TILTS = (0.4, 0.2, 0.1, 0.05, 0.02)
"""Slopes by which the best direction is varied, coarse to fine."""
_MOST_PAIRS_MEASURED = 8
_MOST_STEPS = 200


@dataclass(frozen=True)
class Overlap:
    """`move`, of length `depth`, is the shortest translation of a that was found to free it.

    `point` lies in both of the two pieces that were found deepest in each other.
    """

    depth: float
    move: Floats
    point: Floats
    piece_a: int
    piece_b: int


def overlaps(a: Body, b: Body, tolerance: float) -> bool:
    """Whether any piece of a and any of b are more than in contact."""
    return next(_overlapping_pieces(a, b, tolerance), None) is not None


def penetration(a: Body, b: Body, tolerance: float) -> Overlap | None:
    """How deep a is in b; None when they are apart or merely in contact."""
    pairs = list(_overlapping_pieces(a, b, tolerance))
    if not pairs:
        return None
    pairs.sort(key=lambda pair: -_box_moves(a.boxes[pair[0]], b.boxes[pair[1]]).min())
    moves = [
        _shortest_move(a.pieces[i], b.pieces[j], tolerance) for i, j in pairs[:_MOST_PAIRS_MEASURED]
    ]
    deepest = int(np.linalg.norm(moves, axis=1).argmax())
    i, j = pairs[deepest]
    move = moves[deepest]
    if len(a.pieces) > 1 or len(b.pieces) > 1:
        move = _shortest_body_move(a, b, moves, tolerance)
    point = common_point(a.pieces[i], b.pieces[j]) or a.pieces[i].island_points[0]
    return Overlap(float(np.linalg.norm(move)), move, np.array(point), i, j)


def exit_distance(a: Body, b: Body, direction: Floats, tolerance: float) -> float:
    """How far a must go along a unit direction to overlap b no longer."""
    travelled = 0.0
    while step := _next_step(a, b, direction, travelled, tolerance):
        travelled += step
    return travelled


def _overlapping_pieces(a: Body, b: Body, tolerance: float) -> Iterator[tuple[int, int]]:
    if len(a.pieces) == len(b.pieces) == 1:
        in_a = in_b = [0]
    else:
        in_a, in_b = (indices.tolist() for indices in near_pieces(a, b, SLACK))
    for i, j in zip(in_a, in_b, strict=True):
        if interpenetrate(a.pieces[i], b.pieces[j], tolerance):
            yield i, j


def _box_moves(a: Floats, b: Floats) -> Floats:
    """How far box a must go along each of `AXIS_DIRECTIONS` to be past box b."""
    return np.concatenate([b[1] - a[0], a[1] - b[0]])


def _shortest_body_move(a: Body, b: Body, pair_moves: list[Floats], tolerance: float) -> Floats:
    """Leaving one piece may mean entering another, so search likely directions best-first."""
    starts = [(float(np.linalg.norm(move)), move) for move in pair_moves]
    directions = [*(move / length for length, move in starts), *AXIS_DIRECTIONS]
    # No direction is free before the deepest pair is.
    deepest = max(length for length, _ in starts)
    heap = [(deepest, index) for index in range(len(directions))]
    for _ in range(_MOST_STEPS):
        travelled, index = heapq.heappop(heap)
        step = _next_step(a, b, directions[index], travelled, tolerance)
        if not step:
            return directions[index] * travelled
        heapq.heappush(heap, (travelled + step, index))
    lengths = _box_moves(a.box, b.box)
    lengths[lengths <= tolerance] = math.inf
    move: Floats = AXIS_DIRECTIONS[lengths.argmin()] * min(lengths.min(), lengths.max())
    return move


def _next_step(a: Body, b: Body, direction: Floats, travelled: float, tolerance: float) -> float:
    """How much farther a must go to leave a piece that it is in now; 0 if it is in none."""
    shift = direction * travelled
    in_a, in_b = near_pieces(a, b, SLACK, np.array([shift, shift]))
    for i, j in zip(in_a.tolist(), in_b.tolist(), strict=True):
        one, other = a.pieces[i].moved(shift), b.pieces[j]
        if interpenetrate(one, other, tolerance):
            clear = _distance_to_clear(one, other, direction)
            if not (one.convex and other.convex):
                clear = _first_free(one, other, direction, clear) or clear
            return max(clear, 2 * duplicate_reach(one))
    return 0.0


def _distance_to_clear(a: Piece, b: Piece, direction: Floats) -> float:
    """How far along the direction some plane comes to lie between them."""
    rows = separating_moves(a, b)
    rates = rows[:, :3] @ direction
    leaving = rates > SLIVER_SINE
    past = (b.used_points @ direction).max() - (a.used_points @ direction).min()
    return float((rows[leaving, 3] / rates[leaving]).min(initial=past))


def _shortest_move(a: Piece, b: Piece, tolerance: float) -> Floats:
    rows = separating_moves(a, b)
    convex = a.convex and b.convex
    if not convex:
        directions = exit_directions(a, b, TOUCH)
        past = (directions @ b.used_points.T).max(axis=1) - (directions @ a.used_points.T).min(
            axis=1
        )
        rows = np.concatenate([rows, np.column_stack([directions, past])])
    if rows[:, 3].min() <= tolerance + SLACK:
        return _move_off_duplicate(a, tolerance)
    best = rows[rows[:, 3].argmin()]
    direction: Floats = best[:3]
    length = float(best[3])
    if convex:
        return direction * length
    # A hollow or a notch may let it out sooner than going past everything does.
    for candidate in [direction, *directions]:
        if free := _first_free(a, b, candidate, length):
            direction, length = candidate, free
    for tilt in _TILTS:
        across = np.linalg.svd(direction[None])[2][1:]
        for sideways in (*across, *-across):
            candidate = (direction + tilt * sideways) / math.hypot(1, tilt)
            if free := _first_free(a, b, candidate, length, _SCAN[-1:]):
                direction, length = candidate, free
    return direction * length


def _move_off_duplicate(piece: Piece, tolerance: float) -> Floats:
    """A thin duplicate is reported by the slide that clears it: a nudge would only hide it."""
    sizes = np.maximum(piece.box[1] - piece.box[0], 0.0)
    axis = np.where(sizes > tolerance + SLACK, sizes, math.inf).argmin()
    move: Floats = AXIS_DIRECTIONS[axis] * max(sizes[axis], tolerance + 2 * SLACK)
    return move


def _first_free(
    a: Piece, b: Piece, direction: Floats, within: float, scan: tuple[float, ...] = _SCAN
) -> float | None:
    """The least distance along the direction at which a was found free, if it beats `within`."""
    # Shrunk slightly, so that it can slide along a wall that it is flush with.
    a, b = a.shrunk(SLACK), b.shrunk(SLACK)
    x, y, z = direction.tolist()

    def is_free(length: float) -> bool:
        return common_point(a, b, (x * length, y * length, z * length)) is None

    blocked = 0.0
    for share in scan:
        if is_free(free := share * within):
            while free - blocked > SLACK:
                middle = (blocked + free) / 2
                blocked, free = (blocked, middle) if is_free(middle) else (middle, free)
            return free + 2 * SLACK
        blocked = free
    return None
