"""Shapes with some of their faces cut away, or with all pushed along their normals."""

from __future__ import annotations

import numpy as np

from sceneproof.geometry.arrays import Flags, Floats, lengths
from sceneproof.geometry.boxes import BoxTree, diagonal
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.motion.steps import MotionBounds
from sceneproof.geometry.tolerances import TESSELLATION_SHARE, TINY
from sceneproof.geometry.topology import area_vectors
from sceneproof.scene.islands import as_polygons, first_equal, islands_in, with_faces
from sceneproof.scene.shapes import Form, PolygonMesh, Surface

_LONGEST_MITRE = 3.0
"""How much further than its faces a sharp corner may be pushed."""


def without_islands(shape: Surface, time: float, dropped: Flags) -> Surface | None:
    """The shape without some of the islands that it has at `time`. None if its faces change."""
    form = shape.at(time)
    error = TESSELLATION_SHARE * diagonal(form.cage.box)
    mesh = as_polygons(shape.within(error).at(time), error)
    known, fine = islands_in([form, mesh])
    if fine.mesh is None or fine.labels is None:
        return None
    if known is not fine:
        centres = (each.boxes.mean(axis=1, keepdims=True).repeat(2, 1) for each in (known, fine))
        dropped = dropped[BoxTree(next(centres)).nearest(next(centres))[0]]
    return _remainder(shape.within(error), fine.mesh, ~dropped[fine.labels], error)


def without_faces(shape: Surface, dropped: Flags) -> Surface | None:
    """A mesh without the flagged ones of its authored faces. None for any other shape."""
    mesh = shape.at(0.0)
    if not isinstance(mesh, PolygonMesh) or len(dropped) != len(mesh.faces.counts):
        return None
    return _remainder(shape, mesh, ~dropped, 0.0)


def _remainder(shape: Surface, mesh: PolygonMesh, kept: Flags, error: float) -> Surface | None:
    if len(shape.breaks) or not kept.any():
        return None
    rest = with_faces(mesh, kept)
    return _DeformingRemainder(shape, rest, error) if shape.deforms else rest


class _DeformingRemainder(Surface):
    def __init__(self, whole: Surface, rest: PolygonMesh, error: float) -> None:
        self._whole, self._rest, self._error = whole, rest, error
        self.keys, self.present = whole.keys, whole.present

    def at(self, time: float, before: bool = False) -> PolygonMesh:
        points = as_polygons(self._whole.at(time, before), self._error).points
        return PolygonMesh(self._rest.faces, points[self._rest.faces.used], self._rest)

    def rates(self, starts: Floats, ends: Floats) -> MotionBounds:
        return self._whole.rates(starts, ends)


def pushed(form: Form, matrix: Floats, distance: float) -> Form:
    """The form with every face moved `distance` metres along its normal, once under `matrix`."""
    mesh = as_polygons(form, TESSELLATION_SHARE * diagonal(form.cage.box))
    linear, same = matrix[:3, :3], first_equal(mesh.points)
    corners = same[mesh.triangles.triangles]
    normals = area_vectors((mesh.points @ linear)[corners]) * np.sign(np.linalg.det(linear))
    normals /= np.maximum(lengths(normals), TINY)[:, None]
    # The least move of each point that advances all the faces around it equally.
    products, sums = np.zeros((len(same), 3, 3)), np.zeros((len(same), 3))
    np.add.at(products, corners, (normals[:, :, None] * normals[:, None])[:, None])
    np.add.at(sums, corners, normals[:, None])
    inverses = np.linalg.pinv(products, rcond=_LONGEST_MITRE**-4, hermitian=True)
    moves = np.einsum("nij,nj->ni", inverses, sums)[same]
    moves /= np.maximum(lengths(moves) / _LONGEST_MITRE, 1.0)[:, None]
    moved = PolygonMesh(mesh.faces, mesh.points + distance * moves @ np.linalg.pinv(linear), mesh)
    return moved if mesh is form else _Facets(moved)


class _Facets(Form):
    """Triangles that are not a prim's authored faces, so that its primvars do not apply."""

    def __init__(self, mesh: PolygonMesh) -> None:
        self._mesh, self.box = mesh, mesh.box

    def boxes(self, matrices: Floats) -> Floats:
        return self._mesh.boxes(matrices)

    def tessellated(self, error: float) -> tuple[TriMesh, Floats]:
        return self._mesh.tessellated(error)
