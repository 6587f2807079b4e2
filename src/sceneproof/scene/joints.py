"""A UsdPhysics joint as a plain record. Reading never raises: what is wrong is in `faults`.

World frame at time 0, in metres and radians.
"""

import math
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np
from pxr import Usd

from sceneproof.basics import wording
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.motion import rotations
from sceneproof.geometry.tolerances import SLACK
from sceneproof.scene.kinematics import (
    InvalidPhysics,
    JointFrame,
    KinematicTree,
    PhysicsAttributes,
    Untranslatable,
    joint_targets,
    schemas_of,
)
from sceneproof.scene.layout import Node

JointKind = Literal["fixed", "hinge", "slide", "ball", "other"]
FRAME_GAP, FRAME_ANGLE = 1e-3, math.radians(0.5)
"""How far a joint's two frames may start from each other, or the joint beyond its limits."""

_KINDS: dict[str, JointKind] = {
    "PhysicsFixedJoint": "fixed",
    "PhysicsRevoluteJoint": "hinge",
    "PhysicsPrismaticJoint": "slide",
    "PhysicsSphericalJoint": "ball",
}


class JointFault(NamedTuple):
    code: str
    fact: str
    """Reads on from the joint's path, and ends with the fix."""
    is_invalid: bool = True
    """It is wrong in any engine. Otherwise it is only beyond this record."""


class Mimic(NamedTuple):
    """The follower's value is `offset + ratio * value of the leader`."""

    leader: str
    ratio: float
    offset: float


@dataclass(eq=False)
class Joint:
    """At a value `q`, its second body has turned about `axis` through `anchor`, or slid along it,
    by `q - start` relative to its first."""

    name: str
    prim: Usd.Prim
    kind: JointKind
    bodies: tuple[str, str] = ("", "")
    """Rigid bodies. Empty for the world, which any prim that is in no rigid body stands for."""
    frames: tuple[JointFrame, JointFrame] | None = None
    """None if they cannot be read."""
    anchor: Floats = field(default_factory=lambda: np.zeros(3))
    axis: Floats = field(default_factory=lambda: np.eye(3)[0])
    unit: float = 1.0
    """What the file counts its value in: a degree, or the stage's unit of length."""
    start: float = 0.0
    """Its value in the delivered pose."""
    limits: tuple[float, float] = (-math.inf, math.inf)
    """As authored. For a ball, 0 and the angle of its cone."""
    gap: float = 0.0
    misalignment: float = 0.0
    """With `gap`: how far its frames are from each other, in ways that it does not allow."""
    mimic: Mimic | None = None
    faults: list[JointFault] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)
    """What had to be assumed to read it."""

    @property
    def limited(self) -> bool:
        return any(map(math.isfinite, self.limits))

    @property
    def has_value(self) -> bool:
        """One number gives its position."""
        return self.kind in ("hinge", "slide")

    @property
    def is_mujocos(self) -> bool:
        return "MjcJointAPI" in schemas_of(self.prim)

    def require_sound(self) -> None:
        """Raises `InvalidPhysics`, or else `Untranslatable`, if it has a fault."""
        for fault in sorted(self.faults, key=lambda each: not each.is_invalid):
            error = InvalidPhysics if fault.is_invalid else Untranslatable
            raise error(f"{self.name} {fault.fact}")

    def add_fault(self, code: str, fact: str, is_invalid: bool = True) -> None:
        self.faults.append(JointFault(code, fact, is_invalid))


