"""The widest upright cylinder that can travel over a floor between two points."""

from bisect import bisect_left
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sceneproof.geometry.arrays import Floats, Ints
from sceneproof.geometry.body import Body, Piece
from sceneproof.geometry.bottleneck import find_bottleneck, nearest_to_route
from sceneproof.geometry.distance import nearest
from sceneproof.geometry.floor import HeightField, heights_at, walkable_faces
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.tolerances import NARROWEST_PASSAGE, ON_FLOOR, SEAM, SLACK, STEP_HEIGHT

Reason = Literal["open", "start off floor", "end off floor", "floor broken", "blocked"]
_MOST_OUTLINES_TO_BLAME = 100_000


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
) -> WidestPassage:
    """The widest route on which the whole disc is over floor, at the two ends as well.

    The route keeps to floor no higher than its ends, unless that is narrower than `width`.
    """
    axes = [(up + 1) % 3, (up + 2) % 3, up]
    faces = walkable_faces(floor, axes)
    ends = np.array([start, end], dtype=np.float64)[:, axes]
    reasons: tuple[Reason, Reason] = "start off floor", "end off floor"
    for point, reason in zip(ends, reasons, strict=True):
        heights = heights_at(faces, point)
        heights = heights[np.abs(heights - point[2]) <= ON_FLOOR]
        if not len(heights):
            return WidestPassage(0.0, np.roll(point, up + 1), (), reason)
        point[2] = heights.max()

    obstacles = obstacles or Body([])
    tried = []
    for climb in (STEP_HEIGHT + SEAM, height / 2, height, np.inf):
        ceiling = min(ends[:, 2].max() + climb, faces[..., 2].max() + STEP_HEIGHT)
        tried.append(_on_level(obstacles, floor, HeightField(faces, ceiling), ends, height, axes))
        if tried[-1].width >= max(width, NARROWEST_PASSAGE) or ceiling > faces[..., 2].max():
            break
    return max(tried, key=lambda passage: (passage.width, passage.reason == "blocked"))


def _on_level(
    obstacles: Body, floor: Body, level: HeightField, ends: Floats, height: float, axes: list[int]
) -> WidestPassage:
    def floor_under(point: Floats) -> Floats:
        heights = heights_at(level.faces, point)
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
        axis = in_world(point) + np.outer(
            [STEP_HEIGHT + 2 * SLACK, height - SLACK], np.eye(3)[axes[2]]
        )
        pole = Body([Piece(TriMesh(axis, np.array([0, 1, 1])))])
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
