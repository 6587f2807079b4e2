"""A brief: passages that a model can quote, and the numbers in them with their units."""

import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from sceneproof.basics.quantities import ANGLE, LENGTH, SPEED, TIME, VOLUME
from sceneproof.geometry.tolerances import ROUNDOFF, SLACK

PassageRole = Literal["authoritative", "illustrative", "question"]
PassageForm = Literal["sentence", "heading", "row", "picture"]
_LOOKALIKES = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014\u2212", "''\"\"---", "*`")
_UNITS = {
    unit: (dimension.name, factor)
    for dimension in (LENGTH, ANGLE, TIME, SPEED, VOLUME)
    for unit, factor in dimension.units.items()
} | {"minute": (TIME.name, 60.0), "hour": (TIME.name, 3600.0), "hours": (TIME.name, 3600.0)}
_UNITS |= {"%": ("other", 0.01), "percent": ("other", 0.01)}
_UNITS |= dict.fromkeys(
    ("kg", "g", "t", "lb", "n", "kn", "w", "kw", "v", "bar", "rpm", "hz", "fps", "°c", "m²"),
    ("other", 1.0),
)
_COUNTING = "zero one two three four five six seven eight nine ten eleven twelve"
_WORDS: dict[str, float] = {word: value for value, word in enumerate(_COUNTING.split())}
_WORDS |= {"twenty": 20, "both": 2, "once": 1, "twice": 2, "half": 0.5, "dozen": 12}
_FIGURE = re.compile(
    r"(?:(?<![a-z\d_.])(?<![a-z]-)|(?<=[\dm]x))"
    r"(?P<number>(?:(?<![\w/+])-)?(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)(?:\.\d+)?|(?:\d+ )?\d+/[1-9]\d*"
    r"|\d+,\d+(?![,.]?\d|\))|\d*\.\d+|\d+)"
    rf"|(?:{'|'.join(_WORDS)})\b)"
    rf"(?:\)?[ -]?(?P<unit>{'|'.join(map(re.escape, sorted(_UNITS, key=len, reverse=True)))})"
    r"(?![a-wyz²³]))?"
)
_JOINED = re.compile(r"\s*(x|×|by|to|and|or|,|-|±|\+/-)\s*")
_NOT_INCHES = re.compile(
    r" (?!(x|by|to|and|or|of|in|from|apart|above|below|clear|wide|high|tall|deep|long|thick"
    r"|across|square|diameter|within)\b)[a-z]"
)
"""What follows the "in" of "6 in the room"."""
_DEFAULT_UNIT = re.compile(
    r"\b(?:dimensions|lengths|sizes|coordinates|units|work)(?: are)?(?: given)?(?: in|:) (\w+)"
)
_TOLERANCE = re.compile(
    r"±|\+/-|\+-|within|toleran|accura|give or take|plus or minus|more than|at most|exceed|, to $"
    r"|(?:true|good|correct|exact|level|nearest) (?:to )?$"
)
_LEAST = re.compile(r"(at least|no less than|not less than|minimum( of)?:?|min\.?:?|≥|>=) ?$")
_MOST = re.compile(r"(at most|no more than|not more than|maximum( of)?:?|max\.?:?|≤|<=) ?$")
_ASPECTS = {
    "wide": "width", "high": "height", "tall": "height", "deep": "depth", "long": "length",
    "thick": "thickness", "across": "diameter",
}  # fmt: skip
_NOUNS = "|".join(sorted(set(_ASPECTS.values())))


@dataclass(frozen=True)
class BriefPassage:
    id: str
    source: str
    place: str
    """Like `brief.md:7`."""
    role: PassageRole
    form: PassageForm
    text: str
    """For a picture, its number and its file's hash."""
    row: tuple[str, int] | None = None
    """For a row of a table, its sheet and its number."""


@dataclass(frozen=True)
class BriefSource:
    name: str
    path: Path
    role: PassageRole
    note: str | None = None
    columns: tuple[str, ...] = ()
    """The headers, if it is a table."""


@dataclass
class Brief:
    sources: list[BriefSource] = field(default_factory=list)
    passages: list[BriefPassage] = field(default_factory=list)
    images: list[bytes] = field(default_factory=list)
    """One for each passage that is a picture, in their order."""

    def add(
        self,
        source: str,
        place: str,
        role: PassageRole,
        form: PassageForm,
        text: str,
        row: tuple[str, int] | None = None,
    ) -> None:
        name = f"P{len(self.passages) + 1}"
        self.passages.append(BriefPassage(name, source, place, role, form, text, row))

    @cached_property
    def by_id(self) -> dict[str, BriefPassage]:
        return {passage.id: passage for passage in self.passages}


