"""Unstable balance, decided from the contacts, since a balanced body may take any time to fall.

A body can tip about an edge of its support polygon if its centre of mass is over that edge, or
beyond it. Tipping lowers the centre if it is higher above the edge than the radius on which the two
surfaces roll: 0 on a knife edge, and just that height for a ball on a floor.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import mujoco
import numpy as np

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import corners
from sceneproof.geometry.topology import area_vectors
from sceneproof.physics.engine import Engine

_HEADINGS = np.linspace(0, math.tau, 64, endpoint=False)
_UPWARDS = 0.01
"""The least vertical share of a contact's normal for it to bear weight."""
_TANGENT = 0.01
"""The sine of the angle within which a direction lies in a face."""
_DISTINCT = 0.3
"""The cosine beneath which two ways to topple differ."""
_NEUTRAL = 2e-3
"""The share by which a round body's centre of mass may be too high, as a mesh's facets make it."""


@dataclass(frozen=True)
class Pivot:
    """An axis about which some bodies, turning as one, lose height."""

    bodies: list[int]
    """The balanced body, then those that it bears."""
    point: Floats
    axis: Floats
    """A unit vector. They fall by turning positively about it."""


class _Support(NamedTuple):
    """One contact that bears a body."""

    point: Floats
    normal: Floats
    """Towards the body."""
    geoms: tuple[int, int]
    bearer: int
    """The body beneath, or -1 if it is fixed."""


