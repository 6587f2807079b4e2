"""The solids that parts are built into, and their meshes, normals and texture coordinates."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from manifold3d import Manifold, Mesh64
from numpy.typing import NDArray

from sceneproof.basics.errors import InputError
from sceneproof.builder.assets.layer import AssetLayer, Origin
from sceneproof.builder.assets.normals import CREASE, corner_normals, normalized
from sceneproof.builder.assets.parts.looks import PartStyle
from sceneproof.builder.assets.reading import Primvars
from sceneproof.builder.assets.textures import KINDS
from sceneproof.geometry.arrays import Floats, Ints
from sceneproof.geometry.boxes import box_of, transform, union
from sceneproof.geometry.mesh import TriMesh, concatenate
from sceneproof.geometry.motion.steps import translations
from sceneproof.geometry.tolerances import FLAT_SHARE, ROUNDOFF
from sceneproof.geometry.topology import area_vectors

_MOST_IMAGES = 32
_GRAINED = {"wood", "planks", "bark", "brushed"}
_WAVES = np.array([[7.1, -3.7, 1.3], [2.9, 8.3, -5.9], [-4.3, 1.9, 9.7]])
_THINNEST = 4 * FLAT_SHARE
"""A sliver's height as a share of its length, with a margin over what checks call no area."""


@dataclass(frozen=True, eq=False)
class PartSolid:
    """A closed solid in its own frame."""

    manifold: Any
    crease: float = CREASE
    is_revolved: bool = False
    """Whether it is a solid of revolution, so that a texture wraps round its Z axis."""

    @classmethod
    def from_mesh(cls, points: Floats, triangles: Ints, crease: float) -> PartSolid:
        mesh = Mesh64(np.ascontiguousarray(points), np.ascontiguousarray(triangles, "u8"))
        return cls(Manifold(mesh), crease)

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


def box_around(parts: list[BuiltPart]) -> Floats:
    return union(np.concatenate([part.boxes for part in parts]))


def transformed(manifold: Any, matrix: Floats) -> Any:
    return manifold.transform(np.ascontiguousarray(matrix[:, :3].T))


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


def asset_of(parts: list[BuiltPart], origin: Origin) -> AssetLayer:
    """All the parts of one name and style become one mesh."""
    alike: dict[tuple[str, PartStyle], list[BuiltPart]] = {}
    for part in parts:
        alike.setdefault((part.name, part.style), []).append(part)
    images = {(it.texture, it.color, it.second_color) for _, it in alike if it.texture}
    if len(images) > _MOST_IMAGES:
        raise InputError(f"the parts have over {_MOST_IMAGES} textures. Use fewer colours of them.")
    asset = AssetLayer(origin)
    for (name, style), members in alike.items():
        mesh, primvars = _mesh(style, members)
        asset.add_mesh(name, mesh, style.material(asset), primvars)
    return asset


def _mesh(style: PartStyle, parts: list[BuiltPart]) -> tuple[TriMesh, Primvars]:
    parts = [replace(x, matrices=_distinct_copies(x.solid.mesh.points, x.matrices)) for x in parts]
    primvars = {"normals": np.vstack([_normals(part) for part in parts])}
    if style.texture:
        metres = style.texture_size or KINDS[style.texture].metres
        primvars["st"] = np.vstack([_uvs(part, metres) for part in parts])
    mesh = concatenate([part.mesh() for part in parts])
    return TriMesh(_without_slivers(mesh.points.copy(), mesh.triangles), mesh.triangles), primvars


def _normals(part: BuiltPart) -> Floats:
    mesh = part.solid.mesh
    own = part.per_copy(corner_normals(mesh.points, mesh.triangles, part.solid.crease))
    inverse_transposes = np.linalg.inv(part.matrices[:, :3, :3]).swapaxes(1, 2)
    return normalized(own.reshape(len(own), -1, 3) @ inverse_transposes).reshape(-1, 3, 3)


def _distinct_copies(points: Floats, matrices: Floats) -> Floats:
    """Without copies that land on an earlier one, as a centred part's mirror image does."""
    if len(matrices) == 1:
        return matrices
    # A sum of sines over the points is a hash of them that ignores their order.
    waves = np.sin(transform(points, matrices) / np.ptp(points, axis=0).max() @ _WAVES + 1)
    hashes = waves.mean(axis=1).round(8) + 0.0
    return matrices[np.sort(np.unique(hashes, axis=0, return_index=True)[1])]


def _uvs(part: BuiltPart, metres: float) -> Floats:
    """Box mapping, or cylindrical for the sides of a revolved part. Grain runs along the part."""
    points, triangles = part.solid.mesh.points, part.solid.mesh.triangles
    points = points * np.linalg.norm(part.matrices[0, :3, :3], axis=1)
    corners, size = points[triangles], np.ptp(points, axis=0)
    facing = abs(area_vectors(corners)).argmax(axis=1)
    axes = np.array([[1, 2], [0, 2], [0, 1]])
    grained = part.style.texture in _GRAINED
    if grained:
        axes = np.where((size[axes[:, 1]] > size[axes[:, 0]])[:, None], axes[:, ::-1], axes)
    uvs = np.take_along_axis(corners - points.min(axis=0), axes[facing][:, None], axis=2) / metres
    if part.solid.is_revolved:
        middles = corners.mean(axis=1, keepdims=True)
        heading = np.arctan2(middles[..., 1], middles[..., 0])
        turns = (np.arctan2(corners[..., 1], corners[..., 0]) - heading) / (2 * np.pi)
        on_axis = np.hypot(corners[..., 0], corners[..., 1]) < ROUNDOFF
        turns = np.where(on_axis, 0, (turns + 0.5) % 1 - 0.5) + heading / (2 * np.pi)
        girth = np.pi * size[:2].max() / metres
        around = np.stack([turns * (round(girth) or girth), corners[..., 2] / metres], axis=2)
        around = around[..., ::-1] if grained and size[2] > size[0] / 2 else around
        is_side = abs(normalized(area_vectors(corners))[:, 2]) < (0.8 if grained else 0.99)
        uvs = np.where(is_side[:, None, None], around, uvs)
    uvs = part.per_copy(uvs)
    if grained:  # Each copy takes another stretch of the grain.
        uvs += np.arange(len(uvs))[:, None, None, None] * 0.37 % 1
    return np.asarray(uvs.reshape(-1, 3, 2))


def _without_slivers(points: Floats, triangles: Ints) -> Floats:
    """Move the corners of slivers by microns, until each has an area in single precision.

    Removing the slivers instead would open the surface.
    """
    random = np.random.default_rng(0)
    for attempt in range(12):
        corners = points.astype(np.float32).astype(np.float64)[triangles]
        longest = ((corners - corners[:, [1, 2, 0]]) ** 2).sum(axis=2).max(axis=1)
        flat = 2 * np.linalg.norm(area_vectors(corners), axis=1) <= _THINNEST * longest
        if not flat.any():
            break
        loose = np.unique(triangles[flat])
        reach = abs(points).max() * _THINNEST * 1.5**attempt
        points[loose] += random.uniform(-reach, reach, (len(loose), 3))
    return points
