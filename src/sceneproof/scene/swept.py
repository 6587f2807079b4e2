"""The shapes of curves and points: tubes, ribbons and spheres, still or changing."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from functools import cached_property, lru_cache
from itertools import groupby, pairwise
from typing import Any, TypeAlias

import numpy as np

from sceneproof.basics import limits
from sceneproof.geometry.arrays import Floats, lengths
from sceneproof.geometry.boxes import box_of
from sceneproof.geometry.curves.spheres import SphereMesher, Spheres
from sceneproof.geometry.curves.tube_mesh import Roll, TubeMesher, roll_of
from sceneproof.geometry.curves.tubes import Tubes
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.motion.steps import MotionBounds
from sceneproof.geometry.motion.timeline import Schedule, interval_at
from sceneproof.geometry.shells import Shells
from sceneproof.geometry.tolerances import FAR, ROUNDOFF
from sceneproof.geometry.topology import island_labels
from sceneproof.scene.coarseness import note_error
from sceneproof.scene.shapes import Form, Shape, Surface

Elements: TypeAlias = Tubes | Spheres
Mesher: TypeAlias = TubeMesher | SphereMesher

_MOST_MEASURED, _MOST_DRAWN, _MOST_MOVING = 2_000_000, 1_000_000, 400_000
"""Triangles of one prim. Past these its tessellation is coarser than asked, and says so."""
_FEWEST_TRIANGLES = 8
"""For one sphere, or one segment with its ends."""
_FINEST_SHARE, _DRAWN_SHARE = 2e-4, 0.04
"""Tessellation errors, as shares of the largest radius."""
_FINEST_SAG, _COARSE_SAG = 1e-6, 1e-5
"""The same as shares of the prim's size, which decide where it is thin."""
_DRAWN_HAIRLINE = 1e-3
"""What has no stated width is drawn with this radius, as a share of the prim's size."""
_MOST_SUBSTEPS = 64
_MARGIN = 2
"""On an acceleration that is found from samples."""


_DENSE = 5000
"""Segments or points."""


def is_swept(shape: Shape) -> bool:
    return isinstance(shape, Swept | DeformingSwept)


def is_dense(shape: Shape) -> bool:
    """Whether it is hair, grass or a cloud, whose triangles cost far more than its data."""
    form = shape.at(0.0) if isinstance(shape, DeformingSwept) else shape
    return isinstance(form, Swept) and len(form.elements.rows) > _DENSE


class Swept(Form):
    """A prim's curves or points at one moment. Its boxes need no triangles."""

    def __init__(self, elements: Elements, is_hairline: bool = False) -> None:
        """`is_hairline` says that the prim states no widths."""
        self.elements, self.is_hairline = elements, is_hairline
        self._meshes: dict[float, tuple[Mesher, TriMesh]] = {}

    @cached_property
    def box(self) -> Floats:  # type: ignore[override]
        return np.asarray(self.boxes(np.eye(4)[None])[0])

    def boxes(self, matrices: Floats) -> Floats:
        columns = matrices[:, :3, :3].mT
        reach = self.elements.support(np.stack((-columns, columns), axis=1).reshape(-1, 3))
        return np.asarray(reach.reshape(-1, 2, 3) * [[-1], [1]] + matrices[:, 3:, :3])

    def tessellated(self, error: float) -> tuple[TriMesh, Floats]:
        mesher, mesh = self._measured(error)
        note_error(self, mesher.error, error)
        return mesh, mesh.points

    def error(self, asked: float) -> float:
        return self._measured(asked)[0].error

    def points_at(self, time: float, before: bool = False) -> Floats:
        return self._measured(_error(self.elements, _DRAWN_SHARE, _COARSE_SAG))[1].points

    def drawn(self) -> tuple[TriMesh, Floats]:
        return self._drawn[1], self._drawn[1].points

    def at_drawn_points(self, values: Floats, interpolation: str) -> Floats | None:
        return self._drawn[0].spread(values, interpolation)

    @cached_property
    def _drawn(self) -> tuple[Mesher, TriMesh]:
        shown = self._visible()
        mesher = _mesher(lambda: [shown], _error(shown, _DRAWN_SHARE, _COARSE_SAG), _MOST_DRAWN)
        return mesher, _mesh(mesher, shown)

    def _visible(self) -> Elements:
        elements = self.elements
        return elements.widened(_DRAWN_HAIRLINE * _size(elements)) if self.is_hairline else elements

    @cached_property
    def _finest(self) -> float:
        return _error(self.elements, _FINEST_SHARE, _FINEST_SAG)

    def _measured(self, error: float) -> tuple[Mesher, TriMesh]:
        if (level := _level(error, self._finest)) not in self._meshes:
            mesher = _mesher(lambda: [self.elements], level, _MOST_MEASURED)
            # At the cap, and where nothing is left to save, levels come to the same triangles.
            alike = (each for each in self._meshes.values() if each[0].is_like(mesher))
            mesh = next((each for _, each in alike), None) or _mesh(mesher, self.elements)
            self._meshes[level] = mesher, mesh
        return self._meshes[level]


