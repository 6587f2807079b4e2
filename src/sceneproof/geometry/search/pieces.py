"""Searches over many pieces of time at once, for quantities that arrays can give."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sceneproof.geometry.arrays import Floats, Ints
from sceneproof.geometry.motion.timeline import INSTANT, Span, grid
from sceneproof.geometry.search.goal import JUST_BEFORE, Goal, Worst

_WORK_TO_DECIDE = 200_000_000
_WORK_TO_SHARPEN = 4_000_000
_OVERHEAD = 100
"""Work is counted in points placed; a sample costs this many besides its own."""
_SHORTEST = 100 * INSTANT
_REACHED = 1e-6


@dataclass(frozen=True)
class Quantity:
    """A number that is smooth between its keys."""

    keys: Floats
    values: Callable[[Floats, bool], Floats]
    """At the times, or just before them. A row of several numbers stands for the least of them."""
    excess: Callable[[Floats, Floats], Floats]
    """For pieces from starts to ends, how far it can rise above the greater of its end values."""
    points: int = 1
    """How many points one value is worked out from."""
    ceiling: Callable[[Floats], Floats] | None = None
    """Another bound, for the pieces with these starts."""

    def _rows(self, times: Floats, before: bool = False) -> Floats:
        return self.values(times, before).reshape(len(times), -1)

    def _bounds(self, starts: Floats, ends: Floats, first: Floats, last: Floats) -> Floats:
        bounds = np.maximum(first, last).min(axis=1) + self.excess(starts, ends)
        if self.ceiling is not None:
            bounds = np.fmin(bounds, self.ceiling(starts))
        return np.where(np.isnan(bounds), np.inf, bounds)

    def worst(self, span: Span, goal: Goal) -> Worst:
        """The greatest value in the span."""
        if span.is_moment:
            value = float(self._rows(np.array([span.start])).min())
            return Worst(value, span.start, value)
        cuts = grid(self.keys, span.start, span.end)
        starts, ends = cuts[:-1], cuts[1:]
        at_cuts, last = self._rows(starts if span.open else cuts), self._rows(ends, True)
        first = at_cuts[: len(starts)]
        best, on_the_eve = _greatest(at_cuts, cuts), _greatest(last, _eves(starts, ends))
        if on_the_eve[0] > best[0] + _REACHED / 10:
            best = on_the_eve
        settled, work = best[0], 0
        while True:
            bounds = self._bounds(starts, ends, first, last)
            is_open = bounds > goal.enough(best[0])
            if work + is_open.sum() * (self.points + _OVERHEAD) > _WORK_TO_SHARPEN:
                is_open = bounds > goal.decisive(best[0])
            is_open &= ends - starts > _SHORTEST
            work += int(is_open.sum()) * (self.points + _OVERHEAD)
            is_open &= work <= _WORK_TO_DECIDE
            settled = max(settled, float(bounds[~is_open].max(initial=-np.inf)))
            if not is_open.any():
                return Worst(*best, max(settled, best[0]))
            starts, ends, first, last = (each[is_open] for each in (starts, ends, first, last))
            middles = (starts + ends) / 2
            found = self._rows(middles)
            best = max(best, _greatest(found, middles), key=lambda pair: pair[0])
            starts, ends = np.concatenate((starts, middles)), np.concatenate((middles, ends))
            first, last = np.concatenate((first, found)), np.concatenate((found, last))

    def first_reached(self, span: Span) -> tuple[float, float]:
        """Between which two times it first reaches 0. Both are infinite if it never does."""
        cuts = grid(self.keys, span.start, span.end)
        starts, ends = cuts[:-1], cuts[1:]
        at_cuts, last = self._rows(starts if span.open else cuts), self._rows(ends, True)
        first = at_cuts[: len(starts)]
        latest = min(_first_hit(at_cuts, cuts), _first_hit(last, ends))
        work = 0
        while not span.is_moment:
            bounds = self._bounds(starts, ends, first, last)
            is_open = (bounds > -_REACHED / 2) & (starts < latest - _SHORTEST)
            if not is_open.any():
                break
            starts, ends, first, last = (each[is_open] for each in (starts, ends, first, last))
            work += len(starts) * (self.points + _OVERHEAD)
            if work > _WORK_TO_DECIDE or (ends - starts).max() <= _SHORTEST:
                return float(starts.min()), latest
            middles = (starts + ends) / 2
            found = self._rows(middles)
            latest = min(latest, _first_hit(found, middles))
            starts, ends = np.concatenate((starts, middles)), np.concatenate((middles, ends))
            first, last = np.concatenate((first, found)), np.concatenate((found, last))
        return latest, latest


def subdivided(cuts: Floats, counts: Floats | Ints, most: int) -> Floats:
    """Each piece cut evenly into at least so many, or as near to that as `most` more allow."""
    extra = np.ceil(np.clip(np.nan_to_num(counts, nan=most, posinf=most), 1, most)) - 1
    parts = 1 + (extra * min(1.0, most / max(extra.sum(), 1))).astype(np.int64)
    if parts.max() == 1:
        return cuts
    pieces = np.repeat(np.arange(len(parts)), parts)
    shares = (np.arange(len(pieces)) - (np.cumsum(parts) - parts)[pieces]) / parts[pieces]
    return np.append(cuts[pieces] + shares * np.diff(cuts)[pieces], cuts[-1])


def _eves(starts: Floats, ends: Floats) -> Floats:
    return np.maximum(ends - JUST_BEFORE, (starts + ends) / 2)


def _greatest(rows: Floats, times: Floats) -> tuple[float, float]:
    values = rows.min(axis=1)
    # Of values that differ only by rounding, the earliest is the one to show.
    index = int((values >= values.max() - 1e-9).argmax())
    return float(values.max()), float(times[index])


def _first_hit(rows: Floats, times: Floats) -> float:
    return float(times[: len(rows)][rows.min(axis=1) >= -_REACHED].min(initial=np.inf))
