"""What every check shares: selection, time, and the refusal to pass on nothing."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, StrictBool, model_validator

from sceneproof.basics import wording
from sceneproof.basics.statuses import Status
from sceneproof.checks.context import Context, Job, covered
from sceneproof.checks.outcome import Observation, Outcome, failed, undecided
from sceneproof.checks.parameters import Interval, Selector, SimulatedSeconds, Time
from sceneproof.geometry.motion.timeline import Span, grid, merge
from sceneproof.geometry.search.goal import JUST_BEFORE
from sceneproof.scene.layout import Part
from sceneproof.scene.selection import Selection, Subject, select_prims, why_empty
from sceneproof.scene.shapes import Surface, Unmeasurable

TIME_SLACK = 5e-4
"""Seconds. A range's end written to the millisecond still lies in the range."""
_MOST_MOMENTS = 24


class Check(BaseModel, ABC):
    """Parameters, a sentence and a measurement. The runner does the counting and reporting."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, defer_build=True
    )

    kind: ClassVar[str]
    """Its name in a contract."""
    example: ClassVar[str] = ""
    """Its parameters as a contract might give them, in YAML on one line."""
    version: ClassVar[int] = 1
    """Raised when its meaning changes; it is part of a result's `scope`."""
    unit: ClassVar[str | None] = None
    """Of `measured`."""
    measures: ClassVar[str | None] = None
    """What `measured` is, for the reference."""
    needs_baseline: ClassVar[bool] = False

    @abstractmethod
    def sentence(self) -> str:
        """What holds when it passes."""

    def says(self) -> str:
        return self.sentence()

    def wanted(self) -> str | None:
        """What `measured` is held against."""
        return None

    @abstractmethod
    def evaluate(self, context: Context) -> Outcome: ...


class Settled(Exception):
    """The row is decided before any subject is measured."""

    def __init__(self, *observations: Observation) -> None:
        self.observations = list(observations)


@contextmanager
def simulating(name: str) -> Iterator[None]:
    """Settles the row where the simulation cannot be run."""
    from sceneproof.physics.world import MissingEngine, Untranslatable

    try:
        yield
    except MissingEngine as error:
        raise Settled(Observation(name, Status.ERROR, str(error), "missing-extra")) from None
    except Untranslatable as error:
        raise Settled(undecided(name, "not-simulated", f"cannot be simulated: {error}")) from None


