"""Meshes as the limit surfaces of their subdivision schemes, still or deforming."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import compress
from weakref import WeakKeyDictionary, WeakValueDictionary

import numpy as np

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.motion.pose import IDENTITY
from sceneproof.geometry.motion.steps import MotionBounds
from sceneproof.geometry.motion.timeline import interval_at, merge
from sceneproof.geometry.motion.track import boxes_around
from sceneproof.geometry.subdivision.bounds import limit_boxes
from sceneproof.geometry.subdivision.cages import Cage, Tags
from sceneproof.geometry.subdivision.tessellation import Tessellation, face_errors
from sceneproof.geometry.tolerances import (
    DEFAULT_PRECISION,
    FLOAT32_SHARE,
    TESSELLATION_SHARE,
    TINY,
)
from sceneproof.scene.coarseness import note_error
from sceneproof.scene.shapes import (
    CACHED_MOMENTS,
    EMPTY,
    Form,
    PolygonMesh,
    Polygons,
    Shape,
    Surface,
    Unmeasurable,
)

_COARSEST_SHARE, _DRAWN_SHARE = 1e-2, 1e-3
"""Errors as shares of the cage's size. Pictures shade by the true normals, so they need less."""
MOST_SEARCHED = 100
"""A search for a box costs about this many times less than a tessellation fine enough to read it
from, so after boxes in so many orientations the rest are read."""

_CAGES: WeakKeyDictionary[Polygons, dict[Tags, Cage]] = WeakKeyDictionary()
_STILL: WeakValueDictionary[tuple[PolygonMesh, Cage], _Refiner] = WeakValueDictionary()


@dataclass(frozen=True)
class Subdivision:
    """A mesh's subdivision attributes. Equal cages with equal ones have equal limit surfaces."""

    tags: tuple[Tags, ...] = (Tags(),)
    """With the prim's own numbers for points and faces. One for each of `times`."""
    times: tuple[float, ...] = (0.0,)
    fault: Unmeasurable | None = None
    """Why they define no surface."""
    unholed: Surface | None = field(default=None, compare=False)
    """For a mesh with holes, the same without them: they still shape the faces around them."""

    def applied_to(self, polygons: Shape) -> Shape:
        """The limit surface. That is the polygons themselves where nothing rounds them off."""
        if not isinstance(polygons, Surface):
            return polygons
        if self.fault is not None:
            return self.fault
        control = self.unholed or polygons
        first = float(min((*polygons.keys[:1], *control.keys[:1]), default=1)) - 1
        starts = [first, *merge((polygons.breaks, control.breaks)).tolist()]
        meshes = [_mesh_at(control, start) for start in starts]
        tags = [self.tags[int(interval_at(np.array(self.times[1:]), start))] for start in starts]
        cages = [_cage(mesh.faces, each) for mesh, each in zip(meshes, tags, strict=True)]
        points = None if control.deforms else meshes[0].points
        if all(cage.is_its_own_limit(points) for cage in cages):
            return polygons
        if tags[0].boundary == "none" and not all(cage.drawn.any() for cage in cages):
            return EMPTY if len(cages) == 1 else Unmeasurable("has only boundary faces at times")
        shape: Surface
        if control.deforms or polygons.deforms:
            shape = _DeformingLimit(polygons, control, cages)
        else:
            refiner = _Refiner(cages[0], meshes[0], control.keys)
            refiner = _STILL.setdefault((meshes[0].original, cages[0]), refiner)
            shape = LimitSurface(refiner, _mesh_at(polygons, 0.0), meshes[0])
        shape.subdivision, shape.skinned = self, polygons.skinned
        return shape


def _mesh_at(surface: Surface, time: float, before: bool = False) -> PolygonMesh:
    mesh = surface.at(time, before)
    assert isinstance(mesh, PolygonMesh)
    return mesh


def _cage(faces: Polygons, tags: Tags) -> Cage:
    """Shared by all meshes with those faces and tags."""
    known = _CAGES.setdefault(faces, {})
    if tags not in known:
        own = tags
        if tags.creases or tags.corners or tags.holes:
            points = {number: place for place, number in enumerate(faces.used.tolist())}
            kept = faces.kept
            own = replace(
                tags,
                creases=tuple(
                    (points[a], points[b], sharpness)
                    for a, b, sharpness in tags.creases
                    if a in points and b in points
                ),
                corners=tuple((points[a], s) for a, s in tags.corners if a in points),
                holes=tuple(np.flatnonzero(np.isin(np.flatnonzero(kept), tags.holes)).tolist()),
            )
        known[tags] = Cage(faces.counts, faces.indices, own)
    return known[tags]


