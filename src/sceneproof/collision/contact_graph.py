"""Chains of touching things at one moment."""

from __future__ import annotations

import heapq
import math
from collections import deque
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

import numpy as np

from sceneproof.collision.snapshot import Snapshot
from sceneproof.geometry.arrays import Flags
from sceneproof.geometry.boxes import box_batches, box_gaps, union
from sceneproof.geometry.distance import ClosestPoints, nearest

_GROWTH = 3


@dataclass(frozen=True, slots=True)
class ContactEdge:
    """How a node was reached: from `node`, whose part `there` is `gap` from its part `here`."""

    node: int
    here: int
    there: int
    gap: float


@dataclass
class Reach:
    """The chains whose largest gap is least, from any of some sources."""

    largest: dict[int, float] = field(default_factory=dict)
    links: dict[int, ContactEdge] = field(default_factory=dict)

    def chain(self, node: int) -> list[tuple[int, ContactEdge]]:
        """Each node with its link, from this one to a source."""
        steps = []
        while node in self.links:
            steps.append((node, self.links[node]))
            node = steps[-1][1].node
        return steps


class _Pairs(NamedTuple):
    """Parts of different nodes whose boxes are within reach, ordered by the node of `theres`."""

    firsts: Sequence[int]
    """Where each node's pairs begin."""
    heres: Sequence[int]
    theres: Sequence[int]
    nodes: Sequence[int]
    """Of `heres`."""
    gaps: Sequence[float]
    are_exact: Sequence[int]


class ContactGraph:
    """A snapshot's groups are the nodes. Gaps are measured only where boxes leave a doubt."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._gaps: dict[Hashable, float] = {}
        self._neighbours: dict[float, _Pairs] = {}

    def spread(self, sources: Iterable[int], reach: float, ends: Collection[int] = ()) -> Reach:
        """Over gaps up to `reach`. Chains may stop at `ends`, but not pass them."""
        found, pairs = Reach(dict.fromkeys(sources, 0.0)), self._pairs(reach)
        heap: list[tuple[float, bool, int, int, float, int]] = []
        order = count()

        def offer(node: int) -> None:
            for pair in range(pairs.firsts[node], pairs.firsts[node + 1]):
                if pairs.nodes[pair] not in found.largest:
                    gap, in_doubt = pairs.gaps[pair], not pairs.are_exact[pair]
                    largest = max(found.largest[node], gap)
                    heapq.heappush(heap, (largest, in_doubt, next(order), pair, gap, node))

        for source in list(found.largest):
            offer(source)
        while heap:
            largest, in_doubt, _, pair, gap, parent = heapq.heappop(heap)
            here, there, node = pairs.heres[pair], pairs.theres[pair], pairs.nodes[pair]
            if node in found.largest:
                continue
            if in_doubt and (gap := self._gap(here, there, reach)) > largest:
                if gap <= reach:
                    heapq.heappush(heap, (gap, False, next(order), pair, gap, parent))
                continue
            found.largest[node], found.links[node] = largest, ContactEdge(parent, here, there, gap)
            if node not in ends:
                offer(node)
        return found

    def joined(self, sources: Sequence[int], reach: float) -> Flags:
        """Which nodes `spread` would reach, without their chains."""
        firsts, heres, theres, nodes, _, are_exact = self._pairs(reach)
        flags, pending = np.zeros(len(firsts) - 1, bool), list(sources)
        flags[pending] = True
        found = flags.data
        doubts: deque[int] = deque()
        while pending or doubts:
            if pending:
                node = pending.pop()
                for pair in range(firsts[node], firsts[node + 1]):
                    if found[other := nodes[pair]]:
                        continue
                    if are_exact[pair]:
                        found[other] = True
                        pending.append(other)
                    else:
                        doubts.append(pair)
            elif not found[other := nodes[pair := doubts.popleft()]] and (
                self._gap(heres[pair], theres[pair], reach) <= reach
            ):
                found[other] = True
                pending.append(other)
        return flags

    def spread_to(
        self,
        wanted: Collection[int],
        sources: Collection[int],
        reach: float,
        ends: Collection[int],
    ) -> Reach:
        """The same, with as much more reach as it takes to get to all that are wanted."""
        farthest = float(np.linalg.norm(np.ptp(union(self.snapshot.boxes), axis=0)))
        while True:
            found = self.spread(sources, reach, ends)
            if not sources or not reach <= farthest or all(n in found.largest for n in wanted):
                return found
            reach = max(reach * _GROWTH, 0.005)

    def witness(self, link: ContactEdge) -> ClosestPoints:
        gap = nearest(self.snapshot.body([link.here]), self.snapshot.body([link.there]))
        assert gap is not None, "two parts are always some distance apart"
        return gap

    def _pairs(self, reach: float) -> _Pairs:
        if reach not in self._neighbours:
            snapshot, owners = self.snapshot, self.snapshot.owners
            theres, heres = snapshot.tree.near(snapshot.boxes, reach)
            apart = owners[theres] != owners[heres]
            theres, heres = theres[apart], heres[apart]
            gaps, are_exact = np.empty(len(heres)), np.empty(len(heres), bool)
            for some in box_batches(len(heres)):
                gaps[some] = box_gaps(snapshot.boxes[theres[some]], snapshot.boxes[heres[some]])
                are_exact[some] = snapshot.gaps_are_exact(theres[some], heres[some])
            firsts = np.searchsorted(owners[theres], np.arange(len(snapshot.owner_boxes) + 1))
            # A memoryview gives plain numbers nearly as quickly as a list, in a fifth of the room.
            columns = firsts, heres, theres, owners[heres], gaps, are_exact
            self._neighbours[reach] = _Pairs._make(column.data for column in columns)
        return self._neighbours[reach]

    def _gap(self, one: int, other: int, reach: float) -> float:
        snapshot = self.snapshot
        key = snapshot.arrangement([one, other], snapshot.origin(one)), reach
        if key not in self._gaps:
            gap = nearest(snapshot.body([one]), snapshot.body([other]), reach)
            self._gaps[key] = math.inf if gap is None else gap.distance
        return self._gaps[key]
