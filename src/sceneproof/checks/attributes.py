"""Values of attributes, as a contract writes them and as prims have them, and their check."""

import json
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Annotated, Any, Self, TypeAlias

from pxr import Gf, Sdf, Usd
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StrictBool,
    WithJsonSchema,
    model_validator,
)

from sceneproof.basics import wording
from sceneproof.basics.statuses import Status
from sceneproof.basics.tables import cleaned
from sceneproof.checks.base import Check
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Curve, Measurement, failed, undecided, worst_of
from sceneproof.checks.parameters import Number, Padded, Text, Written
from sceneproof.geometry.motion.timeline import Span, merge
from sceneproof.geometry.tolerances import NEGLIGIBLE_SHARE
from sceneproof.scene.clock import Clock
from sceneproof.scene.reading.signals import Signal
from sceneproof.scene.selection import Selection, Subject

Plain: TypeAlias = "bool | int | float | str | tuple[Plain, ...] | None"
_FLOAT_ROUNDING = 2.5e-7
"""Relative. A float attribute does not hold 0.9 exactly."""
_INNER_SHARES = (0.381966, 0.707107)
"""Where to sample between two keys so that an interpolated value is no round number."""
_ZERO_IS_UNSET = ("physics:mass", "physics:density")
"""UsdPhysics reads a 0 in these as "work it out from the others"."""


class PrimCheck(Check):
    """A check of one attribute of each subject, which needs no geometry."""

    continuous, reads = True, "prims"

    name: Text
    """The attribute or relationship, with its namespace."""

    def validate_parameters(self) -> None:
        if self.hidden is not None:
            raise ValueError(f"`{self.kind}` reads hidden prims like any other; leave out `hidden`")

    def choose(self, expression: str, job: Job, geometry: bool | None = None) -> Selection:
        """A group of other matches need not have the attribute, but if it does it is a subject."""
        selection = super().choose(expression, job, geometry)
        nodes, chosen = job.scene.layout.nodes, {each.path for each in selection.subjects}
        groups = (nodes.get(path) for path in sorted(selection.groups - chosen))
        more = [Subject.of(x, job.scene) for x in groups if x and self.name in x.names]
        return replace(selection, subjects=[*more, *selection.subjects])


def plain(value: Any) -> Plain:
    """A USD value as plain Python."""
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, Sdf.AssetPath):
        return str(value.path)
    if isinstance(value, Sdf.TimeCode):
        return float(value)
    if isinstance(value, Gf.Quatd | Gf.Quatf | Gf.Quath):
        return (value.GetReal(), *value.GetImaginary())
    try:
        return tuple(plain(each) for each in value)
    except TypeError:
        return str(value)


def _written(value: Any) -> Plain:
    if isinstance(value, list):
        return tuple(_written(each) for each in value)
    if not isinstance(value, bool | int | float | str):
        raise ValueError("must be text, a number, true, false or a list of them")
    if is_blank(value):
        raise ValueError("is empty or not a number, which counts as no value and never matches")
    return str(value) if isinstance(value, Padded) else value


Value = Annotated[
    Any,
    BeforeValidator(_written),
    WithJsonSchema({"type": ["string", "number", "boolean", "array"]}),
]


def same(value: Plain, wanted: Plain) -> bool:
    if value is None or wanted is None:
        return False
    if isinstance(value, tuple) or isinstance(wanted, tuple):
        if not (isinstance(value, tuple) and isinstance(wanted, tuple)):
            return False
        return len(value) == len(wanted) and all(map(same, value, wanted))
    if isinstance(value, str) or isinstance(wanted, str):
        # YAML reads the tag 101 as a number, and JSON can give a map only text keys.
        return text_of(value) == text_of(wanted)
    if float(value).is_integer() and float(wanted).is_integer():
        return value == wanted
    return math.isclose(value, wanted, rel_tol=_FLOAT_ROUNDING, abs_tol=NEGLIGIBLE_SHARE)


def text_of(value: Plain) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        # A serial number that is stored as a double keeps all its digits.
        return f"{value:.0f}" if value.is_integer() and abs(value) < 1e15 else f"{value:.7g}"
    if isinstance(value, tuple):
        return f"[{', '.join(map(shown, value))}]"
    # macOS saves an accent as a character of its own.
    return unicodedata.normalize("NFC", str(value))


def shown(value: Plain) -> str:
    """The value as a message quotes it."""
    if value is None:
        return "no value"
    text = text_of(value)
    text = text if len(text) <= 80 else f"{text[:80]}…"
    return json.dumps(text, ensure_ascii=False) if isinstance(value, str) else text


def any_of(values: Iterable[Plain]) -> str:
    return wording.listing([shown(value) for value in values], most=6, joiner="or")


