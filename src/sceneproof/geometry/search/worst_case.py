"""The worst value of a quantity over time. Greater values are worse.

`Bisection` takes one interval at a time, for quantities that each cost a geometric query.
`TimeFunction` takes many at once, for those that can be vectorised.
"""

from __future__ import annotations

import heapq
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sceneproof.geometry.arrays import Flags, Floats, Ints
from sceneproof.geometry.motion.timeline import Span, between, grid
from sceneproof.geometry.tolerances import (
    DEFAULT_PRECISION,
    FINEST_PRECISION,
    FIRST_MOMENT_PRECISION,
    INSTANT,
    JUST_BEFORE,
    PRECISION_SHARE,
    ROUNDOFF,
    SHORTEST_INTERVAL,
    SLACK,
)

_STEPS_TO_DECIDE = 20_000
"""Besides those that split an interval at a key."""
_WORK_TO_DECIDE = 200_000_000
_WORK_TO_REFINE = 4_000_000
_WORK_OF_A_ROUND = 50_000
_OVERHEAD = 200
"""Work is counted in points transformed; a sample costs this many besides its own."""
_LIKELIEST = 8
"""This many intervals are still refined once the work for that is spent."""
SAMPLES_WITHOUT_BOUND = 256
"""Where motion has no bound, a span is sampled this many times and no more."""


@dataclass(frozen=True, slots=True)
class WorstCase:
    """The true maximum lies between `value` and `bound`."""

    value: float = -math.inf
    """Sampled at `time`."""
    time: float = 0.0
    bound: float = -math.inf
    """Proved never to be exceeded."""

    @staticmethod
    def of(found: Iterable[WorstCase]) -> WorstCase:
        each = list(found) or [WorstCase()]
        worst = max(each, key=lambda one: one.value)
        return WorstCase(worst.value, worst.time, max(one.bound for one in each))


@dataclass(frozen=True, slots=True)
class SearchGoal:
    limit: float
    """Anything greater breaks the rule."""
    precision: float = DEFAULT_PRECISION
    floor: float = -math.inf
    """Values beneath it need not be told apart."""

    def cutoff(self, worst: float) -> float:
        """The bound under which an interval is pruned, given the worst value so far."""
        worst = max(worst, self.floor)
        if math.isinf(worst):
            return worst
        refined = worst + max(self.precision, PRECISION_SHARE * abs(worst))
        return refined if worst > self.limit else min(refined, self.limit)

    def verdict_cutoff(self, worst: float) -> float:
        """The same, once only the verdict is wanted."""
        return math.inf if worst > self.limit else self.limit


