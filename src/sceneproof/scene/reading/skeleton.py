"""A skeleton's animated joints, both as matrices and as steps that bound them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.motion import rotations
from sceneproof.geometry.motion.steps import (
    Fixed,
    Lerp,
    Slerp,
    Step,
    embedded,
    scalings,
    translations,
)
from sceneproof.geometry.motion.timeline import interval_at
from sceneproof.scene.clock import Clock
from sceneproof.scene.reading.orientations import distorts
from sceneproof.scene.reading.signals import Signal

Curve = tuple[Floats, Floats, Floats]
_WIDTHS = (3, 4, 3)


class SkeletonAnimation:
    """UsdSkel blends scales in half precision, whose steps no bound covers. This is smooth."""

    def __init__(self, skeleton: Any, clock: Clock, curves: list[Curve]) -> None:
        self._curves = curves
        animated = list(skeleton.GetAnimQuery().GetJointOrder()) if curves else []
        columns = {name: column for column, name in enumerate(animated)}
        self.names = list(skeleton.GetJointOrder())
        self._columns = {at: columns[name] for at, name in enumerate(self.names) if name in columns}
        self._parents = list(skeleton.GetTopology().GetParentIndices())
        self._rest = np.array(skeleton.ComputeJointLocalTransforms(clock.start))
        self.binds = np.array(skeleton.GetSkeleton().GetBindTransformsAttr().Get())
        self.inverse_binds = np.linalg.pinv(self.binds)

    @staticmethod
    def read(skeleton: Any, clock: Clock, signals: Sequence[Signal]) -> SkeletonAnimation | None:
        """From scales, rotations and translations. None where only UsdSkel can pose the joints."""
        count = len(skeleton.GetAnimQuery().GetJointOrder()) if signals else 0
        if not count:
            return SkeletonAnimation(skeleton, clock, [])
        for signal in signals:
            if any(len(signal.at(time) or ()) != count for time in signal.keys.tolist() or [0.0]):
                return None
        curves = [each.curve(_table(width)) for each, width in zip(signals, _WIDTHS, strict=True)]
        return (
            None
            if distorts(np.array(curves[1][1:])).any()
            else SkeletonAnimation(skeleton, clock, curves)
        )

    def skinning_matrices(self, time: float, before: bool) -> Floats:
        """(joints, 4, 4) from where the mesh was bound to the skeleton's frame."""
        matrices = self._rest.copy()
        if self._columns:
            scale, rotation, translation = (_bracket(curve, time, before) for curve in self._curves)
            turned = rotations.from_vectors(
                rotations.slerp_vectors(rotation[0], rotation[1]) * rotation[2]
            )
            linear = _lerp(*scale)[..., None] * (rotations.from_quaternions(rotation[0]) @ turned)
            local = embedded(linear)
            local[:, 3, :3] = _lerp(*translation)
            matrices[list(self._columns)] = local[list(self._columns.values())]
        for joint, parent in enumerate(self._parents):
            if parent >= 0:
                matrices[joint] = matrices[joint] @ matrices[parent]
        return np.asarray(self.inverse_binds @ matrices)

    @cached_property
    def steps(self) -> list[tuple[Step, ...]]:
        """For each joint, the steps from its own frame to the skeleton's."""
        chains: list[tuple[Step, ...]] = []
        for joint, parent in enumerate(self._parents):
            local: tuple[Step, ...] = (Fixed(self._rest[joint]),)
            if (column := self._columns.get(joint)) is not None:
                scale, rotation, translation = (
                    (k, a[:, column], b[:, column]) for k, a, b in self._curves
                )
                local = (
                    Lerp.through(scale[0], scalings(scale[1]), scalings(scale[2])),
                    Slerp.through(*rotation),
                    Lerp.through(
                        translation[0], translations(translation[1]), translations(translation[2])
                    ),
                )
            chains.append(local + (chains[parent] if parent >= 0 else ()))
        return chains


def _bracket(curve: Curve, time: float, before: bool) -> tuple[Floats, Floats, float]:
    """The values at both ends of the piece in force, and the share of it that has passed."""
    keys, leaving, arriving = curve
    passed = int(interval_at(keys, time, before))
    if passed in (0, len(keys)):
        held = leaving[-1] if passed else arriving[0]
        return held, held, 0.0
    fraction = (time - keys[passed - 1]) / (keys[passed] - keys[passed - 1])
    return leaving[passed - 1], arriving[passed], min(max(float(fraction), 0.0), 1.0)


def _lerp(first: Floats, last: Floats, fraction: float) -> Floats:
    return first + fraction * (last - first)


def _table(width: int) -> Callable[[Any], Floats]:
    return lambda value: np.asarray(value, np.float64).reshape(-1, width)
