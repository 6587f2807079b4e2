"""Subjects against targets in every pose of some joints."""

import math
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from sceneproof.collision.box_search import BoxSearch, WristSearch, least_distance
from sceneproof.collision.clashes import leeway_of
from sceneproof.collision.joint_space import JointSpace, Route
from sceneproof.collision.link_pairs import LinkPairs
from sceneproof.collision.query import PairQuery
from sceneproof.collision.snapshot import Snapshot
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.body import Body, Piece
from sceneproof.geometry.boxes import box_gaps
from sceneproof.geometry.kernels.vectors import ZERO, Vector
from sceneproof.geometry.overlap import (
    exit_directions,
    interpenetrate,
    penetration,
    separating_moves,
    shrink_depths,
)
from sceneproof.geometry.tolerances import DISTANCE_PRECISION, FAR, ROUNDOFF, SLACK, TOUCH
from sceneproof.scene.joining import join
from sceneproof.scene.layout import Part

WORK_FOR_A_PROOF = 120_000_000
WORK_FOR_THE_WORST = 20_000_000
"""In the kernel's unit. The second is spent on `measured`, once the verdict is certain."""
MEETING = SLACK / 10, SLACK / 100
"""Surfaces nearer than the first may meet, and those beyond the second do not."""

_CONTACT_WORK, _CONTACT_WORK_A_TRIANGLE = 30_000, 10
_SAMPLES, _POSES_OF_A_CONTACT = 128, 3
_DEPTHS_OF_A_CLASH, _DEPTHS_OF_ALL, _TRIANGLES_A_DEPTH = 24, 120, 5000
"""How often depth is searched for. Meshes count once more for each so many triangles."""
_QUICK_DEPTH = 0.04
"""What a depth counts that separating axes give."""


@dataclass(frozen=True, eq=False)
class PiecePair:
    """A piece of a subject and one of a target, in the delivered pose."""

    key: tuple[int, int, bool]
    """The subject, the target, and whether only a doubtful filter excuses the two."""
    parts: tuple[Part, Part]
    pieces: tuple[Piece, Piece]
    bodies: tuple[str, str]
    space: JointSpace

    @cached_property
    def _order(self) -> tuple[int, int]:
        """The kernel's a and b. Bounds are tighter if the one on the longer chain moves."""
        mine, theirs = (len(self.space.route(body)) for body in self.bodies)
        return (0, 1) if mine >= theirs else (1, 0)

    @cached_property
    def route(self) -> Route:
        return self.space.route(*(self.bodies[side] for side in self._order))

    @cached_property
    def _table(self) -> Floats:
        return self.space.table(self.route)

    @property
    def triangles(self) -> int:
        return sum(len(piece.mesh.triangles) for piece in self.pieces)

    def posed(self, values: Floats) -> tuple[Piece, Piece]:
        """In the world."""
        sides = zip(self.pieces, map(self.space.route, self.bodies), strict=True)
        one, other = (self.space.moved(piece, route, values) for piece, route in sides)
        return one, other

    def search(
        self, box: tuple[Floats, Floats] | None = None, shrink: float = 0.0, shift: Vector = ZERO
    ) -> BoxSearch:
        a, b = (self.pieces[x].shrunk(shrink) if shrink else self.pieces[x] for x in self._order)
        centres, half = box or self.space.box(self.route)
        return (WristSearch if half.any() else BoxSearch)(a, b, self._table, centres, half, shift)

    def meeting(self, poses: Floats, shrink: float = 0.0, shift: Vector = ZERO) -> Iterator[Floats]:
        """Those of the poses in which they meet."""
        search = self.search((poses, np.zeros(poses.shape[-1])), shrink, shift)
        while not search.is_done:
            if search.take_turn(*MEETING):
                yield search.pop()

    def parting(self, poses: Floats, tolerance: float) -> tuple[float, Vector] | None:
        """A shrink or a shift that parts them in the first pose, and in most of the others."""
        a, b = (self.pieces[side] for side in self._order)
        posed = [self.space.moved(a, self.route, values) for values in poses]

        def ways(directions: Iterable[Floats]) -> list[tuple[float, Vector]]:
            shifts = (each * (tolerance + SLACK) for each in directions)
            return [(0.0, (float(x), float(y), float(z))) for x, y, z in shifts]

        def parts(way: tuple[float, Vector]) -> bool:
            return next(self.meeting(poses[0], *way), None) is None

        moves = (separating_moves(each, b) for each in posed)
        likely = ways(rows[rows[:, 3].argmin(), :3] for rows in moves if len(rows))
        likely += [(depth, ZERO) for depth in shrink_depths(tolerance)]
        if found := [*filter(parts, likely)]:
            return min(found, key=lambda way: len([*self.meeting(poses, *way)]))
        return next(filter(parts, ways(exit_directions(posed[0], b, TOUCH, corners=True))), None)


class PoseFault(NamedTuple):
    pair: PiecePair
    values: Floats | None
    """None if no such pose was found, but none could be ruled out."""


_Task = tuple[PiecePair, BoxSearch]


