"""delivery.animation: keys that do not give the motion that was meant."""

import math
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np
from pxr import Usd, UsdGeom, UsdSkel

from sceneproof.basics import wording
from sceneproof.checks.delivery.survey import (
    MOVE_INSIDE,
    OUTSIDE_THE_REFERENCE,
    Fault,
    Faults,
    lost_targets,
    survey,
)
from sceneproof.checks.outcome import Outcome, rule
from sceneproof.geometry.arrays import Floats, lengths
from sceneproof.geometry.tolerances import ANGLE_ROUNDING
from sceneproof.scene.layout import Node
from sceneproof.scene.scene import Scene

_LEAP = 90.0
"""Degrees. Every flip turns some angle by more than this between two keys."""
_BETTER_FIT = 0.25
"""A step is a flip if its short form misses its neighbours' rate by under this share as much."""
_JUMP, _ADJACENT = 0.01, 1.5
"""In frames: keys this near are a deliberate jump, and keys this near are on adjacent frames."""
_AT_REST = "so the skeleton stays in its rest pose"


@rule("delivery.animation", "Skeletons are driven by their animations, and no rotation flips")
def check_animation(scene: Scene) -> Outcome:
    """Fails on a skeletal animation that drives no joint, and on an Euler flip.

    A flip is a step between two keys that goes the long way round, as from 180° to -175°, where
    the short way would continue the motion on either side. Every frame looks right, but motion
    blur and simulation see a spin. A wheel that keeps up its speed passes, however fast.
    """
    entries, faults, inspected = survey(scene), Faults(), 0
    skeletons = [entry.node.prim for entry in entries if entry.node.type == "Skeleton"]
    sources = [UsdSkel.BindingAPI(each).GetInheritedAnimationSource() for each in skeletons]
    for skeleton, source in zip(skeletons, sources, strict=True):
        found = _undriven(skeleton, source, scene) if source else _unbound(skeleton, sources)
        for subject, fault in found:
            faults.add(str(subject.GetPath()), fault)
    for entry in entries if scene.clock.keyed else ():
        if (pose := entry.node.local and entry.node.local.pose) and pose.moves:
            inspected += 1
            steps = (step for step in pose.chain.steps if len(step.keys) > 1)
            turns = (step.turning(step.keys[:-1], step.keys[1:]).max() for step in steps)
            if max(turns, default=0) > math.radians(_LEAP):
                faults.add(entry.node.path, *_flips(entry.node, scene))
    return faults.outcome(inspected + len(skeletons))


def _undriven(skeleton: Usd.Prim, source: Usd.Prim, scene: Scene) -> Iterator[tuple[Any, Fault]]:
    animation, code = UsdSkel.Animation(source), scene.clock.start
    own = list(UsdSkel.Skeleton(skeleton).GetJointsAttr().Get() or ())
    named = list(animation.GetJointsAttr().Get() or ())
    counts = {
        name: len(source.GetAttribute(name).Get(code) or ())
        for name in ("translations", "rotations", "scales")
    }
    if not own or not any(counts.values()):  # It is there for its blend shapes.
        return
    drives = f"drives no joint of {skeleton.GetPath()}, {_AT_REST}"
    if set(named).isdisjoint(own):
        names = f'it names "{named[0]}"' if named else "it names none"
        fix = f'{names}, and the skeleton\'s are like "{own[0]}". Give both the same joint paths'
        yield source, ("no-joints", f"{drives}: {fix}")
    elif wrong := [name for name, count in counts.items() if count != len(named)]:
        has = f"it has {counts[wrong[0]]} {wrong[0]} for {wording.counted(len(named), 'joint')}"
        fix = "Give each joint a translation, a rotation and a scale"
        yield source, ("joint-arrays", f"{drives}: {has}. {fix}")


