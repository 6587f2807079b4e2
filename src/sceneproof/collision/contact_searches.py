"""Searches for rules that some target must meet at every moment, though not always the same one."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from sceneproof.collision.broad_phase import BroadPhase
from sceneproof.collision.pairs import overlap_of
from sceneproof.collision.rigid_groups import joined
from sceneproof.collision.swept_bodies import CompoundBody, SweptBody, relative
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.body import Body, Piece
from sceneproof.geometry.distance import ClosestPoints, nearest
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.motion.timeline import INSTANT, Span, merge
from sceneproof.geometry.search.bisection import Bisection
from sceneproof.geometry.search.goal import Goal
from sceneproof.geometry.support import Drop, drop, stays_supported
from sceneproof.geometry.sweep import Sweep, greatest_gap
from sceneproof.geometry.tolerances import FAR, SLACK

_STEPS_TO_SHARPEN = 200
_FIRST_REACH, _GROWTH = 0.001, 4
"""The nearest target is sought within so many metres, then so many times farther each round."""


@dataclass(frozen=True)
class Touch:
    gap: ClosestPoints
    mine: SweptBody
    unit: int
    """Of the targets' crowd."""


class _Holding(Bisection):
    def __init__(
        self, members: list[SweptBody], targets: BroadPhase, home: int, goal: Goal
    ) -> None:
        """`members` are all that the subject numbered `home` shows through the spans searched."""
        super().__init__(goal, _STEPS_TO_SHARPEN)
        self._members, self._targets, self._home = members, targets, home
        self._subject = CompoundBody(members, members[0].span)

    def _around(self, boxes: Floats, reach: float, span: Span) -> list[SweptBody]:
        units = self._targets.near(boxes, reach, span.start, span.end, self._home)
        return [each for each in self._targets.presences(units) if overlap_of(each.span, span)]

    def _shown(self, boxes: Floats, reach: float, time: float, before: bool) -> list[int]:
        """The target units near the boxes that are shown then."""
        crowd, moment = self._targets, time - 2 * INSTANT * before
        return [
            unit
            for unit in crowd.near(boxes, reach, time, time, self._home)
            if unit < crowd.first_mover or _covers(crowd.movers[unit - crowd.first_mover], moment)
        ]

    def _placed(self, units: list[int], time: float, before: bool) -> tuple[Body, list[int]]:
        """The units as one body, and the unit of each of its pieces."""
        crowd = self._targets
        presences = crowd.presences(units)
        first = crowd.first_mover
        sizes = [1 if u < first else len(crowd.movers[u - first].parts) for u in units]
        owners = [unit for unit, size in zip(units, sizes, strict=True) for _ in range(size)]
        return CompoundBody(presences, crowd.span).body(time, before), owners

    def _swept_box(self, start: float, end: float) -> Floats:
        subject = self._subject
        box = joined(subject.boxes(np.array([start])), subject.boxes(np.array([end]), True))
        return np.asarray(box + min(subject.stray(start, end), FAR) * np.array([[-1.0], [1.0]]))

    def keys(self, start: float, end: float) -> Floats:
        if not self._targets.movers:
            return self._subject.keys
        around = self._around(self._swept_box(start, end), self._reach(), Span(start, end))
        edges = (np.unique([each.span.start, each.span.end]) for each in around)
        return merge([self._subject.keys, *edges, *(each.keys for each in around)])

    def _reach(self) -> float:
        return max(self.goal.limit, min(self.worst, FAR))


