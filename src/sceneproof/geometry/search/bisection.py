"""A search one stretch of time after another, for quantities that take a geometric query."""

from __future__ import annotations

import heapq
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.motion.timeline import INSTANT, Span, between
from sceneproof.geometry.search.goal import JUST_BEFORE, Goal, Worst
from sceneproof.geometry.tolerances import SHORTEST_INTERVAL

STEPS_TO_DECIDE = 20_000
"""Besides those that split a stretch at a key."""


class Bisection(ABC):
    """Splits the stretch with the worst bound, at its middle key or else in half.

    A stretch may span keys, so a thousand frames that stay far from trouble cost one step.
    """

    def __init__(self, goal: Goal, steps_to_sharpen: int) -> None:
        self.goal, self._steps_to_sharpen = goal, steps_to_sharpen
        self.steps = 0
        self.worst, self._time = -math.inf, 0.0
        self._seen: dict[tuple[float, bool], float] = {}

    @abstractmethod
    def value(self, time: float, before: bool) -> float:
        """It may be anything up to `goal.floor` where the true value is beneath that."""

    @abstractmethod
    def bound(self, start: float, end: float, enough: float) -> float:
        """At least every value from `start`, which has been looked at, until just before `end`."""

    @abstractmethod
    def keys(self, start: float, end: float) -> Floats:
        """The times at which the quantity may jump. Those outside the stretch do no harm."""

    def look(self, time: float, before: bool = False) -> float:
        if (time, before) not in self._seen:
            value = self._seen[time, before] = self.value(time, before)
            if value > self.worst + INSTANT:
                self.worst, self._time = value, time - JUST_BEFORE * before
        return self._seen[time, before]

    def run(self, spans: Iterable[Span]) -> Worst:
        heap = []
        for span in spans:
            self.look(span.start)
            if not span.is_moment:
                heap.append((-math.inf, span.start - span.end, span.start, span.end))
                if not span.open:
                    self.look(span.end)
        heapq.heapify(heap)
        settled, halvings = -math.inf, 0
        while heap and -heap[0][0] > self._enough() and halvings < STEPS_TO_DECIDE:
            inherited, _, start, end = heapq.heappop(heap)
            self.steps += 1
            bound = min(-inherited, self.bound(start, end, self._enough()))
            if bound <= self._enough() or end - start <= SHORTEST_INTERVAL:
                settled = max(settled, bound)
                continue
            keys = self.keys(start, end)
            if len(inner := between(keys, start, end)):
                middle = float(inner[len(inner) // 2])
            else:
                middle, halvings = (start + end) / 2, halvings + 1
                if end - start > JUST_BEFORE and len(between(keys, start, end + 3 * INSTANT)):
                    self.look(end, before=True)
            self.look(middle)
            heapq.heappush(heap, (-bound, start - middle, start, middle))
            heapq.heappush(heap, (-bound, middle - end, middle, end))
        return Worst(self.worst, self._time, max(settled, self.worst, *(-e[0] for e in heap[:1])))

    def _enough(self) -> float:
        if self.steps > self._steps_to_sharpen:
            return self.goal.decisive(self.worst)
        return self.goal.enough(self.worst)