class _Refiner:
    """The tessellations of one cage, each of which serves all its poses."""

    def __init__(self, cage: Cage, control: Surface, keys: Floats) -> None:
        """`keys` are those of the time in which `control` has the cage's faces."""
        self.cage, self._control, self._keys = cage, control, keys
        self.is_still = not control.deforms
        self.boxes: dict[bytes, Floats] = {}
        """Of a still surface, under the linear maps that were asked for."""
        self._tessellations: dict[float, Tessellation] = {}

    @cached_property
    def size(self) -> float:
        return max(float(np.ptp(self._poses[0], axis=0).max()), TINY)

    def tessellation(self, error: float) -> Tessellation:
        error = min(max(error, FLOAT32_SHARE * self.size), _COARSEST_SHARE * self.size)
        error = 2.0 ** (np.floor(4 * np.log2(error)) / 4)  # So that like requests share one.
        if error not in self._tessellations:
            points, elsewhen = self._poses
            self._tessellations[error] = Tessellation(self.cage, points, error, elsewhen)
        return self._tessellations[error]

    @cached_property
    def _poses(self) -> tuple[Floats, Floats | None]:
        """The pose that bends most, and the greatest error of each face in any pose."""
        keys, control = self._keys, self._control
        if self.is_still:
            return control.points_at(0.0), None
        # Points that run straight bend most at a key, but joints swing in between.
        between = (keys[1:] + keys[:-1]) / 2 if control.skinned else keys[:0]
        moments = [(time, False) for time in (*keys[:-1].tolist(), *between.tolist())]
        moments += [(time, True) for time in keys[1:].tolist()]
        worst, greatest, seen = (-1.0, np.empty(0)), np.zeros(len(self.cage.drawn)), np.empty(0)
        for points in (control.points_at(*moment) for moment in sorted(moments)):
            if not np.array_equal(points, seen):
                errors, seen = face_errors(self.cage, points), points
                greatest = np.maximum(greatest, errors)
                worst = max(worst, (float(errors.sum()), points), key=lambda each: each[0])
        return worst[1], greatest


