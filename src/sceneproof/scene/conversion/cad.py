"""Writes the solids that a CAD kernel has tessellated."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from pxr import Gf, Sdf

from sceneproof.basics import limits, wording
from sceneproof.geometry.arrays import Floats, Ints
from sceneproof.geometry.boxes import box_of
from sceneproof.geometry.tolerances import ROUNDOFF, WELD_SHARE
from sceneproof.geometry.topology import area_vectors, edges_of, has_three_corners, weld
from sceneproof.scene.authoring import Types, add_attribute
from sceneproof.scene.conversion.source import FaceBindings, PrimTree, SourceFiles

DEFLECTION_SHARE = 0.5
"""Of the error that is allowed, what Open CASCADE is asked for. It may overshoot on spheres."""
_FAR_OUT = 10.0
"""Metres. A mesh further from its origin is moved to it, since points are stored in float32."""


@dataclass(frozen=True)
class TessellatedSolid:
    points: Floats
    triangles: Ints
    materials: Sequence[Sdf.Path | None]
    material_of: Ints
    """For each triangle, an index into `materials`."""


class SolidWriter:
    """In metres. The copies of a solid share their arrays."""

    def __init__(self, source: SourceFiles, layer: Sdf.Layer, usual_error: float, up: str) -> None:
        self.tree = PrimTree(source, layer, 1.0, up)
        self.tree.world.kind = "assembly"
        self.error = source.convention.tessellation or usual_error
        self._source, self._triangles = source, 0
        self._first: dict[Hashable, Sdf.Path] = {}

    def add(
        self, parent: Sdf.PrimSpec, key: Hashable, solid: TessellatedSolid, is_curved: bool
    ) -> None:
        """Solids with the same `key` are the same."""
        prim, notes = self.tree.add(parent, "Mesh", "Mesh", quietly=True), self._source.notes
        path = prim.path
        self._triangles += len(solid.triangles)
        limits.require("triangles", self._triangles, self._source.scene.name)
        if key in self._first:
            Sdf.CopySpec(prim.layer, self._first[key], prim.layer, path)
        else:
            self._first[key] = path
            self._write(prim, solid)
        if is_curved:
            notes.faceted[path.pathString] = self.error
            notes.assume(f"Curved surfaces are facets, within {wording.length(self.error)}.")

    def _write(self, prim: Sdf.PrimSpec, solid: TessellatedSolid) -> None:
        used, corners = np.unique(solid.triangles, return_inverse=True)
        points = solid.points[used]
        low, high = box_of(points)
        # Each face comes with points of its own.
        triangles = weld(points, WELD_SHARE * float((high - low).max()))[corners.reshape(-1, 3)]
        kept = has_three_corners(triangles)
        used, corners = np.unique(triangles[kept], return_inverse=True)
        points, material_of = points[used], solid.material_of[kept]
        triangles = _facing_out(points - low, corners.reshape(-1, 3))
        if np.abs(centre := (low + high) / 2).max() > _FAR_OUT:
            move = np.eye(4)
            move[3, :3] = centre.round()
            place(prim, move)
            points = points - move[3, :3]
        bindings: FaceBindings = [
            (material, np.flatnonzero(material_of == index))
            for index in np.unique(material_of).tolist()
            if (material := solid.materials[index]) is not None
        ]
        self.tree.write_mesh(prim, points, np.full(len(material_of), 3), triangles, bindings)


def _facing_out(points: Floats, triangles: Ints) -> Ints:
    """A mirrored copy comes inside out."""
    corners, (edges, ways) = points[triangles], edges_of(triangles)
    is_closed = not np.bincount(edges.ravel(), ways.ravel()).any()
    is_inverted = is_closed and (area_vectors(corners) * corners[:, 0]).sum() < 0
    return triangles[:, ::-1] if is_inverted else triangles


def place(prim: Sdf.PrimSpec, matrix: Floats) -> None:
    if np.abs(matrix - np.eye(4)).max() > ROUNDOFF:
        add_attribute(prim, "xformOp:transform", Types.Matrix4d, Gf.Matrix4d(matrix.tolist()))
        add_attribute(prim, "xformOpOrder", Types.TokenArray, ["xformOp:transform"], uniform=True)
