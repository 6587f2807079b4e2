"""A JSON object read key by key. A key that nothing reads is a mistake."""

import json
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from sceneproof.basics import wording
from sceneproof.builder.assets.parts.limits import LONGEST, MOST_POINTS, SHORTEST, Mistake
from sceneproof.builder.assets.parts.vocabulary import KEY_SYNONYMS, plain
from sceneproof.geometry.arrays import Floats


class Fields:
    def __init__(self, written: object, what: str, synonyms: Mapping[str, str] = KEY_SYNONYMS):
        if not isinstance(written, dict):
            raise Mistake(f"{what} must be an object like {{…}}, not {shown(written)}")
        self._values: dict[str, Any] = {}
        self._spelling: dict[str, str] = {}
        self._synonyms = synonyms
        self._known: set[str] = set()
        self._read: set[str] = set()
        for word, value in written.items():
            key = synonyms.get(plain(str(word)), plain(str(word)))
            if value is not None:
                if key in self._values:
                    raise Mistake(f"{self.said(key)} and {shown(word)} mean the same. Keep one")
                self._values[key], self._spelling[key] = value, str(word)

    def __contains__(self, key: str) -> bool:
        self._known.add(key)
        return key in self._values

    def said(self, key: str) -> str:
        """The key as it was written, in quotes."""
        return shown(self._spelling.get(key, key))

    def peek(self, key: str) -> Any:
        return self._values.get(key)

    def take(self, key: str, default: Any = None) -> Any:
        self._read.add(key)
        return self._values[key] if key in self else default

    def alias(self, key: str, *others: str) -> None:
        """Take other keys to mean this one, where it is absent."""
        for other in others:
            if other in self._values and key not in self._values:
                self._values[key] = self._values.pop(other)
                self._spelling[key] = self._spelling.pop(other)

    def apart(self, key: str, *others: str) -> None:
        for other in others:
            if key in self._values and other in self._values:
                raise Mistake(f"{self.said(key)} and {self.said(other)} conflict. Keep one")

    def number(self, key: str, default: float | None, low: float, high: float) -> float:
        """Required if there is no default."""
        if key in self:
            return number(self.take(key), self.said(key), low, high)
        if default is None:
            raise Mistake(f'it needs "{key}"')
        return default

    def length(self, key: str, default: float | None = None, least: float = SHORTEST) -> float:
        return self.number(key, default, least, LONGEST)

    def count(self, key: str, default: int | None, low: int, high: int) -> int:
        value = self.number(key, default, low, high)
        if value != int(value):
            raise Mistake(f"{self.said(key)} must be a whole number, not {value}")
        return int(value)

    def flag(self, key: str, default: bool = False) -> bool:
        value = self.take(key, default)
        if not isinstance(value, int) or value not in (0, 1):
            raise Mistake(f"{self.said(key)} must be true or false, not {shown(value)}")
        return bool(value)

    def choice(self, key: str, options: Collection[str], default: str) -> str:
        value = self.take(key, default)
        word = value.strip().lower().lstrip("+") if isinstance(value, str) else None
        if word is None or word not in options:
            valid = wording.listing(list(options), 40, "or")
            raise Mistake(f"{self.said(key)} must be {valid}, not {shown(value)}")
        return word

    def vector(self, key: str, width: int = 3) -> Floats:
        """Zero if it is absent."""
        return vector(self.take(key, [0] * width), self.said(key), width)

    def sizes(self, key: str, width: int = 3, least: float = SHORTEST) -> Floats:
        """One number stands for all."""
        value = self.take(key)
        values = value if isinstance(value, list | tuple | dict) else [value] * width
        return vector(values, self.said(key), width, least)

    def finish(self, what: str) -> None:
        for key in self._values:
            if key in self._read:
                continue
            valid = self._known - {key}
            words = [*valid, *(word for word, meant in self._synonyms.items() if meant in valid)]
            near = wording.closest(key, sorted(words), cutoff=0.75)
            hint = f'Did you mean "{near[0]}"? ' if near else ""
            raise Mistake(
                f"{self.said(key)} means nothing on {what}. {hint}"
                f"It takes {', '.join(sorted(valid))}"
            )


def shown(value: object) -> str:
    """Briefly, and with no control characters."""
    if isinstance(value, list | tuple):
        items = ("[…]" if isinstance(each, list | tuple) else shown(each) for each in value[:4])
        return f"[{', '.join(items)}{', …' * (len(value) > 4)}]"
    if isinstance(value, str):
        text = "".join(each if each.isprintable() else "?" for each in value[:40])
        return f'"{text}{"…" * (len(value) > 40)}"'
    if isinstance(value, int) and abs(value) > 1e15:
        return "a huge number"
    return json.dumps(value) if isinstance(value, int | float | None) else "{…}"


def number(value: Any, what: str, low: float = -LONGEST, high: float = LONGEST) -> float:
    try:
        if not isinstance(value, bool) and low <= float(value) <= high:
            return float(value)
    except (TypeError, ValueError, OverflowError):
        pass
    span = f"{wording.number(low)} to {wording.number(high)}"
    raise Mistake(f"{what} must be a number from {span}, not {shown(value)}")


def vector(value: object, what: str, width: int = 3, least: float = -LONGEST) -> Floats:
    if isinstance(value, dict) and set(value) == set("xyz"[:width]):
        value = [value[axis] for axis in "xyz"[:width]]
    if not isinstance(value, list | tuple) or len(value) != width:
        raise Mistake(f"{what} must be a list of {width} numbers, not {shown(value)}")
    return np.array([number(each, f"each of {what}", least) for each in value])


def listed(value: object, what: str, least: int = 1, most: int = MOST_POINTS) -> list[Any]:
    if not isinstance(value, list | tuple) or not least <= len(value) <= most:
        raise Mistake(f"{what} must be a list of {least} to {most} items, not {shown(value)}")
    return list(value)
