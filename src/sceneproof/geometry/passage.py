"""The widest upright cylinder that can travel over a floor between two points.

The floor is a height field, whose rim and obstacles' outlines bound the route. Within it z is up.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sceneproof.geometry.arrays import Floats, Ints, packed
from sceneproof.geometry.body import Body, Piece
from sceneproof.geometry.boxes import BoxTree, box_of
from sceneproof.geometry.distance import nearest
from sceneproof.geometry.kernels.bottleneck import find_bottleneck, nearest_to_route
from sceneproof.geometry.kernels.outlines import outline, uncovered
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.tolerances import (
    NARROWEST_PASSAGE,
    ON_FLOOR,
    SEAM,
    SLACK,
    STEEPEST_FLOOR_COSINE,
    STEP_HEIGHT,
)
from sceneproof.geometry.topology import area_vectors

Reason = Literal["open", "start off floor", "end off floor", "floor broken", "blocked"]
_MOST_OUTLINES_TO_BLAME = 100_000
# Below this, sorting a piece's edges costs more than keeping those that are not on its outline.
_WORTH_MERGING = 16
_LEAST_GOING = 0.5
"""Of the highest step: stairs with shallower treads are a ladder."""


@dataclass(frozen=True)
class WidestPassage:
    """`pinch` is the narrowest place on the floor, and `obstacles` the pieces that make it so.

    The reason is "open" whenever the width is not 0, even if it is less than was asked for.
    """

    width: float
    pinch: Floats | None
    obstacles: tuple[int, ...]
    reason: Reason
    across: Floats | None = None
    """The two sides of the pinch."""


def widest_passage(
    obstacles: Body | None,
    floor: Body,
    start: Floats,
    end: Floats,
    height: float,
    up: int,
    width: float,
    step: float = STEP_HEIGHT,
) -> WidestPassage:
    """The widest route on which the whole disc is over floor, at the two ends as well.

    The route keeps to floor no higher than its ends, unless that is narrower than `width`.
    It takes steps in the floor that are up to `step` high.
    """
    axes = [(up + 1) % 3, (up + 2) % 3, up]
    faces = _walkable_faces(floor, axes)
    ends = np.array([start, end], dtype=np.float64)[:, axes]
    reasons: tuple[Reason, Reason] = "start off floor", "end off floor"
    for point, reason in zip(ends, reasons, strict=True):
        heights = _heights_at(faces, point)
        heights = heights[np.abs(heights - point[2]) <= ON_FLOOR]
        if not len(heights):
            return WidestPassage(0.0, np.roll(point, up + 1), (), reason)
        point[2] = heights.max()

    obstacles = obstacles or Body([])
    tried = []
    for climb in (STEP_HEIGHT + SEAM, height / 2, height, np.inf):
        ceiling = min(ends[:, 2].max() + climb, faces[..., 2].max() + STEP_HEIGHT)
        tried.append(
            _on_level(obstacles, floor, _HeightField(faces, ceiling, step), ends, height, axes)
        )
        if tried[-1].width >= max(width, NARROWEST_PASSAGE) or ceiling > faces[..., 2].max():
            break
    return max(tried, key=lambda passage: (passage.width, passage.reason == "blocked"))


def is_flat(floor: Body, up: int) -> bool:
    """Whether all that can be walked on lies at one height."""
    faces = _walkable_faces(floor, [(up + 1) % 3, (up + 2) % 3, up])
    return bool(len(faces)) and bool(np.ptp(faces[..., 2]) <= SEAM)


def _on_level(
    obstacles: Body, floor: Body, level: _HeightField, ends: Floats, height: float, axes: list[int]
) -> WidestPassage:
    def floor_under(point: Floats) -> Floats:
        heights = _heights_at(level.faces, point)
        heights = heights[heights <= level.ceiling]
        return np.append(point[:2], heights.max() if len(heights) else ends[0, 2])

    def in_world(point: Floats) -> Floats:
        return np.roll(point, axes[2] + 1)

    for point in ends:
        if floor_under(point)[2] > point[2] + STEP_HEIGHT:  # This level passes above that end.
            return WidestPassage(0.0, in_world(point), (), "floor broken")
    rim = level.rim()
    bottleneck = find_bottleneck(rim, ends[0, :2], ends[1, :2])
    if bottleneck.width < NARROWEST_PASSAGE:
        edge = nearest_to_route(rim, *ends[:, :2])
        return WidestPassage(0.0, in_world(floor_under(edge)), (), "floor broken")

    # The storey above is in the way like anything else.
    overhead = np.flatnonzero(floor.boxes[:, 1, axes[2]] > level.ceiling)
    pieces = [*obstacles.pieces, *(floor.pieces[index] for index in overhead)]
    boxes = np.concatenate([obstacles.boxes, floor.boxes[overhead]])
    # Outlines do not show whether an end lies within one.
    for point in ends:
        rises = np.outer([STEP_HEIGHT + 2 * SLACK, height - SLACK], np.eye(3)[axes[2]])
        pole = Body([Piece(TriMesh(in_world(point) + rises, np.array([0, 1, 1])))])
        if gap := nearest(pole, obstacles, 0.0):
            return WidestPassage(0.0, in_world(point), (gap.piece_b,), "blocked")
        if nearest(pole, Body(pieces[len(obstacles.pieces) :]), 0.0):
            return WidestPassage(0.0, in_world(point), (), "blocked")

    outlines, owners = level.outlines(pieces, boxes, axes, height)
    bottleneck = find_bottleneck(np.concatenate([outlines, rim]), ends[0, :2], ends[1, :2])
    limiting = [int(owners[segment]) for segment in bottleneck.segments if segment < len(owners)]
    centre, is_open = bottleneck.centre, bottleneck.width >= NARROWEST_PASSAGE
    if not is_open and len(outlines) <= _MOST_OUTLINES_TO_BLAME:
        blocker = _smallest_blocker(outlines, owners, boxes[:, :, axes[:2]], rim, ends[:, :2])
        centre, limiting = nearest_to_route(outlines[owners == blocker], *ends[:, :2]), [blocker]
    blockers = tuple(piece for piece in dict.fromkeys(limiting) if piece < len(obstacles.pieces))
    pinch = floor_under(centre)
    if not is_open:
        return WidestPassage(0.0, in_world(pinch), blockers, "blocked")
    across = None
    if bottleneck.across is not None:
        across = np.array([in_world(np.append(side, pinch[2])) for side in bottleneck.across])
    return WidestPassage(bottleneck.width, in_world(pinch), blockers, "open", across)


def _smallest_blocker(
    outlines: Floats, owners: Ints, plans: Floats, rim: Floats, ends: Floats
) -> int:
    """The piece whose removal opens a blocked route, when pieces are removed smallest first.

    Every piece of a barrier blocks it, but people mean the pallet in the doorway, not the wall.
    """
    present = np.unique(owners)
    sizes = np.linalg.norm(np.ptp(plans[present], axis=1), axis=1)
    by_size = present[np.argsort(sizes, kind="stable")]

    def opens(last_removed: int) -> bool:
        left = outlines[np.isin(owners, by_size[last_removed + 1 :])]
        return find_bottleneck(np.concatenate([left, rim]), *ends).width >= NARROWEST_PASSAGE

    return int(by_size[bisect_left(range(len(by_size) - 1), True, key=opens)])


def _walkable_faces(floor: Body, axes: list[int]) -> Floats:
    """The triangles (m, 3, 3) that face up or are level sheets, anticlockwise from above."""
    posed = [piece.points[piece.mesh.leaves] for piece in floor.pieces]
    vertices = np.concatenate([np.empty((0, 3, 3)), *posed])[..., axes]
    sides = np.concatenate([np.empty(0), *(piece.sides for piece in floor.pieces)])
    normals = area_vectors(vertices)
    rising = np.where(sides != 0, sides * normals[:, 2], np.abs(normals[:, 2]))
    vertices[normals[:, 2] < 0] = vertices[normals[:, 2] < 0, ::-1]
    faces: Floats = vertices[rising > STEEPEST_FLOOR_COSINE * np.linalg.norm(normals, axis=1)]
    return faces


def _heights_at(faces: Floats, point: Floats) -> Floats:
    """The heights of the faces that lie over or under a point in plan."""
    low, high = faces[..., :2].min(axis=1), faces[..., :2].max(axis=1)
    faces = faces[((low - SEAM <= point[:2]) & (point[:2] <= high + SEAM)).all(axis=1)]
    inside = np.einsum("ijk,ijk->ij", _inwards(faces), point[:2] - faces[..., :2]) >= -SEAM / 2
    slopes = _slopes(faces[inside.all(axis=1)])
    return slopes[:, 2] + slopes[:, :2] @ point[:2]


class _HeightField:
    """The highest of the faces at each place, leaving out whatever is above `ceiling`."""

    def __init__(self, faces: Floats, ceiling: float, step: float) -> None:
        self.faces = faces[faces[..., 2].min(axis=1) < ceiling]
        self.ceiling, self._step = ceiling, step
        self._surface = Piece(TriMesh(self.faces, np.arange(self.faces.size // 3))).bvh

    def rim(self) -> Floats:
        """Segments (n, 2, 2) beyond which the floor ends or drops by more than a step."""
        faces = _cut_below(self.faces, self.ceiling)
        edges = np.stack([faces, faces[:, [1, 2, 0]]], axis=2).reshape(-1, 2, 3)
        outwards = np.pad(-_inwards(faces).reshape(-1, 1, 2), ((0, 0), (0, 0), (0, 1)))
        rows, shares = self._uncovered(edges + SEAM * outwards, -STEP_HEIGHT - SLACK)
        rim = _between(edges[rows], shares)
        if self._step > STEP_HEIGHT:  # A drop is a stair if there is a tread beneath it.
            ledges, outwards, found = rim, outwards[rows], []
            for going in (SEAM, _LEAST_GOING * self._step):
                rows, shares = self._uncovered(ledges + going * outwards, -self._step - SLACK)
                found.append(_between(ledges[rows], shares))
            rim = np.concatenate(found)
        # Beside something higher there is no rim, but nor is there one underneath it.
        rows, shares = self._uncovered(rim, STEP_HEIGHT + SEAM)
        return _between(rim[rows], shares)[..., :2]

    def outlines(
        self, pieces: Sequence[Piece], boxes: Floats, axes: list[int], height: float
    ) -> tuple[Floats, Ints]:
        """The outlines (n, 2, 2) of obstacles from a step to `height` up, and the piece of each."""
        tree = BoxTree(boxes[..., axes])
        flat = np.ptp(self.faces[..., 2]) <= SEAM
        found, owners = [np.empty((0, 2, 3))], [np.empty(0, dtype=np.int64)]
        for slope, planes, nearby in self._slabs(tree, height, flat):
            plans = [_outline(pieces[index], axes[2], planes) for index in nearby.tolist()]
            segments = np.concatenate([np.empty((0, 4)), *plans]).reshape(-1, 2, 2)
            found.append(np.dstack([segments, segments @ slope[:2] + slope[2]]))
            owners.append(np.repeat(nearby, [len(plan) for plan in plans]))
        edges, owner = np.concatenate(found), np.concatenate(owners)
        if flat:
            return edges[..., :2], owner
        # What stands on a face that a higher one hides is not in the way.
        rows, shares = self._uncovered(edges, STEP_HEIGHT)
        return _between(edges[rows], shares)[..., :2], owner[rows]

    def _slabs(
        self, tree: BoxTree, height: float, flat: bool
    ) -> Iterator[tuple[Floats, Floats, Ints]]:
        """For each region of floor: its slope, the planes round its headroom, and what is near."""
        boxes = box_of(self.faces.reshape(1, -1, 3) if flat else self.faces)
        slopes = np.array([[0, 0, boxes[0, :, 2].mean()]]) if flat else _slopes(self.faces)
        bottom, top = STEP_HEIGHT + SLACK, height - SLACK
        boxes[..., 2] += bottom, top
        regions, pieces = tree.near(boxes, 0.0)
        regions, firsts = np.unique(regions, return_index=True)
        for region, nearby in zip(regions, np.split(pieces, firsts[1:]), strict=False):
            x, y, z = slopes[region]
            planes = [[-x, -y, 1, z + bottom], [x, y, -1, -z - top]]
            if not flat:
                face = self.faces[region]
                for corner, inwards in zip(face, _inwards(face[None])[0], strict=True):
                    planes.append([*inwards, 0, inwards @ corner[:2] - SLACK])
            yield slopes[region], np.array(planes), nearby

    def _uncovered(self, edges: Floats, rise: float) -> tuple[Ints, Floats]:
        rows, parts = packed(edges).reshape(-1, 6), np.empty((len(edges), 3))
        while (count := uncovered(rows, self._surface, rise, self.ceiling, parts)) > len(parts):
            parts = np.empty((count, 3))
        return parts[:count, 0].astype(np.int64), parts[:count, 1:]


def _outline(piece: Piece, up: int, planes: Floats) -> Floats:
    segments = outline(piece.points, piece.mesh.triangles, piece.convex, up, planes)
    if piece.convex or len(segments) < _WORTH_MERGING:
        return segments[:, :4].copy()
    # An edge with the shape on both sides of it is not on the outline.
    segments = segments[np.lexsort(segments[:, :4].T)]
    firsts = np.flatnonzero(np.append(True, np.diff(segments[:, :4], axis=0).any(axis=1)))
    return segments[firsts[np.add.reduceat(segments[:, 4], firsts) != 0], :4]


def _inwards(faces: Floats) -> Floats:
    """In plan, the unit normal (m, 3, 2) of each side, pointing into its face."""
    spans = faces[:, [1, 2, 0], :2] - faces[..., :2]
    lengths = np.linalg.norm(spans, axis=2, keepdims=True)
    return spans[..., ::-1] * [-1, 1] / np.where(lengths > 0, lengths, 1)


def _slopes(faces: Floats) -> Floats:
    """Rows (p, q, r) such that each face lies in z = p x + q y + r."""
    normals = area_vectors(faces)
    slopes = -normals / normals[:, 2:]
    slopes[:, 2] = -np.einsum("ij,ij->i", slopes, faces[:, 0])
    return slopes


def _between(edges: Floats, shares: Floats) -> Floats:
    return edges[:, :1] + shares[..., None] * (edges[:, 1:] - edges[:, :1])


def _cut_below(faces: Floats, ceiling: float) -> Floats:
    """The parts of the faces that are below the ceiling, as triangles."""
    whole = faces[..., 2].max(axis=1) <= ceiling
    parts = []
    for face in faces[~whole]:
        ring = []
        for tail, head in zip(face, face[[1, 2, 0]], strict=True):
            if tail[2] < ceiling:
                ring.append(tail)
            if (tail[2] < ceiling) != (head[2] < ceiling):
                ring.append(tail + (head - tail) * (ceiling - tail[2]) / (head[2] - tail[2]))
        parts += [[ring[0], *ring[corner : corner + 2]] for corner in range(1, len(ring) - 1)]
    return np.concatenate([faces[whole], np.reshape(parts, (-1, 3, 3))])
