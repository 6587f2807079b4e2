"""Reading BasisCurves, NurbsCurves, HermiteCurves and Points, still or animated."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from pxr import Usd, UsdGeom, UsdSkel

from sceneproof.basics import wording
from sceneproof.geometry.arrays import Flags, Floats
from sceneproof.geometry.boxes import box_of
from sceneproof.geometry.curves.segments import (
    CurveError,
    Segments,
    basis_segments,
    hermite_controls,
    hermite_segments,
    nurbs_segments,
)
from sceneproof.geometry.curves.spheres import Spheres
from sceneproof.geometry.curves.tubes import Tubes
from sceneproof.geometry.motion.timeline import merge
from sceneproof.scene.clock import Clock
from sceneproof.scene.reading.signals import Extrapolation, Signal, integers, rows
from sceneproof.scene.reading.skinning import skin
from sceneproof.scene.shapes import EMPTY, PolygonMesh, Polygons, Shape, Surface, Unmeasurable
from sceneproof.scene.swept import DeformingSwept, Elements, Swept, is_swept

SWEPT_TYPES = {
    "BasisCurves": ("curveVertexCounts", "type", "basis", "wrap"),
    "NurbsCurves": ("curveVertexCounts", "order", "knots", "ranges", "pointWeights"),
    "HermiteCurves": ("curveVertexCounts",),
    "Points": (),
}
"""For each type, the attributes that say how its points are joined."""
_HAIRLINE_METRES, _HAIRLINE_SHARE = 1e-5, 1e-5
"""With no stated width, the radius is the lesser of these. The share is of the prim's size."""


def read_swept(
    prim: Usd.Prim, kind: str, clock: Clock, meters_per_unit: float, posed: Surface | None = None
) -> Shape:
    """`posed` gives the points in place of the prim, for one that is skinned."""
    try:
        return _SweptReader(prim, kind, clock, meters_per_unit, posed).shape()
    except CurveError as error:
        return Unmeasurable(str(error), broken=True)


def skin_any(
    prim: Usd.Prim, kind: str, base: Shape, cache: UsdSkel.Cache, clock: Clock, unit: float
) -> tuple[Shape, str]:
    """As `skin`. The points of what is no mesh are posed as if they were one polygon."""
    is_bounded = isinstance(base, Unmeasurable) and base.box is not None
    if not (is_bounded or is_swept(base)):
        return skin(prim, base, cache, clock)
    points = rows(Signal(prim.GetAttribute("points"), clock).at(0.0), 3)
    if points is None or not (count := len(points)):
        return skin(prim, base, cache, clock)
    rest = PolygonMesh(Polygons(np.array([count + 2]), np.arange(count + 2) % count), points)
    posed, skeleton = skin(prim, rest, cache, clock)
    if posed is rest or not isinstance(posed, Surface):
        return (base if posed is rest else posed), skeleton
    if isinstance(base, Unmeasurable):
        return Unmeasurable(base.reason), ""
    has_normals = kind != "Points" and len(_Primvar(prim, "normals", 3, clock).at(0.0, False))
    if has_normals or kind == "HermiteCurves" or (isinstance(base, Surface) and len(base.breaks)):
        return Unmeasurable("is skinned, and has normals, tangents or a changing topology"), ""
    if (shape := read_swept(prim, kind, clock, unit, posed)) is not EMPTY:
        shape.skinned = True
    return shape, skeleton


class _Values(NamedTuple):
    """A prim's arrays at one moment, each (n, width). One that is not authored is empty."""

    points: Floats
    widths: Floats
    normals: Floats
    tangents: Floats


class _Piece(NamedTuple):
    """From one key to the next."""

    segments: Segments | None
    start: float
    end: float
    first: _Values
    last: _Values
    acceleration: Floats | None


