"""The ten kinds of fault, each sized to the thing that it is planted in."""

from __future__ import annotations

import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sceneproof.basics import wording
from sceneproof.checks.context import Context
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import union
from sceneproof.geometry.motion import rotations
from sceneproof.geometry.motion.steps import embedded
from sceneproof.probe.overrides import PrimOverride
from sceneproof.probe.targets import children_of
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.selection import Subject

_SHARES = (0.1, 0.15, 0.2, 0.3)
_ANGLES = (15, 30, 90, 180)
_THINNEST = 0.1
"""Of its longest side: the least that a thing counts as, so that a sheet can be lifted."""
_MOST_LOOKS = 20


@dataclass(frozen=True)
class Fault:
    subject: Subject
    says: str
    plant: Callable[[PrimOverride], None]


class Maker:
    """Each kind gives None where it does not apply."""

    def __init__(self, subject: Subject, context: Context, chance: random.Random) -> None:
        self._subject, self._context, self._chance = subject, context, chance
        self._scene, self._up = context.scene, context.scene.up
        self._share, self._sign = chance.choice(_SHARES), chance.choice((-1, 1))

    @cached_property
    def _box(self) -> Floats:
        return union(boxes_of(self._subject.parts, 0.0))

    @property
    def _foot(self) -> Floats:
        """The middle of its underside. A thing that is reshaped about this still stands."""
        foot: Floats = self._box.mean(axis=0)
        foot[self._up] = self._box[0, self._up]
        return foot

    def resize(self) -> Fault:
        factor = 1 + self._sign * self._share
        return self._reshaped(f"is scaled to {factor:.0%}", np.eye(3) * factor)

    def stretch(self) -> Fault:
        """Along the longest of its own axes, since USD's physics allows no shear."""
        axes = rotations.nearest_rotations(self._subject.pose.at(0.0)[:3, :3])
        sides = np.ptp(union(boxes_of(self._subject.parts, 0.0, embedded(axes.T))), axis=0)
        way = axes[longest := int(sides.argmax())]
        says = f"is {self._share:.0%} longer along its own {wording.AXES[longest]}"
        return self._reshaped(says, np.eye(3) + self._share * np.outer(way, way))

    def turn(self) -> Fault:
        angle = self._chance.choice(_ANGLES)
        linear = rotations.from_vectors(np.eye(3)[[self._up]] * np.radians(angle))[0]
        return self._reshaped(f"is turned {angle}° about {wording.AXES[self._up]}", linear)

    def shift(self) -> Fault:
        axis = self._chance.choice([each for each in range(3) if each != self._up])
        far = self._reach(self._box, axis, self._share)
        says = f"is moved {wording.length(far)} along {_way(axis, self._sign)}"
        return _moved(self._subject, says, axis, self._sign * far)

    def lift(self) -> Fault:
        far = self._reach(self._box, self._up, self._share)
        return _moved(self._subject, f"is lifted {wording.length(far)}", self._up, far)

    def sink(self) -> Fault:
        far = self._reach(self._box, self._up, self._share)
        return _moved(self._subject, f"is sunk {wording.length(far)}", self._up, -far)

    def delete(self) -> Fault:
        return Fault(self._subject, "is deleted", lambda override: override.remove())

    def detach(self) -> Fault | None:
        children = children_of(self._subject, self._scene)
        part = self._chance.choice(children) if children[1:] else self._subject
        if part.pose.moves:
            return Fault(part, "stays behind where it starts", lambda override: override.pin())
        if part is self._subject:
            return None
        box = union(boxes_of(part.parts, 0.0))
        outwards = box.mean(axis=0) - self._box.mean(axis=0)
        axis = int(np.abs(outwards).argmax())
        far, sign = self._reach(box, axis, 1.0), -1 if outwards[axis] < 0 else 1
        says = f"comes off, by {wording.length(far)} along {_way(axis, sign)}"
        return _moved(part, says, axis, sign * far)

    def retime(self) -> Fault | None:
        if not (self._scene.clock.duration and any(part.changes for part in self._subject.parts)):
            return None
        late = _tidy(self._scene.clock.duration * self._share / 2)
        says = f"runs {wording.seconds(late)} {'late' if self._sign > 0 else 'early'}"
        return Fault(self._subject, says, lambda override: override.delay(self._sign * late))

    def rebind(self) -> Fault | None:
        materials = self._context.materials(self._scene)
        worn = {each for part in self._subject.parts for each, _ in materials.of(part.prim, 1)}
        if "[" in self._subject.name or not any(worn):
            return None
        looks = {materials.fingerprint(each) for each in worn}
        known = [node.prim for node in self._scene.layout.nodes.values() if node.type == "Material"]
        tried = self._chance.sample(known, min(len(known), _MOST_LOOKS))
        others = (it for it in tried if materials.fingerprint(it) not in looks)
        path = next((each.GetPath().pathString for each in others), None)
        says = f"is bound to {path or 'a magenta material'}"
        return Fault(self._subject, says, lambda override: override.bind(path))

    def _reshaped(self, says: str, linear: Floats) -> Fault:
        return Fault(self._subject, says, lambda override: override.reshape(linear, self._foot))

    @staticmethod
    def _reach(box: Floats, axis: int, share: float) -> float:
        sides = box[1] - box[0]
        return _tidy(share * max(sides[axis], _THINNEST * sides.max()))


KINDS: dict[str, Callable[[Maker], Fault | None]] = {
    make.__name__: make
    for make in (
        Maker.resize, Maker.shift, Maker.turn, Maker.delete, Maker.lift,
        Maker.sink, Maker.stretch, Maker.detach, Maker.retime, Maker.rebind,
    )
}  # fmt: skip


def _moved(subject: Subject, says: str, axis: int, far: float) -> Fault:
    return Fault(subject, says, lambda override: override.move(np.eye(3)[axis] * far))


def _way(axis: int, sign: int) -> str:
    return f"{'+' if sign > 0 else '-'}{wording.AXES[axis]}"


def _tidy(value: float) -> float:
    return float(f"{value:.2g}")