class Statics:
    """The bodies of an engine as they stand."""

    def __init__(self, engine: Engine) -> None:
        self._model, self._data = engine.model.compiled, engine.data
        world, ids = engine.model.world, engine.model.ids
        self._up, self._accuracy = -world.down, engine.model.accuracy
        self._centres = engine.poses()[0]
        self._masses = np.array([body.inertia.mass for body in world.bodies])
        plan = np.linalg.svd(self._up[None])[2][1:]
        self._headings = np.column_stack((np.cos(_HEADINGS), np.sin(_HEADINGS))) @ plan
        numbers = np.full(self._model.nbody, -1)
        numbers[ids] = np.arange(len(ids))
        self._supports: list[list[_Support]] = [[] for _ in ids]
        self._loads: dict[int, set[int]] = {}
        self._planes: dict[int, tuple[Floats, Floats]] = {}
        contact = self._data.contact
        for index in np.flatnonzero(contact.dist <= self._accuracy).tolist():
            geoms, normal = contact.geom[index].tolist(), contact.frame[index, :3].copy()
            if normal @ self._up < 0:
                geoms, normal = geoms[::-1], -normal
            lower, upper = numbers[self._model.geom_bodyid[geoms]].tolist()
            if upper >= 0 and normal @ self._up > _UPWARDS:
                point = contact.pos[index].copy()
                self._supports[upper].append(_Support(point, normal, tuple(geoms), lower))
                self._loads.setdefault(lower, set()).add(upper)

    def pivots(self, body: int) -> list[Pivot]:
        """How it could topple with its load: up to four ways, the likeliest first."""
        bodies = self._with_load(body)
        members = set(bodies)
        supports = [s for each in bodies for s in self._supports[each] if s.bearer not in members]
        if not supports:
            return []
        centre = np.average(self._centres[bodies], axis=0, weights=self._masses[bodies])
        arms = np.array([each.point for each in supports]) - centre
        ways = []
        for heading in self._outward_headings(arms):
            reach = arms @ heading
            on_edge = np.flatnonzero(reach >= reach.max() - self._accuracy)
            ends = arms[on_edge[np.argsort(arms[on_edge] @ np.cross(self._up, heading))[[0, -1]]]]
            axis = np.cross(self._up, heading)
            if (ends[1] - ends[0]) @ axis > self._accuracy:
                axis = (ends[1] - ends[0]) / np.linalg.norm(ends[1] - ends[0])
            height = float((ends[0] @ axis * axis - ends[0]) @ self._up)
            radius = max(self._rolling_radius(supports[index], axis) for index in on_edge)
            if (excess := height - radius * (1 + _NEUTRAL)) > self._accuracy / 10:
                ways.append((excess - reach.max(), Pivot(bodies, centre + ends[0], axis)))
        # Something beside it may stop the likeliest, and the engine may not list every contact.
        pivots: list[Pivot] = []
        for _, pivot in sorted(ways, key=lambda way: -way[0]):
            if all(pivot.axis @ other.axis < _DISTINCT for other in pivots):
                pivots.append(pivot)
        return pivots

    def _with_load(self, body: int) -> list[int]:
        found, waiting = {body: None}, [body]
        while waiting:
            above = self._loads.get(waiting.pop(), set()) - found.keys()
            found |= dict.fromkeys(above)
            waiting += above
        return list(found)

    def _outward_headings(self, arms: Floats) -> Floats:
        """The level directions in which no contact lies beyond the centre of mass."""
        outline = arms[(arms @ self._headings.T).argmax(axis=0)]
        normals = np.cross(np.roll(outline, -1, axis=0) - outline, self._up)
        sizes = np.linalg.norm(normals, axis=1)
        normals = normals[sizes > self._accuracy] / sizes[sizes > self._accuracy, None]
        headings = np.vstack((normals, -normals, self._headings[::4]))
        return np.asarray(headings[(arms @ headings.T).max(axis=0) <= self._accuracy])

    def _rolling_radius(self, support: _Support, axis: Floats) -> float:
        """The height of the centre of mass above the axis at which rolling is neutral."""
        tangent = np.cross(axis, support.normal)
        tangent /= np.linalg.norm(tangent)
        curvature = sum(self._curvature(geom, support.point, tangent) for geom in support.geoms)
        upright = self._up - self._up @ axis * axis
        # Two flat faces that meet at an edge of their contact tip about that edge.
        return float(support.normal @ upright) / curvature if curvature else 0.0

    def _curvature(self, geom: int, point: Floats, tangent: Floats) -> float:
        """Of a geom's surface, from a point of it along a tangent. Infinite over an edge."""
        axes, size = self._data.geom_xmat[geom].reshape(3, 3), self._model.geom_size[geom]
        point, tangent = (point - self._data.geom_xpos[geom]) @ axes, tangent @ axes
        if geom not in self._planes:
            self._planes[geom] = self._faces(geom)
        normals, offsets = self._planes[geom]
        is_on = np.abs(normals @ point - offsets) <= 2 * self._accuracy
        if (normals[is_on] @ tangent > _TANGENT).any():
            return math.inf
        kinds = mujoco.mjtGeom
        match kinds(self._model.geom_type[geom]):
            case kinds.mjGEOM_ELLIPSOID:
                return float(np.square(tangent / size).sum() / np.linalg.norm(point / size**2))
            case kinds.mjGEOM_SPHERE:
                return float(1 / size[0])
            case kinds.mjGEOM_CAPSULE if abs(point[2]) > size[1] + 2 * self._accuracy:
                return float(1 / size[0])
            case kinds.mjGEOM_CAPSULE | kinds.mjGEOM_CYLINDER:
                if np.linalg.norm(point[:2]) < size[0] - 2 * self._accuracy:
                    return 0.0
                leaves_rim = point[:2] @ tangent[:2] > _TANGENT * size[0]
                return math.inf if leaves_rim else float(tangent[:2] @ tangent[:2] / size[0])
        return 0.0

    def _faces(self, geom: int) -> tuple[Floats, Floats]:
        """The outward normals and offsets of a geom's flat faces, in its own frame."""
        model, kinds = self._model, mujoco.mjtGeom
        size = model.geom_size[geom]
        match kinds(model.geom_type[geom]):
            case kinds.mjGEOM_BOX:
                points, normals = corners(np.array([-size, size])), np.eye(3)
            case kinds.mjGEOM_CYLINDER:
                points, normals = np.outer((-1, 1), (0, 0, size[1])), np.eye(3)[2:]
            case kinds.mjGEOM_MESH:
                mesh = model.mesh(model.geom_dataid[geom])
                points = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]].astype(float)
                faces = points[model.mesh_face[mesh.faceadr[0] :][: mesh.facenum[0]]]
                normals = area_vectors(faces)
                faces, normals = faces[normals.any(axis=1)], normals[normals.any(axis=1)]
                sides = np.sign(((faces[:, 0] - points.mean(axis=0)) * normals).sum(axis=1))
                normals *= (sides / np.linalg.norm(normals, axis=1))[:, None]
                return normals, (faces[:, 0] * normals).sum(axis=1)
            case _:
                return np.empty((0, 3)), np.empty(0)
        normals = np.vstack((normals, -normals))
        return normals, (points @ normals.T).max(axis=0)
