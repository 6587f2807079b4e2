"""A line's size as people write it, and the outer widths that meet it."""

import re
from dataclasses import dataclass
from fractions import Fraction

from sceneproof.basics.quantities import LENGTH
from sceneproof.checks.parameters import MILLIMETRE

_OUTSIDE = {
    6: 10.3, 8: 13.7, 10: 17.2, 15: 21.3, 20: 26.9, 25: 33.7, 32: 42.4, 40: 48.3, 50: 60.3,
    65: 76.1, 80: 88.9, 90: 101.6, 100: 114.3, 125: 141.3, 150: 168.3, 200: 219.1, 250: 273.1,
    300: 323.9,
}  # fmt: skip
"""By DN, the outer diameter of steel pipe in millimetres. Larger pipe is 25.4 mm for each 25."""
_DN_OF_INCHES = {0.125: 6, 0.25: 8, 0.375: 10, 0.5: 15, 0.75: 20, 1.25: 32, 1.5: 40, 2.5: 65, 3: 80}
_DN_PER_INCH, _INCH = 25, 25.4
_MARGIN = 0.02
_METRES_BELOW, _MILLIMETRES_FROM = 0.5, 15
"""A bare number between these may be inches."""
_INCHES = ("nps", '"', "″", "in", "inch", "inches")
_NUMBER = r"(\d+[ -]\d/[248]|\d/[248]|\d+(?:[.,]\d+)?)"
_SIZE = re.compile(rf"(dn|nps|[ø⌀])? ?{_NUMBER}(?: ?[x×] ?{_NUMBER})? ?([a-z\"″]*)")
_THOUSANDS = re.compile(r"(?<![\d.,])[1-9][.,]\d{3}\b")
_FRACTIONS = str.maketrans({"½": " 1/2", "¼": " 1/4", "¾": " 3/4"})


@dataclass(frozen=True)
class LineSize:
    text: str
    ranges: tuple[tuple[float, float], ...]
    """The least and greatest width, in metres. A duct has a second range, for its height."""

    def fits(self, section: tuple[float, float]) -> bool:
        return all(
            low * (1 - _MARGIN) <= width <= high * (1 + _MARGIN)
            for (low, high), width in zip(self.ranges, section, strict=False)
        )


def read_size(text: str, unit: str = "") -> LineSize:
    """`unit` is the column's. Raises ValueError."""
    found = _SIZE.fullmatch(" ".join(text.lower().translate(_FRACTIONS).split()))
    fault = f'must be like DN 50, 2", 63.5 mm or 400 x 200 mm, not "{text}"'
    if not found:
        raise ValueError(fault)
    numbers = [_number(each) for each in found.group(2, 3) if each]
    unit = found[1] if found[1] in ("dn", "nps") else found[4] or unit.lower()
    if unit in ("", "mm", "dn") and _THOUSANDS.search(text):
        raise ValueError(f'"{text}" is unclear. Write it with no thousands mark')
    first, is_round = numbers[0], len(numbers) == 1
    if not min(numbers) or (not unit and _METRES_BELOW <= first < _MILLIMETRES_FROM):
        raise ValueError(fault)
    if is_round and unit in _INCHES:
        nominal = _DN_OF_INCHES.get(first, first * _DN_PER_INCH)
        return _nominal(text, nominal, min(nominal, first * _INCH))
    if is_round and (unit == "dn" or (not unit and first in _OUTSIDE)):
        return _nominal(text, first, first)
    unit = unit or ("m" if first < _METRES_BELOW else "mm")
    widths = sorted((LENGTH.read(f"{each} {unit}") for each in numbers), reverse=True)
    return LineSize(text, tuple((each, each) for each in widths))


def _number(text: str) -> float:
    return float(sum(Fraction(each) for each in re.split("[ -]", text.replace(",", "."))))


def _nominal(text: str, nominal: float, least: float) -> LineSize:
    """A model may draw a pipe at its nominal size, at its real outside, or between."""
    outside = _OUTSIDE.get(round(nominal), nominal * _INCH / _DN_PER_INCH)
    return LineSize(text, ((least * MILLIMETRE, outside * MILLIMETRE),))
