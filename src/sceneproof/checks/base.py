"""`Check`: the base of every check, built in or from a pack."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import ConfigDict, Field, StrictBool, model_validator

from sceneproof.basics import wording
from sceneproof.checks.context import Context, Job, covered
from sceneproof.checks.doubts.weighing import DOUBT_CODES, weigh
from sceneproof.checks.outcome import Measurement, Outcome, Settled, failed, undecided
from sceneproof.checks.parameters import Interval, Selector, SimulatedSeconds, Time, Written
from sceneproof.checks.proof import (
    at_most,
    prove_subject,
)
from sceneproof.checks.simulated import reproduced, simulating, unsimulated
from sceneproof.collision.movement import Invariance
from sceneproof.geometry.motion.timeline import Span
from sceneproof.geometry.search.worst_case import SearchGoal
from sceneproof.geometry.tolerances import TIME_SLACK
from sceneproof.scene.selection import Grain, Selection, Subject, select_prims, why_empty

Effect = Literal["harms", "helps", "either", "unknown"]

_HOLDS_AT_FIRST = "; it complies at the start (if only a moment is meant, name it with `at`)"
_NO_COLLIDER = "has no collider; apply PhysicsCollisionAPI to a mesh or shape in it, and enable it"


class Check(Written, ABC):
    """A requirement on each subject of a selection: parameters, a sentence and a measurement.

    Set `kind` and `example`, declare the parameters as fields with docstrings, and write
    `sentence` and `measure`. Selection, units, time and reporting are done for you.

    Over an interval, `measure` is called at sample moments. Samples can FAIL the check. They PASS
    it only if each gives a `margin`, and the margins cover all the motion between them.
    """

    # Each of these calls the next, and a built-in check overrides the narrowest that will do:
    #   evaluate           every reading of the scene that something in doubt calls for
    #   measure_row        the row: simulation, time span and notes
    #   measure_selection  the selection: what is missing from it
    #   measure_all        all subjects together
    #   measure_over       one subject over the span
    #   measure            one subject at one moment

    model_config = ConfigDict(defer_build=True)

    kind: ClassVar[str]
    """Its name in a contract."""
    example: ClassVar[str] = ""
    """Its parameters as a contract might give them, in YAML on one line."""
    version: ClassVar[int] = 2
    """Raise it when the meaning changes. It is part of a result's `scope`, so approvals lapse.
    It starts at 2, for a change in what all checks of subjects measure."""
    unit: ClassVar[str | None] = None
    """The unit of `measured`."""
    measures: ClassVar[str | None] = None
    """What `measured` is, for the reference."""
    continuous: ClassVar[bool] = False
    """It is about motion: with `simulate`, it covers the whole run and not only its end."""
    geometry_only: ClassVar[bool] = False
    """Only geometry decides `measure`, so one sample settles a subject that does not change."""
    invariance: ClassVar[Invariance] = "none"
    """The motion of all the geometry together that cannot change `measure`: `translation`,
    `upright` (also turns about the up axis) or `rigid`. A `margin` then bounds only the rest."""
    simulates: ClassVar[bool] = False
    """It accepts `simulate`."""
    takes_colliders: ClassVar[bool] = False
    """It accepts `geometry: collision`, as does every check that accepts `simulate`."""
    needs_baseline: ClassVar[bool] = False
    reads: ClassVar[Literal["surfaces", "gprims", "prims"]] = "surfaces"
    """`gprims` needs geometry but measures none; `prims` needs no geometry."""
    reads_surroundings: ClassVar[bool] = False
    """Geometry that it does not select counts too, as an occluder or a support does."""
    measures_contact: ClassVar[bool] = False
    """Any point of a thing may decide it, and not only the outermost."""
    needs_some: ClassVar[bool] = False
    """At each moment it need hold for only one target, and not for all."""
    follows_swaps: ClassVar[bool] = False
    """It follows meshes that are shown in turn as one thing."""
    uses_gravity: ClassVar[bool] = False
    """Gravity decides it even without `simulate`."""
    settles: ClassVar[tuple[str, ...]] = ()
    """The codes of the doubts that are its very question, as visibility is that of a count."""

    select: Selector
    """The subjects, as a USD path expression."""
    optional: StrictBool = False
    """With no subject, the row is NO_SUBJECTS and does not fail. A missing target still fails."""
    hidden: Literal["exclude", "include"] | None = None
    """Whether invisible geometry is measured too, and guides that are named. If this is not
    stated, the row must hold both with and without what is hidden for a while, and the undrawn
    matches of a name like `Post_*`."""
    geometry: Literal["drawn", "collision"] = "drawn"
    """For checks of shape, space and motion. `collision` measures the colliders, visible or not,
    each as its hull, bounding cube or sphere if it says so. A subject or target with none fails."""
    at: Time | None = None
    """One moment. With neither `at` nor `during`, the row covers the stage's whole range."""
    during: Interval | None = None
    """An interval."""
    simulate: SimulatedSeconds | None = None
    """Simulate the authored physics for this long, and measure that. For motion and space checks.
    A check of one moment then defaults to the run's end."""
    gravity: Annotated[float, Field(ge=0, allow_inf_nan=False, strict=True)] | None = None
    """In m/s², downwards, for `stable` and `simulate`. The row must hold under the scene's own
    gravity and under this one, which by default is the Earth's."""

    @model_validator(mode="after")
    def _validated(self) -> Self:
        if self.at is not None and self.during is not None:
            raise ValueError("give `at` or `during`, not both")
        if self.simulate is not None and not self.simulates:
            raise ValueError(f"`simulate` is for checks of motion and space, not `{self.kind}`")
        if self.geometry == "collision" and not (self.simulates or self.takes_colliders):
            raise ValueError(f"`geometry` is for checks of shape and space, not `{self.kind}`")
        if self.gravity is not None and not self.feels_gravity:
            raise ValueError("`gravity` has no effect without `simulate`")
        if self.gravity == 0 and self.simulate is None:
            raise ValueError("with `gravity: 0` it could never fail")
        latest = self.during[1] if self.during else self.at or 0.0
        if self.simulate is not None and latest > self.simulate + TIME_SLACK:
            raise ValueError(f"asks about {wording.seconds(latest)}; `simulate` at least that long")
        self.validate_parameters()
        return self

    def validate_parameters(self) -> None:
        """Raises ValueError for parameters that do not fit together, or that could never fail."""

    @abstractmethod
    def sentence(self) -> str:
        """What holds when it passes."""

    def wanted(self) -> str | None:
        """The limit on `measured`, in words."""
        return None

    def grain(self) -> Grain:
        """What its selections yield as subjects."""
        return "things"

    def more_geometry(self) -> Effect:
        """What added geometry can do to the claim. Saying so spares needless doubt.

        `harms`: it can only break it. `helps`: it can only meet it. `either`: both, but what holds
        without some geometry, and with its box in its place, holds with it.
        """
        return "unknown"

    def measure(self, subject: Subject) -> Measurement:
        """Measures a subject at `subject.time`. It always has some geometry to measure."""
        raise NotImplementedError(f"{type(self).__name__} has no measure()")

    def says(self) -> str:
        """The sentence, with the time that it is about."""
        words = self.sentence() + (", by its colliders" if self.geometry == "collision" else "")
        if self.during is not None:
            words += f", from {covered(Span(*self.during))}"
        elif self.at is not None:
            words += f", at {wording.seconds(self.at)}"
        if self.simulate is not None:
            covers = self.continuous or self.names_time
            words += f", {'in' if covers else 'after'} {wording.seconds(self.simulate)}"
            words += " of simulation"
        if self.gravity is not None:
            words += f", with gravity of {wording.number(self.gravity)} m/s²"
        return words

    def evaluate(self, context: Context) -> Outcome:
        """The row's outcome. It passes only if it holds however the scene is read."""
        context = context.colliders if self.geometry == "collision" else context
        outcome = weigh(self, context)
        self._say_what_holds_at_first(outcome, context)
        return outcome

    def covers_motion(self, outcome: Outcome) -> bool:
        if outcome.interval is None:
            return False
        return not self.names_time or outcome.interval != (0, 0)

    @property
    def names_time(self) -> bool:
        return self.at is not None or self.during is not None

    @property
    def feels_gravity(self) -> bool:
        return self.uses_gravity or self.simulate is not None

    def _say_what_holds_at_first(self, outcome: Outcome, context: Context) -> None:
        """An owner who named no time may have meant the start, so a later fault says so."""
        failures = (each for each in outcome.measurements if each.holds is False)
        later = {each for each in failures if each.time and each.code not in DOUBT_CODES}
        if not later or self.names_time or self.simulate is not None:
            return
        first = self.model_copy(update={"at": 0.0}).measure_row(context)
        if first.interval != (0, 0):
            return
        faulty = [each for each in first.measurements if not each.holds]
        named = {each.subject for each in faulty} | {each.other for each in faulty if each.mutual}
        sound = {each.subject for each in first.measurements} - named
        outcome.measurements = [
            replace(each, message=each.message + _HOLDS_AT_FIRST)
            if each in later and each.subject in sound
            else each
            for each in outcome.measurements
        ]

    def measure_row(self, context: Context) -> Outcome:
        outcome = Outcome()
        try:
            if self.simulate is not None:
                with simulating(self.select):
                    context, notes = context.simulated(self.simulate)
                outcome.notes += notes
            job = Job(context, self.span(context), outcome.notes)
        except Settled as settled:
            outcome = Outcome(settled.measurements, inspected=0)
            if self.simulate is not None:  # A missing subject may be why nothing was simulated.
                job = Job(context, Span(0.0, self.simulate))
                outcome.measurements[:0] = self.shortfall(self.choose(self.select, job), job)
            return outcome
        try:
            self.measure_selection(job, outcome)
        except Settled as settled:
            outcome.measurements += settled.measurements
            outcome.inspected = 0
        if lacking := [path for each in job.selections for path in each.without_collider]:
            kept = [each for each in outcome.measurements if each.code != "empty-selection"]
            faults = [failed(path, "no-collider", _NO_COLLIDER) for path in dict.fromkeys(lacking)]
            outcome.measurements = kept + faults
        if self.simulate is not None:
            outcome.measurements = self._as_simulated(outcome.measurements, job)
        elif self.names_time:
            job.note_uncovered_motion()
        outcome.interval, outcome.hidden = (job.span.start, job.span.end), job.hidden
        outcome.chosen = {each.path for selection in job.selections for each in selection.subjects}
        outcome.job = job
        return outcome

    def _as_simulated(self, found: list[Measurement], job: Job) -> list[Measurement]:
        """What physics does not move cannot pass. Moving a simulated pose would mend nothing."""
        sides: dict[bool, list[Subject]] = {True: [], False: []}
        for selection in job.selections:
            sides[selection.expression == self.select] += selection.subjects
        subjects, targets = sides[True], sides[False] + sides[True] * job.among
        idle = {each.subject: each for each in unsimulated(subjects, targets, job.scene)}
        found = reproduced(self, found, job)
        kept = (each for each in found if not (each.holds and each.subject in idle))
        return [*(replace(each, mend=None, simulated=job.scene) for each in kept), *idle.values()]

    def measure_selection(self, job: Job, outcome: Outcome) -> None:
        selection = self.choose(self.select, job)
        outcome.measurements += self.shortfall(selection, job)
        if not selection.subjects:
            outcome.inspected = 0
        elif self.reads != "surfaces":
            outcome.measurements += self.measure_all(selection.subjects, job)
        elif measurable := [subject for subject in selection.subjects if subject.parts]:
            outcome.measurements += self.measure_all(measurable, job)

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Measurement]:
        """At least one measurement for each subject."""
        return [replace(self.measure_over(each, job), subject=each.path) for each in subjects]

    def measure_over(self, subject: Subject, job: Job) -> Measurement:
        return self.over_time(lambda time: self.measure_at(subject, time), subject, [], job)

    def measure_at(self, subject: Subject, time: float) -> Measurement | None:
        """None while the subject is not shown."""
        posed = subject.at(time)
        return self.completed(self.measure(posed), posed) if posed.parts else None

    def over_time(
        self,
        measure_at: Callable[[float], Measurement | None],
        subject: Subject,
        targets: Sequence[Subject],
        job: Job,
    ) -> Measurement:
        """The worst sample. If all hold, a proof of what lies between them."""
        proof = job.span, self.geometry_only, self.invariance
        return prove_subject(measure_at, subject, targets, *proof)

    def completed(self, found: Measurement, subject: Subject) -> Measurement:
        """Validates what `measure` returned, and adds the subject, the time and the defaults."""
        if not isinstance(found, Measurement):
            raise TypeError("measure() must return a Measurement that holds True, False or None")
        values = found.measured if isinstance(found.measured, list) else [found.measured or 0]
        if found.holds and any(map(math.isnan, values)):
            return undecided(subject.path, self.kind, "measures as not a number")
        usual = "cannot be decided" if found.holds is None else "does not comply"
        message, when = found.message or usual, subject.when
        return replace(
            found,
            message=message if when in message else message + when,
            code=found.code or self.kind,
            subject=subject.path,
            time=subject.time,
        )

    def span(self, context: Context) -> Span:
        """The time that the row covers."""
        clock = context.scene.clock
        if self.during is not None:
            return self.in_range(Span(*self.during), context)
        if self.at is not None:
            return self.in_range(Span(self.at, self.at), context)
        if self.simulate is None or self.continuous:
            return context.whole
        return Span(clock.duration, clock.duration)

    def in_range(self, span: Span, context: Context) -> Span:
        """Fails the row if the stage does not play throughout the span."""
        duration = context.scene.clock.duration
        if span.start < -TIME_SLACK or span.end > duration + TIME_SLACK:
            plays = f"plays for {wording.seconds(duration)}" if duration else "is still"
            message = f"is asked about {covered(span)}, but the stage {plays}"
            raise Settled(failed(self.select, "time-outside-range", message))
        return Span(*np.clip((span.start, span.end), 0.0, duration).tolist())

    def choose(self, expression: str, job: Job, geometry: bool | None = None) -> Selection:
        """Selects, and records in the job what qualifies the row: hidden matches, and motion."""
        if self.reads != "prims" if geometry is None else geometry:
            selection = job.select(expression, self.hidden == "include", self.grain())
            job.hidden += selection.hidden
            if self.reads == "surfaces":
                job.saw_parts(part for subject in selection.subjects for part in subject.parts)
        else:
            selection = job.saw(select_prims(job.scene, expression))
        for sentence in selection.notes:
            job.note(sentence)
        return selection

    def choose_targets(
        self, expression: str, job: Job, geometry: bool | None = None
    ) -> tuple[list[Subject], list[Measurement]]:
        """The targets, and failures for any that are missing. With none, the row fails.

        `optional` excuses missing subjects, and never a missing target.
        """
        selection = self.choose(expression, job, geometry)
        if not selection.subjects:
            raise Settled(*missing_from(selection, job))
        return selection.subjects, missing_from(selection, job)

    def shortfall(self, selection: Selection, job: Job) -> list[Measurement]:
        """Failures for what the selection names and the scene lacks, unless it is optional."""
        return [] if self.optional else missing_from(selection, job)