def is_blank(value: Plain) -> bool:
    """Empty text, NaN and an empty array are no values, and neither is an array that holds one."""
    if isinstance(value, tuple):
        return not value or any(map(is_blank, value))
    if isinstance(value, str):
        return not cleaned(value).strip()
    return value is None or (isinstance(value, float) and math.isnan(value))


class _AttributeValues(Signal):
    """Plain values, and None in place of what is no value."""

    def at(self, time: float, before: bool = False) -> Plain:
        value = plain(super().at(time, before))
        is_unset = value == 0 and self.attribute.GetName() in _ZERO_IS_UNSET
        return None if is_unset or is_blank(value) else value


class _RelationshipTargets(Signal):
    """A relationship's one target as text, or several as a list."""

    def __init__(self, targets: list[Sdf.Path], clock: Clock) -> None:
        super().__init__(Usd.Attribute(), clock)
        self._targets = tuple(map(str, targets))

    def at(self, time: float, before: bool = False) -> Plain:
        return self._targets[0] if len(self._targets) == 1 else self._targets


def signal_of(subject: Subject, name: str, job: Job) -> Signal | None:
    """None unless the prim has an authored value. A schema's fallback is none."""
    if relationship := subject.prim.GetRelationship(name):
        targets = relationship.GetForwardedTargets()
        is_sound = targets and not _dangling(relationship)
        return _RelationshipTargets(targets, job.scene.clock) if is_sound else None
    attribute = subject.prim.GetAttribute(name)
    if not attribute or not attribute.HasAuthoredValue():
        return None
    signal = _AttributeValues(attribute, job.scene.clock)
    job.saw_keys(signal.keys)
    return signal if len(signal.keys) or signal.at(0.0) is not None else None


def _dangling(relationship: Usd.Relationship) -> list[str]:
    stage = relationship.GetStage()
    prims = ((x, stage.GetPrimAtPath(x.GetPrimPath())) for x in relationship.GetForwardedTargets())
    return [str(path) for path, prim in prims if not (prim and prim.IsActive())]


def inner_times(span: Span) -> list[float]:
    return [span.start + share * (span.end - span.start) for share in _INNER_SHARES]


def lacks(subject: Subject, name: str) -> str:
    """The message for a subject that lacks the attribute."""
    if relationship := subject.prim.GetRelationship(name):
        if lost := _dangling(relationship):
            return f"has {name} pointing at {lost[0]}, which is not in the scene"
        return f"has no target for {name}"
    if attribute := subject.prim.GetAttribute(name):
        if (value := plain(attribute.Get(Usd.TimeCode.EarliestTime()))) is None:
            return f"has no value for {name}"
        if attribute.HasAuthoredValue() and name in _ZERO_IS_UNSET and value == 0:
            return f"has no value for {name}: to UsdPhysics 0 means unset; author the real one"
        if attribute.HasAuthoredValue():
            return f"has no value for {name}: {shown(value)} counts as none"
        return f"has no value for {name}, only the schema's fallback of {shown(value)}; author one"
    authored = subject.prim.GetAuthoredPropertyNames()
    near = wording.closest(name, authored) or [n for n in authored if n.endswith(f":{name}")]
    return f"has no attribute {name}" + (f"; the nearest is {near[0]}" if near else "")


def no_attribute(subject: Subject, name: str) -> Measurement:
    return failed(subject.path, "no-attribute", lacks(subject, name))


def values_of(signal: Signal, whole: Span) -> Iterator[tuple[float, Plain]]:
    """Every value that matters: at each key, just before it, and between."""
    for span in whole.split(signal.keys):
        yield span.start, plain(signal.at(span.start))
        if len(signal.keys) and not span.is_moment:
            yield span.end, plain(signal.at(span.end, before=span.open))
            between = inner_times(span)[0]
            yield between, plain(signal.at(between))


def _identity(value: Plain) -> Plain:
    """A key under which the number 101 and the text "101" are equal, as they are to `equals`."""
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        return str(int(value))
    return cleaned(text_of(value)).strip() if isinstance(value, str) else value


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"is not a regular expression: {error}") from error
    return pattern


