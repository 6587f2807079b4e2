"""Points with a width, as spheres."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sceneproof.geometry.arrays import Flags, Floats, Ints, batches, lengths
from sceneproof.geometry.implicit import unit_sphere

_SEGMENTS = (4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 256)


@dataclass(frozen=True, eq=False)
class Spheres:
    centres: Floats
    radii: Floats
    rows: Ints
    """Which of the prim's points these are."""
    total: int
    """How many points the prim has."""

    def sized(self) -> Flags:
        """(1, n): which have a width."""
        return (self.radii > 0)[None]

    def only(self, sized: Flags) -> Spheres:
        rows = np.flatnonzero(sized[0])
        return Spheres(self.centres[rows], self.radii[rows], rows, self.total)

    def widened(self, radius: float) -> Spheres:
        return replace(self, radii=np.maximum(self.radii, radius))

    def support(self, directions: Floats) -> Floats:
        """The greatest product of each direction with a point of the surface."""
        spheres = np.vstack((self.centres.T, self.radii))
        asked = np.column_stack((directions, lengths(directions)))
        some = batches(len(asked), len(self.rows))
        return np.concatenate([(asked[batch] @ spheres).max(axis=1) for batch in some])


class SphereMesher:
    """One set of triangles, which suits every moment of some points that keep their number."""

    def __init__(self, moments: Callable[[], Iterable[Spheres]], error: float, most: int) -> None:
        """Past `most` triangles the error grows instead, down to an octahedron for each."""
        self._spheres = next(iter(moments()))
        radius, count = max(float(each.radii.max()) for each in moments()), len(self._spheres.rows)
        allowed = [n for n in _SEGMENTS if n * (n - 2) * count <= most] or [_SEGMENTS[0]]
        errors = radius * np.sin(np.pi / np.array(allowed)) ** 2
        level = min(int((errors > error).sum()), len(allowed) - 1)
        self._unit = unit_sphere(allowed[level])
        self.error = float(errors[level])
        """How far the triangles may lie from the surface."""

    def is_like(self, other: object) -> bool:
        """Whether another for the same points makes the same triangles."""
        return isinstance(other, SphereMesher) and other.error == self.error

    @cached_property
    def triangles(self) -> Ints:
        starts = np.arange(len(self._spheres.rows), dtype=np.int32) * len(self._unit.points)
        return (starts[:, None, None] + self._unit.triangles).reshape(-1, 3)

    def spread(self, values: Floats, interpolation: str) -> Floats | None:
        """A primvar's values at each point. None if they do not fit."""
        if len(values) != self._spheres.total:
            return None
        return np.repeat(values[self._spheres.rows], len(self._unit.points), axis=0)

    def points(self, spheres: Spheres) -> Floats:
        around = spheres.radii[:, None, None] * self._unit.points
        return np.asarray((spheres.centres[:, None] + around).reshape(-1, 3))
