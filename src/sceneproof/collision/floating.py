"""Which things nothing holds up."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sceneproof.collision.contact_graph import ContactGraph
from sceneproof.collision.snapshot import Snapshot
from sceneproof.geometry.boxes import union
from sceneproof.geometry.support import drop
from sceneproof.geometry.tolerances import FAR, SLACK, SUPPORT_GAP
from sceneproof.scene.layout import Part

_REACH = SUPPORT_GAP + SLACK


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
