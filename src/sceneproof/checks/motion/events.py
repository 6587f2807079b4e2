"""When things happen, and in which order."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple, Self

from pydantic import StrictBool, model_validator

from sceneproof.basics import wording
from sceneproof.basics.statuses import Status
from sceneproof.checks.attributes import no_attribute, signal_of
from sceneproof.checks.base import Check
from sceneproof.checks.context import Context, Job, covered
from sceneproof.checks.motion.base import tracking_doubt
from sceneproof.checks.motion.movers import centre_of
from sceneproof.checks.motion.triggers import NO_TIMES, Trigger
from sceneproof.checks.outcome import Measurement, Outcome, Point, Settled, failed, undecided
from sceneproof.checks.parameters import Seconds, Selector, Time
from sceneproof.geometry.motion.timeline import Span
from sceneproof.geometry.tolerances import EVENT_ROUNDING
from sceneproof.scene.selection import Grain, Selection, Subject

_MOST_FINDINGS = 20
"""For one subject of an `order`."""
_MOST_REPEATS = 500
"""Of one thing that happens to one prim."""


def _followed(trigger: Trigger, subjects: list[Subject], job: Job) -> list[Subject]:
    """What the trigger watches of each."""
    if trigger.becomes:
        return subjects
    drawn = [each for each in subjects if each.parts]
    if trigger.by != "center":
        return drawn
    return [each if tracking_doubt(each, job) else centre_of(each, job.span) for each in drawn]


def _first_time(trigger: Trigger, subject: Subject, job: Job) -> float | Measurement:
    """The moment at which it first holds, or why there is none."""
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
    return _unproved(trigger, subject, earliest) if latest - earliest > EVENT_ROUNDING else latest


def _unproved(trigger: Trigger, subject: Subject, time: float) -> Measurement:
    message = (
        f"cannot be followed closely enough to tell whether it {trigger.happening()} at "
        f"{_moment(time)}; if it only grazes there, move the plane or the box a little"
    )
    return undecided(subject.path, "unproved", message)


class _Occurrence(NamedTuple):
    time: float
    prim: Subject
    previous: float | None = None
    """When it last happened in the same way."""
    is_back: bool = False
    """Whether it crosses the plane back."""

    @property
    def again(self) -> str:
        return " back" if self.is_back else "" if self.previous is None else " again"


def _occurrences(
    trigger: Trigger, prim: Subject, both_ways: bool, job: Job
) -> Iterator[_Occurrence | Measurement]:
    """Each time that it happens, and why there may be more or is none."""
    if isinstance(first := _first_time(trigger, prim, job), Measurement):
        yield first
        return
    times = [(first, False)]
    for back in (False, True) if both_ways and trigger.crosses else (False,):
        found = list(islice(trigger.repeats(prim, job, first, back), _MOST_REPEATS))
        if found and found[-1][1] - found[-1][0] > EVENT_ROUNDING:
            yield _unproved(trigger, prim, found.pop()[0])
        elif len(found) == _MOST_REPEATS:
            message = f"{trigger.happening()} too often to follow; ask `during` a shorter interval"
            yield undecided(prim.path, "unproved", message)
        times += [(latest, back) for _, latest in found]
    previous, was_back = None, True
    for time, back in sorted(times):
        # A part may cross back again and again; the whole has to have been over in between.
        if not (back and was_back and trigger.by != "any"):
            yield _Occurrence(time, prim, previous, back)
        previous, was_back = previous if back else time, back


def _place(subject: Subject, time: float) -> Point | None:
    posed = subject.at(time)
    return posed.box().mean(axis=0) if posed.parts else None


def _moment(time: float) -> str:
    return wording.seconds(round(time, 4))


class _TriggerCheck(Trigger, Check):
    continuous, simulates, unit = True, True, "s"
    follows_swaps = True

    @model_validator(mode="after")
    def _has_an_interval(self) -> Self:
        if self.at is not None:
            hint = "give `time`" if "time" in type(self).model_fields else "give `during`"
            raise ValueError(f"`at` would look at one moment only; {hint} instead")
        return self

    def validate_parameters(self) -> None:
        if self.hidden and self.becomes and getattr(self, "before", self).becomes:
            raise ValueError("`hidden` is about geometry, so it does not go with `becomes`")

    def grain(self) -> Grain:
        return "placed"

    def choose(self, expression: str, job: Job, geometry: bool | None = None) -> Selection:
        return super().choose(expression, job, not self.becomes if geometry is None else geometry)

    def measure_selection(self, job: Job, outcome: Outcome) -> None:
        selection = self.choose(self.select, job)
        outcome.measurements += self.shortfall(selection, job)
        if not selection.subjects:
            raise Settled
        outcome.measurements += self.measure_all(_followed(self, selection.subjects, job), job)


class Event(_TriggerCheck):
    """Something first happens to each subject at the given time.

    A subject's centre is that of its box along the world's axes. Where its parts move
    differently, that centre goes with its bulk. Only the first occurrence counts.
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
    """Something happens to each subject before something happens to others, every time.

    Crossing a plane back counts too, unless `holds` is false. A subject's centre is as for
    `event`.
    """

    kind, measures = "order", "the least lead; negative when it comes after"
    example = "select: /Gate, crosses: {z: 1}, before: {select: /Cart, crosses: {x: 2}}"

    before: Later
    """`select`, and one of `crosses`, `enters`, `leaves` and `becomes`."""
    lead: Seconds = 0.0
    """By at least how long."""
    holds: StrictBool = True
    """The first must still hold when the second happens, and through the `lead` before. If false,
    it need only have held at some moment since the second last happened."""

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
        later = [
            one
            for each in _followed(self.before, others, job)
            for one in _occurrences(self.before, each, self.holds, job)
        ]
        timed = sorted(
            (one for one in later if isinstance(one, _Occurrence)), key=lambda one: one.time
        )
        faults = [why for why in later if isinstance(why, Measurement)]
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
        self, subject: Subject, first: float, later: list[_Occurrence], job: Job
    ) -> Iterator[Measurement]:
        """`later` is in order, so once one passes and nothing is undone later, all do."""
        if not later:
            return
        lasts_until = -math.inf
        if first < later[-1].time:
            since = max(first, later[0].time - self.lead - EVENT_ROUNDING)
            lasts_until = self.first_undone(subject, job, Span(since, later[-1].time))[0]
        faulty: set[Subject] = set()
        for second in (each for each in later if each.prim not in faulty):
            found = self._lead(subject, first, second)
            if found.holds and second.time >= lasts_until:
                is_kept = self._still_holds if self.holds else self._recurs
                found = is_kept(found, subject, first, second, job)
            yield found
            if found.status is Status.FAIL:
                faulty.add(second.prim)
            is_settled = found.holds and lasts_until > later[-1].time
            if is_settled or len(faulty) == _MOST_FINDINGS:
                return

    def _said(self, later: _Occurrence) -> str:
        happening = f"{self.before.happening()}{later.again}"
        return f"{later.prim.path} {happening} at {_moment(later.time)}"

    def _lead(self, subject: Subject, first: float, later: _Occurrence) -> Measurement:
        second, other = later.time, later.prim
        lead = second - first
        how = f"only {_moment(lead)} before" if lead > 0 else f"{_moment(-lead)} after"
        message = (
            f"{self.happening()} at {_moment(first)}, "
            f"{how if abs(lead) > EVENT_ROUNDING else 'just as'} "
            f"{self._said(later)}; "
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
        self, found: Measurement, subject: Subject, first: float, later: _Occurrence, job: Job
    ) -> Measurement:
        second = later.time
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
            f"{self._said(later)}; keep it so, or add `holds: false` if it need not last"
        )
        holds = False if is_sure else None
        return replace(found, holds=holds, code="undone", message=message, measured=None)

    def _recurs(
        self, found: Measurement, subject: Subject, first: float, later: _Occurrence, job: Job
    ) -> Measurement:
        if later.previous is None:
            return found
        until = later.time - max(self.lead - EVENT_ROUNDING, EVENT_ROUNDING)
        since = min(later.previous + EVENT_ROUNDING, until)
        earliest, latest = self.holds_within(subject, job, Span(since, until))
        if latest < math.inf:
            return found
        holds, how = (False, "not") if math.isinf(earliest) else (None, "perhaps not")
        message = (
            f"{self.happening()} at {_moment(first)}, but {how} again after "
            f"{_moment(later.previous)} and in time for when {self._said(later)}; wanted: "
            f"{self.wanted()} before, every time"
        )
        return replace(found, holds=holds, code="out-of-order", message=message, measured=None)
