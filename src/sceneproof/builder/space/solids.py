"""An asset in a pose."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from sceneproof.builder.state import Item, Point
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.body import Body, Piece
from sceneproof.geometry.boxes import box_of, transform
from sceneproof.geometry.mesh import TriMesh

UP, DOWN = np.array([0.0, 0.0, 1.0]), np.array([0.0, 0.0, -1.0])


def point(values: Iterable[float], digits: int = 9) -> Point:
    x, y, z = (round(float(value), digits) + 0.0 for value in values)
    return x, y, z


def turning(rotation: Sequence[float]) -> Floats:
    """The row-vector matrix that turns about X, then Y, then Z."""
    matrix = np.eye(3)
    for axis, degrees in enumerate(rotation):
        cos, sin = (round(each(math.radians(degrees)), 15) for each in (math.cos, math.sin))
        step, plane = np.eye(3), [(axis + 1) % 3, (axis + 2) % 3]
        step[np.ix_(plane, plane)] = [[cos, sin], [-sin, cos]]
        matrix = matrix @ step
    return matrix


def angles_of(matrix: Floats) -> Point:
    """The inverse of `turning`."""
    level = math.hypot(matrix[0, 0], matrix[0, 1])
    x, z = math.atan2(matrix[1, 2], matrix[2, 2]), math.atan2(matrix[0, 1], matrix[0, 0])
    if level < 1e-9:
        x, z = 0.0, math.atan2(-matrix[1, 0], matrix[1, 1])
    return point(np.degrees([x, math.atan2(-matrix[0, 2], level), z]), 7)


def heading(yaw: float) -> Floats:
    """Where the front points after that turn about Z."""
    front: Floats = -turning((0, 0, yaw))[1]
    return front


def yaw_of(direction: Floats) -> float:
    return math.degrees(math.atan2(direction[0], -direction[1]))


class Solid:
    """Its triangles are posed only when something is measured on them."""

    def __init__(self, meshes: Sequence[TriMesh], item: Item) -> None:
        self.meshes, self.item = meshes, item
        self.key = item.asset, item.center, item.rotation, item.scale
        self.center = np.array(item.center)
        self.turn = turning(item.rotation)
        linear = np.array(item.scale)[:, None] * self.turn
        points = np.vstack([mesh.points for mesh in meshes]) @ linear
        box = box_of(points)
        shift = self.center - box.mean(axis=0)
        self.points: Floats = points + shift
        self.box: Floats = box + shift
        self.size: Floats = box[1] - box[0]
        self.bottom, self.top = float(self.box[0, 2]), float(self.box[1, 2])
        self.matrix = np.eye(4)
        self.matrix[:3, :3], self.matrix[3, :3] = linear, shift

    @property
    def pieces(self) -> list[Floats]:
        """The points of each mesh."""
        return np.split(self.points, np.cumsum([len(mesh.points) for mesh in self.meshes])[:-1])

    @cached_property
    def body(self) -> Body:
        return self.body_in(np.eye(3))

    def body_in(self, frame: Floats) -> Body:
        """In coordinates along the frame's columns."""
        return Body(
            Piece(mesh, transform(mesh.points, self.matrix) @ frame) for mesh in self.meshes
        )

    @property
    def front(self) -> Floats:
        front: Floats = -self.turn[1]
        return front

    @property
    def yaw(self) -> float:
        """The turn about Z that its front shows, tilted or not."""
        return yaw_of(self.front) if abs(self.front[2]) < 0.999 else self.item.rotation[2]

    def span(self, direction: Floats) -> tuple[float, float]:
        """Its least and greatest coordinate along a direction."""
        along = self.points @ direction
        return float(along.min()), float(along.max())

    def width(self, direction: Floats) -> float:
        low, high = self.span(direction)
        return high - low

    def middle(self, direction: Floats) -> float:
        return sum(self.span(direction)) / 2

    def posed(self, center: Iterable[float] | None = None, **changes: object) -> Solid:
        if center is not None:
            changes["center"] = point(center)
        return Solid(self.meshes, self.item.model_copy(update=changes))

    def moved(self, shift: Floats) -> Solid:
        return self.posed(self.center + shift)

    def standing(self, place: Iterable[float], height: float) -> Solid:
        """With its middle over a place in plan, and its lowest point at that height."""
        x, y, *_ = place
        return self.posed((x, y, height + self.size[2] / 2))

    def facing(self, yaw: float) -> Solid:
        x, y, z = self.item.rotation
        return self.posed(rotation=point((x, y, 180 - (180 - z - yaw + self.yaw) % 360), 7))

    def following(self, before: Solid, after: Solid) -> Solid:
        """Moved and turned as the other was."""
        turn = before.turn.T @ after.turn
        points = (self.points - before.matrix[3, :3]) @ turn + after.matrix[3, :3]
        same = before.item.rotation == after.item.rotation
        rotation = self.item.rotation if same else angles_of(self.turn @ turn)
        return self.posed(box_of(points).mean(axis=0), rotation=rotation)
