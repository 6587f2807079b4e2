"""Chains of joined pipes that must exist, or must not."""

import math
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Annotated, Literal

from pydantic import Field

from sceneproof.basics import wording
from sceneproof.checks.base import Check, Effect, ToleranceCheck, all_of
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Measurement, Settled, undecided
from sceneproof.checks.pairing import Pairing
from sceneproof.checks.parameters import MILLIMETRE, Length, Selector, within
from sceneproof.checks.proof import Sample
from sceneproof.checks.space.pipe_network import PipeNetwork, Route
from sceneproof.checks.space.route_graph import RouteGraph
from sceneproof.checks.space.together import SnapshotCheck
from sceneproof.collision.contact_graph import MinimaxTree
from sceneproof.collision.query import tessellation_error
from sceneproof.geometry.motion.timeline import Span
from sceneproof.geometry.tolerances import SLACK
from sceneproof.scene.layout import Part
from sceneproof.scene.selection import Subject

_SETTLE = (
    "bring an end squarely to it, name equipment in `through`, or say `joined: contact` if "
    "touching is enough"
)


@dataclass
class _Moment:
    """The contacts at one time, and the joints among them, which are found only if needed."""

    graph: RouteGraph
    stops: list[set[int]]
    when: str
    find_joints: Callable[[], PipeNetwork]

    @cached_property
    def network(self) -> PipeNetwork:
        return self.find_joints()


class _RouteCheck(SnapshotCheck, ToleranceCheck):
    measures = "the largest gap of the chain whose largest gap is least"

    via: Selector
    """What a chain may be made of: pipes, ducts, trays and their fittings."""
    tolerance: Length = MILLIMETRE
    """The widest gap that counts as touching."""
    joined: Literal["ends", "contact"] = "ends"
    """With `ends`, a joint needs the end of a pipe: against another end, in a side as a tee, or at
    equipment. With `contact`, any touch will do, as for an earth strap."""
    circuits: Annotated[list[Selector], Field(min_length=2)] | None = None
    """Each entry names the nozzles of one circuit of some equipment, like one side of a heat
    exchanger. A chain leaves that equipment by the circuit that it entered."""

    def validate_parameters(self) -> None:
        if self.circuits and self.joined == "contact":
            raise ValueError("`circuits` has no effect with `joined: contact`")

    @abstractmethod
    def measure_chain(self, node: int, found: MinimaxTree, moment: _Moment) -> Sample:
        """Judges the subject `node`, given its best chain of contacts."""

    @property
    def reach(self) -> float:
        return self.tolerance + SLACK

    def barred(self, job: Job) -> list[Subject]:
        """What a chain may not pass through."""
        return []

    def stops(self, job: Job) -> list[list[Subject]]:
        """The equipment that a chain has to pass, in order."""
        return []

    def _links(self, job: Job) -> list[Subject]:
        stops = [each for stop in self.stops(job) for each in stop]
        links = stops + job.select(self.via, self.hidden == "include").subjects
        return list({each.path: each for each in links}.values())

    def involved(self, pairing: Pairing, job: Job) -> list[Subject]:
        return super().involved(pairing, job) + self._links(job)

    def compare(self, pairing: Pairing, job: Job) -> Iterable[Measurement]:
        all_of(self.choose(self.via, job), job)
        circuits = self._circuits(job)
        idle = set(circuits)
        for each in self.involved(pairing, job):
            if len({circuits[part] for part in each.parts if part in circuits}) > 1:
                idle.difference_update(each.parts)
        if idle:
            message = (
                "is named in `circuits`, but is no part of an item with two of them; "
                "name the whole equipment in `via`, and nozzles for each of its circuits"
            )
            raise Settled(undecided(min(part.name for part in idle), "idle-circuit", message))
        return super().compare(pairing, job)

    def _circuits(self, job: Job) -> dict[Part, int]:
        found: dict[Part, int] = {}
        for number, expression in enumerate(self.circuits or ()):
            for part in (x for each in marked(self, expression, job) for x in each.parts):
                if found.setdefault(part, number) != number:
                    message = "is in two of the `circuits`; name it in one"
                    raise Settled(undecided(part.name, "shared-circuit", message))
        return found

    def compare_at(
        self, pairing: Pairing, time: float, names: Collection[str], job: Job
    ) -> Iterable[Sample]:
        barred = {part for each in self.barred(job) for part in each.parts}
        error = tessellation_error(self.tolerance)
        graph = RouteGraph(pairing, self._links(job), barred, time, error, not self.needs_some)
        stops = [{each.path for each in stop} for stop in self.stops(job)]
        nodes = [{n for n in graph.links if graph.names[n] in stop} for stop in stops]
        pipes = graph.named_as_links.difference(*nodes)
        joints = partial(PipeNetwork, graph, pipes, self.reach, self._circuits(job))
        moment = _Moment(graph, nodes, job.when(time), joints)
        for node, reach in graph.reaches(self.reach):
            if graph.names[node] in names:
                found, lasts = self.measure_chain(node, reach, moment)
                yield Sample(replace(found, subject=graph.names[node], time=time), lasts)


