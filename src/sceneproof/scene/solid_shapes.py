"""The shape of a solid that is not written as one closed mesh that faces outwards."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce

import numpy as np

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import joined, transform
from sceneproof.geometry.mesh import TriMesh, concatenate
from sceneproof.geometry.motion.steps import MotionBounds
from sceneproof.geometry.motion.timeline import merge
from sceneproof.geometry.tolerances import COARSEST_WELD_SHARE
from sceneproof.scene.placement import own_error
from sceneproof.scene.shapes import CACHED_MOMENTS, Form, Surface


@dataclass(frozen=True)
class Recipe:
    """How the meshes of a solid's members become one."""

    flips: tuple[bool, ...]
    """Which members are turned over, so that all are right-handed."""
    caps: tuple[int, ...] = ()
    """Which of the flat holes are closed."""
    is_room: bool = False


def solid_shape(shapes: Sequence[Surface], matrices: Floats, recipe: Recipe) -> Surface:
    """The shapes, each under its matrix, as one."""
    solid = _SolidSurface(shapes, matrices, recipe)
    return solid if len(solid.keys) else solid.at(0.0)


class _SolidSurface(Surface):
    def __init__(self, shapes: Sequence[Surface], matrices: Floats, recipe: Recipe) -> None:
        self._shapes, self.matrices, self._recipe = shapes, matrices, recipe
        self.keys = merge(shape.keys for shape in shapes)
        self.breaks = merge(shape.breaks for shape in shapes)
        self._meshes: dict[tuple[TriMesh, ...], TriMesh] = {}
        self._form_at = lru_cache(CACHED_MOMENTS)(self._pose)

    def at(self, time: float, before: bool = False) -> Form:
        return self._form_at(time, before)

    def _pose(self, time: float, before: bool) -> Form:
        return _SolidForm(self, [shape.at(time, before) for shape in self._shapes])

    @cached_property
    def cage(self) -> Surface:
        return self._of([shape.cage for shape in self._shapes])

    def within(self, error: float) -> Surface:
        placed = zip(self._shapes, self.matrices, strict=True)
        return self._of([shape.within(own_error(matrix, error)) for shape, matrix in placed])

    def _of(self, shapes: list[Surface]) -> Surface:
        is_same = shapes == list(self._shapes)
        return self if is_same else _SolidSurface(shapes, self.matrices, self._recipe)

    def points_at(self, time: float, before: bool = False) -> Floats:
        placed = zip(self._shapes, self.matrices, strict=True)
        return np.concatenate([transform(each.points_at(time, before), m) for each, m in placed])

    def rates(self, starts: Floats, ends: Floats) -> MotionBounds:
        gains = np.linalg.norm(self.matrices[:, :3, :3], 2, axis=(1, 2))
        rates = np.array([shape.rates(starts, ends) for shape in self._shapes])
        return MotionBounds(*(rates * gains[:, None, None]).max(axis=0))

    def mesh_of(self, meshes: tuple[TriMesh, ...], points: list[Floats]) -> TriMesh:
        """Its faces are found once, and kept however it deforms."""
        if meshes not in self._meshes:
            members = [
                TriMesh(own, mesh.triangles[:, ::-1] if flip else mesh.triangles)
                for own, mesh, flip in zip(points, meshes, self._recipe.flips, strict=True)
            ]
            whole = concatenate(members)
            whole.reach = seam_reach([each.box for each in members]) if members[1:] else 0.0
            if self._recipe.caps:
                holes = whole.boundary.holes
                caps = [holes[index].cap for index in self._recipe.caps if index < len(holes)]
                whole = TriMesh(whole.points, np.concatenate([whole.triangles, *caps]), whole.reach)
            self._meshes[meshes] = whole.as_room() if self._recipe.is_room else whole
        return self._meshes[meshes]


def seam_reach(boxes: Sequence[Floats]) -> float:
    """How near the edges of meshes with these boxes must be to meet."""
    return COARSEST_WELD_SHARE * float(np.median(np.ptp(boxes, axis=1).max(axis=1)))


class _SolidForm(Form):
    def __init__(self, solid: _SolidSurface, forms: list[Form]) -> None:
        self._solid, self._placed = solid, list(zip(forms, solid.matrices, strict=True))
        self._surfaces: dict[float, tuple[TriMesh, Floats]] = {}

    @cached_property
    def box(self) -> Floats:  # type: ignore[override]
        return np.asarray(self.boxes(np.eye(4)[None])[0])

    @cached_property
    def cage(self) -> Form:
        is_same = all(form.cage is form for form, _ in self._placed)
        return self if is_same else _SolidForm(self._solid, [form.cage for form, _ in self._placed])

    def boxes(self, matrices: Floats) -> Floats:
        return reduce(joined, (form.boxes(matrix @ matrices) for form, matrix in self._placed))

    def tessellated(self, error: float) -> tuple[TriMesh, Floats]:
        if error not in self._surfaces:
            surfaces = [form.tessellated(own_error(m, error)) for form, m in self._placed]
            placed = zip(surfaces, self._solid.matrices, strict=True)
            points = [transform(own, matrix) for (_, own), matrix in placed]
            mesh = self._solid.mesh_of(tuple(mesh for mesh, _ in surfaces), points)
            if len(self._surfaces) >= CACHED_MOMENTS:
                self._surfaces.clear()
            self._surfaces[error] = mesh, np.concatenate(points)
        return self._surfaces[error]

    def error(self, asked: float) -> float:
        return max(form.error(own_error(m, asked)) / own_error(m, 1.0) for form, m in self._placed)
