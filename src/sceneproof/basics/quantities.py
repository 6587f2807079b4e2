"""Numbers with units, read as metres, degrees and seconds."""

import math
import re
from dataclasses import dataclass

from sceneproof.basics import wording

_NUMBER = re.compile(r"([+-]?(?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d++)?)\s*+(\D*|[a-zA-Z]+\^?3)")


@dataclass(frozen=True)
class Dimension:
    name: str
    example: str
    units: dict[str, float]

    def read(self, value: object) -> float:
        """A bare number, or text with a unit. Raises ValueError, with the fix, for all else."""
        if isinstance(value, str):
            value = self._parse(value)
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise ValueError(f"must be {self.name}, like {self.example}")
        if not abs(value) < 1e15:
            raise ValueError(f"must be a finite number, not {str(value)[:20]}")
        return float(value)

    def _parse(self, text: str) -> float:
        found = _NUMBER.fullmatch(text.strip().replace("−", "-"))
        if found is None:
            hint = " Write decimals with a point, and no thousands mark." if "," in text else ""
            raise ValueError(f'must be {self.name}, like {self.example}, not "{text}".{hint}')
        amount, unit = float(found[1]), found[2].strip()
        if unit.isupper() or len(unit) > 2:  # As in a header in capitals. Mm is not mm.
            unit = unit.lower() if unit.lower() in self.units else unit
        if unit and unit not in self.units:
            hint = wording.suggestion(unit, self.units) if len(unit) > 2 else ""
            valid = wording.listing(list(self.units)[:6], most=6, joiner="or")
            raise ValueError(
                f'has "{unit}", which is no unit of {self.name}. {hint or f"Use {valid}."}'
            )
        return float(f"{amount * self.units.get(unit, 1.0):.15g}")


def _units(*groups: tuple[float, str]) -> dict[str, float]:
    """Every spelling with its factor. Each unit's short name comes first, for messages."""
    spellings = [(names.split(), factor) for factor, names in groups]
    return {names[0]: factor for names, factor in spellings} | {
        name: factor for names, factor in spellings for name in names
    }


LENGTH = Dimension(
    "a length",
    "0.3 or 300 mm",
    _units(
        (1.0, "m metre metres meter meters"),
        (0.01, "cm centimetre centimetres centimeter centimeters"),
        (0.001, "mm millimetre millimetres millimeter millimeters"),
        (0.0254, 'in inch inches "'),
        (0.3048, "ft foot feet '"),
        (1000.0, "km"),
        (1e-6, "um µm μm"),
        (0.9144, "yd"),
    ),
)
ANGLE = Dimension(
    "an angle",
    "30 or 0.5 rad",
    _units(
        (1.0, "deg ° degree degrees"),
        (180 / math.pi, "rad radian radians"),
        (360.0, "turn turns rev"),
    ),
)
TIME = Dimension(
    "a time",
    "2.5 or 250 ms",
    _units((1.0, "s sec second seconds"), (0.001, "ms"), (60.0, "min minutes"), (3600.0, "h")),
)
VOLUME = Dimension(
    "a volume",
    "2.5 or 2000 L",
    _units(
        (1.0, "m³ m3 m^3"),
        (0.001, "L l litre litres liter liters dm³ dm3"),
        (0.1, "hL hl"),
        (1e-6, "mL ml cm³ cm3"),
        (0.028316846592, "ft³ ft3"),
    ),
)
SPEED = Dimension(
    "a speed",
    "1.5 or 250 mm/s",
    _units(
        (1.0, "m/s"),
        (0.001, "mm/s"),
        (1 / 60, "m/min"),
        (1 / 3.6, "km/h"),
        (0.3048, "ft/s"),
        (0.44704, "mph"),
        (0.01, "cm/s"),
        (0.0254, "in/s"),
        (0.00508, "ft/min"),
    ),
)
MASS = Dimension(
    "a mass",
    "25 or 500 g",
    _units(
        (1.0, "kg kilogram kilograms"),
        (0.001, "g gram grams"),
        (1000.0, "t tonne tonnes"),
        (0.45359237, "lb lbs pound pounds"),
        (0.028349523125, "oz"),
    ),
)
