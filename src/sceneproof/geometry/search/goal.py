"""The goal of a search through time, and its result. Greater values are worse."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

from sceneproof.geometry.tolerances import (
    DEFAULT_PRECISION,
    PRECISION_SHARE,
)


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
        each = [WorstCase(), *found]
        worst = max(each[1:] or each, key=lambda one: one.value)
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
