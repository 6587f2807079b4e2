"""A stage's UsdPhysics values, rigid bodies and colliders, which need no engine.

World frame at time 0, in metres, radians and kilograms. `joints.py` reads the joints between them.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from pxr import Sdf, Usd, UsdPhysics

from sceneproof.basics import wording
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import transform
from sceneproof.geometry.motion import rotations
from sceneproof.scene.expressions import lineage
from sceneproof.scene.layout import Node, Part
from sceneproof.scene.reading.primitives import DIMENSIONS
from sceneproof.scene.scene import Scene

EARTH_GRAVITY = 9.81
JOINT_BODIES = ("physics:body0", "physics:body1")

_GRAVITY_SWITCHES = ("newton:gravityEnabled", "mjc:flag:gravity")
_GRAVITY_ON_EARTH = 0.03
"""m/s²: how much it varies from the equator to the poles."""


class Untranslatable(Exception):
    """The authored physics cannot be used as it is. The text is a clause with cause and fix."""


class InvalidPhysics(Untranslatable):
    """It is wrong in any engine, so only the producer can mend it."""


@dataclass(frozen=True)
class JointFrame:
    """One side of a joint."""

    path: str
    """The rigid body that it holds, else the prim that it names. Empty for the world."""
    position: Floats
    axes: Floats
    is_authored: bool


def is_amount(value: Any) -> bool:
    """Whether it can be a mass, a density or a friction."""
    return isinstance(value, int | float) and 0 <= value < math.inf


def earth_gravity(scene: Scene) -> Floats:
    return np.asarray(-EARTH_GRAVITY * np.eye(3)[scene.up])


def odd_gravity(scene: Scene) -> tuple[str, str] | None:
    """A PhysicsScene whose gravity is not the Earth's, and that gravity in words."""
    earth = earth_gravity(scene)
    for path, gravity in PhysicsAttributes(scene).gravities().items():
        size = float(np.linalg.norm(gravity))
        is_down = np.allclose(gravity, earth * size / EARTH_GRAVITY)
        if not is_down or abs(size - EARTH_GRAVITY) > _GRAVITY_ON_EARTH:
            way = "downwards" if is_down else "not downwards"
            return path, f"{wording.number(size)} m/s², {way}"
    return None


def rotation_of(quaternion: Any) -> Floats:
    return rotations.from_quaternions(np.array([*quaternion.imaginary, quaternion.real]))


class PhysicsAttributes:
    """The authored `physics:*` values of a scene's prims at one time, in the stage's units."""

    def __init__(self, scene: Scene, time: float = 0.0) -> None:
        self.scene, self.time_code = scene, scene.clock.code(time)
        self.metres = scene.meters_per_unit
        self.kilograms: float = UsdPhysics.GetStageKilogramsPerUnit(scene.stage)

    def value(self, prim: Usd.Prim, name: str) -> Any:
        """The authored value of `physics:name`, or None."""
        return self.authored(prim, f"physics:{name}")

    def authored(self, prim: Usd.Prim, name: str) -> Any:
        """The authored value of any attribute, or None."""
        attribute = prim.GetAttribute(name)
        return attribute.Get(self.time_code) if attribute and attribute.HasAuthoredValue() else None

    def amount(self, prim: Usd.Prim, name: str) -> float | None:
        value: float | None = self.value(prim, name)
        if value is None or is_amount(value):
            return value
        raise InvalidPhysics(
            f"{prim.GetPath()} has {value} as physics:{name}; give a finite number, 0 or more"
        )

    def vector(self, prim: Usd.Prim, name: str) -> Floats | None:
        """None also where it is infinite, which is how UsdPhysics says unset."""
        value = self.value(prim, name)
        if value is None or np.isinf(value).all():
            return None
        if np.shape(value) != (3,) or not np.isfinite(value).all():
            raise InvalidPhysics(
                f"{prim.GetPath()} has {value} as physics:{name}; give three finite numbers"
            )
        return np.array(value, dtype=np.float64)

    def gravities(self) -> dict[str, Floats]:
        """The gravity of each PhysicsScene by its path, in m/s²."""
        found = {}
        for path, node in self.scene.layout.nodes.items():
            if node.type == "PhysicsScene":
                direction = self.vector(node.prim, "gravityDirection")
                if direction is None or not direction.any():
                    direction = earth_gravity(self.scene)
                size = self.value(node.prim, "gravityMagnitude")
                size = size * self.metres if is_amount(size) else EARTH_GRAVITY
                if any(self.authored(node.prim, x) is False for x in _GRAVITY_SWITCHES):
                    size = 0.0
                found[path] = direction / np.linalg.norm(direction) * size
        return found


