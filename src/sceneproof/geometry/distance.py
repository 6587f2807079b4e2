"""Distances, gaps and bearings of bodies. A closed mesh is solid: what it holds is at 0."""

import math
from dataclasses import dataclass

import numpy as np

from sceneproof.geometry.arrays import Flags, Floats, Ints, least_lengths, packed
from sceneproof.geometry.body import Body, Piece, near_pieces
from sceneproof.geometry.boxes import padded
from sceneproof.geometry.kernels.proximity import closest, first_inside, nearest_points
from sceneproof.geometry.kernels.vectors import ZERO, Vector
from sceneproof.geometry.seams import weld_reach
from sceneproof.geometry.tolerances import NEGLIGIBLE_SHARE, SLACK, TOUCH
from sceneproof.geometry.topology import island_labels, island_rows, scan_runs, weld

_NO_ROWS = np.empty((0, 2), dtype=np.int32)
_SCAN_LINES = 256


@dataclass(frozen=True)
class ClosestPoints:
    """The closest points of two bodies. At distance 0 they are one point, which is in both."""

    distance: float
    on_a: Floats
    on_b: Floats
    piece_a: int
    piece_b: int
    triangle_a: int
    triangle_b: int


def nearest(a: Body, b: Body, limit: float = math.inf) -> ClosestPoints | None:
    """The distance is 0 when they touch, cross or one holds the other. None past the limit."""
    limit += TOUCH
    if len(a.pieces) == len(b.pieces) == 1:
        return _piece_gap(a, b, 0, 0, limit)
    # The pieces with the nearest boxes give a distance that rules most other pairs out.
    few, many = (a, b) if len(a.pieces) <= len(b.pieces) else (b, a)
    partners, gaps = many.tree.nearest(few.boxes)
    if not len(gaps) or gaps.min() > limit or gaps.min() == math.inf:
        return None
    seed = int(gaps.argmin()), int(partners[gaps.argmin()])
    best = _piece_gap(a, b, *(seed if few is a else seed[::-1]), limit)
    if best is not None:
        if best.distance == 0:
            return best
        limit = best.distance - TOUCH / 2
    for i, j, box_gap in near_pieces(a, b, limit):
        if box_gap > limit:
            break
        if gap := _piece_gap(a, b, i, j, limit):
            best, limit = gap, gap.distance - TOUCH / 2
    return best


def plainly_apart(a: Body, b: Body, reach: float) -> bool:
    """Whether their surfaces are farther apart, and neither would hold the other even if closed."""
    for i, j, _ in near_pieces(a, b, reach):
        one, other = a.pieces[i], b.pieces[j]
        if len(near_leaves(one, other, reach, 1)):
            return False
        if _has_island_in(one, padded(other.box, reach)):
            return False
        if _has_island_in(other, padded(one.box, reach)):
            return False
    return True


def _has_island_in(piece: Piece, box: Floats) -> bool:
    def are_out(points: Floats) -> Flags:
        return np.asarray(((points < box[0]) | (points > box[1])).any(axis=1))

    if are_out(piece.island_points).all():
        return False
    triangles = piece.mesh.triangles
    labels = island_labels(len(piece.points), triangles)
    return not np.bincount(labels, are_out(piece.points)[triangles[:, 0]])[labels].all()


def _piece_gap(a: Body, b: Body, i: int, j: int, limit: float) -> ClosestPoints | None:
    one, other = a.pieces[i], b.pieces[j]
    gap, leaf_a, leaf_b, on_a, on_b = closest(one.bvh, other.bvh, ZERO, limit, _NO_ROWS)
    if gap <= TOUCH:
        gap, on_b = 0.0, on_a
    elif (enclosed := enclosed_point(one, other)) is not None:
        if leaf_a < 0:
            _, leaf_a, leaf_b, _, _ = closest(one.bvh, other.bvh, ZERO, math.inf, _NO_ROWS)
        gap, on_a, on_b = 0.0, enclosed, enclosed
    if leaf_a < 0:
        return None
    triangles = int(one.mesh.leaf_order[leaf_a]), int(other.mesh.leaf_order[leaf_b])
    return ClosestPoints(gap, np.array(on_a), np.array(on_b), i, j, *triangles)


def enclosed_point(a: Piece, b: Piece, shift: Vector = ZERO) -> Vector | None:
    """A point of a, shifted, in b's solid or of b in a's. Their surfaces must not be touching."""
    box_a, box_b = a.bounds, b.bounds
    for axis, move in enumerate(shift):
        if box_a[axis] + move > box_b[axis + 3] or box_a[axis + 3] + move < box_b[axis]:
            return None
    x, y, z = shift
    if (index := _first_within(a, shift, b)) >= 0:
        probe = a.island_points[index].tolist()
        return probe[0] + x, probe[1] + y, probe[2] + z
    if (index := _first_within(b, (-x, -y, -z), a)) >= 0:
        probe = b.island_points[index].tolist()
        return probe[0], probe[1], probe[2]
    return None


def _first_within(piece: Piece, shift: Vector, solid: Piece) -> int:
    """The first of the piece's islands that lies in the solid once shifted, or -1."""
    if solid.is_dense and "sides" not in vars(solid):  # Finding those is the costly part.
        probes, bounds = piece.island_points + shift, solid.bounds
        if not ((probes >= bounds[:3]) & (probes <= bounds[3:])).all(axis=1).any():
            return -1
    return first_inside(piece.island_points, shift, solid.bvh, solid.sides)


