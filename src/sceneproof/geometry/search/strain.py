"""How much the distances among moving points change."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sceneproof.geometry.arrays import Flags, Floats, Ints, batches, least_lengths, lengths
from sceneproof.geometry.boxes import box_of
from sceneproof.geometry.motion.timeline import Schedule, Span, grid, interval_at, merge
from sceneproof.geometry.motion.track import MovingPoints
from sceneproof.geometry.registration import fitted_rotations
from sceneproof.geometry.search.worst_case import subdivided
from sceneproof.geometry.tolerances import (
    FINEST_PRECISION,
    JUST_BEFORE,
    PRECISION_SHARE,
    ROUNDOFF,
    SLACK,
    STRAIN_PRECISION,
)

_WITNESSES = 32
_FEW = 64
"""With up to this many points, all pairs are compared at once."""
_WORK = 40_000_000
"""Points transformed, or distances taken, in one pass over the intervals."""
_MOST_INTERVALS = 200_000
_UNBOUNDED_SAMPLES = 128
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


class _SampledPoints:
    """The points of several groups, numbered consecutively, at both ends of each interval.

    The last moment of a closed span is one more interval.
    """

    def __init__(
        self, groups: Sequence[MovingPoints], shown: Sequence[Schedule], span: Span
    ) -> None:
        self.groups, self._shown, self._span = groups, shown, span
        counts = [group.count for group in groups]
        self.owners = np.repeat(np.arange(len(groups)), counts)
        self._firsts = np.cumsum([0, *counts])
        keys = merge([*(group.track.keys for group in groups), *(each.keys for each in shown)])
        self.cut(grid(keys, span.start, span.end))

    def cut(self, cuts: Floats) -> None:
        self.cuts, self.starts, self.ends = cuts, cuts, np.append(cuts[1:], cuts[-1])
        if self._span.open:
            self.starts, self.ends = cuts[:-1], cuts[1:]
        states = [each.states[interval_at(each.keys, self.starts)] for each in self._shown]
        self.shown = np.array(states).T
        """(intervals, groups)."""
        errors = [group.track.chord_errors(self.starts, self.ends) for group in self.groups]
        self.chord_errors = np.where(self.shown, np.transpose(errors), 0).max(axis=1)

    def refine(self, errors: Floats, precision: float, load: int) -> bool:
        """Cut so that errors, which go as an interval's square, fall to `precision`."""
        cost = max(load, sum(group.cost() for group in self.groups if not group.is_affine), 1)
        room = min(_MOST_INTERVALS, _WORK // cost) - len(self.cuts)
        times, errors = np.diff(self.cuts), errors[: len(self.cuts) - 1]
        sampled = np.floor(times / times.sum() * _UNBOUNDED_SAMPLES)
        counts = np.where(np.isfinite(errors), np.sqrt(errors / precision), sampled)
        cuts = subdivided(self.cuts, counts, room) if room > 0 else self.cuts
        is_finer = len(cuts) > len(self.cuts)
        if is_finer:
            self.cut(cuts)
        return is_finer

    def intervals(
        self, picked: Ints, load: int = 0
    ) -> Iterator[tuple[Ints, Floats, Floats, Flags]]:
        """Batches of: interval numbers, positions at their starts and ends, and what is shown."""
        numbers = np.flatnonzero(self.shown.any(axis=1))
        tracked = sum(group.track.count for group in self.groups)
        for batch in batches(len(numbers), max(load, len(picked), tracked)):
            some = numbers[batch]
            ends = [self.ends_of(group, some) for group in self.groups]
            first, last = (self._picking([each[side] for each in ends], picked) for side in (0, 1))
            yield some, first, last, self.shown[some][:, self.owners[picked]]

    def ends_of(self, group: MovingPoints, numbers: Ints) -> tuple[Floats, Floats]:
        """Its track at the starts of these intervals, and the left limits at their ends."""
        starts, ends = self.starts[numbers], self.ends[numbers]
        first, is_moment = group.track.at(starts), starts == ends
        last = first.copy()
        if not is_moment.all():
            last[~is_moment] = group.track.at(ends[~is_moment], True)
        return first, last

    def at(self, times: Floats, picked: Ints) -> Floats:
        return self._picking([group.track.at(times) for group in self.groups], picked)

    def _picking(self, tracked: list[Floats], picked: Ints) -> Floats:
        """From the positions of each group's track. `picked` is in order."""
        shares = np.split(picked, np.searchsorted(picked, self._firsts[1:-1]))
        each = zip(self.groups, tracked, shares, self._firsts[:-1], strict=True)
        return np.hstack([group.interpolate(at, own - first) for group, at, own, first in each])


def strain_of(
    groups: Sequence[MovingPoints], shown: Sequence[Schedule], span: Span, limit: float
) -> Strain:
    """A group of points counts only while it is shown. The search is most precise near `limit`."""
    points = _SampledPoints(groups, shown, span)
    every_point = np.arange(len(points.owners))
    if len(every_point) <= _FEW:
        return _strain_among(points, every_point, limit)
    rest = points.at(points.starts[points.shown.any(axis=1)][:1], every_point)[0]
    # A part that moves while it is hidden must not bias the fit.
    steady = points.shown.sum(axis=0)[points.owners]
    anchors = np.flatnonzero(steady == steady.max())
    picked = anchors = anchors[_spread_sample(rest[anchors])]
    keys = points.cuts
    strain, bound = _climb(points, _strain_among(points, picked, limit), limit), np.inf
    if len(groups) == 1 and groups[0].is_affine:
        bound = _stretch_bound(points, rest)
        if strain.change > limit or bound <= min(limit, 1.2 * strain.change + SLACK):
            return replace(strain, bound=max(bound, strain.change))
    points.cut(subdivided(keys, np.full(len(keys) - 1, 2), len(keys)))
    for _ in range(_ROUNDS):
        residuals, errors = _residual_motion(points, rest, anchors)
        picked, cuts = np.union1d(anchors, np.argsort(-residuals)[:_WITNESSES]), points.cuts
        found = _strain_among(points, picked, limit)
        apart = residuals.max() + np.delete(residuals, picked).max()
        bound = min(bound, max(found.bound, apart + 2 * errors.max()))
        if found.change > strain.change:
            strain = _climb(points, found, limit)
        points.cut(cuts)
        is_settled = strain.change > limit or bound <= limit or apart >= limit
        if is_settled or not points.refine(errors, (limit - apart) / 3, len(every_point) // 8):
            break
    pairs = len(every_point) ** 2 // 2
    if strain.change <= limit < bound and pairs * len(keys) <= _WORK:
        points.cut(keys)
        return _strain_among(points, every_point, limit)
    return replace(strain, bound=max(bound, strain.change))


def _strain_among(points: _SampledPoints, picked: Ints, limit: float) -> Strain:
    """Every distance among the picked points, with a bound that holds for those."""
    if len(picked) < 2:
        return Strain()
    for _ in range(_ROUNDS):
        strain = _sampled_strain(points, picked)
        precision = max(
            PRECISION_SHARE * strain.change,
            min(STRAIN_PRECISION, abs(limit - strain.change) / 4),
            FINEST_PRECISION,
        )
        if strain.bound <= strain.change + precision:
            break
        if not points.refine(8 * points.chord_errors, precision, len(picked) ** 2):
            break
    return strain


def _climb(points: _SampledPoints, strain: Strain, limit: float) -> Strain:
    """Hill climbing: a pair that changes more between the same two moments, one end at a time."""
    every_point = np.arange(len(points.owners))
    moments = np.array([strain.least_at, strain.greatest_at])
    positions = points.at(moments, every_point)
    shown = points.shown[interval_at(points.starts[1:], moments)][:, points.owners].all(axis=0)
    ends = list(strain.points)
    for end in (*strain.points, -1, -1):
        least, greatest = lengths(positions - positions[:, ends[-1] if end < 0 else end, None])
        ends.append(int(np.where(shown, greatest - least, -np.inf).argmax()))
    found = _strain_among(points, np.unique(ends), limit)
    return found if found.change > strain.change else strain


def _sampled_strain(points: _SampledPoints, picked: Ints) -> Strain:
    """Row 0 of each array is about a pair's least distance, negated; row 1 about its greatest."""
    ones, others = np.triu_indices(len(picked), 1)
    found, bounds = np.full((2, 2, len(ones)), -np.inf)
    times, pairs = np.zeros((2, len(ones))), np.arange(len(ones))

    def keep(row: int, values: Floats, moments: Floats, margin: float) -> None:
        best = values.argmax(axis=0)
        is_better = values[best, pairs] > found[row] + margin
        found[row, is_better] = values[best, pairs][is_better]
        times[row, is_better] = np.broadcast_to(moments, values.shape)[best, pairs][is_better]

    for numbers, first, last, shown in points.intervals(picked, 4 * len(ones)):
        starts, ends = points.starts[numbers, None], points.ends[numbers, None]
        chord_errors = 2 * points.chord_errors[numbers, None]
        both = shown[:, ones] & shown[:, others]
        one, other = (positions[:, ones] - positions[:, others] for positions in (first, last))
        early, late = lengths(one), lengths(other)
        lowest, shares = least_lengths(one, other)
        before_ends = np.maximum(ends - JUST_BEFORE, starts)
        for row, sign in enumerate((-1, 1)):
            keep(row, np.where(both, sign * early, -np.inf), starts, ROUNDOFF)
            keep(row, np.where(both, sign * late, -np.inf), before_ends, FINEST_PRECISION)
        dips = np.minimum(starts + shares * (ends - starts), before_ends)
        keep(0, np.where(both, -lowest - chord_errors, -np.inf), dips, FINEST_PRECISION)
        for row, values in enumerate((-lowest, np.maximum(early, late))):
            padded = np.where(both, values + chord_errors, -np.inf)
            bounds[row] = np.maximum(bounds[row], padded.max(axis=0))
    changes = found.sum(axis=0)
    pair = int(changes.argmax())
    if changes[pair] == -np.inf:
        return Strain()
    (least, greatest), (least_at, greatest_at) = found[:, pair].tolist(), times[:, pair].tolist()
    numbered = int(picked[ones[pair]]), int(picked[others[pair]])
    bound = float(bounds.sum(axis=0).max())
    return Strain(greatest + least, bound, numbered, -least, least_at, greatest, greatest_at)


def _stretch_bound(points: _SampledPoints, rest: Floats) -> float:
    """For one group under a matrix: its width times the range of the matrix's stretch."""
    ends = points.ends_of(points.groups[0], np.flatnonzero(points.shown[:, 0]))
    first, last = (corners[:, (4, 2, 1)] - corners[:, :1] for corners in ends)
    # Only directions in which the points extend count, so that a sheet is no special case.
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
    return float(width * (max(one.max(), other.max()) - least) + 4 * points.chord_errors.max())


def _residual_motion(points: _SampledPoints, rest: Floats, anchors: Ints) -> tuple[Floats, Floats]:
    """Each point's motion once the best rigid fit is taken out, and each interval's error.

    No distance changes by more than its two points' residuals and twice the greatest error.
    """
    boxes = [np.full((2, group.count, 3), [[[np.inf]], [[-np.inf]]]) for group in points.groups]
    errors = 2 * points.chord_errors
    for numbers, first, last, _ in points.intervals(anchors):
        turns = [fitted_rotations(rest[anchors], positions) for positions in (first, last)]
        middles = [positions.mean(axis=1, keepdims=True) for positions in (first, last)]
        reach, change = np.zeros((2, len(numbers)))
        for group, box, shown in zip(points.groups, boxes, points.shown[numbers].T, strict=True):
            if not shown.any():
                continue
            sides = zip(points.ends_of(group, numbers[shown]), middles, turns, strict=True)
            early, late = ((at - middle[shown]) @ turn[shown].mT for at, middle, turn in sides)
            low, high = group.envelope(np.concatenate((early, late)))
            box[:] = np.minimum(box[0], low), np.maximum(box[1], high)
            furthest = np.maximum(lengths(early), lengths(late)).max(axis=1)
            reach[shown] = np.maximum(reach[shown], furthest)
            change[shown] = np.maximum(change[shown], lengths(late - early).max(axis=1))
        halves = np.arccos(((turns[0] * turns[1]).sum(axis=(1, 2)) / 2 - 0.5).clip(-1, 1)) / 2
        errors[numbers] += 2 * reach * (1 - np.cos(halves)) + change * halves
    low, high = np.concatenate(boxes, axis=1)
    return lengths((high - low).clip(0)), errors


def _spread_sample(positions: Floats) -> Ints:
    """Farthest-point sampling."""
    picked = [int(lengths(positions - positions.mean(axis=0)).argmax())]
    distances = np.full(len(positions), np.inf)
    while len(picked) < _WITNESSES - 1:
        distances = np.minimum(distances, lengths(positions - positions[picked[-1]]))
        picked.append(int(distances.argmax()))
    return np.unique(picked)
