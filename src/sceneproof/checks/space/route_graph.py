"""The contacts among a route's subjects, targets and links, and how long they are sure to last."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from sceneproof.basics import wording
from sceneproof.checks.pairing import Pairing
from sceneproof.collision.broad_phase import BroadPhase, candidate_pairs
from sceneproof.collision.contact_graph import ContactEdge, ContactGraph, MinimaxTree
from sceneproof.collision.movement import stays_within, switches
from sceneproof.collision.narrow_phase import DistanceSearch, greatest_gap_over
from sceneproof.collision.snapshot import Snapshot
from sceneproof.collision.swept_bodies import in_relative_frame
from sceneproof.geometry.body import Body
from sceneproof.geometry.distance import ClosestPoints, break_between, islands_of, nearest
from sceneproof.geometry.motion.timeline import Span
from sceneproof.geometry.search.worst_case import SearchGoal
from sceneproof.scene.layout import Part
from sceneproof.scene.selection import Subject

Steps = list[tuple[int, ContactEdge]]
"""A chain: each node with the edge by which it is left."""


class RouteGraph:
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
        self._groups: list[list[Part]] = []
        """Each node's parts, shown or not."""
        everyone = (*pairing.subjects, *pairing.targets, *links)
        for index, each in enumerate(everyone):
            left_out = barred if index >= len(everyone) - len(links) else ()
            self._groups.append([p for p in each.parts if p not in taken and p not in left_out])
            taken.update(self._groups[-1])
        groups = [[part for part in group if part.shown.at(time)] for group in self._groups]
        self.names = [each.path for each in everyone]
        self.contacts = ContactGraph(Snapshot(groups, time, error))
        subjects = self._subjects = range(len(pairing.subjects))
        self.subjects = [node for node in subjects if groups[node]]
        targets = range(len(subjects), len(subjects) + len(pairing.targets))
        self._targets = [node for node in targets if groups[node]]
        self._all_targets = list(targets)
        target_parts = {part for each in pairing.targets for part in each.parts}
        link_parts = {part for each in links for part in each.parts} - barred
        counts = any if partial_counts else all
        self._also_targets = [
            n for n in self.subjects if counts(part in target_parts for part in groups[n])
        ]
        self._not_links = {
            n for n in self.subjects if not counts(p in link_parts for p in groups[n])
        }
        self.links = {n for n in range(len(everyone)) if n >= targets.stop}
        self.links.update(set(self.subjects) - self._not_links)
        """The nodes that a chain may pass."""
        self.named_as_links = self.links | {
            n for n in self._targets if all(part in link_parts for part in groups[n])
        }
        self._breaks: dict[tuple[int, int, int], ClosestPoints | None] = {}
        self._met: dict[Span, set[tuple[int, int]]] = {}
        self._reached: dict[tuple[frozenset[int], Span], set[int]] = {}

    def targets_of(self, subject: int) -> list[int]:
        return [node for node in self._targets + self._also_targets if node != subject]

    def switches(self, span: Span) -> bool:
        return any(switches(group, span) for group in self._groups)

    def reaches(self, reach: float) -> Iterator[tuple[int, MinimaxTree]]:
        """Each subject with the best chains from the targets other than itself."""
        plain = sorted(set(self.subjects).difference(self._also_targets))
        sources = self._targets + self._also_targets
        if plain:
            found = self.contacts.minimax_tree_to(plain, sources, reach, self._not_links)
            yield from ((node, found) for node in plain)
        for node in self._also_targets:
            others = self.targets_of(node)
            yield node, self.contacts.minimax_tree_to([node], others, reach, self._not_links)

    def inner_break(self, chain: Steps, reach: float) -> tuple[int, ClosestPoints] | None:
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

    def route(self, chain: Steps) -> str:
        """The names of the links between its ends."""
        return wording.listing([self.names[node] for node, _ in chain[1:]], most=6)

    def stays_joined(self, chain: Steps, reach: float, span: Span) -> bool:
        """Whether a chain is sure to keep its contacts, and its links to hold together."""
        inner = ((before, node, edge) for (_, before), (node, edge) in pairwise(chain))
        return all(self._keeps_touching(edge, reach, span) for _, edge in chain) and all(
            self._holds_together(*each, reach, span) for each in inner
        )

    def _keeps_touching(self, edge: ContactEdge, reach: float, span: Span) -> bool:
        snapshot = self.contacts.snapshot
        ends = [self._moving_with(index) for index in (edge.part, edge.parent_part)]
        is_rigid = stays_within(ends[0] + ends[1], span, (reach - edge.gap) / 2, "rigid")
        return is_rigid or keep_within(ends, reach, span, snapshot.error)

    def _moving_with(self, index: int) -> list[Part]:
        """A part of the snapshot, with the meshes of its node that may be one solid with it."""
        snapshot = self.contacts.snapshot
        part, node = snapshot.parts[index], int(snapshot.owners[index])
        if part.shape.deforms:
            return [part]
        alike = (each for each in self._groups[node] if not each.shape.deforms)
        return [e for e in alike if e.pose.chain is part.pose.chain and e.shown is part.shown]

    def _holds_together(
        self, entering: ContactEdge, node: int, leaving: ContactEdge, reach: float, span: Span
    ) -> bool:
        """Tries the link without its loose movers first: a valve's wheel is no part of the way."""
        snapshot = self.contacts.snapshot
        ends, members = [entering.part, leaving.parent_part], list(snapshot.members(node))
        before, after = (int(snapshot.owners[index]) for index in ends)
        everything = [part for each in (node, before, after) for part in self._groups[each]]
        if stays_within(everything, span, 0.0, "rigid"):
            return True
        at_ends = {*self._moving_with(entering.parent_part), *self._moving_with(leaving.part)}
        for own in ([each for each in members if snapshot.parts[each] in at_ends], members):
            parts = [snapshot.parts[index] for index in (*own, *ends)]
            islands = islands_of(snapshot.body(own))
            start, end = (snapshot.body([index]) for index in ends)
            for spare in (reach / 4, 0.0):
                gap = reach - 2 * spare
                if _is_one_piece(islands, gap) and (
                    not islands.pieces[1:] or stays_within(parts[:-2], span, spare, "rigid")
                ):
                    return True
                touches = nearest(start, islands, gap) and nearest(end, islands, gap)
                is_whole = touches and break_between(islands, start, end, gap) is None
                if is_whole and stays_within(parts, span, spare, "rigid"):
                    return True
        return False

    def may_be_reached(self, subject: int, reach: float, span: Span) -> bool:
        """Whether the contacts that may ever be made in the span lead from a target to it."""
        if any(switches(self._groups[node], span) for node in range(len(self._subjects))):
            return True  # What is shown of a subject decides whether it is a target or a link.
        sources = frozenset(self._all_targets + self._also_targets) - {subject}
        if (sources, span) not in self._reached:
            reached, ends = set(sources), self._not_links - sources
            while True:
                found = self.contacts.minimax_tree(reached - ends, reach, ends).largest_gaps
                reached.update(found)
                passing = reached - ends
                further = {b for a, b in self._meetings(reach, span) if a in passing} - reached
                if not further:
                    break
                reached |= further
            self._reached[sources, span] = reached
        return subject in self._reached[sources, span]

    def _meetings(self, reach: float, span: Span) -> set[tuple[int, int]]:
        if span not in self._met:
            self._met[span] = meetings(self._groups, reach, span, self.contacts.snapshot.error)
        return self._met[span]


