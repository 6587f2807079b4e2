"""Interpenetration: whether bodies run into each other, and the move that separates them.

Two pieces are merely in contact if a move of the tolerance, or shrinking each by half of it,
separates them. So stacked boxes are in contact. A beam sunk along another's side is not, and nor is
a duplicate. The depth is exact for convex shapes of few faces, and otherwise may exceed the least.
"""

import heapq
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sceneproof.geometry.arrays import Floats, Ints
from sceneproof.geometry.body import Body, Piece, near_pieces
from sceneproof.geometry.boxes import AXIS_DIRECTIONS
from sceneproof.geometry.distance import closest_points, common_point, near_leaves
from sceneproof.geometry.kernels.convex import separating_axis_moves
from sceneproof.geometry.tolerances import (
    FLOAT32_SHARE,
    SAME_FACE_COSINE,
    SLACK,
    SLIVER_SINE,
    TOUCH,
)
from sceneproof.geometry.topology import area_vectors

_SCAN = (*(1.5**-power for power in range(18, 4, -1)), *(n / 16 for n in range(3, 16)), 0.999)
"""Shares of a known separating move at which to try for a shorter: dense near 0, then even."""
_TILTS = (0.4, 0.2, 0.1, 0.05, 0.02)
"""Slopes by which the best direction is varied, coarse to fine."""
_MOST_PAIRS_MEASURED = 8
_MOST_STEPS = 200
_MOST_LEAF_PAIRS = 2048
_FACES_PER_PIECE = 4

# Directions out of a corner: along one wall's normal and a little off the others, or between them.
_BLENDS = np.array(list(itertools.product((0.0, 0.03, -0.03, 1.0, -1.0), repeat=3)))
_BLENDS = _BLENDS[np.abs(_BLENDS).max(axis=1) == 1]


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
    for i, j, _ in near_pieces(a, b, SLACK):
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
    for i, j, _ in near_pieces(a, b, SLACK, np.array([shift, shift])):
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
        heights_a, heights_b = directions @ a.used_points.T, directions @ b.used_points.T
        past = heights_b.max(axis=1) - heights_a.min(axis=1)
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


def interpenetrate(a: Piece, b: Piece, tolerance: float) -> bool:
    """Whether they are more than in contact. The cheapest tests come first."""
    if _are_duplicates(a, b):
        return True
    allowed = tolerance + SLACK
    box_a, box_b = a.bounds, b.bounds
    for axis in range(3):
        if box_a[axis + 3] - box_b[axis] <= allowed or box_b[axis + 3] - box_a[axis] <= allowed:
            return False
    is_dense = a.is_dense or b.is_dense
    if is_dense and common_point(a, b) is None:
        return False
    if separating_moves(a, b)[:, 3].min(initial=np.inf) <= allowed:
        return False
    if a.convex and b.convex:
        return True
    if not is_dense and common_point(a, b) is None:
        return False
    if any(common_point(a.shrunk(by), b.shrunk(by)) is None for by in shrink_depths(tolerance)):
        return False
    nudges = exit_directions(a, b, TOUCH, corners=True) * allowed
    return all(common_point(a, b, (x, y, z)) is not None for x, y, z in nudges.tolist())


def shrink_depths(tolerance: float) -> list[float]:
    """The depths to shrink by. The second is for thin plates, which the first turns inside out."""
    return [tolerance / 2 + SLACK, SLACK] if tolerance > 0 else [SLACK]


def separating_moves(a: Piece, b: Piece) -> Floats:
    """Rows of (direction, length): moves of a that leave a separating plane between them.

    When both are `convex`, the minimum translation vector is among these.
    """
    return separating_axis_moves(a.sat_features, b.sat_features)


def exit_directions(a: Piece, b: Piece, reach: float, corners: bool = False) -> Floats:
    """Unit directions that may free a from b, judged from the faces within reach of each other."""
    pairs = near_leaves(a, b, reach, _MOST_LEAF_PAIRS)
    outward_a, faces_a = _face_normals(a, np.unique(pairs[:, 0]))
    outward_b, faces_b = _face_normals(b, np.unique(pairs[:, 1]))
    apart = a.box.sum(axis=0) - b.box.sum(axis=0)
    crossings = np.cross(_crease(faces_a), _crease(faces_b))
    lines = np.array([*faces_b, *faces_a, outward_b, outward_a, crossings, apart])
    directions = [lines, -lines, AXIS_DIRECTIONS]
    if corners:
        directions += [_BLENDS @ _frame(faces) for faces in (faces_b, faces_a) if len(faces) > 1]
    stacked = np.concatenate(directions)
    lengths = np.linalg.norm(stacked, axis=1)
    units: Floats = stacked[lengths > 0] / lengths[lengths > 0, None]
    return units


def _face_normals(piece: Piece, leaves: Ints) -> tuple[Floats, list[Floats]]:
    """The leaves' summed outward normal, and the distinct normals of the largest of them."""
    normals = area_vectors(piece.points[piece.mesh.leaves[leaves]])
    sides = piece.sides[leaves]
    outward = np.where(sides == 0, 1.0, sides) @ normals
    areas = np.linalg.norm(normals, axis=1)
    faces: list[Floats] = []
    while len(faces) < _FACES_PER_PIECE and areas.any():
        faces.append(normals[areas.argmax()] / areas.max())
        areas[np.abs(normals @ faces[-1]) >= SAME_FACE_COSINE * areas] = 0
    return outward, faces


def _crease(faces: list[Floats]) -> Floats:
    """The direction of the edge between the two main faces."""
    return np.cross(faces[0], faces[1]) if len(faces) > 1 else np.zeros(3)


def _frame(faces: list[Floats]) -> Floats:
    """Three rows, each of which leaves one of the main faces and slides along the other two."""
    crease = _crease(faces)
    third = max([*faces[2:], crease / np.linalg.norm(crease) / 2], key=lambda n: abs(n @ crease))
    return np.linalg.inv(np.array([faces[0], faces[1], third / np.linalg.norm(third)])).T


def duplicate_reach(piece: Piece) -> float:
    """How far a copy's surface may lie from the piece's and still be a duplicate of it."""
    bounds = piece.bounds
    return SLACK + FLOAT32_SHARE * max(bounds[axis + 3] - bounds[axis] for axis in range(3))


def _are_duplicates(a: Piece, b: Piece) -> bool:
    """A copy of a sheet or of a thin plate comes free with a nudge, and is a fault all the same."""
    if abs(a.bounds[0] - b.bounds[0]) > (reach := duplicate_reach(a)):
        return False
    if not all(abs(one - other) <= reach for one, other in zip(a.bounds, b.bounds, strict=True)):
        return False
    if np.array_equal(a.points, b.points) and np.array_equal(a.mesh.triangles, b.mesh.triangles):
        return True
    return _lies_on(a, b, reach) and _lies_on(b, a, reach)


def _lies_on(a: Piece, b: Piece, reach: float) -> bool:
    samples = np.concatenate([a.used_points, a.points[a.mesh.leaves].mean(axis=1)])
    return len(closest_points(b, samples, reach)) == len(samples)
