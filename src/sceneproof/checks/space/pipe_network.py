"""The joints among pipes and equipment at one moment, the routes along them, and how they last."""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from sceneproof.basics import wording
from sceneproof.checks.space.route_graph import RouteGraph, keep_within, meetings
from sceneproof.collision.movement import stays_within, switches
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import BoxTree
from sceneproof.geometry.distance import islands_of, nearest
from sceneproof.geometry.motion.timeline import Span
from sceneproof.geometry.pipes.joints import PipeShell, Seat
from sceneproof.scene.layout import Part
from sceneproof.scene.material_points import point_of
from sceneproof.scene.solids import members_of

_WHOLE = -1
_ALIKE = 2
"""An end of equipment is a nozzle if it is at most so many times as wide as what it meets."""


class Station(NamedTuple):
    """What a route passes in one step: a shell of a pipe, or equipment, or one circuit of that."""

    node: int
    shell: int = _WHOLE
    circuit: int = _WHOLE

    @property
    def is_pipe(self) -> bool:
        return self.shell != _WHOLE


@dataclass(frozen=True, eq=False)
class PipeJoint:
    """From the first of two shells to the second."""

    shells: tuple[int, int]
    stations: tuple[Station, Station]
    point: Floats
    gap: float
    seats: tuple[tuple[int, Seat], ...] = ()
    """The ends that make it, each with its own shell."""
    doubt: str = ""
    """Why it may be no joint."""

    def reversed(self) -> "PipeJoint":
        return replace(self, shells=self.shells[::-1], stations=self.stations[::-1])


Route = list[PipeJoint]