class LimitSurface(Form):
    """A subdivision surface at one moment."""

    def __init__(
        self,
        refiner: _Refiner,
        polygons: PolygonMesh,
        control: PolygonMesh,
        moving: _DeformingLimit | None = None,
    ) -> None:
        """`moving` is the shape that it is a moment of."""
        self._refiner, self._polygons, self._moving = refiner, polygons, moving
        self.control = control
        """The cage with its holes filled."""
        self.topology = refiner.cage
        self._boxes = {} if moving else refiner.boxes
        if moving:
            self.subdivision = moving.subdivision

    @property
    def cage(self) -> PolygonMesh:
        return self._polygons

    @cached_property
    def box(self) -> Floats:  # type: ignore[override]
        return np.asarray(self._searched([self], IDENTITY[None])[0])

    @classmethod
    def find_boxes(cls, forms: Sequence[LimitSurface]) -> None:
        boxes = cls._searched(forms, np.broadcast_to(IDENTITY, (len(forms), 4, 4)))
        for form, box in zip(forms, boxes, strict=True):
            form.box = box

    def boxes(self, matrices: Floats) -> Floats:
        linear = matrices[:, :3, :3]
        count = len(np.unique(linear, axis=0)) if len(linear) > MOST_SEARCHED else len(linear)
        if count + len(self._boxes) > MOST_SEARCHED:
            gain = max(float(np.linalg.norm(linear, 2, axis=(1, 2)).max()), TINY)
            fine = self._refiner.tessellation(DEFAULT_PRECISION / gain)
            if fine.error * gain <= DEFAULT_PRECISION:
                return self._boxes_of(fine, matrices)
        return self._searched([self] * len(matrices), matrices)

    @classmethod
    def boxes_of_each(cls, forms: Sequence[LimitSurface], matrices: Floats) -> Floats:
        """The box of each under its own matrix. Many at once are quicker than one by one."""
        boxes = np.empty((len(forms), 2, 3))
        is_new = np.array([len(form._boxes) < MOST_SEARCHED for form in forms])
        boxes[is_new] = cls._searched(list(compress(forms, is_new)), matrices[is_new])
        for index in np.flatnonzero(~is_new).tolist():
            boxes[index] = forms[index].boxes(matrices[index, None])[0]
        return boxes

    @staticmethod
    def _searched(forms: Sequence[LimitSurface], matrices: Floats) -> Floats:
        unknown: dict[tuple[int, bytes], tuple[LimitSurface, Floats]] = {}
        keys = [linear.tobytes() for linear in matrices[:, :3, :3]]
        for form, key, linear in zip(forms, keys, matrices[:, :3, :3], strict=True):
            if key not in form._boxes:
                unknown[id(form._boxes), key] = form, linear
        turned = ((form.topology, form.control.points @ m) for form, m in unknown.values())
        for ((_, key), (form, _)), box in zip(unknown.items(), limit_boxes(turned), strict=True):
            form._boxes[key] = box
        boxes = [form._boxes[key] for form, key in zip(forms, keys, strict=True)]
        return np.reshape(boxes, (-1, 2, 3)) + matrices[:, 3:, :3]

    def tessellated(self, error: float) -> tuple[TriMesh, Floats]:
        found = self._refiner.tessellation(error)
        note_error(self._moving.source if self._moving else self, found.error, error)
        return found.mesh, self._points(found)

    def error(self, asked: float) -> float:
        return self._refiner.tessellation(asked).error

    def points_at(self, time: float, before: bool = False) -> Floats:
        asked = self._moving and self._moving.error
        return self.tessellated(asked or TESSELLATION_SHARE * self._refiner.size)[1]

    @property
    def drawing(self) -> Tessellation:
        return self._refiner.tessellation(_DRAWN_SHARE * self._refiner.size)

    def drawn(self) -> tuple[TriMesh, Floats]:
        return self.drawing.mesh, self._points(self.drawing)

    def _boxes_of(self, fine: Tessellation, matrices: Floats) -> Floats:
        if len(matrices) > 1 or self._moving:
            return boxes_around(self._points(fine), matrices)
        heights = matrices[0, :3, :3].T @ fine.coordinates
        return np.asarray(
            np.stack((heights.min(axis=1), heights.max(axis=1))) + matrices[:, 3:, :3]
        )

    def _points(self, tessellation: Tessellation) -> Floats:
        is_still = self._refiner.is_still
        return tessellation.mesh.points if is_still else tessellation.posed(self.control.points)


class _DeformingLimit(Surface):
    """Each limit point is a fixed weighted mean of cage points, so their motion bounds its own."""

    error: float | None = None
    """That of the tessellation whose points `points_at` gives, if one was asked for."""

    def __init__(self, polygons: Surface, control: Surface, cages: list[Cage]) -> None:
        self._polygons, self._control, self.source = polygons, control, self
        self.keys = merge((polygons.keys, control.keys))
        self.breaks = merge((polygons.breaks, control.breaks))
        self.present, self.has_velocities = polygons.present, polygons.has_velocities
        cuts = np.concatenate((self.keys[:1] - 1, self.breaks, self.keys[-1:] + 1))
        self._refiners = [
            _Refiner(cage, control, np.union1d(self.keys.clip(start, end), (start, end)))
            for cage, start, end in zip(cages, cuts[:-1], cuts[1:], strict=True)
        ]
        self._form_at = lru_cache(CACHED_MOMENTS)(self._pose)

    @property
    def cage(self) -> Surface:
        return self._polygons

    def at(self, time: float, before: bool = False) -> LimitSurface:
        return self._form_at(time, before)

    def within(self, error: float) -> Surface:
        fixed = copy(self)
        fixed.error, fixed._form_at = error, lru_cache(CACHED_MOMENTS)(fixed._pose)
        return fixed

    def points_at(self, time: float, before: bool = False) -> Floats:
        return self.at(time, before).points_at(time, before)

    def rates(self, starts: Floats, ends: Floats) -> MotionBounds:
        return self._control.rates(starts, ends)

    def _pose(self, time: float, before: bool) -> LimitSurface:
        refiner = self._refiners[int(interval_at(self.breaks, time, before))]
        polygons, control = (_mesh_at(s, time, before) for s in (self._polygons, self._control))
        return LimitSurface(refiner, polygons, control, self)
