"""Bounds on a build, so that no input takes long or fills the memory."""

from collections import Counter

SHORTEST, LONGEST = 1e-4, 1e4
"""Metres."""
MOST_TRIANGLES = 60_000
MOST_PARTS = 400
MOST_COPIES = 4000
MOST_POINTS = 200
MOST_LETTERS = 200
MOST_NESTING = 8
DETAILS = (1.0, 0.6, 0.35)
"""Curves are made coarser, in these steps, until the object fits the budget."""

_LIMITS = {
    "parts": (MOST_PARTS, f"there are over {MOST_PARTS} parts. Use repeat and mirror"),
    "copies": (10 * MOST_COPIES, "there are too many copies. Lower the counts"),
    "made": (3 * MOST_TRIANGLES, "the shapes have too many triangles. Use fewer, or simpler ones"),
    "cut": (3 * MOST_TRIANGLES, "the cuts are too intricate. Use fewer, or cut before repeating"),
    "crossings": (800, "too many cutters overlap each other. Use fewer"),
    "close_pairs": (1_000_000, "the part and its cutters cross too often. Use simpler shapes"),
    "blend": (1_500_000, "too much is blended. Blend fewer parts"),
    "snap": (10 * MOST_TRIANGLES, "too much is snapped. Give positions instead"),
}


class PartError(Exception):
    """What is wrong with the part being read, and the fix."""


class TooDetailedError(PartError):
    """There are too many triangles. The object may fit with coarser curves."""


class BuildBudget:
    """Counts the work of one attempt to build an object, at one level of detail."""

    def __init__(self, detail: float) -> None:
        self.detail = detail
        self._spent: Counter[str] = Counter()

    def spend(self, what: str, amount: int) -> None:
        most, message = _LIMITS[what]
        self._spent[what] += amount
        if self._spent[what] > most:
            raise (TooDetailedError if what in ("made", "cut") else PartError)(message)

    def sides(self, radius: float, least: int = 12, most: int = 48) -> int:
        """The segments of a circle. A multiple of four, so that its box is exact."""
        return 4 * round(max(least, min(110 * radius**0.4, most) * self.detail) / 4)
