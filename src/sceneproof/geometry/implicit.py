"""Cubes, spheres, cylinders, cones, capsules and planes: exact boxes, and meshes on demand."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, Self

import numpy as np

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.mesh import TriMesh, box_mesh
from sceneproof.geometry.topology import has_three_corners

# Few levels of detail, so that like shapes share a mesh. A sphere's triangles grow as the square.
_SEGMENTS = (16, 32, 64, 128, 256, 512, 1024)
_MOST_SPHERE_SEGMENTS = 256


@dataclass(frozen=True)
class Implicit:
    """A shape centred on its origin, as UsdGeom defines it. A sphere is a capsule of no height."""

    kind: Literal["cube", "plane", "cylinder", "capsule"]
    half_size: tuple[float, float, float] = (0.0, 0.0, 0.0)
    radii: tuple[float, float] = (0.0, 0.0)
    height: float = 0.0
    axis: int = 2

    @classmethod
    def cube(cls, size: float) -> Self:
        half = abs(size) / 2
        return cls("cube", (half, half, half))

    @classmethod
    def sphere(cls, radius: float) -> Self:
        return cls.capsule(radius, radius, 0.0, 2)

    @classmethod
    def cylinder(cls, radius_bottom: float, radius_top: float, height: float, axis: int) -> Self:
        radii = abs(radius_bottom), abs(radius_top)
        return cls("cylinder", radii=radii, height=abs(height), axis=axis)

    @classmethod
    def capsule(cls, radius_bottom: float, radius_top: float, height: float, axis: int) -> Self:
        """The hull of two spheres whose centres are `height` apart."""
        radii = abs(radius_bottom), abs(radius_top)
        return cls("capsule", radii=radii, height=abs(height), axis=axis)

    @classmethod
    def plane(cls, width: float, length: float, axis: int) -> Self:
        wide, long = abs(width) / 2, abs(length) / 2
        half_size = ((0.0, long, wide), (wide, 0.0, long), (wide, long, 0.0))[axis]
        return cls("plane", half_size, axis=axis)

    @property
    def curved(self) -> bool:
        return self.kind in ("cylinder", "capsule")

    def boxes(self, matrices: Floats) -> Floats:
        """The exact boxes (k, 2, 3) of the shape under matrices (k, 4, 4)."""
        linear, centres = matrices[..., :3, :3], matrices[..., 3, :3]
        if not self.curved:
            reach = np.array(self.half_size) @ np.abs(linear)
            return np.stack([centres - reach, centres + reach], axis=-2)
        round_axes = np.delete(linear, self.axis, axis=-2) if self.kind == "cylinder" else linear
        stretch = np.linalg.norm(round_axes, axis=-2)
        to_top = linear[..., self.axis, :] * self.height / 2
        bottom, top = (radius * stretch for radius in self.radii)
        low = np.minimum(-to_top - bottom, to_top - top)
        high = np.maximum(-to_top + bottom, to_top + top)
        return np.stack([centres + low, centres + high], axis=-2)

    def mesh(self, error: float) -> TriMesh:
        """An inscribed mesh within `error` (own units) of the surface, or else the finest."""
        return _tessellate(self, self._segments(error))

    def error(self, error: float) -> float:
        """How far the surface may really be from `mesh(error)`."""
        return self._deviation(self._segments(error))

    def _segments(self, error: float) -> int:
        most = _MOST_SPHERE_SEGMENTS if self.kind == "capsule" else _SEGMENTS[-1]
        return next(n for n in _SEGMENTS if n == most or self._deviation(n) <= error)

    def _deviation(self, segments: int) -> float:
        # A sphere's facets are chords both along and across its meridians.
        curvatures = 2 if self.kind == "capsule" else 1
        return max(self.radii) * (1 - math.cos(math.pi / segments) ** curvatures)


def unit_sphere(segments: int) -> TriMesh:
    """With so many segments round its equator, an even number."""
    return _tessellate(Implicit.sphere(1.0), segments)


@lru_cache(maxsize=1024)
def _tessellate(shape: Implicit, segments: int) -> TriMesh:
    half = np.array(shape.half_size)
    if shape.kind == "cube":
        return box_mesh(np.array([-half, half]))
    if shape.kind == "plane":
        square = np.array([[-1.0, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]])
        points = np.roll(square, shape.axis + 1, axis=1) * half
        return TriMesh(points, np.array([[0, 1, 2], [0, 2, 3]]))
    if shape.kind == "capsule":
        return _revolve(_capsule_profile(shape, segments), segments, shape.axis)
    (bottom, top), end = shape.radii, shape.height / 2
    profile = np.array([[0, -end], [bottom, -end], [top, end], [0, end]])
    return _revolve(profile, segments, shape.axis)


def _capsule_profile(shape: Implicit, segments: int) -> Floats:
    """(radius, height) from pole to pole."""
    bottom, top = shape.radii
    # The latitude at which the side leaves one sphere for the other.
    if abs(bottom - top) < shape.height:
        tangent = math.asin((bottom - top) / shape.height)
    else:
        tangent = math.copysign(math.pi / 2, bottom - top)
    latitudes = np.linspace(-1, 1, segments // 2 + 1) * math.pi / 2
    arcs = []
    for radius, centre, angles in (
        (bottom, -shape.height / 2, np.append(latitudes[latitudes < tangent], tangent)),
        (top, shape.height / 2, np.append(tangent, latitudes[latitudes > tangent])),
    ):
        if len(angles) > 1:
            across = np.where(np.abs(angles) == math.pi / 2, 0.0, np.cos(angles))
            arcs.append(np.stack([radius * across, centre + radius * np.sin(angles)], axis=1))
    return np.concatenate(arcs)


def _revolve(profile: Floats, segments: int, axis: int) -> TriMesh:
    profile = profile[np.append(True, np.diff(profile, axis=0).any(axis=1))]
    angles = np.arange(segments) * math.tau / segments
    radii, heights = profile[:, :1], profile[:, 1:]
    rings = np.broadcast_arrays(radii * np.cos(angles), radii * np.sin(angles), heights)
    points = np.roll(np.stack(rings, axis=2).reshape(-1, 3), axis + 1, axis=1)
    # A ring of no radius is a single point.
    here = np.arange(len(profile))[:, None] * segments + np.arange(segments) * (radii > 0)
    ahead = np.roll(here, -1, axis=1)
    quads = np.stack([here[:-1], ahead[:-1], ahead[1:], here[1:]], axis=2)
    triangles = quads[..., [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    if not has_three_corners(triangles).any():  # With no radius at all, a line or a point is left.
        return TriMesh(points[[0, -1]], np.array([[0, 1, 1]]))
    return TriMesh(points, triangles).subset(np.flatnonzero(has_three_corners(triangles)))
