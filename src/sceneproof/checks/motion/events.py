"""When things happen, and in which order."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

from pydantic import StrictBool

from sceneproof.basics import wording
from sceneproof.basics.statuses import Status
from sceneproof.checks.base import Settled, SubjectCheck, unmeasured_reason
from sceneproof.checks.context import Context, Job, covered
from sceneproof.checks.motion.triggers import NEVER, Trigger
from sceneproof.checks.outcome import (
    Observation,
    Outcome,
    Point,
    as_point,
    failed,
    status_of,
    undecided,
)
from sceneproof.checks.parameters import Seconds, Selector, Time
from sceneproof.checks.proof import require_followable
from sceneproof.geometry.boxes import union
from sceneproof.geometry.motion.timeline import Span
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.selection import Selection, Subject

_ROUNDING = 1e-4
"""Seconds. A moment is found from places, which are stored in single precision."""


def _when(trigger: Trigger, subject: Subject, job: Job) -> float | Observation:
    """The moment at which it first holds, or why there is none."""
    if not trigger.becomes and subject.unmeasured:
        message = f"holds geometry that cannot be measured: {unmeasured_reason(subject)}"
        return undecided(subject.name, "unmeasurable", message)
    require_followable([subject], job)
    earliest, latest = trigger.first(subject, job)
    if (earliest, latest) == NEVER:
        return failed(
            subject.name, "never", f"never {trigger.happening()}, from {covered(job.span)}"
        )
    if latest - earliest > _ROUNDING:
        message = (
            f"comes too near to tell whether it {trigger.happening()} at {wording.seconds(earliest)}; "
            "move the plane or the box a little"
        )
        return undecided(subject.name, "unproved", message)
    return latest


def _place(subject: Subject, time: float) -> Point | None:
    parts = subject.parts_at(time)
    return as_point(union(boxes_of(parts, time)).mean(axis=0)) if parts else None


def _moment(time: float) -> str:
    return wording.seconds(round(time, 4))


class _Triggered(Trigger, SubjectCheck):
    continuous, unit = True, "s"

    def choose(self, expression: str, job: Job, geometry: bool | None = None) -> Selection:
        return super().choose(expression, job, not self.becomes if geometry is None else geometry)

    def observe(self, job: Job, outcome: Outcome) -> None:
        selection = self.choose(self.select, job)
        outcome.observations += self.shortfall(selection, job)
        if not selection.subjects:
            raise Settled
        outcome.observations += self.measure_all(selection.subjects, job)


class Event(_Triggered):
    """Something first happens to each subject at the given time."""

    kind, measures = "event", "when it first happens"

    time: Time
    tolerance: Seconds | None = None
    """By default one frame."""

    def sentence(self) -> str:
        return f"{self.select} first {self.happening()} at {self.wanted()}"

    def wanted(self) -> str:
        slack = "one frame" if self.tolerance is None else wording.seconds(self.tolerance)
        return f"{wording.seconds(self.time)} ± {slack}"

    def span(self, context: Context) -> Span:
        self.in_range(Span(self.time, self.time), context)
        return super().span(context)

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Observation]:
        tolerance = job.scene.clock.frame if self.tolerance is None else self.tolerance
        for subject in subjects:
            if isinstance(time := _when(self, subject, job), Observation):
                yield time
                continue
            off = time - self.time
            message = (
                f"first {self.happening()} at {_moment(time)}, {_moment(abs(off))} "
                f"{'late' if off > 0 else 'early'}; wanted: {self.wanted()}"
            )
            status = status_of(abs(off) <= tolerance + _ROUNDING)
            code, place = "late" if off > 0 else "early", _place(subject, time)
            yield Observation(
                subject.name,
                status,
                message,
                code,
                round(time, 5),
                abs(off),
                time=time,
                place=place,
            )


class Later(Trigger):
    """What has to come second."""

    select: Selector


class Order(_Triggered):
    """Something happens to each subject before something happens to each of some others."""

    kind, measures = "order", "the least lead; negative when it comes after"

    before: Later
    """`select`, and one of `crosses`, `enters`, `leaves` and `becomes`."""
    lead: Seconds = 0.0
    """By at least how long."""
    holds: StrictBool = True
    """The first must still hold when the second happens, and through the `lead` before."""

    def sentence(self) -> str:
        lead = f" at least {wording.seconds(self.lead)}" if self.lead else ""
        later = f"{self.before.select} {self.before.happening()}"
        until = ", and that holds until then" if self.holds else ""
        return f"{self.select} {self.happening()}{lead} before {later}{until}"

    def wanted(self) -> str:
        return f"at least {wording.seconds(self.lead)}" if self.lead else "more than 0 s"

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Observation]:
        others = self.choose(self.before.select, job, not self.before.becomes)
        missing = self.shortfall(others, job)
        if not others.subjects:
            raise Settled(*missing)
        yield from missing
        seconds = [(each, _when(self.before, each, job)) for each in others.subjects]
        for subject in subjects:
            first = _when(self, subject, job)
            yield from (
                [first]
                if isinstance(first, Observation)
                else self._ordered(subject, first, seconds, job)
            )

    def _ordered(
        self,
        subject: Subject,
        first: float,
        seconds: list[tuple[Subject, float | Observation]],
        job: Job,
    ) -> Iterator[Observation]:
        for other, second in seconds:
            if isinstance(second, Observation):
                message = f"waits for {other.name}, which {second.message}"
                yield replace(second, subject=subject.name, other=other.name, message=message)
                continue
            lead, then = (
                second - first,
                f"{other.name} {self.before.happening()} at {_moment(second)}",
            )
            holds = lead > _ROUNDING and lead >= self.lead - _ROUNDING
            how = f"only {_moment(lead)} before" if lead > _ROUNDING else f"{_moment(-lead)} after"
            message = f"{self.happening()} at {_moment(first)}, {how} {then}"
            seen = Observation(
                subject.name,
                status_of(holds),
                message + (f"; wanted: {self.wanted()} before" if self.lead else ""),
                "out-of-order",
                round(lead, 5),
                -lead,
                other.name,
                time=second,
                place=_place(other, second),
            )
            if holds and self.holds:
                since = max(first, min(second - self.lead + _ROUNDING, second - _ROUNDING))
                earliest, latest = self.first_undone(subject, job, Span(since, second))
                if earliest < math.inf:
                    status = Status.FAIL if latest < math.inf else Status.UNKNOWN
                    message = f"{self.happening()} at {_moment(first)}, but no longer at {_moment(earliest)}; {then}"
                    seen = replace(
                        seen, status=status, code="undone", message=message, measured=None
                    )
            yield seen