def marked(check: Check, expression: str, job: Job) -> list[Subject]:
    """A selection that only marks some of what the check measures."""
    selection = job.context.select(job.scene, expression, job.span, check.hidden == "include")
    return all_of(selection, job)


class Connected(_RouteCheck):
    """A chain of joined `via` subjects leads from each subject to a target.

    Pipes that only touch are not joined, and those that run into each other are in doubt. The chain
    is UNKNOWN if it needs those, a link that falls apart in itself, an end that is off centre, or a
    touch on a shape with no clear ends.
    """

    kind = "connected"
    example = "select: /World/Pump, target: /World/Tank, via: /World/Pipe_*"

    through: Annotated[list[Selector], Field(min_length=1)] | None = None
    """Equipment that the chain enters and leaves, in this order. Of an entry's matches, one will
    do."""

    def validate_parameters(self) -> None:
        super().validate_parameters()
        if self.through and self.joined == "contact":
            raise ValueError("`through` follows joints, so leave out `joined: contact`")

    def sentence(self) -> str:
        joined = f"{self.select} is connected to {self.target} by {self.via}"
        through = f", through {', then '.join(self.through)}" if self.through else ""
        return f"{joined}{through}, with no gap over {self.allowed}"

    def more_geometry(self) -> Effect:
        return "helps"

    def stops(self, job: Job) -> list[list[Subject]]:
        return [all_of(self.choose(each, job), job) for each in self.through or ()]

    def measure_chain(self, node: int, found: MinimaxTree, moment: _Moment) -> Sample:
        graph, when = moment.graph, moment.when
        if not (chain := found.path(node)):
            message = f"is connected to nothing{when}: no target is shown"
            return Sample(Measurement(False, None, message, code="no-target"))
        largest, target = found.largest_gaps[node], graph.names[chain[-1][1].parent]
        follows_ends = self.joined == "ends"
        if not within(largest, self.tolerance):
            here, link = max(chain, key=lambda step: step[1].gap)
            holds, code, gap = False, "cut-off", graph.contacts.closest_points(link)
            breaks = sum(not within(each.gap, self.tolerance) for _, each in chain)
            message = (
                f"is cut off from {target}{when}: {wording.length(largest)} lie between "
                f"{graph.names[here]} and {graph.names[link.parent]}"
            ) + (f", the widest of {breaks} gaps" if breaks > 1 else "")
        elif follows_ends and (route := self._route(node, moment, moment.stops, True)):
            lasts = partial(moment.network.stay_joined, route)
            return Sample(Measurement(True, max(each.gap for each in route)), lasts)
        elif broken := graph.inner_break(chain, self.reach):
            # The subjects do touch, as was asked, but nobody would call that connected.
            (here, gap), holds, code = broken, None, "broken-link"
            message = (
                f"reaches {target}{when} only if {graph.names[here]} counts as one link, and "
                f"that has a gap of {wording.length(gap.distance)} in it; close the gap, or name "
                "its parts in `via` to have it judged"
            )
        elif follows_ends:
            return Sample(replace(self._unjoined(node, target, moment), other=target))
        else:
            return Sample(
                Measurement(True, largest), partial(graph.stays_joined, chain, self.reach)
            )
        place, ends = (gap.on_a + gap.on_b) / 2, (gap.on_a, gap.on_b)
        return Sample(
            Measurement(holds, largest, message, code=code, place=place, segment=ends, other=target)
        )

    def _route(self, node: int, moment: _Moment, stops: list[set[int]], sure: bool) -> Route:
        ends = set(moment.graph.targets_of(node))
        return moment.network.route(node, [*stops, ends], sure, needs_pipe=not stops)

    def _unjoined(self, node: int, target: str, moment: _Moment) -> Measurement:
        network, when = moment.network, moment.when
        if route := self._route(node, moment, moment.stops, False):
            joint = next(each for each in route if each.doubt)
            message = f"reaches {target}{when} only if {network.supposing(joint)}; {_SETTLE}"
            return Measurement(None, None, message, code="unsure-joint", place=joint.point)
        if self.through and (route := self._route(node, moment, [], False)):
            wanted, way = ", then ".join(self.through), network.names_along(route)
            message = (
                f"reaches {target}{when}, but not through {wanted}: its way leads "
                f"{way}; pipe it into and out of each of those in turn"
            )
            return Measurement(False, None, message, code="wrong-order", place=route[0].point)
        if touch := network.first_touch(node, set(moment.graph.targets_of(node))):
            one, other = network.names_at(touch)
            message = (
                f"is not joined to {target}{when}: {one} touches {other}, but no end of a pipe "
                "leads from one into the other; bring an end to it"
            )
            return Measurement(False, None, message, code="not-joined", place=touch.point)
        apart = "by one circuit" if self.circuits else f"by {self.via}"
        message = f"is not joined to {target}{when} {apart}; run a pipe between them"
        return Measurement(False, None, message, code="not-joined")


