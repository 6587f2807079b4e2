"""The value that one attribute must have."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Annotated, Self

from pydantic import AfterValidator, Field, StrictBool, model_validator

from sceneproof.basics import wording
from sceneproof.basics.statuses import Status
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Curve, Measurement, failed, undecided, worst_of
from sceneproof.checks.parameters import Number
from sceneproof.checks.values import (
    Plain,
    PrimCheck,
    Value,
    any_of,
    inner_times,
    no_attribute,
    plain,
    same,
    shown,
    signal_of,
    text_of,
)
from sceneproof.geometry.motion.timeline import Span, merge
from sceneproof.scene.reading.signals import Signal
from sceneproof.scene.selection import Subject


def _values(signal: Signal, whole: Span) -> Iterator[tuple[float, Plain]]:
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
    return text_of(value) if isinstance(value, str) else value


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"is not a regular expression: {error}") from error
    return pattern


class Attribute(PrimCheck):
    """Every subject has the attribute, and its value complies at all times.

    Values are in the attribute's own units. Whole numbers are compared exactly and others to single
    precision, so give a `half` a `min` and a `max`. Put text like `"1.10"` in quotes.
    """

    kind, measures = "attribute", "with `min` or `max`, the value nearest to or furthest past them"
    example = "select: /World/Pump_*, name: tag, unique: true"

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
    unique: StrictBool = False
    """No two subjects have the same value."""

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("`min` is above `max`")
        return self

    def sentence(self) -> str:
        return f"{self.select} has {self.name}" + (f": {w}" if (w := self.wanted()) else "")

    def wanted(self) -> str | None:
        terms = (
            self.equals is not None and shown(self.equals),
            self.min is not None and f"at least {text_of(self.min)}",
            self.max is not None and f"at most {text_of(self.max)}",
            self.one_of is not None and any_of(self.one_of),
            self.matches is not None and f"matching {self.matches}",
            self.unique and "unique",
        )
        return " and ".join(term for term in terms if term) or None

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Measurement]:
        signals = {subject.path: signal_of(subject, self.name, job) for subject in subjects}
        present = {name: signal for name, signal in signals.items() if signal}
        repeats = self._repeats(present, job) if self.unique else {}
        for subject in subjects:
            if subject.path not in present:
                yield no_attribute(subject, self.name)
                continue
            values = _values(present[subject.path], job.span)
            worst = worst_of(self._measure_value(subject.path, *each, job) for each in values)
            if worst.holds:
                yield repeats.get(subject.path, worst)
            else:
                yield replace(worst, curve=self._curve(present[subject.path], job))

    def _curve(self, signal: Signal, job: Job) -> Curve | None:
        if not len(signal.keys) or (self.min is None and self.max is None):
            return None

        def value(time: float) -> float | None:
            return self._excess(plain(signal.at(time)))[1]

        return Curve(self.name, "", value, (job.span.start, job.span.end), self.min, self.max)

    def _measure_value(self, subject: str, time: float, value: Plain, job: Job) -> Measurement:
        complies = (
            value is not None
            and (self.equals is None or same(value, self.equals))
            and (self.one_of is None or any(same(value, option) for option in self.one_of))
            and (self.matches is None or bool(re.fullmatch(self.matches, text_of(value))))
        )
        measured, excess = None, 0.0
        if self.min is not None or self.max is not None:
            excess, measured = self._excess(value)
            complies = complies and excess <= 0
        wanted = self.wanted() or "a value"
        message = f"has {self.name} = {shown(value)}{job.when(time)} (wanted: {wanted})"
        return Measurement(
            complies, measured, message, excess, code="wrong-value", subject=subject, time=time
        )

    def _excess(self, value: Plain) -> tuple[float, float | None]:
        """How far past `min` or `max` the value is, or its worst element; and that number."""
        if isinstance(value, tuple) and value:
            return max(map(self._excess, value), key=lambda found: found[0])
        if not isinstance(value, int | float) or not math.isfinite(value):
            return math.inf, None
        limits = [(sign, b) for sign, b in ((-1, self.min), (1, self.max)) if b is not None]
        return max(0.0 if same(value, b) else sign * (value - b) for sign, b in limits), value

    def _repeats(self, signals: dict[str, Signal], job: Job) -> dict[str, Measurement]:
        found: dict[str, Measurement] = {}
        for span in job.span.split(merge(signal.keys for signal in signals.values())):
            owners: dict[Plain, list[str]] = {}
            for name, signal in signals.items():
                value = plain(signal.at(span.start))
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