def plain(text: str) -> str:
    """The text without case, emphasis or typographic variants, which a fair quote may change."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_LOOKALIKES).split()).lower()


def locate(quote: str, text: str) -> tuple[int, int] | None:
    """Where the quote is in `plain(text)`. It may not begin or end inside a word or a number."""
    words = plain(quote).rstrip(".")
    if not re.search(r"\w", words):
        return None
    before = r"(?<![0-9a-z])(?<!\d[.,])" + (r"(?<![-.])" if words[0].isdigit() else "")
    found = re.search(rf"{before}{re.escape(words)}(?![0-9a-z]|[.,]\d)", plain(text))
    return found.span() if found else None


@dataclass(frozen=True)
class WrittenNumber:
    written: str
    span: tuple[int, int]
    """In the `plain` text."""
    amount: float
    """As written."""
    value: float
    """In metres, degrees, seconds or m³, if it has such a unit."""
    dimension: str | None
    """None without a unit."""
    may_be_tolerance: bool
    only_tolerance: bool
    bound: str | None
    """min or max."""
    aspect: str | None
    """Such as width."""

    def gives(self, value: float, dimension: str | None, bare_length: float = 1.0) -> bool:
        """Whether it states that value. `bare_length` is the metres in a length with no unit."""
        if dimension is None:
            measured = self.dimension not in (None, "other", VOLUME.name)
            return same(value, self.value) or (not measured and same(value, self.amount))
        if self.dimension is None:
            return same(value, self.amount * (bare_length if dimension == LENGTH.name else 1.0))
        return self.dimension == dimension and same(value, self.value)


def same(first: float, second: float) -> bool:
    return math.isclose(first, second, rel_tol=SLACK, abs_tol=ROUNDOFF)


def bare_length(texts: Iterable[str]) -> float:
    """The metres in a length with no unit, from a line like "All dimensions in mm"."""
    units = (found for text in texts for found in _DEFAULT_UNIT.findall(plain(text)))
    return next((LENGTH.units[unit] for unit in units if unit in LENGTH.units), 1.0)


def figures(text: str) -> list[WrittenNumber]:
    text = plain(text)
    found = list(_FIGURE.finditer(text))
    read: list[WrittenNumber] = []
    unit = None
    # Backwards, since in "300 × 160 mm" the last unit serves for all.
    for index, match in reversed(list(enumerate(found))):
        before = text[found[index - 1].end() if index else 0 : match.start()]
        after = text[match.end() : found[index + 1].start() if found[index + 1 :] else None]
        own = None if match["unit"] == "in" and _NOT_INCHES.match(after) else match["unit"]
        unit = own or (unit if _JOINED.fullmatch(after) else None)
        dimension, factor = _UNITS[unit] if unit else (None, 1.0)
        amount, clause = _amount(match["number"]), before.rpartition(";")[2]
        figure = WrittenNumber(
            f"{match['number']} {unit or ''}".strip(),
            match.span(),
            amount,
            amount * factor,
            dimension,
            bool(_TOLERANCE.search(clause[-40:])) or after.startswith(" tolerance"),
            bool(re.search(r"(±|\+/-|tolerance( of| is|:)?) ?$", clause)),
            "min" if _LEAST.search(clause) else "max" if _MOST.search(clause) else None,
            _aspect(clause, after),
        )
        read.append(figure)
    return read[::-1]


def _amount(number: str) -> float:
    if number.lstrip("-") in _WORDS:
        return _WORDS[number.lstrip("-")]
    if fraction := re.fullmatch(r"(-?)(?:(\d+) )?(\d+)/(\d+)", number):
        amount = float(fraction[2] or 0) + float(fraction[3]) / float(fraction[4])
        return -amount if fraction[1] else amount
    grouped = re.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?", number)
    return float(number.replace(",", "" if grouped else "."))


def _aspect(before: str, after: str) -> str | None:
    if following := re.match(rf" (?:({'|'.join(_ASPECTS)})|(?:in )?({_NOUNS}))\b(?!:)", after):
        return following[2] or _ASPECTS[following[1]]
    named = re.findall(rf"\b({_NOUNS})\b", before)
    return named[-1] if named else None
