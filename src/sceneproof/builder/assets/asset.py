"""An asset in memory. Metres, Z up, front -Y."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from sceneproof.geometry.arrays import Floats, Ints
from sceneproof.geometry.boxes import box_of, transform, union

Rgb = tuple[float, float, float]
Origin = Literal["parts", "library", "generated", "model"]
WHITE: Rgb = (1.0, 1.0, 1.0)


@dataclass(frozen=True)
class Material:
    """Colours are linear."""

    color: Rgb = (0.45, 0.45, 0.45)
    """It multiplies the image, or the mesh's own colours."""
    metal: float = 0.0
    roughness: float = 0.55
    opacity: float = 1.0
    emission: Rgb = (0.0, 0.0, 0.0)
    image: bytes | None = field(default=None, repr=False)
    """A PNG or JPEG file in sRGB, which repeats."""
    cutout: bool = False
    """Whether the image's alpha multiplies the opacity."""


@dataclass(frozen=True, eq=False)
class Mesh:
    """Triangles that share their points. All else is given for each corner of each triangle."""

    name: str
    """A part's name after those of its groups: `frame/leg`. Not unique, and not fit for a path."""
    points: Floats
    """(n, 3)"""
    triangles: Ints
    """(m, 3), anticlockwise from outside."""
    normals: Floats
    """(m, 3, 3)"""
    uvs: Floats | None
    """(m, 3, 2), or None without an image."""
    material: Material
    colors: Floats | None = None
    """(m, 3, 3), for scans and generated meshes that are painted by vertex."""

    def __post_init__(self) -> None:
        for array in (self.points, self.triangles, self.normals, self.uvs, self.colors):
            if array is not None:
                array.flags.writeable = False

    @cached_property
    def box(self) -> Floats:
        return box_of(self.points)

    def moved(self, matrix: Floats) -> Mesh:
        """Under a row-vector matrix. A mirrored mesh still faces outwards."""
        linear = matrix[:3, :3]
        order = slice(None, None, -1 if np.linalg.det(linear) < 0 else 1)
        return replace(
            self,
            points=transform(self.points, matrix),
            triangles=np.ascontiguousarray(self.triangles[:, order]),
            normals=unit(self.normals @ np.linalg.pinv(linear).T)[:, order],
            uvs=None if self.uvs is None else self.uvs[:, order],
            colors=None if self.colors is None else self.colors[:, order],
        )


@dataclass(frozen=True, eq=False)
class Asset:
    meshes: tuple[Mesh, ...]
    origin: Origin = "parts"

    @cached_property
    def box(self) -> Floats:
        """(2, 3): the lowest corner, then the highest. All zero when it is empty."""
        boxes = [mesh.box for mesh in self.meshes]
        box = union(np.array(boxes)) if boxes else np.zeros((2, 3))
        box.flags.writeable = False
        return box

    @property
    def triangle_count(self) -> int:
        return sum(len(mesh.triangles) for mesh in self.meshes)

    def moved(self, matrix: Floats) -> Asset:
        """Under a row-vector matrix."""
        return replace(self, meshes=tuple(mesh.moved(matrix) for mesh in self.meshes))


def unit(vectors: Floats) -> Floats:
    """Vectors of length 1. One of no length points up."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.where(lengths > 0, vectors / np.where(lengths > 0, lengths, 1), (0.0, 0.0, 1.0))
