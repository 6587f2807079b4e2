"""How a set of points moves through an interval, and how far it departs from straight lines.

A point's *chord* is the straight line between its positions at the two ends of an interval. If its
acceleration is at most a for t seconds, its *chord error* is at most a·t²/8.
"""

from __future__ import annotations

from functools import cached_property
from typing import Protocol

import numpy as np

from sceneproof.geometry.arrays import Floats, Ints, batches, lengths
from sceneproof.geometry.boxes import box_of, corners, transform
from sceneproof.geometry.motion.pose import Chain, Pose
from sceneproof.geometry.motion.steps import Fixed, MotionBounds
from sceneproof.geometry.motion.timeline import Span, grid, interval_at, merge
from sceneproof.geometry.tolerances import INSTANT

_FEW_POINTS = 64
"""Up to this many points bound their own motion more tightly than their box's corners would."""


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
            return self._pose.chain.propagate(
                transform(hull, self._pose.matrix),
                MotionBounds.filled(len(starts), 0),
                starts,
                ends,
            )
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
