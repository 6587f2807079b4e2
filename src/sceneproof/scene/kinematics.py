"""A stage's UsdPhysics bodies and joints as plain records, which need no engine.

World frame at time 0, in metres, radians and kilograms.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from pxr import Sdf, Usd, UsdPhysics

from sceneproof.basics import wording
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import transform
from sceneproof.geometry.motion import rotations
from sceneproof.geometry.tolerances import SLACK
from sceneproof.scene.expressions import lineage
from sceneproof.scene.layout import Node
from sceneproof.scene.scene import Scene

JointKind = Literal["fixed", "hinge", "slide", "ball"]
EARTH_GRAVITY = 9.81
JOINT_BODIES = ("physics:body0", "physics:body1")

_KINDS: dict[str, JointKind] = {
    "PhysicsFixedJoint": "fixed",
    "PhysicsRevoluteJoint": "hinge",
    "PhysicsPrismaticJoint": "slide",
    "PhysicsSphericalJoint": "ball",
}
_FRAME_GAP, _FRAME_ANGLE = 1e-3, math.radians(0.5)
"""How far a joint's two frames may start from each other, or the joint beyond its limits."""
_GRAVITY_ON_EARTH = 0.03
"""m/s²: how much it varies from the equator to the poles."""
_UNBREAKABLE = 1e30


class Untranslatable(Exception):
    """The authored physics cannot be used as it is. The text is a clause with cause and fix."""


class InvalidPhysics(Untranslatable):
    """It is wrong in any engine, so only the producer can mend it."""


@dataclass(frozen=True)
class Drive:
    stiffness: float
    damping: float
    max_force: float
    target: Callable[[float], tuple[float, float]]
    """The position and the velocity wanted at a time."""
    per_inertia: bool = False
    """An acceleration drive, whose gains scale with what it moves."""


@dataclass(frozen=True)
class JointFrame:
    """One side of a joint."""

    path: str
    """The rigid body that it holds, else the prim that it names. Empty for the world."""
    position: Floats
    axes: Floats
    is_authored: bool


