"""Reading a UsdGeom Mesh, still or deforming."""

from __future__ import annotations

from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from pxr import Usd

from sceneproof.basics import wording
from sceneproof.geometry.arrays import Floats, Ints
from sceneproof.geometry.motion.steps import Rates
from sceneproof.geometry.motion.timeline import Schedule, merge, piece_at
from sceneproof.geometry.motion.track import lengths
from sceneproof.scene.clock import Clock
from sceneproof.scene.shapes import EMPTY, Faces, Mesh, Shape, Surface, Unmeasurable
from sceneproof.scene.signals import Signal, rows

_ATTRIBUTES = ("points", "faceVertexCounts", "faceVertexIndices", "holeIndices")
_KEPT_MOMENTS = 4


class MeshReader:
    """Reads meshes. Those with the same faces share them."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._faces: dict[tuple[bytes, bytes, bytes], Faces | str] = {}

    def read(self, prim: Usd.Prim) -> Shape:
        attributes = [prim.GetAttribute(name) for name in _ATTRIBUTES]
        if any(attribute.ValueMightBeTimeVarying() for attribute in attributes):
            shape = self._changing([Signal(attribute, self._clock) for attribute in attributes])
        else:
            shape = self._mesh(*[attribute.Get(self._clock.start) for attribute in attributes])
        if shape is not EMPTY:
            shape.subdivided = prim.GetAttribute("subdivisionScheme").Get() != "none"
        return shape

    def _mesh(self, points: Any, counts: Any, indices: Any, holes: Any) -> Shape:
        faces = self._faces_of(counts, indices, holes)
        places = rows(points, 3)
        if isinstance(faces, str):
            return Unmeasurable(faces, broken=True)
        if points is not None and places is None:
            return Unmeasurable("has points that are not an array of 3D vectors", broken=True)
        if places is None or not len(places) or not len(faces.used):
            return EMPTY
        if faces.used[0] < 0 or faces.used[-1] >= len(places):
            return Unmeasurable("has face indices outside its points", broken=True)
        if len(faces.used) < len(places):
            places = places[faces.used]
        if not np.isfinite(places).all():
            return Unmeasurable("has points that are not finite", broken=True)
        return Mesh(faces, places)

    def _faces_of(self, *values: Any) -> Faces | str:
        """The faces, or what is wrong with them."""
        counts, indices, holes = (_integers(value) for value in values)
        if counts is None or indices is None or holes is None:
            return "has face counts or indices that are not arrays of integers"
        key = (counts.tobytes(), indices.tobytes(), holes.tobytes())
        if key not in self._faces:
            adds_up = counts.sum(dtype=np.int64) == len(indices) and not (counts < 0).any()
            self._faces[key] = (
                Faces(counts, indices, holes) if adds_up else "has face counts that do not add up"
            )
        return self._faces[key]

    def _changing(self, signals: list[Signal]) -> Shape:
        keys = merge(signal.keys for signal in signals)
        moments = keys.tolist() or [0.0]
        rests: list[Mesh | None] = []
        still = True
        for time in moments:
            mesh = self._mesh(*[signal.at(time) for signal in signals])
            if isinstance(mesh, Unmeasurable):
                return Unmeasurable(f"{mesh.reason} at {wording.seconds(time)}", broken=True)
            rest = mesh if isinstance(mesh, Mesh) else None
            earlier = rests[-1] if rests else rest
            if rest and earlier and rest.faces is earlier.faces:
                still = still and np.array_equal(rest.points, earlier.points)
                rest = earlier
            rests.append(rest)
        if still and all(rest is rests[0] for rest in rests):
            return rests[0] or EMPTY
        return DeformingMesh(keys, rests, signals[0])


class DeformingMesh(Surface):
    """A mesh whose points, or faces too, are animated."""

    def __init__(self, keys: Floats, rests: list[Mesh | None], points: Signal) -> None:
        """`rests` holds, for each key, the first mesh of its run of keys with the same faces."""
        self.keys, self._points = keys, points
        self.breaks = keys[1:][[a is not b for a, b in pairwise(rests)]]
        self.present = Schedule.of(keys, (rest is not None for rest in rests))
        self._rests = [rests[0], *rests]
        self._any_rest = next(rest for rest in rests if rest is not None)
        self._mesh_at = lru_cache(_KEPT_MOMENTS)(self._read)

    def at(self, time: float, before: bool = False) -> Mesh:
        return self._mesh_at(time, before)

    def points_at(self, time: float, before: bool = False) -> Floats:
        return self.at(time, before).points

    def rates(self, starts: Floats, ends: Floats) -> Rates:
        return straight_rates(self, starts, ends)

    def _read(self, time: float, before: bool) -> Mesh:
        rest = self._rests[int(piece_at(self.keys, time, before))]
        if rest is None:
            return self._any_rest
        places = rows(self._points.at(time, before), 3)
        if places is None or len(places) <= rest.faces.used[-1]:
            return rest
        return Mesh(rest.faces, places[rest.faces.used], rest)


def straight_rates(surface: Surface, starts: Floats, ends: Floats) -> Rates:
    """The rates of points that run straight and evenly through each piece."""
    reach = np.zeros(len(starts))
    for piece in np.flatnonzero(ends > starts):
        first, last = surface.points_at(starts[piece]), surface.points_at(ends[piece], before=True)
        reach[piece] = lengths(last - first).max() if first.shape == last.shape else np.inf
    return Rates(reach, reach / np.where(ends > starts, ends - starts, 1), np.zeros(len(starts)))


def _integers(value: Any) -> Ints | None:
    if value is None:
        return np.empty(0, np.int32)
    array = np.asarray(value)
    return array.astype(np.int32) if array.ndim == 1 and array.dtype.kind in "iu" else None