class KinematicTree(PhysicsAttributes):
    """Which prims are rigid bodies and colliders, and the joints between them."""

    @cached_property
    def bodies(self) -> dict[str, Node]:
        """The enabled rigid bodies, by path."""
        return {path: x for path, x in self.scene.layout.nodes.items() if self.is_body(x.prim)}

    @cached_property
    def joints(self) -> list[Node]:
        """The prims of the enabled joints, of any type."""
        return [
            node
            for node in self.scene.layout.nodes.values()
            if node.type.startswith("Phys") and node.type.endswith("Joint")
            if self.value(node.prim, "jointEnabled") is not False
        ]

    @cached_property
    def roots(self) -> list[Node]:
        """The articulation roots."""
        return [
            node
            for node in self.scene.layout.nodes.values()
            if any(name.endswith("ArticulationRootAPI") for name in schemas_of(node.prim))
        ]

    def is_kinematic(self, path: str) -> bool:
        return bool(self.value(self.bodies[path].prim, "kinematicEnabled"))

    def is_body(self, prim: Usd.Prim) -> bool:
        is_applied = "PhysicsRigidBodyAPI" in prim.GetAppliedSchemas()
        return is_applied and self.value(prim, "rigidBodyEnabled") is not False

    def collider_of(self, prim: Usd.Prim) -> Usd.Prim | None:
        """The prim that makes this one a collider, enabled or not.

        Engines commonly let a collider on a group stand for the gprims beneath it.
        """
        while prim and "PhysicsCollisionAPI" not in prim.GetAppliedSchemas():
            if self.is_body(prim):
                return None
            prim = prim.GetParent()
        return prim or None

    def collides(self, prim: Usd.Prim) -> bool:
        collider = self.collider_of(prim)
        return collider is not None and self.value(collider, "collisionEnabled") is not False

    def approximation(self, prim: Usd.Prim) -> str:
        """A gprim's own, else that of the group that makes it a collider."""
        while prim and (kind := self.value(prim, "approximation")) is None:
            is_own = "PhysicsCollisionAPI" in prim.GetAppliedSchemas()
            if is_own or self.is_body(prim):
                break
            prim = prim.GetParent()
        return str((prim and kind) or "none")

    def colliders(self) -> Iterator[Part]:
        """The gprims that collide at time 0, drawn or not."""
        parts = self.scene.layout.parts
        drawn = {part.path for part in parts}
        undrawn = [
            part
            for path, node in self.scene.layout.nodes.items()
            if path not in drawn and (node.type == "Mesh" or node.type in DIMENSIONS)
            if (part := node.as_part())
        ]
        return (x for x in (*parts, *undrawn) if self.collides(x.prim) and x.exists.at(0.0))

    def body_at(self, path: str) -> str | None:
        """The innermost rigid body at or above a path."""
        return next((each for each in lineage(path) if each in self.bodies), None)

    def held_by(self, joint: Node) -> list[str]:
        """The rigid bodies that a joint names, or names a part of."""
        targets = (x for name in JOINT_BODIES for x in joint_targets(joint.prim, name)[:1])
        return [body for target in targets if (body := self.body_at(str(target)))]

    def frames(self, joint: Node) -> tuple[JointFrame, JointFrame]:
        """Raises `InvalidPhysics` for a body that is missing, or an offset that is no number."""
        return self._frame(joint.prim, 0), self._frame(joint.prim, 1)

    def _frame(self, joint: Usd.Prim, side: int) -> JointFrame:
        targets = joint_targets(joint, JOINT_BODIES[side])
        path, matrix = "", np.diag([*[self.metres] * 3, 1.0])
        if targets:
            if (node := self.scene.layout.nodes.get(path := str(targets[0]))) is None:
                raise InvalidPhysics(
                    f"{joint.GetPath()} holds {path}, which is not in the scene; "
                    "name a body that is there"
                )
            path, matrix = self.body_at(path) or path, node.pose.at(0.0)
            if not np.isfinite(matrix).all():
                raise InvalidPhysics(
                    f"{joint.GetPath()} holds {path}, whose transform cannot be read; mend its ops"
                )
        offset, turn = self.vector(joint, f"localPos{side}"), self.value(joint, f"localRot{side}")
        position = matrix[3, :3] if offset is None else transform(offset[None], matrix)[0]
        axes = rotations.nearest_rotations(matrix[:3, :3])
        if turn is not None:
            if not np.isfinite([*turn.imaginary, turn.real]).all():
                raise InvalidPhysics(
                    f"{joint.GetPath()} has {turn} as physics:localRot{side}; give finite numbers"
                )
            axes = rotation_of(turn) @ axes
        is_authored = bool(path) or offset is not None or turn is not None
        return JointFrame(path, position, axes, is_authored)


def joint_targets(prim: Usd.Prim, name: str) -> list[Sdf.Path]:
    """What a relationship names. For one of `JOINT_BODIES`, nothing stands for the world."""
    relationship = prim.GetRelationship(name)
    return list(relationship.GetTargets()) if relationship else []


def schemas_of(prim: Usd.Prim) -> list[str]:
    """Its applied API schemas, with those of engines whose plug-ins are not installed."""
    return list(prim.GetPrimTypeInfo().GetAppliedAPISchemas())
