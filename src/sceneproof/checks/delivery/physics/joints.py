"""Rules for joints: their frames, their limits, and the poses that a stage gives them."""

import math
from collections.abc import Iterator

import numpy as np

from sceneproof.basics import wording
from sceneproof.checks.delivery.physics.base import Found, Rig, outcome_of
from sceneproof.checks.delivery.physics.structure import extra_roots, loose_links
from sceneproof.checks.delivery.survey import Fault, time_codes
from sceneproof.checks.outcome import Outcome, rule
from sceneproof.geometry.arrays import Floats, lengths
from sceneproof.geometry.boxes import transform
from sceneproof.geometry.motion import rotations
from sceneproof.geometry.motion.timeline import grid, merge
from sceneproof.scene.joints import FRAME_ANGLE, FRAME_GAP, Joint
from sceneproof.scene.kinematics import JOINT_BODIES, joint_targets, schemas_of
from sceneproof.scene.scene import Scene

_RADIANS = (0.3, 6.3)
"""Degrees: where the farther of two limits lies, if they are radians. Less locks the joint."""
_TWICE = (725.0, 41_300.0)
"""Degrees: likewise for over 12° to two turns, if they were multiplied by 57.3 once too often."""
_WRITTEN = 1e-4
"""How near to a round number a value is, if somebody wrote that number."""
_MOST_MOMENTS = 2000


def invalid_joints(rig: Rig) -> Found:
    """What `delivery.physics` fails on."""
    return (
        (x.name, fault) for x in _joints(rig) for fault, is_invalid in _faults(x, rig) if is_invalid
    )


@rule("delivery.joints", "Joints hold every link, within limits that are in degrees")
def check_joints(scene: Scene) -> Outcome:
    """Fails on a mechanism that an engine will load, but not move as was meant.

    - Limits within 6.3° that look like radians, or beyond two turns that look converted twice.
    - A joint that starts outside its limits, in the delivered pose or by its authored state.
    - Animation that pulls a joint apart or past its limits, sampled at its keys and frames.
    - A joint that holds no rigid body, or mimics no joint.
    - A link that no joint holds: it is beneath another body, or touches a link of the articulation
      that it is grouped with.
    - A second articulation root on bodies that are joined.
    """
    return outcome_of(scene, lambda rig: len(rig.joints), _suspect_joints, loose_links, extra_roots)


def _joints(rig: Rig) -> list[Joint]:
    """Those whose bodies are there. A prototype does not say where the world is."""
    nodes = rig.scene.layout.nodes
    return [
        joint
        for joint in rig.joint_at.values()
        if all(str(x) in nodes for side in JOINT_BODIES for x in joint_targets(joint.prim, side))
        if all(joint.bodies) or not rig.is_prototype
    ]


def _is_soft(joint: Joint, rig: Rig) -> bool:
    """It is meant to pull its bodies together, and need not start so."""
    return rig.closes_loop(joint) or any("Equality" in each for each in schemas_of(joint.prim))


def _faults(joint: Joint, rig: Rig) -> Iterator[tuple[Fault, bool]]:
    """Each with whether it makes the delivery invalid."""
    for code, fact, is_invalid in (*joint.faults, *_general_faults(joint, rig)):
        if is_invalid and code != "outside-limits":
            is_lenient = code == "mimic" or (code == "frames-apart" and _is_soft(joint, rig))
            yield (code, fact), not is_lenient