class PipeNetwork:
    """Each shell of a pipe stands alone, so how pipes are grouped into prims joins nothing."""

    def __init__(
        self,
        graph: RouteGraph,
        pipes: Collection[int],
        reach: float,
        circuits: Mapping[Part, int] | None = None,
    ) -> None:
        """`pipes` are nodes of the graph. The others are equipment, as is any with `circuits`."""
        self._graph, self._reach, self._snapshot = graph, reach, graph.contacts.snapshot
        self.shells: list[PipeShell] = []
        self.stations: list[Station] = []
        """Of each shell."""
        self._part_of: list[int] = []
        self._in_part: list[list[Station]] = []
        self._divide(set(pipes), circuits or {})
        self.joints: dict[Station, list[PipeJoint]] = defaultdict(list)
        self._touches: list[PipeJoint] = []
        """Contacts that are no joints."""
        self._shifts: dict[Span, set[tuple[Station, Station]]] = {}
        boxes = np.array([shell.piece.box for shell in self.shells]).reshape(-1, 2, 3)
        for one, other in np.transpose(BoxTree(boxes).near(boxes, reach)).tolist():
            if one < other:
                self._join(one, other)
        self._doubt_crossings()
        self._doubt_circuits()

    def _divide(self, pipes: set[int], circuits: Mapping[Part, int]) -> None:
        snapshot, owners = self._snapshot, self._snapshot.owners
        numbers = [max(circuits.get(x, _WHOLE) for x in members_of(p)) for p in snapshot.parts]
        self._divided = set(owners[np.array(numbers) != _WHOLE].tolist())
        ones, others = snapshot.tree.near(snapshot.boxes, self._reach)
        exposed = set(ones[owners[ones] != owners[others]].tolist())
        for index, node in enumerate(owners.tolist()):
            is_pipe = node in pipes and node not in self._divided
            whole, first = Station(node, circuit=numbers[index]), len(self.shells)
            for piece in islands_of(snapshot.body([index] * (is_pipe or index in exposed))).pieces:
                self.stations.append(Station(node, len(self.shells)) if is_pipe else whole)
                self.shells.append(PipeShell(piece))
                self._part_of.append(index)
            self._in_part.append(self.stations[first:] if is_pipe else [whole])

    def is_pipe(self, shell: int) -> bool:
        return self.stations[shell].is_pipe

    def parts_of(self, shell: int) -> list[Part]:
        return list(members_of(self._snapshot.parts[self._part_of[shell]]))

    def _join(self, one: int, other: int) -> None:
        pair, stations = (one, other), (self.stations[one], self.stations[other])
        is_within = stations[0].node == stations[1].node
        if is_within and not self.is_pipe(one):
            return
        if not (touch := nearest(self.shells[one].body, self.shells[other].body, self._reach)):
            return
        joint = PipeJoint(pair, stations, touch.on_a, touch.distance)
        seats = [*self._seats(one, other), *self._seats(other, one)]
        vague = [x for x in pair if self.is_pipe(x) and not self.shells[x].has_plain_ends]
        if sure := tuple(each for each in seats if each[1].is_sure):
            best = min((seat for _, seat in sure), key=lambda seat: (seat.gap, seat.end.reach))
            joint = replace(joint, point=best.end.centre, gap=max(best.gap, joint.gap), seats=sure)
        elif is_within and vague[1:]:
            pass  # The blocks of one fitting.
        elif seats:
            joint = replace(joint, seats=tuple(seats), doubt="an end there is off centre")
        elif vague:
            name = self.parts_of(vague[0])[0].name
            joint = replace(joint, doubt=f"the ends of {name} cannot be told from its shape")
        elif is_within and not any(self.shells[each].is_slender for each in pair):
            joint = replace(joint, doubt="they touch, but not at an end")
        else:
            self._touches += (joint, joint.reversed())
            return
        self._add(joint)

    def _add(self, joint: PipeJoint) -> None:
        self.joints[joint.stations[0]].append(joint)
        self.joints[joint.stations[1]].append(joint.reversed())

    def _seats(self, one: int, other: int) -> Iterator[tuple[int, Seat]]:
        """The ends of one shell that meet the other. Of equipment, only a nozzle's end counts."""
        mine, theirs = self.shells[one], self.shells[other]
        for end in mine.ends:
            if self.is_pipe(one):
                counts = True
            elif self.is_pipe(other):
                counts = mine.is_slender and end.reach <= _ALIKE * theirs.reach
            else:
                counts = end.is_round
            if counts and (seat := theirs.seat_of(end, self._reach)):
                mate = seat.mate
                fits = mate and mate.is_round and 1 / _ALIKE <= mate.reach / end.reach <= _ALIKE
                if fits or self.is_pipe(one) or self.is_pipe(other):
                    yield one, seat

    def _doubt_crossings(self) -> None:
        """A pipe that runs through equipment, or into another pipe, may open into it."""
        joined = {(x.node, y.stations[1].node) for x in self.joints for y in self.joints[x]}
        for touch in self._touches:
            (one, other), (pipe, item) = touch.stations, (self.shells[x] for x in touch.shells)
            passes = one.is_pipe and not other.is_pipe and (one.node, other.node) not in joined
            if passes and pipe.is_slender and pipe.runs_through(item):
                self._add(replace(touch, doubt="it runs through that, and does not end there"))
            elif one.is_pipe and other.is_pipe and one < other and pipe.cuts_into(item):
                self._add(replace(touch, doubt="they run into each other, and neither ends there"))

    def all_joints(self) -> list[PipeJoint]:
        """Each of them once."""
        return [x for each in self.joints.values() for x in each if x.shells[0] < x.shells[1]]

    def _doubt_circuits(self) -> None:
        """A pipe that ends on the body of equipment with circuits may belong to any of them."""
        for node in self._divided:
            circuits = self.stations_of([node]) - {Station(node)}
            served = {x.stations[1].node for each in circuits for x in self.joints[each]}
            doubt = f"it ends at none of the `circuits` of {self._graph.names[node]}"
            for joint, circuit in product(self.joints[Station(node)], circuits):
                if joint.stations[1].node not in served:
                    self._add(replace(joint, stations=(circuit, joint.stations[1]), doubt=doubt))

    def stations_of(self, nodes: Iterable[int]) -> set[Station]:
        members = self._snapshot.members
        return {each for node in nodes for index in members(node) for each in self._in_part[index]}

    def _is_passable(self, station: Station) -> bool:
        is_body = station.node in self._divided and station.circuit == _WHOLE
        return station.node in self._graph.links and not is_body

    def spread(
        self, starts: Iterable[Station], passes: Callable[[Station], bool], sure: bool
    ) -> dict[Station, PipeJoint | None]:
        """Breadth first: each station that is reached, with the joint that leads to it."""
        found: dict[Station, PipeJoint | None] = dict.fromkeys(sorted(starts))
        waiting = deque(found)
        while waiting:
            for joint in self.joints[waiting.popleft()]:
                if (station := joint.stations[1]) not in found and not (sure and joint.doubt):
                    found[station] = joint
                    if passes(station):
                        waiting.append(station)
        return found

    def route(
        self, node: int, stops: list[set[int]], sure: bool, needs_pipe: bool = False
    ) -> Route:
        """From a node through one node of each stop in turn, using nothing twice. Empty if none."""
        halts = set[int]().union(*stops)

        def legs(starts: set[Station], stops: list[set[int]], used: set[Station]) -> Route:
            def passes(station: Station) -> bool:
                is_free = station not in used and station.node not in halts
                return is_free and self._is_passable(station)

            found = self.spread(starts, passes, sure)
            for last in (x for at in found if at in starts or passes(at) for x in self.joints[at]):
                before, goal = last.stations
                if goal.node not in stops[0] or goal in used or (sure and last.doubt):
                    continue
                leg = [*way_to(before, found), last]
                if not stops[1:]:
                    if leg[1:] or not needs_pipe or any(map(self.is_pipe, last.shells)):
                        return leg
                elif self._is_passable(goal) and (
                    rest := legs({goal}, stops[1:], used | {x.stations[1] for x in leg})
                ):
                    return leg + rest
            return []

        starts = self.stations_of([node])
        return legs(starts, stops, starts)

    def first_touch(self, node: int, targets: set[int]) -> PipeJoint | None:
        """A contact that would lead on from a node if it were a joint. Best, one to the targets."""
        sides = [
            {x for x in self.spread(starts, self._is_passable, False) if self._is_passable(x)}
            | starts
            for starts in map(self.stations_of, ([node], targets))
        ]
        leaving = (x for x in self._touches if x.stations[0] in sides[0])
        leaving = (x for x in leaving if x.stations[1] not in sides[0])
        return max(leaving, key=lambda x: x.stations[1] in sides[1], default=None)

    def names_at(self, joint: PipeJoint) -> list[str]:
        """Of the two subjects, or of the two parts within one."""
        if joint.stations[0].node == joint.stations[1].node:
            return [self.parts_of(shell)[0].name for shell in joint.shells]
        return [self._graph.names[station.node] for station in joint.stations]

    def names_along(self, route: Route) -> str:
        """`through A, B and C`, or `directly`."""
        nodes = dict.fromkeys(joint.stations[1].node for joint in route[:-1])
        names = [self._graph.names[node] for node in nodes]
        return f"through {wording.listing(names, most=6)}" if names else "directly"

    def supposing(self, joint: PipeJoint) -> str:
        one, other = self.names_at(joint)
        return f"{one} is joined to {other}, but {joint.doubt}"

    def stay_joined(self, joints: Iterable[PipeJoint], span: Span) -> bool:
        return all(self._lasts(joint, span) for joint in joints)

    def _lasts(self, joint: PipeJoint, span: Span) -> bool:
        sides = {shell: self.parts_of(shell) for shell in joint.shells}
        parts = [part for side in sides.values() for part in side]
        spare = min([self._reach - joint.gap, *(seat.play for _, seat in joint.seats)])
        if switches(parts, span):
            return False
        if stays_within(parts, span, spare / 2, "rigid"):
            return True
        # A swivel, a slide or a hose keeps its joint while the middle of its end stays seated.
        time, error = self._snapshot.time, self._snapshot.error
        for shell, seat in joint.seats:
            theirs = sides[sum(joint.shells) - shell]
            middle = point_of(sides[shell], seat.end.centre, seat.end.rim, time, error)
            partners = [theirs]
            if seat.mate:
                partners.append([point_of(theirs, seat.mate.centre, seat.mate.rim, time, error)])
            reach = min(self._reach, seat.play)
            if any(keep_within([[middle], each], reach, span, error) for each in partners):
                return True
        return False

    def shifts(self, span: Span) -> set[tuple[Station, Station]]:
        """Both ways round, the stations that may come to be joined otherwise than they are."""
        if span not in self._shifts:
            groups = [list(members_of(part)) for part in self._snapshot.parts]
            pairs: list[tuple[int, int]] = []
            if not stays_within([part for each in groups for part in each], span, 0.0, "rigid"):
                pairs += meetings(groups, self._reach, span, self._snapshot.error)
                pairs += [(i, i) for i, parts in enumerate(groups) if parts[0].shape.deforms]
            self._shifts[span] = {
                (one, other)
                for i, j in pairs
                if not stays_within(groups[i] + groups[j], span, 0.0, "rigid")
                for one, other in product(self._in_part[i], self._in_part[j])
                if one.node != other.node or one.shell != other.shell
            }
        return self._shifts[span]

    def may_reach(self, node: int, targets: set[int], span: Span) -> bool:
        """Whether the joints that may ever be made in the span lead from a node to a target."""
        starts = self.stations_of([node])
        while True:
            found = self.spread(starts, self._is_passable, False)
            passing = starts | set(filter(self._is_passable, found))
            further = {other for one, other in self.shifts(span) if one in passing}
            if any(each.node in targets for each in (*found, *further)):
                return True
            bodies = (each.node for each in further if each.circuit == each.shell == _WHOLE)
            further = set(filter(self._is_passable, further | self.stations_of(bodies))) - passing
            if not further:
                return False
            starts = passing | further


def way_to(station: Station, found: Mapping[Station, PipeJoint | None]) -> Route:
    """The joints by which a spread reached a station."""
    way = []
    while joint := found[station]:
        way.append(joint)
        station = joint.stations[0]
    return way[::-1]
