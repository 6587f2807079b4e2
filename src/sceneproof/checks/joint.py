"""A joint's type, bodies, axis and limits."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, ValidationInfo, WithJsonSchema

from sceneproof.basics import quantities, wording
from sceneproof.checks.base import Check
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Measurement, Settled, failed
from sceneproof.checks.parameters import MILLIMETRE, AngleSize, Number, Selector, lowered, within
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.tolerances import ANGLE_ROUNDING, FAR, FLOAT32_SHARE
from sceneproof.scene.expressions import lineage
from sceneproof.scene.joints import Joint, read_joint
from sceneproof.scene.kinematics import KinematicTree
from sceneproof.scene.mechanism import Mechanism
from sceneproof.scene.selection import Subject

_WORLD = "world"
_HALF_A_DEGREE = 0.5


def _joint_value(value: Any, info: ValidationInfo) -> float:
    if (kind := info.data.get("type")) not in ("revolute", "prismatic"):
        raise ValueError("needs `type: revolute` or `type: prismatic`, which sets its unit")
    return (quantities.ANGLE if kind == "revolute" else quantities.LENGTH).read(value)


def _limits(value: Any, info: ValidationInfo) -> Any:
    if lowered(value) == "none":
        _joint_value(0, info)
        return "none"
    if not isinstance(value, list | tuple) or len(value) != 2 or list(value) == [None, None]:
        raise ValueError("must be a lower and an upper limit, like [-90, 90], or `none`")
    low, high = (None if each is None else _joint_value(each, info) for each in value)
    if low is not None and high is not None and low > high:
        raise ValueError("must give the lesser value first")
    return low, high


_QUANTITY = {"type": ["number", "string", "null"]}
_Limits = Annotated[
    tuple[float | None, float | None] | Literal["none"],
    BeforeValidator(_limits),
    WithJsonSchema({"type": ["array", "string"], "items": _QUANTITY}),
]
_Tolerance = Annotated[float, BeforeValidator(_joint_value), WithJsonSchema(_QUANTITY)]
_Type = Literal["fixed", "revolute", "prismatic", "spherical", "distance", "generic"]
_Axis = Literal["x", "y", "z", "+x", "+y", "+z", "-x", "-y", "-z"]
_Body = Literal["world"] | Selector


class JointCheck(Check):
    """Each subject is an enabled, valid UsdPhysics joint with the given type, bodies, axis and
    limits.

    With `axis`, the limits are those of the second of `bodies` against the first, about or along
    that axis. A joint that is written the other way round and allows the same motion passes.
    """

    kind, reads, measures = "joint", "prims", "[lower, upper] limit, in degrees or metres"
    example = "select: /World/Arm/elbow, type: revolute, axis: y, limits: [-90, 90]"

    type: Annotated[_Type, BeforeValidator(lowered)] | None = None
    """`generic` is a plain PhysicsJoint, which locks or limits each axis by itself."""
    bodies: tuple[_Body, _Body] | None = None
    """The two that it joins, each a path expression or `world`."""
    axis: Annotated[_Axis, BeforeValidator(lowered)] | tuple[Number, Number, Number] | None = None
    """In the world, in the delivered pose. `y` allows either sense; `+y` and a vector only one."""
    limits: _Limits | None = None
    """The lower and the upper, or `none`. A null skips that end. It needs `type`."""
    tolerance: _Tolerance | None = None
    """For each limit. By default 0.5° or 1 mm."""
    axis_tolerance: AngleSize = _HALF_A_DEGREE
    """How far the axis may be off."""

    def validate_parameters(self) -> None:
        if self.hidden is not None or self.names_time:
            raise ValueError(
                "`joint` holds at all times, shown or not; leave out `hidden`, `at` and `during`"
            )
        if self.tolerance is not None and (self.limits in (None, "none") or self.tolerance < 0):
            raise ValueError("`tolerance` is for `limits`, and must not be negative")
        if self.axis is None and "axis_tolerance" in self.model_fields_set:
            raise ValueError("`axis_tolerance` has no effect without `axis`")
        if self.axis is not None and self.type in ("fixed", "distance", "generic"):
            raise ValueError(f"a {self.type} joint has no `axis`")
        if self.axis is not None and not (any(self.axis) and self.axis_tolerance < 90):
            raise ValueError("`axis` must have a direction, and `axis_tolerance` be under 90°")

    def sentence(self) -> str:
        words = f"{self.select} is a {f'{self.type} ' if self.type else ''}joint"
        words += f" between {' and '.join(self.bodies)}" if self.bodies else ""
        words += f" with its axis along {self._axis_name}" if self.axis else ""
        return words + (f", with {self.wanted()}" if self.limits else "")

    def wanted(self) -> str | None:
        if self.limits is None or self.limits == "none":
            return self.limits and "no limits"
        return f"limits of {self._range(self.limits)} within {self._amount(self._allowed)}"

    @property
    def _allowed(self) -> float:
        usual = _HALF_A_DEGREE if self.type == "revolute" else MILLIMETRE
        return usual if self.tolerance is None else self.tolerance

    @property
    def _axis_name(self) -> str:
        return self.axis if isinstance(self.axis, str) else _vector(np.array(self.axis))

    def _amount(self, value: float | None) -> str:
        if value is None or math.isinf(value):
            return "any" if value is None else "no limit"
        return wording.degrees(value) if self.type == "revolute" else wording.length(value)

    def _range(self, ends: Iterable[float | None]) -> str:
        return " to ".join(map(self._amount, ends))

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterator[Measurement]:
        mechanism = Mechanism(job.scene)
        sides = [self._bodies_meant(each, job, mechanism) for each in self.bodies or ()]
        for subject in subjects:
            found = (self._of(subject, joint, sides) for joint in _readings(subject, mechanism))
            first = next(found)
            worst = next((each for each in found if first.holds and not each.holds), first)
            yield replace(worst, subject=subject.path)

    def _bodies_meant(self, expression: str, job: Job, tree: KinematicTree) -> set[str]:
        """The bodies that the matches are in, or else their own paths. The world's is empty."""
        if expression == _WORLD:
            return {""}
        matches, missing = self.choose_targets(expression, job)
        if missing:
            raise Settled(*missing)
        return {tree.body_at(each.path) or each.path for each in matches}

    def _of(self, subject: Subject, joint: Joint | None, sides: list[set[str]]) -> Measurement:
        name = str(subject.prim.GetTypeName())
        if not (name.startswith("Phys") and name.endswith("Joint")):
            advice = "to match only joints, end the pattern with {isa:PhysicsJoint}"
            return failed(
                "",
                "no-joint",
                f"is no joint, but {f'of type {name}' if name else 'untyped'}; {advice}",
            )
        if joint is None:
            return failed("", "disabled", "is disabled, or in a prototype; make jointEnabled true")
        kind = name.removeprefix("Physics").removesuffix("Joint").lower() or "generic"
        if self.type not in (None, kind):
            return failed("", "wrong-type", f"is a {kind} joint, not a {self.type} one")
        for fault in joint.faults:
            if fault.is_invalid:
                return failed("", fault.code, fault.fact, place=joint.anchor)
        if joint.bodies[0] == joint.bodies[1]:
            return failed("", "no-body", "does not join two bodies; name them, and make one rigid")
        sense = _sense(joint, sides) if sides else 1
        if not sense:
            held = " and ".join(body or "the world" for body in joint.bodies)
            message = f"joins {held}, not {' and '.join(self.bodies or ())}"
            return failed("", "wrong-bodies", message, place=joint.anchor)
        return self._of_motion(joint, joint.axis * sense)

    def _of_motion(self, joint: Joint, axis: Floats) -> Measurement:
        ends = [math.degrees(x) if joint.kind == "hinge" else x for x in joint.limits]
        if self.axis is not None:
            if joint.kind in ("fixed", "other"):
                return failed("", "wrong-axis", "has no axis", place=joint.anchor)
            cosine = float(axis @ _direction(self.axis))
            if cosine < 0 and self.axis in ("x", "y", "z"):
                cosine, ends = -cosine, [-ends[1], -ends[0]]
            if not within(
                off := math.degrees(math.acos(np.clip(cosine, -1, 1))),
                self.axis_tolerance + ANGLE_ROUNDING,
            ):
                fact = f"has its axis along {_vector(axis)}, {wording.degrees(off)} from"
                message = f"{fact} {self._axis_name}; correct its axis, or its localRot0 and 1"
                return failed("", "wrong-axis", message, place=joint.anchor, badness=off)
        if self.limits is None:
            return Measurement(True)
        wanted = (-math.inf, math.inf) if self.limits == "none" else self.limits
        pairs = zip(ends, wanted, strict=True)
        off = max((abs(end - x) for end, x in pairs if x is not None and x != end), default=0.0)
        measured = ends if all(map(math.isfinite, ends)) else None
        rounding = FLOAT32_SHARE * max((abs(x) for x in ends if math.isfinite(x)), default=0.0)
        if within(off, self._allowed + rounding):
            return Measurement(True, measured, badness=off)
        about = f" along +{self.axis}" if self.axis in ("x", "y", "z") else ""
        has = f"limits of {self._range(ends)}{about}" if joint.limited else "no limits"
        message = f"has {has}, and should have {self.wanted()}"
        return Measurement(
            False, measured, message, min(off, FAR), code="wrong-limits", place=joint.anchor
        )