def read_joint(node: Node, tree: KinematicTree) -> Joint:
    """One joint on its own. `Mechanism.joints` also knows those that are stacked."""
    joint = Joint(node.path, node.prim, _KINDS.get(node.type, "other"))
    joint.unit = _unit(node, tree)
    try:
        first, second = tree.frames(node)
    except InvalidPhysics as error:
        joint.add_fault("unreadable", str(error).removeprefix(f"{joint.name} "))
        return joint
    joint.bodies = tree.body_at(first.path) or "", tree.body_at(second.path) or ""
    for frame, body in zip((first, second), joint.bodies, strict=True):
        if frame.path and not body and tree.scene.layout.nodes[frame.path].pose.moves:
            fact = f"holds {frame.path}, which is animated but no rigid body"
            joint.add_fault("animated-anchor", f"{fact}; make it a kinematic one", False)
    is_one = np.allclose(
        (first.position, *first.axes), (second.position, *second.axes), rtol=0, atol=SLACK
    )
    if not (is_one or (first.is_authored and second.is_authored)):
        # A side that names no body and no frame takes the other's frame.
        frame = first if first.is_authored else second
        first, second = replace(frame, path=first.path), replace(frame, path=second.path)
        joint.assumptions.append("a joint to the world holds where its body starts")
    joint.frames, joint.anchor = (first, second), second.position
    if joint.kind == "other":
        kinds = "only fixed, revolute, prismatic and spherical joints are followed"
        joint.add_fault("other-kind", f"is a {node.type}; {kinds}", False)
        return joint
    if (letter := str(tree.value(node.prim, "axis") or "X")) not in ("X", "Y", "Z"):
        joint.add_fault("axis", f'has "{letter}" as physics:axis; give "X", "Y" or "Z"')
        return joint
    joint.axis = first.axes["XYZ".index(letter)]
    if joint.kind == "ball":
        _read_cone(joint, tree)
    _read_start(joint, first, second)
    if joint.has_value:
        joint.start += mujoco_position(joint, "mjc:ref", tree)
        _read_limits(joint, tree)
        _read_mimic(joint, tree)
    return joint


def mujoco_position(joint: Joint, name: str, tree: PhysicsAttributes) -> float:
    """A joint value in MuJoCo's own terms, whose angles are in the unit that the scene names."""
    if not (value := tree.authored(joint.prim, name)):
        return 0.0
    if not (isinstance(value, int | float) and math.isfinite(value)):
        joint.add_fault("unreadable", f"has {value} as {name}; give a finite number")
        return 0.0
    if joint.kind == "slide":
        return value * joint.unit
    scenes = [x.prim for x in tree.scene.layout.nodes.values() if x.type == "PhysicsScene"]
    if not any("MjcSceneAPI" in schemas_of(each) for each in scenes):
        fact = f"has {name}, whose unit is set by a PhysicsScene with MjcSceneAPI"
        joint.add_fault("angle-unit", f"{fact}; bring the model's own into the stage", False)
    is_radians = any(tree.authored(each, "mjc:compiler:angle") == "radian" for each in scenes)
    return value if is_radians else math.radians(value)


def _unit(node: Node, tree: KinematicTree) -> float:
    return tree.metres if _KINDS.get(node.type) == "slide" else math.radians(1)


def _read_start(joint: Joint, first: JointFrame, second: JointFrame) -> None:
    """Set the joint's position at the start. In every other way its frames must coincide."""
    handedness = float(np.sign(np.linalg.det(first.axes)))
    gap, turn = second.position - first.position, np.zeros(3)
    if np.linalg.det(second.axes) * handedness < 0:
        fact = "joins a mirrored frame to one that is not; bake the mirror"
        joint.add_fault("mirrored", fact, False)
    else:
        turn = rotations.to_vectors((first.axes.T @ second.axes)[None])[0]
    if joint.kind == "hinge":
        joint.axis = joint.axis * handedness
        joint.start = float(turn @ joint.axis)
        turn = turn - joint.start * joint.axis
    elif joint.kind == "slide":
        joint.start = float(gap @ joint.axis)
        gap = gap - joint.start * joint.axis
    elif joint.kind == "ball":
        if joint.limited and np.linalg.norm(turn) > FRAME_ANGLE:
            fact = "has a cone and starts turned; align its localRot0 and localRot1"
            joint.add_fault("turned-cone", fact, False)
        turn = np.zeros(3)
    joint.gap, joint.misalignment = float(np.linalg.norm(gap)), float(np.linalg.norm(turn))
    if joint.gap > FRAME_GAP or joint.misalignment > FRAME_ANGLE:
        angle = wording.degrees(math.degrees(joint.misalignment))
        off = wording.length(joint.gap) if joint.gap > FRAME_GAP else angle
        joint.add_fault(
            "frames-apart",
            f"has frames that start {off} apart, and engines differ in how they snap them "
            "together; correct its localPos and localRot",
            # MuJoCo's welds and pins are springs, which may be meant to pull.
            not any(x.endswith(("WeldAPI", "ConnectAPI")) for x in schemas_of(joint.prim)),
        )


