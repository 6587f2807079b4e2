"""Reads the JSON object of a part key by key, within limits that bound time and memory."""

import json
import re
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from sceneproof.basics import wording
from sceneproof.geometry.arrays import Floats

SHORTEST, LONGEST = 1e-4, 1e4
"""Metres."""
MOST_TRIANGLES = 60_000
MOST_PARTS = 400
MOST_COPIES = 4000
_MOST_POINTS = 200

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


def _synonyms(meanings: dict[str, str]) -> dict[str, str]:
    """For each word that models tend to write, the one that it stands for."""
    return {word: meant for meant, words in meanings.items() for word in words.split()}


SHAPE_SYNONYMS = _synonyms(
    {
        "box": "cube cuboid block slab plank beam rounded_box roundedbox round_box",
        "cylinder": "rod disc disk",
        "cone": "frustum",
        "sphere": "ball ellipsoid",
        "dome": "hemisphere",
        "capsule": "pill",
        "torus": "ring donut doughnut",
        "wedge": "ramp",
        "lathe": "revolve revolution",
        "extrude": "extrusion prism polygon",
        "tube": "pipe sweep curve wire",
        "text": "label letters",
        "group": "union",
    }
)
KEY_SYNONYMS = _synonyms(
    {
        "shape": "type primitive",
        "name": "id",
        "at": "position pos center centre location translate translation",
        "size": "dimensions dims",
        "rotate": "rotation rot",
        "from": "start",
        "to": "end",
        "radius": "r radii bottom_radius radius_bottom base_radius radius1 r1 outer_radius "
        "major_radius",
        "top_radius": "radius_top radius2 r2 end_radius",
        "inner_radius": "hole_radius",
        "tube_radius": "minor_radius tube",
        "height": "h",
        "round": "rounded rounding bevel fillet corner_radius chamfer",
        "sides": "segments",
        "wall": "hollow wall_thickness shell",
        "points": "profile outline path polygon vertices",
        "text": "string content",
        "parts": "children group",
        "cut": "subtract minus holes cuts cutouts difference",
        "repeat": "array",
        "color": "colour",
        "colors": "colours",
        "metal": "metallic metalness",
        "roughness": "rough",
        "opacity": "alpha",
        "emission": "emissive glow emit",
        "texture": "pattern",
        "note": "comment description",
    }
)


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

    def require_triangles(self, count: int) -> None:
        if count > MOST_TRIANGLES:
            raise TooDetailedError(
                f"with it there are {count:,} triangles, and the budget is {MOST_TRIANGLES:,}. "
                "Make fewer copies, or use plain boxes for small things"
            )

    def sides(self, radius: float, least: int = 12, most: int = 48) -> int:
        """The segments of a circle. A multiple of four, so that its box is exact."""
        return 4 * round(max(least, min(110 * radius**0.4, most) * self.detail) / 4)