class NoRoute(_RouteCheck):
    """No chain of joined `via` subjects leads from a subject to a target, but past `unless`.

    Pipes that only touch are not joined. It is UNKNOWN if pipes that run into each other, an end
    that is off centre, or a touch on a shape with no clear ends would complete a chain.
    """

    kind, needs_some = "no_route", False
    example = "select: /World/Raw, target: /World/Filler, via: /World/Pipe_*"

    unless: Selector | None = None
    """What every chain has to pass through: a pasteuriser, a filter, a check valve."""

    def sentence(self) -> str:
        unless = f", except through {self.unless}" if self.unless else ""
        return f"No chain of {self.via} leads from {self.select} to {self.target}{unless}"

    def wanted(self) -> str:
        return f"more than {self.allowed}"

    def more_geometry(self) -> Effect:
        return "harms"

    def barred(self, job: Job) -> list[Subject]:
        if self.unless is None:
            return []
        return all_of(job.select(self.unless, self.hidden == "include"), job)

    def measure_chain(self, node: int, found: MinimaxTree, moment: _Moment) -> Sample:
        graph, lasts = moment.graph, partial(self._stays_apart, node, moment)
        if not (chain := found.path(node)):
            return Sample(Measurement(True, badness=-math.inf), lasts)
        largest, target = found.largest_gaps[node], graph.names[chain[-1][1].parent]
        holds: bool | None = not within(largest, self.tolerance)
        way = f"through {graph.route(chain)}" if chain[1:] else "directly"
        place = graph.contacts.closest_points(chain[len(chain) // 2][1]).on_a
        code, remedy = "forbidden-route", "; break that route"
        if not holds and self.joined == "ends":
            network, ends = moment.network, [set(graph.targets_of(node))]
            if not (route := network.route(node, ends, True) or network.route(node, ends, False)):
                return Sample(Measurement(True, badness=-self.reach), lasts)
            largest, target = max(each.gap for each in route), network.names_at(route[-1])[1]
            way, place = network.names_along(route), route[len(route) // 2].point
            if joint := next((each for each in route if each.doubt), None):
                holds, code, place = None, "unsure-joint", joint.point
                remedy = f", if {network.supposing(joint)}; move those apart"
        unless = f" without passing {self.unless}" if self.unless else ""
        message = f"reaches {target}{unless}{moment.when}, {way}{remedy}"
        found_now = Measurement(
            holds, largest, message, -largest, code=code, place=place, other=target
        )
        return Sample(found_now, lasts)

    def _stays_apart(self, node: int, moment: _Moment, span: Span) -> bool:
        graph = moment.graph
        if not graph.may_be_reached(node, self.reach, span):
            return True
        if self.joined == "contact" or graph.switches(span):
            return False
        return not moment.network.may_reach(node, set(graph.targets_of(node)), span)
