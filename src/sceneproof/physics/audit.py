"""Finds the contacts that the convex pieces made, and the true meshes would not have."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import box_of, corners
from sceneproof.physics.engine import Engine
from sceneproof.physics.lumps import Faceted

_GRID = 10
"""Contacts within so many times the accuracy of one already tested are not tested again."""


@dataclass(frozen=True)
class SpuriousContact:
    """A contact with a piece, where the mesh has nothing."""

    lump: Faceted
    collider: int
    other: int
    time: float
    near: Floats
    """The box of what touched it, where the mesh lay at the start."""


class ContactAudit:
    def __init__(self, engine: Engine, accuracy: float) -> None:
        self._engine, self._accuracy = engine, accuracy
        self._rough = np.array([lump is not None for lump in engine.model.rough], dtype=bool)
        self._tested: set[tuple[int, ...]] = set()
        self.phantoms: list[SpuriousContact] = []
        self.touches: dict[tuple[int, int], float] = {}
        """When each pair of colliders first pressed on each other."""
        self._pressing = b""

    def inspect(self, pressed: bool = True) -> None:
        """The contacts that bear a force, or else those that overlap."""
        data, model = self._engine.data, self._engine.model
        if not data.ncon:
            return
        contact = data.contact
        rows = contact.efc_address
        if pressed:
            live = np.flatnonzero(rows >= 0)
            live = live[data.efc_force[rows[live]] > 0]
        else:
            live = np.flatnonzero(contact.dist < -self._accuracy)
        geoms = contact.geom[live]
        if (pressing := geoms.tobytes()) != self._pressing:
            self._pressing = pressing
            for first, second in model.collider_of[geoms].tolist():
                self.touches.setdefault((first, second), data.time)
        for side in (0, 1):
            if len(suspects := live[self._rough[geoms[:, side]]]):
                self.phantoms += self._phantoms(suspects, side)

    def _phantoms(self, suspects: Floats, side: int) -> Iterator[SpuriousContact]:
        data, model = self._engine.data, self._engine.model
        contact = data.contact
        geoms, gaps = contact.geom[suspects], contact.dist[suspects]
        towards = contact.frame[suspects, :3] * (1 - 2 * side)
        surface = contact.pos[suspects] - towards * gaps[:, None] / 2
        deepest = surface + towards * np.minimum(gaps, 0)[:, None]
        places = self._at_start(np.stack((surface, deepest), axis=1), geoms[:, side])
        cells = np.floor(places[:, 0] / (_GRID * self._accuracy)).astype(np.int64)
        for index, key in enumerate(map(tuple, np.hstack((geoms, cells)).tolist())):
            if key in self._tested:
                continue
            self._tested.add(key)
            own, other = geoms[index, side], geoms[index, 1 - side]
            lump = model.rough[own]
            assert lump is not None
            probes = places[index, : 1 + (gaps[index] < -self._accuracy)]
            if not all(lump.holds(point, self._accuracy) for point in probes):
                colliders = model.collider_of[[own, other]].tolist()
                yield SpuriousContact(
                    lump, colliders[0], colliders[1], data.time, self._box(other, own)
                )

    def _box(self, geom: int, seen_from: int) -> Floats:
        data = self._engine.data
        middle, half = self._engine.model.compiled.geom_aabb[geom].reshape(2, 3)
        own = corners(np.array([middle - half, middle + half]))
        places = own @ data.geom_xmat[geom].reshape(3, 3).T + data.geom_xpos[geom]
        box = box_of(self._at_start(places[None], np.array([seen_from]))[0])
        return np.asarray(box + np.array([[-1], [1]]) * _GRID * self._accuracy)

    def _at_start(self, places: Floats, geoms: Floats) -> Floats:
        """Places (k, n, 3) on k geoms, carried back to where those began."""
        data, model = self._engine.data, self._engine.model
        bodies = model.compiled.geom_bodyid[geoms]
        own = (places - data.xpos[bodies, None]) @ data.xmat[bodies].reshape(-1, 3, 3)
        return np.asarray(own + model.origins[bodies, None])