def _level(error: float, finest: float) -> float:
    """One of a few errors, so that instances and checks share a mesh."""
    return finest * 2.0 ** math.floor(math.log2(min(max(error / finest, 1), 1 / _FINEST_SAG)))


def _size(elements: Elements) -> float:
    return float(np.ptp(box_of(elements.centres.reshape(-1, 3)), axis=0).max())


def _error(elements: Elements, of_radius: float, of_size: float) -> float:
    """A thin curve has few sides and its length decides, but a sphere has no length."""
    radius = float(elements.radii.max())
    by_size = of_size * _size(elements) if isinstance(elements, Tubes) else 0.0
    return max(of_radius * radius, by_size)


def _mesher(moments: Callable[[], Iterable[Any]], error: float, most: int) -> Mesher:
    first = next(iter(moments()))
    limits.require("triangles", _FEWEST_TRIANGLES * len(first.rows), "a set of curves or points")
    return (TubeMesher if isinstance(first, Tubes) else SphereMesher)(moments, error, most)


def _points(mesher: Mesher, elements: Any, earlier: Roll | None = None) -> Floats:
    if isinstance(mesher, TubeMesher):
        return mesher.points(elements, earlier)
    return mesher.points(elements)


def _mesh(mesher: Mesher, elements: Elements) -> TriMesh:
    is_sheet = isinstance(elements, Tubes) and elements.normals is not None
    return (TriMesh if is_sheet else _SolidMesh)(_points(mesher, elements), mesher.triangles)


class _SolidMesh(TriMesh):
    """Tubes and spheres are made closed and facing outwards, so that need not be found out."""

    @cached_property
    def shells(self) -> Shells:
        sides, none = np.ones(len(self.triangles), np.int8), np.empty((0, 2), np.int32)
        labels = island_labels(len(self.points), self.triangles)
        return Shells(sides, sides, labels, self.triangles, none, none)


class _Run:
    """Consecutive pieces of time in which the same elements are there. They share triangles."""

    def __init__(self, shape: DeformingSwept, pieces: list[int]) -> None:
        self.shape, self._pieces, self._rolls = shape, pieces, list[Roll]()
        self._meshes: dict[float, tuple[Mesher, TriMesh]] = {}

    def _moments(self) -> Iterable[Elements]:
        read = self.shape.elements_at
        yield from (read(piece, 0.0) for piece in self._pieces)
        yield read(self._pieces[-1], 1.0)

    @cached_property
    def _errors(self) -> tuple[float, float]:
        """The finest that is worth making, and that of a picture."""
        shares = (_FINEST_SHARE, _FINEST_SAG), (_DRAWN_SHARE, _COARSE_SAG)
        found = [[_error(each, *pair) for pair in shares] for each in self._moments()]
        finest, drawn = np.max(found, axis=0).tolist()
        return finest, drawn

    def meshed(self, error: float | None) -> tuple[Mesher, TriMesh]:
        """With no error given, finely enough for a picture."""
        finest, drawn = self._errors
        error = drawn if error is None else _level(error, finest)
        if error not in self._meshes:
            mesher = _mesher(self._moments, error, _MOST_MOVING)
            # Its tree is built once, so from a moment at which nothing has collapsed.
            fullest = max(self._moments(), key=lambda each: each.radii.min() * _size(each))
            self._meshes[error] = mesher, _mesh(mesher, fullest)
        return self._meshes[error]

    def points(self, mesher: Mesher, elements: Elements, piece: int) -> Floats:
        while isinstance(elements, Tubes) and len(self._rolls) <= piece - self._pieces[0]:
            start = self.shape.elements_at(self._pieces[len(self._rolls)], 0.0)
            assert isinstance(start, Tubes)
            self._rolls.append(roll_of(start, self._rolls[-1] if self._rolls else None))
        roll = self._rolls[piece - self._pieces[0]] if self._rolls else None
        return _points(mesher, elements, roll)


