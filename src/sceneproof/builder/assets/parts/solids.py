"""The solids that parts are built into, and the matrices that place them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from manifold3d import Manifold, Mesh64
from numpy.typing import NDArray

from sceneproof.builder.assets.normals import CREASE
from sceneproof.builder.assets.parts.looks import PartStyle
from sceneproof.geometry.arrays import Floats, Ints
from sceneproof.geometry.boxes import box_of, transform, union
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.motion.steps import translations

CURVED_CREASE = 65.0
"""The crease angle, in degrees, of shapes that are round all over."""


@dataclass(frozen=True, eq=False)
class PartSolid:
    """A closed solid in its own frame."""

    manifold: Any
    crease: float = CREASE
    is_revolved: bool = False
    """Whether it is a solid of revolution, so that a texture wraps round its Z axis."""

    @cached_property
    def mesh(self) -> TriMesh:
        mesh = self.manifold.to_mesh64()
        return TriMesh(np.array(mesh.vert_properties[:, :3]), np.array(mesh.tri_verts))

    @property
    def box(self) -> Floats:
        return np.array(self.manifold.bounding_box()).reshape(2, 3)


@dataclass(frozen=True, eq=False)
class BuiltPart:
    """A solid with a name, a style, and one or more copies."""

    name: str
    solid: PartSolid
    style: PartStyle
    matrices: Floats = field(default_factory=lambda: np.eye(4)[None])
    """(copies, 4, 4), row-vector matrices."""

    @cached_property
    def boxes(self) -> Floats:
        return box_of(transform(self.solid.mesh.points, self.matrices))

    @property
    def triangle_count(self) -> int:
        return int(self.solid.manifold.num_tri()) * len(self.matrices)

    def moved(self, matrices: Floats) -> BuiltPart:
        """Transformed by one matrix, or copied once for each of several."""
        products = self.matrices @ matrices.reshape(-1, 1, 4, 4)
        return replace(self, matrices=products.reshape(-1, 4, 4))

    def mesh(self) -> TriMesh:
        """All its copies as one mesh."""
        own = self.solid.mesh
        starts = len(own.points) * np.arange(len(self.matrices))[:, None, None]
        return TriMesh(transform(own.points, self.matrices), self.per_copy(own.triangles) + starts)

    def per_copy(self, corners: NDArray[Any]) -> NDArray[Any]:
        """Values (m, 3, ...) at the triangles' corners, for each copy: reversed if mirrored."""
        is_mirrored = np.linalg.det(self.matrices) < 0
        return np.asarray(np.stack([corners, corners[:, ::-1]])[is_mirrored.astype(int)])

    def manifolds(self) -> list[Any]:
        return [transformed(self.solid.manifold, matrix) for matrix in self.matrices]


def box_around(parts: Sequence[BuiltPart]) -> Floats:
    return union(np.concatenate([part.boxes for part in parts]))


def transformed(manifold: Any, matrix: Floats) -> Any:
    return manifold.transform(np.ascontiguousarray(matrix[:, :3].T))


def manifold_of(points: Floats, triangles: Ints) -> Any:
    return Manifold(Mesh64(np.ascontiguousarray(points), np.ascontiguousarray(triangles, "u8")))


def about_pivot(pivot: Floats, linear: Floats) -> Floats:
    """The 4 by 4 matrix that applies a 3 by 3 one about a pivot."""
    matrix = translations(pivot - pivot @ linear)
    matrix[:3, :3] = linear
    return matrix


def axis_rotation(axis: int, degrees: float) -> Floats:
    cos, sin = (round(each(math.radians(degrees)), 15) for each in (math.cos, math.sin))
    matrix, plane = np.eye(3), [(axis + 1) % 3, (axis + 2) % 3]
    matrix[np.ix_(plane, plane)] = [[cos, sin], [-sin, cos]]
    return matrix