class Farthest(_Holding):
    """The gap to the nearest target; infinite while none is shown."""

    def __init__(
        self, members: list[SweptBody], targets: BroadPhase, home: int, goal: Goal
    ) -> None:
        super().__init__(members, targets, home, goal)
        self._touches: dict[tuple[float, bool], Touch | None] = {}
        self._views: dict[tuple[SweptBody, int], tuple[SweptBody, SweptBody]] = {}

    def touch(self, time: float, before: bool = False) -> Touch | None:
        if (time, before) not in self._touches:
            self._touches[time, before] = self._find_touch(time, before)
        return self._touches[time, before]

    def _find_touch(self, time: float, before: bool) -> Touch | None:
        body = self._subject.body(time, before)
        reach = max(self.goal.limit, _FIRST_REACH)
        everything = float(np.linalg.norm(np.ptp(joined(body.box, self._targets.box), axis=0)))
        while True:
            if units := self._shown(body.boxes, reach, time, before):
                others, owners = self._placed(units, time, before)
                if gap := nearest(body, others, reach):
                    mine = [each for each in self._members for _ in each.parts][gap.piece_a]
                    return Touch(gap, mine, owners[gap.piece_b])
            if not reach <= everything:
                return None
            reach *= _GROWTH

    def value(self, time: float, before: bool) -> float:
        touch = self.touch(time, before)
        return math.inf if touch is None else touch.gap.distance

    def bound(self, start: float, end: float, enough: float) -> float:
        # Whichever is nearest at the start is the likeliest to be enough until the end.
        touch = self.touch(start)
        if touch is None:
            return math.inf
        if (touch.mine, touch.unit) not in self._views:
            (theirs,) = self._targets.presences([touch.unit])
            self._views[touch.mine, touch.unit] = relative(touch.mine, theirs)
        one, other = self._views[touch.mine, touch.unit]
        if other.span.end < end - INSTANT:
            return math.inf
        if not (one.moves or other.moves):
            return touch.gap.distance
        stray = one.stray(start, end) + other.stray(start, end)
        if not math.isfinite(stray):
            return math.inf
        sweeps = one.sweep(start, end), other.sweep(start, end)
        gap = nearest(_halfway(sweeps[0]), _halfway(sweeps[1]))
        return math.inf if gap is None else greatest_gap(*sweeps, gap) + stray


class SupportGap(_Holding):
    """How far it would fall, or has sunk; infinite with no target beneath it."""

    def __init__(
        self, members: list[SweptBody], targets: BroadPhase, home: int, goal: Goal, up: int
    ) -> None:
        super().__init__(members, targets, home, goal)
        self._up = up

    def landing(self, time: float, before: bool = False) -> tuple[Drop, int] | None:
        """The fall, and the target unit that it ends on."""
        body, tolerance = self._subject.body(time, before), self.goal.limit
        for depth in (tolerance, math.inf):
            column = body.box[None].copy()
            column[0, 0, self._up] = max(column[0, 0, self._up] - depth, -FAR)
            if not (units := self._shown(column, tolerance, time, before)):
                continue
            others, owners = self._placed(units, time, before)
            fall = drop(body, others, self._up, tolerance)
            if fall is not None and fall.height <= depth:
                return fall, owners[_piece_at(others, fall.point)]
        return None

    def value(self, time: float, before: bool) -> float:
        landing = self.landing(time, before)
        return math.inf if landing is None else abs(landing[0].height)

    def bound(self, start: float, end: float, enough: float) -> float:
        span, tolerance = Span(start, end, True), self.goal.limit
        box, failing = self._swept_box(start, end), self.worst > tolerance
        if failing:
            box[0, 0, self._up] = -FAR
        around = self._around(box, tolerance, span)
        if any(
            each.span.start > start + INSTANT or each.span.end < end - INSTANT for each in around
        ):
            return math.inf
        subject, others = self._subject, CompoundBody(around, span)
        if not (subject.moves or others.moves) and (failing or self.look(start) <= tolerance):
            return self.look(start)
        stray = max(subject.stray(start, end), others.stray(start, end))
        if not around or not math.isfinite(stray):
            return math.inf
        sweeps = subject.sweep(start, end), others.sweep(start, end)
        for allowed in dict.fromkeys(
            (min(enough, FAR), tolerance if enough < tolerance else enough)
        ):
            if allowed > 0 and stays_supported(*sweeps, self._up, stray, allowed - SLACK):
                return allowed
        return math.inf


def _covers(presence: SweptBody, time: float) -> bool:
    span = presence.span
    return span.start - INSTANT <= time <= span.end + (-INSTANT if span.open else INSTANT)


def _halfway(sweep: Sweep) -> Body:
    if sweep.start is sweep.end:
        return sweep.start
    ends = zip(sweep.start.pieces, sweep.end.pieces, strict=True)
    return Body(Piece(first.mesh, (first.points + last.points) / 2) for first, last in ends)


def _piece_at(body: Body, point: Floats) -> int:
    if len(body.pieces) == 1:
        return 0
    dot = TriMesh(point[None], np.zeros((1, 3), dtype=np.int32))
    gap = nearest(Body([Piece(dot, dot.points)]), body)
    return 0 if gap is None else gap.piece_b
