"""What a search is after, and what it found. Greater values are worse."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

_SHARE = 0.002
"""A worst value is wanted to this share of itself, or to the goal's precision if that is more."""
JUST_BEFORE = 1e-5
"""Seconds. What is worst on the eve of a jump is reported this much before it."""


@dataclass(frozen=True, slots=True)
class Worst:
    value: float = -math.inf
    """Really reached, at `time`."""
    time: float = 0.0
    bound: float = -math.inf
    """Proved never to be passed."""

    @staticmethod
    def of(found: Iterable[Worst]) -> Worst:
        each = [Worst(), *found]
        worst = max(each[1:] or each, key=lambda one: one.value)
        return Worst(worst.value, worst.time, max(one.bound for one in each))


@dataclass(frozen=True, slots=True)
class Goal:
    limit: float
    """Anything greater breaks the rule."""
    precision: float = 5e-5
    floor: float = -math.inf
    """Values beneath it need not be told apart."""

    def enough(self, worst: float) -> float:
        """The bound under which a stretch of time needs no closer look."""
        worst = max(worst, self.floor)
        if math.isinf(worst):
            return worst
        sharp = worst + max(self.precision, _SHARE * abs(worst))
        return sharp if worst > self.limit else min(sharp, self.limit)

    def decisive(self, worst: float) -> float:
        """The same, once only the verdict is wanted."""
        return math.inf if worst > self.limit else self.limit
