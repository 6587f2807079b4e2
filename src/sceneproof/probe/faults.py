"""Ten kinds of plain fault, each as an edit of one subject."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pxr import Usd

from sceneproof.advisers.candidates import START
from sceneproof.basics import wording
from sceneproof.checks.context import Context
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import union
from sceneproof.geometry.motion import rotations
from sceneproof.geometry.motion.steps import embedded
from sceneproof.probe.overrides import PrimOverride, parts_of
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.scene import Scene
from sceneproof.scene.selection import Subject
from sceneproof.scene.shading.material import Material

_FRACTIONS = (0.1, 0.15, 0.2, 0.3)
_ANGLES = (15, 30, 90, 180)
_THINNEST = 0.1
"""A side counts as at least this fraction of the longest, so that a sheet can be lifted."""
_MAX_MATERIALS_TRIED = 20
_MAGENTA = Material(color=(1.0, 0.0, 1.0))
KINDS = (
    "resize", "shift", "turn", "delete", "lift", "sink", "stretch", "detach", "retime", "rebind",
)  # fmt: skip
"""The methods of `FaultFactory`, in the order in which they are planted."""


@dataclass(frozen=True)
class Fault:
    subject: Subject
    says: str
    plant: Callable[[PrimOverride], None]


def children_of(subject: Subject, scene: Scene) -> list[Subject]:
    """The visible prims at the first level beneath the subject that has more than one."""
    nodes = scene.layout.nodes
    drawn = [nodes[subject.path]] if subject.path in nodes else []
    while len(drawn) == 1:
        below = drawn[0].prim.GetFilteredChildrenNames(Usd.TraverseInstanceProxies())
        inner = (nodes.get(f"{drawn[0].path}/{name}") for name in below)
        drawn = [each for each in inner if each and parts_of(each, scene)]
    found = (Subject.of(it, scene, parts_of(it, scene)) for it in drawn)
    shown = (each.at(START.start) for each in found)
    return [each for each in shown if each.parts]


class FaultFactory:
    """A method for each kind of fault, which gives None if the kind does not suit the subject."""

    def __init__(self, subject: Subject, context: Context, rng: random.Random) -> None:
        self._subject, self._context, self._rng = subject, context, rng
        self._scene, self._up = context.scene, context.scene.up
        self._fraction, self._sign = rng.choice(_FRACTIONS), rng.choice((-1, 1))

    @cached_property
    def _box(self) -> Floats:
        return union(boxes_of(self._subject.parts, 0.0))

    @property
    def _base(self) -> Floats:
        """The middle of the underside. Scaling about it keeps a subject on its support."""
        base: Floats = self._box.mean(axis=0)
        base[self._up] = self._box[0, self._up]
        return base

    def resize(self) -> Fault:
        factor = 1 + self._sign * self._fraction
        return self._reshaped(f"is scaled to {factor:.0%}", np.eye(3) * factor)

    def stretch(self) -> Fault:
        """Along the longest of its own axes, since USD's physics allows no shear."""
        axes = rotations.nearest_rotations(self._subject.pose.at(0.0)[:3, :3])
        sides = np.ptp(union(boxes_of(self._subject.parts, 0.0, embedded(axes.T))), axis=0)
        direction = axes[longest := int(sides.argmax())]
        says = f"is {self._fraction:.0%} longer along its own {wording.AXES[longest]}"
        return self._reshaped(says, np.eye(3) + self._fraction * np.outer(direction, direction))

    def turn(self) -> Fault:
        angle = self._rng.choice(_ANGLES)
        linear = rotations.from_vectors(np.eye(3)[[self._up]] * np.radians(angle))[0]
        return self._reshaped(f"is turned {angle}° about {wording.AXES[self._up]}", linear)

    def shift(self) -> Fault:
        axis = self._rng.choice([each for each in range(3) if each != self._up])
        distance = self._distance(self._box, axis, self._fraction)
        says = f"is moved {wording.length(distance)} along {_direction(axis, self._sign)}"
        return _moved(self._subject, says, axis, self._sign * distance)

    def lift(self) -> Fault:
        distance = self._distance(self._box, self._up, self._fraction)
        return _moved(self._subject, f"is lifted {wording.length(distance)}", self._up, distance)

    def sink(self) -> Fault:
        distance = self._distance(self._box, self._up, self._fraction)
        return _moved(self._subject, f"is sunk {wording.length(distance)}", self._up, -distance)

    def delete(self) -> Fault:
        return Fault(self._subject, "is deleted", lambda override: override.remove())

    def detach(self) -> Fault | None:
        children = children_of(self._subject, self._scene)
        part = self._rng.choice(children) if children[1:] else self._subject
        if part.pose.moves:
            return Fault(part, "stays behind where it starts", lambda override: override.pin())
        if part is self._subject:
            return None
        box = union(boxes_of(part.parts, 0.0))
        outwards = box.mean(axis=0) - self._box.mean(axis=0)
        axis = int(np.abs(outwards).argmax())
        distance, sign = self._distance(box, axis, 1.0), -1 if outwards[axis] < 0 else 1
        says = f"comes off, by {wording.length(distance)} along {_direction(axis, sign)}"
        return _moved(part, says, axis, sign * distance)

    def retime(self) -> Fault | None:
        if not (self._scene.clock.duration and any(part.changes for part in self._subject.parts)):
            return None
        delay = _rounded(self._scene.clock.duration * self._fraction / 2)
        says = f"runs {wording.seconds(delay)} {'late' if self._sign > 0 else 'early'}"
        return Fault(self._subject, says, lambda override: override.delay(self._sign * delay))

    def rebind(self) -> Fault | None:
        materials = self._context.materials(self._scene)
        bound = {each for part in self._subject.parts for each, _ in materials.of(part.prim, 1)}
        if "[" in self._subject.path or not any(bound):
            return None
        fingerprints = {materials.fingerprint(each) for each in bound}
        known = [node.prim for node in self._scene.layout.nodes.values() if node.type == "Material"]
        tried = self._rng.sample(known, min(len(known), _MAX_MATERIALS_TRIED))
        others = (it for it in tried if materials.fingerprint(it) not in fingerprints)
        path = next((each.GetPath().pathString for each in others), None)
        says = f"is bound to {path or 'a magenta material'}"
        return Fault(self._subject, says, lambda override: override.bind(path or _MAGENTA))

    def _reshaped(self, says: str, linear: Floats) -> Fault:
        return Fault(self._subject, says, lambda override: override.reshape(linear, self._base))

    @staticmethod
    def _distance(box: Floats, axis: int, fraction: float) -> float:
        sides = box[1] - box[0]
        return _rounded(fraction * max(sides[axis], _THINNEST * sides.max()))


def _moved(subject: Subject, says: str, axis: int, distance: float) -> Fault:
    return Fault(subject, says, lambda override: override.move(np.eye(3)[axis] * distance))


def _direction(axis: int, sign: int) -> str:
    return f"{'+' if sign > 0 else '-'}{wording.AXES[axis]}"


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")
