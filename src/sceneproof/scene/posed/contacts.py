"""Chains of touching things at one moment."""

from __future__ import annotations

import heapq
import math
from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from sceneproof.geometry.boxes import box_gaps, union
from sceneproof.geometry.distance import Gap, nearest
from sceneproof.scene.posed.snapshot import Snapshot

_GROWTH = 3


@dataclass(frozen=True, slots=True)
class Link:
    """How a node was reached: from `node`, whose part `there` is `gap` from its part `here`."""

    node: int
    here: int
    there: int
    gap: float


@dataclass
class Reach:
    """The chains whose largest gap is least, from any of some sources."""

    largest: dict[int, float] = field(default_factory=dict)
    links: dict[int, Link] = field(default_factory=dict)

    def chain(self, node: int) -> list[tuple[int, Link]]:
        """Each node with its link, from this one to a source."""
        steps = []
        while node in self.links:
            steps.append((node, self.links[node]))
            node = steps[-1][1].node
        return steps


class Contacts:
    """A snapshot's groups are the nodes. Gaps are measured only where boxes leave a doubt."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._gaps: dict[Hashable, float] = {}
        self._neighbours: dict[float, tuple[list[int], list[int], list[int], list[float]]] = {}

    def spread(
        self,
        sources: Iterable[int],
        reach: float,
        ends: Collection[int] = (),
    ) -> Reach:
        """Over gaps up to `reach`. Chains may stop at `ends`, but not pass them."""
        found = Reach(dict.fromkeys(sources, 0.0))
        firsts, heres, theres, box_gap = self._pairs(reach)
        owners, exact = self.snapshot.owners.tolist(), self.snapshot.fills_box.tolist()
        heap: list[tuple[float, int, int, float | None]] = []
        order = count()

        def offer(node: int) -> None:
            for pair in range(firsts[node], firsts[node + 1]):
                other = owners[heres[pair]]
                if other not in found.largest:
                    gap = box_gap[pair] if exact[heres[pair]] and exact[theres[pair]] else None
                    heapq.heappush(
                        heap, (max(found.largest[node], box_gap[pair]), next(order), pair, gap)
                    )

        for source in list(found.largest):
            offer(source)
        while heap:
            largest, _, pair, gap = heapq.heappop(heap)
            here, there = heres[pair], theres[pair]
            if (node := owners[here]) in found.largest:
                continue
            if gap is None:
                if (gap := self._gap(here, there, reach)) > reach:
                    continue
                if gap > largest:
                    heapq.heappush(heap, (gap, next(order), pair, gap))
                    continue
            found.largest[node], found.links[node] = largest, Link(owners[there], here, there, gap)
            if node not in ends:
                offer(node)
        return found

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

    def witness(self, link: Link) -> Gap:
        gap = nearest(self.snapshot.body([link.here]), self.snapshot.body([link.there]))
        assert gap is not None, "two parts are always some distance apart"
        return gap

    def _pairs(self, reach: float) -> tuple[list[int], list[int], list[int], list[float]]:
        """Where each node's pairs begin; then of each pair, the far part, the near one, the gap."""
        if reach not in self._neighbours:
            snapshot = self.snapshot
            theres, heres = snapshot.tree.near(snapshot.boxes, reach)
            apart = snapshot.owners[theres] != snapshot.owners[heres]
            theres, heres = theres[apart], heres[apart]
            nodes = np.arange(len(snapshot.owner_boxes) + 1)
            firsts = np.searchsorted(snapshot.owners[theres], nodes)
            gaps = box_gaps(snapshot.boxes[theres], snapshot.boxes[heres])
            self._neighbours[reach] = (
                firsts.tolist(),
                heres.tolist(),
                theres.tolist(),
                gaps.tolist(),
            )
        return self._neighbours[reach]

    def _gap(self, one: int, other: int, reach: float) -> float:
        snapshot = self.snapshot
        key = snapshot.arrangement([one, other], snapshot.origin(one)), reach
        if key not in self._gaps:
            gap = nearest(snapshot.body([one]), snapshot.body([other]), reach)
            self._gaps[key] = math.inf if gap is None else gap.distance
        return self._gaps[key]
