"""Which parts of a texture land on the faces that it is bound to."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from pxr import UsdGeom

from sceneproof.checks.look.base import MaterialRegion
from sceneproof.geometry.arrays import Flags, Floats, lengths
from sceneproof.geometry.tolerances import NO_UV_AREA, SLACK
from sceneproof.geometry.topology import area_vectors, triangulate
from sceneproof.scene.shading.uv_mapping import UvMapping, covered_cells

CELLS = 64
"""Along each side of the grid on which a picture's coverage is counted."""
_TILES = 4
"""Along each side of the window in which a repeating texture is followed."""


@dataclass(frozen=True, slots=True)
class UvTriangles:
    """The triangles of one region of a mesh."""

    uvs: Floats
    """(n, 3, 2): the picture runs from 0 to 1, with v upwards."""
    areas: Floats
    """In the world."""
    whole_area: float
    """Of the whole mesh."""
    wrap: tuple[str, str]

    @property
    def uv_areas(self) -> Floats:
        areas = np.abs(np.linalg.det(self.uvs[:, 1:] - self.uvs[:, :1])) / 2
        return np.where(areas < NO_UV_AREA, 0, areas)

    def cells(self, which: Flags) -> Flags:
        """(CELLS, CELLS), rows from the top: the picture that those triangles show."""
        return _cells(self.uvs[which].tobytes(), self.wrap)


def uv_triangles(
    region: MaterialRegion, mapping: UvMapping, primvar: UsdGeom.Primvar, is_tiled: bool
) -> UvTriangles | None:
    """None if the primvar does not fit the mesh."""
    mesh, code = UsdGeom.Mesh(region.part.prim), region.job.scene.clock.code(region.time)
    try:
        counts = np.array(mesh.GetFaceVertexCountsAttr().Get(code), np.int64)
        indices = np.array(mesh.GetFaceVertexIndicesAttr().Get(code), np.int64)
        points = np.array(mesh.GetPointsAttr().Get(code), np.float64)
        faces = np.repeat(np.arange(len(counts)), counts)
        values = np.array(primvar.ComputeFlattened(code), np.float64, ndmin=2)
        choices = {"faceVarying": np.arange(len(indices)), "uniform": faces, "constant": 0 * faces}
        uvs = mapping.apply(values[choices.get(primvar.GetInterpolation(), indices)])
        positions = points[indices] @ region.part.pose.at(region.time)[:3, :3]
    except (TypeError, ValueError, IndexError, RuntimeError):
        return None
    if primvar.GetInterpolation() == "faceVarying" and len(values) != len(indices):
        return None
    drawn = counts >= 3
    corners, _ = triangulate(positions, counts[drawn], np.flatnonzero(drawn[faces]))
    areas = lengths(area_vectors(positions[corners]))
    holes = mesh.GetHoleIndicesAttr().Get(code) or []
    own = np.isin(faces[corners[:, 0]], np.setdiff1d(region.faces, holes)) & (areas > 0)
    uvs = np.where(np.isfinite(uvs), uvs, 0)[corners[own]]
    wrap = ("repeat", "repeat") if is_tiled else mapping.wrap
    return UvTriangles(uvs, areas[own], float(areas.sum()), wrap)


@lru_cache(4)  # Copies of one label have the same UVs.
def _cells(data: bytes, wrap: tuple[str, str]) -> Flags:
    uvs = np.frombuffer(data).reshape(-1, 3, 2)
    if (np.abs(uvs - 0.5) <= 0.5 + SLACK).all():
        return covered_cells(uvs * CELLS, CELLS)[::-1]
    # Each triangle is moved into the window by an even number of tiles, which keeps mirrors.
    repeats = [each in ("repeat", "mirror") for each in wrap]
    shifts = 2 * np.floor((uvs.mean(axis=1, keepdims=True) - 1) / 2) * repeats
    cells = covered_cells((uvs - shifts) * CELLS, _TILES * CELLS)
    for axis, mode in zip((1, 0), wrap, strict=True):
        tiles = np.split(cells, _TILES, axis)
        if mode == "mirror":
            tiles[1::2] = [np.flip(tile, axis) for tile in tiles[1::2]]
        cells = np.any(tiles, axis=0) if mode in ("repeat", "mirror") else tiles[0]
    return cells[::-1]