def common_point(a: Piece, b: Piece, shift: Vector = ZERO) -> Vector | None:
    """A point that is in both a, shifted, and b."""
    _, leaf, _, point, _ = closest(a.bvh, b.bvh, shift, TOUCH, _NO_ROWS)
    return point if leaf >= 0 else enclosed_point(a, b, shift)


def closest_points(piece: Piece, points: Floats, limit: float = math.inf) -> Floats:
    """Rows of (closest point on the surface, normal there, distance) for points (n, 3).

    The rows stop short of the first point that is farther than `limit`.
    """
    return nearest_points(packed(points), piece.bvh, limit)


def near_leaves(a: Piece, b: Piece, reach: float, most: int) -> Ints:
    """Up to `most` rows of (leaf of a, leaf of b) whose triangles are within reach."""
    found = np.empty((most, 2), dtype=np.int32)
    return found[: closest(a.bvh, b.bvh, ZERO, reach, found)[1]]


def islands_of(body: Body) -> Body:
    """The same triangles, with a piece for each connected component of each mesh."""
    return Body(island for piece in body.pieces for island in _islands(piece))


def break_between(islands: Body, start: Body, end: Body, reach: float) -> ClosestPoints | None:
    """The nearest gap past the islands that `start` leads to, if none of them leads to `end`."""
    alone = [Body([piece]) for piece in islands.pieces]

    def touching(body: Body, known: set[int]) -> list[int]:
        near = set(islands.tree.near(body.boxes, reach)[1].tolist()) - known
        return [index for index in sorted(near) if nearest(alone[index], body, reach)]

    goals = set(touching(end, set()))
    waiting = touching(start, set())
    reached = set(waiting)
    while waiting and goals.isdisjoint(reached):
        found = touching(alone[waiting.pop()], reached)
        reached.update(found)
        waiting += found
    if not goals.isdisjoint(reached):
        return None
    near_side = Body(islands.pieces[index] for index in sorted(reached))
    far_side = Body(piece for index, piece in enumerate(islands.pieces) if index not in reached)
    return nearest(near_side, far_side)


def _islands(piece: Piece) -> list[Piece]:
    mesh = piece.mesh
    if len(mesh.islands) == 1:
        return [piece]
    corners = weld(mesh.points, weld_reach(mesh.box))[mesh.triangles]
    groups = island_rows(len(mesh.points), corners)
    if len(groups) == 1:
        return [piece]
    islands = (mesh.subset(rows) for rows in groups)
    return [
        Piece(
            each.as_room() if mesh.is_room else each, piece.points[np.unique(mesh.triangles[rows])]
        )
        for each, rows in zip(islands, groups, strict=True)
    ]


def bearing_to(body: Body, origin: Floats, direction: Floats, up: int) -> tuple[float, float]:
    """In plan: the degrees from `direction` to the footprint's nearest bearing, and its distance.

    From inside the footprint, the bearing is its centroid's. A direction that is straight up or
    down is 90 degrees from every bearing.
    """
    plan = [(up + 1) % 3, (up + 2) % 3]
    posed = [piece.points[piece.mesh.triangles] for piece in body.pieces]
    triangles = (np.concatenate([np.empty((0, 3, 3)), *posed]) - origin)[..., plan]
    if not len(triangles):
        return 180.0, math.inf
    heads = triangles[:, [1, 2, 0]]
    turns = triangles[..., 0] * heads[..., 1] - triangles[..., 1] * heads[..., 0]
    edges = np.stack([triangles, heads], axis=2).reshape(-1, 2, 2)
    distance = float(least_lengths(triangles, heads)[0].min())
    rounding = NEGLIGIBLE_SHARE * np.square(triangles).sum(axis=(1, 2))[:, None]
    covers_origin = (turns > rounding).all(axis=1) | (turns < -rounding).all(axis=1)
    if distance <= TOUCH or covers_origin.any():
        distance = 0.0

    x, y = np.asarray(direction, dtype=np.float64)[plan]
    if math.hypot(x, y) <= SLACK * np.linalg.norm(direction):
        return 90.0, distance
    ahead_and_left = np.array([[x, -y], [y, x]]) / math.hypot(x, y)
    if distance == 0:
        ahead, left = _centroid(triangles) @ ahead_and_left
        centred = math.hypot(ahead, left) <= SLACK
        return 0.0 if centred else math.degrees(math.atan2(abs(left), ahead)), distance
    edges = edges @ ahead_and_left
    bearings = np.arctan2(edges[..., 1], edges[..., 0])
    # An edge is seen under less than half a turn, so one that spans more passes behind.
    hit = (bearings.prod(axis=1) <= 0) & (np.ptp(bearings, axis=1) < math.pi)
    return 0.0 if hit.any() else math.degrees(np.abs(bearings).min()), distance


def _centroid(triangles: Floats) -> Floats:
    """The centroid of the triangles' union, so that layers on top of each other count once."""
    # Scanning is exact along its lines, so each coordinate gets a scan of its own.
    return np.array([_mean_along_x(triangles), _mean_along_x(triangles[..., ::-1])])


def _mean_along_x(triangles: Floats) -> float:
    low, high = triangles[..., 1].min(), triangles[..., 1].max()
    shares = (np.arange(_SCAN_LINES) + 0.5) / _SCAN_LINES
    length = moment = 0.0
    for runs in scan_runs(triangles, low + shares * (high - low)):
        runs.sort(axis=0)  # Sorting the ends apart keeps the union.
        runs[1:, 0] = np.maximum(runs[1:, 0], runs[:-1, 1])
        length += np.diff(runs).sum()
        moment += np.diff(runs * runs).sum() / 2
    if length <= TOUCH * _SCAN_LINES:
        return float(triangles[..., 0].min() + triangles[..., 0].max()) / 2
    return moment / length
