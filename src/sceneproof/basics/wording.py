"""Numbers and names as a message gives them."""

import difflib
import math
from collections.abc import Iterable, Sequence

AXES = "xyz"
_INSTALL = 'Sceneproof\'s folder, run: pip install ".[{}]"'


def number(value: float, digits: int = 4) -> str:
    """`value` to so many significant digits, without exponent or trailing zeros."""
    if not math.isfinite(value):
        return str(value)
    if abs(value) < 1e-9:
        return "0"
    if abs(value) >= 1e12:
        return f"{value:.{digits}g}"
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value))))
    text = f"{value:.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def length(metres: float) -> str:
    """`60 mm` under a metre, `1.25 m` from there on."""
    millimetres = round(metres * 1000, 4)
    return f"{number(millimetres)} mm" if abs(millimetres) < 1000 else f"{_metres(metres, 5)} m"


def _metres(value: float, digits: int) -> str:
    """To the millimetre at least, since a coordinate on a map has seven digits before that."""
    is_long = 10 <= abs(value) < 1e9
    return number(value, max(digits, 4 + math.floor(math.log10(abs(value)))) if is_long else digits)


def volume(cubic_metres: float) -> str:
    """`250 L` under ten cubic metres, `12.5 m³` from there on."""
    return (
        f"{number(cubic_metres * 1000)} L" if cubic_metres < 10 else f"{number(cubic_metres, 5)} m³"
    )


def seconds(value: float) -> str:
    return f"{number(round(value, 6), 5)} s"


def degrees(value: float) -> str:
    return f"{number(round(value, 3), 5)}°"


def percent(share: float) -> str:
    """Never `0%` or `100%` for what is not exactly so."""
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "under 0.1%" if share < 0.5 else "over 99.9%"
    return f"{number(round(100 * share, 1))}%"


def point(metres: Iterable[float]) -> str:
    """`(0.5, 0, 0.03) m`."""
    return f"({', '.join(_metres(round(value, 5), 6) for value in metres)}) m"


def size(metres: Iterable[float | None]) -> str:
    """`0.3 × 0.16 × any m`."""
    sides = ("any" if side is None else number(round(side, 6), 5) for side in metres)
    return f"{' × '.join(sides)} m"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """`1 mesh`, `1,200 meshes`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listing(names: Sequence[str], most: int = 3, joiner: str = "and") -> str:
    """`a, b, c and 12 more`."""
    if len(names) > most:
        return f"{', '.join(names[:most])} and {len(names) - most:,} more"
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} {joiner} {names[-1]}"


def storable(text: str) -> str:
    """Escape lone surrogates, which stand for bytes that were not text, and which JSON refuses."""
    return text.encode(errors="backslashreplace").decode()


def short_hash(digest: str) -> str:
    return digest.rpartition(":")[2][:12]


def needs_extra(what: str, extra: str) -> str:
    return f"{what} needs the {extra} extra. In {_INSTALL.format(extra)}"


def without_extra(done: str, extra: str, cause: object) -> str:
    """For a finding: it continues a sentence that starts with the subject."""
    return f"cannot be {done} without the {extra} extra ({cause}); in {_INSTALL.format(extra)}"


def closest(name: str, options: Iterable[str], most: int = 1, cutoff: float = 0.6) -> list[str]:
    """The options that look most like `name`, whatever their letter case."""
    by_lower = {option.lower(): option for option in options}
    return [
        by_lower[hit] for hit in difflib.get_close_matches(name.lower(), by_lower, most, cutoff)
    ]


def suggestion(name: str, options: Iterable[str]) -> str:
    """`Did you mean "clearance"?`, or the valid names when none is near."""
    valid = list(options)
    if near := closest(name, valid):
        return f'Did you mean "{near[0]}"?'
    return f"Valid names: {listing(sorted(valid), most=60)}." if valid else ""