class SubjectCheck(Check):
    """A check of each subject of a selection."""

    continuous: ClassVar[bool] = False
    """Covers the whole range unless told otherwise, between the samples too."""
    reads: ClassVar[Literal["surfaces", "gprims", "prims"]] = "surfaces"
    """`gprims` needs geometry but measures none; `prims` needs no geometry."""
    simulates: ClassVar[bool] = False
    """Whether it can be asked of simulated motion."""

    select: Selector
    """The subjects, as a USD path expression."""
    optional: StrictBool = False
    """An empty selection is NO_SUBJECTS, not a failure."""
    hidden: Literal["exclude", "include"] = "exclude"
    """Whether invisible geometry is measured too."""
    at: Time | None = None
    """One moment."""
    during: Interval | None = None
    """An interval."""
    simulate: SimulatedSeconds | None = None
    """Ask it of so long a [run of the authored physics](physics.md): motion and space checks only.
    A check of one moment then defaults to the run's end."""

    @model_validator(mode="after")
    def _has_one_time(self) -> Self:
        if self.at is not None and self.during is not None:
            raise ValueError("give `at` or `during`, not both")
        if self.simulate is not None and not self.simulates:
            raise ValueError(f"`simulate` is for checks of motion and space, not `{self.kind}`")
        latest = self.during[1] if self.during else self.at or 0.0
        if self.simulate is not None and latest > self.simulate + TIME_SLACK:
            raise ValueError(f"asks about {wording.seconds(latest)}; `simulate` at least that long")
        return self

    def says(self) -> str:
        if self.simulate is None:
            return self._timed_sentence()
        covers = self.continuous or self.at is not None or self.during is not None
        run = f"{'in' if covers else 'after'} {wording.seconds(self.simulate)} of simulation"
        return f"{self._timed_sentence()}, {run}"

    def _timed_sentence(self) -> str:
        if self.during is not None:
            return f"{self.sentence()}, from {covered(Span(*self.during))}"
        return self.sentence() + ("" if self.at is None else f", at {wording.seconds(self.at)}")

    @abstractmethod
    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Observation]:
        """At least one observation for each subject. All of them have something to measure."""

    def evaluate(self, context: Context) -> Outcome:
        outcome = Outcome()
        try:
            if self.simulate is not None:
                with simulating(self.select):
                    context, notes = context.simulated(self.simulate)
                outcome.notes += notes
            job = Job(context, self.span(context), outcome.notes)
        except Settled as settled:
            return Outcome([*settled.observations, *self._lost(context)], inspected=0)
        try:
            self.observe(job, outcome)
        except Settled as settled:
            outcome.observations += settled.observations
            outcome.inspected = 0
        if self.simulate is None:
            job.note_uncovered_motion()
        else:  # No move of a simulated pose mends the delivery.
            outcome.observations = [replace(each, mend=None) for each in outcome.observations]
        outcome.interval, outcome.hidden = (job.span.start, job.span.end), job.hidden
        return outcome

    def _lost(self, context: Context) -> list[Observation]:
        """A subject that is missing fails, even if that leaves nothing to simulate."""
        if self.simulate is None:
            return []
        job = Job(context, Span(0.0, self.simulate))
        return self.shortfall(self.choose(self.select, job), job)

    def observe(self, job: Job, outcome: Outcome) -> None:
        selection = self.choose(self.select, job)
        outcome.observations += self.shortfall(selection, job)
        if not selection.subjects:
            outcome.inspected = 0
            return
        if self.reads != "surfaces":
            outcome.observations += self.measure_all(selection.subjects, job)
            return
        measurable = [subject for subject in selection.subjects if subject.parts]
        seen = list(self.measure_all(measurable, job)) if measurable else []
        outcome.observations += _doubting_the_unmeasured(seen, selection.subjects)

    def span(self, context: Context) -> Span:
        clock = context.scene.clock
        if self.during is not None:
            return self.in_range(Span(*self.during), context)
        if self.at is not None:
            return self.in_range(Span(self.at, self.at), context)
        moment = 0.0 if self.simulate is None else clock.duration
        return clock.whole if self.continuous else Span(moment, moment)

    def in_range(self, span: Span, context: Context) -> Span:
        duration = context.scene.clock.duration
        if span.start < -TIME_SLACK or span.end > duration + TIME_SLACK:
            plays = f"plays for {wording.seconds(duration)}" if duration else "is still"
            message = f"is asked about {covered(span)}, but the stage {plays}"
            raise Settled(failed(self.select, "time-outside-range", message))
        return Span(*np.clip((span.start, span.end), 0.0, duration).tolist())

    def choose(self, expression: str, job: Job, geometry: bool | None = None) -> Selection:
        if not (self.reads != "prims" if geometry is None else geometry):
            return select_prims(job.scene, expression)
        selection = job.context.select(job.scene, expression, job.span, self.hidden == "include")
        job.hidden += selection.hidden
        if self.reads == "surfaces":
            job.saw_parts(part for subject in selection.subjects for part in subject.parts)
        return selection

    def shortfall(self, selection: Selection, job: Job) -> list[Observation]:
        """What the selection names and the scene does not supply."""
        return [] if self.optional else missing_from(selection, job)


class EachCheck(SubjectCheck):
    """Measures each subject by itself, over the whole span."""

    @abstractmethod
    def measure(self, subject: Subject, job: Job) -> Observation: ...

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Observation]:
        return [self.measure(subject, job) for subject in subjects]


class MomentCheck(EachCheck):
    """Measures a moment. Over an interval in which things change it can fail, but not pass."""

    @abstractmethod
    def measure_at(self, subject: Subject, time: float, job: Job) -> Observation:
        """`subject` holds only the parts shown at that time, and has some."""

    def measure(self, subject: Subject, job: Job) -> Observation:
        times = moments(subject.parts, job.span)
        seen = [
            self.measure_at(replace(subject, parts=parts), time, job)
            for time in times
            if (parts := subject.parts_at(time))
        ]
        return worst_of_samples(seen, subject.name, sampled=len(times) > 1)


