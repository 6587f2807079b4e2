"""Chains of touching things that must exist, or must not."""

import math
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

from sceneproof.basics import wording
from sceneproof.checks.base import ToleranceCheck, all_of
from sceneproof.checks.context import Job
from sceneproof.checks.doubts import unmeasured_reason
from sceneproof.checks.outcome import Measurement
from sceneproof.checks.pairing import Pairing, SampledPairCheck
from sceneproof.checks.parameters import MILLIMETRE, Length, Selector, within
from sceneproof.collision.contact_graph import ContactEdge, ContactGraph, MinimaxTree
from sceneproof.collision.query import tessellation_error
from sceneproof.collision.snapshot import Snapshot
from sceneproof.geometry.distance import ClosestPoints, break_between, islands_of
from sceneproof.geometry.tolerances import SLACK
from sceneproof.scene.layout import Part
from sceneproof.scene.selection import Subject


class _RouteGraph:
    """The contacts among subjects, targets and links at one moment, each of them a node.

    A part that several of them hold goes to a subject first, then to a target, then to a link.
    """

    def __init__(
        self,
        pairing: Pairing,
        links: list[Subject],
        barred: set[Part],
        time: float,
        error: float,
        partial_counts: bool,
    ) -> None:
        """If `partial_counts`, a subject that is only in part a target or a link counts as one."""
        taken: set[Part] = set()
        groups: list[list[Part]] = []
        everyone = (*pairing.subjects, *pairing.targets, *links)
        for index, each in enumerate(everyone):
            left_out = barred if index >= len(everyone) - len(links) else ()
            groups.append([p for p in each.parts_at(time) if p not in taken and p not in left_out])
            taken.update(groups[-1])
        self.names = [each.path for each in everyone]
        self.contacts = ContactGraph(Snapshot(groups, time, error))
        subjects = range(len(pairing.subjects))
        self.subjects = [node for node in subjects if groups[node]]
        targets = range(len(subjects), len(subjects) + len(pairing.targets))
        self._targets = [node for node in targets if groups[node]]
        target_parts = {part for each in pairing.targets for part in each.parts}
        link_parts = {part for each in links for part in each.parts} - barred
        counts = any if partial_counts else all
        self._also_targets = [
            n for n in self.subjects if counts(part in target_parts for part in groups[n])
        ]
        self._not_links = {
            n for n in self.subjects if not counts(p in link_parts for p in groups[n])
        }
        self._breaks: dict[tuple[int, int, int], ClosestPoints | None] = {}

    def reaches(self, reach: float) -> Iterator[tuple[int, MinimaxTree]]:
        """Each subject with the best chains from the targets other than itself."""
        plain = sorted(set(self.subjects).difference(self._also_targets))
        sources = self._targets + self._also_targets
        if plain:
            found = self.contacts.minimax_tree_to(plain, sources, reach, self._not_links)
            yield from ((node, found) for node in plain)
        for node in self._also_targets:
            others = [source for source in sources if source != node]
            yield node, self.contacts.minimax_tree_to([node], others, reach, self._not_links)

    def inner_break(
        self, chain: list[tuple[int, ContactEdge]], reach: float
    ) -> tuple[int, ClosestPoints] | None:
        """The first link of a chain that falls apart between its neighbours, and the gap in it."""
        snapshot = self.contacts.snapshot
        for (before, _), (node, leaving) in pairwise(chain):
            key = before, node, leaving.parent
            if key not in self._breaks:
                islands = islands_of(snapshot.body(snapshot.members(node)))
                self._breaks[key] = None
                if islands.pieces[1:]:
                    start, end = (snapshot.body(snapshot.members(each)) for each in key[::2])
                    self._breaks[key] = break_between(islands, start, end, reach)
            if gap := self._breaks[key]:
                return node, gap
        return None

    def route(self, chain: list[tuple[int, ContactEdge]]) -> str:
        """The names of the links between its ends."""
        return wording.listing([self.names[node] for node, _ in chain[1:]], most=6)


