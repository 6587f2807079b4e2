"""When things happen, and in which order."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Self

from pydantic import StrictBool, model_validator

from sceneproof.basics import wording
from sceneproof.basics.statuses import Status
from sceneproof.checks.base import Settled, SubjectCheck, unmeasured_doubt
from sceneproof.checks.context import Context, Job, covered
from sceneproof.checks.motion.base import unfollowable
from sceneproof.checks.motion.triggers import NEVER, ROUNDING, Trigger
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
from sceneproof.checks.values import lacks, signal_of
from sceneproof.geometry.boxes import union
from sceneproof.geometry.motion.timeline import Span
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.selection import Selection, Subject

_MOST_FINDINGS = 20
"""For one subject of an `order`."""


def _when(trigger: Trigger, subject: Subject, job: Job) -> float | Observation:
    """The moment at which it first holds, or why there is none."""
    if not trigger.becomes and subject.unmeasured:
        return undecided(subject.name, "unmeasurable", unmeasured_doubt(subject))
    for name in trigger.becomes or ():
        if signal_of(subject, name, job) is None:
            return failed(subject.name, "no-attribute", lacks(subject, name))
    if doubt := unfollowable(subject, job):
        return doubt
    earliest, latest = trigger.first(subject, job)
    if (earliest, latest) == NEVER:
        asked = f" from {covered(job.span)}" if job.span != job.scene.clock.whole else ""
        message = f"never {trigger.happening()}{asked}: {trigger.why_never(subject, job)}"
        return replace(failed(subject.name, "never", message), box=trigger.box)
    if latest - earliest > ROUNDING:
        message = (
            f"cannot be followed closely enough to tell whether it {trigger.happening()} at "
            f"{_moment(earliest)}; if it only grazes there, move the plane or the box a little"
        )
        return undecided(subject.name, "unproved", message)
    return latest


def _place(subject: Subject, time: float) -> Point | None:
    parts = subject.parts_at(time)
    return as_point(union(boxes_of(parts, time)).mean(axis=0)) if parts else None


def _moment(time: float) -> str:
    return wording.seconds(round(time, 4))


class _Triggered(Trigger, SubjectCheck):
    continuous, simulates, unit = True, True, "s"

    @model_validator(mode="after")
    def _has_an_interval(self) -> Self:
        if self.at is not None:
            hint = "give `time`" if "time" in type(self).model_fields else "give `during`"
            raise ValueError(f"`at` would look at one moment only; {hint} instead")
        return self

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
    example = "select: /World/Parcel, crosses: {x: 6}, time: 4, tolerance: 0.25"

    time: Time
    """When it should happen. With `during`, the first time within that interval counts."""
    tolerance: Seconds | None = None
    """By default one frame."""

    @model_validator(mode="after")
    def _looks_at_its_time(self) -> Self:
        if self.during is not None and not self.during[0] <= self.time <= self.during[1]:
            raise ValueError("`time` must lie within `during`")
        return self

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
            what = f"first {self.happening()} at {_moment(time)}"
            if time == job.span.start:
                what = f"{self.state()} from the start at {_moment(time)}"
            how = "late" if off > 0 else "early"
            message = f"{what}, {_moment(abs(off))} {how}; wanted: {self.wanted()}"
            status = status_of(abs(off) <= tolerance + ROUNDING)
            place = _place(subject, time)
            yield Observation(
                subject.name,
                status,
                message,
                how,
                round(time, 5),
                abs(off),
                time=time,
                place=place,
                box=self.box,
            )


class Later(Trigger):
    """What has to come second."""

    select: Selector
    """The prims to each of which it happens."""


class Order(_Triggered):
    """Something first happens to each subject before something first happens to others."""

    kind, measures = "order", "the least lead; negative when it comes after"
    example = "select: /Gate, crosses: {z: 1}, before: {select: /Cart, crosses: {x: 2}}"

    before: Later
    """`select`, and one of `crosses`, `enters`, `leaves` and `becomes`."""
    lead: Seconds = 0.0
    """By at least how long."""
    holds: StrictBool = True
    """The first must still hold when the second happens, and through the `lead` before."""

    def sentence(self) -> str:
        lead = f" at least {wording.seconds(self.lead)}" if self.lead else ""
        later = f"{self.before.select} {self.before.happening()}"
        until = ", and that still holds then" if self.holds else ""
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
        timed = sorted(
            ((time, each) for each, time in seconds if not isinstance(time, Observation)),
            key=lambda pair: pair[0],
        )
        faults = [why for _, why in seconds if isinstance(why, Observation)]
        faults.sort(key=lambda why: why.status is not Status.FAIL)
        for subject in subjects:
            if isinstance(first := _when(self, subject, job), Observation):
                yield first
                continue
            for why in faults[:_MOST_FINDINGS]:
                message = f"should come before {why.subject}, which {why.message}"
                yield replace(why, subject=subject.name, other=why.subject, message=message)
            yield from self._ordered(subject, first, timed, job)

    def _ordered(
        self, subject: Subject, first: float, seconds: list[tuple[float, Subject]], job: Job
    ) -> Iterator[Observation]:
        """`seconds` is in order, so once one passes and nothing is undone later, all do."""
        if not seconds:
            return
        lasts_until = math.inf
        if self.holds and first < seconds[-1][0]:
            since = max(first, seconds[0][0] - self.lead - ROUNDING)
            lasts_until = self.first_undone(subject, job, Span(since, seconds[-1][0]))[0]
        failures = 0
        for second, other in seconds:
            seen = self._lead(subject, first, other, second)
            if seen.status is Status.PASS and second >= lasts_until:
                seen = self._held(seen, subject, first, second, job)
            yield seen
            failures += seen.status is Status.FAIL
            is_settled = seen.status is Status.PASS and lasts_until > seconds[-1][0]
            if is_settled or failures == _MOST_FINDINGS:
                return

    def _lead(self, subject: Subject, first: float, other: Subject, second: float) -> Observation:
        lead = second - first
        how = f"only {_moment(lead)} before" if lead > 0 else f"{_moment(-lead)} after"
        message = (
            f"{self.happening()} at {_moment(first)}, "
            f"{how if abs(lead) > ROUNDING else 'just as'} "
            f"{other.name} {self.before.happening()} at {_moment(second)}; "
            f"wanted: {self.wanted() + ' before' if self.lead else 'before'}"
        )
        status = status_of(lead > ROUNDING and lead >= self.lead - ROUNDING)
        return Observation(
            subject.name,
            status,
            message,
            "out-of-order",
            round(lead, 5),
            -lead,
            other.name,
            time=second,
            place=_place(other, second),
            box=self.box or self.before.box,
        )

    def _held(
        self, seen: Observation, subject: Subject, first: float, second: float, job: Job
    ) -> Observation:
        since = max(first, min(second - self.lead + ROUNDING, second - ROUNDING))
        earliest, latest = self.first_undone(subject, job, Span(since, second))
        if math.isinf(earliest):
            return seen
        is_sure = latest < math.inf
        moment = latest if is_sure else earliest
        when = (
            "when" if second - moment <= 2 * ROUNDING else f"at {_moment(round(moment, 3))}, before"
        )
        message = (
            f"{self.happening()} at {_moment(first)}, but that "
            f"{'no longer holds' if is_sure else 'may no longer hold'} {when} "
            f"{seen.other} {self.before.happening()} at {_moment(second)}; "
            "keep it so, or add `holds: false` if once is enough"
        )
        status = Status.FAIL if is_sure else Status.UNKNOWN
        return replace(seen, status=status, code="undone", message=message, measured=None)
