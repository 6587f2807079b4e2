"""The narrow phase: searches through time on the triangles. Greater values are worse."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from sceneproof.collision.pairs import CollisionPair
from sceneproof.collision.swept_bodies import SweptBody
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.body import Body
from sceneproof.geometry.distance import nearest
from sceneproof.geometry.overlap import penetration
from sceneproof.geometry.search.bisection import Bisection
from sceneproof.geometry.search.goal import SearchGoal
from sceneproof.geometry.sweep import least_gap, never_overlaps
from sceneproof.geometry.tolerances import DISTANCE_PRECISION, TOUCH


class _PairSearch(Bisection):
    def __init__(self, pair: CollisionPair, goal: SearchGoal, steps_to_refine: int) -> None:
        super().__init__(goal, steps_to_refine)
        self.pair = pair

    def keys(self, start: float, end: float) -> Floats:
        return self.pair.keys


class DistanceSearch(_PairSearch):
    """The least distance between the two, negated."""

    def value(self, time: float, before: bool) -> float:
        one, other = self.pair.relative_bodies
        reach = -max(self.worst, self.goal.floor)
        gap = nearest(one.body(time, before), other.body(time, before), reach)
        return -math.inf if gap is None else -gap.distance

    def bound(self, start: float, end: float, cutoff: float) -> float:
        one, other = self.pair.relative_bodies
        chord_error = one.chord_error_over(start, end) + other.chord_error_over(start, end)
        if not math.isfinite(chord_error):
            return 0.0
        reach = chord_error - min(cutoff, 0.0) + self.goal.precision
        # A gap between surfaces suffices: one body inside the other was sampled as distance 0.
        gap = least_gap(one.sweep(start, end), other.sweep(start, end), reach)
        return min(0.0, chord_error - gap)


class PenetrationSearch(_PairSearch):
    """The depth of interpenetration; 0 in mere contact."""

    def __init__(self, pair: CollisionPair, tolerance: float, steps_to_refine: int) -> None:
        super().__init__(pair, SearchGoal(0.0, precision=DISTANCE_PRECISION), steps_to_refine)
        self._tolerance = tolerance

    def value(self, time: float, before: bool) -> float:
        one, other = self.pair.one.body(time, before), self.pair.other.body(time, before)
        overlap = penetration(one, other, self._tolerance)
        return 0.0 if overlap is None else max(overlap.depth, self._tolerance, TOUCH)

    def bound(self, start: float, end: float, cutoff: float) -> float:
        bodies = self.pair.relative_bodies
        chord_errors = [body.chord_error_over(start, end) for body in bodies]
        if not math.isfinite(sum(chord_errors)):
            return math.inf
        one, other = (body.sweep(start, end) for body in bodies)
        if not self.sample(start) and never_overlaps(
            one, other, max(chord_errors), self._tolerance
        ):
            return 0.0
        # The depth changes no faster than the points move, which guides the search for the worst.
        moved = _greatest_relative_move(bodies, start, end) + 2 * sum(chord_errors)
        ends = (max(self.sample(*at), self._tolerance) for at in ((start, False), (end, True)))
        return (sum(ends) + moved) / 2 + TOUCH


def _greatest_relative_move(bodies: Sequence[SweptBody], start: float, end: float) -> float:
    """The most that a point of one moves past a point of the other, from end to end."""
    one, other = (
        _points(swept.body(end, True)) - _points(swept.body(start))
        if swept.moves
        else np.zeros((1, 3))
        for swept in bodies
    )
    moves = np.maximum(one.max(axis=0) - other.min(axis=0), other.max(axis=0) - one.min(axis=0))
    return float(np.linalg.norm(moves))


def _points(body: Body) -> Floats:
    return np.concatenate([piece.points for piece in body.pieces])