class PartFields:
    """The keys of one object. It records which were read, so that any other can be refused."""

    def __init__(self, written: object, what: str, synonyms: Mapping[str, str] = KEY_SYNONYMS):
        if not isinstance(written, dict):
            raise PartError(f"{what} must be an object like {{…}}, not {preview(written)}")
        self._values: dict[str, Any] = {}
        self._spelling: dict[str, str] = {}
        self._synonyms = synonyms
        self._known: set[str] = set()
        self._read: set[str] = set()
        for word, value in written.items():
            key = synonyms.get(snake_case(str(word)), snake_case(str(word)))
            if value is None:
                continue
            if key in self._values:
                raise PartError(f"{self.quoted(key)} and {preview(word)} mean the same. Keep one")
            self._values[key], self._spelling[key] = value, str(word)

    def __contains__(self, key: str) -> bool:
        self._known.add(key)
        return key in self._values

    def quoted(self, key: str) -> str:
        """The key as it was written, in quotes."""
        return preview(self._spelling.get(key, key))

    def peek(self, key: str) -> Any:
        return self._values.get(key)

    def take(self, key: str, default: Any = None) -> Any:
        self._read.add(key)
        return self._values[key] if key in self else default

    def alias(self, key: str, *others: str) -> None:
        """If this key is absent, take the first of the others that is present to mean it."""
        for other in others:
            if other in self._values and key not in self._values:
                self._values[key] = self._values.pop(other)
                self._spelling[key] = self._spelling.pop(other)

    def require_exclusive(self, key: str, *others: str) -> None:
        for other in others:
            if key in self._values and other in self._values:
                raise PartError(f"{self.quoted(key)} and {self.quoted(other)} conflict. Keep one")

    def number(self, key: str, default: float | None, low: float, high: float) -> float:
        """Required if there is no default."""
        if key in self:
            return number(self.take(key), self.quoted(key), low, high)
        if default is None:
            raise PartError(f'it needs "{key}"')
        return default

    def length(self, key: str, default: float | None = None, least: float = SHORTEST) -> float:
        return self.number(key, default, least, LONGEST)

    def count(self, key: str, default: int | None, low: int, high: int) -> int:
        value = self.number(key, default, low, high)
        if value != int(value):
            raise PartError(f"{self.quoted(key)} must be a whole number, not {value}")
        return int(value)

    def flag(self, key: str, default: bool = False) -> bool:
        value = self.take(key, default)
        if not isinstance(value, int) or value not in (0, 1):
            raise PartError(f"{self.quoted(key)} must be true or false, not {preview(value)}")
        return bool(value)

    def choice(self, key: str, options: Collection[str], default: str) -> str:
        value = self.take(key, default)
        word = value.strip().lower().lstrip("+") if isinstance(value, str) else None
        if word is None or word not in options:
            valid = wording.listing(list(options), 40, "or")
            raise PartError(f"{self.quoted(key)} must be {valid}, not {preview(value)}")
        return word

    def vector(self, key: str, width: int = 3) -> Floats:
        """Zero if it is absent."""
        return vector(self.take(key, [0] * width), self.quoted(key), width)

    def sizes(self, key: str, width: int = 3, least: float = SHORTEST, usual: float = 1) -> Floats:
        """A vector of lengths. A single number stands for all of them."""
        value = self.take(key, usual)
        values = value if isinstance(value, list | tuple | dict) else [value] * width
        return vector(values, self.quoted(key), width, least)

    def items(self, key: str, least: int = 1, most: int = _MOST_POINTS) -> list[Any]:
        return read_list(self.take(key), self.quoted(key), least, most)

    def require_all_read(self, what: str) -> None:
        for key in self._values:
            if key in self._read:
                continue
            valid = self._known - {key}
            words = [*valid, *(word for word, meant in self._synonyms.items() if meant in valid)]
            near = wording.closest(key, sorted(words), cutoff=0.75)
            hint = f'Did you mean "{near[0]}"? ' if near else ""
            raise PartError(
                f"{self.quoted(key)} means nothing on {what}. {hint}"
                f"It takes {', '.join(sorted(valid))}"
            )


def snake_case(word: str) -> str:
    """`radiusTop` and `Radius top` as `radius_top`."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", word[:60].strip())
    return re.sub(r"[\s-]+", "_", parted).lower()


def preview(value: object) -> str:
    """A value for an error message: brief, and with no control characters."""
    if isinstance(value, list | tuple):
        items = ("[…]" if isinstance(each, list | tuple) else preview(each) for each in value[:4])
        return f"[{', '.join(items)}{', …' * (len(value) > 4)}]"
    if isinstance(value, str):
        text = "".join(each if each.isprintable() else "?" for each in value[:40])
        return f'"{text}{"…" * (len(value) > 40)}"'
    if isinstance(value, int) and abs(value) > 1e15:
        return "a huge number"
    return json.dumps(value) if isinstance(value, int | float | None) else "{…}"


def unknown(what: str, written: object, word: str, valid: Collection[str]) -> PartError:
    hint = wording.suggestion(word, valid).rstrip(".")
    return PartError(f"there is no {what} {preview(written)}. {hint}")


def number(value: Any, what: str, low: float = -LONGEST, high: float = LONGEST) -> float:
    with suppress(TypeError, ValueError, OverflowError):
        if not isinstance(value, bool) and low <= float(value) <= high:
            return float(value)
    span = f"{wording.number(low)} to {wording.number(high)}"
    raise PartError(f"{what} must be a number from {span}, not {preview(value)}")


def vector(value: object, what: str, width: int = 3, least: float = -LONGEST) -> Floats:
    if isinstance(value, dict) and set(value) == set("xyz"[:width]):
        value = [value[axis] for axis in "xyz"[:width]]
    if not isinstance(value, list | tuple) or len(value) != width:
        raise PartError(f"{what} must be a list of {width} numbers, not {preview(value)}")
    return np.array([number(each, f"each of {what}", least) for each in value])


def read_list(value: object, what: str, least: int = 1, most: int = _MOST_POINTS) -> list[Any]:
    if not isinstance(value, list | tuple) or not least <= len(value) <= most:
        raise PartError(f"{what} must be a list of {least} to {most} items, not {preview(value)}")
    return list(value)
