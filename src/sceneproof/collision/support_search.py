"""The search through time for the moment at which a subject is worst borne by its targets."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sceneproof.collision.broad_phase import BroadPhase
from sceneproof.collision.movement import carried_poses, cuts_of, positions_at
from sceneproof.collision.narrow_phase import AnyTargetSearch
from sceneproof.collision.swept_bodies import CompoundBody, MovingBody, SweptBody
from sceneproof.geometry.arrays import Floats, lengths
from sceneproof.geometry.body import Body, point_piece
from sceneproof.geometry.boxes import box_of
from sceneproof.geometry.distance import nearest
from sceneproof.geometry.motion.timeline import Span
from sceneproof.geometry.search.worst_case import SearchGoal, WorstCase
from sceneproof.geometry.support import (
    Deviation,
    centre_of_mass,
    contacts_of,
    in_plan,
    surrounds,
    way_inside,
)
from sceneproof.geometry.sweep import DropHit, Sweep, drop, never_sinks
from sceneproof.geometry.tolerances import COPLANAR, DROP_PRECISION, FAR, INSTANT, LEDGE, SLACK

Centre = Callable[[float, bool], Floats]
"""A centre of mass in the world, at a time or just before it."""

_STEPS_TO_REFINE = 48
_PROBE_SHARE = 0.45
_DEVIATION_SHARE = 0.05
"""Of the gap allowed: how closely the departures from chords are bounded."""


@dataclass(frozen=True)
class Support:
    """How a subject lies on its targets at one moment."""

    hit: DropHit
    proxy: int
    """The target that it would land on, in their broad phase."""
    upper: Body
    lower: Body


class SupportSearch(AnyTargetSearch):
    """How far it would fall, or has sunk; infinite with no target beneath it.

    Sunk deeper than `depth`, or with its centre of mass outside its contacts, it is past the limit.
    """

    def __init__(
        self,
        members: list[SweptBody],
        targets: BroadPhase,
        subject_index: int,
        up: int,
        gap: float,
        depth: float,
        centre: Centre | None = None,
    ) -> None:
        """`gap` and `depth` are how far it may float and sink. By default its density is even."""
        goal = SearchGoal(gap + SLACK, max(DROP_PRECISION, gap / 10))
        super().__init__(members, targets, subject_index, goal, _STEPS_TO_REFINE)
        self._up, self._depth, self._centre = up, depth + SLACK, centre
        self._slack = max(min(gap, LEDGE) / 10, COPLANAR)
        self._centres: dict[tuple[float, bool], Floats] = {}
        self._carried: dict[tuple[SweptBody, ...], list[SweptBody]] = {}

    def settle(self, span: Span) -> WorstCase:
        """Where nothing near it ever changes, one moment stands for all."""
        box = self._subject.boxes(np.array([span.start])).copy()
        box[0, 0, self._up] = -FAR
        first = self._targets.static_count
        near = (
            self._targets.near(box, self.goal.limit, span.start, span.end, self._subject_index)
            if self._targets.moving
            else ()
        )
        is_static = not self._subject.moves and all(proxy < first for proxy in near)
        return self.run([Span(span.start, span.start) if is_static else span])

    def support(self, time: float, before: bool = False) -> Support | None:
        body, tolerance = self._subject.body(time, before), self.goal.limit
        for depth in (tolerance, math.inf):
            column = body.box[None].copy()
            column[0, 0, self._up] = max(column[0, 0, self._up] - depth, -FAR)
            if not (proxies := self._shown(column, tolerance, time, before)):
                continue
            others, owners = self._posed(proxies, time, before)
            hit = drop(body, others, self._up, tolerance)
            if hit is not None and hit.height <= depth:
                return Support(hit, owners[_piece_at(others, hit.point)], body, others)
        return None

    def height(self, time: float, before: bool) -> float:
        support = self.support(time, before)
        return math.inf if support is None else abs(support.hit.height)

    def centre(self, time: float, before: bool = False) -> Floats:
        key = (time, before) if self._subject.moves else (self._subject.span.start, False)
        if key not in self._centres:
            own = self._centre
            self._centres[key] = own(*key) if own else centre_of_mass(self._subject.body(*key))
        return self._centres[key]

    def is_sunk(self, support: Support) -> bool:
        return -support.hit.height > self._depth

    def overhang(self, support: Support, centre: Floats) -> Floats | None:
        """The move in plan that brings the centre over the contacts. None if it is over them."""
        upper, lower = (Sweep(body, body) for body in (support.upper, support.lower))
        places, centre = in_plan(support.hit.point, self._up)[None], in_plan(centre, self._up)
        for contacts in contacts_of(upper, lower, self._up, self._gaps(self.goal.limit)):
            if surrounds(contacts, np.array([centre, centre]), self._slack):
                return None
            places = contacts.places[:, 0] if len(contacts.places) else places
        move = way_inside(places, centre)
        return move if np.linalg.norm(move) > self._slack else None

    def _gaps(self, allowed: float) -> tuple[float, float]:
        return -max(allowed, self._depth), allowed

    def value(self, time: float, before: bool) -> float:
        if (support := self.support(time, before)) is None:
            return math.inf
        height, limit = abs(support.hit.height), self.goal.limit
        if height > limit:
            return height
        if self.is_sunk(support):
            return limit + 2 * SLACK
        # Once it has failed, only a wider gap is worth reporting instead.
        if self.worst <= limit and self.overhang(support, self.centre(time, before)) is not None:
            return limit + SLACK
        return height

    def bound(self, start: float, end: float, cutoff: float) -> float:
        span, limit = Span(start, end, True), self.goal.limit
        box, failing = self._swept_box(start, end), self.worst > limit
        if failing:
            box[0, 0, self._up] = -FAR
        around = self._around(box, limit, span)
        shown = (each.span for each in around)
        if any(each.start > start + INSTANT or each.end < end - INSTANT for each in shown):
            return math.inf
        if not around:
            return math.inf
        bodies = self._in_carried_frame([*self._members, *around])
        if not any(each.moves for each in bodies):
            return self.sample(start)
        sides = bodies[: len(self._members)], bodies[len(self._members) :]
        mine, theirs = (
            _deviation(each, span, self._up, limit, max(cutoff, limit)) for each in sides
        )
        if not mine.upright + theirs.upright < min(max(cutoff, limit), FAR):
            return math.inf
        upper, lower = (CompoundBody(each, span).sweep(start, end) for each in sides)

        def stays_within(allowed: float, centres: Floats | None) -> bool:
            depth = allowed if failing else min(allowed, self._depth)
            errors = mine.sideways + theirs.sideways, mine.upright + theirs.upright
            if not never_sinks(upper, lower, self._up, *errors, depth - SLACK):
                return False
            return any(
                len(each.places) if centres is None else surrounds(each, centres, self._slack)
                for each in contacts_of(upper, lower, self._up, self._gaps(allowed), (mine, theirs))
            )

        refined = min(cutoff, FAR)
        if failing:
            return refined if stays_within(refined, None) else math.inf
        # Mass shifts within a thing that deforms, by no more than its points do.
        shift = _deformation(sides[0], start, end)
        mine = mine._replace(apart=mine.apart + shift, sideways=mine.sideways + shift)
        centres = self._centres_of(upper, start, end, sides[0] == self._members)
        if not stays_within(limit, in_plan(centres, self._up)):
            return math.inf
        return refined if refined < limit and stays_within(refined, None) else limit

    def _centres_of(self, upper: Sweep, start: float, end: float, in_world: bool) -> Floats:
        if in_world:
            return np.array([self.centre(start), self.centre(end, True)])
        return np.array([centre_of_mass(upper.start), centre_of_mass(upper.end)])

    def _in_carried_frame(self, bodies: list[SweptBody]) -> list[SweptBody]:
        """Without the turns about the up axis and the translations that the last one makes."""
        groups = [each.group for each in bodies if isinstance(each, MovingBody)]
        if len(groups) < len(bodies):
            return bodies
        if (key := tuple(bodies)) not in self._carried:
            poses = [group.world for group in reversed(groups)]
            carried = carried_poses(poses, self._targets.span, self._up)[::-1]
            self._carried[key] = list(map(MovingBody, groups, carried))
        # A centre that is given is known only in the world.
        is_needed = self._centre is not None and any(each.moves for each in self._carried[key])
        return bodies if is_needed else self._carried[key]


def _deviation(
    bodies: Sequence[SweptBody], span: Span, up: int, gap: float, most: float
) -> Deviation:
    """Infinite if its height departs by more than `most`."""
    tracks = [each.bounding for each in bodies if isinstance(each, MovingBody) and each.moves]
    if not tracks:
        return Deviation()
    first, last = (
        np.concatenate([track.at(np.array([time]), before)[0] for track in tracks])
        for time, before in ((span.start, False), (span.end, True))
    )
    # One moment is often enough to show that the span is too long.
    share = _PROBE_SHARE
    probe = np.array([span.start + share * (span.end - span.start)])
    inner = np.concatenate([track.at(probe)[0] for track in tracks])
    if np.abs(inner - first - share * (last - first))[:, up].max() > most:
        return Deviation(math.inf, math.inf, math.inf)
    cuts, error = cuts_of(tracks, span, _DEVIATION_SHARE * gap)
    found = np.zeros(3)
    for times, positions in positions_at(tracks, cuts, span) if len(cuts) > 2 else ():
        shares = (times - span.start) / (span.end - span.start)
        off = positions - first - shares[:, None, None] * (last - first)
        if len(tracks) < len(bodies):
            off = np.pad(off, ((0, 0), (0, 1), (0, 0)))
        spreads = in_plan(np.ptp(box_of(off), axis=1), up)
        farthest = (
            lengths(in_plan(off, up)).max(),
            np.abs(off[..., up]).max(),
            lengths(spreads).max(),
        )
        found = np.maximum(found, farthest)
    return Deviation(*(found + error * np.array([1, 1, 2])).tolist())


def _deformation(bodies: Sequence[SweptBody], start: float, end: float) -> float:
    """The most that one point of a deforming body moves against another."""
    spreads = [0.0]
    for each in bodies:
        if isinstance(each, MovingBody) and each.group.deforms:
            first, last = (
                each.bounding.at(np.array([start])),
                each.bounding.at(np.array([end]), True),
            )
            spreads.append(float(np.linalg.norm(np.ptp((last - first)[0], axis=0))))
    return max(spreads)


def _piece_at(body: Body, point: Floats) -> int:
    if len(body.pieces) == 1:
        return 0
    gap = nearest(Body([point_piece(point)]), body)
    return 0 if gap is None else gap.piece_b
