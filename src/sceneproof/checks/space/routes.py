"""Chains of touching things that must exist, or must not."""

import math
from abc import abstractmethod
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import partial

from sceneproof.basics import wording
from sceneproof.checks.base import Effect, ToleranceCheck, all_of
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Measurement
from sceneproof.checks.pairing import Pairing
from sceneproof.checks.parameters import MILLIMETRE, Length, Selector, within
from sceneproof.checks.proof import Sample
from sceneproof.checks.space.route_graph import RouteGraph
from sceneproof.checks.space.together import SnapshotCheck
from sceneproof.collision.contact_graph import MinimaxTree
from sceneproof.collision.query import tessellation_error
from sceneproof.geometry.motion.timeline import Span
from sceneproof.geometry.tolerances import SLACK
from sceneproof.scene.selection import Subject


class _RouteCheck(SnapshotCheck, ToleranceCheck):
    measures = "the largest gap of the chain whose largest gap is least"

    via: Selector
    """What a chain may be made of."""
    tolerance: Length = MILLIMETRE
    """The widest gap that counts as touching."""

    @abstractmethod
    def measure_chain(
        self, node: int, found: MinimaxTree, graph: RouteGraph, when: str
    ) -> Measurement:
        """Judges the best chain that was found from the subject `node`."""

    @abstractmethod
    def lasts(self, node: int, found: MinimaxTree, graph: RouteGraph, span: Span) -> bool:
        """Whether a chain that passed is sure to do so throughout the span."""

    def barred(self, job: Job) -> list[Subject]:
        """What a chain may not pass through."""
        return []

    def _links(self, job: Job) -> list[Subject]:
        return job.select(self.via, self.hidden == "include").subjects

    def involved(self, pairing: Pairing, job: Job) -> list[Subject]:
        return super().involved(pairing, job) + self._links(job)

    def compare(self, pairing: Pairing, job: Job) -> Iterable[Measurement]:
        all_of(self.choose(self.via, job), job)
        return super().compare(pairing, job)

    def compare_at(
        self, pairing: Pairing, time: float, names: Collection[str], job: Job
    ) -> Iterable[Sample]:
        barred = {part for each in self.barred(job) for part in each.parts}
        error = tessellation_error(self.tolerance)
        graph = RouteGraph(pairing, self._links(job), barred, time, error, not self.needs_some)
        for node, reach in graph.reaches(self.tolerance + SLACK):
            if graph.names[node] in names:
                found = self.measure_chain(node, reach, graph, job.when(time))
                found = replace(found, subject=graph.names[node], time=time)
                yield Sample(found, partial(self.lasts, node, reach, graph))


class Connected(_RouteCheck):
    """A chain of touching `via` subjects leads from each subject to a target.

    A link that falls apart in itself, like a pipe with a length missing, makes the chain UNKNOWN.

    It follows contact, not bores: pipes that touch side by side are joined.
    """

    kind = "connected"
    example = "select: /World/Pump, target: /World/Tank, via: /World/Pipe_*"

    def sentence(self) -> str:
        joined = f"{self.select} is connected to {self.target} by {self.via}"
        return f"{joined}, with no gap over {self.allowed}"

    def more_geometry(self) -> Effect:
        return "helps"

    def lasts(self, node: int, found: MinimaxTree, graph: RouteGraph, span: Span) -> bool:
        return graph.stays_joined(found.path(node), self.tolerance + SLACK, span)

    def measure_chain(
        self, node: int, found: MinimaxTree, graph: RouteGraph, when: str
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

    It follows contact, not bores: pipes that touch side by side are joined.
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

    def lasts(self, node: int, found: MinimaxTree, graph: RouteGraph, span: Span) -> bool:
        return not graph.may_be_reached(node, self.tolerance + SLACK, span)

    def barred(self, job: Job) -> list[Subject]:
        if self.unless is None:
            return []
        return all_of(job.select(self.unless, self.hidden == "include"), job)

    def measure_chain(
        self, node: int, found: MinimaxTree, graph: RouteGraph, when: str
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