class PoseQuery:
    """At the start of the query's span. A subject is never tested against its own parts."""

    def __init__(self, query: PairQuery, space: JointSpace, error: float) -> None:
        self.query, self.space, self._error = query, space, error
        parts = [part for group in (*query.subjects, *query.targets) for part in group]
        self.links = LinkPairs(space.posing, parts)
        self.is_worst = True
        """False once the work ran out before a distance was proved to be the least."""
        self._sides = self._by_route(query.subjects), self._by_route(query.targets)
        self._pairs: dict[Hashable, PiecePair] = {}
        self._depths_left, self._leeway = _DEPTHS_OF_ALL, cache(partial(leeway_of, query))
        self._spread = np.random.default_rng(0).uniform(-1, 1, (16, len(space.joints)))

    def _by_route(self, groups: Sequence[Sequence[Part]]) -> list[tuple[str, list[int], Snapshot]]:
        """What moves as one: any of its bodies, the groups that it has parts of, and those."""
        time, space = self.query.span.start, self.space
        found: dict[Route, tuple[str, dict[int, list[Part]]]] = {}
        for number, parts in enumerate(groups):
            for part in (part for part in parts if part.shown.at(time)):
                body = space.posing.carrier(part)
                members = found.setdefault(space.route(body), (body, {}))[1]
                members.setdefault(number, []).append(part)
        subject_of = self.query.subject_of
        return [
            (body, [*own], Snapshot(join([*own.values()], time, subject_of), time, self._error))
            for body, own in found.values()
        ]

    def pairs(self, reach: float) -> list[PiecePair]:
        """Those that may come within reach of each other, the nearest first."""
        found: list[tuple[float, PiecePair]] = []
        for body, subjects, mine in self._sides[0]:
            for other, targets, theirs in self._sides[1]:
                swept = self.space.swept(self.space.route(body, other), mine.boxes)
                ones, others = theirs.tree.near(swept, reach)
                back = self.space.swept(self.space.route(other, body), theirs.boxes)
                owners = (
                    np.take(subjects, mine.owners[ones]),
                    np.take(targets, theirs.owners[others]),
                )
                kept = (box_gaps(mine.boxes[ones], back[others]) <= reach) & self.query.once(
                    *owners
                )
                gaps = box_gaps(mine.boxes[ones], theirs.boxes[others])
                rows = (each[kept].tolist() for each in (gaps, ones, others, *owners))
                for gap, i, j, subject, target in zip(*rows, strict=True):
                    parts = mine.parts[i], theirs.parts[j]
                    if self.query.subject_of.get(parts[1]) == subject or self.links.excuses(*parts):
                        continue
                    if (name := (mine, i, theirs, j)) not in self._pairs:
                        key = subject, target, self.links.is_filtered(*parts)
                        pieces = mine.body([i]).pieces[0], theirs.body([j]).pieces[0]
                        self._pairs[name] = PiecePair(key, parts, pieces, (body, other), self.space)
                    found.append((gap, self._pairs[name]))
        return [pair for _, pair in sorted(found, key=lambda each: each[0])]

    def nearer_than(self, limit: float, datum: float = 0.0) -> list[PoseFault]:
        """For each subject and target that come nearer than the limit, their nearest pose."""
        pairs = self.pairs(limit)
        tasks = [(pair, pair.search()) for pair in pairs]
        faults = self._decide(
            tasks, (limit, limit - ROUNDOFF), lambda task, values, _: PoseFault(task[0], values)
        )
        work = WORK_FOR_THE_WORST // max(len(faults), 1)
        for index, (pair, values) in enumerate(faults):
            if values is not None:
                alike = [each for each in pairs if each.key == pair.key]
                distance, nearest = self._least(alike, limit, datum, work)
                faults[index] = nearest or faults[index]
                if nearest and distance <= TOUCH:
                    faults[index] = self._deepest(nearest, alike, 0.0)
        return faults

    def nearest(self, reach: float, datum: float = 0.0, most: float = FAR) -> PoseFault | None:
        """The nearest pose of all, if it is under `most`. None is nearer than `reach`."""
        while not (pairs := self.pairs(reach := min(2.5 * reach, most))) and reach < most:
            pass
        distance, found = self._least(pairs, most, datum, WORK_FOR_THE_WORST)
        known = set(pairs)
        if distance > reach and (more := [x for x in self.pairs(distance) if x not in known]):
            return self._least(more, distance, datum, WORK_FOR_THE_WORST)[1] or found
        return found

    def _least(
        self, pairs: list[PiecePair], below: float, datum: float, work: int
    ) -> tuple[float, PoseFault | None]:
        number, best, is_proved = least_distance([x.search() for x in pairs], below, datum, work)
        self.is_worst &= is_proved
        return (best.distance, PoseFault(pairs[number], best.values)) if best else (below, None)

    def allowed(self, pair: PiecePair, tolerance: float, shrinks: bool) -> float:
        """If the tolerance `shrinks`, a thin thing may sink only half its thickness."""
        sides = zip(pair.key[:2], (False, True), strict=True)
        return min(self._leeway(tolerance, *side) for side in sides) if shrinks else tolerance

    def clashes(self, widest: float, shrinks: bool = False) -> list[PoseFault]:
        """For each subject and target that run into each other, the deepest pose found.

        They are apart while their shrunk surfaces are. Where those meet in mere contact, each half
        of the box goes on with the shift or the shrink that parts them there.
        """

        def confirm(task: _Task, values: Floats, waiting: deque[_Task]) -> PoseFault | None:
            pair, search = task
            tolerance = self.allowed(pair, widest, shrinks)
            centre, half = search.abandon()
            spread = pair.meeting(centre + half * self._spread) if half.any() else iter(())
            poses = np.array([values, *islice(spread, _POSES_OF_A_CONTACT)])
            for each in poses:
                search.work += _CONTACT_WORK + _CONTACT_WORK_A_TRIANGLE * pair.triangles
                if interpenetrate(*pair.posed(each), tolerance):
                    return PoseFault(pair, each)
            if not half.any():
                return None
            if (way := pair.parting(poses, tolerance)) is None:
                return PoseFault(pair, None)
            longest = np.argmax(half / np.maximum(self.space.high - self.space.low, ROUNDOFF))
            step = half / 2 * (np.arange(len(half)) == longest)
            waiting += [(pair, pair.search((centre + x, half - step), *way)) for x in (step, -step)]
            return None

        pairs = self.pairs(SLACK)
        allowed = {pair: self.allowed(pair, widest, shrinks) for pair in pairs}
        # Copies in one place clash even if they are thin, so what stays together is not shrunk.
        depths = {x: shrink_depths(allowed[x])[0] if x.route else 0.0 for x in pairs}
        tasks = [(pair, pair.search(shrink=depth)) for pair, depth in depths.items()]
        return [
            self._deepest(each, [x for x in pairs if x.key == each.pair.key], allowed[each.pair])
            for each in self._decide(tasks, MEETING, confirm)
        ]

    def _decide(
        self,
        tasks: list[_Task],
        limits: tuple[float, float],
        confirm: Callable[[_Task, Floats, deque[_Task]], PoseFault | None],
    ) -> list[PoseFault]:
        """The searches take turns, so that one which cannot end hides no fault in another."""
        waiting, work = deque(tasks), WORK_FOR_A_PROOF + _CONTACT_WORK * len(tasks)
        faults: dict[Hashable, PoseFault] = {}
        unproved: list[PiecePair] = []
        while waiting and work > 0:
            pair, search = task = waiting.popleft()
            if pair.key in faults:
                continue
            found = search.take_turn(*limits)
            if found and (fault := confirm(task, found.values, waiting)):
                if fault.values is None:
                    unproved.append(pair)
                else:
                    faults[pair.key] = fault
            work -= search.work
            if not search.is_done:
                waiting.append(task)
        for pair in (*unproved, *(pair for pair, _ in waiting)):
            faults.setdefault(pair.key, PoseFault(pair, None))
        return list(faults.values())

    def _deepest(self, fault: PoseFault, pairs: list[PiecePair], tolerance: float) -> PoseFault:
        """The best of a spread of poses, and then a climb from it, one joint at a time."""
        if fault.values is None:
            return fault
        allowance = min(_DEPTHS_OF_A_CLASH, max(self._depths_left // 4, 0))
        left, best, deepest = float(allowance), fault, -math.inf

        def is_deeper(pair: PiecePair, values: Floats) -> bool:
            nonlocal left, best, deepest
            one, other = pair.posed(values)
            weight, needed = 1 + pair.triangles / _TRIANGLES_A_DEPTH, deepest + 10 * SLACK
            left -= _QUICK_DEPTH * weight
            if separating_moves(one, other)[:, 3].min(initial=math.inf) <= needed:
                return False
            left -= 0 if one.convex and other.convex else weight
            overlap = penetration(Body([one]), Body([other]), tolerance)
            if overlap is None or overlap.depth <= needed:
                return False
            best, deepest = PoseFault(pair, values), overlap.depth
            return True

        if left:
            is_deeper(fault.pair, fault.values)
            spreads = deque((x, x.meeting(self.space.samples(x.route, _SAMPLES))) for x in pairs)
            while spreads and left > allowance / 2:
                pair, poses = spreads.popleft()
                if (values := next(poses, None)) is not None:
                    is_deeper(pair, values)
                    spreads += [(pair, poses)] * bool(pair.route)
        steps = np.diag(self.space.box(best.pair.route)[1] / 8)
        steps = np.concatenate([steps, -steps])[np.tile(steps.any(axis=1), 2)]
        while left > 0 and np.abs(steps).max(initial=0.0) > DISTANCE_PRECISION:
            tried = (np.asarray(best.values) + steps).clip(self.space.low, self.space.high)
            if not any(is_deeper(best.pair, values) for values in tried if left > 0):
                steps = steps / 2
        self._depths_left -= math.ceil(allowance - left)
        return best
