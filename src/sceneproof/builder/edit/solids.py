"""A scene's objects in the agent's frame, in their own poses or in poses to try."""

from __future__ import annotations

import copy
import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from weakref import WeakValueDictionary

import numpy as np

from sceneproof.builder.assets.reading import Y_TO_Z
from sceneproof.builder.edit.state import Mounting, ObjectEntry
from sceneproof.builder.observe.inputs import FLOOR, Point, owners_of
from sceneproof.collision.sweeping import (
    NEARLY_VERTICAL,
    PosedShape,
    RigidShape,
    SweepHit,
    first_hit,
)
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import box_of, transform
from sceneproof.geometry.tolerances import ROUNDOFF
from sceneproof.scene.bodies import solids_of
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import form_of, matrices_of
from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import Surface

_OUTLINE_SIDES = 24
_SHAPES: WeakValueDictionary[Hashable, RigidShape] = WeakValueDictionary()
"""Objects that are alike share one."""


def point(values: Iterable[float], digits: int = 9) -> Point:
    x, y, z = (round(float(value), digits) + 0.0 for value in values)
    return x, y, z


def turning(rotation: Sequence[float]) -> Floats:
    """The row-vector matrix that turns by degrees about X, then Y, then Z."""
    matrix = np.eye(3)
    for axis, degrees in enumerate(rotation):
        if degrees:
            cos, sin = (round(each(math.radians(degrees)), 15) for each in (math.cos, math.sin))
            step, plane = np.eye(3), [(axis + 1) % 3, (axis + 2) % 3]
            step[np.ix_(plane, plane)] = [[cos, sin], [-sin, cos]]
            matrix = matrix @ step
    return matrix


def angles_of(matrix: Floats) -> Point:
    """The inverse of `turning`."""
    level = math.hypot(matrix[0, 0], matrix[0, 1])
    x, z = math.atan2(matrix[1, 2], matrix[2, 2]), math.atan2(matrix[0, 1], matrix[0, 0])
    if level < ROUNDOFF:
        x, z = 0.0, math.atan2(-matrix[1, 0], matrix[1, 1])
    return point(np.degrees([x, math.atan2(-matrix[0, 2], level), z]), 7)


def heading(yaw: float) -> Floats:
    """Where the front points after that turn about Z."""
    return np.asarray(-turning((0, 0, yaw))[1])


def yaw_of(direction: Floats) -> float:
    return math.degrees(math.atan2(direction[0], -direction[1]))


def agent_frame(scene: Scene, level: float) -> Floats:
    """The matrix from the scene's world, in metres, to the agent's frame."""
    matrix = np.eye(4) if scene.up == 2 else Y_TO_Z.copy()
    matrix[3, 2] = -level
    return matrix


class Solid(PosedShape):
    """An object that is scaled, turned about X, Y and Z, and then centred on a point."""

    def __init__(
        self,
        shape: RigidShape,
        entry: ObjectEntry,
        center: Iterable[float],
        rotation: Point,
        scale: Point,
    ) -> None:
        self.entry, self.rotation, self.scale = entry, rotation, scale
        self.turn = turning(rotation)
        super().__init__(shape, np.array(scale)[:, None] * self.turn, np.array(point(center)))

    @property
    def front(self) -> Floats:
        return np.asarray(-self.turn[1])

    @property
    def yaw(self) -> float:
        """The turn about Z that its front shows, tilted or not."""
        return yaw_of(self.front) if abs(self.front[2]) < NEARLY_VERTICAL else self.rotation[2]

    def covers(self, place: Floats, inset: float = 0.0) -> bool:
        """Whether a place in plan is within its outline, taken as a convex polygon."""
        angles = np.radians(self.yaw + np.arange(0, 360, 360 / _OUTLINE_SIDES))
        ways = np.column_stack((np.cos(angles), np.sin(angles)))
        reach = (self.points[:, :2] @ ways.T).max(axis=0)
        return bool((ways @ place[:2] <= reach - inset).all())

    def travel(self, direction: Floats, others: Mapping[str, Solid]) -> SweepHit | None:
        """What stops it first along a unit direction: one of the others, or the floor."""
        descent = -float(direction[2])
        floor = SweepHit(max(self.bottom, 0.0) / descent, FLOOR) if descent > ROUNDOFF else None
        return first_hit(self, direction, others, floor)

    def with_entry(self, entry: ObjectEntry) -> Solid:
        solid = copy.copy(self)
        solid.entry = entry
        return solid

    def mounted(self, mount: Mounting | None) -> Solid:
        return self.with_entry(self.entry.but(mount=mount))

    def posed(
        self,
        center: Iterable[float] | None = None,
        rotation: Point | None = None,
        scale: Point | None = None,
    ) -> Solid:
        center = self.center if center is None else center
        return Solid(self.shape, self.entry, center, rotation or self.rotation, scale or self.scale)

    def moved(self, shift: Floats) -> Solid:
        return self.posed(self.center + shift)

    def standing(self, place: Iterable[float], height: float) -> Solid:
        """With its middle over a place in plan, and its lowest point at that height."""
        x, y, *_ = place
        return self.posed((x, y, height + self.size[2] / 2))

    def facing(self, yaw: float) -> Solid:
        x, y, z = self.rotation
        return self.posed(rotation=point((x, y, 180 - (180 - z - yaw + self.yaw) % 360), 7))

    def following(self, before: Solid, after: Solid) -> Solid:
        """Moved and turned as another object was, from `before` to `after`."""
        turn = before.turn.T @ after.turn
        points = (self.points - before.matrix[3, :3]) @ turn + after.matrix[3, :3]
        rotation = None if before.rotation == after.rotation else angles_of(self.turn @ turn)
        solid = self.posed(box_of(points).mean(axis=0), rotation)
        if mount := self.entry.mount:
            return solid.mounted(mount.but(direction=point(mount.direction @ turn)))
        return solid


def read_solid(
    parts: Sequence[Part],
    to_agent: Floats,
    entry: ObjectEntry,
    origin: Point | None,
    rotation: Point,
    scale: Point,
) -> Solid:
    """The parts where they are at time 0, taken to have that pose.

    With no `origin`, the object's own coordinates start where those of its first part do.
    """
    parts = solids_of(parts, 0.0)
    forms = [form_of(part, 0.0) for part in parts]
    matrices, frame = matrices_of(parts, 0.0) @ to_agent, np.eye(4)
    frame[:3, :3] = np.array(scale)[:, None] * turning(rotation)
    frame[3, :3] = origin or matrices[0, 3, :3]
    # Without the rounding, faces that were modelled to coincide would cross by an ulp.
    local = (matrices @ np.linalg.inv(frame)).round(12) + 0.0
    key = local.round(9).tobytes(), *forms
    if (shape := _SHAPES.get(key)) is None:
        shape = _SHAPES[key] = RigidShape(forms, local)
    center = box_of(transform(shape.points, frame)).mean(axis=0)
    return Solid(shape, entry, center, rotation, scale)


def parts_by_name(scene: Scene, paths: Mapping[str, str]) -> dict[str, list[Part]]:
    """The surfaces that each named prim shows at time 0. Where two nest, the inner has its own."""
    found: dict[str, list[Part]] = {name: [] for name in paths}
    for part, owner in owners_of(scene, paths).items():
        if isinstance(part.shape, Surface) and part.shown.at(0.0):
            found[owner].append(part)
    return found