@dataclass(eq=False)
class Joint:
    """Its position is that of the second body relative to the first."""

    name: str
    kind: JointKind
    bodies: tuple[str, str]
    """As in `JointFrame.path`."""
    anchor: Floats
    axis: Floats
    start: float = 0.0
    limits: tuple[float, float] = (-math.inf, math.inf)
    drive: Drive | None = None
    assumptions: list[str] = field(default_factory=list)
    """What had to be assumed to read it."""

    @property
    def limited(self) -> bool:
        return any(map(math.isfinite, self.limits))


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
        attribute = prim.GetAttribute(f"physics:{name}")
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

    def is_body(self, prim: Usd.Prim) -> bool:
        is_applied = "PhysicsRigidBodyAPI" in prim.GetAppliedSchemas()
        return is_applied and self.value(prim, "rigidBodyEnabled") is not False

    def collides(self, prim: Usd.Prim) -> bool:
        """Engines commonly let a collider on a group stand for the gprims beneath it."""
        while prim and "PhysicsCollisionAPI" not in prim.GetAppliedSchemas():
            if self.is_body(prim):
                return False
            prim = prim.GetParent()
        return bool(prim) and self.value(prim, "collisionEnabled") is not False

    def body_at(self, path: str) -> str | None:
        """The innermost rigid body at or above a path."""
        return next((each for each in lineage(path) if each in self.bodies), None)

    def frames(self, joint: Node) -> tuple[JointFrame, JointFrame]:
        return self._frame(joint.prim, 0), self._frame(joint.prim, 1)

    def read_joint(self, node: Node) -> Joint:
        """Raises `Untranslatable` for a joint that engines would not treat alike."""
        name, prim = node.path, node.prim
        if (kind := _KINDS.get(node.type)) is None:
            raise Untranslatable(
                f"{name} is a {node.type}; only fixed, revolute, prismatic and spherical joints "
                "are simulated"
            )
        for strength in ("breakForce", "breakTorque"):
            if (value := self.value(prim, strength)) is not None and value < _UNBREAKABLE:
                raise Untranslatable(
                    f"{name} can break, which is not simulated; remove its {strength}"
                )
        letter = str(self.value(prim, "axis") or "X")
        if letter not in ("X", "Y", "Z"):
            raise InvalidPhysics(f'{name} has "{letter}" as physics:axis; give "X", "Y" or "Z"')
        first, second = self.frames(node)
        assumptions = []
        is_one = np.allclose(
            (first.position, *first.axes), (second.position, *second.axes), rtol=0, atol=SLACK
        )
        if not (is_one or (first.is_authored and second.is_authored)):
            # A side that names no body and no frame takes the other's frame.
            frame = first if first.is_authored else second
            first, second = replace(frame, path=first.path), replace(frame, path=second.path)
            assumptions.append("a joint to the world holds where its body starts")
        axis = first.axes["XYZ".index(letter)]
        joint = Joint(name, kind, (first.path, second.path), second.position, axis)
        joint.assumptions = assumptions
        if kind == "ball":
            self._read_cone(joint, prim)
        _read_start(joint, first, second)
        if kind in ("hinge", "slide"):
            unit = math.radians(1) if kind == "hinge" else self.metres
            self._read_limits(joint, prim, unit)
            joint.drive = self._drive(joint, prim, unit)
        return joint

    def _frame(self, joint: Usd.Prim, side: int) -> JointFrame:
        targets = joint_targets(joint, JOINT_BODIES[side])
        path, matrix = "", np.diag([*[self.metres] * 3, 1.0])
        if targets:
            if (node := self.scene.layout.nodes.get(path := str(targets[0]))) is None:
                raise InvalidPhysics(
                    f"{joint.GetPath()} holds {path}, which is not in the scene; "
                    "name a body that is there"
                )
            if (body := self.body_at(path)) is None and node.pose.moves:
                raise Untranslatable(
                    f"{joint.GetPath()} holds {path}, which is animated but no rigid body; "
                    "make it a kinematic one"
                )
            path, matrix = body or path, node.pose.at(0.0)
        offset, turn = self.vector(joint, f"localPos{side}"), self.value(joint, f"localRot{side}")
        position = matrix[3, :3] if offset is None else transform(offset[None], matrix)[0]
        axes = rotations.nearest_rotations(matrix[:3, :3])
        if turn is not None:
            axes = rotation_of(turn) @ axes
        is_authored = bool(path) or offset is not None or turn is not None
        return JointFrame(path, position, axes, is_authored)

    def _read_cone(self, joint: Joint, prim: Usd.Prim) -> None:
        given = (self.value(prim, f"coneAngle{side}Limit") for side in (0, 1))
        first, second = (math.inf if angle is None or angle < 0 else angle for angle in given)
        if first != second:
            raise Untranslatable(f"{joint.name} has a cone that is not round; give both one angle")
        if first < 180:
            joint.limits = (0.0, math.radians(first))
            joint.assumptions.append("twist counts towards the cone's limit")

    def _read_limits(self, joint: Joint, prim: Usd.Prim, unit: float) -> None:
        lower, upper = (self.value(prim, name) for name in ("lowerLimit", "upperLimit"))
        low = -math.inf if lower is None else lower * unit
        high = math.inf if upper is None else upper * unit
        if joint.kind == "hinge" and not low <= joint.start <= high:
            angles = (joint.start + turns * math.tau for turns in (-1, 1))
            joint.start = next((each for each in angles if low <= each <= high), joint.start)
        slack = _FRAME_ANGLE if joint.kind == "hinge" else _FRAME_GAP
        if not low - slack <= joint.start <= high + slack:
            raise InvalidPhysics(
                f"{joint.name} starts outside its limits; correct them or the pose"
            )
        joint.limits = (low, high)

    def _drive(self, joint: Joint, prim: Usd.Prim, unit: float) -> Drive | None:
        is_angular = joint.kind == "hinge"
        prefix = f"drive:{'angular' if is_angular else 'linear'}:physics:"

        def setting(name: str, time: float = 0.0) -> Any:
            attribute = prim.GetAttribute(prefix + name)
            return attribute.Get(self.scene.clock.code(time)) if attribute else None

        def target(time: float) -> tuple[float, float]:
            position, speed = setting("targetPosition", time), setting("targetVelocity", time)
            return (position or 0.0) * unit, (speed or 0.0) * unit

        stiffness, damping = setting("stiffness") or 0.0, setting("damping") or 0.0
        max_force = math.inf if (given := setting("maxForce")) is None else given
        if not (is_amount(stiffness) and is_amount(damping) and max_force >= 0):
            raise InvalidPhysics(
                f"{joint.name} has a drive with a negative or endless gain; mend it"
            )
        if not ((stiffness or damping) and max_force):
            return None
        force_unit = self.kilograms * self.metres ** (1 + is_angular)
        per_inertia = str(setting("type")) == "acceleration"
        gain = 1.0 if per_inertia else force_unit / unit
        return Drive(stiffness * gain, damping * gain, max_force * force_unit, target, per_inertia)


def joint_targets(joint: Usd.Prim, name: str) -> list[Sdf.Path]:
    """What one of `JOINT_BODIES` names. Nothing stands for the world."""
    relationship = joint.GetRelationship(name)
    return list(relationship.GetTargets()) if relationship else []


def _read_start(joint: Joint, first: JointFrame, second: JointFrame) -> None:
    """Set the joint's position at the start. In every other way its frames must coincide."""
    handedness = float(np.sign(np.linalg.det(first.axes)))
    if np.linalg.det(second.axes) * handedness < 0:
        raise Untranslatable(
            f"{joint.name} joins a mirrored frame to one that is not; bake the mirror"
        )
    gap = second.position - first.position
    turn = rotations.to_vectors((first.axes.T @ second.axes)[None])[0]
    if joint.kind == "hinge":
        joint.axis = joint.axis * handedness
        joint.start = float(turn @ joint.axis)
        turn = turn - joint.start * joint.axis
    elif joint.kind == "slide":
        joint.start = float(gap @ joint.axis)
        gap = gap - joint.start * joint.axis
    elif joint.kind == "ball":
        turn = turn * joint.limited
    distance, angle = float(np.linalg.norm(gap)), float(np.linalg.norm(turn))
    if distance > _FRAME_GAP or angle > _FRAME_ANGLE:
        is_apart = distance > _FRAME_GAP
        off = wording.length(distance) if is_apart else wording.degrees(math.degrees(angle))
        raise InvalidPhysics(
            f"the two frames of {joint.name} start {off} apart, and engines differ in how they "
            "snap them together; correct its localPos and localRot"
        )