def _general_faults(joint: Joint, rig: Rig) -> Iterator[tuple[str, str, bool]]:
    """Of a distance joint, and of a joint that locks or limits each axis by itself."""
    if joint.kind != "other" or joint.frames is None:
        return

    def number(name: str, unset: float) -> float:
        value = rig.authored(joint.prim, name)
        return value if isinstance(value, int | float) else unset

    least, most = number("physics:minDistance", -1), number("physics:maxDistance", -1)
    if least > most >= 0:
        fact = f"has a minDistance of {least:g}, above its maxDistance of {most:g}; swap them"
        yield "limits-reversed", fact, True
    first, second = joint.frames
    # Here a low limit above the high one is how UsdPhysics locks an axis.
    limits = (f"limit:trans{letter}:physics:" for letter in "XYZ")
    locked = [number(f"{x}low", -math.inf) > number(f"{x}high", math.inf) for x in limits]
    gap = float(np.linalg.norm((first.axes @ (second.position - first.position))[locked]))
    if gap > FRAME_GAP:
        fact = f"has frames that start {wording.length(gap)} apart along axes that it locks"
        yield "frames-apart", f"{fact}; correct its localPos and localRot", True


def _suspect_joints(rig: Rig) -> Found:
    joints = _joints(rig)
    for joint in joints:
        faults = list(_faults(joint, rig))
        found = [fault for fault, is_invalid in faults if not is_invalid]
        if joint.frames and joint.bodies[0] == joint.bodies[1]:
            held = (
                f"joins {joint.bodies[0]} to itself" if joint.bodies[0] else "holds no rigid body"
            )
            fix = "Name its two bodies, and give each that moves a PhysicsRigidBodyAPI"
            found.append(("no-body", f"{held}, so it does nothing. {fix}"))
        elif joint.frames and not faults:
            found += [*_wrong_unit(joint, rig), *_start_outside(joint, rig)][:1]
            found += [] if found else _broken_by_animation(joint, rig)
        yield from ((joint.name, fault) for fault in found)


def _value(joint: Joint, value: float) -> str:
    if not math.isfinite(value):
        return "no limit"
    if joint.kind == "slide":
        return wording.length(value)
    return wording.degrees(round(math.degrees(value), 2))


def _limits(joint: Joint) -> str:
    return " to ".join(_value(joint, each) for each in joint.limits)


def _degrees(joint: Joint) -> list[float]:
    is_angular = joint.kind in ("hinge", "ball")
    return [abs(math.degrees(x)) for x in joint.limits if math.isfinite(x) and is_angular]


def _is_tiny(joint: Joint) -> bool:
    return (
        joint.limits[0] < joint.limits[1]
        and _RADIANS[0] < max(_degrees(joint), default=0) < _RADIANS[1]
    )


def _are_round(values: list[float], step: float, within: float = _WRITTEN) -> bool:
    return all(abs(math.remainder(each, step)) <= within * max(each, step) for each in values)


def _wrong_unit(joint: Joint, rig: Rig) -> Iterator[Fault]:
    """A round number, in either unit, is taken as meant unless more speaks against it."""
    if not (degrees := _degrees(joint)):
        return
    if _is_tiny(joint):
        target = rig.authored(joint.prim, "drive:angular:physics:targetPosition")
        aims_beyond = isinstance(target, int | float) and abs(target) > _RADIANS[1]
        tree = rig.trees[joint.bodies[1] or joint.bodies[0]]
        hinges = [x for body in tree for x in rig.links[body].joints if _degrees(x)]
        is_meant = _are_round(degrees, 0.5) or _are_round([*map(math.radians, degrees)], 0.01)
        if aims_beyond or not is_meant or (len(hinges) > 1 and all(map(_is_tiny, hinges))):
            aim = f", while its drive aims at {wording.degrees(target)}" if aims_beyond else ""
            fact = f"has limits of {_limits(joint)}, which look like radians{aim}"
            yield "radians", f"{fact}. UsdPhysics takes degrees: multiply them by 57.296"
    elif _TWICE[0] < max(degrees) < _TWICE[1] and not _are_turns(degrees):
        once = " to ".join(_value(joint, math.radians(each)) for each in joint.limits)
        fact = f"has limits of {_limits(joint)}, which look converted to degrees twice"
        yield "converted-twice", f"{fact}. Converted once, they are {once}"


def _are_turns(degrees: list[float]) -> bool:
    return _are_round(degrees, 90) or _are_round(degrees, 10, _WRITTEN / 100)


