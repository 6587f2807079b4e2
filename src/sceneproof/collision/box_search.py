"""The search among boxes of joint values for a pose in which two meshes are near."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from sceneproof.collision.kernels.poses import ANCHOR, IS_HINGE, VARIABLE, refine
from sceneproof.geometry.arrays import Floats, lengths
from sceneproof.geometry.body import Piece, point_piece
from sceneproof.geometry.kernels.vectors import ZERO, Vector
from sceneproof.geometry.tolerances import DISTANCE_PRECISION, FAR, PRECISION_SHARE, SLACK, TOUCH

_TURN_WORK = 20_000
"""A search's work before the next one has its turn."""
_CALL_WORK = 400
_SPARE_ROWS = 256
_WRISTS = 3, 2
"""How many of the last joints may give way to the ball that they sweep."""


class NearPose(NamedTuple):
    distance: float
    """In that pose, the pieces are no farther apart than this."""
    values: Floats


class BoxSearch:
    """The boxes of joint values in which two pieces have not been proved apart yet."""

    def __init__(
        self, a: Piece, b: Piece, table: Floats, centres: Floats, half: Floats, shift: Vector = ZERO
    ) -> None:
        """`table` is the route from b to a. `shift` moves a once it is posed, in b's frame."""
        self._pair = (
            (a.bvh, a.sides, a.island_points),
            (b.bvh, b.sides, b.island_points),
            table,
            shift,
        )
        self._size, self._turns, self._whole = len(half), 0, (centres, half)
        centres = centres.reshape(-1, self._size)
        self._boxes = np.zeros((len(centres), 2 + 2 * self._size))
        self._boxes[:, 2 : 2 + self._size], self._boxes[:, 2 + self._size :] = centres, half
        self.work = 0
        """That of the last turn. It is counted, not timed, so a result is the same anywhere."""

    @property
    def is_done(self) -> bool:
        return not len(self._boxes)

    def take_turn(self, wanted: float, cutoff: float) -> NearPose | None:
        """Looks for a distance under `wanted`, and drops boxes with none under `cutoff`."""
        boxes, count, values = self._boxes, len(self._boxes), np.empty(self._size)
        # Starting from the nearest pose seen finds a graze; from the weakest bound, a new region.
        self._turns += 1
        order = np.argsort(-boxes[:, self._turns % 2], kind="stable")
        boxes = np.concatenate((boxes[order], np.empty((_SPARE_ROWS, boxes.shape[1]))))
        limits = wanted, cutoff, _TURN_WORK + 20 * count
        distance, left, work = refine(*self._pair, boxes, count, limits, values)
        self._boxes, self.work = boxes[:left].copy(), work + _CALL_WORK + count
        return NearPose(distance, values) if distance < math.inf else None

    def pop(self) -> Floats:
        """Removes the box in which a pose was just found, and gives its centre."""
        box, self._boxes = self._boxes[-1], self._boxes[:-1]
        return np.asarray(box[2 : 2 + self._size])

    def abandon(self) -> tuple[Floats, Floats]:
        """Ends the search, and gives the centre and half sides that it began with."""
        self._boxes = self._boxes[:0]
        return self._whole


class WristSearch(BoxSearch):
    """It first tries the ball that a wrist can sweep, which leaves fewer joints to search."""

    def __init__(
        self, a: Piece, b: Piece, table: Floats, centre: Floats, half: Floats, shift: Vector = ZERO
    ) -> None:
        super().__init__(a, b, table, centre, half, shift)
        self._balls: list[tuple[BoxSearch, float]] = []
        for count in _WRISTS:
            if len(table) > max(count, 3) and (wrist := table[-count:])[:, IS_HINGE].all():
                middle, radius = _swept_ball(a.used_points, wrist)
                arm = table[:-count]
                used = np.isin(np.arange(len(half)), arm[:, VARIABLE])
                search = BoxSearch(point_piece(middle), b, arm, centre, half * used, shift)
                self._balls.append((search, radius))
        self._seen = [math.inf] * len(self._balls)
        """For each ball, the least distance found. It can prove nothing greater."""

    def take_turn(self, wanted: float, cutoff: float) -> NearPose | None:
        for number, (search, radius) in enumerate(self._balls):
            if wanted < self._seen[number]:
                if found := search.take_turn(wanted + radius, cutoff + radius):
                    self._seen[number] = found.distance - radius
                elif search.is_done:
                    self.abandon()
                self.work = search.work
                return None
        return super().take_turn(wanted, cutoff)


def _swept_ball(points: Floats, hinges: Floats) -> tuple[Floats, float]:
    """About the point that is nearest to all their axes. It is tight if they meet there."""
    axes, anchors = hinges[:, :ANCHOR], hinges[:, ANCHOR:IS_HINGE]
    across, origin = np.eye(3) - axes[:, :, None] * axes[:, None], points.mean(axis=0)
    pulls = np.einsum("kij,kj->i", across, anchors - origin)
    middle = origin + np.linalg.lstsq(across.sum(axis=0), pulls, rcond=SLACK)[0]
    misses = lengths(np.cross(anchors - middle, axes))
    return middle, float(lengths(points - middle).max() + 2 * misses.sum())


def least_distance(
    searches: list[BoxSearch], below: float, datum: float, most_work: int
) -> tuple[int, NearPose | None, bool]:
    """The search and the pose with the least distance under `below`, and whether that is proved.

    The precision is a share of the distance's difference from `datum`.
    """
    number, best = -1, None
    waiting = deque(enumerate(searches))
    while waiting and most_work > 0:
        precision = max(DISTANCE_PRECISION, PRECISION_SHARE * abs(min(below, FAR) - datum))
        if below <= TOUCH:
            return number, best, True
        precision = min(precision, below / 2, FAR)
        index, search = waiting.popleft()
        if found := search.take_turn(below - precision / 8, min(below, FAR) - precision):
            number, best, below = index, found, found.distance
            waiting.appendleft((index, search))
        elif not search.is_done:
            waiting.append((index, search))
        most_work -= search.work
    return number, best, not waiting
