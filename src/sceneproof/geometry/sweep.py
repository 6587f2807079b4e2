"""Bodies whose points move in straight lines: continuous collision detection, and falls.

Every result about a `Sweep` is conservative: a bound, or a proof that may fail though it is true.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.body import Body, NearPairs, Piece, near_pieces, nearest_first, point_piece
from sceneproof.geometry.boxes import AXIS_DIRECTIONS, BoxTree, box_gaps, joined
from sceneproof.geometry.distance import ClosestPoints, enclosed_point, near_leaves
from sceneproof.geometry.kernels.proximity import first_inside
from sceneproof.geometry.kernels.sweeps import (
    CastSettings,
    SweptBvh,
    cast_down,
    greatest_swept_gap,
    least_swept_gap,
)
from sceneproof.geometry.kernels.vectors import ZERO, Vector
from sceneproof.geometry.overlap import (
    duplicate_reach,
    exit_directions,
    exit_distance,
    overlaps,
    penetration,
    separating_moves,
    shrink_depths,
)
from sceneproof.geometry.tolerances import FLOAT32_SHARE, LEDGE, SLACK, TOUCH

Ends = tuple[Piece, Piece]
"""One piece at the start and at the end."""

_MOST_WITNESSES = 128
_MOST_PROBES = 24
_UP: tuple[Vector, ...] = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))


@dataclass(frozen=True)
class Sweep:
    """The same pieces at the two ends of an interval. A static thing has one Body for both."""

    start: Body
    end: Body

    def __post_init__(self) -> None:
        if self.start is self.end:
            return
        for first, last in zip(self.start.pieces, self.end.pieces, strict=True):
            ours, theirs = first.mesh.triangles, last.mesh.triangles
            if ours is not theirs and not np.array_equal(ours, theirs):
                raise ValueError("the ends of a sweep must have the same triangles")

    @cached_property
    def tree(self) -> BoxTree:
        """The boxes that the pieces sweep."""
        if self.start is self.end:
            return self.start.tree
        return BoxTree(joined(self.start.boxes, self.end.boxes))

    def halfway(self) -> Body:
        if self.start is self.end:
            return self.start
        return Body(map(_halfway, zip(self.start.pieces, self.end.pieces, strict=True)))

    def moved(self, shift: Floats) -> "Sweep":
        start = self.start.moved(shift)
        return Sweep(start, start if self.start is self.end else self.end.moved(shift))

    def ends(self, index: int) -> Ends:
        first, last = self.start.pieces[index], self.end.pieces[index]
        # Both ends have to share one tree.
        return first, last if last.mesh is first.mesh else Piece(first.mesh, last.points)


def least_gap(a: Sweep, b: Sweep, limit: float) -> float:
    """A lower bound, at most `limit`, on the distance between the surfaces at any moment."""
    if limit == np.inf and len(a.start.pieces) * len(b.start.pieces) > 1:
        # Any one pair gives a limit with which to prune the rest.
        partners, gaps = b.tree.nearest(a.tree.boxes)
        if len(gaps) and gaps.min() < np.inf:
            i = int(gaps.argmin())
            limit = _least_gap(a.ends(i), b.ends(int(partners[i])), limit)
    for i, j, box_gap in _near_sweeps(a, b, limit):
        if box_gap >= limit:
            break
        limit = _least_gap(a.ends(i), b.ends(j), limit)
    return limit


def greatest_gap(a: Sweep, b: Sweep, gap: ClosestPoints) -> float:
    """An upper bound on the distance at every moment, given the gap halfway through."""
    one, other = a.ends(gap.piece_a), b.ends(gap.piece_b)
    leaf_a = (one[0].mesh.leaf_order == gap.triangle_a).argmax()
    leaf_b = (other[0].mesh.leaf_order == gap.triangle_b).argmax()
    witness = np.array([[leaf_a, leaf_b]], dtype=np.int32)
    bound = greatest_swept_gap(_swept_bvh(one), _swept_bvh(other), witness)
    if bound > gap.distance + TOUCH:
        # Where faces meet, the witness is one of many, and may be the first to slide off.
        middles = _halfway(one), _halfway(other)
        others = near_leaves(*middles, gap.distance + SLACK, _MOST_WITNESSES)
        bound = min(bound, greatest_swept_gap(_swept_bvh(one), _swept_bvh(other), others))
    if gap.distance == 0 and bound > TOUCH and (_stays_in(one, other) or _stays_in(other, one)):
        return 0.0
    return bound


def never_overlaps(a: Sweep, b: Sweep, chord_error: float, tolerance: float) -> bool:
    """True only if the bodies are proved never to overlap.

    The points of each moving body may be up to `chord_error` off their straight lines.
    """
    margin = _relative_chord_error(a, b, chord_error)
    return all(
        _pieces_stay_out(a.ends(i), b.ends(j), margin, tolerance)
        for i, j, _ in _near_sweeps(a, b, margin + SLACK)
    )


def _relative_chord_error(a: Sweep, b: Sweep, chord_error: float) -> float:
    """The chord error of one relative to the other, given that of each one that moves."""
    return chord_error if a.start is a.end or b.start is b.end else 2 * chord_error


def _near_sweeps(a: Sweep, b: Sweep, reach: float) -> NearPairs:
    if len(a.start.pieces) == len(b.start.pieces) == 1:
        return [(0, 0, 0.0)]
    in_a, in_b = a.tree.pairs_with(b.tree, reach)
    first = a.start.boxes[in_a] - b.start.boxes[in_b, ::-1]
    last = a.end.boxes[in_a] - b.end.boxes[in_b, ::-1]
    gaps = box_gaps(joined(first, last), np.zeros((2, 3)))
    near = gaps <= reach
    return nearest_first(in_a[near], in_b[near], gaps[near])


def _swept_bvh(ends: Ends) -> SweptBvh:
    return ends[0].bvh, ends[1].bvh


def _least_gap(a: Ends, b: Ends, limit: float) -> float:
    return least_swept_gap(_swept_bvh(a), _swept_bvh(b), ZERO, limit, 0.0)


def _halfway(ends: Ends) -> Piece:
    first, last = ends
    return first if first is last else Piece(first.mesh, (first.points + last.points) / 2)


def _stays_in(a: Ends, b: Ends) -> bool:
    """Whether some point of a starts in b's solid and never reaches its surface."""
    paths = np.stack([piece.used_points for piece in a], axis=1)
    boxes = np.array([b[0].box, b[1].box])
    paths = paths[((paths > boxes[:, 0]) & (paths < boxes[:, 1])).all(axis=(1, 2))]
    for first, last in paths[:: len(paths) // _MOST_PROBES + 1]:
        starts_inside = first_inside(first[None], ZERO, b[0].bvh, b[0].sides) == 0
        if starts_inside and _least_gap((point_piece(first), point_piece(last)), b, SLACK):
            return True
    return False


def _pieces_stay_out(a: Ends, b: Ends, margin: float, tolerance: float) -> bool:
    if _stay_apart(a, b, margin):
        return True
    directions = _likely_planes(a, b)
    heights_a = [directions @ piece.used_points.T for piece in a]
    heights_b = [directions @ piece.used_points.T for piece in b]
    copy_reach = margin + 2 * max(duplicate_reach(a[0]), duplicate_reach(a[1]))
    both_ways = (heights_a, heights_b), (heights_b, heights_a)
    if not any(_always_protrudes(*heights, copy_reach) for heights in both_ways):
        return False  # At some moment one may be a duplicate of the other.
    allowed = tolerance + SLACK
    depths = [heights_b[end].max(axis=1) - heights_a[end].min(axis=1) for end in (0, 1)]
    if np.maximum(*depths).min() + margin <= allowed:
        return True
    for by in shrink_depths(tolerance):
        shrunk_a, shrunk_b = ((first.shrunk(by), last.shrunk(by)) for first, last in (a, b))
        if _stay_apart(shrunk_a, shrunk_b, margin):
            return True
    nudges = exit_directions(_halfway(a), _halfway(b), margin + allowed, corners=True) * allowed
    return any(_stay_apart(a, b, margin, (x, y, z)) for x, y, z in nudges.tolist())


def boxes_stay_out(swept: Floats, still: Floats, allowed: float) -> bool:
    """Whether whatever stays in the first box is at most in contact with what fills the second.

    It must also keep well short of one of its sides, or it might be a duplicate.
    """
    depth = np.minimum(swept[1] - still[0], still[1] - swept[0]).min()
    short = np.maximum(swept[0] - still[0], still[1] - swept[1]).max()
    return bool(
        depth <= allowed and short > 2 * (SLACK + FLOAT32_SHARE * np.ptp(still, axis=0).max())
    )


def _likely_planes(a: Ends, b: Ends) -> Floats:
    """The axes, and the directions in which the pair is least deep at either end."""
    directions = [AXIS_DIRECTIONS]
    for one, other in zip(a, b, strict=True):
        rows = separating_moves(one, other)
        directions.append(rows[np.argsort(rows[:, 3])[:4], :3])
    return np.concatenate(directions)


def _always_protrudes(heights: list[Floats], others: list[Floats], by: float) -> bool:
    """Whether, in some direction, one point stays beyond all the others from start to end."""
    leads = [heights[end] - others[end].max(axis=1, keepdims=True) for end in (0, 1)]
    return bool(np.minimum(*leads).max() > by)


def _stay_apart(a: Ends, b: Ends, margin: float, shift: Vector = ZERO) -> bool:
    return (
        least_swept_gap(_swept_bvh(a), _swept_bvh(b), shift, margin + 2 * TOUCH, margin) > 0
        and enclosed_point(a[0], b[0], shift) is None
    )


@dataclass(frozen=True)
class DropHit:
    """How far a would fall onto b (negative: the lift that frees it), and the point hit."""

    height: float
    point: Floats


def drop(a: Body, b: Body, up: int, tolerance: float) -> DropHit | None:
    """The fall of a along -`up` onto b, 0 if it rests there; None if nothing of b is beneath it."""
    contact = min(tolerance, LEDGE)
    if not overlaps(a, b, contact):
        return _fall(a, b, up, contact) or _fall_on_seam(a, b, up, contact)
    direction = np.array(_UP[up])
    lift = exit_distance(a, b, direction, contact)
    if hit := _fall(a.moved(direction * lift), b, up, contact, depth=contact + LEDGE):
        return DropHit(min(hit.height - lift, -contact), hit.point)
    overlap = penetration(a, b, contact)
    return DropHit(-lift, overlap.point) if overlap else None


def never_sinks(a: Sweep, b: Sweep, up: int, sideways: float, upright: float, depth: float) -> bool:
    """True only if a is proved to be free of b throughout, once lifted by no more than `depth`.

    The points of one may depart from their straight lines by so much against those of the other.
    """
    error = math.hypot(sideways, upright)
    if all(
        max(
            theirs.box[1, up] - mine.box[0, up]
            for mine, theirs in zip(a.ends(i), b.ends(j), strict=True)
        )
        <= depth + SLACK - upright
        for i, j, _ in _near_sweeps(a, b, error + SLACK)
    ):
        return True
    contact = min(depth, LEDGE)
    return any(
        never_overlaps(
            a.moved(np.array(_UP[up]) * lift) if lift else a, b, error, min(contact, depth - lift)
        )
        for lift in dict.fromkeys((0.0, depth / 2, depth - contact))
    )


def _cast_settings(a: Piece, b: Piece, up: int, contact: float) -> CastSettings:
    bottom, top = a.bounds[up], a.bounds[up + 3]
    top_begins = top - LEDGE if top - bottom > 2 * LEDGE else math.inf
    return a.sides, b.sides, _UP[up], contact + SLACK, top_begins


def _fall(
    a: Body, b: Body, up: int, contact: float, shift: Vector = ZERO, depth: float = math.inf
) -> DropHit | None:
    depth = min(depth, float(a.box[1, up] - b.box[0, up]) + SLACK)
    # Looking a short way down first spares fine meshes most of their pairs.
    window = 2 * LEDGE
    while True:
        shifts = np.array([shift, shift])
        shifts[:, up] += -window, contact + SLACK
        best = None
        for i, j, _ in near_pieces(a, b, 0.0, shifts):
            one, other = a.pieces[i], b.pieces[j]
            settings = _cast_settings(one, other, up, contact)
            reach = window if best is None else max(best.height, 0.0)
            height, point = cast_down(one.bvh, other.bvh, shift, settings, reach)
            if height < (math.inf if best is None else best.height):
                best = DropHit(height + 0.0, np.array(point))
        if best is not None or not window < depth:
            return best
        window = min(window * 8, depth)


def _fall_on_seam(a: Body, b: Body, up: int, contact: float) -> DropHit | None:
    """An upright sheet exactly over an edge between two faces overlaps the plan of neither."""
    if any(piece.sides.any() for piece in a.pieces):
        return None
    x, y, z = np.roll([0.0, 3.7 * LEDGE, 1.5 * LEDGE], up).tolist()
    one_way, other_way = (_fall(a, b, up, contact, shift) for shift in ((x, y, z), (-x, -y, -z)))
    return one_way and other_way and max(one_way, other_way, key=lambda hit: hit.height)
