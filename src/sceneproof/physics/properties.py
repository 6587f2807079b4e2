"""Authored gravity, mass and friction, and what is assumed in their place."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from pxr import Usd, UsdGeom, UsdShade

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import transform
from sceneproof.geometry.motion import rotations
from sceneproof.geometry.tolerances import ROUNDOFF
from sceneproof.physics.components import triangles_of
from sceneproof.physics.inertia import combined, form_inertia
from sceneproof.physics.world import COMBINE_MODES, Assumptions, Inertia, PhysicsMaterial
from sceneproof.scene.kinematics import (
    EARTH_GRAVITY,
    InvalidPhysics,
    KinematicTree,
    earth_gravity,
    rotation_of,
    schemas_of,
)
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import form_of
from sceneproof.scene.scene import Scene

DEFAULT_DENSITY = 1000.0
_ROUNDED_MOMENTS = 1.001
"""How far rounding may take one moment of a flat body beyond the other two together."""


class PhysicalProperties(KinematicTree):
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
        material = self.material_prim(prim)
        names = ("staticFriction", "dynamicFriction", "restitution")
        static, dynamic, restitution = (self.amount(material, name) for name in names)
        modes = [self._combine_mode(material, name) for name in ("friction", "restitution")]
        if "MjcCollisionAPI" in schemas_of(prim):
            modes[0] = COMBINE_MODES.index("max")
        if "PhysicsMaterialAPI" in material.GetAppliedSchemas():  # Its fallbacks are all 0.
            static, dynamic, restitution = static or 0.0, dynamic or 0.0, restitution or 0.0
        if static is None and dynamic is None:
            return PhysicsMaterial(None, None, restitution, *modes)
        # What sliding friction would stop at once does not start to slide.
        return PhysicsMaterial(max(static or 0, dynamic or 0), dynamic or 0, restitution, *modes)

    def material_prim(self, prim: Usd.Prim) -> Usd.Prim:
        """The material that is bound for physics, else the prim itself."""
        material = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial("physics")[0].GetPrim()
        if not material:
            return prim
        is_physical = any(name.startswith("physics:") for name in material.GetPropertyNames())
        return material if is_physical else prim

    def _combine_mode(self, material: Usd.Prim, name: str) -> int:
        mode = self.authored(material, f"physxMaterial:{name}CombineMode")
        return COMBINE_MODES.index(mode) if mode in COMBINE_MODES else 0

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
        return self.overridden(combined(found), prim, matrix)

    def overridden(self, whole: Inertia, prim: Usd.Prim, matrix: Floats) -> Inertia:
        if mass := self.amount(prim, "mass"):
            whole = whole.with_mass(mass * self.kilograms)
        if (centre := self.vector(prim, "centerOfMass")) is not None:
            whole = replace(whole, centre=transform(centre[None], matrix)[0])
        axes = rotations.nearest_rotations(matrix[:3, :3])
        name, moments = "physics:diagonalInertia", self.vector(prim, "diagonalInertia")
        if (full := self.authored(prim, "newton:inertia")) is not None and len(full):
            if len(full) != 6 or not np.isfinite(full).all():
                raise InvalidPhysics(f"{prim.GetPath()} needs six finite numbers as newton:inertia")
            moments, columns = np.linalg.eigh(np.array(full)[[[0, 3, 4], [3, 1, 5], [4, 5, 2]]])
            name, axes = "newton:inertia", columns.T @ axes
        elif (principal := self.value(prim, "principalAxes")) is not None:
            axes = rotation_of(principal) @ axes
        if moments is not None and moments.any():
            is_negative = moments.min() < -ROUNDOFF * moments.max()
            if is_negative or 2 * moments.max() > moments.sum() * _ROUNDED_MOMENTS:
                raise InvalidPhysics(
                    f"{prim.GetPath()} has a {name} that no body can have; "
                    "each must be positive, and no more than the other two together"
                )
            moments *= self.kilograms * self.metres**2
            whole = replace(whole, tensor=axes.T @ np.diag(moments) @ axes)
        return whole

    def unit_inertia(self, part: Part) -> Inertia | None:
        """At a density of 1."""
        return form_inertia(form_of(part, self._time), part.pose.at(self._time))

    def _of_part(self, part: Part, name: str, has_mass: bool) -> Inertia | None:
        if (piece := self.unit_inertia(part)) is None:
            return None
        if not triangles_of(form_of(part, self._time))[0].closed:
            self.assumed.add("open meshes weigh as sheets 1 mm thick", name)
        prim, density = part.prim, None
        while prim and not (density := self.amount(prim, "density")) and not self.is_body(prim):
            prim = prim.GetParent()
        if density := density or self.amount(self.material_prim(part.prim), "density"):
            return piece.with_mass(piece.mass * density * self.kilograms / self.metres**3)
        even = "the mass is spread evenly, unless a centre of mass is authored"
        self.assumed.add(even if has_mass else f"a density of {DEFAULT_DENSITY:g} kg/m³", name)
        return piece.with_mass(piece.mass * DEFAULT_DENSITY)
