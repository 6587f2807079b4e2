"""A search of one interval at a time, for quantities that each cost a geometric query."""

from __future__ import annotations

import heapq
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.motion.timeline import Span, between
from sceneproof.geometry.search.goal import SearchGoal, WorstCase
from sceneproof.geometry.tolerances import INSTANT, JUST_BEFORE, SHORTEST_INTERVAL

_STEPS_TO_DECIDE = 20_000
"""Besides those that split an interval at a key."""


class Bisection(ABC):
    """Splits the interval with the worst bound, at its middle key or else in half.

    An interval may span keys, so a thousand frames that stay far from trouble cost one step.
    """

    def __init__(self, goal: SearchGoal, steps_to_refine: int) -> None:
        self.goal, self._steps_to_refine = goal, steps_to_refine
        self.steps = 0
        self.worst, self._time = -math.inf, 0.0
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
                self.worst, self._time = value, time - JUST_BEFORE * before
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
        return WorstCase(
            self.worst, self._time, max(pruned, self.worst, *(-e[0] for e in heap[:1]))
        )

    def _cutoff(self) -> float:
        if self.steps > self._steps_to_refine:
            return self.goal.verdict_cutoff(self.worst)
        return self.goal.cutoff(self.worst)
