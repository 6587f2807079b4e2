"""Finds spurious contacts: those with a convex piece at a point where its mesh has nothing."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import box_of, corners, padded
from sceneproof.physics.components import MeshComponent
from sceneproof.physics.engine import Engine

_GRID = 10
"""Contacts within so many times the accuracy of one already tested are not tested again."""


@dataclass(frozen=True)
class SpuriousContact:
    """A contact with a piece, where the mesh has nothing."""

    component: MeshComponent
    collider: int
    other: int
    time: float
    near: Floats
    """The box of the other collider, in the frame that the mesh had at the start."""


class ContactAudit:
    def __init__(self, engine: Engine, accuracy: float) -> None:
        self._engine, self._accuracy = engine, accuracy
        self._is_approximate = np.array(
            [component is not None for component in engine.model.approximated], dtype=bool
        )
        self._tested: set[tuple[int, ...]] = set()
        self.spurious: list[SpuriousContact] = []
        self.touches: dict[tuple[int, int], float] = {}
        """When each pair of colliders first pressed on each other."""
        self._pressing = b""

    def inspect(self, pressed: bool = True) -> None:
        """Test the contacts that bear a force or, without `pressed`, those that overlap."""
        data, model = self._engine.data, self._engine.model
        if not data.ncon:
            return
        contact = data.contact
        rows = contact.efc_address
        if pressed:
            active = np.flatnonzero(rows >= 0)
            active = active[data.efc_force[rows[active]] > 0]
        else:
            active = np.flatnonzero(contact.dist < -self._accuracy)
        geoms = contact.geom[active]
        if (pressing := geoms.tobytes()) != self._pressing:
            self._pressing = pressing
            for first, second in model.collider_of[geoms].tolist():
                self.touches.setdefault((first, second), data.time)
        for side in (0, 1):
            if len(contacts := active[self._is_approximate[geoms[:, side]]]):
                self.spurious += self._spurious(contacts, side)

    def _spurious(self, contacts: Floats, side: int) -> Iterator[SpuriousContact]:
        data, model = self._engine.data, self._engine.model
        contact = data.contact
        geoms, gaps = contact.geom[contacts], contact.dist[contacts]
        towards = contact.frame[contacts, :3] * (1 - 2 * side)
        surface = contact.pos[contacts] - towards * gaps[:, None] / 2
        deepest = surface + towards * np.minimum(gaps, 0)[:, None]
        positions = self._at_start(np.stack((surface, deepest), axis=1), geoms[:, side])
        cells = np.floor(positions[:, 0] / (_GRID * self._accuracy)).astype(np.int64)
        for index, key in enumerate(map(tuple, np.hstack((geoms, cells)).tolist())):
            if key in self._tested:
                continue
            self._tested.add(key)
            own, other = geoms[index, side], geoms[index, 1 - side]
            component = model.approximated[own]
            assert component is not None
            probes = positions[index, : 1 + (gaps[index] < -self._accuracy)]
            if not all(component.contains(point, self._accuracy) for point in probes):
                colliders = model.collider_of[[own, other]].tolist()
                yield SpuriousContact(
                    component, colliders[0], colliders[1], data.time, self._box(other, own)
                )

    def _box(self, geom: int, seen_from: int) -> Floats:
        data = self._engine.data
        middle, half = self._engine.model.compiled.geom_aabb[geom].reshape(2, 3)
        own = corners(np.array([middle - half, middle + half]))
        positions = own @ data.geom_xmat[geom].reshape(3, 3).T + data.geom_xpos[geom]
        box = box_of(self._at_start(positions[None], np.array([seen_from]))[0])
        return padded(box, _GRID * self._accuracy)

    def _at_start(self, positions: Floats, geoms: Floats) -> Floats:
        """Points (k, n, 3) on k geoms, moved back to where the geoms were at the start."""
        data, model = self._engine.data, self._engine.model
        bodies = model.compiled.geom_bodyid[geoms]
        own = (positions - data.xpos[bodies, None]) @ data.xmat[bodies].reshape(-1, 3, 3)
        return np.asarray(own + model.origins[bodies, None])