def _readings(subject: Subject, mechanism: Mechanism) -> Iterator[Joint | None]:
    """The joint as it starts, then at each key of its attributes. None while it is disabled."""
    yield (joint := mechanism.joint_at.get(subject.path))
    scene, prim = mechanism.scene, subject.prim
    if joint is None or not scene.clock.keyed:
        return
    names = (
        "jointEnabled",
        "lowerLimit",
        "upperLimit",
        "localPos0",
        "localPos1",
        "localRot0",
        "localRot1",
    )
    attributes = filter(None, (prim.GetAttribute(f"physics:{name}") for name in names))
    for code in sorted({code for each in attributes for code in each.GetTimeSamples()}):
        tree = KinematicTree(scene, scene.clock.seconds(code))
        tree.bodies = mechanism.bodies
        is_on = tree.value(prim, "jointEnabled") is not False
        yield read_joint(scene.layout.nodes[subject.path], tree) if is_on else None


def _sense(joint: Joint, sides: list[set[str]]) -> int:
    """1 if it joins those bodies in that order, -1 if in the other, and else 0."""
    assert joint.frames is not None
    first, second = (
        {body} if body else {"", *lineage(frame.path)}
        for body, frame in zip(joint.bodies, joint.frames, strict=True)
    )
    if first & sides[0] and second & sides[1]:
        return 1
    return -1 if first & sides[1] and second & sides[0] else 0


def _direction(axis: str | tuple[float, float, float]) -> Floats:
    if isinstance(axis, str):
        return np.asarray(np.eye(3)["xyz".index(axis[-1])] * (-1 if axis[0] == "-" else 1))
    return np.asarray(np.array(axis) / np.linalg.norm(axis))


def _vector(direction: Floats) -> str:
    return f"({', '.join(wording.number(round(each, 3) + 0.0) for each in direction.tolist())})"


CHECKS = (JointCheck,)
