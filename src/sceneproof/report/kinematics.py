"""A scene's kinematic trees, for the report, `inspect` and `draft`."""

import math
from collections import defaultdict
from contextlib import suppress

from pydantic import BaseModel

from sceneproof.basics import wording
from sceneproof.scene.joints import Joint
from sceneproof.scene.kinematics import KinematicTree, Untranslatable
from sceneproof.scene.mechanism import Mechanism
from sceneproof.scene.posing import written_unit
from sceneproof.scene.scene import Scene

_DECIMALS = 5


class JointSummary(BaseModel):
    """Its values are in degrees or metres."""

    path: str
    type: str
    """As the `joint` check names it."""
    bodies: tuple[str | None, str | None]
    """Null for the world."""
    axis: tuple[float, float, float] | None = None
    """In the world, as delivered. It and the rest are given for revolute and prismatic joints."""
    limits: tuple[float | None, float | None] | None = None
    """Null at an end that has no limit."""
    value: float | None = None
    """As delivered."""
    mimics: str | None = None

    @property
    def name(self) -> str:
        return _name(self.path)

    @property
    def words(self) -> str:
        """`revolute, -90° to 90°`."""
        facts = [self.type]
        if self.limits:
            low, high = (None if end is None else self._amount(end) for end in self.limits)
            one_end = f"from {low}" if low else f"up to {high}" if high else "no limits"
            facts.append(f"{low} to {high}" if low and high else one_end)
        return ", ".join(facts + [f"mimics {_name(self.mimics or '')}"] * bool(self.mimics))

    def _amount(self, value: float) -> str:
        return wording.degrees(value) if self.type == "revolute" else wording.length(value)


class LinkSummary(BaseModel):
    path: str
    parent: str | None
    """Null for the world."""
    depth: int
    joints: list[JointSummary]
    """From its parent outwards. A floating or kinematic root has none."""
    is_kinematic: bool
    mass: float | None
    """In kg, as an engine weighs it. Null if it cannot be weighed."""
    colliders: int

    @property
    def name(self) -> str:
        return _name(self.path)

    @property
    def hold(self) -> str:
        """What stands in place of a joint."""
        return "kinematic" if self.is_kinematic else "floating"

    @property
    def weight(self) -> str:
        return "unknown" if self.mass is None else f"{wording.number(self.mass)} kg"


class Kinematics(BaseModel):
    """The rigid bodies that joints hold."""

    links: list[LinkSummary]
    """Depth first."""
    other_joints: list[JointSummary]
    """Those that close a loop, or do not join two bodies."""
    articulation_roots: list[str]

    @property
    def joints(self) -> list[JointSummary]:
        return [*(joint for link in self.links for joint in link.joints), *self.other_joints]

    @property
    def headline(self) -> str:
        """`7 links, 6 joints, 21 kg`."""
        counts = {"link": len(self.links), "joint": len(self.joints)}
        facts = [wording.counted(count, noun) for noun, count in counts.items()]
        masses = [link.mass for link in self.links if link.mass is not None]
        if masses and len(masses) == len(self.links):
            facts.append(f"{wording.number(sum(masses))} kg")
        return ", ".join(facts)


def kinematics_of(scene: Scene) -> Kinematics | None:
    """None for a scene with no joints."""
    if not KinematicTree(scene).joints:
        return None
    from sceneproof.physics.masses import AS_MUJOCO, BodyMasses

    mechanism, masses = Mechanism(scene), BodyMasses(scene, AS_MUJOCO)
    held = {body for joint in mechanism.joint_at.values() for body in joint.bodies}
    children = defaultdict[str, list[str]](list)
    for body, link in mechanism.links.items():
        children[link.parent] += [body] * (body in held)
    links, waiting = [], [(body, 0) for body in reversed(children[""])]
    while waiting:
        body, depth = waiting.pop()
        waiting += [(child, depth + 1) for child in reversed(children[body])]
        link, mass = mechanism.links[body], None
        with suppress(Untranslatable):
            mass = float(f"{masses.mass_of(mechanism.bodies[body]):.7g}")
        links.append(
            LinkSummary(
                path=body,
                parent=link.parent or None,
                depth=depth,
                joints=[_summary(joint) for joint in link.joints],
                is_kinematic=mechanism.is_kinematic(body),
                mass=mass,
                colliders=len(masses.members[body]),
            )
        )
    listed = {joint.path for link in links for joint in link.joints}
    others = [_summary(joint) for path, joint in mechanism.joint_at.items() if path not in listed]
    roots = [root.path for root in mechanism.roots]
    return Kinematics(links=links, other_joints=others, articulation_roots=roots)


def _summary(joint: Joint) -> JointSummary:
    kind = str(joint.prim.GetTypeName()).removeprefix("Physics").removesuffix("Joint")
    first, second = (body or None for body in joint.bodies)
    found = JointSummary(path=joint.name, type=kind.lower() or "generic", bodies=(first, second))
    if joint.has_value and joint.frames:
        x, y, z = map(_rounded, joint.axis.tolist())
        low, high, found.value = (
            _rounded(each / written_unit(joint)) if math.isfinite(each) else None
            for each in (*joint.limits, joint.start)
        )
        found.axis, found.limits = (x, y, z), (low, high)
        found.mimics = joint.mimic.leader if joint.mimic else None
    return found


def _rounded(value: float) -> float:
    return round(value, _DECIMALS) + 0.0


def _name(path: str) -> str:
    return path.rpartition("/")[2]