class Condition(Written):
    """What a value must be."""

    equals: Value = None
    """The one value allowed."""
    min: Number | None = None
    """In the attribute's own units. It holds for each element of an array."""
    max: Number | None = None
    """Like `min`."""
    one_of: Annotated[list[Value], Field(min_length=1)] | None = None
    """The values allowed."""
    matches: Annotated[str, AfterValidator(_compiles)] | None = None
    """A regular expression for the whole value."""

    @model_validator(mode="after")
    def _is_ordered(self) -> Self:
        if isinstance(self.min, float) and isinstance(self.max, float) and self.min > self.max:
            raise ValueError("`min` is above `max`")
        return self

    @property
    def has_limits(self) -> bool:
        return self.min is not None or self.max is not None

    def terms(self) -> list[str]:
        terms = (
            self.equals is not None and shown(self.equals),
            self.min is not None and f"at least {text_of(self.min)}",
            self.max is not None and f"at most {text_of(self.max)}",
            self.one_of is not None and any_of(self.one_of),
            self.matches is not None and f"matching {self.matches}",
        )
        return [term for term in terms if isinstance(term, str)]

    def allows(self, value: Plain) -> bool:
        return (
            value is not None
            and (self.equals is None or same(value, self.equals))
            and (self.one_of is None or any(same(value, option) for option in self.one_of))
            and (self.matches is None or bool(re.fullmatch(self.matches, text_of(value))))
            and (not self.has_limits or self.excess(value)[0] <= 0)
        )

    def excess(self, value: Plain) -> tuple[float, float | None]:
        """How far past `min` or `max` the value is, or its worst element; and that number."""
        if isinstance(value, tuple) and value:
            return max(map(self.excess, value), key=lambda found: found[0])
        if not isinstance(value, int | float) or not math.isfinite(value):
            return math.inf, None
        limits = [(sign, b) for sign, b in ((-1, self.min), (1, self.max)) if b is not None]
        return max(0.0 if same(value, b) else sign * (value - b) for sign, b in limits), value


class Attribute(Condition, PrimCheck):
    """Every subject has the attribute, and its value complies at all times.

    Values are in the attribute's own units. Whole numbers are compared exactly and others to single
    precision, so give a `half` a `min` and a `max`. Put text like `"1.10"` in quotes.

    A schema's fallback, empty text, NaN and a mass or density of 0 are no values. A relationship's
    value is its target's path, or the list of them.
    """

    kind, measures = "attribute", "with `min` or `max`, the value nearest to or furthest past them"
    example = "select: /World/Pump_*, name: tag, unique: true"

    unique: StrictBool = False
    """No two subjects have the same value."""

    def sentence(self) -> str:
        return f"{self.select} has {self.name}" + (f": {w}" if (w := self.wanted()) else "")

    def wanted(self) -> str | None:
        return " and ".join(self.terms() + ["unique"] * self.unique) or None

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Measurement]:
        signals = {subject.path: signal_of(subject, self.name, job) for subject in subjects}
        present = {name: signal for name, signal in signals.items() if signal}
        repeats = self._repeats(present, job) if self.unique else {}
        for subject in subjects:
            if subject.path not in present:
                yield no_attribute(subject, self.name)
                continue
            values = values_of(present[subject.path], job.span)
            worst = worst_of(self._measure_value(subject.path, *each, job) for each in values)
            if worst.holds:
                yield repeats.get(subject.path, worst)
            else:
                yield replace(worst, curve=self._curve(present[subject.path], job))

    def _curve(self, signal: Signal, job: Job) -> Curve | None:
        if not len(signal.keys) or (self.min is None and self.max is None):
            return None

        def value(time: float) -> float | None:
            return self.excess(plain(signal.at(time)))[1]

        return Curve(self.name, "", value, (job.span.start, job.span.end), self.min, self.max)

    def _measure_value(self, subject: str, time: float, value: Plain, job: Job) -> Measurement:
        complies = self.allows(value)
        excess, measured = self.excess(value) if self.has_limits else (0.0, None)
        wanted = self.wanted() or "a value"
        message = f"has {self.name} = {shown(value)}{job.when(time)} (wanted: {wanted})"
        return Measurement(
            complies, measured, message, excess, code="wrong-value", subject=subject, time=time
        )

    def _repeats(self, signals: dict[str, Signal], job: Job) -> dict[str, Measurement]:
        found: dict[str, Measurement] = {}
        for span in job.span.split(merge(signal.keys for signal in signals.values())):
            owners: dict[Plain, list[str]] = {}
            for name, signal in signals.items():
                value = plain(signal.at(span.start))
                if value is not None:
                    owners.setdefault(_identity(value), []).append(name)
                may_blend = len(signal.keys) and not span.is_moment
                if may_blend and plain(signal.at(span.end, before=True)) != value:
                    blended = f"has a {self.name} that is blended through time"
                    message = f"{blended}, so it may meet another"
                    found.setdefault(name, undecided(name, "blended", message))
            for names in owners.values():
                for name in names if len(names) > 1 else ():
                    has = f"{self.name} = {shown(plain(signals[name].at(span.start)))}"
                    others = wording.listing([each for each in names[:5] if each != name], most=2)
                    message = f"shares {has} with {others}{job.when(span.start)}"
                    if name not in found or found[name].status is not Status.FAIL:
                        found[name] = failed(name, "repeated", message, time=span.start)
        return found


CHECKS = (Attribute,)
