"""Whether two pieces are merely in contact, or interpenetrate.

They are in contact if a move of the tolerance, or shrinking each by half of it, separates them.
So stacked boxes are in contact. A beam sunk along another's side is not, and nor is a duplicate.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from sceneproof.geometry.arrays import Floats, Ints
from sceneproof.geometry.body import Piece
from sceneproof.geometry.boxes import AXIS_DIRECTIONS
from sceneproof.geometry.distance import closest_points, common_point, near_leaves
from sceneproof.geometry.kernels.convex import separating_axis_moves
from sceneproof.geometry.tolerances import FLOAT32_SHARE, SAME_FACE_COSINE, SLACK, TOUCH
from sceneproof.geometry.topology import area_vectors

_MOST_PAIRS = 2048
_FACES_PER_PIECE = 4

# Directions out of a corner: along one wall's normal and a little off the others, or between them.
_BLENDS = np.array(list(itertools.product((0.0, 0.03, -0.03, 1.0, -1.0), repeat=3)))
_BLENDS = _BLENDS[np.abs(_BLENDS).max(axis=1) == 1]


def interpenetrate(a: Piece, b: Piece, tolerance: float) -> bool:
    """Whether they are more than in contact. The cheapest tests come first."""
    if _are_duplicates(a, b):
        return True
    allowed = tolerance + SLACK
    box_a, box_b = a.bounds, b.bounds
    for axis in range(3):
        if box_a[axis + 3] - box_b[axis] <= allowed or box_b[axis + 3] - box_a[axis] <= allowed:
            return False
    if separating_moves(a, b)[:, 3].min(initial=np.inf) <= allowed:
        return False
    if a.convex and b.convex:
        return True
    if common_point(a, b) is None:
        return False
    if any(common_point(a.shrunk(by), b.shrunk(by)) is None for by in shrink_depths(tolerance)):
        return False
    nudges = exit_directions(a, b, TOUCH, corners=True) * allowed
    return all(common_point(a, b, (x, y, z)) is not None for x, y, z in nudges.tolist())


def shrink_depths(tolerance: float) -> Iterator[float]:
    """The depths to shrink by. The second is for thin plates, which the first turns inside out."""
    yield tolerance / 2 + SLACK
    if tolerance > 0:
        yield SLACK


def separating_moves(a: Piece, b: Piece) -> Floats:
    """Rows of (direction, length): moves of a that leave a separating plane between them.

    When both are `convex`, the minimum translation vector is among these.
    """
    hull_a, hull_b = a.sat_features, b.sat_features
    axes = len(hull_a[1]) + len(hull_b[1]) + len(hull_a[2]) * len(hull_b[2])
    rows = np.empty((2 * axes, 4))
    return rows[: separating_axis_moves(hull_a, hull_b, rows)]


def exit_directions(a: Piece, b: Piece, reach: float, corners: bool = False) -> Floats:
    """Unit directions that may free a from b, judged from the faces within reach of each other."""
    pairs = near_leaves(a, b, reach, _MOST_PAIRS)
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
