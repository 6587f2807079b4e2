"""How a set of points moves through an interval, and how far it departs from straight lines.

A point's *chord* is the straight line between its positions at the two ends of an interval. If its
acceleration is at most a for t seconds, its *chord error* is at most a·t²/8.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Protocol

import numpy as np

from sceneproof.geometry.arrays import Floats, Ints, batches, lengths
from sceneproof.geometry.boxes import box_of, corners, transform
from sceneproof.geometry.motion.pose import Chain, Pose
from sceneproof.geometry.motion.steps import Fixed, MotionBounds
from sceneproof.geometry.motion.timeline import Span, grid, interval_at, merge
from sceneproof.geometry.tolerances import INSTANT, NEGLIGIBLE_SHARE, ROUNDOFF, TINY

_FEW_POINTS = 64
"""Up to this many points bound their own motion more tightly than their box's corners would."""
POSING_COST = 5_000
"""What it costs to pose a deforming mesh once, in points transformed."""
_DIRECTION_BINS = 12
_WORTH_PRUNING = 32


class Deformer(Protocol):
    """Points that move in their own frame."""

    @property
    def keys(self) -> Floats: ...

    def points_at(self, time: float, before: bool = False) -> Floats: ...

    def rates(self, starts: Floats, ends: Floats) -> MotionBounds: ...


class Track:
    """Points under a pose through a span in which their number does not change."""

    def __init__(self, points: Floats | Deformer, pose: Pose, span: Span) -> None:
        self.span = span
        self._source, self._pose = points, pose
        own_keys = [] if isinstance(points, np.ndarray) else [points.keys]
        self.keys = merge([pose.chain.keys, *own_keys])
        self.grid = grid(self.keys, span.start, span.end)
        self.moves = pose.moves or bool(own_keys)

    def at(self, times: Floats, before: bool = False) -> Floats:
        """(k, n, 3) positions at the times, or with `before` their left limits."""
        return transform(self._own_points(times, before), self._pose.matrices(times, before))

    @cached_property
    def count(self) -> int:
        return int(self._own_points(self.grid[:1], False).shape[-2])

    @cached_property
    def rates(self) -> MotionBounds:
        """One bound for each interval of `grid`, which holds for any part of it too."""
        starts, ends = self.grid[:-1], self.grid[1:]
        if isinstance(self._source, np.ndarray):
            few = len(self._source) <= _FEW_POINTS
            hull = self._source if few else corners(box_of(self._source))
            at_rest = MotionBounds.filled(len(starts), 0)
            placed = transform(hull, self._pose.matrix)
            return self._pose.chain.propagate(placed, at_rest, starts, ends)
        hull = corners(np.array([box_of(self._source.points_at(time)) for time in starts]))
        whole = Chain((Fixed(self._pose.matrix), *self._pose.chain.steps))
        return whole.propagate(hull, self._source.rates(starts, ends), starts, ends)

    def intervals_of(self, starts: Floats) -> Ints:
        return interval_at(self.grid[1:-1], starts)

    def chord_errors(self, starts: Floats, ends: Floats) -> Floats:
        """The chord error in each interval. None may span a key."""
        seconds = ends - starts
        acceleration = np.where(seconds > 0, self.rates.acceleration[self.intervals_of(starts)], 0)
        return np.asarray(acceleration * seconds**2 / 8)

    def chord_error_over(self, start: float, end: float) -> float:
        """The chord error in one interval, which may span keys and the jumps at them."""
        if not self.moves or end - start <= INSTANT:
            return 0.0
        cuts = grid(self.grid, start, end)
        between_keys = float(self.chord_errors(cuts[:-1], cuts[1:]).max())
        if len(cuts) == 2:
            return between_keys
        first, last = self.at(cuts[:1])[0], self.at(cuts[-1:], before=True)[0]
        at_keys = 0.0
        for batch in batches(len(cuts) - 2, self.count):
            inner = cuts[1:-1][batch]
            chord = first + ((inner - start) / (end - start))[:, None, None] * (last - first)
            for before in (False, True):
                at_keys = max(at_keys, float(lengths(self.at(inner, before) - chord).max()))
        return between_keys + at_keys

    def _own_points(self, times: Floats, before: bool) -> Floats:
        if isinstance(self._source, np.ndarray):
            return self._source
        return np.array([self._source.points_at(time, before) for time in times.tolist()])