class Bisection(ABC):
    """Splits the interval with the worst bound, at its middle key or else in half.

    An interval may span keys, so a thousand frames that stay far from trouble cost one step.
    """

    def __init__(self, goal: SearchGoal, steps_to_refine: int) -> None:
        self.goal, self._steps_to_refine = goal, steps_to_refine
        self.steps = 0
        self.worst, self.worst_moment = -math.inf, (0.0, False)
        self._samples: dict[tuple[float, bool], float] = {}

    @abstractmethod
    def value(self, time: float, before: bool) -> float:
        """It may be anything up to `goal.floor` where the true value is beneath that."""

    @abstractmethod
    def bound(self, start: float, end: float, cutoff: float) -> float:
        """An upper bound from `start`, which has been sampled, until just before `end`.

        It need be no tighter than `cutoff`.
        """

    @abstractmethod
    def keys(self, start: float, end: float) -> Floats:
        """The times at which the quantity may jump. Those outside the interval do no harm."""

    def sample(self, time: float, before: bool = False) -> float:
        if (time, before) not in self._samples:
            value = self._samples[time, before] = self.value(time, before)
            if value > self.worst + INSTANT:
                self.worst, self.worst_moment = value, (time, before)
        return self._samples[time, before]

    def run(self, spans: Iterable[Span]) -> WorstCase:
        heap = []
        for span in spans:
            self.sample(span.start)
            if not span.is_moment:
                heap.append((-math.inf, span.start - span.end, span.start, span.end))
                if not span.open:
                    self.sample(span.end)
        heapq.heapify(heap)
        pruned, halvings = -math.inf, 0
        while heap and -heap[0][0] > self._cutoff() and halvings < _STEPS_TO_DECIDE:
            inherited, _, start, end = heapq.heappop(heap)
            self.steps += 1
            bound = min(-inherited, self.bound(start, end, self._cutoff()))
            if bound <= self._cutoff() or end - start <= SHORTEST_INTERVAL:
                pruned = max(pruned, bound)
                continue
            keys = self.keys(start, end)
            if len(inner := between(keys, start, end)):
                middle = float(inner[len(inner) // 2])
            else:
                middle, halvings = (start + end) / 2, halvings + 1
                if end - start > JUST_BEFORE and len(between(keys, start, end + 3 * INSTANT)):
                    self.sample(end, before=True)
            self.sample(middle)
            heapq.heappush(heap, (-bound, start - middle, start, middle))
            heapq.heappush(heap, (-bound, middle - end, middle, end))
        unsearched = -heap[0][0] if heap else -math.inf
        time, before = self.worst_moment
        return WorstCase(
            self.worst, time - JUST_BEFORE * before, max(pruned, self.worst, unsearched)
        )

    def _cutoff(self) -> float:
        if self.steps > self._steps_to_refine:
            return self.goal.verdict_cutoff(self.worst)
        return self.goal.cutoff(self.worst)


class _Intervals(NamedTuple):
    """Intervals, with the rows of values at their starts and the left limits at their ends."""

    starts: Floats
    ends: Floats
    first: Floats
    last: Floats

    def where(self, flags: Flags) -> _Intervals:
        return _Intervals(*(each[flags] for each in self))


@dataclass(frozen=True)
class TimeFunction:
    """A function of time that is smooth between its keys, with bounds on it there."""

    keys: Floats
    values: Callable[[Floats, bool], Floats]
    """At the times, or their left limits. A row of several numbers stands for the least of them."""
    excess: Callable[[Floats, Floats], Floats]
    """For each interval, how far it can rise above the greater of its end values."""
    cost: Callable[[], int]
    """Of one value, in points transformed."""
    ceiling: Callable[[Floats], Floats] | None = None
    """Another bound, for the intervals with these starts."""

    def at(self, time: float) -> float:
        return float(self._rows(np.array([time])).min())

    def worst(self, span: Span, goal: SearchGoal) -> WorstCase:
        """The greatest value in the span."""
        if span.is_moment:
            value = self.at(span.start)
            return WorstCase(value, span.start, value)
        intervals, cuts, at_cuts = self._between_keys(span)
        best = _greatest(at_cuts, cuts)
        middles = (intervals.starts + intervals.ends) / 2
        left_limit = _greatest(intervals.last, np.maximum(intervals.ends - JUST_BEFORE, middles))
        if left_limit[0] > best[0] + FINEST_PRECISION:
            best = left_limit
        pruned, work = best[0], 0
        while True:
            bounds = self._bounds(intervals)
            is_open = (bounds > goal.cutoff(best[0])) & _may_be_cut(intervals, bounds, span)
            if is_open.any():
                cost = self.cost() + _OVERHEAD
                if work + is_open.sum() * cost > _WORK_TO_REFINE:
                    decides = bounds > goal.verdict_cutoff(best[0])
                    is_open &= decides | _likeliest(intervals, is_open)
                count = _parts(int(is_open.sum()) * cost, 8)
                work += int(is_open.sum()) * (count - 1) * cost
                is_open &= work <= _WORK_TO_DECIDE
            pruned = max(pruned, float(bounds[~is_open].max(initial=-np.inf)))
            if not is_open.any():
                return WorstCase(*best, max(pruned, best[0]))
            intervals = self._cut(intervals.where(is_open), count)
            found = _greatest(intervals.first, intervals.starts)
            best = found if found[0] > best[0] + ROUNDOFF else best

    def first_reached(self, span: Span) -> tuple[float, float]:
        """Between which two times it first reaches 0. Both are infinite if it never does."""
        if span.is_moment:
            time = _first_hit(self._rows(np.array([span.start])), np.array([span.start]))
            return time, time
        intervals, cuts, at_cuts = self._between_keys(span)
        latest = min(_first_hit(at_cuts, cuts), _first_hit(intervals.last, intervals.ends))
        doubtful, work = np.inf, 0
        while True:
            intervals = intervals.where(intervals.starts < latest - FIRST_MOMENT_PRECISION)
            if not len(intervals.starts):
                return min(doubtful, latest), latest
            bounds = self._bounds(intervals)
            is_open = bounds > -SLACK / 2
            cost = self.cost() + _OVERHEAD
            count = _parts(int(is_open.sum()) * cost, 64)
            work += int(is_open.sum()) * (count - 1) * cost
            is_stuck = is_open & ~(_may_be_cut(intervals, bounds, span) & (work <= _WORK_TO_DECIDE))
            doubtful = min(doubtful, float(intervals.starts[is_stuck].min(initial=np.inf)))
            if not (is_open & ~is_stuck).any():
                return min(doubtful, latest), latest
            intervals = self._cut(intervals.where(is_open & ~is_stuck), count)
            latest = min(latest, _first_hit(intervals.first, intervals.starts))

    def _rows(self, times: Floats, before: bool = False) -> Floats:
        return self.values(times, before).reshape(len(times), -1)

    def _between_keys(self, span: Span) -> tuple[_Intervals, Floats, Floats]:
        """The intervals, then the moments of the span at which they meet and the rows there."""
        cuts = grid(self.keys, span.start, span.end)
        moments = cuts[:-1] if span.open else cuts
        rows = self._rows(moments)
        last = self._rows(cuts[1:], True)
        return _Intervals(cuts[:-1], cuts[1:], rows[: len(last)], last), moments, rows

    def _bounds(self, intervals: _Intervals) -> Floats:
        starts, ends, first, last = intervals
        bounds = np.maximum(first, last).min(axis=1) + self.excess(starts, ends)
        if self.ceiling is not None:
            bounds = np.fmin(bounds, self.ceiling(starts))
        return np.where(np.isnan(bounds), np.inf, bounds)

    def _cut(self, intervals: _Intervals, count: int) -> _Intervals:
        """Each interval as `count` equal ones, still in order."""
        starts, ends, first, last = intervals
        cuts = np.linspace(starts, ends, count + 1, axis=1)
        inner = self._rows(cuts[:, 1:-1].ravel()).reshape(len(starts), count - 1, -1)
        rows = np.concatenate((first[:, None], inner, last[:, None]), axis=1)
        first, last = np.reshape((rows[:, :-1], rows[:, 1:]), (2, len(starts) * count, -1))
        return _Intervals(cuts[:, :-1].ravel(), cuts[:, 1:].ravel(), first, last)


def subdivided(cuts: Floats, counts: Floats | Ints, most: int) -> Floats:
    """Each interval cut evenly into its count of parts, or as near as `most` new cuts allow."""
    extra = np.ceil(np.clip(np.nan_to_num(counts, nan=most, posinf=most), 1, most)) - 1
    parts = 1 + (extra * min(1.0, most / max(extra.sum(), 1))).astype(np.int64)
    if parts.max() == 1:
        return cuts
    intervals = np.repeat(np.arange(len(parts)), parts)
    shares = (np.arange(len(intervals)) - (np.cumsum(parts) - parts)[intervals]) / parts[intervals]
    return np.append(cuts[intervals] + shares * np.diff(cuts)[intervals], cuts[-1])


def _parts(work: int, many: int) -> int:
    """Into how many to cut: while a round costs more than its samples, fewer rounds are quicker."""
    return many if work * many < _WORK_OF_A_ROUND else 2


def _may_be_cut(intervals: _Intervals, bounds: Floats, span: Span) -> Flags:
    """An interval with no bound can never be pruned, so it is only sampled."""
    sampled = max((span.end - span.start) / SAMPLES_WITHOUT_BOUND, SHORTEST_INTERVAL)
    shortest = np.where(np.isinf(bounds), sampled, SHORTEST_INTERVAL)
    return intervals.ends - intervals.starts > shortest


def _likeliest(intervals: _Intervals, among: Flags) -> Flags:
    heights = np.where(among, np.maximum(intervals.first, intervals.last).min(axis=1), -np.inf)
    flags = np.zeros(len(heights), bool)
    flags[np.argsort(-heights, kind="stable")[:_LIKELIEST]] = True
    return flags


def _greatest(rows: Floats, times: Floats) -> tuple[float, float]:
    values = rows.min(axis=1)
    # Of values that differ only by rounding, the earliest is the one to show.
    index = int((values >= values.max() - ROUNDOFF).argmax())
    return float(values.max()), float(times[index])


def _first_hit(rows: Floats, times: Floats) -> float:
    return float(times[rows.min(axis=1) >= -SLACK].min(initial=np.inf))