def _read_cone(joint: Joint, tree: KinematicTree) -> None:
    given = (tree.value(joint.prim, f"coneAngle{side}Limit") for side in (0, 1))
    first, second = (math.inf if angle is None or angle < 0 else angle for angle in given)
    if first != second:
        joint.add_fault("oval-cone", "has a cone that is not round; give both one angle", False)
    elif first < 180:
        joint.limits = (0.0, math.radians(first))
        joint.assumptions.append("twist counts towards the cone's limit")


def _read_limits(joint: Joint, tree: KinematicTree) -> None:
    lower, upper = (tree.value(joint.prim, name) for name in ("lowerLimit", "upperLimit"))
    if not all(x is None or (isinstance(x, int | float) and x == x) for x in (lower, upper)):
        joint.add_fault("unreadable", "has a limit that is not a number; give one, or remove it")
        return
    low = -math.inf if lower is None else lower * joint.unit
    high = math.inf if upper is None else upper * joint.unit
    joint.limits = (low, high)
    if low > high:
        fact = f"has a lowerLimit of {lower:g}, above its upperLimit of {upper:g}; swap them"
        joint.add_fault("limits-reversed", fact)
        return
    slack = FRAME_ANGLE if joint.kind == "hinge" else FRAME_GAP
    turns = (0, -1, 1) if joint.kind == "hinge" else (0,)
    values = (joint.start + each * math.tau for each in turns)
    if (start := next((x for x in values if low - slack <= x <= high + slack), None)) is None:
        # Real robots are delivered so: their zero pose is one that they cannot take.
        fact = "starts outside its limits; correct them or the pose"
        joint.add_fault("outside-limits", fact, False)
    else:
        joint.start = start


def _read_mimic(joint: Joint, tree: KinematicTree) -> None:
    def number(name: str, fallback: float) -> float:
        value = tree.authored(joint.prim, name)
        return fallback if value is None else value if isinstance(value, int | float) else math.nan

    prim, found = joint.prim, []
    for schema, _, axis in (each.partition(":") for each in schemas_of(prim)):
        if schema == "PhysxMimicJointAPI":
            # PhysX holds `value + gearing * leader + offset` at 0.
            own = f"physxMimicJoint:{axis}:"
            gearing, offset = number(own + "gearing", 1.0), number(own + "offset", 0.0)
            found.append((joint_targets(prim, own + "referenceJoint"), -gearing, -offset))
        elif schema in ("NewtonMimicAPI", "MjcEqualityJointAPI"):
            if tree.authored(prim, "newton:mimicEnabled") is False:
                continue
            ratio = number("newton:mimicCoef1", number("mjc:coef1", 1.0))
            offset = number("newton:mimicCoef0", number("mjc:coef0", 0.0) / joint.unit)
            leaders = joint_targets(prim, "newton:mimicJoint") or joint_targets(prim, "mjc:target")
            found.append((leaders, ratio, offset))
    if not found:
        return
    leaders, ratio, offset = found[0]
    leader = tree.scene.layout.nodes.get(str(leaders[0])) if len(leaders) == 1 else None
    if not leader or leader.path == joint.name or _KINDS.get(leader.type) not in ("hinge", "slide"):
        fact = "mimics no other revolute or prismatic joint; name one, or remove its mimic schema"
        joint.add_fault("mimic", fact)
    elif not math.isfinite(ratio + offset):
        joint.add_fault("mimic", "mimics by a factor that is not a number; give a finite one")
    elif any(x[0] != leaders or not np.allclose(x[1:], (ratio, offset)) for x in found):
        joint.add_fault("mimic", "mimics in two ways that differ; keep one", False)
    elif any(tree.authored(prim, f"mjc:coef{power}") for power in (2, 3, 4)):
        joint.add_fault("mimic", "mimics by a polynomial; only a ratio is followed", False)
    elif "MjcEqualityJointAPI" in schemas_of(prim):
        # MuJoCo relates moves from the rest pose, in radians and metres.
        other = Joint(leader.path, leader.prim, _KINDS[leader.type], unit=_unit(leader, tree))
        own_rest, other_rest = (mujoco_position(x, "mjc:ref", tree) for x in (joint, other))
        shift = own_rest - ratio * other_rest
        joint.mimic = Mimic(leader.path, ratio, offset * joint.unit + shift)
    else:
        ratio *= joint.unit / _unit(leader, tree)
        joint.mimic = Mimic(leader.path, ratio, offset * joint.unit)