class _SweptMoment(Swept):
    """One moment of changing curves or points. Its points match those of the rest of its run."""

    def __init__(self, elements: Elements, run: _Run, piece: int) -> None:
        super().__init__(elements, run.shape.is_hairline)
        self._run, self._piece, self._positions = run, piece, dict[Mesher, Floats]()

    def positions(self, error: float | None) -> Floats:
        if (mesher := self._run.meshed(error)[0]) not in self._positions:
            self._positions[mesher] = self._run.points(mesher, self.elements, self._piece)
        return self._positions[mesher]

    def tessellated(self, error: float) -> tuple[TriMesh, Floats]:
        note_error(self._run.shape, self.error(error), error)
        return self._run.meshed(error)[1], self.positions(error)

    def error(self, asked: float) -> float:
        return self._run.meshed(asked)[0].error

    def points_at(self, time: float, before: bool = False) -> Floats:
        return self.positions(None)

    @cached_property
    def _drawn(self) -> tuple[Mesher, TriMesh]:
        mesher = self._run.meshed(None)[0]
        points = self._run.points(mesher, self._visible(), self._piece)
        return mesher, TriMesh(points, mesher.triangles)


class DeformingSwept(Surface):
    """Curves or points that are animated. Piece i of time lasts from key i - 1 to key i."""

    def __init__(
        self,
        keys: Floats,
        kinds: Sequence[object],
        elements_at: Callable[[int, float], Elements],
        is_hairline: bool,
    ) -> None:
        """`elements_at` takes a piece and a share of it.

        `kinds` is equal for pieces with the same elements, and None for a piece with none.
        """
        self._asked: float | None = None
        """The error of `points_at`, where that is not a picture's."""
        self.keys, self.elements_at, self.is_hairline = keys, elements_at, is_hairline
        self.breaks = keys[[a != b for a, b in pairwise(kinds)]]
        self.present = Schedule.of(np.append(-np.inf, keys), (kind is not None for kind in kinds))
        self._runs: dict[int, _Run] = {}
        for kind, group in groupby(range(len(kinds)), kinds.__getitem__):
            if kind is not None:
                pieces = list(group)
                self._runs |= dict.fromkeys(pieces, _Run(self, pieces))
        self._moment = lru_cache(4)(self._read_moment)
        self._rates = lru_cache(None)(self._sample_rates)

    def within(self, error: float) -> Surface:
        finer = copy(self)
        finer._asked = error
        return finer

    def at(self, time: float, before: bool = False) -> _SweptMoment:
        piece = int(interval_at(self.keys, time, before))
        if piece not in self._runs:
            return self._moment(next(iter(self._runs)), 0.0)
        if not 0 < piece < len(self.keys):
            return self._moment(piece, 0.0)
        start, end = self.keys[piece - 1 : piece + 1].tolist()
        return self._moment(piece, min(max((time - start) / (end - start), 0.0), 1.0))

    def points_at(self, time: float, before: bool = False) -> Floats:
        return self.at(time, before).positions(self._asked)

    def rates(self, starts: Floats, ends: Floats) -> MotionBounds:
        found = [self._rates(i, self._asked) for i in interval_at(self.keys, starts).tolist()]
        reaches, speeds, accelerations = np.array(found).reshape(-1, 3).T
        return MotionBounds(np.minimum(reaches, speeds * (ends - starts)), speeds, accelerations)

    def _read_moment(self, piece: int, share: float) -> _SweptMoment:
        elements = self.elements_at(piece, share)
        return _SweptMoment(elements, self._runs[piece], piece)

    def _sample_rates(self, piece: int, asked: float | None) -> tuple[float, float, float]:
        """The greatest reach, speed and acceleration.

        Rings turn with the curve, so both are found from samples: so many that straight moves
        between them are as true as the tessellation. A ring that turns too suddenly for that has
        no bound on its speed, and only keeps near the curve.
        """
        if piece not in self._runs or not 0 < piece < len(self.keys):
            return 0.0, 0.0, 0.0
        error, steps = self._runs[piece].meshed(asked)[0].error, 2
        while True:
            shares = np.linspace(0, 1, steps + 1).tolist()
            samples = (self._read_moment(piece, share).positions(asked) for share in shares)
            step = bend = 0.0
            for one, other in pairwise(b - a for a, b in pairwise(samples)):
                step = max(step, float(lengths(one).max()), float(lengths(other).max()))
                bend = max(bend, float(lengths(other - one).max()))
            is_straight = bend <= ROUNDOFF * (step + error)
            if is_straight or (steps > 2 and bend / 8 < error):
                seconds = float(self.keys[piece] - self.keys[piece - 1]) / steps
                acceleration = 0.0 if is_straight else _MARGIN * bend / seconds**2
                return FAR, (step + bend) / seconds, acceleration
            if steps >= _MOST_SUBSTEPS:
                radius = max(float(self.elements_at(piece, x).radii.max()) for x in (0.0, 1.0))
                return steps * (step + bend) + 2 * radius, FAR, FAR
            steps *= 2