class _Primvar:
    """An attribute that a primvar of the same name overrides."""

    def __init__(self, prim: Usd.Prim, name: str, width: int, clock: Clock) -> None:
        self._name, self._width = name, width
        primvar = UsdGeom.PrimvarsAPI(prim).FindPrimvarWithInheritance(name)
        if primvar and primvar.HasAuthoredValue():
            attribute, indices = primvar.GetAttr(), primvar.GetIndicesAttr()
            self.interpolation = str(primvar.GetInterpolation())
        else:
            attribute, indices = prim.GetAttribute(name), Usd.Attribute()
            self.interpolation = (attribute and attribute.GetMetadata("interpolation")) or "vertex"
        self._values, self._indices = Signal(attribute, clock), Signal(indices, clock)
        self.keys = merge((self._values.keys, self._indices.keys))

    def at(self, time: float, before: bool) -> Floats:
        values = _numbers(self._values.at(time, before), self._name, self._width)
        indices = integers(self._indices.at(time, before))
        if indices is None or ((indices < 0) | (indices >= len(values))).any():
            raise CurveError(f"has indices outside its {self._name}")
        return values[indices] if len(indices) else values


def _numbers(value: Any, name: str, width: int) -> Floats:
    found = rows(
        [] if value is None else np.reshape(value, (-1, 1)) if width == 1 else value, width
    )
    if found is None:
        kind = "numbers" if width == 1 else f"{width}D vectors"
        raise CurveError(f"has {name} that are not an array of {kind}")
    if not np.isfinite(found).all():
        raise CurveError(f"has {name} that are not finite")
    return found