def _unbound(skeleton: Usd.Prim, used: list[Usd.Prim]) -> Iterator[tuple[Any, Fault]]:
    """For a skeleton in which USD finds no animation."""
    binding = skeleton.GetRelationship("skel:animationSource")
    if binding and (lost := lost_targets(binding)):
        fact = f"takes its animation from {lost[0]}, {OUTSIDE_THE_REFERENCE}, {_AT_REST}"
        yield skeleton, ("no-animation", f"{fact}. {MOVE_INSIDE}")
    elif binding and (targets := binding.GetTargets()):
        fact = f"takes its animation from {targets[0]}, but USD finds none there, {_AT_REST}"
        if skeleton.HasAPI(UsdSkel.BindingAPI):
            yield skeleton, ("no-animation", f"{fact}. Name a SkelAnimation")
        else:
            yield skeleton, ("no-animation", f"{fact}. Apply SkelBindingAPI to the skeleton")
    elif not (binding and binding.HasAuthoredTargets()):  # An empty binding is meant.
        for prim in (*skeleton.GetChildren(), *skeleton.GetParent().GetChildren()):
            if prim.IsA(UsdSkel.Animation) and prim not in used:
                fact = f"is not bound to {skeleton.GetPath()}, {_AT_REST}"
                yield prim, ("no-animation", f"{fact}. Name it as skel:animationSource")
                return


def _flips(node: Node, scene: Scene) -> Iterator[Fault]:
    for names, codes, angles, middle in _euler_curves(node.prim):
        frames = np.diff(codes) / (scene.clock.rate * scene.clock.frame)
        if len(flips := _flipped(angles, frames, middle)):
            first = flips[0]
            axis = np.abs(angles[first + 1] - angles[first]).argmax()
            start, end = (wording.degrees(angle) for angle in angles[first : first + 2, axis])
            when = wording.seconds(scene.clock.seconds(codes[first]))
            more = (
                f" (and {wording.counted(len(flips) - 1, 'more time')})" if flips[1:].size else ""
            )
            fact = (
                f"spins the long way round after {when}{more}: {names} goes from {start} to {end}"
            )
            yield "euler-flip", f"{fact}. Apply an Euler filter, or use an orient op"


def _euler_curves(prim: Usd.Prim) -> Iterator[tuple[str, Floats, Floats, int | None]]:
    """Each animated rotation: its name, time codes, (keys, 1 or 3) degrees and middle axis."""

    def samples(op: UsdGeom.XformOp) -> tuple[float, ...]:
        return tuple(op.GetTimeSamples()) if op.GetName().startswith("xformOp:rotate") else ()

    for codes, run in groupby(UsdGeom.Xformable(prim).GetOrderedXformOps(), samples):
        values = {op.GetName(): [op.Get(code) for code in codes] for op in run}
        if len(codes) < 3 or any(None in each for each in values.values()):
            continue
        curves = {name: np.array(x, float).reshape(len(codes), -1) for name, x in values.items()}
        if [each.shape[1] for each in curves.values()] == [1, 1, 1]:  # An op for each axis.
            yield "its rotation", np.array(codes), np.hstack(list(curves.values())), 1
            continue
        for name, angles in curves.items():
            order = name.split(":")[1].removeprefix("rotate")
            yield name, np.array(codes), angles, "XYZ".index(order[1]) if order[1:] else None


def _flipped(angles: Floats, frames: Floats, middle: int | None) -> Any:
    """The numbers of the steps that are flips. `frames` is the length of each step."""
    steps = np.diff(angles, axis=0)
    short = _wrapped(steps)
    if middle is not None:  # Three angles can give each orientation in a second way.
        twins = angles[1:] + 180
        twins[:, middle] = 180 - angles[1:, middle]
        other = _wrapped(twins - angles[:-1])
        short = np.where((lengths(other) < lengths(short))[:, None], other, short)
    rates = short / frames[:, None]
    is_better = _misfit(rates) < _BETTER_FIT * _misfit(steps / frames[:, None])
    # Among sparse keys, a wide sweep or a whole turn is meant unless it breaks a steady motion.
    is_midway = _misfit(rates) < np.linalg.norm(rates, axis=1) - ANGLE_ROUNDING
    is_long = np.abs(steps - short).max(axis=1) > _LEAP
    return np.flatnonzero(
        is_long & is_better & (frames > _JUMP) & (is_midway | (frames < _ADJACENT))
    )


def _wrapped(degrees: Floats) -> Floats:
    return np.asarray((degrees + 180) % 360 - 180)


def _misfit(rates: Floats) -> Floats:
    """How far each rate is from the nearer of its neighbours."""
    changes = np.pad(np.linalg.norm(np.diff(rates, axis=0), axis=1), 1, constant_values=np.inf)
    return np.asarray(np.minimum(changes[:-1], changes[1:]))
