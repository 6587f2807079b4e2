"""Chains of touching things that must exist, or must not."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

from sceneproof.basics import wording
from sceneproof.basics.statuses import Status
from sceneproof.checks.base import Settled, missing_from, unmeasured_reason
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Observation, as_point, failed, status_of
from sceneproof.checks.pairing import Pairing
from sceneproof.checks.parameters import MILLIMETRE, SLACK, Length, Selector, within
from sceneproof.checks.proof import curve_error
from sceneproof.checks.space.sampled import SampledPairCheck
from sceneproof.collision.contact_graph import ContactEdge, ContactGraph, Reach
from sceneproof.collision.snapshot import Snapshot
from sceneproof.geometry.continuity import break_between, islands_of
from sceneproof.geometry.distance import ClosestPoints
from sceneproof.scene.layout import Part
from sceneproof.scene.selection import Subject


class _Network:
    """Each part is in one node. Subjects claim theirs first, then targets, then links."""

    def __init__(
        self,
        pairing: Pairing,
        links: list[Subject],
        shut: set[Part],
        time: float,
        error: float,
        generous: bool,
    ) -> None:
        """If `generous`, a subject that is only in part a target or a link counts as one."""
        taken: set[Part] = set()
        groups: list[list[Part]] = []
        everyone = (*pairing.subjects, *pairing.targets, *links)
        for index, each in enumerate(everyone):
            barred = shut if index >= len(everyone) - len(links) else ()
            groups.append([p for p in each.parts_at(time) if p not in taken and p not in barred])
            taken.update(groups[-1])
        self.names = [each.name for each in everyone]
        self.contacts = ContactGraph(Snapshot(groups, time, error))
        subjects = range(len(pairing.subjects))
        self.subjects = [node for node in subjects if groups[node]]
        targets = range(len(subjects), len(subjects) + len(pairing.targets))
        self._targets = [node for node in targets if groups[node]]
        aimed_at = {part for each in pairing.targets for part in each.parts}
        linking = {part for each in links for part in each.parts} - shut
        counts = any if generous else all
        self._both = [n for n in self.subjects if counts(part in aimed_at for part in groups[n])]
        self._ends = {n for n in self.subjects if not counts(p in linking for p in groups[n])}
        self._breaks: dict[tuple[int, int, int], ClosestPoints | None] = {}

    def reaches(self, reach: float) -> Iterator[tuple[int, Reach]]:
        """Each subject with the best chains from the targets other than itself."""
        plain = sorted(set(self.subjects).difference(self._both))
        sources = self._targets + self._both
        if plain:
            found = self.contacts.spread_to(plain, sources, reach, self._ends)
            yield from ((node, found) for node in plain)
        for node in self._both:
            others = [source for source in sources if source != node]
            yield node, self.contacts.spread_to([node], others, reach, self._ends)

    def inner_break(
        self, chain: list[tuple[int, ContactEdge]], reach: float
    ) -> tuple[int, ClosestPoints] | None:
        """The first link of a chain that falls apart between its neighbours, and the gap in it."""
        snapshot = self.contacts.snapshot
        for (before, _), (node, leaving) in pairwise(chain):
            key = before, node, leaving.node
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


class _Route(SampledPairCheck):
    unit, measures = "m", "the largest gap of the chain whose largest gap is least"

    via: Selector
    """What a chain may be made of."""
    tolerance: Length = MILLIMETRE
    """The widest gap that counts as touching."""

    @abstractmethod
    def judge(self, node: int, found: Reach, network: _Network, when: str) -> Observation: ...

    def shut(self, job: Job) -> list[Subject]:
        return []

    def _chosen(self, expression: str, job: Job) -> list[Subject]:
        selection = job.context.select(job.scene, expression, job.span, self.hidden == "include")
        return selection.subjects

    def involved(self, pairing: Pairing, job: Job) -> list[Part]:
        links = self._chosen(self.via, job)
        return super().involved(pairing, job) + [part for each in links for part in each.parts]

    def compare(self, pairing: Pairing, job: Job) -> Iterable[Observation]:
        links = self.choose(self.via, job)
        if missing := missing_from(links, job):
            raise Settled(*missing)
        partial = next((each for each in links.subjects if each.unmeasured), None)
        for seen in super().compare(pairing, job):
            if partial and (seen.status is Status.PASS or self.needs_some):
                message = (
                    f"may have a chain through geometry that cannot be measured: "
                    f"{unmeasured_reason(partial)}; deliver it as a sound mesh, or subtract it"
                )
                seen = replace(seen, status=Status.UNKNOWN, code="unmeasurable", message=message)
            yield seen

    def compare_at(self, pairing: Pairing, time: float, job: Job) -> Iterable[Observation]:
        shut = {part for each in self.shut(job) for part in each.parts}
        links, error = self._chosen(self.via, job), curve_error(self.tolerance)
        network = _Network(pairing, links, shut, time, error, generous=not self.needs_some)
        for node, found in network.reaches(self.tolerance + SLACK):
            yield replace(self.judge(node, found, network, job.when(time)), time=time)


class Connected(_Route):
    """A chain of touching `via` subjects leads from each subject to a target.

    A link that falls apart in itself, like a pipe with a length missing, makes the chain UNKNOWN.
    """

    kind = "connected"
    example = "select: /World/Pump, target: /World/Tank, via: /World/Pipe_*"

    def sentence(self) -> str:
        gap = wording.length(self.tolerance)
        return f"{self.select} is connected to {self.target} by {self.via}, with no gap over {gap}"

    def wanted(self) -> str:
        return f"at most {wording.length(self.tolerance)}"

    def judge(self, node: int, found: Reach, network: _Network, when: str) -> Observation:
        name = network.names[node]
        if not (chain := found.chain(node)):
            return failed(name, "no-target", f"is connected to nothing{when}: no target is shown")
        largest, target = found.largest[node], network.names[chain[-1][1].node]
        if not within(largest, self.tolerance):
            here, link = max(chain, key=lambda step: step[1].gap)
            status, code, gap = Status.FAIL, "cut-off", network.contacts.witness(link)
            breaks = sum(not within(each.gap, self.tolerance) for _, each in chain)
            message = (
                f"is cut off from {target}{when}: {wording.length(largest)} lie between "
                f"{network.names[here]} and {network.names[link.node]}"
            ) + (f", the widest of {breaks} gaps" if breaks > 1 else "")
        elif broken := network.inner_break(chain, self.tolerance + SLACK):
            # The subjects do touch, as was asked, but nobody would call that connected.
            (here, gap), status, code = broken, Status.UNKNOWN, "broken-link"
            message = (
                f"reaches {target}{when} only if {network.names[here]} counts as one link, and "
                f"that has a gap of {wording.length(gap.distance)} in it; close the gap, or name "
                "its parts in `via` to have it judged"
            )
        else:
            return Observation(name, Status.PASS, measured=largest, badness=largest)
        return Observation(
            name,
            status,
            message,
            code,
            largest,
            largest,
            target,
            place=as_point((gap.on_a + gap.on_b) / 2),
            segment=(as_point(gap.on_a), as_point(gap.on_b)),
        )


class NoRoute(_Route):
    """No chain of touching `via` subjects leads from a subject to a target, but past `unless`."""

    kind, needs_some = "no_route", False
    example = "select: /World/Raw, target: /World/Filler, via: /World/Pipe_*"

    unless: Selector | None = None
    """What every chain has to pass through: a pasteuriser, a filter, a check valve."""

    def sentence(self) -> str:
        unless = f", except through {self.unless}" if self.unless else ""
        return f"No chain of {self.via} leads from {self.select} to {self.target}{unless}"

    def wanted(self) -> str:
        return f"more than {wording.length(self.tolerance)}"

    def shut(self, job: Job) -> list[Subject]:
        if self.unless is None:
            return []
        selection = job.context.select(job.scene, self.unless, job.span, self.hidden == "include")
        if missing := missing_from(selection, job):
            raise Settled(*missing)
        return selection.subjects

    def judge(self, node: int, found: Reach, network: _Network, when: str) -> Observation:
        name, chain = network.names[node], found.chain(node)
        if not chain:
            return Observation(name, Status.PASS, badness=-math.inf)
        largest, target = found.largest[node], network.names[chain[-1][1].node]
        way = f"through {network.route(chain)}" if chain[1:] else "directly"
        unless = f" without passing {self.unless}" if self.unless else ""
        gap = network.contacts.witness(chain[len(chain) // 2][1])
        return Observation(
            name,
            status_of(not within(largest, self.tolerance)),
            f"reaches {target}{unless}{when}, {way}; break that route",
            "forbidden-route",
            largest,
            -largest,
            target,
            place=as_point(gap.on_a),
        )
