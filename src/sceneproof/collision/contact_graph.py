"""The contact graph at one moment: what touches what, and so what is held up."""

import heapq
import math
from collections import deque
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

import numpy as np

from sceneproof.collision.snapshot import Snapshot
from sceneproof.geometry.arrays import Flags
from sceneproof.geometry.boxes import box_batches, box_gaps, diagonal, union
from sceneproof.geometry.distance import ClosestPoints, nearest
from sceneproof.geometry.sweep import drop
from sceneproof.geometry.tolerances import FAR, SLACK, SUPPORT_GAP
from sceneproof.scene.layout import Part

_GROWTH = 3
_LEAST_RAISED_REACH = 0.005
_REACH = SUPPORT_GAP + SLACK


@dataclass(frozen=True, slots=True)
class ContactEdge:
    """How a node was reached: its `part` is `gap` from the `parent_part` of node `parent`."""

    parent: int
    part: int
    parent_part: int
    gap: float


@dataclass
class MinimaxTree:
    """The minimax paths from some sources: to each node, the path whose largest gap is least."""

    largest_gaps: dict[int, float] = field(default_factory=dict)
    """For each node reached, the largest gap on its path."""
    edges: dict[int, ContactEdge] = field(default_factory=dict)

    def path(self, node: int) -> list[tuple[int, ContactEdge]]:
        """Each node with its edge, from this one to a source."""
        steps = []
        while node in self.edges:
            steps.append((node, self.edges[node]))
            node = steps[-1][1].parent
        return steps


class _Adjacency(NamedTuple):
    """Edges: parts of different nodes whose boxes are within reach, by the node of `tails`."""

    firsts: Sequence[int]
    """Where each node's edges begin."""
    heads: Sequence[int]
    tails: Sequence[int]
    nodes: Sequence[int]
    """Of `heads`."""
    gaps: Sequence[float]
    are_exact: Sequence[int]