def moments(parts: Iterable[Part], span: Span) -> list[float]:
    """The span's start, and if any part changes within it, a spread of other times."""
    if span.is_moment:
        return [span.start]
    changing = [part for part in parts if part.changes]
    switches = merge(part.shown.keys for part in changing)
    shapes = (part.shape.keys for part in changing if isinstance(part.shape, Surface))
    keys = merge([switches, *shapes, *(part.pose.chain.keys for part in changing)])
    if not len(keys) or keys[0] > span.end or keys[-1] < span.start:
        return [span.start]
    cuts = grid(keys, span.start, span.end)
    cuts = np.unique(np.concatenate((cuts, (cuts[:-1] + cuts[1:]) / 2)))
    spread = cuts[np.linspace(0, len(cuts) - 1, _MOST_MOMENTS).astype(int)]
    return list(np.union1d(spread, grid(switches, span.start, span.end)).tolist())


def eves(times: Sequence[float]) -> list[float]:
    """Just before each time but the first, where a value stands that then jumps or is hidden."""
    return [max(time - JUST_BEFORE, (last + time) / 2) for last, time in pairwise(times)]


def worst_of(observations: Iterable[Observation]) -> Observation:
    order = (Status.PASS, Status.UNKNOWN, Status.FAIL)
    return max(observations, key=lambda seen: (order.index(seen.status), seen.badness))


def worst_of_samples(seen: list[Observation], subject: str, sampled: bool) -> Observation:
    if not seen:
        return undecided(subject, "not-shown", "is not shown at any moment that was measured")
    worst = worst_of(seen)
    if worst.status is not Status.PASS or not sampled:
        return worst
    message = (
        f"complies at the {len(seen)} moments sampled, but things move and this check proves "
        "nothing between them; ask for single moments with `at`"
    )
    return replace(worst, status=Status.UNKNOWN, code="sampled-only", message=message)


def missing_from(selection: Selection, job: Job) -> list[Observation]:
    if selection.absent:
        return [failed(path, "absent", why) for path, why in selection.absent.items()]
    if selection.subjects:
        return []
    return [failed(selection.expression, "empty-selection", why_empty(job.scene, selection))]


def only_target(selection: Selection, job: Job) -> Subject:
    """The one match of a selection that must name one prim."""
    if missing := missing_from(selection, job):
        raise Settled(*missing)
    if len(selection.subjects) > 1:
        names = wording.listing([subject.name for subject in selection.subjects])
        message = f"must name one prim, but matches {names}"
        raise Settled(undecided(selection.expression, "many-targets", message))
    return selection.subjects[0]


def unmeasured_reason(subject: Subject) -> str:
    """`/World/Cable is a set of curves`."""
    part = subject.unmeasured[0]
    assert isinstance(part.shape, Unmeasurable)
    more = len(subject.unmeasured) - 1
    return f"{part.path} {part.shape.reason}" + (f" (and {more:,} more)" if more else "")


def unmeasured_doubt(subject: Subject) -> str:
    """Why it cannot pass, and the fix. It reads on from the subject."""
    return (
        f"holds geometry that cannot be measured: {unmeasured_reason(subject)}; "
        "deliver it as a sound mesh, or subtract it from the selection"
    )


def _doubting_the_unmeasured(
    seen: list[Observation], subjects: list[Subject]
) -> Iterator[Observation]:
    partial = {subject.name: subject for subject in subjects if subject.unmeasured}

    for each in seen:
        if each.status is Status.PASS and each.subject in partial:
            message = unmeasured_doubt(partial[each.subject])
            yield replace(each, status=Status.UNKNOWN, code="unmeasurable", message=message)
        else:
            yield each
    for subject in partial.values():
        if not subject.parts:
            yield undecided(subject.name, "unmeasurable", unmeasured_doubt(subject))