class MovingPoints:
    """The points of a track, or points with fixed affine coordinates in a box that is tracked.

    Positions, velocities and their differences are all affine in those of the box's corners, so
    only the corners are moved.
    """

    def __init__(self, track: Track, coordinates: Callable[[], Floats] | None = None) -> None:
        self.track, self._coordinates = track, coordinates

    @staticmethod
    def within(corners: Track, box: Floats, points: Callable[[], Floats]) -> MovingPoints:
        """`corners` follows those of `box`. The points are fetched only if they are needed."""
        sides = box[1] - box[0]
        return MovingPoints(corners, lambda: (points() - box[0]) / np.where(sides > 0, sides, 1))

    @property
    def is_affine(self) -> bool:
        return self._coordinates is not None

    @cached_property
    def _weights(self) -> Floats:
        assert self._coordinates is not None
        coordinates = self._coordinates()
        return np.column_stack((np.ones(len(coordinates)), coordinates))

    @cached_property
    def _weight_products(self) -> Floats:
        return (self._weights[:, :, None] * self._weights[:, None]).reshape(-1, 16)

    @property
    def count(self) -> int:
        return len(self._weights) if self.is_affine else self.track.count

    def cost(self) -> int:
        """Of one sample, in points transformed. One or two points need no mesh posed."""
        if self.is_affine:
            return self.count // 20
        return self.count + POSING_COST * (self.count > 2)

    def interpolate(self, vectors: Floats, picked: Ints | slice = slice(None)) -> Floats:
        """From (k, m, 3) vectors of the track's points to (k, n, 3) of its own."""
        return self._weights[picked] @ _basis(vectors) if self.is_affine else vectors[:, picked]

    def at(self, time: float) -> Floats:
        """(n, 3) positions."""
        return np.asarray(self.interpolate(self.track.at(np.array([time])))[0])

    def envelope(self, positions: Floats) -> Floats:
        """(2, n, 3): the box that each point of `interpolate(positions)` stays in."""
        if not self.is_affine:
            return np.stack((positions.min(axis=0), positions.max(axis=0)))
        basis, boxes = _basis(positions), np.empty((2, self.count, 3))
        for axis in range(3):
            columns = np.ascontiguousarray(basis[:, :, axis].T)
            for batch in batches(self.count, 8 * len(positions)):
                along = self._weights[batch] @ columns
                boxes[:, batch, axis] = along.min(axis=1), along.max(axis=1)
        return boxes

    def max_lengths(self, vectors: Floats) -> Floats:
        """(k,): the greatest length in `interpolate(vectors)`."""
        longest = lengths(vectors).max(axis=1)
        if not self.is_affine:
            return np.asarray(longest)
        basis = _basis(vectors)
        uneven = np.flatnonzero(np.abs(basis[:, 1:]).max(axis=(1, 2)) > ROUNDOFF)
        for batch in batches(len(uneven), self.count) if len(uneven) else ():
            mixed = basis[uneven[batch]]
            squares = (mixed @ mixed.mT).reshape(-1, 16) @ self._weight_products.T
            longest[uneven[batch]] = np.sqrt(squares.max(axis=1).clip(0))
        return np.asarray(longest)


def _basis(corners: Floats) -> Floats:
    """(k, 4, 3): the least corner, and the three edges that leave it."""
    return np.concatenate((corners[:, :1], corners[:, (4, 2, 1)] - corners[:, :1]), axis=1)


def boxes_around(points: Floats, matrices: Floats) -> Floats:
    """The exact (k, 2, 3) boxes of many points under many matrices."""
    columns = matrices[:, :3, :3].mT
    directions = np.stack((-columns, columns), axis=1).reshape(-1, 3)
    extents = _support(points, directions).reshape(-1, 2, 3)
    return np.asarray(extents * [[-1], [1]] + matrices[:, 3:, :3])


def _support(points: Floats, directions: Floats) -> Floats:
    """The support function: the greatest product of each direction with a point."""
    units = directions / np.maximum(lengths(directions), TINY)[:, None]
    cells = np.rint(units * _DIRECTION_BINS) @ (4.0 * _DIRECTION_BINS) ** np.arange(3)
    order = np.argsort(cells)
    groups = np.split(order, np.flatnonzero(np.diff(cells[order])) + 1)
    few = [group for group in groups if len(group) < _WORTH_PRUNING]
    jobs = [(np.concatenate(few), points)] if few else []
    many = [group for group in groups if len(group) >= _WORTH_PRUNING]
    jobs += [(group, _extreme_candidates(points, units[group])) for group in many]
    extents = np.empty(len(directions))
    for group, candidates in jobs:
        for batch in batches(len(group), len(candidates)):
            extents[group[batch]] = (directions[group[batch]] @ candidates.T).max(axis=1)
    return extents


def _extreme_candidates(points: Floats, units: Floats) -> Floats:
    """The only points that can be extreme along any of these similar directions."""
    middle = units.mean(axis=0)
    heights = points @ middle
    top = int(heights.argmax())
    # From one direction to another, a point gains on the top one by at most this.
    gains = lengths(units - middle).max() * lengths(points - points[top])
    is_candidate = heights + gains > heights[top] + NEGLIGIBLE_SHARE
    is_candidate[top] = True
    return np.asarray(points[is_candidate])
