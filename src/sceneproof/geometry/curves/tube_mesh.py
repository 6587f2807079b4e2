"""The triangles of tubes and ribbons: rings of points along each curve, as few as the error allows.

A ring's *place* is 2s + t at the share t of segment s. Places from 2s + 1 to 2s + 2 go round the
corner that follows that segment.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from functools import cached_property, reduce

import numpy as np

from sceneproof.geometry.arrays import Floats, Ints, batches, lengths
from sceneproof.geometry.curves.segments import bernstein, runs
from sceneproof.geometry.curves.tubes import Tubes, dots, square_to
from sceneproof.geometry.tolerances import ROUNDOFF, TINY

Roll = tuple[Floats, Floats]
"""For each chain: its first tangent, and the direction of its first ring's first point."""
_MOST_HALVINGS = 10
_COARSER = 1.5
_CAUSES = 3
"""Share the error: a ring's flat sides, the sag between rings, and the turn between them."""


class TubeMesher:
    """One set of triangles, which suits every moment of some curves that keep their segments."""

    def __init__(self, moments: Callable[[], Iterable[Tubes]], error: float, most: int) -> None:
        """Past `most` triangles the error grows instead, for as long as that saves any."""
        self._tubes = tubes = next(iter(moments()))
        self._is_flat = tubes.normals is not None
        self._sags, self._turns, self._corners, radii = reduce(np.maximum, map(_bends, moments()))
        self._radius = float(radii.max())
        coarsest = _CAUSES * max(2 * self._radius, self._sags.max())
        while error < coarsest and self._steps(error).sum() * 2 * self._sides(error) > most:
            error *= _COARSER
        self.error = error
        """How far the triangles may lie from the surface."""
        self.sides = self._sides(error)
        steps = self._steps(error).ravel()
        pieces, counted = runs(steps)
        self._places: Floats = pieces + counted / steps[pieces]
        if self._turns.any() and self._most_turn(error) < math.pi:
            for moment in moments():
                self._halve_tight_turns(moment)
        self._rows = (self._places // 2).astype(np.int64)
        self._shares = self._places - 2 * self._rows
        self._firsts = np.searchsorted(self._rows, tubes.firsts)
        self._lasts = np.append(self._firsts[1:], len(self._rows)) - 1
        self._loops = tubes.closed[tubes.firsts]
        self._next = np.arange(len(self._rows)) + 1
        self._next[self._lasts] = np.where(self._loops, self._firsts, -1)

    def is_like(self, other: object) -> bool:
        """Whether another for the same curves makes the same triangles."""
        if not isinstance(other, TubeMesher) or other.sides != self.sides:
            return False
        return np.array_equal(other._places, self._places)

    def _sides(self, error: float) -> int:
        if self._is_flat:
            return 2
        sides = 2 * math.pi / self._most_turn(error)
        return 3 if sides <= 3 else 4 * math.ceil(sides / 4)

    def _most_turn(self, error: float) -> float:
        share = error / _CAUSES / self._radius
        # The two triangles of a twisted quad leave it in proportion to the twist itself.
        return 2 * share if self._is_flat else 2 * math.acos(max(1 - share, -1))

    def _steps(self, error: float) -> Ints:
        """(segments, 2): how many rings each has, and how many its corner or its end has."""
        turn = self._most_turn(error)
        along = np.maximum(np.sqrt(self._sags * _CAUSES / error), self._turns / turn).clip(1)
        fan = np.where(self._corners > turn / 2, 1 if self._is_flat else self._corners / turn, 0)
        fan[self._tubes.following < 0] = 1
        return np.asarray(np.ceil(np.stack((along, fan), axis=1)), np.int64)

    def _halve_tight_turns(self, tubes: Tubes) -> None:
        """A segment need not turn evenly: near a cusp it turns all at once."""
        places = self._places
        ends = np.minimum(np.append(places[1:], np.inf), places // 2 * 2 + 1)
        spans, added = np.stack((places, ends), axis=1)[places % 2 < 1], []
        for _ in range(_MOST_HALVINGS):
            rows = (spans[:, 0] // 2).astype(np.int64)
            axes = tubes.sections(rows, spans - 2 * rows[:, None])[2]
            spans = spans[_angles(axes[:, 0], axes[:, 1]) > self._most_turn(self.error)]
            if not len(spans):
                break
            added.append(middles := spans.mean(axis=1))
            spans = np.column_stack((spans[:, 0], middles, middles, spans[:, 1])).reshape(-1, 2)
        self._places = np.sort(np.concatenate((places, *added)))

    @cached_property
    def triangles(self) -> Ints:
        sides, rings = self.sides, np.flatnonzero(self._next >= 0)
        around = np.arange(1 if self._is_flat else sides, dtype=np.int32)
        ahead = (around + 1) % sides
        here, there = (
            (each * sides).astype(np.int32)[:, None] for each in (rings, self._next[rings])
        )
        quads = here + around, here + ahead, there + ahead, there + around
        walls = np.stack([quads[i] for i in (0, 1, 2, 0, 2, 3)], axis=2)
        fan = (np.arange(1, sides - 1)[:, None] + (0, 0, 1)) * (0, 1, 1)
        starts, ends = (
            each[~self._loops, None, None] * sides for each in (self._firsts, self._lasts)
        )
        parts = walls, starts + fan[:, ::-1], ends + fan
        return np.concatenate([each.reshape(-1, 3) for each in parts], dtype=np.int32)

    def spread(self, values: Floats, interpolation: str) -> Floats | None:
        """A primvar's values at each point. None if they do not fit."""
        controls = self._tubes.segments.fit(values, interpolation)
        if controls is None:
            return None
        weights = bernstein(controls.shape[1], self._shares.clip(0, 1))[:, None]
        at_rings = (weights @ controls[self._tubes.rows[self._rows]])[:, 0]
        return np.repeat(at_rings.astype(values.dtype), self.sides, axis=0)

    def points(self, tubes: Tubes, earlier: Roll | None = None) -> Floats:
        """With the roll of an earlier moment, the rings do not spin about the curve since then."""
        count = len(self._rows)
        centres, radii, axes = np.empty((count, 3)), np.empty(count), np.empty((count, 3))
        for some in batches(count, 16):
            found = tubes.sections(self._rows[some], self._shares[some, None].clip(0, 1))
            centres[some], radii[some], axes[some] = (each[:, 0] for each in found)
        if self._is_flat:
            return (centres[:, None] + (radii[:, None] * axes)[:, None] * [[-1], [1]]).reshape(
                -1, 3
            )
        rings, inwards, slides = self._turn_corners(tubes, centres, radii, axes)
        across = self._untwisted(axes, roll_of(tubes, earlier)[1]) * radii[:, None]
        angles = np.arange(self.sides) * math.tau / self.sides
        circle = np.stack((np.cos(angles), np.sin(angles)), axis=1)
        offsets = circle @ np.stack((across, np.cross(axes, across)), axis=1)
        depths = dots(offsets[rings], inwards[:, None]).clip(0)
        offsets[rings] += depths[..., None] * slides[:, None]
        offsets += centres[:, None]
        return np.asarray(offsets.reshape(-1, 3))

    def _turn_corners(
        self, tubes: Tubes, centres: Floats, radii: Floats, axes: Floats
    ) -> tuple[Ints, Floats, Floats]:
        """Fan out the `axes` at corners, and mitre the inside, where the rings would cross.

        Gives the rings there, the inward direction of each, and how a point that way slides.
        """
        fan = np.flatnonzero((self._shares >= 1) & (self._next >= 0))
        starts, ends = fan[self._shares[fan] == 1], self._next[fan]
        ends = ends[self._shares[ends] == 0]
        rings, shares = np.append(fan, ends), np.append(self._shares[fan] - 1, np.ones(len(ends)))
        corner = np.append(np.searchsorted(starts, fan, side="right") - 1, np.arange(len(ends)))
        before, after = axes[starts][corner], axes[ends][corner]
        angles, towards = _angles(before, after), square_to(before, after)

        def turned(by: Floats) -> Floats:
            return np.asarray(np.cos(by)[:, None] * before + np.sin(by)[:, None] * towards)

        axes[rings] = turned(shares * angles)
        inwards = turned(shares * angles + math.pi / 2)
        mitres = turned((angles + math.pi) / 2) / np.cos(angles / 2).clip(ROUNDOFF)[:, None]
        # A mitre that would pass the next ring is cut short, and the fold stays within the tube.
        gaps = (lengths(centres[starts] - centres[each]) for each in (starts - 1, self._next[ends]))
        room = reduce(np.minimum, gaps)[corner] / 2
        needed = radii[rings] * np.tan(angles / 2).clip(0, 1 / ROUNDOFF)
        return rings, inwards, (mitres - inwards) * (room / (needed + TINY)).clip(0, 1)[:, None]

    def _untwisted(self, tangents: Floats, first: Floats) -> Floats:
        """A direction across each ring, by parallel transport from the first of its chain."""
        across = square_to(tangents)
        across[self._firsts] = first
        beside, ahead = np.cross(tangents, across), self._next
        carried = _transported(across, tangents, tangents[ahead])
        twists = np.arctan2(dots(carried, beside[ahead]), dots(carried, across[ahead]))
        sizes = self._lasts - self._firsts + 1
        # A loop comes back turned, which is undone a little at each ring.
        left = (np.add.reduceat(twists, self._firsts) + math.pi) % math.tau - math.pi
        twists -= np.repeat(left * self._loops / sizes, sizes)
        angles = np.cumsum(twists) - twists
        angles -= np.repeat(angles[self._firsts], sizes)
        return np.asarray(np.cos(angles)[:, None] * across + np.sin(angles)[:, None] * beside)


def roll_of(tubes: Tubes, earlier: Roll | None) -> Roll:
    tangents = tubes.tangents(tubes.firsts, np.zeros((len(tubes.firsts), 1)))[:, 0]
    wanted = None if earlier is None else _transported(earlier[1], earlier[0], tangents)
    return tangents, square_to(tangents, wanted)


def _transported(vectors: Floats, before: Floats, after: Floats) -> Floats:
    """Vectors square to `before`, after the least rotation that takes it to `after`."""
    shares = dots(vectors, after) / (1 + dots(before, after)).clip(ROUNDOFF)
    return np.asarray(vectors - shares[:, None] * (before + after))


def _angles(a: Floats, b: Floats) -> Floats:
    """Between unit vectors."""
    return np.asarray(2 * np.arctan2(lengths(a - b), lengths(a + b)))


def _bends(tubes: Tubes) -> Floats:
    """(4, segments): the sag from its chord, its turn, that of its corner, and its radius."""
    bends = np.zeros((4, len(tubes.rows)))
    bends[3] = tubes.radii.max(axis=1)
    if is_cubic := tubes.radii.shape[1] == 4:
        seconds = lengths(np.diff(tubes.centres, 2, axis=1)) + np.abs(np.diff(tubes.radii, 2))
        bends[0] = seconds.max(axis=1) * 3 / 4
    shares = np.linspace(0, 1, 4 if is_cubic or tubes.normals is not None else 1)
    ends = np.empty((2, len(tubes.rows), 3))
    for some in batches(len(tubes.rows), 16):
        rows = np.arange(len(tubes.rows))[some]
        axes = tubes.sections(rows, np.tile(shares, (len(rows), 1)))[2]
        bends[1, some] = _angles(axes[:, :-1], axes[:, 1:]).sum(axis=1)
        ends[:, some] = axes[:, 0], axes[:, -1]
    bends[2] = _angles(ends[1], ends[0, tubes.following]) * (tubes.following >= 0)
    return bends
