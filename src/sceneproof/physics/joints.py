"""UsdPhysics joints, with their limits and drives."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

import numpy as np
from pxr import Usd

from sceneproof.basics import wording
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import transform
from sceneproof.geometry.motion import rotations
from sceneproof.physics.properties import Properties, rotation_of
from sceneproof.physics.world import Drive, Joint, RigidBody, Untranslatable
from sceneproof.scene.expressions import lineage
from sceneproof.scene.layout import Node
from sceneproof.scene.scene import Scene

_KINDS: dict[str, Literal["fixed", "hinge", "slide", "ball"]] = {
    "PhysicsFixedJoint": "fixed",
    "PhysicsRevoluteJoint": "hinge",
    "PhysicsPrismaticJoint": "slide",
    "PhysicsSphericalJoint": "ball",
}
_APART = 1e-3
_ASKEW = math.radians(0.5)
_UNBREAKABLE = 1e30


def read_joints(
    properties: Properties, bodies: Mapping[str, RigidBody]
) -> tuple[list[Joint], list[tuple[str, str]]]:
    """The joints that hold a free body, and the pairs of prims that they keep from colliding."""
    joints, apart = [], []
    for node in _enabled_joints(properties.scene):
        path, prim = node.path, node.prim
        ends = [_End(prim, side, properties, bodies) for side in (0, 1)]
        first, second = (end.body for end in ends)
        if first is second or not any(body and not body.animation for body in (first, second)):
            continue
        if node.type not in _KINDS:
            raise Untranslatable(
                f"{path} is a {node.type}; only fixed, revolute, prismatic and spherical joints "
                "are simulated"
            )
        joints.append(_joint(prim, *ends, properties=properties))
        if ends[0].path and ends[1].path and not properties.value(prim, "collisionEnabled"):
            apart.append((ends[0].path, ends[1].path))
    return joints, apart


def holding_joints(scene: Scene, paths: Sequence[str]) -> list[str | None]:
    """For each path, a joint that holds it, something beneath it, or the rigid body it is in."""
    nodes = scene.layout.nodes

    def body_of(path: str) -> str:
        above = (nodes[each] for each in lineage(path) if each in nodes)
        bodies = (node for node in above if "PhysicsRigidBodyAPI" in node.prim.GetAppliedSchemas())
        return next((node.path for node in bodies), path)

    targets = {
        str(target): node.path
        for node in _enabled_joints(scene)
        for end in ("physics:body0", "physics:body1")
        if (relationship := node.prim.GetRelationship(end))
        for target in relationship.GetTargets()
    }
    if not targets:
        return [None] * len(paths)
    around = {path: joint for target, joint in targets.items() for path in lineage(target)}
    bodies = {body_of(target): joint for target, joint in targets.items()}
    return [around.get(path) or bodies.get(body_of(path)) for path in paths]


def _enabled_joints(scene: Scene) -> Iterator[Node]:
    for node in scene.layout.nodes.values():
        if node.type.startswith("Phys") and node.type.endswith("Joint"):
            switch = node.prim.GetAttribute("physics:jointEnabled")
            if not switch or switch.Get(scene.clock.code(0.0)) is not False:
                yield node


class _End:
    """One side of a joint: its body, and its frame in the world at the start."""

    def __init__(
        self, joint: Usd.Prim, side: int, properties: Properties, bodies: Mapping[str, RigidBody]
    ) -> None:
        relationship = joint.GetRelationship(f"physics:body{side}")
        targets = relationship.GetTargets() if relationship else []
        self.path = str(targets[0]) if targets else ""
        matrix = np.diag([*[properties.metres] * 3, 1.0])
        self.body: RigidBody | None = None
        if self.path:
            if (node := properties.scene.layout.nodes.get(self.path)) is None:
                raise Untranslatable(
                    f"{joint.GetPath()} holds {self.path}, which is not in the scene; "
                    "name a body that is there"
                )
            matrix = node.pose.at(0.0)
            if owners := [path for path in lineage(self.path) if path in bodies]:
                self.path = max(owners, key=len)
                self.body = bodies[self.path]
            elif node.pose.moves:
                raise Untranslatable(
                    f"{joint.GetPath()} holds {self.path}, which is animated but no rigid body; "
                    "make it a kinematic one"
                )
        place = properties.vector(joint, f"localPos{side}")
        self.place: Floats = matrix[3, :3] if place is None else transform(place[None], matrix)[0]
        self.axes = rotations.nearest_rotations(matrix[:3, :3])
        if (turn := properties.value(joint, f"localRot{side}")) is not None:
            self.axes = rotation_of(turn) @ self.axes
        self.posed = bool(self.path) or place is not None or turn is not None


def _joint(prim: Usd.Prim, first: _End, second: _End, *, properties: Properties) -> Joint:
    name, kind = str(prim.GetPath()), _KINDS[prim.GetTypeName()]
    for strength in ("breakForce", "breakTorque"):
        if (value := properties.value(prim, strength)) is not None and value < _UNBREAKABLE:
            raise Untranslatable(f"{name} can break, which is not simulated; remove its {strength}")
    for end, other in ((first, second), (second, first)):
        if not end.posed and not np.allclose((end.place, *end.axes), (other.place, *other.axes)):
            properties.assumed.add("a joint to the world holds where its body starts", name)
            end.place, end.axes = other.place, other.axes
    letter = str(properties.value(prim, "axis") or "X")
    if letter not in ("X", "Y", "Z"):
        raise Untranslatable(f'{name} has "{letter}" as physics:axis; give "X", "Y" or "Z"')
    handed = float(np.sign(np.linalg.det(first.axes)))
    axis, gap = first.axes["XYZ".index(letter)], second.place - first.place
    turn = rotations.to_vectors((first.axes.T @ second.axes)[None])[0]
    joint = Joint(name, kind, (first.body, second.body), second.place, axis)
    if kind == "hinge":
        joint.axis = axis * handed
        joint.start = float(turn @ joint.axis)
        turn = turn - joint.start * joint.axis
    elif kind == "slide":
        joint.start = float(gap @ axis)
        gap = gap - joint.start * axis
    elif kind == "ball":
        _limit_cone(joint, prim, properties)
        turn = turn * joint.limited
    if np.linalg.det(second.axes) * handed < 0:
        raise Untranslatable(f"{name} joins a mirrored frame to one that is not; bake the mirror")
    apart, askew = float(np.linalg.norm(gap)), float(np.linalg.norm(turn))
    if apart > _APART or askew > _ASKEW:
        off = wording.length(apart) if apart > _APART else wording.degrees(math.degrees(askew))
        raise Untranslatable(
            f"the two frames of {name} start {off} apart, and engines differ in how they snap "
            "them together; correct its localPos and localRot"
        )
    if kind in ("hinge", "slide"):
        _limit_and_drive(joint, prim, properties)
    return joint


def _limit_cone(joint: Joint, prim: Usd.Prim, properties: Properties) -> None:
    given = (properties.value(prim, f"coneAngle{side}Limit") for side in (0, 1))
    first, second = (math.inf if angle is None or angle < 0 else angle for angle in given)
    if first != second:
        raise Untranslatable(f"{joint.name} has a cone that is not round; give both one angle")
    if first < 180:
        joint.limits = (0.0, math.radians(first))
        properties.assumed.add("twist counts towards the cone's limit", joint.name)


def _limit_and_drive(joint: Joint, prim: Usd.Prim, properties: Properties) -> None:
    angular = joint.kind == "hinge"
    unit = math.radians(1) if angular else properties.metres
    low, high = (properties.value(prim, name) for name in ("lowerLimit", "upperLimit"))
    low, high = -math.inf if low is None else low * unit, math.inf if high is None else high * unit
    if angular and not low <= joint.start <= high:
        turns = (joint.start + whole * math.tau for whole in (-1, 1))
        joint.start = next((each for each in turns if low <= each <= high), joint.start)
    slack = _ASKEW if angular else _APART
    if not low - slack <= joint.start <= high + slack:
        raise Untranslatable(f"{joint.name} starts outside its limits; correct them or the pose")
    joint.limits = (low, high)

    def setting(name: str, time: float = 0.0) -> float | None:
        attribute = prim.GetAttribute(f"drive:{'angular' if angular else 'linear'}:physics:{name}")
        value: float | None = (
            attribute.Get(properties.scene.clock.code(time)) if attribute else None
        )
        return value

    def target(time: float) -> tuple[float, float]:
        place, speed = (setting(name, time) or 0.0 for name in ("targetPosition", "targetVelocity"))
        return place * unit, speed * unit

    stiffness, damping = setting("stiffness") or 0.0, setting("damping") or 0.0
    most = math.inf if (given := setting("maxForce")) is None else given
    if not (0 <= stiffness < math.inf and 0 <= damping < math.inf and most >= 0):
        raise Untranslatable(f"{joint.name} has a drive with a negative or endless gain; mend it")
    if (stiffness or damping) and most:
        force = properties.kilograms * properties.metres ** (1 + angular)
        per_inertia = str(setting("type")) == "acceleration"
        gain = 1.0 if per_inertia else force / unit
        joint.drive = Drive(stiffness * gain, damping * gain, most * force, target, per_inertia)