class _SweptReader:
    def __init__(
        self, prim: Usd.Prim, kind: str, clock: Clock, unit: float, posed: Surface | None
    ) -> None:
        self._kind, self._unit, self._posed = kind, unit, posed
        self._topology = [Signal(prim.GetAttribute(name), clock) for name in SWEPT_TYPES[kind]]
        self._points = Signal(prim.GetAttribute("points"), clock)
        self._tangents = Signal(prim.GetAttribute("tangents"), clock)
        self._widths = _Primvar(prim, "widths", 1, clock)
        self._normals = _Primvar(prim, "normals", 3, clock)
        self._rates = Extrapolation(prim, clock, "points", "velocities", "accelerations")
        sources = self._points, self._tangents, self._widths, self._normals, posed or self._rates
        self._keys = merge(each.keys for each in (*self._topology, *sources))
        self._latest: tuple[list[Any], Segments] | None = None
        self._piece = lru_cache(2)(self._read_piece)
        self._hairline = 0.0
        """The radius of what has no stated width, once that has been met."""

    def shape(self) -> Shape:
        if not len(self._keys):
            whole = self._whole(0, 0.0)
            if whole is None or not len((elements := whole.only(whole.sized())).rows):
                return EMPTY
            return Swept(elements, self._hairline > 0)
        kinds, sized, changes = self._survey()
        if not any(kinds):
            return EMPTY

        def elements_at(piece: int, share: float) -> Elements:
            whole = self._whole(piece, share)
            assert whole is not None
            return whole.only(sized[piece])

        if not changes and len(set(kinds)) == 1:
            return Swept(elements_at(0, 0.0), self._hairline > 0)
        shape = DeformingSwept(self._keys, kinds, elements_at, self._hairline > 0)
        shape.has_velocities = self._posed is None and len(self._rates.keys) > 0
        return shape

    def _survey(self) -> tuple[list[object], list[Flags], bool]:
        """For each piece, a key to its elements and which have a size; and whether any moves."""
        kinds, masks, changes = list[object](), list[Flags](), self._posed is not None
        rest = None
        for index in range(len(self._keys) + 1):
            try:
                piece, whole = self._piece(index), self._whole(index, 0.0)
            except CurveError as error:
                time = float(self._keys[max(index - 1, 0)])
                raise CurveError(f"{error} at {wording.seconds(time)}") from None
            rest = rest or piece.first
            changes = changes or piece.acceleration is not None
            changes = changes or not all(map(np.array_equal, rest * 2, piece.first + piece.last))
            sized = np.zeros((1, 0), bool) if whole is None else whole.sized()
            if not sized.all() and (later := self._whole(index, 1.0)) is not None:
                sized |= later.sized()
            is_same = bool(masks) and np.array_equal(masks[-1], sized)
            masks.append(masks[-1] if is_same else sized)
            kind = piece.segments, id(masks[-1]), len(piece.first.normals) > 0
            kinds.append(kind if sized.all(axis=0).any() else None)
        return kinds, masks, changes

    def _read_piece(self, index: int) -> _Piece:
        keys = self._keys if len(self._keys) else np.zeros(1)
        start, end = keys[[max(index - 1, 0), min(index, len(keys) - 1)]].tolist()
        first = self._values(start, index == 0)
        last = self._values(end, True) if end > start else first
        last = _Values(*(b if a.shape == b.shape else a for a, b in zip(first, last, strict=True)))
        acceleration = None
        if self._posed is None and (ends := self._rates.segment(start, end)):
            if not np.isfinite(ends).all():
                raise CurveError("has velocities that are not finite")
            first, last = first._replace(points=ends[0]), last._replace(points=ends[1])
            acceleration = ends[2] if ends[2].any() else None
        has_curves = self._kind != "Points" and len(first.points) > 0
        segments = self._segments(start, index == 0, len(first.points)) if has_curves else None
        return _Piece(segments, start, end, first, last, acceleration)

    def _values(self, time: float, before: bool) -> _Values:
        is_hermite, is_points = self._kind == "HermiteCurves", self._kind == "Points"
        return _Values(
            _numbers(self._points.at(time, before), "points", 3),
            self._widths.at(time, before),
            np.empty((0, 3)) if is_points else self._normals.at(time, before),
            _numbers(self._tangents.at(time, before) if is_hermite else None, "tangents", 3),
        )

    def _segments(self, time: float, before: bool, point_count: int) -> Segments:
        values = [each.at(time, before) for each in self._topology]
        counts = integers(values[0])
        if counts is None or (counts < 0).any():
            raise CurveError("has curveVertexCounts that are not counts")
        if (total := int(counts.sum())) != point_count:
            raise CurveError(
                f"has curveVertexCounts that sum to {total:,}, but {point_count:,} points"
            )
        if self._latest is not None and self._latest[0] == values:
            return self._latest[1]
        if self._kind == "BasisCurves":
            kind, basis, wrap = values[1:]
            segments = basis_segments(counts, kind if kind == "linear" else basis, wrap)
        elif self._kind == "HermiteCurves":
            segments = hermite_segments(counts)
        else:
            orders, knots, ranges, weights = (
                _numbers(*each)
                for each in zip(values[1:], SWEPT_TYPES[self._kind][1:], (1, 1, 2, 1), strict=True)
            )
            whole = orders[:, 0].astype(np.int64)
            segments = nurbs_segments(counts, whole, knots[:, 0], ranges, weights[:, 0])
        self._latest = values, segments
        return segments

    def _whole(self, index: int, share: float) -> Elements | None:
        """All the elements, with or without a size, at a share of a piece."""
        piece = self._piece(index)
        # Blended here and not by USD, whose float32 steps would pass for bursts of speed.
        blends = (a + share * (b - a) for a, b in zip(piece.first, piece.last, strict=True))
        points, widths, normals, tangents = blends if share else piece.first
        seconds = piece.end - piece.start
        if self._posed is not None:
            points = self._posed.points_at(piece.start + share * seconds, share == 1 or not index)
        if piece.acceleration is not None:
            points = points + piece.acceleration * (share * (share - 1) * seconds**2 / 2)
        if not len(points):
            return None
        radii = np.abs(widths) / 2 if len(widths) else np.array([[self._hairline_radius(points)]])
        if (segments := piece.segments) is None:
            if len(radii) not in (1, count := len(points)):
                raise CurveError(f"has {len(radii):,} widths for {count:,} points")
            return Spheres(points, np.broadcast_to(radii[:, 0], count), np.arange(count), count)
        if not len(segments.curves):
            return None
        if self._kind != "HermiteCurves":
            centres = segments.controls(points)
        elif len(tangents) == len(points):
            centres = hermite_controls(segments, points, tangents)
        else:
            raise CurveError(f"has {len(tangents):,} tangents for {len(points):,} points")
        radii = _fitted(segments, radii, self._widths.interpolation, "widths")[..., 0]
        how = self._normals.interpolation
        facing = _fitted(segments, normals, how, "normals") if len(normals) else None
        return Tubes.of(segments, centres, radii, facing)

    def _hairline_radius(self, points: Floats) -> float:
        if not self._hairline:
            by_size = _HAIRLINE_SHARE * float(np.ptp(box_of(points), axis=0).max())
            self._hairline = min(_HAIRLINE_METRES / self._unit, by_size or np.inf)
        return self._hairline


def _fitted(segments: Segments, values: Floats, interpolation: str, name: str) -> Floats:
    if (controls := segments.fit(values, interpolation)) is None:
        raise CurveError(
            f"has {len(values):,} {name}, which is not one for each point, segment end or curve"
        )
    return controls
