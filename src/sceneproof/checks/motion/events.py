"""When things happen, and in which order."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Self

from pydantic import StrictBool, model_validator

from sceneproof.basics import wording
from sceneproof.basics.statuses import Status
from sceneproof.checks.attributes import no_attribute, signal_of
from sceneproof.checks.base import Check
from sceneproof.checks.context import Context, Job, covered
from sceneproof.checks.doubts import unmeasured_doubt
from sceneproof.checks.motion.base import tracking_doubt
from sceneproof.checks.motion.triggers import NO_TIMES, Trigger
from sceneproof.checks.outcome import Measurement, Outcome, Point, Settled, failed, undecided
from sceneproof.checks.parameters import Seconds, Selector, Time
from sceneproof.geometry.motion.timeline import Span
from sceneproof.geometry.tolerances import EVENT_ROUNDING
from sceneproof.scene.selection import Selection, Subject

_MOST_FINDINGS = 20
"""For one subject of an `order`."""


def _first_time(trigger: Trigger, subject: Subject, job: Job) -> float | Measurement:
    """The moment at which it first holds, or why there is none."""
    if not trigger.becomes and subject.unmeasured:
        return undecided(subject.path, "unmeasurable", unmeasured_doubt(subject))
    for name in trigger.becomes or ():
        if signal_of(subject, name, job) is None:
            return no_attribute(subject, name)
    if doubt := tracking_doubt(subject, job):
        return doubt
    earliest, latest = trigger.first(subject, job)
    if (earliest, latest) == NO_TIMES:
        asked = f" from {covered(job.span)}" if job.span != job.scene.clock.whole else ""
        message = f"never {trigger.happening()}{asked}: {trigger.why_never(subject, job)}"
        return failed(subject.path, "never", message, box=trigger.box)
    if latest - earliest > EVENT_ROUNDING:
        message = (
            f"cannot be followed closely enough to tell whether it {trigger.happening()} at "
            f"{_moment(earliest)}; if it only grazes there, move the plane or the box a little"
        )
        return undecided(subject.path, "unproved", message)
    return latest


def _place(subject: Subject, time: float) -> Point | None:
    posed = subject.at(time)
    return posed.box().mean(axis=0) if posed.parts else None


def _moment(time: float) -> str:
    return wording.seconds(round(time, 4))


class _TriggerCheck(Trigger, Check):
    continuous, simulates, unit = True, True, "s"

    @model_validator(mode="after")
    def _has_an_interval(self) -> Self:
        if self.at is not None:
            hint = "give `time`" if "time" in type(self).model_fields else "give `during`"
            raise ValueError(f"`at` would look at one moment only; {hint} instead")
        return self

    def choose(self, expression: str, job: Job, geometry: bool | None = None) -> Selection:
        return super().choose(expression, job, not self.becomes if geometry is None else geometry)

    def measure_selection(self, job: Job, outcome: Outcome) -> None:
        selection = self.choose(self.select, job)
        outcome.measurements += self.shortfall(selection, job)
        if not selection.subjects:
            raise Settled
        outcome.measurements += self.measure_all(selection.subjects, job)


class Event(_TriggerCheck):
    """Something first happens to each subject at the given time.

    A subject's place is that of its box along the world's axes. Only the first occurrence counts.
    """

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

    def measure_over(self, subject: Subject, job: Job) -> Measurement:
        if isinstance(time := _first_time(self, subject, job), Measurement):
            return time
        tolerance = job.scene.clock.frame if self.tolerance is None else self.tolerance
        off, how = abs(time - self.time), "late" if time > self.time else "early"
        what = f"first {self.happening()} at {_moment(time)}"
        if time == job.span.start:
            what = f"{self.state()} from the start at {_moment(time)}"
        return Measurement(
            off <= tolerance + EVENT_ROUNDING,
            round(time, 5),
            f"{what}, {_moment(off)} {how}; wanted: {self.wanted()}",
            badness=off,
            code=how,
            place=_place(subject, time),
            box=self.box,
            time=time,
        )


class Later(Trigger):
    """What has to come second."""

    select: Selector
    """The prims to each of which it happens."""


class Order(_TriggerCheck):
    """Something first happens to each subject before something first happens to others.

    A subject's place is that of its box along the world's axes. Only the first occurrence counts.
    """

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

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Measurement]:
        others, missing = self.choose_targets(self.before.select, job, not self.before.becomes)
        yield from missing
        later = [(each, _first_time(self.before, each, job)) for each in others]
        timed = [(time, each) for each, time in later if not isinstance(time, Measurement)]
        timed.sort(key=lambda pair: pair[0])
        faults = [why for _, why in later if isinstance(why, Measurement)]
        faults.sort(key=lambda why: why.status is not Status.FAIL)
        for subject in subjects:
            if isinstance(first := _first_time(self, subject, job), Measurement):
                yield first
                continue
            for why in faults[:_MOST_FINDINGS]:
                message = f"should come before {why.subject}, which {why.message}"
                yield replace(why, subject=subject.path, other=why.subject, message=message)
            yield from self._ordered(subject, first, timed, job)

    def _ordered(
        self, subject: Subject, first: float, later: list[tuple[float, Subject]], job: Job
    ) -> Iterator[Measurement]:
        """`later` is in order, so once one passes and nothing is undone later, all do."""
        if not later:
            return
        lasts_until = math.inf
        if self.holds and first < later[-1][0]:
            since = max(first, later[0][0] - self.lead - EVENT_ROUNDING)
            lasts_until = self.first_undone(subject, job, Span(since, later[-1][0]))[0]
        failures = 0
        for second, other in later:
            found = self._lead(subject, first, other, second)
            if found.holds and second >= lasts_until:
                found = self._still_holds(found, subject, first, second, job)
            yield found
            failures += found.status is Status.FAIL
            is_settled = found.holds and lasts_until > later[-1][0]
            if is_settled or failures == _MOST_FINDINGS:
                return

    def _lead(self, subject: Subject, first: float, other: Subject, second: float) -> Measurement:
        lead = second - first
        how = f"only {_moment(lead)} before" if lead > 0 else f"{_moment(-lead)} after"
        message = (
            f"{self.happening()} at {_moment(first)}, "
            f"{how if abs(lead) > EVENT_ROUNDING else 'just as'} "
            f"{other.path} {self.before.happening()} at {_moment(second)}; "
            f"wanted: {self.wanted() + ' before' if self.lead else 'before'}"
        )
        return Measurement(
            lead > EVENT_ROUNDING and lead >= self.lead - EVENT_ROUNDING,
            round(lead, 5),
            message,
            badness=-lead,
            code="out-of-order",
            place=_place(other, second),
            box=self.box or self.before.box,
            subject=subject.path,
            other=other.path,
            time=second,
        )

    def _still_holds(
        self, found: Measurement, subject: Subject, first: float, second: float, job: Job
    ) -> Measurement:
        since = max(first, min(second - self.lead + EVENT_ROUNDING, second - EVENT_ROUNDING))
        earliest, latest = self.first_undone(subject, job, Span(since, second))
        if math.isinf(earliest):
            return found
        is_sure = latest < math.inf
        moment = latest if is_sure else earliest
        is_at_once = second - moment <= 2 * EVENT_ROUNDING
        when = "when" if is_at_once else f"at {_moment(round(moment, 3))}, before"
        message = (
            f"{self.happening()} at {_moment(first)}, but that "
            f"{'no longer holds' if is_sure else 'may no longer hold'} {when} "
            f"{found.other} {self.before.happening()} at {_moment(second)}; "
            "keep it so, or add `holds: false` if once is enough"
        )
        holds = False if is_sure else None
        return replace(found, holds=holds, code="undone", message=message, measured=None)