def _excess(joint: Joint, values: Floats) -> Floats:
    """How far each lies outside the limits, in multiples of what is allowed."""
    beyond = np.maximum(joint.limits[0] - values, values - joint.limits[1])
    return np.asarray(beyond / (FRAME_GAP if joint.kind == "slide" else FRAME_ANGLE))


def _start_outside(joint: Joint, rig: Rig) -> Iterator[Fault]:
    """An engine starts a joint at its authored state, or else where its bodies are."""
    if not joint.has_value:
        return
    name = f"state:{'angular' if joint.kind == 'hinge' else 'linear'}:physics:position"
    state = joint.prim.GetAttribute(name)
    states = [state.Get(code) for code in time_codes(rig.scene, state)] if state else []
    stated = [each * joint.unit for each in states if isinstance(each, int | float)]
    values = np.array(stated or [joint.start])
    if (excess := _excess(joint, values)).max() > 1:
        value, limits = _value(joint, values[excess.argmax()]), _limits(joint)
        fact = f"has {value} as {name}" if stated else f"is at {value} in the delivered pose"
        fix = "Correct one of them" if stated else f"Pose it within them, or author {name}"
        yield "outside-limits", f"{fact}, outside its limits of {limits}, so it jumps. {fix}"


def _broken_by_animation(joint: Joint, rig: Rig) -> list[Fault]:
    assert joint.frames is not None
    nodes, clock = rig.scene.layout.nodes, rig.scene.clock
    poses = [nodes[frame.path].pose if frame.path else None for frame in joint.frames]
    keys = merge(pose.chain.keys for pose in poses if pose and pose.moves)
    stacks = (rig.links[body].joints for body in joint.bodies if body)
    is_stacked = any(joint in stack and len(stack) > 1 for stack in stacks)
    if not len(keys) or joint.kind == "other" or is_stacked or _is_soft(joint, rig):
        return []
    end = clock.duration or max(float(keys[-1]), 0.0)
    frames = np.linspace(0, end, min(round(end * clock.rate), _MOST_MOMENTS) + 1)
    times = merge((grid(keys, 0.0, end), frames))
    first, second = (
        np.linalg.pinv(pose.at(0.0)) @ pose.matrices(times) if pose else np.eye(4)[None]
        for pose in poses
    )
    moves = second @ np.linalg.pinv(first)  # Of the second body, had the first stood still.
    gaps = transform(joint.anchor[None], moves)[:, 0] - joint.anchor
    turns = rotations.to_vectors(rotations.nearest_rotations(moves[:, :3, :3], proper=True))
    values = np.zeros(len(times))
    if joint.kind == "hinge":
        values = np.unwrap(turns @ joint.axis)
        turns = turns - np.outer(turns @ joint.axis, joint.axis)
    elif joint.kind == "slide":
        values = gaps @ joint.axis
        gaps = gaps - np.outer(values, joint.axis)
    elif joint.kind == "ball":
        swung = rotations.from_vectors(turns).transpose(0, 2, 1) @ joint.axis @ joint.axis
        values, turns = np.arccos(np.clip(swung, -1, 1)), np.zeros_like(turns)
    values = values + joint.start
    sizes, angles, excess = lengths(gaps), lengths(turns), _excess(joint, values)
    if sizes.max() > FRAME_GAP:
        at, fact = sizes.argmax(), f"is pulled {wording.length(sizes.max())} apart"
    elif angles.max() > FRAME_ANGLE:
        angle = wording.degrees(round(math.degrees(angles.max()), 2))
        at, fact = angles.argmax(), f"is turned {angle} in a way that it does not allow"
    elif excess.max() > 1:
        at = excess.argmax()
        fact = f"is taken to {_value(joint, values[at])}, outside its limits of {_limits(joint)},"
    else:
        return []
    when = wording.seconds(times[at])
    return [("animation", f"{fact} by the animation at {when}. Correct the keys or the joint")]