def meetings(
    groups: Sequence[Sequence[Part]], reach: float, span: Span, error: float
) -> set[tuple[int, int]]:
    """Both ways round, the groups that a move or an appearance may bring within reach."""
    met: set[tuple[int, int]] = set()
    movers = [[part for part in group if part.changes] for group in groups]
    if not any(movers):
        return met
    owners = {part: node for node, group in enumerate(groups) for part in group}
    sides = BroadPhase(movers, span, error), BroadPhase(groups, span, error, owners)
    goal = SearchGoal(-reach, floor=-reach)
    for candidate in candidate_pairs(*sides, reach):
        nodes = candidate.subject, candidate.target
        if nodes not in met and any(
            DistanceSearch(pair, goal, 0).run(pair.near_spans(reach)).bound > goal.limit
            for pair in candidate.collision_pairs(reach)
        ):
            met.update((nodes, nodes[::-1]))
    return met


def keep_within(sides: list[list[Part]], reach: float, span: Span, error: float) -> bool:
    """Whether two sides are sure to stay within reach, however far they turn or slide."""
    if switches(sides[0] + sides[1], span) or not span.open:
        return False
    phase = BroadPhase(sides, span, error)
    ones, others = (
        phase.swept_bodies((phase.owners == side).nonzero()[0].tolist()) for side in (0, 1)
    )
    pairs = (in_relative_frame(one, other) for one in ones for other in others)
    return any(greatest_gap_over(*pair, span.start, span.end) <= reach for pair in pairs)


def _is_one_piece(islands: Body, reach: float) -> bool:
    """Whether gaps within reach join them all."""
    reached, waiting = {0}, [0]
    while waiting:
        here = Body([islands.pieces[waiting.pop()]])
        near = set(islands.tree.near(here.boxes, reach)[1].tolist()) - reached
        found = [each for each in near if nearest(here, Body([islands.pieces[each]]), reach)]
        reached.update(found)
        waiting += found
    return len(reached) == len(islands.pieces)