class _RouteCheck(SampledPairCheck, ToleranceCheck):
    measures = "the largest gap of the chain whose largest gap is least"

    via: Selector
    """What a chain may be made of."""
    tolerance: Length = MILLIMETRE
    """The widest gap that counts as touching."""

    @abstractmethod
    def measure_chain(
        self, node: int, found: MinimaxTree, graph: _RouteGraph, when: str
    ) -> Measurement:
        """Judges the best chain that was found from the subject `node`."""

    def barred(self, job: Job) -> list[Subject]:
        """What a chain may not pass through."""
        return []

    def _links(self, job: Job) -> list[Subject]:
        return job.select(self.via, self.hidden == "include").subjects

    def involved(self, pairing: Pairing, job: Job) -> list[Subject]:
        return super().involved(pairing, job) + self._links(job)

    def compare(self, pairing: Pairing, job: Job) -> Iterable[Measurement]:
        links = all_of(self.choose(self.via, job), job)
        partial = next((each for each in links if each.unmeasured), None)
        for found in super().compare(pairing, job):
            if partial and (found.holds or self.needs_some):
                message = (
                    f"may have a chain through geometry that cannot be measured: "
                    f"{unmeasured_reason(partial)}; deliver it as a sound mesh, or subtract it"
                )
                found = found.doubted("unmeasurable", message)
            yield found

    def compare_at(self, pairing: Pairing, time: float, job: Job) -> Iterable[Measurement]:
        barred = {part for each in self.barred(job) for part in each.parts}
        error = tessellation_error(self.tolerance)
        graph = _RouteGraph(pairing, self._links(job), barred, time, error, not self.needs_some)
        for node, reach in graph.reaches(self.tolerance + SLACK):
            found = self.measure_chain(node, reach, graph, job.when(time))
            yield replace(found, subject=graph.names[node], time=time)


class Connected(_RouteCheck):
    """A chain of touching `via` subjects leads from each subject to a target.

    A link that falls apart in itself, like a pipe with a length missing, makes the chain UNKNOWN.

    It follows contact, not bores: pipes that touch side by side are joined. Over an interval in
    which things move, it samples moments: it can FAIL, and is otherwise UNKNOWN.
    """

    kind = "connected"
    example = "select: /World/Pump, target: /World/Tank, via: /World/Pipe_*"

    def sentence(self) -> str:
        joined = f"{self.select} is connected to {self.target} by {self.via}"
        return f"{joined}, with no gap over {self.allowed}"

    def measure_chain(
        self, node: int, found: MinimaxTree, graph: _RouteGraph, when: str
    ) -> Measurement:
        if not (chain := found.path(node)):
            message = f"is connected to nothing{when}: no target is shown"
            return Measurement(False, None, message, code="no-target")
        largest, target = found.largest_gaps[node], graph.names[chain[-1][1].parent]
        if not within(largest, self.tolerance):
            here, link = max(chain, key=lambda step: step[1].gap)
            holds, code, gap = False, "cut-off", graph.contacts.closest_points(link)
            breaks = sum(not within(each.gap, self.tolerance) for _, each in chain)
            message = (
                f"is cut off from {target}{when}: {wording.length(largest)} lie between "
                f"{graph.names[here]} and {graph.names[link.parent]}"
            ) + (f", the widest of {breaks} gaps" if breaks > 1 else "")
        elif broken := graph.inner_break(chain, self.tolerance + SLACK):
            # The subjects do touch, as was asked, but nobody would call that connected.
            (here, gap), holds, code = broken, None, "broken-link"
            message = (
                f"reaches {target}{when} only if {graph.names[here]} counts as one link, and "
                f"that has a gap of {wording.length(gap.distance)} in it; close the gap, or name "
                "its parts in `via` to have it judged"
            )
        else:
            return Measurement(True, largest)
        place, ends = (gap.on_a + gap.on_b) / 2, (gap.on_a, gap.on_b)
        return Measurement(
            holds, largest, message, code=code, place=place, segment=ends, other=target
        )


class NoRoute(_RouteCheck):
    """No chain of touching `via` subjects leads from a subject to a target, but past `unless`.

    It follows contact, not bores: pipes that touch side by side are joined. Over an interval in
    which things move, it samples moments: it can FAIL, and is otherwise UNKNOWN.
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

    def barred(self, job: Job) -> list[Subject]:
        if self.unless is None:
            return []
        return all_of(job.select(self.unless, self.hidden == "include"), job)

    def measure_chain(
        self, node: int, found: MinimaxTree, graph: _RouteGraph, when: str
    ) -> Measurement:
        if not (chain := found.path(node)):
            return Measurement(True, badness=-math.inf)
        largest, target = found.largest_gaps[node], graph.names[chain[-1][1].parent]
        way = f"through {graph.route(chain)}" if chain[1:] else "directly"
        unless = f" without passing {self.unless}" if self.unless else ""
        gap = graph.contacts.closest_points(chain[len(chain) // 2][1])
        return Measurement(
            not within(largest, self.tolerance),
            largest,
            f"reaches {target}{unless}{when}, {way}; break that route",
            badness=-largest,
            code="forbidden-route",
            place=gap.on_a,
            other=target,
        )
