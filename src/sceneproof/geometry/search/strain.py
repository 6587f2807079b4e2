"""How much the distances among moving points change."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sceneproof.geometry.arrays import Flags, Floats, Ints
from sceneproof.geometry.boxes import box_of
from sceneproof.geometry.fit import fitted_rotations
from sceneproof.geometry.motion.timeline import Schedule, Span, grid, merge, piece_at
from sceneproof.geometry.motion.track import batches, lengths
from sceneproof.geometry.search.cloud import Cloud
from sceneproof.geometry.search.goal import JUST_BEFORE
from sceneproof.geometry.search.pieces import subdivided
from sceneproof.geometry.tolerances import (
    FINEST_PRECISION,
    PRECISION_SHARE,
    ROUNDOFF,
    SLACK,
    STRAIN_PRECISION,
    TINY,
)

_WITNESSES = 32
_FEW = 64
"""Among up to so many points, every distance is followed from the first."""
_WORK = 40_000_000
"""Points placed, or distances taken, in one pass over the pieces."""
_MOST_PIECES = 200_000
_SAMPLES_WITHOUT_BOUND = 128
_ROUNDS = 5


@dataclass(frozen=True)
class Strain:
    """The distance that was found to change most."""

    change: float = 0.0
    bound: float = 0.0
    """No distance changes by more."""
    points: tuple[int, int] = (0, 0)
    least: float = 0.0
    least_at: float = 0.0
    greatest: float = 0.0
    greatest_at: float = 0.0


class _Points:
    """The points of several clouds, numbered in a row, at both ends of pieces of time.

    The last moment of a closed span is one more piece.
    """

    def __init__(self, clouds: Sequence[Cloud], shown: Sequence[Schedule], span: Span) -> None:
        self.clouds, self._shown, self._span = clouds, shown, span
        counts = [cloud.count for cloud in clouds]
        self.owners = np.repeat(np.arange(len(clouds)), counts)
        self._firsts = np.cumsum([0, *counts])
        keys = merge([*(cloud.track.keys for cloud in clouds), *(each.keys for each in shown)])
        self.cut(grid(keys, span.start, span.end))

    def cut(self, cuts: Floats) -> None:
        self.cuts, self.starts, self.ends = cuts, cuts, np.append(cuts[1:], cuts[-1])
        if self._span.open:
            self.starts, self.ends = cuts[:-1], cuts[1:]
        states = [each.states[piece_at(each.keys, self.starts)] for each in self._shown]
        self.shown = np.array(states).T
        """(pieces, clouds)."""
        strays = np.array([cloud.track.stray(self.starts, self.ends) for cloud in self.clouds])
        self.strays = np.where(self.shown, strays.T, 0).max(axis=1)

    def refine(self, doubts: Floats, precision: float, load: int) -> bool:
        """Cut so that doubts, which shrink as a piece's square, fall to `precision`."""
        cost = max(load, sum(cloud.cost() for cloud in self.clouds if not cloud.is_affine), 1)
        room = min(_MOST_PIECES, _WORK // cost) - len(self.cuts)
        times, doubts = np.diff(self.cuts), doubts[: len(self.cuts) - 1]
        sampled = np.floor(times / times.sum() * _SAMPLES_WITHOUT_BOUND)
        counts = np.where(np.isfinite(doubts), np.sqrt(doubts / precision), sampled)
        cuts = subdivided(self.cuts, counts, room) if room > 0 else self.cuts
        is_finer = len(cuts) > len(self.cuts)
        if is_finer:
            self.cut(cuts)
        return is_finer

    def pieces(self, picked: Ints, load: int = 0) -> Iterator[tuple[Ints, Floats, Floats, Flags]]:
        """Batches of: which pieces, the places at their starts and ends, and which are shown."""
        numbers = np.flatnonzero(self.shown.any(axis=1))
        tracked = sum(cloud.track.count for cloud in self.clouds)
        for batch in batches(len(numbers), max(load, len(picked), tracked)):
            some = numbers[batch]
            ends = [self.ends_of(cloud, some) for cloud in self.clouds]
            first, last = (self._picking([each[side] for each in ends], picked) for side in (0, 1))
            yield some, first, last, self.shown[some][:, self.owners[picked]]

    def ends_of(self, cloud: Cloud, numbers: Ints) -> tuple[Floats, Floats]:
        """The places of its track at the starts of these pieces, and just before their ends."""
        starts, ends = self.starts[numbers], self.ends[numbers]
        first, is_moment = cloud.track.at(starts), starts == ends
        last = first.copy()
        if not is_moment.all():
            last[~is_moment] = cloud.track.at(ends[~is_moment], True)
        return first, last

    def at(self, times: Floats, picked: Ints) -> Floats:
        return self._picking([cloud.track.at(times) for cloud in self.clouds], picked)

    def _picking(self, tracked: list[Floats], picked: Ints) -> Floats:
        """From the places of each cloud's track. `picked` is in order."""
        shares = np.split(picked, np.searchsorted(picked, self._firsts[1:-1]))
        each = zip(self.clouds, tracked, shares, self._firsts[:-1], strict=True)
        return np.hstack([cloud.spread(places, own - first) for cloud, places, own, first in each])


def strain_of(
    clouds: Sequence[Cloud], shown: Sequence[Schedule], span: Span, limit: float
) -> Strain:
    """A cloud counts only while it is shown. The search is sharpest near `limit`."""
    points = _Points(clouds, shown, span)
    everyone = np.arange(len(points.owners))
    if len(everyone) <= _FEW:
        return _among(points, everyone, limit)
    rest = points.at(points.starts[points.shown.any(axis=1)][:1], everyone)[0]
    # A part that moves while it is hidden must not drag the fit.
    steady = points.shown.sum(axis=0)[points.owners]
    anchors = np.flatnonzero(steady == steady.max())
    picked = anchors = anchors[_far_apart(rest[anchors])]
    keys = points.cuts
    strain, bound = _climb(points, _among(points, picked, limit), limit), np.inf
    if len(clouds) == 1 and clouds[0].is_affine:
        bound = _stretch_bound(points, rest)
        if strain.change > limit or bound <= min(limit, 1.2 * strain.change + SLACK):
            return replace(strain, bound=max(bound, strain.change))
    points.cut(subdivided(keys, np.full(len(keys) - 1, 2), len(keys)))
    for _ in range(_ROUNDS):
        wander, doubts = _wander(points, rest, anchors)
        picked, cuts = np.union1d(anchors, np.argsort(-wander)[:_WITNESSES]), points.cuts
        found = _among(points, picked, limit)
        apart = wander.max() + np.delete(wander, picked).max()
        bound = min(bound, max(found.bound, apart + 2 * doubts.max()))
        if found.change > strain.change:
            strain = _climb(points, found, limit)
        points.cut(cuts)
        is_settled = strain.change > limit or bound <= limit or apart >= limit
        if is_settled or not points.refine(doubts, (limit - apart) / 3, len(everyone) // 8):
            break
    pairs = len(everyone) ** 2 // 2
    if strain.change <= limit < bound and pairs * len(keys) <= _WORK:
        points.cut(keys)
        return _among(points, everyone, limit)
    return replace(strain, bound=max(bound, strain.change))


def _among(points: _Points, picked: Ints, limit: float) -> Strain:
    """Every distance among the picked points, with a bound that holds for those."""
    if len(picked) < 2:
        return Strain()
    for _ in range(_ROUNDS):
        strain = _of_pairs(points, picked)
        precision = max(
            PRECISION_SHARE * strain.change,
            min(STRAIN_PRECISION, abs(limit - strain.change) / 4),
            FINEST_PRECISION,
        )
        if strain.bound <= strain.change + precision:
            break
        if not points.refine(8 * points.strays, precision, len(picked) ** 2):
            break
    return strain


def _climb(points: _Points, strain: Strain, limit: float) -> Strain:
    """A pair that changes more between the same two moments, found one end at a time."""
    everyone = np.arange(len(points.owners))
    moments = np.array([strain.least_at, strain.greatest_at])
    places = points.at(moments, everyone)
    shown = points.shown[piece_at(points.starts[1:], moments)][:, points.owners].all(axis=0)
    ends = list(strain.points)
    for end in (*strain.points, -1, -1):
        least, greatest = lengths(places - places[:, ends[-1] if end < 0 else end, None])
        ends.append(int(np.where(shown, greatest - least, -np.inf).argmax()))
    found = _among(points, np.unique(ends), limit)
    return found if found.change > strain.change else strain


def _of_pairs(points: _Points, picked: Ints) -> Strain:
    """Row 0 of each array is about a pair's least distance, negated; row 1 about its greatest."""
    ones, others = np.triu_indices(len(picked), 1)
    found, bounds = np.full((2, 2, len(ones)), -np.inf)
    times, pairs = np.zeros((2, len(ones))), np.arange(len(ones))

    def keep(row: int, values: Floats, moments: Floats, margin: float) -> None:
        best = values.argmax(axis=0)
        is_better = values[best, pairs] > found[row] + margin
        found[row, is_better] = values[best, pairs][is_better]
        times[row, is_better] = np.broadcast_to(moments, values.shape)[best, pairs][is_better]

    for numbers, first, last, shown in points.pieces(picked, 4 * len(ones)):
        starts, ends = points.starts[numbers, None], points.ends[numbers, None]
        strays, both = 2 * points.strays[numbers, None], shown[:, ones] & shown[:, others]
        one, other = (places[:, ones] - places[:, others] for places in (first, last))
        early, late = lengths(one), lengths(other)
        lowest, shares = _least_length(one, other)
        eves = np.maximum(ends - JUST_BEFORE, starts)
        for row, sign in enumerate((-1, 1)):
            keep(row, np.where(both, sign * early, -np.inf), starts, ROUNDOFF)
            keep(row, np.where(both, sign * late, -np.inf), eves, FINEST_PRECISION)
        dips = np.minimum(starts + shares * (ends - starts), eves)
        keep(0, np.where(both, -lowest - strays, -np.inf), dips, FINEST_PRECISION)
        for row, values in enumerate((-lowest, np.maximum(early, late))):
            padded = np.where(both, values + strays, -np.inf)
            bounds[row] = np.maximum(bounds[row], padded.max(axis=0))
    changes = found.sum(axis=0)
    pair = int(changes.argmax())
    if changes[pair] == -np.inf:
        return Strain()
    (least, greatest), (least_at, greatest_at) = found[:, pair].tolist(), times[:, pair].tolist()
    numbered = int(picked[ones[pair]]), int(picked[others[pair]])
    bound = float(bounds.sum(axis=0).max())
    return Strain(greatest + least, bound, numbered, -least, least_at, greatest, greatest_at)


def _least_length(first: Floats, last: Floats) -> tuple[Floats, Floats]:
    """Of a vector that goes straight from one value to another, and how far along that is."""
    change = last - first
    squares = np.maximum(np.einsum("...i,...i->...", change, change), TINY)
    shares = (-np.einsum("...i,...i->...", first, change) / squares).clip(0, 1)
    return lengths(first + shares[..., None] * change), shares


def _stretch_bound(points: _Points, rest: Floats) -> float:
    """For one cloud under a matrix: its width times the range of the matrix's stretch."""
    ends = points.ends_of(points.clouds[0], np.flatnonzero(points.shown[:, 0]))
    first, last = (corners[:, (4, 2, 1)] - corners[:, :1] for corners in ends)
    # Only directions in which the cloud extends count, so that a sheet is no special case.
    left, sizes, _ = np.linalg.svd(first[0])
    spanned = sizes > ROUNDOFF
    if not spanned.any() or np.abs(left[:, ~spanned].T @ np.hstack((*first, *last))).sum() > SLACK:
        return np.inf
    undo = (left[:, spanned] / sizes[spanned]).T
    one, other = (np.linalg.svd(undo @ each, compute_uv=False) for each in (first, last))
    step = np.linalg.svd(undo @ (last - first), compute_uv=False)[:, 0]
    # On a straight way, a length's square falls beneath its ends' by at most a quarter step's.
    least = np.sqrt((np.minimum(one[:, -1], other[:, -1]) ** 2 - step**2 / 4).clip(0)).min()
    width = 2 * lengths(rest - box_of(rest).mean(axis=0)).max()
    return float(width * (max(one.max(), other.max()) - least) + 4 * points.strays.max())


def _wander(points: _Points, rest: Floats, anchors: Ints) -> tuple[Floats, Floats]:
    """How far each point wanders once the best rigid move is taken out, and each piece's doubt.

    No distance changes by more than its two points' wanders and twice the greatest doubt.
    """
    boxes = [np.full((2, cloud.count, 3), [[[np.inf]], [[-np.inf]]]) for cloud in points.clouds]
    doubts = 2 * points.strays
    for numbers, first, last, _ in points.pieces(anchors):
        turns = [fitted_rotations(rest[anchors], places) for places in (first, last)]
        middles = [places.mean(axis=1, keepdims=True) for places in (first, last)]
        reach, change = np.zeros((2, len(numbers)))
        for cloud, box, shown in zip(points.clouds, boxes, points.shown[numbers].T, strict=True):
            if not shown.any():
                continue
            sides = zip(points.ends_of(cloud, numbers[shown]), middles, turns, strict=True)
            early, late = ((at - middle[shown]) @ turn[shown].mT for at, middle, turn in sides)
            low, high = cloud.envelope(np.concatenate((early, late)))
            box[:] = np.minimum(box[0], low), np.maximum(box[1], high)
            furthest = np.maximum(lengths(early), lengths(late)).max(axis=1)
            reach[shown] = np.maximum(reach[shown], furthest)
            change[shown] = np.maximum(change[shown], lengths(late - early).max(axis=1))
        halves = np.arccos(((turns[0] * turns[1]).sum(axis=(1, 2)) / 2 - 0.5).clip(-1, 1)) / 2
        doubts[numbers] += 2 * reach * (1 - np.cos(halves)) + change * halves
    low, high = np.concatenate(boxes, axis=1)
    return lengths((high - low).clip(0)), doubts


def _far_apart(places: Floats) -> Ints:
    picked = [int(lengths(places - places.mean(axis=0)).argmax())]
    distances = np.full(len(places), np.inf)
    while len(picked) < _WITNESSES - 1:
        distances = np.minimum(distances, lengths(places - places[picked[-1]]))
        picked.append(int(distances.argmax()))
    return np.unique(picked)
