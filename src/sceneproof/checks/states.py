"""How the states of prims agree with each other through time."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from sceneproof.basics import wording
from sceneproof.checks.attributes import (
    PrimCheck,
    Value,
    inner_times,
    no_attribute,
    plain,
    same,
    shown,
    signal_of,
)
from sceneproof.checks.base import only_target
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Curve, Measurement, Outcome, Settled, undecided
from sceneproof.checks.parameters import Seconds, Selector, Text, Whole, within
from sceneproof.geometry.motion.timeline import Span, merge
from sceneproof.geometry.tolerances import SLACK
from sceneproof.scene.reading.signals import Signal
from sceneproof.scene.selection import Subject

_WHEN = "\0"
"""A placeholder in a fault's message for its time span, which is known only later."""


class _StateCheck(PrimCheck):
    unit = "s"

    if TYPE_CHECKING:  # Each check declares the field, with its own description.
        tolerance: float

    def validate_parameters(self) -> None:
        super().validate_parameters()
        if self.tolerance and self.at is not None:
            raise ValueError("`tolerance` is a duration, so it has no effect beside `at`")

    def wanted(self) -> str:
        return f"at most {wording.seconds(self.tolerance)} at a time" if self.tolerance else "0 s"


class Follows(_StateCheck):
    """An indicator shows its source's state at all times."""

    kind, measures = "follows", "seconds in disagreement"
    example = "select: /World/Lamp, name: lit, target: /World/Valve, target_name: open"

    target: Selector
    """The one source."""
    target_name: Text | None = None
    """The source's attribute. By default the same as `name`."""
    map: Annotated[dict[Value, Value], Field(min_length=1)] | None = None
    """From the source's value to the subject's. Without it they are equal."""
    tolerance: Seconds = 0.0
    """How long each disagreement may last."""

    def sentence(self) -> str:
        source = f"{self.target_name or self.name} of {self.target}"
        return f"{self.name} of {self.select} follows {source}"

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Measurement]:
        source_name = self.target_name or self.name
        source = only_target(self.choose(self.target, job), job)
        state = signal_of(source, source_name, job)
        if state is None:
            raise Settled(no_attribute(source, source_name))
        others = [s for s in subjects if s.path != source.path or self.name != source_name]
        if not others:
            message = "is its own source, so nothing is compared"
            raise Settled(undecided(source.path, "no-pair", message))
        for subject in others:
            if (signal := signal_of(subject, self.name, job)) is None:
                yield no_attribute(subject, self.name)
                continue
            fault = partial(self._fault, signal, state, source.path)
            breaches = _breaches((signal, state), job.span, fault)
            found = _measure_breaches(subject.path, breaches, self.tolerance, job)
            yield replace(found, other=source.path)

    def _fault(self, signal: Signal, state: Signal, source: str, time: float) -> str | None:
        has, cause = plain(signal.at(time)), plain(state.at(time))
        due = cause
        if self.map is not None:
            due = next((value for key, value in self.map.items() if same(cause, key)), None)
        if same(has, due):
            return None
        remedy = "`map` does not list" if due is None else f"calls for {shown(due)}"
        return f"shows {shown(has)}{_WHEN} while {source} is {shown(cause)}, which {remedy}"


class Active(_StateCheck):
    """Exactly that many subjects have the value at all times."""

    kind, measures = "active", "seconds in breach"
    example = "select: /World/Pump_*, name: running, value: true, equals: 1"

    value: Value = True
    """What counts as active."""
    equals: Whole
    """How many."""
    tolerance: Seconds = 0.0
    """How long each breach may last."""

    def sentence(self) -> str:
        verb = "has" if self.equals == 1 else "have"
        return f"Exactly {self.equals} of {self.select} {verb} {self.name} = {shown(self.value)}"

    def measure_selection(self, job: Job, outcome: Outcome) -> None:
        super().measure_selection(job, outcome)
        outcome.inspected, outcome.together = len(self.choose(self.select, job).subjects), True
        outcome.complete = outcome.inspected > 0

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Measurement]:
        signals = {}
        for subject in subjects:
            if signal := signal_of(subject, self.name, job):
                signals[subject.path] = signal
            else:
                yield no_attribute(subject, self.name)

        def fault(time: float) -> str | None:
            values = {path: plain(signal.at(time)) for path, signal in signals.items()}
            if blank := [path for path, value in values.items() if value is None]:
                return f"has no value for {self.name}{_WHEN} on {wording.listing(blank)}"
            names = [path for path, value in values.items() if same(value, self.value)]
            if len(names) == self.equals:
                return None
            which = f": {wording.listing(names)}" if names else ""
            state = f"{self.name} = {shown(self.value)}"
            return f"has {len(names)} with {state}{_WHEN} (wanted: {self.equals}){which}"

        breaches = _breaches(list(signals.values()), job.span, fault)
        yield _measure_breaches(self.select, breaches, self.tolerance, job)


def _breaches(
    signals: Sequence[Signal], whole: Span, fault: Callable[[float], str | None]
) -> list[tuple[Span, str]]:
    """The maximal spans in which `fault` gives a message, each with its first message."""
    found: list[tuple[Span, str]] = []
    for span in whole.split(merge(signal.keys for signal in signals)):
        what = next(filter(None, map(fault, inner_times(span))), None)
        if what is None:
            span, what = Span(span.start, span.start), fault(span.start)
        if what and found and found[-1][0].end == span.start:
            found[-1] = (Span(found[-1][0].start, span.end), found[-1][1])
        elif what:
            found.append((span, what))
    return found


def _measure_breaches(
    subject: str, breaches: list[tuple[Span, str]], tolerance: float, job: Job
) -> Measurement:
    total = sum(span.end - span.start for span, _ in breaches)
    if not breaches:
        return Measurement(True, 0.0, subject=subject)
    span, what = max(breaches, key=lambda breach: round(breach[0].end - breach[0].start, 6))
    when = job.when(span.start)
    if not span.is_moment:
        when = f" from {wording.seconds(span.start)} to {wording.seconds(span.end)}"
    if len(breaches) > 1:
        when += f" ({len(breaches)} times, {wording.seconds(total)} in all)"
    excused = tolerance > 0 and within(span.end - span.start, tolerance)
    excused = excused and span.end - span.start < job.span.end - job.span.start
    message = what.replace(_WHEN, when, 1)

    def lasts(time: float) -> float:
        around = (each for each, _ in breaches if each.start - SLACK <= time <= each.end)
        return max((each.end - each.start for each in around), default=0.0)

    whole = job.span.start, job.span.end
    curve = Curve("how long the wrong state lasts", "s", lasts, whole, max=tolerance)
    return Measurement(
        excused, total, message, code="wrong-state", curve=curve, subject=subject, time=span.start
    )


CHECKS = (Follows, Active)
