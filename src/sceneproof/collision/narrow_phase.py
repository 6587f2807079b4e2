"""The narrow phase: searches through time on the triangles. Greater values are worse."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sceneproof.collision.broad_phase import BroadPhase, CollisionPair
from sceneproof.collision.swept_bodies import CompoundBody, MovingBody, SweptBody, in_relative_frame
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.body import Body
from sceneproof.geometry.boxes import diagonal, joined, padded
from sceneproof.geometry.distance import ClosestPoints, nearest
from sceneproof.geometry.motion.timeline import Span, common_span, merge
from sceneproof.geometry.overlap import penetration
from sceneproof.geometry.search.worst_case import Bisection, SearchGoal
from sceneproof.geometry.sweep import (
    boxes_stay_out,
    greatest_gap,
    least_gap,
    never_overlaps,
)
from sceneproof.geometry.tolerances import DISTANCE_PRECISION, FAR, INSTANT, SLACK, TOUCH

_STEPS_TO_REFINE = 200
_STEPS_BEFORE_ENVELOPES = 3
_FIRST_REACH, _GROWTH = 0.001, 4
"""The nearest target is sought within so many metres, then so many times farther each round."""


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
        if reach < FAR and self.pair.is_plainly_beyond(reach):
            return -math.inf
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
        if self.pair.is_plainly_beyond(0.0):
            return 0.0
        one, other = self.pair.one.body(time, before), self.pair.other.body(time, before)
        overlap = penetration(one, other, self._tolerance)
        return 0.0 if overlap is None else max(overlap.depth, self._tolerance, TOUCH)

    def bound(self, start: float, end: float, cutoff: float) -> float:
        if self.steps > _STEPS_BEFORE_ENVELOPES and self._stays_on_one_side(start, end):
            return 0.0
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

    def _stays_on_one_side(self, start: float, end: float) -> bool:
        """Whether what moves stays out of the other's box, as a thing that rolls over a floor."""
        still, moving = sorted((self.pair.one, self.pair.other), key=lambda each: each.moves)
        if still.moves or not isinstance(moving, MovingBody) or moving.group.deforms:
            return False
        box, allowed = still.body(start).box, self._tolerance + SLACK
        if self.worst > 0 or not boxes_stay_out(moving.body(start).box, box, allowed):
            return False
        return boxes_stay_out(moving.envelope(start, end, allowed / 2), box, allowed)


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


@dataclass(frozen=True)
class NearestTarget:
    """A subject's closest points with the nearest target, and the bodies that they are on."""

    gap: ClosestPoints
    body: SweptBody
    proxy: int
    """In the targets' broad phase."""


class AnyTargetSearch(Bisection):
    """A subject against whichever targets are near it at the time."""

    def __init__(
        self,
        members: list[SweptBody],
        targets: BroadPhase,
        subject_index: int,
        goal: SearchGoal,
        steps_to_refine: int = _STEPS_TO_REFINE,
    ) -> None:
        """`members` are all the bodies that the subject shows in the spans searched."""
        super().__init__(goal, steps_to_refine)
        self._members, self._targets, self._subject_index = members, targets, subject_index
        self._subject = CompoundBody(members, members[0].span)

    def _around(self, boxes: Floats, reach: float, span: Span) -> list[SweptBody]:
        proxies = self._targets.near(boxes, reach, span.start, span.end, self._subject_index)
        bodies = self._targets.swept_bodies(proxies)
        return [each for each in bodies if common_span(each.span, span)]

    def _shown(self, boxes: Floats, reach: float, time: float, before: bool) -> list[int]:
        """The target proxies near the boxes that are shown at that time."""
        targets, moment = self._targets, time - 2 * INSTANT * before
        first = targets.static_count
        return [
            proxy
            for proxy in targets.near(boxes, reach, time, time, self._subject_index)
            if proxy < first or _covers(targets.moving[proxy - first].span, moment)
        ]

    def _posed(self, proxies: list[int], time: float, before: bool) -> tuple[Body, list[int]]:
        """The proxies as one body, and the proxy of each of its pieces."""
        targets, first = self._targets, self._targets.static_count
        sizes = [1 if p < first else len(targets.moving[p - first].parts) for p in proxies]
        body = CompoundBody(targets.swept_bodies(proxies), targets.span).body(time, before)
        return body, np.repeat(proxies, sizes).tolist()

    def _swept_box(self, start: float, end: float) -> Floats:
        subject = self._subject
        box = joined(subject.boxes(np.array([start])), subject.boxes(np.array([end]), True))
        return padded(box, min(subject.chord_error_over(start, end), FAR))

    def keys(self, start: float, end: float) -> Floats:
        if not self._targets.moving:
            return self._subject.keys
        reach = max(self.goal.limit, min(self.worst, FAR))
        around = self._around(self._swept_box(start, end), reach, Span(start, end))
        edges = (np.unique([each.span.start, each.span.end]) for each in around)
        return merge([self._subject.keys, *edges, *(each.keys for each in around)])


