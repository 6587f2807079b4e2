"""A solid, its look and where its copies stand."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from manifold3d import Manifold, Mesh64

from sceneproof.builder.assets.normals import CREASE
from sceneproof.builder.assets.parts.looks import Look
from sceneproof.geometry.arrays import Floats, Ints
from sceneproof.geometry.boxes import box_of, transform, union

CURVED = 65.0
"""The crease angle of shapes that are round all over."""


@dataclass(frozen=True, eq=False)
class PartSolid:
    """A closed solid in its own frame."""

    solid: Any
    crease: float = CREASE
    turned: bool = False
    """Whether a texture goes round its Z axis."""

    @cached_property
    def arrays(self) -> tuple[Floats, Ints]:
        mesh = self.solid.to_mesh64()
        return np.array(mesh.vert_properties[:, :3]), np.array(mesh.tri_verts, np.int32)

    @property
    def box(self) -> Floats:
        return np.array(self.solid.bounding_box()).reshape(2, 3)


@dataclass(frozen=True, eq=False)
class BuiltPart:
    name: str
    form: PartSolid
    look: Look
    places: Floats = field(default_factory=lambda: np.eye(4)[None])
    """(copies, 4, 4), row-vector matrices."""

    @cached_property
    def boxes(self) -> Floats:
        return box_of(transform(self.form.arrays[0], self.places))

    @property
    def triangle_count(self) -> int:
        return int(self.form.solid.num_tri()) * len(self.places)

    def moved(self, matrices: Floats) -> BuiltPart:
        """By one matrix, or once by each of several."""
        return replace(self, places=(self.places @ matrices.reshape(-1, 1, 4, 4)).reshape(-1, 4, 4))

    def solids(self) -> list[Any]:
        return [posed(self.form.solid, place) for place in self.places]


def box_around(pieces: Sequence[BuiltPart]) -> Floats:
    return union(np.concatenate([piece.boxes for piece in pieces]))


def posed(solid: Any, matrix: Floats) -> Any:
    return solid.transform(np.ascontiguousarray(matrix[:, :3].T))


def solid_of(points: Floats, triangles: Ints) -> Any:
    return Manifold(Mesh64(np.ascontiguousarray(points), np.ascontiguousarray(triangles, "u8")))


def shifting(shift: Floats) -> Floats:
    matrix = np.eye(4)
    matrix[3, :3] = shift
    return matrix


def about(pivot: Floats, linear: Floats) -> Floats:
    """The matrix that turns or scales, and leaves the pivot where it is."""
    matrix = shifting(pivot - pivot @ linear)
    matrix[:3, :3] = linear
    return matrix


def turn_about(axis: int, degrees: float) -> Floats:
    cos, sin = (round(each(math.radians(degrees)), 15) for each in (math.cos, math.sin))
    matrix, plane = np.eye(3), [(axis + 1) % 3, (axis + 2) % 3]
    matrix[np.ix_(plane, plane)] = [[cos, sin], [-sin, cos]]
    return matrix
