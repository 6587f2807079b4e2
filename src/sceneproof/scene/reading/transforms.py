"""A prim's own transform as a pose in time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from pxr import Usd, UsdGeom

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.motion.pose import IDENTITY, Pose
from sceneproof.geometry.motion.steps import Fixed, Lerp, Slerp, Step, scalings, translations
from sceneproof.scene.clock import Clock
from sceneproof.scene.reading.orientations import orient_step
from sceneproof.scene.reading.signals import Signal, numbers

_SPLINE_METRES = 2e-6
_SPLINE_DEGREES = 1e-4
_ONE_AXIS_SCALES = ("scaleX", "scaleY", "scaleZ")
_NO_TURN = np.array([0.0, 0.0, 0.0, 1.0])


def read_poses(
    prims: Sequence[Usd.Prim], clock: Clock, meters_per_unit: float
) -> list[tuple[Pose, bool]]:
    """Each one's pose within its parent, and whether it disregards its parent."""
    moving = [_moving(prim, clock, meters_per_unit) if clock.keyed else None for prim in prims]
    cache = UsdGeom.XformCache(clock.start)
    read = [
        cache.GetLocalTransformation(prim)
        for prim, found in zip(prims, moving, strict=True)
        if found is None
    ]
    matrices = np.frombuffer(bytearray().join(matrix for matrix, _ in read)).reshape(-1, 4, 4)
    still = zip(map(Pose, matrices), (resets for _, resets in read), strict=True)
    return [found or next(still) for found in moving]


def _moving(prim: Usd.Prim, clock: Clock, meters_per_unit: float) -> tuple[Pose, bool] | None:
    xformable = UsdGeom.Xformable(prim)
    if not xformable.TransformMightBeTimeVarying():
        return None
    ops = reversed(xformable.GetOrderedXformOps())
    pose = Pose.of(step for op in ops for step in _steps(op, clock, meters_per_unit))
    return pose, xformable.GetResetXformStack()


def _steps(op: UsdGeom.XformOp, clock: Clock, meters_per_unit: float) -> list[Step]:
    if not op.MightBeTimeVarying():
        return [Fixed(np.array(op.GetOpTransform(clock.start)))]
    steps = list(_animated_steps(op.GetAttr(), clock, meters_per_unit))
    if not op.IsInverseOp():
        return steps
    if (name := op.GetAttr().GetName().split(":")[1]) in _ONE_AXIS_SCALES:
        # USD inverts a scale along one axis by negating it, and that is what viewers show.
        return [*steps, Fixed(scalings(np.where(np.array(_ONE_AXIS_SCALES) == name, -1.0, 1.0)))]
    return [step.inverse() for step in reversed(steps)]


def _animated_steps(attribute: Usd.Attribute, clock: Clock, unit: float) -> Iterator[Step]:
    name = attribute.GetName().split(":")[1]
    kind = name.rstrip("XYZ")
    axes = ["XYZ".index(letter) for letter in name[len(kind) :]]

    def vectors(neutral: float, precision: float) -> tuple[Floats, Floats, Floats]:
        """Three components, of which an op on one axis gives one."""
        given = axes if len(axes) == 1 else [0, 1, 2]
        fallback = np.full(len(given), neutral)
        signal = Signal(attribute, clock, precision)
        keys, *sides = signal.curve(lambda value: numbers(value, fallback))
        whole = np.full((2, len(keys), 3), neutral)
        whole[:, :, given] = sides
        return keys, whole[0], whole[1]

    if kind == "translate":
        keys, leaving, arriving = vectors(0.0, _SPLINE_METRES / unit)
        yield Lerp.through(keys, translations(leaving), translations(arriving))
    elif kind == "scale":
        keys, leaving, arriving = vectors(1.0, _SPLINE_METRES)
        yield Lerp.through(keys, scalings(leaving), scalings(arriving))
    elif kind == "rotate":
        keys, leaving, arriving = vectors(0.0, _SPLINE_DEGREES)
        for axis in axes:
            yield Slerp.about(
                axis, keys, np.radians(leaving[:, axis]), np.radians(arriving[:, axis])
            )
    elif kind == "orient":
        yield orient_step(*Signal(attribute, clock).curve(lambda value: numbers(value, _NO_TURN)))
    else:
        yield Lerp.through(*Signal(attribute, clock).curve(lambda value: numbers(value, IDENTITY)))
