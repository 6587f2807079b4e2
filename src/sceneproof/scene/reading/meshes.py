"""Reading a UsdGeom Mesh, still or deforming."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from hashlib import sha256
from itertools import pairwise
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np
from pxr import Usd

from sceneproof.basics import limits, wording
from sceneproof.geometry.arrays import Floats, lengths
from sceneproof.geometry.motion.steps import MotionBounds
from sceneproof.geometry.motion.timeline import Schedule, interval_at, merge
from sceneproof.scene.area import has_area, while_it_has_area
from sceneproof.scene.clock import Clock
from sceneproof.scene.limit_surfaces import Subdivision
from sceneproof.scene.reading.signals import Extrapolation, Signal, finite_rows, integers, rows
from sceneproof.scene.reading.subdivision import read_subdivision
from sceneproof.scene.shapes import (
    CACHED_MOMENTS,
    EMPTY,
    PolygonMesh,
    Polygons,
    Shape,
    Surface,
    Unmeasurable,
)

_ATTRIBUTES = ("points", "faceVertexCounts", "faceVertexIndices", "holeIndices")

# Both are keyed by content, so they cannot be stale, and hold only what some scene still uses.
_POLYGONS: WeakValueDictionary[tuple[bytes, ...], Polygons] = WeakValueDictionary()
_MESHES: WeakValueDictionary[tuple[Polygons, bytes], PolygonMesh] = WeakValueDictionary()


class MeshReader:
    """Equal faces are shared, and so are the points, triangles and trees of equal meshes."""

    def __init__(self, clock: Clock) -> None:
        self._clock, self._start = clock, Usd.TimeCode(clock.start)
        self._triangles, self._most_triangles = 0, limits.most("triangles")
        self._latest: tuple[tuple[Any, ...], Polygons | str] | None = None

    def read_all(self, prims: Sequence[Usd.Prim], may_have_holes: bool) -> list[Shape]:
        changing = [self._read_changing(prim) if self._clock.keyed else None for prim in prims]
        still = [each for each, shape in zip(prims, changing, strict=True) if shape is None]
        others = iter(self._read_still(still, may_have_holes or self._clock.keyed))
        shapes = [shape or next(others) for shape in changing]
        return [self._by_scheme(*each) for each in zip(prims, shapes, strict=True)]

    def _by_scheme(self, prim: Usd.Prim, polygons: Shape) -> Shape:
        attribute = prim.GetAttribute("subdivisionScheme")
        if not isinstance(polygons, Surface) or (scheme := attribute.Get(self._start)) == "none":
            return polygons
        if not attribute.HasAuthoredValue():
            polygons.implied_subdivision = partial(_subdivision, prim, "catmullClark", self._clock)
            return polygons
        polygons.subdivision = _subdivision(prim, scheme, self._clock, polygons)
        return polygons.subdivision.applied_to(polygons)

    def read_without_holes(self, prim: Usd.Prim) -> Shape:
        """Its polygons, with those that `holeIndices` names."""
        changing = self._read_changing(prim, _ATTRIBUTES[:-1]) if self._clock.keyed else None
        return changing or self._read_still([prim], may_have_holes=False)[0]

    def _read_changing(self, prim: Usd.Prim, names: Sequence[str] = _ATTRIBUTES) -> Shape | None:
        attributes = [prim.GetAttribute(name) for name in names]
        is_sampled = attributes[0].GetNumTimeSamples()
        if not (is_sampled or any(each.ValueMightBeTimeVarying() for each in attributes)):
            return None
        extrapolation = Extrapolation(prim, self._clock, "points", "velocities", "accelerations")
        shape = self._changing([Signal(each, self._clock) for each in attributes], extrapolation)
        if isinstance(shape, Surface) and isinstance(form := shape.at(0.0), PolygonMesh):
            self._count(form.faces)
        return shape

    def _count(self, faces: Polygons) -> None:
        self._triangles += faces.triangle_count
        if self._triangles > self._most_triangles:
            limits.require("triangles", self._triangles, "the scene")

    def _read_still(self, prims: Sequence[Usd.Prim], may_have_holes: bool) -> list[Shape]:
        all_faces = []
        for prim in prims:
            counts = prim.GetAttribute("faceVertexCounts").Get(self._start)
            indices = prim.GetAttribute("faceVertexIndices").Get(self._start)
            holes = prim.GetAttribute("holeIndices").Get(self._start) if may_have_holes else None
            all_faces.append(faces := self._faces_of(counts, indices, holes))
            if isinstance(faces, Polygons):
                self._count(faces)
        points = [prim.GetAttribute("points").Get(self._start) for prim in prims]
        shapes = []
        for value, positions, faces in zip(points, finite_rows(points), all_faces, strict=True):
            if positions is None or isinstance(faces, str) or not faces.use_all(len(positions)):
                shape = _mesh(value, faces)
            else:
                shape = PolygonMesh(faces, positions)
            if type(shape) is PolygonMesh:
                key = shape.faces, sha256(shape.points.data).digest()
                if (first := _MESHES.setdefault(key, shape)) is not shape:
                    shape = PolygonMesh(first.faces, first.points, first)
                shape.whole = len(shape.points) == len(value)
            shapes.append(shape)
        return shapes

    def _faces_of(self, counts: Any, indices: Any, holes: Any = None) -> Polygons | str:
        """The faces, or what is wrong with them."""
        # Consecutive prims often have the same faces, and USD's arrays compare quickly.
        latest, values = self._latest, (counts, indices, holes)
        key = *map(type, values), *values
        if latest is None or key != latest[0]:
            latest = self._latest = key, self._find_faces(values)
        return latest[1]

    def _find_faces(self, values: tuple[Any, ...]) -> Polygons | str:
        counts, indices, holes = (integers(value) for value in values)
        if counts is None or indices is None or holes is None:
            return "has face counts or indices that are not arrays of integers"
        key = tuple(sha256(each.data).digest() for each in (counts, indices, holes))
        if (faces := _POLYGONS.get(key)) is None:
            if counts.sum(dtype=np.int64) != len(indices) or (counts < 0).any():
                return "has face counts that do not add up"
            faces = _POLYGONS[key] = Polygons(counts.astype(np.int32), indices, holes)
        return faces

    def _changing(self, signals: list[Signal], extrapolation: Extrapolation) -> Shape:
        keys = merge((*(signal.keys for signal in signals), extrapolation.keys))
        rests: list[PolygonMesh | None] = []
        sized = []
        for time in keys.tolist() or [0.0]:
            state = extrapolation.state(time)
            points = signals[0].at(time) if state is None else state[1]
            mesh = _mesh(points, self._faces_of(*[signal.at(time) for signal in signals[1:]]))
            if state is not None and not np.isfinite(state[2]).all():
                mesh = Unmeasurable("has velocities that are not finite")
            if isinstance(mesh, Unmeasurable):
                return Unmeasurable(f"{mesh.reason} at {wording.seconds(time)}", broken=True)
            rest = mesh if isinstance(mesh, PolygonMesh) else None
            sized.append(rest is None or has_area(rest))
            earlier = rests[-1] if rests else rest
            rests.append(earlier if rest and earlier and rest.faces is earlier.faces else rest)
        if not len(keys) or not any(rests):
            return rests[0] or EMPTY
        shape = DeformingMesh(keys, rests, signals[0], extrapolation)
        shape.present &= while_it_has_area(shape, sized)
        return shape if shape.changes() else rests[0] or EMPTY


def _subdivision(prim: Usd.Prim, scheme: Any, clock: Clock, polygons: Surface) -> Subdivision:
    found = read_subdivision(prim, scheme, polygons, clock)
    if not any(tags.holes for tags in found.tags):
        return found
    unholed = MeshReader(clock).read_without_holes(prim)
    if isinstance(unholed, Unmeasurable):
        return Subdivision(fault=unholed)
    assert isinstance(unholed, Surface)
    return replace(found, unholed=unholed)


def _mesh(points: Any, faces: Polygons | str) -> Shape:
    positions = rows(points, 3)
    if isinstance(faces, str):
        return Unmeasurable(faces, broken=True)
    if points is not None and positions is None:
        return Unmeasurable("has points that are not an array of 3D vectors", broken=True)
    if positions is None or not len(positions) or not len(faces.used):
        return EMPTY
    if faces.used[0] < 0 or faces.used[-1] >= len(positions):
        return Unmeasurable("has face indices outside its points", broken=True)
    if len(faces.used) < len(positions):
        positions = positions[faces.used]
    if not np.isfinite(positions).all():
        return Unmeasurable("has points that are not finite", broken=True)
    return PolygonMesh(faces, positions)


class _MeshSegment(NamedTuple):
    """The used points from one key to the next."""

    rest: PolygonMesh
    start: float
    length: float
    first: Floats
    last: Floats
    acceleration: Floats | None = None


class DeformingMesh(Surface):
    """A mesh whose points, or faces too, are animated."""

    def __init__(
        self, keys: Floats, rests: list[PolygonMesh | None], points: Signal, rates: Extrapolation
    ) -> None:
        """`rests` holds, for each key, the first mesh of its run of keys with the same faces."""
        self.keys, self._points, self._extrapolation = keys, points, rates
        self.breaks = keys[1:][[a is not b for a, b in pairwise(rests)]]
        self.present = Schedule.of(keys, (rest is not None for rest in rests))
        self.has_velocities = len(rates.keys) > 0
        self._rests = [rests[0], *rests]
        self._any_rest = next(rest for rest in rests if rest is not None)
        self._mesh_at = lru_cache(CACHED_MOMENTS)(self._pose)
        self._segment = lru_cache(CACHED_MOMENTS)(self._read_segment)

    def changes(self) -> bool:
        segments = map(self._segment, range(len(self._rests)))
        return len(self.breaks) > 0 or any(
            segment.acceleration is not None
            or (np.array((segment.first, segment.last)) != segment.rest.points).any()
            for segment in segments
        )

    def at(self, time: float, before: bool = False) -> PolygonMesh:
        return self._mesh_at(time, before)

    def points_at(self, time: float, before: bool = False) -> Floats:
        # Blended here and not by USD, whose float32 steps would pass for bursts of speed.
        segment = self._segment(int(interval_at(self.keys, time, before)))
        fraction = (time - segment.start) / segment.length if segment.length else 0.0
        if not 0 < fraction < 1:
            return segment.last if fraction >= 1 else segment.first
        positions = segment.first + fraction * (segment.last - segment.first)
        if segment.acceleration is not None:
            positions += segment.acceleration * (fraction * (fraction - 1) * segment.length**2 / 2)
        return positions

    def rates(self, starts: Floats, ends: Floats) -> MotionBounds:
        speeds, accelerations = np.zeros((2, len(starts)))
        for index, piece in enumerate(interval_at(self.keys, starts).tolist()):
            segment = self._segment(piece)
            if segment.length:
                if segment.acceleration is not None:
                    accelerations[index] = lengths(segment.acceleration).max()
                chord = lengths(segment.last - segment.first).max()
                speeds[index] = chord / segment.length + accelerations[index] * segment.length / 2
        return MotionBounds(speeds * (ends - starts), speeds, accelerations)

    def _pose(self, time: float, before: bool) -> PolygonMesh:
        rest = self._segment(int(interval_at(self.keys, time, before))).rest
        return PolygonMesh(rest.faces, self.points_at(time, before), rest)

    def _read_segment(self, piece: int) -> _MeshSegment:
        rest = self._rests[piece]
        if rest is None:
            rest = self._any_rest
            return _MeshSegment(rest, 0.0, 0.0, rest.points, rest.points)
        start, end = self.keys[[max(piece - 1, 0), min(piece, len(self.keys) - 1)]].tolist()
        used = rest.faces.used
        if ends := self._extrapolation.segment(start, end):
            first, last, acceleration = (each[used] for each in ends)
            bend = acceleration if acceleration.any() else None
            return _MeshSegment(rest, start, end - start, first, last, bend)

        def positions(time: float, before: bool, fallback: Floats) -> Floats:
            found = rows(self._points.at(time, before), 3)
            return fallback if found is None or len(found) <= used[-1] else found[used]

        first = positions(start, piece == 0, rest.points)
        last = positions(end, True, first) if end > start else first
        return _MeshSegment(rest, start, end - start, first, last)


def straight_rates(surface: Surface, starts: Floats, ends: Floats) -> MotionBounds:
    """The rates of points that run straight and evenly through each piece."""
    reach = np.zeros(len(starts))
    for piece in np.flatnonzero(ends > starts):
        first, last = surface.points_at(starts[piece]), surface.points_at(ends[piece], before=True)
        reach[piece] = lengths(last - first).max() if first.shape == last.shape else np.inf
    speeds = reach / np.where(ends > starts, ends - starts, 1)
    return MotionBounds(reach, speeds, np.zeros(len(starts)))
