"""Surfaces whose triangles could not be made as fine as a measurement asked.

The true surface lies between those triangles pushed out by their error and pushed in by it, so a
claim that holds of both holds of the surface.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from sceneproof.geometry.arrays import Floats, lengths
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.motion.steps import MotionBounds
from sceneproof.geometry.tolerances import TINY
from sceneproof.geometry.topology import area_vectors, edges_of
from sceneproof.scene.shapes import Form, Shape, Surface

_MITRE = 1.75
"""The corner of a cube must move this much further than its faces."""
_COARSE: ContextVar[dict[Shape, float]] = ContextVar("coarse")


@contextmanager
def coarse_shapes() -> Iterator[dict[Shape, float]]:
    """Collects the shapes that are tessellated too coarsely, with their errors in local units."""
    token = _COARSE.set({})
    try:
        yield _COARSE.get()
    finally:
        _COARSE.reset(token)


def note_error(shape: Shape, error: float, asked: float) -> None:
    """For a form to call whenever it is tessellated. `shape` is what the layout's parts hold."""
    if error > asked and (found := _COARSE.get(None)) is not None:
        found[shape] = max(found.get(shape, 0.0), error)


def offset(shape: Shape, distance: float) -> Shape:
    """The shape with its triangles moved along their normals. Its boxes are still the true ones."""
    assert isinstance(shape, Surface)
    return (_OffsetForm if isinstance(shape, Form) else _OffsetSurface)(shape, distance)


class _OffsetSurface(Surface):
    def __init__(self, shape: Surface, distance: float) -> None:
        self._shape, self._distance = shape, distance
        self.keys, self.breaks, self.present = shape.keys, shape.breaks, shape.present
        self.skinned, self.has_velocities = shape.skinned, shape.has_velocities
        self.subdivision = shape.subdivision

    @property
    def cage(self) -> Surface:
        return self if self._shape.cage is self._shape else self._shape.cage

    def at(self, time: float, before: bool = False) -> Form:
        return _OffsetForm(self._shape.at(time, before), self._distance)

    def within(self, error: float) -> Surface:
        return _OffsetSurface(self._shape.within(error), self._distance)

    def rates(self, starts: Floats, ends: Floats) -> MotionBounds:
        return self._shape.rates(starts, ends)


class _OffsetForm(Form):
    def __init__(self, form: Surface, distance: float) -> None:
        self._form, self._distance = form.at(0.0), distance
        self.box, self.subdivision = self._form.box, form.subdivision

    @property
    def cage(self) -> Form:
        return self if self._form.cage is self._form else self._form.cage

    def boxes(self, matrices: Floats) -> Floats:
        return self._form.boxes(matrices)

    def drawn(self) -> tuple[TriMesh, Floats]:
        return self._moved(*self._form.drawn())

    def tessellated(self, error: float) -> tuple[TriMesh, Floats]:
        return self._moved(*self._form.tessellated(error))

    def _moved(self, mesh: TriMesh, points: Floats) -> tuple[TriMesh, Floats]:
        return mesh, points + _MITRE * self._distance * _outwards(mesh, points)

    def error(self, asked: float) -> float:
        return self._form.error(asked) + 2 * _MITRE * abs(self._distance)


def _outwards(mesh: TriMesh, points: Floats) -> Floats:
    """Each point's unit normal, and on the rim of a sheet the direction off the rim as well."""
    corners, (edges, _) = points[mesh.triangles], edges_of(mesh.triangles)
    normals = _unit(area_vectors(corners))[:, None].repeat(3, axis=1)
    is_rim = np.bincount(edges.ravel())[edges] == 1
    off_rim = np.cross(corners[:, [1, 2, 0]] - corners, normals) * is_rim[..., None]

    def at_points(vectors: Floats) -> Floats:
        columns = vectors.reshape(-1, 3).T
        sums = [np.bincount(mesh.triangles.ravel(), each, len(points)) for each in columns]
        return _unit(np.column_stack(sums))

    return at_points(normals) + at_points(off_rim + off_rim[:, [2, 0, 1]])


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(lengths(vectors), TINY)[:, None])
