"""Curves with a width, and how far they reach in any direction.

A tube is all that a disc passes through as it follows the curve, square to it. Its ends are flat,
and it is round on the outside of a corner. A curve with normals is a flat ribbon.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from sceneproof.geometry.arrays import Flags, Floats, Ints, batches, lengths
from sceneproof.geometry.curves.segments import Segments, bernstein
from sceneproof.geometry.tolerances import FLAT_SHARE, ROUNDOFF, TINY

_NUDGE = 1e-4
"""Where a segment stands still, as at a handle of no length, its tangent is taken this far in."""
_SAMPLES, _MOST_ZOOMS = 9, 10


def units(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(lengths(vectors), TINY)[..., None])


def dots(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.einsum("...i,...i->...", a, b))


def square_to(tangents: Floats, wanted: Floats | None = None) -> Floats:
    """Unit vectors square to unit `tangents`: the nearest to `wanted`, where that is defined."""
    if wanted is None:
        wanted = np.eye(3)[np.abs(tangents).argmin(axis=-1)]
    found = wanted - dots(wanted, tangents)[..., None] * tangents
    if (lost := lengths(found) <= FLAT_SHARE * lengths(wanted)).any():
        found[lost] = square_to(tangents[lost])
    return units(found)


@dataclass(frozen=True, eq=False)
class Tubes:
    """Bézier segments in order, each with k control values: 2 if straight, or 4."""

    centres: Floats
    radii: Floats
    normals: Floats | None
    segments: Segments
    rows: Ints
    """Which of `segments` these are."""
    chains: Ints
    """Segments with one number join end to end."""
    closed: Flags
    """For each, whether its chain is a loop."""

    @staticmethod
    def of(segments: Segments, centres: Floats, radii: Floats, normals: Floats | None) -> Tubes:
        rows, closed = np.arange(len(centres)), np.full(len(centres), segments.periodic)
        return Tubes(centres, radii, normals, segments, rows, segments.curves, closed)

    def sized(self) -> Flags:
        """(2, segments): which have a width, and which a length."""
        spans = np.abs(self.centres[:, 1:] - self.centres[:, :1]).reshape(len(self.rows), -1)
        # A basis leaves rounding on a segment whose points coincide.
        is_long = spans.max(axis=1) > ROUNDOFF * np.abs(self.centres[:, 0]).max(axis=1)
        return np.array(((self.radii > 0).any(axis=1), is_long))

    def only(self, sized: Flags) -> Tubes:
        """Without the segments that are no geometry. One with no width parts its curve."""
        if sized.all():
            return self
        rows, cuts = np.flatnonzero(sized.all(axis=0)), ~sized[0]
        chains = (self.chains + np.cumsum(cuts))[rows]
        closed = (self.closed & ~np.isin(self.chains, self.chains[cuts]))[rows]
        normals = None if self.normals is None else self.normals[rows]
        centres, radii = self.centres[rows], self.radii[rows]
        return Tubes(centres, radii, normals, self.segments, rows, chains, closed)

    def widened(self, radius: float) -> Tubes:
        return replace(self, radii=np.maximum(self.radii, radius))

    @cached_property
    def firsts(self) -> Ints:
        """The first segment of each chain."""
        return np.flatnonzero(np.diff(self.chains, prepend=-1))

    @cached_property
    def following(self) -> Ints:
        """The segment that each leads to, or -1."""
        following, lasts = np.arange(len(self.rows)) + 1, np.roll(self.firsts, -1) - 1
        following[lasts] = np.where(self.closed[lasts], self.firsts, -1)
        return following

    def tangents(self, rows: Ints, shares: Floats) -> Floats:
        """(n, m, 3) unit vectors along the segments, at their (n, m) shares."""
        legs = np.diff(self.centres[rows], axis=1)
        if legs.shape[1] == 1:
            found = np.repeat(legs, shares.shape[1], axis=1)
        else:
            found = bernstein(3, shares) @ legs
            still = lengths(found) <= FLAT_SHARE * lengths(legs).sum(axis=1, keepdims=True)
            nudged = shares[still] + np.where(shares[still] < 1 / 2, _NUDGE, -_NUDGE)
            found[still] = (bernstein(3, nudged)[:, None] @ legs[np.nonzero(still)[0]])[:, 0]
        found[lengths(found) == 0] = (0, 0, 1)
        return units(found)

    def sections(self, rows: Ints, shares: Floats) -> tuple[Floats, Floats, Floats]:
        """Centres, radii and axes. A tube's axis is its tangent; a ribbon's lies across it."""
        weights, axes = bernstein(self.radii.shape[1], shares), self.tangents(rows, shares)
        if self.normals is not None:
            axes = np.cross(axes, square_to(axes, weights @ self.normals[rows]))
        radii = (weights @ self.radii[rows, :, None])[..., 0].clip(0)
        return weights @ self.centres[rows], radii, axes

    def corners(self, rows: Ints) -> tuple[Floats, Floats]:
        """The axes on either side of the ends of these segments, each of which leads to another."""
        ones = np.ones((len(rows), 1))
        before, after = self.sections(rows, ones), self.sections(self.following[rows], 0 * ones)
        return before[2][:, 0], after[2][:, 0]

    def support(self, directions: Floats) -> Floats:
        """The greatest product of each direction with a point of the surface."""
        best, sizes = np.empty(len(directions)), lengths(directions)
        count, widest = len(self.rows), self.radii.max(axis=1)
        controls = np.ascontiguousarray(self.centres.reshape(-1, 3).T)
        for batch in batches(len(directions), controls.shape[1]):
            heights = (directions[batch] @ controls).reshape(-1, count, self.radii.shape[1])
            best[batch] = np.maximum(heights[..., 0], heights[..., -1]).max(axis=1)
            bounds = reduce(np.maximum, np.moveaxis(heights, 2, 0)) + sizes[batch, None] * widest
            asked, rows = np.nonzero(bounds > best[batch, None])
            for some in batches(len(rows), 8 * _SAMPLES):
                self._climb(best, asked[some] + batch.start, rows[some], directions)
        return best

    def _climb(self, best: Floats, asked: Ints, rows: Ints, directions: Floats) -> None:
        """Raise `best` to what each of these segments reaches in the direction paired with it."""
        if self.normals is None:
            joined = self.following[rows] >= 0
            ends, towards = rows[joined], directions[asked[joined]]
            before, after = self.corners(ends)
            peaks = (dots(before, towards) >= 0) & (dots(after, towards) <= 0)
            reach = dots(self.centres[ends, -1], towards) + self.radii[ends, -1] * lengths(towards)
            np.maximum.at(best, asked[joined][peaks], reach[peaks])
        is_straight = self.normals is None and self.radii.shape[1] == 2
        steps = np.linspace(0, 1, 2 if is_straight else _SAMPLES)
        low, high = np.zeros(len(rows)), np.ones(len(rows))
        for _ in range(_MOST_ZOOMS):
            shares = low[:, None] + (high - low)[:, None] * steps
            reach = self._reach(rows, shares, directions[asked, None])
            np.maximum.at(best, asked, reach.max(axis=1))
            if is_straight:
                return
            # Between samples a peak rises by an eighth of their second difference, or little more.
            rises = np.abs(np.diff(reach, 2)).max(axis=1, keepdims=True)
            around = np.pad(reach, ((0, 0), (1, 1)), mode="reflect")
            drops = reach - np.maximum(around[:, :-2], around[:, 2:])
            rounding = ROUNDOFF * np.abs(reach) + TINY
            is_open = (drops >= 0) & (drops < 2 * rises)
            which, at = np.nonzero(is_open & (reach + rises - rounding > best[asked, None]))
            if not len(which):
                return
            low, high = (shares[which, (at + i).clip(0, _SAMPLES - 1)] for i in (-1, 1))
            asked, rows = asked[which], rows[which]

    def _reach(self, rows: Ints, shares: Floats, directions: Floats) -> Floats:
        centres, radii, axes = self.sections(rows, shares)
        if self.normals is None:
            across = lengths(directions - dots(axes, directions)[..., None] * axes)
        else:
            across = np.abs(dots(axes, directions))
        return np.asarray(dots(centres, directions) + radii * across)
