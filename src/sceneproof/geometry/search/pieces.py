"""Searches over many pieces of time at once, for quantities that arrays can give."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sceneproof.geometry.arrays import Flags, Floats, Ints
from sceneproof.geometry.motion.timeline import Span, grid
from sceneproof.geometry.search.goal import JUST_BEFORE, Goal, Worst
from sceneproof.geometry.tolerances import (
    FINEST_PRECISION,
    FIRST_MOMENT_PRECISION,
    ROUNDOFF,
    SHORTEST_INTERVAL,
    SLACK,
)

_WORK_TO_DECIDE = 200_000_000
_WORK_TO_SHARPEN = 4_000_000
_WORK_OF_A_ROUND = 50_000
_OVERHEAD = 200
"""Work is counted in points placed; a sample costs this many besides its own."""
_LIKELIEST = 8
"""So many pieces are still sharpened once the work for that is spent."""
_SAMPLES_WITHOUT_BOUND = 256


class _Pieces(NamedTuple):
    """Pieces of time, with the rows of values at their starts and just before their ends."""

    starts: Floats
    ends: Floats
    first: Floats
    last: Floats

    def where(self, flags: Flags) -> _Pieces:
        return _Pieces(*(each[flags] for each in self))


@dataclass(frozen=True)
class Quantity:
    """A number that is smooth between its keys."""

    keys: Floats
    values: Callable[[Floats, bool], Floats]
    """At the times, or just before them. A row of several numbers stands for the least of them."""
    excess: Callable[[Floats, Floats], Floats]
    """For pieces from starts to ends, how far it can rise above the greater of its end values."""
    cost: Callable[[], int]
    """Of one value, in points placed."""
    ceiling: Callable[[Floats], Floats] | None = None
    """Another bound, for the pieces with these starts."""

    def at(self, time: float) -> float:
        return float(self._rows(np.array([time])).min())

    def worst(self, span: Span, goal: Goal) -> Worst:
        """The greatest value in the span."""
        if span.is_moment:
            value = self.at(span.start)
            return Worst(value, span.start, value)
        pieces, cuts, at_cuts = self._between_keys(span)
        best, on_the_eve = _greatest(at_cuts, cuts), _greatest(pieces.last, _eves(pieces))
        if on_the_eve[0] > best[0] + FINEST_PRECISION:
            best = on_the_eve
        settled, work = best[0], 0
        while True:
            bounds = self._bounds(pieces)
            is_open = (bounds > goal.enough(best[0])) & _may_be_cut(pieces, bounds, span)
            if is_open.any():
                cost = self.cost() + _OVERHEAD
                if work + is_open.sum() * cost > _WORK_TO_SHARPEN:
                    is_open &= (bounds > goal.decisive(best[0])) | _likeliest(pieces, is_open)
                count = _parts(int(is_open.sum()) * cost, 8)
                work += int(is_open.sum()) * (count - 1) * cost
                is_open &= work <= _WORK_TO_DECIDE
            settled = max(settled, float(bounds[~is_open].max(initial=-np.inf)))
            if not is_open.any():
                return Worst(*best, max(settled, best[0]))
            pieces = self._cut(pieces.where(is_open), count)
            found = _greatest(pieces.first, pieces.starts)
            best = found if found[0] > best[0] + ROUNDOFF else best

    def first_reached(self, span: Span) -> tuple[float, float]:
        """Between which two times it first reaches 0. Both are infinite if it never does."""
        if span.is_moment:
            time = _first_hit(self._rows(np.array([span.start])), np.array([span.start]))
            return time, time
        pieces, cuts, at_cuts = self._between_keys(span)
        latest = min(_first_hit(at_cuts, cuts), _first_hit(pieces.last, pieces.ends))
        doubtful, work = np.inf, 0
        while True:
            pieces = pieces.where(pieces.starts < latest - FIRST_MOMENT_PRECISION)
            if not len(pieces.starts):
                return min(doubtful, latest), latest
            bounds = self._bounds(pieces)
            is_open = bounds > -SLACK / 2
            cost = self.cost() + _OVERHEAD
            count = _parts(int(is_open.sum()) * cost, 64)
            work += int(is_open.sum()) * (count - 1) * cost
            is_stuck = is_open & ~(_may_be_cut(pieces, bounds, span) & (work <= _WORK_TO_DECIDE))
            doubtful = min(doubtful, float(pieces.starts[is_stuck].min(initial=np.inf)))
            if not (is_open & ~is_stuck).any():
                return min(doubtful, latest), latest
            pieces = self._cut(pieces.where(is_open & ~is_stuck), count)
            latest = min(latest, _first_hit(pieces.first, pieces.starts))

    def _rows(self, times: Floats, before: bool = False) -> Floats:
        return self.values(times, before).reshape(len(times), -1)

    def _between_keys(self, span: Span) -> tuple[_Pieces, Floats, Floats]:
        """The pieces, then the moments of the span at which they meet and the rows there."""
        cuts = grid(self.keys, span.start, span.end)
        moments = cuts[:-1] if span.open else cuts
        rows = self._rows(moments)
        last = self._rows(cuts[1:], True)
        return _Pieces(cuts[:-1], cuts[1:], rows[: len(last)], last), moments, rows

    def _bounds(self, pieces: _Pieces) -> Floats:
        starts, ends, first, last = pieces
        bounds = np.maximum(first, last).min(axis=1) + self.excess(starts, ends)
        if self.ceiling is not None:
            bounds = np.fmin(bounds, self.ceiling(starts))
        return np.where(np.isnan(bounds), np.inf, bounds)

    def _cut(self, pieces: _Pieces, count: int) -> _Pieces:
        """Each piece as so many equal ones, still in order."""
        starts, ends, first, last = pieces
        cuts = np.linspace(starts, ends, count + 1, axis=1)
        inner = self._rows(cuts[:, 1:-1].ravel()).reshape(len(starts), count - 1, -1)
        rows = np.concatenate((first[:, None], inner, last[:, None]), axis=1)
        first, last = (
            each.reshape(len(starts) * count, -1) for each in (rows[:, :-1], rows[:, 1:])
        )
        return _Pieces(cuts[:, :-1].ravel(), cuts[:, 1:].ravel(), first, last)


def subdivided(cuts: Floats, counts: Floats | Ints, most: int) -> Floats:
    """Each piece cut evenly into at least so many, or as near to that as `most` more allow."""
    extra = np.ceil(np.clip(np.nan_to_num(counts, nan=most, posinf=most), 1, most)) - 1
    parts = 1 + (extra * min(1.0, most / max(extra.sum(), 1))).astype(np.int64)
    if parts.max() == 1:
        return cuts
    pieces = np.repeat(np.arange(len(parts)), parts)
    shares = (np.arange(len(pieces)) - (np.cumsum(parts) - parts)[pieces]) / parts[pieces]
    return np.append(cuts[pieces] + shares * np.diff(cuts)[pieces], cuts[-1])


def _parts(work: int, many: int) -> int:
    """Into how many to cut: while a round costs more than its samples, fewer rounds are quicker."""
    return many if work * many < _WORK_OF_A_ROUND else 2


def _may_be_cut(pieces: _Pieces, bounds: Floats, span: Span) -> Flags:
    """A piece with no bound can never be settled, so it is only sampled."""
    sampled = max((span.end - span.start) / _SAMPLES_WITHOUT_BOUND, SHORTEST_INTERVAL)
    return pieces.ends - pieces.starts > np.where(np.isinf(bounds), sampled, SHORTEST_INTERVAL)


def _likeliest(pieces: _Pieces, among: Flags) -> Flags:
    heights = np.where(among, np.maximum(pieces.first, pieces.last).min(axis=1), -np.inf)
    flags = np.zeros(len(heights), bool)
    flags[np.argsort(-heights, kind="stable")[:_LIKELIEST]] = True
    return flags


def _eves(pieces: _Pieces) -> Floats:
    return np.maximum(pieces.ends - JUST_BEFORE, (pieces.starts + pieces.ends) / 2)


def _greatest(rows: Floats, times: Floats) -> tuple[float, float]:
    values = rows.min(axis=1)
    # Of values that differ only by rounding, the earliest is the one to show.
    index = int((values >= values.max() - ROUNDOFF).argmax())
    return float(values.max()), float(times[index])


def _first_hit(rows: Floats, times: Floats) -> float:
    return float(times[rows.min(axis=1) >= -SLACK].min(initial=np.inf))
