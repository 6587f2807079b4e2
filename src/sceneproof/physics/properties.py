"""Authored gravity, mass and friction, and what is assumed in their place.

Mass and inertia come from the true triangles, never from their convex pieces.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from pxr import Usd, UsdGeom, UsdShade

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import transform
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.motion import rotations
from sceneproof.geometry.topology import area_vectors
from sceneproof.physics.components import triangles_of
from sceneproof.physics.world import Assumptions, Inertia, PhysicsMaterial
from sceneproof.scene.kinematics import (
    EARTH_GRAVITY,
    InvalidPhysics,
    PhysicsAttributes,
    earth_gravity,
    rotation_of,
)
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import form_of
from sceneproof.scene.scene import Scene

DEFAULT_DENSITY = 1000.0
_SHEET_THICKNESS = 1e-3
"""Metres: the thickness that gives an open mesh its mass."""


class PhysicalProperties(PhysicsAttributes):
    def __init__(self, scene: Scene, time: float = 0.0) -> None:
        super().__init__(scene, time)
        self.assumed, self._time = Assumptions(), time
        self._transforms = UsdGeom.XformCache(self.time_code)

    def gravity(self) -> Floats:
        """That which the scene is read under, else the authored one, else the Earth's."""
        authored = list(self.gravities().values())
        if self.scene.gravity is not None:
            return self.scene.gravity
        if not authored:
            self.assumed.add(f"gravity of {EARTH_GRAVITY} m/s², downwards")
            return earth_gravity(self.scene)
        if not np.allclose(authored, authored[0]):
            raise InvalidPhysics("the stage's PhysicsScenes differ in gravity; keep one of them")
        return authored[0]

    def material(self, prim: Usd.Prim) -> PhysicsMaterial:
        names = ("staticFriction", "dynamicFriction", "restitution")
        static, dynamic, restitution = (self._of_material(prim, name) for name in names)
        if static is None and dynamic is None:
            return PhysicsMaterial(restitution=restitution)
        larger = max(static or 0.0, dynamic or 0.0)
        return PhysicsMaterial(larger, larger if dynamic is None else dynamic, restitution)

    def _of_material(self, prim: Usd.Prim, name: str) -> float | None:
        material = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial("physics")[0]
        value = self.amount(material.GetPrim(), name) if material else None
        return self.amount(prim, name) if value is None else value

    def inertia(
        self, prim: Usd.Prim, parts: Sequence[Part], name: str, has_mass: bool = False
    ) -> Inertia | None:
        """Of the parts at and beneath a prim. What a prim authors overrides what is beneath it."""
        mass, path = self.amount(prim, "mass"), prim.GetPath()
        has_mass = has_mass or bool(mass)
        pieces, beneath = [], dict[Any, list[Part]]()
        for part in parts:
            own = part.prim.GetPath()
            if own == path or not own.HasPrefix(path):
                pieces.append(self._of_part(part, name, has_mass))
            else:
                beneath.setdefault(own.GetPrefixes()[path.pathElementCount], []).append(part)
        for child, members in beneath.items():
            below = self.scene.stage.GetPrimAtPath(child)
            pieces.append(self.inertia(below, members, name, has_mass))
        if not (found := [each for each in pieces if each]):
            return None
        within = self._transforms.ComputeRelativeTransform(parts[0].prim, prim)[0]
        matrix = np.linalg.pinv(np.array(within)) @ parts[0].pose.at(self._time)
        return self.overridden(_combined(found), prim, matrix)

    def overridden(self, whole: Inertia, prim: Usd.Prim, matrix: Floats) -> Inertia:
        if mass := self.amount(prim, "mass"):
            whole = whole.with_mass(mass * self.kilograms)
        if (centre := self.vector(prim, "centerOfMass")) is not None:
            whole = replace(whole, centre=transform(centre[None], matrix)[0])
        moments = self.vector(prim, "diagonalInertia")
        if moments is not None and moments.any():
            if moments.min() <= 0 or 2 * moments.max() > moments.sum() * 1.001:
                raise InvalidPhysics(
                    f"{prim.GetPath()} has a physics:diagonalInertia that no body can have; "
                    "each must be positive, and no more than the other two together"
                )
            axes = rotations.nearest_rotations(matrix[:3, :3])
            if (principal := self.value(prim, "principalAxes")) is not None:
                axes = rotation_of(principal) @ axes
            moments *= self.kilograms * self.metres**2
            whole = replace(whole, tensor=axes.T @ np.diag(moments) @ axes)
        return whole

    def _of_part(self, part: Part, name: str, has_mass: bool) -> Inertia | None:
        mesh, points = triangles_of(form_of(part, self._time))
        piece = _mesh_inertia(mesh, transform(points, part.pose.at(self._time)))
        if piece is None:
            return None
        if not mesh.closed:
            self.assumed.add("open meshes weigh as sheets 1 mm thick", name)
        prim, density = part.prim, None
        while prim and not (density := self.amount(prim, "density")):
            prim = prim.GetParent()
        if density := density or self._of_material(part.prim, "density"):
            return piece.with_mass(piece.mass * density * self.kilograms / self.metres**3)
        even = "the mass is spread evenly, unless a centre of mass is authored"
        self.assumed.add(even if has_mass else f"a density of {DEFAULT_DENSITY:g} kg/m³", name)
        return piece.with_mass(piece.mass * DEFAULT_DENSITY)


def _combined(pieces: Sequence[Inertia]) -> Inertia:
    mass = sum(each.mass for each in pieces)
    centre = np.sum([each.mass * each.centre for each in pieces], axis=0) / mass
    tensor = np.zeros((3, 3))
    for each in pieces:
        arm = each.centre - centre
        tensor += each.tensor + each.mass * _tensor(np.outer(arm, arm))
    return Inertia(mass, centre, tensor)


def _mesh_inertia(mesh: TriMesh, points: Floats) -> Inertia | None:
    """At a density of 1, posed by `points`. None if it has no area."""
    origin = points.mean(axis=0)
    vertices, sides = (points - origin)[mesh.triangles], mesh.shells.sides
    volumes = np.linalg.det(vertices) / 6 * sides
    volumes *= np.sign(volumes.sum())  # A mirror turns every face over.
    sheets = np.linalg.norm(area_vectors(vertices), axis=1) * _SHEET_THICKNESS * (sides == 0)
    mass = float(volumes.sum() + sheets.sum())
    if not mass > 0:
        return None
    sums = vertices.sum(axis=1)
    centre = (volumes / 4 + sheets / 3) @ sums / mass
    weights = volumes / 20 + sheets / 12
    second = np.einsum("t,tki,tkj->ij", weights, vertices, vertices) + (sums.T * weights) @ sums
    return Inertia(mass, origin + centre, _tensor(second - mass * np.outer(centre, centre)))


def _tensor(second_moment: Floats) -> Floats:
    return np.asarray(np.trace(second_moment) * np.eye(3) - second_moment)
