"""Continuous collision detection for bodies whose points move in straight lines.

Every result is conservative: a bound, or a proof that may fail where the claim is true.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.body import Body, Piece, point_piece
from sceneproof.geometry.box_tree import BoxTree
from sceneproof.geometry.boxes import AXIS_DIRECTIONS, box_gaps, joined
from sceneproof.geometry.contact import (
    duplicate_reach,
    exit_directions,
    separating_moves,
    shrink_depths,
)
from sceneproof.geometry.distance import ClosestPoints, enclosed_point, near_leaves
from sceneproof.geometry.kernels.proximity import first_inside
from sceneproof.geometry.kernels.sweeps import SweptBvh, greatest_swept_gap, least_swept_gap
from sceneproof.geometry.kernels.vectors import ZERO, Vector
from sceneproof.geometry.tolerances import SLACK, TOUCH

Ends = tuple[Piece, Piece]
"""One piece at the start and at the end."""

_MOST_WITNESSES = 128
_MOST_PROBES = 24


@dataclass(frozen=True)
class Sweep:
    """The same pieces at the two ends of an interval. A static thing has one Body for both."""

    start: Body
    end: Body

    def __post_init__(self) -> None:
        if self.start is self.end:
            return
        for first, last in zip(self.start.pieces, self.end.pieces, strict=True):
            if first.mesh is not last.mesh and not np.array_equal(
                first.mesh.triangles, last.mesh.triangles
            ):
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
    for i, j, box_gap in near_sweeps(a, b, limit):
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
    bound = greatest_swept_gap(swept_bvh(one), swept_bvh(other), witness)
    if bound > gap.distance + TOUCH:
        # Where faces meet, the witness is one of many, and may be the first to slide off.
        middles = _halfway(one), _halfway(other)
        others = near_leaves(*middles, gap.distance + SLACK, _MOST_WITNESSES)
        bound = min(bound, greatest_swept_gap(swept_bvh(one), swept_bvh(other), others))
    if gap.distance == 0 and bound > TOUCH and (_stays_in(one, other) or _stays_in(other, one)):
        return 0.0
    return bound


def never_overlaps(a: Sweep, b: Sweep, chord_error: float, tolerance: float) -> bool:
    """True only if the bodies are proved never to overlap.

    The points of each moving body may be up to `chord_error` off their straight lines.
    """
    margin = relative_chord_error(a, b, chord_error)
    return all(
        _pieces_stay_out(a.ends(i), b.ends(j), margin, tolerance)
        for i, j, _ in near_sweeps(a, b, margin + SLACK)
    )


def relative_chord_error(a: Sweep, b: Sweep, chord_error: float) -> float:
    """The chord error of one relative to the other, given that of each one that moves."""
    return chord_error if a.start is a.end or b.start is b.end else 2 * chord_error


def near_sweeps(a: Sweep, b: Sweep, reach: float) -> list[tuple[int, int, float]]:
    """(piece of a, piece of b, a lower bound on their gap) within reach, nearest first."""
    if len(a.start.pieces) == len(b.start.pieces) == 1:
        return [(0, 0, 0.0)]
    in_a, in_b = a.tree.pairs_with(b.tree, reach)
    first = a.start.boxes[in_a] - b.start.boxes[in_b, ::-1]
    last = a.end.boxes[in_a] - b.end.boxes[in_b, ::-1]
    gaps = box_gaps(joined(first, last), np.zeros((2, 3)))
    order = np.argsort(gaps)[: np.count_nonzero(gaps <= reach)]
    return list(zip(in_a[order].tolist(), in_b[order].tolist(), gaps[order].tolist(), strict=True))


def swept_bvh(ends: Ends) -> SweptBvh:
    return ends[0].bvh, ends[1].bvh


def _least_gap(a: Ends, b: Ends, limit: float) -> float:
    return least_swept_gap(swept_bvh(a), swept_bvh(b), ZERO, limit, 0.0)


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
    if not (
        _always_protrudes(heights_a, heights_b, copy_reach)
        or _always_protrudes(heights_b, heights_a, copy_reach)
    ):
        return False  # At some moment one may be a duplicate of the other.
    allowed = tolerance + SLACK
    depths = [heights_b[end].max(axis=1) - heights_a[end].min(axis=1) for end in (0, 1)]
    if np.maximum(*depths).min() + margin <= allowed:
        return True
    for by in shrink_depths(tolerance):
        if _stay_apart(
            (a[0].shrunk(by), a[1].shrunk(by)), (b[0].shrunk(by), b[1].shrunk(by)), margin
        ):
            return True
    nudges = exit_directions(_halfway(a), _halfway(b), margin + allowed, corners=True) * allowed
    return any(_stay_apart(a, b, margin, (x, y, z)) for x, y, z in nudges.tolist())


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
        least_swept_gap(swept_bvh(a), swept_bvh(b), shift, margin + 2 * TOUCH, margin) > 0
        and enclosed_point(a[0], b[0], shift) is None
    )