class GapSearch(AnyTargetSearch):
    """The gap to the nearest target; infinite while none is shown."""

    def __init__(
        self, members: list[SweptBody], targets: BroadPhase, subject_index: int, goal: SearchGoal
    ) -> None:
        super().__init__(members, targets, subject_index, goal)
        self._nearest: dict[tuple[float, bool], NearestTarget | None] = {}
        self._relative: dict[tuple[SweptBody, int], tuple[SweptBody, SweptBody]] = {}

    def nearest_target(self, time: float, before: bool = False) -> NearestTarget | None:
        if (time, before) not in self._nearest:
            self._nearest[time, before] = self._find_nearest(time, before)
        return self._nearest[time, before]

    def _find_nearest(self, time: float, before: bool) -> NearestTarget | None:
        body = self._subject.body(time, before)
        reach = max(self.goal.limit, _FIRST_REACH)
        farthest = diagonal(joined(body.box, self._targets.box))
        while True:
            if proxies := self._shown(body.boxes, reach, time, before):
                others, owners = self._posed(proxies, time, before)
                if gap := nearest(body, others, reach):
                    mine = [each for each in self._members for _ in each.parts][gap.piece_a]
                    return NearestTarget(gap, mine, owners[gap.piece_b])
            if not reach <= farthest:
                return None
            reach *= _GROWTH

    def value(self, time: float, before: bool) -> float:
        found = self.nearest_target(time, before)
        return math.inf if found is None else found.gap.distance

    def bound(self, start: float, end: float, cutoff: float) -> float:
        # Whichever is nearest at the start is the likeliest to be enough until the end.
        found = self.nearest_target(start)
        if found is None:
            return math.inf
        if (found.body, found.proxy) not in self._relative:
            (theirs,) = self._targets.swept_bodies([found.proxy])
            self._relative[found.body, found.proxy] = in_relative_frame(found.body, theirs)
        one, other = self._relative[found.body, found.proxy]
        if other.span.end < end - INSTANT:
            return math.inf
        if not (one.moves or other.moves):
            return found.gap.distance
        return greatest_gap_over(one, other, start, end)


def greatest_gap_over(one: SweptBody, other: SweptBody, start: float, end: float) -> float:
    """An upper bound on their distance from `start` until just before `end`."""
    chord_error = one.chord_error_over(start, end) + other.chord_error_over(start, end)
    if not math.isfinite(chord_error):
        return math.inf
    sweeps = one.sweep(start, end), other.sweep(start, end)
    gap = nearest(sweeps[0].halfway(), sweeps[1].halfway())
    return math.inf if gap is None else greatest_gap(*sweeps, gap) + chord_error


def _covers(span: Span, time: float) -> bool:
    return span.start - INSTANT <= time <= span.end + (-INSTANT if span.open else INSTANT)
