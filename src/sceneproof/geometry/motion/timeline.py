"""Keys, spans and visibility schedules, in seconds.

A value may jump at a key. Throughout, `before=True` asks for its left limit at the time given.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from sceneproof.geometry.arrays import Flags, Floats, Ints
from sceneproof.geometry.tolerances import INSTANT

NO_KEYS: Floats = np.empty(0)


def interval_at(keys: Floats, times: Floats | float, before: bool = False) -> Ints:
    """How many keys have passed. With `before`, a key at that very moment has not."""
    return np.asarray(np.searchsorted(keys, times + (-INSTANT if before else INSTANT)))


def merge(key_sets: Iterable[Floats]) -> Floats:
    """All the keys in order, each moment once."""
    present = [keys for keys in key_sets if len(keys)]
    if len(present) < 2:
        return present[0] if present else NO_KEYS
    keys = np.unique(np.concatenate(present))
    return np.asarray(keys[np.append(np.diff(keys) > INSTANT, True)])


def between(keys: Floats, start: float, end: float) -> Floats:
    """The keys strictly inside the interval."""
    first, last = np.searchsorted(keys, (start + INSTANT, end - INSTANT))
    return keys[first:last]


def grid(keys: Floats, start: float, end: float) -> Floats:
    """The interval cut at the keys: the bounds of its parts, of which there is at least one."""
    return np.concatenate(([start], between(keys, start, end), [end]))


@dataclass(frozen=True, slots=True)
class Span:
    """A range of time. An open one excludes its end."""

    start: float
    end: float
    open: bool = False

    @property
    def is_moment(self) -> bool:
        return self.end - self.start <= INSTANT

    def split(self, keys: Floats) -> list[Span]:
        """The spans between the keys. A key on a closed end makes that end a span of its own."""
        if self.is_moment or not len(keys):
            return [self]
        bounds = grid(keys, self.start, self.end).tolist()
        spans = [Span(bounds[i], bounds[i + 1], True) for i in range(len(bounds) - 1)]
        if self.open:
            return spans
        if np.abs(keys - self.end).min() <= INSTANT:
            return [*spans, Span(self.end, self.end)]
        return [*spans[:-1], Span(spans[-1].start, self.end)]


def common_span(one: Span, other: Span) -> Span | None:
    """The time that two spans share."""
    start, end = max(one.start, other.start), min(one.end, other.end)
    is_open = any(span.open and span.end <= end + INSTANT for span in (one, other))
    if end - start > INSTANT:
        return Span(start, end, is_open)
    return None if is_open or end < start - INSTANT else Span(start, start)


@dataclass(frozen=True, eq=False)
class Schedule:
    """When something is shown: `states[i]` holds once `i` keys have passed."""

    keys: Floats
    states: Flags

    @staticmethod
    def of(keys: Floats, states: Iterable[bool]) -> Schedule:
        """From the state at each key. The first also holds before its key."""
        flags = np.fromiter(states, bool)
        return _simplified(keys, np.concatenate((flags[:1], flags)))

    def at(self, time: float) -> bool:
        if not len(self.keys):
            return self is ALWAYS
        return bool(self.states[interval_at(self.keys, time)])

    def ever(self, span: Span) -> bool:
        if not len(self.keys):
            return self is ALWAYS
        return any(self.at(part.start) for part in span.split(self.keys))

    def __and__(self, other: Schedule) -> Schedule:
        if self is ALWAYS or other is NEVER:
            return other
        if other is ALWAYS or self is NEVER:
            return self
        keys = merge((self.keys, other.keys))
        probes = np.concatenate(([-np.inf], keys))
        mine, theirs = interval_at(self.keys, probes), interval_at(other.keys, probes)
        return _simplified(keys, self.states[mine] & other.states[theirs])


ALWAYS = Schedule(NO_KEYS, np.array([True]))
NEVER = Schedule(NO_KEYS, np.array([False]))


def _simplified(keys: Floats, states: Flags) -> Schedule:
    flips = states[1:] != states[:-1]
    if not flips.any():
        return ALWAYS if states[0] else NEVER
    return Schedule(keys[flips], states[np.concatenate(([True], flips))])
