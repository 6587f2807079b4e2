"""Whether moving triangles meet a box, by the separating axis test."""

from collections.abc import Callable, Sequence

import numpy as np

from sceneproof.geometry.arrays import Flags, Floats, Ints, batches, lengths
from sceneproof.geometry.motion.timeline import merge
from sceneproof.geometry.motion.track import POSING_COST, Track
from sceneproof.geometry.search.worst_case import TimeFunction
from sceneproof.geometry.tolerances import NEGLIGIBLE_SHARE, TINY

_AXES = 13
"""The box's three, a triangle's normal, and each of the first across each of its edges."""


class ZoneContact:
    """Some tracked meshes against a fixed box."""

    def __init__(
        self,
        meshes: Sequence[tuple[Track, Ints]],
        box: Floats,
        encloses: Callable[[float, bool], bool],
    ) -> None:
        """`encloses` says if the meshes hold the box as a solid, at a time or just before it."""
        self._meshes, self._encloses = meshes, encloses
        self._centre, self._half = box.mean(axis=0), (box[1] - box[0]) / 2

    def depths(self, times: Floats, before: bool) -> Floats:
        """Positive where they meet the box. No point moving less can change the sign."""
        gaps, around = self._gaps(times, before)
        for index in np.flatnonzero(around & (gaps > 0)).tolist():
            gaps[index] *= -1 if self._encloses(float(times[index]), before) else 1
        return -gaps

    def meeting(self) -> TimeFunction:
        """It reaches 0 when they meet the box."""

        def excess(starts: Floats, ends: Floats) -> Floats:
            # An axis that parts a triangle from the box at both ends parts it along its chords.
            swept = self._gaps(starts, False, ends)[0]
            errors = np.max([track.chord_errors(starts, ends) for track, _ in self._meshes], axis=0)
            at_ends = np.maximum(self.depths(starts, False), self.depths(ends, True))
            return np.asarray((errors - swept - at_ends).clip(0))

        return self._function(self.depths, excess)

    def parting(self, clearance: float) -> TimeFunction:
        """It reaches 0 when they are that far clear of the box."""

        def excess(starts: Floats, ends: Floats) -> Floats:
            speeds = [track.rates.speed[track.intervals_of(starts)] for track, _ in self._meshes]
            change = np.abs(self.depths(starts, False) - self.depths(ends, True))
            return np.asarray((np.max(speeds, axis=0) * (ends - starts) - change).clip(0) / 2)

        return self._function(lambda times, before: -self.depths(times, before) - clearance, excess)

    def _function(
        self, values: Callable[[Floats, bool], Floats], excess: Callable[[Floats, Floats], Floats]
    ) -> TimeFunction:
        keys = merge(track.keys for track, _ in self._meshes)
        cost = sum(len(triangles) for _, triangles in self._meshes) + POSING_COST
        return TimeFunction(keys, values, excess, lambda: cost)

    def _gaps(
        self, times: Floats, before: bool, ends: Floats | None = None
    ) -> tuple[Floats, Flags]:
        """The least gap of any triangle, or of its sweep to `ends`; and if they span the box."""
        gaps, low, high = np.full(len(times), np.inf), *np.full((2, len(times), 3), np.inf)
        for track, triangles in self._meshes:
            for some in batches(len(times), _AXES * len(triangles)):
                points = track.at(times[some], before) - self._centre
                low[some] = np.minimum(low[some], points.min(axis=1))
                high[some] = np.minimum(high[some], -points.max(axis=1))
                vertices = [points[:, corner] for corner in triangles.T]
                if ends is not None:
                    points = track.at(ends[some], True) - self._centre
                    vertices += [points[:, corner] for corner in triangles.T]
                gaps[some] = np.minimum(gaps[some], _gaps(np.array(vertices), self._half).min(1))
        return gaps, (np.maximum(low, high) <= -self._half).all(axis=1)


def _gaps(vertices: Floats, half: Floats) -> Floats:
    """From a box about the origin to the hulls of (m, ..., 3) points, of which 3 are a triangle.

    A positive gap is at most the distance. A negative one is minus the depth, for a triangle.
    """
    gaps = (np.maximum(vertices.min(axis=0), -vertices.max(axis=0)) - half).max(axis=-1)
    # The other axes matter only for the nearest, and then for those that may be nearer still.
    near = gaps <= np.maximum(gaps.min(axis=-1, keepdims=True), 0)
    gaps[near] = np.maximum(gaps[near], _slanted_gaps(vertices[:, near], half))
    near = ~near & (gaps < np.where(near, gaps, np.inf).min(axis=-1, keepdims=True))
    gaps[near] = np.maximum(gaps[near], _slanted_gaps(vertices[:, near], half))
    return np.asarray(gaps)


def _slanted_gaps(vertices: Floats, half: Floats) -> Floats:
    """The same along the axes that are not the box's own."""
    points = vertices.swapaxes(0, 1)
    edges = points[:, (1, 2, 0)] - points[:, :3]
    across = np.cross(edges[:, :, None], np.eye(3)).reshape(-1, 9, 3)
    axes = np.concatenate((np.cross(edges[:, :1], edges[:, 1:2]), across), axis=1)
    sizes = lengths(axes)
    axes /= np.maximum(sizes, TINY)[..., None]
    along = points @ axes.mT
    apart = np.maximum(along.min(axis=1), -along.max(axis=1)) - np.abs(axes) @ half
    return np.asarray(np.where(sizes > NEGLIGIBLE_SHARE, apart, -np.inf).max(axis=1))
