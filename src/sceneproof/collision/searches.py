"""The searches through time that pair checks are made of. Greater values are worse."""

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
from sceneproof.geometry.search.goal import Goal
from sceneproof.geometry.sweep import least_gap, stays_out
from sceneproof.geometry.tolerances import DISTANCE_PRECISION, TOUCH


class _OfMeeting(Bisection):
    def __init__(self, meeting: CollisionPair, goal: Goal, steps_to_sharpen: int) -> None:
        super().__init__(goal, steps_to_sharpen)
        self.meeting = meeting

    def keys(self, start: float, end: float) -> Floats:
        return self.meeting.keys


class Closest(_OfMeeting):
    """The distance, negated."""

    def value(self, time: float, before: bool) -> float:
        one, other = self.meeting.views
        reach = -max(self.worst, self.goal.floor)
        gap = nearest(one.body(time, before), other.body(time, before), reach)
        return -math.inf if gap is None else -gap.distance

    def bound(self, start: float, end: float, enough: float) -> float:
        one, other = self.meeting.views
        stray = one.stray(start, end) + other.stray(start, end)
        if not math.isfinite(stray):
            return 0.0
        reach = stray - min(enough, 0.0) + self.goal.precision
        # This is the gap between surfaces. Neither began inside the other, or the worst were 0.
        return min(0.0, stray - least_gap(one.sweep(start, end), other.sweep(start, end), reach))


class Deepest(_OfMeeting):
    """The depth of interpenetration; 0 in mere contact."""

    def __init__(self, meeting: CollisionPair, tolerance: float, steps_to_sharpen: int) -> None:
        super().__init__(meeting, Goal(0.0, precision=DISTANCE_PRECISION), steps_to_sharpen)
        self._tolerance = tolerance

    def value(self, time: float, before: bool) -> float:
        one, other = self.meeting.one.body(time, before), self.meeting.other.body(time, before)
        overlap = penetration(one, other, self._tolerance)
        return 0.0 if overlap is None else max(overlap.depth, self._tolerance, TOUCH)

    def bound(self, start: float, end: float, enough: float) -> float:
        views = self.meeting.views
        strays = [view.stray(start, end) for view in views]
        if not math.isfinite(sum(strays)):
            return math.inf
        one, other = (view.sweep(start, end) for view in views)
        if not self.look(start) and stays_out(one, other, max(strays), self._tolerance):
            return 0.0
        # The depth changes no faster than the points move, which guides the search for the worst.
        moved = _greatest_slip(views, start, end) + 2 * sum(strays)
        ends = (max(self.look(*at), self._tolerance) for at in ((start, False), (end, True)))
        return (sum(ends) + moved) / 2 + TOUCH


def _greatest_slip(views: Sequence[SweptBody], start: float, end: float) -> float:
    """The most that a point of one moves past a point of the other, from end to end."""
    one, other = (
        _points(view.body(end, True)) - _points(view.body(start))
        if view.moves
        else np.zeros((1, 3))
        for view in views
    )
    slips = np.maximum(one.max(axis=0) - other.min(axis=0), other.max(axis=0) - one.min(axis=0))
    return float(np.linalg.norm(slips))


def _points(body: Body) -> Floats:
    return np.concatenate([piece.points for piece in body.pieces])