class ToleranceCheck(Check):
    """A check that measures a length, which must not exceed its `tolerance`."""

    unit = "m"

    if TYPE_CHECKING:  # Each check declares the field, with its own default and description.
        tolerance: float

    def wanted(self) -> str:
        return f"at most {self.allowed}"

    @property
    def allowed(self) -> str:
        """`1 mm`."""
        return wording.length(self.tolerance)

    @property
    def goal(self) -> SearchGoal:
        return at_most(self.tolerance)


class StageCheck(Check):
    """A check of the stage or the delivery as a whole. It overrides `measure_row`."""

    version = 1

    # As class variables, these are no longer parameters: a contract that gives one is in error.
    select: ClassVar[str] = "/"  # type: ignore[misc]
    optional: ClassVar[bool] = False  # type: ignore[misc]
    hidden: ClassVar[None] = None  # type: ignore[misc]
    geometry: ClassVar[str] = "drawn"  # type: ignore[misc]
    at: ClassVar[None] = None  # type: ignore[misc]
    during: ClassVar[None] = None  # type: ignore[misc]
    simulate: ClassVar[None] = None  # type: ignore[misc]
    gravity: ClassVar[None] = None  # type: ignore[misc]


def missing_from(selection: Selection, job: Job) -> list[Measurement]:
    if selection.absent:
        return [failed(path, "absent", why) for path, why in selection.absent.items()]
    if selection.subjects:
        return []
    return [failed(selection.expression, "empty-selection", why_empty(job.scene, selection))]


def all_of(selection: Selection, job: Job) -> list[Subject]:
    """Its subjects. If any is missing, the row fails at once."""
    if missing := missing_from(selection, job):
        raise Settled(*missing)
    return selection.subjects


def only_target(selection: Selection, job: Job) -> Subject:
    """The one match of a selection that must name one prim."""
    if len(subjects := all_of(selection, job)) > 1:
        message = f"must name one prim, but matches {wording.listing([s.path for s in subjects])}"
        raise Settled(undecided(selection.expression, "many-targets", message))
    return subjects[0]