class ContactGraph:
    """A snapshot's groups are the nodes. Gaps are measured only where boxes leave a doubt."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._gaps: dict[Hashable, float] = {}
        self._adjacencies: dict[float, _Adjacency] = {}

    def minimax_tree(
        self, sources: Iterable[int], reach: float, ends: Collection[int] = ()
    ) -> MinimaxTree:
        """Dijkstra's search over gaps up to `reach`. Paths may stop at `ends`, but not pass them.

        An edge waits in the heap under the gap of its boxes, and is measured if it comes first.
        """
        found, edges = MinimaxTree(dict.fromkeys(sources, 0.0)), self._adjacency(reach)
        heap: list[tuple[float, bool, int, int, float, int]] = []
        order = count()

        def push_edges(node: int) -> None:
            for edge in range(edges.firsts[node], edges.firsts[node + 1]):
                if edges.nodes[edge] not in found.largest_gaps:
                    gap, is_estimate = edges.gaps[edge], not edges.are_exact[edge]
                    largest = max(found.largest_gaps[node], gap)
                    heapq.heappush(heap, (largest, is_estimate, next(order), edge, gap, node))

        for source in list(found.largest_gaps):
            push_edges(source)
        while heap:
            largest, is_estimate, _, edge, gap, parent = heapq.heappop(heap)
            here, there, node = edges.heads[edge], edges.tails[edge], edges.nodes[edge]
            if node in found.largest_gaps:
                continue
            if is_estimate and (gap := self._gap(here, there, reach)) > largest:
                if gap <= reach:
                    heapq.heappush(heap, (gap, False, next(order), edge, gap, parent))
                continue
            found.largest_gaps[node] = largest
            found.edges[node] = ContactEdge(parent, here, there, gap)
            if node not in ends:
                push_edges(node)
        return found

    def reachable(self, sources: Sequence[int], reach: float) -> Flags:
        """Which nodes `minimax_tree` would reach, without their paths. Exact edges go first."""
        firsts, heads, tails, nodes, _, are_exact = self._adjacency(reach)
        flags, pending = np.zeros(len(firsts) - 1, bool), list(sources)
        flags[pending] = True
        found = flags.data
        unmeasured: deque[int] = deque()
        while pending or unmeasured:
            if pending:
                node = pending.pop()
                for edge in range(firsts[node], firsts[node + 1]):
                    if found[other := nodes[edge]]:
                        continue
                    if are_exact[edge]:
                        found[other] = True
                        pending.append(other)
                    else:
                        unmeasured.append(edge)
            elif not found[other := nodes[edge := unmeasured.popleft()]] and (
                self._gap(heads[edge], tails[edge], reach) <= reach
            ):
                found[other] = True
                pending.append(other)
        return flags

    def minimax_tree_to(
        self,
        wanted: Collection[int],
        sources: Collection[int],
        reach: float,
        ends: Collection[int],
    ) -> MinimaxTree:
        """As `minimax_tree`, with the reach raised until all that are wanted are reached."""
        farthest = diagonal(union(self.snapshot.boxes))
        while True:
            found = self.minimax_tree(sources, reach, ends)
            if not sources or not reach <= farthest or all(n in found.largest_gaps for n in wanted):
                return found
            reach = max(reach * _GROWTH, _LEAST_RAISED_REACH)

    def closest_points(self, edge: ContactEdge) -> ClosestPoints:
        gap = nearest(self.snapshot.body([edge.part]), self.snapshot.body([edge.parent_part]))
        assert gap is not None, "two parts are always some distance apart"
        return gap

    def _adjacency(self, reach: float) -> _Adjacency:
        if reach not in self._adjacencies:
            snapshot, owners = self.snapshot, self.snapshot.owners
            tails, heads = snapshot.tree.near(snapshot.boxes, reach)
            apart = owners[tails] != owners[heads]
            tails, heads = tails[apart], heads[apart]
            gaps, are_exact = np.empty(len(heads)), np.empty(len(heads), bool)
            for some in box_batches(len(heads)):
                gaps[some] = box_gaps(snapshot.boxes[tails[some]], snapshot.boxes[heads[some]])
                are_exact[some] = snapshot.gaps_are_exact(tails[some], heads[some])
            firsts = np.searchsorted(owners[tails], np.arange(len(snapshot.owner_boxes) + 1))
            # A memoryview gives plain numbers nearly as quickly as a list, in a fifth of the room.
            columns = firsts, heads, tails, owners[heads], gaps, are_exact
            self._adjacencies[reach] = _Adjacency._make(column.data for column in columns)
        return self._adjacencies[reach]

    def _gap(self, one: int, other: int, reach: float) -> float:
        snapshot = self.snapshot
        key = snapshot.congruence_key([one, other], snapshot.origin(one)), reach
        if key not in self._gaps:
            gap = nearest(snapshot.body([one]), snapshot.body([other]), reach)
            self._gaps[key] = math.inf if gap is None else gap.distance
        return self._gaps[key]


class Fall(NamedTuple):
    distance: float
    onto: int


class SupportGraph:
    """Things at time 0, known by their indices. Two within `SUPPORT_GAP` hold each other up.

    The checker's advisory rule and the builder both ask it what floats.
    """

    def __init__(self, things: Sequence[Sequence[Part]], up: int) -> None:
        self.snapshot, self._up = Snapshot(things, 0.0, _REACH / 10), up
        self.feet = self.snapshot.owner_boxes[:, 0, up]
        """The height of each thing's lowest point."""
        self._contacts = ContactGraph(self.snapshot)

    def floating(self, ground: float | None = None, anchors: Iterable[int] = ()) -> list[int]:
        """The things that no chain of contacts links to the ground, or to one of `anchors`.

        `ground` is a height. By default it is that of the lowest geometry.
        """
        ground = float(self.feet.min()) if ground is None else ground
        grounded = np.flatnonzero(self.feet <= ground + _REACH).tolist()
        held = self._contacts.reachable([*{*grounded, *anchors}], _REACH)
        return [int(index) for index in np.flatnonzero(~held)]

    def groups(self, things: Iterable[int]) -> Iterator[list[int]]:
        """Those things with all that they touch, in connected groups that begin at the lowest."""
        grouped: set[int] = set()
        for thing in sorted(things, key=self.feet.data.__getitem__):
            if thing not in grouped:
                group = list(self._contacts.minimax_tree([thing], _REACH).largest_gaps)
                grouped.update(group)
                yield group

    def fall(self, group: Sequence[int]) -> Fall | None:
        """None if nothing is beneath the group."""
        snapshot, up = self.snapshot, self._up
        own = [part for thing in group for part in snapshot.members(thing)]
        column = union(snapshot.boxes[own])
        foot, column[0, up] = column[0, up], -FAR
        below = np.setdiff1d(snapshot.tree.near(column, 0.0)[1], own)
        shortest = None
        for part in below[np.argsort(-snapshot.boxes[below, 1, up])].tolist():
            if shortest and foot - snapshot.boxes[part, 1, up] >= shortest.distance:
                break
            found = drop(snapshot.body(own), snapshot.body([part]), up, _REACH)
            if found and (shortest is None or found.height < shortest.distance):
                shortest = Fall(found.height, int(snapshot.owners[part]))
        return shortest
