"""The stretches of time in which a state is wrong, and whether they are excused."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sceneproof.basics import wording
from sceneproof.basics.statuses import Status
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Curve, Observation, status_of
from sceneproof.checks.parameters import SLACK, within
from sceneproof.checks.values import inner_times
from sceneproof.geometry.motion.timeline import Span, merge
from sceneproof.scene.signals import Signal

WHEN = "\0"
"""Stands in a fault's text for its time, which is known only once its end is."""


def breaches_of(
    signals: Sequence[Signal], whole: Span, fault: Callable[[float], str | None]
) -> list[tuple[Span, str]]:
    """The longest stretches with a fault, each with what it first was."""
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


def breach_observation(
    subject: str, breaches: list[tuple[Span, str]], tolerance: float, job: Job
) -> Observation:
    total = sum(span.end - span.start for span, _ in breaches)
    if not breaches:
        return Observation(subject, Status.PASS, measured=0.0)
    span, what = max(breaches, key=lambda breach: round(breach[0].end - breach[0].start, 6))
    when = job.when(span.start)
    if not span.is_moment:
        when = f" from {wording.seconds(span.start)} to {wording.seconds(span.end)}"
    if len(breaches) > 1:
        when += f" ({len(breaches)} times, {wording.seconds(total)} in all)"
    excused = tolerance > 0 and within(span.end - span.start, tolerance)
    excused = excused and span.end - span.start < job.span.end - job.span.start
    message = what.replace(WHEN, when, 1)

    def lasts(time: float) -> float:
        around = (each for each, _ in breaches if each.start - SLACK <= time <= each.end)
        return max((each.end - each.start for each in around), default=0.0)

    whole = job.span.start, job.span.end
    return Observation(
        subject,
        status_of(excused),
        message,
        "wrong-state",
        total,
        total,
        time=span.start,
        curve=Curve("how long the wrong state lasts", "s", lasts, whole, max=tolerance),
    )


def allowed(tolerance: float) -> str:
    return f"at most {wording.seconds(tolerance)} at a time" if tolerance else "0 s"
