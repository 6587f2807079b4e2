"""Hard contacts with Coulomb friction and restitution, in place of MuJoCo's springy ones."""

from __future__ import annotations

from typing import Any

import mujoco
import numpy as np

from sceneproof.geometry.arrays import Flags, Floats
from sceneproof.physics.model import EngineModel
from sceneproof.physics.world import DEFAULT_FRICTION

_LEAST_FRICTION = 1e-5
_RECOVERY = 0.2
"""The share of an overlap that is undone in one step."""
_SLIPPING = 5e-5
"""Metres a second. Faster sliding gets dynamic friction."""
_BOUNCING = 0.1
"""Metres a second. Slower impacts do not bounce, or nothing would come to rest."""


class ContactSolver:
    def __init__(self, model: EngineModel, data: Any, fastest_recovery: float) -> None:
        self._model, self._data, self._fastest = model, data, fastest_recovery
        colliders = model.world.colliders
        coefficients = [
            (c.material.static, c.material.dynamic, c.material.restitution) for c in colliders
        ]
        self._coefficients = np.array(coefficients, dtype=np.float64).reshape(-1, 3)[
            model.collider_of
        ]
        self._slides = bool((self._coefficients[:, 0] > self._coefficients[:, 1]).any())
        self._filtered = np.array([a * len(colliders) + b for a, b in model.world.filtered])
        self._rebounds: dict[tuple[int, int], float] = {}

    def prepare(self, frictionless: bool = False) -> None:
        """Between the two halves of a step, set each contact's friction and target velocity."""
        data, step = self._data, self._model.step
        rebounds, self._rebounds = self._rebounds, {}
        if not data.ncon:
            return
        contact = data.contact
        slips = self._slips()
        self._ignore_seams()
        if len(self._filtered):
            pairs = np.sort(self._model.collider_of[contact.geom], axis=1)
            codes = pairs @ (len(self._model.world.colliders), 1)
            contact.exclude[np.isin(codes, self._filtered)] = 1
        sides = self._coefficients[contact.geom]
        mixed = np.where(np.isnan(sides), sides[:, ::-1], sides).mean(axis=1)
        static, dynamic, restitution = np.where(
            np.isnan(mixed), (DEFAULT_FRICTION, DEFAULT_FRICTION, 0), mixed
        ).T
        friction = np.where(slips > _SLIPPING, dynamic, static) if self._slides else static
        friction = np.maximum(friction * (not frictionless), _LEAST_FRICTION)
        contact.friction[:, :2] = friction[:, None]
        contact.efc_address[:] = -1
        self._rebuild()
        active = (contact.efc_address >= 0) & (contact.exclude == 0)
        if not active.any():
            return
        rows, gaps = contact.efc_address[active], contact.dist[active]
        velocities = data.efc_vel
        wanted = np.where(
            gaps > 0, -gaps / step, np.minimum(-gaps * _RECOVERY / step, self._fastest)
        )
        if restitution.any():
            wanted = self._bounced(wanted, active, restitution[active], rebounds)
        # A convex solver lifts what slides. De Saxcé's term takes that lift away again.
        wanted -= friction[active] * slips[active]
        data.efc_aref[rows] = (wanted - velocities[rows]) / step
        for across in (rows + 1, rows + 2):
            data.efc_aref[across] = -velocities[across] / step

    def _ignore_seams(self) -> None:
        """The edge of the next floor tile is no obstacle to what slides towards it."""
        data, accuracy = self._data, self._model.accuracy
        contact = data.contact
        ahead = np.flatnonzero((contact.dist > -accuracy) & (contact.efc_address >= 0))
        ahead = ahead[data.efc_vel[contact.efc_address[ahead]] < -_SLIPPING]
        if not len(ahead):
            return
        bodies = self._model.compiled.geom_bodyid[contact.geom]
        bearing = np.flatnonzero(contact.dist <= accuracy)
        normals, positions = contact.frame[:, :3], contact.pos
        one, other = np.nonzero(
            (bodies[ahead].max(axis=1)[:, None] == bodies[bearing].max(axis=1))
            & (np.abs(normals[ahead] @ normals[bearing].T) < 0.9)
        )
        one, other = ahead[one], bearing[other]
        level = (
            np.abs(((positions[one] - positions[other]) * normals[other]).sum(axis=1)) < accuracy
        )
        # A real wall also meets the body above the floor, and a floor bears it all along.
        bears = np.abs(data.efc_vel[contact.efc_address[other]]) < np.abs(
            data.efc_vel[contact.efc_address[one]]
        )
        closes = contact.dist[one] > -accuracy / 10
        contact.exclude[one[level & bears & closes & (self._slips()[other] > _SLIPPING)]] = 1

    def _bounced(
        self,
        wanted: Floats,
        active: Flags,
        restitution: Floats,
        rebounds: dict[tuple[int, int], float],
    ) -> Floats:
        """One step closes the gap, and the next leaves at a share of the speed of arrival."""
        contact = self._data.contact
        speeds = -self._data.efc_vel[contact.efc_address[active]]
        pairs = [(a, b) for a, b in contact.geom[active].tolist()]
        touching = contact.dist[active] < 0.1 * speeds.clip(_BOUNCING) * self._model.step
        hits = (speeds > _BOUNCING) & (speeds > -wanted) & (restitution > 0)
        for index, pair in enumerate(pairs):
            if touching[index] and (hits[index] or pair in rebounds):
                wanted[index] = rebounds.get(pair, restitution[index] * speeds[index])
            elif hits[index]:
                self._rebounds[pair] = restitution[index] * speeds[index]
        return wanted

    def _slips(self) -> Floats:
        data = self._data
        rows = data.contact.efc_address
        if not (rows >= 0).any():
            return np.zeros(len(rows))
        return np.asarray(np.hypot(data.efc_vel[rows + 1], data.efc_vel[rows + 2]) * (rows >= 0))

    def _rebuild(self) -> None:
        model, data = self._model.compiled, self._data
        mujoco.mj_makeConstraint(model, data)
        mujoco.mj_island(model, data)
        mujoco.mj_projectConstraint(model, data)
        mujoco.mj_referenceConstraint(model, data)
