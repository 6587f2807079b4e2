"""How much the distances among moving points change."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sceneproof.geometry.arrays import Flags, Floats, Ints
from sceneproof.geometry.fit import fitted_rotations
from sceneproof.geometry.motion.timeline import Schedule, Span, grid, merge, piece_at
from sceneproof.geometry.motion.track import Track, batches, lengths
from sceneproof.geometry.search.goal import JUST_BEFORE
from sceneproof.geometry.search.pieces import subdivided

_WITNESSES = 64
_MOST_PLACES = 100_000_000
_MOST_PIECES = 50_000
_ROUNDS = 6


@dataclass(frozen=True)
class Strain:
    """The distance that was found to change most."""

    change: float
    bound: float
    """No distance changes by more."""
    points: tuple[int, int]
    least: float
    least_at: float
    greatest: float
    greatest_at: float


class _Points:
    """The points of several tracks, sampled at both ends of pieces of time."""

    def __init__(self, tracks: Sequence[Track], shown: Sequence[Schedule], span: Span) -> None:
        self.tracks, self.span, self._shown = tracks, span, shown
        self.owners = np.repeat(np.arange(len(tracks)), [track.count for track in tracks])
        cuts = grid(merge(each.keys for each in (*tracks, *shown)), span.start, span.end)
        self.cuts = subdivided(cuts, np.full(len(cuts) - 1, 2), len(cuts))

    def pieces(self, load: int) -> Iterator[tuple[Ints, Floats, Floats, Flags]]:
        """Batches of: which pieces, the places at their starts and ends, and which are shown.

        The last moment of a closed span is one more piece.
        """
        starts = self.cuts[:-1] if self.span.open else self.cuts
        for batch in batches(len(starts), max(load, len(self.owners))):
            numbers = np.arange(len(starts))[batch]
            states = [each.states[piece_at(each.keys, starts[batch])] for each in self._shown]
            shown = np.array(states).T[:, self.owners]
            numbers, shown = numbers[shown.any(axis=1)], shown[shown.any(axis=1)]
            if len(numbers):
                first = self.at(starts[numbers])
                last = self.at(self.ends[numbers], True)
                is_moment = numbers == len(self.cuts) - 1
                last[is_moment] = first[is_moment]
                yield numbers, first, last, shown

    @property
    def ends(self) -> Floats:
        return np.append(self.cuts[1:], self.cuts[-1])

    def strays(self) -> Floats:
        each = [track.stray(self.cuts[:-1], self.cuts[1:]) for track in self.tracks]
        return np.append(np.max(each, axis=0), 0.0)

    def at(self, times: Floats, before: bool = False) -> Floats:
        return np.concatenate([track.at(times, before) for track in self.tracks], axis=1)


def strain_of(
    tracks: Sequence[Track], shown: Sequence[Schedule], span: Span, limit: float
) -> Strain:
    """A track counts only while it is shown. The search is sharpest near `limit`."""
    points = _Points(tracks, shown, span)
    most = min(_MOST_PIECES, _MOST_PLACES // len(points.owners))
    for _ in range(_ROUNDS):
        if len(points.owners) <= _WITNESSES:
            strain, doubts = _among(points, np.arange(len(points.owners))), 2 * points.strays()
        else:
            strain, doubts = _of_many(points)
        precision = max(0.002 * strain.change, min(2e-5, abs(limit - strain.change) / 4), 1e-7)
        doubts = np.maximum(doubts, _dips(points, strain))
        if doubts.max() <= precision or len(points.cuts) > most:
            break
        points.cuts = subdivided(points.cuts, np.sqrt(doubts[:-1] / precision).clip(1, 32), most)
    return strain


def _dips(points: _Points, strain: Strain) -> Floats:
    """For each piece, how far the found distance sinks beneath its ends, on straight paths."""
    dips = np.zeros(len(points.cuts))
    i, j = strain.points
    for numbers, first, last, shown in points.pieces(0):
        one, other = first[:, i] - first[:, j], last[:, i] - last[:, j]
        lowest = _least_length(one, other)
        dips[numbers] = np.where(shown[:, i] & shown[:, j], strain.least - lowest, 0).clip(0)
    return dips


def _least_length(first: Floats, last: Floats) -> Floats:
    """Of a vector that goes straight from one value to another."""
    change = last - first
    squares = np.maximum(np.einsum("...i,...i->...", change, change), 1e-300)
    shares = (-np.einsum("...i,...i->...", first, change) / squares).clip(0, 1)
    return lengths(first + shares[..., None] * change)


def _among(points: _Points, picked: Ints) -> Strain:
    """Every distance among the picked points, with a bound that holds for those."""
    ones, others = (picked[side] for side in np.triu_indices(len(picked), 1))
    return _of_pairs(points, ones, others) if len(ones) else Strain(0, 0, (0, 0), 0, 0, 0, 0)


def _of_pairs(points: _Points, ones: Ints, others: Ints) -> Strain:
    # Row 0 is about the least distance, negated; row 1 about the greatest.
    found, bounds = np.full((2, 2, len(ones)), -np.inf)
    times, strays, pairs = np.zeros((2, len(ones))), 2 * points.strays(), np.arange(len(ones))
    for numbers, first, last, shown in points.pieces(4 * len(ones)):
        hidden = np.where(shown[:, ones] & shown[:, others], 0.0, np.inf)
        vectors = [places[:, ones] - places[:, others] for places in (first, last)]
        sizes = [lengths(each) for each in vectors]
        eves = np.maximum(points.ends[numbers] - JUST_BEFORE, points.cuts[numbers])
        for size, when, margin in zip(
            sizes, (points.cuts[numbers], eves), (1e-9, 1e-7), strict=True
        ):
            for row, values in enumerate((-size - hidden, size - hidden)):
                best = values.argmax(axis=0)
                is_better = values[best, pairs] > found[row] + margin
                found[row, is_better] = values[best, pairs][is_better]
                times[row, is_better] = when[best][is_better]
        for row, values in enumerate((-_least_length(*vectors), np.maximum(*sizes))):
            padded = np.where(hidden > 0, -np.inf, values + strays[numbers, None])
            bounds[row] = np.maximum(bounds[row], padded.max(axis=0))
    pair = int(found.sum(axis=0).argmax())
    if found[0, pair] == -np.inf:
        return Strain(0, 0, (0, 0), 0, 0, 0, 0)
    least, greatest = -found[0, pair], found[1, pair]
    ends = int(ones[pair]), int(others[pair])
    bound = float(bounds.sum(axis=0).max())
    return Strain(greatest - least, bound, ends, least, times[0, pair], greatest, times[1, pair])


def _of_many(points: _Points) -> tuple[Strain, Floats]:
    """The worst among witnesses, a bound for all the rest, and each piece's share of the doubt.

    With the best rigid move taken out, each point stays in a small box. No distance can change
    by more than the diagonals of its two points' boxes.
    """
    rest = next(points.pieces(0))[1][0]
    spread = _far_apart(rest, _WITNESSES // 2)
    low, high = np.full(rest.shape, np.inf), np.full(rest.shape, -np.inf)
    doubts = 2 * points.strays()
    for numbers, first, last, _ in points.pieces(0):
        turns, aligned = [], []
        for places in (first, last):
            turns.append(fitted_rotations(rest[spread], places[:, spread]))
            aligned.append((places - places[:, spread].mean(axis=1, keepdims=True)) @ turns[-1].mT)
            low, high = (
                np.minimum(low, aligned[-1].min(axis=0)),
                np.maximum(high, aligned[-1].max(axis=0)),
            )
        halves = np.arccos(((turns[0] * turns[1]).sum(axis=(1, 2)) / 2 - 0.5).clip(-1, 1)) / 2
        width = 2 * np.maximum(*(lengths(each).max(axis=1) for each in aligned))
        change = lengths(aligned[1] - aligned[0]).max(axis=1)
        doubts[numbers] += width * (1 - np.cos(halves)) + change * halves
    wander = lengths(high - low)
    order = np.argsort(-wander)
    picked = np.union1d(spread, order[: _WITNESSES // 2])
    strain = _among(points, picked)
    bound, everyone = strain.bound, np.arange(len(rest))
    for end in (0, 1, 0):
        wider = _of_pairs(points, everyone, np.full(len(rest), strain.points[end]))
        strain = wider if wider.change > strain.change else strain
    unpicked = wander[np.setdiff1d(everyone, picked)].max()
    bound = max(bound, wander.max() + unpicked + 2 * doubts.max(), strain.change)
    return replace(strain, bound=float(bound)), doubts


def _far_apart(places: Floats, count: int) -> Ints:
    picked = [int(lengths(places - places.mean(axis=0)).argmax())]
    distances = np.full(len(places), np.inf)
    while len(picked) < count:
        distances = np.minimum(distances, lengths(places - places[picked[-1]]))
        picked.append(int(distances.argmax()))
    return np.array(picked)
